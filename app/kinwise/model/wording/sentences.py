"""An attribute's value beside the typical one, in one sentence."""

from kinwise.engine.data.shape import Attribute
from kinwise.engine.features.derived import Comparison
from kinwise.engine.features.summaries import Feature
from kinwise.learn.explain.values import Raw
from kinwise.model.wording.labels import Label, Labels
from kinwise.model.wording.names import capitalised, participle
from kinwise.model.wording.quantities import is_same, pair

# Ratios are percentages if one is under the first of these, and none is over the second.
_AS_PERCENTAGES = (1.1, 10)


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
        if self._sides:
            said, usual = self._compared(*self._sides, value, typical)
        else:
            said, usual = _stated(self.label, value, typical)
        if value == typical:
            return capitalised(said)
        return f"{capitalised(said)} ({self._beside}: {'about the same' if is_same(value, typical) else usual})"

    def _compared(self, first: Label, second: str, value: Raw, typical: Raw) -> tuple[str, str]:
        assert isinstance(self._feature, Comparison)
        is_ratio = self._feature.op == "ratio"
        ours, theirs = _ratios(value, typical) if is_ratio else _differences(first, self.label, value, typical)
        if value is None:
            cause = "one is missing or zero" if is_ratio else "one is missing"
            return f"{first} cannot be compared with {second}, as {cause}", theirs
        return f"{first} is {ours} {second}", theirs


def _ratios(value: Raw, typical: Raw) -> tuple[str, str]:
    known = [each for each in (value, typical) if isinstance(each, float)]
    if not (known and 0 <= min(known) < _AS_PERCENTAGES[0] and max(known) <= _AS_PERCENTAGES[1]):
        return pair("times", value, typical)
    ours, theirs = pair("share", value, typical)
    return f"{ours} of", theirs


def _differences(first: Label, whole: Label, value: Raw, typical: Raw) -> tuple[str, str]:
    sizes = pair(whole.unit, *(abs(each) if isinstance(each, float) else None for each in (value, typical)))
    # An age that is greater is a time that is earlier.
    sides = ("later than", "earlier than") if first.unit == "days ago" else ("below", "above")
    ours, theirs = (
        size if not isinstance(each, float) else f"{size} {sides[each > 0]}" if each else "the same as"
        for size, each in zip(sizes, (value, typical), strict=True)
    )
    return ours, theirs.removesuffix(" than").removesuffix(" as")


def _stated(label: Label, value: Raw, typical: Raw) -> tuple[str, str]:
    ours, theirs = pair(label.unit, value, typical)
    is_age = label.unit == "days ago"
    if value is None and label.lacks:
        return _has(label, "no", label.lacks), f"{label.word} {_ahead(theirs, ' ago') if is_age else theirs}"
    if is_age:
        theirs = _ahead(theirs, "") if typical is not None else "never" if label.past else theirs
    if value is None and label.needs:
        return f"{_has(label, 'fewer than two', label.needs)}, so no time between them", theirs
    if value is None:
        return f"{label} is missing", theirs
    if label.counts and value == 0:
        return _has(label, "no", label.counts), theirs
    if label.owner and label.counts and label.one:
        return _has(label, ours, label.one if value == 1 else label.counts), theirs
    if label.among:
        rows = f"{'the ' * bool(label.owner or not value)}{label.owner}{label.among}"
        return f"{ours if value else 'none'} of {rows} {label.test}", theirs
    if is_age:
        return _dated(label, _ahead(ours, " ago"), is_past=ours[0] != "−"), theirs
    return f"{label} {'was' if label.past else 'is'} {ours}", theirs


def _dated(label: Label, when: str, *, is_past: bool) -> str:
    """Such as "last purchase 3 days ago", "the account's date was 3 days ago" or "created 3 days ago"."""
    if is_past and (done := participle(label.subject)):
        return f"{_about(label, 'was')}{done}{label.when} {when}"
    is_bare = label.past and not (label.owner or label.when) and "'s " not in label.subject
    return f"{label}{'' if is_bare else ' was' if is_past else ' is'} {when}"


def _ahead(span: str, ago: str) -> str:
    """An age. A time that is known in advance may have one below zero."""
    return f"in {span[1:]}" if span.startswith("−") else span + ago


def _has(label: Label, count: str, rows: str) -> str:
    return f"{_about(label, 'has')}{count} {rows}{label.when}"


def _about(label: Label, verb: str) -> str:
    """The start of a sentence about the label's owner. The root row itself is not named."""
    owner = label.owner.removesuffix("'s ")
    return f"the {owner} {verb} " if owner else ""
