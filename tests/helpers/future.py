"""A small shop with a history, and its questions about the future."""

from datetime import datetime, timedelta
from random import Random

from tests.helpers.datasets import Shop
from tests.helpers.models import Model, csv, keyed, link

BUYS = {"path": ["invoice"], "aggregate": "count", "within": "60d", "above": 0}
SPENDS = {"path": ["invoice"], "aggregate": "sum", "column": "total", "within": "60d"}
CUTOFFS = ["2023-03-01", "2023-05-01", "2023-07-01", "2023-09-01", "2023-11-01"]
HEADERS = {
    "customer": "id,joined,closed,age,agent_id",
    "agent": "id,hired,grade",
    "invoice": "id,customer_id,at,paid,total",
    "line": "id,invoice_id,units",
    "call": "id,customer_id,at,minutes",
}
LINKS = [
    link("customer", "agent_id", "agent"),
    link("invoice", "customer_id", "customer"),
    link("line", "invoice_id", "invoice"),
    link("call", "customer_id", "customer"),
]
SCHEMA = keyed(*HEADERS, links=LINKS, customer="joined", agent="hired", invoice="at", call="at")


def day(number):
    return (datetime(2023, 1, 1) + timedelta(days=number)).date().isoformat()


def history():
    """24 customers through 2023. The even ones buy often. The last four join on 1 June."""
    rng = Random(0)
    customers = [
        [n, "2023-06-01" if n > 20 else day(n), day(100 + 10 * n), rng.randint(20, 70), n % 3 + 1] for n in range(1, 25)
    ]
    sold = [
        (n, when)
        for n in range(1, 25)
        for when in sorted(rng.sample(range(152 if n > 20 else n, 365), 2 if n % 2 else 14))
    ]
    invoices = [
        [n, who, day(when), day(when + 20), rng.randint(1, 99)] for n, (who, when) in enumerate([*sold, (2, 364)], 1)
    ]
    return {
        "customer": customers,
        "agent": [[1, "2022-01-01", 3], [2, "2022-06-01", 5], [3, "2023-08-01", 8]],
        "invoice": invoices,
        "line": [[n, n // 2, rng.randint(1, 9)] for n in range(2, 2 * len(invoices))],
        "call": [[n, n % 24 + 1, day(7 * n), rng.randint(1, 30)] for n in range(1, 40)],
    }


def open_history(client, tables=None, name="shop"):
    shop = Shop(client, name)
    shop.create(SCHEMA, **{table: csv(HEADERS[table], rows) for table, rows in (tables or history()).items()})
    return shop


def future_model(client, name="m", **fields):
    return Model(client, name, **{"root": "customer", "target": BUYS, "cutoffs": {"at": CUTOFFS}} | fields)


def bought(key, at, within=60):
    """What BUYS comes to, with a window of so many days."""
    days = [row[2] for row in history()["invoice"] if row[1] == key]
    return str(any(at <= each < window_end(at, within) for each in days)).lower()


def window_end(at, within=60):
    return (datetime.fromisoformat(at) + timedelta(days=within)).date().isoformat()
