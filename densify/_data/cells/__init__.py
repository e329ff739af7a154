"""Reads a column as numbers or as labels, and says what kind of column it is."""

from densify._data.cells.kinds import (
    MOST_PLAIN_CATEGORIES,
    Kind,
    kind_of,
    list_length,
    mostly_distinct,
)
from densify._data.cells.levels import (
    NO_LABEL,
    coded,
    codes_of,
    label_gaps,
    levels_of,
    text_at,
    texts,
)
from densify._data.cells.quantities import number_style, numbers, plain_numbers, unit_of, vectors

__all__ = [
    "MOST_PLAIN_CATEGORIES",
    "NO_LABEL",
    "Kind",
    "coded",
    "codes_of",
    "kind_of",
    "label_gaps",
    "levels_of",
    "list_length",
    "mostly_distinct",
    "number_style",
    "numbers",
    "plain_numbers",
    "text_at",
    "texts",
    "unit_of",
    "vectors",
]
