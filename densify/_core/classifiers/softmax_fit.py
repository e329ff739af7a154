"""Newton's method for −Σᵢ massᵢ log softmax(W xᵢ)_y + Σ_cj penaltyⱼ W_cj² / 2.

W has a row for every class and its columns sum to 0, so no class is special.
"""

import math
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from densify._core.arrays import Floats, Ints, log_sum_exp, softmax, spans
from densify._core.classifiers import conjugate_gradients
from densify._core.features.columns import Columns
from densify._core.workers import map_blocks
from densify._errors import DensifyError
from densify._setting_names import setting

MOST_STEPS = 200
MOST_HALVINGS = 40
MOST_GRADIENT_STEPS = 250
MOST_DIRECT_WEIGHTS = 200  # Past it, conjugate gradients are quicker than the whole Hessian.
MOST_PARTS = 8
FEWEST_ROWS_IN_A_PART = 4096
HESSIAN_BLOCK_ROWS = 1024

SETTLED = 1e-7  # the largest change in any score at which a step counts as none
LARGE_CHANGE = 0.1  # in a score
LOSS_ROUNDING = 1e-14  # relative to the loss
FLAT_GAIN = 1e-13  # relative to the loss
VANISHED_GAIN = 1e-12  # Scores that still move a lot for so little are running away.
SUFFICIENT_DECREASE = 1e-4  # Armijo's share of the promised gain
MARGIN_ROUNDING = 1e-10  # relative to the largest margin
STILL = 1e-3  # A row that moves less, relative to the fastest, is not running away.
NEARLY_SURE = 1e-4  # a row's variance, relative to the mean
RIDGE = 1e-10  # keeps a preconditioner invertible, relative to its trace
TINY = 1e-200
TIGHTEST_SOLVE, LOOSEST_SOLVE = 1e-6, 0.03


class Separated(Exception):
    """The likelihood seems to have no maximum: the scores of some rows run away."""

    def __init__(self, runaway: Floats) -> None:
        moves = np.ptp(runaway, axis=1)
        self.still = moves < STILL * moves.max()  # the other rows


