"""Checks that a target holds labels, or numbers, and that nothing gives them away."""

import numpy as np

from densify._core.arrays import Floats, Ints
from densify._core.features.encoding import informative
from densify._core.sample import Rows, Sample
from densify._data import cells
from densify._data.schema import Schema, warn_of_similar_levels
from densify._data.schema.checks import warn_of_missing_value_codes
from densify._data.spelling import MISSING, NUMBER, SURELY_DECIMAL
from densify._data.table import Table
from densify._errors import DensifyError
from densify._feedback import listed, notice, warn
from densify._setting_names import command_or_function, setting

FEWEST_ROWS_PER_CODE = 10
MOST_FRACTIONAL_LABELS = 5  # such as the doses 0.5, 1 and 1.5
THIN_TAIL = 0.1  # A measurement's extreme values have at most this share of the commonest's rows.
FEWEST_NUMBERED_ROWS = 10
EVEN_STEPS = 0.7  # Row numbers step evenly this often, even after some rows are filtered out.
FEWEST_ROWS_TO_SHOW_A_WILD_VALUE = 30
WILD_SHARE_OF_SQUARES = 0.95  # One row seldom has so much, even in a long-tailed column.
ALMOST_SORTED = 0.1  # the share of the label changes that chance would give


def check_labels(name: str, classes: tuple[str, ...], sizes: Ints | Floats) -> None:
    """Refuses a target that is surely a measurement, and warns of one that may be."""
    rows = int(sizes.sum())
    values = [label for label in classes if label not in MISSING]
    numeric = bool(values) and all(map(NUMBER.fullmatch, values))
    if cells.mostly_distinct(len(classes), rows) or (numeric and _is_measured(values, rows)):
        raise DensifyError(
            f"the target {name!r} has {len(classes):,} different values in {rows:,} rows, so it is "
            f"a measurement or an identifier, not a label; to predict a number use "
            f"{command_or_function('regress', 'fit_regressor')}, or choose another with "
            f"{setting('target')}, or insist with {setting('categorical', name)}"
        )
    if numeric and len(values) > cells.MOST_PLAIN_CATEGORIES:
        own = sizes[[label not in MISSING for label in classes]]
        thin_tail = min(own[0], own[-1]) <= THIN_TAIL * own.max()
        if thin_tail or not _counted_up(values):
            warn(
                f"the target {name!r} looks like a measurement, with {len(values):,} whole numbers "
                f"from {values[0]} to {values[-1]}, and a near miss counts as an error; use "
                f"{command_or_function('regress', 'fit_regressor')}, "
                f"or if they are labels, say {setting('categorical', name)}"
            )


def target_numbers(table: Table, column: int) -> Floats:
    """A numeric target, with NaN where it is missing. One of words or dates is refused."""
    name, kind = table.names[column], cells.kind_of(table, column)
    if kind == "empty":
        raise DensifyError(
            f"the target {name!r} has no values; choose another with {setting('target')}"
        )
    if kind != "numbers":
        raise DensifyError(
            f"the target {name!r} holds {kind}, not numbers; to predict a label use "
            f"{command_or_function('classify', 'fit_classifier')}, "
            f"or choose another with {setting('target')}"
        )
    numbers = cells.numbers(table, column)
    warn_of_missing_value_codes(name, numbers)
    _warn_of_wild_target(table, column, numbers)
    return numbers


def warn_of_classes(sample: Sample) -> None:
    """Warns of classes that may be missing values, misspellings, or too rare to learn."""
    if like_missing := [name for name in sample.classes if name in MISSING]:
        warn(
            f"{listed(like_missing)} is taken as a class; "
            f"if it means no label, name it with {setting('na')}"
        )
    warn_of_similar_levels("the classes", sample.classes)
    if (lone := np.bincount(sample.labels, sample.weights.counts) == 1).any():
        names = listed(np.array(sample.classes)[lone])
        warn(f"only one row has the class {names}, so it cannot be both learned and tested")


def warn_of_features(sample: Rows, labels: Ints, schema: Schema) -> None:
    """Names the constant features, and any row number that gives the labels away."""
    if not (useful := informative(sample)).all():
        notice(f"constant: {listed(f.name for f in np.array(sample.features)[~useful])}")
    for feature, column in zip(sample.features, sample.x.T, strict=True):
        is_number = feature.levels is None and feature.name not in schema.dates
        if is_number and _counts_rows(column) and _sorts_classes(column, labels):
            warn(
                f"{feature.name!r} merely counts the rows, yet predicts the target almost "
                f"perfectly; if it is a row number, leave it out with {setting('exclude')}"
            )


def _warn_of_wild_target(table: Table, column: int, y: Floats) -> None:
    """A mean follows squared errors, so one mistyped value can move every prediction."""
    known = y[~np.isnan(y)]
    if len(known) < FEWEST_ROWS_TO_SHOW_A_WILD_VALUE:
        return
    squares = np.nan_to_num((y - np.median(known)) ** 2)
    row = int(squares.argmax())
    if squares[row] > WILD_SHARE_OF_SQUARES * squares.sum():
        warn(
            f"{table.place(row, column)}: the target {cells.text_at(table, row, column)} lies so "
            "far from all the others that it will sway every prediction; if it is a mistake, "
            f"correct it or name it with {setting('na')}"
        )


def _is_measured(values: list[str], rows: int) -> bool:
    many = len(values) > cells.MOST_PLAIN_CATEGORIES
    if any(map(_has_fraction, values)):
        return many or len(values) > max(MOST_FRACTIONAL_LABELS, rows / 2)
    # Class codes count up from 0 or 1. Whole measurements lie anywhere, with few rows for each.
    return many and rows < FEWEST_ROWS_PER_CODE * len(values) and not _counted_up(values)


def _has_fraction(label: str) -> bool:
    return any(
        pattern.fullmatch(label) and not label.rstrip("0").endswith(mark)
        for mark, pattern in SURELY_DECIMAL.items()
    )


def _counted_up(values: list[str]) -> bool:
    first, last = (value.removesuffix(".0") for value in (values[0], values[-1]))
    return first in ("0", "1") and last == str(int(first) + len(values) - 1)


def _counts_rows(column: Floats) -> bool:
    if len(column) < FEWEST_NUMBERED_ROWS or np.any(column % 1):
        return False
    steps = np.diff(np.sort(column))
    return bool(steps.min() > 0 and np.mean(steps == steps.min()) > EVEN_STEPS)


def _sorts_classes(column: Floats, labels: Ints) -> bool:
    changes = np.count_nonzero(np.diff(labels[np.argsort(column)]))
    shares = np.bincount(labels) / len(column)
    by_chance = len(column) * (1 - shares @ shares)
    if_sorted = np.count_nonzero(shares) - 1
    return bool(changes <= if_sorted + ALMOST_SORTED * by_chance and changes < by_chance / 2)
