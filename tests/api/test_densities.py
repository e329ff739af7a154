"""A Density in Python."""

import inspect
import pickle
from datetime import date

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import densify
from densify._feedback import collected_warnings
from densify._models.densities.model import DENSITIES
from densify._options.catalogue.densities import TRANSFORM_SETTINGS

FRAME = pd.DataFrame({"x": [0.0, 1, 10, 12], "g": ["a", "a", "b", "b"]})


@pytest.mark.parametrize(
    ("function", "name"), [(densify.fit_parzen, "parzen"), (densify.fit_knn_density, "knn-density")]
)
def test_every_setting_is_a_keyword_with_its_default(function, name):
    defaults = {key: own.default for key, own in inspect.signature(function).parameters.items()}
    assert [own.name for own in DENSITIES[name] if defaults[own.name] != own.default] == []
    if name == "parzen":
        assert {own.name for own in TRANSFORM_SETTINGS} <= set(defaults)


def test_the_repr_says_what_was_fitted():
    model = densify.fit_parzen([0, 1, 2, 4], bandwidth=0.5, log=True, point_mass=0)
    assert repr(model) == (
        "<Density: parzen on 'x1' on a log scale; 4 rows, gaussian kernel, bandwidth 0.5 (given), "
        "point mass of 25.0% at 0>"
    )
    grouped = densify.fit_knn_density(FRAME, by="g", k=1)
    assert repr(grouped) == "<Density: knn-density on 'x'; 4 rows in 2 groups by 'g'>"


def test_one_row_on_a_log_scale_is_a_lognormal():
    model, law = densify.fit_parzen([2], bandwidth=0.5, log=True), stats.lognorm(0.5, scale=2)
    assert_allclose(model.density([-1, 0, 3]), law.pdf([-1, 0, 3]))
    assert_allclose(model.cdf([-1, 3]), law.cdf([-1, 3]))
    assert_allclose(model.quantile([0.1, 0.9]), law.ppf([0.1, 0.9]))
    assert model.quantile(0.5) == pytest.approx(2)
    assert np.ndim(model.quantile(0.5)) == 0
    assert stats.kstest(model.sample(2000, seed=1), law.cdf).pvalue > 0.01
    assert_allclose(model.report("quantiles", levels=0.9).value, law.ppf(0.9))
    assert_allclose(model.report("modes").x1, 2 * np.exp(-0.25), rtol=1e-6)


def test_draws_have_the_shape_of_the_rows_and_follow_the_seed():
    model = densify.fit_parzen(np.eye(3), bandwidth=1)
    assert (type(model.sample(5)), model.sample(5).shape) == (np.ndarray, (5, 3))
    assert_array_equal(model.sample(5, seed=1), model.sample(5, seed=1))
    assert not np.any(model.sample(5, seed=1) == model.sample(5, seed=2))


@pytest.mark.parametrize("by", ["g", FRAME.g.to_numpy()])
def test_groups(by):
    model = densify.fit_parzen(FRAME if isinstance(by, str) else FRAME.x, by=by, bandwidth=1)
    assert_allclose(model.cdf([0.5, 11], by=["a", "b"]), 0.5)
    assert_allclose(model.density([11], by="b"), stats.norm.pdf(1))
    assert_allclose(model.leave_one_out(), stats.norm.logpdf([1, 1, 2, 2]))
    assert_allclose(model.quantile(0.5).value, [0.5, 11])
    drawn = model.sample(500)
    assert_allclose(drawn.groupby(drawn.columns[0]).x.mean(), [0.5, 11], atol=0.2)


def test_the_rows_report_scores_a_query_a_grid_or_the_fitted_rows():
    model = densify.fit_parzen(FRAME, by="g", bandwidth=1)
    lowest = model.report("rows", loo=True, lowest=1)
    assert list(lowest.iloc[0][:2]) == ["b", 10]
    assert_allclose(lowest.density, stats.norm.pdf(2))
    grid = model.report("rows", grid="0:1:3", cdf=True)
    assert list(grid.g) == ["a"] * 3 + ["b"] * 3
    assert grid.cdf[1] == pytest.approx(0.5)
    query = model.report("rows", FRAME[:1], band=0.9)
    assert list(query.columns[-2:]) == ["density_low", "density_high"]
    assert query.density_low[0] < stats.norm.pdf([0, 1]).mean() < query.density_high[0]


