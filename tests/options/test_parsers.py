"""What each kind of option takes, typed or from Python, and what it refuses."""

import datetime
from fractions import Fraction
from math import inf, nan

import numpy as np
import pytest

from densify._options import parsers, places
from densify._options.catalogue import densities, drift, general, outliers

WHOLE = parsers.whole(2, 9)
WORD = parsers.choice("naive-bayes", "log_loss")
WHOLE_OR_AUTO = parsers.either(WHOLE, general.AUTO)
NUMBERS = parsers.several(parsers.number)
COSTS = parsers.by_class(parsers.positive)
MISSING_IN_MONITOR = outliers.COLUMN_CHOICE[-1].parse


@pytest.mark.parametrize(
    ("parse", "given", "expected"),
    [
        (parsers.number, " -2.5e3", -2500.0),
        (parsers.number, np.float32(0.1), 0.1),
        (parsers.number, Fraction(1, 4), 0.25),
        (parsers.number, "-1e100", -1e100),
        (parsers.positive, "1e-100", 1e-100),
        (parsers.non_negative, "0", 0.0),
        (parsers.non_negative, "7", 7.0),
        *((parsers.fraction, str(value), value) for value in (0.0, 0.3, 1.0)),
        *((parsers.below_one, str(value), value) for value in (0.0, 0.999)),
        *((drift.MIN_DISTANCE.parse, str(value), value) for value in (0.0, 0.3, 1.0)),
        (densities.share, "0.999", 0.999),
        (WHOLE, "2", 2),
        (WHOLE, 9.0, 9),
        (parsers.whole(0), "1e15", 10**15),
        (WORD, " Naive_Bayes ", "naive-bayes"),
        (WORD, "log-loss", "log_loss"),
        (WHOLE_OR_AUTO, "3", 3),
        (WHOLE_OR_AUTO, "AUTO", "auto"),
        (general.DISTANCE.parse, "Manhattan", "manhattan"),
        (MISSING_IN_MONITOR, "error", "error"),
        (general.NAMES, " a b, c", ("a b", "c")),
        (general.NAMES, ["a,b", 7], ("a,b", "7")),
        (NUMBERS, "3,1.5", (3.0, 1.5)),
        (NUMBERS, np.array([3, 1.5]), (3.0, 1.5)),
        (NUMBERS, np.array(3), (3.0,)),
        (NUMBERS, 3, (3.0,)),
        *((parsers.switch, given, True) for given in (True, "yes", "TRUE")),
        *((parsers.switch, given, False) for given in (False, "no", "false")),
        (parsers.bounds, "-1:2,:5,3:,:", ((-1.0, 2.0), (-inf, 5.0), (3.0, inf), (-inf, inf))),
        (parsers.bounds, "-inf:inf", ((-inf, inf),)),
        (parsers.bounds, (0, None), ((0.0, inf),)),
        (parsers.bounds, [(-inf, 1), "2:3"], ((-inf, 1.0), (2.0, 3.0))),
        (parsers.grid_axis, 2, (None, None, 2)),
        (parsers.grid_axis, "-1:4:2", (-1.0, 4.0, 2)),
        (parsers.grid_axis, "4:4:1", (4.0, 4.0, 1)),
        (parsers.label, 1.0, "1"),
        (parsers.label, np.float32(0.1), "0.1"),
        (parsers.label, 2**60 + 1, "1152921504606846977"),
        (parsers.label, True, "True"),
        (parsers.label, " 1.0 ", "1.0"),
        (COSTS, "No=1, Yes=10", {"No": 1.0, "Yes": 10.0}),
        (COSTS, "a,b=2,<=50K=3", {"a,b": 2.0, "<=50K": 3.0}),
        (COSTS, {1.0: 2, "b": "3"}, {"1": 2.0, "b": 3.0}),
        (places.place, "2.5", 2.5),
        (places.place, " 8:15 pm ", "8:15 pm"),
        (places.place, "2024-Q3", "2024-Q3"),
        (places.place, datetime.date(2024, 3, 9), "2024-03-09"),
        (places.place, datetime.time(8, 15), "08:15:00"),
        (places.place, np.datetime64("2024-03-09"), "2024-03-09"),
        (places.bounds, ":08:00:30", ((-inf, "08:00:30"),)),
        (places.bounds, "08:00:30:", (("08:00:30", inf),)),
        (places.bounds, "2024-01-01:2024-01-02T08:00:30", (("2024-01-01", "2024-01-02T08:00:30"),)),
        (places.bounds, [(None, "08:00"), ("09:00", None)], ((-inf, "08:00"), ("09:00", inf))),
        (places.bounds, [(3, "08:00"), (1, 2)], ((3.0, "08:00"), (1.0, 2.0))),
        (places.grid_axis, "3:2024-01-01:5", (3.0, "2024-01-01", 5)),
        (places.grid_axis, "2024-01-01:3:5", ("2024-01-01", 3.0, 5)),
        (places.all_or_names, True, True),
        (places.all_or_names, False, False),
        (places.all_or_names, "a, b", ("a", "b")),
        (places.periods, "24", 24.0),
        (places.periods, "hour=24,angle=360", {"hour": 24.0, "angle": 360.0}),
        (places.date_format, "YYYY-MM-DD hh:mm", "ymd"),
        (places.date_format, "%d%% of %B", "%d%% of %B"),
    ],
)
def test_values_that_are_taken(parse, given, expected):
    assert repr(parse(given)) == repr(expected)  # The types must agree too.


