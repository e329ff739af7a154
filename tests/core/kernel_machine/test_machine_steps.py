"""The steps of fitting the kernel machine: what each is given, and how their results are joined."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from densify._core.kernel_machine import fitting, kernel_ridge, machine, metric_learning
from densify._core.kernel_machine.kernel_sums import partition
from densify._core.kernel_machine.machine import fit_machine, learn_metric, targets_of
from densify._core.kernel_machine.metric_learning import USUAL_RIDGE, next_metric
from densify._core.kernel_machine.training import (
    BY_COLUMN,
    BY_RAMP,
    NO_POINTS,
    Problem,
    evenly_spaced,
    points_of,
)
from densify._core.splitting import Split
from densify._core.workers import using_workers
from tests.core.samples import regression_sample, sample_of

METRIC = np.array([1.0, 2, 0.5])
EVERYTHING = np.arange(60)
HALVES = Split(EVERYTHING[:30], EVERYTHING[30:])


@pytest.fixture
def problem(rng):
    """Sixty weighted points with three targets, of which the middle one is not tuned."""
    x = rng.normal(size=(60, 3))
    targets = np.c_[np.sin(2 * x[:, 0]), 5 * x[:, 2], x[:, 1] ** 2] + rng.normal(size=(60, 3)) / 4
    sample = regression_sample(x, x[:, 0], weights=rng.uniform(0.3, 1, 60))
    points = points_of(sample, targets, tuned=np.array([2, 0]))
    return Problem(BY_COLUMN, points, points.x, points.targets)


@pytest.fixture
def calls(monkeypatch):
    """Watches a function of a module. The list gets each call's arguments, and then its result."""

    def watch(module, name):
        seen, function = [], getattr(module, name)

        def watched(*given, **named):
            seen.append((*given, *named.values(), function(*given, **named)))
            return seen[-1][-1]

        monkeypatch.setattr(module, name, watched)
        return seen

    with using_workers(1):
        yield watch


def plain_coefficients(problem, basis, ridge):
    penalty = np.diag(ridge / problem.points.mass[basis.points])
    return np.linalg.solve(basis.matrix + penalty, problem.targets[basis.points])


def left_out(problem, basis, ridge):
    """The prediction of each point of a basis from the others."""
    inverse = np.linalg.inv(basis.matrix + np.diag(ridge / problem.points.mass[basis.points]))
    targets = problem.targets[basis.points]
    return targets - inverse @ targets / np.diag(inverse)[:, None]


# Linear algebra and cells


def test_a_factorisation_in_many_blocks_and_strips_is_the_plain_one(rng, monkeypatch):
    for name, size in [("LEAST_BLOCK", 4), ("TRIANGLE_STRIP", 3), ("CACHED_CELLS", 100)]:
        monkeypatch.setattr(kernel_ridge, name, size)
    u, targets, ridges = rng.normal(size=(23, 2)), rng.normal(size=(23, 2)), rng.uniform(1, 2, 23)
    matrix = kernel_ridge.kernel_matrix("gaussian", u, u)
    assert_allclose(matrix, np.exp(-cdist(u, u, "sqeuclidean")), rtol=1e-3)
    fit = kernel_ridge.fit_ridge(matrix, targets, ridges, test_rows=14)
    inverse = np.linalg.inv(matrix + np.diag(ridges))
    assert_allclose(fit.coefficients, inverse @ targets)
    assert_allclose(fit.inverse_factor.T @ fit.inverse_factor, inverse[9:, 9:], atol=1e-12)
    leverages = np.diag(matrix @ inverse)[9:]
    assert_allclose(fit.leave_one_out()[1], leverages / (1 - leverages))


def test_cuts_fall_midway_between_cells_along_the_direction_of_most_spread(rng):
    along = rng.permutation(11) * 1.0
    tree, cells = partition(np.c_[along, np.full(11, 500.0)], 4, seed=1)
    assert sorted(map(len, cells)) == [3, 4, 4]
    assert all(np.ptp(along[own]) == len(own) - 1 for own in cells)
    assert_allclose(np.abs(tree.directions), [[1, 0]] * 2, atol=1e-9)
    assert_allclose(tree.thresholds % 1, 0.5)


