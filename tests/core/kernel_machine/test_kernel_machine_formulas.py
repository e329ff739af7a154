"""The kernel machine's parts, against plain formulas, peers and real refits."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special, stats
from scipy.spatial.distance import cdist, pdist
from sklearn.kernel_ridge import KernelRidge

from densify._core.classifiers.kernel_machine import calibrate
from densify._core.kernel_machine import metric_learning
from densify._core.kernel_machine.coordinates import fit_coordinates
from densify._core.kernel_machine.fitting import RIDGES, _downhill, best_ridge, fit_nystrom
from densify._core.kernel_machine.kernel_ridge import fit_ridge
from densify._core.kernel_machine.kernel_sums import (
    ONE_CELL,
    Cell,
    KernelSum,
    PartitionTree,
    partition,
)
from densify._core.kernel_machine.machine import _with_target_encodings, targets_of
from densify._core.kernel_machine.training import BY_COLUMN, BY_RAMP, Problem, points_of
from densify._core.sample import Feature, Sample
from densify._core.splitting import Scheme
from densify._core.weights import RowWeights

METRIC = np.array([[1.0, 0.2], [0.5, -1.0], [0.0, 0.3]])


def sample_of(x, labels, weights=None, counts=None, **more):
    features = tuple(Feature(f"x{j}") for j in range(x.shape[1]))
    return Sample(
        x,
        features,
        labels,
        tuple("abc"[: labels.max() + 1]),
        weights=RowWeights(len(x), weights, counts),
        **more,
    )


def noisy_sample(rng, n=60, **more):
    x = rng.normal(size=(n, 3))
    return sample_of(x, np.digitize(x[:, 0] + rng.normal(size=n), [-0.5, 0.5]), **more)


def problem_of(sample, design=BY_COLUMN):
    points = points_of(sample, targets_of(sample))
    return Problem(design, points, points.x, points.targets)


def plain_kernels(kernel, a, b, sample):
    """The kernels in METRIC, with their bandwidth from the sample's mean squared distance."""
    z, shares = sample.x @ METRIC, sample.mass / sample.size
    typical = np.sqrt(shares @ cdist(z, z, "sqeuclidean") @ shares)
    width = {"exponential": 1.9, "gaussian": 1.2}[kernel] * typical
    squares = cdist(a @ METRIC, b @ METRIC, "sqeuclidean") / width**2 + 0.002**2
    return np.exp(-(np.sqrt(squares) if kernel == "exponential" else squares))


def peer_predictions(sample, kept, queries, kernel="exponential", mass=None):
    x, targets = sample.x[kept], np.eye(3)[sample.labels[kept]] - sample.shares
    mass = sample.mass if mass is None else mass
    peer = KernelRidge(alpha=0.3, kernel="precomputed")
    peer.fit(plain_kernels(kernel, x, x, sample), targets, sample_weight=mass[kept])
    return peer.predict(plain_kernels(kernel, queries, x, sample))


@pytest.mark.parametrize("design", [BY_COLUMN, BY_RAMP])
@pytest.mark.parametrize(("precision", "tolerance"), [(np.float64, 1e-9), (np.float32, 2e-4)])
def test_a_fixed_metric_gives_kernel_ridge(rng, design, precision, tolerance):
    sample = noisy_sample(rng, 450, weights=rng.uniform(0.2, 3, 450))
    problem = problem_of(sample, design)
    problem = replace(problem, z=problem.z.astype(precision))
    basis = problem.basis(METRIC, np.arange(450))
    cell = Cell.of(basis, problem.fit(basis, 0.3).coefficients)
    queries = rng.normal(size=(300, 3))
    ours = KernelSum(design.kernel, METRIC, ONE_CELL, (cell,)).at(queries, problem.z)
    assert_allclose(
        ours, peer_predictions(sample, slice(None), queries, design.kernel), atol=tolerance
    )


