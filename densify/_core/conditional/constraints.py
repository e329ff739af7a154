"""What every real row obeys, and so every new row should: rounding, edit rules and formulas.

A regression keeps a relation on average. These are the relations that hold without exception, which
survey statisticians call edit rules: an end after its start, a city in one country, a total that
is the sum of its parts.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from densify._core.arrays import TYPED_DIGITS, Bools, Floats, Ints, thinned
from densify._core.ordering import shuffled_order
from densify._core.sample import Feature

MOST_DECIMALS = 9
FLOAT_NOISE = 1e-14  # relative, as in 0.1 + 0.2
FEWEST_VALUES_FOR_A_MULTIPLE = 6  # Their differences share a factor by chance 4% of the time.
POINT_MASS_SHARE = 0.1
FEWEST_BREACHES = 5  # Where independent columns would give so many, the chance of none is 0.7%.
BREACHES_PER_LOSS = 10
FORMULA_ROWS = 1_000
SPARE_ROWS = 5  # beyond two for each term of a formula
TIGHT = 0.02  # a formula's error, over the spread of its column
SHORT_DIFFERENCE = 0.25  # the spread of end − start, over that of the end
NOISE_TERM = 3  # A term that varies by less than this many errors of its formula is noise.


@dataclass(frozen=True)
class Rounding:
    """A column's values are (origin + k × multiple) / 10^decimals, unless `decimals` is None."""

    decimals: int | None = None
    multiple: int = 1
    origin: int = 0

    @classmethod
    def of(cls, values: Floats) -> "Rounding":
        """The coarsest rounding that these values show, such as to 0.01, 0.25, 100 or Mondays."""
        distinct = np.unique(values[~np.isnan(values)])
        for decimals in range(MOST_DECIMALS + 1):
            scaled = distinct * 10.0**decimals
            if np.abs(scaled).max(initial=0) >= 10**TYPED_DIGITS:
                break
            whole = np.rint(scaled)
            if np.allclose(whole, scaled, rtol=FLOAT_NOISE, atol=0):
                if len(distinct) < FEWEST_VALUES_FOR_A_MULTIPLE:
                    return cls(decimals)
                multiple = max(int(np.gcd.reduce(np.diff(whole).astype(np.int64))), 1)
                return cls(decimals, multiple, int(whole[0]) % multiple)
        return cls()

    @property
    def step(self) -> float:
        """The distance between two possible values, or 0."""
        return 0.0 if self.decimals is None else self.multiple / 10.0**self.decimals

    def apply(self, values: Floats) -> Floats:
        """The nearest possible values: the same floats that reading their digits would give."""
        if self.decimals is None:
            return values
        unit = 10.0**self.decimals
        steps = np.rint((values * unit - self.origin) / self.multiple)
        return np.asarray((self.origin + steps * self.multiple) / unit)


def point_masses(values: Floats) -> Floats:
    """The values that many rows share, such as a debt of 0."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    return distinct[counts > max(POINT_MASS_SHARE * len(values), 1)]


# Rules between two columns


class Rule(Protocol):
    """Something that a column's values obey, given those of the column `other`."""

    @property
    def other(self) -> int:
        """The position of the other column."""

    def is_broken(self, others: Floats, values: Floats) -> Bools:
        """For pairs of values, which are broadcast against each other."""


@dataclass(frozen=True)
class Order:
    """The column is never below the other (`sign` 1), or never above it (−1)."""

    other: int
    sign: int
    strict: bool

    def is_broken(self, others: Floats, values: Floats) -> Bools:
        excess = self.sign * (values - others)
        return excess <= 0 if self.strict else excess < 0


@dataclass(frozen=True)
class States:
    """Numbers a column's values. Those that are not listed share a state, as do missing ones."""

    listed: Floats

    def __len__(self) -> int:
        return len(self.listed) + 2

    def of(self, values: Floats) -> Ints:
        """The state of each value."""
        places = np.searchsorted(self.listed, values)
        is_listed = np.append(self.listed, np.nan)[places] == values
        states = np.where(is_listed, places, len(self.listed))
        return np.where(np.isnan(values), len(self.listed) + 1, states)


@dataclass(frozen=True)
class Combinations:
    """Only some pairs of states occur. The rest are structural zeros."""

    other: int
    other_states: States
    states: States
    pairs: Ints  # the other's state × len(states) + this column's
    binds_missing: bool  # whether a missing value of the other column restricts this one

    def is_broken(self, others: Floats, values: Floats) -> Bools:
        pairs = self.other_states.of(others) * len(self.states) + self.states.of(values)
        return ~np.isin(pairs, self.pairs) & (self.binds_missing | ~np.isnan(others))


