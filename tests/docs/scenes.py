"""The tables and files that the manual's examples speak of, made up and small."""

from datetime import date, timedelta
from pathlib import Path
from random import Random
from unittest.mock import patch

from kinwise.cli import demo_data
from tests.helpers import baskets
from tests.helpers.datasets import Shop, accepted
from tests.helpers.files import as_csv, parquet, send
from tests.helpers.models import Model, csv

ACCOUNTS = range(1, 41)
CUSTOMERS = csv("customer_id,town", [(n, ("Lyon", "Nice")[n % 2]) for n in range(1, 9)])
CUSTOMER_DDL = "CREATE TABLE customer (customer_id integer PRIMARY KEY, town text);\n"


def bank_tables():
    """Rows under their header. Every third loan is bad, and its account overdrawn; the last four are still open."""
    rng = Random(0)
    loans = [["loan_id", "account_id", "date", "amount", "duration", "grade", "status"]]
    accounts = [["account_id", "district_id", "date", "frequency"]]
    payments = [["trans_id", "account_id", "date", "amount", "balance"]]
    for n in ACCOUNTS:
        bad = n % 3 == 0
        status = "" if n > 36 else "bad" if bad else "good"
        terms = rng.randrange(5000, 99000), rng.choice([12, 24, 36]), rng.choice(["low", "mid", "high"])
        loans.append([4950 + n, n, date(1997, 1, 1) + timedelta(days=15 * n), *terms, status])
        accounts.append([n, n % 3 + 1, date(1996, 1, 1) + timedelta(days=n), rng.choice(["weekly", "monthly"])])
        for month in range(0, 30, 2):
            day = date(1996, 7, 1) + timedelta(days=30 * month + rng.randrange(28))
            payments.append([len(payments), n, day, rng.randrange(100, 900), rng.randrange(100, 900) - 700 * bad])
    return {
        "loan": loans,
        "account": accounts,
        "trans": payments,
        "district": [["district_id", "salary"], *([n, 8000 + 700 * n] for n in (1, 2, 3))],
        "order": [["order_id", "account_id", "amount"], *([n, n, rng.randrange(100, 900)] for n in ACCOUNTS)],
        "client": [["client_id", "district_id", "age"], *([n, n % 3 + 1, rng.randrange(18, 80)] for n in ACCOUNTS)],
    }


def write(files):
    """Into the working directory."""
    for name, content in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)


def demo(site):
    accepted(send(Shop(site, "demo"), demo_data.files()))


def small_demo(site):
    """For a page that quotes no figures."""
    with patch.object(demo_data, "CUSTOMERS", 32):
        demo(site)


def churn(site):
    """The model that predict.md trains, by a quicker algorithm."""
    small_demo(site)
    Model(site, "churn", dataset="demo", root="customer", target="outcome", as_of="reviewed").train()


def bank(site):
    Shop(site, "bank").create(**{name: as_csv(rows) for name, rows in bank_tables().items()})


def risk(site):
    """The bank and its model, with a loan that came after the training."""
    bank(site)
    Model(site, "risk", dataset="bank", root="loan", target="status", as_of="date", algorithm="auto").train()
    accepted(Shop(site, "bank").upsert("loan", [{"loan_id": 5000, "account_id": 1, "date": "1998-12-01"}]))


def basket_shop(site):
    baskets.open_baskets(site, baskets.tables(customers=12, days=100))


def everything_for_the_commands(site):
    risk(site)
    small_demo(site)
    Shop(site, "musk").create(molecule=csv("id,weight,musk", [(n, n % 2 * 9 + n % 7, n % 2) for n in range(40)]))
    orders = parquet({"order_id": [1, 2, 3], "customer_id": [1, 1, 2]})
    write({"exports/customer.csv": CUSTOMERS, "customer.csv": CUSTOMERS, "order.parquet": orders})
    write({"shop.sql": CUSTOMER_DDL, "new.csv": "account_id,date,amount\n19,1999-01-04,90000\n"})
