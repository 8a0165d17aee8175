"""The tables that a script leaves behind, with their types and keys."""

import re
from dataclasses import dataclass, field

from sqlglot import exp

from kinwise.ingest.schema.ddl.clauses import NAME, is_index_or_check, parse_clause
from kinwise.ingest.schema.ddl.script import Statement, bracketed, listed, statements

_FLAGS = re.IGNORECASE | re.DOTALL
_PATH = rf"(?P<path>{NAME}(?:\s*\.\s*{NAME})*)\s*"
_CREATE_TABLE = r"CREATE\s+(?:(?:OR\s+REPLACE|GLOBAL|LOCAL|TEMP|TEMPORARY|UNLOGGED|FOREIGN)\s+)*TABLE\b\s*"
_CREATE = re.compile(rf"{_CREATE_TABLE}(?:IF\s+NOT\s+EXISTS\b\s*)?{_PATH}", _FLAGS)
_ALTER = re.compile(rf"ALTER\s+TABLE\b\s*(?:IF\s+EXISTS\b\s*)?(?:ONLY\b\s*)?{_PATH}", _FLAGS)
_ENUM = re.compile(rf"CREATE\s+TYPE\b\s*{_PATH}AS\s+ENUM\b", _FLAGS)
_ADD = re.compile(r"(?:ADD|MODIFY)\b\s*(?:COLUMN\b\s*)?(?:IF\s+NOT\s+EXISTS\b\s*)?", _FLAGS)
_LIKE = re.compile(rf"LIKE\b\s*{_PATH}", _FLAGS)
_ATTACH = re.compile(rf"ATTACH\s+PARTITION\b\s*{_PATH}", _FLAGS)
_PARTITION = re.compile(rf"PARTITION\s+OF\b\s*{_PATH}", _FLAGS)
_INHERITS = re.compile(r"\s*INHERITS\s*\(([^)]*)\)", _FLAGS)
_KEY = re.compile(r"\b(?:PRIMARY|FOREIGN)\s+KEY\b|\bREFERENCES\b", _FLAGS)
_CHANGE = re.compile(rf"{_KEY.pattern}|^(?:RENAME|DROP\s+CONSTRAINT)\b", _FLAGS)
_DEFINITION = re.compile(rf"\b{_CREATE_TABLE}|\bALTER\s+TABLE\b", _FLAGS)
_ROUTINE = re.compile(
    rf"(?!{_CREATE_TABLE})(?:CREATE\b[^(]*?\b(?:PROCEDURE|FUNCTION|TRIGGER|EVENT)|GRANT|REVOKE|ALTER\s+DEFAULT)\b",
    _FLAGS,
)

Path = tuple[str, ...]


@dataclass(frozen=True)
class DdlForeignKey:
    columns: tuple[str, ...]
    references: Path
    referenced_columns: tuple[str, ...]


@dataclass
class DdlTable:
    path: Path
    line: int
    types: dict[str, exp.DataType | None] = field(default_factory=dict)
    primary_key: tuple[str, ...] = ()
    links: list[DdlForeignKey] = field(default_factory=list)
    is_partition: bool = False

    @property
    def is_internal(self) -> bool:
        return self.is_partition or self.path[-1].startswith("sqlite_")


