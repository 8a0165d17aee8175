"""Under `as_of`, an earlier row's target shows once it is known, and no sooner."""

from random import Random

import numpy as np
import pytest

from kinwise.examples.study import prepare
from kinwise.learn.validation.copies import originals
from kinwise.learn.validation.splits import held_out, inner_split
from kinwise.services.evaluations.folds import split_rows
from kinwise_schemas.evaluations import Folds
from kinwise_schemas.models import ModelRequest
from tests.helpers.datasets import Shop, accepted, refused
from tests.helpers.future import day
from tests.helpers.models import Model, csv, keyed, link, warned
from tests.helpers.tickets import HEADER, open_tickets, random_tickets, tickets

QUICK = {"params": {"set_distance": "profile", "k": 15}, "ignore": ["ticket.parent_id"]}


def earlier(example, column="y"):
    return {row["id"]: row.get(column) for row in example["customer"]["ticket"]}


def columns(plan):
    return {(".".join(each["path"]), each["column"]) for node in plan["nodes"] for each in node["attributes"]}


def studied(shop, model, **fields):
    """The study, its examples, and an evaluation's splits."""
    with shop.read() as snapshot:
        study = prepare(snapshot, ModelRequest(**model.fields | fields), 10**8)
        folds = (Folds(by="time", folds=3), Folds(by="time", test_from=day(150)))
        return study.fetch()[0], [split for cv in folds for split in split_rows(study, cv).repeats[0]]


def targets_seen(forest, rows):
    """Every value of `y` in these rows and below them."""
    fields = [n for n, field in enumerate(forest.node.fields) if field.column == "y"]
    seen = {value for n in fields for value in forest.numbers(n, rows) if not np.isnan(value)}
    below = (targets_seen(sets.rows, sets.members(forest.set_of(n, rows))[0]) for n, sets in enumerate(forest.sets))
    return seen.union(*below)


def test_earlier_outcomes_are_learnt_from_only_when_asked_for(shop):
    rows = [[*row[:5], "ab"[row[1] % 2]] for row in random_tickets(0, 200, 16)]
    model = open_tickets(shop, rows)

    known, hidden = (model.train(known_after=when, **QUICK) for when in ("closed", None))

    assert known["metrics"]["auc"] > 0.9
    assert "whose target was known" in known["metrics_method"]
    assert abs(hidden["metrics"]["auc"] - 0.5) < 0.15
    assert "y" not in {each["column"] for each in hidden["inputs"]}


SHAPES = {
    "a shared look-up": ({"customers": 3}, {}),
    "a self-reference": ({"customers": 1}, {"ignore": ["customer"]}),
    "overlapping windows": ({"customers": 40}, {"known_after": "45d"}),
    "closed before opened": ({"customers": 150, "days": (-9, 1)}, {}),
}


@pytest.mark.parametrize(("seed", "shape"), list(enumerate(SHAPES)))
def test_shuffled_labels_score_fifty(shop, seed, shape):
    data, fields = SHAPES[shape]
    # Tickets are created before they are opened, so that each is among its own earlier rows.
    rows = [[*row, "2022-01-01"] for row in random_tickets(seed, 400, **data)]
    model = open_tickets(shop, rows, f"{HEADER},created", time_column="created")

    assert abs(model.train(**QUICK | fields)["metrics"]["auc"] - 0.5) < 0.11


@pytest.mark.parametrize("seed", range(2))
def test_an_example_holds_exactly_the_targets_that_were_known(shop, seed):
    rng, rows = Random(seed), random_tickets(seed, 60, 1, days=(-5, 30))
    for row in rows:
        hours = (f"{time}T0{rng.randint(0, 2)}:00:00" if rng.random() < 0.5 else time for time in row[3:5])
        row[3:] = [*hours, row[0], "2022-01-01"]
        row[4] = row[4] if rng.random() < 0.9 else ""
    model = open_tickets(shop, rows, f"{HEADER},created", time_column="created")

    def moment(text, delay=0):
        return np.datetime64(text, "s") + np.timedelta64(delay, "s")

    def passed(text):
        return moment(text, 1 if "T" in text else 86_400)

    for known_after, known in (
        ("closed", {row[0]: max(passed(row[3]), passed(row[4])) for row in rows if row[4]}),
        ("1h", {row[0]: max(passed(row[3]), moment(row[3], 3600)) for row in rows}),
    ):
        training, _ = studied(shop, model, known_after=known_after)
        assert training.targets.tolist() == list(known)
        for position, key in enumerate(known):
            expected = {other for other, since in known.items() if since <= moment(rows[key][3])}
            assert targets_seen(training.forest, np.array([position])) == expected
            assert key not in expected


@pytest.mark.parametrize("known_after", ["closed", "1mo"])
def test_every_split_by_time_learns_only_from_what_was_known(shop, known_after):
    model = open_tickets(shop, random_tickets(0, 150, 5, days=(10, 50)))

    training, folds = studied(shop, model, known_after=known_after)

    own = held_out(training, originals(training))[1]
    assert (len(own), len(folds), training.at_cutoffs) == (3, 4, False)
    assert training.horizon == pytest.approx(31, abs=3)
    for split in (*own, *folds, inner_split(training)):
        start = training.times[split.test].min()
        assert training.ends[split.train].max() <= start
        assert len(split.train) < (training.times < start).sum()


