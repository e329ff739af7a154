"""Total variation, against closed forms."""

import numpy as np
import pytest
from scipy import special, stats

from densify._core.drift.distance import POINT_MASS_SHARE, total_variation
from densify._core.drift.marginals import Frequencies
from densify._core.drift.permutation import Samples


def distance(old, new, is_categorical=False, rows_per_unit=1):
    samples = Samples(np.arange(len(old) + len(new)) >= len(old))
    counts = Frequencies.of(np.r_[old, new].astype(float), samples)
    return total_variation(counts, is_categorical, rows_per_unit)


@pytest.mark.parametrize("rows", [1500, 40_000])  # with fewer distinct values than bins, and more
@pytest.mark.parametrize("shift", [0, 0.3, 1, 3])
def test_shifted_normals(rng, rows, shift):
    found = distance(rng.normal(size=rows), rng.normal(shift, size=rows))
    assert found == pytest.approx(2 * stats.norm.cdf(shift / 2) - 1, abs=2 / np.sqrt(rows))


def test_normals_of_two_widths(rng):
    crossing = np.sqrt(8 * np.log(2) / 3)
    exact = 2 * (stats.norm.cdf(crossing) - stats.norm.cdf(crossing / 2))
    found = distance(rng.normal(size=5000), rng.normal(0, 2, 5000))
    assert found == pytest.approx(exact, abs=0.03)


@pytest.mark.parametrize("step", [1, 20, 200])
def test_ties_do_not_add_to_it(rng, step):
    old, new = np.round(rng.lognormal(7, size=(2, 2000)) / step)
    assert distance(old, new) < 0.05


def test_a_point_mass_and_missing_values_are_values_of_their_own(rng):
    old, new = rng.normal(size=(2, 4000))
    new[:120], new[120:520] = 0.25, np.nan
    assert distance(old, new) == pytest.approx(0.13, abs=0.012)


def test_rounding_leaves_no_overlap(rng):
    old, new = rng.uniform(0, 300, (2, 2000))
    assert distance(old, new.round()) > 0.9


def test_samples_apart_are_at_1_whatever_their_sizes(rng):
    assert distance(rng.random(20_000), 2 + rng.random(15)) == pytest.approx(1, abs=1e-3)
    assert distance(rng.random(50), np.full(50, np.nan)) == pytest.approx(1)


def test_categories_are_exact():
    assert distance([0, 0, 1, 2], [0, 1, 1, 3, np.nan], True) == pytest.approx(0.55)


def test_a_subjects_own_value_is_no_point_mass(rng):
    old, new = np.repeat(rng.normal(size=(2, 200)), 20, axis=1)
    assert distance(old, new, rows_per_unit=20) < 0.15


def test_rounding_noise_makes_no_new_value():
    assert distance(np.full(20, 0.3), np.full(20, 0.1 + 0.2)) == 0


def g_statistic(table, cells):
    counts = np.array([table[:, cells == cell].sum(axis=1) for cell in np.unique(cells)])
    return 2 * special.rel_entr(counts, stats.contingency.expected_freq(counts)).sum()


def intervals(table, penalty, least_gain=-np.inf):
    """Each value's interval, after cutting at the best place for as long as it pays."""
    places = np.arange(table.shape[1])
    gains = [g_statistic(table, places < cut) for cut in places[1:]]
    if not gains or max(gains) <= least_gain:
        return 0 * places
    left, right = (
        intervals(part, penalty, penalty) for part in np.split(table, [1 + np.argmax(gains)], 1)
    )
    return np.r_[left, left.max() + 1 + right]


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x,
        lambda x: x + 0.8,
        lambda x: 3 * x,
        lambda x: x + np.sin(4 * x) / 3,
        lambda x: np.r_[[0.3] * 9, x[9:]],  # few of all the rows, but too many of the new ones
        lambda x: np.r_[[0.3] * 4, x[4:]],
        lambda x: np.r_[[0.3] * 4, [-0.5] * 2, x[6:]],
        lambda x: np.r_[[0.3] * 5, [0.6] * 3, [-0.5] * 5, x[13:]],
        lambda x: np.r_[[-0.5] * 12, x[12:] + 1],
    ],
)
def test_the_cells_are_point_masses_and_the_leaves_of_a_tree(rng, change):
    old, new = np.r_[[-0.5] * 14, rng.normal(size=186)], change(rng.normal(size=90))
    table = stats.contingency.crosstab(np.arange(290) >= 200, np.r_[old, new]).count
    total, places, penalty = table.sum(axis=0), np.arange(table.shape[1]), 2 * np.log(290)
    is_tied = total >= 3
    stands_out = [g_statistic(table, places == at) > penalty for at in places]
    is_mass = is_tied & ((total >= POINT_MASS_SHARE * 290) | stands_out)
    coarse = -1 - places
    coarse[~is_mass] = intervals(table[:, ~is_mass], penalty)
    fine = np.where(is_tied, -1 - places, coarse)
    coarse_fit, fine_fit = (g_statistic(table, own) - 2 * len(set(own)) for own in (coarse, fine))
    cells = fine if fine_fit > coarse_fit + penalty else coarse
    expected = sum(abs(table[:, cells == cell].sum(1) @ [1 / 400, -1 / 180]) for cell in set(cells))
    assert distance(old, new) == pytest.approx(expected)
    assert distance(old.repeat(2), new.repeat(2), rows_per_unit=2) == pytest.approx(expected)


def test_a_few_common_values_are_exact():
    old, new = np.repeat([1, 2, 3, 4], [20, 30, 20, 30]), np.repeat([1, 2, 3, 4], [12, 13, 12, 13])
    assert distance(old, new) == pytest.approx(0.08)
