"""Draws one column given others, by predictive mean matching (Little, 1988).

The kernel machine predicts the column for new rows and for real ones, the donors. A new row takes
the value of a donor whose prediction is near its own, so skew, limits, point masses and rounding
need no model. Three things are added to the textbook method.

- Cross-fitting. Each half of the donors is predicted by a fit to the other half, as are the new
  rows that draw from it. A fit that had seen the donors would lean towards their own values.
- Optimal assignment. Each donor gives about once, which keeps the column's distribution.
- Rules. A donor whose value would break one is passed over.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from densify._core.arrays import Array, Floats, Ints, principal_axes, spans, thinned
from densify._core.conditional.constraints import (
    Formula,
    Rounding,
    Rule,
    find_formula,
    point_masses,
)
from densify._core.kernel_machine.coordinates import MOST_INDICATORS, mixed_scores
from densify._core.kernel_machine.kernel_sums import PartitionTree, partition
from densify._core.kernel_machine.machine import KernelMachine, fit_machine
from densify._core.kernel_machine.training import BY_COLUMN, OBLIQUE
from densify._core.ordering import shuffled_order
from densify._core.sample import Feature, Rows
from densify._core.weights import RowWeights
from densify._core.workers import map_blocks

DESIGNS = (OBLIQUE, BY_COLUMN)
FEWEST_FITTED_ROWS, MOST_FITTED_ROWS = 5, 10_000
PLACED_ROWS = 20_000  # at once
POOLS = 4  # in each half. A row sees only one, so that it cannot follow any real row closely.
FEWEST_POOL_DONORS = 50
POOL_DONORS_PER_LEVEL = 8  # of a category, so that a pool holds nearly all its levels
CELL_DONORS = 200  # An assignment takes cubic time, so a large pool is cut into cells.
METRIC_SHARE = 0.1  # the spread of the learned metric's part of a point; a target's is about 1
METRIC_AXES = 12
TIE_BREAK = 1e-5  # of a coordinate
REUSE_COST = 0.6  # in mean squared errors of prediction
BREACH_COST = 1e3  # more than any squared distance
RESCUE_TRIES = 8  # for each rule


def column_targets(values: Floats, feature: Feature) -> Floats:
    """What to predict of a column, on scales of about 1, so that rows alike in it are near.

    A category gives its indicators, or if they are many a random projection of them, which keeps
    their distances. A number gives its score, and indicators of its point masses and of missing.
    """
    if feature.levels is not None:
        levels, codes = np.unique(values, return_inverse=True)
        if len(levels) <= MOST_INDICATORS:
            return np.asarray(np.eye(len(levels))[codes])
        signs = np.random.default_rng(0).choice([-1.0, 1.0], (len(levels), MOST_INDICATORS))
        return np.asarray(signs[codes] / np.sqrt(MOST_INDICATORS))
    known = ~np.isnan(values)
    scores = np.zeros(len(values))
    if known.any() and np.ptp(values[known]) > 0:
        scores[known] = mixed_scores(values[known], np.ones(np.count_nonzero(known)))
    indicators = [values == mass for mass in point_masses(values)]
    return np.column_stack([scores, *indicators, *([] if known.all() else [~known])])


def machine_for(
    x: Floats, features: Sequence[Feature], targets: Floats, most_rows: int
) -> KernelMachine | None:
    """A fit to some or all of the rows, or None where there is nothing to learn."""
    if len(x) > most_rows:
        chosen = shuffled_order(x)[:most_rows]
        x, targets = x[chosen], targets[chosen]
    if len(x) < FEWEST_FITTED_ROWS or not features or not np.ptp(targets, axis=0).any():
        return None
    rows = Rows(x, tuple(features), weights=RowWeights(len(x)))
    return fit_machine(rows, targets, DESIGNS).machine


@dataclass(frozen=True)
class MatchingSpace:
    """A row's point: its predictions, and a little of the learned metric.

    The metric matters where one mean hides different distributions, such as two modes.
    """

    machine: KernelMachine | None
    axes: Floats  # the metric's principal axes, scaled

    @classmethod
    def of(cls, machine: KernelMachine | None, inputs: Floats) -> "MatchingSpace":
        """With the axes along which these rows spread."""
        if machine is None:
            return cls(None, np.empty((0, 0)))
        positions = machine.positions(thinned(inputs))
        singular, axes = principal_axes(positions - positions.mean(axis=0))
        spread = np.linalg.norm(singular) / np.sqrt(len(positions))
        return cls(machine, axes[:, :METRIC_AXES] * METRIC_SHARE / (spread or 1))

    def points(self, inputs: Floats) -> Floats:
        """One for each row."""
        machine = self.machine
        if machine is None:
            return np.zeros((len(inputs), 1))
        blocks = [inputs[rows] for rows in spans(len(inputs), PLACED_ROWS)]
        return np.block([[machine.predict(x), machine.positions(x) @ self.axes] for x in blocks])


@dataclass(frozen=True)
class Pool:
    """A random part of one half's donors, cut into cells of nearby points."""

    donors: Ints
    points: Array
    tree: PartitionTree
    cells: list[Ints]


