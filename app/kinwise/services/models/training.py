"""Training a model: the request, which is checked at once and queued, and its job."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar
from uuid import uuid4

from kinwise.engine.arrays import indices
from kinwise.errors import Conflict
from kinwise.examples.choices.study import ChoiceStudy, study_choices
from kinwise.examples.fetch.roots import fingerprints
from kinwise.examples.parameters import check_encoder, check_texts
from kinwise.examples.study import Study, examine, prepare
from kinwise.learn.drift import learn_reference
from kinwise.learn.explain.background import learn_background
from kinwise.learn.explain.cases import learn_cases
from kinwise.learn.explain.maps import draw_map
from kinwise.learn.explain.parts import learn_matcher
from kinwise.learn.protocol import Training
from kinwise.model.known_levels import set_levels
from kinwise.model.stored import Stored
from kinwise.model.trained import Trained
from kinwise.services.attributes import inputs_of
from kinwise.services.datasets import Datasets
from kinwise.services.jobs.live_job import Cancelled, LiveJob, Report
from kinwise.services.jobs.queue import Jobs
from kinwise.services.models.learning import Learnt, learn
from kinwise.services.models.preview import input_warnings, plan_model
from kinwise.services.models.recommenders import plan_recommender, train_recommender
from kinwise.services.models.registry import Models
from kinwise.services.models.retraining import renewed
from kinwise.services.models.segments import SegmentNames
from kinwise.services.models.staleness import without_dataset
from kinwise.services.models.versions import next_version, retrainable
from kinwise.settings import Settings
from kinwise.storage.catalog import Catalog, ModelRecord, now
from kinwise.tables.keys import Key
from kinwise.tables.rows import rows_by_key
from kinwise.tables.snapshots import NO_DATASET, Snapshot
from kinwise_schemas.models import Findings, ListTarget, Model, ModelPlan, ModelRequest, Question

AnyStudy = Study | ChoiceStudy
S = TypeVar("S", Study, ChoiceStudy)


@dataclass(frozen=True)
class Kind(Generic[S]):
    """All that differs between the kinds of model, from a question to what is stored.

    `prepare` is given the class of interest of the model that is to be replaced. `check` may wait, so nothing is held.
    """

    plan: Callable[[Snapshot, Question, int], ModelPlan]
    prepare: Callable[[Snapshot, Question, int, str | None], S]
    train: Callable[[Snapshot, S, Report], tuple[Stored, Findings]]
    check: Callable[[S], None] = lambda _: None


def _kind_of(question: Question) -> Kind[Any]:
    if isinstance(question.target, ListTarget):
        return Kind(
            lambda *asked: plan_recommender(study_choices(*asked)),
            lambda snapshot, question, max_cells, _: study_choices(snapshot, question, max_cells),
            train_recommender,
        )
    return Kind(
        _plan,
        lambda snapshot, question, max_cells, positive: prepare(snapshot, question, max_cells, positive=positive),
        _train,
        lambda study: check_encoder(study.params, study.plan.root.node()),
    )


class Trainings:
    """A job's arguments are the `uid` of the record that holds its request, and whether it is trained `again`."""

    def __init__(self, settings: Settings, catalog: Catalog, datasets: Datasets, jobs: Jobs, models: Models) -> None:
        self._max_cells, self._catalog, self._datasets = settings.max_forest_cells, catalog, datasets
        self._jobs, self._models = jobs, models
        jobs.handlers["training"] = self

    def plan(self, question: Question) -> ModelPlan:
        with self._datasets.read(question.dataset) as snapshot:
            return _kind_of(question).plan(snapshot, question, self._max_cells)

    def start(self, request: ModelRequest, *, replace: bool = False) -> Model:
        with self._datasets.read(request.dataset) as snapshot:
            study = _kind_of(request).prepare(snapshot, request, self._max_cells, None)
        return self._queue(request, study, replace=replace)

    def retrain(self, name: str) -> Model:
        """Queue the model's own request again, even if its first training failed."""
        with self._catalog.transaction() as session:
            old = retrainable(session, name)
        if old.dataset == NO_DATASET:
            raise without_dataset(name)
        stored = self._models.describe(old)
        with self._datasets.read(old.dataset) as snapshot:
            study = self._prepare(snapshot, stored, again=True)
        return self._queue(ModelRequest.model_validate(stored.request), study, replace=True, earlier=old.uid)

    def work(self, job: LiveJob) -> None:
        """Train a model, from its stored request to the version that serves."""
        record = self._record(job)
        queued = self._models.describe(record)
        with self._datasets.read(record.dataset) as snapshot:
            study = job.prepared and job.prepared.resumed(snapshot)
            study = study or self._prepare(snapshot, queued, again=job.arguments["again"])
            model, findings = _kind_of(study.question).train(snapshot, study, job.report)
        job.report(0.97, "Saving the model")
        if isinstance(model, Trained):
            findings.segments, lost = SegmentNames(self._catalog, self._models).carried_over(record.name, model)
            findings.warnings.extend(lost)
        self._models.publish(job, record, _described(queued, study, model, findings), model)

    def clean_up(self, job: LiveJob) -> None:
        self._models.tidy(job.arguments["uid"])

    def _prepare(self, snapshot: Snapshot, stored: Model, *, again: bool) -> AnyStudy:
        """The study of a stored request. To train it `again`, it keeps its class of interest and is `renewed`."""
        request = ModelRequest.model_validate(stored.request)
        if not again:
            return _kind_of(request).prepare(snapshot, request, self._max_cells, None)
        deleted: list[Key] = []
        if request.train_keys and not snapshot.layout.table(request.root).primary_key:
            with suppress(Conflict):
                deleted = self._models.deleted_in(stored.name, snapshot).keys
        request, warnings = renewed(request, snapshot, deleted)
        study: AnyStudy = _kind_of(request).prepare(snapshot, request, self._max_cells, stored.positive)
        return replace(study, warnings=[*warnings, *study.warnings])

    def _queue(self, request: ModelRequest, study: AnyStudy, *, replace: bool, earlier: str | None = None) -> Model:
        """Store the model's record and its job. In retraining, the version `earlier` must still be there."""
        _kind_of(request).check(study)
        name = request.name
        record = ModelRecord(uid=uuid4().hex, name=name, dataset=request.dataset, created_at=now())
        record.description = study.setup.model_dump(mode="json") | {
            "request": request.model_dump(mode="json", exclude_unset=True),
            "warnings": [warning.model_dump() for warning in study.warnings],
        }
        arguments = {"uid": record.uid, "again": earlier is not None}
        with self._jobs.submit("training", f"/v1/models/{name}", arguments, study) as (session, record.job):
            if earlier and retrainable(session, name).uid != earlier:
                raise Conflict(f"Model {name!r} was just trained anew.", code="already_training", model=name)
            record.version = next_version(session, name, request.dataset, replace)
            session.add(record)
        return self._models.describe(record)

    def _record(self, job: LiveJob) -> ModelRecord:
        with self._catalog.transaction() as session:
            if (record := session.get(ModelRecord, job.arguments["uid"])) is None:
                raise Cancelled
            return record


