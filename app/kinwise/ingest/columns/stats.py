"""Learning what all of a column's cells are, and how they are spelt."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import get_args

from kinwise.ingest.cells import Cells, stored_cells
from kinwise.ingest.columns.guesses import guess, holds_row_numbers
from kinwise.ingest.columns.kinds import declared_kind
from kinwise.ingest.columns.later_dates import check_order, settled
from kinwise.ingest.columns.names import words
from kinwise.ingest.columns.numbered_times import may_name_a_time
from kinwise.ingest.columns.spellings.ambiguity import Choice, SpellingHints, choose, convention_of, plausible_formats
from kinwise.ingest.columns.spellings.readings import Reading, nearest_spelling
from kinwise.ingest.columns.spellings.search import ColumnSearch, Trials, search_columns
from kinwise.ingest.declarations import declared_column, declared_spelling, declared_table
from kinwise.tables.counted_times import COUNTINGS
from kinwise.tables.layout import Column, Kind, Spelling, Table
from kinwise.tables.snapshots import Snapshot
from kinwise.tables.spellings import day_of
from kinwise.tables.state import FORM_OF_KIND, ColumnStats, Convention, Form, Origin
from kinwise_schemas.datasets import ColumnSchema, DatasetSchema

_FORMS: tuple[Form, ...] = get_args(Form)
# Bounds the columns whose first rows are held at once.
_COLUMNS_AT_ONCE = 1000


@dataclass(frozen=True)
class _Lesson:
    """The `names` of a table's columns that are to be learnt from `cells`, and the stats that are `kept` otherwise."""

    table: str
    cells: Cells
    names: list[str]
    kept: Mapping[str, ColumnStats]


def dataset_stats(
    snapshot: Snapshot, declared: DatasetSchema, tables: Iterable[str], incoming: Mapping[str, Cells]
) -> dict[str, dict[str, ColumnStats]]:
    """The stats of the `incoming` cells, and the other tables' stored stats, relearnt where a declaration needs it."""
    all_stats, lessons = {}, []
    for name in tables:
        all_stats[name] = stored = {} if name in incoming else dict(snapshot.state.stats.get(name, {}))
        stale = [
            column
            for column, stats in stored.items()
            if _is_stale(stats, _asked(snapshot.state.declared, name, column), _asked(declared, name, column))
        ]
        if cells := incoming.get(name):
            lessons.append(_Lesson(name, cells, list(cells.text), {}))
        elif stale:
            table = snapshot.layout.table(name)
            cells = stored_cells(table, snapshot.source(table))
            cells = replace(cells, origin=snapshot.state.origins.get(name, Origin()))
            lessons.append(_Lesson(name, cells, stale, stored))
    for group in _groups(lessons):
        for name, learnt in _learn(snapshot, declared, group).items():
            all_stats[name] |= learnt
    return all_stats


def _groups(lessons: Iterable[_Lesson]) -> Iterator[list[_Lesson]]:
    group: list[_Lesson] = []
    for lesson in lessons:
        group.append(lesson)
        if sum(len(each.names) for each in group) >= _COLUMNS_AT_ONCE:
            yield group
            group = []
    yield group


def with_more_rows(
    snapshot: Snapshot, table: Table, old: Mapping[str, ColumnStats], cells: Cells
) -> dict[str, ColumnStats]:
    """A stored table's stats once rows are added. Only a column with no values so far learns anything.

    The others' kinds and spellings stand, so a word among numbers is an error, not a reason to make them all nominal.
    """
    given = [column for column in table.columns if column.name in cells.text]
    empty = [column.name for column in given if not old[column.name].filled]
    readings = {column.name: _open_readings(column, old[column.name]) for column in given if column.name not in empty}
    all_stats = dict(old)
    trials = Trials(snapshot.cursor, cells)
    for name, results in trials.attempt(readings).items():
        lost = {
            reading.form
            for reading, met in results.items()
            if met.misfit or (reading.form == "integer" and not met.has_only_gaps(()))
        }
        all_stats[name] = old[name].model_copy(update={"forms": old[name].forms - lost})
    measured = [column for column in given if column.name in readings and column.storage in ("DOUBLE", "TIMESTAMP")]
    for name in trials.with_infinities([column.name for column in measured]):
        all_stats[name] = all_stats[name].model_copy(update={"infinite": True})
    for column in measured:
        if column.spelling.format and not declared_column(snapshot.state.declared, table.name, column.name).format:
            all_stats[column.name] = settled(trials, column, all_stats[column.name])
            check_order(snapshot, table, column, all_stats[column.name], cells)
    learnt = _learn(snapshot, snapshot.state.declared, [_Lesson(table.name, cells, empty, old)])
    return all_stats | learnt.get(table.name, {})


