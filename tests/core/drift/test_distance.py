"""Total variation, against closed forms."""

import numpy as np
import pytest
from scipy import stats

from densify._core.drift.distance import total_variation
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