@dataclass(frozen=True)
class Ranges:
    """Each state of one column has its own limits for the other, as an age group has for age."""

    other: int
    states: States
    lows: Floats  # NaN for a state with no number
    highs: Floats
    limits_other: bool  # whether the states are this column's, and the numbers the other's

    def is_broken(self, others: Floats, values: Floats) -> Bools:
        labels, numbers = (values, others) if self.limits_other else (others, values)
        states = self.states.of(labels)
        return (numbers < self.lows[states]) | (numbers > self.highs[states])


@dataclass(frozen=True)
class _Grouped:
    """A column's rows, sorted into states."""

    states: States
    rows: Ints  # the state of each row
    is_shared: Bools  # whether another row has that state too


class RuleFinder:
    """Finds the rules that all the rows of a table obey.

    A rule is kept if independent columns would often break it, and a fresh real row seldom would.
    The first is counted on shuffled rows. The second is the Good–Turing estimate: the number of
    rows that would break the rule if it were drawn up without them.

    Where missing values are to be filled, they are no values, and no rule rests on them.
    """

    def __init__(
        self, x: Floats, features: Sequence[Feature], missing_is_a_value: bool = True
    ) -> None:
        is_category = [feature.levels is not None for feature in features]
        self._x, self._is_category, self._binds_missing = x, is_category, missing_is_a_value
        self._shuffled = np.random.default_rng(0).permutation(len(x))
        self._groupings = list(map(_groupings, x.T, is_category))

    def rules(self, column: int, given: Sequence[int]) -> tuple[Rule, ...]:
        """Those between a column and each of the given ones."""
        values, found = self._x[:, column], []
        for other in given:
            others = self._x[self._shuffled, other]
            for rule, losses, counted in self._candidates(column, other):
                needed = FEWEST_BREACHES + BREACHES_PER_LOSS * losses
                if needed > len(values):
                    continue
                if np.count_nonzero(rule.is_broken(others, values) & counted) >= needed:
                    found.append(rule)
        return tuple(found)

    def _candidates(self, column: int, other: int) -> Iterator[tuple[Rule, int, Bools]]:
        """Each rule that holds, its losses, and the shuffled rows whose breaches are evidence.

        A state of just one row fits any rule, so it counts neither for nor against.
        """
        values, others = self._x[:, column], self._x[:, other]
        if not (self._is_category[column] or self._is_category[other]):
            for sign in (1, -1):
                if not np.any(sign * (values - others) < 0):
                    order = Order(other, sign, strict=not np.any(values == others))
                    yield order, 0, np.ones(len(values), bool)
        for theirs in self._groupings[other]:
            counted = theirs.is_shared[self._shuffled]
            for own in self._groupings[column]:
                keys = theirs.rows * len(own.states) + own.rows
                pairs, first, counts = np.unique(keys, return_index=True, return_counts=True)
                losses = int(np.count_nonzero(theirs.is_shared[first[counts == 1]]))
                rule = Combinations(other, theirs.states, own.states, pairs, self._binds_missing)
                yield rule, losses, counted
            if not self._is_category[column]:
                yield *self._ranges(other, theirs, values, limits_other=False), counted
        if not self._is_category[other]:
            for own in self._groupings[column]:
                yield *self._ranges(other, own, others, limits_other=True), own.is_shared

    def _ranges(
        self, other: int, by: _Grouped, numbers: Floats, limits_other: bool
    ) -> tuple[Rule, int]:
        """The limits of each state, and how many of them rest on one row."""
        lows, highs = np.full((2, len(by.states)), np.nan)
        np.fmin.at(lows, by.rows, numbers)
        np.fmax.at(highs, by.rows, numbers)
        if not self._binds_missing:
            lows[-1] = highs[-1] = np.nan
        losses = 0
        for limits in (lows, highs):
            at_limit = by.rows[(numbers == limits[by.rows]) & by.is_shared]
            losses += int(np.count_nonzero(np.bincount(at_limit) == 1))
        return Ranges(other, by.states, lows, highs, limits_other), losses


def _groupings(values: Floats, is_category: bool) -> list[_Grouped]:
    """By value, where values recur; and for a number, into point masses, the rest and missing."""
    distinct = np.unique(values[~np.isnan(values)])
    lists = [distinct] if is_category or len(distinct) <= len(values) / 2 else []
    if not is_category:
        masses = point_masses(values)
        if len(masses) < len(distinct) and (len(masses) or np.isnan(values).any()):
            lists.append(masses)
    groupings = []
    for states in map(States, lists):
        rows = states.of(values)
        groupings.append(_Grouped(states, rows, np.bincount(rows)[rows] > 1))
    return groupings


# Columns that are computed from others


@dataclass(frozen=True)
class Formula:
    """y = c + Σ aⱼxⱼ, or for a product the same in logarithms, up to a small remainder."""

    terms: Ints
    coefficients: Floats
    constant: float
    is_product: bool = False
    is_exact: bool = True  # False where the remainder is a quantity of its own, such as a duration

    def of(self, x: Floats) -> Floats:
        """Its value in each row; NaN if a term is missing, or a factor is not positive."""
        terms = x[:, self.terms]
        if self.is_product:
            return np.asarray(np.exp(_logs(terms) @ self.coefficients + self.constant))
        return np.asarray(terms @ self.coefficients + self.constant)


