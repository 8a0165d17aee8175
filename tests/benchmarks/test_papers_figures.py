import math

import numpy as np
import pytest
from scipy import stats
from typer.testing import CliRunner

from benchmarks.__main__ import app
from benchmarks.papers.curves import Curve, corrected_interval
from benchmarks.papers.lfw import summary
from benchmarks.papers.plot import draw
from benchmarks.papers.scores import Scores
from benchmarks.papers.snn import verdict


def scores(losses):
    return Scores({}, {divmod(position, 2): {"MSE": loss} for position, loss in enumerate(losses)})


def curve(plain, *weighted):
    test = np.array([plain, *weighted], float).T
    return Curve((0, 0.5, 1), np.full_like(test, 99), test)


def test_the_corrected_interval_by_hand():
    # Mean 3, variance 2.5, and t = 2.776 for 4 degrees of freedom.
    margin = 2.776 * math.sqrt((1 / 5 + 1 / 4) * 2.5)
    assert corrected_interval(np.arange(1.0, 6), folds=5) == pytest.approx((3 - margin, 3 + margin), abs=1e-3)


def test_the_correction_widens_students_interval_by_a_known_factor():
    differences = np.random.default_rng(0).normal(size=40)
    plain = stats.ttest_1samp(differences, 0).confidence_interval()
    low, high = corrected_interval(differences, folds=10)
    assert (high - low) / (plain.high - plain.low) == pytest.approx(math.sqrt(1 + 40 / 9))


@pytest.mark.parametrize(
    ("weighted", "ending"),
    [
        ([90, 90], "| 1 | 99.0 % | 90.0 % | +10.0 | +10.0 to +10.0 | **better** |"),
        ([70, 70], "| 1 | 99.0 % | 70.0 % | -10.0 | -10.0 to -10.0 | **worse** |"),
        ([70, 100], "| not told apart |"),
    ],
)
def test_the_best_positive_z_is_compared_with_zero_even_if_it_loses(weighted, ending):
    row = summary({"Set": {"ours": curve([80, 80], [60, 60], weighted)}}, 1).splitlines()[2]
    assert row.startswith("| Set | ours | 99.0 % | 80.0 % |")
    assert row.endswith(ending)


def test_the_f_test_names_the_better_method_only_over_the_critical_value():
    # Differences of 2 and 3 in each repeat: F = 5 · 13 / (2 · 5 · ½). Of 1 and 3: F = 5 · 10 / (2 · 5 · 2).
    low, high = scores([0, 0] * 5), scores([2, 3] * 5)
    assert verdict(low, high, "MSE") == "**13.00, better**"
    assert verdict(high, low, "MSE") == "**13.00, worse**"
    assert verdict(low, scores([1, 3] * 5), "MSE") == "2.50"
    assert verdict(high, high, "MSE") == "equal"
    assert verdict(scores([0, 0]), scores([2, 3]), "MSE") == "needs 5 × 2 folds"


def test_the_same_curves_give_the_same_file(tmp_path):
    one = curve([80, 80], [60, 60], [70, 90])
    for name in ("a.png", "b.png"):
        draw({title: {"theirs": one, "ours": one} for title in "ABCD"}, tmp_path / name)
    assert (tmp_path / "a.png").read_bytes() == (tmp_path / "b.png").read_bytes()


def test_a_quick_run_is_never_written(tmp_path):
    result = CliRunner().invoke(app, ["papers", "--data", str(tmp_path), "--quick", "--write"])
    assert result.exit_code == 2
    assert "quick run" in result.output
