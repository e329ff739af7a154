"""Outlier scores, and their conformal p-values.

A row's score is its surprisal under the joint density, less that of the median row. It is raised
if a level is new, or if a marginal density finds the row more extreme. The fitted rows'
leave-one-out scores are exchangeable with a new row's, or very nearly, so its rank among them is a
p-value (Vovk, Gammerman and Shafer, 2005).
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from densify._core.arrays import Bools, Floats, Ints
from densify._core.ordering import Distinct, distinct_rows
from densify._core.outliers.axes import DECIMALS, Points
from densify._core.outliers.kernel_density import MixedDensity, Queries
from densify._core.outliers.marginals import Marginal, greatest_surprisal, marginals_of
from densify._core.records import stored
from densify._core.workers import map_blocks

PAIRS_PER_MISSING_COUNT = 10**8  # shared by all the patterns with as many missing values
FEWEST_REFERENCES = 200
FEW_MISSING = 0.25  # as a share of the columns
MOST_MAPS_KEPT = 4_000
ROWS_WORTH_ALL_WORKERS = 2_000
POOLED_RATIO = 1.15  # Numbers of missing values this close share their reference rows.
JOINT_SHARE = 0.01  # A raised score keeps this share of the joint one, which breaks ties.
CONFIDENCE = 0.99  # of the bound on false alarms

QuantileMap = tuple[Floats, Floats]  # rising values, and the scores that they match


def mapped(values: Floats, quantile_map: QuantileMap) -> Floats:
    """Interpolates between the knots, and goes on with a slope of 1 beyond them."""
    knots, scores = quantile_map
    beyond = values - np.clip(values, knots[0], knots[-1])
    return np.asarray(np.interp(values, knots, scores) + beyond)


def matched(values: Floats, scores: Floats) -> QuantileMap:
    """Pairs them by rank. Tied values take their lowest: none is more extreme than the others."""
    distinct, ranks = np.unique(np.sort(values).round(DECIMALS), return_index=True)
    return distinct, np.sort(scores)[ranks]


def missing_patterns(present: Bools) -> Distinct:
    """Which rows lack the same columns."""
    return distinct_rows(np.packbits(present, axis=1).astype(float))


def rows_by_pattern(present: Bools) -> list[tuple[Bools, Ints]]:
    """Each pattern of present cells, with the rows that have it."""
    if not len(present):
        return []
    patterns = missing_patterns(present)
    members = np.split(np.argsort(patterns.group, kind="stable"), np.cumsum(patterns.counts)[:-1])
    return list(zip(present[patterns.first], members, strict=True))


@stored("outlier-scorer", "density", "numbers", "levels", "own", "usual_patterns")
@dataclass(frozen=True)
class JointScorer:
    """A complete row scores log(the density at the median row / the density at this row).

    A row with missing values is ranked among reference rows with the same cells hidden, and gets
    the score of the complete reference row of that rank.
    """

    density: MixedDensity
    numbers: Floats  # of the reference rows, which are fitted rows with few or no missing values
    levels: Floats
    own: Ints
    usual_patterns: Bools  # those of many fitted rows, which are worth all the references

    def scores(self, queries: Queries, present: Bools) -> Floats:
        """`present` says which cells of each row count. A row with none is typical."""
        scores = np.zeros(len(queries))

        def score_pattern(pattern_and_rows: tuple[Bools, Ints]) -> None:
            pattern, rows = pattern_and_rows
            scores[rows] = self._scores_on(queries.take(rows), pattern)

        # The workers share the rows of a common pattern, and take rare patterns one each.
        rare, pooled = [], []
        for pattern, rows in rows_by_pattern(present):
            if not pattern.any():
                continue
            if self.density.spherical and not pattern.all() and not self._is_usual(pattern):
                pooled.append(rows)
            elif len(rows) < ROWS_WORTH_ALL_WORKERS:
                rare.append((pattern, rows))
            else:
                score_pattern((pattern, rows))
        map_blocks(score_pattern, rare, "Scoring")
        if pooled:
            rows = np.concatenate(pooled)
            scores[rows] = self._pooled_scores(queries.take(rows), present[rows])
        return scores.round(DECIMALS) + 0.0  # Adding 0 turns −0 into 0.

    def _scores_on(self, queries: Queries, pattern: Bools) -> Floats:
        surprisal = self.density.surprisal(queries, pattern).round(DECIMALS)
        if pattern.all():
            return surprisal - self._typical
        key = pattern.tobytes()
        quantile_map = self._maps.get(key)
        if quantile_map is None:
            partial, complete = self._reference_surprisals(pattern)
            quantile_map = matched(partial, complete - self._typical)
            if len(self._maps) < MOST_MAPS_KEPT:
                self._maps[key] = quantile_map
        return mapped(surprisal, quantile_map)

    def _reference_surprisals(self, pattern: Bools) -> tuple[Floats, Floats]:
        """Those of some reference rows on these columns, and those of the same rows on all.

        Less is spent on a pattern that is one of many alike. The choice depends on no other query.
        """
        available, missing = len(self.own), np.flatnonzero(~pattern).tolist()
        alike = math.comb(len(pattern), len(missing))
        affordable = PAIRS_PER_MISSING_COUNT // (alike * len(self.density.weights))
        if len(missing) == 1:
            return self._complete - self._lost_with(missing[0]), self._complete
        if self._is_usual(pattern):
            affordable = available
        elif affordable < FEWEST_REFERENCES and len(missing) <= FEW_MISSING * len(pattern):
            # A few columns among many take away about the sum of what each takes alone.
            return self._complete - sum(map(self._lost_with, missing)), self._complete
        count = min(max(affordable, FEWEST_REFERENCES), available)
        chosen = np.arange(count) * available // count
        partial = self.density.surprisal(self._references.take(chosen), pattern)
        return partial, self._complete[chosen]

    def _lost_with(self, column: int) -> Floats:
        """What each reference row's surprisal falls by when this column is hidden."""
        if column not in self._losses:
            others = np.arange(len(self.density.axes.categorical)) != column
            self._losses[column] = self._complete - self.density.surprisal(self._references, others)
        return self._losses[column]

    def _pooled_scores(self, queries: Queries, present: Bools) -> Floats:
        """Where nearly every row has a pattern of its own, the references are shared.

        A row is ranked among reference rows with about as many cells hidden, at random.
        """
        surprisal, columns = self._made_up(queries, present), present.shape[1]
        missing = np.count_nonzero(~present, axis=1)
        fewer = np.minimum(missing, columns - missing)
        rounded = np.rint(POOLED_RATIO ** np.rint(np.log(fewer) / math.log(POOLED_RATIO)))
        pools = np.where(fewer == missing, rounded, columns - rounded).astype(np.intp)
        for hidden in np.unique(pools).tolist():
            if hidden not in self._maps:
                kept = np.tile(np.arange(columns) >= hidden, (len(self.own), 1))
                kept = np.random.default_rng(hidden).permuted(kept, axis=1)
                partial = self._made_up(self._references, kept)
                self._maps[hidden] = matched(partial, self._complete - self._typical)
            rows = pools == hidden
            surprisal[rows] = mapped(surprisal[rows], self._maps[hidden])
        return surprisal

    def _made_up(self, queries: Queries, present: Bools) -> Floats:
        """The surprisal, plus the mean contribution of each column that a row lacks."""
        surprisal = self.density.surprisal(queries, present) + ~present @ self._mean_contributions
        return np.asarray(surprisal.round(DECIMALS))

    def _is_usual(self, pattern: Bools) -> bool:
        return pattern.tobytes() in self._usual_keys

    @cached_property
    def _usual_keys(self) -> set[bytes]:
        return {pattern.tobytes() for pattern in self.usual_patterns}

    @cached_property
    def _losses(self) -> dict[int, Floats]:
        return {}

    @cached_property
    def _maps(self) -> dict[bytes | int, QuantileMap]:
        """By pattern, or by the number of cells that are hidden at random."""
        return {}

    @cached_property
    def _references(self) -> Queries:
        return Queries(Points(self.numbers, self.levels), self.own)

    @cached_property
    def _every_column(self) -> Bools:
        return np.ones(len(self.density.axes.categorical), bool)

    @cached_property
    def _complete(self) -> Floats:
        return self.density.surprisal(self._references, self._every_column).round(DECIMALS)

    @cached_property
    def _typical(self) -> float:
        return float(np.quantile(self._complete, 0.5, method="lower"))

    @cached_property
    def _mean_contributions(self) -> Floats:
        contributions = self.density.contributions(self._references, self._every_column)
        return np.asarray(contributions.mean(axis=0))