def find_formula(x: Floats, column: int, numeric: Sequence[int]) -> Formula | None:
    """A sum or a product of those numeric columns that gives this one, or a start that it ends."""
    x = x[~np.isnan(x[:, column])]
    rounding = Rounding.of(x[:, column])
    some = x[shuffled_order(x)[:FORMULA_ROWS]] if len(x) > FORMULA_ROWS else x
    if not numeric or len(x) <= SPARE_ROWS or not _spread(some[:, column]):
        return None
    for is_product in (False, True):
        formula = _exact_formula(some, column, np.array(numeric), rounding, is_product)
        if formula and _is_exact(formula, x, column, rounding):
            return formula
    return _nearest_start(x, column, numeric)


def is_tight(formula: Formula, x: Floats, column: int) -> bool:
    """Whether the formula leaves next to nothing of the column to predict."""
    return _error(formula, x, column) <= TIGHT * _spread(x[:, column])


def _exact_formula(
    x: Floats, column: int, terms: Ints, rounding: Rounding, is_product: bool
) -> Formula | None:
    """Least squares on the complete rows, and then again without the terms that add nothing."""
    z = _logs(x) if is_product else x
    z = z[~np.isnan(z[:, column])]
    terms = terms[np.argsort(np.isnan(z[:, terms]).sum(axis=0), kind="stable")]
    complete = np.logical_and.accumulate(~np.isnan(z[:, terms]), axis=1).sum(axis=0)
    terms = terms[complete >= 2 * np.arange(1, len(terms) + 1) + SPARE_ROWS]
    if not len(terms):
        return None
    formula, contributions, error = _least_squares(z, column, terms, is_product)
    terms = terms[contributions > NOISE_TERM * error + np.sqrt(FLOAT_NOISE) * contributions.max()]
    if not len(terms) or not _is_exact(formula, x, column, rounding):
        return None
    return _least_squares(z, column, terms, is_product)[0]


def _least_squares(
    z: Floats, column: int, terms: Ints, is_product: bool
) -> tuple[Formula, Floats, float]:
    """The formula, the standard deviation of each of its terms, and that of its errors."""
    z = z[:, [*terms, column]]
    z = z[~np.isnan(z).any(axis=1)]
    means, spreads = z.mean(axis=0), np.where(np.ptp(z, axis=0) > 0, z.std(axis=0), 1)
    design, y = (z - means)[:, :-1] / spreads[:-1], z[:, -1] - means[-1]
    slopes = np.linalg.lstsq(design, y)[0]
    error = float(np.std(y - design @ slopes))
    coefficients = slopes / spreads[:-1]
    # Most formulas have whole coefficients, which rounded values give only nearly.
    whole = np.rint(coefficients)
    is_whole = (whole != 0) & (np.abs(coefficients - whole) * spreads[:-1] <= error)
    coefficients = np.where(is_whole, whole, coefficients)
    constant = float(np.median(z[:, -1] - z[:, :-1] @ coefficients))
    constant = 0.0 if abs(constant) <= error else constant
    return Formula(terms, coefficients, constant, is_product), np.abs(slopes), error


def _is_exact(formula: Formula, x: Floats, column: int, rounding: Rounding) -> bool:
    """Whether rounding explains all its error. Columns typed in full may have single precision."""
    noise = np.sqrt(FLOAT_NOISE) * np.nanmax(np.abs(x[:, column])) if not rounding.step else 0.0
    return _error(formula, x, column) <= rounding.step + noise and is_tight(formula, x, column)


def _nearest_start(x: Floats, column: int, numeric: Sequence[int]) -> Formula | None:
    """The column that this one always follows, or always precedes, and by little."""
    best, least = None, SHORT_DIFFERENCE * _spread(x[:, column])
    for other in numeric:
        differences = x[:, column] - x[:, other]
        differences = differences[~np.isnan(differences)]
        if len(differences) <= SPARE_ROWS or differences.min() < 0 < differences.max():
            continue
        if (spread := _spread(differences)) < least:
            typical = float(np.quantile(differences, 0.5, method="lower"))
            best, least = Formula(np.array([other]), np.ones(1), typical, is_exact=False), spread
    return best


def _error(formula: Formula, x: Floats, column: int) -> float:
    errors = x[:, column] - formula.of(x)
    errors = errors[~np.isnan(errors)]
    return float(np.sqrt(np.mean(np.square(errors)))) if len(errors) else np.inf


def _spread(values: Floats) -> float:
    """The mean absolute deviation from the median, which one wild value sways little."""
    values = values[~np.isnan(values)]
    return float(np.mean(np.abs(values - np.median(thinned(values)))))


def _logs(x: Floats) -> Floats:
    return np.log(np.where(x > 0, x, np.nan))
