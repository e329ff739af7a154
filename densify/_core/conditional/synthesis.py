"""Synthetic rows by sequential regression: p(x) = p(x₁) p(x₂ | x₁) p(x₃ | x₁, x₂) ⋯

Each factor is drawn by predictive mean matching, where synthpop (Nowok, Raab and Dibben, 2016)
uses a tree. Rows that copy a unique real row, or break one of the table's rules, are drawn again.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from densify._core.arrays import Bools, Floats, Ints, spans
from densify._core.conditional.constraints import RuleFinder, point_masses
from densify._core.conditional.matching import (
    ColumnSampler,
    Donations,
    Inputs,
    fit_sampler,
    formula_for,
)
from densify._core.ordering import distinct_rows, occurrence
from densify._core.sample import Feature
from densify._core.workers import map_blocks
from densify._feedback import listener

BATCH_ROWS = 100_000
TRIAL_ROWS = 1_000
MOST_DISCARDED_COPIES = 0.02  # as a share; to discard more would thin out the tails
CONTINUOUS_SHARE = 0.2  # of rows whose value occurs once: the chance that a fresh row's is new
RARE_COUNT = 2  # A value that occurs more often may be a round number that people favour.
FEWEST_REDRAWN = 100
MOST_ROUNDS = 12
LEAST_YIELD = 0.02  # the share of sound rows below which no more are drawn
SPARE = 1.2  # rows drawn, for each that is expected to be needed

# What may be wrong with a row. If too few are sound, the least faulty make up the number.
SOUND, BREAKS_A_RULE, COPY = range(3)


@dataclass(frozen=True)
class SyntheticRows:
    """A batch of new rows."""

    x: Floats
    copies: int  # how many of them equal a real row that occurs just once
    breaches: int  # how many others break a rule that all the real rows obey


@dataclass(frozen=True)
class Synthesizer:
    """One sampler for each column, in the order in which they are drawn."""

    x: Floats  # the real rows
    features: tuple[Feature, ...]
    samplers: dict[int, ColumnSampler]
    dates: Collection[int]
    moves_unique_values: bool = False  # as a table of few columns must, to avoid copies

    def batches(self, count: int, rng: Generator) -> Iterator[SyntheticRows]:
        """So many rows in all."""
        for batch in spans(count, BATCH_ROWS):
            yield self._batch(batch.stop - batch.start, rng)

    def candidates(self, count: int, rng: Generator) -> tuple[Floats, Ints]:
        """New rows, and the fault of each."""
        rows = np.full((count, len(self.features)), np.nan)
        donors = np.empty(rows.shape, np.intp)
        faults = np.full(count, SOUND)
        with listener().progress("Drawing", len(self.samplers)) as advance:
            for step, (column, sampler) in enumerate(self.samplers.items()):
                advance(step)
                draws = sampler.draw(rows, rng, donors[:, :step])
                rows[:, column], donors[:, step] = draws.values, draws.donors
                if self.features[column].levels is None and sampler.donations.formula is None:
                    rows[:, column] = self._smoothed(column, rows, rng)
                faults[sampler.breaches(rows, rows[:, [column]])[:, 0] > 0] = BREAKS_A_RULE
        faults[are_copies(rows, self.x)] = COPY
        return rows, faults

    def _smoothed(self, column: int, rows: Floats, rng: Generator) -> Floats:
        """The column's draws, with those moved a little that would make false ties, or copies."""
        sampler, values, real = self.samplers[column], rows[:, column], self.x[:, column]
        # Between two real dates may lie a weekend, or a night.
        to_move = np.zeros(len(rows), bool) if column in self.dates else _surplus(values, real)
        if self.moves_unique_values:
            to_move |= _are_unique(values, real)
        moved = _moved(values, sampler.donations, rng)
        is_allowed = sampler.breaches(rows, moved[:, None])[:, 0] == 0
        return np.where(to_move & is_allowed, moved, values)

    def _batch(self, count: int, rng: Generator) -> SyntheticRows:
        rows, faults = self.candidates(count, rng)
        for _ in range(MOST_ROUNDS):
            sound = np.count_nonzero(faults == SOUND)
            share = sound / len(rows)
            if sound >= count or (share < LEAST_YIELD and len(rows) >= TRIAL_ROWS):
                break
            wanted = SPARE * (count - sound) / max(share, LEAST_YIELD)
            more, more_faults = self.candidates(
                int(np.clip(wanted, FEWEST_REDRAWN, BATCH_ROWS)), rng
            )
            rows, faults = np.vstack([rows, more]), np.r_[faults, more_faults]
        kept = rng.permutation(np.argsort(faults, kind="stable")[:count])
        counts = np.bincount(faults[kept], minlength=COPY + 1)
        return SyntheticRows(rows[kept], int(counts[COPY]), int(counts[BREAKS_A_RULE]))


