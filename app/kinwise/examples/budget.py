"""Refusing work that would not fit, from counts and before its arrays are made."""

import numpy as np

from kinwise.engine.data.forest import Forest
from kinwise.engine.data.shape import Node
from kinwise.errors import TooLarge
from kinwise.examples.plan import Step
from kinwise.tables.layout import Layout

_ENTRY = 4  # The cells that a row takes to have a set of its own: the set's number, start, offset and time.
_SHOWN = 20  # The cells that one value of a JSON reply takes, as Python objects and then as text.
# For each cell that may be held, this many may be worked out a block at a time.
_PASSING = 8
# So few values fit whatever the limit.
_FEW = 1_000_000
# Where the examples do not fit, a sample of no fewer than this many is learnt from.
FEWEST_SAMPLED = 20_000
# A learner's own arrays take this many cells for each example; and so many more, the summaries that it chooses.
_LEARNING, _SUMMARISING = 20, 180
_SHRINK = "`ignore` that path, give a `window`, lower `max_depth`"


class CellBudget:
    """Counts the cells that one request holds."""

    def __init__(self, max_cells: int) -> None:
        self._max_cells, self._left = max_cells, max_cells

    def has_room(self, step: Step, rows: int) -> bool:
        return rows * _width(step) <= self._left

    def require_room(self, step: Step, rows: int) -> None:
        if not self.has_room(step, rows):
            raise _too_many(step, f"The examples reach {rows:,} rows", _SHRINK)

    def hold(self, step: Step, rows: int) -> None:
        """Count rows of a step with their columns, or refuse them."""
        self.require_room(step, rows)
        self._left -= rows * _width(step)

    def hold_entries(self, step: Step, rows: int) -> None:
        """Count a set of this step for each of so many rows, each seen at one time."""
        self._left -= rows * _ENTRY
        if self._left < 0 and rows * _ENTRY > _FEW:
            raise _too_many(step, f"The examples' times make {rows:,} different sets", _SHRINK)

    def hold_profiles(self, step: Step, sets: int) -> None:
        """Count the summaries of so many distinct sets of this step."""
        cells = sets * _summaries(step.node())
        self._left -= cells
        if self._left < 0 and cells > _FEW:
            raise _too_many(step, f"There are {sets:,} different sets to summarise", _SHRINK)

    def pass_over(self, step: Step, rows: int, columns: int) -> None:
        """Refuse too many values that must be worked out anew for each set that a row is in."""
        if rows * columns > _PASSING * self._max_cells:
            fault = f"Seen at each example's own time, there are {rows * columns:,} times and looked-up values"
            raise _too_many(step, fault, "`ignore` that path or its other times and timed look-ups, give a `window`")

    def show(self, step: Step, rows: int) -> None:
        """Count rows that are written out in a reply."""
        self._left -= rows * (1 + len(step.fields)) * _SHOWN
        if self._left < 0 and rows * _SHOWN > _FEW:
            raise _too_many(step, f"The example has {rows:,} rows to show", "Page through the table's rows instead")


def check_attributes(root: Node, examples: int, max_cells: int) -> None:
    """Refuse examples whose profiles alone would not fit."""
    attributes = len(root.fields) + sum(map(_summaries, root.sets))
    if examples * attributes > max(max_cells, _FEW):
        raise TooLarge(
            f"{examples:,} examples with about {attributes:,} attributes each are more than fits. `ignore` some tables "
            "or columns, lower `max_depth`, give `train_keys`, or raise KINWISE_MAX_FOREST_CELLS.",
            code="too_many_rows",
            table=root.table,
            path=[],
        )


def cells_per_root(layout: Layout, root: Step) -> float:
    """About how many cells a root row takes, if each has its share of all the related rows."""
    roots = max(layout.table(root.table).rows, 1)

    def below(step: Step, rows: int) -> int:
        """A look-up reaches one row for each above it, at most."""
        held = min(rows, layout.table(step.table).rows) if step.is_lookup else layout.table(step.table).rows
        return held * _width(step) + sum(below(each, held) for each in step.steps)

    return below(root, roots) / roots + _width(root) + sum(map(_summaries, root.node().sets))


def learning_cells(root: Node) -> int:
    """About how many cells one example takes while it is learnt from, beside the rows that it reaches."""
    return _LEARNING + len(root.fields) + (_SUMMARISING if root.sets else 0)


def check_searched(table: str, examples: int, attributes: int, max_cells: int) -> None:
    """Refuse to hold more encoded examples than fit. An encoded value takes half a cell."""
    if examples * attributes > 2 * max(max_cells, _FEW):
        raise TooLarge(
            f"A search holds all {examples:,} examples with {attributes:,} attributes each, which is more than fits. "
            "Train a model with a `where` or with fewer columns, or raise KINWISE_MAX_FOREST_CELLS.",
            code="too_many_rows",
            table=table,
            path=[],
        )


def check_matching(forest: Forest, max_set_size: int, max_cells: int) -> None:
    """Refuse to match sets whose rows would not fit: matching encodes a row once for each set that it is in."""
    cells = 0
    for sets in forest.walk():
        node, rows = sets.rows.node, int(np.minimum(sets.sizes, max_set_size).sum())
        cells += rows * (3 + len(node.fields))
        if cells > max(max_cells, _FEW):
            advice = f'Use "set_distance": "profile", lower `max_set_size`, {_SHRINK}'
            raise _too_many(node, f"Matching would read {rows:,} rows", advice)


def _summaries(node: Node) -> int:
    """About how many summaries a brief profile has: four for a number, two for a label or a summary below."""
    own = sum(4 if field.kind in ("numeric", "ordinal", "datetime") else 2 for field in node.fields)
    return 1 + own + 2 * sum(map(_summaries, node.sets))


def _width(step: Step) -> int:
    return 3 + sum(len(each.inputs) for each in step.with_lookups())


def _too_many(place: Step | Node, fault: str, advice: str) -> TooLarge:
    return TooLarge(
        f"{fault} along {'.'.join(place.path)!r}, which is more than fits. "
        f"{advice}, or raise KINWISE_MAX_FOREST_CELLS.",
        code="too_many_rows",
        table=place.table,
        path=list(place.path),
    )