class Script:
    def __init__(self, text: str) -> None:
        self.tables: list[DdlTable] = []
        self.enums: set[str] = set()
        self._by_name: dict[str, list[DdlTable]] = {}
        for statement in statements(text):
            self._read(statement)

    def find(self, path: Path, near: Path = ()) -> DdlTable | None:
        """The table whose path is closest in spelling. A name with no schema prefers the schema of `near`."""
        named = [
            table
            for table in self._by_name.get(path[-1].casefold(), [])
            if 1 in (len(path), len(table.path)) or table.path[-2].casefold() == path[-2].casefold()
        ]
        return min(
            named, key=lambda t: (t.path != path, t.path[-1] != path[-1], t.path[:-1] != near[:-1]), default=None
        )

    def _read(self, statement: Statement) -> None:
        sql = statement.sql
        if _ROUTINE.match(sql):
            return
        if run_on := _DEFINITION.search(sql, 1):
            raise statement.refusal("what comes before this statement has no end. Add a `;`.", run_on.start())
        if head := _CREATE.match(sql):
            self._create(statement, _path(head["path"], statement), head.end())
        elif head := _ALTER.match(sql):
            self._alter(statement, _path(head["path"], statement), head.end())
        elif head := _ENUM.match(sql):
            self.enums.add(_path(head["path"], statement)[-1].casefold())
        elif _DEFINITION.match(sql) or _KEY.search(sql):
            raise statement.refusal("this cannot be read as CREATE TABLE or ALTER TABLE. Correct it.")

    def _table(self, path: Path, statement: Statement) -> DdlTable:
        table = DdlTable(path, statement.line)
        self.tables.append(table)
        self._by_name.setdefault(path[-1].casefold(), []).append(table)
        return table

    def _create(self, statement: Statement, path: Path, start: int) -> None:
        sql = statement.sql
        if (old := self.find(path)) and old.path == path:
            self.tables.remove(old)
            self._by_name[path[-1].casefold()].remove(old)
        table = self._table(path, statement)
        if source := _PARTITION.match(sql, start) or _LIKE.match(sql, start):
            table.is_partition = source.re is _PARTITION
            self._inherit(table, source["path"], statement)
        elif sql.startswith("(", start) and (end := bracketed(sql, start)):
            if stray := _KEY.search(sql, end):
                raise statement.refusal("this key is outside its table's brackets. Move it in.", stray.start())
            for parent in parents[1].split(",") if (parents := _INHERITS.match(sql, end)) else ():
                self._inherit(table, parent, statement)
            for at, clause in listed(sql, start + 1, end - 1):
                if like := _LIKE.match(clause):
                    self._inherit(table, like["path"], statement)
                else:
                    _add(table, clause, statement, at)
        elif not re.match(r"(AS|OF)\b", sql[start:], _FLAGS):
            raise statement.refusal(f"table {path[-1]!r} needs a list of columns, in brackets that close. Correct it.")

    def _inherit(self, table: DdlTable, parent: str, statement: Statement) -> None:
        if (path := _path(parent, statement)) and (source := self.find(path, table.path)):
            table.types |= source.types

    def _alter(self, statement: Statement, path: Path, start: int) -> None:
        for at, action in listed(statement.sql, start, len(statement.sql)):
            if add := _ADD.match(action):
                table = self.find(path) or self._table(path, statement)
                clause = re.sub(rf"(?i)\s(FIRST|AFTER\s+{NAME})$", "", action[add.end() :])
                if _KEY.search(clause) or not re.match(r"(?i)\(|PARTITION\b", clause):
                    _add(table, clause, statement, at)
            elif (attach := _ATTACH.match(action)) and (part := self.find(_path(attach["path"], statement))):
                part.is_partition = True
            # A dump may begin by dropping the keys of tables that it has yet to make.
            elif _CHANGE.search(action) and (self.find(path) or not action.upper().startswith("DROP")):
                fault = "of changes to keys and names, only ADD is read. Give the tables as they finally are."
                raise statement.refusal(fault, at)


def _path(spelt: str, statement: Statement) -> Path:
    return tuple(statement.quoted[int(part[1:-1])] if part[0] in "'\"" else part for part in re.findall(NAME, spelt))


def _add(table: DdlTable, clause: str, statement: Statement, at: int) -> None:
    if is_index_or_check(clause) and not _KEY.search(clause):
        return
    parsed = parse_clause(clause, statement.quoted)
    if isinstance(parsed, exp.Identifier):
        table.types[parsed.name] = None
    elif isinstance(parsed, exp.ColumnDef) and not parsed.find(exp.ForeignKey, exp.PrimaryKey):
        table.types[parsed.name] = parsed.kind
        if parsed.find(exp.PrimaryKeyColumnConstraint):
            table.primary_key = (parsed.name,)
        table.links += [_link((parsed.name,), reference) for reference in parsed.find_all(exp.Reference)]
    elif isinstance(parsed, exp.PrimaryKey):
        table.primary_key = _names(parsed)
    elif isinstance(parsed, exp.ForeignKey) and (reference := parsed.find(exp.Reference)):
        table.links.append(_link(_names(parsed), reference))
    else:
        fault = f"this column or key of table {table.path[-1]!r} cannot be read. Correct it, or give a JSON schema."
        raise statement.refusal(fault, at)


def _link(columns: tuple[str, ...], reference: exp.Reference) -> DdlForeignKey:
    parent = next(reference.find_all(exp.Table))
    return DdlForeignKey(columns, tuple(part.name for part in parent.parts), _names(reference.this))


def _names(listing: exp.Expr) -> tuple[str, ...]:
    return tuple((item.find(exp.Identifier) or item).name for item in listing.expressions)
