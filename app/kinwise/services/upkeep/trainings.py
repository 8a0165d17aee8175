"""Training a version: the request, which is checked at once and queued, and its job."""

import logging
from contextlib import suppress
from dataclasses import replace
from uuid import uuid4

from sqlalchemy.exc import DBAPIError

from kinwise.errors import Conflict, KinwiseError
from kinwise.model.stored import Stored
from kinwise.model.trained import Trained
from kinwise.services.datasets import Datasets
from kinwise.services.jobs.live_job import Cancelled, LiveJob, Report
from kinwise.services.jobs.queue import Jobs
from kinwise.services.models.registry import Models
from kinwise.services.models.retraining import renewed
from kinwise.services.models.segments import SegmentNames
from kinwise.services.models.staleness import without_dataset
from kinwise.services.models.training import AnyStudy, Lesson, described_as_ready, kind_of
from kinwise.services.models.versions import next_version, record_of, retrainable, surplus, versions_of
from kinwise.services.upkeep.digests import digest_of
from kinwise.services.upkeep.erasure import Eraser
from kinwise.services.upkeep.exams import Candidate
from kinwise.services.upkeep.judging import Verdict, judge
from kinwise.services.upkeep.succession import Succession
from kinwise.settings import Settings
from kinwise.storage.catalog import Catalog, ModelRecord, now
from kinwise.tables.keys import Key
from kinwise.tables.snapshots import NO_DATASET, Snapshot
from kinwise_schemas.models import Model, ModelPlan, ModelRequest, Question
from kinwise_schemas.versions import RetrainRequest

log = logging.getLogger(__name__)

_REPLACING = RetrainRequest(promote="always", force=True)


