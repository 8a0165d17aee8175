"""The targets of questions about the future equal those of a query in SQLite that shares no code with them."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta, timezone
from random import Random

import pytest

from tests.helpers.datasets import Shop
from tests.helpers.models import Model, csv

CUTOFFS = [
    datetime(2024, 1, 31, tzinfo=UTC),
    datetime(2024, 3, 9, 22, 30, tzinfo=UTC),
    datetime(2024, 5, 31, tzinfo=UTC),
]
# The windows' ends, worked out by hand where months are of different lengths.
ENDS = {
    "36h": [at + timedelta(hours=36) for at in CUTOFFS],
    "10d": [at + timedelta(days=10) for at in CUTOFFS],
    "3w": [at + timedelta(weeks=3) for at in CUTOFFS],
    "1mo": [
        at.replace(month=month, day=day) for at, (month, day) in zip(CUTOFFS, [(2, 29), (4, 9), (6, 30)], strict=True)
    ],
}
HEADERS = {
    "account": "bank,code,opened,size",
    "card": "id,bank,code,size",
    "note": "bank,code,size",
    "move": "id,bank,code,at,amount,kind",
    "part": "id,move_id,amount,kind",
    "seat": "id,card_id,show_id",
    "show": "id,at,amount,kind",
}
SCHEMA = {
    "tables": {
        "account": {"primary_key": ["bank", "code"], "time_column": "opened"},
        "note": {"primary_key": []},
        **{table: {"primary_key": ["id"]} for table in ("card", "part", "seat")},
        **{table: {"primary_key": ["id"], "time_column": "at"} for table in ("move", "show")},
    },
    "foreign_keys": [
        *({"table": table, "columns": ["bank", "code"], "references": "account"} for table in ("card", "note", "move")),
        {"table": "part", "columns": ["move_id"], "references": "move"},
        {"table": "seat", "columns": ["card_id"], "references": "card"},
        {"table": "seat", "columns": ["show_id"], "references": "show"},
    ],
}
OWN = "{0}.bank = r.bank AND {0}.code = r.code"
# The root, the path, the root's key, the events `e` of root row `r`, and their time.
PATHS = {
    "set": ("account", ["move"], "r.bank, r.code", f"move e WHERE {OWN.format('e')}", "e.at"),
    "look-up, set": ("card", ["account", "move"], "r.id", f"move e WHERE {OWN.format('e')}", "e.at"),
    "no key": ("note", ["account", "move"], "r.size", f"move e WHERE {OWN.format('e')}", "e.at"),
    "set, untimed set": (
        *("account", ["move", "part"], "r.bank, r.code"),
        *(f"move m, part e WHERE e.move_id = m.id AND {OWN.format('m')}", "m.at"),
    ),
    "set, timed look-up": (
        *("card", ["seat", "show"], "r.id"),
        *("seat s, show e WHERE s.show_id = e.id AND s.card_id = r.id", "e.at"),
    ),
}
AGGREGATES = {
    "count": "count(*)",
    "sum": "total(e.amount)",
    "mean": "avg(e.amount)",
    "min": "min(e.amount)",
    "max": "max(e.amount)",
}
FILTERS = {
    "1": [],
    "e.kind = 'a'": [{"column": "kind", "op": "=", "value": "a"}],
    "e.kind IN ('b', 'it''s') AND e.amount > -5": [
        {"column": "kind", "op": "in", "value": ["b", "it's"]},
        {"column": "amount", "op": ">", "value": -5},
    ],
}


def in_some_zone(rng, time):
    return time.astimezone(timezone(timedelta(minutes=rng.choice([0, -480, 330, 765])))).isoformat()


def make_tables():
    """Every event is at an edge of some window, or a second to either side of one."""
    rng, edges = Random(0), [*CUTOFFS, *(end for ends in ENDS.values() for end in ends)]

    def near(times):
        return in_some_zone(rng, rng.choice(times) + timedelta(seconds=rng.choice([-1, 0, 0, 1])))

    def event():
        return rng.choice([*range(-9, 10), ""]), rng.choice(["a", "b", "it's"])

    accounts = [(bank, code) for bank in ("north", "o'south") for code in range(1, 9)]
    return {
        "account": [(*key, near([CUTOFFS[0] - timedelta(days=9), *CUTOFFS[:2]]), n) for n, key in enumerate(accounts)],
        "card": [(f"c{n}", *rng.choice(accounts), n) for n in range(14)],
        "note": [(*rng.choice(accounts), n) for n in range(14)],
        "move": [(n, *rng.choice(accounts), near(edges), *event()) for n in range(500)],
        "part": [(n, rng.randrange(500), *event()) for n in range(600)],
        "seat": [(n, f"c{rng.randrange(14)}", rng.randrange(150)) for n in range(400)],
        "show": [(n, near(edges), *event()) for n in range(150)],
    }


@pytest.fixture(scope="module")
def database(module_client):
    tables = make_tables()
    Shop(module_client).create(SCHEMA, **{name: csv(HEADERS[name], rows) for name, rows in tables.items()})
    with closing(sqlite3.connect(":memory:")) as database:
        for name, rows in tables.items():
            database.execute(f"CREATE TABLE {name} ({HEADERS[name]})")
            cells = [[None if cell == "" else cell for cell in row] for row in rows]
            database.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * len(rows[0]))})", cells)
        yield database


def expected_targets(database, path, value, condition, within):
    root, _, key, events, time = PATHS[path]
    exists = "datetime(r.opened) < datetime(:start)" if root == "account" else "1"
    if path == "set, timed look-up":
        # A card has no time, and every card has seats, so it is learnt from only after its first.
        exists = f"EXISTS (SELECT 1 FROM {events} AND datetime({time}) < datetime(:start))"
    query = f"""
        SELECT {key}, (
            SELECT {value} FROM {events} AND {condition}
            AND datetime({time}) >= datetime(:start) AND datetime({time}) < datetime(:stop)
        ) FROM {root} r WHERE {exists}"""
    return {
        (tuple(key), start): target
        for start, stop in zip(CUTOFFS, ENDS[within], strict=True)
        for *key, target in database.execute(query, {"start": start.isoformat(), "stop": stop.isoformat()})
        if target is not None
    }


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize("seed", range(25))
def test_targets_equal_those_of_an_independent_query(module_client, database, seed):
    rng = Random(seed)
    path, aggregate = list(PATHS)[seed % 5], list(AGGREGATES)[seed // 5]
    within, condition, side = list(ENDS)[seed % 4], rng.choice(list(FILTERS)), [None, "above", "below"][seed % 3]
    target = {"path": PATHS[path][1], "aggregate": aggregate, "within": within, "where": FILTERS[condition]}
    target |= {} if aggregate == "count" else {"column": "amount"}
    expected = expected_targets(database, path, AGGREGATES[aggregate], condition, within)
    if side:
        # Some examples lie exactly on the bound.
        values = sorted(set(expected.values()))
        target[side] = bound = values[(len(values) - (side == "above")) // 2]
        test = f"CASE {AGGREGATES[aggregate]} {'>' if side == 'above' else '<'} {bound!r}"
        expected = expected_targets(
            database, path, f"{test} WHEN 1 THEN 'true' WHEN 0 THEN 'false' END", condition, within
        )
    cutoffs = {"at": [in_some_zone(rng, at) for at in CUTOFFS]}
    model = Model(module_client, root=PATHS[path][0], target=target, cutoffs=cutoffs, max_depth=0)

    model.train(task="classification" if side else "regression")

    def name(item):
        key = item["row"]["size"] if path == "no key" else item["key"]
        return tuple(key) if isinstance(key, list) else (key,), datetime.fromisoformat(item["at"]).replace(tzinfo=UTC)

    members = [
        member
        for prototype in model.items("prototypes")
        for member in model.items("members", key=prototype["key"], at=prototype["at"])
    ]
    assert len(members) == len(expected)
    assert {name(member): member["label"] for member in members} == pytest.approx(expected)
    listed = {name(item): item["actual"] for item in model.items("predictions", at=cutoffs["at"][1])}
    assert {key: value for key, value in listed.items() if value is not None} == pytest.approx(
        {key: value for key, value in expected.items() if key[1] == CUTOFFS[1]}
    )
