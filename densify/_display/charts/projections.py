"""Map projections: which part of the globe a map shows, and where each position lies on the page.

Most maps are equirectangular, and true to scale along their middle parallel. Where the meridians
converge too much for that, as near a pole, they are in Lambert's azimuthal equal-area projection
(Snyder 1987, Map Projections: A Working Manual, chapters 12 and 24).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from densify._core.arrays import Floats
from densify._core.densities import sphere
from densify._core.densities.sphere import EARTH_RADIUS, HALF_TURN, KM_IN_A_DEGREE, POLE
from densify._display.charts import framing
from densify._display.charts.axis import Axis, nodes, number_text
from densify._display.charts.shapes import Mark, Series

MOST_CONVERGENCE = 1.6  # the longest parallel of an equirectangular map, over the shortest
WIDEST_AZIMUTHAL_MAP = 75  # degrees from its centre, where shapes are stretched by 1.6
NEARLY_ALL_ROUND = 330  # degrees of longitude; a wider map is cut at the date line, as usual
WIDEST_REGIONAL_MAP = 60  # degrees of longitude; a wider map has no one scale
FLATTEST, TALLEST = 0.4, 1.25  # a map's height over its width
GRATICULE_LINES, GRATICULE_POINTS = 6, 361


@dataclass(frozen=True)
class Frame:
    """The part of the plane that a map of two ordinary columns shows."""

    axes: Sequence[Axis]

    @property
    def aspect(self) -> float | None:
        """The height of the map over its width, if its two axes have a common unit."""
        return None

    @property
    def notes(self) -> list[str]:
        """What a reader must know of the projection."""
        return []

    def forward(self, x: Floats) -> Floats:
        """Where points of the data lie along the axes."""
        return x

    def inverse(self, places: Floats) -> Floats:
        """The points of the data at these places."""
        return places

    def graticule(self) -> list[Series]:
        """Meridians and parallels, if the axes do not show them."""
        return []


@dataclass(frozen=True)
class Equirectangular(Frame):
    """Its axes are longitude, which runs on past 180° across the date line, and latitude."""

    @classmethod
    def between(cls, names: Sequence[str], low: Floats, high: Floats) -> "Equirectangular":
        """From the south-west to the north-east corner."""
        across = Axis(names[0], low[0], high[0], "longitude")
        return cls([across, Axis(names[1], low[1], high[1], "latitude")])

    @property
    def aspect(self) -> float:
        across, up = self.axes
        return up.length / (across.length * math.cos(math.radians(up.middle)))

    @property
    def notes(self) -> list[str]:
        across, up = self.axes
        if across.length > WIDEST_REGIONAL_MAP:
            return []
        width = up.length * KM_IN_A_DEGREE / self.aspect
        return [f"The map is {number_text(width, digits=2)} km wide."]

    @property
    def convergence(self) -> float:
        """The longest parallel on the map, over the shortest."""
        up = self.axes[1]
        longest, *ends = np.cos(np.radians([np.clip(0, up.low, up.high), up.low, up.high]))
        return float(longest / min(ends))

    def forward(self, x: Floats) -> Floats:
        longitudes = sphere.wrapped_longitudes(x[:, 0], self.axes[0].middle - HALF_TURN)
        return np.column_stack([longitudes, x[:, 1]])


@dataclass(frozen=True)
class Azimuthal(Frame):
    """A position at the chord c from the centre is drawn c km from it, on its true bearing."""

    centre: Floats  # its longitude and latitude

    @property
    def aspect(self) -> float:
        return self.axes[1].length / self.axes[0].length

    @property
    def notes(self) -> list[str]:
        longitude, latitude = self.centre
        place = f"{_LATITUDE.text(latitude)} {_LONGITUDE.text(longitude)}"
        if abs(latitude) == POLE:
            place = "the North Pole" if latitude > 0 else "the South Pole"
        return [f"Lambert's azimuthal equal-area projection, centred on {place}."]

    def forward(self, x: Floats) -> Floats:
        east, north, up = self._directions @ sphere.cartesian(x).T
        chords = np.sqrt(east**2 + north**2 + (up - EARTH_RADIUS) ** 2)
        bearings = np.arctan2(east, north)
        return np.column_stack([chords * np.sin(bearings), chords * np.cos(bearings)])

    def inverse(self, places: Floats) -> Floats:
        half_sines = np.minimum(np.linalg.norm(places, axis=1) / (2 * EARTH_RADIUS), 1)
        level = places * np.sqrt(1 - half_sines**2)[:, None]
        up = EARTH_RADIUS * (1 - 2 * half_sines**2)
        return sphere.degrees(np.column_stack([level, up]) @ self._directions)

    def graticule(self) -> list[Series]:
        in_view = self.inverse(nodes(self.axes, GRATICULE_POINTS))
        longitudes = sphere.wrapped_longitudes(in_view[:, 0], self.centre[0] - HALF_TURN)
        across, up = _LONGITUDE.spanning(longitudes), _LATITUDE.spanning(in_view[:, 1])
        meridians = GRATICULE_LINES
        if across.length > NEARLY_ALL_ROUND:
            across, meridians = _LONGITUDE, 2 * GRATICULE_LINES
        lines = []
        for value, text in up.ticks(GRATICULE_LINES):
            path = np.column_stack(np.broadcast_arrays(across.spaced(GRATICULE_POINTS), value))
            # The label stands between two meridians, near the middle one.
            off_middle = np.abs(path[:, 0] - across.middle - across.length / meridians / 2)
            lines.append(self._line(path, text, off_middle))
        for text, value in {text: value for value, text in across.ticks(meridians)}.items():
            path = np.column_stack(np.broadcast_arrays(value, up.spaced(GRATICULE_POINTS)))
            lines.append(self._line(path, text, path[:, 1] * np.sign(self.centre[1])))
        return lines

    def _line(self, path: Floats, label: str, unsuitability: Floats) -> Series:
        """A line through these positions, labelled at the most suitable one in view."""
        places = self.forward(path)
        shown = np.flatnonzero(framing.in_view(self.axes, places))
        best = shown[np.argsort(unsuitability[shown])[:1]]
        marks = [Mark(x, y, label) for x, y in places[best]]
        return Series(label, places[:, 0], places[:, 1], "guide", points=marks)

    @property
    def _directions(self) -> Floats:
        """East, north and up at the centre, as the rows of a rotation."""
        centre = self.centre[None]
        return np.vstack([*sphere.east_and_north(centre), sphere.cartesian(centre) / EARTH_RADIUS])


_LONGITUDE = Axis("", -HALF_TURN, HALF_TURN, "longitude")
_LATITUDE = Axis("", -POLE, POLE, "latitude")


def frame_on_globe(
    names: Sequence[str], groups: Sequence[tuple[Floats, Floats, Floats]]
) -> Equirectangular | Azimuthal:
    """A map of the bulk of the rows, each with its kernel.

    Each group is its positions, their weights, and how many km their kernels reach.
    """
    positions, _, radii = (np.concatenate(parts) for parts in zip(*groups, strict=True))
    whole = Equirectangular.between(names, *sphere.bounding_corners(positions, radii))
    placed = [(whole.forward(own), weights) for own, weights, _ in groups]
    bulk = [
        framing.framed(axis, [(own[:, column], weights) for own, weights in placed])
        for column, axis in enumerate(whole.axes)
    ]
    kept = framing.in_view(bulk, whole.forward(positions))
    positions, radii = positions[kept], radii[kept]

    frame = Equirectangular.between(names, *sphere.bounding_corners(positions, radii))
    across, up = frame.axes
    if frame.convergence > MOST_CONVERGENCE:
        centre = sphere.degrees(sphere.cartesian(positions).mean(axis=0)[None])[0]
        if azimuthal := _azimuthal_around(centre, positions, radii):
            pole = np.array([0, math.copysign(POLE, centre[1])])
            if framing.in_view(azimuthal.axes, azimuthal.forward(pole[None])).all():
                return _azimuthal_around(pole, positions, radii) or azimuthal
            return azimuthal
    if across.length > NEARLY_ALL_ROUND:
        frame = replace(frame, axes=[replace(_LONGITUDE, label=across.label), up])
    across, up = _well_proportioned(frame.axes, frame.aspect)
    up = replace(up, low=max(up.low, -POLE), high=min(up.high, POLE))
    return Equirectangular([across, up])


def _azimuthal_around(centre: Floats, positions: Floats, radii: Floats) -> Azimuthal | None:
    """None if the positions lie too far from the centre."""
    places = Azimuthal([], centre).forward(positions)
    longest_chord = 2 * EARTH_RADIUS * math.sin(math.radians(WIDEST_AZIMUTHAL_MAP) / 2)
    if np.max(np.linalg.norm(places, axis=1) + radii) > longest_chord:
        return None
    axes = [
        Axis(f"{name} (km)").spanning(np.r_[values - radii, values + radii])
        for name, values in zip(("easting", "northing"), places.T, strict=True)
    ]
    return Azimuthal(_well_proportioned(axes, axes[1].length / axes[0].length), centre)


def _well_proportioned(axes: Sequence[Axis], aspect: float) -> list[Axis]:
    """With the shorter axis lengthened, if the map would be a narrow strip."""
    factors = max(aspect / TALLEST, 1), max(FLATTEST / aspect, 1)
    return [
        axis.spanning([axis.low, axis.high], (factor - 1) / 2)
        for axis, factor in zip(axes, factors, strict=True)
    ]
