"""Parsing one column or constraint with sqlglot, in whichever dialect reads it.

sqlglot 30 refuses a whole table for one valid clause such as `bit varying(3)` or `PRIMARY KEY (a, b DESC)`. So clauses
are parsed one by one, less all that says nothing of keys or kinds.
"""

import re
from contextlib import suppress

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from kinwise.ingest.schema.ddl.script import bracketed

NAME = r"""(?:"\d+"|'\d+'|[\w$]+)"""
_FLAGS = re.IGNORECASE | re.VERBOSE
# Indexes and checks. A column may be called `key`, and its type's bracket then holds a number.
_NOT_A_KEY = re.compile(
    rf"""(CONSTRAINT\s+{NAME}\s*)?(UNIQUE\b|CHECK\s*\(|EXCLUDE\s*(USING\b|\()|NOT\s+NULL\b|PERIOD\s+FOR\b
    |(FULLTEXT|SPATIAL|VECTOR)\s+(KEY|INDEX)\b
    |(KEY|INDEX|FULLTEXT|SPATIAL)\b\s*(?!ENUM\b)({NAME}\s*)?(USING\s+\w+\s*)?\(\s*(?!\d))""",
    _FLAGS,
)
_EXPRESSION = re.compile(
    rf"""\b((CONSTRAINT\s+{NAME}\s*)?CHECK|DEFAULT|INCLUDE|WITH|(GENERATED\s+(ALWAYS|BY\s+DEFAULT)\s+)?AS(\s+IDENTITY)?)
    \s*\(""",
    _FLAGS,
)
_OPTION = re.compile(
    rf"""(?<=[\s)])(ON\s+CONFLICT\s+\w+|NOT\s+VALID|(NOT\s+)?(DEFERRABLE|ENFORCED)|INITIALLY\s+\w+|NO\s+INHERIT
    |ON\s+(DELETE|UPDATE)\s+(SET\s+\w+(\s*\([^)]*\))?|NO\s+ACTION|CASCADE|RESTRICT)|MATCH\s+(FULL|SIMPLE|PARTIAL)
    |USING\s+(BTREE|HASH|INDEX\s+TABLESPACE\s+{NAME})|COLLATE\s+{NAME}(\s*\.\s*{NAME})?|(COMPRESSION|STORAGE)\s+\w+
    |ASC|DESC|AUTO_?INCREMENT|STORED|VIRTUAL|PERSISTENT|(UN)?SIGNED|ZEROFILL|(NON)?CLUSTERED|VARYING|NATIVE|BIG
    |NULLS\s+(NOT\s+)?DISTINCT)(?![\w$])""",
    _FLAGS,
)
_TABLE_KEY = re.compile(rf"(CONSTRAINT\s+({NAME}\s*)??)?(?P<key>PRIMARY|FOREIGN)\s+KEY\b\s*({NAME}\s*)?(?=\()", _FLAGS)
_REFERENCE = re.compile(rf"\b(REFERENCES\b)(\s*{NAME}(?:\s*\.\s*{NAME})*\s*(?:\([^)]*\))?)", _FLAGS)
_LISTED = re.compile(rf"(?<=[(,])\s*({NAME})")


def is_index_or_check(clause: str) -> bool:
    return bool(_NOT_A_KEY.match(clause))


def parse_clause(clause: str, quoted: list[str]) -> exp.Expr | None:
    """A column's definition or a key, with its names as the user wrote them. None if it cannot be read."""
    names = list(quoted)

    def as_name(found: re.Match[str]) -> str:
        word = found[0].strip()
        if word[0] in "'\"":
            return f'"{word[1:-1]}"'
        names.append(word)
        return f'"{len(names) - 1}"'

    # Names are quoted, because one dialect's plain name is another's keyword.
    clause = _REFERENCE.sub(lambda found: f"{found[1]} {re.sub(NAME, as_name, found[2])} ", clause)
    if key := _TABLE_KEY.match(clause):
        listing = re.sub(r"(?<=[\w\"])\s*\(\d+\)", "", clause[key.end() :])
        sql = f"{key['key']} KEY " + _essentials(_LISTED.sub(as_name, listing))
    elif (name := re.match(NAME, clause)) and name[0].upper() not in ("CONSTRAINT", "PRIMARY", "FOREIGN"):
        sql = as_name(name) + _essentials(" " + clause[name.end() :])
    else:
        return None
    sql = re.sub(r"'\d+'", "'0'", sql)
    for dialect in ("postgres", "mysql", "sqlite"):
        with suppress(SqlglotError, RecursionError):
            table = sqlglot.parse_one(f"CREATE TABLE t ({sql})", read=dialect)
            if isinstance(table, exp.Create) and len(table.this.expressions) == 1:
                parsed: exp.Expr = table.this.expressions[0]
                for identifier in parsed.find_all(exp.Identifier):
                    if identifier.quoted:
                        identifier.set("this", names[int(identifier.name)])
                return parsed
    return None


def _essentials(sql: str) -> str:
    while (found := _EXPRESSION.search(sql)) and (end := bracketed(sql, found.end() - 1)):
        sql = f"{sql[: found.start()]} {sql[end:]}"
    return _OPTION.sub(" ", sql)