@dataclass(frozen=True)
class Half:
    """Half of the donors, in the space that the other half gave."""

    space: MatchingSpace
    pools: list[Pool]
    reuse_cost: float  # of letting a donor give twice


@dataclass(frozen=True)
class Inputs:
    """What a column is predicted from: other columns, and the durations between them."""

    columns: tuple[int, ...]
    differences: tuple[tuple[int, Formula], ...] = ()

    def of(self, x: Floats) -> Floats:
        """Their values in these rows."""
        remainders = (x[:, column] - formula.of(x) for column, formula in self.differences)
        return np.column_stack([x[:, list(self.columns)], *remainders])

    def features(self, features: Sequence[Feature]) -> list[Feature]:
        """Their kinds."""
        return [features[j] for j in (*self.columns, *(column for column, _ in self.differences))]


@dataclass(frozen=True)
class Donations:
    """The value that each donor gives: its own, or its remainder added to the column's formula."""

    values: Floats
    rounding: Rounding
    formula: Formula | None
    remainders: Floats  # NaN where the formula has no value
    limits: tuple[float, float]

    @classmethod
    def of(cls, x: Floats, column: int, formula: Formula | None) -> "Donations":
        """Those of the rows of x."""
        values, rounding = x[:, column], Rounding.of(x[:, column])
        remainders = values
        if formula is not None:
            remainders = replace(rounding, origin=0).apply(values - rounding.apply(formula.of(x)))
            if formula.is_exact and not rounding.step:
                remainders = np.where(np.isnan(remainders), np.nan, 0)
        limits = np.fmin.reduce(values), np.fmax.reduce(values)
        return cls(values, rounding, formula, remainders, limits)

    def to(self, rows: Floats, donors: Ints) -> Floats:
        """What each row would get from each of its donors, which are in a row or a matrix."""
        if self.formula is None:
            return self.values[donors]
        own, remainders = self.values[donors], np.nan_to_num(self.remainders[donors])
        computed = self.rounding.apply(self.formula.of(rows))[:, None] + remainders
        return np.where(np.isnan(computed + own), own, self.rounding.apply(computed))


@dataclass(frozen=True)
class Draws:
    """One entry for each new row."""

    values: Floats
    donors: Ints


@dataclass(frozen=True)
class ColumnSampler:
    """Draws one column of new rows, given their `inputs`."""

    x: Floats  # the donors
    inputs: Inputs
    donations: Donations
    rules: tuple[Rule, ...]
    halves: list[Half]

    def draw(
        self,
        rows: Floats,
        rng: Generator,
        earlier_donors: Ints | None = None,
        completed: Floats | None = None,
    ) -> Draws:
        """A value for each row.

        Synthetic rows come with the donors of their earlier columns. They are distributed as the
        donors are, and so are assigned to them. Any other row takes its nearest donor.
        `completed` is the rows with provisional values, which guide predictions but bind no rule.
        """
        sizes = [len(pool.donors) for half in self.halves for pool in half.pools]
        dealt = np.resize(rng.permutation(np.repeat(np.arange(len(sizes)), sizes)), len(rows))
        inputs = self.inputs.of(rows if completed is None else completed)
        first, tasks = 0, []
        for half in self.halves:
            own = np.flatnonzero((dealt >= first) & (dealt < first + len(half.pools)))
            points = half.space.points(inputs[own]) if len(own) else np.empty((0, 0))
            for number, pool in enumerate(half.pools, start=first):
                chosen = dealt[own] == number
                tasks += _blocks(half, pool, own[chosen], points[chosen], rng)
            first += len(half.pools)
        donors = np.empty(len(rows), np.intp)
        matched = map_blocks(lambda b: self._match(b, rows, earlier_donors), tasks, "Matching")
        for block, found in zip(tasks, matched, strict=True):
            donors[block.rows] = found
        donors = self._rescued(rows, donors, rng)
        return Draws(self.donations.to(rows, donors[:, None])[:, 0], donors)

    def breaches(self, rows: Floats, values: Floats) -> Ints:
        """How many rules and limits each row would break with each of its values."""
        low, high = self.donations.limits
        broken = np.zeros(np.broadcast_shapes((len(rows), 1), values.shape), np.intp)
        broken[np.broadcast_to((values < low) | (values > high), broken.shape)] = 1
        for rule in self.rules:
            broken += rule.is_broken(rows[:, [rule.other]], values)
        return broken

    def _match(self, block: "_Block", rows: Floats, earlier_donors: Ints | None) -> Ints:
        from scipy.optimize import linear_sum_assignment
        from scipy.spatial.distance import cdist

        rows = rows[block.rows]
        costs = cdist(block.points, block.donor_points, "sqeuclidean")
        costs += TIE_BREAK**2 * block.rng.random(costs.shape)
        costs += BREACH_COST * self.breaches(rows, self.donations.to(rows, block.donors))
        if earlier_donors is None:
            return np.asarray(block.donors[costs.argmin(axis=1)])
        # No row should take two of its values from one real row.
        is_used = (earlier_donors[block.rows, :, None] == block.donors).any(axis=1)
        costs[is_used] += block.reuse_cost
        # A donor gives twice rather than let a row have a poor match.
        costs -= costs.min(axis=1, keepdims=True)
        _, assigned = linear_sum_assignment(np.minimum(costs, block.reuse_cost))
        is_near = costs[np.arange(len(rows)), assigned] < block.reuse_cost
        return np.asarray(block.donors[np.where(is_near, assigned, costs.argmin(axis=1))])

    def _rescued(self, rows: Floats, donors: Ints, rng: Generator) -> Ints:
        """A row whose cell had no fit donor tries those that share its value of a rule's column."""
        given = self.donations.to(rows, donors[:, None])
        failed = np.flatnonzero(self.breaches(rows, given))
        if not len(failed):
            return donors
        rows, tries = rows[failed], [donors[failed, None]]
        for other in sorted({rule.other for rule in self.rules}):
            order = np.argsort(self.x[:, other], kind="stable")
            first = np.searchsorted(self.x[order, other], rows[:, [other]], side="left")
            stop = np.searchsorted(self.x[order, other], rows[:, [other]], side="right")
            places = rng.integers(first, np.maximum(stop, first + 1), (len(rows), RESCUE_TRIES))
            tries.append(order[np.minimum(places, len(order) - 1)])
        candidates = np.hstack(tries)
        best = self.breaches(rows, self.donations.to(rows, candidates)).argmin(axis=1)
        donors = donors.copy()
        donors[failed] = candidates[np.arange(len(rows)), best]
        return donors


