"""When a root row's target is known under `as_of`, checked against a layout."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from kinwise.engine.arrays import Indices
from kinwise.errors import InvalidInput, suggest
from kinwise.tables.layout import Table
from kinwise.tables.times import NEVER, earlier_from, microseconds, shifted
from kinwise_schemas.common import DURATION
from kinwise_schemas.models import EventTarget, ListTarget, Question


@dataclass(frozen=True)
class KnownAfter:
    """A row's `target` is known once its time in `column` has passed, or else a `duration` after its `as_of`."""

    target: str
    as_of: str
    column: str | None
    duration: str | None

    @property
    def times(self) -> tuple[str, ...]:
        """The columns that say when."""
        return (self.as_of,) if self.column is None else (self.as_of, self.column)

    def known_from(self, table: Table, rows: pa.Table) -> Indices:
        """The first `as_of` at which each row's target is known: never, if one of its `times` is missing.

        It is later than the row's own `as_of` whatever the data says, so no path can show a row its own target.
        """
        slots = [table.column(name).slot for name in self.times]
        times = [microseconds(rows[f"v{slot}"]) for slot in slots]
        moments = [earlier_from(time, rows[f"h{slot}"]) for time, slot in zip(times, slots, strict=True)]
        if self.duration is not None:
            moments.append(shifted(times[0], self.duration))
        return np.where(np.min(times, axis=0) == NEVER, -NEVER, np.max(moments, axis=0))


def latest_asked(table: Table, rows: pa.Table, examples: pa.Table, as_of: Indices) -> Indices:
    """For each of the root table's rows, the latest `as_of` of the examples that have its key; `NEVER` if none has."""
    key = [f"v{column.slot}" for column in table.key_columns]
    numbered = rows.select(key).append_column("row", pa.array(np.arange(len(rows))))
    asked = examples.select(key).append_column("as_of", pa.array(as_of))
    pairs = numbered.join(asked, key, join_type="inner", use_threads=False)
    latest = np.full(len(rows), NEVER)
    np.maximum.at(latest, pairs["row"].to_numpy(), pairs["as_of"].to_numpy())
    return latest


def make_known_after(root: Table, question: Question) -> KnownAfter | None:
    """What the question's `known_after` names. A column's name wins over a duration."""
    name, target, as_of = question.known_after, question.target, question.as_of_column
    if name is None:
        return None
    if isinstance(target, EventTarget | ListTarget):
        raise _invalid("A question about the future knows when each window is over. Leave out `known_after`.")
    if target is None:
        raise _invalid("`known_after` says when the `target` is known. Give one, or leave it out.")
    if as_of is None:
        raise _invalid(
            "`known_after` shows a row's target to the rows that come later by `as_of`. Give that column too."
        )
    if any(column.name == name for column in root.columns):
        _check_column(root, name, as_of)
        return KnownAfter(target, as_of, name, None)
    if re.fullmatch(DURATION, name):
        return KnownAfter(target, as_of, None, name)
    raise InvalidInput(
        f"`known_after` is {name!r}, which is neither a column of table {root.name!r} nor a duration such as 12h, "
        f"60d, 2w or 6mo. {_other_times(root, name, as_of)}".rstrip(),
        code="unknown_column",
        table=root.name,
        column=name,
    )


def _check_column(root: Table, name: str, as_of: str) -> None:
    if name == as_of:
        raise _invalid(
            f"`known_after` and `as_of` both name {name!r}, but a target is known only after it is asked for. Give a "
            'later time column, or a duration such as "1d".'
        )
    if root.column(name).storage != "TIMESTAMP":
        raise InvalidInput(
            f"`known_after` must name a time column or a duration, and {name!r} of table {root.name!r} is not a time. "
            f"{_other_times(root, name, as_of)}".rstrip(),
            code="not_a_time",
            table=root.name,
            column=name,
        )


def _other_times(root: Table, name: str, as_of: str) -> str:
    others = [time for time in root.times if time != as_of]
    return suggest(name, others) if others else ""


def _invalid(detail: str) -> InvalidInput:
    return InvalidInput(detail, code="invalid_known_after")
