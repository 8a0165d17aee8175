"""What makes two examples alike when there is no target to say: their own behaviour, their columns and their taste.

Weights start as votes. Each aspect of behaviour has its own, however many summaries tell it.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from kinwise.engine.arrays import Floats, sample
from kinwise.engine.data.shape import Path
from kinwise.engine.features.encoder import PROFILE, Encoder, Recipe, learn_own_columns
from kinwise.engine.features.habits import Aspect, Habit, fullness, habits_in, is_own
from kinwise.engine.features.scales import LevelScale, NumberScale, learn_numbers, learn_tailed
from kinwise.engine.features.scores import Score, Taste, Vocabulary
from kinwise.engine.features.summaries import Own, describe, values_of
from kinwise.engine.features.tastes import bags_of, learn_taste, read_holdings
from kinwise.engine.measures.distance import Side
from kinwise.engine.measures.measure import Measure, Weighted
from kinwise.engine.measures.pairs import attribute_distances
from kinwise.learn.fitting import plain_measure
from kinwise.learn.protocol import Params, Training

_VOTES: dict[Aspect, float] = {"recency": 1, "tenure": 0.5, "frequency": 1, "totals": 1.5, "sizes": 0.75, "mix": 1}
_COLUMN = 0.25  # Beside a history, a root column has this vote, and all of them together at most 1.
# Splitting rows on a flag gains four times what splitting on an evenly spread number does.
_FLAG = 0.35
_TASTE = 3.0  # The vote of taste, against that of all else together.
_WIDTHS = (64, 16, 16, 16)  # The axes of each taste, from the one of which a row holds most.
_FEWEST_HELD = 1.5  # The mean tokens of the rows that have any. One each is a column, not a taste.
_FURTHER = 1.25  # A longer path to the same things must reach this many times as many.
_SAMPLE = 2000  # The examples in which copies are sought.
_PAIRS = 4000
# Two attributes whose distances correlate by the first of these begin to share a vote, and by the second have one.
_NEAR_COPIES = (0.7, 0.95)


def own_measure(algorithm: str, training: Training, params: Params) -> Measure:
    """The measure of a model with no target. Any other algorithm or set distance than the default keeps its own."""
    recipe = replace(training.recipes(params, matching_budget=0)[0], ranked=True)
    if algorithm != "auto" or recipe.set_distance != PROFILE:
        return plain_measure(algorithm, training, params)
    forest, everything = training.forest, list(range(len(training.forest.sets)))
    own = [n for n in everything if is_own(forest, n) or _is_wanted(training, forest.node.sets[n].path)]
    own = [n for n in own if fullness(forest, n, training.rows)]
    encoder, habits = _with_habits(_columns(training, recipe), training, own or everything)
    votes = _votes(encoder, habits, _overlaps(encoder, training), has_history=bool(own and habits))
    encoder, votes = _with_tastes(encoder, votes, list(_tastes(training, own)))
    # With a mean weight of 1, no distance is over 1.
    weights = (len(votes) * votes / (votes.sum() or 1)).astype(np.float32)
    return Weighted(encoder, weights * encoder.weights(training.rules))


def without_taste(measure: Measure) -> Measure:
    """The same measure by behaviour and columns alone."""
    encoder = measure.encoder
    kept = [not isinstance(feature, Score) for feature in encoder.features]
    if all(kept):
        return measure
    weights = measure.weights[np.array([*kept, *(True for _ in encoder.texts)])]
    return Weighted(encoder.keeping(kept), weights * np.float32((1 + _TASTE) * len(weights) / encoder.width))


def _is_wanted(training: Training, path: Path) -> bool:
    """Whether the user gave a weight to this set, or to anything in it."""
    return any(rule.weight and rule.path[: len(path)] == path for rule in training.rules)


def _columns(training: Training, recipe: Recipe) -> Encoder:
    """The root's own and looked-up columns."""
    encoder = learn_own_columns(training.forest, training.rows, recipe)
    scales = list(encoder.scales)
    for k, feature in enumerate(encoder.features):
        if isinstance(feature, Own) and encoder.node.fields[feature.field].kind == "numeric":
            scales[k] = learn_tailed(values_of(training.forest, feature, training.rows)) or scales[k]
    return replace(encoder, scales=tuple(scales))


def _with_habits(encoder: Encoder, training: Training, positions: list[int]) -> tuple[Encoder, list[Habit]]:
    """Add the habits that vary. Of those that two paths give alike, such as a total, the plainest stays."""
    forest, rows = training.forest, training.rows
    listed = [
        habit
        for position in sorted(positions, key=lambda position: forest.sets[position].rows.size)
        for habit in habits_in(forest, position, rows, lambda path: _is_wanted(training, path))
    ]
    seen: dict[Hashable, list[Floats]] = defaultdict(list)
    found: dict[Habit, NumberScale] = {}
    for habit in sorted(listed, key=lambda habit: describe(forest.node, habit.summary).name.count("(")):
        values, attribute = values_of(forest, habit.summary, rows), describe(forest.node, habit.summary)
        rules = tuple(rule for rule in training.rules if rule.covers(attribute, ()))
        # A share is as large as it says. By rank, one refund in a hundred would be far from none.
        scale = learn_numbers(values, ranked=False) if habit.aspect == "mix" else learn_tailed(values)
        if scale is not None and not any(_are_equal(values, other) for other in seen[rules]):
            seen[rules].append(values)
            found[habit] = scale
    features = (*encoder.features, *(habit.summary for habit in found))
    return replace(encoder, features=features, scales=(*encoder.scales, *found.values())), list(found)


