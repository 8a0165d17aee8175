"""Customers with orders, lines and products, at any size."""

from random import Random

from tests.helpers.datasets import Shop
from tests.helpers.models import csv, keyed, link

TOWNS = ("Lyon", "Nice", "Metz")
PRODUCTS = 60


def day(rng):
    return f"2024-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"


def customer(rng, key):
    age = rng.randint(18, 80)
    return {"id": key, "town": rng.choice(TOWNS), "age": age, "y": "yes" if age + rng.gauss(0, 10) > 50 else "no"}


def order(rng, key, customers):
    return {"id": key, "customer_id": rng.choice(customers), "day": day(rng), "total": rng.randint(1, 9999) / 100}


def line(rng, key, orders):
    return {"id": key, "order_id": rng.choice(orders), "product_id": rng.randint(1, PRODUCTS), "n": rng.randint(1, 9)}


def product(rng, key):
    return {"id": key, "name": f"thing {key}", "price": rng.randint(1, 999)}


def open_orders(client, count, *, keyless=False):
    """Customers have even keys, in no order. Buying product 1 makes `y` "yes". The last order ends the year."""
    rng = Random(0)
    keys = rng.sample(range(2, 2 * count + 2, 2), count)
    tables = {
        "customer": [customer(rng, key) for key in keys],
        "order": [order(rng, key, keys) for key in range(1, 3 * count)],
        "line": [line(rng, key, range(1, 3 * count)) for key in range(1, 6 * count)],
        "product": [product(rng, key) for key in range(1, PRODUCTS + 1)],
    }
    tables["order"].append({"id": 0, "customer_id": 0, "day": "2024-12-31", "total": 1})
    buyers = {tables["order"][each["order_id"] - 1]["customer_id"] for each in tables["line"] if each["product_id"] < 3}
    for each in tables["customer"]:
        each["y"] = "yes" if each["id"] in buyers else each["y"]
    links = [link("order", "customer_id", "customer"), link("line", "order_id", "order")]
    schema = keyed(*tables, links=[*links, link("line", "product_id", "product")], order="day")
    if keyless:
        schema["tables"]["line"]["primary_key"] = []
    shop = Shop(client)
    shop.create(schema, **{name: csv(",".join(rows[0]), map(dict.values, rows)) for name, rows in tables.items()})
    return shop
