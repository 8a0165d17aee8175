"""Finding the readings that fit all of a column's cells."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from kinwise.ingest.cells import Cells
from kinwise.ingest.columns.parser import (
    has_form_sql,
    infinite_sql,
    is_infinite,
    missing_sql,
    plain_integer_sql,
    without_missing,
)
from kinwise.ingest.columns.spellings.readings import Reading, possible_readings
from kinwise.ingest.declarations import declared_spelling
from kinwise.storage.sql import Cursor, fetch_arrow, limit_sql, literals
from kinwise.tables.layout import Spelling, Storage
from kinwise.tables.state import Form
from kinwise_schemas.datasets import ColumnSchema

# Spellings of no value that are told apart, since they may hold in any column.
GAPS = ("NULL", "null", r"\N", "?", "#N/A", "N/A", "n/a", "NaN", "nan", "NA")
# Enough to rule out most readings before any is tried on all rows.
SAMPLE_ROWS = 200
# Up to here, planning a test for each column takes longer than stacking the columns into one.
_STACKED_ROWS = 20_000
# Bounds the size of one query.
_STACKED_TABLES = 50
# The bits of a trial's result, so that one `bit_or` gathers them. From `_FIRST_GAP` on, each of `GAPS` has one.
_MATCH = 1
_MISFIT = 2
_NOTABLE = 4
_OTHER_GAP = 8
_INFINITE = 16
_FIRST_GAP = 32
# Bounds the passes over a column whose later rows keep ruling readings out.
_ROUNDS = 6
_STORAGE: dict[Form | None, Storage] = {"integer": "BIGINT", "time": "TIMESTAMP"}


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
        self.rows = cells.count(cursor)
        self._heads: dict[str, list[str]] = {}

    def heads(self, names: Sequence[str]) -> dict[str, list[str]]:
        """The cells of the first rows, less the empty ones."""
        heads = {name: self._cells.first(name, SAMPLE_ROWS) for name in names}
        if unknown := [name for name, head in heads.items() if head is None]:
            texts = ", ".join(self._cells.text[name] for name in unknown)
            query = f"SELECT {texts} FROM {self._cells.source} s {limit_sql(SAMPLE_ROWS, self.rows)}"
            rows = self._cursor.execute(query).fetchall()
            heads |= {name: [row[at] for row in rows] for at, name in enumerate(unknown)}
        self._heads = {name: [cell for cell in head or () if cell is not None] for name, head in heads.items()}
        return self._heads

    def is_known_to_fit(self, name: str, reading: Reading) -> bool:
        """Whether the column's reader found all its cells to be of this form, and plainly written."""
        storage = _STORAGE.get(reading.form)
        return bool(storage and reading.spelling == Spelling() and self._cells.typed(name, storage))

    def misfits(self, name: str, reading: Reading) -> list[str]:
        """The first values that a reading does not fit. One with no form fits none."""
        test = f"NOT {missing_sql('cell', reading.spelling, usual=True)}"
        if reading.form:
            test += f" AND NOT {has_form_sql('cell', reading.form, reading.spelling, evident=reading.evident)}"
        query = f"SELECT cell FROM ({self._column(name)}) WHERE {test} {limit_sql(SAMPLE_ROWS, self.rows)}"
        return [cell for (cell,) in self._cursor.execute(query).fetchall()]

    def variety(self, name: str, gaps: Sequence[str]) -> tuple[int, int]:
        """How many values there are, and how many distinct ones, up to where more would say nothing new."""
        if self.rows <= SAMPLE_ROWS and name in self._heads:
            values = [cell for cell in self._heads[name] if cell and cell not in gaps]
            return len(values), len(set(values))
        rest = f"WHERE cell NOT IN ({literals(['', *gaps])}) {limit_sql(_STACKED_ROWS, self.rows)}"
        cells = fetch_arrow(self._cursor, f"FROM ({self._column(name)}) {rest}")[0]
        return len(cells), len(cells.unique())

    def with_infinities(self, names: Sequence[str]) -> list[str]:
        """Those of these columns in which some cell spells infinity."""
        if not names:
            return []
        may_be = "contains(cell, 'n') OR contains(cell, 'N') OR contains(cell, '∞')"
        test = f"CASE WHEN {may_be} THEN {infinite_sql('cell')} ELSE false END"
        found = self._cursor.execute(f"SELECT DISTINCT position FROM ({self.stacked(names)}) WHERE {test}").fetchall()
        return [names[position] for (position,) in found]

    def attempt(self, readings: Mapping[str, Sequence[Reading]]) -> dict[str, dict[Reading, TrialResult]]:
        found = _attempt(self._cursor, {(self, name): tried for name, tried in readings.items()})
        return {name: results for (_, name), results in found.items()}

    def stacked(self, names: Sequence[str], start: int = 0) -> str:
        """A query for each `cell` of these columns, with its column's `position`, which counts from `start`."""
        texts, source = ", ".join(self._cells.text[name] for name in names), self._cells.source
        if len(names) == 1:
            return f"SELECT {start} AS position, {texts} AS cell FROM {source} s"
        positions = f"range({start}, {start + len(names)})"
        return f"SELECT unnest({positions}) AS position, unnest([{texts}]) AS cell FROM {source} s"

    def _column(self, name: str) -> str:
        return f"SELECT {self._cells.text[name]} AS cell FROM {self._cells.source} s"


