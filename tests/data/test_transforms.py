"""Logarithms, periods, dates and degrees, between a table's cells and a density's numbers."""

import numpy as np
import pytest
from numpy import inf
from numpy.testing import assert_allclose

from densify import DensifyError
from densify._data.schema import ColumnChoice, choose_features
from densify._data.transforms import (
    ColumnScale,
    NumberForDate,
    Transform,
    TransformChoice,
    choose_transform,
    named_times,
    with_times,
)
from densify._errors import OptionError
from densify._setting_names import naming_flags
from tests.data.tables import table_with

PLAIN, LOG, DAILY = ColumnScale(), ColumnScale(log=True), ColumnScale(period=24)
DATE, CLOCK = ColumnScale("date", date_format="dmy"), ColumnScale("clock", period=24)
TABLE = {"a": "2 5", "day": "13/01/1970 02/02/1970", "at": "06:30 18:00", "b, c": "3 9"}


def fitted(columns, features=None, missing=None, **choice):
    table = table_with(columns)
    times = named_times(table, features, None)
    schema = choose_features(
        with_times(table, times), ColumnChoice(features, (), missing), {}, True
    )
    return schema, choose_transform(schema, table, TransformChoice(**choice), times)


def test_each_column_has_its_own_scale():
    transform = Transform((LOG, PLAIN, DAILY, LOG))
    x = np.array([[2, -3, 25, 5], [0.5, 4, -1, 7]])
    z = np.column_stack([np.log([2, 0.5]), [-3, 4], [1, 23], np.log([5, 7])])
    assert_allclose(transform.forward(x), z)
    assert_allclose(transform.inverse(z), [[2, -3, 1, 5], [0.5, 4, 23, 7]])
    assert_allclose(transform.log_jacobian(x), -np.log([10, 3.5]))
    assert transform.periods.tolist() == [inf, inf, 24, inf]
    assert Transform((PLAIN, DAILY)).forward(x[:, 1:3]).tolist() == [[-3, 1], [4, 23]]
    assert Transform((LOG, PLAIN)).periods is None


def test_only_positive_values_have_a_logarithm():
    transform = Transform((LOG, PLAIN, LOG))
    x = np.array([[1.0, -1, 1], [0, 1, 1], [1, 1, -2]])
    assert transform.reaches(x).tolist() == [True, False, False]
    assert transform.forward(x).tolist() == [[0, -1, 0], [-inf, 1, 0], [0, 1, -inf]]


def test_values_a_period_apart_are_one_point():
    values = np.array([3, 27, -21, 4])
    assert DAILY.equal(values, 3).tolist() == [True, True, True, False]
    assert PLAIN.equal(values, 27).tolist() == [False, True, False, False]


@pytest.mark.parametrize(
    ("scale", "given", "value"),
    [
        (PLAIN, 2.5, 2.5),
        (CLOCK, 1e-7, 1e-7),
        (CLOCK, "8:15 pm", 20.25),
        (DATE, "01/02/1970", 31),
        (DATE, 19700201.0, 31),
        (DATE, -inf, -inf),
    ],
)
def test_a_typed_point_is_in_the_units_of_its_column(scale, given, value):
    assert scale.value(given, "--at") == value


@pytest.mark.parametrize(
    ("scale", "given", "kind", "wanted"),
    [
        (PLAIN, "1970-02-01", OptionError, "a finite number"),
        (CLOCK, "1970-02-01", OptionError, "a time"),
        (DATE, "08:15", OptionError, "a date"),
        (DATE, 2.5, NumberForDate, "a date"),
    ],
)
def test_a_point_of_another_kind_is_refused(scale, given, kind, wanted):
    with pytest.raises(OptionError, match=f"--at must be {wanted}.*, not '{given}'") as caught:
        scale.value(given, "--at")
    assert caught.type is kind


def test_values_and_scales_in_words():
    assert [scale.text(8.2500001) for scale in (LOG, DATE, CLOCK)] == [
        "8.25",
        "1970-01-09",
        "08:15",
    ]
    assert [scale.description() for scale in (PLAIN, LOG, DATE, CLOCK)] == [
        "",
        "on a log scale",
        "in days",
        "in hours with period 24",
    ]


@pytest.mark.parametrize(("exact", "day"), [(True, "1970-01-02T06:00:00"), (False, "1970-01-02")])
def test_coordinates_are_rounded_only_if_they_were_computed(exact, day):
    points = Transform((DATE, PLAIN)).coordinates(["d", "x"], np.array([[1.25, 0.1]]), exact)
    assert (points["d"][0], points["x"][0], points.columns[1].exact) == (day, 0.1, exact)


