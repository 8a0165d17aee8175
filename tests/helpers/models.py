"""A short way to say things to one model over HTTP, and a small shop to ask it about."""

import json

from tests.helpers.datasets import Shop, accepted

ALGORITHMS = ("knn", "auto", "snn", "lfw-rnpc")


class Model:
    def __init__(self, client, name="m", **fields):
        self.client, self.url = client, f"/v1/models/{name}"
        self.fields = {"name": name, "dataset": "shop", "algorithm": "knn"} | fields

    def request(self, query="?wait=120", **fields):
        body = self.fields | fields
        if body["algorithm"] == "lfw-rnpc":
            body = {"params": {"iterations": 3, "z": 0.5}} | body
        return self.client.post(f"/v1/models{query}", json=body)

    def train(self, **fields):
        reply = self.request("?wait=120&replace=true", **fields)
        assert reply.status_code == 201, reply.text
        return reply.json()

    def ask_plan(self, **fields):
        return self.client.post("/v1/model-plans", json=self.fields | fields)

    def plan(self, **fields):
        return accepted(self.ask_plan(**fields))

    def describe(self):
        return accepted(self.client.get(self.url))

    def post(self, route, **body):
        return self.client.post(f"{self.url}/{route}", content=json.dumps(body))

    def get(self, route, where=None, **params):
        return self.client.get(f"{self.url}/{route}", params=params | ({"where": json.dumps(where)} if where else {}))

    def items(self, route, where=None, **params):
        return accepted(self.get(route, where, **params))["items"]

    def predict(self, **body):
        return accepted(self.post("predict", **body))["predictions"]

    def similar(self, **body):
        return accepted(self.post("similar", **body))["neighbors"]

    def distances(self, a, b):
        return accepted(self.post("distances", a=a, b=b))["distances"]

    def example(self, key):
        return accepted(self.get("examples", key=key))

    def answers(self, keys):
        """All that the model says about these rows."""
        return {
            "predict": self.predict(keys=keys),
            "inline": self.predict(examples=[self.example(key) for key in keys]),
            "similar": self.similar(key=keys[0]),
            "distances": self.distances(keys, keys),
            "predictions": self.items("predictions"),
            "prototypes": self.items("prototypes"),
        }


def csv(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n"


def one_table(client, text, key=("id",), *, name="shop", columns=None, **fields):
    """A model, not yet trained, of column `y` of a new dataset's only table, `t`."""
    Shop(client, name).create({"tables": {"t": {"primary_key": list(key), "columns": columns or {}}}}, t=text)
    return Model(client, name, **{"dataset": name, "root": "t", "target": "y"} | fields)


def link(table, column, references, **names):
    return {"table": table, "columns": [column], "references": references, **names}


def keyed(*tables, links=(), **times):
    """The schema of tables that are keyed on `id`. `times` gives the time column of those that have one."""
    declared = {table: {"primary_key": ["id"], "time_column": times.get(table)} for table in tables}
    return {"tables": declared, "foreign_keys": list(links)}


def open_shop(client):
    """24 sales to 6 buyers, each with 2 visits. Every third sale is `bad`, and has a larger `price`."""
    sales = [
        (n, n % 6 + 1, f"2024-02-{n:02}", n + (40 if n % 3 == 0 else 0), "bad" if n % 3 == 0 else "good")
        for n in range(1, 25)
    ]
    links = [link("sale", "buyer_id", "buyer"), link("visit", "buyer_id", "buyer")]
    shop = Shop(client)
    shop.create(
        keyed("sale", "buyer", "visit", links=links, sale="day", visit="at"),
        sale=csv("id,buyer_id,day,price,status", sales),
        buyer=csv("id,town,age", [(n, ("Lyon", "Nice")[n % 2], 20 + 7 * n) for n in range(1, 7)]),
        visit=csv("id,buyer_id,at,pages", [(n, n % 6 + 1, f"2024-01-{n:02}", n * n % 11) for n in range(1, 13)]),
    )
    return shop


def sales_model(client, name="m", **fields):
    return Model(client, name, **{"root": "sale", "target": "status", "as_of": "day"} | fields)


def ended(client, job):
    return accepted(client.get(f"/v1/jobs/{job}?wait=120"))


def warned(described):
    return {warning["code"] for warning in described["warnings"]}


def condition(column, op, value=None):
    return [{"column": column, "op": op, "value": value}]
