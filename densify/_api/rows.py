"""`synthesize`, `impute` and `neighbours` in Python."""

from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from densify._api.base import query_table
from densify._api.inputs import Missing, Names, column_choice
from densify._core.arrays import Floats, Ints
from densify._core.workers import using_workers
from densify._data.formatting import ColumnFormat
from densify._data.results import stacked
from densify._data.table import Table
from densify._io.frames import as_frame, as_table, is_arrow_table
from densify._options.catalogue import rows as catalogue
from densify._options.catalogue.general import JOBS, SEED
from densify._options.settings import parsed

if TYPE_CHECKING:
    from pandas import DataFrame, Series


def synthesize(
    table: Any,
    n: int | None = None,
    seed: int = 0,
    *,
    columns: Names | None = None,
    exclude: Names | None = None,
    categorical: Names | None = None,
    date_format: str | None = None,
    jobs: int | None = None,
) -> "DataFrame":
    """Synthetic rows that can stand in for those of a table.

    This is no guarantee of privacy: single values may be real ones, and a new row may be much like
    a real one. Identifiers and free text are left out.

    Args:
        table: A DataFrame, an Arrow or Polars table, or an array.
        n: How many rows to make. None gives as many as the table has.
        seed: The same seed gives the same rows.
        columns: Make only these columns.
        exclude: Leave these columns out.
        categorical: Read these columns as categories, even numbers or identifiers.
        date_format: How dates in text are written: "dmy", "mdy", "ymd", or strptime codes.
        jobs: Worker threads. None gives one for each core.

    Returns:
        A DataFrame with the table's columns, in their order and with their dtypes.
    """
    import pandas as pd

    from densify._models.rows.synthesis import fit_synthetic_table

    given = {
        "columns": columns,
        "exclude": exclude,
        "categorical": categorical,
        "date_format": date_format,
    }
    choice = column_choice(catalogue.SYNTHESIS_COLUMNS, given, table)
    values = parsed([catalogue.ROWS, SEED, JOBS], {"n": n, "seed": seed, "jobs": jobs})
    with using_workers(values["jobs"]):
        model = fit_synthetic_table(as_table(table), choice, values["seed"])
        x = np.vstack(list(model.batches(values["n"])))
    real = _in_pandas(table, model.table)
    made = {column: real.iloc[np.zeros(len(x), np.intp), column] for column in model.empty}
    for column, style, own in zip(model.columns.positions, model.columns.formats, x.T, strict=True):
        made[column] = _cells_like(real.iloc[:, column], style, own)
    frame = pd.concat([made[j].reset_index(drop=True) for j in model.positions], axis=1)
    return frame.set_axis(real.columns[model.positions], axis=1)


class FittedImputer:
    """What `impute` learns from a table. `DensifyImputer` keeps one between its calls."""

    def __init__(self, table: Any, given: Mapping[str, Any], for_queries: bool) -> None:
        from densify._models.rows.imputation import fit_table_imputer

        choice = column_choice(catalogue.IMPUTATION_COLUMNS, given, table)
        values = parsed([catalogue.DRAW, SEED, JOBS], given)
        self._seed, self._jobs, self._table = values["seed"], values["jobs"], as_table(table)
        self._frame = _in_pandas(table, self._table).copy()
        with using_workers(self._jobs):
            self._model = fit_table_imputer(
                self._table, choice, values["draw"], self._seed, for_queries
            )

    def fill(self, query: Any = None, mark: bool = False) -> "DataFrame":
        """A copy of the query, or else of the fitted table, with its missing values filled."""
        from densify._models.rows.imputation import MARK, filling_stream, marks

        columns = self._model.columns
        table = self._table if query is None else query_table(columns.schema, query)
        frame = (self._frame if query is None else _in_pandas(query, table)).copy()
        with using_workers(self._jobs):
            fillings = self._model.fillings(table, filling_stream(self._seed), query is None)
        for own in fillings:
            real = self._frame.iloc[:, columns.positions[own.feature]]
            new = _cells_like(real, own.format, own.values)
            filled = _with_cells(frame.iloc[:, own.column], own.rows, new)
            frame[frame.columns[own.column]] = filled
        if mark:
            name = MARK
            while name in frame.columns:
                name += "_2"
            frame[name] = marks(table, fillings).texts()
        return frame


def impute(
    table: Any,
    query: Any = None,
    *,
    draw: bool = False,
    mark: bool = False,
    seed: int = 0,
    columns: Names | None = None,
    exclude: Names | None = None,
    categorical: Names | None = None,
    date_format: str | None = None,
    jobs: int | None = None,
) -> "DataFrame":
    """A copy of a table, with each missing value predicted from the rest of its row.

    A number or a date gets its conditional mean, rounded as its column is, and a category its
    likeliest level.

    Args:
        table: A DataFrame, an Arrow or Polars table, or an array.
        query: Rows to fill in place of the table's own. Nothing is learned from them.
        draw: Draw each value at random. For multiple imputation, repeat with other seeds.
        mark: Add a column, `imputed`, with the names of the filled columns joined by ";".
        seed: The source of the draws.
        columns: Use and fill only these columns. The others are passed on.
        exclude: Pass these columns on, neither used nor filled.
        categorical: Read these columns as categories.
        date_format: How dates in text are written: "dmy", "mdy", "ymd", or strptime codes.
        jobs: Worker threads. None gives one for each core.

    Returns:
        A DataFrame with the index, the columns and the dtypes of the rows that were filled.
    """
    given = {
        "columns": columns,
        "exclude": exclude,
        "categorical": categorical,
        "date_format": date_format,
    }
    marked = catalogue.MARK.value(mark)
    settings = {**given, "draw": draw, "seed": seed, "jobs": jobs}
    return FittedImputer(table, settings, query is not None).fill(query, marked)


