"""A metric, ‖(z − z′)A‖, and how one is read from the gradients of a fit: AAᵀ = Σᵢ ∇f ∇fᵀ."""

from collections.abc import Sequence

import numpy as np

from densify._core.arrays import Array, Floats, Ints, spans
from densify._core.kernel_machine.windows import CACHED_CELLS, Shape, steepness

GRADIENTS = 2_000  # With many classes, each row gives the gradients of only some.
NEGLIGIBLE = 1e-6  # of the largest eigenvalue


def stretched(z: Array, metric: Floats) -> Array:
    """zA, where the metric is the matrix A or only its diagonal."""
    factor = metric.astype(z.dtype)
    return np.asarray(z * factor if metric.ndim == 1 else z @ factor)


def gradients(
    shape: Shape, u: Array, matrix: Array, coefficients: Array, mass: Floats, classes: Ints
) -> Array:
    """√massᵢ ∇f_c(uᵢ) up to a factor, as rows: Σⱼ αⱼc (uⱼ − uᵢ) (−φ′(r)/r)."""
    if len(classes) == 2:  # Their gradients are opposite.
        classes = classes[:1]
    by_class = np.ascontiguousarray(coefficients.T[classes])
    turns = min(len(classes), -(-GRADIENTS // len(u)))
    with_ones = np.column_stack([u, np.ones(len(u), u.dtype)])
    sums = np.empty((turns, *with_ones.shape), u.dtype)
    for block in spans(len(u), CACHED_CELLS // len(u)):
        slopes = steepness(shape, matrix[block])
        for turn in range(turns):
            weights = by_class[(np.arange(block.start, block.stop) + turn) % len(classes)]
            weights *= slopes
            np.matmul(weights, with_ones, out=sums[turn, block])
    return np.vstack((sums[..., :-1] - sums[..., -1:] * u) * np.sqrt(mass)[:, None])


def metric_from(rows: Floats, metric: Floats, full: bool) -> Floats:
    """The next metric, from gradients with respect to the positions in this one."""
    slopes = rows * metric if metric.ndim == 1 else rows @ metric.T
    if not np.any(slopes):
        return metric
    slopes /= np.linalg.norm(slopes)
    return _compressed(slopes.T) if full else np.linalg.norm(slopes, axis=0)


def mean_metric(metrics: Sequence[Floats]) -> Floats:
    """The A whose AAᵀ is the mean of theirs."""
    if all(metric.ndim == 1 for metric in metrics):
        return np.asarray(np.sqrt(np.mean(np.square(metrics), axis=0)))
    matrices = [metric for metric in metrics if metric.ndim == 2]
    return _compressed(np.hstack(matrices) / np.sqrt(len(matrices)))


def _compressed(factor: Floats) -> Floats:
    """A factor with the same AAᵀ, and as few columns as that needs."""
    wide = factor.shape[1] >= len(factor)
    values, vectors = np.linalg.eigh(factor @ factor.T if wide else factor.T @ factor)
    kept = values > NEGLIGIBLE * values[-1]
    return np.asarray(
        vectors[:, kept] * np.sqrt(values[kept]) if wide else factor @ vectors[:, kept]
    )
