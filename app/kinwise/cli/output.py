"""Where `--output` puts predictions: in a file, or in a table of a database."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from kinwise.cli import files
from kinwise.cli.command import Misuse
from kinwise.cli.options import Destination
from kinwise.cli.show.terminal import screen, warn
from kinwise.cli.text import counted
from kinwise.client.connection import Connection, Report
from kinwise.client.routes import path_of
from kinwise_schemas.datasets import TableWritten

if TYPE_CHECKING:
    from kinwise.client.database.output import OutputTable

Row = dict[str, Any]


@dataclass
class ToFile:
    path: Path

    def download(self, connection: Connection, route: str, params: Row, report: Report) -> None:
        suffix = self.path.suffix.lower()
        with files.atomic_file(self.path) as file:
            params = params | {"format": suffix[1:]}
            warn(connection.download("GET", route, file, files.MEDIA_TYPES[suffix], params=params))

    def write(self, rows: list[Row], connection: Connection, model: Row, report: Report) -> None:
        files.write_rows(rows, self.path)

    def tell(self, destination: Destination, *, as_json: bool) -> None:
        typer.echo(files.written(self.path))


@dataclass
class ToTable:
    table: "OutputTable"
    written: TableWritten | None = None

    def download(self, connection: Connection, route: str, params: Row, report: Report) -> None:
        with files.file_errors("The predictions cannot be kept in a temporary file"):
            self.written = self.table.write_reply(connection, route, params, report)

    def write(self, rows: list[Row], connection: Connection, model: Row, report: Report) -> None:
        """JSON has no times, and may have no number in a column of numbers, so the model's kinds give the types."""
        import pyarrow as pa

        if not rows:
            raise Misuse("No row passes, so there are no columns to write. Leave out --limit to empty the table.")
        tables = connection.call("GET", path_of("datasets", model["dataset"]))["tables"] if model["dataset"] else {}
        own = tables.get(model["request"]["root"], {}).get("columns", {})
        kinds = {name: said.get("kind") for name, said in own.items()} | {"_at": "datetime"}
        kinds |= dict.fromkeys(("_prediction", "_actual"), "numeric" if model["task"] == "regression" else None)
        types = {"numeric": pa.float64(), "datetime": pa.timestamp("us"), "boolean": pa.bool_()}
        table = files.table_of(rows)
        for at, name in enumerate(table.column_names):
            is_figure = name.startswith(("_probability", "_low", "_high")) or (
                name[0] == "_" and name.endswith("_effect")
            )
            # A new example may spell its values in any way, and then they stay text.
            with suppress(KeyError, pa.ArrowException):
                table = table.set_column(at, name, table[name].cast(types["numeric" if is_figure else kinds[name]]))
        self.written = self.table.write(table, report)

    def tell(self, destination: Destination, *, as_json: bool) -> None:
        assert self.written is not None
        reply = self.written.model_dump()
        if out := screen(destination, reply, as_json=as_json):
            out.say(f"Wrote {counted(reply['rows'], 'row')} to table {reply['table']} of {reply['database']}.")
            warn(reply["warnings"])


def output_of(
    output: str | None, table: str | None, db_schema: str | None, *, force: bool, as_json: bool
) -> ToFile | ToTable | None:
    """A database is asked at once whether the table may be written, since predicting can take long."""
    if output and "://" in output:
        from kinwise.client.database.output import OutputTable

        if table is None:
            raise Misuse("A database needs a table to write to. Add --table NAME.")
        found = OutputTable(output, table, db_schema=db_schema, force=force)
        found.check()
        return ToTable(found)
    if table or db_schema or force:
        raise Misuse("--table, --db-schema and --force are for an --output like postgresql://user@host/name.")
    if output and (as_json or Path(output).suffix.lower() not in files.MEDIA_TYPES or Path(output).is_dir()):
        raise Misuse("--output takes a database URL; or a file that ends in .csv or .parquet, and no --json.")
    return ToFile(Path(output)) if output else None