@stored(
    "outlier-monitor",
    "scorer",
    "novelty",
    "joint_share",
    "pairs",
    "marginal_map",
    "fitted_scores",
    fitted_copies="fitted_counts",
)
@dataclass(frozen=True)
class Monitor:
    """All that is kept of one group's rows."""

    scorer: JointScorer
    novelty: Floats  # for each categorical column, the least score of a level that is new
    joint_share: float  # of its own score that a row with a new level keeps, so that none tie
    pairs: Ints  # of columns that have a marginal density
    marginal_map: QuantileMap | None  # from a marginal surprisal to a score; None to use none
    fitted_scores: Floats  # distinct, and rising
    fitted_counts: Floats

    @property
    def density(self) -> MixedDensity:
        """The joint density."""
        return self.scorer.density

    @property
    def n(self) -> int:
        """How many rows were fitted."""
        return round(self.density.n)

    @cached_property
    def marginals(self) -> list[Marginal]:
        """The marginal densities that are in use."""
        return [] if self.marginal_map is None else marginals_of(self.density, self.pairs)

    def scores(self, queries: Queries, present: Bools) -> Floats:
        """Higher is more outlying. `present` says which cells of each row count."""
        scores = self.scorer.scores(queries, present)
        if self.marginal_map is not None:
            greatest = greatest_surprisal(self.marginals, queries, present)
            scores = with_marginals(scores, greatest, self.marginal_map)
        is_new = new_levels(self.density, queries, present)
        return with_novelty(scores, is_new, self.novelty, self.joint_share)

    def p_values(self, scores: Floats, fitted: bool) -> Floats:
        """Conformal p-value: (1 + #{sᵢ ≥ s}) / (n + 1). A fitted row is among the sᵢ already."""
        as_high = self._rows_from[np.searchsorted(self.fitted_scores, scores)]
        return as_high / self.n if fitted else (as_high + 1) / (self.n + 1)

    @cached_property
    def _rows_from(self) -> Floats:
        return np.append(np.cumsum(self.fitted_counts[::-1])[::-1], 0)


