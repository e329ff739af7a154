"""Moved to densify._data.cells."""

from densify._data.cells import plain_numbers

__all__ = ["plain_numbers"]
