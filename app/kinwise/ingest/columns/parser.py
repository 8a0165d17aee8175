"""The one place where text becomes values: SQL that reads a cell under its column's spelling.

DuckDB's casts are generous (`2.7` is the integer 3, `0x1F` is 31), so each is guarded by a pattern.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from kinwise.errors import suggest
from kinwise.ingest.cells import Cells
from kinwise.ingest.columns.lookalikes import date_formats, is_like_date
from kinwise.storage.sql import literal, literals
from kinwise.tables.counted_times import COUNT_PATTERN, COUNTINGS, USUAL_TIMES
from kinwise.tables.layout import Column, Spelling, Storage
from kinwise.tables.spellings import NEGATIVE, SPACES, TIDYING, day_of, kindred_formats, number_pattern, styled_pattern
from kinwise.tables.state import Form
from kinwise.tables.values import EXPECTED, FALSE_WORDS, INTEGER_PATTERN, TRUE_WORDS

INFINITIES = tuple(
    sign + word
    for word in ("inf", "infinity", "∞", ".inf", "1.#inf", "inf%", "∞%")
    for sign in ("", "+", "-", "\u2212")
)
# Missing among numbers, times and booleans, in any letter case. In text they are values: NA is also Namibia.
USUAL_MISSING = (
    *("", "?", "-", "--", "\u2013", "\u2014", ".", "na", "n/a", "n.a.", "n.a", "<na>", "null", "(null)", "none", "nil"),
    *("nan", "nat", r"\n", "#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
    *INFINITIES,
)
_USUAL_MISSING = frozenset(USUAL_MISSING)

_DATE = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
_TIME = _DATE + r"[T ][0-9]{2}:[0-9]{2}(:[0-9]{2}(\.[0-9]+)?)?"
_ZONE = r"(Z|[+-][0-9]{2}(:?[0-9]{2})?)"
ISO_PATTERN = f" *({_DATE}|{_TIME}{_ZONE}?) *"
# Numbers as they are written out: no spare zero, no exponent, and the 15 digits at most that any double keeps.
_SHORT_NUMBER = r"0|-?([1-9][0-9]{0,8}(\.[0-9]{0,5}[1-9])?|0\.0{0,3}[1-9]([0-9]{0,7}[1-9])?)"

_FAULT_CODES: dict[Storage, str] = {
    "BIGINT": "not_a_number",
    "DOUBLE": "not_a_number",
    "TIMESTAMP": "not_a_time",
    "BOOLEAN": "not_a_boolean",
}


def typed_select(cells: Cells, columns: Sequence[Column], extra: Mapping[str, str], plain: Collection[str] = ()) -> str:
    """A query for these columns' stored parts, and for `extra`, which maps more names to SQL over `s`.

    A cell that cannot be read has no value and keeps its text: see `unread_sql`. The `plain` columns are known to
    hold only short integers as they are usually written, and need no test.
    """
    first = [f"{sql} AS {name}" for name, sql in extra.items()]
    # These have a query of their own: DuckDB is slow to bind an alias in the list that makes it, if that is long.
    tests = ["*"]
    second = ["q.*"]
    last = [f"r.{name}" for name in extra]
    for column in columns:
        slot, text = column.slot, f"q.c{column.slot}"
        if typed := known_value_sql(cells, column):
            first.append(f"{typed} AS v{slot}")
            last += [f"r.v{slot}", f"NULL::VARCHAR AS t{slot}"]
            if column.storage == "TIMESTAMP":
                last.append(f"CASE WHEN r.v{slot} IS NOT NULL THEN true END AS h{slot}")
            continue
        first.append(f"{cells.text[column.name]} AS c{slot}")
        value = _value_sql(text, column, cells.iso_first)
        kept = f"CASE WHEN r.c{slot} = {column.plain_text_sql('r')} THEN NULL ELSE r.c{slot} END"
        if is_plain(column, plain):
            value, kept = f"{text}::BIGINT::{column.storage}", "NULL::VARCHAR"
        elif quick := _quick_sql(cells.text[column.name], column):
            first.append(f"{quick} AS q{slot}")
            is_back = "NOTNULL" if column.storage == "DOUBLE" else f"::VARCHAR = c{slot}"
            tests.append(f"q{slot} {is_back} AS plain{slot}")
            value = f"CASE WHEN q.plain{slot} THEN q.q{slot}::{column.storage} ELSE {value} END"
            kept = f"CASE WHEN r.plain{slot} THEN NULL ELSE {kept} END"
        second.append(f"{value} AS v{slot}")
        last.append(f"r.v{slot}")
        if column.keeps_text:
            last.append(f"{kept} AS t{slot}")
        if column.storage == "TIMESTAMP":
            second.append(f"{_hourless_sql(text, column.spelling)} AS h{slot}")
            last.append(f"r.h{slot}")
    texts = f"SELECT {', '.join(tests)} FROM (SELECT {', '.join(first)} FROM {cells.source} s)"
    return f"SELECT {', '.join(last)} FROM (SELECT {', '.join(second)} FROM ({texts}) q) r"


def known_value_sql(cells: Cells, column: Column) -> str | None:
    """SQL for a column's values, if its reader has them already."""
    if column.spelling != Spelling():
        return None
    typed = cells.typed(column.name, "BIGINT" if column.storage == "DOUBLE" else column.storage)
    return typed and f"{typed}::{column.storage}"


