"""The grids on which regions are outlined, and the rest of what a region on two columns says."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from densify._core.answers import contours
from densify._core.answers.contours import contour_grids
from densify._core.answers.regions import regions
from densify._core.densities.reflection import Box
from tests.core.answers.estimates import made, on_the_globe
from tests.core.densities.globe import R

INF = np.inf


def nodes_of(grid):
    return np.stack(np.meshgrid(grid.x, grid.y), axis=-1)


@pytest.mark.parametrize(
    ("low", "high", "period", "islands"),
    [
        ([-INF, -INF], [INF, INF], INF, 2),
        ([-0.3, -INF], [INF, 41.3], INF, 2),
        ([-0.3, -1], [31, 41.3], INF, 2),
        ([-INF, -INF], [INF, INF], 47.0, 3),
    ],
)
def test_a_grid_holds_log_ratios_over_the_whole_of_each_island(low, high, period, islands):
    h, rows = np.array([0.5, 2]), np.array([[0, 1.0], [30, 40]])
    estimate = made(rows, h, weights=[3, 1])
    more = {"bounds": Box(np.array(low), np.array(high)), "periods": np.array([INF, period])}
    smooth = replace(estimate.smooth, **more)
    estimate = replace(estimate, smooth=smooth, logged=np.array([False, period == INF]))
    log_edge = estimate.log_height(rows).min() - np.sqrt(5)
    grids = contour_grids(estimate, log_edge, rows, 50)
    assert len(grids) == islands
    for grid in grids:
        z = estimate.forward(nodes_of(grid).reshape(-1, 2))
        z = np.clip(z, low, high)
        ratios = (estimate.log_height(z) - log_edge).reshape(grid.values.shape)
        assert np.array_equal(grid.values > 0, ratios >= 0)
        is_near = (ratios > 0.01) & (ratios < 2)
        assert_allclose(grid.values[is_near], ratios[is_near], atol=1e-9)
        assert np.all((grid.values <= contours.MOST_LOG_RATIO) & (grid.values != 0))
        # The region reaches the side of a grid only where the domain ends.
        sides = grid.values[:, 0], grid.values[0], grid.values[:, -1], grid.values[-1]
        ends = np.r_[smooth.domain.low, smooth.domain.high]
        for side, place, end in zip(sides, np.r_[z[0], z[-1]], ends, strict=True):
            assert side.max() < 0 or place == pytest.approx(end)


@pytest.mark.parametrize("cells", [100, 40_000, 10**8])
def test_steps_follow_the_narrowest_kernel_within_limits_on_the_cells(cells):
    h, per_bandwidth = np.array([1, 6.0]), contours.STEPS_IN_A_BANDWIDTH
    estimate = made([[0, 0], [1, 1]], h, stretch=np.array([0.5, 2]))
    area = cells * np.prod(h / 2 / per_bandwidth)
    [grid] = contour_grids(estimate, -4, np.zeros((1, 2)), area)
    steps = np.array([np.diff(grid.x).mean(), np.diff(grid.y).mean()])
    assert steps[1] == pytest.approx(6 * steps[0])
    expected = np.clip(cells, contours.FEWEST_CELLS, contours.MOST_CELLS)
    assert area / steps.prod() == pytest.approx(expected)


def test_steps_on_the_globe_are_square_at_the_latitude_nearest_the_equator():
    rows = np.array([[350, -60.0], [20, 75]])
    estimate = on_the_globe(rows, 20, stretch=np.array([0.5, 1]))
    step = 10 / contours.STEPS_IN_A_BANDWIDTH
    log_edge = estimate.log_height(rows).min() - 1
    grids = contour_grids(estimate, log_edge, rows, 40_000 * step**2)
    for grid, centre in zip(
        sorted(grids, key=lambda g: g.x[0]), [(-10, -60), (20, 75)], strict=True
    ):
        steps = np.radians(R) * np.array([np.diff(grid.x).mean() / 2, np.diff(grid.y).mean()])
        assert_allclose(steps, step, rtol=2e-3)
        assert_allclose(nodes_of(grid)[grid.values > 0].mean(axis=0), centre, atol=0.02)


def test_a_flat_kernels_edge_lies_half_way_between_nodes():
    estimate = made([[0, 0], [0.5, 0]], kernel="tophat")
    [grid] = contour_grids(estimate, np.log(0.9 / np.pi), np.zeros((1, 2)), 2)
    assert len(np.unique(np.abs(grid.values))) == 1


def test_an_outline_has_as_many_cells_on_a_log_scale_as_on_a_plain_one():
    for log in (False, True):
        estimate = made([[5, 3]], 0.1, log=log)
        [region] = regions(estimate, np.array([0.9]), outlined=True)
        [grid] = region.outline
        assert np.sum(grid.values > 0) == pytest.approx(contours.FEWEST_CELLS, rel=0.02)
    assert not regions(estimate, np.array([0.9]))[0].outline


def test_an_island_too_light_for_any_draw_is_outlined(monkeypatch):
    monkeypatch.setattr(contours, "MOST_CELLS", contours.FEWEST_CELLS)
    estimate = made([[0, 0], [50, 0]], weights=[1, 1e-8], stretch=np.array([1, 1e-4]))
    [region] = regions(estimate, np.array([0.9]), outlined=True)
    assert sorted(grid.x[0] > 40 for grid in region.outline) == [False, True]


@pytest.mark.parametrize("kernel", ["gaussian", "hypercube"])
def test_a_region_knows_its_least_values(kernel):
    radius = np.sqrt(stats.chi2(2).ppf(0.9)) if kernel == "gaussian" else 0.5
    [area] = regions(made([[5, -2]], np.array([1, 3]), kernel), np.array([0.9]))
    assert_allclose(area.least, [5 - radius, -2 - 3 * radius], atol=0.03)
    [intervals] = regions(made([40, 5], kernel=kernel), np.array([0.9]))
    assert intervals.least == intervals.ends[0, 0] < 5


def test_the_area_of_overlapping_squares_of_unequal_weight():
    """They overlap on 0.7 × 0.4, with density 1. The heavier has 0.75 on its other 0.72."""
    estimate = made([[0, 0], [0.3, -0.6]], kernel="hypercube", weights=[3, 1])
    found = regions(estimate, np.array([0.2, 0.5, 0.95]))
    assert_allclose([region.edge for region in found], [1, 0.75, 0.25])
    expected = [0.2, 0.28 + 0.22 / 0.75, 1 + 0.13 / 0.25]
    assert_allclose([region.sizes[0] for region in found], expected, rtol=3e-3)


@pytest.mark.parametrize("point", [-50.0, 5.0, 50.0])
def test_a_point_mass_takes_its_place_among_the_intervals(point):
    [region] = regions(made([0, 10], point=point, share=0.2), np.array([0.6]))
    reach = stats.norm.ppf(0.75)
    expected = sorted([[-reach, reach], [10 - reach, 10 + reach], [point, point]])
    assert_allclose(region.ends, expected, atol=1e-6)
    assert_allclose(region.sizes, np.diff(expected)[:, 0], atol=1e-6)
    assert_allclose(region.least, expected[0][0], atol=1e-6)
