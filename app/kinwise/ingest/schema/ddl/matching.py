"""From a script's tables to a schema of the tables that there are."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial

from sqlglot import exp

from kinwise.ingest.columns.names import label_of
from kinwise.ingest.declarations import key_parts
from kinwise.ingest.schema.ddl.script import refusal
from kinwise.ingest.schema.ddl.tables import DdlForeignKey, DdlTable, Script
from kinwise_schemas.common import Notice
from kinwise_schemas.datasets import ColumnSchema, DatasetSchema, ForeignKeySchema, Kind, TableSchema

_Type = exp.DataType.Type
_TIMES = ("DATE", "DATETIME", "TIMESTAMP", "TIMESTAMPTZ")
_BYTES = ("BINARY", "VARBINARY", "BLOB", "TINYBLOB", "MEDIUMBLOB", "LONGBLOB")
_KINDS: dict[str, Kind] = {"BOOLEAN": "boolean", "FLOAT": "numeric", "DOUBLE": "numeric", "ENUM": "nominal"}
_KINDS |= dict.fromkeys(_TIMES, "datetime")
_KINDS |= dict.fromkeys(_BYTES, "ignore")
# A text type this short holds codes, not prose.
_LONGEST_CODE = 32
_TIME_OR_KEY_NAME = re.compile(r"(?i:date|time|day|born|birth|created|updated|(\b|_)(at|on|dob|id|key)$)|I[dD]$")


class Matching:
    def __init__(
        self, script: Script, columns: Mapping[str, Sequence[str]], digits: Callable[[str, str], bool]
    ) -> None:
        self._script, self._digits = script, digits
        self._columns = columns or _declared_columns(script)
        self._names = _table_names(script.tables, self._columns)
        self.notices: list[Notice] = []

    def schema(self) -> DatasetSchema:
        tables = {self._names[table.path]: table for table in self._script.tables if table.path in self._names}
        if absent := [t.path[-1] for t in self._script.tables if t.path not in self._names and not t.is_internal]:
            self._warn(
                "ddl_table_left_out", f"The SQL's tables {absent} have no file. They are left out, with their keys."
            )
        schema = DatasetSchema(tables={name: self._table(name, table) for name, table in tables.items()})
        if any(table.links for table in self._script.tables):
            links = [self._link(name, table, link) for name, table in tables.items() for link in table.links]
            schema.foreign_keys = list({link.model_dump_json(): link for link in links if link}.values())
        keys = key_parts(schema)
        for name, table in tables.items():
            for spelt, sql_type in table.types.items():
                if column := _match(spelt, self._columns[name]):
                    digits = partial(self._digits, name, column)
                    kind = None if (name, column) in keys else _kind_of(column, sql_type, self._script.enums, digits)
                    if kind:
                        schema.tables[name].columns[column] = ColumnSchema(kind=kind)
        return schema

    def _table(self, name: str, table: DdlTable) -> TableSchema:
        if absent := [column for column in table.types if not _match(column, self._columns[name])]:
            self._warn(
                "ddl_column_left_out",
                f"Table {name!r} lacks the SQL's columns {absent}. They are left out, with their keys.",
            )
        key = self._key(name, table, table.primary_key)
        return TableSchema(primary_key=key, columns={}) if key else TableSchema(columns={})

    def _key(self, name: str, table: DdlTable, spelt: Sequence[str]) -> list[str] | None:
        found = [_match(column, self._columns[name]) for column in spelt]
        for column, match in zip(spelt, found, strict=True):
            if not match and table.types and not _match(column, table.types):
                raise refusal(table.line, f"a key names {column!r}, which is no column of table {name!r}. Correct it.")
        if len(set(spelt)) < len(spelt):
            raise refusal(table.line, f"a key of table {name!r} names a column twice. Correct it.")
        return [column for column in found if column] if found and all(found) else None

    def _link(self, name: str, table: DdlTable, link: DdlForeignKey) -> ForeignKeySchema | None:
        parent = self._script.find(link.references, table.path)
        parent_name = self._names.get(parent.path) if parent else _match(link.references[-1], self._columns)
        if parent is None and parent_name is None:
            self._warn(
                "ddl_table_left_out",
                f"A foreign key of table {name!r} is left out: there is no table {link.references[-1]!r}.",
            )
        if parent_name is None or not (columns := self._key(name, table, link.columns)):
            return None
        parent = parent or DdlTable(link.references, table.line)
        found = ForeignKeySchema(table=name, columns=columns, references=parent_name)
        if spelt := link.referenced_columns or parent.primary_key:
            if not (referenced := self._key(parent_name, parent, spelt)):
                return None
            if referenced != self._key(parent_name, parent, parent.primary_key):
                found.referenced_columns = referenced
        return found

    def _warn(self, code: str, detail: str) -> None:
        self.notices.append(Notice(code=code, detail=detail))


def _declared_columns(script: Script) -> dict[str, list[str]]:
    """The columns of each table that the script makes. Tables of one name keep their schemas' prefixes."""
    tables = [table for table in script.tables if not table.is_internal]
    plain = [table.path[-1] for table in tables]
    return {
        name if plain.count(name) == 1 else ".".join(table.path): list(table.types)
        for name, table in zip(plain, tables, strict=True)
    }


