"""Dates, timestamps and clock times, as people write them."""

import datetime

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import densify
from densify._data import dates
from densify._data.columns import column_of
from densify._data.table import Table
from densify._errors import DensifyError
from densify._options import places
from tests.data.tables import said, table_with

MARCH_FIRST = 19_783  # 2024-03-01, in days since 1970-01-01


def read(*cells, date_format=None):
    return dates.times(Table(("d",), (column_of(cells),)), 0, date_format)


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("2024-03-01", 0),
        ("2024/3/1", 0),
        ("20240301", 0),
        ("202403010600", 0.25),
        ("1 Mar 2024", 0),
        ("01-MAR-24", 0),
        ("Friday, March 1st, 2024", 0),
        ("2024年3月1日", 0),
        ("Mar 2024", 0),
        ("2024-03", 0),
        ("2024-Q2", 31),
        ("29.02.2024", -1),
        ("2/29/24 6:00 PM", -0.25),
        ("2/29/2024 12:00 am", -1),
        ("03/03/2024", 2),
        ("2024-03-01T12:00:00Z", 0.5),
        ("2024-03-01 12:00:00.5", 0.5 + 0.5 / 86400),
        ("2024-03-01T12:00+06:00", 0.25),
        ("1 March 2024 04:30 -0130", 0.25),
        ("2024-03-01 06:00:00 UTC", 0.25),
        ("1 Mar 69", -20_089),
    ],
)
def test_spellings_of_a_date(text, days):
    assert_allclose(read(text) - MARCH_FIRST, days, atol=1e-9)


def test_spellings_of_a_clock_time():
    got = read("08:15", "8:15:36", "12:30 AM", "12:30pm", "3 p.m.", "24:00", "", "NA")
    assert_allclose(got, [8.25, 8.26, 0.5, 12.5, 15, 24, np.nan, np.nan])


@pytest.mark.parametrize(
    ("cells", "date_format", "days"),
    [
        (("01/03/2024", "13/03/2024"), None, [0, 12]),
        (("03/01/2024", "03/13/2024"), None, [0, 12]),
        (("01/03/2024", "02/03/2024"), "dmy", [0, 1]),
        (("01/03/2024", "02/03/2024"), "mdy", [-58, -27]),
        (("24/03/01", "24/03/02"), "ymd", [0, 1]),
        (("01032024", "2024-03-02", "03032024"), "%d%m%Y", [0, 1, 2]),
    ],
)
def test_the_order_of_day_and_month(cells, date_format, days):
    assert_allclose(read(*cells, date_format=date_format) - MARCH_FIRST, days)


def test_numbers_stay_numbers_unless_codes_say_otherwise():
    assert_allclose(read("10.2019", "11.2020"), [10.2019, 11.202])
    assert_allclose(read("$2019.5", "$2020.1"), [2019.5, 2020.1])
    assert_allclose(read(1230, 1815), [1230, 1815])
    assert_allclose(read(1230, 1815, date_format="%H%M"), [12.5, 18.25])


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (("01/02/2024", "03/04/2024"), "date_format='dmy' or date_format='mdy'"),
        (("24/03/01", "24/03/15"), "date_format='dmy' or date_format='ymd'"),
        (
            ("2024-02-28", "2024-02-29", "2024-02-30"),
            "row 3, column 'd': '2024-02-30' is not a date",
        ),
        (("13/01/2024", "14/01/2024", "01/15/2024"), "row 3"),
        (("08:15", "09:00", "25:10"), "'25:10' is not a time of day"),
        (("08:15", "09:00", "13:10 pm"), "row 3"),
    ],
)
def test_what_cannot_be_read_is_named(cells, words):
    with pytest.raises(DensifyError, match=words):
        read(*cells)