class Trainings:
    """A job's arguments are the `uid` of the record that holds its request and, to train it `again`, how."""

    def __init__(self, settings: Settings, catalog: Catalog, datasets: Datasets, jobs: Jobs, models: Models) -> None:
        self._max_cells, self._catalog, self._datasets = settings.max_forest_cells, catalog, datasets
        self._jobs, self._models, self._names = jobs, models, SegmentNames(catalog, models)
        jobs.handlers["training"] = self

    def plan(self, question: Question) -> ModelPlan:
        with self._datasets.read(question.dataset) as snapshot:
            return kind_of(question).plan(snapshot, question, self._max_cells)

    def start(self, request: ModelRequest, *, replace: bool = False) -> Model:
        with self._datasets.read(request.dataset) as snapshot:
            study = kind_of(request).prepare(snapshot, request, self._max_cells, None)
        return self._queue(request, study, replace=replace)

    def retrain(self, name: str, how: RetrainRequest | None = None) -> Model:
        """Queue the live version's request again, or that of a first training which failed."""
        with self._catalog.transaction() as session:
            old = retrainable(session, name)
        if old.dataset == NO_DATASET:
            raise without_dataset(name)
        stored = self._models.describe(old)
        with self._datasets.read(old.dataset) as snapshot:
            study = self._prepare(snapshot, stored, again=True)
        request = ModelRequest.model_validate(stored.request)
        return self._queue(request, study, replace=True, earlier=old.uid, again=how or RetrainRequest())

    def work(self, job: LiveJob) -> None:
        """Train a version, judge it, and erase deleted rows from the others. Nothing changes until the one commit."""
        record, again = self._record(job), job.arguments["again"]
        queued, how = self._models.describe(record), RetrainRequest(**again) if again else _REPLACING
        kept = self._models.versions(record.name)
        live = next((each for each in kept if each.live), None)
        with Eraser(self._datasets, self._models, self._names, self._max_cells) as eraser:
            with self._datasets.read(record.dataset) as snapshot:
                study = job.prepared and job.prepared.resumed(snapshot)
                job.report(0.02, "Reading the related rows")
                lesson = Lesson.sized(snapshot, study or self._prepare(snapshot, queued, again=bool(again)), job.report)
                change = Succession(record, how.promote, digest_of(lesson), snapshot.version, live)
                change.same = None if how.force else self._learnt_already(record.name, change.digest)
                if change.same is None:
                    change.made, model = self._train(lesson, queued, _part(job, 0, 0.7 if live else 1))
                    if again and live:
                        job.report(0.7, f"Judging it against version {live.version}")
                        change.verdict = self._judge(lesson, live, Candidate(change.made, model))
                    job.report(0.8, "Saving the model")
                    self._models.write(record.uid, model)
                # The cleaning that follows reads as much again.
                del lesson
                if live:
                    numbers = [each.version for each in (*kept, change.made) if each]
                    unwanted = surplus(numbers, change.intended or live.version, self._models.most_kept)
                    others = [each for each in kept if each.version != change.same]
                    change.erased = eraser.erase(others, unwanted, snapshot, _part(job, 0.8, 1))
                    for erase in self._models.on_erase:
                        erase(record.name, snapshot)
            with self._models.changing(record.name, job) as session:
                decision = change.carry_out(session, self._models)
                job.update(result=decision and decision.model_dump(mode="json"))
        if change.erased:
            try:
                self._catalog.rewrite()
            except (KinwiseError, OSError, DBAPIError):
                # The commit stands, so the job must not fail.
                log.exception("The catalog could not be rewritten, so its file may hold bytes of deleted rows.")

    def clean_up(self, job: LiveJob) -> None:
        self._models.tidy(job.arguments["uid"])

    def _learnt_already(self, name: str, digest: str) -> int | None:
        """The live version, or else the newest, if it learnt from just this and its file still opens."""
        with self._catalog.transaction() as session:
            records = [record_of(session, name), *[each for each in versions_of(session, name) if each.is_ready][-1:]]
        for record in records:
            with suppress(Conflict):
                if record.description.get("digest") == digest and self._models.load(name, record.version):
                    return record.version
        return None

    def _train(self, lesson: Lesson, queued: Model, report: Report) -> tuple[Model, Stored]:
        model, findings = lesson.learnt(report)
        if isinstance(model, Trained):
            findings.segments, lost = self._names.carried_over(queued.name, model)
            findings.warnings.extend(lost)
        return described_as_ready(queued, lesson.study, model, findings), model

    def _judge(self, lesson: Lesson, live: Model, new: Candidate) -> Verdict:
        try:
            old = Candidate(live, self._models.load(live.name, live.version)[2])
        except KinwiseError:
            return Verdict(f"Version {live.version} cannot be opened, so the two could not be compared.")
        return judge(lesson, old, new, self._max_cells)

    def _prepare(self, snapshot: Snapshot, stored: Model, *, again: bool) -> AnyStudy:
        """The study of a stored request. To train it `again`, it keeps its class of interest and is `renewed`."""
        request = ModelRequest.model_validate(stored.request)
        if not again:
            return kind_of(request).prepare(snapshot, request, self._max_cells, None)
        deleted: list[Key] = []
        if request.train_keys and not snapshot.layout.table(request.root).primary_key:
            with suppress(Conflict):
                deleted = self._models.deleted_in(stored.name, snapshot).keys
        request, warnings = renewed(request, snapshot, deleted)
        study: AnyStudy = kind_of(request).prepare(snapshot, request, self._max_cells, stored.positive)
        return replace(study, warnings=[*warnings, *study.warnings])

    def _queue(
        self,
        request: ModelRequest,
        study: AnyStudy,
        *,
        replace: bool,
        earlier: str | None = None,
        again: RetrainRequest | None = None,
    ) -> Model:
        """Store the model's record and its job. In retraining, the version `earlier` must still be live."""
        kind_of(request).check(study)
        name = request.name
        record = ModelRecord(uid=uuid4().hex, name=name, dataset=request.dataset, created_at=now())
        record.description = study.setup.model_dump(mode="json") | {
            "request": request.model_dump(mode="json", exclude_unset=True),
            "warnings": [warning.model_dump() for warning in study.warnings],
        }
        arguments = {"uid": record.uid, "again": again and again.model_dump()}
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


def _part(job: LiveJob, start: float, end: float) -> Report:
    """Reports a step's own progress as this part of the job's."""
    return lambda done, doing: job.report(None if done is None else start + (end - start) * done, doing)
