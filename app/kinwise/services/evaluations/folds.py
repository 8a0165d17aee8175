"""The folds that a request asks for, checked against its rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import coo_array

from kinwise.engine.arrays import Indices, indices
from kinwise.engine.deferred import Deferred
from kinwise.errors import InvalidInput
from kinwise.examples.fetch.roots import keys_in, root_values, stored_roots
from kinwise.examples.study import Study
from kinwise.learn.validation.splits import Split, by_time, grouped, splits_of, stratified, time_edges
from kinwise.services.queries.serving.served_model import shown_key
from kinwise.tables.keys import canonical_keys
from kinwise.tables.layout import Table
from kinwise.tables.times import NEVER, microseconds, parse_time, shown_time
from kinwise.tables.values import stored_value
from kinwise_schemas.common import Notice
from kinwise_schemas.evaluations import Assignment, Folds

csgraph = Deferred("scipy.sparse.csgraph")

# The usual number, which learns from 80 % of the rows.
_FOLDS = 5
# More fits would hold a worker for hours.
MOST_FITS = 2000


@dataclass(frozen=True)
class Splitting:
    """The splits of each repeat. Where they are dealt by `time` or by `groups`, their classes' shares differ."""

    method: str
    kind: Literal["stratified", "groups", "time", "given"]
    repeats: list[list[Split]]
    warnings: list[Notice] = field(default_factory=list)

    def moved(self, source: Study, to: Study) -> "Splitting":
        """The same folds for another study of the same rows. A table with no key is ordered by the columns read."""
        new = positions_in(to, source)
        repeats = [
            [Split(np.sort(new[s.train]), np.sort(new[s.test]), s.fold) for s in splits] for splits in self.repeats
        ]
        return replace(self, repeats=repeats)


def positions_in(study: Study, other: Study) -> Indices:
    """Where each example of an `other` study of the same rows lies in this one."""
    positions = {name: position for position, name in enumerate(_names(study))}
    return indices([positions[name] for name in _names(other)])


def _names(study: Study) -> Iterable[object]:
    return study.keys if study.cutoffs is None else zip(study.keys, study.cutoffs.tolist(), strict=True)


def split_rows(study: Study, cv: Folds | None, originals: Indices | None = None) -> Splitting:
    """Folds that are dealt at random keep copies with their `originals`, which are known once the rows are read."""
    if study.question.target is None:
        raise InvalidInput("There is nothing to score without a `target`. Give one.", code="missing_target")
    if cv is None or not cv.model_dump(exclude_none=True):
        cv = Folds(by="time" if study.is_dated else None)
    if cv.assignments is not None:
        splitting = _assigned(study, cv.assignments)
    elif study.plan.future and (cv.by or cv.test_from):
        splitting = _by_cutoff(study, cv)
    else:
        splitting = _timed(study, cv) if cv.by or cv.test_from else _random(study, cv, originals)
    for repeat, splits in enumerate(splitting.repeats):
        for split in splits:
            if len(values := np.unique(study.targets[split.train])) < 2:
                raise _impossible(
                    f"In repeat {repeat}, fold {split.fold}, every row to learn from has the target "
                    f"{study.outcome.shown(values[0])!r}. Use other folds.",
                    repeat=repeat,
                    fold=split.fold,
                )
    if study.is_dated and not (cv.by or cv.test_from):
        detail = "These folds let a model learn from rows later than those it predicts, which a real one cannot."
        splitting.warnings.append(Notice(code="not_by_time", detail=detail))
    return splitting


def _root(study: Study) -> Table:
    return study.tables.layout.table(study.question.root)


def _impossible(detail: str, code: str = "impossible_folds", **fields: object) -> InvalidInput:
    return InvalidInput(detail, code=code, **fields)


def _check_fits(count: int) -> None:
    if count > MOST_FITS:
        raise _impossible(f"These folds take {count:,} fits, and at most {MOST_FITS:,} are allowed. Ask for fewer.")


