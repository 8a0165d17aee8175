"""Why an id that is unique so far may not stay so."""

from kinwise.ingest.columns.names import Words, label_of, words
from kinwise.ingest.keys import names, subjects
from kinwise.ingest.keys.evidence import ENOUGH_ROWS, KeyEvidence
from kinwise.ingest.keys.names import Likeness

_EVENTS = "the rows look like events or pairs"
_OTHERS = "it seems to name something other than the rows"
_FEW = "there are few rows"
_OF_EVENTS = (("amount",), ("quantity",), ("qty",), ("action",), ("event",), ("event", "type"), ("event", "name"))
# Rows whose times lie this close together are taken for one batch of a log.
_BATCH_DAYS = 7


def doubt(evidence: KeyEvidence, table: str, column: str) -> str | None:
    """Why a unique column that is named like an id may hold a value again, if there is a reason to think so."""
    split = evidence.words(table)
    name, others = split[column], [each for other, each in split.items() if other != column]
    likeness, few = names.likeness(name, table), evidence.rows(table) < ENOUGH_ROWS
    noun, held = names.subject(name), names.held(table)
    if likeness != Likeness.WHOLE and subjects.names_a_role(name) and not _is_named_for_role(table, name):
        return _OTHERS
    if likeness >= Likeness.END:
        return _EVENTS if _numbers_a_part(name, others) or (few and _is_half_of_a_pair(table, name, others)) else None
    if any(names.likeness(other, table) >= Likeness.END and _is_id(other) for other in others):
        # `film_category` pairs a `film_id` with a `category_id`.
        return _EVENTS
    if noun and noun not in subjects.ENTRIES and not subjects.are_akin(noun, held):
        if names.is_log(table) or (noun not in subjects.EVENTS and _holds_events(evidence, table, noun, others)):
            return _EVENTS
        if label_of(column) == "place" or (few and noun in subjects.GROUPS):
            return _OTHERS
        # `pets` are not owners, unless there are too many in a row for chance to have repeated none.
        apart = names.is_plural(table) or held in subjects.ACTORS
        if apart and (few or (subjects.is_known(noun) and not counts_rows(evidence, table, column))):
            return _OTHERS
    fits = names.is_plain(table) or subjects.are_akin(noun, held) or len(evidence.stats) == 1
    return _FEW if few and not likeness and not (fits and names.has_id_word(name)) else None


def counts_rows(evidence: KeyEvidence, table: str, column: str) -> bool:
    """Whether a unique column's integers fill most of their range, which ids drawn at random would not."""
    return evidence.is_integer(table, column) and evidence.density(table, column) > 0.5


def _is_id(column: Words) -> bool:
    return names.has_id_word(column) and not subjects.names_a_role(column)


def _numbers_a_part(column: Words, others: list[Words]) -> bool:
    """Whether a column starts again in each whole, as `line_no` does beside `order_id`."""
    wholes = (names.subject(other) for other in others if names.is_like_id(other))
    return (
        names.subject(column) in subjects.PARTS
        and not names.has_id_word(column)
        and not subjects.EVENTS.isdisjoint(wholes)
    )


def _is_half_of_a_pair(table: str, column: Words, others: list[Words]) -> bool:
    """Whether a table of no events is named after this id and another, as `film_category` is."""
    halves = [word for word in words(table) if not names.abbreviates(column, word)]
    return (
        names.likeness(column, table) == Likeness.END
        and names.subject(column) not in subjects.LOGS - subjects.GOODS
        and any(names.abbreviates(other, half) for other in others for half in halves)
    )


def _holds_events(evidence: KeyEvidence, table: str, noun: str, others: list[Words]) -> bool:
    """Whether the `others` columns say that rows are things that happened to a `noun`, or pairs of it and another."""
    if any(map(names.is_like_stamp, others)) or (len(others) == 1 and _is_id(others[0])):
        return True
    if noun not in subjects.ACTORS:
        return False
    nouns = {names.subject(other) for other in others if _is_id(other)}
    partners = subjects.GOODS if noun in subjects.PEOPLE else subjects.PEOPLE if noun in subjects.GOODS else set()
    if nouns & (subjects.EVENTS | partners):
        return True
    times = [column for column in evidence.stats[table] if evidence.is_time(table, column)]
    if times and any(other in _OF_EVENTS for other in others):
        return True
    # A list of people or things may have one date too, that of its export, but it has their names.
    is_named = any(other[-1:] == ("name",) for other in others)
    return not is_named and any(evidence.days(table, column) <= _BATCH_DAYS for column in times)


def _is_named_for_role(table: str, column: Words) -> bool:
    """Whether the role is what the rows are, as with `author_id` in `book_authors`."""
    return not subjects.names_a_role(tuple(word for word in column if word not in names.nouns(names.last_word(table))))
