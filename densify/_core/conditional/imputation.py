"""Imputation: each missing value is predicted, or drawn, given what its row does hold.

A prediction is that of the kernel machine, helped by a linear regression. The latter's inputs
come from a multivariate normal, fitted by the EM algorithm (Dempster, Laird and Rubin, 1977),
which serves every pattern of missing values at once. So each column is fitted just once, and a new
row is treated as the fitted ones were.

Draws are by chained equations with predictive mean matching, as in mice (van Buuren and
Groothuis-Oudshoorn, 2011). They start from a draw of that normal, so two sweeps are enough.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.random import Generator

from densify._core.arrays import Bools, Floats, Ints, spans, thinned
from densify._core.conditional.constraints import Formula, Rounding, RuleFinder, is_tight
from densify._core.conditional.matching import (
    ColumnSampler,
    Inputs,
    column_targets,
    fit_sampler,
    formula_for,
    machine_for,
)
from densify._core.kernel_machine.coordinates import MOST_INDICATORS
from densify._core.kernel_machine.machine import KernelMachine, fit_machine
from densify._core.kernel_machine.training import BY_COLUMN, BY_RAMP, OBLIQUE
from densify._core.neighbours.nearest import NearestRows
from densify._core.ordering import shuffled_order
from densify._core.regressors.kernel_machine import stacking_weights
from densify._core.sample import Feature, Rows
from densify._core.weights import RowWeights
from densify._core.workers import map_blocks

MOST_FITTED_ROWS = 15_000
MOST_NORMAL_ROWS = 5_000
EM_STEPS = 8
PRIOR_ROWS = 1.0  # of independent columns, which keep the covariance invertible
OUTERMOST = 0.01  # the share at each end that is left out of a column's usual range
RIDGES = np.logspace(-3, 4, 15)
SOLVED_CELLS = 1 << 21
FILLED_ROWS = 20_000  # at once
FEWEST_MISSING_TO_LEARN = 10  # With fewer, a machine cannot learn what a missing value means.
FEWEST_ROWS_TO_STACK = 30
VOTERS = 15
SWEEPS = 2


@dataclass(frozen=True)
class StandardColumn:
    """A number's standard score, or the one-hot indicators of a category's commonest levels."""

    levels: Floats | None
    low: float = 0.0  # Values beyond these two are wild, and are pulled in.
    high: float = 0.0
    mean: float = 0.0
    spread: float = 1.0

    @classmethod
    def of(cls, values: Floats, feature: Feature) -> "StandardColumn":
        """From a column that has some values."""
        values = values[~np.isnan(values)]
        if feature.levels is not None:
            levels, counts = np.unique(values, return_counts=True)
            return cls(levels[np.argsort(-counts, kind="stable")[:MOST_INDICATORS]])
        low, high = np.quantile(values, [OUTERMOST, 1 - OUTERMOST])
        margin = (high - low) or np.ptp(values)
        values = np.clip(values, low - margin, high + margin)
        spread = values.std() if np.ptp(values) else 1.0
        return cls(None, low - margin, high + margin, values.mean(), spread)

    def encode(self, values: Floats) -> Floats:
        """One row for each value, which is NaN if the value is missing."""
        if self.levels is None:
            return ((np.clip(values, self.low, self.high) - self.mean) / self.spread)[:, None]
        return np.where(np.isnan(values)[:, None], np.nan, values[:, None] == self.levels)

    def decode(self, z: Floats) -> Floats:
        """The number, or the level whose indicator is highest."""
        if self.levels is None:
            return z[:, 0] * self.spread + self.mean
        return np.asarray(self.levels[z.argmax(axis=1)])


@dataclass(frozen=True)
class Normal:
    """A multivariate normal distribution, with the precision matrix P."""

    mean: Floats
    precision: Floats

    @classmethod
    def fit(cls, z: Floats) -> "Normal":
        """By the EM algorithm, from rows with NaN in them."""
        identity = np.eye(z.shape[1])
        known = np.maximum(np.count_nonzero(~np.isnan(z), axis=0), 1)
        normal = cls(np.nansum(z, axis=0) / known, identity)
        for _ in range(EM_STEPS):
            scatter = PRIOR_ROWS * identity
            filled = normal.filled(z, scatter)
            mean = filled.mean(axis=0)
            scatter += (filled - mean).T @ (filled - mean)
            normal = cls(mean, np.asarray(np.linalg.inv(scatter / len(z)), float))
        return normal

    def filled(
        self, z: Floats, scatter: Floats | None = None, rng: Generator | None = None
    ) -> Floats:
        """With each row's missing part m at its conditional mean: μₘ − Pₘₘ⁻¹ Pₘₒ (zₒ − μₒ).

        The conditional covariances Pₘₘ⁻¹ are added to `scatter`, if it is given. With `rng`, the
        missing part is drawn.
        """
        missing = np.isnan(z)
        offsets = np.where(missing, 0, z - self.mean)
        pulls, counts = offsets @ self.precision, missing.sum(axis=1)
        for count in np.unique(counts[counts > 0]):
            alike = np.flatnonzero(counts == count)
            for span in spans(len(alike), SOLVED_CELLS // count**2):
                rows = alike[span, None]
                m = np.nonzero(missing[alike[span]])[1].reshape(-1, count)
                block = (m[:, :, None], m[:, None, :])
                precision, pull = self.precision[block], pulls[rows, m][..., None]
                if rng is not None:
                    pull += np.linalg.cholesky(precision) @ rng.standard_normal(pull.shape)
                offsets[rows, m] = -np.linalg.solve(precision, pull)[..., 0]
                if scatter is not None:
                    np.add.at(scatter, block, np.linalg.inv(precision))
        return np.asarray(offsets + self.mean)


@dataclass(frozen=True)
class NormalModel:
    """A multivariate normal for the standardised columns of a table."""

    columns: tuple[StandardColumn, ...]
    normal: Normal

    @classmethod
    def fit(cls, x: Floats, features: Sequence[Feature]) -> "NormalModel":
        """To a table in which every column has some value."""
        columns = tuple(map(StandardColumn.of, x.T, features))
        some = x[shuffled_order(x)[:MOST_NORMAL_ROWS]]
        return cls(columns, Normal.fit(_encoded(columns, some)[0]))

    def inputs_of(self, column: int, x: Floats, to_fill: Bools) -> tuple[Floats, Floats]:
        """The other columns: all standardised and filled; and as they are, but for those `to_fill`.

        This column is hidden first, so that it cannot leak into the values that are filled in.
        """
        z, owners = _encoded(self.columns, x)
        z[:, owners == column] = np.nan
        z = self.normal.filled(z)
        inputs, likeliest = (
            np.delete(own, column, axis=1) for own in (x, self._decoded(z, owners))
        )
        return z[:, owners != column], np.where(np.isnan(inputs) & to_fill, likeliest, inputs)

    def completed(self, x: Floats, rng: Generator) -> Floats:
        """A copy of the rows, with a draw in place of each missing value."""
        x = x.copy()
        for block in spans(len(x), FILLED_ROWS):
            z, owners = _encoded(self.columns, x[block])
            drawn = self._decoded(self.normal.filled(z, rng=rng), owners)
            np.copyto(x[block], drawn, where=np.isnan(x[block]))
        return x

    def _decoded(self, z: Floats, owners: Ints) -> Floats:
        return np.column_stack(
            [own.decode(z[:, owners == j]) for j, own in enumerate(self.columns)]
        )


def _encoded(columns: Sequence[StandardColumn], x: Floats) -> tuple[Floats, Ints]:
    """The standardised rows, and the column of x that each coordinate comes from."""
    parts = [own.encode(values) for own, values in zip(columns, x.T, strict=True)]
    return np.hstack(parts), np.repeat(np.arange(len(parts)), [part.shape[1] for part in parts])


def fit_ridge_regression(z: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """The slopes and intercepts, with the ridge that has the least leave-one-out error."""
    centre, means = z.mean(axis=0), targets.mean(axis=0)
    left, singular, right = np.linalg.svd(z - centre, full_matrices=False)
    projected, squares = left.T @ (targets - means), left**2

    def error(ridge: float) -> float:
        shares = singular**2 / (singular**2 + ridge)
        residuals = targets - means - left @ (shares[:, None] * projected)
        leverages = squares @ shares + 1 / len(z)
        return float(np.square(residuals / (1 - leverages)[:, None]).sum())

    ridge = min(RIDGES, key=error) if len(z) > 2 else RIDGES[-1]
    slopes = right.T @ ((singular / (singular**2 + ridge))[:, None] * projected)
    return slopes, means - centre @ slopes


class Predictor(Protocol):
    """Predicts one column."""

    def predict(self, x: Floats) -> Floats:
        """A number, or the number of a level, for each of these whole rows."""


@dataclass(frozen=True)
class Regression:
    """The conditional mean of a number, or the likeliest of a few levels.

    It stacks two machines. One fits the column itself, and so finds steps. The other fits what a
    linear regression leaves, and so gains where columns move together.
    """

    column: int
    model: NormalModel
    seldom_missing: Bools  # of the other columns, in the fitted rows
    slopes: Floats
    intercepts: Floats
    direct: KernelMachine
    of_residuals: KernelMachine
    weights: Floats  # of the members of both
    means: Floats

    @classmethod
    def fit(
        cls, x: Floats, features: Sequence[Feature], column: int, model: NormalModel
    ) -> "Regression":
        """To rows that all have a value in the column."""
        others, targets = _others(features, column), model.columns[column].encode(x[:, column])
        seldom_missing = np.isnan(x[:, others]).sum(axis=0) < FEWEST_MISSING_TO_LEARN
        z, inputs = model.inputs_of(column, x, seldom_missing)
        slopes, intercepts = fit_ridge_regression(z, targets)
        linear, means = z @ slopes + intercepts, targets.mean(axis=0)
        rows = Rows(inputs, tuple(features[j] for j in others), weights=RowWeights(len(x)))
        direct = fit_machine(rows, targets, (BY_RAMP, BY_COLUMN))
        rest = fit_machine(rows, targets - linear, (OBLIQUE, BY_COLUMN))
        held, first, second = np.intersect1d(
            direct.held_out_rows, rest.held_out_rows, return_indices=True
        )
        members = np.vstack([direct.held_out[:, first], rest.held_out[:, second] + linear[held]])
        truth = (targets[held] - means).ravel()
        weights = np.full(len(members), 1 / len(members))
        if len(held) >= FEWEST_ROWS_TO_STACK and truth.any():
            predictions = (members - means).reshape(len(members), -1)
            weights = stacking_weights(predictions, truth, np.ones(len(truth)))
        machines = direct.machine, rest.machine
        return cls(column, model, seldom_missing, slopes, intercepts, *machines, weights, means)

    def predict(self, x: Floats) -> Floats:
        z, inputs = self.model.inputs_of(self.column, x, self.seldom_missing)
        linear = z @ self.slopes + self.intercepts
        members = np.vstack(
            [self.direct.predict_each(inputs), self.of_residuals.predict_each(inputs) + linear]
        )
        stacked = self.means + np.tensordot(self.weights, members - self.means, axes=1)
        return self.model.columns[self.column].decode(stacked)


@dataclass(frozen=True)
class Vote:
    """The likeliest of many levels: the nearest rows in the learned metric vote, by 1/rank."""

    column: int
    machine: KernelMachine
    search: NearestRows
    levels: Floats

    @classmethod
    def among(cls, x: Floats, column: int, machine: KernelMachine) -> "Vote":
        """These rows are the voters."""
        positions = machine.positions(np.delete(x, column, axis=1))
        axes = tuple(Feature(str(axis)) for axis in range(positions.shape[1]))
        rows = Rows(positions, axes, weights=RowWeights(len(x)))
        return cls(column, machine, NearestRows(rows, "none", "euclidean", VOTERS), x[:, column])

    def predict(self, x: Floats) -> Floats:
        queries = self.machine.positions(np.delete(x, self.column, axis=1))
        votes = self.levels[self.search.nearest(queries)[1]]
        support = (votes[:, :, None] == votes[:, None, :]) @ (1 / np.arange(1, VOTERS + 1))
        return np.asarray(votes[np.arange(len(x)), support.argmax(axis=1)])


@dataclass(frozen=True)
class Quantity:
    """A number's prediction, within its limits or by its formula, and rounded as its column is."""

    regression: Predictor
    formula: Formula | None
    limits: tuple[float, float]
    rounding: Rounding

    def predict(self, x: Floats) -> Floats:
        values = np.clip(self.regression.predict(x), *self.limits)
        if self.formula is not None:
            computed = self.formula.of(x)
            values = np.where(np.isnan(computed), values, computed)
        return self.rounding.apply(values)