def _are_equal(a: Floats, b: Floats) -> bool:
    """But for the order in which they were added up. The first few rows settle most pairs."""
    return all(np.allclose(a[part], b[part], rtol=1e-9, atol=1e-9, equal_nan=True) for part in (slice(64), slice(None)))


def _overlaps(encoder: Encoder, training: Training) -> Floats:
    """For each two attributes, from 0 to 1: how far they are copies of one fact."""
    some = sample(training.rows, _SAMPLE, training.rng("likeness"))
    rows = encoder.encode(training.forest, some)
    a, b = (Side(rows, chosen) for chosen in training.rng("overlaps").integers(len(some), size=(2, _PAIRS)))
    gaps = attribute_distances(encoder, a, b, encoder.weights()).astype(np.float64)
    gaps -= gaps.mean(axis=0)
    gaps /= np.maximum(np.linalg.norm(gaps, axis=0), 1e-12)
    return np.maximum(np.interp(gaps.T @ gaps, _NEAR_COPIES, (0, 1)), np.eye(encoder.width))


def _votes(encoder: Encoder, habits: list[Habit], overlaps: Floats, *, has_history: bool) -> Floats:
    """A vote for each attribute. The habits are the encoder's last features."""
    flat, votes = len(encoder.features), np.zeros(encoder.width)
    first = flat - len(habits)

    def shared(members: list[int], strengths: list[float]) -> Floats:
        given = np.array(strengths, np.float64)
        return given**2 / (overlaps[np.ix_(members, members)] @ given)

    aspects, strongest = defaultdict(list), max((habit.strength for habit in habits), default=1)
    for k, habit in enumerate(habits, first):
        aspects[habit.aspect].append(k)
    for aspect, members in aspects.items():
        strengths = [habits[k - first].strength for k in members]
        parts = shared(members, strengths)
        votes[members] = parts / max(parts.sum(), strongest) * _VOTES[aspect]
    if not has_history:
        votes /= max(votes.sum(), 1)

    columns = [*range(first), *range(flat, encoder.width)]
    votes[columns] = shared(columns, [1.0] * len(columns))
    parents = defaultdict(list)
    for k in columns:
        parents[encoder.attributes[k].path[:1]].append(k)
    for members in (members for path, members in parents.items() if path):
        votes[members] /= max(votes[members].sum() ** 0.5, 1)
    if has_history:
        votes[columns] *= min(_COLUMN, 1 / max(votes[columns].sum(), 1))
    votes[[k for k in range(flat) if _is_flag(encoder.scales[k])]] *= _FLAG
    return votes


def _is_flag(scale: NumberScale | LevelScale) -> bool:
    return isinstance(scale, LevelScale) or (scale.knots is not None and len(scale.knots) <= 2)


def _tastes(training: Training, positions: list[int]) -> Iterator[tuple[Taste, float]]:
    """A taste for each kind of thing that these sets point at, with its strength. Keys come before columns."""
    forest = training.forest
    bags = [each for position in positions for each in bags_of(forest, (position,), training.rows)]
    found: dict[str, tuple[float, Vocabulary, csr_array]] = {}
    for name, bag in sorted(bags, key=lambda each: len(each[1].trail)):
        if not training.bars(bag.attribute(forest.node, "taste", None)):
            vocabulary, holdings = read_holdings(bag, forest, training.rows, training.rng("holdings"))
            sizes, shorter = np.diff(holdings.indptr), found[name][0] if name in found else 0
            if sizes.sum() >= _FEWEST_HELD * np.count_nonzero(sizes) and sizes.mean() > _FURTHER * shorter:
                found[name] = float(sizes.mean()), vocabulary, holdings
    ranked = sorted(found.values(), key=lambda each: (each[1].bag.reads != "key", -each[0]))
    for width, (_, vocabulary, holdings) in zip(_WIDTHS, ranked, strict=False):
        strength = np.minimum(np.diff(holdings.indptr), 3).mean() / 3 * (width / _WIDTHS[0]) ** 0.5
        yield learn_taste(vocabulary, holdings, width, training.rng("taste")), strength


def _with_tastes(encoder: Encoder, votes: Floats, tastes: list[tuple[Taste, float]]) -> tuple[Encoder, Floats]:
    features, scales, added = list(encoder.features), list(encoder.scales), []
    total = sum(strength for _, strength in tastes)
    for taste, strength in tastes:
        width = taste.axes.weights.shape[1]
        features += [Score(taste, output, None) for output in range(width)]
        # At length 1, an axis varies by 1 / √width.
        scales += [NumberScale(-2 / width**0.5, 2 / width**0.5, 0.0)] * width
        added += [_TASTE * (votes.sum() or 1) * strength / total / width] * width
    return replace(encoder, features=tuple(features), scales=tuple(scales)), np.insert(
        votes, len(encoder.features), added
    )
