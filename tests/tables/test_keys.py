import pytest

from kinwise.errors import InvalidInput
from kinwise.tables.keys import canonical_keys, key_from_query, keys_from_arrow, keys_to_arrow
from kinwise.tables.layout import Column, Table
from kinwise.tables.rows import rows_by_key
from tests.helpers.datasets import Shop, table_schema


def keyed(*storages):
    columns = tuple(Column(f"k{slot}", "key", storage, slot) for slot, storage in enumerate(storages, 1))
    return Table("t", "t", columns, tuple(column.name for column in columns), None, 0)


@pytest.mark.parametrize(
    ("storage", "spellings", "key"),
    [
        ("BIGINT", [7, "7", 7.0, [7]], 7),
        ("BIGINT", [2**53 + 1, str(2**53 + 1)], str(2**53 + 1)),
        ("VARCHAR", [7, "7", 7.0], "7"),
        ("VARCHAR", ["007"], "007"),
        ("DOUBLE", [2.5, "2.50"], 2.5),
        ("BOOLEAN", ["TRUE", 1], "true"),
        ("TIMESTAMP", ["2013-01-01T10:00:00Z", "2013-01-01 12:00+02:00"], "2013-01-01T10:00:00"),
        ("TIMESTAMP", ["2013-01-01", "2013-01-01T00:00:00"], "2013-01-01"),
    ],
)
def test_all_spellings_give_one_key_that_survives_storage(storage, spellings, key):
    table = keyed(storage)

    assert canonical_keys(table, spellings) == [key] * len(spellings)
    assert keys_from_arrow(table, keys_to_arrow(table, [key])) == [key]


def test_what_cannot_be_a_key_matches_nothing():
    table = keyed("BIGINT")

    assert keys_to_arrow(table, canonical_keys(table, ["007", 2.5, 10**30, "\ud800"]))[0].to_pylist() == [None] * 4


def test_a_composite_key_needs_all_its_parts():
    table = keyed("VARCHAR", "BIGINT")

    assert key_from_query(table, ["1", "2"]) == ("1", 2)
    with pytest.raises(InvalidInput, match="Give 2 values"):
        canonical_keys(table, [1])


def test_rows_come_back_in_the_order_asked(client):
    shop = Shop(client)
    shop.create(table_schema(["zip"]), t="zip,n\n04100,1\n4100,2\n")

    with shop.read() as snapshot:
        table = snapshot.layout.table("t")
        rows = rows_by_key(snapshot, table, canonical_keys(table, [4100, 5, "04100", "4100"]))
        assert rows_by_key(snapshot, table, []) == []

    assert [row and row["n"] for row in rows] == [2, None, 1, 2]