def test_dates_go_in_and_come_out_as_dates():
    days = pd.Series(pd.to_datetime(["2024-03-01", "2024-03-05"]), name="day")
    model = densify.fit_parzen(days, bandwidth=2)
    assert_allclose(model.density([date(2024, 3, 3)]), stats.norm.pdf(2, scale=2))
    assert model.quantile(0.5) == np.datetime64("2024-03-03")
    bounded = densify.fit_parzen(days, bandwidth=2, bounds=(days[0], None))
    assert bounded.sample(200).min() == np.datetime64("2024-03-01")


def test_a_used_density_pickles_with_its_rows():
    model = densify.fit_parzen([1, 2, 4], bandwidth=1, log=True)
    expected = model.leave_one_out()
    assert_array_equal(pickle.loads(pickle.dumps(model)).leave_one_out(), expected)


def test_a_warning_names_keywords_and_the_callers_line():
    with pytest.warns(densify.DensifyWarning, match="use point_mass=0") as caught:
        densify.fit_parzen(np.r_[np.zeros(50), np.arange(50)])
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: densify.fit_knn_density([1, 2, 3]).cdf([1]), "does not integrate to 1"),
        (lambda: densify.fit_knn_density([1, 2, 3]).sample(1), "use fit_parzen"),
        (lambda: densify.fit_knn_density([1, 2, 3]).quantile(0.5), "gives no quantiles"),
        (lambda: densify.fit_parzen(np.eye(2)).quantile(0.5), "one column"),
        (lambda: densify.fit_parzen(np.eye(2)).cdf(np.eye(2)), "one column"),
        (lambda: densify.fit_parzen([1, 2]).density([1], by="a"), "no groups"),
        (lambda: densify.fit_parzen(FRAME, by="g").density([1]), "give by="),
        (lambda: densify.fit_parzen(FRAME, by="g").density(FRAME, by="a"), "its own column"),
        (lambda: densify.fit_parzen([1, 2]).report("modes", [1]), "cannot be used with x"),
        (lambda: densify.fit_parzen([1, 2]).report("rows", [1], loo=True), "only a fitted row"),
        (lambda: densify.fit_parzen([1, 2], alpha=1, bandwidth="sj"), "alpha= sets bandwidth"),
        (lambda: densify.fit_parzen([0, 0], point_mass=0), "none is left"),
    ],
)
def test_refusals(call, words):
    with pytest.raises(densify.DensifyError, match=words):
        call()


def test_a_loaded_density_has_no_rows_to_leave_out(tmp_path):
    densify.fit_parzen([1, 2]).save(tmp_path / "m")
    with pytest.raises(densify.DensifyError, match="loaded"):
        densify.load(tmp_path / "m").leave_one_out()


def test_plot_draws_the_density_or_the_cdf_under_the_given_captions():
    model = densify.fit_parzen([10.0], bandwidth=2)
    for cdf, law in ((False, stats.norm(10, 2).pdf), (True, stats.norm(10, 2).cdf)):
        [axes] = model.plot(cdf=cdf, xlabel="depth", grid="5:15:50").axes
        x, y = max((line.get_data() for line in axes.lines), key=lambda data: len(data[0]))
        np.testing.assert_allclose(y, law(x), atol=1e-6)
        assert axes.get_xlabel() == "depth" and axes.get_xlim() == (5, 15)
    marked = model.plot("quantiles", levels=0.25)
    assert any("25%" in text.get_text() for text in marked.findobj(Text))


def test_the_repr_counts_columns_that_are_too_many_to_name():
    named, counted = (repr(densify.fit_parzen(np.eye(d), bandwidth=1)) for d in (8, 9))
    assert "'x7', 'x8'; 8 rows" in named and "on 9 columns; 9 rows" in counted


SITES = pd.DataFrame({"x": [0.0, 10, 20, 30], "g": [*"aabb"], "h": [*"abab"]})


