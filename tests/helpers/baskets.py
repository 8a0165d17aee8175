"""A small shop whose customers have habits and tastes, and the question of what each will buy."""

from datetime import datetime, timedelta
from random import Random

from tests.helpers.datasets import Shop, accepted
from tests.helpers.models import Model, condition, csv, keyed, link

START = datetime(2024, 1, 1)
NEXT = {"path": ["order", "line", "product"], "aggregate": "list", "within": "30d", "where": condition("units", ">", 0)}
HEADERS = {
    "customer": "id,town,age",
    "product": "id,launched,shelf,name,price",
    "order": "id,customer_id,at",
    "line": "id,order_id,product_id,units",
}
LINKS = [
    link("order", "customer_id", "customer"),
    link("line", "order_id", "order"),
    link("line", "product_id", "product"),
]
SCHEMA = keyed(*HEADERS, links=LINKS, order="at", product="launched")
SCHEMA["tables"]["product"]["columns"] = {"name": {"kind": "text"}}
SHELVES = ("tea", "toys", "tools", "soap")
PRODUCTS = 48
# The last product is launched on this day.
LATE = 150


def moment(day):
    return (START + timedelta(days=day)).isoformat(timespec="seconds")


def tables(customers=60, days=200, seed=0):
    """Each customer keeps to one shelf, and to two favourites there. The last one has bought nothing."""
    rng = Random(seed)
    products = [
        [f"p{n:02}", moment(LATE if n == PRODUCTS - 1 else -9), SHELVES[n % 4], f"{SHELVES[n % 4]} no {n}", n % 7 + 1.5]
        for n in range(PRODUCTS - (days < LATE))
    ]
    orders, lines = [], []
    for who in range(1, customers):
        shelf = range(who % 4, PRODUCTS, 4)
        favourites = rng.sample(shelf, 2)
        for day in sorted(rng.uniform(0, days) for _ in range(rng.randint(3, 12))):
            orders.append([len(orders) + 1, who, moment(day)])
            for n in (rng.choice(favourites), rng.choice(shelf), rng.choice([*shelf, rng.randrange(PRODUCTS)])):
                if n < PRODUCTS - 1 or day > LATE:
                    lines.append([len(lines) + 1, len(orders), f"p{n:02}", rng.choice([1, 2, 3, 4, 5, 6, -1])])
    people = [[who, ("Ayr", "Bath", "Cork", "Deal")[who % 4], 20 + who % 37] for who in range(1, customers + 1)]
    return {"customer": people, "product": products, "order": orders, "line": lines}


def purchases(rows, start="", stop="9"):
    """(customer, product, time) of each line that NEXT counts, from `start` to just before `stop`."""
    orders = {number: (who, at) for number, who, at in rows["order"]}
    found = [(orders[order][0], product, orders[order][1]) for _, order, product, units in rows["line"] if units > 0]
    return [each for each in found if start <= each[2] < stop]


def open_baskets(client, rows, name="shop"):
    shop = Shop(client, name)
    shop.create(SCHEMA, **{table: csv(HEADERS[table], each) for table, each in rows.items()})
    return shop


class Recommender(Model):
    def lists(self, keys, **body):
        return [each["items"] for each in accepted(self.post("recommend", keys=keys, **body))["recommendations"]]

    def audience(self, key, **body):
        return accepted(self.post("audience", keys=[key], **body))["audiences"][0]["rows"]


def recommender(client, name="m", **fields):
    return Recommender(client, name, **{"root": "customer", "target": NEXT, "algorithm": "auto"} | fields)


def keys_in(entries):
    return [entry["key"] for entry in entries]
