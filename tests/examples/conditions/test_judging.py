"""Conditions with a path, on random tables, against a reference that throws the future away and then just looks."""

import operator
from calendar import monthrange
from datetime import datetime, timedelta
from fractions import Fraction
from random import Random

import numpy as np
import pytest

from kinwise.examples.conditions.population import members_at, numbers_in, population_of
from kinwise.examples.conditions.spans import Spans
from kinwise.examples.fetch.reach import Tables
from kinwise.examples.plan import make_plan
from kinwise.tables.times import parse_time
from kinwise_schemas.models import Question
from tests.helpers.datasets import Shop
from tests.helpers.models import csv, keyed, link

START = datetime(2024, 1, 20)
CUTOFFS = ["2024-02-01", "2024-02-20T12:00:00", "2024-03-01", "2024-03-30T18:00:00", "2024-03-31T06:00:00"]
TIMES = {"agent": "hired", "customer": "joined", "invoice": "at", "plan": "valid_from", "product": "launched"}
HIDDEN = {"customer": "closed", "invoice": "paid"}
KEYS = [("customer", "agent"), ("invoice", "customer"), ("line", "invoice"), ("line", "product"), ("plan", "customer")]
SCHEMA = keyed(*TIMES, "line", links=[link(own, f"{other}_id", other) for own, other in KEYS], **TIMES)
SCHEMA["tables"]["plan"]["end_column"] = "valid_to"
TESTS = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, ">": operator.gt, ">=": operator.ge}
COLUMNS = {"agent": "grade", "customer": "age", "invoice": "total", "line": "units", "plan": "fee", "product": "price"}
PATHS = {
    "customer": ["invoice", "invoice/line", "invoice/line/product", "plan", "agent/customer", "agent/customer/invoice"],
    "invoice": ["line", "customer/invoice", "customer/plan", "line/product/line/invoice"],
}
LOOKUPS = {"customer": ["agent"], "invoice": ["customer", "customer/agent"], "line": ["product", "invoice"]}


def random_tables(rng):
    def time(low=0, high=80):
        moment = START + timedelta(days=rng.randrange(low, high), hours=rng.choice([0, 6, 12, 18]))
        return rng.choices([moment.isoformat(), moment.date().isoformat(), None], [6, 3, 0.5])[0]

    def rows(table, count, **times):
        keys = {f"{other}_id": sizes[other] for own, other in KEYS if own == table}
        return [
            {"id": n, COLUMNS[table]: rng.choice(["0.1", "0.2", "0.3", "-0.3", "2", None])}
            | {name: rng.choice([*range(1, size + 1), None]) for name, size in keys.items()}
            | {name: time(*span) for name, span in times.items()}
            for n in range(1, count + 1)
        ]

    sizes, plans = {"agent": 4, "customer": 12, "invoice": 70, "product": 9}, []
    for customer in range(1, 13):
        days = [(START + timedelta(days=n)).date().isoformat() for n in sorted(rng.sample(range(75), 3))]
        for start, end in zip(days, [*days[1:], None], strict=True):
            plans.append({"id": len(plans), "customer_id": customer, "fee": rng.choice(["0.1", "2"])})
            plans[-1] |= {"valid_from": start, "valid_to": end}
    return {
        "agent": rows("agent", 4, hired=(-20, 30)),
        "customer": rows("customer", 12, joined=(-20, 40), closed=(0, 80)),
        "invoice": rows("invoice", 70, at=(0, 80), paid=(0, 100)),
        "product": rows("product", 9, launched=(-40, 40)),
        "line": rows("line", 120),
        "plan": plans,
    }


def random_condition(rng, table, *, inner=False):
    test = {"op": rng.choice(list(TESTS)), "value": rng.choice([0, 0.3, 2])}
    if rng.random() < 0.2:
        test = {"op": "is_null", "value": rng.random() < 0.5}
    if inner or rng.random() < 0.25:
        path = list(filter(None, rng.choice(["", *LOOKUPS.get(table, ())]).split("/")))
        last = path[-1] if path else table
        if last in HIDDEN and rng.random() < 0.5:
            return {"path": path, "column": HIDDEN[last], "op": "is_null", "value": rng.random() < 0.5}
        return {"path": path, "column": COLUMNS[last], **test}
    path, aggregate = rng.choice(PATHS[table]).split("/"), rng.choice(["count", "sum", "mean", "min", "max"])
    return test | {
        "path": path,
        "aggregate": aggregate,
        "column": None if aggregate == "count" and rng.random() < 0.7 else COLUMNS[path[-1]],
        "last": None if path == ["line"] else rng.choice([None, "10d", "36h", "1mo"]),
        "where": [random_condition(rng, path[-1], inner=True) for _ in range(rng.choice([0, 0, 1]))],
    }


def has_passed(text, now):
    if text is None:
        return False
    return datetime.fromisoformat(text) < now if "T" in text else datetime.fromisoformat(text).date() < now.date()


def as_it_was(tables, now):
    """Without the rows that were yet to come, and with the times that were yet to pass left empty."""
    hidden = HIDDEN | {"plan": "valid_to"}
    return {
        name: [
            row | ({hidden[name]: None} if name in hidden and not has_passed(row[hidden[name]], now) else {})
            for row in rows
            if name not in TIMES or has_passed(row[TIMES[name]], now)
        ]
        for name, rows in tables.items()
    }


def ways(tables, table, row, path):
    """Each way along the path, as its (table, row, whether it came as a set)."""
    if not path:
        return [[]]
    is_set, far = (table, path[0]) not in KEYS, path[0]
    found = [o for o in tables[far] if (o[f"{table}_id"] == row["id"] if is_set else o["id"] == row[f"{far}_id"])]
    found = [each for each in found if not each.get("valid_to")]
    return [[(far, each, is_set), *rest] for each in found for rest in ways(tables, far, each, path[1:])]


