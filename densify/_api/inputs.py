"""Joins the rows, labels, weights and groups that a Python caller holds apart into one table."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from densify._data.labelled import Labelled, labelled_rows
from densify._data.roles import RoleChoice
from densify._data.schema import ColumnChoice
from densify._data.table import Table
from densify._errors import DensifyError
from densify._io.frames import as_column, as_table, category_names, with_column, with_role
from densify._options.catalogue.densities import DATE_FORMAT
from densify._options.catalogue.general import CATEGORICAL, COLUMN_SETTINGS
from densify._options.settings import parsed


def labelled_table(
    x: Any,
    y: Any,
    reading: Mapping[str, Any],
    missing: str | None,
    roles: Mapping[str, Any],
    date_format: str | None,
) -> tuple[Table, Labelled, RoleChoice]:
    """`reading` has the keywords that choose columns, and `roles` those that weigh and tie rows."""
    choice = ColumnChoice(
        **parsed([*COLUMN_SETTINGS, CATEGORICAL], {**reading, "missing": missing})
    )
    table = as_table(x)
    if (held := _own_column(table, y)) is not None:
        raise DensifyError(f"x still holds the target {held!r}; drop that column from x")
    name = getattr(y, "name", None)
    table, target = with_labels(table, y, "y" if name in (None, "") else str(name))
    table, role_choice = with_roles(table, roles)
    role_choice = replace(role_choice, **parsed([DATE_FORMAT], {"date_format": date_format}))
    choice = replace(choice, categorical=choice.categorical + category_names(x))
    return table, labelled_rows(table, target, choice, None, role_choice), role_choice


def with_labels(table: Table, y: Any, name: str) -> tuple[Table, str]:
    """The table with the labels in it, and their column's name. A text y is that name already."""
    if isinstance(y, str):
        return table, table.names[table.find(y, "y")]
    return with_column(table, name, as_column(y))


def with_roles(table: Table, roles: Mapping[str, Any]) -> tuple[Table, RoleChoice]:
    """Each role is None, an array, or a column's name.

    An array that is a column of the table, such as `x.patient`, is that column, and no feature.
    """
    names = {}
    for role, given in roles.items():
        held = _same_column(table, given)
        table, names[role] = with_role(table, role, given if held is None else held)
    return table, RoleChoice(**names)


def _own_column(table: Table, y: Any) -> str | None:
    """The column of x that y was taken from. A number is too common a name to be proof alone."""
    name = getattr(y, "name", None)
    if isinstance(name, str) and table.origin.headed and name in table.names:
        return name
    return _same_column(table, y)


def _same_column(table: Table, values: Any) -> str | None:
    """The name of the table's column that has the same name and the same values, if one has."""
    name = getattr(values, "name", None)
    if name is None or not table.origin.headed or str(name) not in table.names:
        return None
    own = table.columns[table.names.index(str(name))]
    return str(name) if own.texts() == as_column(values).texts() else None
