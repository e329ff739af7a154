"""Which columns are features, and how to find the same ones in another table."""

from densify._data.schema.counters import is_counter, is_identifier
from densify._data.schema.matching import Schema
from densify._data.schema.selection import (
    ColumnChoice,
    choose_features,
    rejoined,
    warn_of_similar_levels,
    without_counters,
)

__all__ = [
    "ColumnChoice",
    "Schema",
    "choose_features",
    "is_counter",
    "is_identifier",
    "rejoined",
    "warn_of_similar_levels",
    "without_counters",
]
