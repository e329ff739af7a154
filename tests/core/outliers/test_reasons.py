"""The search for a reason, against hiding every set of columns of each row in turn."""

from itertools import combinations

import numpy as np
import pytest

from densify._core.outliers import fitting
from densify._core.outliers.kernel_density import Queries
from densify._core.outliers.monitor import mapped
from densify._core.outliers.reasons import LONGEST_REASON, NO_COLUMN, reasons
from tests.core.outliers.monitors import fitted

RATE = 0.04


def rows_of(rng, n):
    x = rng.normal(size=(n, 1)) + rng.normal(size=(n, 5)) * [0.2, 0.3, 0.5, 2, 0.3]
    x[:, 4] = np.digitize(x[:, 4], [-1.5, 0.5])
    return x


def judged_cells(monitor, query, level):
    """Which cells would be flagged alone, and how unusual each of the others is."""
    extreme, unusual, is_fitted = np.zeros(5, bool), np.zeros(5), query.own is not None
    if monitor.marginals:
        unusual[:4] = [own.surprisal(query)[0] for own in monitor.marginals[:4]]
        scores = np.r_[mapped(unusual[:4], monitor.marginal_map), monitor.novelty]
        extreme = monitor.p_values(scores, is_fitted) <= RATE
        (counts,) = monitor.density.level_counts
        seen = counts[int(level)] - is_fitted if level >= 0 else 0
        extreme[4] &= seen == 0
        unusual[4] = np.log(counts.max() / (seen + 1))
    return extreme, np.where(extreme, 0, unusual)


def plain_reason(monitor, query, row):
    """Its columns, each with the row's score without that one."""
    present = ~np.isnan(row)
    extreme, unusual = judged_cells(monitor, query, row[4])
    for length in range(1, min(LONGEST_REASON, present.sum()) + 1):
        sets = np.array(list(combinations(np.flatnonzero(present), length)))
        remaining = present & (sets[:, :, None] != np.arange(5)).all(axis=1)
        scores = monitor.scores(query.take(np.zeros(len(sets), int)), remaining)
        if length == 1:
            without = dict(zip(sets[:, 0], scores, strict=True))
        passes = monitor.p_values(scores, query.own is not None) > RATE
        extremes = extreme[sets].sum(axis=1)
        best = min(
            range(len(sets)),
            key=lambda k: (-extremes[k], not passes[k], -unusual[sets[k]].sum(), scores[k]),
        )
        if passes[best]:
            break
    return {column: without[column] for column in sets[best]}


@pytest.mark.parametrize(
    ("is_fitted", "setting"),
    [
        (False, None),
        (True, None),
        (False, ("MOST_SHAPED_COLUMNS", 0)),
        (False, ("FEWEST_ROWS_FOR_MARGINALS", 10**6)),
    ],
)
def test_a_reason_is_the_shortest_that_passes_with_extreme_and_then_unusual_cells_first(
    rng, monkeypatch, is_fitted, setting
):
    if setting:
        monkeypatch.setattr(fitting, *setting)
    x, new = rows_of(rng, 300), rows_of(rng, 60)
    new[:, :4] += (rng.random((60, 4)) < 0.4) * rng.normal(0, 4, (60, 4))
    new[::7, 4], new[1::7, 4], new[2::5, 0], new[3::9, 2:] = -1, 0, np.nan, np.nan
    fit = fitted(x, categorical=[4])
    monitor, asked = fit.monitor, x if is_fitted else new
    queries = Queries(monitor.density.axes.place(asked), fit.own if is_fitted else None)
    flagged = monitor.p_values(monitor.scores(queries, ~np.isnan(asked)), is_fitted) <= RATE
    queries, asked = queries.take(np.flatnonzero(flagged)), asked[flagged]
    expected = [plain_reason(monitor, queries.take([k]), row) for k, row in enumerate(asked)]
    for found, plain in zip(
        reasons(monitor, queries, ~np.isnan(asked), RATE), expected, strict=True
    ):
        assert [plain.get(column) for column in found[found != NO_COLUMN]] == sorted(plain.values())
    assert len(expected) >= 12


@pytest.mark.parametrize("shaped_columns", [0, 40])
def test_the_causes_are_among_the_few_columns_that_are_tried(rng, monkeypatch, shaped_columns):
    monkeypatch.setattr(fitting, "MOST_SHAPED_COLUMNS", shaped_columns)
    monkeypatch.setattr(fitting, "FEWEST_ROWS_FOR_MARGINALS", 10**6)
    x = np.c_[rng.normal(size=(150, 16)), rng.integers(2, size=150)]
    monitor = fitted(x, categorical=[16]).monitor
    new = np.c_[rng.normal(size=(4, 16)) / 3, [0, 1, -1, 0]]
    new[0, 15], new[1, [14, 12]], new[2, 13], new[3, [11, 15, 13]] = 9, [-20, 9], 30, [40, 20, 9]
    new[1:, :3] = np.nan
    found = reasons(monitor, Queries(monitor.density.axes.place(new)), ~np.isnan(new), RATE)
    assert found.tolist() == [[15, -1, -1], [14, 12, -1], [13, 16, -1], [11, 15, 13]]
