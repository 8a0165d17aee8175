"""Erasing deleted rows from the versions that are kept.

A row lives on in a model's keys, prototypes, precedents, neurons, levels, ranges and weights. No edit reaches all of
those, so a version is cleaned by fitting it again: on its own examples, with the targets that it learnt, less that row.
"""

from collections.abc import Collection, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Self
from uuid import uuid4

import numpy as np

from kinwise.engine.arrays import Flags, indices
from kinwise.errors import Conflict, InvalidInput, NotFound, TooLarge
from kinwise.examples.clauses import clauses_of
from kinwise.examples.fetch.roots import keys_in
from kinwise.examples.future.labels import roots_at
from kinwise.examples.study import Study, prepare
from kinwise.model.deleted_rows import NO_KEY, keys_now, present_examples
from kinwise.model.trained import Trained
from kinwise.services.datasets import Datasets
from kinwise.services.jobs.live_job import Report
from kinwise.services.models.registry import Models
from kinwise.services.models.retraining import renewed
from kinwise.services.models.segments import SegmentNames
from kinwise.services.models.training import Lesson, described_as_ready
from kinwise.storage.sql import first_row
from kinwise.tables.layout import ROW_COLUMN
from kinwise.tables.snapshots import Snapshot
from kinwise.tables.times import shown_time
from kinwise_schemas.models import Cutoffs, Model, ModelRequest
from kinwise_schemas.versions import Erasure


@dataclass(frozen=True)
class Erased:
    """A version that is cleaned is `described` anew, and has the file `uid`."""

    erasure: Erasure
    described: Model | None = None
    uid: str | None = None


class Uncleanable(Exception):
    """Says why, in words that quote no value: they are stored."""


class Eraser:
    """Writes the files of cleaned versions. On leaving, it removes those that no commit has taken."""

    def __init__(self, datasets: Datasets, models: Models, names: SegmentNames, max_cells: int) -> None:
        self._datasets, self._models, self._names, self._max_cells = datasets, models, names, max_cells
        self._written: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for uid in self._written:
            self._models.tidy(uid)

    def erase(self, kept: Sequence[Model], unwanted: Collection[int], today: Snapshot, report: Report) -> list[Erased]:
        """What is to become of each version that holds deleted rows. The `unwanted` are not worth cleaning."""
        found = []
        for n, version in enumerate(kept):
            is_here = version.dataset == today.name
            # With no dataset, or one that cannot be read, there is no telling what was deleted.
            if not is_here and version.current_dataset_version is None:
                continue
            with nullcontext(today) if is_here else self._datasets.read(version.dataset) as snapshot:
                if version.imported or version.dataset_version != snapshot.version:
                    report(n / len(kept), f"Erasing deleted rows from version {version.version}")
                    found.append(self._erased(version, snapshot, version.version in unwanted, report))
        return [each for each in reversed(found) if each]

    def _erased(self, version: Model, snapshot: Snapshot, is_unwanted: bool, report: Report) -> Erased | None:
        def retired(rows: int, reason: str) -> Erased:
            return Erased(Erasure(version=version.version, action="retired", rows=rows, reason=reason))

        try:
            model = self._models.load(version.name, version.version)[2]
        except NotFound:
            return None
        except Conflict:
            return retired(0, "its file cannot be read")
        # A recommender holds no row.
        if not isinstance(model, Trained):
            return None
        present = present_examples(model, snapshot, self._max_cells)
        if present.all() and not _lost_related_rows(model, snapshot, is_imported=bool(version.imported)):
            return None
        rows = len({model.keys[at] for at in np.flatnonzero(~present)})
        if is_unwanted:
            return retired(rows, "it is too old to be kept")
        try:
            cleaned, described = self._cleaned(version, model, present, snapshot, report)
        except Uncleanable as error:
            return retired(rows, str(error))
        except (InvalidInput, TooLarge, Conflict) as error:
            return retired(rows, f"its request is refused on today's tables (`{error.code}`)")
        self._written.append(uid := uuid4().hex)
        self._models.write(uid, cleaned)
        return Erased(Erasure(version=version.version, action="cleaned", rows=rows), described, uid)

    def _cleaned(
        self, version: Model, model: Trained, present: Flags, snapshot: Snapshot, report: Report
    ) -> tuple[Trained, Model]:
        _require_most(int(present.sum()), model)
        request = ModelRequest.model_validate(version.request)
        study = _own_examples(request, model, present, snapshot, self._max_cells)
        cleaned, findings = Lesson(snapshot, study).learnt(lambda *_: report(None, None))
        assert isinstance(cleaned, Trained)
        findings.segments = self._names.carried_over(version.name, cleaned, version.version)[0]
        gone = [key for key, there in zip(model.keys, present, strict=True) if key != NO_KEY and not there]
        changed = {
            "request": renewed(request, snapshot, gone)[0].model_dump(mode="json", exclude_unset=True),
            "dataset_version": version.dataset_version,
            "population": version.population,
            "sample": version.sample,
            "cleaned_at": datetime.now(UTC),
        }
        return cleaned, described_as_ready(version, study, cleaned, findings).model_copy(update=changed)


