"""Naive Bayes: p(c | x) ∝ π_c Πⱼ p(xⱼ | c). A missing value or an unseen category is skipped."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from densify._core.arrays import Bools, Floats, Ints, log, sums_by, varying
from densify._core.bandwidths.preparation import FLOOR_IN_STEPS
from densify._core.bandwidths.rules import silverman
from densify._core.classifiers.base import Fit
from densify._core.densities.parzen import ParzenDensity
from densify._core.features.scaling import standardising, usable_divisor
from densify._core.kernels import Window
from densify._core.records import stored
from densify._core.sample import Sample
from densify._core.tuning import Choice
from densify._core.weights import RowWeights
from densify._feedback import listed, notice

SPREAD_OF_A_CONSTANT = 0.1  # as a share of the column's own standard deviation
KERNEL_TOLERANCE = 1e-6  # Errors add up over the columns.


@stored("normal-marginal", "means", "spreads")
@dataclass(frozen=True)
class NormalMarginal:
    """A Gaussian for each class."""

    means: Floats
    spreads: Floats

    def log_likelihoods(self, values: Floats) -> Floats:
        """log p(value | c) for each of the `values`, up to a constant."""
        return -(((values[:, None] - self.means) / self.spreads) ** 2) / 2 - np.log(self.spreads)


@stored("kernel-marginal", "densities")
@dataclass(frozen=True)
class KernelMarginal:
    """A kernel density estimate for each class."""

    densities: tuple[ParzenDensity, ...]

    def log_likelihoods(self, values: Floats) -> Floats:
        """log p(value | c) for each of the `values`."""
        points, inverse = np.unique(values, return_inverse=True)
        return np.column_stack([p.log_density(points[:, None]) for p in self.densities])[inverse]


@stored("categorical-marginal", "levels", "log_shares")
@dataclass(frozen=True)
class CategoricalMarginal:
    """Each level's share of each class."""

    levels: Ints  # ascending
    log_shares: Floats  # one row per level

    def log_likelihoods(self, values: Floats) -> Floats:
        """log p(value | c) for each of the `values`, or 0 for one that training never saw."""
        found = np.minimum(np.searchsorted(self.levels, values), len(self.levels) - 1)
        return np.where((self.levels[found] == values)[:, None], self.log_shares[found], 0)


Marginal = NormalMarginal | KernelMarginal | CategoricalMarginal


@stored("naive-bayes", "sources", "marginals", "shares")
@dataclass(frozen=True)
class NaiveBayes:
    """A marginal for each feature that varies."""

    sources: Ints
    marginals: tuple[Marginal, ...]
    shares: Floats

    def log_scores(self, x: Floats) -> Floats:
        """log π_c + Σⱼ log p(xⱼ | c) for each row of `x`."""
        scores = np.tile(np.log(self.shares), (len(x), 1))
        for source, marginal in zip(self.sources, self.marginals, strict=True):
            known = ~np.isnan(x[:, source])
            if known.any():
                scores[known] += marginal.log_likelihoods(x[known, source])
        return scores


@dataclass(frozen=True)
class Options:
    """The settings that this model takes."""

    marginal: str
    laplace: float
    ddof: int


@dataclass(frozen=True)
class _Cells:
    """The cells of one column that are not missing."""

    values: Floats
    labels: Ints  # ascending
    mass: Floats
    counts: Ints

    def by_class(self, classes: int) -> list["_Cells"]:
        """A class with no value in this column borrows everyone's."""
        ends = np.searchsorted(self.labels, np.arange(classes + 1))
        return [
            self.part(slice(start, end)) if start < end else self
            for start, end in itertools.pairwise(ends)
        ]

    def part(self, rows: slice | Bools) -> "_Cells":
        return _Cells(self.values[rows], self.labels[rows], self.mass[rows], self.counts[rows])