class Imputer(Protocol):
    """Fills the missing values of the columns that it was fitted for."""

    def fill(self, x: Floats, rng: Generator) -> Floats:
        """A copy of the rows, filled in."""


@dataclass(frozen=True)
class MeanImputer:
    """Gives each missing value its prediction."""

    predictors: dict[int, Predictor]

    def fill(self, x: Floats, rng: Generator) -> Floats:
        missing = {column: np.flatnonzero(np.isnan(x[:, column])) for column in self.predictors}
        tasks = [
            (column, rows[span])
            for column, rows in missing.items()
            for span in spans(len(rows), FILLED_ROWS)
        ]
        found = map_blocks(lambda own: self.predictors[own[0]].predict(x[own[1]]), tasks, "Filling")
        filled = x.copy()
        for (column, rows), values in zip(tasks, found, strict=True):
            filled[rows, column] = values
        return filled


@dataclass(frozen=True)
class RandomImputer:
    """Draws each missing value given the rest of its row, the other draws included."""

    start: NormalModel
    samplers: dict[int, list[ColumnSampler]]  # by the column's formula, if it has one; and without

    def fill(self, x: Floats, rng: Generator) -> Floats:
        completed = self.start.completed(x, rng)
        for _ in range(SWEEPS):
            filled = x.copy()
            for column, samplers in self.samplers.items():
                for sampler in samplers:
                    rows, formula = np.isnan(filled[:, column]), sampler.donations.formula
                    if formula is not None:
                        rows &= ~np.isnan(formula.of(filled))
                    if rows.any():
                        draws = sampler.draw(filled[rows], rng, completed=completed[rows])
                        filled[rows, column] = completed[rows, column] = draws.values
        return filled