# The metric


def test_a_round_scores_the_weighted_cosine_of_the_tuned_predictions(problem):
    following, agreement = metric_learning._round(problem, METRIC, HALVES, tested=True)
    assert_allclose(following, next_metric(problem, METRIC, [HALVES.train]))
    basis = problem.basis(METRIC, HALVES.train)
    kernels = problem.kernel_values(METRIC, HALVES.test, basis)
    predicted = kernels @ plain_coefficients(problem, basis, USUAL_RIDGE)
    a, b, mass = predicted[:, ::2], problem.targets[30:, ::2], problem.points.mass[30:, None]
    cosine = np.sum(mass * a * b) / np.sqrt(np.sum(mass * a * a) * np.sum(mass * b * b))
    assert agreement == pytest.approx(cosine)


def test_a_round_on_flat_targets_keeps_the_metric(problem):
    flat = problem.less(problem.targets)
    following, agreement = metric_learning._round(flat, METRIC, HALVES, tested=True)
    assert (following.tolist(), agreement) == (METRIC.tolist(), 0)


def test_a_round_also_learns_from_much_repeated_points_of_the_test_side(problem, monkeypatch):
    monkeypatch.setattr(metric_learning, "ROUND_POINTS", 16)
    rows = problem.points.rows
    rows = replace(rows, counts=np.where(rows.points >= 58, 1000, 1))
    problem = replace(problem, points=replace(problem.points, rows=rows))
    following, _ = metric_learning._round(problem, METRIC, HALVES, tested=False)
    assert_allclose(following, next_metric(problem, METRIC, [np.r_[0:30:2, 58]]))


def test_rounds_that_always_help_end_at_the_limit(problem, monkeypatch):
    monkeypatch.setattr(
        metric_learning, "_round", lambda _, metric, split, tested: (2 * metric, metric[0])
    )
    learned, last = metric_learning.learn_on_splits(problem, [None]), metric_learning.MOST_ROUNDS
    assert_array_equal(learned.metrics, [[2**last] * 3])
    assert_array_equal(learned.before_last, [2 ** (last - 1)] * 3)


@pytest.mark.parametrize(("gain", "rounds"), [(0.7, 1), (1.3, 2)])
def test_another_round_must_raise_the_mean_agreement_enough(problem, monkeypatch, gain, rounds):
    monkeypatch.setattr(metric_learning, "MOST_ROUNDS", 2)
    step = gain * metric_learning.LEAST_AGREEMENT_GAIN
    monkeypatch.setattr(
        metric_learning, "_round", lambda _, metric, split, tested: (metric + 1, step * metric[0])
    )
    learned = metric_learning.learn_on_splits(problem, [None, None])
    assert_array_equal(learned.metrics, [[1 + rounds] * 3] * 2)


def test_a_constant_coordinate_drops_out_of_the_metric(problem):
    found = next_metric(replace(problem, z=problem.z * [1, 0, 1]), METRIC, [EVERYTHING])
    without = next_metric(replace(problem, z=problem.z[:, ::2]), METRIC[::2], [EVERYTHING])
    assert_allclose(found, np.insert(without, 1, 0))


def test_a_side_that_learned_no_full_metric_has_no_part_in_the_mean():
    full = np.array([[1.0, 2], [0, 3]])
    mean = metric_learning.mean_metric([np.ones(2), full])
    assert_allclose(mean @ mean.T, full @ full.T)


def test_with_many_targets_the_points_take_turns_to_give_their_gradients(problem, monkeypatch):
    basis = problem.basis(METRIC, EVERYTHING)
    coefficients = plain_coefficients(problem, basis, 0.3)
    first, second = (
        metric_learning._gradients(
            replace(problem, points=replace(problem.points, tuned=np.array([column]))),
            basis,
            coefficients,
        )
        for column in (2, 0)
    )
    monkeypatch.setattr(metric_learning, "MOST_GRADIENTS", 50)
    monkeypatch.setattr(metric_learning, "CACHED_CELLS", 7 * 60)
    expected = np.where(EVERYTHING[:, None] % 2, second, first)
    assert_allclose(metric_learning._gradients(problem, basis, coefficients), expected)


