"""`python -m benchmarks <name>`: each command prints one table, and can write it into the docs."""

from pathlib import Path
from typing import Annotated

import typer

from benchmarks import financial, kernel
from benchmarks.errors import BenchmarkError
from benchmarks.report import DOCS, write_table

Data = Annotated[Path, typer.Option(help="A folder with a folder for each data set.", exists=True, file_okay=False)]
Threads = Annotated[int, typer.Option(help="Threads for Kinwise, and for its peer.", min=1)]
Write = Annotated[bool, typer.Option("--write", help="Also replace the table in the docs.")]

app = typer.Typer(help="Measure Kinwise.", no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.command("kernel")
def time_kernel(
    data: Annotated[Path | None, typer.Option(help="Unused: the numbers are generated.")] = None, write: Write = False
) -> None:
    """The distance kernel against scipy's cdist."""
    _publish("kernel", kernel.run(), "benchmarks.md", write)


@app.command("financial")
def time_financial(data: Data, threads: Threads = 1, write: Write = False) -> None:
    """Time and memory from files to a model, against featuretools + LightGBM."""
    _publish("financial", financial.run(data, threads), "benchmarks.md", write)


def _publish(name: str, table: str, page: str, write: bool) -> None:
    typer.echo(table)
    if write:
        write_table(DOCS / page, name, table)


if __name__ == "__main__":
    try:
        app()
    except BenchmarkError as error:
        raise SystemExit(str(error)) from error
