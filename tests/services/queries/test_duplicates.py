"""Planted copies are found, and rows that agree by chance or by their nature are not."""

from csv import DictReader
from random import Random

import pytest

from benchmarks import dirty
from kinwise.services.queries import duplicates
from tests.helpers.datasets import Shop, accepted, refused
from tests.helpers.models import condition
from tests.helpers.records import records_model

ZOE = {"name": "Zoë McAllister", "street": "12 Harbour Road", "town": "Oban", "phone": "01631 555 274"}
# Each is the only copy of a Zoë of her own.
FAULTS = {
    "case and accents": {"name": "ZOE MCALLISTER"},
    "swapped words": {"name": "McAllister, Zoë"},
    "a typo": {"name": "Zoë McAlister", "street": "12 Habrour Road"},
    "gaps": {"name": "Zoë Mc Allister", "phone": "01631555274"},
    "short forms": {"name": "Z. McAllister", "street": "12 Harbour Rd"},
    "swapped columns": {"street": "Oban", "town": "12 Harbour Road"},
    "a missing value": {"phone": None},
}


def pairs_of(model, where=None, **params):
    return [(each["a"], each["b"]) for each in model.items("duplicates", where, limit=9999, **params)]


def numbered(rows):
    return [{"id": n} | row for n, row in enumerate(rows, 1)]


@pytest.fixture(scope="module")
def contacts(module_client):
    """60 strangers; Zoë as 61; and her copy as 62."""
    rng = Random(0)
    rows = [
        {"name": f"{each['first_name']} {each['last_name']}", "street": each["street"], "town": each["town"]}
        | {"phone": f"0{rng.randrange(1000, 9999)} 555 {rng.randrange(100, 999)}"}
        for each in dirty.people(60)
    ]
    return records_model(module_client, "contacts", numbered([*rows, ZOE, ZOE]))


@pytest.fixture(scope="module")
def people(module_client):
    rows, truth = dirty.planted(dirty.people(300, seed=3), 15, dirty.dirty_person, seed=3)
    return records_model(module_client, "people", rows), truth


@pytest.mark.parametrize("fault", FAULTS)
def test_a_copy_with_a_fault_comes_first_with_what_differs(contacts, fault):
    accepted(Shop(contacts.client, "contacts").upsert("t", [{"id": 62} | ZOE | FAULTS[fault]]))

    first = contacts.items("duplicates")[0]

    assert (first["a"], first["b"], first["a_row"]) == (61, 62, {"id": 61} | ZOE)
    assert first["similarity"] > 0.8
    assert first["differences"] == [{"column": name, "a": ZOE[name], "b": b} for name, b in FAULTS[fault].items()]


def test_dirty_people_are_found_and_their_households_are_not(people):
    model, truth = people
    found = pairs_of(model)

    assert len(truth & set(found)) >= 14
    assert len(set(found) - truth) <= 3


def test_measurements_that_were_taken_again_are_found(module_client):
    rows, truth = dirty.planted(dirty.measurements(400, seed=3), 20, dirty.dirty_measurement, seed=3)

    assert set(pairs_of(records_model(module_client, "measured", rows))) == truth


@pytest.mark.parametrize(
    "make",
    [
        lambda n, rng: {"name": f"Customer {n}", "email": f"user{n}@example.org", "age": rng.randint(18, 80)},
        lambda n, rng: {f"q{k}": rng.choice(["agree", "disagree"]) for k in range(10)},
        lambda n, rng: {"town": f"{'abcdefgh'[n % 8] * 4} upon {'stuvwxyz'[n % 8] * 4}", "code": f"C{n % 8}"},
        lambda n, rng: {"amount": rng.randrange(5000) / 100, "kind": rng.choice(["cash", "card"])},
    ],
    ids=["counted names", "answers", "one fact twice", "amounts"],
)
def test_rows_that_agree_by_chance_are_no_duplicates(module_client, make, request):
    rng = Random(0)
    name = request.node.callspec.id.replace(" ", "-")

    assert pairs_of(records_model(module_client, name, numbered(make(n, rng) for n in range(400)))) == []


def test_the_list_is_paged_filtered_and_exported(people):
    model, _ = people
    everything = model.items("duplicates", min_similarity=0)
    likely = [each for each in everything if each["similarity"] >= 0.6]
    first = accepted(model.get("duplicates", limit=7))
    exported = list(DictReader(model.get("duplicates", format="csv").text.splitlines()))

    assert [each["similarity"] for each in everything] == sorted(each["similarity"] for each in everything)[::-1]
    assert first["total"] == len(likely) < len(everything)
    assert first["items"] + model.items("duplicates", cursor=first["next"]) == likely
    assert model.items("duplicates", condition("id", "=", likely[3]["b"])) == [likely[3]]
    assert [(int(line["a_id"]), line["b_town"] or None, line["_differences"]) for line in exported] == [
        (each["a"], each["b_row"]["town"], ", ".join(one["column"] for one in each["differences"])) for each in likely
    ]
    assert accepted(model.get("duplicates", column=["born", "email"]))["columns"] == ["born", "email"]
    refused(model.get("duplicates", column="nmae"), "unknown_column")


def test_a_deleted_row_is_in_no_pair_and_many_copies_hide_nothing(module_client):
    rows = dirty.people(80)
    model = records_model(module_client, "keyless", [*rows, *[rows[0]] * 7, rows[0] | {"plan": None}], key=())
    copies = [1, *range(81, 89)]

    assert {(a, b) for a in copies for b in copies if a < b} <= set(pairs_of(model))
    accepted(Shop(module_client, "keyless").delete_rows("t", copies[:-2]))
    assert [pair for pair in pairs_of(model) if {*pair} & {*copies}] == [(87, 88)]


def test_keys_the_target_and_ignored_columns_are_not_compared(module_client):
    rows = [row | {"guid": f"{n:032x}", "y": n % 2} for n, row in enumerate([*dirty.people(40), dirty.people(40)[6]])]
    model = records_model(
        module_client, "judged", numbered(rows), target="y", ignore=[{"table": "t", "column": "plan"}]
    )

    page = accepted(model.get("duplicates"))

    assert page["columns"] == [name for name in rows[0] if name not in ("guid", "y", "plan")]
    assert [(each["a"], each["b"], each["differences"]) for each in page["items"][:1]] == [(7, 41, [])]


def test_a_table_with_next_to_nothing_has_none(module_client):
    rows = [{"x": None, "z": 1}, {"x": None, "z": 2}, {"x": "b", "z": 1}, {"x": "c", "z": 1}]
    model = records_model(module_client, "tiny", numbered(rows))
    for gone in ([3, 4], [1, 2]):
        accepted(Shop(module_client, "tiny").delete_rows("t", gone))

        assert pairs_of(model) == []
    assert len(model.get("duplicates", format="csv").text.splitlines()) == 1


def test_too_large_a_table_is_refused(people, monkeypatch):
    monkeypatch.setattr(duplicates, "MOST_CELLS", 2000)

    assert "`column`" in refused(people[0].get("duplicates"), "too_many_comparisons", 413)["detail"]
    assert people[0].get("duplicates", column="email").is_success