def test_with_no_target_known_in_time_there_are_no_metrics_and_no_folds(shop):
    model = open_tickets(shop, tickets())
    question = {name: value for name, value in model.fields.items() if name != "name"} | {"known_after": "12mo"}

    described = model.train(known_after="12mo", **QUICK)

    assert (described["metrics"], warned(described)) == (None, {"too_few_rows"})
    for cv in (None, {"by": "time", "test_from": day(60)}):
        assert (
            "known"
            in refused(shop.client.post("/v1/evaluations", json=question | {"cv": cv}), "impossible_folds")["detail"]
        )


def test_queries_see_what_training_saw(shop):
    model = open_tickets(shop, tickets(customers=1))
    model.train(ignore=["ticket.closed"], params={"set_distance": "profile"})
    example, (stored,) = model.example(4), model.predict(keys=[4])

    assert earlier(example) == {0: "a", 1: "b", 2: "a", 3: None}
    assert earlier(example, "closed") == {0: day(15), 1: day(25), 2: day(35), 3: None}
    assert (example["parent"]["y"], example.keys() & {"y", "closed"}) == ("a", set())
    assert model.predict(examples=[example | {"y": "b"}])[0]["probabilities"] == stored["probabilities"]
    assert model.predict(keys=[4], set={"y": "a"}, explain=True)[0]["probabilities"] == stored["probabilities"]
    assert "y" in {each["column"] for each in model.items("drift")}

    for position, warnings in ((3, set()), (0, {"unseen_level"})):
        example["customer"]["ticket"][position]["y"] = "new"
        assert warned(accepted(model.post("predict", examples=[example]))) == warnings

    files = {"file": ("m.kinwise", model.get("export").content)}
    accepted(shop.client.post("/v1/model-imports", data={"name": "copy", "dataset": "shop"}, files=files))
    assert Model(shop.client, "copy").predict(keys=[4]) == [stored]
    assert accepted(shop.client.post(f"{model.url}/retrain?wait=120"))["request"]["known_after"] == "closed"

    accepted(
        shop.put_table(
            "ticket", csv("id,customer_id,parent_id,opened,y", [[*r[:4], r[5]] for r in tickets()]), force=True
        )
    )
    assert "'closed'" in refused(model.post("predict", keys=[4]), "schema_changed", 409)["detail"]


def test_a_row_that_is_moved_past_its_closing_does_not_see_its_own_target(shop):
    model, answers = open_tickets(shop, tickets()), []
    model.train(**QUICK)

    for y in "ab":
        accepted(shop.upsert("ticket", [{"id": 4, "y": y}]))
        answers.append([model.predict(keys=[key], set={"opened": day(70)})[0]["probabilities"] for key in (4, 2)])

    (own, other), (own_then, other_then) = answers
    assert (own == own_then, other == other_then) == (True, False)


def test_open_rows_are_predicted_but_neither_learnt_nor_shown(shop):
    rows = tickets()
    rows[2][4] = ""
    model = open_tickets(shop, rows)

    described = model.train(**QUICK)

    assert (described["examples"], "outcomes_not_known" in warned(described)) == (11, True)
    assert (earlier(model.example(6)), len(model.predict(keys=[2]))) == ({0: "a", 2: None, 4: "b"}, 1)
    accepted(shop.upsert("ticket", [{"id": row[0], "closed": None} for row in rows if row[5] == "a"]))
    assert "duration" in refused(model.request(), "no_examples")["detail"]


def test_the_time_of_closing_is_an_input_of_the_root_only_if_known_in_advance(shop):
    rows = random_tickets(0, 40, 2, days=(-9, 9))
    model = open_tickets(shop, rows)
    due = open_tickets(Shop(shop.client, "due"), rows, columns={"closed": {"known_in_advance": True}})

    assert {("", "closed"), ("", "y")}.isdisjoint(found := columns(model.plan()))
    assert {("customer.ticket", "closed"), ("customer.ticket", "y"), ("parent", "y")} <= found
    assert ("", "closed") in columns(due.plan())
    assert "y" not in {column for _, column in columns(model.plan(ignore=["ticket.y"]))}


def test_a_target_that_is_a_key_shows_as_a_class_and_is_not_followed(shop):
    links = [link("ticket", "customer_id", "customer"), link("ticket", "y", "agent")]
    shop.create(
        keyed("ticket", "customer", "agent", links=links, ticket="opened"),
        ticket=csv("id,customer_id,opened,y", [(n, n % 2, day(n), n % 3) for n in range(12)]),
        customer=csv("id", [[0], [1]]),
        agent=csv("id,grade", [(n, n + 5) for n in range(3)]),
    )
    model = Model(shop.client, root="ticket", target="y", as_of="opened", known_after="3d")

    inputs = model.train(params=QUICK["params"])["inputs"]

    assert {each["path"][-1] for each in inputs} == {"ticket"}
    assert earlier(model.example(6)) == {0: 0, 2: 2, 4: None}


def test_what_cannot_say_when_is_refused(shop):
    model = open_tickets(shop, [[*row, row[0]] for row in tickets()], f"{HEADER},2w")
    future = {"root": "customer", "target": {"path": ["ticket"], "within": "30d"}, "as_of": None}

    for fields, code, words in (
        ({"as_of": None}, "invalid_known_after", "`as_of`"),
        ({"as_of": False}, "invalid_known_after", "`as_of`"),
        ({"target": None}, "invalid_known_after", "`target`"),
        (future, "invalid_known_after", "future"),
        ({"known_after": "opened"}, "invalid_known_after", "both name"),
        ({"known_after": "close"}, "unknown_column", "Did you mean 'closed'?"),
        ({"known_after": "0d"}, "unknown_column", "duration such as"),
        ({"known_after": "2w"}, "not_a_time", "'2w' of table 'ticket'"),
    ):
        assert words in refused(model.request(**fields), code)["detail"]