def _open_readings(column: Column, stats: ColumnStats) -> list[Reading]:
    """The readings that new rows may still rule out."""
    spelling = replace(stats.spelling, missing=column.spelling.missing)
    return [Reading(form, spelling, form != "time") for form in stats.forms - {FORM_OF_KIND.get(column.kind)}]


def _asked(declared: DatasetSchema, table: str, column: str) -> ColumnSchema:
    """The part of a declaration that bears on how cells are read."""
    said, kind = declared_column(declared, table, column), declared_kind(declared, table, column)
    kind = kind if kind in FORM_OF_KIND else None
    return ColumnSchema(kind=kind, format=said.format, decimal=said.decimal, missing=said.missing)


def _is_stale(stats: ColumnStats, before: ColumnSchema, now: ColumnSchema) -> bool:
    """Whether a declaration takes back one that the stats rest on, or says other than was learnt."""
    then, spelling = stats.asked, stats.spelling
    if now.kind not in (then.kind, before.kind) and now.kind and FORM_OF_KIND[now.kind] not in stats.forms:
        return True
    return bool(
        (then.kind and now.kind != then.kind)
        or (now.format != spelling.format if now.format else then.format)
        or (now.decimal != spelling.decimal if now.decimal else then.decimal == ",")
        or (then.missing if now.missing is None else tuple(now.missing) != (spelling.missing or stats.gaps))
    )


def _learn(snapshot: Snapshot, declared: DatasetSchema, lessons: list[_Lesson]) -> dict[str, dict[str, ColumnStats]]:
    """The new stats by table. Short tables are searched together, which takes far fewer queries."""
    by_trials = {Trials(snapshot.cursor, lesson.cells): lesson for lesson in lessons if lesson.names}
    wanted: dict[Trials, dict[str, ColumnSchema]] = {trials: {} for trials in by_trials}
    for trials, lesson in by_trials.items():
        for name in lesson.names:
            said = _asked(declared, lesson.table, name)
            wanted[trials][name] = said.model_copy(update={"kind": said.kind or lesson.cells.origin.kinds.get(name)})
    searches = search_columns(snapshot.cursor, wanted)
    return {
        lesson.table: _conclude(snapshot, declared, lesson, trials, searches[trials])
        for trials, lesson in by_trials.items()
    }


def _conclude(
    snapshot: Snapshot, declared: DatasetSchema, lesson: _Lesson, trials: Trials, searches: Mapping[str, ColumnSearch]
) -> dict[str, ColumnStats]:
    table, cells, kept, typed = lesson.table, lesson.cells, lesson.kept, lesson.cells.origin.kinds
    conventions = {name: _convention(search) for name, search in searches.items() if name not in typed}
    shown = {*conventions.values(), *(stats.convention for name, stats in kept.items() if name not in searches)}
    formats = [_spellings(searches[name])[0].format for name, convention in conventions.items() if convention]
    formats += [stats.spelling.format for name, stats in kept.items() if stats.convention and name not in searches]
    days = {day_of(each) for each in formats if each}
    delimiter = declared_table(declared, table).delimiter or cells.origin.delimiter or ","
    writes_na = any("NA" in search.gaps and _spellings(search) for search in searches.values())
    resaved = cells.origin.delimiter != snapshot.state.origins.get(table, Origin()).delimiter
    all_stats = {}
    for name, search in searches.items():
        earlier = snapshot.state.stats.get(table, {}).get(name)
        hints = SpellingHints(shown, days, delimiter, name in typed or cells.iso_first, earlier, resaved)
        stats = _column_stats(trials, cells.text, search, hints, typed.get(name), writes_na)
        asked = _asked(declared, table, name)
        all_stats[name] = stats.model_copy(update={"asked": asked, "convention": conventions.get(name)})
    return all_stats


