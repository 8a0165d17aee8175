"""The trials that a recommender learns from: windows after cut-offs or, with no times, links that are hidden."""

from dataclasses import replace
from functools import partial

import numpy as np

from kinwise.engine.arrays import Flags, Indices, indices
from kinwise.examples.choices.ledger import Ledger
from kinwise.learn.recommend.fitting import ENOUGH, Trial
from kinwise.tables.times import shifted

FOLDS = 5  # One link in so many is hidden at a time.
# Each window is a pass over the events. Unless more are asked for, there are between these many.
_FEWEST_WINDOWS, _MOST_WINDOWS = 3, 48
_MOST_PASSED = 3_000_000
_ENOUGH_JUDGED = 500
_JUDGED_SHARE = 1 / 3  # Of the windows, at most.
_NEARLY_ALL = 0.95  # If this share of the rows have an event, rows seem to be added with their first.


def window_trials(ledger: Ledger, cutoffs: Indices, within: str, among: Flags, *, every: bool) -> dict[int, Trial]:
    """By cut-off, in order, those that have examples: `every` one, or as many of the latest as are enough."""
    most = np.clip(_MOST_PASSED // max(len(ledger.who), 1), _FEWEST_WINDOWS, _MOST_WINDOWS)
    stops = dict(zip(cutoffs.tolist(), shifted(cutoffs, within).tolist(), strict=True))
    trials: dict[int, Trial] = {}
    examples = []
    for cutoff in reversed(stops):
        if len(found := (trial := _window(ledger, cutoff, stops[cutoff], among)).examples) and len(trial.counted):
            trials[cutoff] = trial
            examples.append(len(found))
        can_judge = stops[cutoff] <= max(trials, default=cutoff)
        is_enough = len(trials) >= most or (sum(examples) >= ENOUGH and len(trials) >= _FEWEST_WINDOWS)
        if is_enough and can_judge and not every:
            break
    latest = list(trials)
    wished = min(
        int(np.searchsorted(np.cumsum(examples), _ENOUGH_JUDGED)) + 1, max(int(_JUDGED_SHARE * len(latest)), 1)
    )
    judged = [cutoff for cutoff in latest[:wished] if stops[latest[-1]] <= cutoff]
    return {
        cutoff: replace(trials[cutoff], judged=cutoff in judged, earlier=bool(judged) and stops[cutoff] <= judged[-1])
        for cutoff in reversed(latest)
    }


def _window(ledger: Ledger, cutoff: int, stop: int, among: Flags) -> Trial:
    """Only an item that is known at the cut-off can be recommended, so no other is wanted."""
    before, rows = ledger.before(cutoff), ledger.rows_at(cutoff) & among
    known = ledger.items.known(cutoff, ledger.what[before])
    wanted = ledger.pairs((ledger.times >= cutoff) & (ledger.times < stop) & known[ledger.what])
    # Where rows come with their first event, to be in the table with no history says that one is to come.
    come_with_events = ledger.rows.known(stop if ledger.history is None else ledger.history.end, ledger.who).mean()
    counted = rows & (ledger.rows.known(cutoff, ledger.who[before]) | (come_with_events < _NEARLY_ALL))
    return Trial(partial(ledger.past, cutoff), np.flatnonzero(rows), np.flatnonzero(counted), wanted)


def link_trials(ledger: Ledger, among: Flags, seed: int) -> list[Trial]:
    """The first fold of the links is judged. The earlier trials each hide another, and never see the first."""
    ends = ledger.who, ledger.what
    # A link and its reverse are hidden together, or where links are stored both ways, one would give the other away.
    low, high = (np.minimum(*ends), np.maximum(*ends)) if ledger.are_rows else ends
    links, link = np.unique(low * len(ledger.items) + high, return_inverse=True)
    folds = indices(np.random.default_rng(seed).permutation(len(links)) % FOLDS)[link]
    rows, trials = np.flatnonzero(ledger.rows_at(None) & among), list[Trial]()
    for fold in range(FOLDS):
        past = partial(ledger.past, None, (folds != fold) & (folds != 0))
        if len((trial := Trial(past, rows, rows, ledger.pairs(folds == fold), judged=not fold)).examples):
            trials.append(replace(trial, earlier=bool(trials) and trials[0].judged))
        if len(trials) > 1 and sum(len(each.examples) for each in trials) >= ENOUGH:
            break
    return trials
