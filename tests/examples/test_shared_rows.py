"""Sets are ranges over rows that are held once: the same answers as copies give, in bounded memory."""

import pickle
import tracemalloc

import numpy as np
import pytest

from kinwise.engine import arrays
from kinwise.engine.arrays import expand
from kinwise.engine.data import forest
from kinwise.engine.data.forest import Forest, Sets
from kinwise.engine.features import tallies
from kinwise.engine.features.candidates import set_summaries
from kinwise.engine.features.encoder import Recipe, learn_encoder
from kinwise.engine.features.summaries import Summary, values_of
from kinwise.engine.kernels.summaries import count_holders, count_level, moments
from kinwise.engine.measures import landmarks
from kinwise.errors import TooLarge
from kinwise.examples.budget import CellBudget, check_attributes
from kinwise.examples.study import prepare
from kinwise_schemas.models import Question
from tests.helpers.datasets import Shop, refused
from tests.helpers.models import Model, csv, keyed, link

START = np.datetime64("2024-01-01T00:00")


def open_town(client, seed, name="town"):
    """Sales in shared shops, whose visits have dates with and without hours, a timed look-up, and sets of their own."""
    rng = np.random.default_rng(seed)

    def time():
        moment = START + np.timedelta64(int(rng.integers(0, 160)) * 6, "h")
        return rng.choice([str(moment), str(moment)[:10], ""], p=[0.55, 0.4, 0.05])

    def pick(count):
        return rng.integers(1, count + 1)

    def note():
        return " ".join(rng.choice(["late", "fine", "lost", "paid"], rng.integers(0, 3)))

    links = [("sale", "shop"), ("visit", "shop"), ("visit", "guide"), ("item", "visit"), ("call", "visit")]
    links = [link(table, f"{to}_id", to) for table, to in [*links, ("badge", "guide")]]
    tables = ("sale", "shop", "visit", "guide", "item", "call", "badge")
    schema = keyed(*tables, links=links, sale="at", visit="at", guide="at", call="at")
    for table in ("visit", "guide"):
        schema["tables"][table]["columns"] = {"note": {"kind": "text"}}
    visits = [(n, pick(3), pick(8), time(), time(), pick(30) - 3, "abc"[pick(3) - 1], note()) for n in range(1, 121)]
    Shop(client, name).create(
        schema,
        sale=csv("id,shop_id,at,y", [(n, pick(4), time(), "ab"[n % 2]) for n in range(1, 61)]),
        shop=csv("id,floor", [(n, pick(90)) for n in range(1, 5)]),
        visit=csv("id,shop_id,guide_id,at,closed,gain,way,note", visits),
        guide=csv("id,at,fee,rank,note", [(n, time(), pick(50), "xyz"[n % 3], note()) for n in range(1, 9)]),
        item=csv("id,visit_id,price", [(n, pick(120), pick(99)) for n in range(1, 201)]),
        call=csv("id,visit_id,at,length", [(n, pick(120), time(), pick(99)) for n in range(1, 201)]),
        badge=csv("id,guide_id,stars", [(n, pick(8), pick(40)) for n in range(1, 21)]),
    )
    return {"dataset": name, "root": "sale", "target": "y", "as_of": "at", "max_depth": 4}


def open_mall(client, sales, visits):
    """Sales at as many times, in one shop with a long history."""
    links = [link("sale", "shop_id", "shop"), link("visit", "shop_id", "shop")]
    step = visits // sales
    Shop(client, "mall").create(
        keyed("sale", "shop", "visit", links=links, sale="at", visit="at"),
        sale=csv("id,shop_id,at,y", [(n, 1, START + n * step, "ab"[n % 2]) for n in range(sales)]),
        shop="id,floor\n1,5\n2,7\n",
        visit=csv("id,shop_id,at,gain,way", [(n, 1, START + n, n * n % 97, "abc"[n % 7 % 3]) for n in range(visits)]),
    )
    return {
        "dataset": "mall",
        "root": "sale",
        "target": "y",
        "as_of": "at",
        "max_depth": 2,
        "ignore": [{"path": ["shop", "sale"]}],
    }


