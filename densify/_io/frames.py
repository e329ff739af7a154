"""Arrays and DataFrames as tables, and back. Polars and Arrow tables go in by way of Arrow."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

import numpy as np

from densify._core.arrays import Array, Bools, Floats
from densify._data.columns import LARGEST_WHOLE, CodedColumn, Column, NumberColumn, copy_rows
from densify._data.results import Results
from densify._data.spelling import duration_text
from densify._data.table import Origin, Table
from densify._errors import DensifyError
from densify._options.parsers import label

if TYPE_CHECKING:
    from pandas import DataFrame

MOST_COLUMNS_READ_AS_PRINTED = 100  # A wider array holds computed features, not typed decimals.
_LABEL_TYPES = {"b": "bool", "i": "int", "u": "int", "f": "float"}  # by the kind of a dtype


@runtime_checkable
class _ArrowStream(Protocol):
    """Arrow's interface for exchanging data, which Polars and pandas offer too."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


@runtime_checkable
class _ArrowTable(_ArrowStream, Protocol):
    columns: Any


@runtime_checkable
class _ArrowCells(Protocol):
    """An Arrow array, or a Polars Series."""

    def to_pandas(self) -> Any: ...


@runtime_checkable
class _Nullable(Protocol):
    """A pandas Series, Index or array, whose whole numbers may have missing values."""

    ndim: int
    dtype: Any

    def isna(self) -> Any: ...

    def astype(self, dtype: type) -> Any: ...


def as_table(x: Any, features: Sequence[str] = ()) -> Table:
    """A flat array or a Series is one column, unless it is one row of a model's `features`."""
    if is_arrow_table(x):
        x = _in_arrow(x)
        return _named_table(x.column_names, map(_arrow_column, x.columns))
    if _has_arrow_cells(x) or _is_pandas(x, "Index"):
        x = _as_series(x)
    if _is_pandas(x, "Series"):
        x = _series_as_rows(x, features)
    if _is_pandas(x, "DataFrame"):
        return _named_table(x.columns, (as_column(values) for _, values in x.items()))
    array = np.atleast_1d(_as_array(x))
    if array.ndim == 1:
        is_row = bool(features) and len(array) == len(features) and np.ndim(array[0]) == 0
        array = array[None, :] if is_row else array[:, None]
    if array.ndim != 2 or not array.shape[1]:
        raise DensifyError(f"the data must have the shape (n, d) or (n,), not {array.shape}")
    names = tuple(f"x{j + 1}" for j in range(array.shape[1]))
    is_wide = array.shape[1] > MOST_COLUMNS_READ_AS_PRINTED and array.dtype.kind == "f"
    columns = map(NumberColumn, _by_column(array)) if is_wide else map(as_column, array.T)
    return Table(names, tuple(columns), Origin(headed=False))


def as_column(values: Any) -> Column:
    """Numbers stay numbers. Anything else becomes the text that a CSV file would hold."""
    array = _as_array(values)
    if array.ndim != 1:
        raise DensifyError(f"labels and weights must have the shape (n,), not {array.shape}")
    if array.dtype.kind == "f" and array.itemsize < np.dtype(float).itemsize:
        return NumberColumn(_as_printed(array))
    if array.dtype.kind in "iuf":
        return NumberColumn(array)
    if array.dtype.kind == "c":
        raise DensifyError("the data must not hold complex numbers")
    import pandas as pd

    try:
        codes, distinct = pd.factorize(array)
    except TypeError:  # Lists and dictionaries have no hash.
        return _collections(array, pd.isna(array))
    if any(isinstance(value, tuple) for value in distinct):
        return _collections(array, codes < 0)
    if array.dtype.kind == "M":
        texts = _iso_texts(distinct)
    elif array.dtype.kind == "m":
        texts = list(map(duration_text, (distinct / np.timedelta64(1, "s")).tolist()))
    else:
        texts = list(map(_text, distinct))
    # Two values may have one text, and a missing one has the code −1, which picks the last.
    merged, levels = pd.factorize(np.array([*texts, ""], object))
    return CodedColumn(merged[codes], tuple(levels))


def label_type(labels: Any) -> str:
    """What to turn the classes back into: bool, int, float or str."""
    array = _as_array(labels)
    if array.dtype == object:
        import pandas as pd

        array = np.array(array[~pd.isna(array)].tolist())
    return _LABEL_TYPES.get(array.dtype.kind, "str")


def with_column(table: Table, name: str, column: Column) -> tuple[Table, str]:
    """The table with one more column, and the name that the column got."""
    if len(column) != len(table):
        raise DensifyError(f"x has {len(table):,} rows, but {name} has {len(column):,}")
    while table.lookup(name) is not None:
        name += "_"
    return replace(table, names=(*table.names, name), columns=(*table.columns, column)), name


def with_role(table: Table, name: str, given: Any) -> tuple[Table, str | None]:
    """As `with_column` for an array. A column's name, or None, is passed on as it is."""
    if given is None or isinstance(given, str):
        return table, given
    return with_column(table, name, as_column(given))


def category_names(x: Any) -> tuple[str, ...]:
    """The columns whose type says that they are categories."""
    if is_arrow_table(x):
        import pyarrow as pa

        return tuple(own.name for own in _in_arrow(x).schema if pa.types.is_dictionary(own.type))
    types = x.dtypes.items() if _is_pandas(x, "DataFrame") else ()
    return tuple(str(name) for name, dtype in types if dtype == "category")


