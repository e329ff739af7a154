"""What the outlier model says of its fit, its rate and its queries, and the rows that it keeps."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from densify._core.outliers.column_checks import Fault
from densify._data.groups import NO_GROUP
from densify._data.preparation import RoleChoice
from densify._data.results import Results, stacked
from densify._data.schema import ColumnChoice
from densify._data.transforms import TransformChoice
from densify._errors import DensifyError
from densify._models.outliers import scoring
from densify._models.outliers.model import fit_model
from tests.data.tables import heard, said, table_with

VALUES = np.sin(np.arange(30)) + 2


def fit(cells, rate=0.5, log=(), missing=None, **roles):
    table, choice = table_with(cells, name="t.csv"), ColumnChoice(missing=missing)
    return fit_model(table, choice, TransformChoice(log), RoleChoice(**roles), rate)


@pytest.fixture(scope="module")
def grouped():
    """Group a has 10 rows and no `u`, and group b has 20."""
    cells = {"u": np.r_[[np.nan] * 10, VALUES[10:] ** 2], "x": VALUES, "g": "a " * 10 + "b " * 20}
    return fit(cells, 0.1, log=("x",), by="g")[0]


def test_a_model_says_what_it_watches(grouped):
    assert said(grouped.describe).splitlines() == [
        "notice: outliers on 'u', 'x', fitted on 30 rows in 2 groups",
        "notice: 'x' is measured on a log scale",
    ]
    assert said(fit({"x": "1 7"})[0].describe) == "notice: outliers on 'x', fitted on 2 rows"
    summary = grouped.summary()
    rows = zip(*(summary[name] for name in ("g", "column", "n", "kind")), strict=True)
    assert list(rows) == [("a", "x", 10, "log"), ("b", "u", 20, "number"), ("b", "x", 20, "log")]


def test_groups_are_large_enough_by_their_counts_and_unfitted_rows_need_no_logarithm():
    cells = {"x": "1 5 0 _ 3 4 9", "g": "a b b b c c _", "n": "1 2 0 5 1 1 1"}
    (model, rows), words = heard(fit, cells, log=("x",), by="g", counts="n")
    assert words.splitlines() == [
        "notice: dropped 2 rows with missing values",
        "warning: groups of fewer than two rows get no scores: 'a'",
    ]
    assert ([group.name for group in model.groups], model.n) == (["b", "c"], 4)
    assert rows.groups.tolist() == [NO_GROUP, 0, NO_GROUP, NO_GROUP, 1, 1, NO_GROUP]


@pytest.mark.parametrize(
    ("cells", "by", "where"),
    [({"x": "1"}, None, ""), ({"x": "1 7", "g": "a b"}, "g", " in any group")],
)
def test_one_row_is_too_few(cells, by, where):
    with pytest.raises(DensifyError, match=f"^t.csv has fewer than two rows to fit{where}; a row"):
        fit(cells, by=by)


@pytest.mark.parametrize(
    ("cells", "roles", "is_warned"),
    [
        ({"x": VALUES.repeat(3)}, {}, True),
        ({"x": VALUES.repeat(3), "g": "a " * 45 + "b " * 45}, {"by": "g"}, True),
        ({"x": VALUES[1:].repeat(3)}, {}, False),
        ({"x": VALUES.repeat(3)[1:]}, {}, False),
        ({"x": VALUES, "n": [3] * 30}, {"counts": "n"}, False),
    ],
)
def test_thirty_rows_that_are_all_repeated_alike_are_warned_of(cells, roles, is_warned):
    assert said(fit, cells, **roles) == is_warned * (
        "warning: every row is there 3 times or more, so outliers look ordinary and new rows look "
        "like outliers; remove the duplicates"
    )


@pytest.mark.parametrize(
    ("rate", "fitted", "groups", "needed", "enough"),
    [
        (0.1, True, None, 0, 0),
        (0.095, False, None, 0, 0),
        (0.095, True, "'a'", 11, 0.1),
        (0.03, False, "'a', 'b'", 34, 0.091),
    ],
)
def test_the_groups_that_are_too_small_for_the_rate_are_named(
    rate, fitted, groups, needed, enough, grouped
):
    words = said(scoring.warn_of_unreachable_rate, replace(grouped, rate=rate), fitted)
    assert words == bool(groups) * (
        f"warning: no row in g {groups} can be flagged: --rate {rate} needs about {needed} rows "
        f"to fit on; give more rows, or use --rate {enough}"
    )


def ranked(scores, counts):
    """Stands for a monitor whose fitted rows have these scores."""
    n, as_high = sum(counts), np.cumsum(counts[::-1])[::-1]
    return SimpleNamespace(
        n=n,
        fitted_scores=np.array(scores),
        fitted_counts=np.array(counts),
        p_values=lambda _, fitted: as_high / n if fitted else (as_high + 1) / (n + 1),
    )


@pytest.mark.parametrize(
    ("score", "counts", "rate", "fitted", "tie"),
    [
        (5, [80, 16, 4], 0.1, True, (16, 0.2)),
        (5, [80, 16, 4], 0.1, False, (16, 21 / 101)),
        (5, [80, 15, 5], 0.1, True, None),
        (4.9, [80, 16, 4], 0.1, True, None),
        (4.9, [80, 20, 0], 0.1, True, (20, 0.2)),
        (4.9, [80, 20, 0], 0.1, False, None),
        (5, [98, 2, 0], 0.01, True, (2, 0.02)),
        (5, [99, 1, 0], 0.005, True, None),
        (5, [80, 10, 10], 0.2, True, None),
    ],
)
def test_a_tie_counts_if_it_takes_most_flags_and_is_far_out(score, counts, rate, fitted, tie):
    assert scoring._tie(ranked([0, score, 9], counts), rate, fitted) == tie


def test_the_ties_of_all_groups_are_added_up(grouped):
    monitors = [ranked([0, 9], [75, 25]), ranked([0, 9], [20, 20])]
    groups = [replace(g, monitor=m) for g, m in zip(grouped.groups, monitors, strict=True)]
    assert said(scoring.warn_of_unreachable_rate, replace(grouped, groups=groups), True) == (
        "warning: 45 fitted rows in g 'a', 'b' tie for the highest score that is not flagged; they "
        "are more than --rate 0.1 allows, so no row like them is flagged; "
        "--rate 0.5 would flag them"
    )


def test_a_group_that_is_too_small_is_not_also_told_of_its_tie():
    (line,) = said(scoring.warn_of_unreachable_rate, fit({"x": "1 1 1"}, 0.1)[0], True).splitlines()
    assert line.startswith("warning: no row can be flagged")


@pytest.mark.parametrize(("groups", "first"), [("a z y b a", "z"), ("a _ y b a", "")])
def test_a_row_needs_a_fitted_group_and_a_watched_value(groups, first, grouped):
    query = table_with({"u": "4 4 4 1e9 4", "x": "1e9 2 2 2 _", "g": groups})
    scored, words = heard(scoring.score_batch, grouped, query)
    assert_allclose(scored.results["p_value"], [1 / 11, np.nan, np.nan, 1 / 21, np.nan])
    assert list(scored.results.columns[-1].texts()) == ["x", "", "", "u", ""]
    assert (
        words
        == f"2 rows, such as {first}: 'g' names no group that was fitted, so there is no score"
    )


def test_fitted_rows_get_the_same_verdicts_in_parts(monkeypatch):
    cells = {"x": VALUES, "y": VALUES[::-1] ** 3}
    model, rows = fit(cells, 0.2)
    (whole,) = scoring.score_fitted(model, table_with(cells), rows)
    monkeypatch.setattr(scoring, "row_tasks", lambda _: [slice(0, 11), slice(11, 30)])
    parts = list(scoring.score_fitted(model, table_with(cells), rows))
    for name in whole.results.names:
        assert_array_equal(stacked([part.results for part in parts])[name], whole.results[name])
    assert_array_equal(parts[1].x, rows.x[11:])
    assert len(parts[1].groups) == 19


@pytest.mark.parametrize(("count", "rows"), [(2, [4, 1]), (9, [4, 1, 5, 3])])
def test_the_highest_scores_of_all_batches_keep_their_order_in_a_tie(count, rows):
    table = Results.of({"row": [1, 2, 3, 4, 5], "score": [2, np.nan, 0, 7, 2]})
    batches = [table.take(slice(2)), table.take(slice(2, 4)), table.take(slice(4, 5))]
    assert scoring.highest_scoring(batches, count)["row"].tolist() == rows


def test_the_checked_rows_are_an_even_sample_however_they_arrive(monkeypatch):
    monkeypatch.setattr(scoring, "ROWS_CHECKED", 200)
    x = np.arange(3000)
    groups = np.where(x % 3 == 2, NO_GROUP, x % 3)
    whole, parts = scoring._Reservoir(1), scoring._Reservoir(1)
    whole.add(x[:, None], groups)
    for rows in np.array_split(x, 7):
        parts.add(rows[:, None], groups[rows])
    assert_array_equal(parts.x, whole.x)
    assert_array_equal(parts.groups, parts.x[:, 0] % 3)
    assert len(parts.x) == 200 and parts.x.mean() == pytest.approx(1500, abs=200)


SHARES = "in 90.0% of the new rows, against 25.0% of the fitted"


@pytest.mark.parametrize(
    ("column", "kind", "value", "words"),
    [
        (0, "blank", np.nan, f"'x' is blank {SHARES}"),
        (0, "stuck", -1, f"'x' is stuck at -1 {SHARES}"),
        (1, "stuck", 0, f"'k' is stuck at 'p' {SHARES}"),
        (1, "stuck", 1, f"'k' is stuck at 'q' {SHARES}"),
        (1, "stuck", -1, f"'k' has a level that was never seen {SHARES}"),
        (
            0,
            "moved",
            np.nan,
            "'x' has moved, or is in another unit: 90% of its new values run from 25 to 9025 "
            "(median 2500), and of the fitted from 5 to 95 (median 50)",
        ),
    ],
)
def test_each_fault_of_a_column_has_its_words(column, kind, value, words):
    model, _ = fit({"x": "1 7 3 2", "k": "p q p q"})
    fault, fitted = Fault(column, kind, 0.9, 0.25, value), np.r_[np.nan, 0:101]
    assert scoring._described(model, fault, fitted**2, fitted) == words


def test_a_moved_column_is_compared_with_the_groups_that_the_query_names():
    x = np.arange(101) * 37 % 101
    model, _ = fit({"x": np.r_[x + 500, x], "g": "a " * 101 + "b " * 101}, by="g")
    words = said(list, scoring.score_batches(model, [table_with({"x": x + 900, "g": "b " * 101})]))
    assert words.endswith(
        "from 905 to 995 (median 950), and of the fitted from 5 to 95 (median 50); "
        "the flags may not show this; densify drift compares whole tables"
    )


def test_many_tied_rows_keep_their_order():
    table = Results.of({"row": np.arange(300), "score": np.arange(300) % 3 / 2})
    assert_array_equal(scoring.highest_scoring([table], 100)["row"], np.arange(2, 300, 3))


def test_a_query_with_no_row_of_a_fitted_group_has_no_columns_to_check(grouped):
    query = table_with({"u": "1", "x": "2", "g": "z"})
    (line,) = said(list, scoring.score_batches(grouped, [query])).splitlines()
    assert "names no group that was fitted" in line


def test_the_lowest_score_can_be_a_tie_too():
    assert scoring._tie(ranked([5, 9], [99, 1]), 0.1, True) == (99, 1)


def test_a_model_whose_groups_do_not_fit_its_names_fails_when_it_is_tried_out(grouped):
    grouped.try_out()
    with pytest.raises(ValueError, match="zip"):
        replace(grouped, groups=grouped.groups[:1]).try_out()