def fetch(client, fields):
    with Shop(client, fields["dataset"]).read() as snapshot:
        return prepare(snapshot, Question(**fields), 10**8).fetch()[0]


def candidates(root, horizon):
    return [each for n in range(len(root.sets)) for each in set_summaries(root, n, np.arange(root.size), horizon)]


def copied(node):
    """The same forest, with a row of its own for each row of each set."""
    rows = np.arange(node.size)
    sets = tuple(Sets(node.set_of(k, rows), each.offsets, copied(each.rows)) for k, each in enumerate(node.sets))
    ages = None if node.ages is None else node.ages_at(rows)
    columns, keys = (tuple(node.gather(each, rows) for each in held) for held in (node.columns, node.identifiers))
    return Forest(node.node, node.size, columns, sets, node.timed, ages, identifiers=keys)


@pytest.mark.parametrize(("seed", "window"), [(0, None), (1, "10d")])
def test_shared_rows_give_the_summaries_of_copies(emptied_client, monkeypatch, seed, window):
    training = fetch(emptied_client, open_town(emptied_client, seed) | {"window": window})
    shared, rows = pickle.loads(pickle.dumps(training.forest)), training.rows
    copies = copied(shared)
    monkeypatch.setattr(forest, "_BLOCK", 500)
    monkeypatch.setattr(tallies, "MOST_ROWS", 0)

    ours, theirs = (learn_encoder(each, rows, Recipe()) for each in (shared, copies))
    # The copies hold ages and no times, so they have no calendar.
    features = [each for each in candidates(shared, 5) if "Calendar" not in repr(each)]
    some = rows[::3]
    narrowed = shared.take(some)

    assert any(sets.rows.ranges and sets.rows.ranges.source is not None for sets in shared.walk())
    assert ours.features == theirs.features
    assert len(features) > 200
    for feature in [*ours.features, *features]:
        values = values_of(shared, feature, rows)
        np.testing.assert_allclose(values_of(narrowed, feature, np.arange(len(some))), values[some], atol=1e-9)
        # A ratio would magnify the rounding of a sum that is nearly 0.
        if getattr(feature, "op", None) != "ratio":
            np.testing.assert_allclose(values_of(copies, feature, rows), values, atol=1e-9)
    matched = (learn_encoder(each, rows, Recipe("chamfer")).encode(each, rows) for each in (shared, copies))
    np.testing.assert_array_equal(*(each.identities() for each in matched))


def test_a_date_with_no_hour_is_left_out_among_rows_of_its_day(emptied_client):
    model = Model(emptied_client, **open_town(emptied_client, 2) | {"max_depth": 2})
    model.train()
    shop = Shop(emptied_client, "town")
    visits = [visit for visit in shop.rows("visit", limit=200) if visit["at"]]

    for sale in (sale for sale in shop.rows("sale", limit=30) if sale["at"]):
        known = {
            visit["id"]
            for visit in visits
            if visit["shop_id"] == sale["shop_id"] and np.datetime64(visit["at"]) + 1 <= np.datetime64(sale["at"])
        }
        assert {visit["id"] for visit in model.example(sale["id"])["shop"]["visit"]} == known


@pytest.mark.parametrize("seed", range(3))
def test_overlapping_ranges_are_summarised_as_each_is_alone(seed):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random(40_000) < 0.1, np.nan, rng.normal(50, 3, 40_000))
    values[20_000:30_000] = np.nan
    codes = rng.integers(-1, 3000, 40_000)
    sliding, anywhere = np.sort(rng.integers(0, 31_000, 60)), np.sort(rng.integers(0, 40_000, (2, 20)), axis=0)
    starts = np.concatenate([sliding, np.zeros(60, int), anywhere[0], [7]])
    stops = np.concatenate([sliding + 9000, sliding, anywhere[1], [7]])
    alone = [codes[start:stop] for start, stop in zip(starts, stops, strict=True)]

    expected = np.hstack([moments(values, starts[s : s + 1], stops[s : s + 1]) for s in range(len(starts))])
    np.testing.assert_allclose(moments(values, starts, stops), expected)
    assert count_level(codes, starts, stops, 5).tolist() == [np.sum(each == 5) for each in alone]
    counts = np.array([np.bincount(each + 1, minlength=3001)[1:] for each in alone])
    np.testing.assert_array_equal(count_holders(codes, starts, stops, 3000), [(counts > 0).sum(0), counts.sum(0)])