def _spellings(search: ColumnSearch) -> list[Spelling]:
    """The spellings that read a column as times or as numbers, less those that change no value."""
    if times := search.fitting("time"):
        return plausible_formats([reading.spelling for reading in times], search.sample)
    if search.is_plain_integers:
        return [declared_spelling(search.asked)]
    numbers = search.fitting("number")
    return [reading.spelling for reading in numbers if reading == numbers[0] or search.tried[reading].notable]


def _convention(search: ColumnSearch) -> Convention | None:
    spellings = _spellings(search)
    marked = any(search.tried[reading].notable for reading in search.fitting("number"))
    return convention_of(spellings[0]) if len(spellings) == 1 and (spellings[0].format or marked) else None


def _column_stats(
    trials: Trials,
    names: Iterable[str],
    search: ColumnSearch,
    hints: SpellingHints,
    typed: Kind | None,
    writes_na: bool,
) -> ColumnStats:
    if not any(result.filled for result in search.tried.values()):
        reason = "Its file gives it this type." if typed else None
        return ColumnStats(
            filled=False,
            forms=frozenset(_FORMS),
            asked=search.asked,
            spelling=search.formless.spelling,
            kind=typed,
            reason=reason,
        )
    if search.only_infinite:
        return _infinite_stats(search)
    spellings = _spellings(search)
    choice = choose(spellings or [nearest_spelling(search.name, search.asked, search.sample)], hints, search.sample)
    gaps = () if typed in ("nominal", "text") else _gaps(search, writes_na)
    forms = {form for form in _FORMS if search.fitting(form)}
    if search.is_plain_integers:
        forms.add("number")
    if choice.spelling.styled or not all(search.tried[each].has_only_gaps(gaps) for each in search.fitting("integer")):
        forms.discard("integer")
    kind: Kind | None = "datetime" if "time" in forms else None
    reason = _spelling_reason(choice) if spellings else None
    variety = partial(trials.variety, search.name, gaps)
    if typed != "ignore" and holds_row_numbers(search.name, names, forms, search.sample, variety):
        kind, reason = "key", "It holds row numbers, so it is not learnt from."
    elif typed and FORM_OF_KIND.get(typed) in (None, *forms) and choice.spelling.format not in COUNTINGS:
        kind, reason = typed, "Its file gives it this type."
    elif guessed := guess(search.name, forms, search.sample, variety):
        kind, reason = guessed
    return ColumnStats(
        filled=True,
        forms=frozenset(forms),
        asked=search.asked,
        spelling=choice.spelling,
        gaps=gaps,
        kind=kind,
        reason=reason,
        alternative=choice.alternative,
        ambiguous=choice.ambiguous,
        infinite=any(result.infinite for result in search.tried.values()),
        plain=search.is_plain_integers
        and all(search.tried[each].has_only_gaps(()) for each in search.fitting("integer")),
    )


def _infinite_stats(search: ColumnSearch) -> ColumnStats:
    """The stats of a column that has no value but infinity, as the ends of periods have while all are open."""
    is_time = may_name_a_time(search.name) or words(search.name)[-1:] in (("to",), ("until",), ("end",))
    return ColumnStats(
        filled=True,
        forms=frozenset(("number", "time")),
        asked=search.asked,
        spelling=search.formless.spelling,
        kind="datetime" if is_time else "numeric",
        reason="Every value is infinite.",
        infinite=True,
    )


def _gaps(search: ColumnSearch, writes_na: bool) -> tuple[str, ...]:
    """A column's spellings of no value. `NA` is one only if the table's numbers use it, and not among capital codes."""
    if search.asked.missing is not None or not search.sample:
        return ()
    na_is_gap = writes_na and (bool(search.fitting("integer")) or any(text != text.upper() for text in search.sample))
    return tuple(gap for gap in search.gaps if gap != "NA" or na_is_gap)


def _spelling_reason(choice: Choice) -> str | None:
    spelling, why = choice.spelling, f", {choice.why}" if choice.why else ""
    if counting := COUNTINGS.get(spelling.format):
        return f"By its name and its range, it holds {counting.words}."
    if spelling.format:
        return f"Every value is a date or time in the format {spelling.format}{why}."
    if spelling.decimal == "." and not spelling.styled:
        return None
    unit = f" The sign {spelling.unit} is left out, so 12{spelling.unit} is 12." if spelling.unit else ""
    return f"Every value is a number with the decimal mark {spelling.decimal!r}{why}.{unit}"