def held_out_by_row(sample):
    """The machine's held-out prediction for each row of the sample."""
    problem = problem_of(sample)
    points, everything = problem.points, np.arange(len(problem.points))

    def predictions(first_test):
        basis = problem.basis(METRIC, everything[:first_test], everything[first_test:])
        return points.row_predictions(problem.held_out(basis, problem.fit(basis, 0.3)))

    rows, of_all = predictions(0)
    if points.units is None or points.in_time_order:
        # Testing only the last points takes another path, to the same predictions.
        last_rows, of_last = predictions(len(points) // 2)
        assert_allclose(of_last, of_all[last_rows], atol=1e-9)
    return of_all[np.argsort(points.rows.positions[rows])]


def test_leaving_one_out_matches_refits(rng):
    sample = noisy_sample(rng, weights=rng.uniform(0.2, 3, 60))
    refits = [peer_predictions(sample, np.arange(60) != i, sample.x[[i]])[0] for i in range(60)]
    assert_allclose(held_out_by_row(sample), refits, atol=1e-9)


def test_leaving_one_observation_out_matches_refits(rng):
    x = np.tile(rng.normal(size=(10, 3)), (3, 1))
    sample = sample_of(x, np.repeat([0, 1, 2], 10), counts=rng.integers(1, 5, 30))
    refits = [
        peer_predictions(sample, slice(None), x[[i]], mass=sample.mass - np.eye(30)[i])[0]
        for i in range(30)
    ]
    assert_allclose(held_out_by_row(sample), refits, atol=1e-9)


def test_leaving_a_group_out_matches_refits(rng):
    groups = rng.integers(25, size=60)
    sample = noisy_sample(rng, scheme=Scheme(groups=groups))
    refits = [peer_predictions(sample, groups != groups[i], sample.x[[i]])[0] for i in range(60)]
    assert_allclose(held_out_by_row(sample), refits, atol=1e-9)


def test_a_block_of_time_is_predicted_from_earlier_ones(rng):
    times = rng.permutation(60)
    sample = sample_of(rng.normal(size=(60, 3)), times % 3, scheme=Scheme(times=times * 1.0))
    ours = held_out_by_row(sample)
    assert_allclose(ours[times < 10], 0, atol=1e-9)
    for block in range(1, 6):
        now = times // 10 == block
        refit = peer_predictions(sample, times // 10 < block, sample.x[now])
        assert_allclose(ours[now], refit, atol=1e-9)


def test_a_matrix_that_cannot_be_factored_gets_a_larger_ridge():
    matrix = np.array([[1.0, 1.01], [1.01, 1.0]])
    fit = fit_ridge(matrix, np.eye(2), np.zeros(2), test_rows=2)
    ridges = fit.ridges
    assert 0.01 < ridges[0] < 0.05
    assert_allclose((matrix + np.diag(ridges)) @ fit.coefficients, np.eye(2), atol=1e-9)


@pytest.mark.parametrize("design", [BY_COLUMN, BY_RAMP])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("full", [False, True])
def test_the_next_metric_is_the_outer_product_of_gradients(rng, design, classes, full):
    sample = sample_of(rng.normal(size=(40, 3)), np.arange(40) % classes, weights=rng.random(40))
    problem = problem_of(sample, replace(design, full_metric=full))
    start, rows = METRIC if full else np.array([1.0, 2.0, 0.5]), np.arange(40)
    basis = problem.basis(start, rows)
    cell = Cell.of(basis, problem.fit(basis, 0.1).coefficients)
    f = KernelSum(design.kernel, start, ONE_CELL, (cell,))
    z = problem.z
    slopes = np.array([f.at(z + step, z) - f.at(z - step, z) for step in 1e-5 * np.eye(3)])
    expected = np.einsum("aic,bic,i->ab", slopes, slopes, problem.points.mass)
    expected /= np.trace(expected)

    found = metric_learning.next_metric(problem, start, [rows])
    if full:
        assert_allclose(found @ found.T, expected, atol=1e-4)
    else:
        assert_allclose(found**2, np.diag(expected), atol=1e-4)


@pytest.mark.parametrize("columns", [2, 9])
def test_metrics_are_averaged_as_squares(rng, columns):
    a, b = rng.normal(size=(2, 7, columns))
    mean = metric_learning.mean_metric([a, b])
    assert_allclose(mean @ mean.T, (a @ a.T + b @ b.T) / 2, atol=1e-12)
    assert_allclose(metric_learning.mean_metric([np.array([1.0]), np.array([7.0])]), [5])


@pytest.mark.parametrize("noise", [0.0, 3.0])
def test_the_ridge_is_the_best_by_leave_one_out(rng, noise):
    x = rng.normal(size=(200, 3))
    labels = np.where(np.sin(4 * x[:, 0]) + noise * rng.normal(size=200) > 0, 1, 0)
    problem, rows = problem_of(sample_of(x, labels), BY_RAMP), np.arange(200)
    basis = problem.basis(np.array([1.0, 0.3, 0.3]), rows[:0], rows)
    errors = []
    for ridge in RIDGES:
        hat = basis.matrix @ np.linalg.inv(basis.matrix + ridge * np.eye(200))
        misses = (problem.targets - hat @ problem.targets) / (1 - np.diag(hat))[:, None]
        errors.append(np.sum(misses**2))
    best, trials = best_ridge(problem, [basis])
    assert best == RIDGES[np.argmin(errors)] != 0.1
    for trial in trials:
        brier = errors[RIDGES.index(trial.settings["ridge"])] / 200 / 2
        assert trial.score == pytest.approx(brier)


def test_with_every_row_a_landmark_nystrom_is_kernel_ridge(rng):
    sample = noisy_sample(rng, weights=rng.uniform(0.2, 3, 60))
    problem = problem_of(sample)
    broad, values = fit_nystrom(problem, METRIC, np.arange(60))
    expected = peer_predictions(sample, slice(None), problem.z)
    assert_allclose(values, expected, atol=0.01)
    assert_allclose(broad.at(problem.z, problem.z), expected, atol=0.01)


def test_nystrom_bears_single_precision_under_large_counts(rng):
    x = rng.normal(size=(4000, 1))
    sample = sample_of(x, (x[:, 0] > 0).astype(int), counts=np.full(4000, 1000))
    double = problem_of(sample, BY_RAMP)
    single = replace(double, z=double.z.astype(np.float32))
    found, expected = (fit_nystrom(own, np.ones(1), np.arange(4000))[1] for own in (single, double))
    assert_allclose(found, expected, atol=2e-3)


def test_cells_are_even_and_queries_find_them(rng):
    positions = rng.normal(size=(700, 3)) * [1, 30, 1]
    cuts, cells = partition(positions, 100, seed=0)
    assert [len(rows) for rows in cells] == [100] * 7
    assert_array_equal(np.concatenate(cuts.sort(positions)), np.concatenate(cells))
    assert np.all(np.abs(cuts.directions[:, 1]) > 0.95)


def test_calibration_maximises_the_penalised_likelihood(rng):
    sums = rng.normal(size=(3, 400, 3)) * np.array([1, 1, 0.2])[:, None, None]
    mass = rng.uniform(0.5, 1.5, 400)
    truth = 2 * sums[0] + sums[1] - 3 * sums[2] + 2 * np.sign(sums.mean(axis=0) + 0.3)
    truth += [3, 0, 0] * sums.mean(axis=0)
    labels = np.argmax(truth + rng.gumbel(size=(400, 3)), axis=1)
    shares = np.array([0.02, 0.28, 0.7])
    targets = (mass.sum() * np.eye(3)[labels] + shares) / (mass.sum() + 1)

    reweighted = mass * (mass.sum() * shares / np.bincount(labels, mass))[labels]

    def scores(p):
        estimate = shares + sums.mean(axis=0)
        soft_log = lambda q: np.log(q + np.sqrt(q * q + 4 * 0.01**2))  # noqa: E731
        linear = np.tensordot(p[:2], sums[:2], 1) + np.log(shares) + p[4:]
        linear += p[3] * np.log([3.5, 1, 1]) * sums.mean(axis=0)
        return linear + p[2] * (soft_log(estimate) - soft_log(shares))

    def loss(p):
        penalty = 2 * p[:2].var() + p[2] ** 2 + 0.001 * p[:3] @ p[:3] + 0.1 * p[4:] @ p[4:]
        penalty += 0.1 * (p[3] - 3) ** 2
        return penalty / 2 - reweighted @ (targets * special.log_softmax(scores(p), 1)).sum(axis=1)

    bounds = [(0, None)] * 4 + [(None, None)] * 3
    best = optimize.minimize(loss, np.ones(7), bounds=bounds, jac="3-point", tol=1e-14).x
    found = calibrate(sums, labels, mass, shares)
    assert_allclose(found.slopes, [*best[:2], 0, *best[2:4]], atol=1e-4)
    assert best[2:4].min() > 0.01
    assert_allclose(found.log_scores(sums), scores(best), atol=1e-3)


def numeric_features(column):
    return fit_coordinates(column[:, None], np.ones(len(column)), np.array([False]))


def test_the_forms_of_a_number(rng):
    column = rng.lognormal(sigma=0.6, size=2000)
    features, x = numeric_features(column), column[:, None]
    standard = 6 * np.tanh(stats.zscore(column) / 6)
    mixed = (standard + stats.zscore(stats.rankdata(column))) / 2
    assert_allclose(features.of(x, "standard")[:, 0], standard, atol=1e-9)
    assert_allclose(features.of(x, "mixed")[:, 0], mixed, atol=0.03)
    ramps = features.of(x, "ramps")
    assert_allclose(np.mean(ramps == 0, axis=0), np.arange(8) / 8, atol=1e-3)
    assert ramps.var(axis=0).sum() == pytest.approx(0.8**2)


def test_ramps_turn_differences_into_squared_distances():
    column = np.array([0.0, 1, 3, 7, 8])
    features, x = numeric_features(column), column[:, None]
    ratios = pdist(features.of(x, "ramps"), "sqeuclidean") / pdist(features.of(x, "mixed"))
    assert_allclose(ratios, ratios[0])


def test_a_column_that_is_mostly_zero_still_gets_several_ramps(rng):
    column = np.r_[np.zeros(950), rng.random(50)]
    assert numeric_features(column).of(column[:, None], "ramps").shape[1] == 4


def test_one_wild_value_does_not_flatten_a_column(rng):
    column = np.r_[rng.normal(size=999), 1e300]
    scores = numeric_features(column).of(column[:, None], "standard")[:, 0]
    assert 0.7 < scores[:-1].std() < 1 and 5.9 < scores[-1] <= 6


def test_missing_values_and_levels():
    x = np.array([[-1, 0], [2, 0], [9, 1], [np.nan, np.nan]])
    features = fit_coordinates(x, np.ones(4), np.array([False, True]))
    z = features.of(np.vstack([x, [2, -2]]), "standard")
    assert z[3, 0] == z[1, 0]
    assert_array_equal(z[:, 1], [0, 0, 0, 1, 0])
    assert_array_equal(z[:, 2:], [[1, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [0.5, 0.25, 0.25]])
    assert_array_equal(features.sources("standard"), [0, 0, 1, 1, 1])


def test_target_encodings_are_shrunk_and_hide_a_rows_own_label(rng):
    codes = np.r_[np.arange(100), np.full(30, 100), np.full(10, np.nan)]
    labels = np.r_[np.arange(100) % 2, np.zeros(30, int), np.ones(10, int)]
    features = (Feature("shop", tuple(map(str, range(101)))), Feature("x"))
    sample = Sample(
        np.column_stack([codes, rng.random(140)]),
        features,
        labels,
        ("a", "b"),
        weights=RowWeights(140),
    )
    points, (table,) = _with_target_encodings(points_of(sample, targets_of(sample)), features)
    share = 80 / 140
    expected = [30 * (1 - share) / (30 + 10), -10 * share / (10 + 10), 0]
    assert_allclose(table.of(np.array([[100], [np.nan], [-2]]))[:, 0], expected)
    assert_array_equal(points.x[points.x[:, 0] < 100, 2], 0)
    assert np.all(points.x[points.x[:, 0] == 100, 2] > 0.2)


def test_rows_that_all_coincide_have_a_bandwidth(rng):
    problem = replace(problem_of(noisy_sample(rng)), z=np.full((60, 3), 0.1))
    assert problem.basis(METRIC, np.arange(3)).bandwidth == 1


def test_a_level_gets_its_shares_of_the_eight_largest_classes(rng):
    labels = rng.permutation(np.repeat(np.arange(10), np.arange(30, 10, -2)))
    codes = rng.integers(40, size=len(labels))
    features = (Feature("c", tuple(f"level {level}" for level in range(40))),)
    sample = sample_of(codes[:, None].astype(float), labels)
    sample = replace(sample, features=features, classes=tuple("abcdefghij"))
    _, (shares,) = _with_target_encodings(points_of(sample, targets_of(sample)), features)
    targets = np.eye(10)[labels] - np.bincount(labels) / len(labels)
    plain = [targets[codes == c].sum(axis=0) / (np.sum(codes == c) + 10) for c in range(40)]
    assert_allclose(shares.table[:40], np.array(plain)[:, :8], atol=1e-6)


@pytest.mark.parametrize("best", range(7))
def test_the_search_for_a_ridge_reaches_every_candidate(best):
    assert _downhill(lambda step: 1.0 + abs(step - best), 3, 7) == best


def test_a_query_is_sent_to_its_cell_in_the_learned_metric(rng):
    metric, queries = np.array([[0.0, 1.0], [1.0, 0.0]]), rng.normal(size=(20, 2))
    tree = PartitionTree(np.array([[1.0, 0.0]]), np.zeros(1))
    cells = [Cell(np.array([0]), np.zeros(2), 1.0, np.array([[sign]])) for sign in (-1.0, 1.0)]
    sums = KernelSum(BY_COLUMN.kernel, metric, tree, tuple(cells)).at(queries, np.zeros((1, 2)))
    assert_array_equal(np.sign(sums[:, 0]), np.sign(queries[:, 1]))
