"""What every algorithm is given, and what it gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from kinwise.engine.arrays import Floats, Indices, Singles, indices
from kinwise.engine.data.forest import Forest
from kinwise.engine.data.rows import Rows
from kinwise.engine.data.shape import Attribute, WeightRule
from kinwise.engine.features.encoder import MAX_SET_SIZE, PROFILE, Encoder, Recipe, matching_work
from kinwise.engine.measures.distance import Side
from kinwise.engine.measures.measure import Examples, Measure

# What is done with a distance, once it is known, costs about as much as this many attributes.
_READ_OUT = 100


@dataclass(frozen=True)
class Params:
    """The parameters of all algorithms. One that is None is chosen from the data."""

    set_distance: str | None = None
    max_set_size: int = MAX_SET_SIZE
    paper: bool = False
    max_prototypes: int | None = None
    z: float | None = None
    iterations: int | None = None
    s0: float | None = None
    alpha: float = 1.0
    beta: float = 1.0
    a: float = 2.0
    p: float | None = None
    penalty: float | None = None
    k: int | None = None
    segments: int | None = None
    text_encoder: str | None = None

    @property
    def fixed_distance(self) -> str | None:
        """The set distance that was asked for, or that the papers use. None leaves it to be chosen."""
        return self.set_distance or ("ribl" if self.paper else None)


@dataclass(frozen=True)
class Training:
    """Examples to learn from, in key order.

    `targets` holds each one's number or, if there are `classes`, its class's position. `times` is its `as_of` or its
    cut-off, and `ends` is when its target became known, if the question says. With `own_times`, each root row is one
    example, at its `as_of`.
    A part that is fitted only to judge a model of the `whole` takes that model's form: see `served`.
    """

    forest: Forest
    rows: Indices
    targets: Floats
    classes: int
    times: Floats | None = None
    rules: tuple[WeightRule, ...] = ()
    seed: int = 0
    whole: "Training | None" = None
    ends: Floats | None = None
    own_times: bool = False
    class_names: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, positions: Indices) -> "Training":
        times, ends = (None if each is None else each[positions] for each in (self.times, self.ends))
        return replace(self, rows=self.rows[positions], targets=self.targets[positions], times=times, ends=ends)

    @property
    def served(self) -> "Training":
        """The examples of the model that will be served. Every choice by size or cost must ask these."""
        return self.whole or self

    def examples(self) -> Examples:
        """Always the same, so that fitting and what describes the model afterwards encode them once."""
        return self._examples

    @cached_property
    def _examples(self) -> Examples:
        return Examples(self.forest, self.rows)

    @property
    def labels(self) -> Indices:
        return indices(self.targets)

    @property
    def at_cutoffs(self) -> bool:
        """Whether the question is about the future, so that a root row is an example at each of some shared times."""
        return self.ends is not None and not self.own_times

    @property
    def horizon(self) -> float | None:
        """The median days from an example's time until its target is known."""
        return None if self.times is None or self.ends is None else float(np.median(self.ends - self.times))

    def outputs(self) -> Floats:
        """What a network should output: a 0/1 column for each class, or the target."""
        if self.classes:
            return (self.labels[:, None] == np.arange(self.classes)).astype(np.float64)
        return self.targets[:, None]

    def bars(self, attribute: Attribute) -> bool:
        """Whether a weight of 0 covers one of the root's attributes."""
        return any(rule.covers(attribute, ()) for rule in self.rules if not rule.weight)

    def rng(self, purpose: str) -> np.random.Generator:
        """A stream of random numbers of its own, so that one step's draws never shift another's."""
        return np.random.default_rng([self.seed, *purpose.encode()])

    def matching_work(self, params: Params, *, owned: bool = False) -> float:
        """About how many attribute comparisons it takes to match the sets of all pairs of examples."""
        rows = self.served.rows
        return len(rows) ** 2 * matching_work(self.forest, rows, params.max_set_size, owned=owned)

    def pair_work(self, encoders: Sequence[Encoder]) -> tuple[float, float]:
        """The work of comparing two examples: by their flat attributes, and by matching their sets.

        Budgets count attribute comparisons and not time, so that results repeat.
        """
        sizes = [encoder.recipe.max_set_size for encoder in encoders if encoder.sets]
        matching = sum(matching_work(self.forest, self.rows, size) for size in sizes)
        return sum(encoder.width + _READ_OUT for encoder in encoders), matching

    def recipes(self, params: Params, matching_budget: float, *, owned: bool = False) -> list[Recipe]:
        """The set distance asked for or, if left out, the ones to choose from.

        Matching is tried if all pairs of examples take at most `matching_budget` attribute comparisons.
        """
        names = [params.fixed_distance or PROFILE]
        if not params.fixed_distance and 0 < self.matching_work(params, owned=owned) <= matching_budget:
            names.append("chamfer")
        return [Recipe(name, params.paper, max_set_size=params.max_set_size, seed=self.seed) for name in names]


@dataclass(frozen=True)
class Prototypes:
    """Prototype i is training example `positions[i]`, and training example j belongs to prototype `regions[j]`.

    `weights` has a row for each prototype, or one for all.
    """

    positions: Indices
    rows: Rows
    labels: Floats
    regions: Indices
    weights: Singles

    def anchors(self) -> Side:
        return Side.owning(self.rows) if len(self.weights) > 1 else Side.of(self.rows)


Exemplars = list[tuple[Encoder, Rows | None]]


class Scorer(Protocol):
    """A fitted algorithm. It is a dataclass of arrays and plain values, so that it can be stored."""

    @property
    def measure(self) -> Measure: ...

    @property
    def exemplars(self) -> Exemplars:
        """The encoders that scoring reads, each with any training rows that it keeps to compare examples with."""

    def scores(self, examples: Examples, own: Indices) -> Floats:
        """(examples, classes) scores that rise with each class's probability, or an (examples, 1) estimate.

        `own` is each example's position among the training examples, or −1.
        """

    def prototypes(self, training: Training) -> Prototypes: ...


class Supervised(Scorer, Protocol):
    """A scorer that learnt from targets, and so from one of each set of copies."""

    def with_copies(self, kept: Indices, places: Indices) -> Scorer:
        """This scorer, fitted on the examples at `kept`, with positions among all: j is like `kept[places[j]]`."""


@dataclass(frozen=True)
class Candidate:
    """One choice of parameters, with out-of-sample `scores` for the training examples at `scored`.

    Each of the `views` that it averages has a `name`, a `share` and, if it was not fitted, why it is `left_out`.
    `slope` is the one that calibration should expect. Its `sequel` carries what was built on to more examples of the
    same forest.
    """

    params: dict[str, Any]
    scored: Indices
    scores: Floats
    build: Callable[[], Supervised]
    views: tuple[dict[str, Any], ...] = ()
    slope: float | None = None
    sequel: "Sequel | None" = None


Sequel = Callable[[Supervised, Training], Supervised]
Algorithm = Callable[[Training, Params], list[Candidate]]
