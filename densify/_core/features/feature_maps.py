"""The maps φ that let a linear model bend. Each acts on standardised columns."""

import itertools
import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from densify._core.arrays import TIE, Floats, Ints, spans, sums_by
from densify._core.classifiers.base import class_means
from densify._core.distances import pairwise_squares
from densify._core.features.encoding import Encoding, require_room
from densify._core.features.scaling import Scaling
from densify._core.features.terms import Term
from densify._core.ordering import distinct_rows, shuffled_order
from densify._core.records import stored
from densify._core.weights import column_means
from densify._setting_names import setting

NO_FACTOR = -1
LLOYD_ROUNDS = 5
MOST_CLUSTERED_ROWS = 5_000
BLOCK_PAIRS = 1 << 15

Monomial = tuple[int, ...]  # the columns to multiply, in ascending order


@stored("feature-map", "factors", "centres", "width")
@dataclass(frozen=True)
class FeatureMap:
    """Monomials, then Gaussian bumps exp(−‖z − centre‖² / 2 width²)."""

    factors: Ints  # one row per monomial, padded with NO_FACTOR
    centres: Floats
    width: float

    def apply(self, z: Floats) -> Floats:
        """φ(z) for each row."""
        padded = np.column_stack([z, np.ones(len(z))])  # NO_FACTOR picks the ones.
        monomials = padded[:, self.factors[:, 0]]
        for factor in self.factors.T[1:]:
            monomials *= padded[:, factor]
        if not len(self.centres):
            return monomials
        return np.hstack([monomials, np.exp(-_squares(z, self.centres) / (2 * self.width**2))])

    def terms(self, columns: list[Term]) -> list[Term]:
        """A term for each feature, from those of the columns of z."""
        bumps = [Term(f"rbf{number + 1}") for number in range(len(self.centres))]
        return [_product(monomial, columns) for monomial in self._monomials()] + bumps

    def in_raw_units(self, scaling: Scaling) -> Floats:
        """T for which (1, φ(z)) = (1, φ(x)) T, by multiplying out each Π (xⱼ − centreⱼ)/spreadⱼ."""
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


def fit_feature_map(
    z: Floats, mass: Floats | None, encoding: Encoding, degree: int, bumps: int
) -> FeatureMap:
    """Every monomial up to the degree, and so many bumps at the centres of clusters."""
    n, d = z.shape
    remedy = f"lower {setting('degree')} or {setting('rbf')}, or use {setting('columns')}"
    require_room(n, math.comb(d + degree, degree) - 1 + bumps, remedy)
    factors = [
        monomial + (NO_FACTOR,) * (degree - size)
        for size in range(1, degree + 1)
        for monomial in itertools.combinations_with_replacement(range(d), size)
        if not _repeats_a_category(monomial, encoding)
    ]
    centres = _cluster_centres(z, mass, bumps) if bumps and d else np.empty((0, d))
    # Bumps overlap well when they are as wide as a row is far from the typical one.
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
