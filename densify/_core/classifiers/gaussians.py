"""Shrinkage estimates of covariance matrices, which LDA and QDA share.

The samples here hold encoded rows: numbers and one-hot columns, with no missing values.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from densify._core.arrays import Floats, principal_axes, quick_axes, redundant_columns, varying
from densify._core.features.scaling import (
    FALLBACK_SHRINKAGE,
    ROUNDING_NOISE,
    Scaling,
    pooled_divisor,
    usable_divisor,
    whitening,
    within_standardising,
)
from densify._core.records import stored
from densify._core.sample import Sample
from densify._core.tuning import Path, Trial, best_trial, cross_validate
from densify._feedback import listed, notice
from densify._setting_names import setting

SHRINKAGES = (1.0, 0.8, 0.6, 0.4, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01, 0.003, 0.001)
MOST_TUNING_ROWS = 50_000
ROUNDED_SQUARE = 1e-13  # An eigenvalue of RᵀR below this share of the largest is rounding noise.
POOLED = "the pooled covariance"


@dataclass(frozen=True)
class Options:
    """The settings that LDA and QDA take."""

    shrinkage: float | str
    ddof: int


@stored("covariance", "axes", "variances", "shrinkage")
@dataclass(frozen=True)
class Covariance:
    """Σ = (1 − S) V Λ Vᵀ + S I. With more columns than rows V is thin, and Σ is never formed."""

    axes: Floats
    variances: Floats
    shrinkage: float = 0.0

    @classmethod
    def of(cls, residuals: Floats, divisor: float, to_shrink: bool) -> "Covariance":
        """RᵀR / `divisor`, for standardised `residuals` R.

        If it is `to_shrink`, its least variances do not matter, and RᵀR itself is accurate enough.
        """
        if to_shrink and len(residuals) > residuals.shape[1]:
            squares, axes = np.linalg.eigh(residuals.T @ residuals)
            is_real = squares > ROUNDED_SQUARE * squares.max(initial=0)
            singular = np.sqrt(np.where(is_real, squares, 0))
        else:
            singular, axes = quick_axes(residuals)
        real = singular > ROUNDING_NOISE
        return cls(axes[:, real], singular[real] ** 2 / usable_divisor(divisor))

    @property
    def flat_dimensions(self) -> int:
        """In how many directions the rows have no spread."""
        return int(self.axes.shape[0] - self.axes.shape[1])

    def shrunk(self, shrinkage: float) -> "Covariance":
        """With another `shrinkage` S."""
        return replace(self, shrinkage=shrinkage)

    def solve(self, rows: Floats) -> Floats:
        """Σ⁻¹ times each of the `rows`."""
        along = rows @ self.axes
        solved = (along / self._shrunk) @ self.axes.T
        if self.flat_dimensions:
            solved += (rows - along @ self.axes.T) / self.shrinkage
        return solved

    def log_densities(self, offsets: Floats, shrinkages: Sequence[float]) -> Floats:
        """−(log |Σ| + uᵀ Σ⁻¹ u) / 2 for each row u of `offsets`, and each of the `shrinkages`."""
        along = offsets @ self.axes
        variances = np.array([self.shrunk(shrinkage)._shrunk for shrinkage in shrinkages])
        terms = np.log(variances).sum(axis=1) + along**2 @ (1 / variances).T
        if self.flat_dimensions:
            across = offsets - along @ self.axes.T
            terms += self.flat_dimensions * np.log(shrinkages)
            terms += np.vecdot(across, across)[:, None] / shrinkages
        return np.asarray(-terms / 2)

    @property
    def _shrunk(self) -> Floats:
        return (1 - self.shrinkage) * self.variances + self.shrinkage


def shrinking_space(
    sample: Sample, names: Sequence[str], shrinkage: float, ddof: int
) -> tuple[Scaling, float]:
    """Units in which shrinking towards the identity is right, and the shrinkage to use there.

    With no `shrinkage` asked for, the identity is the `sample`'s pooled covariance, with that
    `ddof`; else it is its diagonal. `names` are the columns', for a message.
    """
    divisor = pooled_divisor(sample, ddof)
    if shrinkage == 0:
        if scaling := whitening(sample, divisor):
            return scaling, 0.0
        shrinkage = FALLBACK_SHRINKAGE
        classes = [sample.x[sample.labels == label] for label in range(len(sample.classes))]
        tell_of_singular(POOLED, singularity(classes, names))
    return within_standardising(sample, divisor), shrinkage


def singularity(classes: Sequence[Floats], names: Sequence[str]) -> str:
    """Why the covariance within the rows of these `classes` is singular, in columns' `names`."""
    flat = ~np.any([varying(rows) for rows in classes], axis=0)
    count = sum(len(rows) for rows in classes)
    if flat.any() and count > len(classes):
        return f"no spread in {listed(np.array(names)[flat])}"
    if count - len(classes) < len(names):
        return f"too few rows, {count}, for {listed(names, 3)}"
    centred = np.vstack([rows - rows.mean(axis=0) for rows in classes])
    _, axes = principal_axes(centred / np.linalg.norm(centred, axis=0))
    return f"{listed(np.array(names)[redundant_columns(axes)])} are collinear there"


def tell_of_singular(subject: str, cause: str) -> None:
    """Says that the covariance `subject` is shrunk unasked, and for what `cause`."""
    notice(
        f"{subject} is singular ({cause}), so it is shrunk by {FALLBACK_SHRINKAGE} to make it "
        f"invertible; {setting('shrinkage', 'auto')} chooses the amount"
    )


def chosen_shrinkage(
    shrinkage: float | str, sample: Sample, path: Path[Sample]
) -> tuple[float, tuple[Trial, ...]]:
    """`shrinkage`, or for `auto` the best of SHRINKAGES along the `path` on the `sample`."""
    if not isinstance(shrinkage, str):
        return shrinkage, ()
    trials = cross_validate("shrinkage", SHRINKAGES, path, sample, MOST_TUNING_ROWS)
    return float(best_trial(trials).settings["shrinkage"]), trials


def in_shrinking_space(path: Path[Sample], ddof: int) -> Path[Sample]:
    """The `path`, given rows whose pooled variances, with that `ddof`, are 1."""
    return partial(_standardised_path, path, ddof)


def _standardised_path(
    path: Path[Sample], ddof: int, training: Sample, held: Floats
) -> Iterable[Floats]:
    scaling = within_standardising(training, pooled_divisor(training, ddof))
    return path(replace(training, x=scaling.apply(training.x)), scaling.apply(held))
