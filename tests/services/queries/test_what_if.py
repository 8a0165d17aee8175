"""A what-if answers as the tables would if they were really changed."""

from random import Random

import pytest

from tests.helpers.datasets import Shop, accepted, refused
from tests.helpers.future import day
from tests.helpers.models import Model, csv, keyed, link, warned

AT = day(200)


def tables():
    """Two paths lead to a region, one of them through the stores. Lines have a composite key, calls none."""
    rng = Random(0)
    customers = [(n, n % 3 + 1, day(200), rng.randrange(20, 70), rng.gauss(0, 1)) for n in range(1, 21)]
    orders = [(n, n % 20 + 1, n % 3 + 1, day(2 * n), rng.randrange(99)) for n in range(1, 121)]
    return {
        "region": csv("id,wealth", [(n, n * 10.5) for n in (1, 2, 3)]),
        "store": csv("id,region_id,size", [(n, n, n * 7.5) for n in (1, 2, 3)]),
        "customer": csv("id,region_id,seen,age,spend", customers),
        "order": csv("id,customer_id,store_id,at,total", orders),
        "line": csv("order_id,number,units", [(n, k, rng.randrange(9)) for n in range(1, 121) for k in (1, 2)]),
        "call": csv("customer_id,at,minutes", [(n % 20 + 1, day(4 * n), rng.randrange(30)) for n in range(1, 41)]),
    }


def schema():
    pairs = [("customer", "region"), ("store", "region"), ("order", "customer"), ("order", "store"), ("line", "order")]
    links = [link(table, f"{parent}_id", parent) for table, parent in [*pairs, ("call", "customer")]]
    declared = keyed("region", "store", "customer", "order", links=links, order="at")
    declared["tables"]["line"] = {"primary_key": ["order_id", "number"]}
    declared["tables"]["call"] = {"primary_key": [], "time_column": "at"}
    return declared


@pytest.fixture(scope="module")
def shop(module_client):
    shop = Shop(module_client)
    shop.create(schema(), **tables())
    return shop


@pytest.fixture(scope="module")
def model(shop):
    """Its prediction is a smooth function of all that it reads, so any difference shows."""
    model = Model(shop.client, root="customer", target="spend", as_of="seen", max_depth=3, algorithm="snn")
    model.train(params={"s0": 0.95, "lambda": 0.001})
    return model


@pytest.fixture(scope="module")
def future(shop):
    target = {"path": ["order"], "aggregate": "sum", "column": "total", "within": "40d"}
    model = Model(shop.client, "future", root="customer", target=target, max_depth=2, ignore=["customer.spend"])
    model.train(cutoffs={"at": [day(100), day(150)]})
    return model


def write(shop, writes):
    """Really change the tables; a key alone deletes its row. No test changes a row that another names."""
    for table, row in writes:
        accepted(shop.upsert(table, [row]) if isinstance(row, dict) else shop.delete_rows(table, [row]))


def scores(model, **request):
    return [each["prediction"] for each in model.predict(**request)]