def neighbours(
    x: Any,
    k: int = 5,
    *,
    query: Any = None,
    id: str | None = None,
    distance: Literal["euclidean", "manhattan", "chebyshev", "cosine"] = "euclidean",
    scale: Literal["standard", "none", "whiten"] | None = None,
    columns: Names | None = None,
    exclude: Names | None = None,
    categorical: Names | None = None,
    missing: Missing | None = None,
    date_format: str | None = None,
    jobs: int | None = None,
) -> "DataFrame":
    """Each row's nearest other rows, by an exact search.

    Args:
        x: A DataFrame, an Arrow or Polars table, or an array. A column of lists of numbers counts
            as that many columns.
        k: How many neighbours to list for each row.
        query: Rows whose neighbours in x are listed, in place of those of x's own.
        id: A column by which to name the rows. Without it they are numbered from 1.
        distance: What near means. "cosine" is 1 − cos θ, on unscaled numbers.
        scale: The units in which to measure distance; by default, standard deviations.
        columns: Measure distance in these columns.
        exclude: Leave these columns out.
        categorical: Read these columns as categories.
        missing: What to do with a row that has a missing value; by default, "impute".
        date_format: How dates in text are written: "dmy", "mdy", "ymd", or strptime codes.
        jobs: Worker threads. None gives one for each core.

    Returns:
        A DataFrame of `row`, `rank`, `neighbour` and `distance`, with k lines for each row.
    """
    from densify._models.rows.neighbours import NeighbourChoice, fit_neighbour_table

    given = {
        "columns": columns,
        "exclude": exclude,
        "categorical": categorical,
        "date_format": date_format,
    }
    features = column_choice(catalogue.NEIGHBOUR_COLUMNS, {**given, "missing": missing}, x)
    typed = {"k": k, "id": id, "distance": distance, "scale": scale}
    values = parsed(catalogue.NEIGHBOUR_SETTINGS, typed)
    choice = NeighbourChoice(**(values if scale else values | {"scale": None}))
    with using_workers(parsed([JOBS], {"jobs": jobs})["jobs"]):
        model = fit_neighbour_table(as_table(x), features, choice, query is not None)
        if query is None:
            return as_frame(stacked(list(model.of_own_rows())))
        table = query_table(model.schema, query)
        return as_frame(stacked(list(model.of_queries([table]))))


def _in_pandas(x: Any, table: Table) -> "DataFrame":
    """The caller's rows as a DataFrame, with the columns of the table that was made of them."""
    import pandas as pd
    import pyarrow as pa

    if isinstance(x, pd.DataFrame):
        return x
    if isinstance(x, pd.Series) and len(x) == len(table):
        return x.to_frame(table.names[0])
    if is_arrow_table(x):
        frame: DataFrame = pa.table(x).to_pandas(ignore_metadata=True)
        return frame
    cells = np.ma.filled(x.astype(float), np.nan) if np.ma.is_masked(x) else np.asarray(x)
    return pd.DataFrame(cells.reshape(len(table), len(table.names)), columns=table.names)


def _cells_like(real: "Series", style: ColumnFormat, values: Floats) -> "Series":
    """The values as cells of a real column, with its dtype."""
    import pandas as pd
    import pyarrow as pa

    rows, is_new = style.nearest(values)
    cells = real.iloc[rows]
    if not is_new.any():
        return cells
    try:
        kind = pa.array(real).type
    except (pa.ArrowInvalid, pa.ArrowTypeError):  # objects of several types
        kind = pa.float64() if style.date_style is None else pa.string()
    new = style.typed(values[is_new], kind)
    if new.type != kind:  # Only its own cells can be had in this type, as with periods.
        return cells
    return _with_cells(cells, np.flatnonzero(is_new), pd.Series(new.to_pandas()).astype(real.dtype))


def _with_cells(column: "Series", rows: Ints, new: "Series") -> "Series":
    """The column with new cells in these rows. It keeps its dtype if that can hold them."""
    import pandas as pd

    if isinstance(column.dtype, pd.CategoricalDtype):
        unseen = pd.Index(new.astype(object).unique()).difference(column.cat.categories)
        column = column.cat.add_categories(unseen) if len(unseen) else column
    elif len(rows) == len(column):  # The dtype of a blank column says nothing.
        return new.set_axis(column.index)
    with suppress(TypeError, ValueError):
        new = new.astype(column.dtype)
    places = np.arange(len(column))
    places[rows] = len(column) + np.arange(len(rows))
    return pd.concat([column, new], ignore_index=True).iloc[places].set_axis(column.index)
