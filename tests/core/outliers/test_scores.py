"""From surprisals to scores and p-values: missing cells, marginals, new levels and ranks."""

import math
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

from densify._core.outliers import fitting, kernel_density, monitor
from densify._core.outliers.axes import Points
from densify._core.outliers.fitting import even_sample, importance_sample, imputed
from densify._core.outliers.kernel_density import NO_CENTRE, Queries, select_bandwidth
from densify._core.outliers.marginals import greatest_surprisal
from densify._core.outliers.monitor import JOINT_SHARE, mapped, matched
from tests.core.outliers.monitors import axes_of, fitted, mixed, quantile

NAN = np.nan
EVERYTHING = np.ones(5, bool)


def table(rng, rows=260):
    """Five columns, of which the last two are categories, and the count of each row."""
    x = mixed(rng, rows)
    x[:3, 3] = [2, 3, 4]
    return x, np.r_[1, 1, 2, rng.choice([1.0, 3], rows - 3, p=[0.8, 0.2])]


def upper_shares(scores, counts):
    return (scores >= scores[:, None]) @ counts / counts.sum()


def half_squares(density, points):
    """The exponent of the kernel between each two of the points, with its sign changed."""
    precision = np.linalg.inv(density.covariance)
    squares = cdist(points.numbers, points.numbers, "mahalanobis", VI=precision) ** 2 / 2
    for levels, cost, seen in zip(
        points.levels.T, density.costs, density.level_counts, strict=True
    ):
        most = np.log(density.n) + kernel_density.COST_PER_OBSERVATION * seen[levels.astype(int)]
        squares += (levels[:, None] != levels) * np.minimum(cost, most)[:, None]
    return squares


def test_a_quantile_map_pairs_ranks_and_goes_on_with_a_slope_of_1():
    found = matched(np.array([4, 1, 2, 2 + 1e-12]), np.array([30.0, 10, 90, 20]))
    assert_allclose(found, [[1, 2, 4], [10, 20, 90]])
    assert_allclose(mapped(np.array([-1, 1.5, 3, 7]), found), [8, 15, 55, 93])


