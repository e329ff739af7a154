"""Moved to densify._io.request."""

from densify._io.request import Part

__all__ = ["Part"]
