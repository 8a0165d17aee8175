"""Tables that give `auto` scores of words, keys and pairs, linked outcomes, a calendar and known outcomes."""

from datetime import datetime, timedelta
from random import Random

SCHEMA = {
    "tables": {
        "shelf": {"primary_key": ["id"]},
        "maker": {"primary_key": ["id"]},
        "book": {"primary_key": ["id"], "time_column": None, "columns": {"title": {"kind": "text"}}},
        "cite": {},
        "reader": {"primary_key": ["id"]},
        "loan": {"primary_key": ["id"], "time_column": "taken"},
    },
    "foreign_keys": [
        {"table": "book", "columns": ["shelf_id"], "references": "shelf"},
        {"table": "book", "columns": ["maker_id"], "references": "maker"},
        {"table": "cite", "columns": ["from_id"], "references": "book"},
        {"table": "cite", "columns": ["to_id"], "references": "book"},
        {"table": "loan", "columns": ["reader_id"], "references": "reader"},
    ],
}
MODELS = {
    "topic": {"dataset": "library", "root": "book", "target": "topic", "max_depth": 1},
    "fine": {"dataset": "library", "root": "loan", "target": "fine", "as_of": "taken", "known_after": "7d"},
}
MODELS = {name: model | {"params": {"set_distance": "profile"}} for name, model in MODELS.items()}


def files():
    rng = Random(4)
    books, topics = ["id,shelf_id,maker_id,title,topic"], {}
    for n in range(1, 121):
        shelf, maker = rng.randrange(2), rng.randrange(2)
        topics[n] = topic = shelf * maker if rng.random() < 0.95 else 2
        books.append(
            f"{n},{shelf},{maker},{['sea', 'war', 'law'][topic]} {rng.choice(['tales', 'notes'])},{'abc'[topic]}"
        )
    cites = [f"{n},{rng.choice([m for m in topics if topics[m] == topics[n]])}" for n in topics]
    loans = ["id,reader_id,taken,way,weeks,fine"]
    for n in range(1, 61):
        taken, reader = datetime(2024, 1, 1) + timedelta(hours=37 * n), n % 4
        fine = 10 * reader + 20 * (taken.hour < 12) + rng.random()
        loans.append(f"{n},{reader},{taken.isoformat()},{rng.choice(['desk', 'post'])},{rng.randint(1, 4)},{fine:.2f}")
    return {
        **{f"{name}.csv": "id\n0\n1\n2\n3" for name in ("shelf", "maker", "reader")},
        "book.csv": "\n".join(books),
        "cite.csv": "\n".join(["from_id,to_id", *cites]),
        "loan.csv": "\n".join(loans),
    }
