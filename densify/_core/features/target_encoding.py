"""Target encoding: a category of many levels is replaced by each level's mean target.

    m(level) = Σ (t − t̄) / (n + A),  over the level's n rows

The A prior rows draw a rare level towards the overall mean t̄ (Micci-Barreca, A preprocessing scheme
for high-cardinality categorical attributes, 2001). Where the targets are class indicators, t̄ + m
is the level's smoothed class shares.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from densify._core.arrays import Array, Floats, Ints, sums_by
from densify._core.features.encoding import Category, LevelEffects
from densify._core.records import stored
from densify._core.sample import Sample
from densify._core.splitting import Split
from densify._core.tuning import best_trial, cross_validate

USUAL_PRIOR_ROWS = 10.0
PRIOR_ROWS = (1000.0, 100.0, 30.0, 10.0, 3.0, 1.0, 0.3, 0.1)  # the candidates, where A is tuned
MOST_TUNING_ROWS = 200_000


@stored("level-shares", "source", "table")
@dataclass(frozen=True)
class TargetEncoding:
    """m for each level of one feature."""

    source: int
    table: Floats  # one row per level, then one for a missing value; one column per target

    def of(self, x: Floats) -> Floats:
        """The table's row for each row of x. A level that was never seen gets zeros."""
        codes = _codes(x[:, self.source], len(self.table))
        return np.where(codes[:, None] >= 0, self.table[np.maximum(codes, 0)], 0)


def cross_fitted_encoding(
    x: Floats, source: int, levels: int, targets: Floats, mass: Floats, splits: Sequence[Split]
) -> tuple[TargetEncoding, Floats]:
    """The encoding for new rows, and out-of-fold values for these, which hide their own targets.

    Args:
        x: The training rows.
        source: The column of x that holds the category.
        levels: How many levels it has, not counting a missing value.
        targets: t − t̄, one row per row of x.
        mass: How much each row counts.
        splits: The folds. A row that none of them tests gets zeros.
    """
    codes = _codes(x[:, source], levels + 1)

    def encoding(rows: Ints | slice) -> TargetEncoding:
        sums, sizes = _level_totals(codes[rows], targets[rows], mass[rows], levels + 1)
        return TargetEncoding(source, sums / (sizes + USUAL_PRIOR_ROWS))

    out_of_fold = np.zeros_like(targets)
    for split in splits:
        out_of_fold[split.test] = encoding(split.train).table[codes[split.test]]
    return encoding(slice(None)), out_of_fold


def level_shares(sample: Sample, category: Category) -> LevelEffects:
    """log p(c | level) / p(c), as evidence to add to a classifier's scores.

    Cross-validation chooses A, so a category that tells nothing does no harm.
    """
    coded = replace(sample, x=category.codes(sample.x)[:, None].astype(float))
    levels = len(category.levels) + 1  # The last, for unseen levels, has no rows.
    trials = cross_validate("rows", PRIOR_ROWS, partial(_path, levels), coded, MOST_TUNING_ROWS)
    prior_rows = float(best_trial(trials).settings["rows"])
    log_shares = next(_log_class_shares(coded, levels, [prior_rows]))
    return LevelEffects(category, log_shares - np.log(sample.shares))


def _path(levels: int, training: Sample, held_out: Floats) -> Iterator[Floats]:
    for log_shares in _log_class_shares(training, levels, PRIOR_ROWS):
        yield log_shares[_codes(held_out[:, 0], levels)]


def _log_class_shares(coded: Sample, levels: int, candidates: Sequence[float]) -> Iterator[Floats]:
    """log(t̄ + m) for each A."""
    indicators = coded.labels[:, None] == np.arange(len(coded.classes))
    sums, sizes = _level_totals(_codes(coded.x[:, 0], levels), indicators, coded.mass, levels)
    shares = coded.shares
    for prior_rows in candidates:
        yield np.log((sums + prior_rows * shares) / (sizes + prior_rows))


def _level_totals(codes: Ints, targets: Array, mass: Floats, levels: int) -> tuple[Floats, Floats]:
    """Σ t and n, with one row per level."""
    sums = [sums_by(codes, mass * target, levels) for target in targets.T]
    return np.column_stack(sums), sums_by(codes, mass, levels)[:, None]


def _codes(column: Floats, levels: int) -> Ints:
    return np.nan_to_num(column, nan=levels - 1).astype(np.intp)
