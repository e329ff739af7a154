"""The whole kernel machine, on tables whose best possible prediction is known."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

from densify._core.arrays import softmax
from densify._core.classifiers import kernel_machine
from densify._core.kernel_machine import fitting, metric_learning
from densify._core.kernel_machine.machine import learn_metric
from densify._core.kernel_machine.training import BY_COLUMN, Problem
from densify._core.sample import Feature, Sample
from densify._core.splitting import Scheme
from densify._core.weights import RowWeights
from densify._core.workers import using_workers


@pytest.fixture(params=["exact", "cells"])
def method(request, monkeypatch):
    """Runs a test both ways. The sizes are lowered, so that small tables are cut into cells."""
    if request.param == "cells":
        monkeypatch.setattr(fitting, "MOST_EXACT_POINTS", 100)
        monkeypatch.setattr(fitting, "LANDMARKS", 60)
        monkeypatch.setattr(fitting, "CELL_POINTS", 120)
        monkeypatch.setattr(fitting, "NYSTROM_BLOCK_POINTS", 150)


def sample_of(x, labels, levels=None, weights=None, copies=None, **more):
    """`levels` gives the number of levels of each column that is a category."""
    levels = {j: tuple(map(str, range(count))) for j, count in (levels or {}).items()}
    features = tuple(Feature(f"x{j}", levels.get(j)) for j in range(x.shape[1]))
    labels = labels.astype(np.intp)
    return Sample(
        x.astype(float),
        features,
        labels,
        tuple(map(str, range(max(labels) + 1))),
        weights=RowWeights(len(x), weights, copies),
        **more,
    )


def fitted(sample):
    return kernel_machine.fit(sample, kernel_machine.Options()).classifier


def posteriors(sample, x):
    return softmax(fitted(sample).log_scores(x.astype(float)))


def drawn(rng, probabilities):
    return rng.random(len(probabilities)) < probabilities


def test_posteriors_are_near_the_true_ones(rng, method):
    x, queries = rng.normal(size=(2, 600, 8))
    truth = lambda x: special.expit(3 * x[:, 2] * x[:, 5] - 1)  # noqa: E731
    machine = fitted(sample_of(x, drawn(rng, truth(x))))
    assert np.abs(softmax(machine.log_scores(queries))[:, 1] - truth(queries)).mean() < 0.1
    assert machine.column_shares.sum() == pytest.approx(1)
    assert machine.column_shares[[2, 5]].min() > 0.3


def test_a_slanted_boundary_among_several_classes(rng, method):
    x, queries = rng.normal(size=(2, 500, 6))
    truth = lambda x: np.digitize(x.sum(axis=1), [-1.5, 0, 1.5])  # noqa: E731
    found = posteriors(sample_of(x, truth(x)), queries).argmax(axis=1)
    assert np.mean(found == truth(queries)) > 0.92


def test_noise_earns_no_confidence(rng, method):
    x, queries = rng.normal(size=(2, 800, 40))
    found = posteriors(sample_of(x, np.arange(800) % 4 == 0), queries)[:, 1]
    assert np.abs(found - 0.25).mean() < 0.05


@pytest.mark.parametrize("tie", ["groups", "times"])
def test_near_copies_within_a_group_or_a_time_earn_no_confidence(rng, method, tie):
    unit = np.repeat(np.arange(160), 3)
    x = rng.normal(size=(160, 5))[unit] + 0.01 * rng.normal(size=(480, 5))
    sample = sample_of(x, unit % 2)
    queries = rng.normal(size=(300, 5))
    assert posteriors(sample, queries).max(axis=1).mean() > 0.75
    tied = replace(sample, scheme=Scheme(**{tie: unit}))
    assert posteriors(tied, queries).max(axis=1).mean() < 0.67


@pytest.mark.parametrize("tie", ["groups", "times"])
@pytest.mark.parametrize("units", [np.arange(300) // 5, np.arange(300) // 298, np.zeros(300, int)])
def test_a_real_difference_is_learned_whatever_ties_the_rows(rng, method, tie, units):
    x = rng.normal(size=(300, 3))
    sample = sample_of(x, x[:, 1] > 0, scheme=Scheme(**{tie: units[::-1]}))
    assert_allclose(posteriors(sample, np.array([[0, -1, 0], [0, 1, 0]])), np.eye(2), atol=0.2)


def test_counts_give_what_the_repeated_rows_do(rng, method):
    x, copies = rng.normal(size=(150, 3)).round(), rng.integers(1, 4, 150)
    x[:, 0] += rng.integers(3, size=150) / 3
    sample = sample_of(x, drawn(rng, special.expit(2 * x[:, 0])))
    repeated = sample.subset(rng.permutation(np.repeat(np.arange(150), copies)))
    assert_allclose(posteriors(sample.with_counts(copies), x), posteriors(repeated, x), atol=1e-9)


def test_a_table_of_large_counts_gives_its_own_shares():
    cells = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    shares = np.array([0.1, 0.7, 0.6, 0.3])
    copies = np.rint(100_000 * np.r_[1 - shares, shares]).astype(int)
    sample = sample_of(np.vstack([cells, cells]), np.arange(8) // 4, {0: 2, 1: 2}, copies=copies)
    assert_allclose(posteriors(sample, cells)[:, 1], shares, atol=0.01)


def test_weights_tilt_the_posteriors(rng, method):
    labels = np.arange(600) % 2
    x = rng.normal(size=(600, 1)) + labels[:, None] - 0.5
    queries = np.linspace(-1, 1, 5)
    found = posteriors(sample_of(x, labels, weights=1 + 3.0 * labels), queries[:, None])
    assert_allclose(found[:, 1], special.expit(queries + np.log(4)), atol=0.1)


def test_order_units_and_workers_change_nothing(rng, method):
    x = rng.normal(size=(200, 3))
    labels = np.digitize(x[:, 0] + rng.normal(size=200), [-0.5, 0.5])
    with using_workers(1):
        expected = posteriors(sample_of(x, labels), x)
    order = rng.permutation(200)
    with using_workers(2):
        assert_array_equal(posteriors(sample_of(x[order], labels[order]), x), expected)
    other = x[:, ::-1] * [1e-9, 1, 1e9] + [0, 100, 0]
    assert_allclose(posteriors(sample_of(other, 2 - labels), other)[:, ::-1], expected, atol=1e-3)


def test_a_row_is_scored_alike_alone_and_after_pickling(rng, method):
    x = rng.normal(size=(200, 3))
    machine = fitted(sample_of(x, x[:, 0] > 0))
    alone = [pickle.loads(pickle.dumps(machine)).log_scores(x[[i]])[0] for i in range(3)]
    assert_allclose(alone, machine.log_scores(x)[:3], atol=1e-9)


def test_a_missing_value_is_evidence(rng):
    x = rng.normal(size=(100, 2))
    x[:40, 1] = np.nan
    found = posteriors(sample_of(x, np.isnan(x[:, 1])), np.array([[0, 0], [0, np.nan]]))
    assert_allclose(found, np.eye(2), atol=0.05)


def test_a_category_of_many_levels_is_used(rng, method):
    shop = rng.permutation(np.repeat(np.arange(120), 5))
    machine = fitted(sample_of(np.column_stack([rng.random(600), shop]), shop % 2, {1: 120}))
    found = softmax(machine.log_scores(np.column_stack([np.full(120, 0.5), np.arange(120)])))
    assert_array_equal(found.argmax(axis=1), np.arange(120) % 2)
    assert machine.column_shares[1] > 0.9


def test_many_levels_of_noise_earn_no_confidence(rng):
    shop = np.arange(400)[:, None] // 2
    found = posteriors(sample_of(shop, rng.random(400) < 0.5, {0: 200}), shop)
    assert np.abs(found - 0.5).mean() < 0.1


@pytest.mark.parametrize("rows", [2, 3, 4, 7])
def test_a_handful_of_rows_gives_modest_posteriors(rows):
    x = np.arange(rows)[:, None]
    found = posteriors(sample_of(x, x[:, 0] >= rows // 2), np.array([[-1e300], [0], [rows - 1]]))
    assert np.all((found > 0.01) & (found < 0.99))
    assert found[1, 1] <= found[2, 1]


def test_far_more_columns_than_rows(rng):
    labels = np.arange(80) % 2
    x = rng.normal(size=(80, 600))
    x[:, :30] += 1.5 * labels[:, None]
    assert_array_equal(posteriors(sample_of(x[:60], labels[:60]), x[60:]).argmax(1), labels[60:])


def test_cells_see_detail_that_the_landmarks_cannot(rng, monkeypatch):
    monkeypatch.setattr(fitting, "MOST_EXACT_POINTS", 100)
    monkeypatch.setattr(fitting, "LANDMARKS", 10)
    monkeypatch.setattr(fitting, "CELL_POINTS", 150)
    x, queries = rng.random((2, 1500, 2))
    chessboard = lambda x: np.floor(6 * x).sum(axis=1) % 2  # noqa: E731
    found = posteriors(sample_of(x, chessboard(x)), queries).argmax(axis=1)
    assert np.mean(found == chessboard(queries)) > 0.88


def test_the_learned_scale_keeps_only_the_column_that_matters(rng, method):
    x = rng.normal(size=(400, 12)) * np.logspace(-3, 3, 12)
    scale = learn_metric(sample_of(x, np.abs(x[:, 4]) > x[:, 4].std() * stats.norm.ppf(0.75)))
    positions = scale.positions(x)
    widest = positions[:, positions.std(axis=0).argmax()]
    assert scale.column_shares[4] > 0.95 and positions.shape[1] < 12
    assert widest.std() == pytest.approx(1, rel=1e-4)
    assert_array_equal(np.argsort(widest), np.argsort(x[:, 4]))


def test_the_learned_scale_is_the_machines(rng):
    x = rng.normal(size=(120, 4))
    sample = sample_of(x, x[:, 0] + x[:, 1] / 2 > 0)
    assert_allclose(learn_metric(sample).column_shares, fitted(sample).column_shares)


def test_rounds_go_on_only_while_they_help(rng, monkeypatch):
    agreements = iter([0.0, 0.0, 0.2, 0.2, 0.1, 0.5, 0.3, 0.2])
    monkeypatch.setattr(
        metric_learning, "_round", lambda _, metric, split, tested: (2 * metric, next(agreements))
    )
    problem = Problem(BY_COLUMN, None, np.zeros((1, 1)), None)
    with using_workers(1):
        rounds = metric_learning.learn_on_splits(problem, [None, None])
    assert_array_equal([*rounds.metrics, rounds.before_last], [[4], [4], [2]])
