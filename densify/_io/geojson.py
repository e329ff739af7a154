"""Writes regions and modes as GeoJSON (RFC 7946), which a GIS opens."""

import json
import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from densify._core.answers.contours import ContourGrid
from densify._core.arrays import Floats
from densify._data.results import Results
from densify._io.writer import DEFAULT_PRECISION, Printer

# Enough to keep vertices apart. Rounding also puts those on the date line exactly on it.
DECIMALS_OF_A_STEP = 6

Shape = Floats | Sequence[ContourGrid]  # a point, or the grids that a region is traced on


def feature_collection(table: Results, shapes: Sequence[Shape], precision: int | None) -> bytes:
    """A feature on each line, with the table's row as its properties.

    `precision` rounds only the properties, since coarse vertices could make a ring cross itself.
    """
    printer = Printer(True, precision or DEFAULT_PRECISION, spreadsheet=False)
    features = [
        b'{"type": "Feature", "properties": %b, "geometry": %b}'
        % (row, json.dumps(_geometry(shape), separators=(",", ":")).encode())
        for row, shape in zip(printer.lines(table).splitlines(), shapes, strict=True)
    ]
    return b'{"type": "FeatureCollection", "features": [\n%b\n]}\n' % b",\n".join(features)


def _geometry(shape: Shape) -> dict[str, Any]:
    if isinstance(shape, np.ndarray):
        return {"type": "Point", "coordinates": shape.tolist()}
    polygons = [polygon for grid in shape for polygon in _polygons(grid)]
    return {"type": "MultiPolygon", "coordinates": polygons}


def _polygons(grid: ContourGrid) -> Iterator[list[Any]]:
    """Each is its outer ring, anticlockwise, and then its holes, clockwise."""
    from contourpy import contour_generator

    generator = contour_generator(grid.x, grid.y, grid.values, fill_type="OuterOffset")
    finest_step = min(np.diff(grid.x).min(), np.diff(grid.y).min())
    decimals = DECIMALS_OF_A_STEP - math.floor(math.log10(finest_step))
    filled: Any = generator.filled(0, np.inf)
    for points, starts in zip(*filled, strict=True):
        yield [points[start:end].round(decimals).tolist() for start, end in pairwise(starts)]