def _random(study: Study, cv: Folds, originals: Indices | None) -> Splitting:
    count, repeats = cv.folds or _FOLDS, cv.repeats or 1
    _check_fits(count * repeats)
    sizes = np.bincount(indices(study.targets)) if study.classes else np.array([len(study.keys)])
    if study.classes and sizes.min() < count:
        label = study.outcome.classes[sizes.argmin()]
        raise _impossible(
            f"Class {label!r} of {study.plan.target_name!r} has {sizes.min()} rows, too few to be in each of {count} "
            "folds. Use fewer folds, or leave that class out with `train_keys`.",
            code="class_too_rare",
            column=study.plan.target_name,
            value=label,
        )
    own = np.arange(len(study.keys))
    firsts = own if originals is None else originals
    groups = None if cv.group_by is None else _linked(groups_of(study, [cv.group_by]), firsts)
    units = len(np.unique(firsts if groups is None else groups))
    unit = "distinct rows" if groups is None else f"values of {cv.group_by!r}"
    if units < count:
        raise _impossible(f"There are {units} {unit}, too few for {count} folds. Use fewer folds.")
    generators = (np.random.default_rng([study.question.seed, repeat]) for repeat in range(repeats))
    folds = [
        stratified(study, count, rng, firsts) if groups is None else grouped(study, groups, count, rng)
        for rng in generators
    ]
    if any(each.min() == each.max() for each in folds):
        raise _impossible(f"The {unit} cannot be spread over {count} folds. Group by another column.")
    kind = "stratified folds" if groups is None else f"folds, grouped by {cv.group_by!r}"
    method = f"{repeats} × {count} {kind}" + (", with copies kept together" if (firsts != own).any() else "")
    return Splitting(method, "stratified" if groups is None else "groups", list(map(splits_of, folds)))


def _linked(groups: Indices, originals: Indices) -> Indices:
    """The groups, with those merged that hold copies of one row."""
    links = coo_array((np.ones(len(groups)), (groups, groups[originals])), shape=(groups.max() + 1,) * 2)
    return indices(csgraph.connected_components(links, directed=False)[1][groups])


def groups_of(study: Study, columns: Sequence[str]) -> Indices:
    """The examples that share these root columns, numbered in order of their values. One with none is alone."""
    ranks = []
    for name in columns:
        values = root_values(study.tables, _root(study), study.keys, _root(study).column(name))
        ranks.append(indices(pc.rank(values, tiebreaker="dense").to_numpy()))
        ranks.append(np.where(values.is_null().to_numpy(), np.arange(len(values)), -1))
    return indices(np.unique(np.column_stack(ranks), axis=0, return_inverse=True)[1])


def _timed(study: Study, cv: Folds) -> Splitting:
    root, name = _root(study), study.plan.root.time_column
    if name is None:
        raise _impossible(
            f"Folds by time need a time. Give `as_of`, or a `time_column` for table {root.name!r}.", table=root.name
        )
    times = microseconds(study.roots[f"v{root.column(name).slot}"])
    timed = np.flatnonzero(times != NEVER)
    moments, count = times[timed].astype(np.float64), cv.folds or _FOLDS
    ends = None if study.ends is None else study.ends[timed].astype(np.float64)
    known = "" if ends is None else ", each learnt from the targets known when it begins"
    if cv.test_from is None:
        testable = moments if ends is None else moments[moments >= ends.min()]
        splits = by_time(moments, time_edges(testable, count + 1), ends) if len(testable) else []
        if len(splits) < count:
            detail = f"The times in {name!r} are too few for {count} folds{known}. Use fewer folds."
            raise _impossible(detail, column=name)
    else:
        if (start := stored_value(cv.test_from, "TIMESTAMP", root.column(name).spelling)) is None:
            raise _impossible(f"`test_from` is {cv.test_from!r}, which is not an ISO 8601 time.", code="invalid_value")
        if not (splits := by_time(moments, microseconds(pa.chunked_array([[start]])).astype(np.float64), ends)):
            earlier = "" if ends is None else " with a target known by then,"
            raise _impossible(
                f"`test_from` must have rows both before and after it in {name!r},{earlier} and {cv.test_from!r} "
                "has not.",
                column=name,
                value=cv.test_from,
            )
    method = f"{count} folds by time" if cv.test_from is None else f"by time, tested from {cv.test_from}"
    method += "" if ends is None else ", learning only from targets known by then"
    splits = [Split(timed[split.train], timed[split.test], split.fold) for split in splits]
    return Splitting(method, "time", [splits], _left_out(len(times) - len(timed), f"have no {name!r}"))


