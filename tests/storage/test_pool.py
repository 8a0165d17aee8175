import duckdb
import pytest

from kinwise.storage import pool
from kinwise.storage.database import Database, alias
from kinwise.storage.sql import first_row

MIB = 1 << 20
# A list cannot spill.
LONG_LIST = "SELECT len(list(range)) FROM range(4_000_000)"


def ask(database, sql):
    with database.cursor() as cursor:
        return first_row(cursor, sql)[0]


def held(database):
    return ask(database, "SELECT sum(memory_usage_bytes) FROM duckdb_memory()")


def test_cached_blocks_are_dropped_at_rest_but_not_under_a_reader(tmp_path, monkeypatch):
    monkeypatch.setattr(pool, "_RESTING_BYTES", 2 * MIB)
    database = Database(tmp_path, threads=1)
    database.attach("a")
    ask(database, f"CREATE TABLE {alias('a')}.t AS SELECT hash(range) AS n FROM range(1_000_000)")
    total = ask(database, f"SELECT sum(n) FROM {alias('a')}.t")

    with database.cursor():
        assert not database.pool.rest()
    assert held(database) > 6 * MIB
    assert database.pool.rest()

    assert held(database) <= 2 * MIB
    assert ask(database, f"SELECT sum(n) FROM {alias('a')}.t") == total
    assert ask(database, LONG_LIST) == 4_000_000
    database.close()


def test_the_rest_after_many_queries_drops_every_block(tmp_path, monkeypatch):
    monkeypatch.setattr(pool, "_MOST_CURSORS", 5)
    database = Database(tmp_path, threads=1)
    database.attach("a")
    ask(database, f"CREATE TABLE {alias('a')}.t AS SELECT range AS n FROM range(50_000)")
    assert database.pool.rest()
    before = [held(database) for _ in range(3)]

    assert database.pool.rest()

    assert held(database) < min(before) / 2
    assert ask(database, f"SELECT sum(n) FROM {alias('a')}.t") == sum(range(50_000))
    assert ask(database, LONG_LIST) == 4_000_000
    database.close()


def test_work_that_cannot_spill_gets_more_memory_until_the_next_rest(tmp_path, monkeypatch):
    monkeypatch.setattr(pool, "usual_limit", lambda most, threads: 16 * MIB)
    database = Database(tmp_path, threads=1)

    assert database.pool.with_room(lambda: ask(database, LONG_LIST)) == 4_000_000

    assert database.pool.rest()
    with pytest.raises(duckdb.OutOfMemoryException):
        ask(database, LONG_LIST)
    database.close()


def test_a_limit_that_is_set_is_never_passed(tmp_path):
    database = Database(tmp_path, threads=1, memory=16 * MIB)
    with pytest.raises(duckdb.OutOfMemoryException):
        database.pool.with_room(lambda: ask(database, LONG_LIST))
    database.close()
