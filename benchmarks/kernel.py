"""The distance kernel against scipy's `cdist` and the `gower` package, all on one thread."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from timeit import repeat, timeit

import numpy as np
from scipy.spatial.distance import cdist

from benchmarks import limit, peer
from benchmarks.errors import BenchmarkError
from benchmarks.report import table
from benchmarks.training import scratch
from kinwise.engine.arrays import Flags, Floats, Singles
from kinwise.engine.data.forest import Forest, Labels
from kinwise.engine.data.shape import Field, Node, Path
from kinwise.engine.features.encoder import Encoder, Recipe, learn_encoder
from kinwise.engine.measures.distance import Side, distances
from kinwise.engine.threads import use_threads

# The sides differ in their rows and in their number, or `gower` would compute only half of the pairs.
ANCHORS, OTHERS = 2000, 2048
WIDTHS = (20, 166)
RUNS = 7
TOLERANCE = 1e-5
_LEVELS = list("abcdef")
_WHOLE_EVERY = 20
HEADINGS = ("columns", "Kinwise", "peer", "its time", "speed-up", "share of the limit", "largest difference")


@dataclass(frozen=True)
class Race:
    """Both sides' best seconds on so many columns of a `kind`, and the largest `gap` between their distances."""

    width: int
    kind: str
    peer: str
    seconds: float
    peer_seconds: float
    gap: float

    @property
    def speed_up(self) -> float:
        return self.peer_seconds / self.seconds


@dataclass(frozen=True)
class Figures:
    """The first of the `races` is on 20 numeric columns. The `limit` is in comparisons a second."""

    races: list[Race]
    limit: float

    def share(self, race: Race) -> float:
        return ANCHORS * OTHERS * race.width / race.seconds / self.limit


def measure() -> Figures:
    use_threads(1)
    most, peers = (
        limit.comparisons_per_second(),
        (("numeric", "cdist", _against_cdist), ("mixed", "gower", _against_gower)),
    )
    return Figures(
        [Race(width, kind, name, *compare(width)) for kind, name, compare in peers for width in WIDTHS], most
    )


def table_of(found: Figures) -> str:
    rows = [
        [
            f"{race.width} {race.kind}",
            f"{race.seconds * 1e3:.1f} ms",
            f"`{race.peer}`",
            f"{race.peer_seconds * 1e3:,.1f} ms",
            f"{race.speed_up:.1f}×",
            f"{found.share(race):.0%}",
            f"{race.gap:.0e}",
        ]
        for race in found.races
    ]
    note = f"The in-cache limit is {found.limit / 1e9:.1f} billion comparisons a second."
    return f"{table(HEADINGS, rows, threads=1)} {note}"


def unit_range(numbers: Floats) -> Floats:
    """Every column spans exactly [0, 1], so that encoding rescales none."""
    return (numbers - numbers.min(axis=0)) / np.ptp(numbers, axis=0)


def numeric_fields(width: int, path: Path = ()) -> tuple[Field, ...]:
    return tuple(Field(path, f"x{column}", "numeric") for column in range(width))


def sample(rows: int, width: int) -> tuple[Floats, Encoder, Side]:
    """Random numbers, and their encoding."""
    numbers = unit_range(np.random.default_rng(0).random((rows, width)))
    return numbers, *_encoded(numbers, np.zeros(width, bool))


def mixed_sample(rows: int, width: int) -> tuple[Floats, Flags, Encoder, Side]:
    """Every third column is nominal, and a tenth of the cells are missing, except in every 20th row."""
    rng, nominal = np.random.default_rng(0), np.arange(width) % 3 == 2
    numbers = np.where(nominal, rng.integers(len(_LEVELS), size=(rows, width)), rng.random((rows, width)))
    missing = rng.random((rows, width)) < 0.1
    missing[::_WHOLE_EVERY] = False
    numbers[missing] = np.nan
    return numbers, nominal, *_encoded(numbers, nominal)


def agreement(means: Singles, sums: Floats, width: int, name: str = "cdist") -> float:
    """The largest gap between the kernel's mean over columns and a peer's sum, refused if beyond rounding."""
    gap = float(np.abs(means - sums / width).max())
    if not gap <= TOLERANCE:
        raise BenchmarkError(f"The kernel differs from {name} by {gap:g}. Its time means nothing.")
    return gap


def best_times(ours: Callable[[], object], theirs: Callable[[], object], runs: int) -> tuple[float, float]:
    """Alternating, so that a busy spell slows both."""
    kinwise, other = np.min([(timeit(ours, number=1), timeit(theirs, number=1)) for _ in range(runs)], axis=0)
    return kinwise, other


def _encoded(numbers: Floats, nominal: Flags) -> tuple[Encoder, Side]:
    fields = tuple(Field((), f"x{k}", "nominal" if flag else "numeric") for k, flag in enumerate(nominal))
    columns = tuple(
        Labels(np.nan_to_num(column, nan=-1).astype(np.int64), _LEVELS) if flag else column
        for column, flag in zip(numbers.T.copy(), nominal, strict=True)
    )
    forest, everything = Forest(Node((), "sample", fields), len(numbers), columns), np.arange(len(numbers))
    encoder = learn_encoder(forest, everything, Recipe())
    return encoder, Side.of(encoder.encode(forest, everything))


def _between_halves(encoder: Encoder, side: Side) -> Callable[[], Singles]:
    return partial(distances, encoder, side[:ANCHORS], side[ANCHORS:], encoder.weights())


def _against_cdist(width: int) -> tuple[float, float, float]:
    numbers, encoder, side = sample(ANCHORS + OTHERS, width)
    ours, theirs = _between_halves(encoder, side), partial(cdist, numbers[:ANCHORS], numbers[ANCHORS:], "cityblock")
    gap = agreement(ours(), theirs(), width)
    return *best_times(ours, theirs, RUNS), gap


def _against_gower(width: int) -> tuple[float, float, float]:
    numbers, nominal, encoder, side = mixed_sample(ANCHORS + OTHERS, width)
    ours, a, b = _between_halves(encoder, side), numbers[:ANCHORS], numbers[ANCHORS:]
    with scratch() as folder:
        np.savez(folder / "rows.npz", a=a.astype(np.float32), b=b.astype(np.float32), nominal=nominal)
        seconds = peer.run("gower", folder, 1)["seconds"]
        theirs = np.load(folder / "distances.npy")
    # `gower` gives NaN for a pair with a missing number.
    whole = np.ix_(~np.isnan(a).any(axis=1), ~np.isnan(b).any(axis=1))
    return min(repeat(ours, number=1, repeat=RUNS)), seconds, agreement(ours()[whole], theirs[whole], 1, "gower")
