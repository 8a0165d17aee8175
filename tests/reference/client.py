"""The reference's data and requests, sent to the product over HTTP."""

import csv
import io
import json
from uuid import uuid4


def ok(reply, status=200):
    assert reply.status_code == status, reply.text
    return reply.json()


def as_csv(columns, rows):
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    for row in rows:
        writer.writerow(str(row[name]).lower() if isinstance(row[name], bool) else row[name] for name in columns)
    return text.getvalue().encode()


def upload(client, data):
    """Returns the new dataset's name."""
    files = [("files", (f"{name}.csv", as_csv(data.columns(name), rows))) for name, rows in data.tables.items()]
    form = {"name": uuid4().hex, "schema": json.dumps(data.schema)}
    return ok(client.post("/v1/datasets", data=form, files=files), 201)["name"]


def train(client, dataset, request):
    """Returns the new model's path."""
    name = uuid4().hex
    ok(client.post("/v1/models?wait=300", json=request | {"name": name, "dataset": dataset}), 201)
    return f"/v1/models/{name}"


def distances(client, model, keys):
    return ok(client.post(f"{model}/distances", json={"a": keys, "b": keys}))
