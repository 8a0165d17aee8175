import pytest

from kinwise.errors import InvalidInput
from kinwise.ingest.json_rows import typed_rows
from kinwise.storage.sql import fetch_arrow, registered
from kinwise.tables.rows import row_select, rows_from_arrow
from tests.helpers.datasets import Shop, table_schema

SCHEMA = table_schema(["id"], n={"decimal": ","}, gain={"levels": [3, 4]}, day={"format": "%d/%m/%Y"})


@pytest.fixture(scope="module")
def snapshot(make_client):
    with make_client() as client:
        shop = Shop(client)
        shop.create(SCHEMA, t="id,n,gain,day,ok,town\n1,2,3,03/04/2022,true,Nîmes\n")
        with shop.read() as snapshot:
            yield snapshot


def typed(snapshot, rows):
    return typed_rows(snapshot.cursor, snapshot.layout.table("t"), rows, lambda index: f"Example {index}")


@pytest.mark.parametrize("rows", [[], [{}], [{"id": "1", "n": "2,5", "day": "2022-04-03", "ok": True}]])
def test_the_columns_and_types_are_the_stored_ones(snapshot, rows):
    stored = fetch_arrow(snapshot.cursor, f"FROM {snapshot.source(snapshot.layout.table('t'))}")

    result = typed(snapshot, rows)

    assert len(result) == len(rows)
    assert {field.name: field.type for field in result.schema} == {field.name: field.type for field in stored.schema}


def test_what_a_person_would_send_is_read(snapshot):
    table = snapshot.layout.table("t")
    rows = [
        {"id": "R7", "n": 2.5, "gain": 3, "day": "2022-04-03", "ok": True, "town": 12},
        {"id": "7", "n": "2,5", "gain": 4.0, "day": "03/04/2022", "ok": "no"},
    ]

    with registered(snapshot.cursor, typed(snapshot, rows)) as source:
        shown = rows_from_arrow(table, fetch_arrow(snapshot.cursor, f"SELECT {row_select(table, 't')} FROM {source} t"))

    assert shown == [
        {"id": None, "n": 2.5, "gain": "3", "day": "2022-04-03", "ok": True, "town": "12"},
        {"id": 7, "n": 2.5, "gain": "4", "day": "2022-04-03", "ok": False, "town": None},
    ]


@pytest.mark.parametrize(
    ("row", "code"),
    [
        ({"nn": 1}, "unknown_column"),
        ({"n": "many"}, "not_a_number"),
        ({"n": True}, "not_a_number"),
        ({"n": 10**400}, "not_a_number"),
        ({"n": float("inf")}, "invalid_value"),
        ({"gain": 9}, "unknown_level"),
        ({"day": "epoch"}, "not_a_time"),
        ({"town": {}}, "invalid_value"),
    ],
)
def test_a_fault_names_its_example(snapshot, row, code):
    with pytest.raises(InvalidInput, match=r"^Example 1") as raised:
        typed(snapshot, [{}, row])

    assert (raised.value.code, raised.value.fields["column"]) == (code, *row)
