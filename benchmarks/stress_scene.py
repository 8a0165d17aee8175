"""What the stress run asks and changes, and the right answers, which are learnt while the server is quiet.

There are three models, each on a dataset of its name. `swapped` is replaced and retrained, `edited` has its rows
changed, and `fleeting` is uploaded, trained and deleted.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.errors import BenchmarkError
from benchmarks.generated import own_sets
from benchmarks.server import WAIT_SECONDS, Server

_EVENTS = 10
_NAMES = ("swapped", "edited", "fleeting")
_ABSENT = {"unknown_model", "unknown_dataset", "model_not_ready"}


def _unversioned(reply: dict[str, Any]) -> dict[str, Any]:
    """Each retraining of one state gives the same answers under another number."""
    return {name: value for name, value in reply.items() if name != "version"}


@dataclass
class Question:
    """`answers` has the right one for each state of the `subject`. A list's items vary, so it has none."""

    subject: str
    path: str
    body: dict[str, Any] | None = None
    answers: dict[int, Any] = field(default_factory=dict)

    @property
    def method(self) -> str:
        return "POST" if self.body else "GET"


def _questions(name: str) -> list[Question]:
    model = f"models/{name}"
    return [
        Question(name, f"{model}/predict", {"keys": [1, 2, 3]}),
        Question(name, f"{model}/predict", {"keys": [2], "set": {"x": 1.5}}),
        Question(name, f"{model}/predict", {"keys": [1], "explain": True}),
        Question(name, f"{model}/similar", {"key": 1, "k": 5}),
        Question(name, f"{model}/predictions?limit=20&sort=-_probability"),
        Question(name, f"datasets/{name}/tables/event/rows?limit=30&sort=event_id"),
    ]


class Scene:
    def __init__(self, server: Server, folder: Path, items: int) -> None:
        self._data = {name: own_sets(folder / name, np.full(items, _EVENTS)).data for name in _NAMES}
        self._versions, self._edits = cycle((0, 1)), cycle((0, 1))
        self.questions = [question for name in _NAMES for question in _questions(name)]
        self.questions += [Question("", path) for path in ("datasets", "models", "jobs", "evaluations")]
        self.changes: dict[str, Callable[[Server], None]] = {
            "replace, retrain and run": self._swap,
            "change rows": self._edit,
            "upload, train and delete": self._come_and_go,
            "evaluate and delete": self._evaluate,
        }
        for name in _NAMES:
            self._create(server, name)
        self._learn(server, "fleeting", 0)
        server.call("DELETE", "datasets/fleeting?cascade=true")
        for state in (0, 1):
            self._train(server, "swapped", state)
            self._learn(server, "swapped", state)
            self._write_rows(server, state)
            self._learn(server, "edited", state)

    def check(self, server: Server, question: Question, state: int | None = None) -> float:
        """Raise unless the answer is that of the `state`, or with none, of any. Returns the seconds that it took."""
        start = time.perf_counter()
        reply = server.http.request(question.method, f"/v1/{question.path}", json=question.body)
        seconds = time.perf_counter() - start
        known = list(question.answers.values()) if state is None else [question.answers[state]]
        if reply.status_code in (404, 409):
            right = question.subject == "fleeting" and state is None and reply.json()["code"] in _ABSENT
        else:
            answer = _unversioned(reply.json()) if reply.status_code == 200 else {}
            right = answer in known if known else "items" in answer
        if not right:
            raise BenchmarkError(f"{question.path} {question.body} answered {reply.status_code}: {reply.text[:300]}")
        return seconds

    def settle(self, server: Server) -> None:
        """Run one job alone. A server hands freed memory back after each, so it then holds only what it keeps."""
        self._evaluate(server, WAIT_SECONDS)

    def _about(self, name: str) -> list[Question]:
        return [question for question in self.questions if question.subject == name]

    def _learn(self, server: Server, name: str, state: int) -> None:
        for question in self._about(name):
            question.answers[state] = _unversioned(server.call(question.method, question.path, json=question.body))

    def _confirm(self, server: Server, name: str, state: int) -> None:
        """Whoever was told that a change is made must see it."""
        self.check(server, self._about(name)[0], state)

    def _create(self, server: Server, name: str) -> None:
        server.upload(self._data[name])
        self._train(server, name, 1)

    def _train(self, server: Server, name: str, version: int) -> None:
        server.train(_request(name, ("auto", "knn")[version]) | {"name": name})

    def _write_rows(self, server: Server, state: int) -> None:
        rows = [{"event_id": n + 1, "amount": (-2.5, 2.5)[state]} for n in range(3 * _EVENTS)]
        server.call("POST", "datasets/edited/tables/event/rows", json=rows)

    def _swap(self, server: Server) -> None:
        self._train(server, "swapped", version := next(self._versions))
        self._confirm(server, "swapped", version)
        server.call("POST", f"models/swapped/retrain?wait={WAIT_SECONDS}", json={"force": True})
        self._confirm(server, "swapped", version)
        run = server.call("POST", f"models/swapped/runs?wait={WAIT_SECONDS}")
        server.call("DELETE", f"models/swapped/runs/{run['id']}")

    def _edit(self, server: Server) -> None:
        self._write_rows(server, state := next(self._edits))
        self._confirm(server, "edited", state)

    def _come_and_go(self, server: Server) -> None:
        try:
            self._create(server, "fleeting")
            self._confirm(server, "fleeting", 0)
            # The deletion then meets a training as well as the queries.
            server.call("POST", "models/fleeting/retrain", json={"force": True})
        finally:
            server.call("DELETE", "datasets/fleeting?cascade=true")

    def _evaluate(self, server: Server, wait: int = 2) -> None:
        evaluation = server.call("POST", f"evaluations?wait={wait}", json=_request("edited", "knn"))
        server.call("DELETE", f"evaluations/{evaluation['id']}")


def _request(dataset: str, algorithm: str) -> dict[str, Any]:
    return {"dataset": dataset, "root": "item", "target": "outcome", "as_of": False, "algorithm": algorithm}
