"""Chooses a table's features, and says what was chosen."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from densify._core.sample import Feature
from densify._data import cells
from densify._data.schema import codes
from densify._data.schema.matching import Schema
from densify._data.schema.totals import warn_of_totals
from densify._data.spelling import IDENTIFIER, NUMBER, folded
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


def choose_features(
    table: Table, choice: ColumnChoice, roles: Mapping[str, int | None], for_density: bool
) -> Schema:
    """`roles` maps a setting, as the user would type it, to the column that it has taken."""
    if not len(table):
        raise DensifyError(f"{table.origin.name} has no rows")
    categorical = _named(table, choice.categorical, "categorical")
    kinds = _chosen_kinds(table, choice, _taken(roles), categorical, for_density)
    features = []
    for column, kind in kinds.items():
        if kind == "empty":
            raise DensifyError(f"{table.origin.name}: column {table.names[column]!r} has no values")
        if for_density or (column not in categorical and _is_numeric(table, column, kind)):
            features.append(_numeric_feature(table, column))
        else:
            features.append(_categorical_feature(table, column))
    if categories := [feature.name for feature in features if feature.levels is not None]:
        notice(f"read as categories: {listed(categories)}")
    if choice.columns is None and 0 in kinds and len(kinds) > 1 and codes.numbers_the_rows(table):
        notice(
            f"{table.names[0]!r} counts the rows, and is fitted; {setting('exclude')} leaves it out"
        )
    numeric = [column for column, f in zip(kinds, features, strict=True) if f.levels is None]
    _warn_of_odd_numbers(table, numeric, for_density)
    missing = choice.missing or ("drop" if for_density else "impute")
    na = tuple(sorted(table.origin.na))
    return Schema(tuple(features), table.names, missing, na, _units(table, numeric))


def warn_of_twins(what: str, levels: Iterable[str]) -> None:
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
    excluded = {
        column
        for name in rejoined(table, choice.exclude)
        for column in table.find_all(name, setting("exclude"))
    }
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
    wanted = {"numbers"} if for_density else {"numbers", "categories"}
    chosen, left_out = {}, defaultdict(list)
    for column in candidates:
        name = table.names[column]
        if IDENTIFIER.fullmatch(name) and column not in categorical:
            left_out["identifiers"].append(name or f"column {column + 1}")
            continue
        kind = cells.kind_of(table, column)
        if column in categorical or kind in wanted:
            chosen[column] = kind
        else:
            left_out[kind].append(name)
    if left_out:
        notice(
            "left out " + "; ".join(f"{listed(names)} ({kind})" for kind, names in left_out.items())
        )
    return chosen


def _is_numeric(table: Table, column: int, kind: cells.Kind) -> bool:
    """Dates such as 20240309 are numbers too, if the user asks for the column."""
    if kind == "dates":
        return all(
            map(NUMBER.fullmatch, set(cells.coded(table, column).levels) - table.origin.gaps)
        )
    return kind == "numbers"


def _numeric_feature(table: Table, column: int) -> Feature:
    name, values = table.names[column], cells.numbers(table, column)
    if 0 < np.fmax.reduce(values) - np.fmin.reduce(values) < 1 / LARGEST:
        raise DensifyError(f"column {name!r} varies too little to compute with; change its units")
    return Feature(name)


def _categorical_feature(table: Table, column: int) -> Feature:
    name = table.names[column]
    levels = cells.levels_of(cells.coded(table, column).levels, table.origin.gaps)
    warn_of_twins(f"in {name!r}, the categories", levels)
    return Feature(name, levels)


def _warn_of_odd_numbers(table: Table, numeric: list[int], for_density: bool) -> None:
    values = {column: cells.numbers(table, column) for column in numeric}
    warn_of_totals(table, list(values.values()))
    for column, own in values.items():
        codes.warn_of_gap_codes(table.names[column], own)
        if not for_density:
            codes.warn_of_coded_categories(table, column, own)


def _units(table: Table, numeric: list[int]) -> dict[str, str]:
    found = {table.names[column]: cells.unit_of(table, column) for column in numeric}
    units = {name: unit for name, unit in found.items() if unit}
    if units:
        each = ", ".join(f"{name!r} in {unit}" for name, unit in units.items())
        notice(f"read as numbers without their units: {each}")
    return units
