"""What a model's answers depend on."""

from dataclasses import dataclass

from kinwise.model.wording.names import spoken
from kinwise.services.queries.reports import importances
from kinwise.services.report.subject import Subject

_MOST = 8
_FAINTEST = 0.01  # Of the first one's importance.


@dataclass(frozen=True)
class Driver:
    """`strength` is beside that of the first."""

    name: str
    mostly: str | None
    strength: float


def drivers_of(subject: Subject) -> list[Driver] | None:
    """The most important columns. None if the model has no importances."""
    if not subject.model.metrics or subject.model.task == "recommendation":
        return None
    found = [each for each in importances(subject.predicting, limit=_MOST).items if each.importance > 0]
    return [
        # A summary may quote a level or a word, however rare.
        Driver(each.name, each.mostly if subject.rows else None, each.importance / found[0].importance)
        for each in found
        if each.importance >= _FAINTEST * found[0].importance
    ]


def inputs_of(subject: Subject) -> dict[str, list[str]]:
    """The columns that the model reads, by where they are."""
    places: dict[str, dict[str, None]] = {}
    for each in subject.model.inputs:
        columns = places.setdefault(" → ".join(map(spoken, each.path or [subject.root.name])), {})
        columns[spoken(each.column) if each.column else "how many"] = None
    return {place: list(columns) for place, columns in places.items()}