def test_scales_are_matched_to_the_features_by_name():
    features = ("at", "b", "c", "day", "a")
    schema, transform = fitted(TABLE, features, log=("B", "c"), period={"A": 24})
    assert transform == Transform((CLOCK, LOG, DATE, DAILY))
    query = table_with({"b, c": "4", "a": "30", "at": "12:15", "day": "01/02/1970"})
    assert transform.matrix(schema, query).tolist() == [[12.25, 4, 31, 30]]
    assert transform.with_date_format("mdy").matrix(schema, query)[0, 2] == 1
    assert fitted(TABLE, log=True)[1].axes == fitted(TABLE, log=("a", "a", "b, c"))[1].axes
    assert fitted(TABLE, log=True)[1].axes == (LOG, LOG)
    assert fitted(TABLE, period=24)[1].axes == (DAILY, DAILY)


def test_times_are_read_if_named_or_alone():
    table = table_with(TABLE)
    assert list(named_times(table, ["a", "AT"], None)) == [2]
    assert list(named_times(table, ["day", "at"], None, taken=[2])) == [1]
    assert list(named_times(table, None, None, taken=[0, 2, 3])) == [1]
    assert named_times(table, None, None, taken=[0, 3]) == {}
    digits = table_with({"d": "02011970 03011970"})
    assert named_times(digits, None, "%d%m%Y")[0].values.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("features", "choice", "message"),
    [
        (("day",), {"log": True}, "--log cannot take 'day', which is in days"),
        (("a",), {"log": True, "period": 7}, "--log cannot take 'a', which is with period 7"),
        (("a",), {"period": {"at": 7}}, "--period names 'at', which is not among"),
        (("a",), {"geo": True}, "--geo takes two columns"),
        (None, {"geo": True, "log": ("a",)}, "--geo cannot be used with --log"),
        (None, {"geo": True, "period": 360}, "--geo cannot be used with --period"),
        (None, {"geo": True, "point_mass": 0}, "--geo cannot be used with --point-mass"),
        (None, {"geo": True, "missing": "impute"}, "--geo cannot be used with --missing impute"),
        (("a", "at"), {"geo": True}, "'at' holds dates or times"),
    ],
)
def test_scales_that_are_refused(features, choice, message):
    with naming_flags(), pytest.raises(DensifyError, match=message):
        fitted(TABLE, features, **choice)


@pytest.mark.parametrize(
    ("lon", "lat", "message"),
    [
        (-181, 0, "'lon': -181 is no longitude"),
        (361, 0, "'lon': 361 is no longitude"),
        (0, -91, "'lat': -91 is no latitude"),
        (400, 91, "'lat': 91 is no latitude"),
    ],
)
def test_a_position_off_the_globe_is_located(lon, lat, message):
    schema, transform = fitted({"lon": "1 2", "lat": "3 5"}, geo=True)
    query = table_with({"lat": [-90, 90, lat], "lon": [-180, 360, lon]})
    with pytest.raises(DensifyError, match=f"row 3, column {message}"):
        transform.matrix(schema, query)
    assert Transform.identity(2).matrix(schema, query)[2].tolist() == [lon, lat]


def test_a_compass_point_is_a_plain_unit_off_the_globe():
    columns = {"a": "1°W 2°W", "b": "3 5"}
    schema, transform = fitted(columns)
    assert transform.matrix(schema, table_with(columns)).tolist() == [[1, 3], [2, 5]]


@pytest.mark.parametrize(
    ("cells", "for_zeros", "message"),
    [
        ("-1 1 0 0", "use a point mass", "0 has no logarithm; use a point mass"),
        ("-1 1 0 0", "", "0 has no logarithm; drop the row"),
        ("-1 1 0 -2", "use a point mass", "0 has no logarithm; drop the row"),
    ],
)
def test_the_first_fitted_value_without_a_logarithm_is_located(cells, for_zeros, message):
    columns = {"a": "1 2 0 3", "b": cells}
    (schema, transform), table = fitted(columns, log=("b",)), table_with(columns)
    x = schema.matrix(table)
    with pytest.raises(DensifyError, match=f"row 3, column 'b': {message}"):
        transform.require_positive(schema, table, x, np.arange(4) > 0, for_zeros)