def test_gradients_are_pooled_over_the_parts(problem):
    bases = [problem.basis(METRIC, own) for own in (HALVES.train, HALVES.test)]
    gradients = [
        metric_learning._gradients(problem, own, plain_coefficients(problem, own, USUAL_RIDGE))
        for own in bases
    ]
    squares = np.sum((np.vstack(gradients) * METRIC) ** 2, axis=0)
    found = next_metric(problem, METRIC, [HALVES.train, HALVES.test])
    assert_allclose(found**2, squares / squares.sum())


def test_a_metric_drops_the_directions_that_it_does_not_use():
    mean = metric_learning.mean_metric([np.outer([1.0, 2, 2], [0.6, 0.8])] * 2)
    assert_allclose(np.abs(mean), [[1], [2], [2]])


def test_many_points_end_with_a_round_on_interleaved_subsamples(problem, monkeypatch):
    monkeypatch.setattr(fitting, "MOST_EXACT_POINTS", 59)
    monkeypatch.setattr(metric_learning, "ROUND_POINTS", 10)
    monkeypatch.setattr(metric_learning, "POOLED_FITS", 3)
    halves = problem.points.splits(2, EVERYTHING[::3])
    start = metric_learning.learn_on_splits(problem, halves).before_last
    expected = next_metric(problem, start, [EVERYTHING[first::6] for first in (0, 2, 4)])
    assert_allclose(fitting.learn_metric_alone(problem), expected)


# The exact fit


def test_a_ridge_is_scored_by_the_weighted_error_of_the_tuned_targets_at_all_test_points(problem):
    bases = [problem.basis(METRIC, own[:10], own[10:]) for own in (HALVES.train, HALVES.test)]
    best, trials = fitting.best_ridge(problem, bases)
    test = np.concatenate([own.test for own in bases])
    for trial in trials:
        predicted = np.vstack(
            [left_out(problem, own, trial.settings["ridge"])[10:] for own in bases]
        )
        squares = np.sum((problem.targets[test] - predicted)[:, ::2] ** 2, axis=1)
        assert trial.score == pytest.approx(np.average(squares, weights=problem.points.mass[test]))
    ridges = [trial.settings["ridge"] for trial in trials]
    assert ridges == sorted(ridges) and USUAL_RIDGE in ridges
    assert min(trials, key=lambda own: own.score).settings == {"sum": BY_COLUMN.name, "ridge": best}


def test_the_search_for_a_ridge_ignores_gains_that_are_rounding():
    gain = fitting.LEAST_ERROR_GAIN / 2
    assert fitting._downhill(lambda step: 1 - gain * step, 3, 7) == 3


@pytest.mark.parametrize(("most", "train", "test"), [(40, 10, 30), (20, 0, 20)])
def test_a_ridge_is_tuned_on_test_points_first(problem, monkeypatch, calls, most, train, test):
    monkeypatch.setattr(fitting, "RIDGE_POINTS", most)
    tunings, halves = calls(fitting, "best_ridge"), [HALVES, Split(HALVES.test, HALVES.train)]
    learned, *_ = fitting._tune(halves, problem)
    for basis, split, metric in zip(tunings[0][1], halves, learned.metrics, strict=True):
        expected = problem.basis(
            metric, evenly_spaced(split.train, train), evenly_spaced(split.test, test)
        )
        assert (basis.test.tolist(), len(basis.points)) == (expected.test.tolist(), most)
        assert_allclose(basis.matrix, expected.matrix)


