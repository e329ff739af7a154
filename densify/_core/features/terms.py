"""The terms of a linear model (columns, levels, products, radial basis functions), with names."""

import itertools
import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from densify._core.arrays import TIE, Floats, Ints, spans, sums_by
from densify._core.distances import pairwise_squares
from densify._core.features.encoding import (
    Encoding,
    encode,
    level_name,
    most_dense_levels,
    require_room,
    term_name,
    with_codes,
)
from densify._core.features.scaling import Scaling, class_means, standardising
from densify._core.ordering import distinct_rows, shuffled_order
from densify._core.records import stored
from densify._core.sample import Feature, Sample
from densify._core.tuning import AnyRows
from densify._core.weights import column_means
from densify._setting_names import setting

NO_FACTOR = -1
LLOYD_ROUNDS = 5
MOST_CLUSTERED_ROWS = 5_000
BLOCK_PAIRS = 1 << 15

Monomial = tuple[int, ...]  # the columns to multiply, in ascending order


@dataclass(frozen=True)
class Term:
    """A column of a linear model."""

    name: str
    reference: str = ""  # the level that an indicator is measured against
    source: float = np.inf  # the feature that it stands for, if there is just one


INTERCEPT = Term("intercept", source=-1)


@dataclass(frozen=True)
class Coefficients:
    """One row per class, and one column per term. What is not valid is NaN."""

    classes: tuple[str, ...]
    terms: list[Term]
    estimates: Floats
    errors: Floats
    log_odds: Floats  # against the reference class

    def in_input_order(self) -> "Coefficients":
        """With the terms in the order of their features, and then those made of several."""
        order = np.argsort([term.source for term in self.terms], kind="stable")
        return Coefficients(
            self.classes,
            [self.terms[number] for number in order],
            self.estimates[:, order],
            self.errors[:, order],
            self.log_odds[:, order],
        )


def discriminants(
    sample: Sample, encoding: Encoding, estimates: Floats, reference: int
) -> Coefficients:
    """From `estimates` of each class's own intercept and slopes, which have no standard errors.

    They are on the `encoding` of the `sample`, and log odds are against the class `reference`.
    """
    features = sample.features
    terms = [INTERCEPT, *_encoded_terms(encoding, features), *_coded_terms(encoding, features)]
    log_odds = estimates - estimates[reference]
    log_odds[reference] = np.nan
    errors = np.full_like(estimates, np.nan)
    return Coefficients(sample.classes, terms, estimates, errors, log_odds).in_input_order()


def _encoded_terms(encoding: Encoding, features: tuple[Feature, ...]) -> list[Term]:
    """A term for each of the encoding's output columns."""
    columns = zip(encoding.sources, encoding.levels, encoding.baselines, strict=True)
    return [_term(features, source, level, baseline) for source, level, baseline in columns]


def _coded_terms(encoding: Encoding, features: tuple[Feature, ...]) -> list[Term]:
    """A term for every level of the coded categories but their first."""
    return [
        _term(features, category.source, level, category.levels[0])
        for category in encoding.coded
        for level in category.levels[1:]
    ]


def _term(features: tuple[Feature, ...], source: int, level: int, baseline: int) -> Term:
    feature = features[source]
    return Term(term_name(feature, level), level_name(feature, baseline), source)


@stored("basis", "encoding", "inner", "feature_map", "outer")
@dataclass(frozen=True)
class Basis:
    """A basis expansion: encode a row, standardise its numbers, apply φ, and standardise again."""

    encoding: Encoding
    inner: Scaling  # before φ
    feature_map: "FeatureMap"
    outer: Scaling  # after φ

    def apply(self, x: Floats) -> Floats:
        """The standardised features of the rows `x`, without their coded categories."""
        return self.outer.apply(self.feature_map.apply(self.inner.apply(self.encoding.apply(x))))

    def expanded(self, sample: AnyRows) -> AnyRows:
        """The `sample`, with its features and then its codes in place of its rows."""
        return with_codes(sample, self.apply(sample.x), self.encoding)

    def terms(self, features: tuple[Feature, ...]) -> list[Term]:
        """The intercept, the terms that φ makes of the input's `features`, and the coded levels."""
        mapped = self.feature_map.terms(_encoded_terms(self.encoding, features))
        return [INTERCEPT, *mapped, *_coded_terms(self.encoding, features)]

    @property
    def to_terms(self) -> Floats:
        """The matrix that turns weights on (1, features) into coefficients in the data's units."""
        return self.feature_map.in_raw_units(self.inner) @ self.outer.in_raw_units()


def fit_basis(sample: AnyRows, degree: int, rbf: int | None) -> tuple[Basis, AnyRows]:
    """The basis of monomials up to a `degree` and `rbf` radial functions; and `sample` expanded."""
    most_levels: float | None = None
    if degree > 1:
        most_levels = math.inf  # Products of columns need every level as a column.
    elif not rbf:
        most_levels = most_dense_levels(len(sample.x))
    encoding, x = encode(sample, drop_baselines=True, most_levels=most_levels)
    mass = sample.weights.uneven_mass
    whole = standardising(x, mass)
    inner = Scaling(
        np.where(encoding.indicators, 0, whole.centre),
        np.where(encoding.indicators, 1, whole.spread),
    )
    z = inner.apply(x)
    feature_map = _fit_feature_map(z, mass, encoding, degree, rbf or 0)
    features = feature_map.apply(z)
    outer = standardising(features, mass)
    basis = Basis(encoding, inner, feature_map, outer)
    return basis, with_codes(sample, outer.apply(features), encoding)


