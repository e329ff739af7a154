"""Tests of how each column goes with the others, for changes that no column shows on its own.

Each column is expanded into terms: polynomials of its rank, or indicators of its levels. Products
of two columns' terms stand for interactions. Two kinds of permutation test follow.

- Residuals. A column is regressed on the others' terms, in the two samples pooled. If the relation
  holds less well in one, that sample's residuals are larger, or lie to one side.
- Covariances. The product of two terms is a row's score. This finds a relation that was reversed,
  and which therefore vanishes from the pooled fit.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.polynomial.legendre import legvander

from densify._core.arrays import Array, Bools, Floats, Ints
from densify._core.drift.marginals import Variable, mid_ranks
from densify._core.drift.permutation import Samples, shortlist
from densify._core.ordering import occurrence

MOST_ROWS = 20_000  # of each sample
MOST_CELLS = 30_000_000  # rows times terms, which bounds the memory
MOST_TERMS, FEWEST_TERMS_PER_COLUMN, MOST_TERMS_PER_COLUMN = 1500, 2, 50
DEGREE = 5
FEWEST_ROWS_PER_LEVEL = 5
WINSORISED_SHARE = 0.005
MOST_FACTORS, MOST_FACTORS_PER_COLUMN = 50, 3  # terms whose products are tried
MOST_PREDICTORS, MOST_INTERACTIONS = 40, 8
COLLINEAR = 1e-4  # A term with less than this share of its variance left adds nothing.
CLEAR_Z = 4
RESIDUAL_SHARE = 0.6  # of the false-alarm rate for a column's relations

Direction = Literal["weaker", "stronger", "higher", "lower", "different"]


@dataclass(frozen=True)
class RelationFinding:
    """The result of one test of a column's relation with the columns numbered in `partners`."""

    p_value: float
    weight: float
    partners: tuple[int, ...]
    direction: Direction


@dataclass(frozen=True)
class _Terms:
    """Standardised terms, one in each row of `values`, and the columns that each is made from.

    The leading terms say what a column's value is: its rank, or the indicators of its levels.
    """

    values: Array
    columns: Ints  # one column of numbers, or two for products
    is_leading: Bools

    def involve(self, column: int) -> Bools:
        return np.asarray((self.columns == column).any(axis=1))