@pytest.mark.parametrize("names", [["g", "h"], ("g", "h")])
def test_groups_by_several_columns_take_a_tuple_or_a_table_of_labels(names):
    model = densify.fit_parzen(SITES, by=names, bandwidth=1)
    assert_allclose(model.cdf([10, 11], by=("a", "b")), stats.norm.cdf([0, 1]))
    labels = [("b", "a"), ("a", "b"), ("b", "b")]
    assert_allclose(model.cdf([20, 11, 32], by=labels), stats.norm.cdf([0, 1, 2]))
    assert_allclose(model.cdf(SITES.x, by=SITES[["g", "h"]]), 0.5)


@pytest.mark.parametrize(
    ("query", "labels", "words"),
    [
        (SITES[["x", "g"]], None, "the data has no column 'h' for its group"),
        (SITES[["x"]], None, "the data has no column 'g' for its group"),
        (SITES[["x", "h"]], ("a", "b"), "the data has its own column 'h'"),
        (SITES[["x"]], "a", "by= needs a label for each of 'g', 'h'"),
        (SITES[["x"]], ("a", "b", "a"), "by= needs a label for each of 'g', 'h'"),
    ],
)
def test_a_query_needs_each_column_of_its_groups_once(query, labels, words):
    with pytest.raises(densify.DensifyError, match=words):
        densify.fit_parzen(SITES, by=["g", "h"], bandwidth=1).density(query, by=labels)


def test_groups_given_apart_are_named_by_in_the_results():
    model = densify.fit_parzen(FRAME[["x"]], by=FRAME.g, bandwidth=1)
    quantiles = model.quantile([0.5, 0.9])
    assert (list(quantiles.by), list(quantiles.level)) == ([*"aabb"], [0.5, 0.9] * 2)
    assert_allclose(model.log_density([11], by="b"), stats.norm.logpdf(1))


def test_draws_of_groups_follow_the_seed():
    model = densify.fit_parzen(FRAME, by="g", bandwidth=1)
    first, again, other = (model.sample(3, seed=seed).x for seed in (1, 1, 2))
    assert len(first) == 6 and (first == again).all() and (first != other).all()


@pytest.mark.parametrize("moment", ["2024-03-01", "2024-03-01T08:15:00"])
def test_draws_of_dates_are_an_array_alone_and_a_frame_beside_numbers(moment):
    table = pd.DataFrame({"when": [moment], "x": [5.0]})
    alone = densify.fit_parzen(table, columns="when", bandwidth=1e-9).sample(2)
    assert_array_equal(alone, np.array([moment] * 2, "datetime64"), strict=True)
    both = densify.fit_parzen(table, columns="when,x", bandwidth=1e-9).sample(2)
    assert list(pd.to_datetime(both.when)) == [pd.Timestamp(moment)] * 2
    assert_allclose(both.x, 5)


def test_only_the_cdf_warns_of_ties_and_only_where_they_are():
    model = densify.fit_parzen(np.repeat([1, 2, 3], 40), bandwidth=0.2)
    with pytest.warns(densify.DensifyWarning, match="67% of the rows have 'x1' at most 2"):
        model.cdf([2])
    with collected_warnings() as heard:
        model.cdf([2.5])
        model.density([2])
    assert heard == []


def test_geojson_gives_a_point_for_each_mode():
    (mode,) = densify.fit_parzen([[3, 4]], bandwidth=1).geojson("modes")["features"]
    assert mode["geometry"] == {"type": "Point", "coordinates": pytest.approx([3, 4])}


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda model: model.report("summary", [1]), "the summary report takes no rows to score"),
        (lambda model: model.report("metrics"), "rows.*quantiles.*summary"),
        (lambda model: model.geojson(), "two columns"),
        (lambda model: model.sample(0), "n= must be"),
        (lambda model: model.sample(1, seed=-1), "seed= must be"),
        (lambda model: model.quantile(1.5), "levels="),
        (lambda _: densify.fit_parzen([1, 2], seed=-1), "seed= must be"),
        (lambda _: densify.fit_knn_density([1, 2], seed=-1), "seed= must be"),
        (lambda _: densify.fit_parzen([1, -2], bounds=(0, None)), "row 2"),
    ],
)
def test_bad_requests(call, words):
    with pytest.raises(densify.DensifyError, match=words):
        call(densify.fit_parzen([1, 2], bandwidth=1))