@pytest.mark.parametrize(
    ("hidden", "affordable", "is_usual", "references"),
    [
        ([], 0, False, "all"),
        ([2], 0, False, "all"),
        ([0, 4], 10**6, False, "all"),
        ([0, 4], 0, True, "all"),
        ([0, 4], 30, False, 30),
        ([0, 4], 20, False, 20),
        ([0, 4], 19, False, "each column alone"),
        ([0, 2, 4], 3, False, 20),
    ],
)
def test_a_row_gets_the_score_of_the_reference_row_of_its_rank(
    rng, monkeypatch, hidden, affordable, is_usual, references
):
    x, present = mixed(rng, 80), ~np.isin(np.arange(5), hidden)
    scorer = fitted(x, categorical=(3, 4)).monitor.scorer
    scorer = replace(scorer, usual_patterns=np.array([present if is_usual else EVERYTHING]))
    monkeypatch.setattr(monitor, "PAIRS_PER_MISSING_COUNT", affordable * math.comb(5, 2) * 80)
    monkeypatch.setattr(monitor, "FEWEST_REFERENCES", 20)
    monkeypatch.setattr(monitor, "FEW_MISSING", 0.4)
    density, rows = scorer.density, Queries(Points(scorer.numbers, scorer.levels), scorer.own)
    complete, partial = (density.surprisal(rows, own) for own in (EVERYTHING, present))
    scores = complete - np.sort(complete)[39]
    if references == "each column alone":
        partial = sum(density.surprisal(rows, np.arange(5) != j) for j in hidden) - complete
    elif references != "all":
        chosen = np.arange(references) * 80 // references
        partial, scores = partial[chosen], scores[chosen]
    new = Queries(density.axes.place(2 * mixed(rng, 12) // 1))
    expected = mapped(density.surprisal(new, present), (np.sort(partial), np.sort(scores)))
    cells = np.array([present] * 11 + [~EVERYTHING])
    for _ in range(2):  # The second time, the map is kept from the first.
        assert_allclose(scorer.scores(new, cells), [*expected[:11], 0], atol=1e-5)


@pytest.mark.parametrize(("missing", "pool"), [(1, 1), (13, 12), (15, 14), (27, 28), (39, 39)])
def test_rare_patterns_of_a_wide_table_share_references_with_cells_hidden_at_random(
    rng, monkeypatch, missing, pool
):
    """1.15 to the powers 18 and 19 is 12.4 and 14.2."""
    monkeypatch.setattr(fitting, "MOST_SHAPED_COLUMNS", 0)
    monkeypatch.setattr(monitor, "POOLED_RATIO", 1.15)
    scorer = fitted(rng.normal(size=(61, 40))).monitor.scorer
    density, rows = scorer.density, Queries(Points(scorer.numbers, scorer.levels), scorer.own)
    everything = np.ones(40, bool)
    complete, parts = density.surprisal(rows, everything), density.contributions(rows, everything)

    def made_up(queries, present):
        return density.surprisal(queries, present) + ~present @ parts.mean(axis=0)

    kept = np.random.default_rng(pool).permuted(np.tile(np.arange(40) >= pool, (61, 1)), axis=1)
    knots = np.sort(made_up(rows, kept)), np.sort(complete) - np.median(complete)
    new = Queries(density.axes.place(rng.normal(size=(6, 40))))
    present = rng.permuted(np.tile(np.arange(40) >= missing, (6, 1)), axis=1)
    assert_allclose(scorer.scores(new, present), mapped(made_up(new, present), knots), atol=1e-5)
    usual = replace(scorer, usual_patterns=present[:1])
    knots = np.sort(density.surprisal(rows, present[0])), knots[1]
    expected = mapped(density.surprisal(new, present[0]), knots)[0]
    assert usual.scores(new, present)[0] == pytest.approx(expected, abs=1e-5)


def test_a_score_is_raised_by_its_marginals_and_then_by_its_new_levels(rng):
    x, counts = table(rng)
    x[5::9, 2], x[7::11, 4] = NAN, NAN
    fit = fitted(x, counts, categorical=(3, 4))
    found, present = fit.monitor, ~np.isnan(x)
    queries = Queries(found.density.axes.place(x), fit.own)
    joint = found.scorer.scores(queries, present)
    greatest = greatest_surprisal(found.marginals, queries, present).round(8)
    knots = quantile(greatest, counts, fitting.MARGINAL_LEVELS)
    knots = knots, quantile(joint, counts, fitting.JOINT_LEVELS)
    assert_allclose(found.marginal_map, knots, atol=1e-7)
    marginal = np.where(greatest > knots[0][0], mapped(greatest, knots), joint)
    raised = np.maximum(joint, JOINT_SHARE * joint + (1 - JOINT_SHARE) * marginal)

    is_new = np.transpose([(own[:, None] == own) @ counts == 1 for own in x[:, 3:].T])
    rarer, commoner = counts @ is_new / (counts @ present[:, 3:])
    novelty = quantile(raised, counts, [1 - rarer / 2, 1 - (rarer + commoner) / 2])
    assert 0 < rarer < commoner and found.novelty == pytest.approx(novelty)
    least = np.where(is_new, novelty, -np.inf).max(axis=1)
    expected = np.log(np.exp(raised) + np.exp(least + JOINT_SHARE * raised))
    assert_allclose(found.scores(queries, present), expected, atol=1e-6)
    written_out = found.fitted_scores.repeat(found.fitted_counts.astype(int))
    assert_allclose(written_out, np.sort(expected.repeat(counts.astype(int))), atol=1e-6)
    assert_allclose(fit.p_values, upper_shares(fit.scores, counts))


@pytest.mark.parametrize(
    ("rows", "columns", "has_marginals"), [(100, 3, True), (99, 3, False), (100, 2, False)]
)
def test_a_small_or_narrow_table_has_no_marginals(rng, monkeypatch, rows, columns, has_marginals):
    monkeypatch.setattr(fitting, "FEWEST_ROWS_FOR_MARGINALS", 100)
    counts = np.r_[rows - 49.0, np.ones(49)]
    assert bool(fitted(rng.normal(size=(50, columns)), counts).monitor.marginals) == has_marginals


def test_a_level_that_was_never_new_scores_above_every_fitted_row(rng):
    found = fitted(mixed(rng, 60)[:, :4], categorical=[3]).monitor
    assert found.novelty == pytest.approx([found.fitted_scores[-1] + 1])


def test_the_references_are_the_fullest_rows_and_usual_patterns_are_those_of_many(rng):
    x, counts = rng.normal(size=(60, 3)), np.r_[[2.0] * 50, [1] * 10]
    x[:10, 0], x[10:19, 1], x[19:30, :2] = NAN, NAN, NAN
    fit = fitted(x, counts)
    scorer = fit.monitor.scorer
    assert sorted(scorer.usual_patterns.tolist()) == [[0, 0, 1], [0, 1, 1], [1, 1, 1]]
    rows = np.r_[:19, 30:60]  # The complete rows are under half of all.
    assert sorted(scorer.own) == sorted(fit.own[rows].repeat(counts[rows].astype(int)))
    assert_allclose(scorer.numbers, scorer.density.numbers[scorer.own])
    counts[30] = 10 * fitting.ENOUGH_REFERENCES
    fit = fitted(x, counts)
    assert set(fit.monitor.scorer.own) <= set(fit.own[30:])
    assert fit.monitor.scorer.usual_patterns.tolist() == [[1, 1, 1]]


def test_robust_weights_follow_the_distances_among_all_the_observations(rng):
    x, counts = table(rng)
    fit = fitted(x, counts, categorical=(3, 4))
    density = fit.monitor.density
    squares = half_squares(density, density.axes.place(x)).repeat(counts.astype(int), axis=1)
    distances = np.sort(squares)[:, math.ceil(fitting.MASKED_SHARE * counts.sum()) + 1]
    fence = fitting.FENCE_FACTOR * quantile(distances, counts, fitting.FENCE_LEVEL)
    expected = counts * np.minimum(fence / distances, 1) ** fitting.WEIGHT_POWER
    assert_allclose(density.weights[fit.own], expected, rtol=1e-6)
    assert density.counts[fit.own].tolist() == counts.tolist() and density.n == counts.sum()


def test_the_fitted_rows_are_also_ranked_by_a_trimmed_density_and_by_their_rarest_level(rng):
    x, counts = table(rng, 90)
    fit = fitted(x, counts, categorical=(3, 4))
    density, copies = fit.monitor.density, counts.astype(int)
    queries = Queries(density.axes.place(x), fit.own)
    distances = np.sort(half_squares(density, queries.points).repeat(copies, axis=1))
    trimmed = distances[:, math.ceil(fitting.TRIMMING_NEIGHBOUR_SHARE * counts.sum())].round(8)
    factor = fitting.TRIMMED_VARIANCE_FACTOR
    wide = replace(density, covariance=density.covariance * factor, costs=density.costs / factor)
    without_own = replace(wide, level_counts=tuple(seen - 1 for seen in wide.level_counts))
    for share in fitting.KEPT_SHARES:
        is_kept = trimmed <= np.quantile(trimmed.repeat(copies), share, method="higher")
        remaining = is_kept * (counts - np.eye(90))
        trimmed = -logsumexp(-half_squares(without_own, queries.points), 1, remaining).round(8)
    rarity = np.max([1 / ((own[:, None] == own) @ counts) for own in x[:, 3:].T], axis=0)
    scores = fit.monitor.scores(queries, ~np.isnan(x))
    own, *others = (upper_shares(ranking, counts) for ranking in (scores, trimmed, rarity))
    best = np.where(own <= fitting.PROTECTED_SHARE, 0, np.min([own, *others], axis=0))
    order = np.lexsort((own, best))
    expected = np.sort(scores.repeat(copies))[::-1][np.cumsum(copies[order]) - 1]
    assert_allclose(fit.scores[order], expected, atol=1e-7)


def test_the_centres_of_a_large_table_keep_its_sparse_rows_and_its_weight(rng, monkeypatch):
    monkeypatch.setattr(fitting, "MOST_CENTRES", 150)
    x, counts = rng.normal(size=(600, 2)), rng.integers(1, 3, 600).astype(float)
    fit = fitted(x, counts)
    radii, is_kept = np.hypot(*x.T), fit.own != NO_CENTRE
    assert is_kept[radii > 2.5].mean() > 0.7 and is_kept[radii < 1].mean() < 0.2
    assert fit.monitor.density.weights.sum() == pytest.approx(counts.sum(), rel=0.1)
    assert fit.monitor.density.counts[fit.own[is_kept]].tolist() == counts[is_kept].tolist()


def test_an_importance_sample_caps_chances_at_1_and_shares_out_the_other_places():
    counts, priority = np.array([1.0, 2, 1, 4, 1, 1, 2, 1]), np.array([1, 20, 1, 0.5, 7, 1, 1, 1])
    kept, weights = importance_sample(counts, priority, 4)
    chances = np.array([1, 4, 1, 2, 4, 1, 2, 1]) / 4
    assert len(kept) == 4 and {1, 4} <= set(kept)
    assert_allclose(weights, (counts / chances)[kept])
    assert even_sample(np.ones(12), 3).tolist() == [1, 5, 9]


@pytest.mark.parametrize("spherical", [False, True])
def test_a_column_contributes_its_part_of_the_distance_to_the_nearest_centre(
    rng, monkeypatch, spherical
):
    monkeypatch.setattr(fitting, "MOST_SHAPED_COLUMNS", 0 if spherical else 40)
    density = fitted(mixed(rng, 150)[:, [3, 0, 1, 2]], categorical=[0]).monitor.density
    density = replace(density, costs=np.array([0.7]))
    points = density.axes.place(np.c_[rng.integers(2, size=20), rng.normal(size=(20, 3))])
    covariance, expected = density.covariance[:2, :2], []
    precision = np.linalg.inv(covariance)
    for numbers, level in zip(points.numbers, points.levels[:, 0], strict=True):
        offsets, costs = (numbers - density.numbers)[:, :2], 0.7 * (density.levels[:, 0] != level)
        terms = stats.multivariate_normal(cov=covariance).logpdf(offsets) - costs
        nearest = np.argmax(terms + np.log(density.weights))
        alone = offsets[nearest] ** 2 / np.diag(covariance)
        given_the_other = (precision @ offsets[nearest]) ** 2 / np.diag(precision)
        expected.append([costs[nearest], *np.maximum(alone, given_the_other) / 2, 0])
    found = density.contributions(Queries(points), np.array([True, True, True, False]))
    assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize("spherical", [False, True])
@pytest.mark.parametrize("probes", [50, 120])
def test_the_bandwidth_comes_from_the_nearest_neighbours_on_numbers_and_levels(
    rng, monkeypatch, spherical, probes
):
    monkeypatch.setattr(kernel_density, "PROBES", probes)
    x = np.c_[mixed(rng, 120), np.arange(120) == 0, np.ones(120)]
    points = axes_of(x, categorical=(3, 4, 5)).place(x)
    z, differs = points.numbers, points.levels[:, None] != points.levels
    mismatches = 2 / np.maximum(differs.mean(axis=(0, 1)), kernel_density.LEAST_IMPURITY)

    def neighbours(shape):
        squares = cdist(z, z, "mahalanobis", VI=np.linalg.inv(shape)) ** 2 + differs @ mismatches
        nearest = np.argsort(squares[:probes])[:, 1 : kernel_density.NEIGHBOURS + 1]
        return nearest, squares[np.arange(probes), nearest[:, -1]]

    shape = np.eye(4)
    if not spherical:
        residuals = z[:probes] - z[neighbours(shape)[0]].mean(axis=1)
        lengths = np.linalg.norm(residuals, axis=1)
        longest = np.quantile(lengths, 1 - kernel_density.WINSORISED_SHARE, method="lower")
        _, singular, turn = np.linalg.svd(residuals * np.minimum(longest / lengths, 1)[:, None])
        floor = kernel_density.FLATTEST + kernel_density.ROWS_PER_AXIS * 3 / probes
        variances = np.minimum(3 * singular**2 / np.sum(singular**2) + floor, 1)
        shape = turn.T @ np.diag(variances) @ turn
    variance = kernel_density.NEIGHBOUR_SHARE * np.median(neighbours(shape)[1])
    covariance, costs = select_bandwidth(points, spherical)
    assert_allclose(covariance, variance * shape, atol=1e-12)
    assert_allclose(costs, mismatches / (2 * variance))


def test_a_missing_cell_gets_the_most_typical_value_of_its_nearest_donors(rng, monkeypatch):
    monkeypatch.setattr(fitting, "ROWS_AT_ONCE", 7)
    monkeypatch.setattr(fitting, "MOST_PREDICTORS", 2)
    x = rng.normal(size=(70, 1)) + rng.normal(size=(70, 4)) * [1.5, 0.2, 3, 0.6]
    x[:20, 0], x[10:30, 1], counts = NAN, NAN, rng.integers(1, 3, 70)
    axes = axes_of(x)
    z, expected = axes.one_hot(axes.place(x))[0], x.copy()
    strengths = np.corrcoef(z.repeat(counts, axis=0).T) ** 2 - np.eye(4)
    for column in sorted([0, 1], key=lambda column: -strengths[column].sum()):
        donors = np.flatnonzero(~np.isnan(x[:, column]))
        donors, predictors = donors.repeat(counts[donors]), np.argsort(-strengths[column])[:2]
        for row in np.flatnonzero(np.isnan(x[:, column])):
            weights = (strengths[column] * ~np.isnan(expected[row]))[predictors]
            distances = (z[donors] - z[row])[:, predictors] ** 2 @ weights
            near = donors[np.argsort(distances)[: fitting.NEAREST_DONORS]]
            donor = near[np.abs(z[near, column] - z[near, column].mean()).argmin()]
            expected[row, column], z[row, column] = x[donor, column], z[donor, column]
    assert_allclose(imputed(x, counts.astype(float), axes), expected)
