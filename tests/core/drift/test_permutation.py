"""The p-values, against exact enumeration and SciPy."""

from itertools import combinations

import numpy as np
import pytest
from scipy import special, stats

from densify._core.drift.permutation import (
    LARGE_EXPECTED_COUNT,
    SHORTLIST,
    Samples,
    holm,
    homogeneity_p_value,
    linear_p_value,
    shortlist,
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


def test_subjects_are_scored_on_the_rows_that_have_a_score(rng):
    subjects = np.repeat(np.arange(30), 4)
    scores = rng.normal(size=120) + (subjects >= 18)
    scores[::3], scores[8:12] = np.nan, np.nan
    means = [np.nanmean(own) for own in np.delete(scores.reshape(30, 4), 2, axis=0)]
    expected = halves(17, 12).p_value(means)
    assert halves(72, 48, subjects).p_value(scores) == pytest.approx(expected) and expected < 0.01


@pytest.mark.parametrize("scores", [[2] * 6, [np.nan] * 6, [0, 1, 2] + [np.nan] * 3, [0, 1, 2] * 2])
def test_scores_that_cannot_tell_the_samples_apart_give_1(scores):
    assert halves(3, 3).p_value(np.array(scores, float)) == 1


def test_some_of_the_rows_number_their_subjects_afresh():
    taken = halves(3, 3, np.array([0, 1, 1, 2, 3, 4])).take(np.array([5, 1, 2, 3]))
    assert (taken.is_new.tolist(), taken.subjects.tolist()) == ([1, 0, 0, 1], [2, 0, 0, 1])
    assert (taken.sizes(), halves(7, 2).sizes()) == ((1, 2), (7, 2))


@pytest.mark.parametrize("subjects", [None, np.arange(130)])
def test_a_long_sample_is_cut_at_random_and_a_short_one_is_kept(rng, subjects):
    kept = halves(100, 30, subjects).exchangeable_rows(rng, 40)
    assert len(set(kept)) == 70 and sorted(kept[40:]) == list(range(100, 130))
    assert 60 < kept[:40].max() < 100


def test_a_thinned_subject_keeps_rows_from_all_over(rng):
    subjects = np.r_[np.tile(np.arange(50), 10), np.repeat(np.arange(50, 70), 2)]
    kept = halves(500, 40, subjects).exchangeable_rows(rng)
    assert np.bincount(subjects[kept]).tolist() == [2] * 70
    assert np.mean(kept[:100]) == pytest.approx(250, abs=50)


def test_the_shortlist_holds_the_largest_that_could_survive_their_number():
    """The upper 1/12 of a normal begins at 1.38."""
    assert shortlist(np.array([[0.2, -3, 1.3], [1.45, 0, 0]])).tolist() == [1, 3]
    assert shortlist(np.array([2, -9, 3, -5, 4, 8])).tolist() == [1, 5, 3, 4, 2, 0][:SHORTLIST]
    assert shortlist(np.array([])).tolist() == []


@pytest.mark.parametrize("new", [(52, 33, 15), (70, 22, 8), (25, 30, 45), (18, 1, 1), (2, 6, 12)])
def test_three_scores_get_the_tail_of_the_multivariate_hypergeometric(new):
    total, new, scores = np.array([150, 130, 120]), np.array(new), np.array([0.0, 1, 2])
    tables = np.array([(new.sum() - i - j, i, j) for i in range(101) for j in range(101)])
    tables = tables[tables[:, 0] >= 0]
    chances = stats.multivariate_hypergeom(total, new.sum()).pmf(tables)
    tails = (chances[sign * (tables - new) @ scores >= 0].sum() for sign in (1, -1))
    assert linear_p_value(scores, total - new, new) == pytest.approx(2 * min(tails), 0.02, abs=0)


@pytest.mark.parametrize(
    ("old", "new"),
    [([9, 3, 0, 2, 150, 1, 0], [1, 4, 3, 0, 40, 0, 1]), ([1, 0, 5, 2], [7, 9, 3, 12])],
)
def test_sparse_cells_get_a_chi_squared_with_the_moments_of_binomial_counts(old, new):
    table = np.array([old, new])
    table = table[:, table.sum(axis=0) > 1]
    share, mean, variance = table[1].sum() / table.sum(), -1, -2
    for n in table.sum(axis=0):
        k, moments = np.arange(n + 1), (1, 2)
        if n * min(share, 1 - share) < LARGE_EXPECTED_COUNT:
            g = 2 * (special.rel_entr(k, n * share) + special.rel_entr(n - k, n * (1 - share)))
            chances = stats.binom.pmf(k, n, share)
            moments = chances @ g, chances @ g**2 - (chances @ g) ** 2
        mean, variance = mean + moments[0], variance + moments[1]
    g = stats.chi2_contingency(table, lambda_="log-likelihood").statistic
    expected = stats.gamma(mean**2 / variance, scale=variance / mean).sf(g)
    assert homogeneity_p_value(np.array(old), np.array(new)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("old", "new"), [([5, 1, 0], [9, 0, 1]), ([5, 4, 0], [0, 0, 1]), ([1, 0, 0], [0, 4, 5])]
)
def test_one_shared_cell_or_a_sample_of_lone_values_is_no_evidence(old, new):
    assert homogeneity_p_value(np.array(old), np.array(new)) == 1


def test_holm_gives_no_more_than_1():
    assert holm(np.array([0.7, 0.6, 0.1])) == pytest.approx([1, 1, 0.3])
