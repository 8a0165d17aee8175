"""Seeded random schemas and rows, small enough for the reference and awkward on purpose."""

from datetime import date, datetime, timedelta
from random import Random

from tests.reference.data import Data

ROOT, TARGET, AS_OF = "t0", "label", "at"

KINDS = ["numeric", "nominal", "ordinal", "boolean", "datetime", "text", "ignore"]
LEVELS = ["low", "mid", "high", "top"]
WORDS = ["Late", "late", "parcel", "refund", "never", "café", "x_1", "42"]
EXPERTS = {
    "numeric": [{"alpha": 2, "beta": 0.5}, {"period": 12}],
    "nominal": [{"overlap": True}, {"pairs": [["red", "green", 0.6], ["blue", "red", 0.25]]}],
    "ordinal": [{"overlap": True}],
}


def random_data(seed, examples=9, *, tangled=False):
    """Related tables around the root ROOT, which has the time AS_OF and the two-class TARGET.

    In a `tangled` schema, paths are sure to lead back to the root: by a self-reference, and through a look-up.
    """
    rng = Random(seed)
    data = Data({"tables": {}, "foreign_keys": []}, {})
    _add_table(rng, data, ROOT, examples)
    _add_root_columns(rng, data)
    for name in ["t1", "t2", "t3"][: rng.randint(2, 3)]:
        other = rng.choice(list(data.tables))
        is_set = name == "t1" or rng.random() < 0.4
        _add_table(rng, data, name, 2 * examples if is_set else rng.randint(3, 5))
        _add_foreign_key(rng, data, *((name, other) if is_set else (other, name)))
    rng.choice([_add_second_key, _add_self_reference, _add_link_table, _add_root_lookup])(rng, data)
    if tangled:
        _add_foreign_key(rng, data, ROOT, ROOT)
        _add_foreign_key(rng, data, ROOT, "t1")
    return data


def random_time(rng, style):
    """Few days and hours, so that times often tie with `as_of` and with the edge of a window."""
    day = date(2021, 3, 1) + timedelta(days=rng.randrange(12))
    if style == "date" or (style == "mixed" and rng.random() < 0.5):
        return day
    return datetime(day.year, day.month, day.day, rng.choice([0, 9, 18]))


def _add_table(rng, data, name, size):
    key = rng.choice(
        [{"id": lambda i: i + 1}, {"id": "k{}".format}, {"id": lambda i: i // 2, "part": lambda i: "ab"[i % 2]}]
    )
    data.tables[name] = [{column: make(i) for column, make in key.items()} for i in range(size)]
    columns = {column: {"kind": "key"} for column in key}
    data.schema["tables"][name] = {"primary_key": list(key), "time_column": None, "columns": columns}
    for index, kind in enumerate(rng.choices(KINDS, k=rng.randint(2, 5) if name == ROOT else rng.randint(0, 3))):
        _add_column(rng, data, name, f"{kind}{index}", kind)
    if name != ROOT and rng.random() < 0.6:
        _add_column(rng, data, name, "when", "datetime", missing=0.1)
        data.schema["tables"][name]["time_column"] = "when"


def _add_root_columns(rng, data):
    _add_column(rng, data, ROOT, "size", "numeric", missing=0)
    _add_column(rng, data, ROOT, AS_OF, "datetime", missing=0)
    data.schema["tables"][ROOT]["time_column"] = rng.choice([AS_OF, AS_OF, None])
    data.columns(ROOT)[TARGET] = {"kind": "nominal"}
    for index, row in enumerate(data.tables[ROOT]):
        row[TARGET] = ["yes", "no"][index % 2]
    data.tables[ROOT][-1][AS_OF] = None


def _add_column(rng, data, table, name, kind, missing=None):
    spec = {"kind": kind} | ({"levels": LEVELS} if kind == "ordinal" else {})
    if kind in EXPERTS and rng.random() < 0.3:
        spec["similarity"] = rng.choice(EXPERTS[kind])
    if name in ("datetime0", "datetime2"):
        spec["known_in_advance"] = True
    data.columns(table)[name] = spec
    style = rng.choice(["date", "timestamp", "mixed"])
    constant = _random_value(rng, kind, style) if missing is None and rng.random() < 0.12 else None
    missing = rng.choice([0, 0, 0.2, 0.5]) if missing is None else missing
    for row in data.tables[table]:
        value = _random_value(rng, kind, style) if constant is None else constant
        row[name] = None if rng.random() < missing else value


def _random_value(rng, kind, style):
    match kind:
        case "numeric" | "ignore":
            return rng.randint(-80, 160) / 4
        case "nominal":
            return rng.choice(["red", "red", "green", "blue", "grey", "pink"])
        case "ordinal":
            return rng.choice(LEVELS)
        case "boolean":
            return rng.random() < 0.5
        case "datetime":
            return random_time(rng, style)
        case "text":
            return ", ".join(rng.choices(WORDS, k=rng.randint(0, 3))) + "!"


def _add_foreign_key(rng, data, child, parent):
    """Some rows reference nothing, and some a row that does not exist."""
    number = len(data.schema["foreign_keys"])
    columns = {f"ref{number}_{column}": column for column in data.primary_key(parent)}
    first = data.tables[parent][0]
    orphan = first | {"id": "gone" if isinstance(first["id"], str) else 999}
    for row in data.tables[child]:
        (referenced,) = rng.choices([rng.choice(data.tables[parent]), orphan, {}], weights=[10, 1, 1])
        row.update({own: referenced.get(column) for own, column in columns.items()})
    data.columns(child).update({column: {"kind": "key"} for column in columns})
    names = {"name": f"one{number}", "reverse_name": f"many{number}"}
    data.schema["foreign_keys"].append({"table": child, "columns": list(columns), "references": parent} | names)


def _add_second_key(rng, data):
    first = rng.choice(data.schema["foreign_keys"])
    _add_foreign_key(rng, data, first["table"], first["references"])


def _add_self_reference(rng, data):
    table = rng.choice([ROOT, *data.tables])
    _add_foreign_key(rng, data, table, table)


def _add_root_lookup(rng, data):
    _add_foreign_key(rng, data, ROOT, rng.choice(list(data.tables)[1:]))


def _add_link_table(rng, data):
    """It has no key and no column of its own."""
    other = rng.choice(list(data.tables)[1:])
    data.tables["link"] = [{} for _ in range(2 * len(data.tables[ROOT]))]
    data.schema["tables"]["link"] = {"primary_key": [], "time_column": None, "columns": {}}
    _add_foreign_key(rng, data, "link", ROOT)
    _add_foreign_key(rng, data, "link", other)
