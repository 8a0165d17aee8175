"""Three real rows that show a model at work, chosen to differ."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from kinwise.model.wording.names import capitalised, listed, spoken
from kinwise.services.paging import next_cursor
from kinwise.services.queries.listing import page_predictions
from kinwise.services.queries.outliers import page_outliers
from kinwise.services.queries.predictions import predict
from kinwise.services.queries.prototypes import prototypes
from kinwise.services.queries.recommend.lists import page_recommendations, recommend
from kinwise.services.queries.serving.served_recommender import ServedRecommender
from kinwise.services.queries.similar import similar
from kinwise.services.report.subject import Subject, percent
from kinwise.tables.values import text_of
from kinwise_schemas.common import Condition, Key, Row
from kinwise_schemas.explanations import ClassEvidence, Explanation
from kinwise_schemas.queries import PredictedRow, PredictRequest
from kinwise_schemas.recommendations import ListOptions, RecommendRequest
from kinwise_schemas.similar import SimilarReply, SimilarRequest

_CASES = 3
_POINTS = 4  # The reasons or entries of one case.
_CELLS, _LONGEST_CELL = 8, 60
_LISTS = 200  # That a recommender's cases are chosen among.


@dataclass(frozen=True)
class Point:
    """A reason, or an entry of a list. `effect` is up or down, beside the largest of its case."""

    text: str
    detail: str = ""
    effect: float | None = None


@dataclass(frozen=True)
class Case:
    """`role` says why it was chosen."""

    role: str
    row: str
    answer: str
    cells: str
    points: list[Point]
    notes: list[str] = field(default_factory=list)


def cases_of(subject: Subject) -> list[Case]:
    if isinstance(subject.served, ServedRecommender):
        return list(_lists(subject, subject.served))
    if subject.model.task is None:
        return list(_look_alikes(subject))
    return list(_typical_members(subject) if subject.model.task == "clustering" else _predictions(subject))


def _predictions(subject: Subject) -> Iterator[Case]:
    for role, found in _chosen(subject).items():
        why, notes = _explanation(subject, found.key), []
        role += f", as of {found.at[:10]}" if found.at else ""
        if found.in_training:
            notes.append("The model learnt from this one, so it is an illustration and not a test.")
        if found.actual is not None:
            notes.insert(0, f"It {subject.ended(found.actual)}.")
        yield _explained(subject, role, found.key, found.row, _answer(subject, found), why, notes)


def _chosen(subject: Subject) -> dict[str, PredictedRow]:
    """Both ends and the middle, among the rows whose outcome is still open if there are enough of those."""
    served, among = subject.predicting, [_condition("_actual", "is_null", True)]
    if (total := page_predictions(served, where=among, limit=1).total) < _CASES:
        among, total = [], page_predictions(served, limit=1).total
    chosen: dict[str, PredictedRow] = {}

    def choose(role: str, sort: str, *where: Condition, offset: int = 0) -> PredictedRow | None:
        cursor, taken = next_cursor(0, offset, total), [each.key for each in chosen.values()]
        page = page_predictions(served, where=[*among, *where], sort=sort, limit=_CASES, cursor=cursor)
        if found := next((each for each in page.items if each.key not in taken), None):
            chosen[role] = found
        return found

    if subject.model.task == "regression":
        choose("The highest", "-_prediction")
        choose("A middling one", "_prediction", offset=total // 2)
        choose("The lowest", "_prediction")
    elif (interest := subject.interest) is not None:
        chance = f"_probability_{interest}"
        high, low = choose("The highest chance", f"-{chance}"), choose("The lowest chance", chance)
        if high and low and high.probabilities and low.probabilities:
            middle = (high.probabilities[interest] + low.probabilities[interest]) / 2
            choose("In between", f"-{chance}", _condition(chance, "<=", middle))
            chosen["The lowest chance"] = chosen.pop("The lowest chance")
    elif surest := choose("A clear case", "-_probability"):
        if not choose("Another answer", "-_probability", _condition("_prediction", "!=", surest.prediction)):
            choose("A middling one", "_probability", offset=total // 2)
        choose("A doubtful case", "_probability")
    return chosen


def _condition(column: str, op: str, value: Any) -> Condition:
    return Condition.model_validate({"column": column, "op": op, "value": value})


def _answer(subject: Subject, found: PredictedRow) -> str:
    if found.probabilities is None:
        ends = " to ".join(map(subject.amount, found.interval or ()))
        return f"About {subject.outcome(found.prediction)}{f' (likely {ends})' * bool(ends)}"
    label = str(found.prediction) if subject.interest is None else subject.interest
    return f"{percent(found.probabilities[label])} chance of {subject.outcome(label)}"


def _typical_members(subject: Subject) -> Iterator[Case]:
    for each in prototypes(subject.predicting, subject.model.segments, limit=_CASES, weights=0).items:
        why = _explanation(subject, each.key)
        answer = f"In {subject.outcome(why.label)}"
        yield _explained(subject, f"Typical of {each.size:,} {subject.noun.many}", each.key, each.row, answer, why, [])


def _explanation(subject: Subject, key: Key) -> Explanation:
    (found,) = predict(subject.predicting, PredictRequest(keys=[key], explain=True)).predictions
    assert found.explanation is not None
    return found.explanation


def _explained(
    subject: Subject, role: str, key: Key, row: Row, answer: str, why: Explanation, notes: Sequence[str]
) -> Case:
    reasons = [each for each in why.reasons[:_POINTS] if each.effect]
    # Effects are on the predicted class, and the answer is the chance of the class of interest.
    sign = 1 if subject.interest in (None, why.label) else -1
    points = [Point(each.text, effect=sign * each.effect / abs(reasons[0].effect)) for each in reasons]
    name = capitalised(subject.row(key))
    return Case(role, name, answer, _cells(subject, row), points, [*_evidence(subject, why), *notes])


def _evidence(subject: Subject, why: Explanation) -> Iterator[str]:
    if (evidence := why.evidence) is None or subject.model.task == "clustering":
        return
    opening = f"Of the {evidence.rows:,} most similar {subject.counted} that it learnt from,"
    if isinstance(evidence, ClassEvidence):
        label = subject.interest or why.label or ""
        yield f"{opening} {evidence.classes.get(label, 0) or 'none'} {subject.ended(label)}."
    else:
        yield f"{opening} the average was {subject.amount(evidence.mean)}."
    if not evidence.agrees:
        yield "That is not what its answer suggests, so take it with care."
    if nearest := [f"{subject.row(each.key)} ({subject.outcome(each.label)})" for each in why.precedents[:2]]:
        yield f"The closest: {listed(nearest)}."


def _look_alikes(subject: Subject) -> Iterator[Case]:
    served = subject.predicting
    total = page_outliers(served, limit=1).total
    roles = {0: "The most unusual", total // 2: "A middling one", total - 1: "The most ordinary"} if total else {}
    for offset in sorted(roles, reverse=True):
        (found,) = page_outliers(served, limit=1, cursor=next_cursor(0, offset, total)).items
        reply = similar(served, SimilarRequest(key=found.key, k=_CASES))
        assert isinstance(reply, SimilarReply)
        points = [
            Point(f"{capitalised(subject.row(each.key))}, {percent(each.similarity)} alike", _cells(subject, each.row))
            for each in reply.neighbors
        ]
        notes = [f"{each.text}." for each in found.unusual] if offset == 0 else []
        name = capitalised(subject.row(found.key))
        yield Case(roles[offset], name, "Is most like", _cells(subject, found.row), points, notes)


def _lists(subject: Subject, served: ServedRecommender) -> Iterator[Case]:
    some = [each for each in page_recommendations(served, ListOptions(k=1), _LISTS, None).items if each.items]
    some.sort(key=lambda each: -each.items[0].score)
    roles = {len(some) - 1: "A weak list", len(some) // 2: "A middling list", 0: "A strong list"} if some else {}
    items = served.model.plan.items.table
    for place in sorted(roles):
        request = RecommendRequest(keys=[some[place].key], k=_CASES, explain=True)
        (found,) = recommend(served, request).recommendations
        points = [
            Point(
                f"{capitalised(subject.row(each.key, items))}: {percent(each.score)} chance",
                " ".join(
                    f"{text}."
                    for text in [_cells(subject, each.row, items), *(b.text for b in each.because or ())]
                    if text
                ),
            )
            for each in found.items
        ]
        yield Case(roles[place], capitalised(subject.row(found.key)), "Is offered", "", points)


def _cells(subject: Subject, row: Row, table: str | None = None) -> str:
    """A row's first values. Keys say nothing to a reader, and a column that the model ignores is not its business."""
    read = {each.column for each in subject.model.inputs if bool(each.path) == bool(table)}
    texts = {name: text_of(value) for name, value in row.items() if value is not None and name in read}
    cut = {name: text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}…" for name, text in texts.items()}
    return " · ".join([f"{spoken(name)}: {text}" for name, text in cut.items()][:_CELLS])
