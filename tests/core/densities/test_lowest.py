"""The least likely queries by pruning are those that scoring every query gives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from densify._core.densities import parzen
from densify._core.densities.folded import FoldedSums
from densify._core.densities.parzen import ParzenDensity
from densify._core.densities.reflection import Box
from densify._core.kernels import Window
from densify._core.sums import exact
from densify._core.sums.sources import NO_ROW, Sources
from tests.reference import log_parzen

N, D = 1500, 5


@pytest.fixture(autouse=True)
def _small_tables_are_pruned(monkeypatch):
    monkeypatch.setattr(parzen, "PAIRS_WORTH_PRUNING", 0)
    monkeypatch.setattr(exact, "LEAF_ROWS", 24)
    monkeypatch.setattr(exact, "SAMPLE_ROWS_A_LEAF", 4)


def density(x, h=0.5, kernel="gaussian", weights=None, **more):
    weights = np.ones(len(x)) if weights is None else weights
    return ParzenDensity(x, weights, Window(kernel, np.full(x.shape[1], h)), 1e-4, **more)


def assert_lowest(model, x, count, leave_out=None, offsets=None, ceiling=np.inf):
    everything = model.log_density(x, leave_out)
    scores = everything if offsets is None else everything + offsets
    expected = np.argsort(scores, kind="stable")[:count]
    expected = expected[scores[expected] <= ceiling]
    found, log_density = model.lowest(x, count, leave_out, offsets, ceiling)
    # Two rows with no neighbour but each other tie, up to rounding.
    assert_array_equal(np.sort(found), np.sort(expected))
    assert_allclose(scores[found], scores[expected], rtol=1e-11)
    assert_allclose(log_density, everything[found], rtol=1e-11)
    assert np.all(np.diff(found[np.isinf(log_density)]) > 0)


def test_against_the_plain_formula(rng):
    x, own = rng.normal(size=(600, D)), np.arange(600)
    expected = log_parzen(x, x, 0.5, left_out=own)
    found, log_density = density(x).lowest(x, 10, own)
    assert_array_equal(found, np.argsort(expected)[:10])
    assert_allclose(log_density, np.sort(expected)[:10])


OPTIONS = {
    "weights": lambda rng: {"weights": rng.random(N) ** 4},
    "counts": lambda rng: dict.fromkeys(["weights", "counts"], rng.integers(1, 3, N) * 1.0),
    "stretch": lambda rng: {"stretch": rng.uniform(0.5, 2, N)},
    "bounds": lambda rng: {"bounds": Box(np.zeros(D), np.full(D, np.inf))},
    "a period": lambda rng: {"periods": np.r_[1.5, np.full(D - 1, np.inf)]},
    "many at 0": lambda rng: {"kernel": "epanechnikov", "h": 0.6},
    "a few at 0": lambda rng: {"kernel": "biweight", "h": 2.0},
    "exponential": lambda rng: {"kernel": "exponential", "h": 0.2},
}


@pytest.mark.parametrize("options", OPTIONS)
def test_own_rows_and_queries(options, rng):
    x, queries = np.abs(rng.normal(size=(N, D))), rng.normal(1.7, 0.7, (500, D))
    model = density(x, **OPTIONS[options](rng))
    assert_lowest(model, x, 200, np.arange(N))
    assert_lowest(model, queries, 40)


def test_offsets_and_a_ceiling(rng):
    x, offsets, own = rng.normal(size=(N, D)), rng.normal(0, 3, N), np.arange(N)
    assert_lowest(density(x), x, 20, own, offsets)
    assert_lowest(density(x), x, 500, own, offsets, ceiling=-14.0)
    assert_lowest(density(x), x, 20, own, offsets, ceiling=-1000.0)
    assert_lowest(density(x), x[:300], 1000)


def test_far_values_and_columns_of_ties(rng):
    x = rng.normal(size=(N, D))
    x[:, :3] = rng.random((N, 3)) < 0.05
    x[::300, 4] = [1e30, -999999, 1e12, 4e3, -1e15]
    assert_lowest(density(x), x, 30, np.arange(N))


def test_most_rows_are_never_scored(rng, monkeypatch):
    scored, log_sums = [], FoldedSums.log_sums
    monkeypatch.setattr(
        FoldedSums, "log_sums", lambda sums, x, own: scored.append(len(x)) or log_sums(sums, x, own)
    )
    x = rng.normal(size=(6000, D))
    density(x).lowest(x, 10, np.arange(6000))
    assert 10 <= sum(scored) < 500


def test_a_partial_sum_keeps_the_other_copies_of_a_row_that_is_left_out(rng):
    """Rows this far apart are reached only by their own copies, so the bound is the whole sum."""
    x, copies = 100 * rng.normal(size=(200, D)), rng.integers(2, 6, 200).astype(float)
    sources = Sources(Window("gaussian", np.ones(D)), x, copies / 5, counts=copies)
    sums = exact.LowerBoundSums(sources)
    whole, less_one = (sums.log_sums(x, own, 0) for own in (np.full(200, NO_ROW), np.arange(200)))
    assert_allclose(np.exp(less_one - whole), (copies - 1) / copies)
