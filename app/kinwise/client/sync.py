"""Bringing a dataset level with files, folders and a database."""

from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import pyarrow as pa

from kinwise.client.connection import Connection, Refused, Report
from kinwise.client.differences import DigestedFile, comparable_columns
from kinwise.client.routes import path_of
from kinwise.client.sources import Gathered, Sources, check_dataset_name, gather
from kinwise.client.uploads import scratch

# Another's edit between the digests and the upload only costs a new comparison, with the same copy of the source.
_ATTEMPTS = 3


def sync_dataset(
    connection: Connection, name: str, sources: Sources, *, force: bool = False, dry_run: bool = False, report: Report
) -> dict[str, Any]:
    """Send what differs, and return what the service did, with this side's warnings added."""
    check_dataset_name(name)
    # A wrong address or key is found before the copying, which may be long.
    stored = _if_any(connection, name) or {"tables": {}}
    with scratch() as folder:
        gathered = gather(sources, folder, report, beside=stored["tables"])
        sync = _Sync(connection, name, gathered, folder, report)
        for left in reversed(range(_ATTEMPTS)):
            try:
                reply = sync.attempt({"force": force, "dry_run": dry_run})
                break
            except Refused as error:
                if not left or error.code not in ("stale_difference", "dataset_exists"):
                    raise
    return reply | {"warnings": gathered.warnings + reply["warnings"]}


def _if_any(connection: Connection, name: str, *below: str) -> dict[str, Any] | None:
    try:
        return dict(connection.call("GET", path_of("datasets", name, *below)))
    except Refused as error:
        if error.code != "unknown_dataset":
            raise
    return None


class _Sync:
    def __init__(self, connection: Connection, name: str, gathered: Gathered, folder: Path, report: Report) -> None:
        self._connection, self._name, self._gathered = connection, name, gathered
        self._folder, self._report = folder, report
        self._digested: dict[Path, DigestedFile] = {}

    def attempt(self, params: Mapping[str, bool]) -> dict[str, Any]:
        comparable = {
            filename: columns
            for filename, path in self._gathered.files
            if filename.endswith(".parquet") and path.is_file() and (columns := comparable_columns(path))
        }
        digests = _if_any(self._connection, self._name, "digests") if comparable else None
        files, removed, chosen = [], {}, self._gathered.tables
        for filename, path in self._gathered.files:
            table, sent = filename.removesuffix(".parquet"), path
            stored = digests["tables"].get(table) if digests and (table in chosen or not chosen) else None
            if digests and stored and stored["columns"] == comparable.get(filename):
                self._report(f"Comparing {table}", 0, None)
                # The service has the words for a file that cannot be read.
                with suppress(pa.ArrowException):
                    sent, removed[table] = self._difference(table, path, stored, digests["base"])
            files.append((filename, sent))
        with ExitStack() as stack:
            parts = self._gathered.parts(stack, files) + [("tables", (None, table)) for table in chosen]
            parts += [("removed", (table, stack.enter_context(path.open("rb")))) for table, path in removed.items()]
            parts += [("base", (None, digests["base"]))] if digests and removed else []
            route = path_of("datasets", self._name, "sync")
            return dict(self._connection.call("POST", route, params=params, files=parts, report=self._report))

    def _difference(self, table: str, path: Path, stored: Mapping[str, Any], base: str) -> tuple[Path, Path]:
        if path not in self._digested:
            self._digested[path] = DigestedFile(path, Path(mkdtemp(dir=self._folder)))
        if self._digested[path].equals(stored):
            return self._digested[path].difference(None)
        route, digests = path_of("datasets", self._name, "tables", table, "digests"), self._folder / "stored"
        with digests.open("wb") as file:
            self._connection.download("GET", route, file, "application/octet-stream", params={"base": base})
        return self._digested[path].difference(digests)