def fit_mean_imputer(x: Floats, features: Sequence[Feature], wanted: Bools) -> Imputer:
    """Fits the `wanted` columns. Every column must have some value."""
    model, columns = NormalModel.fit(x, features), np.flatnonzero(wanted).tolist()
    fits = map_blocks(lambda j: _fit_predictor(x, features, j, model), columns, "Fitting columns")
    return MeanImputer(dict(zip(columns, fits, strict=True)))


def fit_random_imputer(
    x: Floats, features: Sequence[Feature], wanted: Bools, rng: Generator
) -> Imputer:
    """As `fit_mean_imputer`. The fits are random too, so that draws show their uncertainty."""
    streams, columns = rng.spawn(len(features)), np.flatnonzero(wanted).tolist()
    start = NormalModel.fit(x, features)
    completed = start.completed(x, rng)

    def fit(column: int) -> list[ColumnSampler]:
        known, others = ~np.isnan(x[:, column]), _others(features, column)
        donors = x[known]
        formula = formula_for(donors, features, column, others)
        rules = RuleFinder(donors, features, missing_is_a_value=False).rules(column, others)
        inputs, stream = Inputs(tuple(others)), streams[column]
        return [
            fit_sampler(donors, features, column, inputs, own, stream, rules, completed[known])
            for own in ([None] if formula is None else [formula, None])
        ]

    samplers = map_blocks(fit, columns, "Fitting columns")
    return RandomImputer(start, dict(zip(columns, samplers, strict=True)))


def _fit_predictor(
    x: Floats, features: Sequence[Feature], column: int, model: NormalModel
) -> Predictor:
    x, others = x[~np.isnan(x[:, column])], _others(features, column)
    values, kinds = x[:, column], [features[j] for j in others]
    if features[column].levels is not None and len(np.unique(values)) > MOST_INDICATORS:
        targets = column_targets(values, features[column])
        machine = machine_for(x[:, others], kinds, targets, MOST_FITTED_ROWS)
        if machine is not None and np.ptp(machine.positions(thinned(x[:, others])), axis=0).any():
            return Vote.among(x, column, machine)

    regression = Regression.fit(x[shuffled_order(x)[:MOST_FITTED_ROWS]], features, column, model)
    if features[column].levels is not None:
        return regression
    formula = formula_for(x, features, column, others)
    if formula is not None and not is_tight(formula, x, column):
        formula = None
    return Quantity(regression, formula, (values.min(), values.max()), Rounding.of(values))


def _others(features: Sequence[Feature], column: int) -> list[int]:
    return [other for other in range(len(features)) if other != column]
