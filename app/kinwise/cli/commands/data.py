"""`load`, `sync`, `backup` and `restore`."""

from pathlib import Path
from typing import Annotated

import typer

from kinwise.cli.command import Misuse, read_settings
from kinwise.cli.files import atomic_file, file_errors, written
from kinwise.cli.options import AsJson, Destination
from kinwise.errors import InvalidInput


def load(
    name: Annotated[str, typer.Argument(help="The new dataset's name.")],
    sources: Annotated[list[str], typer.Argument(help="Files, folders, or a URL like postgresql://user@host/name.")],
    destination: Destination,
    schema: Annotated[Path | None, typer.Option(exists=True, dir_okay=False, help="As JSON or SQL DDL.")] = None,
    table: Annotated[list[str] | None, typer.Option(help="Copy only this table or view. Repeat for more.")] = None,
    db_schema: Annotated[str | None, typer.Option(help="The database's schema to copy from.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show how it would be read; store nothing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Make a dataset from files, folders or a database.

    Examples:
      kinwise load bank ./csv
      kinwise load shop shop.duckdb
      kinwise load shop postgresql://me@db.example.com/shop
    """
    from kinwise.cli.session import connected
    from kinwise.cli.show.datasets import show_loaded
    from kinwise.cli.show.terminal import screen
    from kinwise.client.sources import find_sources, load_dataset

    try:
        found = find_sources(sources, schema=schema, tables=table or (), db_schema=db_schema)
    except (InvalidInput, OSError) as error:
        raise Misuse(str(error)) from error
    with connected(destination, may_create=True) as (connection, report):
        dataset = load_dataset(connection, name, found, dry_run=dry_run, report=report)
    if out := screen(destination, dataset, as_json=as_json):
        show_loaded(out, dataset, dry_run=dry_run)


def sync(
    name: Annotated[str, typer.Argument(help="The dataset's name. One that does not exist is loaded.")],
    sources: Annotated[list[str], typer.Argument(help="A URL like postgresql://user@host/name, a folder, or files.")],
    destination: Destination,
    table: Annotated[list[str] | None, typer.Option(help="Only this table or view. Repeat for more.")] = None,
    db_schema: Annotated[str | None, typer.Option(help="The database's schema to copy from.")] = None,
    schema: Annotated[Path | None, typer.Option(exists=True, dir_okay=False, help="As JSON or SQL DDL.")] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Even if that empties or drops a table, or breaks a model.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count the changes; store nothing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Bring a dataset level with a database or a folder: new, changed and deleted rows.

    Examples:
      kinwise sync shop postgresql://me@db.example.com/shop
      kinwise sync shop sqlite:///shop.db --table customer --dry-run
      kinwise sync bank ./csv
    """
    from kinwise.cli.session import connected
    from kinwise.cli.show.datasets import show_synced
    from kinwise.cli.show.terminal import screen
    from kinwise.client.sources import find_sources
    from kinwise.client.sync import sync_dataset

    try:
        found = find_sources(sources, schema=schema).choosing(table or (), db_schema)
    except (InvalidInput, OSError) as error:
        raise Misuse(str(error)) from error
    with connected(destination, may_create=True) as (connection, report):
        reply = sync_dataset(connection, name, found, force=force, dry_run=dry_run, report=report)
    if out := screen(destination, reply, as_json=as_json):
        show_synced(out, reply)


def backup(
    file: Annotated[Path, typer.Argument(dir_okay=False, help="The archive to write.")], destination: Destination
) -> None:
    """Save all that a service holds as one archive, while it runs.

    Example:
      kinwise backup monday.zip
    """
    from kinwise.cli.session import connected, local_directory, require_data

    if directory := local_directory(destination):
        # The in-process connection would hold the whole archive in memory.
        from kinwise.services.backups import back_up
        from kinwise.services.service import Service

        settings = read_settings(data_dir=directory)
        require_data(directory)
        with Service(settings) as service, atomic_file(file) as archive:
            back_up(service, archive)
    else:
        with atomic_file(file) as archive, connected(destination) as (connection, _):
            connection.download("POST", "backups", archive, "application/zip")
    typer.echo(written(file))


def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="An archive from `kinwise backup`.")],
    data_dir: Annotated[Path, typer.Option(file_okay=False, help="A new or empty directory.")],
) -> None:
    """Make a data directory from a backup.

    Example:
      kinwise restore monday.zip --data-dir restored
    """
    from kinwise.services.backups import restore_backup

    with file_errors(f"{file} cannot be restored into {data_dir}"), file.open("rb") as archive:
        restore_backup(archive, data_dir)
    typer.echo(f"Restored {file}. Serve it with: kinwise serve --data-dir {data_dir}")
