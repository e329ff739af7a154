"""Kernel regression (Nadaraya, 1964; Watson, 1964): E[y | x] = Σᵢ wᵢ Kᵢ(x) yᵢ / Σᵢ wᵢ Kᵢ(x).

Kᵢ(x) = k(‖x − xᵢ‖/h). The kernels, the distances and the tuning are those of the Parzen classifier.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from densify._core.arrays import Floats, softmax
from densify._core.classifiers import parzen
from densify._core.classifiers.parzen import Options as Options
from densify._core.densities.parzen import ParzenDensity
from densify._core.features.spaces import Space, placed
from densify._core.kernels import Window
from densify._core.neighbours.kernel_sums import KernelSums
from densify._core.records import stored
from densify._core.regressors.base import RegressionFit
from densify._core.sample import RegressionSample
from densify._core.tuning import splittable, validation_splits
from densify._feedback import warn_rows

MOST_HELD_OUT_PAIRS = 50_000_000
FEWEST_HELD_OUT_ROWS = 1_000


@stored("parzen-regressor", "space", "rows", "y", "mass", "window", "tolerance")
@dataclass(frozen=True)
class ParzenRegressor:
    """The training rows as points, with a kernel on each.

    Each row's weight is shared between the least and the greatest target, so that their mean is y.
    That leaves two sums of positive terms, each of which is within the tolerance.
    """

    space: Space
    rows: Floats
    y: Floats
    mass: Floats
    window: Window
    tolerance: float

    def predict(self, x: Floats) -> Floats:
        """The kernel-weighted mean target at each row of `x`."""
        means = np.full(len(x), np.average(self.y, weights=self.mass))
        low, high = self.y.min(), self.y.max()
        if low == high:
            return np.full(len(x), low)
        points = self.space.positions(x)
        log_sums = np.column_stack([sums.log_sums(points) for sums in self._sums])
        is_reached = np.isfinite(log_sums.max(axis=1))
        warn_rows(
            int(np.count_nonzero(~is_reached)),
            "no fitted row is within the kernel's reach, so the overall mean is predicted",
        )
        means[is_reached] = softmax(log_sums[is_reached]) @ [low, high]
        return np.asarray(np.clip(means, low, high))

    @property
    def column_shares(self) -> Floats | None:
        """Each feature's share of the mean squared distance, if the metric was learned."""
        return self.space.column_shares

    @cached_property
    def _sums(self) -> list[KernelSums]:
        sums = []
        for share in (self.y.max() - self.y, self.y - self.y.min()):
            weights = self.mass * (share / np.ptp(self.y))
            own = weights > 0
            density = ParzenDensity(self.rows[own], weights[own], self.window, self.tolerance)
            sums.append(KernelSums(density, len(self.space.coded_levels)))
        return sums


def fit(sample: RegressionSample, options: Options) -> RegressionFit:
    """Places the rows of the `sample`, and chooses the `options` that are `auto`."""
    space, chosen, trials = parzen.tune(sample, options)
    points = splittable(placed(sample, space))
    window = Window(options.kernel, np.full(points.x.shape[1], float(chosen["bandwidth"])))
    regressor = ParzenRegressor(space, points.x, sample.y, sample.mass, window, options.tolerance)
    most_rows = max(MOST_HELD_OUT_PAIRS // len(points.x), FEWEST_HELD_OUT_ROWS)
    splits = validation_splits(points, most_rows)
    predictions = [
        parzen.HeldOutSums(split, space, window.kernel, window.bandwidth[:1]).summarise(
            lambda means, _: means
        )[:, 0]
        for split in splits
    ]
    rows = np.concatenate([split.rows for split in splits])
    return RegressionFit(regressor, rows, np.concatenate(predictions), chosen, trials)
