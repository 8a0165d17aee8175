"""A method's scores on a set's given folds, under the papers' names, and how a server is asked for them."""

from dataclasses import dataclass
from typing import Any

from benchmarks.errors import BenchmarkError
from benchmarks.server import WAIT_SECONDS, Server
from benchmarks.sets import DataSet

Measures = dict[str, float]


@dataclass(frozen=True)
class Scores:
    """`overall` pools each repeat's predictions, then averages the repeats. `folds` is keyed by repeat and fold."""

    overall: Measures
    folds: dict[tuple[int, int], Measures]


def given_folds(data: DataSet, quick: bool) -> list[dict[str, int]]:
    if not (repeats := data.folds()):
        raise BenchmarkError(f"{data.folder / 'folds.txt'} is missing. The papers' experiments need given folds.")
    return repeats[:1] if quick else repeats


def evaluate(server: Server, data: DataSet, repeats: list[dict[str, int]], **fields: Any) -> Scores:
    reply = evaluation(server, data, repeats, **fields)
    folds = {(fold["repeat"], fold["fold"]): _measures(fold["metrics"]) for fold in reply["folds"]}
    return Scores(_measures(reply["metrics"]), folds)


def evaluation(server: Server, data: DataSet, repeats: list[dict[str, int]], **fields: Any) -> Any:
    """Evaluate the set's task, with further `fields` of a model, on a server that holds the set."""
    assignments = [[{"key": key, "fold": fold} for key, fold in repeat.items()] for repeat in repeats]
    request = data.model | fields | {"dataset": data.name, "cv": {"assignments": assignments}}
    reply = server.call("POST", f"evaluations?wait={WAIT_SECONDS}", json=request)
    if reply["status"] != "ready":
        raise BenchmarkError(f"The evaluation on {data.name} is {reply['status']} after {WAIT_SECONDS} s.")
    return reply


def spell(measure: str, value: float, extra_digits: int = 0) -> str:
    return f"{value:.{3 + extra_digits}f}" if measure == "MSE" else f"{value:.{1 + extra_digits}f} %"


def _measures(metrics: dict[str, float]) -> Measures:
    if metrics.get("accuracy") is None:
        return {"MSE": metrics["mse"]}
    accuracy = 100 * metrics["accuracy"]
    return {"accuracy": accuracy, "error": 100 - accuracy, "MSE": metrics["brier"]}
