"""The kernel machine as a regressor: its regressions, stacked by non-negative least squares.

Each design is fitted to y, and to the transformed target g(y), which outliers cannot sway. The
second fit gives a mean by Duan's (1983) smearing: the mean of g⁻¹(f(x) + e) over residuals e. Then

    E[y | x] = ȳ + Σₘ wₘ (estimateₘ(x) − ȳ),  with w ≥ 0 fitted to held-out rows (Breiman, 1996).
"""

from dataclasses import dataclass, replace

import numpy as np

from densify._core.arrays import Floats
from densify._core.kernel_machine.coordinates import CLIP
from densify._core.kernel_machine.machine import KernelMachine, fit_machine
from densify._core.kernel_machine.training import BY_COLUMN, BY_RAMP, DESIGNS, Design
from densify._core.records import stored
from densify._core.regressors.base import RegressionFit
from densify._core.regressors.target_transform import TargetTransform, fit_transform
from densify._core.sample import RegressionSample

# Few rows cannot show fine detail, and smoother kernels make better use of them.
SMOOTH_DESIGNS = (
    Design("smooth", "standard", "gaussian", 4.0, full_metric=False),  # nearly linear
    Design("oblique", "standard", "gaussian", 1.5, full_metric=True),
    BY_RAMP,
    BY_COLUMN,
)
MOST_SMOOTH_ROWS = 5_000
SMEARING_LEVELS = [(step + 0.5) / 16 for step in range(16)]
STACKING_PRECISION = 30.0  # of the Gaussian prior that draws w towards equal weights


@stored("kernel-machine-regressor", "machine", "centre", "spread", "transform", "smearing", "stack")
@dataclass(frozen=True)
class KernelMachineRegressor:
    """A machine whose two targets are the standard score of y, and g(y)."""

    machine: KernelMachine
    centre: float
    spread: float
    transform: TargetTransform
    smearing: Floats  # evenly spaced quantiles of the held-out residuals of g(y)
    stack: Floats  # w

    @property
    def column_shares(self) -> Floats:
        """Each feature's share of the mean squared distance."""
        return self.machine.column_shares

    def predict(self, x: Floats) -> Floats:
        """The conditional mean of each row, within the floor and the ceiling of the target."""
        return self.stacked(self.machine.predict_each(x))

    def stacked(self, predictions: Floats) -> Floats:
        """The conditional means, from the machine's predictions by design, row and target."""
        means = self.centre + self.spread * (self.stack @ self.estimates(predictions))
        return np.asarray(np.clip(means, *self.transform.bounds))

    def estimates(self, predictions: Floats) -> Floats:
        """Each design's two estimates of y's standard score, with one column per row."""
        scores, values = self.transform.scores, self.transform.values
        smeared = sum(np.interp(predictions[:, :, 1] + e, scores, values) for e in self.smearing)
        standard = (smeared / len(self.smearing) - self.centre) / self.spread
        return np.vstack([predictions[:, :, 0], standard])


@dataclass(frozen=True)
class Options:
    """The kernel machine takes no settings."""


def fit(sample: RegressionSample, options: Options) -> RegressionFit:
    """Fits the machine, then weighs its estimates by their held-out predictions."""
    centre = sample.weights.mean(sample.y)
    spread = float(np.sqrt(sample.weights.mean((sample.y - centre) ** 2))) or 1.0
    transform = fit_transform(sample)
    standard = (sample.y - centre) / spread
    scores = np.clip(transform.middle_score(sample.y), -CLIP, CLIP)
    designs = SMOOTH_DESIGNS if sample.size <= MOST_SMOOTH_ROWS else DESIGNS
    fitted = fit_machine(sample, np.column_stack([standard, scores]), designs)

    rows, held_out = fitted.held_out_rows, fitted.held_out
    weights = sample.weights.take(rows)
    smearing = weights.quantiles(scores[rows] - held_out[:, :, 1].mean(axis=0), SMEARING_LEVELS)
    unstacked = KernelMachineRegressor(
        fitted.machine, centre, spread, transform, smearing, np.empty(0)
    )
    stack = stacking_weights(unstacked.estimates(held_out), standard[rows], weights.mass)
    regressor = replace(unstacked, stack=stack)
    return RegressionFit(regressor, rows, regressor.stacked(held_out), trials=fitted.trials)


def stacking_weights(predictions: Floats, y: Floats, mass: Floats) -> Floats:
    """The w ≥ 0 that minimises Σᵢ massᵢ (yᵢ − Σₘ wₘ fₘᵢ)² / σ² + precision ‖w − 1/M‖².

    σ² is the mean squared error of equal weights.
    """
    from scipy.optimize import nnls

    equal = np.full(len(predictions), 1 / len(predictions))
    variance = np.average((y - equal @ predictions) ** 2, weights=mass)
    root_penalty, root_mass = np.sqrt(STACKING_PRECISION * variance), np.sqrt(mass)
    design = np.vstack([(predictions * root_mass).T, root_penalty * np.eye(len(equal))])
    return np.asarray(nnls(design, np.r_[y * root_mass, root_penalty * equal])[0])
