"""Reading a folder's part files as one table. The values in the names of `key=value` folders become columns."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from kinwise.errors import InvalidInput
from kinwise.ingest.cells import Cells, at_row, table_error
from kinwise.ingest.read.signatures import format_of
from kinwise.ingest.read.spool import drop_staged
from kinwise.ingest.read.staging import Reader, Workspace, check_names, with_key_if_unique
from kinwise.ingest.read.uploads import InputFile
from kinwise.storage.sql import first_row, fresh_name
from kinwise.tables.state import Origin
from kinwise_schemas.common import Notice
from kinwise_schemas.datasets import Kind, TableSchema

Opener = Callable[[Workspace, InputFile], dict[str, Reader]]

# Where parts give a column different kinds, the last of these holds all their values.
_WIDENING: list[Kind] = ["numeric", "nominal", "text", "ignore"]


def stage_parts(
    workspace: Workspace, open_file: Opener, parts: Sequence[InputFile], table: str, declared: TableSchema
) -> Cells:
    source, cursor = fresh_name("staged"), workspace.cursor
    slots: dict[str, str] = {}
    shapes: list[set[str]] = []
    origins, rows = [], 0
    for part, cells in _read(workspace, open_file, parts, table, declared):
        partition = part.place.partition if part.place else {}
        values = {name: value for name, value in partition.items() if name not in cells.text}
        names = [*cells.text, *values]
        check_names(table, names)
        _check_alike(table, part, set(cells.text), shapes[0] if shapes else set(cells.text))
        new = {name: f"c{at}" for at, name in enumerate((name for name in names if name not in slots), len(slots))}
        workspace.limits.check_columns(table, len(slots) + len(new))
        if not slots:
            cursor.execute(f"CREATE TEMP TABLE {source} ({', '.join(f'{slot} VARCHAR' for slot in new.values())})")
        for slot in new.values() if slots else ():
            cursor.execute(f"ALTER TABLE {source} ADD {slot} VARCHAR")
        slots |= new
        count = cells.count(cursor)
        added = len(slots) - len(cells.text) + sum(len(value or "") for value in values.values())
        workspace.quota.spend(rows * len(new) + count * added)
        select = f"SELECT {', '.join([*cells.text.values(), *('?' for _ in values)])} FROM {cells.source} s"
        cursor.execute(f"INSERT INTO {source} ({', '.join(slots[n] for n in names)}) {select}", list(values.values()))
        drop_staged(cursor, cells)
        rows += count
        origins.append(cells.origin)
        shapes.append(set(cells.text))
    if not slots:
        raise table_error(table, "all the files of its folder are empty. Send at least one row.", "no_columns")
    # A part in which an object is always null has it as one column, and the others have its members.
    for parent in {name[:at] for name in slots for at, mark in enumerate(name) if mark == "."} & slots.keys():
        if not first_row(cursor, f"SELECT 1 FROM {source} WHERE {slots[parent]} NOTNULL LIMIT 1"):
            del slots[parent]
    # JSON leaves out what is null, so its parts differ as a matter of course.
    is_json = all(format_of(part) == "json" for part in parts)
    uneven = [] if is_json else [name for name in slots if 0 < sum(name in shape for shape in shapes) < len(shapes)]
    whole = Cells(source, {name: f"s.{slot}" for name, slot in slots.items()}, "s.rowid + 1", at_row)
    whole = replace(whole, origin=_merged(table, origins, uneven))
    return with_key_if_unique(workspace, whole, origins[0].primary_key or [])


def _read(
    workspace: Workspace, open_file: Opener, parts: Sequence[InputFile], table: str, declared: TableSchema
) -> Iterator[tuple[InputFile, Cells]]:
    """The parts that hold anything, in the order of their numbers."""
    for part in sorted(parts, key=lambda part: re.sub(r"\d+", lambda digits: digits[0].zfill(20), part.filename)):
        if not part.head.strip():
            continue
        try:
            for read in open_file(workspace, part).values():
                yield part, (cells := read(table, declared))
                # Spark writes no header unless asked to, and a short part may not show that.
                if any(notice.code == "no_header" for notice in cells.origin.warnings):
                    declared = declared.model_copy(update={"header_row": 0})
        except InvalidInput as error:
            if error.code != "no_columns":
                detail = error.detail if part.filename in error.detail else f"In {part.filename!r}: {error.detail}"
                raise type(error)(detail, code=error.code, **error.fields | {"file": part.filename}) from error


def _check_alike(table: str, part: InputFile, own: set[str], first: set[str]) -> None:
    """Refuse a part of another table. Text parts may only add or drop columns: a row may be taken for a header."""
    match format_of(part):
        case "text" if not (own <= first or own >= first):
            remedy = 'If the parts have no header, declare {"header_row": 0}. Otherwise keep'
        case "parquet" if own.isdisjoint(first):
            remedy = "Keep"
        case _:
            return
    fault = f"the part {part.filename!r} has other columns than the first. {remedy} other tables out of the folder."
    raise table_error(table, fault, "parts_differ")


def _merged(table: str, origins: list[Origin], uneven: list[str]) -> Origin:
    kinds = sorted((each for origin in origins for each in origin.kinds.items()), key=lambda k: _WIDENING.index(k[1]))
    warnings = list({notice.detail: notice for origin in origins for notice in origin.warnings}.values())
    if uneven:
        names = ", ".join(repr(name[:80]) for name in uneven[:12])
        detail = f"Table {table!r}: only some of its parts have the columns {names}, which are missing in the others."
        warnings.append(Notice(code="parts_differ", detail=detail))
    return origins[0].model_copy(update={"kinds": dict(kinds), "warnings": warnings})
