"""The p-values, against exact enumeration and SciPy."""

from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from densify._core.drift.permutation import (
    Samples,
    holm,
    homogeneity_p_value,
    linear_p_value,
    simes,
    split_deviance,
    z_score,
)


def halves(old, new, subjects=None):
    return Samples(np.arange(old + new) >= old, subjects)


@pytest.mark.parametrize(
    ("old", "new"),
    [((400, 0), (390, 10)), ((10, 0), (0, 10)), ((5000, 2), (17, 3)), ((30, 10), (5, 20))],
)
@pytest.mark.parametrize("sign", [1, -1])
def test_an_indicator_gets_fishers_p_value(old, new, sign):
    exact = 2 * stats.fisher_exact([old, new], alternative="greater").pvalue
    found = linear_p_value(sign * np.array([0.0, 1.0]), np.array(old), np.array(new))
    assert found == pytest.approx(exact, rel=0.15)


def test_ranks_get_wilcoxons_p_value(rng):
    old, new = rng.normal(size=30), rng.normal(1.5, size=20)
    exact = stats.mannwhitneyu(old, new, method="exact").pvalue
    assert exact < 1e-4
    assert halves(30, 20).p_value(stats.rankdata([*old, *new])) == pytest.approx(exact, rel=0.15)


def test_a_skewed_score_gets_the_p_value_of_all_permutations():
    scores = np.linspace(0, 1, 24) ** 4
    totals = np.array([sum(chosen) for chosen in combinations(scores, 4)])
    is_new = np.isin(np.arange(24), [17, 20, 22, 23])
    exact = 2 * np.mean(totals >= scores[is_new].sum() - 1e-12)
    assert Samples(is_new).p_value(scores) == pytest.approx(exact, rel=0.25)


def test_z_has_the_moments_of_all_permutations():
    scores = np.array([0.0, 1, 1, 4, 9, 20])
    totals = [sum(chosen) for chosen in combinations(scores, 2)]
    new = np.array([0, 0, 0, 1, 0, 1])
    assert z_score(scores, 1 - new, new) == pytest.approx((24 - np.mean(totals)) / np.std(totals))


def test_rows_without_a_score_take_no_part():
    scores = np.r_[np.zeros(10), np.full(50, np.nan), np.ones(10)]
    assert halves(30, 40).p_value(scores) == halves(10, 10).p_value(np.repeat([0, 1], 10))


def test_a_subject_counts_once_with_its_mean(rng):
    means = rng.normal(size=30) + np.repeat([0, 1.5], 15)
    subjects = np.repeat(np.arange(30), rng.integers(1, 9, 30))
    grouped = Samples(subjects >= 15, subjects)
    assert grouped.sizes() == (15, 15)
    assert grouped.p_value(means[subjects]) == pytest.approx(halves(15, 15).p_value(means))
    assert grouped.p_value(means[subjects]) < 0.01


def test_subjects_are_thinned_to_like_sizes(rng):
    subjects = np.repeat(np.arange(9), [10, 10, 10, 1, 10, 1, 2, 2, 5])
    kept = Samples(subjects >= 6, subjects).exchangeable_rows(rng)
    sizes = np.bincount(subjects[kept])
    assert sorted(sizes[:6]) == [1, 1, 2, 2, 5, 5]
    assert sorted(sizes[6:]) == [1, 2, 5]


def test_large_cells_get_the_textbook_g_test():
    table = np.array([[200, 300, 150, 90], [240, 250, 170, 120]])
    g_test = stats.chi2_contingency(table, lambda_="log-likelihood")
    assert homogeneity_p_value(*table) == pytest.approx(g_test.pvalue)


def test_the_deviance_of_a_split_is_g():
    g = stats.chi2_contingency([[5, 95], [20, 30]], correction=False, lambda_="log-likelihood")
    assert split_deviance(np.array([5]), np.array([20]), 100, 50) == pytest.approx(g.statistic)


@pytest.mark.parametrize(("levels", "old", "new"), [(300, 400, 400), (40, 2000, 30)])
def test_sparse_cells_keep_the_g_tests_level(rng, levels, old, new):
    shares = 1 / np.arange(1, levels + 1)
    draws = (rng.multinomial(size, shares / shares.sum(), 600) for size in (old, new))
    p_values = np.array(list(map(homogeneity_p_value, *draws)))
    assert 0.02 < np.mean(p_values <= 0.05) < 0.08


def test_simes_charges_nothing_for_a_repeated_test():
    assert simes(np.array([0.01, 0.01]), np.array([0.5, 0.5])) == pytest.approx(0.01)
    assert simes(np.array([0.9, 0.01]), np.array([0.75, 0.25])) == pytest.approx(0.04)
    assert simes(np.array([]), np.array([])) == 1


def test_holm():
    assert holm(np.array([0.04, 0.01, 0.011, 0.9])) == pytest.approx([0.08, 0.04, 0.04, 0.9])