def new_levels(density: MixedDensity, queries: Queries, present: Bools) -> Bools:
    """For each row and categorical column, whether no other fitted row had its level."""
    return np.asarray((density.times_seen(queries) == 0) & present[:, density.axes.level_columns])


def with_novelty(scores: Floats, is_new: Bools, novelty: Floats, joint_share: float) -> Floats:
    """Each score, raised smoothly to about the novelty of any new level in its row."""
    least = np.where(is_new, novelty, -np.inf).max(axis=1, initial=-np.inf)
    return np.asarray(np.logaddexp(scores, least + joint_share * scores).round(DECIMALS))


def with_marginals(scores: Floats, greatest: Floats, marginal_map: QuantileMap) -> Floats:
    """Each score, raised if the row's greatest marginal surprisal stands for a higher one."""
    greatest = greatest.round(DECIMALS)
    marginal = np.where(greatest > marginal_map[0][0], mapped(greatest, marginal_map), -np.inf)
    return np.asarray(scores + (1 - JOINT_SHARE) * np.maximum(marginal - scores, 0))


def false_alarm_bound(fitted: Sequence[int], scored: Sequence[int], rate: float) -> int:
    """With probability CONFIDENCE, no more new rows are flagged if they are like the fitted ones.

    Each group has n fitted rows and m scored ones. With k = ⌊rate (n + 1)⌋, the share that its
    threshold lets through is Beta(k, n + 1 − k), so its count is beta-binomial. The total is taken
    to be negative binomial with the same mean and variance, which has the longer tail.
    """
    from scipy.special import betainc, pdtr

    n, m = np.array(fitted, float), np.array(scored, float)
    shares = np.floor((rate * (n + 1)).round(DECIMALS)) / (n + 1)
    mean = float(m @ shares)
    excess = float(np.sum(m * shares * (1 - shares) * (n + 1 + m) / (n + 2))) - mean

    def cdf(count: int) -> float:
        if excess <= 0:
            return float(pdtr(count, mean))
        return float(betainc(mean**2 / excess, count + 1, mean / (mean + excess)))

    return bisect_left(range(sum(scored)), CONFIDENCE, key=cdf)
