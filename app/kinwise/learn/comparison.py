"""Whether two ways to learn differ."""

import numpy as np
from scipy.special import fdtrc

from kinwise.engine.arrays import Floats


def combined_f(differences: Floats) -> tuple[float, float]:
    """Alpaydin's combined 5 × 2 F test: F and its p-value, from the (repeats, folds) differences in loss.

        F = Σ_i Σ_j p_ij² / (2 Σ_i s_i²),   s_i² = Σ_j (p_ij − mean_j p_ij)²

    With no true difference, F has 10 and 5 degrees of freedom. Where nothing differs, it is NaN and p is 1.
    """
    spread = 2 * float(np.sum((differences - differences.mean(axis=1, keepdims=True)) ** 2))
    total = float(np.sum(differences**2))
    if not spread:
        return (np.inf, 0.0) if total else (np.nan, 1.0)
    return total / spread, float(fdtrc(10, 5, total / spread))
