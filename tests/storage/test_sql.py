"""Running SQL."""

import weakref

import duckdb
import numpy as np
import pyarrow as pa

from kinwise.storage.sql import first_row, registered


def test_a_registered_table_is_freed_before_its_transaction_ends():
    numbers = np.arange(1000)
    held = weakref.ref(numbers)
    with duckdb.connect() as cursor:
        cursor.begin()
        with registered(cursor, pa.table({"n": numbers})) as name:
            assert first_row(cursor, f"SELECT count(*) FROM {name} a JOIN {name} b USING (n) WHERE n < 7") == (7,)
        del numbers

        assert held() is None
