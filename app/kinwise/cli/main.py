"""The `kinwise` command. Each command imports what it needs, so that `--help` and `--version` answer at once."""

import gc
import json
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import ValidationError

from kinwise import __version__
from kinwise.cli.options import ApiKey, AsJson, DataDir, Url, check_one_target
from kinwise.client import DEFAULT_URL
from kinwise.errors import InvalidInput, KinwiseError
from kinwise.logs import log_to_stderr
from kinwise.settings import Settings

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"kinwise {__version__}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Predictions, similar records and prototypes, learnt straight from related tables."""


@app.command()
def serve(
    host: Annotated[str | None, typer.Option(help="The address to listen on.", show_default="127.0.0.1")] = None,
    port: Annotated[int | None, typer.Option(help="The port; 0 takes a free one.", show_default="8000")] = None,
    data_dir: Annotated[Path | None, typer.Option(help="Where all is stored.", show_default="kinwise-data")] = None,
    allow_open: Annotated[bool, typer.Option("--allow-open", help="Serve other machines with no API key.")] = False,
    demo: Annotated[bool, typer.Option("--demo", help="Load a small generated dataset named demo.")] = False,
) -> None:
    """Run the service. Every setting is also a KINWISE_* environment variable."""
    with _as_a_command(), suppress(KeyboardInterrupt):
        settings = _settings(host=host, port=port, data_dir=data_dir, allow_open=allow_open or None)
        log_to_stderr(settings.log_level, as_json=settings.log_format == "json")
        with _kept_for_good():
            from kinwise.cli.demo import commands_to_try, load_demo
            from kinwise.cli.server import running

        with running(settings, prepare=load_demo if demo else None) as server:
            typer.echo(f"Kinwise is serving {server.url} from {settings.data_dir}. Ctrl-C stops it.")
            if demo:
                typer.echo("The dataset demo is loaded. Train a model, and ask it which customers leave:")
                typer.echo(commands_to_try(server.url, needs_key=bool(settings.api_key)))
            server.wait()


@app.command("demo")
def show_demo() -> None:
    """Train and query two models of a small generated dataset, on a temporary service."""
    with _as_a_command():
        settings = _settings()
        from kinwise.cli.demo import run_demo

        run_demo(settings)


@app.command("load")
def load_dataset(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help="The new dataset's name.")],
    sources: Annotated[list[str], typer.Argument(help="Files, folders, or a URL like postgresql://user@host/name.")],
    schema: Annotated[Path | None, typer.Option(exists=True, dir_okay=False, help="As JSON or SQL DDL.")] = None,
    table: Annotated[list[str] | None, typer.Option(help="Copy only this table or view. Repeat for more.")] = None,
    db_schema: Annotated[str | None, typer.Option(help="The database's schema to copy from.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show how it would be read; store nothing.")] = False,
    url: Url = DEFAULT_URL,
    api_key: ApiKey = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Make a dataset from files, folders or a database."""
    from kinwise.cli.terminal import progress, show_dataset
    from kinwise.client.connection import connect
    from kinwise.client.loading import find_sources, load

    check_one_target(context, data_dir)
    try:
        found = find_sources(sources, schema=schema, tables=table or (), db_schema=db_schema)
    except (InvalidInput, OSError) as error:
        context.fail(str(error))
    with _as_a_command():
        if data_dir:
            _settings()
        with progress() as report, connect(url, api_key=api_key, data_dir=data_dir) as connection:
            dataset = load(connection, name, found, dry_run=dry_run, report=report)
    if as_json:
        typer.echo(json.dumps(dataset, indent=2))
    else:
        show_dataset(dataset, dry_run=dry_run)


@app.command("backup")
def back_up(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(dir_okay=False, help="The archive to write.")],
    url: Url = DEFAULT_URL,
    api_key: ApiKey = None,
    data_dir: DataDir = None,
) -> None:
    """Save all that a service holds as one archive, while it runs."""
    from kinwise.cli import backups

    check_one_target(context, data_dir)
    with _as_a_command():
        if data_dir:
            backups.copy(file, _settings(data_dir=data_dir))
        else:
            backups.download(file, url, api_key)
    typer.echo(f"Wrote {file} ({file.stat().st_size:,} bytes).")


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="An archive from `kinwise backup`.")],
    data_dir: Annotated[Path, typer.Option(file_okay=False, help="A new or empty directory.")],
) -> None:
    """Make a data directory from a backup."""
    from kinwise.cli import backups

    with _as_a_command():
        backups.restore(file, data_dir)
    typer.echo(f"Restored {file}. Serve it with: kinwise serve --data-dir {data_dir}")


def _settings(**options: Any) -> Settings:
    """An option that is given outranks the environment."""
    given = {name: value for name, value in options.items() if value is not None}
    try:
        return Settings(**given)
    except ValidationError as error:
        fault = error.errors()[0]
        name = str(fault["loc"][0])
        spelt = f"--{name.replace('_', '-')}" if name in given else f"KINWISE_{name.upper()}"
        reason = fault["msg"].replace("Input", "it", 1)
        raise InvalidInput(f"{spelt} cannot be {fault['input']!r}: {reason}.", code="bad_setting") from error


@contextmanager
def _kept_for_good() -> Iterator[None]:
    """Hide what is made here from the garbage collector, which holds up every thread while it walks the modules."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def _as_a_command() -> Iterator[None]:
    """SIGTERM stops as cleanly as Ctrl-C, and a user's mistake is one sentence, with no traceback."""
    log_to_stderr("warning", as_json=False)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except KinwiseError as error:
        typer.echo(error.detail, err=True)
        raise typer.Exit(1) from error
