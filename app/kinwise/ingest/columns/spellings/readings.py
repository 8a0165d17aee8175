"""The readings that a sample of a column's cells allows. `search.py` then checks them on all rows."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from kinwise.ingest.columns.lookalikes import date_formats, is_like_date, is_like_number
from kinwise.ingest.columns.names import is_named_like_date
from kinwise.ingest.columns.numbered_times import evident_format
from kinwise.ingest.columns.parser import ISO_PATTERN, boolean_words
from kinwise.ingest.declarations import declared_spelling
from kinwise.tables.layout import Spelling
from kinwise.tables.spellings import UNIT, number_pattern
from kinwise.tables.state import FORM_OF_KIND, Form
from kinwise.tables.values import INTEGER_PATTERN
from kinwise_schemas.datasets import ColumnSchema

_COMPACT_DATE = r" *(1[89]|2[01])\d\d(0[1-9]|1[0-2])[0-3]\d(\.0+)? *"


@dataclass(frozen=True)
class Reading:
    """A form under a spelling. With no form, it only looks for values and gaps."""

    form: Form | None
    spelling: Spelling
    evident: bool = True


def possible_readings(name: str, asked: ColumnSchema, texts: Collection[str]) -> Iterator[Reading]:
    """The readings that may fit all these values, the more usual of a form first."""
    if not texts:
        return
    base, wanted = declared_spelling(asked), FORM_OF_KIND.get(asked.kind)
    if _all_match(INTEGER_PATTERN, texts):
        yield Reading("integer", base)
    for decimal in asked.decimal or ".,":
        if spelling := _number_spelling(replace(base, decimal=decimal), texts, evident=wanted != "number"):
            yield Reading("number", spelling, wanted != "number")
    for time_format in [asked.format] if asked.format else _formats(name, texts, declared=wanted == "time"):
        yield Reading("time", replace(base, format=time_format), not asked.format)
    if all(text.strip().lower() in boolean_words(evident=wanted != "boolean") for text in texts):
        yield Reading("boolean", base, wanted != "boolean")


def nearest_spelling(name: str, asked: ColumnSchema, texts: Collection[str]) -> Spelling:
    """The spelling of most cells of a declared kind that some do not fit, so that the error names a misfit."""
    wanted = FORM_OF_KIND.get(asked.kind)
    is_like = is_like_number if wanted == "number" else is_like_date
    alike = [text for text in texts if is_like(text.strip())] if wanted else []
    readings = (reading for part in (alike, alike[:1]) for reading in possible_readings(name, asked, part))
    return next((reading.spelling for reading in readings if reading.form == wanted), declared_spelling(asked))


def _number_spelling(plain: Spelling, texts: Collection[str], *, evident: bool) -> Spelling | None:
    if _all_match(number_pattern(plain, evident=evident), texts):
        return plain
    unit = UNIT.search(" ".join(texts))
    styled = replace(plain, styled=True, unit=unit[0] if unit else "")
    return styled if _all_match(number_pattern(styled, evident=evident), texts) else None


def _formats(name: str, texts: Collection[str], *, declared: bool) -> list[str | None]:
    others = [text for text in texts if not re.fullmatch(ISO_PATTERN, text)]
    if not others:
        return [None]
    if counted := evident_format(name, others, declared=declared):
        return [counted]
    if (declared or is_named_like_date(name)) and _all_match(_COMPACT_DATE, others):
        return ["%Y%m%d"]
    return [*date_formats(others)] if all(map(is_like_date, others)) else []


def _all_match(pattern: str, texts: Collection[str]) -> bool:
    return all(map(re.compile(pattern).fullmatch, texts))
