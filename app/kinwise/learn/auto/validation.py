"""The splits on which `auto` makes every choice: folds, or for timed examples the inner split by time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kinwise.engine.arrays import Indices, sample
from kinwise.engine.measures.measure import Examples
from kinwise.learn.protocol import Training
from kinwise.learn.validation.splits import Split, inner_split, parts_of, splits_of, stratified

_FOLDS = 5
_MOST_CROSSED = 10  # Where folds are smaller, all but the first are joined to leave this many.
_ENOUGH = 2500  # Folds are scored until they hold this many examples.
_MOST_SCORED = 20_000  # The most examples of one split that are scored, which bounds the time of every choice.
_FEWEST_ENTITIES = 50  # With fewer distinct keys, a key names a category and not someone with a history.


@dataclass(frozen=True)
class Validation:
    """`splits` judge a choice. In `crossing`, each example is scored once, by others that do not give it away.

    The first of the `crossing` scores those of the first split, from its training part. No example that shares the
    root's identifier at position `entity` is ever learnt from to score another, except across the first split.
    """

    splits: list[Split]
    crossing: list[Split]
    entity: int | None = None

    @cached_property
    def scored(self) -> Indices:
        return np.concatenate([split.test for split in self.splits])


@dataclass(frozen=True)
class Task:
    """What every part of one fit works on. The `examples` are the training's, and keep what is encoded of them."""

    training: Training
    examples: Examples
    validation: Validation

    @cached_property
    def scored(self) -> Training:
        return self.training.take(self.validation.scored)


def validation_of(training: Training) -> Validation:
    everyone, rng = np.arange(len(training)), training.rng("validation")
    if (timed := inner_split(training)) is None:
        parts = parts_of(training.served)
        folds = stratified(training, parts, rng)
        folds = np.where(folds, (folds - 1) % (_MOST_CROSSED - 1) + 1, 0)
        crossing = splits_of(folds) if len(training) > 1 else [Split(everyone, everyone)]
        splits, entity = crossing[: -(-_ENOUGH * parts // len(training.served))], None
    else:
        entity, groups = _entities(training.take(timed.train))
        folds = np.full(len(training), -1)
        folds[timed.train] = rng.permutation(groups.max() + 1)[groups] % (_FOLDS - 1)
        splits, crossing = [timed], [Split(timed.train, np.flatnonzero(folds < 0)), *splits_of(folds)]
    return Validation([Split(each.train, sample(each.test, _MOST_SCORED, rng)) for each in splits], crossing, entity)


def _entities(training: Training) -> tuple[int | None, Indices]:
    """The identifier of whom the examples are about, such as a customer; and a number for each one's.

    One customer's examples have nearly the same history, and outcomes that overlap. Of the keys that could be
    anyone's, it is the one that repeats most.
    """
    forest, found, groups = training.forest, None, np.arange(len(training))
    for position, column in enumerate(forest.identifiers):
        keys = forest.numbers_in(column, training.rows)
        numbers = np.unique(np.where(np.isnan(keys), -1 - np.arange(len(keys)), keys), return_inverse=True)[1]
        if _FEWEST_ENTITIES <= numbers.max() + 1 < groups.max() + 1:
            found, groups = position, numbers
    return found, groups
