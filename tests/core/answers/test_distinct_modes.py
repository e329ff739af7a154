"""Which modes are distinct, and the cluster of each row."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import densify
from densify._core.answers import mean_shift


def distinct(x, **options):
    return densify.fit_parzen(x, **options).report("modes")["distinct"].tolist()


def two_humps(rng, size):
    x = rng.normal(size=size)
    x[: len(x) // 2, 0] += 5
    return x


LAWS = {
    "normal": (lambda rng, size: rng.normal(size=size), 1),
    "lognormal": (lambda rng, size: rng.lognormal(size=size), 1),
    "uniform": (lambda rng, size: rng.random(size), 1),
    "two humps": (two_humps, 2),
}


@pytest.mark.parametrize(("draw", "humps"), LAWS.values(), ids=LAWS)
@pytest.mark.parametrize(
    ("d", "runs", "bandwidth"), [(1, 20, "auto"), (1, 20, 0.08), (2, 10, "auto"), (4, 10, "auto")]
)
def test_nine_samples_in_ten_show_their_true_modes(draw, humps, d, runs, bandwidth, rng):
    n = 400 if d == 1 else 250
    found = [sum(distinct(draw(rng, (n, d)), bandwidth=bandwidth)) for _ in range(runs)]
    assert found.count(humps) >= 0.9 * runs


@pytest.mark.parametrize("d", [1, 2])
def test_a_far_heap_of_m_rows_scores_root_m(d):
    """With two modes the bound is 1.96. A weight is one row, however heavy."""
    x = np.array([[0.0] * d, [50.0] * d])
    assert distinct(x, counts=[100, 3], bandwidth=1) == [1, 0]
    assert distinct(x, counts=[100, 4], bandwidth=1) == [1, 1]
    assert distinct(x, weights=[100, 40], bandwidth=1) == [1, 0]


@pytest.mark.parametrize(("d", "tests"), [(1, 45), (2, 10)])
def test_the_bound_rises_with_the_peaks_that_could_pass_it(d, tests):
    x, enough = (
        np.arange(10.0).repeat(d).reshape(-1, d) * 50,
        int(stats.norm.isf(0.05 / tests) ** 2),
    )
    assert sum(distinct(x, counts=[enough + 1] * 10, bandwidth=1)) == 10
    assert sum(distinct(x, counts=[enough] * 10, bandwidth=1)) == 1
    assert sum(distinct(x, counts=[100, 4] + [1] * 8, bandwidth=1)) == 2


@pytest.mark.parametrize("d", [1, 2])
def test_a_dip_is_judged_by_its_standard_error(d):
    """Two heaps of m rows, 3h apart: the score is √m (a − b) / √(a₂ + b₂), from plain sums."""
    x = np.array([[0.0] * d, [3.0] + [0.0] * (d - 1)])
    peak = densify.fit_parzen(x, bandwidth=1).report("modes")["x1"].min()
    at_peak, at_saddle = stats.norm.pdf([[peak, 3 - peak], [1.5, 1.5]])
    score = (at_peak.sum() - at_saddle.sum()) / np.sqrt(at_peak @ at_peak + at_saddle @ at_saddle)
    fewest = int((1.96 / score) ** 2) + 1
    assert distinct(x, counts=[fewest] * 2, bandwidth=1) == [1, 1]
    assert distinct(x, counts=[fewest - 1] * 2, bandwidth=1) == [1, 0]


def test_a_curved_ridge_is_one_mode_though_the_chord_is_empty():
    turns = np.linspace(0, 1.5 * np.pi, 60)
    x = 10 * np.column_stack([np.cos(turns), np.sin(turns)])
    counts = 20 + np.rint(np.linspace(-3, 2.8, 60) ** 2).astype(int)
    assert distinct(x, counts=counts, bandwidth=1)[:2] == [1, 0]
    counts[27:33] = 0
    assert sum(distinct(x, counts=counts, bandwidth=1)) == 2


@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov"])
@pytest.mark.parametrize("d", [1, 2])
def test_a_ripple_joins_the_peak_across_its_saddle(d, kernel):
    x = np.zeros((4, d))
    x[:, 0] = 0, 4, 36, 40
    model = densify.fit_parzen(x, counts=[30, 2, 1, 60], bandwidth=1, kernel=kernel)
    assert model.report("modes")["distinct"].tolist() == [1, 1, 0, 0]
    assert model.report("clusters")["cluster"].tolist() == [2, 2, 1, 1]
    x[:, 0] = -3, 17, 23, 45
    assert model.report("clusters", x)["cluster"].tolist() == [2, 2, 1, 1]


def test_clusters_with_a_period_a_point_mass_and_bounds():
    hours = densify.fit_parzen([23.5, 0.5, 12], counts=[20, 20, 9], period=24, bandwidth=1)
    assert hours.report("clusters", [23, 1, 11, 37, -1])["cluster"].tolist() == [1, 1, 2, 2, 1]
    options = {"point_mass": 0, "log": True, "bandwidth": 0.2, "bounds": (None, 200)}
    claims = densify.fit_parzen([0, 1, 100], counts=[5, 9, 30], **options)
    found = claims.report("clusters", [0, 2, 90, -1, 300, np.nan])["cluster"]
    assert_allclose(found, [1, 2, 3, np.nan, np.nan, np.nan])


@pytest.mark.parametrize("d", [1, 2, 4])
def test_many_rows_give_the_clusters_of_exact_sums(d, rng, monkeypatch):
    n = 5200 if d < 4 else 400
    x = two_humps(rng, (n, d)) * ([1.5] + [1] * (d - 1))
    monkeypatch.setattr(mean_shift, "CROWD", 100)
    quick = densify.fit_parzen(x, bandwidth=0.7).report("clusters")["cluster"]
    assert quick.nunique() == 2 and np.mean((quick == quick[0]) == (x[:, 0] > 3.75)) > 0.98


@pytest.mark.parametrize("adaptive", [False, True])
def test_a_crowd_on_the_globe_gets_the_clusters_of_single_climbers(adaptive, rng, monkeypatch):
    x = two_humps(rng, (600, 2)) + np.array([177, 0])
    options = {
        "geo": True,
        "bandwidth": 70,
        "adaptive": adaptive,
        "weights": rng.uniform(1, 2, 600),
    }
    alone = densify.fit_parzen(x, **options)
    clusters, peaks = alone.report("clusters")["cluster"], alone.report("modes")
    monkeypatch.setattr(mean_shift, "CROWD", 50)
    crowd = densify.fit_parzen(x, **options)
    assert np.mean(crowd.report("clusters")["cluster"] == clusters) > 0.98
    assert np.mean((clusters == clusters[0]) == (x[:, 0] > 179.5)) > 0.97
    assert_allclose(crowd.report("modes").iloc[:2, :3], peaks.iloc[:2, :3], atol=1e-3)


TOWNS = "g,x,n\na,0,30\na,4,2\na,40,60\nb,7,5\nb,,5\n"


def test_the_command_echoes_the_rows_and_a_saved_model_agrees(cli):
    got = cli("parzen t.csv --by g --counts n -b 1 --report clusters --save m.npz", t=TOWNS)
    assert got.names == ["g", "x", "n", "cluster"]
    assert got.column("cluster") == ["2", "2", "1", "1", ""]
    assert cli("parzen --load m.npz t.csv --report clusters").out == got.out
    assert cli("parzen --load m.npz --report clusters --at 3").column("cluster") == ["2", "1"]
    assert "cannot be used with --loo" in cli("parzen t.csv --report clusters --loo").err


def test_a_table_for_people_shows_the_distinct_modes_with_their_clusters(cli):
    got = cli("parzen t.csv --by g --counts n -b 1 --report modes --format table", t=TOWNS)
    assert "1 other mode" in got.out and "distinct" not in got.out
    assert f"{32 / 92:.4f}" in got.out and f"{2 / 92:.4f}" not in got.out
