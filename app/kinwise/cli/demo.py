"""The demo: a tour of the real service over HTTP, as any client would make it."""

import json
import shlex
from collections.abc import Iterable
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from kinwise.cli import demo_data
from kinwise.cli.server import running
from kinwise.cli.show.explanations import evidence_text, precedent_lines, reason_lines
from kinwise.client.connection import Connection, connect
from kinwise.errors import Conflict
from kinwise.services.datasets import Upload
from kinwise.services.service import Service
from kinwise.settings import Settings
from kinwise_schemas.datasets import DatasetSchema

ALGORITHMS = ("lfw-rnpc", "snn")
SHOWN = 5


def run_demo(settings: Settings) -> None:
    """Serve a temporary directory on a free loopback port, for as long as the tour takes."""
    with TemporaryDirectory(prefix="kinwise-demo-") as directory:
        private = {"host": "127.0.0.1", "port": 0, "data_dir": Path(directory), "api_key": None, "read_key": None}
        with running(settings.model_copy(update=private)) as server, connect(server.url) as connection:
            Tour(connection, Console(highlight=False, markup=False)).run()


def load_demo(service: Service) -> None:
    """Store the demo's dataset, unless one already has its name."""
    uploads = [Upload(name, BytesIO(content)) for name, content in demo_data.files().items()]
    with suppress(Conflict):
        service.datasets.create(demo_data.NAME, uploads, DatasetSchema.model_validate(demo_data.SCHEMA))


def commands_to_try(url: str, *, needs_key: bool) -> str:
    """Shell commands that train a model of the demo's data, and ask it for a prediction."""
    curl = 'curl -H "Authorization: Bearer $KINWISE_API_KEY"' if needs_key else "curl"
    requests = {
        "models?wait=120&replace=true": {"name": "churn"} | demo_data.MODEL,
        "models/churn/predict": {"keys": [1, 2, 3]},
    }
    return "\n".join(
        f"  {curl} {shlex.quote(f'{url}/v1/{path}')} -d {shlex.quote(json.dumps(body))}"
        for path, body in requests.items()
    )


class Tour:
    """The demo's steps. Each model of who leaves is named after its algorithm."""

    def __init__(self, connection: Connection, console: Console) -> None:
        self._call = connection.call
        self._console = console

    def run(self) -> None:
        self._console.print(
            "Which customers of an invented shop leave? Their own columns do not say.\n"
            "The related tables do: those who leave had slow deliveries, and returned more."
        )
        self._upload()
        self._train()
        self._predict()
        self._explain()
        self._neighbours()
        self._prototypes()
        self._future()
        self._console.print("\nTo query this data yourself: kinwise serve --demo")

    def _upload(self) -> None:
        files = [("files", file) for file in demo_data.files().items()]
        form = {"name": demo_data.NAME, "schema": json.dumps(demo_data.SCHEMA)}
        tables = self._call("POST", "datasets", data=form, files=files)["tables"]
        rows = [(name, table["rows"], ", ".join(table["columns"])) for name, table in tables.items()]
        self._show("Tables", "POST /v1/datasets", ["table", "rows", "columns"], rows)

    def _train(self) -> None:
        rows = []
        for name in ALGORITHMS:
            with self._console.status(f"Training {name}. The first run also compiles the kernels."):
                request = demo_data.MODEL | {"name": name, "algorithm": name}
                model = self._call("POST", "models?wait=3600", json=request)
            rows.append((name, f"{model['metrics']['accuracy']:.1%}", f"{model['baseline']['accuracy']:.1%}"))
        self._show("Held-out accuracy", "POST /v1/models", ["algorithm", "accuracy", "baseline"], rows)

    def _predict(self) -> None:
        customers = self._call("GET", f"datasets/{demo_data.NAME}/tables/customer/rows?limit={SHOWN}")["items"]
        keys = [customer["customer_id"] for customer in customers]
        rows = [[customer["customer_id"], customer["outcome"]] for customer in customers]
        for name in ALGORITHMS:
            predictions = self._call("POST", f"models/{name}/predict", json={"keys": keys})["predictions"]
            for row, found in zip(rows, predictions, strict=True):
                row.append(f"{found['prediction']} ({found['probabilities'][found['prediction']]:.0%})")
        self._show("Predictions", "POST /v1/models/{name}/predict", ["customer", "actual", *ALGORITHMS], rows)

    def _explain(self) -> None:
        query = {"sort": "-_probability_leaves", "limit": 1, "explain": True}
        (found,) = self._call("GET", "models/snn/predictions", params=query)["items"]
        why, route = found["explanation"], "GET /v1/models/snn/predictions?explain=true"
        title = f"Why customer {found['key']} {why['for']} ({why['score']:.0%})"
        self._show(title, route, ["reason", "effect"], [line[:2] for line in reason_lines(found)])
        self._show("Its precedents", "", ["", "customer", "outcome", "similarity", "alike in"], precedent_lines(why))
        self._console.print(evidence_text(why["evidence"]))

    def _neighbours(self) -> None:
        neighbors = self._call("POST", "models/snn/similar", json={"key": 1, "k": SHOWN})["neighbors"]
        rows = [(found["key"], f"{found['similarity']:.3f}", found["row"]["outcome"]) for found in neighbors]
        headings = ["customer", "similarity", "outcome"]
        self._show("Neighbours of customer 1", "POST /v1/models/snn/similar", headings, rows)

    def _prototypes(self) -> None:
        largest = self._call("GET", f"models/lfw-rnpc/prototypes?limit={SHOWN}")["items"]
        rows = [(one["key"], one["label"], one["size"], f"{one['purity']:.0%}", _heaviest(one)) for one in largest]
        headings = ["customer", "label", "size", "purity", "heaviest attribute"]
        self._show("Prototypes", "GET /v1/models/lfw-rnpc/prototypes", headings, rows)

    def _future(self) -> None:
        with self._console.status("Training on what each customer did after each quarter's start."):
            request = demo_data.FUTURE_MODEL | {"name": "again", "algorithm": "snn"}
            model = self._call("POST", "models?wait=3600", json=request)
        query = {"sort": "_probability_true", "limit": SHOWN}
        items = self._call("GET", "models/again/predictions", params=query)["items"]
        rows = [(found["key"], found["at"], f"{found['probabilities']['true']:.0%}") for found in items]
        title = "Least likely to buy in the next 90 days"
        self._show(title, "GET /v1/models/again/predictions", ["customer", "from", "will buy"], rows)
        self._console.print(f"No column holds that answer. On later quarters, AUC is {model['metrics']['auc']:.2f}.")

    def _show(self, title: str, route: str, headings: list[str], rows: Iterable[Iterable[object]]) -> None:
        table = Table(*headings, box=box.SIMPLE_HEAD, show_edge=False)
        for row in rows:
            table.add_row(*map(str, row))
        self._console.print(Text.assemble("\n", (title, "bold"), "  ", (route, "dim")), table)


def _heaviest(prototype: dict[str, Any]) -> str:
    weights = prototype["weights"]
    if len({entry["weight"] for entry in weights}) < 2:
        return "all weigh the same"
    return str(max(weights, key=lambda entry: entry["weight"])["name"])