def since(now, last):
    if last != "1mo":
        return now - (timedelta(days=10) if last == "10d" else timedelta(hours=36))
    year, month = divmod(12 * now.year + now.month - 2, 12)
    return now.replace(year=year, month=month + 1, day=min(now.day, monthrange(year, month + 1)[1]))


def time_of(way):
    first = next(n for n, (_, _, is_set) in enumerate(way) if is_set)
    order = [*(each for each in reversed(way) if each[2]), *way[first:]]
    return next(datetime.fromisoformat(row[TIMES[table]]) for table, row, _ in order if table in TIMES)


def holds(tables, table, row, condition, now):
    found, column = ways(tables, table, row, condition["path"]), condition["column"]
    if aggregate := condition.get("aggregate"):
        found = [way for way in found if not condition["last"] or time_of(way) >= since(now, condition["last"])]
        found = [way for way in found if all(holds(tables, *way[-1][:2], c, now) for c in condition["where"])]
        values = [Fraction(v) for way in found if (v := way[-1][1][column or "id"]) is not None]
        value = {"count": len(values), "sum": sum(values)}.get(aggregate)
        if values and value is None:
            value = {"mean": sum(values) / len(values), "min": min(values), "max": max(values)}[aggregate]
    else:
        value = (found[0][-1][1] if found[0] else row)[column] if found else None
    if condition["op"] == "is_null":
        return (value is None) == condition["value"]
    return value is not None and TESTS[condition["op"]](Fraction(value), Fraction(str(condition["value"])))


def upload(client, name, tables):
    def text(rows):
        return csv(",".join(rows[0]), [["" if cell is None else cell for cell in row.values()] for row in rows])

    (shop := Shop(client, name)).create(SCHEMA, **{table: text(rows) for table, rows in tables.items()})
    return shop


def population(shop, where, **fields):
    """The ids of the rows that pass: by cut-off, for customers."""
    with shop.read() as snapshot:
        tables = Tables(snapshot.cursor, snapshot.layout, snapshot.source, 10**8)
        sieve = population_of(make_plan(snapshot.layout, Question(dataset="d", where=where, **fields)))
        table = snapshot.layout.table(fields["root"])
        query = f"SELECT v0, {table.column('id').value_sql('t')} FROM {snapshot.source(table)} t"
        ids = dict(snapshot.cursor.execute(query).fetchall())
        if sieve.as_of:
            return {ids[number] for number in numbers_in(tables, sieve)}
        times = {parse_time(at, ""): at for at in CUTOFFS}
        found = members_at(tables, sieve, np.array(list(times))).to_pylist()
        return {(ids[each["root"]], times[each["start"]]) for each in found}


@pytest.fixture(scope="module")
def world(module_client):
    tables = random_tables(Random(0))
    return tables, upload(module_client, "world", tables)


def test_no_later_row_changes_who_is_in_the_population(module_client, world):
    (tables, shop), rng, middle = world, Random(1), datetime.fromisoformat(CUTOFFS[2])
    # Another future: all that came after the middle cut-off is gone, and other rows have come instead.
    other, later = as_it_was(tables, middle), random_tables(Random(2))
    for name, time in TIMES.items():
        other[name] += [row | {"id": row["id"] + 500} for row in later[name] if (row[time] or "") >= CUTOFFS[2]]
    question = {"root": "customer", "target": {"path": ["invoice"], "within": "7d"}}
    other, pasts = (
        upload(module_client, "other", other),
        {at: as_it_was(tables, datetime.fromisoformat(at)) for at in CUTOFFS},
    )
    existing, sizes = {(row["id"], at) for at, past in pasts.items() for row in past["customer"]}, []

    for _ in range(36):
        where = [random_condition(rng, "customer") for _ in range(rng.choice([1, 1, 2]))]
        expected = {
            (row["id"], at)
            for at, past in pasts.items()
            for row in past["customer"]
            if all(holds(past, "customer", row, each, datetime.fromisoformat(at)) for each in where)
        }
        early = {each for each in existing if each[1] <= CUTOFFS[2]}

        assert population(shop, where, **question) & existing == expected, where
        assert population(other, where, **question) & early == expected & early, where
        sizes.append(len(expected))
    assert sum(0 < size < len(existing) for size in sizes) > 18


def test_under_as_of_each_row_is_judged_at_its_own_time(world):
    (tables, shop), rng = world, Random(3)
    timed = [(row, datetime.fromisoformat(row["at"])) for row in tables["invoice"] if row["at"]]
    pasts = [
        (row if has_passed(row["paid"], now) else row | {"paid": None}, now, as_it_was(tables, now))
        for row, now in timed
    ]

    for _ in range(16):
        condition = random_condition(rng, "invoice")
        expected = {row["id"] for row, now, past in pasts if holds(past, "invoice", row, condition, now)}

        assert population(shop, [condition], root="invoice", as_of="at") == expected, condition


def test_many_times_of_one_anchor_are_summed_up_together():
    rng, size = np.random.default_rng(0), 200_000
    starts, values, at = rng.integers(0, 10**6, size), rng.integers(0, 99, size) * 1.0, rng.integers(0, 10**6, size)
    stops, same = starts + rng.integers(0, 10**5, size), np.ones(size, np.int64)

    sums, highest = Spans(same, starts, stops, starts).fold(same, at, None, (np.add, values), (np.maximum, values))

    for n in range(20):
        counted = values[(starts <= at[n]) & (at[n] < stops)]
        assert (sums[n], highest[n]) == (counted.sum(), counted.max())