# A table, and the name of one of its columns.
Subject = tuple[Trials, str]


def _attempt(
    cursor: Cursor, readings: Mapping[Subject, Sequence[Reading]]
) -> dict[Subject, dict[Reading, TrialResult]]:
    """Try each column's readings. One query serves a reading for all the columns of many short tables."""
    alike: dict[tuple[Reading, Subject | None], dict[Trials, list[str]]] = defaultdict(lambda: defaultdict(list))
    found = {subject: dict.fromkeys(tried, TrialResult(0)) for subject, tried in readings.items()}
    for (trials, name), tried in readings.items():
        for reading in tried:
            if trials.is_known_to_fit(name, reading):
                found[trials, name][reading] = TrialResult(_MATCH)
            else:
                alike[reading, (trials, name) if trials.rows > _STACKED_ROWS else None][trials].append(name)
    for (reading, _), by_table in alike.items():
        tables = list(by_table.items())
        for start in range(0, len(tables), _STACKED_TABLES):
            subjects: list[Subject] = []
            parts = []
            for trials, names in tables[start : start + _STACKED_TABLES]:
                parts.append(trials.stacked(names, len(subjects)))
                subjects += [(trials, name) for name in names]
            # Times repeat, and are slow to read.
            distinct = "DISTINCT" if reading.form == "time" else ""
            position, kept, grouped = ("position", "*", "GROUP BY 1") if len(subjects) > 1 else ("0", "cell", "")
            cells = f"SELECT {distinct} {kept} FROM ({' UNION ALL '.join(parts)})"
            query = f"SELECT {position}, {_trial_sql(reading)} FROM ({cells}) {grouped}"
            for at, bits in cursor.execute(query).fetchall():
                found[subjects[at]][reading] = TrialResult(bits or 0)
    return found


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


def search_columns(
    cursor: Cursor, asked: Mapping[Trials, Mapping[str, ColumnSchema]]
) -> dict[Trials, dict[str, ColumnSearch]]:
    """Find the readings of some tables' columns. The first rows rule out most, so that few are tried on all rows."""
    searches = {trials: _first_look(trials, columns) for trials, columns in asked.items()}
    going = [(trials, name) for trials, columns in searches.items() for name in columns]
    for _ in range(_ROUNDS):
        found = _attempt(cursor, {(trials, name): searches[trials][name].untried() for trials, name in going})
        going = []
        for (trials, name), results in found.items():
            search = searches[trials][name]
            search.tried |= results
            failed = [reading for reading, result in results.items() if reading.form and not result.fits]
            if failed and not any(result.fits for result in results.values()):
                search.sample += trials.misfits(name, failed[0])
                going.append((trials, name))
            elif any(reading.form == "integer" for reading in results) and not search.is_plain_integers:
                going.append((trials, name))
    return searches


def _first_look(trials: Trials, asked: Mapping[str, ColumnSchema]) -> dict[str, ColumnSearch]:
    searches = {}
    for name, head in trials.heads(list(asked)).items():
        missing = asked[name].missing or ()
        values = [text for text in without_missing(head) if text not in missing]
        searches[name] = search = ColumnSearch(name, asked[name], values)
        if not values and trials.rows > SAMPLE_ROWS:
            search.sample = trials.misfits(name, search.formless)
        search.only_infinite = not search.sample and any(map(is_infinite, set(head) - {*missing}))
    return searches
