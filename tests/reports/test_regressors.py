"""`regress`: its columns, metrics and reports, against statsmodels and plain formulas."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats

import densify

LEVELS = np.array([0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95])
LINEAR = "regress t.csv -t y -c a,b -m linear"


def drawn(rng, rows):
    """y = 1 + 3a − b + N(0, 1)."""
    a, b = rng.normal(size=(2, rows))
    columns = {"a": a, "b": b, "noise": rng.normal(size=rows), "w": rng.integers(1, 5, rows)}
    return pd.DataFrame(columns | {"y": 1 + 3 * a - b + rng.normal(size=rows)}).round(5)


@pytest.fixture
def train(rng, scratch):
    table = drawn(rng, 600)
    table.to_csv("t.csv", index=False)
    return table


@pytest.fixture
def query(train, rng):
    table = drawn(rng, 300)
    table.to_csv("q.csv", index=False)
    return table


def least_squares(table):
    return sm.OLS(table.y, sm.add_constant(table[["a", "b"]])).fit()


def test_the_columns_and_their_order(train, query, cli):
    got = cli(f"{LINEAR} --query q.csv --levels 0.9,0.25 --above 2 --explain")
    added = ["predicted", "low", "high", "q_0.9", "q_0.25", "p_above", "cdf", "reason"]
    assert got.names == [*query.columns, *added]
    query.drop(columns="y").to_csv("bare.csv", index=False)
    assert cli(f"{LINEAR} --query bare.csv").names[-4:] == ["w", "predicted", "low", "high"]


def test_the_distribution_is_near_the_true_normal(train, query, cli):
    got = cli(f"{LINEAR} --query q.csv --interval 0.8 --levels 0.3 --above 2")
    assert_allclose(
        got.numbers("predicted"),
        least_squares(train).predict(sm.add_constant(query[["a", "b"]])),
        atol=1e-9,
    )
    truth = stats.norm(1 + 3 * query.a - query.b)
    expected = {"low": truth.ppf(0.1), "high": truth.ppf(0.9), "q_0.3": truth.ppf(0.3)}
    for name, values in expected.items():
        assert np.mean(abs(got.numbers(name) - values)) < 0.22
    assert np.mean(abs(got.numbers("p_above") - truth.sf(2))) < 0.03
    assert np.mean(abs(got.numbers("cdf") - truth.cdf(query.y))) < 0.06


def test_the_metrics_are_those_of_the_rows(train, query, cli):
    options = f"{LINEAR} --query q.csv --weights w --interval 0.7"
    rows = cli(f"{options} --levels {','.join(map(str, LEVELS))}")
    y, w, errors = query.y, query.w, query.y - rows.numbers("predicted")
    low, high = rows.numbers("low"), rows.numbers("high")
    misses = np.array([y - rows.numbers(f"q_{level}") for level in LEVELS]).T
    squared = np.average(errors**2, weights=w)
    expected = {
        "n": 300,
        "rmse": np.sqrt(squared),
        "mae": np.average(abs(errors), weights=w),
        "r2": 1 - squared / np.cov(y, aweights=w, ddof=0),
        "pinball": np.average(np.where(misses > 0, LEVELS, LEVELS - 1) * misses, 0, w).mean(),
        "coverage": np.average((low <= y) & (y <= high), weights=w),
        "width": np.average(high - low, weights=w),
    }
    got = cli(f"{options} --report metrics")
    assert got.names == list(expected)
    assert_allclose([got.numbers(name)[0] for name in expected], list(expected.values()))
    assert (
        f"rmse {expected['rmse']:.6g}; the 70% intervals hold {expected['coverage']:.1%}"
        in rows.err
    )

    calibration = cli(f"{options} --report calibration")
    assert_allclose(calibration.numbers("level"), LEVELS)
    assert_allclose(calibration.numbers("observed"), np.average(misses <= 0, 0, w), atol=0.015)


def test_calibration_allows_for_a_point_mass(rng, cli):
    x = rng.normal(size=1500)
    pd.DataFrame({"x": x, "y": np.maximum(rng.normal(x) - 0.5, 0)}).to_csv("z.csv", index=False)
    got = cli("regress z.csv -m knn --report calibration")
    assert_allclose(got.numbers("observed"), LEVELS, atol=0.05)


def test_leaving_one_out_gives_the_press_residuals(rng, cli):
    table = drawn(rng, 25)
    table.to_csv("t.csv", index=False)
    residuals = least_squares(table).get_influence().resid_press
    assert_allclose(cli(f"{LINEAR} --folds loo").numbers("predicted"), table.y - residuals)


def test_the_coefficients_are_those_of_statsmodels(rng, cli):
    table = drawn(rng, 12)
    table.to_csv("t.csv", index=False)
    got, peer = cli(f"{LINEAR} --report coefficients"), least_squares(table)
    assert got.column("term") == ["intercept", "a", "b"]
    expected = [peer.params, peer.bse, peer.tvalues, peer.pvalues, *peer.conf_int().T.to_numpy()]
    names = ["estimate", "se", "t", "p_value", "ci_low", "ci_high"]
    assert_allclose([got.numbers(name) for name in names], expected, rtol=1e-7)


@pytest.mark.parametrize("source", ["", "--query q.csv"])
def test_importance_is_twice_the_variance_of_each_term(source, train, query, cli):
    got = cli(f"regress t.csv -c noise,b,a -m linear --report importance {source}")
    assert got.column("column") == ["a", "b", "noise"]
    assert_allclose(got.numbers("importance"), [18, 2, 0], rtol=0.3, atol=0.03)


def test_reasons_name_what_moves_the_prediction_either_way(train, cli):
    got = cli(f"{LINEAR} --query q.csv --explain", q="a,b\n-2,1\n0.2,-3\n2,0\n")
    assert got.column("reason") == ["a;b", "b;a", "a"]


def test_rows_with_no_target_are_predicted_but_not_fitted(train, cli):
    train.assign(y=train.y.mask(train.index < 5)).to_csv("t.csv", index=False)
    got = cli(LINEAR)
    expected = least_squares(train[5:]).predict(sm.add_constant(train[["a", "b"]])[:5])
    assert_allclose(got.numbers("predicted")[:5], expected)
    assert np.isnan(got.numbers("cdf")).tolist() == [True] * 5 + [False] * 595


def test_a_dropped_row_is_blank(train, cli):
    got = cli(f"{LINEAR} --missing drop --query q.csv --explain", q="a,b\n,1\n2,0\n")
    assert (got.column("low")[0], got.column("reason")) == ("", ["", "a"])
    assert cli(f"{LINEAR} --missing drop --query q.csv", q="a,b\n,1\n").column("high") == [""]


def test_the_first_block_of_time_has_no_prediction(train, cli):
    train.assign(day=range(600)).to_csv("t.csv", index=False)
    predicted = cli(f"{LINEAR} --time day").numbers("predicted")
    assert np.isnan(predicted).tolist() == [True] * 100 + [False] * 500
    expected = least_squares(train[:100]).predict(sm.add_constant(train[["a", "b"]])[100:200])
    assert_allclose(predicted[100:200], expected)


def test_one_wild_target_gets_a_warning_but_a_long_tail_does_not(train, rng, cli):
    train.assign(y=train.y.mask(train.index == 3, 4321)).to_csv("t.csv", index=False)
    assert "line 5, column 'y': the target 4321" in cli(f"{LINEAR} -q --save m").err
    train.assign(y=rng.lognormal(0, 1.5, 600)).to_csv("t.csv", index=False)
    assert cli(f"{LINEAR} -q --save m").err == ""


def test_a_trend_over_daily_dates_is_no_row_number(train, cli):
    days = pd.date_range("2024-01-01", periods=600).astype(str)
    train.assign(day=days, y=np.arange(600) / 2).to_csv("t.csv", index=False)
    got = cli("regress t.csv -t y -c day -m linear --query q.csv -q", q="day\n2024-01-11\n")
    assert (got.err, got.numbers("predicted")[0]) == ("", pytest.approx(5))


def test_a_query_far_outside_gets_a_warning(train, query, cli):
    assert cli(f"{LINEAR} --query q.csv -q").err == ""
    for far in (40, -40):
        said = cli(f"{LINEAR} --query far.csv -q", far=f"a,b\n0,0\n0,{far}\n").err
        assert said.startswith("warning: in 1 row, 'b' is far outside the fitted range")
    with pytest.warns(densify.DensifyWarning, match="extrapolation"):
        densify.fit_regressor(train[["a"]], train.y, model="knn").predict([[99]])


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("regress iris.csv", 1, "densify classify"),
        ("classify t.csv", 1, "densify regress"),
        ("regress flat.csv", 1, "is 2 in every row"),
        ("regress two.csv", 1, "needs 3 or more"),
        ("regress t.csv --levels 0.5 --report metrics", 2, "--levels"),
        ("regress t.csv --report coefficients", 2, "-m linear"),
        ("regress t.csv --counts w", 2, "--query"),
        ("compare t.csv --regress --metric auc", 2, "rmse, mae, pinball"),
        ("compare iris.csv --metric rmse", 2, "for classifiers"),
        ("compare t.csv --regress --costs a=2", 2, "for classifiers"),
        ("compare iris.csv --interval 0.5", 2, "needs --regress"),
        ("classify iris.csv --toward setosa", 2, "needs --explain"),
        ("classify iris.csv --explain --toward rose", 2, "the classes are"),
        ("parzen iris.csv --log --by species", 2, "--log needs a value"),
    ],
)
def test_mistakes(command, status, message, train, cli):
    got = cli(command, flat="x,y\n1,2\n2,2\n3,2\n", two="x,y\n1,2\n2,3\n")
    assert (got.status, message in got.err) == (status, True), got.err


@pytest.mark.parametrize("metric", ["rmse", "mae", "pinball"])
def test_compare_ranks_by_the_metric_that_regress_reports(metric, train, cli):
    got = cli(f"compare t.csv -c a,b --regress -m baseline -m linear --metric {metric} --save m")
    assert got.column("model") == ["linear", "baseline"]
    alone = cli(f"{LINEAR} --report metrics")
    assert [got.rows[0][name] for name in alone.names] == list(alone.rows[0].values())
    assert_allclose(got.numbers("diff"), got.numbers(metric) - got.numbers(metric)[0])
    assert cli("regress --load m --report summary").column("value")[0] == "linear"


def test_the_standard_error_of_the_rmse_is_the_delta_methods(train, query, cli):
    got = cli("compare t.csv -c a,b --regress -m linear --query q.csv")
    squares = (query.y - cli(f"{LINEAR} --query q.csv").numbers("predicted")) ** 2
    assert_allclose(got.numbers("se"), stats.sem(squares) / (2 * np.sqrt(squares.mean())))


def test_reference_predictions_are_ranked_too(train, cli):
    train.assign(known=train.y + 0.5).to_csv("t.csv", index=False)
    got = cli("compare t.csv -t y --regress -m linear --truth known")
    assert (got.column("model")[0], got.numbers("mae")[0]) == ("known", pytest.approx(0.5))


def test_python_gives_the_same_distribution(train, query, cli):
    model = densify.fit_regressor(train[["a", "b"]], train.y, model="linear")
    got = cli(f"{LINEAR} --query q.csv --levels 0.2,0.6 --above 1")
    assert_allclose(
        model.quantile(query, [0.2, 0.6]).T, [got.numbers("q_0.2"), got.numbers("q_0.6")]
    )
    assert_allclose(model.cdf(query, query.y), got.numbers("cdf"), atol=1e-9)
    assert_allclose(1 - model.cdf(query, 1), got.numbers("p_above"), atol=1e-9)
    draws = model.sample(query, seed=1)
    assert stats.kstest(model.cdf(query, draws), "uniform").pvalue > 0.001
    assert draws.tolist() == model.sample(query, seed=1).tolist() != model.sample(query).tolist()
    rows = model.report("rows", query.set_axis(query.index + 7), levels=0.2, above=1)
    assert (rows.index[0], list(rows)) == (
        7,
        ["predicted", "low", "high", "q_0.2", "p_above", "cdf"],
    )


def lines_of(figure):
    return [line.get_xydata() for line in figure.axes[0].lines]


def test_the_picture_of_one_feature_has_the_fitted_line(train):
    figure = densify.fit_regressor(train[["a"]], train.y, model="linear").plot(xlabel="dose")
    x, y = max(lines_of(figure), key=len)[:, 0], np.polyfit(train.a, train.y, 1)
    assert any(
        len(own) > 2 and np.allclose(own[:, 1], np.polyval(y, own[:, 0]))
        for own in lines_of(figure)
    )
    assert (figure.axes[0].get_xlabel(), x.min()) == ("dose", pytest.approx(train.a.min()))


def test_the_picture_of_a_few_rows_has_their_densities(train):
    model = densify.fit_regressor(train[["a", "b"]], train.y, model="linear")
    curves = [own for own in lines_of(model.plot(x=[[0, 0], [1, 0]])) if len(own) > 100]
    areas = [np.trapezoid(y, x) for x, y in map(np.transpose, curves)]
    means = [np.trapezoid(x * y, x) for x, y in map(np.transpose, curves)]
    assert_allclose(areas, [1, 1], atol=0.03)
    assert_allclose(means, [1, 4], atol=0.25)


@pytest.mark.parametrize(
    ("options", "title"),
    [
        ("", "Predicted and observed y"),
        ("--query q.csv", "Predicted and observed y"),
        ("--query bare.csv", "Predicted y"),
        ("--report metrics", "Predicted and observed y"),
        ("--report calibration", "Calibration"),
        ("--report importance", "Permutation importance"),
        ("--report coefficients", "Coefficients"),
        ("--l2 auto --report tuning", "Tuning"),
    ],
)
def test_each_report_has_its_picture(options, title, train, query, cli):
    query.drop(columns="y").to_csv("bare.csv", index=False)
    assert cli(f"{LINEAR} {options} --plot -q").err.lstrip().startswith(title)


def test_a_categorys_coefficient_names_its_reference_level(cli):
    got = cli("regress t.csv -m linear --report coefficients", t="g,y\np,1\np,2\np,3\nq,7\nq,9\n")
    assert got.column("reference") == ["", "p"]
    assert_allclose(got.numbers("estimate"), [2, 6])
    got = cli("regress t.csv -m linear --report coefficients", t="x,y\n1,1\n1,2\n1,4\n")
    assert "coefficients need --model linear; there are none" in got.err


def test_the_chance_of_exceeding_zero_is_given_and_levels_are_never_rounded(cli):
    table = "x,y\n" + "".join(f"{n / 7},{n % 5 + 90}\n" for n in range(10))
    assert_allclose(cli("regress t.csv -m baseline --above 0", t=table).numbers("p_above"), 1)
    got = cli("regress t.csv -m baseline --report calibration --precision 1")
    assert_allclose(got.numbers("level"), LEVELS)
