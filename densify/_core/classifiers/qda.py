"""Quadratic discriminant analysis: p(c | x) ∝ π_c N(x | μ_c, Σ_c).

A rare level's indicator has next to no variance in a class, and would outweigh every other column.
So a category of many levels stays outside the Gaussians, as a factor of its own.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from densify._core.arrays import Floats, take_rows
from densify._core.classifiers.base import Fit
from densify._core.classifiers.gaussians import (
    SHRINKAGES,
    Covariance,
    Options,
    chosen_shrinkage,
    in_shrinking_space,
    shrinking_space,
    singularity,
    tell_of_singular,
)
from densify._core.features.encoding import Encoding, LevelEffects, encode, with_effects
from densify._core.features.scaling import (
    FALLBACK_SHRINKAGE,
    Scaling,
    class_divisors,
    means_and_residuals,
)
from densify._core.features.target_encoding import level_shares
from densify._core.records import stored
from densify._core.sample import Sample


@stored("qda", "encoding", "scaling", "means", "covariances", "shares", "levels")
@dataclass(frozen=True)
class Qda:
    """Each class's mean and covariance in scaled units, and the effects of coded categories."""

    encoding: Encoding
    scaling: Scaling
    means: Floats
    covariances: tuple[Covariance, ...]
    shares: Floats
    levels: tuple[LevelEffects, ...]

    def log_scores(self, x: Floats) -> Floats:
        """log π_c N(x | μ_c, Σ_c) for each row of `x`."""
        z = self.scaling.apply(self.encoding.apply(x))
        densities = [
            covariance.log_densities(z - mean, [covariance.shrinkage])
            for mean, covariance in zip(self.means, self.covariances, strict=True)
        ]
        return with_effects(np.log(self.shares) + np.hstack(densities), self.levels, x)


def fit(sample: Sample, options: Options) -> Fit:
    """Estimates the `sample`'s means and covariances, and chooses any `options` left `auto`."""
    ddof = options.ddof
    encoding, x = encode(sample, drop_baselines=True)
    encoded, names = replace(sample, x=x), encoding.names(sample.features)
    path = in_shrinking_space(partial(_path, ddof), ddof)
    shrinkage, trials = chosen_shrinkage(options.shrinkage, encoded, path)
    scaling, shrinkage = shrinking_space(encoded, names, shrinkage, ddof)
    means, covariances = _estimate(replace(sample, x=scaling.apply(x)), ddof, shrinkage > 0)
    shrunk = []
    for label, covariance in enumerate(covariances):
        if shrinkage == 0 and covariance.flat_dimensions:
            subject = f"the covariance of class {sample.classes[label]!r}"
            tell_of_singular(subject, singularity([x[sample.labels == label]], names))
            shrunk.append(covariance.shrunk(FALLBACK_SHRINKAGE))
        else:
            shrunk.append(covariance.shrunk(shrinkage))
    levels = tuple(level_shares(sample, category) for category in encoding.coded)
    classifier = Qda(encoding, scaling, means, tuple(shrunk), sample.shares, levels)
    return Fit(classifier, {"shrinkage": shrinkage}, trials)


def _estimate(sample: Sample, ddof: int, to_shrink: bool) -> tuple[Floats, list[Covariance]]:
    means, residuals = means_and_residuals(sample.x, sample)
    covariances = [
        Covariance.of(take_rows(residuals, sample.labels == label), divisor, to_shrink)
        for label, divisor in enumerate(class_divisors(sample, ddof))
    ]
    return means, covariances


def _path(ddof: int, training: Sample, held: Floats) -> Iterator[Floats]:
    means, covariances = _estimate(training, ddof, to_shrink=True)
    densities = [
        covariance.log_densities(held - mean, SHRINKAGES)
        for mean, covariance in zip(means, covariances, strict=True)
    ]
    yield from np.log(training.shares) + np.transpose(densities)