def _own_examples(request: ModelRequest, model: Trained, present: Flags, snapshot: Snapshot, max_cells: int) -> Study:
    """A study of the examples that the model learnt from and that are still there, with the targets that they had.

    One that has since left the population is still among them.
    """
    left = np.flatnonzero(present).tolist()
    keys = keys_now(model, snapshot.layout.table(request.root), left)
    own: dict[str, object] = {"train_keys": list(dict.fromkeys(keys))}
    if model.cutoffs is not None:
        own["cutoffs"] = Cutoffs(at=list(map(shown_time, np.unique(model.cutoffs))))
    else:
        own["where"] = []
    study = prepare(snapshot, request.model_copy(update=own), max_cells, positive=model.outcome.positive)
    of_all = replace(study.plan, where=())
    study = replace(study, plan=replace(of_all, where=clauses_of(of_all.layout, request.root, request.where)))
    if request.target is None:
        return study
    if model.cutoffs is not None:
        # Today's data may choose other examples at those cut-offs, so they are taken from all the rows.
        roots = roots_at(study.tables, of_all, np.unique(model.cutoffs), list(dict.fromkeys(keys)))
        study = replace(study, roots=roots, keys=keys_in(snapshot.layout.table(request.root), roots))
    then = [None] * len(left) if model.cutoffs is None else model.cutoffs[left].tolist()
    today = [None] * len(study.keys) if study.cutoffs is None else study.cutoffs.tolist()
    places = dict(zip(zip(keys, then, strict=True), left, strict=True))
    was = indices([places.get(example, -1) for example in zip(study.keys, today, strict=True)])
    taken = np.flatnonzero(was >= 0)
    _require_most(len(taken), model)
    if len(np.unique(model.targets[was[taken]])) < max(len(model.classes), 2):
        raise Uncleanable("a value of its target has no example left")
    return replace(replace(study, targets=model.targets[was]).take(taken), outcome=model.outcome)


def _require_most(left: int, model: Trained) -> None:
    if 2 * left < len(model.keys):
        raise Uncleanable("most of its examples are gone")


def _lost_related_rows(model: Trained, snapshot: Snapshot, *, is_imported: bool) -> bool:
    """Whether a table that the examples reach has lost rows. One that was replaced is known to only if it shrank."""
    tables = {table.name: table for table in snapshot.layout.tables}
    for name in {step.table for step in model.plan.root.walk() if step.link}:
        then, table = model.plan.layout.table(name), tables.get(name)
        left = table.rows if table else 0
        if table and table.physical == then.physical and not is_imported:
            older = f"{ROW_COLUMN.value_sql('t')} <= {max(then.last_row, then.rows):d}"
            (left,) = first_row(snapshot.cursor, f"SELECT count(*) FROM {snapshot.source(table)} t WHERE {older}")
        if left < then.rows:
            return True
    return False
