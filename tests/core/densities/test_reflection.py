"""Folding into bounds and periods, and the images of a point, against those written out."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from densify._core.densities.reflection import Box, Domain

INF = np.inf
# Two bounds, none, a low one, a period and a high one
BOX = Box(np.array([2, -INF, 1, -INF, -INF]), np.array([5, INF, INF, INF, 4]))
DOMAIN = Domain.of(5, BOX, np.array([INF, INF, INF, 3, INF]))


def every_image(point):
    """The places and the signs of the point and of its images."""
    a, b, c, d, e = point
    turns = range(-3, 4)
    axes = [
        [(a + 6 * turn, 1) for turn in turns] + [(4 - a + 6 * turn, -1) for turn in turns],
        [(b, 1)],
        [(c, 1), (2 - c, -1)],
        [(d + 3 * turn, 1) for turn in turns],
        [(e, 1), (8 - e, -1)],
    ]
    images = np.array(list(itertools.product(*axes)))
    return images[..., 0], images[..., 1].prod(axis=1)


def inside(rng, n):
    return rng.uniform([2, -9, 1, 0, 1], [5, 9, 4, 3, 4], (n, 5))


def test_every_image_folds_back_onto_its_point(rng):
    [point] = inside(rng, 1)
    places, _ = every_image(point)
    given = places.copy()
    assert_allclose(DOMAIN.fold(places), np.tile(point, (len(places), 1)))
    assert_allclose(DOMAIN.wrap(places), np.where(DOMAIN.wraps, point, places))
    assert_array_equal(places, given)
    is_held = np.isclose(places, point)[:, ~DOMAIN.wraps].all(axis=1)
    assert_array_equal(DOMAIN.holds(places), is_held)
    assert_array_equal(BOX.holds(places), is_held)


def test_the_faces_are_inside_and_rounding_leaves_nothing_outside():
    faces = np.array([[2, 0, 1, 0, 4], [5, 0, 1, 3, 4.0]])
    assert BOX.holds(faces).all() and DOMAIN.holds(faces).all()
    narrow = Domain.of(1, Box(np.array([0.1]), np.array([0.7])), None)
    assert narrow.fold(np.array([[0.1]])) >= 0.1


@pytest.mark.parametrize("spherical", [False, True])
def test_the_images_are_those_within_reach_of_the_domain(spherical, rng):
    x, reach = inside(rng, 6), rng.uniform(0.3, 8, (6, 5))
    owner, places, signs = DOMAIN.images(x, reach, spherical)
    for number, point in enumerate(x):
        images, their_signs = every_image(point)
        beyond = np.abs(images - np.clip(images, DOMAIN.low, DOMAIN.high)) / reach[number]
        lengths = np.linalg.norm(beyond, 2 if spherical else INF, axis=1)
        expected = np.c_[images, their_signs][(lengths > 0) & (lengths <= 1)]
        got = np.c_[places, signs][owner == number]
        assert_allclose(sorted(got.round(9).tolist()), sorted(expected.round(9).tolist()))
        if not spherical:
            assert DOMAIN.image_counts(x, reach)[number] == 1 + len(expected)
