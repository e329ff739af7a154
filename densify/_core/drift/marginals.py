"""Tests of one column on its own: its level, spread, tails, common values, rounding and so on.

No one statistic is sensitive to every change, so each kind of change has a family of permutation
tests, and each family has a share of the column's false-alarm rate.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from densify._core.arrays import Array, Floats, Ints
from densify._core.drift.permutation import (
    LEAST_Z,
    Samples,
    homogeneity_p_value,
    shortlist,
    split_deviance,
    z_score,
)

Kind = Literal[
    "missing",
    "location",
    "spread",
    "tail",
    "outliers",
    "interval",
    "value",
    "spike",
    "rounding",
    "ties",
    "shares",
]
# The commonest changes get most: a shift of numbers, and new shares of categories. Outliers and
# spikes are tested only where the pooled values show them, so other columns lose nothing to them.
NUMERIC_WEIGHTS: dict[Kind, float] = {
    "location": 6,
    "tail": 3,
    "outliers": 4,
    "spike": 3,
    "spread": 2,
    "value": 1,
    "missing": 2,
    "shares": 1,
    "interval": 1,
    "rounding": 1,
    "ties": 1,
}
CATEGORY_WEIGHTS: dict[Kind, float] = {"shares": 10, "value": 7, "missing": 2, "ties": 1}
USEFUL_P_VALUE = 1e-3  # A set of rows too small ever to reach this is not worth a test.
TAIL_GROWTH = 1.5  # Each tail that is tested holds this many times the rows of the last.
INTERVAL_COUNTS = (3, 6, 12, 24)
SPIKE_Z = 3
ROUNDING_DECADES = 6
ROUNDING_TOLERANCE = 1e-6  # of a step
FLOAT_NOISE = 1e-14  # 0.1 + 0.2 and 0.3 are one value.


class Variable(NamedTuple):
    """A column of both samples: numbers, or the numbers of levels, with NaN where missing."""

    values: Floats
    is_categorical: bool

    def take(self, rows: Ints) -> "Variable":
        """Some of the rows."""
        return self._replace(values=self.values[rows])


@dataclass(frozen=True)
class Frequencies:
    """A column's distinct values in order, and how many old and new rows have each.

    Row i has values[codes[i]]. The code of a missing value is len(values).
    """

    values: Floats
    codes: Ints
    old: Ints
    new: Ints
    missing: tuple[int, int]

    @classmethod
    def of(cls, column: Floats, samples: Samples) -> "Frequencies":
        """Counts a pooled column."""
        values, codes = np.unique(column, return_inverse=True)
        values = values[~np.isnan(values)]
        is_distinct = np.diff(values, prepend=-np.inf) > FLOAT_NOISE * np.abs(values)
        if not is_distinct.all():
            codes = np.cumsum(np.append(is_distinct, True))[codes] - 1
            values = values[is_distinct]
        new = np.bincount(codes[samples.is_new], minlength=len(values) + 1)
        old = np.bincount(codes, minlength=len(values) + 1) - new
        return cls(values, codes, old[:-1], new[:-1], (int(old[-1]), int(new[-1])))

    @property
    def total(self) -> Ints:
        """The rows of both samples that have each value."""
        return self.old + self.new

    def by_row(self, scores: Array) -> Floats:
        """Each row's score, given each value's. It is NaN for a missing value."""
        return np.append(scores, np.nan)[self.codes]


@dataclass(frozen=True)
class Finding:
    """The result of one test.

    `weight` is its share of the false-alarm rate. `z` says how well its score tells the samples
    apart, even where p-values underflow. `where` is the least and the greatest value of a tail,
    an interval or a single value, and for rounding, the step.
    """

    kind: Kind
    p_value: float
    weight: float
    z: float
    where: tuple[float, ...] = ()


def mid_ranks(counts: Array) -> Floats:
    """For values in order, the share of rows below each, with half of those tied: from 0 to 1."""
    return np.asarray((np.cumsum(counts) - counts / 2) / counts.sum())


def is_multiple(values: Floats, step: float) -> Array:
    """Which values are whole multiples of the step."""
    steps = values / step
    return np.asarray(np.abs(steps - np.rint(steps)) < ROUNDING_TOLERANCE)


def marginal_tests(counts: Frequencies, is_categorical: bool, samples: Samples) -> list[Finding]:
    """The tests that apply to a column. Their weights add up to at most 1.

    Which tests apply depends only on the pooled values, so it does not bias them.
    """
    tests = _Tests(counts, samples)
    families: dict[Kind, Callable[[], Iterator[Finding]]] = {
        "missing": tests.missing,
        "location": tests.location,
        "spread": tests.spread,
        "tail": tests.tails,
        "outliers": tests.outliers,
        "spike": tests.spike,
        "interval": tests.intervals,
        "value": tests.single_values,
        "rounding": tests.rounding,
        "ties": tests.ties,
        "shares": tests.shares,
    }
    weights = CATEGORY_WEIGHTS if is_categorical else NUMERIC_WEIGHTS
    has_values = len(counts.values) > 1 and counts.old.any() and counts.new.any()
    found = {kind: list(families[kind]()) for kind in weights if has_values or kind == "missing"}
    in_all = sum(weights[kind] for kind, family in found.items() if family)
    return [
        replace(finding, weight=finding.weight * weights[kind] / in_all)
        for kind, family in found.items()
        for finding in family
    ]


class _Tests:
    """The families of tests. Within each, the weights add up to at most 1."""

    def __init__(self, counts: Frequencies, samples: Samples) -> None:
        self.counts, self.samples, self.total = counts, samples, counts.total
        self.n = int(self.total.sum())
        # k rows all fall in the smaller sample with a chance of about its share to the power k.
        smaller_share = min(np.mean(samples.is_new), np.mean(~samples.is_new))
        self.fewest = int(np.ceil(np.log(USEFUL_P_VALUE) / np.log(smaller_share)))

    def missing(self) -> Iterator[Finding]:
        """Fisher's test of the share of missing values."""
        counts = self.counts
        if any(counts.missing):
            old = np.array([counts.old.sum(), counts.missing[0]])
            new = np.array([counts.new.sum(), counts.missing[1]])
            p_value = self.samples.p_value(counts.codes == len(counts.values))
            yield Finding("missing", p_value, 1, z_score(np.arange(2), old, new))

    def location(self) -> Iterator[Finding]:
        """Wilcoxon's rank-sum test."""
        yield self._linear("location", mid_ranks(self.total))

    def spread(self) -> Iterator[Finding]:
        """Mood's test: the squared distance of a rank from the middle."""
        if len(self.total) > 2:
            yield self._linear("spread", (mid_ranks(self.total) - 0.5) ** 2)

    def tails(self) -> Iterator[Finding]:
        """The share of rows beyond each of a series of cuts, from the extremes to the median."""
        cuts = max(int(np.log(self.n / 2 / self.fewest) / np.log(TAIL_GROWTH)), 0) + 1
        rows = self.n / 2 / TAIL_GROWTH ** np.arange(cuts)
        last = len(self.total)
        ends = np.searchsorted(np.cumsum(self.total), rows) + 1
        starts = last - 1 - np.searchsorted(np.cumsum(self.total[::-1]), rows)
        spans = {(0, end) for end in ends} | {(start, last) for start in starts}
        yield from self._spans("tail", *np.array(sorted(spans)).T)

    def outliers(self) -> Iterator[Finding]:
        """The share of rows beyond an empty stretch, as values in a wrong unit are.

        The stretch must be longer than the distance from it to the farther quartile.
        """
        values, below = self.counts.values, np.cumsum(self.total)[:-1]
        first, third = values[np.searchsorted(below, [self.n / 4, 3 * self.n / 4])]
        stretches, spans = np.diff(values), []
        for rows, reach, is_low in (
            (below, third - values[1:], True),
            (self.n - below, values[:-1] - first, False),
        ):
            is_cut = (rows >= self.fewest) & (rows < self.n / 4) & (stretches > reach) & (reach > 0)
            if len(cuts := np.flatnonzero(is_cut)):
                cut = cuts[np.argmax(stretches[cuts] / reach[cuts])] + 1
                spans.append((0, cut) if is_low else (cut, len(values)))
        if spans:
            yield from self._spans("outliers", *np.array(spans).T)

    def spike(self) -> Iterator[Finding]:
        """The share of the value that stands highest above its neighbours: a default, or a cap."""
        padded = np.pad(self.total, 1)
        neighbours = np.maximum(padded[:-2], padded[2:])
        z = (self.total - neighbours) / np.sqrt(self.total + neighbours)
        # The commonest value is a peak in any case, so the next one is tested too.
        highest = np.argpartition(-z, 1)[:2]
        highest = highest[z[highest] >= SPIKE_Z]
        yield from self._spans("spike", highest, highest + 1)

    def intervals(self) -> Iterator[Finding]:
        """The share of rows in overlapping intervals of several widths: a hump, or a hollow."""
        ranks = mid_ranks(self.total)
        spans = set()
        for count in INTERVAL_COUNTS:
            edges = np.searchsorted(ranks, np.linspace(0, 1, 2 * count + 1)[1:-1])
            spans |= set(zip(edges[:-2], edges[2:], strict=True))
        yield from self._spans("interval", *np.array(sorted(spans)).T)

    def single_values(self) -> Iterator[Finding]:
        """The share of each level, or of each tied value."""
        tied = np.flatnonzero(self.total >= self.fewest)
        yield from self._spans("value", tied, tied + 1)

    def rounding(self) -> Iterator[Finding]:
        """The share of multiples of 1 and of 5 times each power of ten below the spread."""
        values = self.counts.values
        low, high = values[[len(values) // 4, 3 * len(values) // 4]]
        powers = 10.0 ** (np.floor(np.log10(high - low)) + 1 - np.arange(ROUNDING_DECADES))
        rounded = {}  # Steps with as many multiples are one test, named by the coarsest.
        for step in np.outer(powers, [1, 0.5]).ravel():
            multiples = is_multiple(values, step)
            rows = int(self.total[multiples].sum())
            if self.fewest <= rows <= self.n - self.fewest and rows not in rounded:
                rounded[rows] = step, multiples
        for step, multiples in rounded.values():
            yield self._linear("rounding", multiples, 1 / len(rounded), (step,))

    def ties(self) -> Iterator[Finding]:
        """How often a row's value recurs: rounding to any step, added noise, many rare levels."""
        if self.total.max() > 1 and self.total.min() < self.fewest:
            yield self._linear("ties", np.log(np.minimum(self.total, self.fewest)))

    def shares(self) -> Iterator[Finding]:
        """The G-test over all the values, for small changes in many of them."""
        if len(self.total) > self.n / 2:
            return
        rows = self.samples.one_row_each()
        codes, is_new = self.counts.codes[rows], self.samples.is_new[rows]
        cells = len(self.total) + 1
        old, new = (np.bincount(codes[side], minlength=cells)[:-1] for side in (~is_new, is_new))
        yield Finding("shares", homogeneity_p_value(old, new), 1, 0)

    def _spans(self, kind: Kind, starts: Ints, ends: Ints) -> Iterator[Finding]:
        """Fisher's test of the share of rows in values[start:end], for the likeliest spans."""
        counts = self.counts
        below = np.cumsum(np.pad([counts.old, counts.new], ((0, 0), (1, 0))), axis=1)
        old, new = below[:, ends] - below[:, starts]
        useful = np.flatnonzero(np.minimum(old + new, self.n - old - new) >= self.fewest)
        evidence = split_deviance(old[useful], new[useful], *below[:, -1])
        likeliest = useful[shortlist(np.sqrt(np.maximum(evidence, 0)))]
        # A family keeps its share of the rate even if none of its tests is on the shortlist.
        for span in likeliest if len(likeliest) else useful[:1]:
            inside = np.zeros(len(self.total), bool)
            inside[starts[span] : ends[span]] = True
            where = counts.values[starts[span]], counts.values[ends[span] - 1]
            yield self._linear(kind, inside, 1 / len(useful), where)

    def _linear(
        self, kind: Kind, scores: Array, weight: float = 1, where: tuple[float, ...] = ()
    ) -> Finding:
        """The test of a score for each distinct value."""
        z = z_score(scores, self.counts.old, self.counts.new)
        if self.samples.subjects is None and abs(z) < LEAST_Z:
            return Finding(kind, 1, weight, z, where)
        return Finding(kind, self.samples.p_value(self.counts.by_row(scores)), weight, z, where)
