import numpy as np
import pytest

from kinwise.engine.features.encoder import Recipe, learn_encoder
from kinwise.engine.features.scales import learn_numbers
from kinwise.engine.kernels import MISSING
from kinwise.engine.kernels.rows import factored_sums, weighted_distances
from kinwise.engine.kernels.sets import MODES
from kinwise.engine.measures import distance, pairs
from kinwise.engine.measures.distance import Side, distances
from kinwise.engine.measures.measure import nearest
from kinwise.engine.measures.pairs import attribute_distances, walk_pairs
from tests.helpers.forests import forest, random_forest


def naive(x, y):
    if MISSING_32 in (x, y):
        return 0 if x == y else 0.5
    return min(abs(x - y), 1)


MISSING_32 = np.float32(MISSING)


@pytest.mark.parametrize(("rows", "others", "width"), [(1, 1, 1), (3, 15, 2), (4, 16, 5), (5, 17, 0), (9, 530, 3)])
def test_the_row_kernel_matches_the_definition_at_every_edge_of_a_tile(rows, others, width):
    rng = np.random.default_rng(rows)
    a, b = (np.where(rng.random((n, width)) < 0.2, MISSING, 3 * rng.random((n, width))) for n in (rows, others))
    a, b, weights = a.astype("f4"), b.astype("f4"), rng.random((rows, width), "f4")
    out = np.full((rows + 1, others + 2), -1, "f4")
    own = np.arange(rows)

    weighted_distances(a, own, b, np.arange(others), np.ones(width, bool), weights, own, out.reshape(-1), others + 2)

    expected = [
        [sum(w * naive(p, q) for w, p, q in zip(ws, x, y, strict=True)) for y in b]
        for x, ws in zip(a, weights, strict=True)
    ]
    assert out[:rows, :others] == pytest.approx(np.array(expected), abs=1e-5)
    assert (out[rows:] == -1).all()
    assert (out[:, others:] == -1).all()


def test_factored_sums_match_the_definition():
    rng = np.random.default_rng(0)
    a, b = (np.where(rng.random((n, 32)) < 0.2, MISSING, 3 * rng.random((n, 32))).astype("f4") for n in (3, 7))
    factors = rng.normal(size=(3, 7)).astype("f4")

    expected = np.einsum("ij,ijk->ik", factors, np.vectorize(naive, [float])(a[:, None], b))
    assert factored_sums(a, b, factors) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("count", [2, 3, 64, 65, 1000])
def test_a_ranked_scale_goes_half_by_rank_and_half_by_range(count):
    rng = np.random.default_rng(count)
    values, others = np.append([0, 9], rng.uniform(0, 9, count - 2).round(1)), rng.uniform(-1, 10, 99)

    scale = learn_numbers(values, ranked=True, robust=False)

    knots = np.unique(np.sort(values)[np.arange(65) * (count - 1) // 64])
    ranks = np.array([np.sum(values < knot) + np.sum(values <= knot) for knot in knots])
    heights = ((ranks - ranks[0]) / np.ptp(ranks) + knots / 9) / 2
    assert scale.encode(np.append(others, knots)) == pytest.approx([*np.interp(others, knots, heights), *heights])
    assert scale.encode(np.array([np.nan, -np.inf, np.inf])).tolist() == [MISSING, 0, 1]


def encoded(seed, mode, size=30):
    rng = np.random.default_rng(seed)
    rows = random_forest(rng, size)
    encoder = learn_encoder(rows, np.arange(size // 2), Recipe(mode))
    return encoder, encoder.encode(rows, np.arange(size)), (0.2 + rng.random(len(encoder.weights()))).astype("f4")


@pytest.mark.parametrize("mode", [*MODES, "profile"])
def test_a_distance_does_not_depend_on_how_the_work_is_cut(mode, monkeypatch):
    encoder, rows, weights = encoded(1, mode)
    whole = distances(encoder, Side.of(rows), Side.of(rows), weights)
    alone = distances(encoder, Side.of(rows.take(np.array([7]))), Side.of(rows.take(np.array([20]))), weights)

    for name, size in (("_PIECE", 200), ("_ANCHOR_ROWS", 5), ("_PAIRS", 60)):
        monkeypatch.setattr(distance, name, size)

    assert (distances(encoder, Side.of(rows), Side.of(rows), weights) == whole).all()
    assert alone == whole[7, 20]


@pytest.mark.parametrize("mode", MODES)
def test_each_anchor_measures_with_its_owners_weights(mode):
    encoder, rows, weights = encoded(2, mode)
    both = np.stack([weights, weights[::-1]])

    matrix = distances(encoder, Side(rows, np.array([3, 3, 8]), np.array([0, 1, 1])), Side.of(rows), both)

    for row, anchor, owner in ((0, 3, 0), (1, 3, 1), (2, 8, 1)):
        assert (matrix[row] == distances(encoder, Side(rows, np.array([anchor])), Side.of(rows), both[owner])).all()


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("block", [2**21, 40])
def test_attributes_and_matched_rows_add_up_to_the_distance(mode, block, monkeypatch):
    monkeypatch.setattr(pairs, "BLOCK_PAIRS", block)
    monkeypatch.setattr(pairs, "_MATCHED_AT_ONCE", block)
    encoder, rows, weights = encoded(3, mode)
    sizes = rows.sets[0].sizes[rows.sets[0].index]
    anchor, others = Side(rows, np.full(30, sizes.argmax())), Side.of(rows)

    parts = attribute_distances(encoder, anchor, others, weights) * weights[encoder.span] / encoder.width
    below = np.zeros(30)
    for found in walk_pairs(encoder, anchor, others, weights):
        if found.encoder is encoder.sets[0].encoder:
            np.add.at(below, found.top, found.stake * (found.parts @ weights[found.encoder.span]) / found.encoder.width)

    assert parts.sum(axis=1) == pytest.approx(distances(encoder, anchor[:1], others, weights)[0], abs=1e-5)
    assert below[sizes > 0] == pytest.approx(parts[sizes > 0, -1], abs=1e-5)


def test_the_nearest_are_sorted_with_ties_to_the_earlier_and_skip_the_row_itself():
    table = forest(x=[0, 4, 2, 2, 1])
    encoder = learn_encoder(table, np.arange(5), Recipe())
    side = Side.of(encoder.encode(table, np.arange(5)))

    found, gaps = nearest(lambda a, b: distances(encoder, a, b, encoder.weights()), side, side, 5, np.arange(5))

    assert found[4].tolist() == [0, 2, 3, 1, -1]
    assert gaps[4].tolist() == [0.25, 0.25, 0.25, 0.75, np.inf]