def test_each_half_is_predicted_in_the_metric_of_the_other_and_the_last_fit_has_all(problem):
    problems, halves = [replace(problem, design=BY_RAMP), problem], problem.points.splits(2)
    for own, fit in zip(problems, fitting.fit_designs(problems), strict=True):
        learned, ridge, trials = fitting._tune(halves, own)
        predicted = [
            left_out(own, own.basis(metric, EVERYTHING), ridge)[split.test]
            for metric, split in zip(learned.metrics, halves, strict=True)
        ]
        assert_array_equal(fit.held_out.points, np.concatenate([split.test for split in halves]))
        assert_allclose(fit.held_out.predictions, np.vstack(predicted), atol=1e-6)
        (final,) = fit.sums
        assert_allclose(final.metric, next_metric(own, learned.before_last, [EVERYTHING]))
        expected = plain_coefficients(own, own.basis(final.metric, EVERYTHING), ridge)
        assert_allclose(final.cells[0].coefficients, expected, atol=1e-6)
        assert (final.kernel, fit.trials) == (own.design.kernel, trials)


# Large tables


@pytest.mark.parametrize(
    ("units", "in_time_order", "first_test", "strata", "expected"),
    [
        (None, False, 59, None, True),
        (EVERYTHING // 4, False, 48, None, True),
        (EVERYTHING // 6, False, 48, None, False),
        (EVERYTHING // 6, True, 48, None, True),
        (EVERYTHING, False, 54, None, True),
        (EVERYTHING, False, 55, None, False),
        (EVERYTHING, False, 5, None, False),
        (EVERYTHING, False, 48, EVERYTHING % 2, True),
        (EVERYTHING, False, 48, EVERYTHING // 30, False),
        (EVERYTHING, False, 12, EVERYTHING // 30, False),
    ],
)
def test_one_fold_will_do_if_it_has_enough_groups_points_and_classes(
    problem, monkeypatch, units, in_time_order, first_test, strata, expected
):
    monkeypatch.setattr(fitting, "LEAST_TEST_GROUPS", 3)
    monkeypatch.setattr(fitting, "TEST_FOLDS", 5)
    points = replace(problem.points, units=units, in_time_order=in_time_order, strata=strata)
    split = Split(EVERYTHING[:first_test], EVERYTHING[first_test:])
    assert fitting._is_representative(points, split) == expected


@pytest.fixture
def large(monkeypatch):
    """Sixty points are a large table, and call for twice the least effort."""
    sizes = {"MOST_EXACT_POINTS": 30, "EFFORT_POINTS": 30, "MOST_EFFORT": 3}
    sizes |= {"LANDMARKS": 10, "NYSTROM_POINTS": 15, "NYSTROM_BLOCK_POINTS": 12}
    sizes |= {"CELL_POINTS": 20, "NEIGHBOURHOOD_POINTS": 12}
    sizes |= {"LOCAL_ROUNDS": 1, "LOCAL_FITS": 3, "RIDGE_FITS": 2}
    for name, size in sizes.items():
        monkeypatch.setattr(fitting, name, size)


@pytest.mark.parametrize(("points", "effort"), [(600, 1), (40, 1.5), (1, 3)])
def test_effort_grows_with_the_points_between_limits(problem, large, monkeypatch, points, effort):
    monkeypatch.setattr(fitting, "EFFORT_POINTS", points)
    assert fitting._effort(problem) == effort


def test_nystrom_solves_the_weighted_normal_equations_of_a_subsample(problem, large, monkeypatch):
    monkeypatch.setattr(fitting, "ROUNDING_MARGIN", 0.0)
    broad, values = fitting.fit_nystrom(problem, METRIC, EVERYTHING)
    landmarks = problem.basis(METRIC, EVERYTHING[::6])
    kernels = problem.kernel_values(METRIC, EVERYTHING, landmarks)
    weighted = kernels[::2].T * problem.points.mass[::2]
    penalty = fitting.NYSTROM_RIDGE * (landmarks.matrix + fitting.JITTER * np.eye(10))
    alpha = np.linalg.solve(weighted @ kernels[::2] + penalty, weighted @ problem.targets[::2])
    assert_allclose(values, kernels @ alpha, atol=1e-8)
    assert_allclose(broad.at(problem.z, problem.z), values, atol=1e-8)


@pytest.mark.parametrize(("offset", "centres"), [(0.5, [13, 25, 55]), (0.1, [13, 25, 25])])
def test_neighbourhoods_are_centred_in_proportion_to_the_squared_residuals(
    problem, large, offset, centres
):
    """The three points have 2/8, 4/8 and 2/8 of the weighted squares of the tuned targets."""
    targets, mass, among = np.zeros((60, 3)), np.ones(60), EVERYTHING[1::2]
    targets[[13, 25, 55]], mass[25] = [[1, 0, -1], [0, 0, 1], [-1, 0, 1]], 4
    targets[31, 1] = targets[2, 0] = 99
    residual = replace(problem, targets=targets, points=replace(problem.points, mass=mass))
    found = fitting._neighbourhoods(residual, problem.z[among], among, 3, offset)
    nearest = cdist(problem.z[centres], problem.z[among]).argsort()[:, :12]
    assert_array_equal(found, among[np.sort(nearest)])


def test_local_rounds_look_at_other_neighbourhoods_each_in_the_latest_metric(problem, large):
    metric, train = METRIC, EVERYTHING[10:]
    for offset in (0.25, 0.75):
        parts = fitting._neighbourhoods(problem, problem.z[train] * metric, train, 3, offset)
        metric = next_metric(problem, metric, parts)
    assert_allclose(fitting._local_metric(problem, METRIC, train), metric)


def test_each_cell_is_an_exact_fit_that_holds_out_its_test_points(problem, large):
    test, positions = EVERYTHING[::4], problem.z * METRIC
    fit = fitting._fit_cells(problem, METRIC, test, seed=1)
    tried = fitting._neighbourhoods(problem, positions, EVERYTHING, 4)
    bases = [problem.basis(METRIC, NO_POINTS, own) for own in tried]
    ridge, trials = fitting.best_ridge(problem, bases)
    assert (fit.trials, sorted(fit.held_out.points)) == (trials, test.tolist())
    (local,), expected = fit.sums, np.empty((60, 3))
    for cell, members in zip(local.cells, partition(positions, 20, seed=1)[1], strict=True):
        basis = problem.basis(METRIC, members)
        fitted = basis.matrix @ plain_coefficients(problem, basis, ridge)
        assert sorted(cell.rows) == members.tolist()
        assert_allclose(local.at(problem.z[members], problem.z), fitted, atol=1e-6)
        expected[members] = left_out(problem, basis, ridge)
    assert_allclose(fit.held_out.predictions, expected[fit.held_out.points], atol=1e-6)


def test_the_test_fold_is_kept_from_all_but_the_cells(problem, large, calls):
    metrics = calls(metric_learning, "metric_of_subsample")
    steps = [calls(fitting, name) for name in ("fit_nystrom", "_local_metric", "_fit_cells")]
    split = problem.points.splits(fitting.TEST_FOLDS)[-1]
    fits = fitting.fit_designs([replace(problem, design=BY_RAMP), problem])
    for number, (fit, first, nystrom, local, cells) in enumerate(
        zip(fits, metrics, *steps, strict=True)
    ):
        for train in (first[1], nystrom[2], local[2]):
            assert_array_equal(train, split.train[number:])
        assert sorted([*first[2][0].train, *first[2][0].test]) == split.train.tolist()
        broad, fitted = nystrom[-1]
        assert broad.metric is first[-1] is local[1] and fit.sums[0] is broad
        assert fit.sums[1].metric is local[-1] and cells[3] == number
        for residual in (local[0], cells[0]):
            assert_allclose(residual.targets, problem.targets - fitted)
        assert sorted(fit.held_out.points) == split.test.tolist()


def test_with_few_groups_a_subsample_is_held_out_and_all_points_are_fitted(problem, large, calls):
    nystrom = calls(fitting, "fit_nystrom")
    grouped = replace(problem, points=replace(problem.points, units=EVERYTHING // 15))
    (fit,) = fitting.fit_designs([grouped])
    assert sorted(fit.held_out.points) == EVERYTHING[::2].tolist()
    assert (len(fit.sums), nystrom[0][2].tolist()) == (2, EVERYTHING.tolist())


# The whole machine


def test_the_machine_adds_the_means_back_and_names_the_rows_that_it_held_out(rng, monkeypatch):
    x = rng.uniform(-1, 1, (60, 2))
    targets = np.c_[100 + x[:, 0], -50 - x[:, 1]]
    fit = fit_machine(regression_sample(x, x[:, 0]), targets, (BY_RAMP, BY_COLUMN))
    assert sorted(fit.held_out_rows) == EVERYTHING.tolist()
    assert np.abs(fit.held_out - targets[fit.held_out_rows]).mean() < 0.1
    assert {trial.settings["sum"] for trial in fit.trials} == {BY_RAMP.name, BY_COLUMN.name}
    each = fit.machine.predict_each(x)
    assert np.abs(each - targets).mean() < 0.1
    monkeypatch.setattr(machine, "QUERY_CELLS", 40)
    assert_allclose(fit.machine.predict(x), (each[0] + each[1]) / 2)


def test_positions_are_in_bandwidths_and_columns_share_their_weighted_variance(rng):
    x, mass = np.c_[rng.normal(size=(60, 2)), np.ones(60)], rng.uniform(0.2, 1, 60)
    sample = regression_sample(x, x[:, 0] + x[:, 1] / 2, weights=mass)
    fitted = fit_machine(sample, targets_of(sample), (BY_RAMP, BY_COLUMN)).machine
    variances = np.diag(np.cov(fitted.positions(x).T, aweights=mass, ddof=0))
    assert np.sqrt(2 * variances.sum()) == pytest.approx(1 / BY_COLUMN.bandwidth, rel=1e-4)
    assert_allclose(fitted.column_shares, [*variances / variances.sum(), 0], rtol=1e-4)
    scaled = np.cov(learn_metric(sample).positions(x).T, aweights=mass, ddof=0)
    assert_allclose(np.diag(scaled), variances / variances.max(), rtol=1e-4)


def test_the_learned_scale_drops_coordinates_that_are_negligible_beside_the_widest(
    rng, monkeypatch
):
    metric = 50 * np.array([machine.NEGLIGIBLE_SPREAD / 2, 1, machine.NEGLIGIBLE_SPREAD * 2])
    monkeypatch.setattr(machine, "learn_metric_alone", lambda problem: metric)
    x = rng.normal(size=(60, 3))
    assert learn_metric(regression_sample(x, x[:, 0])).kept.tolist() == [1, 2]


def test_each_wide_category_gets_columns_of_its_own_for_the_tuned_targets(rng, monkeypatch):
    monkeypatch.setattr(machine, "MOST_INDICATORS", 3)
    x = np.c_[rng.normal(size=60), EVERYTHING % 4, EVERYTHING % 3, EVERYTHING % 5]
    sample, targets = regression_sample(x, x[:, 0], [1, 2, 3]), rng.normal(size=(60, 3))
    points = points_of(sample, targets, tuned=np.array([2, 0]))
    wider, encodings = machine._with_target_encodings(points, sample.features)
    assert ([own.source for own in encodings], wider.x.shape) == ([1, 3], (60, 8))
    totals = (targets - targets.mean(axis=0))[x[:, 3] == 1].sum(axis=0)
    ratios = encodings[1].table[1] / totals[[2, 0]]
    assert 0 < ratios[0] < 1 / 12 and ratios[1] == pytest.approx(ratios[0])


def test_a_number_s_target_is_its_weighted_score_and_a_label_s_its_indicators():
    x, counts = np.c_[:3], np.array([3, 1, 2])
    y = np.array([0.0, 1, 9])
    repeated = regression_sample(x.repeat(counts, axis=0), y.repeat(counts))
    counted = targets_of(regression_sample(x, y, copies=counts))
    assert_allclose(counted.repeat(counts, axis=0), targets_of(repeated))
    assert targets_of(sample_of(x, np.array([1, 0, 1]))).tolist() == [[0, 1], [1, 0], [0, 1]]
