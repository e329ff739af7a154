"""How the confusion matrix, coefficients and a ranking are laid out for a terminal."""

import numpy as np
import pytest

from densify._data.results import Results
from densify._display import layouts
from densify._evaluation.comparison import Comparison

ABSENT = [np.nan] * 3


def columns(layout):
    return {name: layout.table[name].tolist() for name in layout.table.names}


def test_a_confusion_matrix_has_a_row_for_each_actual_class():
    report = Results.of({"actual": [*"ppqq"], "predicted": [*"pqpq"], "count": [1, 2, 3, 4]})
    assert columns(layouts.confusion_matrix(report)) == {
        "actual ↓ predicted →": ["p", "q"],
        "p": [1, 3],
        "q": [2, 4],
    }


@pytest.mark.parametrize(
    ("classes", "shown", "footnotes"),
    [
        ({}, {}, ()),
        ({"class": [*"ppp"]}, {}, ("Estimates are log odds of the class p.",)),
        ({"class": [*"qqp"]}, {"class": [*"qqp"]}, ()),
    ],
)
def test_coefficients_have_a_column_of_classes_only_if_there_are_several(classes, shown, footnotes):
    terms = {"term": ["a", "b=u", "c"], "reference": ["", "v", ""]}
    numbers = {"estimate": [1.0, 2, 3], "se": [1, np.nan, 1], "z": ABSENT}
    layout = layouts.coefficients(Results.of(classes | terms | numbers))
    assert layout.table.names == (*shown, "term", "estimate", "se")
    assert columns(layout).items() >= (shown | {"term": ["a", "b=u (vs v)", "c"]}).items()
    assert (layout.footnotes, layout.bold_rows) == (footnotes, ())
    assert layout.expendable == [{"z", "t"}, {"odds_low", "odds_high"}, {"ci_low", "ci_high"}]
    assert layout.patterns == {"z": ".2f", "t": ".2f", "p_value": ".2g"}


def ranking(metric, measured, notes=("", "", ""), **more):
    scores = {name: [3.0, 2, 1] for name in ("n", "accuracy", "diff", "se", "auc", "rmse")}
    table = Results.of({"model": [*"abc"], **scores, "diff_se": ABSENT, "note": list(notes)})
    return layouts.ranking(Comparison(table, None, None, metric, measured, **more))


def test_a_ranking_marks_the_close_models_and_says_each_note_once():
    close, notes = np.array([True, False, True]), ("slow", "odd", "slow")
    layout = ranking("auc", "auc", notes, close=close, held_out="9 rows")
    assert columns(layout)["model"] == ["≈ a [1]", "  b [2]", "≈ c [1]"]
    assert layout.bold_rows == (0, 2)
    assert layout.footnotes == (
        "9 rows, ranked by auc. ≈ cannot be told from the best (95%, paired).",
        "[1] slow",
        "[2] odd",
    )


def test_a_ranking_without_close_models_has_no_marks():
    layout = ranking("auc", "auc")
    assert (columns(layout)["model"], layout.bold_rows) == ([*"abc"], ())
    assert layout.footnotes == ("No rows, ranked by auc.",)


def test_the_metric_comes_first_and_is_never_hidden():
    assert ranking("auc", "rmse").table.names == ("model", "auc", "rmse", "se", "diff", "accuracy")
    hidden = ranking("log_loss", "accuracy").expendable
    assert hidden == [{"errors"}, {"balanced_accuracy"}, {"accuracy"}]


def test_scores_have_four_decimals_unless_they_are_in_the_targets_units():
    fixed = ["auc", "se", "diff", "diff_se", "balanced_accuracy", "log_loss", "accuracy"]
    assert ranking("macro_f1", "auc").patterns == dict.fromkeys(fixed, ".4f") | {"seconds": ".2f"}
    for error in ("rmse", "mae", "pinball"):
        assert ranking(error, error).patterns == {"seconds": ".2f"}
