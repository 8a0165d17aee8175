"""`python -m benchmarks <name>`: each command prints its tables, and can write them into the docs."""

import time
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from benchmarks import (
    accuracy,
    crashes,
    future,
    keys,
    likeness,
    look_alikes,
    reasons,
    recommend,
    speed,
    stress,
    targets,
)
from benchmarks.business import comparison
from benchmarks.cores import confined
from benchmarks.errors import BenchmarkError
from benchmarks.papers import business, defaults, lfw, plot, snn
from benchmarks.report import DOCS, progress, write_table

Data = Annotated[Path, typer.Option(help="A folder with a folder for each data set.", exists=True, file_okay=False)]
Threads = Annotated[int, typer.Option(help="Threads for Kinwise, and for its peer.", min=1)]
Write = Annotated[bool, typer.Option("--write", help="Also replace the table in the docs.")]


class Part(StrEnum):
    DEFAULTS = "defaults"
    SNN = "snn"
    LFW = "lfw"


app = typer.Typer(help="Measure Kinwise.", no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.command("speed")
def time_everything(
    data: Data,
    only: Annotated[
        list[str] | None, typer.Option(help=f"Run this part alone: {', '.join(speed.PARTS)}. Repeat it for several.")
    ] = None,
    threads: Threads = 1,
    quick: Annotated[bool, typer.Option("--quick", help="A smoke run: fewer rows and repeats.")] = False,
    featuretools: Annotated[
        bool, typer.Option("--featuretools", help="On Financial, also time featuretools + LightGBM; it takes minutes.")
    ] = False,
    write: Write = False,
) -> None:
    """Time and memory, each beside its peer. A part that fails does not stop the others."""
    if unknown := set(only or ()) - set(speed.PARTS):
        raise typer.BadParameter(f"{min(unknown)!r} is not one of {', '.join(speed.PARTS)}.", param_hint="--only")
    if quick and write:
        raise typer.BadParameter("A quick run's figures do not belong in the docs.", param_hint="--write")
    _measure_parts(only or list(speed.PARTS), speed.Options(data, threads, quick, featuretools), write)


@app.command("targets")
def hold_to_targets(data: Data, threads: Threads = 1, write: Write = False) -> None:
    """The parts of `speed` that have targets, and then one table of what is met and what is missed."""
    _measure_parts([name for name in speed.PARTS if name in targets.OF_PART], speed.Options(data, threads), write)


def _measure_parts(names: list[str], options: speed.Options, write: bool) -> None:
    figures = {}
    for name in names:
        typer.echo(f"## {name}\n")
        start, part = time.perf_counter(), speed.PARTS[name]
        try:
            figures[name] = part.measure(options)
            _publish(name, part.table_of(figures[name], options.threads), "benchmarks.md", write)
        except BenchmarkError as error:
            progress(str(error))
        progress(f"{name} took {time.perf_counter() - start:.0f} s.")
    if figures.keys() >= targets.OF_PART.keys():
        typer.echo("## targets\n")
        _publish("targets", targets.table_of(figures, options.threads), "benchmarks.md", write)
    if failed := [name for name in names if name not in figures]:
        raise BenchmarkError(f"These parts failed: {', '.join(failed)}.")


@app.command("accuracy")
def compare_accuracy(
    data: Data,
    only: Annotated[list[str] | None, typer.Option(help="Run this set alone. Repeat it for several.")] = None,
    threads: Threads = 2,
    write: Write = False,
) -> None:
    """The default algorithm against featuretools + LightGBM, on the same folds."""
    _check_whole(only, write)
    table = accuracy.run(data, threads, only or [], lambda row: typer.echo(row, err=True))
    _publish("accuracy", table, "accuracy.md", write)


@app.command("business")
def compare_on_business_data(
    data: Data,
    peer: Annotated[Path, typer.Option(help="The peer's script, such as expert.py.", exists=True, dir_okay=False)],
    only: Annotated[
        list[str] | None, typer.Option(help="Run this set, `encoder` or `scaling` alone. Repeat it for several.")
    ] = None,
    write: Write = False,
) -> None:
    """The default algorithm against a hand-built pipeline on ten sets: scores, CPU and memory, on one thread."""
    _check_whole(only, write)
    _publish("business", comparison.run(data, peer, only or []), "accuracy.md", write)


@app.command("reasons")
def measure_explanations(
    data: Data,
    only: Annotated[list[str] | None, typer.Option(help="Run this set alone. Repeat it for several.")] = None,
    write: Write = False,
) -> None:
    """On the ten business sets: how well the evidence alone predicts, and what a file with reasons costs."""
    _check_whole(only, write)
    _publish("reasons", reasons.run(data, only or []), "accuracy.md", write)


@app.command("likeness")
def measure_segments(data: Data, write: Write = False) -> None:
    """The default segments of real customers, and how far their neighbours share their taste."""
    _publish("likeness", likeness.run(data), "accuracy.md", write)


@app.command("look-alikes")
def measure_look_alikes(data: Data, write: Write = False) -> None:
    """Neighbours in a batch, and planted duplicates and outliers."""
    _publish("look-alikes", look_alikes.run(data), "accuracy.md", write)


@app.command("recommend")
def compare_recommenders(
    data: Data,
    peer: Annotated[Path, typer.Option(help="The peer's script.", exists=True, dir_okay=False)],
    write: Write = False,
) -> None:
    """The next month's purchases on retail_next, beside a peer; and ten times the data."""
    _publish("recommend", recommend.run(data, peer), "accuracy.md", write)


@app.command("future")
def predict_overdrafts(
    data: Data,
    year: Annotated[
        int, typer.Option(help="The year to test on.", min=future.FIRST_YEAR + 1, max=future.LAST_YEAR)
    ] = future.LAST_YEAR,
    threads: Threads = 2,
    write: Write = False,
) -> None:
    """A question about the future on Financial, against a rule and LightGBM on hand-written aggregates."""
    if year != future.LAST_YEAR and write:
        raise typer.BadParameter("The table in the docs is for the last year. Leave out --year.", param_hint="--write")
    _publish("future", future.run(data, threads, year), "accuracy.md", write)


@app.command("keys")
def find_keys(data: Data, threads: Threads = 1, write: Write = False) -> None:
    """Upload each set without its schema. Fails if a key is missed with no warning, or a primary key is wrong."""
    table, faults = keys.run(data, threads)
    _publish("keys", table, "accuracy.md", write)
    if faults:
        raise BenchmarkError(f"Keys that were missed with no warning, and wrong primary keys: {faults}.")


@app.command("papers")
def rerun_papers(
    data: Data,
    only: Annotated[Part | None, typer.Option(help="Run this part alone.")] = None,
    threads: Annotated[int, typer.Option(help="The server's threads, and the processes of `lfw`.", min=1)] = 2,
    quick: Annotated[bool, typer.Option("--quick", help="A smoke run: one repeat, and two values of z.")] = False,
    write: Annotated[bool, typer.Option("--write", help="Also replace the tables and the plot in the docs.")] = False,
) -> None:
    """The experiments of the LFW-RNPC and SNN papers."""
    if quick and write:
        raise typer.BadParameter("A quick run's figures do not belong in the docs.", param_hint="--write")
    if only in (None, Part.DEFAULTS):
        _publish("defaults", defaults.run(data, threads, quick), "papers.md", write)
    if only in (None, Part.SNN):
        for name, table in zip(("snn-scores", "snn-tests"), snn.run(data, threads, quick), strict=True):
            _publish(name, table, "papers.md", write)
    if only in (None, Part.LFW):
        curves = lfw.measure(data, threads, quick)
        _publish("lfw", lfw.summary(curves, threads), "papers.md", write)
        if write:
            plot.draw(curves, DOCS / "img" / "lfw-accuracy.png")


@app.command("prototypes")
def compare_the_papers_models(
    data: Data,
    only: Annotated[list[str] | None, typer.Option(help="Run this set alone. Repeat it for several.")] = None,
    write: Write = False,
) -> None:
    """On business data: `lfw-rnpc` and `snn` beside `auto`."""
    _check_whole(only, write)
    _publish("prototypes", business.run(data, only or []), "papers.md", write)


@app.command("crashes")
def kill_servers(
    kills: Annotated[int, typer.Option(help="How many times to kill the server.", min=1)] = 50,
    seed: Annotated[int, typer.Option(help="Chooses the changes, and the moments.")] = 0,
) -> None:
    """Kill a server at a step of a commit, again and again, and check that nothing is lost or half-made."""
    typer.echo(crashes.run(kills, seed))


@app.command("stress")
def stress_server(
    seconds: Annotated[float, typer.Option(help="How long the load lasts, without its rests.", min=1)] = 600,
    clients: Annotated[int, typer.Option(help="How many clients query at once.", min=1)] = 32,
    threads: Threads = 2,
    cores: Annotated[int | None, typer.Option(help="Keep the server and its clients to so many cores.", min=1)] = None,
) -> None:
    """Query a server while it is changed. Fails on a 5xx, a wrong answer, or memory that keeps growing."""
    with confined(cores):
        typer.echo(stress.run(seconds, clients, threads))


def _check_whole(only: list[str] | None, write: bool) -> None:
    if only and write:
        raise typer.BadParameter("The table in the docs shows every set. Leave out --only.", param_hint="--write")


def _publish(name: str, table: str, page: str, write: bool) -> None:
    typer.echo(f"{table}\n")
    if write:
        write_table(DOCS / page, name, table)


if __name__ == "__main__":
    try:
        app()
    except BenchmarkError as error:
        raise SystemExit(str(error)) from error
