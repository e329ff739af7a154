"""Where the densities change method with the size of the data, both sides agree."""

import numpy as np
import pandas as pd
import pytest

import densify
from densify._core.answers import mean_shift, transformed
from densify._core.densities import parzen
from densify._models.densities import advice, scoring


def two_groups(rng, d, n=300):
    x = rng.normal(size=(n, d)) + np.where(rng.random((n, 1)) < 0.3, 0, 6)
    roles = {"g": rng.choice(["a", "b"], n), "w": rng.uniform(1, 2, n), "c": rng.integers(1, 3, n)}
    return pd.DataFrame(x, columns=list("xyzt"[:d])).assign(**roles)


@pytest.mark.parametrize(
    ("module", "limit", "value", "d", "report", "options", "rtol"),
    [
        (scoring, "ROWS_IN_A_BATCH", 7, 2, "rows", {"grid": 9, "band": 0.9}, 1e-10),
        (scoring, "ROWS_IN_A_BATCH", 7, 2, "clusters", {"grid": 6}, 0),
        (parzen, "PAIRS_WORTH_PRUNING", 0, 2, "rows", {"loo": True, "lowest": 4}, 1e-10),
        (transformed, "MOST_ROWS_AS_NODES", 0, 1, "modes", {}, 1e-5),
        (transformed, "NODES_WANTED", 1, 1, "modes", {}, 1e-5),
        (transformed, "NODES_WANTED", 1, 1, "regions", {}, 1e-5),
        (mean_shift, "CROWD", 0, 2, "clusters", {}, 0),
        (mean_shift, "MOST_QUICK_COLUMNS", 4, 4, "clusters", {}, 0),
        (mean_shift, "MOST_QUICK_COLUMNS", 1, 2, "modes", {}, 1e-4),
        (mean_shift, "PAIRS_IN_A_TILE", 1, 4, "clusters", {}, 0),
    ],
    ids=lambda part: part if isinstance(part, str) else "",
)
def test_a_report_is_the_same_on_both_sides(
    module, limit, value, d, report, options, rtol, rng, monkeypatch
):
    table = two_groups(rng, d)

    def answer():
        model = densify.fit_parzen(table, by="g", weights="w", counts="c", bandwidth=0.8)
        return model.report(report, **options)

    usual = answer()
    monkeypatch.setattr(module, limit, value)
    pd.testing.assert_frame_equal(answer(), usual, rtol=rtol, atol=1e-6 * rtol)


@pytest.mark.parametrize("geo", [False, True])
def test_answers_from_a_grid_are_those_of_exact_sums(geo, rng):
    table = two_groups(rng, 2, 5100).drop(columns="g")
    options = {"weights": "w", "counts": "c", "bandwidth": 90 if geo else 0.8, "geo": geo}
    quick = densify.fit_parzen(table, **options)
    exact = densify.fit_parzen(table, tolerance=0, **options)
    peaks = quick.report("modes").query("distinct == 1")
    assert len(peaks) == 2
    near = peaks[["x", "y"]].values[:, None] + [[0, 0], [0.1, 0], [-0.1, 0], [0, 0.1], [0, -0.1]]
    heights = exact.density(near.reshape(-1, 2)).reshape(2, -1)
    np.testing.assert_allclose(peaks["density"], heights.max(axis=1), 1e-4)
    [(_, edge, _)] = quick.report("regions", levels=0.8).values
    assert np.mean(exact.density(exact.sample(2000)) >= edge) == pytest.approx(0.8, abs=0.03)


def test_draws_in_batches_follow_the_same_law(monkeypatch):
    monkeypatch.setattr(scoring, "ROWS_IN_A_BATCH", 300)
    drawn = densify.fit_parzen([0, 50], weights=[1, 3], bandwidth=1).sample(1000)
    assert len(np.unique(drawn)) == 1000 and np.mean(drawn > 25) == pytest.approx(0.75, abs=0.04)


@pytest.mark.parametrize("most", [100, 10_000])
def test_advice_from_some_of_the_rows_is_that_from_all(most, rng, monkeypatch):
    monkeypatch.setattr(advice, "MOST_ROWS_EXAMINED", most)
    x = np.where(rng.random(2000) < 0.4, 0, rng.normal(9, 1, 2000))
    with pytest.warns(densify.DensifyWarning, match="point_mass=0"):
        densify.fit_parzen(x, bandwidth=1)
