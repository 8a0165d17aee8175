"""Digests of rows, by which a client tells what differs without fetching them.

A row's digest is the start of the SHA-256 of its cells, each as its length in bytes, a colon and its text. It is worked
out from what is stored, so it shows every edit, whoever made it.
"""

from collections.abc import Iterable
from typing import IO

from kinwise.storage.sql import first_row
from kinwise.tables.layout import Table
from kinwise.tables.snapshots import Snapshot
from kinwise_schemas.datasets import DIGEST_BYTES, TableDigest

_BATCH_ROWS = 65_536


def digest_sql(cells: Iterable[str]) -> str:
    """The digest of these cells, which are SQL for text."""
    parts = ", ".join(["''", *(f"coalesce(strlen({cell}), 0), ':', {cell}" for cell in cells)])
    return f"unhex(left(sha256(concat({parts})), {2 * DIGEST_BYTES}))"


def table_digest(snapshot: Snapshot, table: Table) -> TableDigest:
    query = f"SELECT coalesce(sum(('0x' || left(hex(digest), 16))::UBIGINT), 0) FROM ({_digests(snapshot, table)})"
    (total,) = first_row(snapshot.cursor, query)
    columns = [column.name for column in table.columns]
    return TableDigest(columns=columns, rows=table.rows, digest=f"{total % 2**64:016x}")


def write_digests(snapshot: Snapshot, table: Table, file: IO[bytes]) -> None:
    for batch in snapshot.cursor.execute(f"{_digests(snapshot, table)} ORDER BY 1").to_arrow_reader(_BATCH_ROWS):
        file.write(b"".join(batch.column(0).to_pylist()))


def _digests(snapshot: Snapshot, table: Table) -> str:
    digest = digest_sql(column.cell_sql("s") for column in table.columns)
    return f"SELECT {digest} AS digest FROM {snapshot.source(table)} s"