def is_plain(column: Column, plain: Collection[str]) -> bool:
    """Whether one cast reads every cell."""
    return column.name in plain and column.storage in ("BIGINT", "DOUBLE") and column.spelling == Spelling()


def unread_sql(column: Column, alias: str) -> str | None:
    """Whether a typed cell held something that the column cannot. None if it can hold anything."""
    value = column.value_sql(alias)
    if column.levels:
        return f"{value} NOT IN ({literals(column.levels)})"
    if column.storage == "VARCHAR" or not column.keeps_text:
        return None
    text = f"{alias}.t{column.slot}"
    missing = missing_sql(text, column.spelling, usual=column.storage != "BIGINT")
    return f"(CASE WHEN {value} IS NULL AND {text} IS NOT NULL THEN NOT {missing} END)"


def unread_fault(column: Column, text: str) -> tuple[str, str]:
    """The error code for a cell that `unread_sql` found, and the words."""
    shown = repr(text if len(text) <= 80 else text[:80] + "…")
    if column.levels:
        return "unknown_level", f"{shown} is not one of the column's levels. {suggest(text, column.levels)}"
    expected, remedy = EXPECTED[column.storage], "another kind"
    if column.storage == "DOUBLE" and column.spelling != Spelling(missing=column.spelling.missing):
        unit = f" and the unit {column.spelling.unit!r}" if column.spelling.unit else ""
        expected += f" with the decimal mark {column.spelling.decimal!r}{unit}"
        remedy = "its `decimal` or another kind"
    if column.storage == "TIMESTAMP":
        expected += f" in the format {column.spelling.format or 'of ISO 8601'}"
        remedy = f"its `format`{_other_formats(text.strip(), column.spelling)} or another kind"
    return (
        _FAULT_CODES[column.storage],
        f"{shown} is not {expected}. Correct the value, or in the schema give the column {remedy}, "
        "or list the value as `missing`.",
    )


def _other_formats(text: str, spelling: Spelling) -> str:
    """What a cell that its column cannot read might be written in."""
    if re.fullmatch(COUNT_PATTERN, text):
        return f" (for numbers: {', '.join(str(name) for name in COUNTINGS if name != spelling.format)})"
    formats = date_formats([text]) if spelling.format and is_like_date(text) else []
    return f" ({' or '.join(formats)}, if all its rows are written so)" if formats else ""


def infinite_sql(text: str) -> str:
    return f"(lower(trim({text}, {literal(SPACES)})) IN ({literals(INFINITIES)}))"


