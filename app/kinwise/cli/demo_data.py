"""A small invented shop, whose questions are which customers leave, and who will buy again.

A customer's own columns say nothing. The signal is planted in the related tables: those who leave had their
purchases delivered late, and returned more of the items in them. After their review, they seldom buy again.
"""

import csv
import io
from datetime import date, timedelta
from random import Random
from typing import Any

NAME = "demo"
CUSTOMERS = 300
MODEL: dict[str, Any] = {
    "dataset": NAME,
    "root": "customer",
    "target": "outcome",
    "as_of": "reviewed",
    # The earlier customers of the same region say nothing here, and would be most of the attributes.
    "ignore": [{"path": ["region", "customer"]}],
}

FUTURE_MODEL: dict[str, Any] = {
    "dataset": NAME,
    "root": "customer",
    "target": {"path": ["purchase"], "aggregate": "count", "within": "90d", "above": 0},
    "cutoffs": {"every": "3mo"},
    # It is known only in hindsight.
    "ignore": ["customer.outcome"],
}
LAST_DAY = date(2025, 6, 30)

SCHEMA = {
    "tables": {
        "region": {"primary_key": ["region_id"]},
        "customer": {"primary_key": ["customer_id"], "time_column": "reviewed"},
        "purchase": {"primary_key": ["purchase_id"], "time_column": "date"},
        "item": {"primary_key": ["item_id"]},
    },
    "foreign_keys": [
        {"table": "customer", "columns": ["region_id"], "references": "region"},
        {"table": "purchase", "columns": ["customer_id"], "references": "customer"},
        {"table": "item", "columns": ["purchase_id"], "references": "purchase"},
    ],
}

Tables = dict[str, list[dict[str, Any]]]


def files() -> dict[str, bytes]:
    """Each table as CSV, by file name. They are the same on every call."""
    return {f"{name}.csv": _as_csv(rows) for name, rows in _tables(Random(0)).items()}


def _tables(rng: Random) -> Tables:
    regions = [{"region_id": number, "area": ("town", "country")[number % 2]} for number in range(1, 21)]
    tables: Tables = {"region": regions, "customer": [], "purchase": [], "item": []}
    for number in range(1, CUSTOMERS + 1):
        leaves = rng.random() < 0.4
        customer: dict[str, Any] = {
            "customer_id": number,
            "region_id": rng.choice(regions)["region_id"],
            "age": rng.randint(18, 80),
            "reviewed": date(2024, 1, 1) + timedelta(days=rng.randrange(365)),
            "outcome": "leaves" if leaves else "stays",
        }
        tables["customer"].append(customer)
        for _ in range(rng.randint(3, 7)):
            _add_purchase(rng, tables, customer, customer["reviewed"] - timedelta(days=rng.randint(1, 180)))
    for customer in tables["customer"]:
        day, gap = customer["reviewed"], 600 if customer["outcome"] == "leaves" else 50
        while (day := day + timedelta(days=1 + int(rng.expovariate(1 / gap)))) <= LAST_DAY:
            _add_purchase(rng, tables, customer, day)
    return tables


def _add_purchase(rng: Random, tables: Tables, customer: dict[str, Any], day: date) -> None:
    leaves = customer["outcome"] == "leaves"
    purchase = {
        "purchase_id": len(tables["purchase"]) + 1,
        "customer_id": customer["customer_id"],
        "date": day,
        "delivery_days": max(1, round(rng.gauss(7 if leaves else 4, 2))),
    }
    tables["purchase"].append(purchase)
    for _ in range(rng.randint(1, 3)):
        item = {
            "item_id": len(tables["item"]) + 1,
            "purchase_id": purchase["purchase_id"],
            "returned": "true" if rng.random() < (0.4 if leaves else 0.1) else "false",
        }
        tables["item"].append(item)


def _as_csv(rows: list[dict[str, Any]]) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()
