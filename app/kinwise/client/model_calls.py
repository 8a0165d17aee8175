"""The Python client's calls that make, judge and move models."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from shutil import copyfile
from typing import Any, Literal, TypedDict, Unpack

from kinwise.client.routes import follow_job, path_of, start_job
from kinwise.client.session import File, Progress, Session, Where, reporting
from kinwise.client.sources import local_files
from kinwise.client.uploads import keys_of, scratch
from kinwise.frames import jsonable
from kinwise_schemas.evaluations import Evaluation, Folds
from kinwise_schemas.models import (
    Algorithm,
    Cutoffs,
    EventTarget,
    ListTarget,
    Model,
    ModelPlan,
    Params,
    Place,
    Task,
    WeightedPlace,
)

Target = str | EventTarget | ListTarget | Mapping[str, Any] | None


class Options(TypedDict, total=False):
    """The other fields of `kinwise_schemas.models.QuestionOptions`."""

    cutoffs: Cutoffs | Mapping[str, Any] | None
    where: Where
    task: Task | None
    as_of: str | Literal[False] | None
    known_after: str | None
    window: str | None
    max_depth: int
    ignore: Sequence[str | Place | Mapping[str, Any]]
    weights: Sequence[WeightedPlace | Mapping[str, Any]]
    positive: str | int | float | bool | None
    threshold: float | None
    train_keys: Any
    seed: int
    algorithm: Algorithm
    params: Params | Mapping[str, Any]


class ModelCalls(Session):
    def plan(self, *, dataset: str, root: str, target: Target = None, **options: Unpack[Options]) -> ModelPlan:
        """What a model would see, and its warnings, without training it."""
        question = _question(dataset, root, target, options)
        return ModelPlan.model_validate(self.request("POST", "model-plans", json=question))

    def train(
        self,
        model: str,
        *,
        dataset: str,
        root: str,
        target: Target = None,
        replace: bool = False,
        progress: Progress = True,
        **options: Unpack[Options],
    ) -> Model:
        """Train a model, and wait for it. `target` is a column of `root`, a question about the future, or a list.

        An interrupt cancels the training.
        """
        question = {**_question(dataset, root, target, options), "name": model}
        queued = start_job(self._connection, "models", params={"replace": replace}, json=jsonable(question))
        return Model.model_validate(self._await_job(queued, path_of("models", model), progress))

    def evaluate(
        self,
        *,
        dataset: str,
        root: str,
        target: Target,
        cv: Folds | Mapping[str, Any] | None = None,
        progress: Progress = True,
        **options: Unpack[Options],
    ) -> Evaluation:
        """Cross-validate a way to learn, and wait for its scores."""
        question = _question(dataset, root, target, options) | {"cv": cv}
        queued = start_job(self._connection, "evaluations", json=jsonable(question))
        return Evaluation.model_validate(self._await_job(queued, path_of("evaluations", queued["id"]), progress))

    def models(self, dataset: str | None = None) -> list[Model]:
        """All models, or those of one dataset, by name."""
        return list(map(Model.model_validate, self._all_pages("models", dataset=dataset)["items"]))

    def model(self, model: str) -> Model:
        """Its status, metrics, parameters and warnings."""
        return Model.model_validate(self.request("GET", path_of("models", model)))

    def export_model(self, model: str, file: File) -> None:
        """Write a model as one self-contained file. It holds real rows."""
        # A refusal must not empty the file that is there.
        with scratch() as folder:
            with (folder / "model").open("wb") as copy:
                self._connection.download("GET", path_of("models", model, "export"), copy, "application/octet-stream")
            copyfile(folder / "model", file)

    def import_model(self, model: str, file: File, *, dataset: str | None = None, replace: bool = False) -> Model:
        """Import an exported model that you trust. Without a `dataset`, it predicts whole nested examples only."""
        with local_files(), Path(file).open("rb") as content:
            reply = self._connection.call(
                "POST",
                "model-imports",
                params={"replace": replace},
                data={"name": model, "dataset": dataset or ""},
                files={"file": ("model.kinwise", content)},
            )
        return Model.model_validate(reply)

    def delete_model(self, model: str) -> None:
        """Delete a model with all its versions, and stop its training."""
        self.request("DELETE", path_of("models", model))

    def _await_job(self, queued: dict[str, Any], path: str, progress: Progress) -> dict[str, Any]:
        with reporting(progress) as report:
            finished = follow_job(self._connection, queued, path, report)
            report("Done", 1, 1)
        return finished


def _question(dataset: str, root: str, target: Target, options: Options) -> dict[str, Any]:
    question: dict[str, Any] = {"dataset": dataset, "root": root, "target": target, **options}
    if question.get("train_keys") is not None:
        question["train_keys"] = keys_of(question["train_keys"])
    return question
