"""A column's values as groups that people can read: levels, or ranges with round edges."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kinwise.engine.arrays import Indices, indices
from kinwise.engine.data.levels import level_key, merged_levels, what_to_ignore
from kinwise.errors import InvalidInput
from kinwise.tables.filters import SqlField
from kinwise.tables.layout import Storage
from kinwise.tables.times import shown_time
from kinwise.tables.values import ARROW_TYPES, EXPECTED, json_value, stored_value, text_of
from kinwise_schemas.common import Value

# Numbers or times with no more values than the months of a year are not cut.
_FEW_VALUES = 12
_RANGES = 5
# To be round, an edge may pass this share of a range's rows.
_LEEWAY = 0.25


@dataclass(frozen=True)
class Heading:
    """What the rows of a group share. A range runs from `low` to just under `high`."""

    value: Value
    text: str
    low: float | str | None = None
    high: float | str | None = None


_MISSING = Heading(None, "(missing)")


def partition(
    values: pa.Array, field: SqlField, *, is_key: bool, edges: Sequence[str] = ()
) -> tuple[list[Heading], Indices]:
    """Return the groups that have rows, in the order to show them, and each row's group."""
    is_quantity, known = field.storage in ("DOUBLE", "TIMESTAMP"), values.drop_null()
    if edges and not is_quantity:
        detail = "`edges` cut numbers or times, and the column in `by` holds neither. Leave them out."
        raise InvalidInput(detail, code="invalid_parameter", parameter="edges")
    if is_quantity:
        headings, found = _quantities(known, field, edges)
    else:
        headings, found = _levels(known, field, is_key=is_key)
    codes = np.full(len(values), len(headings))
    codes[values.is_valid().to_numpy(zero_copy_only=False)] = found
    used, codes, sizes = np.unique(codes, return_inverse=True, return_counts=True)
    order = np.arange(len(used)) if is_quantity or field.levels else np.argsort(-sizes, kind="stable")
    headings.append(_MISSING)
    return [headings[code] for code in used[order]], np.argsort(order)[codes]


def as_quantities(values: pa.Array, field: SqlField) -> tuple[pa.Array, SqlField]:
    """Return the texts of a column of the kind `ignore` as numbers or times, if all are plainly so.

    >>> [as_quantities(pa.array([text]), SqlField("x", "VARCHAR"))[1].storage for text in ("41", "1970-12-13", "007")]
    ['DOUBLE', 'TIMESTAMP', 'VARCHAR']
    """
    patterns: dict[Storage, str] = {"DOUBLE": r"^-?(0|[1-9]\d{0,14})(\.\d+)?$", "TIMESTAMP": r"^\d{4}-\d\d-\d\d"}
    for storage, pattern in patterns.items() if field.storage == "VARCHAR" else ():
        if pc.all(pc.match_substring_regex(values, pattern)).as_py():
            with suppress(pa.ArrowInvalid):
                return values.cast(ARROW_TYPES[storage]), SqlField(field.sql, storage)
    return values, field


def _levels(values: pa.Array, field: SqlField, *, is_key: bool) -> tuple[list[Heading], Indices]:
    """Each level goes by its commonest spelling. Keys are told apart by any difference."""
    counts = {each["values"]: each["counts"] for each in values.value_counts().to_pylist()}
    level_of = {value: value for value in counts}
    if field.storage == "VARCHAR" and not (is_key or field.levels):
        ignoring = what_to_ignore(counts)
        names = {level_key(name, ignoring): name for name in merged_levels(counts, ignoring)}
        level_of = {value: names[level_key(value, ignoring)] for value in counts}
    levels = dict.fromkeys([*(field.levels or ()), *sorted(set(level_of.values()))])
    code_of = {level: code for code, level in enumerate(levels)}
    spellings = indices(pc.index_in(values, pa.array(list(counts), values.type)))
    codes = indices([code_of[level] for level in level_of.values()])[spellings]
    return [Heading(json_value(level), text_of(level)) for level in levels], codes