@pytest.mark.parametrize(
    ("parse", "wanted", "refused"),
    [
        (parsers.number, "a finite number", ["x", "", None, True, nan, "-inf", 10**400, [1]]),
        (parsers.number, "within", ["2e100", "-2e100"]),
        (parsers.positive, "above 0", [0, -1, "1e-101", "x"]),
        (parsers.non_negative, "0 or more", [-0.1, "1e-101"]),
        (parsers.fraction, "from 0 to 1", [-0.1, 1.1, "1e-101"]),
        (parsers.below_one, "from 0 up to 1", [-0.1, 1]),
        (densities.share, "above 0 and below 1", [0, 1, "5%", "1e-101"]),
        (drift.MIN_DISTANCE.parse, "from 0 to 1", [-0.1, 1.1, "5%"]),
        (WHOLE, "^a whole number from 2 to 9$", [1, 10, 2.5, "x"]),
        (parsers.whole(0), "from 0 to 1e15$", [-1, "2e15"]),
        (WORD, "^one of naive-bayes, log_loss$", ["naive", ""]),
        (WHOLE_OR_AUTO, "^a whole number from 2 to 9, or auto$", ["1", "automatic"]),
        (general.DISTANCE.parse, "volume of a ball", ["cosine", " Cosine"]),
        (MISSING_IN_MONITOR, "drop or error", ["impute"]),
        (NUMBERS, "a finite number", ["1,,2", [], ""]),
        (parsers.switch, "true, false", ["maybe"]),
        (parsers.bounds, "LO below HI", ["2:1", "1:1", "1", "1:2:3", "a:b", "inf:", (1, 2, 3), 5]),
        (places.bounds, "LO below HI", ["2:1", "08:00:,2:1", "2024-01-01", "a:b", 5]),
        (parsers.grid_axis, "at least 2", ["1", "0:1:1", "1:0:5", "1:0:1", "1:1:2", "0:5", ":1:5"]),
        (places.grid_axis, "at least 2", ["1:0:5", "08:00:09:00:1", "2024-01-01:5", "a:b:5"]),
        (COSTS, "each value a number above 0", ["a=0", {"a": -1}]),
        (COSTS, "a label once each", ["a=1,a=2", "a", "a=1,b", "", {}, {1: 2, "1": 3}]),
        (places.place, "a finite number, a date or a time", ["noon", "inf", None]),
        (places.periods, "COLUMN=PERIOD", ["0", "hour=0", "hour"]),
        (places.date_format, "or codes", ["dd/mm/yyyy noon", "%d%m%y%s"]),
        (places.date_format, "dmy, mdy", ["ydm", "%d%m%y%y", "%d%Q", "day/month/year", ""]),
    ],
)
def test_a_refusal_says_what_is_wanted(parse, wanted, refused):
    for given in refused:
        with pytest.raises(ValueError, match=wanted):
            parse(given)


def test_the_text_of_a_number_is_the_shortest_that_reads_back():
    values = [3.0, 30, 0.1 + 0.2, 1e-7, -10.05, nan]
    texts = ["3", "30", "0.30000000000000004", "1e-07", "-10.05", ""]
    assert list(map(parsers.number_text, values)) == texts
