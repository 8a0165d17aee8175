"""What a table's name says its rows are called."""

import pytest

from kinwise.ingest.keys.names import nouns


@pytest.mark.parametrize(
    ("table", "row"),
    [
        ("diagnoses", "diagnosis"),
        ("shelves", "shelf"),
        ("tblSalesmen", "salesman"),
        ("women", "woman"),
        ("order_children", "orderchild"),
        ("cookies", "cookie"),
        ("drives", "drive"),
        ("campuses", "campus"),
        ("ciudades", "ciudad"),
        ("status", "status"),
    ],
)
def test_a_row_is_called_by_the_tables_singular(table, row):
    assert row in nouns(table)
