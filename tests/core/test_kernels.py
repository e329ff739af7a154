import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, linalg, stats

import densify
from densify._core.kernels import KERNELS, Window
from densify._options.catalogue.general import KERNEL_NAMES
from tests import reference

every_kernel = pytest.mark.parametrize("kernel", KERNEL_NAMES)


def test_the_catalogue_names_every_kernel():
    assert tuple(KERNELS) == KERNEL_NAMES == tuple(reference.PROFILES)


@every_kernel
@pytest.mark.parametrize("d", [1, 2, 3, 4])
def test_mass_is_one(kernel, d, rng):
    """By importance sampling with Sobol points from a Student density."""
    x, h = 0.3 * rng.normal(size=(5, d)), rng.uniform(0.9, 1.4, d)
    proposal = stats.t(5, scale={"gaussian": 1.2, "exponential": 2}.get(kernel, 0.55))
    points = proposal.ppf(stats.qmc.Sobol(d, seed=0).random(1 << 15))
    density = densify.fit_parzen(x, kernel=kernel, bandwidth=h).density(points)
    assert np.mean(density / proposal.pdf(points).prod(axis=1)) == pytest.approx(1, abs=0.01)


@every_kernel
@pytest.mark.parametrize("d", [1, 2, 7, 30])
def test_normaliser_is_the_radial_integral(kernel, d):
    assert KERNELS[kernel].log_mass(d) == pytest.approx(
        math.log(reference.mass(kernel, d)), abs=1e-10
    )


@pytest.mark.parametrize(
    ("kernel", "variance"),
    [
        *zip(
            KERNEL_NAMES,
            [1, 1 / 12, 1 / 3, 1 / 6, 1 / 5, 1 / 7, 1 - 8 / math.pi**2, 2],
            strict=True,
        )
    ],
)
def test_variance_on_a_line(kernel, variance):
    assert KERNELS[kernel].variance(1) == pytest.approx(variance)


@every_kernel
@pytest.mark.parametrize("d", [1, 3])
def test_draws_have_the_kernels_variance(kernel, d, rng):
    draws = KERNELS[kernel].draw(rng, 60_000, d)
    assert draws.var(axis=0) == pytest.approx([KERNELS[kernel].variance(d)] * d, rel=0.04)


@every_kernel
def test_cdf_is_the_integral(kernel):
    for u in (-2.0, -0.4, 0.1, 0.45):
        area = integrate.quad(
            lambda t: reference.PROFILES[kernel](abs(t)), 0, u, points=[-1, -0.5]
        )[0]
        assert KERNELS[kernel].cdf(np.array([u]))[0] == pytest.approx(
            0.5 + area / reference.mass(kernel, 1)
        )


def test_hypercube_holds_faces_that_were_typed_as_decimals():
    model = densify.fit_parzen([4.1, 4.5, 4.5001], kernel="hypercube", bandwidth=0.4)
    assert model.density([4.3]) == pytest.approx([2 / 3 / 0.4])


@every_kernel
def test_the_profile_in_each_of_its_forms(kernel):
    own, r = KERNELS[kernel], np.array([0, 0.2, 0.45, 0.5, 0.7, 0.99, 1.01, 3])
    expected = reference.PROFILES[kernel](r)
    assert_allclose(own.profile(r**2), expected)
    assert_allclose(np.exp(own.log_profile(r**2)), expected)
    assert own.compact == (expected[-1] == 0)
    assert own.is_flat == (set(expected) == {0, 1})
    assert own.is_product == (kernel in ("gaussian", "hypercube"))
    radii = own.radius_at(np.array([-9, -0.5, 2]))
    if own.compact:
        assert_allclose(own.polynomial(r[expected > 0]), expected[expected > 0])
        assert_allclose(radii, 0.5 if kernel == "hypercube" else 1)
    else:
        assert_allclose(np.log(reference.PROFILES[kernel](radii)), [-9, -0.5, 0])


@every_kernel
@pytest.mark.parametrize("d", [1, 4])
def test_the_radii_of_draws_follow_the_profile(kernel, d, rng):
    draws = KERNELS[kernel].draw(rng, 40_000, d)
    assert draws.shape == (40_000, d)
    radii = np.linalg.norm(draws, np.inf if kernel == "hypercube" else 2, axis=1)
    r = np.linspace(0, 30, 60_001)
    within = integrate.cumulative_trapezoid(r ** (d - 1) * reference.PROFILES[kernel](r), r)
    assert stats.kstest(np.interp(radii, r[1:], within / within[-1]), "uniform").pvalue > 1e-3
    assert np.abs(draws.mean(axis=0) / draws.std(axis=0)).max() < 0.02


def test_draws_of_a_hypercube_fill_it_evenly(rng):
    for column in KERNELS["hypercube"].draw(rng, 20_000, 3).T:
        assert stats.kstest(column + 0.5, "uniform").pvalue > 1e-3


@pytest.mark.parametrize(("kernel", "power"), [("gaussian", 2), ("hypercube", np.inf)])
@pytest.mark.parametrize("tilted", [False, True])
def test_a_window_is_a_linear_map_from_the_kernels_units(kernel, power, tilted, rng):
    correlation = np.array([[1, -0.6, 0.2], [-0.6, 1, 0.3], [0.2, 0.3, 1]])
    h, tilt = np.array([0.5, 3, 20]), linalg.sqrtm(correlation) if tilted else None
    window, matrix = Window(kernel, h, tilt), (tilt if tilted else np.eye(3)) @ np.diag(h)
    units = rng.normal(size=(6, 3))
    assert_allclose(window.offsets(units), units @ matrix)
    assert_allclose(window.units(units @ matrix), units)
    assert_allclose(window.squared_radii(units @ matrix), np.linalg.norm(units, power, 1) ** 2)
    assert_allclose(np.exp(window.log_volume), np.linalg.det(matrix) * reference.mass(kernel, 3))
    assert_allclose(window.extent, np.linalg.norm(matrix, 2 if power == 2 else 1, axis=0))
    assert window.is_product != tilted