def _by_cutoff(study: Study, cv: Folds) -> Splitting:
    """Each part is predicted from the windows that were over when it began. By default, as many as fit, up to 5."""
    assert study.plan.future is not None
    assert study.cutoffs is not None
    assert study.ends is not None
    within, times, ends = study.plan.future.within, study.cutoffs.astype(np.float64), study.ends.astype(np.float64)
    testable = np.unique(times[times >= ends.min()])
    if cv.test_from is None:
        count = cv.folds or min(_FOLDS, len(testable))
        if not 0 < count <= len(testable):
            raise _impossible(
                f"Only {len(testable)} cut-offs have an earlier window of {within} that is over, too few for "
                f"{count or 1} folds. Use fewer folds, more `cutoffs`, or a shorter `within`."
            )
        # The first part, which is only learnt from, is as long as the others if it can be.
        tested = testable[-max(count, len(np.unique(times)) * count // (count + 1)) :]
        edges, method = np.array([part[0] for part in np.array_split(tested, count)]), f"{count} folds by time"
    else:
        edges = times[times >= parse_time(cv.test_from, "`test_from`")]
        edges, method = np.sort(edges)[:1], f"by time, tested from {cv.test_from}"
    if not len(edges) or not (splits := by_time(times, edges, ends)):
        raise _impossible(
            f"`test_from` needs a cut-off at or after it, and an earlier one whose window of {within} is over by "
            f"then. The cut-offs run from {shown_time(study.cutoffs.min())} to {shown_time(study.cutoffs.max())}.",
            value=cv.test_from,
        )
    return Splitting(f"{method}, with a gap of {within}", "time", [splits])


def _assigned(study: Study, assignments: list[list[Assignment]]) -> Splitting:
    if study.plan.future:
        raise _impossible('`assignments` name rows, not cut-offs. For a question about the future, use "by": "time".')
    _check_fits(sum(len({each.fold for each in listed}) for listed in assignments))
    root, positions = _root(study), {key: position for position, key in enumerate(study.keys)}
    repeats, unlisted, unusable = [], 0, set()
    for repeat, listed in enumerate(assignments):
        folds, seen = np.full(len(positions), -1), set()
        for key, assignment in zip(canonical_keys(root, [each.key for each in listed]), listed, strict=True):
            if key in seen:
                raise _impossible(f"Repeat {repeat} gives the key {shown_key(key)!r} twice.", key=shown_key(key))
            seen.add(key)
            if key in positions:
                folds[positions[key]] = assignment.fold
        unusable |= seen - positions.keys()
        repeats.append(folds)
        unlisted = max(unlisted, int(np.sum(folds < 0)))
    others = sorted(unusable, key=repr)
    for key in sorted(unusable - set(keys_in(root, stored_roots(study.tables, study.plan, others))), key=repr):
        detail = f"In `assignments`, table {root.name!r} has no row with the key {shown_key(key)!r}. Leave it out."
        raise _impossible(detail, code="unknown_key", table=root.name, key=shown_key(key))
    for repeat, folds in enumerate(repeats):
        if len(np.unique(folds[folds >= 0])) < 2:
            raise _impossible(f"Repeat {repeat} needs rows in at least two folds.", repeat=repeat)
    warnings = _left_out(unlisted, "are not in `assignments`") + _left_out(len(others), "are not training rows")
    return Splitting(f"{len(repeats)} repeats of given folds", "given", list(map(splits_of, repeats)), warnings)


def _left_out(count: int, reason: str) -> list[Notice]:
    return [Notice(code="rows_left_out", detail=f"{count:,} rows {reason}, and take no part.")] if count else []
