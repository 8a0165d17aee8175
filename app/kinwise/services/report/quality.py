"""How good a model is beside its baselines, in plain words."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from kinwise.model.wording.names import listed
from kinwise.model.wording.quantities import number
from kinwise.services.queries.reports import curves
from kinwise.services.report.subject import Subject, percent
from kinwise_schemas.models import Baseline, Figures
from kinwise_schemas.overview import CalibrationPoint, Curves

_FEW = 100  # With fewer tested rows than this, chance moves a share by ten points.
_TOP = 0.1  # The share of rows that someone might act on first.
_percent = partial(percent, decimals=1)


@dataclass(frozen=True)
class Measure:
    """One of the `metrics`, and its `perfect` value. `said` has the words before and after a figure in a sentence.

    Two figures are about the same within the `margin`: a share of the way to the nearer end of the scale.
    """

    name: str
    title: str
    meaning: str
    said: tuple[str, str] = ("It scores", "")
    write: Callable[[float], str] = _percent
    perfect: float = 1.0
    margin: float = 0.1

    def standing(self, ours: float, theirs: float) -> int:
        """1 if ours is clearly better, −1 if it is clearly worse, else 0."""
        gain = abs(self.perfect - theirs) - abs(self.perfect - ours)
        least = self.margin * min(theirs, abs(self.perfect - theirs))
        return (gain > least) - (gain < -least)


@dataclass(frozen=True)
class Contest:
    """The `figures` of the model, and then of each baseline, by their names."""

    measure: Measure
    figures: dict[str, float]

    @property
    def shortfall(self) -> str | None:
        """Such as "about as well as a plain guess". None if the model beats every baseline."""
        (_, ours), *others = self.figures.items()
        standings = {name: self.measure.standing(ours, theirs) for name, theirs in others}
        if (worst := min(standings.values(), default=1)) > 0:
            return None
        names = listed([name for name, standing in standings.items() if standing == worst])
        return f"{'worse than' if worst else 'about as well as'} {names}"

    @property
    def full(self) -> float:
        """What a whole bar stands for."""
        return self.measure.perfect or max(self.figures.values()) or 1


@dataclass(frozen=True)
class Quality:
    """`rivals` says what each baseline is, and `tenths` are the tested rows in order of score."""

    verdict: str
    is_good: bool
    contests: list[Contest]
    rivals: dict[str, str]
    notes: list[str]
    tested: int | None
    tenths: list[CalibrationPoint]


def measures_of(subject: Subject) -> list[Measure]:
    """The one that tells most comes first."""
    one, many, task = subject.noun.one, subject.noun.many, subject.model.task
    if task == "recommendation":
        items, k = subject.noun_of(subject.model.item_table or "").many, subject.model.params.get("k")
        order = "How many entries were right, with the first counting most (MAP)."
        hits = f"Of the {many} that chose anything, the share that chose from their list of {k}."
        return [
            Measure("map", "Right entries", order, ("Its lists score", "")),
            Measure("hit_rate", "Lists with a hit", hits),
            Measure("recall", "Choices foreseen", f"The share of the chosen {items} that were on the {one}'s list."),
        ]
    if task == "regression":
        meaning = "How far off a prediction is, on average. Shorter is better."
        return [Measure("mae", "Average error", meaning, ("It is off by", " on average"), number, 0.0, margin=0.03)]
    meaning = "How often the answer that it gives is the true one."
    right = Measure("accuracy", "Right answers", meaning, ("It is right", " of the time"))
    if subject.interest is None:
        meaning = "The same, with each answer counting equally, however rare it is."
        return [right, Measure("balanced_accuracy", "Rare answers too", meaning)]
    ended = subject.ended(subject.interest)
    meaning = (
        f"Take one {one} that {ended} and one that did not: how often the first got the higher chance "
        "(AUC). Tossing a coin gives 50%."
    )
    said = f"Given one {one} that {ended} and one that did not, it picks the right one", " of the time"
    return [Measure("auc", "Ranking", meaning, said), right]


def quality_of(subject: Subject) -> Quality | None:
    """None if the model has no target, or had too few rows to be tested."""
    model = subject.model
    if not model.metrics:
        return None
    rivals = _rivals(subject)
    sides = {"this model": model.metrics} | {name: figures for name, (_, figures) in rivals.items()}
    contests = [
        Contest(measure, {name: value for name, each in sides.items() if (value := each.get(measure.name)) is not None})
        for measure in measures_of(subject)
        if model.metrics.get(measure.name) is not None
    ]
    found = None if model.task == "recommendation" else curves(subject.predicting, subject.interest)
    has_scale = subject.interest is not None or model.task == "regression"
    tenths = found.calibration if found and has_scale else []
    return Quality(
        verdict=_verdict(contests),
        is_good=bool(contests) and not contests[0].shortfall,
        contests=contests,
        rivals={name: words for name, (words, _) in rivals.items()},
        notes=_notes(subject, found) if found else [],
        tested=found.rows if found else None,
        tenths=tenths if all(subject.may_show(each.rows) for each in tenths) else [],
    )


def _rivals(subject: Subject) -> dict[str, tuple[str, Figures]]:
    model = subject.model
    if model.task == "recommendation":
        names = "a list of the most popular", f"each {subject.noun.one}'s favourites"
        return {name: (each.rule, each.metrics) for name, each in zip(names, model.baselines, strict=False)}
    guess = "the average" if model.task == "regression" else "the commonest answer"
    rivals = {"a plain guess": (f"Always say {guess}.", model.baseline or {})}
    if not model.baselines:
        return rivals
    return {"the best single rule": (_rule(subject, model.baselines[0]), model.baselines[0].metrics)} | rivals


def _rule(subject: Subject, rule: Baseline) -> str:
    """Its own words quote values, of as few as five rows."""
    if not subject.rows:
        return f"It goes by {subject.predicting.model.labels.of_column(tuple(rule.path), rule.column)} alone."
    if subject.is_future and subject.interest in ("true", "false"):
        return rule.rule.replace('"true"', subject.outcome("true")).replace('"false"', subject.outcome("false"))
    return rule.rule


def _verdict(contests: list[Contest]) -> str:
    if not contests or len(contests[0].figures) < 2:
        return "Its test allows no comparison with a simpler way."
    first, *others = contests
    (_, ours), *rivals = ((name, first.measure.write(value)) for name, value in first.figures.items())
    before, after = first.measure.said
    figures = f"{before} {ours}{after}, against {listed([f'{value} for {name}' for name, value in rivals])}."
    if first.shortfall:
        return f"It does {first.shortfall}. {figures}"
    buts = (f"In {each.measure.title.lower()}, it does {each.shortfall}." for each in others if each.shortfall)
    return " ".join(["It does better than the simple alternatives.", figures, *buts])


def _notes(subject: Subject, found: Curves) -> list[str]:
    notes, many = [], subject.counted
    if subject.interest is not None and found.lift:
        top = min(found.lift, key=lambda point: abs(point.share - _TOP))
        if top.share < 1 and subject.may_show(top.share * found.rows):
            notes.append(
                f"The {percent(top.share)} of {many} with the highest chances held {percent(top.gain)} of all that "
                f"{subject.ended(subject.interest)}: {top.lift:.1f} times as many as a random choice."
            )
    if (coverage := (subject.model.metrics or {}).get("coverage")) is not None:
        notes.append(f"Each prediction has a range that should hold 90% of outcomes. It held {percent(coverage)}.")
    if found.rows < _FEW:
        notes.append(f"Only {found.rows:,} {many} were tested, so chance could move these figures a long way.")
    return notes
