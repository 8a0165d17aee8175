"""Loans whose payments come after them, so that reading every row would read the future."""

from tests.helpers.future import day
from tests.helpers.models import csv, link

LOANS = csv("id,opened,amount,y", [(n, day(10 + n), n * 7 % 11, "ab"[n % 2]) for n in range(12)])
LINKS = [link("payment", "loan_id", "loan")]


def payments(header, days_later=5):
    times = header.count(",") + 1
    return csv(f"id,loan_id,paid,{header}", [(n, n, n % 5, *[day(10 + n + days_later)] * times) for n in range(12)])


def schema_of(*tables, links=LINKS, **declared):
    said = {name: {"primary_key": ["id"]} | declared.get(name, {}) for name in tables}
    return {"tables": said, "foreign_keys": links}
