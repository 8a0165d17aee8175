import numpy as np
import pytest

from kinwise.engine.features.encoder import Recipe, learn_encoder
from kinwise.engine.measures.groups import Groups
from kinwise.learn.papers.evolution import Evolution, weigh
from kinwise.learn.papers.population import Population
from kinwise.learn.protocol import Params
from tests.helpers.forests import blobs, forest, training


def population(labels, cells, runners_up=None):
    """cells[i][j] examples of class j are nearest to prototype i, and next nearest to runners_up[i]."""
    cells = np.array(cells)
    regions, classes = np.divmod(np.repeat(np.arange(cells.size), cells.ravel()), cells.shape[1])
    second = np.array(runners_up or [-1] * len(labels))[regions]
    return Population(np.array(labels), regions, second, classes, cells.shape[1])


def weighed(table, weights, members, z, set_distance="profile"):
    """The new weights of a prototype at the first example."""
    everyone = np.arange(table.size)
    encoder = learn_encoder(table, everyone, Recipe(set_distance, paper=True))
    region, rows = Groups(np.array(members), np.array([0, len(members)])), encoder.encode(table, everyone)
    return weigh(encoder, rows, np.array([0]), region, np.array([weights], "f4"), encoder.weights(), z)[0]


def test_the_papers_weight_update():
    table = forest(x=[0, 0.1, 0.2, 1], y=[0, 0.6, 0.9, 1])

    assert weighed(table, [1, 1], [0, 1, 2], z=1.0) == pytest.approx([10, 2], abs=1e-5)
    assert weighed(table, [1, 1], [0, 1, 2], z=0.5) == pytest.approx([5.5, 1.5], abs=1e-5)
    assert weighed(table, [1, 1], [0], z=1.0) == pytest.approx([1000, 1000])


def test_a_set_node_is_weighed_by_its_matched_pairs_and_stays_without_any():
    sale = forest(("sale",), x=[0, 1, 0.1, 0.7], y=[0, 1, 0.4, 1])
    table = forest(sets=[([2, 2, 0], sale)])

    assert weighed(table, [1, 1, 1], [1, 2], 1.0, "ribl") == pytest.approx([1 / 0.6, 5, 5])
    assert weighed(table, [2, 2, 2], [2], 1.0, "ribl") == pytest.approx([1, 2, 2])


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


def test_a_prototype_that_has_lost_all_of_its_class_dies_whatever_its_quality_was():
    people = population([0, 0, 1], [[0, 3], [4, 0], [0, 2]])

    assert people.survivors(np.ones(3), np.random.default_rng(0)).tolist() == [False, True, True]


def evolved(data, z, **params):
    return Evolution(data, Recipe(paper=True), Params(paper=True, **params)).run(z)


def test_weights_stay_at_one_without_z_and_favour_the_telling_columns_with_it():
    data = blobs(np.random.default_rng(0), classes=3)

    plain, weighted = (evolved(data, z, max_prototypes=3).measure.weights for z in (0.0, 0.5))

    assert (plain == 1).all()
    assert (weighted[:, :2].min(axis=1) > weighted[:, 2:].max(axis=1)).all()


def test_the_paper_keeps_the_most_accurate_classifier_even_if_it_lacks_a_class():
    data = training(forest(x=np.random.default_rng(0).random(200)), np.arange(200) % 20 == 7)

    assert evolved(data, 0.0, max_prototypes=2, iterations=5).labels.tolist() == [0]


def test_the_paper_has_no_cap_and_weighs_by_every_member():
    rng = np.random.default_rng(0)
    noise = training(forest(x=rng.random(900), y=rng.random(900)), rng.integers(3, size=900), classes=3)
    x = np.append(rng.random(4000), 9 + rng.random(4000))

    sites = evolved(noise, 0.0).sites
    halves = evolved(training(forest(x=x), x > 5), 1.0, iterations=1)

    assert len(set(sites)) == len(sites) > 100
    means = [np.abs(half - x[site]).mean() for half, site in zip(np.split(x, 2), halves.sites, strict=True)]
    assert halves.measure.weights[:, 0] == pytest.approx(np.ptp(x) / np.array(means), rel=1e-4)