@pytest.mark.parametrize(
    ("value", "unit", "exact", "text"),
    [
        (MARCH_FIRST - 0.4, "date", False, "2024-03-01"),
        (MARCH_FIRST + 0.5, "date", True, "2024-03-01T12:00:00"),
        (MARCH_FIRST + 0.7 / 86400, "timestamp", False, "2024-03-01T00:00:01"),
        (MARCH_FIRST + 0.7 / 86400, "timestamp", True, "2024-03-01T00:00:00.700"),
        (8.25, "clock", False, "08:15"),
        (8.26, "clock", False, "08:15:36"),
        (24, "clock", False, "24:00"),
        (np.nan, "date", False, ""),
    ],
)
def test_times_are_written_as_iso(value, unit, exact, text):
    assert dates.written(np.array([value]), unit, exact) == [text]


@pytest.mark.parametrize(
    ("typed", "ends"),
    [
        ("2024-01-01:2024-12-31", ("2024-01-01", "2024-12-31")),
        ("08:00:17:30", ("08:00", "17:30")),
        ("2024-01-01T08:00:00:2024-01-02", ("2024-01-01T08:00:00", "2024-01-02")),
        ("8:17", (8, 17)),
    ],
)
def test_ends_may_be_dates_or_times(typed, ends):
    assert places.grid_axis(f"{typed}:9") == (*ends, 9)
    assert places.bounds(typed) == (ends,)
    assert places.bounds(ends) == (ends,)


def test_an_open_end_and_the_words_of_a_format():
    assert places.bounds(":2024-01-01T08:00,0:") == ((-np.inf, "2024-01-01T08:00"), (0, np.inf))
    assert places.bounds("2024-01-01T08:00:") == (("2024-01-01T08:00", np.inf),)
    assert [places.date_format(text) for text in ("DD/MM/YYYY", "mdy", "%d")] == [
        "dmy",
        "mdy",
        "%d",
    ]
    for text in ("monday", "%Q", "%d%d", "dm"):
        with pytest.raises(ValueError, match="dmy"):
            places.date_format(text)


DAYS = "day,v\n27/02/2024,1\n29/02/2024,2\n04/03/2024,3\n"
AT_MARCH_FIRST = stats.norm.pdf([3, 1, 3], scale=2).mean()


def test_a_saved_model_reads_dates_as_its_training_rows_did(cli):
    fitted = cli("parzen t.csv -c day -b 2 --at 2024-03-01 --save m", t=DAYS)
    assert fitted.column("day") == ["2024-03-01"]
    assert_allclose(fitted.numbers("density"), AT_MARCH_FIRST)
    got = cli("parzen --load m q.csv", q="day,v\n01/03/2024,1\n2024-03-01,1\n,1\n")
    assert_allclose(got.numbers("density"), [AT_MARCH_FIRST, AT_MARCH_FIRST, np.nan])
    assert got.column("day")[0] == "01/03/2024"
    other = cli("parzen --load m q.csv --date-format mdy", q="day\n03/01/2024\n")
    assert_allclose(other.numbers("density"), AT_MARCH_FIRST)


def test_a_default_grid_of_dates_steps_by_whole_days(cli):
    """The rows and three bandwidths span 18 days, from 21 February."""
    got = cli("parzen t.csv -c day -b 2 --grid 4", t=DAYS)
    assert got.column("day") == ["2024-02-21", "2024-02-27", "2024-03-04", "2024-03-10"]
    assert cli("parzen t.csv -c day -b 2 --grid 37").column("day")[1] == "2024-02-21T12:00:00"


def test_dates_are_fitted_only_when_named_or_alone(cli):
    assert cli("parzen t.csv --report summary", t=DAYS).column("column") == ["v"]
    assert cli("parzen t.csv --weights v --report summary").column("column") == ["day"]


def test_one_ambiguous_date_is_named(cli):
    assert "'03/04/2024' can be read in more" in cli("parzen t.csv -b 1", t="d\n03/04/2024\n").err


