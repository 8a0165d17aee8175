import numpy as np
import pytest

from kinwise.engine.features.encoder import Recipe, learn_encoder
from kinwise.engine.measures.groups import Groups
from kinwise.learn.fitting import fit
from kinwise.learn.papers.evolution import Population
from kinwise.learn.papers.lfw_rnpc import Evolution
from kinwise.learn.papers.local_weights import Usual, Weigher, learn_weigher
from kinwise.learn.protocol import Params
from tests.helpers.forests import blobs, forest, training


def population(labels, cells, runners_up=None):
    """cells[i][j] examples of class j are nearest to prototype i, and next nearest to runners_up[i]."""
    cells = np.array(cells)
    regions, classes = np.divmod(np.repeat(np.arange(cells.size), cells.ravel()), cells.shape[1])
    second = np.array(runners_up or [-1] * len(labels))[regions]
    return Population(np.array(labels), regions, second, classes, cells.shape[1])


def three_examples(usual=None):
    table = forest(x=[0, 0.1, 0.2, 1], y=[0, 0.6, 0.9, 1])
    encoder = learn_encoder(table, np.arange(4), Recipe())
    return Weigher(encoder, encoder.weights(), usual), encoder.encode(table, np.arange(4))


def weigh(weigher, weights, rows, members, z):
    """The new weights of a prototype at the first example."""
    return weigher.weigh(weights[None], rows, np.array([0]), Groups(members, np.array([0, len(members)])), z)[0]


def test_the_papers_weight_update():
    weigher, rows = three_examples()

    assert weigh(weigher, np.ones(2, "f4"), rows, np.arange(3), z=1.0) == pytest.approx([10, 2], abs=1e-5)
    assert weigh(weigher, np.ones(2, "f4"), rows, np.arange(3), z=0.5) == pytest.approx([5.5, 1.5], abs=1e-5)
    assert weigh(weigher, np.ones(2, "f4"), rows, np.arange(1), z=1.0) == pytest.approx([1000, 1000])


def test_our_weight_update_shrinks_the_tightness_and_keeps_the_usual_distance():
    usual = np.array([0.4, 0.25])
    weigher, rows = three_examples(Usual(usual, ties=np.array([0, 0.5])))
    tightness = np.array([0.3 / 0.4 / 3, (1.5 / 0.25 + 5) / (3 + 5)])
    targets = 1 / (usual * tightness ** (3 / 5))

    weights = weigh(weigher, np.ones(2, "f4"), rows, np.arange(3), z=1.0)

    assert weights == pytest.approx(targets * usual.sum() / (targets @ usual))


@pytest.mark.parametrize("usual", [[0.4, 0.0], [0.0, 0.0]])
def test_an_attribute_that_never_varied_keeps_its_weight(usual):
    weigher, rows = three_examples(Usual(np.array(usual), ties=np.array([0.0, 1.0])))

    assert weigh(weigher, np.ones(2, "f4"), rows, np.arange(3), z=1.0) == pytest.approx([1, 1])


def test_a_small_regions_narrow_range_counts_for_more_than_its_agreement_on_a_flag():
    rng = np.random.default_rng(0)
    narrow, wide, flag = rng.random(200), rng.random(200), rng.integers(2, size=200).astype(float)
    narrow[:8], flag[:8] = rng.uniform(0.5, 0.52, 8), 1
    table = forest(narrow=narrow, wide=wide, flag=flag)
    encoder = learn_encoder(table, np.arange(200), Recipe())
    rows = encoder.encode(table, np.arange(200))
    weigher = learn_weigher(encoder, rows, encoder.weights(), rng)

    of_narrow, of_wide, of_flag = weigh(weigher, np.ones(3, "f4"), rows, np.arange(8), z=1.0)

    assert of_narrow > 5 * max(of_wide, of_flag)


def test_a_set_node_is_weighed_by_its_matched_pairs_and_stays_without_any():
    sale = forest(("sale",), x=[0, 1, 0.1, 0.7], y=[0, 1, 0.4, 1])
    table = forest(sets=[([2, 2, 0], sale)])
    encoder = learn_encoder(table, np.arange(3), Recipe("ribl", paper=True))
    weigher, rows = Weigher(encoder, encoder.weights(), None), encoder.encode(table, np.arange(3))

    assert weigh(weigher, np.ones(3, "f4"), rows, np.array([1, 2]), z=1.0) == pytest.approx([1 / 0.6, 5, 5])
    assert weigh(weigher, np.full(3, 2, "f4"), rows, np.array([2]), z=1.0) == pytest.approx([1, 2, 2])


