"""Finding the readings that fit all of a column's cells."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from kinwise.ingest.cells import Cells
from kinwise.ingest.columns.parser import (
    has_form_sql,
    infinite_sql,
    is_infinite,
    is_usually_missing,
    missing_sql,
    plain_integer_sql,
)
from kinwise.ingest.columns.spellings.readings import Reading, possible_readings
from kinwise.ingest.declarations import declared_spelling
from kinwise.storage.sql import Cursor, first_row, literals
from kinwise.tables.state import Form
from kinwise_schemas.datasets import ColumnSchema

# Spellings of no value that are told apart, since they may hold in any column.
GAPS = ("NULL", "null", r"\N", "?", "#N/A", "N/A", "n/a", "NaN", "nan", "NA")
# Enough to rule out most readings before any is tried on all rows.
SAMPLE_ROWS = 200
# Up to here, planning a test for each column takes longer than stacking the columns into one.
_STACKED_ROWS = 20_000
# The bits of a trial's result, so that one `bit_or` gathers them. From `_FIRST_GAP` on, each of `GAPS` has one.
_MATCH = 1
_MISFIT = 2
_NOTABLE = 4
_OTHER_GAP = 8
_INFINITE = 16
_FIRST_GAP = 32
# Bounds the passes over a column whose later rows keep ruling readings out.
_ROUNDS = 6


@dataclass(frozen=True)
class TrialResult:
    """What a reading met in a column."""

    bits: int

    @property
    def filled(self) -> bool:
        return bool(self.bits)

    @property
    def fits(self) -> bool:
        return self.bits & (_MATCH | _MISFIT) == _MATCH

    @property
    def misfit(self) -> bool:
        return bool(self.bits & _MISFIT)

    @property
    def notable(self) -> bool:
        """Whether some integer is long or not plain, or some number has a point or a comma."""
        return bool(self.bits & _NOTABLE)

    @property
    def infinite(self) -> bool:
        return bool(self.bits & _INFINITE)

    @property
    def gaps(self) -> tuple[str, ...]:
        return tuple(gap for index, gap in enumerate(GAPS) if self.bits & _FIRST_GAP << index)

    def has_only_gaps(self, allowed: Sequence[str]) -> bool:
        return not self.bits & _OTHER_GAP and set(self.gaps) <= set(allowed)


class Trials:
    """Tries readings on all the cells of a table's columns."""

    def __init__(self, cursor: Cursor, cells: Cells) -> None:
        self._cursor, self._cells = cursor, cells
        (self.rows,) = first_row(cursor, f"SELECT count(*) FROM (FROM {cells.source} LIMIT {_STACKED_ROWS + 1})")

    def heads(self, names: Sequence[str]) -> dict[str, list[str]]:
        """The cells of the first rows, less the empty ones."""
        if not names:
            return {}
        texts = ", ".join(self._cells.text[name] for name in names)
        rows = self._cursor.execute(f"SELECT {texts} FROM {self._cells.source} s LIMIT {SAMPLE_ROWS}").fetchall()
        return {name: [row[index] for row in rows if row[index] is not None] for index, name in enumerate(names)}

    def misfits(self, name: str, reading: Reading) -> list[str]:
        """The first values that a reading does not fit. One with no form fits none."""
        test = f"NOT {missing_sql('cell', reading.spelling, usual=True)}"
        if reading.form:
            test += f" AND NOT {has_form_sql('cell', reading.form, reading.spelling, evident=reading.evident)}"
        query = f"SELECT cell FROM ({self._column(name)}) WHERE {test} LIMIT {SAMPLE_ROWS}"
        return [cell for (cell,) in self._cursor.execute(query).fetchall()]

    def variety(self, name: str, gaps: Sequence[str]) -> tuple[int, int]:
        """How many values there are, and how many distinct ones, up to where more would say nothing new."""
        first = f"FROM ({self._column(name)}) WHERE cell NOT IN ({literals(['', *gaps])}) LIMIT {_STACKED_ROWS}"
        count, distinct = first_row(self._cursor, f"SELECT count(*), count(DISTINCT cell) FROM ({first})")
        return count, distinct

    def with_infinities(self, names: Sequence[str]) -> list[str]:
        """Those of these columns in which some cell spells infinity."""
        if not names:
            return []
        texts = ", ".join(self._cells.text[name] for name in names)
        stacked = (
            f"SELECT unnest(range({len(names)})) AS position, unnest([{texts}]) AS cell FROM {self._cells.source} s"
        )
        test = f"CASE WHEN cell[-1] BETWEEN '0' AND '9' THEN false ELSE {infinite_sql('cell')} END"
        found = self._cursor.execute(f"SELECT DISTINCT position FROM ({stacked}) WHERE {test}").fetchall()
        return [names[position] for (position,) in found]

    def attempt(self, readings: Mapping[str, Sequence[Reading]]) -> dict[str, dict[Reading, TrialResult]]:
        alike = defaultdict(list)
        for name, tried in readings.items():
            for reading in tried:
                alike[reading, name if self.rows > _STACKED_ROWS else None].append(name)
        found = {name: dict.fromkeys(tried, TrialResult(0)) for name, tried in readings.items()}
        for (reading, _), names in alike.items():
            for position, bits in self._cursor.execute(self._query(reading, names)).fetchall():
                found[names[position]][reading] = TrialResult(bits or 0)
        return found

    def _column(self, name: str) -> str:
        return f"SELECT {self._cells.text[name]} AS cell FROM {self._cells.source} s"

    def _query(self, reading: Reading, names: Sequence[str]) -> str:
        # Times repeat, and are slow to read.
        distinct = "DISTINCT" if reading.form == "time" else ""
        if len(names) == 1:
            return f"SELECT 0, {_trial_sql(reading)} FROM (SELECT {distinct} cell FROM ({self._column(names[0])}))"
        texts = ", ".join(self._cells.text[name] for name in names)
        stacked = f"unnest(range({len(names)})) AS position, unnest([{texts}]) AS cell FROM {self._cells.source} s"
        return f"SELECT position, {_trial_sql(reading)} FROM (SELECT {distinct} {stacked}) GROUP BY 1"