@pytest.mark.parametrize("place", ["--at 20240302.5", "--bounds 0: --grid 20240302.5:20240400:2"])
def test_eight_digits_stay_numbers_if_a_point_is_no_date(place, cli):
    got = cli(f"parzen t.csv -c n -b 1 {place}", t="n\n20240229\n20240301\n")
    assert_allclose(got.numbers("density")[0], stats.norm.pdf(1.5) / 2)
    as_dates = cli("parzen t.csv -c n -b 1 --at 20240301")
    assert_allclose(as_dates.numbers("density"), stats.norm.pdf([0, 1]).mean())
    assert cli(f"parzen t.csv -b 1 {place}", t="n\n2024-02-29\n").status == 2


@pytest.mark.parametrize("resolution", ["s", "us", "ns"])
def test_a_duration_is_seconds_and_does_not_wrap(resolution, cli):
    hours = pd.to_timedelta([1, 23, None], unit="h").as_unit(resolution)
    frame = pd.DataFrame({"wait": hours})
    expected = stats.norm.pdf(0, scale=3600) / 2
    assert_allclose(densify.fit_parzen(frame, bandwidth=3600).density([3600]), expected)
    frame.to_parquet("t.parquet")
    assert_allclose(cli("parzen t.parquet -b 3600 --at 3600").numbers("density"), expected)


@pytest.mark.parametrize(
    ("form", "date_format"),
    [
        ("%Y%m%d%H%M%S", None),
        ("%a, %d %b %Y %H:%M:%S GMT", None),
        ("%B %d, %Y %I:%M:%S %p", None),
        ("%Y %b %d %H:%M:%S %z", None),
        ("%Y/%m/%d %H:%M:%S,%f", None),
        ("%a %d.%m.%y %H:%M:%S", None),
        ("%m/%d/%Y %I:%M:%S %p %z", None),
        ("%y-%m-%d %H:%M:%S", "ymd"),
        ("%j of %Y at %H.%M.%S.%f %z", "%j of %Y at %H.%M.%S.%f %z"),
    ],
)
def test_random_moments_read_back(form, date_format, rng):
    seconds = rng.integers(0, 1.7e9, 60) + (rng.integers(0, 4, 60) / 4 if "%f" in form else 0)
    offsets = rng.choice([-570, -30, 0, 60, 345], 60) if "%z" in form else np.zeros(60)
    zones = (datetime.timezone(datetime.timedelta(minutes=float(own))) for own in offsets)
    moments = map(datetime.datetime.fromtimestamp, seconds.tolist(), zones)
    got = read(*(own.strftime(form) for own in moments), date_format=date_format)
    assert_allclose(got * 86_400, seconds, rtol=0, atol=1e-4)


@pytest.mark.parametrize(
    ("text", "unit", "date_format", "value"),
    [
        ("07.30.18.5", "clock", "%H.%M.%S.%f", 7.5 + 18.5 / 3600),
        ("07:30", "clock", "%H.%M", 7.5),
        ("7,25", "clock", None, 7.25),
        ("inf", "clock", None, None),
        ("24:01", "clock", None, None),
        ("13/02/1970", "date", "%Y%j", 43),
        ("02/13/1970", "date", None, 43),
        ("02/03/1970", "date", None, None),
        ("12/01/1970", "date", None, None),
        ("1970/02/03", "date", "dmy", 33),
        ("Q4 1970", "date", None, 273),
        ("1970M02", "date", None, 31),
        ("02.1970", "date", None, 31),
        ("02/70", "date", None, None),
        ("Mar 70", "date", None, None),
        ("1 Jan 68", "date", None, 35_794),
        ("1 Jan 970", "date", None, None),
        ("1 Jan 1970 25:00", "date", None, None),
        ("1 Jan or Feb 1970", "date", None, None),
        ("1970 to 02 and 03", "date", None, None),
        ("1970 and then 02", "date", None, None),
        ("", "date", None, None),
    ],
)
def test_one_date_or_time(text, unit, date_format, value):
    assert dates.measured(text, unit, date_format) == pytest.approx(value)


