"""Terminal layouts of three reports: the confusion matrix, coefficients, and a model ranking."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from densify._core.arrays import Array
from densify._data.columns import column_of
from densify._data.results import Results

if TYPE_CHECKING:
    from densify._evaluation.comparison import Comparison

SCORE_PATTERN = ".4f"
# Each of these is about the metric that ranks the models.
_UNCERTAINTIES = ("se", "diff", "diff_se")
_ERRORS_IN_UNITS = ("rmse", "mae", "pinball")
_CLASSIFIER_SCORES = ("balanced_accuracy", "log_loss", "accuracy")


@dataclass(frozen=True)
class Layout:
    """A table to show in place of a run's results."""

    table: Results
    bold_rows: tuple[int, ...] = ()
    footnotes: tuple[str, ...] = ()
    expendable: Sequence[Collection[str]] = ()  # sets of columns to hide in turn, if room is short
    patterns: Mapping[str, str] = field(default_factory=dict)  # formats of numbers, by column


def confusion_matrix(report: Results) -> Layout:
    """A row for each actual class, and a column for each predicted one."""
    size = math.isqrt(len(report))
    classes = report["predicted"][:size]
    columns = map(column_of, (classes, *report["count"].reshape(size, size).T))
    return Layout(Results(("actual ↓ predicted →", *classes), tuple(columns)))


def coefficients(report: Results) -> Layout:
    """A term names its reference level. Empty columns go, and the class if there is only one."""
    classes = classes_of(report)
    columns = {"class": report["class"]} if len(classes) > 1 else {}
    columns["term"] = np.array(term_names(report), object)
    columns |= _filled_numbers(report)
    footnotes = (f"Estimates are log odds of the class {classes[0]}.",) if len(classes) == 1 else ()
    patterns = {"z": ".2f", "t": ".2f", "p_value": ".2g"}
    expendable = [{"z", "t"}, {"odds_low", "odds_high"}, {"ci_low", "ci_high"}]
    return Layout(Results.of(columns), (), footnotes, expendable, patterns)


def classes_of(coefficients: Results) -> list[str]:
    """The classes that have coefficients. A regression has none."""
    return list(dict.fromkeys(coefficients["class"])) if "class" in coefficients.names else []


def term_names(coefficients: Results) -> list[str]:
    """Each term, with the level that it is measured against if it is a category's."""
    terms = zip(coefficients["term"], coefficients["reference"], strict=True)
    return [f"{term} (vs {reference})" if reference else term for term, reference in terms]


def ranking(comparison: "Comparison") -> Layout:
    """The ranking metric comes first, with its errors. Notes and shared counts are footnotes."""
    table, metric = comparison.ranking, comparison.metric
    close = np.zeros(len(table), bool) if comparison.close is None else comparison.close
    notes = list(dict.fromkeys(note for note in table["note"] if note))
    names = []
    for name, note, near in zip(table["model"], table["note"], close, strict=True):
        mark = "≈ " if near else "  "
        footnote = f" [{notes.index(note) + 1}]" if note else ""
        names.append(f"{mark if close.any() else ''}{name}{footnote}")

    numbers = _filled_numbers(table)
    measured = comparison.measured
    order = dict.fromkeys([metric, measured, *_UNCERTAINTIES, *numbers])
    columns = {name: numbers[name] for name in order if name in numbers and name != "n"}

    footnotes = [f"{comparison.held_out or 'No rows'}, ranked by {metric}."]
    if close.any():
        footnotes[0] += " ≈ cannot be told from the best (95%, paired)."
    footnotes += [f"[{number}] {note}" for number, note in enumerate(notes, start=1)]
    # An error in the target's units may be of any size. Other scores have fixed decimals.
    fixed = () if measured in _ERRORS_IN_UNITS else (measured, *_UNCERTAINTIES, *_CLASSIFIER_SCORES)
    return Layout(
        Results.of({"model": names} | columns),
        tuple(np.flatnonzero(close)),
        tuple(footnotes),
        [{name} for name in ("errors", *_CLASSIFIER_SCORES) if name != metric],
        dict.fromkeys(fixed, SCORE_PATTERN) | {"seconds": ".2f"},
    )


def _filled_numbers(report: Results) -> dict[str, Array]:
    """The columns of numbers that are not wholly empty."""
    return {
        name: column.array()
        for name, column in zip(report.names, report.columns, strict=True)
        if not column.is_text and not np.isnan(column.array()).all()
    }
