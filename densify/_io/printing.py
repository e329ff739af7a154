"""Moved to densify._io.writer."""

from densify._io.writer import DEFAULT_PRECISION, Printer

__all__ = ["DEFAULT_PRECISION", "Printer"]
