import random

import pytest

from tests.helpers.datasets import Shop, accepted, refused, table_schema

PEOPLE = "id,age,size,seen,ok\n1,30,big,2020-01-05,true\n2,,small,2020-01-06 10:30,false\n3,2.5,mid,,\n"
SCHEMA = table_schema(["id"], size={"levels": ["small", "mid", "big"]})


@pytest.fixture(scope="module")
def people(make_client):
    with make_client() as client:
        shop = Shop(client)
        shop.create(SCHEMA, t=PEOPLE)
        yield shop


def test_rows_are_typed_and_paged(people):
    first = accepted(people.page("t", limit=2))
    last = accepted(people.page("t", limit=2, cursor=first["next"]))

    assert (first["total"], last["next"]) == (3, None)
    assert first["items"] + last["items"] == [
        {"id": 1, "age": 30, "size": "big", "seen": "2020-01-05", "ok": True},
        {"id": 2, "age": None, "size": "small", "seen": "2020-01-06T10:30:00", "ok": False},
        {"id": 3, "age": 2.5, "size": "mid", "seen": None, "ok": None},
    ]


@pytest.mark.parametrize(
    ("column", "op", "value", "ids"),
    [
        ("id", "=", "2", [2]),
        ("id", "in", [3, "1"], [1, 3]),
        ("id", "in", [], []),
        ("age", "!=", 30, [3]),
        ("age", "<=", 2.5, [3]),
        ("age", "is_null", None, [2]),
        ("age", "is_null", False, [1, 3]),
        ("size", ">", "small", [1, 3]),
        ("size", "=", "' OR 1=1 --", []),
        ("seen", ">=", "2020-01-06T12:00+02:00", [2]),
        ("seen", "in", ["2020-01-05"], [1]),
        ("ok", "in", [False], [2]),
    ],
)
def test_where(people, column, op, value, ids):
    assert people.column("t", "id", [{"column": column, "op": op, "value": value}]) == ids


@pytest.mark.parametrize(
    ("column", "op", "value"),
    [("age", ">", "old"), ("age", "=", None), ("age", "in", 3), ("seen", "<", 5), ("size", "<", "huge")],
)
def test_a_condition_of_the_wrong_type_is_refused(people, column, op, value):
    assert (
        refused(people.page("t", [{"column": column, "op": op, "value": value}]), "invalid_condition")["column"]
        == column
    )


def test_sort_follows_levels_and_puts_gaps_last(people):
    assert people.column("t", "id", sort="size") == [2, 3, 1]
    assert people.column("t", "id", sort="-age") == [1, 3, 2]
    assert "Did you mean 'age'?" in refused(people.page("t", sort="agee"), "unknown_column")["detail"]
    refused(people.page("nope"), "unknown_table", 404)


@pytest.mark.parametrize(
    ("rows", "code"),
    [
        ([{"id": 1, "age": 5}, {"id": 9, "age": "old"}], "not_a_number"),
        ([{"id": "R7", "size": "huge"}], "unknown_level"),
        ([{"id": 1, "agee": 5}], "unknown_column"),
        ([{"id": 1, "age": [5]}], "invalid_value"),
        ([{"id": 9}, {"id": "9", "age": 1}], "duplicate_key"),
        ([{"age": 5}], "missing_key"),
        ({"id": 1}, "invalid_value"),
        ("[{", "invalid_json"),
        ("id,age\n9,1,2\n", "ragged_row"),
    ],
)
def test_a_refused_upsert_changes_nothing(people, rows, code):
    before = people.describe(), people.rows("t")

    refused(people.upsert("t", rows), code)

    assert (people.describe(), people.rows("t")) == before


def test_a_refused_delete_changes_nothing(people):
    assert refused(people.delete_rows("t", [1, "x"]), "unknown_key", 404)["key"] == "x"
    refused(people.delete_rows("t", [[1, 2]]), "invalid_key")

    assert people.column("t", "id") == [1, 2, 3]


def test_a_file_updates_only_its_columns(shop):
    shop.create(SCHEMA, t=PEOPLE)

    reply = accepted(shop.upsert("t", "age,id\n,1\n007,4\n"))

    assert reply == {"inserted": 1, "updated": 1, "unchanged": 0, "deleted": 0, "rows": 4, "version": 2, "warnings": []}
    assert shop.column("t", "age") == [None, None, 2.5, 7]
    assert shop.column("t", "size") == ["big", "small", "mid", None]


