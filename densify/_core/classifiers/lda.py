"""Linear discriminant analysis: p(c | x) ∝ π_c N(x | μ_c, Σ), whose log is γ_c + x·β_c."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from densify._core.arrays import Floats
from densify._core.classifiers.base import Fit, class_means, pooled_divisor
from densify._core.classifiers.coded_lda import fit_coded
from densify._core.classifiers.gaussians import (
    SHRINKAGES,
    Covariance,
    Options,
    chosen_shrinkage,
    in_shrinking_space,
    shrinking_space,
)
from densify._core.features.encoding import Encoding, encode
from densify._core.features.scaling import Scaling, residuals
from densify._core.features.terms import Coefficients, discriminants
from densify._core.records import stored
from densify._core.sample import Sample


@stored("lda", "encoding", "scaling", "means", "covariance", "shares")
@dataclass(frozen=True)
class Lda:
    """The classes' means and their one covariance, in scaled units."""

    encoding: Encoding
    scaling: Scaling
    means: Floats
    covariance: Covariance
    shares: Floats

    def log_scores(self, x: Floats) -> Floats:
        """γ_c + x·β_c"""
        z = self.scaling.apply(self.encoding.apply(x))
        return _scores(z, self.means, self.covariance, self.shares)

    def coefficients(self, sample: Sample, priors: Floats, reference: int) -> Coefficients:
        """β_c = Σ⁻¹ μ_c and γ_c = log π_c − μ_c·β_c / 2, about the data's own origin."""
        means = self.means - self.scaling.apply(np.zeros(len(self.scaling.centre)))
        slopes = self.covariance.solve(means)
        intercepts = np.log(priors) - np.vecdot(means, slopes) / 2
        estimates = np.column_stack([intercepts, self.scaling.slopes(slopes)])
        return discriminants(sample, self.encoding, estimates, reference)


def fit(sample: Sample, options: Options) -> Fit:
    """Estimates the means and the covariance, and chooses the shrinkage if it is `auto`."""
    ddof = options.ddof
    encoding, x = encode(sample, drop_baselines=True, keep_codes=True)
    if encoding.coded:
        return fit_coded(sample, encoding, x, options.shrinkage, ddof)
    encoded = replace(sample, x=x)
    path = in_shrinking_space(partial(_path, ddof), ddof)
    shrinkage, trials = chosen_shrinkage(options.shrinkage, encoded, path)
    scaling, shrinkage = shrinking_space(encoded, encoding.names(sample.features), shrinkage, ddof)
    means, covariance = _estimate(replace(sample, x=scaling.apply(x)), ddof)
    classifier = Lda(encoding, scaling, means, covariance.shrunk(shrinkage), sample.shares)
    return Fit(classifier, {"shrinkage": shrinkage}, trials)


def _estimate(sample: Sample, ddof: int) -> tuple[Floats, Covariance]:
    means = class_means(sample.x, sample.labels, sample.weights.uneven_mass)
    return means, Covariance.of(residuals(sample.x, sample), pooled_divisor(sample, ddof))


def _path(ddof: int, training: Sample, held: Floats) -> Iterator[Floats]:
    means, covariance = _estimate(training, ddof)
    for shrinkage in SHRINKAGES:
        yield _scores(held, means, covariance.shrunk(shrinkage), training.shares)


def _scores(z: Floats, means: Floats, covariance: Covariance, shares: Floats) -> Floats:
    slopes = covariance.solve(means)
    return np.asarray(z @ slopes.T - np.vecdot(means, slopes) / 2 + np.log(shares))
