"""Whom a model is about, in words."""

from textwrap import shorten

from kinwise.examples.clauses import Clause
from kinwise.examples.plan import Plan
from kinwise.tables.times import split_duration
from kinwise.tables.values import text_of

_LONGEST = 120  # The characters of a list of values. It may hold thousands.
_TESTS = {"=": "is", "!=": "is not", "<": "is under", "<=": "is at most", ">": "is over", ">=": "is at least"}
_OF_TIMES = _TESTS | {"<": "is before", "<=": "is not after", ">": "is after", ">=": "is not before"}
_AGGREGATES = {"sum": "total", "mean": "average", "min": "lowest", "max": "highest"}
_UNITS = {"h": "hour", "d": "day", "w": "week", "mo": "month"}
_COUNTS = {(">", "0"): "at least one", (">=", "1"): "at least one", ("!=", "0"): "at least one"} | dict.fromkeys(
    [("=", "0"), ("<", "1"), ("<=", "0")], "no"
)


def population_text(sieve: Plan) -> str:
    """Such as "rows of customer with at least one invoice row in the last 90 days, judged at each cut-off"."""
    tests = " and ".join(_phrase(sieve, sieve.root.table, clause) for clause in sieve.where)
    when = "each cut-off" if sieve.future else f"each row's {sieve.as_of}" if sieve.as_of else None
    if when is None and any(clause.last for clause in sieve.where):
        when = "the data's end"
    return f"rows of {sieve.root.table} {tests}{f', judged at {when}' if when else ''}"


def _phrase(sieve: Plan, start: str, clause: Clause) -> str:
    table, path = clause.table(sieve.layout, start), ".".join(clause.path)
    is_time = clause.field(table, "t").storage == "TIMESTAMP"
    if clause.aggregate is None:
        return f"whose {'.'.join([*clause.path, clause.column or ''])} {_test(clause, is_time=is_time)}"
    inner = [_phrase(sieve, table.name, each) for each in clause.where]
    inner += [f"whose {clause.column} is not empty"] * (clause.aggregate == "count" and clause.column is not None)
    scope = f" ({' and '.join(inner)})" * bool(inner)
    if clause.last:
        count, unit = split_duration(clause.last)
        scope += f" in the last {f'{count:,} ' * (count > 1)}{_UNITS[unit]}{'s' * (count > 1)}"
    if clause.aggregate != "count":
        word = (_AGGREGATES | ({"min": "earliest", "max": "latest"} if is_time else {}))[clause.aggregate]
        return f"whose {word} {path}.{clause.column}{scope} {_test(clause, is_time=is_time)}"
    if clause.op not in ("in", "is_null") and (some := _COUNTS.get((clause.op, text_of(clause.value)))):
        return f"with {some} {path} row{scope}"
    return f"whose number of {path} rows{scope} {_test(clause, is_time=False)}"


def _test(clause: Clause, *, is_time: bool) -> str:
    if clause.op == "is_null":
        return "is not empty" if clause.value is False else "is empty"
    if clause.op == "in":
        return f"is one of {shorten(', '.join(map(text_of, clause.value)), _LONGEST, placeholder=' …') or 'nothing'}"
    return f"{(_OF_TIMES if is_time else _TESTS)[clause.op]} {text_of(clause.value)}"
