"""With a planted cause, the first reason names it, and undoing what it names moves the score as it says."""

from datetime import date, timedelta

import numpy as np
import pytest

from tests.helpers.datasets import Shop
from tests.helpers.models import Model, csv, keyed, link, one_table

TODAY = date(2024, 7, 1)
OUTCOMES = ("busy", "lapsed", "hot", "rude")
WORDS = [
    "late",
    "parcel",
    "box",
    "blue",
    "friendly",
    "phone",
    "call",
    "order",
    "refund",
    "thanks",
    "morning",
    "door",
    "price",
    "size",
    "again",
]


def open_plant(client, count=400):
    """Returns the customers. Each outcome has one cause, which a quarter of them have; half have the word."""
    rng, customers, visits = np.random.default_rng(1), [], []
    for n in range(count):
        kind, hot, rude = rng.choice(["busy", "lapsed", "usual", "usual"]), rng.random() < 0.25, rng.random() < 0.5
        ago = [*rng.integers(100, 400, rng.integers(2, 14))]
        ago += [*rng.integers(1, 30, rng.integers(*{"busy": (5, 9), "usual": (1, 4), "lapsed": (0, 1)}[kind]))]
        heats = rng.integers(10, 75, len(ago))
        if hot:
            heats[rng.integers(len(ago))] = rng.integers(92, 100)
        for days, heat in zip(ago, heats, strict=True):
            visits.append((len(visits), n, TODAY - timedelta(days=int(days)), heat, rng.integers(100)))
        note = " ".join(rng.permutation([*rng.choice(WORDS, 6), *["insulting"] * rude]))
        outcomes = (kind == "busy", kind == "lapsed", hot, rude)
        customers.append({"id": n, "seen": TODAY, "age": rng.integers(20, 80), "note": note})
        customers[-1] |= dict(zip(OUTCOMES, map(bool, outcomes), strict=True))
    schema = keyed("customer", "visit", links=[link("visit", "customer_id", "customer")], visit="day")
    schema["tables"]["customer"]["columns"] = {"note": {"kind": "text"}}
    Shop(client, "plant").create(
        schema,
        customer=csv(",".join(customers[0]), [[str(value).lower() for value in row.values()] for row in customers]),
        visit=csv("id,customer_id,day,heat,fee", visits),
    )
    return customers


@pytest.fixture(scope="module")
def customers(module_client):
    return open_plant(module_client)


def recent(visit):
    return date.fromisoformat(visit["day"]) >= TODAY - timedelta(days=30)


def with_typical_count(example, reason):
    visits = [visit for visit in example["visit"] if recent(visit)]
    assert reason["text"] == f"Number of visits in the last 30 days is {len(visits)} (typical: {reason['typical']:.0f})"
    return example | {"visit": [each for each in example["visit"] if each not in visits[: -int(reason["typical"])]]}


def with_typical_recency(example, reason):
    *earlier, last = example["visit"]
    assert reason["text"].startswith(("Last visit ", "No visits in the last "))
    ago = reason["typical"] if reason["unit"] == "days ago" else 10
    return example | {"visit": [*earlier, last | {"day": str(TODAY - timedelta(days=ago))}]}


def with_typical_heat(example, reason):
    (found,) = reason["rows"]
    assert (found["table"], found["row"]["heat"]) == ("visit", max(visit["heat"] for visit in example["visit"]))
    assert f"{found['row']['heat']}" in reason["text"]
    cooled = {"heat": reason["typical"] or 40}
    return example | {"visit": [each | cooled if each["id"] == found["key"] else each for each in example["visit"]]}


def without_the_word(example, reason):
    assert reason["text"].startswith('Note has "insulting"')
    return example | {"note": example["note"].replace("insulting", "")}


CAUSES = {
    "busy": (lambda reason: (reason["summary"], reason["window"]) == ("count", "30d"), with_typical_count),
    "lapsed": (lambda reason: reason["summary"] == "count" or reason["name"] == "Last visit", with_typical_recency),
    "hot": (lambda reason: reason["column"] == "heat" and reason["summary"] in ("max", None), with_typical_heat),
    "rude": (lambda reason: reason["words"][:1] == ["insulting"], without_the_word),
}


@pytest.mark.parametrize(
    ("target", "algorithm", "set_distance"),
    [*((target, "auto", "profile") for target in OUTCOMES), ("hot", "auto", "chamfer"), ("rude", "snn", "profile")],
)
def test_the_first_reason_is_the_cause(module_client, customers, target, algorithm, set_distance):
    ignore = [f"customer.{outcome}" for outcome in OUTCOMES if outcome != target]
    model = Model(module_client, dataset="plant", root="customer", target=target, as_of="seen", ignore=ignore)
    model.train(algorithm=algorithm, params={"set_distance": set_distance}, train_keys=list(range(240)))
    (is_cause, undone), keys = CAUSES[target], [each["id"] for each in customers[240:] if each[target]][:40]

    answers = [each for each in model.predict(keys=keys, explain=True) if each["prediction"] == "true"]

    firsts = [(each, each["explanation"]["reasons"][0]) for each in answers]
    named = [(each, reason) for each, reason in firsts if is_cause(reason) and reason["effect"] > 0]
    assert len(named) >= 0.95 * len(answers) >= 0.8 * len(keys), [reason["text"] for _, reason in firsts]
    after = model.predict(examples=[undone(model.example(each["key"]), reason) for each, reason in named])
    fallen = [b["probabilities"]["true"] < a["probabilities"]["true"] for (a, _), b in zip(named, after, strict=True)]
    assert np.mean(fallen) >= 0.9


def test_precedents_are_not_alike_in_words_that_only_join_others(emptied_client):
    notes = [f"what are my {WORDS[n % 7]} and the {('fees', 'cards')[n % 2]} for {n}" for n in range(60)]
    text = csv("id,note,topic", [(n, note, "ab"[n % 2]) for n, note in enumerate(notes)])
    model = one_table(emptied_client, text, columns={"note": {"kind": "text"}}, target="topic")
    model.train()

    (answer,) = model.predict(examples=[{"note": "what are my fees"}], explain=True)

    assert {each["value"] for one in answer["explanation"]["precedents"] for each in one["alike"]} == {"fees"}


def test_a_witness_is_told_by_the_closest_row_or_by_having_none(emptied_client):
    rng = np.random.default_rng(0)
    values = rng.integers(100, size=(80, 8, 3))
    values[::2, 0] = 50 + rng.integers(-2, 3, size=(40, 3))
    Shop(emptied_client).create(
        keyed("machine", "reading", links=[link("reading", "machine_id", "machine")]),
        machine=csv("id,fails", [(n, n % 2 == 0) for n in range(80)]),
        reading=csv(
            "id,machine_id,heat,load,noise", [(n, n // 8, *row) for n, row in enumerate(values.reshape(-1, 3))]
        ),
    )
    model = Model(emptied_client, root="machine", target="fails", algorithm="auto")
    model.train()
    examples = [
        {"reading": [dict.fromkeys(("heat", "load", "noise"), each) for each in held]} for held in ([50], [5], [])
    ]

    near, far, none = (
        each["explanation"]["reasons"][0]["text"] for each in model.predict(examples=examples, explain=True)
    )

    assert near.startswith("Has a reading with ")
    assert far.startswith("Has no readings close to ")
    assert none.startswith("Has no readings, so none with ")
