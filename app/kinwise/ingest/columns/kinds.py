"""Deciding each column's kind and storage, from what was declared and the forms of its cells."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from kinwise.engine.data.shape import Expert
from kinwise.ingest.cells import column_error
from kinwise.ingest.declarations import declared_column, declared_spelling, declared_table, key_parts
from kinwise.tables.counted_times import COUNTINGS
from kinwise.tables.layout import Column, ForeignKey, Kind, Spelling, Storage
from kinwise.tables.state import FORM_OF_KIND, ColumnStats
from kinwise_schemas.datasets import ColumnSchema, DatasetSchema

DatasetStats = Mapping[str, Mapping[str, ColumnStats]]
Address = tuple[str, str]

_STORAGE: dict[Kind, Storage] = {"numeric": "DOUBLE", "datetime": "TIMESTAMP", "boolean": "BOOLEAN"}


def build_columns(
    declared: DatasetSchema, all_stats: DatasetStats, links: Sequence[ForeignKey]
) -> dict[Address, Column]:
    """Every column of the filled tables. The two sides of a foreign key get the same storage."""
    keys = key_parts(declared)
    kinds = {(table, name): declared_kind(declared, table, name) for table in all_stats for name in all_stats[table]}
    groups = _linked_groups(links)
    columns = {}
    for table in all_stats:
        for slot, (name, stats) in enumerate(all_stats[table].items(), 1):
            kind = kinds[table, name]
            if (kind or stats.kind) == "key" or (table, name) in keys:
                storage = _key_storage(groups.get((table, name), [(table, name)]), kinds, all_stats)
                kind = kind or ("datetime" if storage == "TIMESTAMP" else "key")
            else:
                kind = kind or inferred_kind(stats)
                storage = _STORAGE.get(kind, "VARCHAR")
            said = declared_column(declared, table, name)
            levels, similarity = _levels(table, name, kind, said), _similarity(table, name, kind, said)
            spelling = _spelling(said, stats, storage)
            columns[table, name] = Column(name, kind, storage, slot, levels, similarity, spelling)
    return columns


def declared_kind(declared: DatasetSchema, table: str, name: str) -> Kind | None:
    said = declared_column(declared, table, name)
    if said.kind:
        return said.kind
    if said.levels:
        return "ordinal"
    own = declared_table(declared, table)
    if said.format or name in (own.time_column, own.end_column):
        return "datetime"
    return "numeric" if said.decimal else None


def inferred_kind(stats: ColumnStats) -> Kind:
    if stats.kind and FORM_OF_KIND.get(stats.kind) in (None, *stats.forms):
        return stats.kind
    fitting = (kind for kind, form in FORM_OF_KIND.items() if kind and stats.filled and form in stats.forms)
    return next(fitting, "nominal")


def _spelling(said: ColumnSchema, stats: ColumnStats, storage: Storage) -> Spelling:
    """The declared spelling, with the part of the learnt one that bears on this storage."""
    spelling = declared_spelling(said)
    if storage == "DOUBLE":
        return replace(stats.spelling, format=spelling.format, missing=spelling.missing)
    if storage == "TIMESTAMP":
        return replace(spelling, format=stats.spelling.format)
    if storage != "BOOLEAN" and said.missing is None and said.kind in (None, "key") and not said.levels:
        return replace(spelling, missing=stats.gaps)
    return spelling


def _linked_groups(links: Sequence[ForeignKey]) -> dict[Address, list[Address]]:
    """For each column of a foreign key, all the columns that it is compared with, directly or not."""
    groups: dict[Address, list[Address]] = {}
    for link in links:
        for own, referenced in zip(link.columns, link.referenced_columns, strict=True):
            child, parent = (link.table, own), (link.references, referenced)
            group = sorted({*groups.get(child, [child]), *groups.get(parent, [parent])})
            groups.update(dict.fromkeys(group, group))
    return groups


def _key_storage(group: Sequence[Address], kinds: Mapping[Address, Kind | None], all_stats: DatasetStats) -> Storage:
    fixed = {
        _STORAGE.get(kind, "VARCHAR"): address
        for address in group
        if (kind := kinds[address]) is not None and kind not in ("key", "ignore")
    }
    if len(fixed) > 1:
        (table, name), other = list(fixed.values())[:2]
        fault = (
            f"it is {kinds[table, name]}, but a foreign key joins it to column {other[1]!r} of table {other[0]!r}, "
            f"which is {kinds[other]}. Give both the kind 'key'."
        )
        raise column_error(table, name, fault, "key_kinds_differ")
    members = [all_stats[table][name] for table, name in group]
    counted = all("time" in stats.forms and stats.spelling.format in COUNTINGS for stats in members)
    if counted and not any(kinds[address] for address in group):
        return "TIMESTAMP"
    return next(iter(fixed)) if fixed else shared_storage(all_stats, *group)


def shared_storage(all_stats: DatasetStats, *joined: Address) -> Storage:
    """The narrowest type that holds the cells of all these key columns, and in which they are compared."""
    forms = frozenset.intersection(*(all_stats[table][name].forms for table, name in joined))
    return "BIGINT" if "integer" in forms else "TIMESTAMP" if "time" in forms else "VARCHAR"


def _levels(table: str, name: str, kind: Kind, said: ColumnSchema) -> tuple[str, ...] | None:
    if kind != "ordinal":
        return None
    if not said.levels:
        raise column_error(table, name, "an ordinal column needs `levels`. List its values, lowest first.", "no_levels")
    return tuple(said.levels)


def _similarity(table: str, name: str, kind: Kind, said: ColumnSchema) -> Expert | None:
    if (given := said.similarity) is None:
        return None
    if (given.alpha or given.beta or given.period) and kind in ("nominal", "boolean", "text"):
        fault = f"`alpha`, `beta` and `period` need ordered values, and it is {kind}. Use `overlap` or `pairs`."
        raise column_error(table, name, fault, "invalid_similarity")
    if given.pairs and kind in ("numeric", "datetime", "text"):
        fault = f"`pairs` needs a nominal, ordinal or boolean column, and it is {kind}. Change its kind."
        raise column_error(table, name, fault, "invalid_similarity")
    for value in (value for pair in given.pairs or () for value in pair[:2]):
        if kind == "ordinal" and value not in (said.levels or ()):
            raise column_error(table, name, f"`pairs` names {value!r}, which is not a level.", "invalid_similarity")
    return Expert(given.alpha, given.beta, given.period, bool(given.overlap), tuple(given.pairs or ()))
