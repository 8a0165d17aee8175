"""Which attributes have moved since training."""

from datetime import date, timedelta
from random import Random

import numpy as np
import pytest

from kinwise.learn.drift import Tally, stability
from tests.helpers.datasets import Shop, accepted, refused
from tests.helpers.models import Model, condition, csv, keyed, link, warned

SCHEMA = keyed("buyer", "visit", links=[link("visit", "buyer_id", "buyer")])


@pytest.fixture
def client(emptied_client):
    return emptied_client


def people(first, count, *, older=0, dearer=0, towns=("Lyon", "Nice", "Pau"), blank=0):
    rng, buyers, visits = Random(first), [], []
    for n in range(first, first + count):
        age = rng.randint(20, 60) + older
        shown = None if rng.random() < blank else age
        buyers.append({"id": n, "age": shown, "town": rng.choice(towns), "land": "FR", "y": "ab"[age > 40]})
        visits += [
            {"id": 10 * n + k, "buyer_id": n, "paid": rng.randint(1, 50) + dearer} for k in range(rng.randint(1, 4))
        ]
    return {"buyer": buyers, "visit": visits}


def trained(client, **fields):
    tables = {name: csv(",".join(rows[0]), [row.values() for row in rows]) for name, rows in people(1, 200).items()}
    Shop(client).create(SCHEMA, **tables)
    model = Model(client, **{"root": "buyer", "target": "y"} | fields)
    model.train()
    return model


def add(client, tables):
    for name, rows in tables.items():
        accepted(Shop(client).upsert(name, rows))


def drift(model, where=None, **params):
    return accepted(model.get("drift", where, **params))


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize(
    "fields",
    [
        {"params": {"set_distance": "chamfer"}},
        {"target": "age", "algorithm": "snn"},
        {"target": None, "task": "clustering", "params": {"segments": 2}},
        {"target": None},
    ],
)
def test_unchanged_data_shows_no_drift(client, fields):
    found = drift(trained(client, **fields))

    assert (found["rows_then"], found["rows_now"], found["moved"], found["warnings"]) == (200, 200, 0, [])
    assert {"town", "land", "visit.count()", "visit.mean(paid)"} <= {each["attribute"] for each in found["items"]}
    assert all(each["psi"] < 1e-12 and each["then"] == each["now"] for each in found["items"])
    if fields == {"target": None}:
        assert found["predictions"] is None
    else:
        assert found["predictions"]["now"] == pytest.approx(found["predictions"]["then"], rel=0.15)


def test_each_planted_shift_comes_first_and_alone(client):
    model = trained(client)
    shifts = [{}, {"older": 20}, {"dearer": 30}, {"towns": ("Lyon", "Nice", "Pau", "Metz", "Metz")}, {"blank": 0.5}]
    for n, shift in enumerate(shifts, 1):
        add(client, people(1000 * n, 80, **shift))

    batches = [condition("id", ">=", 1000 * n) + condition("id", "<", 1000 * n + 80) for n in range(1, 6)]
    same, older, dearer, town, blank = found = [drift(model, where) for where in batches]

    moved = [{item["column"] for item in each["items"][: each["moved"]]} for each in found]
    assert moved == [set(), {"age"}, {"paid"}, {"town"}, {"age"}]
    age = older["items"][0]
    assert (age["verdict"], age["importance"]) == ("large", model.items("importances")[0]["importance"])
    assert age["now"]["typical"] - age["then"]["typical"] == pytest.approx(20, abs=6)
    assert older["predictions"]["now"]["b"] > 0.85 > 0.65 > same["predictions"]["now"]["b"]
    assert dearer["items"][0]["path"] == ["visit"]
    assert (town["items"][0]["new_levels"], town["items"][0]["now"]["typical"]) == (["Metz"], "Metz")
    assert (blank["items"][0]["then"]["missing"], blank["items"][0]["now"]["missing"] > 0.3) == (0, True)


def test_new_rows_are_seen_apart_from_the_old(client):
    model = trained(client)
    nothing = drift(model, new=True)
    tables = people(1000, 4)
    add(client, tables | {"buyer": [row | {"land": "BE"} for row in tables["buyer"]]})

    everyone, new = drift(model), drift(model, new=True, limit=1)

    assert (nothing["items"], nothing["predictions"], warned(nothing)) == ([], None, {"no_rows"})
    assert (everyone["moved"], new["moved"], new["rows_now"], warned(new)) == (0, 1, 4, {"few_rows"})
    assert (new["items"][0]["attribute"], new["items"][0]["new_levels"]) == ("land", ["BE"])
    assert len(model.items("drift", new=True, cursor=new["next"])) == new["total"] - 1
    refused(model.get("drift", at="2024-01-01"), "unused_at")


def test_histories_that_merely_grow_are_not_drift(client):
    rng, start = Random(0), date(2024, 1, 1)

    def visits(days, dearer):
        found = ((n, day) for day in days for n in range(150) if rng.random() < 0.1)
        return [
            {"id": 1000 * day + n, "buyer_id": n, "at": str(start + timedelta(day)), "paid": rng.random() + dearer}
            for n, day in found
        ]

    Shop(client).create(
        keyed("buyer", "visit", links=SCHEMA["foreign_keys"], buyer="joined", visit="at"),
        buyer=csv("id,joined", [(n, start - timedelta(1 + n % 30)) for n in range(150)]),
        visit=csv("id,buyer_id,at,paid", [row.values() for row in visits(range(240), 0)]),
    )
    model = Model(client, root="buyer", target={"path": ["visit"], "within": "60d", "above": 5})
    last = model.train()["cutoffs"][-1]["at"]
    steady = drift(model)
    add(client, {"visit": visits(range(240, 300), 1)})
    dearer = drift(model)

    growing = {each["attribute"] for each in steady["items"] if each["verdict"] == "growing"}
    assert (steady["moved"], steady["trained_at"], steady["at"] > last) == (0, last, True)
    assert {"age(joined)", "visit.count()"} <= growing
    assert {each["column"] for each in dearer["items"][: dearer["moved"]]} == {"paid"}
    assert max(each["psi"] for each in model.items("drift", at=last)) < 1e-12


def test_the_index_is_the_usual_one():
    psi, _ = stability(Tally(np.array([5000, 5000, 0]), None), Tally(np.array([8000, 2000, 0]), None), 1)

    assert psi == pytest.approx(0.3 * np.log(0.8 / 0.5) - 0.3 * np.log(0.2 / 0.5), rel=1e-3)


@pytest.mark.parametrize(("then", "now"), [(20, 20), (100, 100), (1000, 5), (1000, 30), (100, 1000)])
def test_chance_seldom_passes_the_noise(then, now):
    rng, shares = np.random.default_rng(0), np.full(min(10, then // 10), 1 / min(10, then // 10))
    draws = [[Tally(rng.multinomial(size, shares), None) for size in (then, now)] for _ in range(500)]

    assert np.mean([np.greater(*stability(*pair, 1)) for pair in draws]) < 0.03