# Customer 2 is of region 3, and has the orders 1, 21, 41, 61, 81 and, after its time, 101. Order 41 is of store 3.
CASES = {
    "a look-up that two paths reach": (
        {"set": {"region.wealth": 12, "age": 30}},
        [("region", {"id": 3, "wealth": 12}), ("customer", {"id": 2, "age": 30})],
    ),
    "the row that a changed key looks up": (
        {"set": {"region.wealth": 25, "region_id": 1}},
        [("region", {"id": 1, "wealth": 25}), ("customer", {"id": 5, "region_id": 1})],
    ),
    "a look-up below a set, and rows that move between sets": (
        {
            "edits": [
                {"path": "order.store", "key": 2, "set": {"size": 9}},
                {"path": ["order"], "key": "41", "set": {"store_id": 2, "total": None}},
                {"path": "order", "key": 61, "set": {"store_id": 3}},
            ]
        },
        [
            ("store", {"id": 2, "size": 9}),
            ("order", {"id": 41, "store_id": 2, "total": None}),
            ("order", {"id": 61, "store_id": 3}),
        ],
    ),
    "nested rows with a composite key": (
        {
            "edits": [
                {"path": "order.line", "key": [21, 1], "set": {"units": 20}},
                {"path": "order.line", "key": [41, 2], "remove": True},
                {"path": "order.line", "add": {"order_id": 61, "units": 8}},
            ]
        },
        [
            ("line", {"order_id": 21, "number": 1, "units": 20}),
            ("line", [41, 2]),
            ("line", {"order_id": 61, "number": 3, "units": 8}),
        ],
    ),
    "a new row with rows of its own": (
        {"edits": [{"path": "order", "add": {"store_id": 1, "total": 70, "line": [{"units": 1}, {"units": 7}]}}]},
        [
            ("order", {"id": 121, "customer_id": 2, "store_id": 1, "at": day(199), "total": 70}),
            ("line", {"order_id": 121, "number": 1, "units": 1}),
            ("line", {"order_id": 121, "number": 2, "units": 7}),
        ],
    ),
    "a row that is moved out of sight, and one that is removed": (
        {
            "edits": [
                {"path": "order", "key": 81, "set": {"at": day(230)}},
                {"path": "order", "key": 1, "remove": True},
            ]
        },
        [("order", {"id": 81, "at": day(230)}), ("order", 1)],
    ),
    "a table with no key": (
        {
            "edits": [
                {"path": "call", "key": 1, "remove": True},
                {"path": "call", "key": 21, "set": {"minutes": 2}},
                {"path": "call", "add": {"at": day(150), "minutes": 29}},
            ]
        },
        [
            ("call", 1),
            ("call", 21),
            ("call", {"customer_id": 2, "at": day(84), "minutes": 2}),
            ("call", {"customer_id": 2, "at": day(150), "minutes": 29}),
        ],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_answer_is_that_of_really_changing_the_tables(shop, model, case):
    tried, writes = CASES[case]
    key = dict(writes).get("customer", {"id": 2})["id"]
    version, stored, whole = shop.describe()["version"], scores(model, keys=[key]), model.example(key)

    by_key = accepted(model.post("predict", keys=[key], **tried))
    inline = scores(model, examples=[whole], **tried)

    assert shop.describe()["version"] == version
    write(shop, writes)
    (expected,) = scores(model, keys=[key])
    assert abs(expected - stored[0]) > 1e-4
    assert [by_key["predictions"][0]["prediction"], *inline] == pytest.approx([expected] * 2, abs=1e-5)
    assert by_key["warnings"] == []


def test_a_row_that_is_moved_into_sight_is_explained_as_a_stored_one(shop, future):
    new = {"id": 500, "total": 500}
    edits = [{"path": "order", "key": 102, "set": {"at": day(190)}}, {"path": "order", "add": new}]
    asked = {"keys": [3], "at": AT, "explain": True}

    tried = future.predict(**asked, edits=edits)

    assert tried != future.predict(**asked)
    write(shop, [("order", {"id": 102, "at": day(190)}), ("order", new | {"customer_id": 3, "at": day(199)})])
    assert tried == future.predict(**asked)


def test_an_added_row_does_not_move_the_end_of_the_data(future):
    reply = accepted(future.post("predict", keys=[2], edits=[{"path": "order", "add": {"at": day(250)}}]))

    assert (reply["predictions"], warned(reply)) == (future.predict(keys=[2]), {"unseen_row"})


def test_no_example_sees_the_changes_made_for_another(model):
    tried = {"set": {"region.wealth": 12}, "edits": [{"path": "call", "add": {"minutes": 9}}]}

    assert model.predict(keys=[2, 3], **tried) == [model.predict(keys=[key], **tried)[0] for key in (2, 3)]


def test_an_inline_example_reads_the_changed_rows_that_it_leaves_out(model):
    tried = {"set": {"region.wealth": 12}, "edits": [{"path": "order", "key": 3, "remove": True}]}
    stored = model.predict(keys=[4])
    bare = {name: value for name, value in model.example(4).items() if not isinstance(value, dict | list)}

    assert model.predict(examples=[bare], **tried) == model.predict(keys=[4], **tried) != stored
    assert model.predict(keys=[4]) == stored


def test_an_example_with_no_keys_takes_changes_too(model):
    example = {"seen": AT, "region": {"wealth": 30}}
    tried = {"set": {"region.wealth": 11}, "edits": [{"path": "order", "add": {"total": 5, "line": [{"units": 2}]}}]}
    order = {"at": day(199), "total": 5, "line": [{"units": 2}]}

    expected = scores(model, examples=[{"seen": AT, "region": {"wealth": 11}, "order": [order]}])
    assert scores(model, examples=[example], **tried) == pytest.approx(expected)


@pytest.mark.parametrize(
    "edit",
    [
        {"path": "order", "add": {"at": AT}},
        {"path": "order", "key": 101, "remove": True},
        {"path": "order.line", "add": {"order_id": 101}},
        {"path": "call", "key": 2, "set": {"minutes": 1}},
    ],
)
def test_a_row_that_the_example_does_not_see_is_warned_of(future, edit):
    reply = accepted(future.post("predict", keys=[2], at=AT, edits=[edit]))

    assert (reply["predictions"], warned(reply)) == (future.predict(keys=[2], at=AT), {"unseen_row"})


def test_what_the_model_does_not_read_is_warned_of(future):
    edit = {"path": "order.store.region", "key": 1, "set": {"wealth": 1}}

    assert warned(accepted(future.post("predict", keys=[2], edits=[edit]))) == {"unused_path"}


@pytest.mark.parametrize(
    ("tried", "code", "words"),
    [
        ({"regoin.wealth": 1}, "unknown_column", "'region'"),
        ({"region.welth": 1}, "unknown_column", "'wealth'"),
        ({"order.total": 1}, "invalid_edit", "`edits`"),
        ({"region.id": 1}, "invalid_edit", "look up another"),
        ({"region.wealth": "much"}, "not_a_number", "much"),
        ([{"path": "orders", "key": 1, "remove": True}], "unknown_path", "'order'"),
        ([{"path": "order", "key": 999, "remove": True}], "unknown_key", "999"),
        ([{"path": "order", "key": 7, "remove": True}] * 2, "unknown_key", "key 7"),
        ([{"path": "order.line", "key": 1, "remove": True}], "invalid_key", "2 values"),
        ([{"path": "order", "remove": True}], "invalid_edit", "`key`"),
        ([{"path": "order", "key": 7, "set": {"store_id": 9}}], "unknown_reference", "9"),
        ([{"path": "order", "add": {"totl": 1}}], "unknown_column", "'total'"),
        ([{"path": "order", "add": {"id": 7}}], "invalid_edit", "has a row"),
        ([{"path": "order", "add": {"customer_id": 3}}], "invalid_edit", "Leave it out"),
        ([{"path": "order", "add": {"line": [1]}}], "invalid_example", "list of objects"),
        ([{"path": "order.line", "add": {}}], "invalid_edit", "'order_id'"),
        ([{"path": "order.line", "add": {"order_id": 999}}], "unknown_reference", "999"),
        ([{"path": "region", "add": {}}], "invalid_edit", "look-up"),
        ([{"path": "order", "key": 1}], "invalid_value", "one of"),
    ],
)
def test_a_mistake_is_named(model, tried, code, words):
    reply = model.post("predict", keys=[2], **{"set" if isinstance(tried, dict) else "edits": tried})

    assert words in refused(reply, code, 404 if code == "unknown_key" else 422)["detail"]


def test_too_many_examples_are_refused(model):
    refused(model.post("predict", keys=[2] * 201, set={"region.wealth": 1}), "too_many_edited", 413)
