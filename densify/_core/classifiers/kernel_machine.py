"""The kernel machine as a classifier: least squares on class indicators, then Platt scaling.

    p(c | x) = softmax(Σₘ sₘ fₘc + s log p̄_c + s′ r_c f̄_c + b_c),  with slopes ≥ 0

fₘc is design m's estimate of p(c | x), less the class share, and p̄ is the mean of those estimates.
Its logarithm lets an estimate that is already right stay so, and tells small probabilities apart.
The rarity r_c is how far log(share of c) lies below that of a tenth of the largest class. It gives
a rare class the steeper slope that it needs to overcome its offset. The slopes and the offsets b
maximise the likelihood of held-out rows.
"""

from dataclasses import dataclass

import numpy as np

from densify._core.arrays import Floats, Ints, log_sum_exp, softmax, sums_by
from densify._core.classifiers.base import Fit
from densify._core.kernel_machine.machine import KernelMachine, fit_machine, targets_of
from densify._core.records import stored
from densify._core.sample import Sample
from densify._core.tuning import for_tuning

SOFT_FLOOR = 0.01  # p̄ can be 0 or less, so it is bent to pass through this at 0.
RARE_SHARE = 0.1  # of the largest class

# Penalties, against a log-likelihood that grows with the rows.
SPREAD_PENALTY = 1.0  # With little evidence, the sums count alike, and log p̄ not at all.
SIZE_PENALTY = 0.001
# With little evidence, a rare class has made up for its share when its estimate nears 1/2.
RARITY_SLOPE, RARITY_PENALTY = 3.0, 0.1
OFFSET_PENALTY = 0.1  # With little evidence, b is the log of the class shares.

MOST_STEPS = 50
MOST_HALVINGS = 30
CONVERGED = 1e-12  # the gain that a step promises, per row


@stored("machine-calibration", "shares", "slopes", "offsets")
@dataclass(frozen=True)
class Calibration:
    """A slope for each design, one for log p̄ and one for rarity, and an offset for each class."""

    shares: Floats
    slopes: Floats
    offsets: Floats

    def log_scores(self, sums: Floats) -> Floats:
        """Log posteriors up to a constant, from sums indexed by design, row and class."""
        return np.asarray(np.tensordot(self.slopes, _terms(sums, self.shares), 1) + self.offsets)


@stored("kernel-machine", "machine", "calibration")
@dataclass(frozen=True)
class KernelMachineClassifier:
    """A machine that was fitted to the class indicators, and its calibration."""

    machine: KernelMachine
    calibration: Calibration

    @property
    def column_shares(self) -> Floats:
        """Each feature's share of the mean squared distance."""
        return self.machine.column_shares

    def log_scores(self, x: Floats) -> Floats:
        """log p(c | x), up to a constant in each row."""
        return self.calibration.log_scores(self.machine.predict_each(x) - self.machine.means)


@dataclass(frozen=True)
class Options:
    """The kernel machine takes no settings."""


def fit(sample: Sample, options: Options) -> Fit:
    """Fits the class indicators, then calibrates on held-out rows."""
    sample = for_tuning(sample)
    fitted = fit_machine(sample, targets_of(sample))
    rows, shares = fitted.held_out_rows, fitted.machine.means
    calibration = calibrate(
        fitted.held_out - shares, sample.labels[rows], sample.mass[rows], shares
    )
    return Fit(KernelMachineClassifier(fitted.machine, calibration), trials=fitted.trials)


def calibrate(sums: Floats, labels: Ints, mass: Floats, shares: Floats) -> Calibration:
    """Maximises the likelihood of held-out rows. A term that would count negatively is dropped.

    Args:
        sums: The held-out f, indexed by design, row and class.
        labels: The class of each held-out row.
        mass: How much each counts.
        shares: Of the classes in training. The rows are reweighted to these, since a fold of groups
            or of times may hold the classes in other proportions.
    """
    rows = mass.sum()
    mass = mass * rows * shares[labels] / sums_by(labels, mass)[labels]
    # As if one more row were spread over the classes, so that no sample earns certainty.
    targets = np.tile(shares / (rows + 1), (len(labels), 1))
    targets[np.arange(len(targets)), labels] += rows / (rows + 1)

    terms = _terms(sums, shares)
    slopes, used = np.zeros(len(terms)), np.arange(len(terms))
    while True:
        prior = _prior(used, len(sums), len(shares))
        likelihood = _Likelihood(terms[used], targets, mass, np.log(shares), *prior)
        found, shifts = np.split(likelihood.maximum(), [len(used)])
        if np.all(found >= 0):
            slopes[used] = found
            return Calibration(shares, slopes, np.log(shares) + shifts)
        used = np.delete(used, found.argmin())


