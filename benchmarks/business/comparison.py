"""The run over all sets, and its table."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import fmean

from benchmarks.business import scaling
from benchmarks.business.sides import Ours, Theirs, run_ours, run_theirs
from benchmarks.errors import BenchmarkError
from benchmarks.report import megabytes, progress, table
from benchmarks.sets import DataSet

SETS = (
    *("f1_top3", "f1_dnf", "f1_position", "retail_churn", "retail_spend"),
    *("movielens_like", "accidents", "king_county", "cora", "banking77"),
)
# The two parts beside the sets.
ENCODER, SCALING = "encoder", "scaling"
TEXTS, ENCODER_NAME = "banking77", "all-MiniLM-L6-v2"
HEADINGS = (
    *("set", "measure × 100", "Kinwise", "peer", "Kinwise is", "CPU: training", "CPU: peer", "ratio"),
    *("CPU: upload and prediction", "peak memory"),
)


@dataclass(frozen=True)
class Result:
    title: str
    ours: Ours
    theirs: Theirs

    def row(self) -> list[str]:
        ours, theirs = self.ours, self.theirs
        # Between the figures as shown, so that a row adds up.
        lead = round(round(ours.figure, 1) - round(theirs.figure, 1), 1)
        return [
            *(self.title, ours.measure, f"{ours.figure:.1f}", f"{theirs.figure:.1f}"),
            f"{abs(lead):.1f} {'ahead' if lead > 0 else 'behind'}" if lead else "level",
            *(f"{ours.seconds:.1f} s", f"{theirs.seconds:.1f} s", f"{ours.seconds / theirs.seconds:.2f}×"),
            *(f"{ours.other_seconds:.1f} s", megabytes(ours.peak_bytes)),
        ]


def summary(results: Sequence[Result]) -> Result:
    """The mean figures, the total seconds, and the most memory."""
    ours, theirs = [each.ours for each in results], [each.theirs for each in results]
    return Result(
        f"**All {len(results)}**: mean, total CPU, most memory",
        Ours(
            "",
            fmean(each.figure for each in ours),
            sum(each.seconds for each in ours),
            sum(each.other_seconds for each in ours),
            max(each.peak_bytes for each in ours),
        ),
        Theirs("", fmean(each.figure for each in theirs), sum(each.seconds for each in theirs)),
    )


def run(folder: Path, script: Path, only: Sequence[str]) -> str:
    """The table of the parts in `only`, or of all. Each row is told as it finishes, so a later fault loses none."""
    parts = (*SETS, ENCODER, SCALING)
    if unknown := [name for name in only if name not in parts]:
        raise BenchmarkError(f"There is no part {unknown[0]!r}. Choose from {', '.join(parts)}.")
    chosen = [name for name in parts if name in only or not only]
    sets = {
        name: DataSet.read(folder / name) for name in SETS if name in chosen or (name == TEXTS and ENCODER in chosen)
    }
    peer_of = cache(lambda name: run_theirs(sets[name], script))

    def measure(title: str, name: str, **fields: object) -> Result:
        # The peer goes first, so that a missing one stops the run before Kinwise has spent any time.
        theirs, ours = peer_of(name), run_ours(sets[name], **fields)
        if ours.measure != theirs.measure:
            raise BenchmarkError(f"On {name}, Kinwise is scored by {ours.measure}, but the peer by {theirs.measure}.")
        result = Result(title, ours, theirs)
        progress(" | ".join(result.row()))
        return result

    # What may fail for its own reasons goes before the sets, so that a second run need not score those again.
    growth = [scaling.run()] if SCALING in chosen else []
    extra = []
    if ENCODER in chosen:
        params = sets[TEXTS].model.get("params", {}) | {"text_encoder": ENCODER_NAME}
        extra.append(measure(f"{TEXTS} with `text_encoder`, outside the mean", TEXTS, params=params))
    results = [measure(name, name) for name in SETS if name in chosen]
    rows = [each.row() for each in (*results, *([summary(results)] if len(results) > 1 else []), *extra)]
    return "\n\n".join([table(HEADINGS, rows, threads=1), *growth] if rows else growth)
