"""The three distances, and the volumes of their balls."""

import math

import numpy as np

from densify._core.arrays import Floats

MINKOWSKI_POWER = {"euclidean": 2.0, "manhattan": 1.0, "chebyshev": math.inf}


def log_unit_ball_volume(d: int, power: float) -> float:
    """V = (2 Γ(1 + 1/p))ᵈ / Γ(1 + d/p) for the ball ‖u‖ₚ ≤ 1."""
    return d * (math.log(2) + math.lgamma(1 + 1 / power)) - math.lgamma(1 + d / power)


def pairwise_squares(a: Floats, b: Floats, power: float = 2.0) -> Floats:
    """‖aᵢ − bⱼ‖², Euclidean or Chebyshev, by differences, which cannot cancel as products do."""
    combine = np.maximum if power == math.inf else np.add
    total: Floats = np.subtract.outer(a[:, 0], b[:, 0])
    total *= total
    square = np.empty_like(total)
    for axis in range(1, a.shape[1]):
        np.subtract.outer(a[:, axis], b[:, axis], out=square)
        square *= square
        combine(total, square, out=total)
    return total
