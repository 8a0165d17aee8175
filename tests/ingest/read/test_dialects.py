"""Any table, written in any dialect and uploaded with no schema, reads back the same."""

import gzip
import random

import pytest

from tests.helpers.datasets import Shop, table_schema
from tests.helpers.models import Model

WORDS = [
    "nut",
    "Nîmes",
    "café crème",
    "a,b",
    "x;y",
    "p|q",
    "t\tu",
    'say "hi"',
    '5" nail',
    "l1\nl2",
    "m\r\nn",
    "#1 pick",
]
WORDS += ["it's", "C:\\dir", "=A1+B1", "<b>x</b>", '"q"', "€ sign", "end,", "a\n\nb"]
BEYOND_CP1252 = ["東京", "Łódź", "ok 🙂"]
NAMES = ["name", "town", "größe", "the note", "select", 'a"b', "x,y", "u;v", "kind.of"]


def random_table(rng, encoding):
    """Where there are several columns, the first numbers the rows."""
    words = WORDS + (BEYOND_CP1252 if encoding != "cp1252" else [])
    names, count = rng.sample(NAMES, rng.randint(1, 5)), rng.randint(2, 12)
    if rng.random() < 0.15:
        return [rng.choice(NAMES[:5])], [[rng.choice(words)] for _ in range(count)]
    return ["id", *names], [[n + 1, *(rng.choice([*words, None, None]) for _ in names)] for n in range(count)]


def written(rng, names, rows, encoding):
    delimiter, quoting = rng.choice(",;\t|"), rng.choice(["needed", "all", "backslash"])
    ends = rng.choice([["\n"], ["\r\n"], ["\r"], ["\n", "\r\n"]])
    spaced = delimiter != "\t" and rng.random() < 0.15
    trailing = delimiter * (len(names) > 1 and rng.choice([0, 0, 0, 1, 2]))

    def cell(value):
        text = "" if value is None else str(value)
        if quoting == "needed" and not set(text) & set(f'"\r\n{delimiter}'):
            return text
        return '"' + text.replace('"', '\\"' if quoting == "backslash" else '""') + '"'

    lines = [(delimiter + " " * spaced).join(map(cell, row)) + trailing for row in [names, *rows]]
    if len(names) > 1:
        padding = delimiter * (len(names) - 1)
        for _ in range(rng.choice([0, 0, 1, 3])):
            lines.insert(rng.randint(0, len(lines)), rng.choice(["", "  ", padding]))
        titles = [[], [], ["Sales"], ["Sales of 2023" + padding, padding], ["# by hand, today", "# v2"]]
        lines = rng.choice([*titles, [f"sep={delimiter}"]]) + lines
    text = "".join(line + rng.choice(ends) for line in lines)
    data = (text.rstrip("\r\n") if rng.random() < 0.2 else text).encode(encoding)
    return gzip.compress(data) if rng.random() < 0.2 else data


def random_file(seed):
    rng = random.Random(seed)
    encoding = rng.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16", "cp1252"])
    names, rows = random_table(rng, encoding)
    return names, rows, written(rng, names, rows, encoding)


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize("first_seed", [0, 20, 40])
def test_a_random_table_in_a_random_dialect_reads_back_the_same(emptied_client, first_seed):
    files = {f"t{seed}": random_file(seed) for seed in range(first_seed, first_seed + 20)}
    shop = Shop(emptied_client)

    shop.create(**{table: data for table, (_, _, data) in files.items()})

    for table, (names, rows, data) in files.items():
        read = [[(name, value) for name, value in row.items() if name != "_row"] for row in shop.rows(table)]
        assert read == [list(zip(names, row, strict=True)) for row in rows], data


def test_saved_variants_give_the_clean_files_predictions(emptied_client):
    rng = random.Random(0)
    names = ["id", "town", "size", "label"]
    rows = [[n, rng.choice(WORDS[:6]), rng.randint(1, 90), rng.choice(["low", "high"])] for n in range(1, 41)]
    clean = ",".join(names) + "".join(f'\n{n},"{town}",{size},{label}' for n, town, size, label in rows)

    def predictions(name, data):
        Shop(emptied_client, name).create(table_schema(["id"]), t=data)
        model = Model(emptied_client, name, dataset=name, root="t", target="label")
        model.train()
        return model.predict(examples=[{"town": "Nîmes", "size": size} for size in (5, 40, 85)])

    expected = predictions("clean", clean)

    for encoding in ["cp1252", "utf-16", "utf-8-sig"]:
        assert predictions(encoding, written(rng, names, rows, encoding)) == expected
