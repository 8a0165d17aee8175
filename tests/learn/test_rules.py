from dataclasses import replace

import numpy as np
import pytest

from kinwise.engine.data.shape import WeightRule
from kinwise.learn.held_out import Decision, held_out_figures
from kinwise.learn.rules.search import RuleSearch
from kinwise.learn.validation.splits import splits_of
from tests.helpers.forests import blobs, forest, random_forest, training


def best(examples):
    search = RuleSearch(examples)
    rule = search.best(np.arange(len(examples)))
    return rule and search.encoder.attributes[rule.attribute].name, rule


def held_out(examples):
    search, splits = RuleSearch(examples), splits_of(np.arange(len(examples)) % 5)
    parts = [search.hold_out(search.best(split.train), split) for split in splits]
    return held_out_figures(examples, parts, Decision(1), alike=False)


def test_a_band_of_one_number_is_found_among_many_and_counted_on_every_example():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 100, 30_000)
    rows = forest(**{f"noise{n}": rng.random(len(x)) for n in range(8)}, x=x)
    name, rule = best(training(rows, (x >= 30) & (x < 47)))

    assert (name, rule.thresholds.tolist()) == ("x", [30, 47])
    assert rule.sums.tolist() == [[(x < 30).sum(), 0], [0, ((x >= 30) & (x < 47)).sum()], [(x >= 47).sum(), 0]]


def test_a_rare_flag_is_found():
    rng = np.random.default_rng(0)
    flag = np.arange(3000) % 300 == 0

    assert best(training(forest(**{f"n{n}": rng.random(3000) for n in range(8)}, flag=flag), flag))[0] == "flag"


def test_a_list_of_names_does_not_beat_a_weak_number():
    rng = np.random.default_rng(0)
    x = rng.normal(size=400)
    rows = forest(name=[f"n{n}" for n in rng.integers(150, size=400)], x=x)

    assert best(training(rows, x + 2 * rng.normal(size=400), 0))[0] == "x"


def test_a_column_of_no_weight_is_not_used():
    examples = blobs(np.random.default_rng(0))

    assert best(examples)[0] == "x"
    assert best(replace(examples, rules=(WeightRule((), "x", 0),)))[0] != "x"


def test_a_rule_reads_no_target_outside_its_part():
    examples, part = blobs(np.random.default_rng(0), noise=10), np.arange(150)
    changed = replace(examples, targets=np.append(examples.targets[part], 1 - examples.targets[150:]))
    one, other = (RuleSearch(each).best(part) for each in (examples, changed))

    np.testing.assert_equal(vars(one), vars(other))


def test_the_best_of_many_useless_attributes_scores_as_chance():
    rng = np.random.default_rng(0)
    rows = forest(**{f"noise{n}": rng.random(600) for n in range(100)})

    assert held_out(training(rows, rng.integers(2, size=600)))["auc"] == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("classes", [0, 2, 3, 12])
def test_any_small_examples_get_finite_figures(classes):
    rng = np.random.default_rng(classes)
    for size in (5, 9, 30):
        targets = rng.integers(classes, size=size) if classes else rng.normal(size=size) * 1e90
        figures = held_out(training(random_forest(rng, size), targets, classes))

        assert np.isfinite([value for value in figures.values() if value is not None]).all()


def test_there_is_no_rule_with_nothing_to_part_or_nothing_to_part_by():
    assert best(training(forest(x=range(20)), np.ones(20), 0))[1] is None
    assert best(training(forest(x=np.ones(20)), np.arange(20) % 2))[1] is None
    assert best(training(forest(x=np.arange(20) // 10), np.arange(20) % 2))[1] is None
