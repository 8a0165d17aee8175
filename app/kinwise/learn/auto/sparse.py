"""Which columns get a score: words, keys, days and levels with many values, pairs of those, and links to examples."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np

from kinwise.engine.arrays import Indices, sample
from kinwise.engine.data.forest import Forest
from kinwise.engine.data.levels import pairs_of, what_to_ignore
from kinwise.engine.features.derived import Key
from kinwise.engine.features.scores import Score, Scorer
from kinwise.engine.features.tokens import Bag
from kinwise.engine.threads import parallel_map
from kinwise.learn.auto.attributes import SEPARATE_LEVELS
from kinwise.learn.auto.token_weights import Lessons, ScoreLearner
from kinwise.learn.auto.validation import Task
from kinwise.learn.protocol import Params, Training

_MOST_ROWS = 256  # The latest rows of a set whose tokens count, at most.
_ROWS_IN_ALL = 400_000  # Fewer count where the examples would otherwise hold more rows of one node than this.
_FEWEST_ROWS = 8
_SEEN_ROWS = 50_000  # The rows of a node that show which of its columns have many values.
_MOST_LETTERS = 5e6  # Texts with more letters than this in all are read only by their words.
_PAIRED = 6  # The most columns whose pairs are tried.
_PAIR_SCORES = 24  # The most attributes that all those pairs may make.
_NAME = 0.8  # A looked-up column with this many levels for each row is its name, and says the same as its key.

Reached = tuple[Bag, Forest, Indices]


def learn_scores(task: Task, params: Params, lessons: Lessons) -> list[Score]:
    """The scores that tell something of held-out targets. How they were learnt is noted in `lessons`."""
    training, learner = task.training, ScoreLearner(task.training, lessons)
    nodes = list(_nodes(training, (), training.forest, training.rows, []))
    readings = [bags for node in nodes for bags in _readings(task, params, *node) if _is_allowed(training, bags[0])]
    found: list[Scorer] = list(filter(None, parallel_map(partial(learner.of_tokens, task.validation), readings)))
    labels = [*(training.class_names or map(str, range(training.classes)))][training.classes == 2 :]
    singles = [each for each in found if each.bag.is_single]
    if len(singles) > 1 and (room := _PAIR_SCORES // max(len(labels), 1)):
        # A pair, such as an airline on one day, is worth only what its two columns do not say alone.
        rest = learner.beyond(singles)
        strongest = sorted(singles, key=learner.strength, reverse=True)[:_PAIRED]
        pairs = [(replace(a.bag, paired=b.bag),) for a, b in combinations(strongest, 2)]
        found += filter(None, parallel_map(partial(rest.of_tokens, task.validation), pairs[:room]))
    links = [bag for node in nodes for bag in _links(training, *node[:2]) if _is_allowed(training, bag)]
    found += filter(None, parallel_map(learner.of_links, links))
    return [Score(scorer, k, label) for scorer in found for k, label in enumerate(labels or [None])]


def _nodes(
    training: Training, trail: tuple[int, ...], forest: Forest, rows: Indices, sizes: list[Indices]
) -> Iterator[Reached]:
    """For this node and all below: a bag that reaches it, its forest, and some of the rows that examples reach."""
    most, budget = _MOST_ROWS, _ROWS_IN_ALL / len(training.served)
    while most > _FEWEST_ROWS and np.prod([np.minimum(each, most).mean() for each in sizes]) > budget:
        most //= 2
    yield Bag(trail, 0, "key", most), forest, rows
    for position, sets in enumerate(forest.sets):
        members = sample(sets.some_members(forest.held_by(position, rows)[0]), _SEEN_ROWS, training.rng("tokens"))
        if len(members):
            held = sets.sizes[forest.set_of(position, rows)]
            yield from _nodes(training, (*trail, position), sets.rows, members, [*sizes, held])


def _readings(task: Task, params: Params, bag: Bag, forest: Forest, rows: Indices) -> Iterator[tuple[Bag, ...]]:
    """Each of a node's columns with too many values to have an attribute for each, in the ways that it is read."""
    node, training = forest.node, task.training
    # Whom a timed example is about would be a way to remember that one's earlier targets.
    keys = {key.path: Key(n) for n, key in enumerate(node.identifiers) if key.path != node.path}
    entity = None if bag.trail else task.validation.entity
    yield from ((replace(bag, column=key.identifier),) for key in keys.values() if key.identifier != entity)
    for position, field in enumerate(node.fields):
        if field.kind == "datetime" and not bag.trail and training.times is None:
            yield (replace(bag, column=position, reads="date"),)
        counts = forest.labels(position, rows).counts() if field.kind in ("nominal", "text") else {}
        if field.kind == "text" and counts:
            words = replace(bag, column=position, reads="words" if bag.trail else "phrases")
            letters = sum(len(text) * count for text, count in counts.items()) * len(training.served) / len(training)
            spelt = [] if bag.trail or letters > _MOST_LETTERS else [replace(words, reads="letters")]
            meant = [replace(words, reads="meaning", encoder=params.text_encoder)] if params.text_encoder else []
            yield (words, *spelt, *meant)
        elif len(counts) > SEPARATE_LEVELS:
            named = len(np.unique(keys[field.path].values(forest, rows))) if field.path in keys else np.inf
            if len(counts) < _NAME * named:
                yield (replace(bag, column=position, reads="level", ignoring=what_to_ignore(counts, pairs_of(field))),)


def _links(training: Training, bag: Bag, forest: Forest) -> Iterator[Bag]:
    """A node's keys of other root rows. Timed examples know only the outcomes that `known_after` shows."""
    root = training.forest.node
    if training.times is None and root.identifiers and root.identifiers[0].path == ():
        keys = enumerate(forest.node.identifiers)
        yield from (replace(bag, column=n) for n, key in keys if key.table == root.table and key.path)


def _is_allowed(training: Training, bag: Bag) -> bool:
    return not training.bars(bag.attribute(training.forest.node, "score", None))
