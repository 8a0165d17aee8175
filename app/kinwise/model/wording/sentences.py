"""An attribute's value beside the typical one, in one sentence."""

from kinwise.engine.data.shape import Attribute
from kinwise.engine.features.derived import Comparison
from kinwise.engine.features.summaries import Feature
from kinwise.learn.explain.values import Raw
from kinwise.model.wording.labels import Label, Labels
from kinwise.model.wording.names import capitalised
from kinwise.model.wording.quantities import pair


class Sentences:
    """Says the values of one feature. `beside` is what they are compared with, such as "typical" or "others".

    An attribute whose feature was not kept goes by its short name.
    """

    def __init__(self, labels: Labels, feature: Feature | Attribute, beside: str = "typical") -> None:
        self.label = Label("", feature.name) if isinstance(feature, Attribute) else labels.of(feature)
        self._feature, self._beside = feature, beside
        self._sides = labels.sides(feature) if isinstance(feature, Comparison) else None

    def of(self, value: Raw, typical: Raw) -> str:
        """Both values are as replies show them."""
        if self._sides and isinstance(value, float):
            said, usual = self._compared(*self._sides, value, typical)
        else:
            said, usual = _stated(self.label, value, typical)
        return capitalised(said) if value == typical else f"{capitalised(said)} ({self._beside}: {usual})"

    def _compared(self, first: Label, second: str, value: float, typical: Raw) -> tuple[str, str]:
        assert isinstance(self._feature, Comparison)
        if self._feature.op == "ratio":
            is_part = all(0 <= each <= 1 for each in (value, typical) if isinstance(each, float))
            ours, theirs = pair("share" if is_part else "times", value, typical)
            return f"{first} is {ours}{' of' * is_part} {second}", theirs
        sizes = pair(self.label.unit, abs(value), abs(typical) if isinstance(typical, float) else None)
        # An age that is greater is a time that is earlier.
        sides = ("later than", "earlier than") if first.unit == "days ago" else ("below", "above")
        ours = f"{sizes[0]} {sides[value > 0]}" if value else "the same as"
        if not isinstance(typical, float):
            return f"{first} is {ours} {second}", sizes[1]
        theirs = f"{sizes[1]} {sides[typical > 0].removesuffix(' than')}" if typical else "the same"
        return f"{first} is {ours} {second}", theirs


def _stated(label: Label, value: Raw, typical: Raw) -> tuple[str, str]:
    ours, theirs = pair(label.unit, value, typical)
    if label.unit == "days ago":
        theirs = _ahead(theirs, "") if typical is not None else "never" if label.past else theirs
    if value is None and label.word:
        usual = f"{label.word} {theirs}{' ago' * (label.unit == 'days ago')}"
        return _lacks(label, label.subject.removeprefix(f"{label.word} ")), theirs if typical is None else usual
    if value is None and label.needs:
        return f"{_lacks(label, label.needs, 'fewer than two')}, so no time between them", theirs
    if value is None:
        return f"{label} is missing", theirs
    if label.counts and value == 0:
        return _lacks(label, label.counts), theirs
    if label.unit == "days ago":
        verb = "" if label.past and not (label.owner or label.when) else " was" if ours[0] != "−" else " is"
        return f"{label}{verb} {_ahead(ours, ' ago')}", theirs
    return f"{label} {'was' if label.past else 'is'} {ours}", theirs


def _ahead(span: str, ago: str) -> str:
    """An age. A time that is known in advance may have one below zero."""
    return f"in {span[1:]}" if span.startswith("−") else span + ago


def _lacks(label: Label, rows: str, count: str = "no") -> str:
    owner = label.owner.removesuffix("'s ")
    return f"{f'the {owner} has ' * bool(owner)}{count} {rows}{label.when}"
