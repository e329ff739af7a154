"""The densities of single columns and pairs, against sums over the fitted rows."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from densify._core.outliers import marginals
from densify._core.outliers.axes import Points
from densify._core.outliers.kernel_density import NO_CENTRE, MixedDensity, Queries
from densify._core.outliers.marginals import BINS, REACH, Marginal, marginals_of, related_pairs
from tests.core.outliers.monitors import axes_of

STEP = 2 * REACH / (BINS - 1)


def density_of(x, counts, weights, **kinds):
    """Its numbers are taken to be on their axes already."""
    axes = axes_of(x, **kinds)
    levels = x[:, axes.level_columns]
    seen = tuple(np.bincount(own.astype(int), counts) for own in levels.T)
    numbers = x[:, axes.number_columns]
    return MixedDensity(
        axes, numbers, levels, weights, counts, None, None, seen, counts.sum(), True
    )


def binned(values):
    return np.rint(values.clip(-REACH, REACH) / STEP) * STEP


def plain_log_density(x, counts, weights, columns, queries, own):
    """The columns 0 and 2 are categories."""
    rows, kernels = np.vstack([queries, x]), []
    if list(columns) == [3, 1]:
        slope, intercept = np.polyfit(x[:, 3], x[:, 1], 1, w=np.sqrt(weights))
        residuals = rows[:, 1] - intercept - slope * rows[:, 3]
        spread = np.sqrt(np.average(residuals[len(queries) :] ** 2, weights=weights))
        rows[:, 1] = residuals / max(spread, marginals.LEAST_RESIDUAL_SPREAD)
    for column in columns:
        asked, fitted = np.split(rows[:, column], [len(queries)])
        offsets = (binned(asked)[:, None] - binned(fitted)) * len(x) ** (1 / 6)
        kernels.append(asked[:, None] == fitted if column in (0, 2) else np.exp(-(offsets**2) / 2))
    remaining = weights * (1 - (own[:, None] == np.arange(len(x))) / counts)
    sums = np.sum(np.prod(kernels, axis=0) * remaining, axis=1)
    if columns[0] in (0, 2):
        overall = np.maximum(kernels[1] @ weights, 1 if columns[1] == 2 else 0)
        sums = (sums + overall / counts.sum()) / (kernels[0] @ weights + 1)
    return np.log(sums + marginals.LEAST_DENSITY)


@pytest.mark.parametrize(
    ("columns", "noise"),
    [([1], 0.5), ([3], 0.5), ([3, 1], 0.5), ([3, 1], 0.01), ([2, 1], 0.5), ([0, 2], 0.5)],
)
def test_a_marginal_is_a_weighted_sum_with_one_observation_left_out(rng, columns, noise):
    first, a = rng.choice(3, 90, p=[0.1, 0.6, 0.3]), rng.normal(0.5, 1.3, 90)
    x = np.c_[first, 1 - 0.7 * a + noise * rng.normal(size=90), first + (a > 0), a]
    counts = rng.integers(1, 4, 90).astype(float)
    weights = counts * rng.uniform(0.1, 1, 90)
    new = np.r_[
        x[:9] + noise * np.array([0, 3, 0, 0]), [[-1, 0, 1, 2], [1, -6, -1, 11], [7, 3, 5, -3]]
    ]
    asked, own = np.vstack([x, new]), np.r_[:90, [NO_CENTRE] * 12]
    expected = plain_log_density(x, counts, weights, columns, asked, own)
    typical = np.quantile(expected[:90], 0.5, weights=weights, method="inverted_cdf")
    marginal = Marginal(density_of(x, counts, weights, categorical=(0, 2)), np.array(columns))
    queries = Queries(Points(asked[:, [1, 3]], asked[:, [0, 2]]), own)
    assert_allclose(marginal.surprisal(queries), typical - expected, atol=1e-9)
    as_new = replace(queries.take(slice(90, None)), own=None)
    assert_allclose(marginal.surprisal(as_new), typical - expected[90:], atol=1e-9)


def test_the_rarest_of_very_many_levels_share_a_bin_with_unseen_ones(rng):
    x = np.c_[np.arange(BINS + 4), rng.normal(size=BINS + 4)]
    counts = 1.0 + np.arange(len(x))
    marginal = Marginal(density_of(x, counts, counts, categorical=[0]), np.array([0, 1]))
    levels = np.c_[[-1.0, 0, 4, 5, 6]]
    found = marginal.surprisal(Queries(Points(np.zeros((5, 1)), levels)))
    assert found[0] == found[1] == found[2] and len(set(found)) == 3


def pairs_of(x, **kinds):
    density = density_of(x, np.ones(len(x)), np.ones(len(x)), **kinds)
    return related_pairs(density, density.centres).tolist()


def correlated(rng, rows, r):
    """Two standard columns with exactly this correlation, and bounded tails."""
    a, b = stats.zscore(rng.uniform(size=(2, rows)), axis=1)
    return np.c_[a, r * a + np.sqrt(1 - r * r) * stats.zscore(b - a * (a @ b) / rows)]


@pytest.mark.parametrize("rows", [100, 4000])
def test_a_pair_must_be_both_strong_and_beyond_chance(rng, rows):
    least = max(marginals.LEAST_SQUARED_CORRELATION, marginals.LEAST_CHI_SQUARED / rows)
    found = [pairs_of(correlated(rng, rows, -np.sqrt(factor * least))) for factor in (0.95, 1.05)]
    assert list(map(len, found)) == [0, 1]


def test_pairs_come_strongest_first_and_each_has_its_wider_number_first(rng, monkeypatch):
    x = np.hstack([correlated(rng, 500, r) for r in (0.5, 0.9, 0.7)]) * [1, 1.1, 1.1, 1, 1, 1.1]
    assert pairs_of(x) == [[2, 3], [5, 4], [1, 0]]
    monkeypatch.setattr(marginals, "MOST_PAIRS", 2)
    assert pairs_of(x) == [[2, 3], [5, 4]]


def test_a_column_picks_only_its_closest_partners(rng, monkeypatch):
    monkeypatch.setattr(marginals, "PARTNERS", 1)
    x = rng.normal(size=(500, 1)) + rng.normal(size=(500, 4)) * [0.9, 0, 0.3, 0.6]
    assert list(map(sorted, pairs_of(x))) == [[1, 2], [1, 3], [0, 1]]


def test_the_category_of_more_levels_comes_first_and_a_periodic_column_has_no_marginal(rng):
    level = rng.integers(4, size=300)
    x = np.c_[level + rng.random(300), 9 * (level > 1), level, rng.normal(size=300)]
    kinds = {"categorical": (1, 2), "periods": [4, np.inf, np.inf, np.inf]}
    assert pairs_of(x, **kinds) == [[2, 1]]
    found = marginals_of(density_of(x, np.ones(300), np.ones(300), **kinds), np.array([[2, 1]]))
    assert [own.columns.tolist() for own in found] == [[3], [2, 1]]


def test_one_wild_row_makes_no_pair(rng):
    assert pairs_of(np.r_[rng.normal(size=(8000, 2)), [[90, 90]]]) == []