def relation_tests(
    variables: Sequence[Variable], samples: Samples, moved: Floats, rng: np.random.Generator
) -> list[list[RelationFinding]]:
    """For each column, tests whose weights add up to at most 1.

    `moved` is the total variation of each column that has changed on its own, and otherwise 0.
    Such a column would spoil every prediction made from it, and so take the others with it. It is
    tested only for changes of correlation that are too large to follow from its own.
    """
    per_column = int(
        np.clip(MOST_TERMS // len(variables), FEWEST_TERMS_PER_COLUMN, MOST_TERMS_PER_COLUMN)
    )
    widths = [
        per_column if own.is_categorical else min(per_column, DEGREE + 2) for own in variables
    ]
    factors = min(
        MOST_FACTORS, sum(MOST_FACTORS_PER_COLUMN if v.is_categorical else 1 for v in variables)
    )
    most_rows = MOST_CELLS // (2 * (sum(widths) + factors**2 // 2))
    rows = samples.exchangeable_rows(rng, min(MOST_ROWS, most_rows))
    samples, variables = samples.take(rows), [own.take(rows) for own in variables]
    terms = _main_effects(variables, samples, moved > 0, per_column)
    if len(np.unique(terms.columns)) < 2:
        return [[] for _ in variables]
    tests = _Tests(terms, samples, moved)
    return [tests.of(column, ~np.isnan(own.values)) for column, own in enumerate(variables)]


def _main_effects(
    variables: Sequence[Variable], samples: Samples, has_moved: Bools, most: int
) -> _Terms:
    blocks, columns, is_leading = [], [], []
    for column, variable in enumerate(variables):
        if has_moved[column]:
            block = _terms_within_samples(variable, samples, most)
            leading = len(block)
        else:
            block, leading = _expanded(variable, most)
        blocks.append(block.astype(np.float32))
        columns += [column] * len(block)
        is_leading += [term < leading for term in range(len(block))]
    return _Terms(np.concatenate(blocks), np.array(columns)[:, None], np.array(is_leading))


def _expanded(variable: Variable, most: int) -> tuple[Floats, int]:
    """At most so many terms of a column, and how many of them, at the start, are leading."""
    known = ~np.isnan(variable.values)
    values, codes, counts = np.unique(
        variable.values[known], return_inverse=True, return_counts=True
    )
    if len(values) < 2:
        by_value: Array = np.empty((0, len(values)))
        leading = 0
    elif variable.is_categorical:
        common = np.argsort(-counts, kind="stable")[: most if len(values) > 2 else 1]
        common = common[counts[common] >= FEWEST_ROWS_PER_LEVEL]
        by_value, leading = np.equal.outer(common, np.arange(len(values))), len(common)
    else:
        ranks = mid_ranks(counts)
        by_value, leading = legvander(2 * ranks - 1, min(DEGREE, len(values) - 1)).T[1:], 1
        if len(values) > DEGREE + 1:  # Sums and ratios hold between values, not between ranks.
            limits = np.interp([WINSORISED_SHARE, 1 - WINSORISED_SHARE], ranks, values)
            by_value = np.insert(by_value, 2, np.clip(values, *limits), axis=0)
    terms: Array = np.zeros((len(by_value[:most]), len(known)))
    terms[:, known] = _standardised(by_value[:most, codes].astype(float))
    if FEWEST_ROWS_PER_LEVEL <= known.sum() <= len(known) - FEWEST_ROWS_PER_LEVEL:
        terms = np.vstack([terms, known])
    return _standardised(terms), leading


def _terms_within_samples(variable: Variable, samples: Samples, most: int) -> Floats:
    """The leading terms, with each sample ranked and standardised on its own."""
    terms, leading = _expanded(variable, most)
    terms = terms[:leading]
    for side in (samples.is_new, ~samples.is_new):
        if variable.is_categorical:
            terms[:, side] = _standardised(terms[:, side])
        else:
            ranks, has_ranks = _expanded(variable.take(np.flatnonzero(side)), 1)
            terms[:, side] = ranks[0] if has_ranks else 0
    return terms


def _standardised(terms: Array) -> Array:
    """Each row with mean 0 and variance 1, or else all 0."""
    if not terms.size:
        return terms
    varies = np.ptp(terms, axis=1, keepdims=True) > 0
    centred = terms - terms.mean(axis=1, keepdims=True)
    spread = np.sqrt(np.mean(centred**2, axis=1, keepdims=True))
    return np.asarray(centred / np.where(varies & (spread > 0), spread, np.inf))


def _products(terms: _Terms, correlations: Floats, usable: Bools) -> _Terms:
    """Interactions of leading terms. In a wide table, only those of the most related columns."""
    columns = terms.columns[:, 0]
    place_in_column = occurrence(columns)
    factors = np.flatnonzero(
        usable & terms.is_leading & (place_in_column < MOST_FACTORS_PER_COLUMN)
    )
    related = np.zeros(columns.max() + 1)
    elsewhere = columns[:, None] != columns
    np.maximum.at(related, columns, np.max(np.abs(correlations) * elsewhere, axis=1))
    factors = factors[np.lexsort((-related[columns[factors]], place_in_column[factors]))]
    pairs = factors[np.transpose(np.triu_indices(len(factors[:MOST_FACTORS]), 1))]
    pairs = pairs[columns[pairs[:, 0]] != columns[pairs[:, 1]]]
    values = _standardised(terms.values[pairs[:, 0]] * terms.values[pairs[:, 1]])
    return _Terms(values, columns[pairs], np.zeros(len(pairs), bool))


@dataclass(frozen=True)
class _Covariances:
    """For each pair of terms, the mean of their product in each sample, and its standard error."""

    old: Array
    new: Array
    pooled: Array
    error: Array

    @classmethod
    def of(cls, left: Array, right: Array, is_new: Bools) -> "_Covariances":
        n, n_new = len(is_new), int(is_new.sum())
        pooled = left @ right.T / n
        new = (left * is_new) @ right.T / n_new
        variance = np.maximum(left**2 @ (right**2).T / n - pooled**2, COLLINEAR)
        old = (n * pooled - n_new * new) / (n - n_new)
        return cls(old, new, pooled, np.sqrt(variance * (1 / n_new + 1 / (n - n_new))))


class _Tests:
    """What the tests of all the columns share."""

    def __init__(self, terms: _Terms, samples: Samples, moved: Floats) -> None:
        self.terms, self.samples = terms, samples
        self.moved = moved[terms.columns[:, 0]]
        self.pairs = _Covariances.of(terms.values, terms.values, samples.is_new)
        self.products = _products(terms, self.pairs.pooled, self.moved == 0)
        leading = terms.values[terms.is_leading]
        self.triples = _Covariances.of(leading, self.products.values, samples.is_new)

    def of(self, column: int, known: Bools) -> list[RelationFinding]:
        """The tests of one column, which has a value in the `known` rows."""
        terms = self.terms
        own = terms.involve(column)
        leading, steady = terms.is_leading, self.moved == 0
        targets = own & leading & steady
        of_residuals = list(self._residual_tests(column, targets, known))
        # A column that nothing predicts leaves its whole share to the covariances.
        rest = 1 - RESIDUAL_SHARE if of_residuals else 1
        families = [
            (RESIDUAL_SHARE, of_residuals),
            (rest / 2, list(self._pair_tests(own & leading, ~own & leading))),
            (rest / 4, list(self._pair_tests(own & steady, ~own & steady))),
            (rest / 4, list(self._triple_tests(column, targets))),
        ]
        return [
            replace(test, weight=test.weight * share) for share, tests in families for test in tests
        ]

    def _pair_tests(self, own: Bools, others: Bools) -> Iterator[RelationFinding]:
        """The likeliest changes in the covariance of one of a column's terms with another's."""
        terms, pairs = self.terms, self.pairs
        lefts, rights = np.flatnonzero(own), np.flatnonzero(others)
        block = np.ix_(lefts, rights)
        change = pairs.new[block] - pairs.old[block]
        # Moving a share d of the rows changes a correlation by up to about 2√d.
        slack = 2 * np.sqrt(np.add.outer(self.moved[own], self.moved[others]))
        explained = np.clip(change, -slack, slack)
        for i, j in _largest((change - explained) / pairs.error[block]):
            left, right = lefts[i], rights[j]
            scores = terms.values[left] * terms.values[right]
            p_value = self.samples.p_value(scores - explained[i, j] * self.samples.is_new)
            direction = _direction(pairs.old[left, right], pairs.new[left, right])
            yield RelationFinding(p_value, 1 / change.size, tuple(terms.columns[right]), direction)

    def _triple_tests(self, column: int, own: Bools) -> Iterator[RelationFinding]:
        """The same for its covariance with the product of two other columns."""
        products, triples = self.products, self.triples
        others = np.flatnonzero(~products.involve(column))
        block = np.ix_(np.flatnonzero(own[self.terms.is_leading]), others)
        old, new = triples.old[block], triples.new[block]
        for i, j in _largest((new - old) / triples.error[block]):
            scores = self.terms.values[np.flatnonzero(own)[i]] * products.values[others[j]]
            partners, direction = products.columns[others[j]], _direction(old[i, j], new[i, j])
            yield RelationFinding(
                self.samples.p_value(scores), 1 / old.size, tuple(partners), direction
            )

    def _residual_tests(self, column: int, own: Bools, known: Bools) -> Iterator[RelationFinding]:
        """Whether one sample's residuals are larger, have a longer tail, or lie to one side."""
        if not own.any():
            return
        residuals, partners = self._regression(column, np.flatnonzero(own))
        if not partners:
            return
        sizes = np.sum(residuals**2, axis=0)[known]
        _, codes, counts = np.unique(sizes, return_inverse=True, return_counts=True)
        ranks = np.full(len(known), np.nan)
        ranks[known] = mid_ranks(counts)[codes]
        is_new = self.samples.is_new
        if not (known[is_new].any() and known[~is_new].any()):
            return
        # Savage's scores stress the largest residuals, and their square the very largest.
        savage = -np.log1p(-ranks)
        tests: list[tuple[Floats, Direction, Direction]] = [
            (scores, "weaker", "stronger") for scores in (ranks, savage, savage**2)
        ]
        if len(residuals) == 1:
            tests.append((np.where(known, residuals[0], np.nan), "higher", "lower"))
        else:
            fitted = self.terms.values[own] - residuals
            slope = np.where(known, np.sum(residuals * fitted, axis=0), np.nan)
            tests.append((slope, "stronger", "weaker"))
        for scores, if_more, if_less in tests:
            is_more = np.nanmean(scores[is_new]) > np.nanmean(scores[~is_new])
            direction = if_more if is_more else if_less
            yield RelationFinding(self.samples.p_value(scores), 1 / len(tests), partners, direction)

    def _regression(self, column: int, targets: Ints) -> tuple[Array, tuple[int, ...]]:
        """The residuals of a column's leading terms, and the columns to name as its partners."""
        terms, products, pairs = self.terms, self.products, self.pairs
        n = terms.values.shape[1]
        allowed = ~terms.involve(column) & (self.moved == 0)
        chosen = forward_selection(pairs.pooled, targets, allowed, n)
        predictors = terms.values[chosen]
        residuals = _residuals(terms.values[targets], predictors)

        gains = np.sum((products.values @ residuals.T) ** 2, axis=1) / n
        gains[products.involve(column)] = 0
        best = np.argsort(-gains)[:MOST_INTERACTIONS]
        best = best[gains[best] > _chance_gain(len(targets), len(gains)) * np.mean(residuals**2)]
        if len(best):
            predictors = np.vstack([predictors, products.values[best]])
            residuals = _residuals(terms.values[targets], predictors)
        first_gain = n * np.sum(pairs.pooled[np.ix_(chosen[:1], targets)] ** 2)
        if len(best) and gains[best[0]] > first_gain:
            return residuals, tuple(products.columns[best[0]])
        if not len(chosen):
            return residuals, ()
        # The partner is the predictor whose covariance clearly changed, or else the best one.
        block = np.ix_(chosen, targets)
        z = np.max(np.abs(pairs.new[block] - pairs.old[block]) / pairs.error[block], axis=1)
        return residuals, tuple(terms.columns[chosen[z.argmax() if z.max() > CLEAR_Z else 0]])


def forward_selection(covariances: Array, targets: Ints, allowed: Bools, n: int) -> Ints:
    """Terms that predict the targets, added in turn while each gains more than chance would.

    `covariances` are those of all the terms, in n rows. The steps make a Cholesky factorisation.
    """
    unexplained = np.diagonal(covariances).astype(float)
    cross = covariances[targets].astype(float)
    factor = np.empty((MOST_PREDICTORS, len(covariances)))
    least_gain = _chance_gain(len(targets), int(allowed.sum())) / n
    chosen: list[int] = []
    for step in range(min(MOST_PREDICTORS, n // FEWEST_ROWS_PER_LEVEL)):
        gains = np.sum(cross**2, axis=0) / np.maximum(unexplained, COLLINEAR)
        gains[~allowed | (unexplained < COLLINEAR)] = 0
        best = int(gains.argmax())
        if gains[best] <= least_gain * max(unexplained[targets].mean(), COLLINEAR):
            break
        chosen.append(best)
        factor[step] = covariances[best] - factor[:step, best] @ factor[:step]
        factor[step] /= np.sqrt(unexplained[best])
        cross -= np.outer(factor[step, targets], factor[step])
        unexplained -= factor[step] ** 2
    return np.array(chosen, np.intp)


def _chance_gain(targets: int, candidates: int) -> float:
    """About the largest of so many χ² variables, each with a degree of freedom per target."""
    log_candidates = np.log(max(candidates, 2))
    return float(targets + 2 * np.sqrt((targets - 1) * log_candidates) + 2 * log_candidates)


def _residuals(targets: Array, predictors: Array) -> Array:
    """Of least squares, with a ridge just large enough for collinear predictors."""
    gram = (predictors @ predictors.T).astype(float)
    gram += COLLINEAR * targets.shape[1] * np.eye(len(gram))
    coefficients = np.linalg.solve(gram, predictors @ targets.T)
    return np.asarray(targets - coefficients.T.astype(np.float32) @ predictors)


def _largest(z: Array) -> Iterator[tuple[int, int]]:
    """The row and the column of each entry on the shortlist."""
    for place in shortlist(z):
        yield divmod(int(place), z.shape[1])


def _direction(old: float, new: float) -> Direction:
    """How a covariance changed. One that is well past 0 on the other side is just different."""
    if old * new < 0 and min(abs(old), abs(new)) > max(abs(old), abs(new)) / 2:
        return "different"
    return "stronger" if abs(new) > abs(old) else "weaker"