def _quantities(values: pa.Array, field: SqlField, edges: Sequence[str]) -> tuple[list[Heading], Indices]:
    is_time = field.storage == "TIMESTAMP"
    numbers = (values.cast(pa.int64()) if is_time else values).to_numpy()
    shown: Callable[[Any], float | str] = shown_time if is_time else float
    distinct, codes = np.unique(numbers, return_inverse=True)
    if not edges and len(distinct) <= _FEW_VALUES:
        return [Heading(shown(each), _written(shown(each))) for each in distinct], codes
    if edges:
        cuts = sorted({_edge(text, field) for text in edges})
    else:
        cuts = _round_edges(np.sort(numbers), _round_times if is_time else _round_numbers)
    ends = [None, *map(shown, cuts), None]
    in_years = is_time and all(str(end).endswith("-01-01") for end in ends[1:-1])
    return [_range(low, high, in_years=in_years) for low, high in pairwise(ends)], np.searchsorted(
        cuts, numbers, side="right"
    )


def _edge(text: str, field: SqlField) -> float:
    if (value := stored_value(text, field.storage, field.spelling)) is None:
        detail = f"In `edges`, {text[:80]!r} is not {EXPECTED[field.storage]}. Give one value in each."
        raise InvalidInput(detail, code="invalid_parameter", parameter="edges")
    return int(np.datetime64(value, "us").astype(np.int64)) if field.storage == "TIMESTAMP" else float(value)


def _round_edges(ordered: np.ndarray, roundings: Callable[[Any, Any], Iterator[float]]) -> list[float]:
    """The roundest edges that make ranges of about equal size. A value that fills a range by itself ends it.

    >>> _round_edges(np.arange(18.0, 71), _round_numbers)
    [30.0, 40.0, 50.0, 60.0]
    >>> _round_edges(np.append(np.zeros(90), np.arange(7.0, 27)), _round_numbers)
    [5.0, 10.0]
    """
    found: dict[int, float] = {}
    for n in range(1, _RANGES):
        low, high = (ordered[int(len(ordered) * (n + side) / _RANGES)] for side in (-_LEEWAY, _LEEWAY))
        below = ordered.searchsorted(low, "right")
        if below == len(ordered):
            low, below = ordered[ordered.searchsorted(low) - 1], below - 1
        high = max(high, ordered[below])
        edge = next((each for each in roundings(low.item(), high.item()) if low < each <= high), high.item())
        found.setdefault(int(ordered.searchsorted(edge)), edge)
    return sorted(found.values())


def _round_numbers(low: float, high: float) -> Iterator[float]:
    """`high` rounded down, ever less."""
    exact, size = Decimal(repr(high)), math.floor(math.log10(max(abs(low), abs(high))))
    for power in range(size + 1, size - 17, -1):
        for step in (Decimal(10) ** power, Decimal(10) ** power / 2):
            yield float(math.floor(exact / step) * step)


def _round_times(_: int, high: int) -> Iterator[float]:
    for unit in ("Y", "M", "D", "h", "m", "s"):
        yield int(np.datetime64(high, "us").astype(f"datetime64[{unit}]").astype("datetime64[us]").astype(np.int64))


def _range(low: float | str | None, high: float | str | None, *, in_years: bool) -> Heading:
    under, over = ("before", "or later") if isinstance(low, str) or isinstance(high, str) else ("under", "or more")
    first, after = (_written(end).removesuffix("-01-01" * in_years) for end in (low, high))
    text = f"{first} {over}" if high is None else f"{under} {after}" if low is None else f"{first} to {under} {after}"
    return Heading(text, text, low, high)


def _written(value: float | str | None) -> str:
    """With all its digits. One under 10,000 may be a year, and gets no separator."""
    if isinstance(value, float):
        return (f"{value:,}" if abs(value) >= 10_000 else repr(value + 0.0)).removesuffix(".0")
    return str(value).replace("T", " ")