def _terms(sums: Floats, shares: Floats) -> Floats:
    """What the slopes multiply: each f, then log p̄, then r f̄."""
    mean = sums.mean(axis=0)
    logs = _soft_log(shares + mean) - _soft_log(shares)
    rarity = np.maximum(np.log(RARE_SHARE * shares.max() / shares), 0)
    return np.concatenate([sums, [logs, rarity * mean]])


def _soft_log(p: Floats) -> Floats:
    """log((p + √(p² + 4 floor²)) / 2), less a constant."""
    return np.asarray(np.arcsinh(p / (2 * SOFT_FLOOR)))


def _prior(used: Ints, designs: int, classes: int) -> tuple[Floats, Floats]:
    """The mean and the precision matrix of the Gaussian prior on the parameters in use."""
    is_rarity = used == designs + 1
    mean = np.r_[np.where(is_rarity, RARITY_SLOPE, 0), np.zeros(classes)]
    of_slopes = np.where(is_rarity, RARITY_PENALTY, SPREAD_PENALTY + SIZE_PENALTY)
    precision = np.diag(np.r_[of_slopes, np.full(classes, OFFSET_PENALTY)])
    if sums := np.count_nonzero(used < designs):
        precision[:sums, :sums] -= SPREAD_PENALTY / sums  # Their mean is free.
    return mean, precision


@dataclass(frozen=True)
class _Likelihood:
    """The parameters θ are the slopes, then the offsets less the log shares."""

    terms: Floats
    targets: Floats
    mass: Floats
    log_shares: Floats
    prior_mean: Floats
    precision: Floats

    def maximum(self) -> Floats:
        """Newton's method, halving any step that does not help."""
        parameters = np.zeros(len(self.precision))
        loss = self._loss(parameters)
        for _ in range(MOST_STEPS):
            gradient, curvature = self._derivatives(parameters)
            step = np.linalg.solve(curvature, gradient)
            if gradient @ step < CONVERGED * self.mass.sum():
                break
            for _ in range(MOST_HALVINGS):
                if (lower := self._loss(parameters - step)) <= loss:
                    parameters, loss = parameters - step, lower
                    break
                step /= 2
        return parameters

    def _scores(self, parameters: Floats) -> Floats:
        slopes, shifts = np.split(parameters, [len(self.terms)])
        return np.asarray(np.tensordot(slopes, self.terms, 1) + self.log_shares + shifts)

    def _loss(self, parameters: Floats) -> float:
        scores = self._scores(parameters)
        losses = log_sum_exp(scores) - np.vecdot(self.targets, scores)
        excess = parameters - self.prior_mean
        return float(self.mass @ losses + excess @ self.precision @ excess / 2)

    def _derivatives(self, parameters: Floats) -> tuple[Floats, Floats]:
        posteriors = softmax(self._scores(parameters))
        expected = posteriors * self.mass[:, None]
        misses = expected - self.targets * self.mass[:, None]
        gradient = np.r_[np.tensordot(self.terms, misses, 2), misses.sum(axis=0)]

        centred = self.terms - np.vecdot(self.terms, posteriors)[:, :, None]
        weighted = centred * expected
        of_slopes = np.tensordot(weighted, centred, ((1, 2), (1, 2)))
        mixed = weighted.sum(axis=1)
        of_offsets = np.diag(expected.sum(axis=0)) - expected.T @ posteriors
        curvature = np.block([[of_slopes, mixed], [mixed.T, of_offsets]])
        return gradient + self.precision @ (
            parameters - self.prior_mean
        ), curvature + self.precision
