"""Made-up tables of people and of measurements, and dirty copies of their rows."""

from collections.abc import Callable
from datetime import date, timedelta
from itertools import accumulate
from random import Random
from typing import Any

Row = dict[str, Any]
_SYLLABLES = [first + second for first in "bdfghklmnprstvz" for second in ("a", "e", "i", "o", "u", "an", "el", "or")]


def _picker(rng: Random, count: int, syllables: int) -> Callable[[], str]:
    """Draws one of so many made-up names, the first ones most often."""
    names = ["".join(rng.choices(_SYLLABLES, k=rng.randint(2, syllables))).title() for _ in range(count)]
    weights = list(accumulate(1 / (rank + 5) for rank in range(count)))
    return lambda: rng.choices(names, cum_weights=weights)[0]


def people(count: int, seed: int = 0) -> list[Row]:
    """Different people. A town goes with its region and postcode, and one in ten lives with the one before."""
    rng = Random(seed)
    first, last, street, town = (_picker(rng, *each) for each in ((300, 2), (3000, 3), (400, 3), (60, 4)))
    rows: list[Row] = []
    for _ in range(count):
        place = town()
        home = {
            "last_name": last(),
            "street": f"{rng.randint(1, 150)} {street()} {rng.choice(['Street', 'Road', 'Lane'])}",
            "town": place,
            "region": f"Region {place[0]}",
            "postcode": f"{place[:2].upper()}{len(place)} {rng.randint(1, 4)}",
        }
        if rows and rng.random() < 0.1:
            home = {name: rows[-1][name] for name in home}
        row = {"first_name": first(), **home, "born": str(date(1945, 1, 1) + timedelta(rng.randrange(22_000)))}
        row["email"] = f"{row['first_name']}.{row['last_name']}{rng.randint(1, 99)}@example.org".lower()
        rows.append(row | {"plan": rng.choice(["basic", "plus", "full"])})
    return rows


def measurements(count: int, seed: int = 0) -> list[Row]:
    """Eight numbers in each row, which share two causes."""
    rng, rows = Random(seed), []
    for _ in range(count):
        causes = rng.gauss(0, 1), rng.gauss(0, 1)
        rows.append({f"x{k}": round(100 + 10 * (causes[k % 2] + rng.gauss(0, 0.7)), 2) for k in range(8)})
    return rows


def mistyped(text: str, rng: Random) -> str:
    """With one letter added, dropped, changed or swapped with the next."""
    at, letter = rng.choice([n for n, each in enumerate(text[:-1]) if each.isalpha()] or [0]), rng.choice("aeinrst")
    start, one, following, rest = text[:at], text[at], text[at + 1 : at + 2], text[at + 2 :]
    return start + rng.choice([letter + one + following, following, letter + following, following + one]) + rest


def dirty_person(row: Row, rng: Random) -> Row:
    """A copy with three of the faults that come of entering a person twice."""
    name = rng.choice(["first_name", "last_name"])
    faults: list[Row] = [
        {name: mistyped(row[name], rng)},
        {name: row[name].upper().replace("E", "É")},
        {"first_name": row["last_name"], "last_name": row["first_name"]},
        {"first_name": row["first_name"][0] + "."},
        {"street": mistyped(row["street"], rng)},
        {"street": " ".join(row["street"].replace("Street", "St").replace("Road", "Rd").split()[::-1])},
        {"email": mistyped(row["email"], rng)},
        {"email": f"{row['last_name']}{rng.randint(100, 999)}@example.com".lower()},
        {"born": str(int(row["born"][:4]) // 10 * 10 + rng.randrange(10)) + row["born"][4:].replace("02-29", "02-28")},
        {rng.choice(list(row)): None},
    ]
    return row | {name: value for fault in rng.sample(faults, 3) for name, value in fault.items()}


def dirty_measurement(row: Row, rng: Random) -> Row:
    """A copy that was measured again or rounded, and has one number wrong or missing."""
    rounds = rng.random() < 0.5
    copy = {name: round(value, 1) if rounds else round(value + rng.gauss(0, 0.1), 2) for name, value in row.items()}
    name = rng.choice(list(row))
    return copy | {name: rng.choice([None, row[name] * 10])}


def planted(
    rows: list[Row], copies: int, dirty: Callable[[Row, Random], Row], seed: int = 0
) -> tuple[list[Row], set[tuple[int, int]]]:
    """The rows and dirty copies of some, shuffled and with an `id`; and the pairs of those, the lower first."""
    rng = Random(seed)
    originals = rng.sample(range(len(rows)), copies)
    rows = [*rows, *(dirty(rows[n], rng) for n in originals)]
    ids = rng.sample(range(1, len(rows) + 1), len(rows))
    pairs = [(ids[original], ids[len(rows) - copies + n]) for n, original in enumerate(originals)]
    keyed = sorted(({"id": key} | row for key, row in zip(ids, rows, strict=True)), key=lambda row: row["id"])
    return keyed, {(min(pair), max(pair)) for pair in pairs}