def is_infinite(text: str) -> bool:
    return text.strip(SPACES).lower() in INFINITIES


def missing_sql(text: str, spelling: Spelling, *, usual: bool) -> str:
    """Whether a cell that is not empty is a spelling of no value."""
    tests = [f"{text} IN ({literals(spelling.missing)})"] if spelling.missing else []
    if usual:
        tests.append(f"lower(trim({text}, {literal(SPACES)})) IN ({literals(USUAL_MISSING)})")
    return f"({' OR '.join(tests) or 'false'})"


def is_usually_missing(text: str) -> bool:
    return text.strip(SPACES).lower() in _USUAL_MISSING


def without_missing(texts: Iterable[str]) -> list[str]:
    return [text for text in texts if text.strip(SPACES).lower() not in _USUAL_MISSING]


def has_form_sql(text: str, form: Form, spelling: Spelling, *, evident: bool = True) -> str:
    """Whether a cell is of this form. To be `evident` is stricter than to be readable as such."""
    if form == "integer":
        return f"({_integer_sql(text)} IS NOT NULL)"
    if form == "number":
        return _matches(text, number_pattern(spelling, evident=evident))
    if form == "time" and evident and (counting := COUNTINGS.get(spelling.format)):
        first, last = (f"'{moment}'::TIMESTAMP" for moment in USUAL_TIMES)
        return f"coalesce({counting.read_sql(text)} BETWEEN {first} AND {last}, {_matches(text, ISO_PATTERN)})"
    if form == "time":
        return f"({time_sql(text, spelling, iso_first=False)} IS NOT NULL)"
    return f"(lower(trim({text})) IN ({literals(boolean_words(evident=evident))}))"


def boolean_words(*, evident: bool) -> tuple[str, ...]:
    return ("true", "false") if evident else TRUE_WORDS + FALSE_WORDS


def plain_integer_sql(text: str) -> str:
    """Whether a cell is an integer as it is usually written. This is faster than a pattern."""
    return f"TRY_CAST({text} AS BIGINT)::VARCHAR = {text}"


def _quick_sql(text: str, column: Column) -> str | None:
    """A cheap cast, which is right wherever writing it out again gives the cell. That covers most cells.

    A double is slow to write out, so it is cast only where that would.
    """
    if column.spelling != Spelling():
        return None
    if column.storage == "TIMESTAMP":
        return f"CASE WHEN strlen({text}) = 10 THEN TRY_CAST({text} AS DATE) END"
    if column.storage == "DOUBLE":
        return f"CASE WHEN {_matches(text, _SHORT_NUMBER)} THEN TRY_CAST({text} AS DOUBLE) END"
    return f"TRY_CAST({text} AS BIGINT)" if column.storage == "BIGINT" else None


def _value_sql(text: str, column: Column, iso_first: bool) -> str:
    spelling = column.spelling
    if column.storage == "BIGINT":
        value = _integer_sql(text)
    elif column.storage == "DOUBLE":
        value = _number_sql(text, spelling)
    elif column.storage == "TIMESTAMP":
        value = time_sql(text, spelling, iso_first)
    elif column.storage == "BOOLEAN":
        word = f"lower(trim({text}))"
        value = f"CASE WHEN {word} IN ({literals(TRUE_WORDS)}) THEN true "
        value += f"WHEN {word} IN ({literals(FALSE_WORDS)}) THEN false END"
    else:
        value = text
    if spelling.missing:
        return f"CASE WHEN NOT {missing_sql(text, spelling, usual=False)} THEN {value} END"
    return value


def _matches(text: str, pattern: str) -> str:
    return f"regexp_full_match({text}, {literal(pattern)})"


def _integer_sql(text: str) -> str:
    cast = f"TRY_CAST({text} AS BIGINT)"
    return f"CASE WHEN {plain_integer_sql(text)} THEN {cast} WHEN {_matches(text, INTEGER_PATTERN)} THEN {cast} END"


