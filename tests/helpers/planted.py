"""Accounts with events, whose outcomes each have one known cause."""

import numpy as np

from tests.helpers.datasets import Shop
from tests.helpers.models import Model, csv, keyed, link

# Each outcome, and the path and column of its cause.
CAUSES = {"old": ([], "age"), "overdrawn": (["event"], "balance"), "flagged": (["event"], "kind"), "worth": ([], "age")}


def open_bank(client, count=120):
    """Returns the accounts. One in four has one negative balance, and one in five has one event of a rare kind."""
    rng, accounts, events = np.random.default_rng(0), [], []
    for n in range(count):
        age, overdrawn, flagged = int(rng.integers(20, 80)), n % 4 == 0, n % 5 == 0
        accounts.append(
            {"id": n, "age": age, "height": int(rng.integers(150, 200)), "town": rng.choice(["Lyon", "Nice"])}
            | {"old": age > 62, "overdrawn": overdrawn, "flagged": flagged, "worth": 10 * age + int(rng.integers(20))}
        )
        for e in range(rng.integers(5, 8)):
            balance = -rng.integers(300, 600) if overdrawn and e == 0 else rng.integers(200, 1000)
            kind = "fraud" if flagged and e == 1 else rng.choice(["card", "cash"])
            events.append((len(events), n, balance, rng.integers(100), kind))
    Shop(client, "bank").create(
        keyed("account", "event", links=[link("event", "account_id", "account")]),
        account=csv(",".join(accounts[0]), [[str(value).lower() for value in row.values()] for row in accounts]),
        event=csv("id,account_id,balance,fee,kind", events),
    )
    return accounts


def bank_model(client, target, **fields):
    """A model, not yet trained, that sees no other outcome."""
    ignore = [f"account.{outcome}" for outcome in CAUSES if outcome != target]
    return Model(client, **{"dataset": "bank", "root": "account", "target": target, "ignore": ignore} | fields)


def place(attribute):
    return attribute["path"], attribute["column"]
