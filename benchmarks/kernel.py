"""The distance kernel against scipy's `cdist`, both on one thread."""

from functools import partial
from timeit import timeit

import numpy as np
from scipy.spatial.distance import cdist

from benchmarks.errors import BenchmarkError
from benchmarks.report import table
from kinwise.engine.arrays import Floats, Singles
from kinwise.engine.distance import Side, distances
from kinwise.engine.encoder import Encoder, Recipe, learn_encoder
from kinwise.engine.forest import Forest
from kinwise.engine.shape import Field, Node
from kinwise.engine.threads import use_threads

ROWS = 2000
WIDTHS = (20, 166)
RUNS = 7
TOLERANCE = 1e-5


def run() -> str:
    use_threads(1)
    headings = ["columns", "Kinwise", "scipy `cdist`", "speed-up", "largest difference"]
    return table(headings, [_compare(width) for width in WIDTHS], threads=1)


def sample(rows: int, width: int) -> tuple[Floats, Encoder, Side]:
    """Random numbers whose every column spans exactly [0, 1], so that encoding rescales none; and their encoding."""
    numbers = np.random.default_rng(0).random((rows, width))
    numbers = (numbers - numbers.min(axis=0)) / np.ptp(numbers, axis=0)
    node = Node((), "sample", tuple(Field((), f"x{column}", "numeric") for column in range(width)))
    forest, everything = Forest(node, rows, tuple(numbers.T.copy())), np.arange(rows)
    encoder = learn_encoder(forest, everything, Recipe())
    return numbers, encoder, Side.of(encoder.encode(forest, everything))


def agreement(means: Singles, sums: Floats, width: int) -> float:
    """The largest gap between the kernel's mean over columns and cityblock's sum, refused if beyond rounding."""
    gap = float(np.abs(means - sums / width).max())
    if not gap <= TOLERANCE:
        raise BenchmarkError(f"With {width} columns, the kernel differs from cdist by {gap:g}. Its time means nothing.")
    return gap


def _compare(width: int) -> list[str]:
    numbers, encoder, side = sample(ROWS, width)
    ours = partial(distances, encoder, side, side, encoder.weights())
    theirs = partial(cdist, numbers, numbers, "cityblock")
    gap = agreement(ours(), theirs(), width)
    # Alternating, so that a busy spell slows both.
    kinwise, scipy = np.min([(timeit(ours, number=1), timeit(theirs, number=1)) for _ in range(RUNS)], axis=0)
    return [str(width), f"{kinwise * 1e3:.1f} ms", f"{scipy * 1e3:.1f} ms", f"{scipy / kinwise:.1f}×", f"{gap:.0e}"]
