"""Which keys a model follows, and which columns it compares."""

import pytest

from kinwise.errors import InvalidInput
from kinwise.examples.plan import make_plan
from kinwise_schemas.models import Question
from tests.helpers.datasets import Shop
from tests.helpers.models import keyed, link

FROM, TO = "port_by_from_id", "port_by_to_id"


@pytest.fixture(scope="module")
def layout(make_client):
    links = [link("trip", "from_id", "port"), link("trip", "to_id", "port"), link("port", "hub_id", "port")]
    with make_client() as client:
        shop = Shop(client)
        shop.create(
            keyed("trip", "port", "log", links=[*links, link("log", "trip_id", "trip")], trip="day", log="at"),
            trip="id,from_id,to_id,day,load,late\n1,1,2,2024-01-01,5,a\n",
            port="id,hub_id,depth\n1,2,9\n2,,7\n",
            log='id,trip_id,at,tank.temp,"a ""b"""\n1,1,2023-01-01,20.5,x\n',
        )
        with shop.read() as snapshot:
            return snapshot.layout


def plan_of(layout, **fields):
    question = Question(**{"dataset": "shop", "root": "trip", "target": "late", "max_depth": 1} | fields)
    return make_plan(layout, question), question


def columns(layout, **fields):
    """The compared columns, by path."""
    steps = plan_of(layout, **fields)[0].root.walk()
    return {"/".join(step.path): [field.column for field in step.fields] for step in steps}


ALL = {"": ["day", "load"], "log": ["at", "tank.temp", 'a "b"'], FROM: ["depth"], TO: ["depth"]}


def test_two_keys_to_one_table_are_two_paths_and_keys_are_not_compared(layout):
    assert columns(layout) == ALL
    assert columns(layout, max_depth=0) == {"": ["day", "load"]}


def test_a_self_reference_leads_both_ways_but_not_back(layout):
    paths = columns(layout, root="port", target=None, max_depth=2, ignore=["trip"])

    up, down = "port_by_hub_id", "port_by_hub_id_set"
    assert sorted(paths) == ["", up, f"{up}/{up}", down, f"{down}/{down}"]


def test_a_path_turns_back_only_to_earlier_examples_and_they_lack_the_target(layout):
    timeless, timed = columns(layout, max_depth=2), columns(layout, max_depth=2, as_of="day")

    assert set(timed) - set(timeless) == {f"{FROM}/trip_by_from_id", f"{TO}/trip_by_to_id"}
    assert timed[f"{FROM}/trip_by_from_id"] == timeless[f"{FROM}/trip_by_to_id"] == ["day", "load"]
    assert timed[""] == ["load"]


def test_a_key_that_is_the_target_is_followed_from_neither_end(layout):
    paths = columns(layout, target="to_id", max_depth=3, as_of="day")

    assert f"{FROM}/trip_by_from_id" in paths
    assert [path for path in paths if "to_id" in path] == []


@pytest.mark.parametrize(
    ("place", "changes"),
    [
        ("port", {FROM: None, TO: None}),
        ({"table": "log"}, {"log": None}),
        ("trip.load", {"": ["day"]}),
        ({"column": "load"}, {"": ["day"]}),
        ("trip.to_id", {TO: None}),
        ("log.trip_id", {"log": None}),
        ("log.tank.temp", {"log": ["at", 'a "b"']}),
        ({"table": "log", "column": 'a "b"'}, {"log": ["at", "tank.temp"]}),
        ({"path": [FROM]}, {FROM: None}),
        ({"path": ["log"], "column": "at"}, {"log": ["tank.temp", 'a "b"']}),
        ({"path": ["log", "tank.temp"]}, {"log": ["at", 'a "b"']}),
    ],
)
def test_every_form_of_ignore(layout, place, changes):
    assert columns(layout, ignore=[place]) == {path: names for path, names in (ALL | changes).items() if names}


def test_an_ignored_time_still_cuts(layout):
    plan, _ = plan_of(layout, as_of="day", ignore=["log.at"])

    assert [step.time_column for step in plan.root.steps if step.table == "log"] == ["at"]


@pytest.mark.parametrize(
    ("place", "expected"),
    [
        ({"column": "load"}, [((), "load")]),
        ({"table": "trip"}, [((), "day"), ((), "load")]),
        ({"table": "log"}, [(("log",), None)]),
        ({"table": "port", "column": "depth"}, [((FROM,), "depth"), ((TO,), "depth")]),
        ({"path": [TO]}, [((TO,), None)]),
        ({"path": ["log"], "column": "tank.temp"}, [(("log",), "tank.temp")]),
    ],
)
def test_every_form_of_weight(layout, place, expected):
    plan, question = plan_of(layout, weights=[place | {"weight": 2}])

    assert [tuple(vars(rule).values()) for rule in plan.weight_rules(question.weights)] == [(*e, 2) for e in expected]


def test_too_many_paths_are_refused(layout):
    with pytest.raises(InvalidInput, match="Lower `max_depth`"):
        plan_of(layout, max_depth=8, as_of="day")
