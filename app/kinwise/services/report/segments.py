"""A clustering's segments, and what sets each apart."""

from dataclasses import dataclass

from kinwise.model.wording.names import capitalised, level_words
from kinwise.services.queries.groups import CROWD
from kinwise.services.queries.prototypes import prototypes
from kinwise.services.report.subject import Subject
from kinwise_schemas.explanations import Trait
from kinwise_schemas.prototypes import Prototype

_MOST = 20
_TRAITS = 4
# The silhouettes from which groups count as clear, and as there at all.
_CLEAR, _FAINT = 0.4, 0.25


@dataclass(frozen=True)
class Segment:
    name: str
    size: int
    traits: list[str]


@dataclass(frozen=True)
class Segments:
    """The largest of the `total`."""

    items: list[Segment]
    total: int
    verdict: str


def segments_of(subject: Subject) -> Segments | None:
    if subject.model.task != "clustering":
        return None
    page = prototypes(subject.predicting, subject.model.segments, limit=_MOST, weights=0)
    items = [_segment(subject, each) for each in page.items if subject.may_show(each.size)]
    return Segments(items, page.total, _verdict(subject, page.total))


def _verdict(subject: Subject, count: int) -> str:
    found = f"The {subject.noun.many} fall into {count:,} segment{'s' * (count != 1)}."
    if (silhouette := (subject.model.validation or {}).get("silhouette")) is None:
        return found
    if silhouette >= _CLEAR:
        return f"{found} They are clearly apart."
    if silhouette >= _FAINT:
        return f"{found} They differ, but overlap at their edges."
    return f"{found} These shade into each other: they are a handy way to divide them, and not natural kinds."


def _segment(subject: Subject, found: Prototype) -> Segment:
    name = found.name or f"Segment {found.label}"
    if subject.rows:
        return Segment(name, found.size, [each.text for each in found.distinctive[:_TRAITS]])
    # A trait also tells of the rows outside the segment.
    traits = found.distinctive if subject.may_show(subject.model.examples - found.size) else []
    is_given = any(each.renamed and each.label == found.label for each in subject.model.segments)
    unsafe = [each for each in found.distinctive if _quotes(each) and not _is_common(each, found.size)]
    if unsafe and not is_given and any(mark in name for mark in '"“'):
        name = f"Segment {found.label}"
    return Segment(name, found.size, [_without_rows(subject, each, found.size) for each in traits[:_TRAITS]])


def _quotes(trait: Trait) -> bool:
    return trait.level is not None or isinstance(trait.value, str) or isinstance(trait.typical, str)


def _is_common(trait: Trait, size: int) -> bool:
    """Whether it is a level that a crowd of the members have in their own rows. A related row's may be its alone."""
    is_own_level = not trait.path and trait.unit is None and isinstance(trait.value, str)
    return is_own_level and size * (trait.share or 0) >= CROWD


def _without_rows(subject: Subject, trait: Trait, size: int) -> str:
    # A number from a look-up, such as a customer's salary in a segment of her orders, is that row's cell.
    steps = subject.predicting.model.labels.names.steps
    is_looked_up = bool(trait.path) and steps[tuple(trait.path[:1])].is_lookup
    if not _quotes(trait) and not is_looked_up:
        return trait.text
    if _is_common(trait, size):
        return f"{trait.name} is mostly {level_words(str(trait.value))}"
    column = subject.predicting.model.labels.of_column(tuple(trait.path), trait.column)
    return capitalised(f"set apart by {column}")