def fit_synthesizer(
    x: Floats, features: Sequence[Feature], rng: Generator, dates: Collection[int] = ()
) -> Synthesizer:
    """Fits each column to those before it. A category is its level's number, and missing is NaN."""
    order = drawing_order(x, features)
    finder = RuleFinder(x, features)
    formulas = {j: formula_for(x, features, j, order[:step]) for step, j in enumerate(order)}
    streams = rng.spawn(len(order))

    def fit(step: int) -> ColumnSampler:
        column, given = order[step], order[:step]
        differences = [(j, own) for j in given if (own := formulas[j]) and not own.is_exact]
        inputs = Inputs(tuple(given), tuple(differences))
        rules = finder.rules(column, given)
        return fit_sampler(x, features, column, inputs, formulas[column], streams[step], rules)

    samplers = map_blocks(fit, range(len(order)), "Fitting columns")
    synthesizer = Synthesizer(x, tuple(features), dict(zip(order, samplers, strict=True)), dates)
    _, faults = synthesizer.candidates(TRIAL_ROWS, rng)
    copies_often = bool(np.mean(faults == COPY) > MOST_DISCARDED_COPIES)
    return replace(synthesizer, moves_unique_values=copies_often)


def drawing_order(x: Floats, features: Sequence[Feature]) -> list[int]:
    """Categories from the most levels to the fewest, and then numbers from the fewest values.

    A city so comes before its country, and a price and a quantity before their product.
    """
    distinct = [len(np.unique(column)) for column in x.T]
    keys = [n if own.levels is None else -n for own, n in zip(features, distinct, strict=True)]
    return sorted(range(len(keys)), key=keys.__getitem__)


def are_copies(rows: Floats, real: Floats) -> Bools:
    """Which rows equal a real row that no other real row equals."""
    groups = distinct_rows(np.nan_to_num(np.vstack([real, rows]), nan=np.inf)).group
    occurrences = np.bincount(groups[: len(real)], minlength=groups.max() + 1)
    return np.asarray(occurrences[groups[len(real) :]] == 1)


def _surplus(values: Floats, real: Floats) -> Bools:
    """Which draws repeat a rare value of a continuous column more often than the real rows do."""
    distinct, counts = np.unique(real[~np.isnan(real)], return_counts=True)
    if np.count_nonzero(counts == 1) < CONTINUOUS_SHARE * counts.sum():
        return np.zeros(len(values), bool)
    real_counts = counts[np.minimum(np.searchsorted(distinct, values), len(distinct) - 1)]
    return np.asarray((real_counts <= RARE_COUNT) & (occurrence(values) >= real_counts))


def _are_unique(values: Floats, real: Floats) -> Bools:
    distinct, counts = np.unique(real, return_counts=True)
    return np.isin(values, distinct[counts == 1])


def _moved(values: Floats, donations: Donations, rng: Generator) -> Floats:
    """Each value at a random place between the real ones on either side, point masses aside."""
    real = donations.values
    distinct = np.setdiff1d(real[~np.isnan(real)], point_masses(real))
    if len(distinct) < 2:
        return values
    ranks = np.searchsorted(distinct, values) + rng.uniform(-1, 1, len(values))
    last = len(distinct) - 1
    reflected = last - np.abs(last - np.abs(ranks))
    moved = donations.rounding.apply(np.interp(reflected, np.arange(last + 1), distinct))
    return np.where(np.isin(values, distinct), moved, values)