def _table_names(tables: Sequence[DdlTable], known: Collection[str]) -> dict[tuple[str, ...], str]:
    """Match each known table to the script's table that fits it best. A tie is refused."""
    names: dict[tuple[str, ...], str] = {}
    for name in known:
        fits = [(fit, table) for table in tables if (fit := _fit(table, name))]
        best = [table for fit, table in fits if fit == max(fit for fit, _ in fits)]
        if len(best) > 1:
            first, second = (".".join(table.path) for table in best[:2])
            fault = f"table {name!r} could be {first!r} or {second!r}. Name its file in full, or remove one."
            raise refusal(best[1].line, fault)
        if best and (best[0].path not in names or _fit(best[0], name) > _fit(best[0], names[best[0].path])):
            names[best[0].path] = name
    return names


def _fit(table: DdlTable, name: str) -> int:
    full, plain = ".".join(table.path), table.path[-1]
    unprefixed = name.partition(".")[2] if len(table.path) == 1 else ""
    ways = [(unprefixed.casefold(), plain.casefold()), (name.casefold(), plain.casefold()), (name, plain)]
    ways += [(name.casefold(), full.casefold()), (name, full)]
    return max((rank for rank, (one, other) in enumerate(ways, 1) if one == other), default=0)


def _match(name: str, known: Collection[str]) -> str | None:
    return name if name in known else next((other for other in known if other.casefold() == name.casefold()), None)


def _kind_of(
    name: str, sql_type: exp.DataType | None, enums: Collection[str], digits: Callable[[], bool]
) -> Kind | None:
    """The kind that a SQL type decides, if any. `digits` tells whether the column holds only digits."""
    if sql_type is None or not hasattr(sql_type.this, "name"):
        return None
    sizes = [int(size.name) for size in sql_type.expressions if size.name.isdecimal()]
    if sql_type.this == _Type.USERDEFINED:
        spelt = sql_type.args.get("kind")
        return "nominal" if getattr(spelt, "name", str(spelt)).casefold() in enums else None
    if sql_type.this == _Type.DECIMAL:
        # With no fraction it is an integer, and so may be a code or a key.
        return "numeric" if any(sizes[1:]) else None
    if sql_type.this in exp.DataType.TEXT_TYPES:
        if _TIME_OR_KEY_NAME.search(name):
            return None
        return "nominal" if (sizes and sizes[0] <= _LONGEST_CODE) or (not label_of(name) and digits()) else None
    return _KINDS.get(sql_type.this.name)
