"""Chooses which of a table's columns are features, and builds their schema."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from operator import is_

import numpy as np

from densify._core.sample import Feature
from densify._data import cells, dates
from densify._data.schema import checks
from densify._data.schema.checks import warn_of_totals
from densify._data.schema.counters import is_counter
from densify._data.schema.matching import Schema
from densify._data.spelling import IDENTIFIER, NumberStyle, folded, item_names
from densify._data.table import Table
from densify._errors import DensifyError, OptionError
from densify._feedback import listed, notice, warn
from densify._options.parsers import LARGEST
from densify._setting_names import command_only, setting


@dataclass(frozen=True)
class ColumnChoice:
    """The user's word on which columns to use, and how."""

    columns: tuple[str, ...] | None = None
    exclude: tuple[str, ...] = ()
    missing: str | None = None
    categorical: tuple[str, ...] = ()
    date_format: str | None = None  # of the dates among the `columns`


def choose_features(
    table: Table, choice: ColumnChoice, roles: Mapping[str, int | None], for_density: bool
) -> Schema:
    """`roles` maps a setting, as the user would type it, to the column that it has taken."""
    if not len(table):
        raise DensifyError(f"{table.origin.name} has no rows")
    categorical = _named(table, choice.categorical, "categorical")
    kinds = _chosen_kinds(table, choice, _taken(roles), categorical, for_density)
    if choice.columns is not None and not for_density:
        quantities = [column for column in kinds if column not in categorical]
        table = _with_times_read(table, quantities, choice.date_format)
    features: list[Feature] = []
    numeric, lists = [], {}
    for column, kind in kinds.items():
        name = table.names[column]
        if kind == "empty":
            raise DensifyError(f"{table.origin.name}: column {name!r} has no values")
        if kind in ("lists", "uneven lists") and column not in categorical:
            lists[name] = max(cells.list_length(table, column), 1)
            features += map(Feature, item_names(name, lists[name]))
        elif for_density or (column not in categorical and _is_quantity(table, column, kind)):
            features.append(_numeric_feature(table, column))
            numeric.append(column)
        else:
            features.append(_categorical_feature(table, column))
    if categories := [feature.name for feature in features if feature.levels is not None]:
        notice(f"read as categories: {listed(categories)}")
    if choice.columns is None and 0 in kinds and len(kinds) > 1 and checks.numbers_the_rows(table):
        notice(
            f"{table.names[0]!r} counts the rows, and is fitted; {setting('exclude')} leaves it out"
        )
    _warn_of_misleading_numbers(table, numeric, for_density)
    return Schema(
        tuple(features),
        table.names,
        choice.missing or ("drop" if for_density else "impute"),
        tuple(sorted(table.origin.na)),
        _units(table, numeric),
        _number_styles(table, numeric, _taken(roles)),
        _date_styles(table, numeric),
        lists,
        table.origin.headed,
    )


def without_counters(
    table: Table, choice: ColumnChoice, taken: Collection[int | None] = ()
) -> ColumnChoice:
    """The choice with identifiers and counters excluded too, and a notice that names them.

    Columns that the user named are kept, and so is the only one. Those in `taken` have other roles.
    """
    if choice.columns is not None:
        return choice
    settled = {*taken, *_excluded(table, choice), *_named(table, choice.categorical, "categorical")}
    free = [
        column
        for column, name in enumerate(table.names)
        if column not in settled and not IDENTIFIER.fullmatch(name)  # These always go.
    ]
    counters = [table.names[column] for column in free if is_counter(table, column)]
    if not counters or len(counters) == len(free):
        return choice
    notice(
        f"left out {listed(counters)} (identifiers or counters); "
        f"name a column in {setting('columns')} to use it"
    )
    return replace(choice, exclude=(*choice.exclude, *counters))


def warn_of_similar_levels(what: str, levels: Iterable[str]) -> None:
    """Levels that may be one value typed in two ways."""
    levels = list(levels)
    spellings = Counter(map(folded, levels))
    if alike := [level for level in levels if spellings[folded(level)] > 1]:
        warn(f"{what} {listed(alike)} differ only in case or spelling, and are kept apart")


def rejoined(table: Table, parts: tuple[str, ...]) -> list[str]:
    """Mends a name such as `mass, g`, which the list's own commas have cut."""
    cut = {tuple(folded(p.strip()) for p in n.split(",")): n for n in table.names if "," in n}
    names, rest = [], parts
    while rest:
        start = tuple(map(folded, rest))
        whole = next((key for key in cut if start[: len(key)] == key), None)
        names.append(cut[whole] if whole else rest[0])
        rest = rest[len(whole) if whole else 1 :]
    return names


def _named(table: Table, names: tuple[str, ...], option: str) -> list[int]:
    return [table.find(name, setting(option)) for name in rejoined(table, names)]


def _excluded(table: Table, choice: ColumnChoice) -> set[int]:
    names = rejoined(table, choice.exclude)
    return {column for name in names for column in table.find_all(name, setting("exclude"))}


def _taken(roles: Mapping[str, int | None]) -> dict[int, str]:
    taken: dict[int, str] = {}
    for option, column in roles.items():
        if column in taken:
            raise OptionError(f"{taken[column]} and {option} need different columns")
        if column is not None:
            taken[column] = option
    return taken


