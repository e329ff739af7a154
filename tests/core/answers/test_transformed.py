"""An estimate in the data's units, and the nodes at which one column is examined."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from densify._core.answers import transformed
from densify._core.answers.transformed import line_nodes
from densify._core.sums.dispatch import ALWAYS_EXACT_ROWS
from tests.core.answers.estimates import made


def test_only_the_logged_columns_are_transformed():
    estimate = replace(made([[1, 2, 3]]), logged=np.array([True, False, True]))
    x = np.array([[2, -1, 30], [0.5, 4, 9]])
    z = estimate.forward(x)
    assert_allclose(estimate.inverse(z), x)
    laws = stats.lognorm(1, scale=np.e), stats.norm(2), stats.lognorm(1, scale=np.e**3)
    expected = sum(law.logpdf(column) for law, column in zip(laws, x.T, strict=True))
    assert_allclose(estimate.log_height(z), expected)
    assert estimate.forward(np.array([[0, -1, -1.0]])).tolist() == [[-np.inf, -1, -np.inf]]


@pytest.mark.parametrize("point", [0.0, 2.0])
def test_the_cdf_steps_up_at_the_point_mass(point):
    estimate, x = made([0], log=True, point=point, share=0.3), np.array([-1, 0, 1, 2, 9.0])
    smooth = 0.7 * stats.lognorm(1).cdf(x)
    assert_allclose(estimate.cdf(x[:, None], smooth=True), smooth)
    assert_allclose(estimate.cdf(x[:, None]), smooth + 0.3 * (x >= point))


def test_on_a_period_the_cdf_counts_from_0_and_reaches_1_at_its_end():
    estimate = made([12], point=3.0, share=0.3, periods=24)
    x = np.array([[0], [26], [-20], [36], [24.0]])
    assert_allclose(estimate.cdf(x), [0, 0, 0.3, 0.65, 1], atol=1e-12)


def test_only_approximate_sums_have_more_noise_than_round_off():
    exact, quick = (made(np.zeros(ALWAYS_EXACT_ROWS + more)) for more in (0, 1))
    asked_exact = replace(quick, smooth=replace(quick.smooth, tolerance=0))
    assert [own.approximate for own in (exact, quick, asked_exact)] == [False, True, False]
    assert quick.noise == 2 * quick.smooth.tolerance
    assert 0 < exact.noise == asked_exact.noise < 1e-9


@pytest.mark.parametrize("affordable", [False, True])
def test_nodes_are_close_within_each_kernels_reach_and_absent_between(affordable, monkeypatch):
    monkeypatch.setattr(transformed, "NODES_WANTED", 10**6 if affordable else 1)
    rows, stretch = np.array([-400.3, 0.7, 900.1]), np.array([0.25, 1, 8])
    nodes = line_nodes(made(rows, 0.3, stretch=stretch))
    assert np.isin(rows, nodes).all()
    per_deviation = transformed.FINEST if affordable else transformed.COARSEST
    for row, h in zip(rows, 0.3 * stretch, strict=True):
        own = (nodes[np.abs(nodes - row) < 200] - row) / h
        assert -9.1 < own[0] < -5.9 and 5.9 < own[-1] < 9.1
        assert 0.8 < np.diff(own).max() * per_deviation < 1.001


def test_nodes_are_fewer_where_many_would_be_too_many(monkeypatch):
    monkeypatch.setattr(transformed, "NODES_WANTED", 3000)
    assert 3000 <= len(line_nodes(made(100 * np.arange(20), 0.3))) < 3400


@pytest.mark.parametrize("h", [0.2, 1e5])
def test_nodes_span_the_bounds_or_the_period_and_no_more(h):
    for options, ends in (({"bounds": (-1, 9)}, [-1, 9]), ({"periods": 7}, [0, 7])):
        nodes = line_nodes(made([-0.5, 2], h, **options))
        assert nodes[[0, -1]].tolist() == ends and np.all(np.diff(nodes) > 0)
        near_the_first_row = np.abs(nodes - (-0.5 if "bounds" in options else 6.5)) < 0.5
        assert near_the_first_row.sum() > 2


def test_nodes_reach_the_peak_of_a_wide_kernel_on_a_log_scale():
    assert line_nodes(made([0], 20, log=True))[0] < -(20**2) - 5 * 20
