"""The kernel machine as a regressor: its regressions, stacked by non-negative least squares.

    E[y | x] = ȳ + Σₘ wₘ fₘ(x),  with w ≥ 0 fitted to held-out rows (Breiman, 1996)

The metrics and ridges are chosen for both y and its mixed score, which outliers cannot sway.
"""

from dataclasses import dataclass

import numpy as np

from densify._core.arrays import Floats
from densify._core.kernel_machine.machine import KernelMachine, fit_machine, targets_of
from densify._core.records import stored
from densify._core.regressors.base import RegressionFit
from densify._core.regressors.distribution import natural_bounds
from densify._core.sample import RegressionSample

# w is drawn towards equal weights, with a prior standard deviation of 1/√this.
STACKING_PRECISION = 30.0


@stored("kernel-machine-regressor", "machine", "centre", "slopes", "bounds")
@dataclass(frozen=True)
class KernelMachineRegressor:
    """A machine whose first target is the standard score of y."""

    machine: KernelMachine
    centre: float
    slopes: Floats  # w, in the units of y
    bounds: Floats  # the least and the greatest possible y

    @property
    def column_shares(self) -> Floats:
        """Each feature's share of the mean squared distance."""
        return self.machine.column_shares

    def predict(self, x: Floats) -> Floats:
        """The conditional mean of each row."""
        return self.stacked(self.machine.predict_each(x))

    def stacked(self, predictions: Floats) -> Floats:
        """The conditional means, from the machine's predictions by design, row and target."""
        return np.asarray(np.clip(self.centre + self.slopes @ predictions[:, :, 0], *self.bounds))


@dataclass(frozen=True)
class Options:
    """The kernel machine takes no settings."""


def fit(sample: RegressionSample, options: Options) -> RegressionFit:
    """Fits the machine, then weighs its regressions by their held-out predictions."""
    centre = sample.weights.mean(sample.y)
    spread = float(np.sqrt(sample.weights.mean((sample.y - centre) ** 2))) or 1.0
    standard = (sample.y - centre) / spread
    fitted = fit_machine(sample, np.column_stack([standard, targets_of(sample)]))
    rows = fitted.held_out_rows
    slopes = spread * stacking_weights(fitted.held_out[:, :, 0], standard[rows], sample.mass[rows])
    regressor = KernelMachineRegressor(fitted.machine, centre, slopes, natural_bounds(sample))
    return RegressionFit(regressor, rows, regressor.stacked(fitted.held_out), trials=fitted.trials)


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
