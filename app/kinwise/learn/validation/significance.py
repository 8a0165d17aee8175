"""Whether two ways to learn differ."""

import numpy as np
from scipy.special import fdtrc

from kinwise.engine.arrays import Floats, Indices

# Resamples of the bootstrap. The smallest p-value that it can give is about 2 over this.
_RESAMPLES = 2000


def combined_f(differences: Floats) -> tuple[float, float]:
    """Alpaydin's combined 5 × 2 F test: F and its p-value, from the (repeats, folds) differences in loss.

        F = Σ_i Σ_j p_ij² / (2 Σ_i s_i²),   s_i² = Σ_j (p_ij − mean_j p_ij)²

    With no true difference, F has 10 and 5 degrees of freedom. Where nothing differs, it is NaN and p is 1.
    """
    variance = 2 * float(np.sum((differences - differences.mean(axis=1, keepdims=True)) ** 2))
    total = float(np.sum(differences**2))
    if not variance:
        return (np.inf, 0.0) if total else (np.nan, 1.0)
    return total / variance, float(fdtrc(10, 5, total / variance))


def paired_bootstrap(differences: Floats, entities: Indices, rng: np.random.Generator) -> tuple[float, float, float]:
    """The 95 % interval of the mean difference in loss, and the two-sided p-value of there being none.

    Entities are drawn whole, with replacement, because one entity's examples are not independent.
    """
    entity = np.unique(entities, return_inverse=True)[1]
    sums, sizes = np.bincount(entity, differences), np.bincount(entity)
    draws = (rng.integers(len(sums), size=len(sums)) for _ in range(_RESAMPLES))
    means = np.array([sums[drawn].sum() / sizes[drawn].sum() for drawn in draws])
    low, high = np.quantile(means, [0.025, 0.975]).tolist()
    beyond = min(np.sum(means <= 0), np.sum(means >= 0))
    # One entity is always drawn as it is, which would make any difference look certain.
    return low, high, min(2 * float(beyond + 1) / (_RESAMPLES + 1), 1.0) if len(sums) > 1 else 1.0