def _trial_sql(reading: Reading) -> str:
    form, spelling = reading.form, reading.spelling
    cases = [(f"cell IS NULL OR {missing_sql('cell', spelling, usual=False)}", "0")]
    if form == "integer":
        cases.append((f"strlen(cell) < 16 AND {plain_integer_sql('cell')}", str(_MATCH)))
    if form:
        notable = {"integer": "true", "number": "contains(cell, '.') OR contains(cell, ',')"}.get(form, "false")
        fits = has_form_sql("cell", form, spelling, evident=reading.evident)
        cases.append((fits, f"CASE WHEN {notable} THEN {_MATCH | _NOTABLE} ELSE {_MATCH} END"))
    gap = f"{_FIRST_GAP} << (list_position([{literals(GAPS)}], cell) - 1)"
    cases.append((f"strlen(cell) < 5 AND cell IN ({literals(GAPS)})", gap))
    if form:
        other = f"CASE WHEN {infinite_sql('cell')} THEN {_OTHER_GAP | _INFINITE} ELSE {_OTHER_GAP} END"
        cases.append((missing_sql("cell", spelling, usual=True), other))
    return f"bit_or(CASE {' '.join(f'WHEN {test} THEN {bits}' for test, bits in cases)} ELSE {_MISFIT} END)"


@dataclass
class ColumnSearch:
    """The readings tried on one column. `sample` holds its first values, then those that ruled a reading out.

    It is `only_infinite` if it has no values, but spells infinity.
    """

    name: str
    asked: ColumnSchema
    sample: list[str]
    tried: dict[Reading, TrialResult] = field(default_factory=dict)
    only_infinite: bool = False

    @property
    def formless(self) -> Reading:
        return Reading(None, declared_spelling(self.asked))

    @property
    def gaps(self) -> tuple[str, ...]:
        return next(iter(self.tried.values())).gaps

    @property
    def is_plain_integers(self) -> bool:
        """Whether all values are short, plain integers, which are numbers too with no further trial."""
        return any(not self.tried[reading].notable for reading in self.fitting("integer"))

    def fitting(self, form: Form) -> list[Reading]:
        return [reading for reading, result in self.tried.items() if reading.form == form and result.fits]

    def untried(self) -> list[Reading]:
        readings = possible_readings(self.name, self.asked, dict.fromkeys(self.sample))
        left = [reading for reading in readings if reading not in self.tried]
        if self.is_plain_integers or any(reading.form == "integer" for reading in left):
            left = [reading for reading in left if reading.form != "number"]
        return left if left or self.tried else [self.formless]


def search_columns(trials: Trials, asked: Mapping[str, ColumnSchema]) -> dict[str, ColumnSearch]:
    """Find each column's readings. The first rows rule out most, so that few are tried on all rows."""
    searches = {}
    for name, head in trials.heads(list(asked)).items():
        values = [text for text in head if not is_usually_missing(text) and text not in (asked[name].missing or ())]
        searches[name] = search = ColumnSearch(name, asked[name], values)
        if not values and trials.rows > SAMPLE_ROWS:
            search.sample = trials.misfits(name, search.formless)
        search.only_infinite = not search.sample and any(map(is_infinite, set(head) - {*(search.asked.missing or ())}))
    going = list(searches)
    for _ in range(_ROUNDS):
        found = trials.attempt({name: searches[name].untried() for name in going})
        going = []
        for name, results in found.items():
            search = searches[name]
            search.tried |= results
            failed = [reading for reading, result in results.items() if reading.form and not result.fits]
            if failed and not any(result.fits for result in results.values()):
                search.sample += trials.misfits(name, failed[0])
                going.append(name)
            elif any(reading.form == "integer" for reading in results) and not search.is_plain_integers:
                going.append(name)
    return searches
