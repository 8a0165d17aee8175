"""The real row of an example's set that shows a summary best: its lowest, its latest, or the nearest to a witness."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kinwise.engine.arrays import MOST_ROWS, Floats, Indices, chunks, expand
from kinwise.engine.data.forest import WORD, Forest
from kinwise.engine.data.levels import level_key
from kinwise.engine.features.summaries import BELOW_ZERO, SINCE, Own, Summary, values_of
from kinwise.engine.features.windows import starts_of
from kinwise.engine.measures.distance import Side, distances
from kinwise.engine.measures.landmarks import Nearest


@dataclass(frozen=True)
class ChildRows:
    """For each example, one of the rows of the node `forest`; or −1 if it has none that shows anything."""

    forest: Forest
    rows: Indices


def rows_showing(forest: Forest, summary: Summary, rows: Indices, signs: Floats) -> ChildRows:
    """`signs` say whether each example's summary is above the typical one, or below."""
    child, inner = forest.sets[summary.set].rows, summary.of
    signs = np.full(len(rows), 1.0 if summary.op == "max" else -1.0) if summary.op in ("min", "max") else signs

    def merits(members: Indices, owners: Indices) -> Floats:
        if isinstance(inner, Own) and summary.level is not None:
            return np.where(_has_level(child, summary, inner.field, members), 0.0, np.nan)
        if inner is not None and summary.op in (SINCE, BELOW_ZERO):
            return np.where(values_of(child, inner, members) < 0, 0.0, np.nan)
        if inner is not None and summary.op in ("min", "max", "mean", "sum", "spread"):
            return signs[owners] * values_of(child, inner, members)
        return np.zeros(len(members))

    found = _best(forest, summary.set, summary.window, rows, merits)
    if not isinstance(inner, Summary):
        return ChildRows(child, found)
    below = rows_showing(child, inner, found[found >= 0], signs[found >= 0])
    found[found >= 0] = below.rows
    return ChildRows(below.forest, found)


def rows_nearest(forest: Forest, witness: Nearest, rows: Indices, depth: int = 0) -> ChildRows:
    marks, position = witness.landmarks, witness.landmarks.trail[depth]
    child, is_last = forest.sets[position].rows, depth + 1 == len(marks.trail)
    by_set = None if is_last else child.remember((marks, depth), lambda: marks.nearest(child, depth + 1))

    def merits(members: Indices, owners: Indices) -> Floats:
        if by_set is not None:
            return -by_set[witness.position, child.set_of(marks.trail[depth + 1], members)]
        anchor, others = Side.owning(marks.rows)[witness.position :][:1], Side.of(marks.encoder.encode(child, members))
        return -distances(marks.encoder, anchor, others, marks.weights)[0].astype(np.float64)

    found = _best(forest, position, None, rows, merits)
    if is_last:
        return ChildRows(child, found)
    below = rows_nearest(child, witness, found[found >= 0], depth + 1)
    found[found >= 0] = below.rows
    return ChildRows(below.forest, found)


def _has_level(child: Forest, summary: Summary, field: int, members: Indices) -> np.ndarray:
    labels, level = child.labels(field, members), summary.level or ""
    codes = np.unique(labels.codes[labels.codes >= 0])
    if child.node.fields[field].kind == "text":
        having = [code for code in codes if level in WORD.findall(labels.values[code].lower())]
    else:
        wanted = level_key(level, summary.ignoring)
        having = [code for code in codes if level_key(labels.values[code], summary.ignoring) == wanted]
    return np.isin(labels.codes, having)


def _best(
    forest: Forest, position: int, window: str | None, rows: Indices, merits: Callable[[Indices, Indices], Floats]
) -> Indices:
    """In each row's set, the member with the greatest merit: the latest of equals, and −1 if all have NaN."""
    sets, found = forest.set_of(position, rows), np.full(len(rows), -1)
    starts, stops = starts_of(forest, position, window)[sets], forest.sets[position].offsets[sets + 1]
    for chunk in chunks(stops - starts, MOST_ROWS):
        members, offsets = expand(starts[chunk], stops[chunk])
        owners = np.repeat(np.arange(chunk.start, chunk.stop), np.diff(offsets))
        values, best = merits(members, owners), np.full(len(rows), -np.inf)
        np.fmax.at(best, owners, values)
        np.maximum.at(found, owners[values == best[owners]], members[values == best[owners]])
    return found
