"""The drift test in Python."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from densify._api.inputs import Names, column_choice
from densify._core.workers import using_workers
from densify._data.table import Table
from densify._errors import OptionError
from densify._io.frames import as_frame, as_table
from densify._options.catalogue import drift as catalogue
from densify._options.catalogue.general import JOBS, SEED
from densify._options.settings import parsed
from densify._reports.drift import DriftOptions, find_drift

if TYPE_CHECKING:
    from pandas import DataFrame


def drift(
    old: Any,
    new: Any = None,
    rate: float = catalogue.DEFAULT_RATE,
    *,
    min_distance: float = 0.0,
    across: Sequence[str] | str | None = None,
    group: Sequence[str] | str | None = None,
    columns: Names | None = None,
    exclude: Names | None = None,
    categorical: Names | None = None,
    date_format: str | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> "DataFrame":
    """Says whether two tables come from one population, and how they differ.

    Args:
        old: The reference: a DataFrame, an Arrow table or an array.
        new: The table to compare with it. Columns are matched by name, or an array's by position.
        rate: The chance that any column is marked when nothing has changed.
        min_distance: The least distance at which a column is marked. A changed relation needs none.
        across: In place of `new`, a column of `old`, each of whose later levels is compared with
            the first. Numbers and dates go in order, and words as they first occur.
        group: The column, or columns, that name subjects with several rows. They are tested whole.
        columns: The columns to compare. By default, all but identifiers, counters and dates.
        exclude: Columns to leave out.
        categorical: Columns of numbers to read as categories.
        date_format: How the dates among `columns` are written: "dmy", "mdy" or strptime codes.
        seed: The source of the random samples of rows that large or grouped tables need.
        jobs: Worker threads; by default, one for each core.

    Returns:
        A row for each `column`, the drifted first, with its `distance` (total variation), its
        `p_value` (adjusted for the number of columns), `drifted` (1 or 0), and `change` in words.
    """
    if (new is None) == (across is None):
        raise OptionError("drift needs either a new table, or across= to name a column of the one")
    given = {"old": old} if new is None else {"old": old, "new": new}
    chosen = {
        "columns": columns,
        "exclude": exclude,
        "categorical": categorical,
        "date_format": date_format,
    }
    choice = column_choice(catalogue.COLUMN_CHOICE, chosen, *given.values())
    tuning = {"rate": rate, "min_distance": min_distance, "seed": seed}
    options = DriftOptions(
        **parsed([catalogue.RATE, catalogue.MIN_DISTANCE, SEED], tuning),
        across=_column_names(across, "across"),
        group=_column_names(group, "group"),
    )
    tables = [_named_table(x, name) for name, x in given.items()]
    with using_workers(None if jobs is None else JOBS.value(jobs)):
        return as_frame(find_drift(tables, choice, options).table())


def _named_table(x: Any, name: str) -> Table:
    table = as_table(x)
    return replace(table, origin=replace(table.origin, name=f"the {name} table"))


def _column_names(given: Any, keyword: str) -> str | None:
    """As the command takes them: `A,B`."""
    if given is None or isinstance(given, str):
        return given
    if not isinstance(given, list | tuple) or not all(isinstance(own, str) for own in given):
        raise OptionError(f"{keyword}= takes a column's name, or a list of names")
    return ",".join(given)
