"""A model's warnings, for a reader who cannot act on them."""

from dataclasses import dataclass

from kinwise.services.report.subject import Subject

# Their own details only say which request to send.
_SAID_IN_FULL = {
    "stale_model": "The data has changed since the model learnt from it.",
    "deleted_rows": "Some rows that it learnt from were since deleted. They are not shown, but count in its figures.",
    "no_dataset": "The model was brought here without its data, so this report has only what the model itself holds.",
    "unreadable_dataset": "Its data cannot be read at present.",
}
# Their details name only tables, columns, counts and cut-offs.
_ABOUT_NO_ROW = {
    "cutoffs_left_out": "Some dates were too late to learn from.",
    "empty_windows": "It assumes that something will happen in the period.",
    "events_begin_late": "Some dates were too early to learn from.",
    "events_end_early": "Some dates were too late to learn from.",
    "fewer_segments": "There are fewer segments than were asked for.",
    "fixed_cutoffs": "It has not learnt from the latest dates.",
    "later_tables": "Some recent events may be missing.",
    "no_attributes": "Nothing in the data tells the rows apart.",
    "no_better_than_baseline": "A plain list does as well.",
    "outcomes_not_known": "Some outcomes were not known yet.",
    "overwritten_columns": "Some columns were left out, because they give away what happened later.",
    "rare_classes": "Some answers are too rare to predict well.",
    "sets_cut": "Long histories were read only in part.",
    "times_unused": "Its figures say nothing about the future.",
    "too_few_rows": "There was too little data to test it.",
    "untimed_root": "It learnt only from rows that had a history.",
    "untimed_rows": "Some rows have no date, and were left out.",
    "untimed_table": "Some data has no dates. If it was recorded after the outcome, the figures are too good.",
}
# Their details may quote a value, as may that of any warning that is not listed.
_QUOTING = {
    "possible_leak": "One column all but gives the answer. If it is known only afterwards, the figures are too good.",
    "stray_times": "Some dates lie far from the others, and may be wrong.",
}


@dataclass(frozen=True)
class Caution:
    text: str
    detail: str | None


def cautions_of(subject: Subject) -> list[Caution]:
    plain, found = _SAID_IN_FULL | _ABOUT_NO_ROW | _QUOTING, []
    for each in subject.model.warnings:
        has_detail = each.code in _ABOUT_NO_ROW or (subject.rows and each.code not in _SAID_IN_FULL)
        text = plain.get(each.code, f"It has the warning “{each.code.replace('_', ' ')}”.")
        found.append(Caution(text, each.detail if has_detail else None))
    return list(dict.fromkeys(found))