def _plan(snapshot: Snapshot, question: Question, max_cells: int) -> ModelPlan:
    study = examine(snapshot, question, max_cells)
    check_texts(study.params, study.plan.root.node())
    return plan_model(study)


def _train(snapshot: Snapshot, study: Study, report: Report) -> tuple[Trained, Findings]:
    report(0.02, "Reading the related rows")
    training, warnings = study.fetch()
    report(0.1, "Learning")
    learnt = learn(study, training, report)
    report(0.93, "Preparing the explanations")
    model = _assemble(snapshot, study, training, learnt)
    encoders = model.predictor.encoders if model.predictor else [model.measure.encoder]
    warnings += [*input_warnings(study, training, list(encoders)), *learnt.findings.warnings]
    return model, learnt.findings.model_copy(update={"inputs": inputs_of(learnt.measure.encoder), "warnings": warnings})


def _assemble(snapshot: Snapshot, study: Study, training: Training, learnt: Learnt) -> Trained:
    """The model, with all that it needs to answer and explain itself after the tables have changed."""
    root, predictor = snapshot.layout.table(study.question.root), learnt.predictor
    prototypes = indices([]) if learnt.prototypes is None else learnt.prototypes.positions
    return Trained(
        plan=study.plan,
        outcome=learnt.outcome,
        keys=tuple(study.keys),
        targets=learnt.targets,
        cutoffs=study.cutoffs,
        fingerprints=None if root.primary_key else fingerprints(study.tables, study.plan, study.keys),
        measure=learnt.measure,
        predictor=predictor,
        prototypes=learnt.prototypes,
        prototype_rows=tuple(row or {} for row in rows_by_key(snapshot, root, [study.keys[at] for at in prototypes])),
        held_out=learnt.held_out,
        importances=learnt.importances,
        traits=learnt.traits,
        matcher=learn_matcher(learnt.measure, training, study.params),
        map=draw_map(learnt.measure, training, prototypes),
        background=learn_background(predictor, replace(training, targets=learnt.targets)) if predictor else None,
        cases=learn_cases(predictor.scorer, training) if predictor else None,
        reference=learn_reference(training),
        set_levels=tuple(set_levels(training.forest)),
        end=training.forest.end,
    )


def _described(queued: Model, study: AnyStudy, model: Stored, findings: Findings) -> Model:
    """The description of the ready model. The study may be of later data than the one that was queued."""
    ready = {
        "status": "ready",
        "request": study.question.model_dump(mode="json", exclude_unset=True),
        "classes": list(model.classes) or None,
    }
    return Model.model_validate(dict(queued) | dict(study.setup) | dict(findings) | ready)