def fit(sample: Sample, options: Options) -> Fit:
    """Estimates each column's marginal in each class of the `sample`, as the `options` say."""
    marginals: dict[int, Marginal] = {}
    constants: dict[str, list[str]] = {}  # for a class, the columns that do not vary in it
    chosen: dict[str, Choice] = {"marginal": "gaussian"} if options.marginal == "auto" else {}
    order = np.argsort(sample.labels, kind="stable")
    labels, mass = sample.labels[order], sample.mass[order]
    counts = sample.weights.observations[order]
    for source, feature in enumerate(sample.features):
        values = sample.x[order, source]
        cells = _Cells(values, labels, mass, counts).part(~np.isnan(values))
        if not len(cells.values) or not varying(cells.values):
            continue
        is_flag = feature.levels is None and options.marginal == "auto" and _are_flags(cells.values)
        if is_flag:
            chosen = {}  # `gaussian` would not give this model.
        if is_flag or feature.levels is not None:
            marginals[source] = _categorical(cells, len(sample.classes), options.laplace)
            continue
        classes = cells.by_class(len(sample.classes))
        for name, own in zip(sample.classes, classes, strict=True):
            if not varying(own.values):
                constants.setdefault(name, []).append(feature.name)
        marginals[source] = _numeric(cells, classes, options)
    _tell_of_constants(constants)
    sources = np.array(list(marginals), np.intp)
    return Fit(NaiveBayes(sources, tuple(marginals.values()), sample.shares), chosen)


def _are_flags(values: Floats) -> bool:
    """A Gaussian fits a column of 0 and 1 badly: it takes a rare 1 for a near impossibility."""
    return bool(np.all((values == 0) | (values == 1)))


def _categorical(cells: _Cells, classes: int, laplace: float) -> CategoricalMarginal:
    """p(v | c) = (n_vc + A) / (n_c + A × the number of levels)"""
    levels, level = np.unique(cells.values.astype(np.intp), return_inverse=True)
    counts = sums_by(level * classes + cells.labels, cells.mass, len(levels) * classes)
    table = counts.reshape(-1, classes) + laplace
    table[:, table.sum(axis=0) == 0] = 1
    return CategoricalMarginal(levels, log(table / table.sum(axis=0)))


def _numeric(cells: _Cells, classes: list[_Cells], options: Options) -> Marginal:
    whole = standardising(cells.values[:, None], cells.mass)
    floor = SPREAD_OF_A_CONSTANT * float(whole.spread[0])
    if options.marginal == "kernel":
        least = FLOOR_IN_STEPS * np.diff(np.unique(cells.values)).min() / 2
        return KernelMarginal(tuple(_density(own, floor, least) for own in classes))
    means = [np.average(own.values, weights=own.mass) for own in classes]
    spreads = [_spread(own, options.ddof) if varying(own.values) else floor for own in classes]
    return NormalMarginal(np.array(means), np.array(spreads))


def _spread(cells: _Cells, ddof: int) -> float:
    """The divisor is Σw − ddof Σw²/Σw, which is n − ddof without weights."""
    offsets = cells.values - cells.values[0]  # first, so that a large offset costs no digits
    shares = cells.mass / cells.mass.sum()
    offsets -= shares @ offsets
    correction = usable_divisor(shares @ (1 - ddof * shares / cells.counts))
    return math.sqrt(shares @ offsets**2 / correction)


def _density(cells: _Cells, floor: float, least: float) -> ParzenDensity:
    """Silverman's rule, kept above the column's rounding."""
    h = floor
    if varying(cells.values):
        weights = RowWeights(len(cells.values), cells.mass / cells.counts, cells.counts)
        h = silverman(cells.values[:, None], weights)[0]
    points, point = np.unique(cells.values, return_inverse=True)
    window = Window("gaussian", np.array([max(h, least)]))
    return ParzenDensity(points[:, None], sums_by(point, cells.mass), window, KERNEL_TOLERANCE)


def _tell_of_constants(constants: dict[str, list[str]]) -> None:
    if not constants:
        return
    (name, columns), *others = constants.items()
    likewise = f" (likewise {listed(dict(others), 3)})" if others else ""
    notice(
        f"class {name!r} has no spread in {listed(columns, 3)}, so its standard deviation there "
        f"is taken as a tenth of the whole column's{likewise}"
    )