@stored("feature-map", "factors", "centres", "width")
@dataclass(frozen=True)
class FeatureMap:
    """Monomials, then Gaussian radial basis functions exp(−‖z − centre‖² / 2 width²)."""

    factors: Ints  # one row per monomial, padded with NO_FACTOR
    centres: Floats
    width: float

    def apply(self, z: Floats) -> Floats:
        """φ(z) for each row of `z`."""
        if self.factors.shape[1] == 1 and not len(self.centres):
            return z
        padded = np.column_stack([z, np.ones(len(z))])  # NO_FACTOR picks the ones.
        monomials = padded[:, self.factors[:, 0]]
        for factor in self.factors.T[1:]:
            monomials *= padded[:, factor]
        if not len(self.centres):
            return monomials
        return np.hstack([monomials, np.exp(-_squares(z, self.centres) / (2 * self.width**2))])

    def terms(self, columns: list[Term]) -> list[Term]:
        """A term for each feature, from those of the `columns` of z."""
        rbf = [Term(f"rbf{number + 1}") for number in range(len(self.centres))]
        return [_product(monomial, columns) for monomial in self._monomials()] + rbf

    def in_raw_units(self, scaling: Scaling) -> Floats:
        """T for which (1, φ(z)) = (1, φ(x)) T, by multiplying out the products of the `scaling`."""
        monomials = [(), *self._monomials()]
        position = {monomial: number for number, monomial in enumerate(monomials)}
        change = np.eye(len(monomials) + len(self.centres))
        for number, (*rest, j) in enumerate(monomials[1:], start=1):
            lower = change[:, position[tuple(rest)]] / scaling.spread[j]
            change[:, number] = -scaling.centre[j] * lower
            for term in np.flatnonzero(lower):
                change[position[tuple(sorted((*monomials[term], j)))], number] += lower[term]
        return change

    def _monomials(self) -> list[Monomial]:
        return [tuple(j for j in row if j != NO_FACTOR) for row in self.factors.tolist()]


def _fit_feature_map(
    z: Floats, mass: Floats | None, encoding: Encoding, degree: int, rbf: int
) -> FeatureMap:
    """Every monomial up to the degree, and radial basis functions at the centres of clusters."""
    n, d = z.shape
    remedy = f"lower {setting('degree')} or {setting('rbf')}, or use {setting('columns')}"
    require_room(n, math.comb(d + degree, degree) - 1 + rbf, remedy)
    factors = [
        monomial + (NO_FACTOR,) * (degree - size)
        for size in range(1, degree + 1)
        for monomial in itertools.combinations_with_replacement(range(d), size)
        if not _repeats_a_category(monomial, encoding)
    ]
    centres = _cluster_centres(z, mass, rbf) if rbf and d else np.empty((0, d))
    # The radial functions overlap well when they are as wide as a row is far from the mean.
    offsets = z - column_means(z, mass)
    width = math.sqrt(np.average(np.vecdot(offsets, offsets), weights=mass) / 2)
    return FeatureMap(np.array(factors, np.intp).reshape(-1, degree), centres, width)


def _repeats_a_category(monomial: Monomial, encoding: Encoding) -> bool:
    """The product of a category's indicators is one of them, or 0."""
    return any(
        encoding.sources[a] == encoding.sources[b] and encoding.indicators[a]
        for a, b in itertools.pairwise(monomial)
    )


def _product(monomial: Monomial, columns: list[Term]) -> Term:
    if len(monomial) == 1:
        return columns[monomial[0]]
    powers = [(columns[j], power) for j, power in Counter(monomial).items()]
    names = [term.name if power == 1 else f"{term.name}^{power}" for term, power in powers]
    references = [term.reference for term, _ in powers if term.reference]
    return Term("*".join(names), "*".join(references))


def _cluster_centres(z: Floats, mass: Floats | None, count: int) -> Floats:
    """A few rounds of k-means, from distinct rows picked at random."""
    distinct = distinct_rows(z)
    sizes = distinct.counts.astype(float) if mass is None else sums_by(distinct.group, mass)
    picked = shuffled_order(z[distinct.first])[: max(MOST_CLUSTERED_ROWS, count)]
    z, sizes = z[distinct.first[picked]], sizes[picked]
    centres = z[:count].copy()
    for _ in range(LLOYD_ROUNDS):
        squares = _squares(z, centres)
        nearest = np.argmax(squares <= squares.min(axis=1, keepdims=True) + TIE, axis=1)
        used, cluster = np.unique(nearest, return_inverse=True)
        centres[used] = class_means(z, cluster, sizes)
    return centres


def _squares(z: Floats, centres: Floats) -> Floats:
    columns = np.asfortranarray(centres)
    blocks = spans(len(z), BLOCK_PAIRS // len(centres))
    return np.vstack([pairwise_squares(z[block], columns) for block in blocks])
