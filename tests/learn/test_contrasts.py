"""All regions' contrasts at once, against each region's by itself."""

from collections import Counter
from statistics import median_high

import numpy as np
import pytest

from kinwise.learn.explain.contrasts import of_levels, of_numbers


@pytest.mark.parametrize("seed", range(20))
def test_numbers_match_the_definition(seed):
    rng = np.random.default_rng(seed)
    regions, numbers = rng.integers(0, 8, 40), rng.integers(0, 6, 40).astype(float)
    numbers[rng.random(40) < 0.2] = np.nan

    found = of_numbers(numbers, regions, 9, missing_tells=False)

    assert found.strength[8] == 0
    for region in np.unique(regions):
        members = numbers[regions == region]
        ours, theirs = (side[~np.isnan(side)] for side in (members, numbers[regions != region]))
        if 2 * len(ours) < len(members):
            assert (np.isnan(found.value[region]), found.strength[region]) == (True, 0)
            continue
        value, typical = median_high(ours), median_high(theirs)
        side = np.sign(value - typical)
        assert (found.value[region], found.typical[region]) == (value, typical)
        pairs = np.sign(ours[:, None] - theirs).mean()
        assert found.strength[region] == pytest.approx(side * pairs * len(ours) / len(members))
        assert not side or found.share[region] == pytest.approx(np.mean(np.sign(members - typical) == side))


@pytest.mark.parametrize("seed", range(20))
def test_levels_match_the_definition(seed):
    rng = np.random.default_rng(seed)
    regions, codes = rng.integers(0, 6, 60), rng.integers(0, 4, 60)

    found = of_levels(codes, regions, 6)

    for region in np.unique(regions):
        ours, theirs = codes[regions == region], codes[regions != region]
        value, typical = (Counter(sorted(side)).most_common(1)[0][0] for side in (ours, theirs))
        assert (found.value[region], found.typical[region]) == (value, typical)
        excess = np.mean(ours == value) - np.mean(theirs == value)
        assert found.strength[region] == pytest.approx(excess * (value != typical))
