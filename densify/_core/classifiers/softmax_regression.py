"""Fits multinomial logistic (softmax) regression by Newton's method, and detects separation.

The loss is −Σᵢ massᵢ log softmax(W xᵢ)_y + Σ_cj penaltyⱼ W_cj² / 2. W has a row for every class and
its columns sum to 0, so no class is special.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from densify._core.arrays import LOWEST_EXPONENT, Floats, Ints, softmax, spans
from densify._core.features.design import Columns, Design, conjugate_gradients
from densify._core.workers import map_blocks
from densify._errors import DensifyError
from densify._setting_names import setting

MOST_STEPS = 200
MOST_HALVINGS = 40
MOST_GRADIENT_STEPS = 250
MOST_DIRECT_WEIGHTS = 200  # Past it, conjugate gradients are quicker than the whole Hessian.
MOST_DIRECT_LEVELS = 500  # likewise, for the sparse columns of a model of two classes
MOST_PARTS = 8
FEWEST_ROWS_IN_A_PART = 4096
HESSIAN_BLOCK_ROWS = 1024

SETTLED = 1e-7  # the largest change in any score at which a step counts as none
LARGE_CHANGE = 0.1  # in a score
LOSS_ROUNDING = 1e-14  # relative to the loss
FLAT_GAIN = 1e-13  # relative to the loss
VANISHED_GAIN = 1e-12  # Scores that still move a lot for so little are running away.
SUFFICIENT_DECREASE = 1e-4  # Armijo's share of the promised gain
EXPONENTIAL_GAIN = 0.6  # just below 1 − 1/e
LONGEST_STEP = 8  # in Newton steps
MARGIN_ROUNDING = 1e-10  # relative to the largest margin
STILL = 1e-3  # A row that moves less, relative to the fastest, is not running away.
NEARLY_SURE = 1e-4  # a row's variance, relative to the mean
RIDGE = 1e-10  # keeps a preconditioner invertible, relative to its trace
TINY = 1e-200
TIGHTEST_SOLVE, LOOSEST_SOLVE = 1e-6, 0.03


class Separated(Exception):
    """The likelihood seems to have no maximum: some rows' scores run away along `runaway`."""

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

    @classmethod
    def of(cls, design: Design, l2: float) -> "SoftmaxProblem":
        """The loss of a `design` whose sample has labels, with the ridge penalty `l2`."""
        sample, labels = design.sample, design.sample.strata
        assert labels is not None
        # Two classes share one vector w = W₂ − W₁, and ‖w‖² = 2‖W‖².
        strength = 2 * l2 if labels.max() == 1 else l2
        mean_mass = sample.size / len(sample.x)
        penalty = design.penalty(strength / mean_mass)
        return cls(design.x, labels, sample.mass / mean_mass, penalty, l2 > 0)

    def solve(self, start: Floats | None = None, precision: float = SETTLED) -> Floats:
        """The best W, sought from `start`, once no score changes by more than `precision`."""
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
            size, loss = self._line_search(weights, scores, step, change, loss, gain)
            weights, scores = weights + size * step, scores + size * change
        if self.has_maximum:
            raise DensifyError(f"the logistic fit did not converge; raise {setting('l2')}")
        raise Separated(scores)

    def _line_search(
        self,
        weights: Floats,
        scores: Floats,
        step: Floats,
        change: Floats,
        loss: float,
        gain: float,
    ) -> tuple[float, float]:
        """How much of a step to take, by Armijo's rule, and the loss there."""

        def loss_at(size: float) -> float:
            return self._loss(weights + size * step, scores + size * change)

        for size in 0.5 ** np.arange(MOST_HALVINGS):
            new_loss = loss_at(size)
            if new_loss <= loss * (1 + LOSS_ROUNDING) - SUFFICIENT_DECREASE * size * gain:
                break
        # The loss of separated rows falls as e^(−score), where Newton's steps move the score by
        # only 1 each. Such a step does better than the half of its gain that a parabola gives.
        if self.has_maximum and size == 1 and loss - new_loss > EXPONENTIAL_GAIN * gain:
            while size < LONGEST_STEP and (further := loss_at(2 * size)) < new_loss:
                size, new_loss = 2 * size, further
        return float(size), new_loss

    @cached_property
    def _classes(self) -> int:
        return int(self.labels.max()) + 1

    @cached_property
    def _own_cells(self) -> Ints:
        """Where each row's own class is, in a flat array that has a run of rows for each class."""
        return self.labels * len(self.labels) + np.arange(len(self.labels))

    @cached_property
    def _parts(self) -> list[tuple[slice, Columns]]:
        rows = len(self.labels)
        size = max(FEWEST_ROWS_IN_A_PART, math.ceil(rows / MOST_PARTS))
        if self.x.sparse is not None:
            return [(slice(rows), self.x)]  # Sparse products are too quick to share among threads.
        return [(span, self.x.rows(span)) for span in spans(rows, size)]

    def _priors_only(self) -> Floats:
        weights = np.zeros((self._classes, self.x.width))
        weights[:, 0] = np.log(np.bincount(self.labels, self.mass))
        return _centred(weights)

    def _margins(self, scores: Floats) -> Floats:
        return np.asarray(scores.T.take(self._own_cells)[:, None] - scores)

    def _loss(self, weights: Floats, scores: Floats) -> float:
        shifted = scores - scores.max(axis=1, keepdims=True)
        log_totals = np.log(np.exp(np.clip(shifted, LOWEST_EXPONENT, 0)).sum(axis=1))
        misfit = np.sum(self.mass * (log_totals - shifted.T.take(self._own_cells)))
        return float(misfit + np.sum(self.penalty * weights**2) / 2)

    def _gradient(self, weights: Floats, p: Floats) -> Floats:
        residuals = p.T.copy()
        residuals.ravel()[self._own_cells] -= 1
        residuals *= self.mass
        return self.x.totals(residuals.T) + self.penalty * weights

    def _separates(self, scores: Floats) -> bool:
        margins = self._margins(scores)
        return bool(margins.min() >= -MARGIN_ROUNDING * margins.max() and margins.max() > 0)

    def _newton_step(self, p: Floats, gradient: Floats) -> Floats:
        if self._classes == 2 and self.x.width - self.x.dense_width <= MOST_DIRECT_LEVELS:
            return self._two_class_step(p, gradient)
        if gradient.size <= MOST_DIRECT_WEIGHTS and self.x.sparse is None:
            step = np.linalg.solve(self._hessian(p), gradient.ravel()).reshape(gradient.shape)
            return _centred(np.asarray(step, float))
        return _centred(self._iterated_step(p, _centred(gradient)))

    def _two_class_step(self, p: Floats, gradient: Floats) -> Floats:
        """W₁ = −W₂, so one block of the Hessian is enough, as in reweighted least squares."""
        variances = self.mass * p[:, 0] * p[:, 1]
        grams = map_blocks(lambda part: part[1].gram(variances[part[0]]), self._parts, "Fitting")
        hessian = 2 * sum(gram.toarray() for gram in grams) + np.diag(self.penalty)
        if self.x.sparse is not None:  # whose columns may be redundant, or empty in a fold
            hessian += np.diag(RIDGE * np.diag(hessian) + TINY)
        step = np.linalg.solve(hessian, (gradient[1] - gradient[0]) / 2)
        return np.array([-step, step])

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
        return conjugate_gradients(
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


def fit_softmax(design: Design, l2: float) -> tuple[Floats, Floats]:
    """Each class's weights on the `design`'s (1, features) and on its levels, with penalty `l2`."""
    design, weights = _solved(design, l2)
    return design.feature_weights(weights)


def _solved(design: Design, l2: float) -> tuple[Design, Floats]:
    """The weights, and the design that they are on. What seems separated gets a second look."""
    problem = SoftmaxProblem.of(design, l2)
    try:
        return design, problem.solve()
    except Separated as separated:
        # A far row, such as −1e9, runs away too. But if the other rows span the features and
        # have a maximum, then so have all the rows, and it is best sought in their units.
        if len(np.unique(problem.labels[separated.still])) <= problem.labels.max():
            raise
        rest = Design(design.sample.subset(separated.still), design.coded)
        if rest.rank < design.rank:
            raise
    rest, weights = _solved(rest, l2)
    x = rest.project(design.sample.x)
    lengths = np.linalg.norm(x.dense, axis=1)
    problem = replace(problem, penalty=np.zeros(x.width), has_maximum=True)
    # Far rows are let out tenfold at a time: at once, their loss would have too sharp a bend.
    for power in range(1, math.ceil(math.log10(lengths.max())) + 2):
        weights = replace(problem, x=x.scaled(np.minimum(10.0**power / lengths, 1))).solve(weights)
    return rest, weights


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
