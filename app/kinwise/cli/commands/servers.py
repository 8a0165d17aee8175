"""`serve`, `worker`, `mcp` and `demo`."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import typer

from kinwise.cli import demo_data
from kinwise.cli.command import read_settings
from kinwise.cli.options import Destination
from kinwise.errors import InvalidInput
from kinwise.logs import log_to_stderr

# DuckDB and Arrow import pandas only to see that a value is none of its types. The rest read Parquet from a cloud.
_UNUSED = ("pandas", "pyarrow._azurefs", "pyarrow._gcsfs", "pyarrow._hdfs", "pyarrow._s3fs")


def serve(
    host: Annotated[str | None, typer.Option(help="The address to listen on.", show_default="127.0.0.1")] = None,
    port: Annotated[int | None, typer.Option(help="The port; 0 takes a free one.", show_default="8000")] = None,
    data_dir: Annotated[Path | None, typer.Option(help="Where all is stored.", show_default="kinwise-data")] = None,
    allow_open: Annotated[bool, typer.Option("--allow-open", help="Serve other machines with no API key.")] = False,
    demo: Annotated[bool, typer.Option("--demo", help="Load a small generated dataset named demo.")] = False,
) -> None:
    """Run the service. Every setting is also a KINWISE_* environment variable.

    Example:
      kinwise serve --port 8080 --data-dir kinwise-data
    """
    with suppress(KeyboardInterrupt), without_unused():
        settings = read_settings(host=host, port=port, data_dir=data_dir, allow_open=allow_open or None)
        log_to_stderr(settings.log_level, as_json=settings.log_format == "json")
        # The service keeps BLAS to one thread. Told so only later, each copy of it starts a spinning one for each core.
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
        with _frozen_from_gc():
            from kinwise.cli.server import running
            from kinwise.services.warm_up import compiling

            if demo:
                from kinwise.cli.demo import commands_to_try, load_demo

        with running(settings, prepare=load_demo if demo else None) as server, compiling():
            typer.echo(f"Kinwise is serving {server.url} from {settings.data_dir}. Ctrl-C stops it.")
            if demo:
                typer.echo("The dataset demo is loaded. Train a model, and ask it which customers leave:")
                typer.echo(commands_to_try(server.url, needs_key=bool(settings.api_key)))
            server.wait()


def worker(
    scheduler: Annotated[str, typer.Argument(help="The Dask scheduler's address: tls://, unless it is on loopback.")],
    options: Annotated[list[str] | None, typer.Argument(help="After --, any options of `dask worker`.")] = None,
) -> None:
    """Lend this machine's cores to a service's Dask cluster.

    Example:
      kinwise worker tls://10.0.0.5:8786 -- --nthreads 4
    """
    if find_spec("distributed") is None:
        detail = "Dask is not installed. Run `pip install '.[cluster]'` in Kinwise's checkout."
        raise InvalidInput(detail, code="missing_extra")
    from kinwise.services.worker import run_worker

    read_settings()
    run_worker(scheduler, options or [])


def mcp(destination: Destination) -> None:
    """Let an assistant train and ask models, by the Model Context Protocol on standard input and output.

    Example:
      kinwise mcp --url http://127.0.0.1:8000
    """
    if find_spec("mcp") is None:
        detail = "The MCP SDK is not installed. Run `pip install '.[mcp]'` in Kinwise's checkout."
        raise InvalidInput(detail, code="missing_extra")
    from kinwise.cli.assistant import server
    from kinwise.cli.session import local_directory, require_data
    from kinwise.client import DEFAULT_URL
    from kinwise.client.connection import connect

    if directory := local_directory(destination):
        read_settings()
        require_data(directory)
    # Not `connected`: its progress bar would take over standard output.
    with connect(destination.url or DEFAULT_URL, api_key=destination.api_key, data_dir=directory) as connection:
        server.serve(connection)


def demo(
    files: Annotated[Path | None, typer.Option(help="Only write its tables, as CSV files in this new folder.")] = None,
) -> None:
    """Train and query models of a small generated dataset, on a temporary service.

    Example:
      kinwise demo
      kinwise demo --files shop
    """
    if files:
        _write_files(files)
        return
    settings = read_settings()
    from kinwise.cli.demo import run_demo

    run_demo(settings)


def _write_files(folder: Path) -> None:
    try:
        folder.mkdir(parents=True)
        for name, content in demo_data.files().items():
            (folder / name).write_bytes(content)
    except OSError as error:
        raise InvalidInput(f"Cannot make {folder} ({error.strerror}). Name a new folder.", code="bad_folder") from error
    typer.echo(f"Wrote the demo's tables to {folder}.")


class _Refusing:
    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        if name in _UNUSED:
            raise ModuleNotFoundError(f"The service does without {name}.", name=name)


@contextmanager
def without_unused() -> Iterator[None]:
    """Keep out the modules that libraries import wherever they find them, and do well without."""
    finder: Any = _Refusing()
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        sys.meta_path.remove(finder)


@contextmanager
def _frozen_from_gc() -> Iterator[None]:
    """Hide what is made here from the garbage collector, which holds up every thread while it walks the modules."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
