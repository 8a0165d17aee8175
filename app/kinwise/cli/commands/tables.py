"""`correct`, `put` and `upsert`: changing a dataset that exists."""

from pathlib import Path
from typing import Annotated, Any

import typer

from kinwise.cli.command import Misuse
from kinwise.cli.files import file_errors
from kinwise.cli.options import AsJson, Destination, option
from kinwise.cli.syntax import assignments, given, parse_json, parts

DatasetName = Annotated[str, typer.Argument(metavar="DATASET", help="The dataset's name.")]
TableName = Annotated[str, typer.Argument(metavar="TABLE", help="The table's name.")]
RowsFile = Annotated[Path, typer.Argument(exists=True, help="One table's file, or its folder of part files.")]


def correct(
    dataset: DatasetName,
    destination: Destination,
    table: Annotated[str | None, typer.Argument(help="The table that the options are about.")] = None,
    kind: Annotated[list[str] | None, option(None, "COLUMN=KIND", "With no KIND, it is inferred again.")] = None,
    primary_key: Annotated[str | None, option(None, "COLUMNS", "With commas between them, or '' for none.")] = None,
    time_column: Annotated[str | None, option(None, "COLUMN", "When a row came to be, or '' for none.")] = None,
    link: Annotated[list[str] | None, option(None, "COLUMNS=PARENT", "Add a foreign key.")] = None,
    unlink: Annotated[list[str] | None, option(None, "COLUMNS=PARENT", "Remove a foreign key for good.")] = None,
    patch: Annotated[Path | None, option(None, "FILE", "Any correction, as JSON.", exists=True, dir_okay=False)] = None,
    if_version: Annotated[int | None, option(None, "N", "Refuse if the schema has changed since.", min=1)] = None,
    as_json: AsJson = False,
) -> None:
    """Correct a kind or a key. All that is not named stays as it is.

    Examples:
      kinwise correct bank loan --kind duration=nominal --primary-key loan_id
      kinwise correct bank loan --unlink account_id=account
    """
    from kinwise.cli.session import connected
    from kinwise.cli.show.datasets import show_dataset
    from kinwise.cli.show.terminal import screen
    from kinwise.client.routes import path_of

    said: dict[str, Any] = {}
    if kinds := assignments(kind, "--kind"):
        said["columns"] = {column: chosen and {"kind": chosen} for column, chosen in kinds.items()}
    if primary_key is not None:
        said["primary_key"] = parts(primary_key) if primary_key else []
    if time_column is not None:
        said["time_column"] = time_column or None
    has_options = bool(said or link or unlink)
    if patch and not (table or has_options):
        with file_errors(f"{patch} cannot be read"):
            body = parse_json(patch.read_bytes(), patch)
    elif table and has_options and not patch:
        added, removed = _links(table, link, "--link"), _links(table, unlink, "--unlink")
        body = {"tables": {table: said}, "add_foreign_keys": added, "remove_foreign_keys": removed}
    else:
        raise Misuse("Give a table and what to correct in it, such as --kind floor=nominal; or else --patch FILE.")
    headers = given(**{"If-Match": if_version and f'"{if_version}"'})
    with connected(destination) as (connection, _):
        reply = connection.call("PATCH", path_of("datasets", dataset, "schema"), json=body, headers=headers)
    if out := screen(destination, reply, as_json=as_json):
        show_dataset(out, reply)


def put(
    dataset: DatasetName,
    table: TableName,
    file: RowsFile,
    destination: Destination,
    force: Annotated[bool, typer.Option("--force", help="Even if that ends a key or breaks a model.")] = False,
    as_json: AsJson = False,
) -> None:
    """Add a table, or replace all its rows. It keeps its keys.

    Examples:
      kinwise put bank loan loan.csv
    """
    from kinwise.cli.show.datasets import show_dataset
    from kinwise.cli.show.terminal import screen

    reply = _send(destination, "PUT", [dataset, "tables", table], file, force=force)
    if out := screen(destination, reply, as_json=as_json):
        show_dataset(out, reply, kinds=False)


def upsert(
    dataset: DatasetName, table: TableName, file: RowsFile, destination: Destination, as_json: AsJson = False
) -> None:
    """Add rows to a table, or update them by key.

    Examples:
      kinwise upsert bank trans tonight.csv
    """
    from kinwise.cli.show.datasets import show_rows_changed
    from kinwise.cli.show.terminal import screen

    reply = _send(destination, "POST", [dataset, "tables", table, "rows"], file)
    if out := screen(destination, reply, as_json=as_json):
        show_rows_changed(out, table, reply)


def _send(destination: Destination, method: str, below: list[str], file: Path, **query: bool) -> Any:
    from kinwise.cli.session import connected
    from kinwise.client.routes import path_of
    from kinwise.client.uploads import upload_of

    with connected(destination) as (connection, report), upload_of(file.name, file) as form:
        return connection.call(method, path_of("datasets", *below), files=form, params=query, report=report)


def _links(table: str, texts: list[str] | None, name: str) -> list[dict[str, Any]]:
    links = []
    for text in texts or ():
        columns, _, parent = text.partition("=")
        if not (columns and parent):
            raise Misuse(f"{name} takes COLUMNS=PARENT, such as account_id=account; not {text!r}.")
        links.append({"table": table, "columns": parts(columns), "references": parent})
    return links
