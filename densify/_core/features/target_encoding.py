"""A category of many levels as evidence of its own: each level's shares of the classes.

p(c | level) = (n_level,c + A π_c) / (n_level + A), which draws a rare level towards the overall
shares π. Held-out rows choose A, so a category that tells nothing does no harm.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from densify._core.arrays import Floats, Ints, sums_by
from densify._core.features.levels import Category, LevelEffects
from densify._core.sample import Sample
from densify._core.tuning import best_trial, cross_validate

PRIOR_ROWS = (1000.0, 100.0, 30.0, 10.0, 3.0, 1.0, 0.3, 0.1)  # the candidates for A
MOST_TUNING_ROWS = 200_000


def level_shares(sample: Sample, category: Category) -> LevelEffects:
    """log p(c | level) / π_c for each level."""
    coded = replace(sample, x=category.codes(sample.x)[:, None].astype(float))
    path = partial(_path, len(category.levels))
    trials = cross_validate("rows", PRIOR_ROWS, path, coded, MOST_TUNING_ROWS)
    prior_rows = float(best_trial(trials).settings["rows"])
    log_shares = _log_shares(_counts(coded, len(category.levels)), sample.shares, prior_rows)
    return LevelEffects(category, log_shares - np.log(sample.shares))


def _path(levels: int, training: Sample, held: Floats) -> Iterator[Floats]:
    counts = _counts(training, levels)
    for prior_rows in PRIOR_ROWS:
        yield _log_shares(counts, training.shares, prior_rows)[_codes(held)]


def _codes(x: Floats) -> Ints:
    return x[:, 0].astype(np.intp)


def _counts(coded: Sample, levels: int) -> Floats:
    """The mass of each level and class, with an empty last row for unseen levels."""
    classes = len(coded.classes)
    cells = _codes(coded.x) * classes + coded.labels
    return sums_by(cells, coded.mass, (levels + 1) * classes).reshape(-1, classes)


def _log_shares(counts: Floats, shares: Floats, prior_rows: float) -> Floats:
    smoothed = counts + prior_rows * shares
    return np.asarray(np.log(smoothed / smoothed.sum(axis=1, keepdims=True)))
