"""Cutting a SQL script into statements, with all that differs between the dialects' quoting taken out.

sqlglot cannot be given a whole dump: it holds rows, client commands and function bodies that are not SQL. Its
tokenizer fails on the rows of a `COPY` that hold a quote, and must be told the dialect.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from kinwise.errors import InvalidInput

_MYSQL = re.compile(r"/\*M?!\d|\)\s*ENGINE\s*=|^-- (MySQL|MariaDB) dump", re.IGNORECASE | re.MULTILINE)
_ESCAPED = r"'(?:[^'\\]++|\\.|'')*+'"
_PLAIN = r"'(?:[^']++|'')*+'"
_TOKENS = r"""
    (?P<skip>--[^\n]*|/\*.*?\*/|^DELIMITER\ [^\n]*\n.*?^DELIMITER\ ;[ \t\r]*$
        |^[ \t]*(?:\\|\#|\.[a-z]|GO[ \t\r]*$)[^\n]*{comment})
    |(?P<quoted>(?<!\w)E{escaped}|{string}|"(?:[^"]++|"")*+"|`(?:[^`]++|``)*+`|(?<![\w\])"])\[(?!\d*\])[^\]\[\n]++\])
    |(?P<body>(?<![\w$])\$(?P<tag>\w*)\$.*?\$(?P=tag)\$)
    |(?P<end>;|\Z)
    |(?P<unclosed>['"`]|/\*)
"""
_FLAGS = re.IGNORECASE | re.MULTILINE | re.DOTALL | re.VERBOSE
_COPY = re.compile(r"COPY\b.*\bFROM\s+stdin\b", re.IGNORECASE | re.DOTALL)
_COPY_END = re.compile(r"^\\\.\r?$|\Z", re.MULTILINE)


@dataclass(frozen=True)
class Statement:
    """One statement. In `sql`, the nth quoted name is `"n"` and the nth string `'n'`, so every word is SQL's."""

    sql: str
    quoted: list[str]
    line: int

    def refusal(self, fault: str, at: int = 0) -> InvalidInput:
        return refusal(self.line + self.sql.count("\n", 0, at), fault)


def refusal(line: int, fault: str) -> InvalidInput:
    return InvalidInput(f"The schema's SQL, line {line}: {fault}", code="invalid_ddl", line=line)


def statements(text: str) -> Iterator[Statement]:
    mysql = _MYSQL.search(text)
    spelt = _TOKENS.format(escaped=_ESCAPED, string=_ESCAPED if mysql else _PLAIN, comment=r"|\#[^\n]*" * bool(mysql))
    tokens = re.compile(spelt, _FLAGS)
    parts: list[str] = []
    quoted: list[str] = []
    start, at, line = 0, 0, 1
    while at <= len(text) and (token := tokens.search(text, at)):
        parts.append(text[at : token.start()])
        at = token.end()
        if token["unclosed"]:
            raise refusal(text.count("\n", 0, at) + 1, f"this {token[0]} is never closed. Close it.")
        if token["quoted"]:
            mark = '"' if token[0][0] in '"`[' else "'"
            parts.append(f"{mark}{len(quoted)}{mark}")
            quoted.append(token[0][1:-1].replace(token[0][-1] * 2, token[0][-1]))
        parts.append(("''" if token["body"] else " ") + "\n" * token[0].count("\n"))
        if token["end"] is not None:
            whole = "".join(parts)
            if sql := whole.lstrip():
                yield Statement(sql, quoted, line + whole.count("\n", 0, len(whole) - len(sql)))
            if _COPY.match(sql) and (rows := _COPY_END.search(text, at)):
                at = rows.end()
            line += text.count("\n", start, at)
            parts, quoted, start = [], [], at
            at += not token[0]


def bracketed(sql: str, start: int) -> int | None:
    """The position just after the bracket that closes the one at `start`."""
    depth = 0
    for mark in re.compile(r"[()]").finditer(sql, start):
        depth += 1 if mark[0] == "(" else -1
        if not depth:
            return mark.end()
    return None


def listed(sql: str, start: int, end: int) -> Iterator[tuple[int, str]]:
    """The items of a list with commas, and where each begins."""
    depth, cuts = 0, [start - 1]
    for mark in re.compile(r"[()\[\],]").finditer(sql, start, end):
        depth += (mark[0] in "([") - (mark[0] in ")]")
        if mark[0] == "," and not depth:
            cuts.append(mark.start())
    for before, after in zip(cuts, [*cuts[1:], end], strict=True):
        if item := sql[before + 1 : after].lstrip():
            yield after - len(item), item.rstrip()
