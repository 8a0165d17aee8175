import numpy as np
import pytest

from kinwise.engine.features.encoder import Recipe
from kinwise.errors import InvalidInput
from kinwise.learn.fitting import fit
from kinwise.learn.papers import snn
from kinwise.learn.papers.leader import follow, pick_leaders, visiting_order
from kinwise.learn.protocol import Params
from kinwise.learn.ridge import Ridge
from tests.helpers.forests import blobs, forest, random_forest, training


def test_a_neurons_output():
    outputs = snn.activation(np.array([0, 0.25, 0.5, 0.6, 1]), p=0.1)

    assert outputs == pytest.approx([0, 0.09496, 0.5, 0.75803, 1], abs=1e-5)


@pytest.mark.parametrize("seed", range(12))
def test_leader_2_keeps_its_four_guarantees(seed):
    rng = np.random.default_rng(seed)
    if seed % 2:
        table = random_forest(rng, 60)
    else:
        # Few values and many gaps: duplicates abound, and a row's similarity to itself can be under s0.
        table = forest(**{name: rng.choice([0, 1, 2, np.nan], 600) for name in "wxyzv"})
    everyone = np.arange(table.size)
    recipe = Recipe(["ribl", "chamfer", "profile"][seed % 3])
    similarity, rows = snn.learn_measure(training(table, everyone % 2), recipe, Params())
    among, identities = snn.similarities_among(similarity, rows), rows.identities()
    matrix = among(everyone, everyone).astype(float)
    s0 = np.quantile(matrix, rng.uniform(0.5, 0.98))

    leaders = pick_leaders(among, visiting_order(identities, rng), s0, limit=table.size)
    own = leaders[follow(among, leaders, identities)]

    members = everyone[~np.isin(identities, identities[leaders])]
    copies = (matrix[:, None] == matrix[None]).all(axis=2) if table.size < 100 else identities[:, None] == identities
    assert len(members)
    assert (matrix[own[members], members] >= s0).all()
    assert (matrix[np.ix_(leaders, leaders)][~np.eye(len(leaders), dtype=bool)] < s0).all()
    assert (own[:, None] == own)[copies].all()
    assert (matrix[own[members], members] == matrix[np.ix_(leaders, members)].max(axis=0)).all()


def test_identities_are_shared_by_exactly_the_same_examples():
    sale = forest(("sale",), amount=[1, 2, 2, 1, 1, 2, 2, 1, 2])
    table = forest(sets=[([2, 2, 3, 2], sale)], age=[5, 5, 5, 6])

    first, reordered, longer, older = snn.learn_measure(training(table, [0] * 4), Recipe("chamfer"), Params())[
        1
    ].identities()

    assert first == reordered
    assert len({first, longer, older}) == 3


def direct(hidden, targets, penalty, paper):
    """The weights, bias last, and GCV, by the formulas with whole matrices."""
    h = np.hstack([hidden, np.ones((len(hidden), 1))])
    a = h.T @ h + penalty * np.diag([1.0] * hidden.shape[1] + [float(paper)])
    p = np.eye(len(h)) - h @ np.linalg.solve(a, h.T)
    return np.linalg.solve(a, h.T @ targets), len(h) * np.sum((p @ targets) ** 2) / np.trace(p) ** 2


@pytest.mark.parametrize("paper", [False, True])
def test_ridge_minimises_gcv_and_knows_its_leave_one_out_outputs(paper):
    rng = np.random.default_rng(0)
    hidden = rng.random((40, 12))
    targets = hidden[:, :2] + rng.normal(scale=0.3, size=(40, 2))

    ridge = Ridge([(hidden[:15], targets[:15]), (hidden[15:], targets[15:])], paper=paper)

    weights, gcv = direct(hidden, targets, ridge.penalty, paper)
    without_first, _ = direct(hidden[1:], targets[1:], ridge.penalty, paper)
    assert np.vstack([ridge.layer().weights, ridge.layer().bias]) == pytest.approx(weights)
    assert ridge.gcv == pytest.approx(gcv)
    assert gcv <= 1.001 * min(direct(hidden, targets, penalty, paper)[1] for penalty in np.logspace(-5, 3, 200))
    assert ridge.leave_one_out(hidden, targets)[0] == pytest.approx(np.append(hidden[0], 1) @ without_first)


def test_shifting_a_numeric_target_shifts_the_predictions_and_nothing_else():
    table = blobs(np.random.default_rng(1)).forest
    targets = np.sin(table.columns[0])

    near, far = (training(table, targets + shift, classes=0) for shift in (0, 1e6))
    estimates = [fit("snn", each, Params()).predictor.predict(each.examples()).values for each in (near, far)]

    assert estimates[1] - 1e6 == pytest.approx(estimates[0], abs=1e-6)


def test_no_s0_is_chosen_that_makes_leaders_of_over_half_the_distinct_rows():
    rng = np.random.default_rng(2)
    table = forest(**{name: [str(v) for v in rng.integers(0, 2, 300)] for name in "abcde"})
    parity = sum(column.codes for column in table.columns) % 2

    assert len(fit("snn", training(table, parity), Params()).predictor.scorer.positions) <= 16


def test_an_s0_that_gives_too_many_leaders_is_refused():
    with pytest.raises(InvalidInput, match="Lower `s0`"):
        fit("snn", blobs(np.random.default_rng(0)), Params(s0=0.99, max_prototypes=10))


def test_p_is_straighter_only_where_it_is_left_out_and_clearly_better():
    rng = np.random.default_rng(0)
    columns = {name: rng.integers(4, size=200).astype(float) for name in "wxyz"}
    additive, noise = (training(forest(**columns), y, 0) for y in (sum(columns.values()), rng.normal(size=200)))

    def p_of(examples, **params):
        return fit("snn", examples, Params(**params)).params["p"]

    assert (p_of(additive), p_of(noise)) == (1, 0.1)
    assert [p_of(additive, **given) for given in ({"p": 0.3}, {"paper": True}, {"s0": 0.6})] == [0.3, 0.1, 0.1]


def test_under_paper_a_curved_numbers_mean_is_over_all_pairs():
    x = np.random.default_rng(0).random(700).round(3)
    pairs = ((1 - np.abs(x[:, None] - x) / np.ptp(x)) ** 3)[~np.eye(len(x), dtype=bool)]

    similarity, _ = snn.learn_measure(training(forest(x=x), x > 0.5), Recipe(paper=True), Params(alpha=3))

    assert similarity.means[0] == pytest.approx(pairs.mean(), rel=1e-5)