def test_quality():
    # Class 0 has 40 examples and two prototypes, so half its expectation is 10.
    quality = population([0, 0, 1, 1], [[36, 4], [4, 4], [0, 2], [0, 0]]).quality()

    assert quality == pytest.approx([1, 0.5 * 4 / 10, 1 * 2 / 2.5, 0])


def test_a_label_becomes_the_majority_unless_it_ties_or_is_its_classs_last():
    people = population([0, 0, 0, 1], [[1, 5, 0], [3, 3, 0], [0, 0, 2], [9, 1, 0]])
    lonely = population([0, 1], [[1, 5], [5, 1]])

    people.mutate()
    lonely.mutate()

    assert people.labels.tolist() == [1, 0, 2, 0]
    assert lonely.labels.tolist() == [0, 1]


def test_a_class_is_born_in_proportion_to_its_share():
    rng, born = np.random.default_rng(0), 0
    for _ in range(600):
        people = population([0, 1], [[7, 3], [0, 2]])
        people.reproduce(rng, limit=5)
        born += people.cells.tolist() == [[7, 0], [0, 2], [0, 3]]

    assert born / 600 == pytest.approx(0.3, abs=0.06)


def test_at_the_cap_the_largest_birth_comes_first():
    people = population([0, 0, 1], [[0, 2], [0, 6], [0, 9]])

    people.reproduce(np.random.default_rng(0), limit=4)

    assert (people.parents.tolist(), people.labels.tolist()) == ([0, 1, 2, 1], [0, 0, 1, 1])


def test_a_rival_of_another_label_hands_over_the_fighters_class():
    people = population([0, 1], [[5, 0], [2, 3]], runners_up=[1, -1])

    people.fight(np.array([1.0, 0.0]), np.random.default_rng(0))

    assert people.cells.tolist() == [[7, 0], [0, 3]]


def test_of_one_label_the_winner_takes_all_and_with_no_gap_there_is_no_fight():
    unequal, equal = (population([0, 0], [[5, 1], [2, 3]], runners_up=[1, 0]) for _ in range(2))

    unequal.fight(np.array([0.0, 1.0]), np.random.default_rng(0))
    equal.fight(np.array([0.6, 0.6]), np.random.default_rng(0))

    assert unequal.cells.tolist() == [[0, 1], [7, 3]]
    assert equal.cells.tolist() == [[5, 1], [2, 3]]


def test_the_weak_die_but_never_a_classs_last():
    people, rng = population([0, 0, 0, 1], [[1, 0]] * 4), np.random.default_rng(0)

    alive = np.mean([people.survivors(np.array([0.5, 0.2, 0, 0]), rng) for _ in range(1000)], axis=0)

    assert alive == pytest.approx([1, 0.4, 0, 1], abs=0.05)


def test_weights_stay_at_one_without_z_and_favour_the_telling_columns_with_it():
    evolution = Evolution(blobs(np.random.default_rng(0), classes=3), Recipe(), Params(max_prototypes=3))

    plain, weighted = evolution.run(0.0).measure.weights, evolution.run(0.5).measure.weights

    assert (plain == 1).all()
    assert (weighted[:, :2].min(axis=1) > weighted[:, 2:].max(axis=1)).all()


def test_every_class_gets_a_prototype_within_the_cap():
    rng = np.random.default_rng(0)
    noise = training(forest(x=rng.random(200)), rng.permutation([0] * 100 + [1] * 70 + [2] * 30), classes=3)

    classifier = Evolution(noise, Recipe(), Params(max_prototypes=4)).run(0.0)

    assert set(classifier.labels) == {0, 1, 2}
    assert len(classifier.sites) <= 4


@pytest.mark.parametrize("paper", [False, True])
def test_every_class_has_a_prototype_however_rare_it_is_and_however_short_the_evolution(paper):
    labels = np.repeat([0, 1, 2, 3], [190, 6, 3, 1])
    for seed in range(12):
        data = training(forest(x=np.random.default_rng(seed).random(200)), labels, classes=4, seed=seed)

        scorer = fit("lfw-rnpc", data, Params(iterations=1 + seed % 3, z=0.5, paper=paper)).predictor.scorer

        assert set(scorer.labels) == {0, 1, 2, 3}
