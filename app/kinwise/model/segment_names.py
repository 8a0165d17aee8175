"""Names for segments, from their traits: "Many invoices, high total amount"."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count, permutations

from kinwise.learn.explain.traits import Trait
from kinwise.model.trained import Trained
from kinwise.model.wording.names import capitalised, quoted, spoken
from kinwise.model.wording.sentences import Sentences
from kinwise_schemas.segments import LONGEST_NAME

_LONGEST_PAIR = 60  # Characters. A name of two phrases that is longer is no longer taken in at a glance.
_MANY = 3  # Fewer rows than this are only "more".
_CLEAR = 0.9  # The share of the members that must agree for "high" and not only "higher".
_GRADES = {
    "high": ("higher", "high", "very high"),
    "low": ("lower", "low", "very low"),
    "many": ("more", "many", "very many"),
    "few": ("fewer", "few", "very few"),
    "recent": ("fairly recent", "recent", "very recent"),
}
_RARE = 0.1  # A smaller share is "rarely".
_EXTREMES = {"lowest": "minimum", "highest": "maximum"}  # Nobody says "low lowest".


def sentences_of(model: Trained, trait: Trait) -> Sentences:
    if trait.feature is None:
        return model.sentences(trait.attribute, "others")
    return Sentences(model.labels, trait.feature, "others")


def generated_names(model: Trained, kept: Mapping[str, str]) -> dict[str, str]:
    """A name for each segment's label: the one that is `kept`, or one that no other segment has."""
    names, taken = {}, {name.casefold() for name in kept.values()}
    for number, label in enumerate(model.outcome.classes):
        names[label] = kept.get(label) or next(each for each in _names(model, number) if each.casefold() not in taken)
        taken.add(names[label].casefold())
    return names


def is_true_of(model: Trained, number: int, name: str) -> bool:
    """Whether a generated name says only what the traits of this segment do, however strongly."""
    phrases = {_phrase(model, trait, grade) for trait in _traits(model, number) for grade in range(3)}
    return any(_written(some) == name for size in (1, 2) for some in permutations(phrases, size))


def _names(model: Trained, number: int) -> Iterator[str]:
    """The best first, without end."""
    phrases = _phrases(model, number) or [f"typical {model.labels.names.many(())}"]
    for first, phrase in enumerate(phrases):
        pairs = (_written([phrase, other]) for other in phrases[first + 1 :])
        yield from (pair for pair in pairs if len(pair) <= _LONGEST_PAIR)
        yield _written([phrase])
    yield from (f"{_written(phrases[:1])} ({n})" for n in count(2))


def _written(phrases: Sequence[str]) -> str:
    # Room is left for a number.
    text, most = capitalised(" ".join(", ".join(phrases).split())), LONGEST_NAME - 8
    return text if len(text) <= most else f"{text[: most - 1]}…"


def _phrases(model: Trained, number: int) -> list[str]:
    return list(dict.fromkeys(_phrase(model, trait, _grade(model, trait)) for trait in _traits(model, number)))


def _traits(model: Trained, number: int) -> Sequence[Trait]:
    return model.traits[number] if model.traits else ()


def _grade(model: Trained, trait: Trait) -> int:
    """0 if some members disagree, 2 if it goes further than other segments of which the same is said, else 1."""
    if not _is_clear(trait):
        return 0
    alike = (other for traits in model.traits for other in traits if other.attribute == trait.attribute)
    reaches = [_reach(other, trait) for other in alike if other is not trait and _is_clear(other)]
    rivals = [reach for reach in reaches if reach is not None]
    return 2 if rivals and max(rivals) < 0 else 1


def _is_clear(trait: Trait) -> bool:
    return trait.share is None or trait.share >= _CLEAR


def _reach(other: Trait, trait: Trait) -> float | None:
    """How far another's number goes beyond the trait's, if both differ from the typical one in the same direction."""
    match trait.value, trait.typical, other.value, other.typical:
        case float(ours), float(usual), float(theirs), float(their_usual) if (ours > usual) == (theirs > their_usual):
            return theirs - ours if ours > usual else ours - theirs
    return None


def _phrase(model: Trained, trait: Trait, grade: int) -> str:
    label = sentences_of(model, trait).label
    value, typical, subject = trait.value, trait.typical, label.subject + label.when
    if trait.field and trait.field.kind == "ordinal" and isinstance(value, float):
        value = trait.field.levels[int(value)]
    if isinstance(value, str):
        return label.owner + _level(subject, value)
    if value is None or not isinstance(typical, float):
        return f"{'no' if value is None else 'with'} {label.owner}{subject}"
    owner = label.owner and label.owner.removesuffix("'s ") + " with "
    if label.counts:
        return f"{owner}{_amount(value, typical, grade)} {label.counts}{label.when}"
    if label.unit == "share" and trait.attribute.level is not None:
        what = _level(spoken(trait.attribute.column or ""), trait.attribute.level)
        return f"{owner}{_frequency(value, typical)} {what}"
    if label.unit in ("days ago", "time"):
        is_later = (value > typical) == (label.unit == "time")
        if label.past:
            return f"{owner}{_GRADES['recent'][grade]} {subject}" if is_later else f"{owner}{subject} long ago"
        return f"{owner}{'late' if is_later else 'early'} {subject}"
    if trait.attribute.summary and (first := subject.split()[0]) in _EXTREMES:
        subject = _EXTREMES[first] + subject.removeprefix(first)
    return f"{owner}{_GRADES['high' if value > typical else 'low'][grade]} {subject}"


def _level(column: str, level: str) -> str:
    return {"true": column, "false": f"not {column}"}.get(level) or f"{column} {quoted(level)}"


def _amount(count: float, typical: float, grade: int) -> str:
    if count < typical:
        return _GRADES["few"][grade] if count else "no"
    return _GRADES["many"][grade] if count >= _MANY else "more" if typical else "some"


def _frequency(share: float, typical: float) -> str:
    if share > typical:
        return "mostly" if share > 0.5 >= typical else "more often"
    return "rarely" if share < _RARE else "less often"