def test_a_sample_of_very_many_rows_stays_within_their_ranges(monkeypatch):
    monkeypatch.setattr(arrays, "MOST_ROWS", 50)
    starts, stops = np.array([10, 500, 500, 900]), np.array([200, 500, 700, 1000])

    some = arrays.some_of(starts, stops)

    assert len(set(some)) == 50
    assert set(some) <= set(expand(starts, stops)[0])
    assert len(arrays.some_of(np.array([0]), np.array([10**13]))) == 50


def test_the_nearest_row_is_found_across_blocks():
    values, offsets = np.random.default_rng(0).random((3, 40), np.float32), np.array([0, 0, 17, 17, 18, 40, 40])

    found = landmarks._least_by_blocks(
        3, offsets, 6, lambda rows, ends: landmarks.least_in_sets(values.take(rows, axis=1), ends)
    )

    np.testing.assert_array_equal(found, landmarks.least_in_sets(values, offsets))


def test_a_history_that_every_example_shares_is_held_once(emptied_client):
    fields = open_mall(emptied_client, sales=4000, visits=20_000)
    tracemalloc.start()
    try:
        training = fetch(emptied_client, fields)
        for feature in candidates(training.forest, None):
            values_of(training.forest, feature, training.rows)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    seen = training.forest.sets[0].rows.size
    assert seen == 5 * sum(range(4000))
    assert peak < seen, "Less than a byte for each row that an example sees."
    assert values_of(training.forest, Summary(0, "count"), training.rows).tolist() == list(range(0, 20_000, 5))


def test_what_cannot_fit_is_refused_with_what_to_change(make_client):
    with make_client(max_forest_cells=70_000) as client:
        model = Model(client, **open_mall(client, sales=1000, visits=10_000))
        matching = refused(model.ask_plan(params={"set_distance": "chamfer"}), "too_many_rows", 413)
        assert (matching["path"], "max_set_size" in matching["detail"]) == (["shop", "visit"], True)
        assert model.plan()["nodes"][1]["set_sizes"]["max"] == 9990

        more = [{"id": -n, "shop_id": 1, "at": "2023-01-01T10:00"} for n in range(1, 2001)]
        Shop(client, "mall").upsert("visit", more).raise_for_status()
        assert "11,991 rows along 'shop.visit'" in refused(model.ask_plan(), "too_many_rows", 413)["detail"]


def test_matching_more_rows_than_fit_is_refused_at_once_and_listed_in_blocks(make_client):
    with make_client(max_forest_cells=70_000) as client:
        model = Model(client, **open_mall(client, sales=1000, visits=10_000))
        model.train(train_keys=list(range(8)), params={"set_distance": "chamfer"})

        assert refused(model.post("predict", keys=list(range(1000))), "too_many_rows", 413)["path"] == ["shop", "visit"]
        assert len(model.items("predictions", limit=1000)) == 1000
        assert len(model.predict(keys=[999])) == 1


def test_work_is_refused_from_counts_alone(emptied_client):
    fields = open_town(emptied_client, 0)
    with Shop(emptied_client, "town").read() as snapshot:
        root = prepare(snapshot, Question(**fields), 10**8).plan.root
    visits = next(step for step in root.walk() if step.path == ("shop", "visit"))
    checks = [
        lambda count: check_attributes(root.node(), count, 10**8),
        lambda count: CellBudget(10**8).hold_entries(visits, count),
        lambda count: CellBudget(10**8).hold_profiles(visits, count),
        lambda count: CellBudget(10**8).pass_over(visits, count, 2),
        lambda count: CellBudget(10**8).show(visits, count),
    ]

    for check in checks:
        check(100_000)
        with pytest.raises(TooLarge, match="KINWISE_MAX_FOREST_CELLS"):
            check(10**9)