@pytest.mark.parametrize(
    ("cells", "date_format", "unit"),
    [
        ("_ _", None, "number"),
        ("_ 08:15" + " _" * 999, None, "clock"),
        ("08:15 09:00 late", None, "clock"),
        ("08:15 late", None, "number"),
        ("08:15:00 25:00:00", None, "number"),
        ("08.15 09.30", "%H.%M", "clock"),
        ("08.15 09.30", "%d.%m.%Y", "number"),
        ("09.2024 10.2024", "%m.%Y", "date"),
        ("09.2024 10.2024", None, "number"),
        ("20240309 20241399", None, "number"),
        ([20240309, 20240310], "%Y-%j", "number"),
        ("2024年3月 2024年4月", None, "date"),
        ("30.02.2024 31.02.2024", None, "date"),
    ],
)
def test_what_a_column_measures(cells, date_format, unit):
    assert dates.unit_of(table_with({"d": cells}), 0, date_format) == unit


@pytest.mark.parametrize(
    ("cells", "unit", "order"),
    [
        ("2024-03-09 _", "date", None),
        ("2024-03-09 2024-03-09T10:00", "timestamp", None),
        ("03/03/2024 04/04/2024", "date", None),
        ("12/01/2024 13/01/2024 2024-03-09", "date", "dmy"),
        ("01/12/24 02/13/24", "date", "mdy"),
        ("13/01/98 13/01/99", "date", "dmy"),
        ("13/01/23 14/01/24", "date", "dmy"),
    ],
)
def test_the_style_that_a_column_shows(cells, unit, order):
    times = dates.read_times(table_with({"d": cells}), 0, "date", None)
    assert (times.unit, times.date_format) == (unit, order)


def test_the_example_of_an_ambiguous_date_is_ambiguous():
    with pytest.raises(DensifyError, match="'03/04/2024' can be read"):
        read("01/01/2024", "03/04/2024")
    with pytest.raises(DensifyError, match=r"'11/11/01' can be read.*'ymd'"):
        read("11/11/01", "11/11/02")


def test_a_short_year_far_ahead_is_warned_of():
    told = said(read, "13/01/99", "13/01/68", "14/01/01")
    assert "'13/01/68' is read as a day in 2068; if 1968 is meant" in told
    assert said(read, "13/01/99", "13/01/2068") == said(read, "13/01/99", "14/01/24") == ""
    assert said(dates.read_times, table_with({"d": "_"}), 0, "date", None) == ""


def test_a_column_is_written_as_finely_as_its_finest_value():
    assert dates.written(np.array([1, np.nan, 1.5]), "date", exact=True) == [
        "1970-01-02T00:00:00",
        "",
        "1970-01-02T12:00:00",
    ]
    assert dates.written(np.array([-1e9, 1e9, 1.6]), "date") == [
        "0001-01-01",
        "9999-12-31",
        "1970-01-03",
    ]
    assert dates.written(np.array([1.00025 / 3600]), "clock", exact=True) == ["00:00:01.000250"]
    assert dates.written(np.array([]), "clock") == []


@pytest.mark.parametrize(
    ("cells", "is_shifted"),
    [("2024-03-09T10:00Z 2024-03-09T11:00-0330", True), ("2024-03-09T10:00-00:00", False)],
)
def test_one_offset_shifts_a_column(cells, is_shifted):
    assert dates.read_times(table_with({"d": cells}), 0, "date", None).is_shifted == is_shifted


@pytest.mark.parametrize("cells", ["12/01/2024 01/02/2024", "01/12/2024 02/01/2024"])
def test_twelve_may_be_a_day_or_a_month(cells):
    with pytest.raises(DensifyError, match="can be read in more than one way"):
        read(*cells.split())