@dataclass(frozen=True)
class _Block:
    """New rows, and at least as many donors for them."""

    rows: Ints
    points: Floats
    donors: Ints
    donor_points: Array
    reuse_cost: float
    rng: Generator


def _blocks(half: Half, pool: Pool, rows: Ints, points: Floats, rng: Generator) -> list[_Block]:
    if not len(rows):
        return []
    blocks = []
    for cell, inside in zip(pool.cells, pool.tree.sort(_untied(points, rng)), strict=True):
        donors, donor_points = pool.donors[cell], pool.points[cell]
        for span in spans(len(inside), len(cell)):
            own, (stream,) = inside[span], rng.spawn(1)
            blocks.append(
                _Block(rows[own], points[own], donors, donor_points, half.reuse_cost, stream)
            )
    return blocks


def formula_for(
    x: Floats, features: Sequence[Feature], column: int, given: Sequence[int]
) -> Formula | None:
    """The formula by which a numeric column follows from the given ones, if it has one."""
    if features[column].levels is not None:
        return None
    return find_formula(x, column, [j for j in given if features[j].levels is None])


def fit_sampler(
    x: Floats,
    features: Sequence[Feature],
    column: int,
    inputs: Inputs,
    formula: Formula | None,
    rng: Generator,
    rules: tuple[Rule, ...],
    completed: Floats | None = None,
) -> ColumnSampler:
    """The donors are the rows of x, which obey the `rules`.

    `completed` is x with provisional values, for predictions.
    """
    donations = Donations.of(x, column, formula)
    values, kinds = inputs.of(x if completed is None else completed), inputs.features(features)
    is_difference = formula is not None and not formula.is_exact
    matched = donations.remainders if is_difference else donations.values
    targets = column_targets(matched, features[column])
    parts = np.array_split(rng.permutation(len(x)), min(2, len(x)))
    halves = []
    for donors, fitted in zip(parts, reversed(parts), strict=True):
        machine = machine_for(values[fitted], kinds, targets[fitted], MOST_FITTED_ROWS)
        space = MatchingSpace.of(machine, values[donors])
        points = space.points(values[donors])
        predicted = targets.mean(axis=0) if machine is None else points[:, : targets.shape[1]]
        error = np.square(targets[donors] - predicted).sum(axis=1).mean()
        halves.append(
            Half(space, _pools(donors, points, features[column], rng), REUSE_COST * float(error))
        )
    return ColumnSampler(x, inputs, donations, rules, halves)


def _pools(donors: Ints, points: Floats, feature: Feature, rng: Generator) -> list[Pool]:
    fewest = max(FEWEST_POOL_DONORS, POOL_DONORS_PER_LEVEL * len(feature.levels or ()))
    count = int(np.clip(len(donors) // fewest, 1, POOLS))
    pools = []
    for own in np.array_split(np.arange(len(donors)), count):
        tree, cells = partition(_untied(points[own], rng), CELL_DONORS, seed=0)
        pools.append(Pool(donors[own], points[own].astype(np.float32), tree, cells))
    return pools


def _untied(points: Floats, rng: Generator) -> Floats:
    """Equal points would all fall on one side of a cut."""
    return points + TIE_BREAK * rng.standard_normal(points.shape)