def _number_sql(text: str, spelling: Spelling) -> str:
    pointed = text if spelling.decimal == "." else f"replace({text}, {literal(spelling.decimal)}, '.')"
    # Not `nullif`: it is a macro, which is slow to bind and repeats its argument.
    number = f"TRY_CAST({pointed} AS DOUBLE)"
    finite = f"CASE WHEN isfinite({number}) THEN {number} END"
    plain = number_pattern(replace(spelling, styled=False), evident=False)
    cases = f"WHEN {_matches(text, plain)} THEN {finite}"
    if spelling.styled:
        digits = f"replace(regexp_replace({text}, '[^0-9{spelling.decimal}]', '', 'g'), ',', '.')"
        sign = f"CASE WHEN regexp_matches({text}, {literal(NEGATIVE)}) THEN -1 ELSE 1 END"
        cases += f" WHEN {_matches(text, styled_pattern(spelling))} THEN TRY_CAST('0' || {digits} AS DOUBLE) * {sign}"
    return f"CASE {cases} END"


def time_sql(text: str, spelling: Spelling, iso_first: bool) -> str:
    # DuckDB reads a zone only after seconds.
    with_seconds = rf"regexp_replace(trim({text}), '^(.{{16}})([Z+-])', '\1:00\2')"
    iso = (
        f"CASE WHEN starts_with({text}, '0000') THEN NULL "
        f"WHEN {_matches(text, f'{_DATE}|{_TIME}')} THEN TRY_CAST({text} AS TIMESTAMP) "
        f"WHEN {_matches(text, f'{_TIME}Z')} THEN TRY_CAST(replace({text}, 'Z', '') AS TIMESTAMP) "
        f"WHEN {_matches(text, ISO_PATTERN)} AND NOT starts_with(trim({text}), '0000') "
        f"THEN make_timestamp(epoch_us(TRY_CAST({with_seconds} AS TIMESTAMPTZ))) END"
    )
    if spelling.format is None:
        return iso
    if counting := COUNTINGS.get(spelling.format):
        return f"coalesce({counting.read_sql(text)}, {iso})"
    own = _formatted_time_sql(text, spelling.format)
    if iso_first:
        return f"coalesce({iso}, {own})"
    # Rows that came as JSON hold ISO times. Only a format that looks like ISO, but is not, cannot allow for them.
    return own if spelling.format.startswith("%Y-%d") else f"coalesce({own}, {iso})"


def _formatted_time_sql(text: str, time_format: str) -> str:
    parsed = f"try_strptime({text}, {literal(time_format)})::TIMESTAMP"
    # strptime also takes words such as `infinity` and `epoch`, `22` as a `%Y`, and `2022043` as a `%Y%m%d`.
    guard = "[0-9]"
    if kindred := kindred_formats(time_format):
        tidy = text
        for pattern, replacement in TIDYING:
            tidy = f"regexp_replace({tidy}, {literal(pattern)}, {literal(replacement)}, 'g')"
        parsed = f"coalesce({parsed}, make_timestamp(epoch_us(try_strptime({tidy}, [{literals(kindred)}]))))"
        if "%Y" in time_format:
            guard = "[0-9]{8}" if "%Y%m" in time_format else "[0-9]{4}"
    in_range = f"list_filter([{parsed}], lambda moment: year(moment) BETWEEN {100 if kindred else 1} AND 9999)[1]"
    return f"CASE WHEN regexp_matches({text}, '{guard}') THEN {in_range} END"


def _hourless_sql(text: str, spelling: Spelling) -> str:
    if counting := COUNTINGS.get(spelling.format):
        return _matches(text, f" *({_DATE}|[0-9]+([.,]0*)?) *" if counting.counts_days else f" *{_DATE} *")
    if spelling.format is None or day_of(spelling.format):
        return f"NOT contains({text}, ':')"
    if re.search(r"%-?[HIMSTXc]", spelling.format):
        return _matches(text, f" *{_DATE} *")
    return f"NOT {_matches(text, f' *{_TIME}{_ZONE}? *')}"
