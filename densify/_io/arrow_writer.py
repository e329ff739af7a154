"""Formats long results as CSV or JSON Lines with Arrow, to the same bytes as `Printer.lines`.

Arrow spells the ordinary cells, and hands the few that need care back to the printer.
"""

from contextlib import suppress
from functools import cache
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from densify._core.arrays import Bools, Floats, Ints
from densify._data import arrow
from densify._data.arrow import LARGEST_PLAIN, Cells
from densify._data.arrow_columns import text_cells
from densify._data.columns import CodedColumn, Column
from densify._data.results import Results
from densify._io.writer import FORMULA_STARTS, JSON_WORDS, Printer, is_rounded

LOWEST_PLAIN_EXPONENT = -4  # Below it, %g prints an exponent.
MOST_EXPONENT = 290  # so that the powers of ten that scale a value are finite
SCALING_ERROR = 1e-15  # at most, relatively, in a value times a power of ten
FEW_EXPONENTS = 0.01  # Python prints this share of the cells sooner than Arrow ends them all.
_REACH = MOST_EXPONENT + 18
_POWERS = np.array([float(f"1e{power}") for power in range(-_REACH, _REACH + 1)])
_CSV_SPECIALS = b'",\n\r'
_JSON_SPECIALS = b'"\\' + bytes(range(ord(" ")))


def lines(printer: Printer, table: Results) -> memoryview:
    """The rows, each on its line."""
    columns = [_cells(printer, column) for column in table.columns]
    if not printer.as_json:
        with suppress(pa.ArrowInvalid):  # A cell is in quotes.
            return _plain_csv(columns)
    first, *separators = map(arrow.text_scalar, printer.separators(table.names))
    pieces = [first, *chain.from_iterable(zip(columns, separators, strict=True))]
    return arrow.text_bytes(pc.binary_join_element_wise(*pieces, arrow.text_scalar("")))


def _plain_csv(columns: list[Cells]) -> memoryview:
    """Arrow's CSV writer is five times as quick as its join, but cannot quote just some cells."""
    rows = pa.RecordBatch.from_arrays(columns, names=[""] * len(columns))
    options = arrow_csv.WriteOptions(
        include_header=False, batch_size=max(len(rows), 1), quoting_style="none"
    )
    text = pa.BufferOutputStream()
    arrow_csv.write_csv(rows, text, options)
    return memoryview(text.getvalue())


def _cells(printer: Printer, column: Column) -> Cells:
    if isinstance(column, CodedColumn) and len(column.levels) < len(column):
        levels = arrow.from_texts(printer.escaped(list(column.levels)))
        return levels.take(arrow.from_numbers(column.codes))
    if column.is_list:  # JSON text, which holds no quotes
        texts = text_cells(column).combine_chunks()
        if printer.as_json:
            return pc.if_else(arrow.is_among(texts, [""]), arrow.text_scalar("null"), texts)
        return pc.if_else(pc.match_substring(texts, ","), _quoted(texts), texts)
    if is_rounded(column):
        texts, awkward = _rounded(np.asarray(column.array(), float), printer.precision)
    else:
        texts, awkward = text_cells(column).combine_chunks(), np.zeros(len(column), bool)
    if printer.as_json:
        awkward |= arrow.to_bools(arrow.is_among(texts, JSON_WORDS))
    if not column.is_literal:
        awkward |= _holding(texts, _JSON_SPECIALS if printer.as_json else _CSV_SPECIALS)
        if printer.as_json:
            texts = _quoted(texts)
        elif printer.spreadsheet:
            for start in FORMULA_STARTS:
                awkward |= arrow.to_bools(pc.starts_with(texts, start))
    return arrow.patched(texts, awkward, lambda rows: printer.cells(column.take(rows)))


def _quoted(texts: Cells) -> Cells:
    quote = arrow.text_scalar('"')
    return pc.binary_join_element_wise(quote, texts, quote, arrow.text_scalar(""))


def _holding(texts: Cells, specials: bytes) -> Bools:
    """Which strings hold any of these bytes."""
    data = bytes(arrow.text_bytes(texts))
    found = np.zeros(len(texts), bool)
    for special in specials:
        if special in data:
            found |= arrow.to_bools(pc.match_substring(texts, chr(special)))
    return found


def _rounded(values: Floats, precision: int) -> tuple[Cells, Bools]:
    """The values as %g prints them, and which of those texts cannot be trusted.

    Arrow prints the shortest text that reads back as a float. So it prints the right digits for
    m / 10ᵏ, where m is those digits as a whole number.
    """
    digits, exponents, awkward = _digits(values, precision)
    has_exponent = (exponents < LOWEST_PLAIN_EXPONENT) | (exponents >= precision)
    decimals = precision - 1 - np.where(has_exponent, 0, exponents)
    shown = digits / _POWERS[_REACH + decimals] + 0.0  # −0 + 0 is 0.
    awkward |= np.abs(shown) >= LARGEST_PLAIN
    texts = arrow.from_numbers(shown, np.isnan(values)).cast(pa.string())
    if not texts.null_count and np.count_nonzero(has_exponent) <= FEW_EXPONENTS * len(values):
        return texts, awkward | has_exponent
    rows = np.where(has_exponent, exponents, 0) + _REACH
    endings = _endings().take(arrow.from_numbers(rows))
    nothing = arrow.text_scalar("")
    texts = pc.binary_join_element_wise(texts, endings, nothing, null_handling="replace")
    return texts, awkward


def _digits(values: Floats, precision: int) -> tuple[Floats, Ints, Bools]:
    """m and e of each value m × 10^(e + 1 − precision), and where m may be wrong."""
    with np.errstate(all="ignore"):
        logs = np.floor(np.log10(np.abs(values)))
        ordinary = np.abs(logs) <= MOST_EXPONENT
        exponents = np.where(ordinary, logs, 0).astype(np.intp)
        scaled = values * _POWERS[_REACH + precision - 1 - exponents]
        digits = np.rint(scaled)
        near_tie = np.abs(scaled - digits) >= 0.5 - SCALING_ERROR * 10**precision
    too_short = np.abs(scaled) < 10 ** (precision - 1) * (1 - SCALING_ERROR)
    awkward = np.where(ordinary, near_tie | too_short, np.isfinite(logs))
    carried = ordinary & (np.abs(digits) == 10**precision)  # as 0.9999999999999 becomes 1
    digits[carried] /= 10
    exponents[carried] += 1
    return digits, exponents, awkward


@cache
def _endings() -> Cells:
    """Such as e-05, for each exponent from −_REACH on. There is none for 0."""
    powers = range(-_REACH, _REACH + 1)
    return arrow.from_texts(f"e{power:+03}" if power else "" for power in powers)