def as_frame(results: Results) -> "DataFrame":
    """The results, for a Python caller."""
    import pandas as pd

    return pd.DataFrame({name: results[name] for name in results.names})


def _is_pandas(x: Any, kind: str) -> bool:
    """It does not import pandas, which a caller who holds such an object has done."""
    return "pandas" in sys.modules and isinstance(x, getattr(sys.modules["pandas"], kind))


def is_arrow_table(x: Any) -> bool:
    """Whether it is a table of Arrow, of Polars, or of another library that exports to Arrow."""
    return isinstance(x, _ArrowTable) and not _is_pandas(x, "DataFrame")


def _in_arrow(x: Any) -> Any:
    import pyarrow as pa

    try:
        return pa.table(x)
    except pa.ArrowException as error:
        raise DensifyError(f"the data has a column of a type that Arrow lacks ({error})") from None


def _has_arrow_cells(x: Any) -> bool:
    return isinstance(x, _ArrowCells)


def _as_series(x: Any) -> Any:
    if _has_arrow_cells(x):
        return x.to_pandas()
    return x.to_frame(index=False) if x.nlevels > 1 else x.to_series().reset_index(drop=True)


def _by_column(array: Array) -> Floats:
    """The transpose, with each column's numbers side by side."""
    columns = np.empty(array.shape[::-1])
    copy_rows(array, columns.T)
    return columns


def _named_table(labels: Iterable[Any], columns: Iterable[Column]) -> Table:
    names = tuple(map(str, labels))
    if len(set(names)) < len(names) or not names:
        raise DensifyError("the data needs columns, each with a name of its own")
    return Table(names, tuple(columns))


def _arrow_column(cells: Any) -> Column:
    """Numbers and booleans are read as in a DataFrame, and the rest as in a Parquet file."""
    import pyarrow as pa

    from densify._data.arrow_columns import ArrowColumn

    kind, types = cells.type, pa.types
    if types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind):
        return as_column(cells)
    return ArrowColumn.of_cells(cells)


def _collections(array: Array, missing: Bools) -> Column:
    """Lists of numbers stay lists. Other collections become JSON text."""
    from densify._data import arrow
    from densify._data.arrow_columns import ArrowColumn

    cells = array[~missing]
    if all(isinstance(cell, np.ndarray) and cell.ndim == 1 for cell in cells):
        values = np.concatenate(list(cells))
        if values.dtype.kind in "iuf":  # No Python object is made for each number.
            lengths = np.zeros(len(array), np.intp)
            lengths[~missing] = list(map(len, cells))
            return ArrowColumn.of_cells(
                arrow.from_lists(arrow.from_numbers(values), lengths, missing)
            )
    pairs = zip(array, missing, strict=True)
    return ArrowColumn.of_values([None if absent else _plain(cell) for cell, absent in pairs])


def _plain(cell: Any) -> Any:
    """A collection as a list of Python's own values."""
    if isinstance(cell, np.ndarray | np.generic):
        return cell.tolist()
    return list(map(_plain, cell)) if isinstance(cell, list | tuple) else cell


def _as_printed(narrow: Array) -> Floats:
    """The float32 0.1 is 0.1, and not 0.1000000015, so that it equals the 0.1 of a setting."""
    if narrow.dtype == np.float16:
        return narrow.astype(str).astype(float)
    from densify._data import arrow
    from densify._data.arrow import as_doubles

    return as_doubles(arrow.from_numbers(narrow.astype(np.float32)))


def _text(value: Any) -> str:
    if isinstance(value, np.timedelta64):
        return duration_text(float(value / np.timedelta64(1, "s")))
    if isinstance(value, timedelta):
        return duration_text(value.total_seconds())
    return label(float(str(value)) if isinstance(value, np.floating) else value)


def _series_as_rows(series: Any, features: Sequence[str]) -> Any:
    """A Series is one row if its index names a feature, as that of `frame.iloc[0]` does."""
    if series.name not in features and series.index.isin(features).any():
        return series.to_frame().T.infer_objects()
    is_named = isinstance(series.name, str) and series.name
    return series.to_frame() if is_named else series.to_numpy()


def _as_array(values: Any) -> Array:
    """Whole numbers with missing values stay whole, as objects; NumPy would make floats."""
    if np.ma.is_masked(values):
        return np.where(values.mask, np.nan, values.data.astype(object))
    if _has_arrow_cells(values):
        converted = values.to_pandas()
        if converted.ndim == 1 and converted.dtype.kind == "f" and converted.hasnans:
            import pyarrow as pa

            cells = pa.chunked_array(values if isinstance(values, _ArrowStream) else [values])
            if pa.types.is_integer(cells.type):
                return np.array(cells.to_pylist(), object)
        values = converted
    try:
        array = np.asarray(values)
    except ValueError:
        raise DensifyError("the rows of the data must all have the same length") from None
    if array.dtype.kind != "f":
        return array
    if isinstance(values, list | tuple) and np.any(np.abs(array) > LARGEST_WHOLE):
        return np.array(values, object)
    if isinstance(values, _Nullable) and values.ndim == 1 and values.dtype.kind != "f":
        return np.asarray(values.astype(object))
    return array


def _iso_texts(moments: Array) -> list[str]:
    """As dates if all are at midnight, and else to the second or finer."""
    for unit in ("D", "s", "ms"):
        if np.array_equal(coarse := moments.astype(f"datetime64[{unit}]"), moments):
            return list(map(str, coarse))
    return list(map(str, moments.astype("datetime64[us]")))
