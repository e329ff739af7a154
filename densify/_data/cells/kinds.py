"""Moved to densify._data.cells."""

from densify._data.cells import MOST_PLAIN_CATEGORIES

__all__ = ["MOST_PLAIN_CATEGORIES"]