@dataclass(frozen=True)
class SoftmaxProblem:
    """The loss to minimise."""

    x: Columns  # The first column is 1.
    labels: Ints
    mass: Floats  # with a mean of 1
    penalty: Floats
    has_maximum: bool  # whether that is known

    def solve(self, start: Floats | None = None, precision: float = SETTLED) -> Floats:
        """The best W, once no score changes by more than `precision`."""
        weights = self._priors_only() if start is None else start
        scores = self.x.scores(weights)
        loss = self._loss(weights, scores)
        for _ in range(MOST_STEPS):
            p = softmax(scores)
            gradient = self._gradient(weights, p)
            try:
                step = -self._newton_step(p, gradient)
            except np.linalg.LinAlgError:
                break
            change, gain = self.x.scores(step), float(-np.vdot(gradient, step))
            largest = np.abs(change).max()
            is_flat = gain < FLAT_GAIN * (1 + loss)
            if largest < precision or (is_flat and largest < LARGE_CHANGE):
                return weights + step
            if is_flat and self.has_maximum:
                return weights
            if not self.has_maximum:
                # A direction in which no row's own class falls behind can be followed for ever.
                if (gain < VANISHED_GAIN and largest >= LARGE_CHANGE) or self._separates(change):
                    raise Separated(change)
                if self._separates(scores):
                    break
            for size in 0.5 ** np.arange(MOST_HALVINGS):
                new_loss = self._loss(weights + size * step, scores + size * change)
                if new_loss <= loss * (1 + LOSS_ROUNDING) - SUFFICIENT_DECREASE * size * gain:
                    break
            weights, scores, loss = weights + size * step, scores + size * change, new_loss
        if self.has_maximum:
            raise DensifyError(f"the logistic fit did not converge; raise {setting('l2')}")
        raise Separated(scores)

    @cached_property
    def _classes(self) -> int:
        return int(self.labels.max()) + 1

    @cached_property
    def _parts(self) -> list[tuple[slice, Columns]]:
        rows = len(self.labels)
        size = max(FEWEST_ROWS_IN_A_PART, math.ceil(rows / MOST_PARTS))
        if self.x.sparse is not None:
            size = rows  # Sparse products are too quick to share among threads.
        return [(span, self.x.rows(span)) for span in spans(rows, size)]

    def _priors_only(self) -> Floats:
        weights = np.zeros((self._classes, self.x.width))
        weights[:, 0] = np.log(np.bincount(self.labels, self.mass))
        return _centred(weights)

    def _margins(self, scores: Floats) -> Floats:
        return np.asarray(scores[np.arange(len(scores)), self.labels, None] - scores)

    def _loss(self, weights: Floats, scores: Floats) -> float:
        misfit = np.sum(self.mass * log_sum_exp(-self._margins(scores)))
        return float(misfit + np.sum(self.penalty * weights**2) / 2)

    def _gradient(self, weights: Floats, p: Floats) -> Floats:
        residuals = p.copy()
        residuals[np.arange(len(p)), self.labels] -= 1
        return self.x.totals(residuals * self.mass[:, None]) + self.penalty * weights

    def _separates(self, scores: Floats) -> bool:
        margins = self._margins(scores)
        return bool(margins.min() >= -MARGIN_ROUNDING * margins.max() and margins.max() > 0)

    def _newton_step(self, p: Floats, gradient: Floats) -> Floats:
        if gradient.size <= MOST_DIRECT_WEIGHTS and self.x.sparse is None:
            step = np.linalg.solve(self._hessian(p), gradient.ravel()).reshape(gradient.shape)
            return _centred(np.asarray(step, float))
        return _centred(self._iterated_step(p, _centred(gradient)))

    def _hessian(self, p: Floats) -> Floats:
        """Σᵢ massᵢ (diag pᵢ − pᵢpᵢᵀ) ⊗ xᵢxᵢᵀ, and a term on W's sums that makes it invertible."""
        classes, width = self._classes, self.x.width
        outer = partial(_outer_products, p * np.sqrt(self.mass)[:, None])
        hessian = -np.sum(map_blocks(outer, self._parts, "Fitting"), axis=0)
        hessian = hessian.reshape(classes, width, classes, width)
        own = np.arange(classes)
        hessian[own, :, own, :] = 0
        # Rows of diag p − ppᵀ sum to 0, which gives the diagonal blocks with no cancellation.
        diagonal = -hessian.sum(axis=2)
        hessian[own, :, own, :] = diagonal + np.diag(self.penalty)
        hessian += diagonal.mean(axis=0)[None, :, None, :] / classes
        return np.asarray(hessian.reshape(classes * width, -1))

    def _iterated_step(self, p: Floats, gradient: Floats) -> Floats:
        """Preconditioned by each class's own block of the Hessian, and solved loosely at first."""
        weighted_p = p * self.mass[:, None]
        variances = weighted_p * (1 - p)
        inverses = np.array(map_blocks(self._inverse_block, list(variances.T.copy()), "Fitting"))
        sparse_diagonal = self.x.sparse_squares(variances) + self.penalty[self.x.dense_width :]
        precondition = partial(_preconditioned, inverses, sparse_diagonal + RIDGE)
        size = max(float(np.vdot(gradient, precondition(gradient))), 0)
        reduction = min(max(math.sqrt(size) / 100, TIGHTEST_SOLVE), LOOSEST_SOLVE)
        curvature = partial(self._curvature, p, weighted_p)
        return conjugate_gradients.solve(
            curvature, precondition, gradient, reduction, MOST_GRADIENT_STEPS
        )

    def _inverse_block(self, variances: Floats) -> Floats:
        # Rows of which the class is sure add nothing, and a preconditioner need not be exact.
        unsure = np.flatnonzero(variances > NEARLY_SURE * variances.mean())
        rows = self.x.dense.take(unsure, axis=0)
        rows *= np.sqrt(variances[unsure])[:, None]
        block = rows.T @ rows
        diagonal = self.penalty[: len(block)] + RIDGE * np.trace(block) + TINY
        return np.asarray(np.linalg.inv(block + np.diag(diagonal)), float)

    def _curvature(self, p: Floats, weighted_p: Floats, direction: Floats) -> Floats:
        """The Hessian times a direction."""
        bend = partial(_bend, p, weighted_p, direction)
        return np.asarray(sum(map_blocks(bend, self._parts, "Fitting"), self.penalty * direction))


def _centred(weights: Floats) -> Floats:
    return np.asarray(weights - weights.mean(axis=0))


def _outer_products(p: Floats, part: tuple[slice, Columns]) -> Floats:
    """Σᵢ pᵢpᵢᵀ ⊗ xᵢxᵢᵀ over some rows."""
    span, x = part
    size = p.shape[1] * x.width
    total = np.zeros((size, size))
    for block in spans(len(x.dense), HESSIAN_BLOCK_ROWS):
        joint = (p[span][block, :, None] * x.dense[block, None, :]).reshape(-1, size)
        total += joint.T @ joint
    return total


def _bend(p: Floats, weighted_p: Floats, direction: Floats, part: tuple[slice, Columns]) -> Floats:
    span, x = part
    moves = x.scores(direction)
    moves -= np.vecdot(moves, p[span])[:, None]
    moves *= weighted_p[span]
    return x.totals(moves)


def _preconditioned(inverses: Floats, sparse_diagonal: Floats, residual: Floats) -> Floats:
    dense, sparse = np.split(residual, [inverses.shape[1]], axis=1)
    return _centred(np.hstack([(inverses @ dense[:, :, None])[:, :, 0], sparse / sparse_diagonal]))
