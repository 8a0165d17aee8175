"""Whether a new version is worse than the live one, and how stored versions compare."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import stdtrit

from kinwise.engine.arrays import Floats, Indices, indices
from kinwise.errors import Conflict, InvalidInput, TooLarge
from kinwise.learn.validation.metrics import Figures
from kinwise.services.datasets import Datasets
from kinwise.services.models.registry import Models
from kinwise.services.models.staleness import without_dataset
from kinwise.services.models.training import Lesson, kind_of
from kinwise.services.upkeep.exams import MOST_JUDGED, Candidate, Exam, ListExam, Marks, exam_of, latest
from kinwise.tables.snapshots import NO_DATASET, Snapshot
from kinwise_schemas.models import Cutoffs, Model, ModelRequest
from kinwise_schemas.versions import Measure, Scored, VersionComparison

# With no more unseen examples than this, all are judged on. Of more, the recipe learns the earlier half.
_FEWEST_SPLIT = 50
# The judged examples are tested whole, and so are their latest third and ninth: spoilt labels among the earlier ones
# would flatter a recipe that has learnt from such. Each part has its chance of holding an equal version back.
_PARTS = ((1, 0.02), (3, 0.005), (9, 0.005))
_FEWEST_IN_PART = 30
# Two fits of one recipe differ by about this share of the measure, however many examples judge them.
_TOLERANCE: dict[Measure, float] = {"log_loss": 0.01, "mse": 0.02, "map": 0.05}
_NAMES: dict[Measure, str] = {"log_loss": "log loss", "mse": "mean squared error", "map": "mean average precision"}
_NO_OUTCOMES = "This kind of model has no later outcomes to be judged on."
_NO_ROWS = "There are no rows with a known outcome that {} learnt from, so they could not be compared."


@dataclass(frozen=True)
class Verdict:
    """`figures` are fields of a `Decision`."""

    text: str = ""
    is_worse: bool = False
    figures: dict[str, Any] = field(default_factory=dict)


def judge(lesson: Lesson, old: Candidate, new: Candidate, max_cells: int) -> Verdict:
    """Set the old version beside the new one's recipe, on the latest examples that neither has learnt from."""
    if (exam := exam_of(lesson, max_cells)) is None:
        return Verdict(_NO_OUTCOMES)
    if old.model.plan.misfit(lesson.snapshot.layout) or old.described.task != new.described.task:
        return Verdict(f"Version {old.described.version} no longer fits the tables, so the two could not be compared.")
    unseen, request = exam.unseen(old), lesson.study.question
    if len(fresh := np.flatnonzero(unseen)):
        # A recommender's are whole windows.
        fewest = 1 if isinstance(exam, ListExam) else _FEWEST_SPLIT
        chosen = fresh[latest(exam.times[fresh], min(max(len(fresh) // 2, fewest), MOST_JUDGED))]
        if marks := exam.marks_of_recipe(new, ~unseen, chosen):
            return _verdict(exam, old, new, exam.marks(old, chosen), marks)
    if request.train_keys or request.cutoffs:
        # The request leaves examples out, on which the new version can be judged as it is.
        with suppress(InvalidInput, TooLarge):
            if found := _marks_of_all(lesson.snapshot, [old, new], max_cells):
                return _verdict(found[0], old, new, *found[1])
    return Verdict(_NO_ROWS.format("neither version"))


def _verdict(exam: Exam, old: Candidate, new: Candidate, before: Marks, after: Marks) -> Verdict:
    """By the first part of the examples on which the new one is worse; if there is none, by all."""
    verdicts, count = [], len(before.losses)
    for share, chance in _PARTS:
        if share > 1 and count // share < _FEWEST_IN_PART:
            break
        some = latest(before.times, count // share)
        added = (after.losses - before.losses)[some]
        noise = _noise(added, before.rows[some], chance)
        margin = max(noise, _TOLERANCE[exam.measure] * abs(float(before.losses[some].mean())))
        was, now = (
            Scored(version=each.described.version, metrics=marks.figures(some))
            for each, marks in ((old, before), (new, after))
        )
        since = exam.shown(int(before.times[some].min()))
        word = "worse" if added.mean() > margin else "better" if -added.mean() > margin else "no worse, within noise"
        text = (
            f"On {_examples(len(some), since)} that neither learnt from, the new one is {word}: "
            f"{_contrast(exam.measure, now.metrics, was.metrics)}"
        )
        figures = {"rows": len(some), "since": since, "measure": exam.measure, "old": was, "new": now}
        verdicts.append(Verdict(text, word == "worse", figures | {"margin": margin if margin < np.inf else None}))
    return next((each for each in verdicts if each.is_worse), verdicts[0])


def _noise(differences: Floats, rows: Indices, chance: float) -> float:
    """What the mean difference exceeds with this chance if the two are equal. A row's examples count together.

    t(1 − chance; G − 1) · sqrt(G / (G − 1) · Σ_g (Σ_{i in g} (d_i − mean d))²) / n,   for G rows and n examples
    """
    sums = np.bincount(np.unique(rows, return_inverse=True)[1], differences - differences.mean())
    if (count := len(sums)) < 2:
        return np.inf
    return float(stdtrit(count - 1, 1 - chance) * np.sqrt(count / (count - 1) * (sums @ sums)) / len(differences))


def _examples(count: int, since: str | None) -> str:
    return f"the latest {f'{count:,} examples' if count > 1 else 'example'}" + (f", from {since} on," if since else "")


def _contrast(measure: Measure, new: Figures, old: Figures) -> str:
    text = f"its {_NAMES[measure]} is {new[measure]:.4g} against {old[measure]:.4g}"
    if new.get("auc") is not None:
        text += f", and its AUC {new['auc']:.3f} against {old['auc']:.3f}"
    for kind, form in (("rate", ".1%"), ("mean", ".4g")):
        if (name := f"predicted_{kind}") in new:
            text += (
                f". It predicts a {kind} of {new[name]:{form}} and the old one {old[name]:{form}}, "
                f"and the actual one is {new[f'actual_{kind}']:{form}}"
            )
    return f"{text}."


def compare_versions(
    datasets: Datasets, models: Models, name: str, numbers: Sequence[int], max_cells: int
) -> VersionComparison:
    """Score stored versions as they are. By default, all that answer the live one's question."""
    if numbers:
        versions = [models.get(name, number) for number in sorted(set(numbers), reverse=True)]
    else:
        question = _question(models.get(name))
        versions = [each for each in models.versions(name) if _question(each) == question] or [models.get(name)]
    candidates = [Candidate(each, models.load(name, each.version)[2]) for each in versions]
    if any(_question(each) != _question(versions[0]) for each in versions):
        raise Conflict(
            f"These versions of model {name!r} differ in their dataset, root, target or task, so no rows suit them "
            "all. Compare those that answer one question.",
            code="not_comparable",
            model=name,
        )
    if versions[0].dataset == NO_DATASET:
        raise without_dataset(name)
    with datasets.read(versions[0].dataset) as snapshot:
        if not numbers:
            candidates = [each for each in candidates if not each.model.plan.misfit(snapshot.layout)] or candidates
        found = _marks_of_all(snapshot, candidates, max_cells)
    if found is None:
        has_outcomes = versions[0].cutoffs or isinstance(versions[0].request.get("target"), str)
        text = f"{_NO_ROWS.format('none of these versions')} Ask again when more have come."
        return VersionComparison(versions=[], best=None, text=text if has_outcomes else _NO_OUTCOMES)
    exam, marks = found
    every, since = np.arange(len(marks[0].losses)), exam.shown(int(marks[0].times.min()))
    scored = [
        Scored(version=each.described.version, metrics=own.figures(every))
        for each, own in zip(candidates, marks, strict=True)
    ]
    best = int(np.argmin([each.losses.mean() for each in marks]))
    text = (
        f"On {_examples(len(every), since)} that none of them learnt from, version {scored[best].version} has the best "
        f"{_NAMES[exam.measure]}, {scored[best].metrics[exam.measure]:.4g}."
    )
    gaps = {each.version: own.losses - marks[best].losses for each, own in zip(scored, marks, strict=True)}
    del gaps[scored[best].version]
    if close := [str(n) for n, gap in gaps.items() if gap.mean() <= _noise(gap, marks[0].rows, _PARTS[0][1])]:
        text += f" Within noise of it: version {', '.join(close)}."
    return VersionComparison(
        rows=len(every), since=since, measure=exam.measure, text=text, versions=scored, best=scored[best].version
    )


def _question(version: Model) -> tuple[object, ...]:
    request = ModelRequest.model_validate(version.request)
    return version.dataset, request.root, request.target, version.task


def _marks_of_all(
    snapshot: Snapshot, candidates: Sequence[Candidate], max_cells: int
) -> tuple[Exam, list[Marks]] | None:
    """Mark each on the latest examples that none has learnt from, whatever keys or cut-offs it was trained on."""
    first = candidates[0].described
    request = ModelRequest.model_validate(first.request)
    if request.target is None:
        return None
    cutoffs = request.cutoffs and Cutoffs(every=request.cutoffs.every)
    request = request.model_copy(update={"train_keys": None, "cutoffs": cutoffs})
    study = kind_of(request).prepare(snapshot, request, max_cells, first.positive)
    if (exam := exam_of(Lesson(snapshot, study), max_cells)) is None:
        return None
    if not len(fresh := indices(np.flatnonzero(np.all([exam.unseen(each) for each in candidates], axis=0)))):
        return None
    chosen = fresh[latest(exam.times[fresh], MOST_JUDGED)]
    return exam, [exam.marks(each, chosen) for each in candidates]
