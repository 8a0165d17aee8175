"""A new catalog is made from the records, and an old one by the revisions. Both end up the same."""

import duckdb
import pytest
from sqlalchemy import create_engine

from kinwise.errors import Conflict
from kinwise.storage.catalog import Catalog
from kinwise.storage.migration import migrate


def layout(path):
    with duckdb.connect(path) as catalog:
        columns = "SELECT table_name, column_name, data_type, is_nullable, column_default FROM duckdb_columns"
        keys = "SELECT table_name, constraint_type, constraint_column_names FROM duckdb_constraints"
        return [catalog.sql(f"{query} ORDER BY ALL").fetchall() for query in (columns, keys, "FROM alembic_version")]


def test_a_new_catalog_is_what_the_revisions_make(tmp_path):
    Catalog(tmp_path / "new.duckdb").close()
    engine = create_engine(f"duckdb:///{tmp_path / 'revised.duckdb'}")
    with engine.begin() as connection:
        migrate(connection, tmp_path)
    engine.dispose()

    assert layout(tmp_path / "new.duckdb") == layout(tmp_path / "revised.duckdb")


def test_a_catalog_of_a_later_release_is_refused(tmp_path):
    Catalog(tmp_path / "catalog.duckdb").close()
    with duckdb.connect(tmp_path / "catalog.duckdb") as catalog:
        catalog.execute("UPDATE alembic_version SET version_num = '9999'")

    with pytest.raises(Conflict, match="written by a newer Kinwise"):
        Catalog(tmp_path / "catalog.duckdb")