def test_row_numbers_are_stable_and_never_reused(shop):
    shop.create(t="n\n10\n20\n30\n")
    accepted(shop.delete_rows("t", [1, "3"]))
    accepted(shop.upsert("t", [{"n": 40}, {"_row": 2, "n": 21}, {"n": 50}]))
    accepted(shop.put_schema(table_schema(n={"kind": "nominal"})))

    assert shop.rows("t") == [{"_row": 2, "n": "21"}, {"_row": 4, "n": "40"}, {"_row": 5, "n": "50"}]
    refused(shop.upsert("t", [{"_row": 3}]), "unknown_key", 404)


def test_a_string_id_turns_both_sides_of_an_integer_key_into_strings(shop):
    link = {"table": "c", "columns": ["t_id"], "references": "t"}
    shop.create(table_schema(["id"]) | {"foreign_keys": [link]}, t="id\n12\n", c="t_id\n12\n")

    assert accepted(shop.upsert("t", [{"id": "R77"}, {"id": 12}]))["warnings"] == []
    assert (shop.column("t", "id"), shop.column("c", "t_id")) == (["12", "R77"], ["12"])


def test_first_rows_give_empty_tables_their_kinds(shop):
    accepted(shop.put_schema({"tables": {"t": {"primary_key": ["id"]}, "u": {}}}))
    accepted(shop.put_table("u", "id,n\n"))
    refused(shop.upsert("t", []), "no_columns")

    for table in "tu":
        accepted(shop.upsert(table, [{"id": 1, "n": 2.5}]))
        assert (shop.kinds(table)["n"], shop.column(table, "n")) == ("numeric", [2.5])


@pytest.mark.parametrize(("day", "time_format"), [("03/04/2022", "%d/%m/%Y"), ("2022-03-04", "%Y-%d-%m")])
def test_a_returned_row_is_accepted_back_whatever_the_spelling(shop, day, time_format):
    schema = table_schema(["id", "day"], day={"format": time_format}, n={"decimal": ","})
    shop.create(schema, t=f'id,day,n\n9007199254740993,{day},"1,50"\n')
    row = {"id": "9007199254740993", "day": "2022-04-03", "n": 1.5}
    assert shop.rows("t") == [row]

    assert accepted(shop.upsert("t", [row, row | {"id": 2}]))["unchanged"] == 1
    assert shop.rows("t") == [row, row | {"id": 2}]
    accepted(shop.delete_rows("t", [[2, "2022-04-03"]]))
    accepted(shop.put_schema(table_schema(n={"kind": "nominal"})))
    assert shop.column("t", "n") == ["1,50"]


def test_random_edits_match_a_dictionary(shop):
    rng, expected = random.Random(0), {}
    shop.create(table_schema(["a", "b"], n={"kind": "numeric"}), t="a,b,n,word\n")
    choices = {"n": [None, 1, -2.5], "word": [None, "NA", "it's"]}
    for _ in range(12):
        keys = rng.sample([(a, b) for a in range(3) for b in "xyz"], 3)
        rows = [
            {"a": a, "b": b} | {name: rng.choice(values) for name, values in choices.items() if rng.random() < 0.6}
            for a, b in keys
        ]
        accepted(shop.upsert("t", rows))
        for key, row in zip(keys, rows, strict=True):
            expected[key] = expected.get(key, {"n": None, "word": None}) | row
        gone = rng.choice(list(expected))
        del expected[gone]

        assert accepted(shop.delete_rows("t", [gone]))["rows"] == len(expected)
        assert shop.rows("t") == list(expected.values())


def test_a_table_with_a_slash_in_its_name_has_its_routes(client):
    shop = Shop(client)
    accepted(shop.put_schema({}))

    accepted(shop.put_table("in%2Fout", "id,n\n1,5\n2,6\n"))
    accepted(shop.upsert("in%2Fout", [{"id": 3, "n": 7}]))
    accepted(shop.delete_rows("in%2Fout", [1]))

    assert (list(shop.describe()["tables"]), shop.column("in%2Fout", "n")) == (["in/out"], [6, 7])
