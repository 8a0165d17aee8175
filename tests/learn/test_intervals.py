import numpy as np
import pytest

from kinwise.learn.fitting import fit
from kinwise.learn.intervals import learn_intervals
from kinwise.learn.protocol import Params
from tests.helpers.forests import forest, training


def covered(targets, bounds):
    return (bounds[:, 0] <= targets) & (targets <= bounds[:, 1])


@pytest.mark.parametrize("algorithm", ["auto", "knn", "snn"])
@pytest.mark.parametrize("sign", [1, -1])
def test_answers_keep_the_sign_that_every_target_has(algorithm, sign):
    rng = np.random.default_rng(0)
    x, z = rng.random((2, 700))
    data = training(forest(x=x, z=z), sign * rng.poisson(8 * np.maximum(x - 0.6, 0)), classes=0)
    new = data.take(np.arange(300, 700))

    said = fit(algorithm, data.take(np.arange(300)), Params()).predictor.predict(new.examples())

    assert (sign * said.values).min() >= 0
    assert (sign * said.interval).min() == 0
    assert covered(new.targets, said.interval).mean() > 0.85


@pytest.mark.parametrize("seed", range(3))
def test_large_estimates_with_large_errors_are_covered_as_often_as_small_ones(seed):
    rng = np.random.default_rng(seed)
    estimates = rng.lognormal(size=24_000)
    targets, none = estimates * rng.lognormal(sigma=0.3, size=24_000), np.zeros((24_000, 0), np.float32)

    intervals = learn_intervals(estimates[:6000], targets[:6000], none[:6000], sign=1)

    inside = covered(targets, intervals.around(estimates, none))[6000:][np.argsort(estimates[6000:])]
    assert [part.mean() for part in np.array_split(inside, 5)] == pytest.approx([0.9] * 5, abs=0.03)
    assert inside[-400:].mean() > 0.8


def test_an_attribute_that_only_adds_noise_widens_the_interval():
    rng = np.random.default_rng(0)
    x, wild = rng.random(2400), rng.random(2400) < 0.3
    targets = x + rng.normal(size=2400) * np.where(wild, 0.5, 0.05)
    data = training(forest(x=x, kind=["wild" if each else "calm" for each in wild]), targets, classes=0)

    bounds = fit("auto", data.take(np.arange(800)), Params()).predictor.predict(data.examples()).interval

    inside = covered(targets, bounds)[800:]
    assert [inside[wild[800:]].mean(), inside[~wild[800:]].mean()] == pytest.approx([0.9, 0.9], abs=0.05)


@pytest.mark.parametrize("seed", range(5))
def test_even_noise_gives_no_attribute_a_factor(seed):
    rng = np.random.default_rng(seed)

    intervals = learn_intervals(np.zeros(1000), rng.normal(size=1000), rng.random((1000, 200), np.float32), sign=0)

    assert intervals.widening.columns.tolist() == []
    assert intervals.radii == pytest.approx([1.645], abs=0.15)
