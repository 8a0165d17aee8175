import numpy as np
import pytest

from benchmarks.stress_trend import FEWEST_READINGS, fit_trend

SECONDS = np.linspace(0, 600, 120)


def ten_minutes(seed, megabytes_a_minute):
    """A warm-up of 100 MB, noise of 2 MB that lingers for some readings, a few spikes, and a leak."""
    rng = np.random.default_rng(seed)
    noise = np.convolve(rng.normal(size=len(SECONDS)), np.ones(4), "same") + 80 * (rng.random(len(SECONDS)) < 0.05)
    megabytes = 400 - 100 * np.exp(-SECONDS / 30) + noise + megabytes_a_minute * SECONDS / 60
    return fit_trend(list(zip(SECONDS, megabytes * 1e6, strict=True)))


def test_a_slow_leak_fails_and_is_measured():
    trends = [ten_minutes(seed, 1.5) for seed in range(40)]

    assert sum(trend.is_leak for trend in trends) >= 37
    assert sum(trend.low < 1.5e6 < trend.high for trend in trends) >= 35


@pytest.mark.parametrize("slope", [0, -1])
def test_warm_up_noise_and_spikes_pass(slope):
    assert not any(ten_minutes(seed, slope).is_leak for seed in range(40))


def test_a_level_line_passes_and_a_short_one_is_not_judged():
    readings = [(second, 400_000_000) for second in range(FEWEST_READINGS)]

    assert (fit_trend(readings).high, fit_trend(readings).is_leak) == (0, False)
    assert fit_trend(readings[1:]) is None