def _chosen_kinds(
    table: Table,
    choice: ColumnChoice,
    taken: dict[int, str],
    categorical: list[int],
    for_density: bool,
) -> dict[int, cells.Kind]:
    """The features' columns, in order, with the kind of each."""
    excluded = _excluded(table, choice)
    if choice.columns is None:
        free = [c for c in range(len(table.names)) if c not in taken and c not in excluded]
        kinds = _default_columns(table, free, categorical, for_density)
        for column in kinds:
            table.find(table.names[column], "a feature")  # Two of one name are an error.
    else:
        named = [c for c in _named(table, choice.columns, "columns") if c not in excluded]
        if excluded and not named:
            raise DensifyError(
                f"{setting('exclude')} leaves out every column of {setting('columns')}; "
                f"name others, from {listed(table.names)}"
            )
        if both := [column for column in named if column in taken]:
            raise OptionError(
                f"{table.names[both[0]]!r} cannot be both a feature and {taken[both[0]]}"
            )
        kinds = {column: cells.kind_of(table, column) for column in named}
    if not kinds:
        wanted = "numeric column" if for_density else "feature"
        layout = f"{setting('delimiter')} or {setting('skip_rows')}"
        raise DensifyError(
            f"{table.origin.name} has no {wanted} left among {listed(table.names)}; name one with "
            + setting("columns")
            + command_only(f", or if the columns were misread, use {layout}")
        )
    return kinds


def _default_columns(
    table: Table, candidates: list[int], categorical: list[int], for_density: bool
) -> dict[int, cells.Kind]:
    wanted = {"numbers", "lists"} if for_density else {"numbers", "lists", "categories"}
    chosen, left_out = {}, defaultdict(list)
    for column in candidates:
        name = table.names[column]
        if IDENTIFIER.fullmatch(name) and column not in categorical:
            left_out["identifiers"].append(name or f"column {column + 1}")
            continue
        kind = cells.kind_of(table, column)
        if for_density and kind == "numbers" and not _is_quantity(table, column, kind):
            kind = "categories"
        if column in categorical or kind in wanted:
            chosen[column] = kind
        else:
            left_out[kind].append(name)
    if left_out:
        notice(
            "left out " + "; ".join(f"{listed(names)} ({kind})" for kind, names in left_out.items())
        )
    return chosen


def _with_times_read(table: Table, columns: list[int], date_format: str | None) -> Table:
    """The table with those of the columns that hold dates or times as days or hours."""
    read = list(table.columns)
    for column in columns:
        if isinstance(read[column], dates.Times):
            continue
        if (unit := dates.unit_of(table, column, date_format)) == "number":
            continue
        try:
            read[column] = dates.read_times(table, column, unit, date_format)
        except DensifyError as error:
            # A few recurring days with no year, such as `Mar 9`, serve well as categories.
            is_few = len(read[column].coded().levels) <= cells.MOST_PLAIN_CATEGORIES
            if not is_few or any(
                dates.measured(text, unit, "dmy") for text in cells.filled_sample(table, column)
            ):
                raise DensifyError(
                    f"{error}; or name the column in {setting('categorical')}"
                ) from None
    return table if all(map(is_, read, table.columns)) else replace(table, columns=tuple(read))


def _is_quantity(table: Table, column: int, kind: cells.Kind) -> bool:
    """A column of 1 or blank is a category, in which being blank is the information."""
    if isinstance(table.columns[column], dates.Times):
        return True
    if kind != "numbers":
        return False
    values = cells.numbers(table, column)
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    is_tick = low == high and low % 1 == 0 and 1 < np.count_nonzero(values == low) < len(values)
    return not is_tick


def _numeric_feature(table: Table, column: int) -> Feature:
    name, values = table.names[column], cells.numbers(table, column)
    if 0 < np.fmax.reduce(values) - np.fmin.reduce(values) < 1 / LARGEST:
        raise DensifyError(f"column {name!r} varies too little to compute with; change its units")
    return Feature(name)


def _categorical_feature(table: Table, column: int) -> Feature:
    name = table.names[column]
    levels = cells.levels_of(cells.coded(table, column).levels, table.origin.missing_texts)
    warn_of_similar_levels(f"in {name!r}, the categories", levels)
    return Feature(name, levels)


def _warn_of_misleading_numbers(table: Table, numeric: list[int], for_density: bool) -> None:
    quantities = []
    for column in numeric:
        name, own = table.names[column], table.columns[column]
        if isinstance(own, dates.Times):
            checks.warn_of_placeholder_dates(name, own)
            if own.is_shifted and for_density:
                warn(f"the times in {name!r} have offsets from UTC; results give them in UTC")
            continue
        quantities.append(values := cells.numbers(table, column))
        checks.warn_of_missing_value_codes(name, values)
        if not for_density:
            checks.warn_of_coded_categories(table, column, values)
    warn_of_totals(table, quantities)


def _number_styles(
    table: Table, numeric: list[int], others: Collection[int]
) -> dict[str, NumberStyle]:
    """Those of the features, and of any `others` that hold numbers, such as a target."""
    styles = {table.names[column]: cells.number_style(table, column) for column in numeric}
    for column in others:
        if table.columns[column].is_text and cells.kind_of(table, column) == "numbers":
            with suppress(DensifyError):  # Labels need only look like numbers.
                styles[table.names[column]] = cells.number_style(table, column)
    return {name: style for name, style in styles.items() if style}


def _date_styles(table: Table, numeric: list[int]) -> dict[str, dates.DateStyle]:
    return {
        table.names[column]: dates.DateStyle(own.unit, own.date_format, own.is_shifted)
        for column in numeric
        if isinstance(own := table.columns[column], dates.Times)
    }


def _units(table: Table, numeric: list[int]) -> dict[str, str]:
    found = {table.names[column]: cells.unit_of(table, column) for column in numeric}
    units = {name: unit for name, unit in found.items() if unit}
    if units:
        each = ", ".join(f"{name!r} in {unit}" for name, unit in units.items())
        notice(f"read as numbers without their units: {each}")
    return units
