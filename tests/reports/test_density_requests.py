"""Which requests of a density are refused, and in what words."""

import pytest

from densify import _limits
from densify._data.transforms import ColumnScale, Transform
from densify._errors import DensifyError, OptionError
from densify._reports.densities import DensityRequest
from densify._setting_names import naming_flags

VALUES = {
    "at": [[1]],
    "grid": [(0, 1, 5)],
    "sample": 3,
    "loo": True,
    "cdf": True,
    "band": 0.9,
    "lowest": 2,
}
PLACES = ["query", "at", "grid", "sample"]


def refusal(report, *options, kind="parzen", is_pictured=False, **more):
    """The command's error for these options, or None."""
    request = DensityRequest(report, **{n: VALUES[n] for n in options if n != "query"}, **more)
    try:
        with naming_flags():
            request.require_consistent(kind, "query" in options, is_pictured)
    except OptionError as error:
        return str(error)
    return None


CLASHES = {
    **{("loo", place): "only a fitted row can be left out" for place in PLACES},
    **{
        (first, second): "each says which rows to give"
        for number, first in enumerate(PLACES)
        for second in PLACES[number + 1 :]
    },
    **{("sample", score): "draws are not scored" for score in ("cdf", "lowest", "band")},
}


def test_each_pair_of_options_for_rows_is_refused_only_if_it_clashes():
    names = ["loo", *PLACES, "cdf", "lowest", "band"]
    pairs = [(first, second) for n, first in enumerate(names) for second in names[n + 1 :]]
    assert {pair: found for pair in pairs if (found := refusal("rows", *pair))} == {
        (first, second): f"--{first} cannot be used with --{second}: {reason}"
        for (first, second), reason in CLASHES.items()
    }


def test_python_calls_the_query_x():
    with pytest.raises(OptionError, match=r"^x cannot be used with at=: each says"):
        DensityRequest(at=[[1]]).require_consistent("parzen", has_query=True)


@pytest.mark.parametrize(
    ("report", "is_pictured", "allowed"),
    [
        ("quantiles", False, {"band"}),
        ("modes", False, set()),
        ("regions", False, set()),
        ("clusters", False, {"query", "at", "grid"}),
        ("quantiles", True, {"grid", "cdf", "band"}),
        ("modes", True, {"grid", "cdf", "band"}),
        ("clusters", True, {"query", "at", "grid", "cdf", "band"}),
        ("summary", False, {"query", *VALUES}),
    ],
)
def test_an_answer_refuses_the_options_that_it_would_ignore(report, is_pictured, allowed):
    for name in ("query", *VALUES):
        error = f"--report {report} cannot be used with --{name}: that is for the densities of rows"
        assert refusal(report, name, is_pictured=is_pictured) == (
            None if name in allowed else error
        )


@pytest.mark.parametrize("report", ["rows", "summary", "quantiles", "modes", "regions", "clusters"])
def test_levels_and_a_mass_of_one_are_each_for_some_reports(report):
    misplaced = "--levels goes with --report quantiles or --report regions"
    takes_levels = report in ("quantiles", "regions")
    assert refusal(report, levels=[0.5]) == (None if takes_levels else misplaced)
    assert (refusal(report, kind="knn-density") is None) == (report in ("rows", "summary"))


def require_columns(columns, **options):
    transform = Transform((ColumnScale(),) * columns)
    DensityRequest(**options).require_columns(list("abc")[:columns], transform)


@pytest.mark.parametrize(
    ("options", "most", "message"),
    [
        ({"report": "quantiles"}, 1, "^quantiles are given for one column, not 2; .* columns=$"),
        ({"report": "regions"}, 2, "^regions are given for one or two columns, not 3; "),
        ({"at": [[1, 2]]}, 2, "^at= has 2 values for 3 columns"),
        ({"grid": [(0, 1, 5)] * 2}, 2, "^grid= has 2 axes for 3 columns"),
        ({"cdf": True}, 1, "^cdf=True .*one column"),
    ],
)
def test_one_column_too_many_is_refused_before_any_fit(options, most, message):
    require_columns(most, **options)
    with pytest.raises(OptionError, match=message):
        require_columns(most + 1, **options)


def test_the_limit_on_draws_counts_every_column(monkeypatch):
    monkeypatch.setattr(_limits, "GENERATED_CELLS", 12)
    require_columns(3, sample=4)
    require_columns(3, report="modes", cdf=True)
    with pytest.raises(DensifyError, match=r"15 drawn values.*lower sample=$"):
        require_columns(3, sample=5)


@pytest.mark.parametrize("report", ["regions", "modes"])
def test_shapes_are_those_of_regions_or_modes_in_two_columns(report):
    DensityRequest(report).require_shapes("ab")
    for names in ("a", "abc"):
        expected = (
            f"^GeoJSON takes two columns, not {len(names)}; choose them with geo= or columns=$"
        )
        with pytest.raises(OptionError, match=expected):
            DensityRequest(report).require_shapes(names)
    with pytest.raises(OptionError, match=r"^GeoJSON is for report='regions' or report='modes'$"):
        DensityRequest("clusters").require_shapes("ab")
