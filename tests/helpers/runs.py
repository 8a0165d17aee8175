"""A model's runs over HTTP."""

from io import BytesIO

from pyarrow import parquet

from tests.helpers.datasets import accepted


def run(model, **body):
    reply = model.client.post(f"{model.url}/runs?wait=120", json=body)
    assert reply.status_code == 201, reply.text
    return reply.json()


def retrain(model, **body):
    return accepted(model.client.post(f"{model.url}/retrain?wait=120", json=body))


def file_of(model, route, **params):
    reply = model.get(route, format="parquet", **params)
    assert reply.is_success, reply.text
    return parquet.read_table(BytesIO(reply.content))


def stored_files(client):
    return sorted((client.app.state.service.settings.data_dir / "runs").iterdir())
