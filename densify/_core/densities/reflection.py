"""Bounds and periods: whatever mass falls outside is folded back in, so the total stays 1.

Folding the kernels is the same as adding up the unfolded density at each image of a query: its
mirror images beyond a bound, and its shifts by whole periods.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from densify import _limits
from densify._core.arrays import Bools, Floats, Ints
from densify._core.kernels import KERNELS
from densify._core.records import stored
from densify._setting_names import setting


@stored("box", "low", "high")
@dataclass(frozen=True)
class Box:
    """The bounds of each column."""

    low: Floats  # −∞ where there is no bound
    high: Floats

    def holds(self, x: Floats) -> Bools:
        """Which rows are inside. The faces count as inside."""
        return np.asarray(np.all((x >= self.low) & (x <= self.high), axis=1))


@dataclass(frozen=True)
class Images:
    """One image of each of some points, along one axis."""

    points: Ints
    places: Floats
    bound: float
    distances: Floats  # how far each lies beyond it
    sign: int  # −1 after an odd number of mirrors


@dataclass(frozen=True)
class BoundedAxis:
    """A column that has at least one bound. It wraps around there, or else reflects."""

    column: int
    low: float
    high: float
    wraps: bool

    @property
    def width(self) -> float:
        """Infinite if one side is open."""
        return self.high - self.low

    def fold(self, x: Floats) -> Floats:
        """Where each value lands between the bounds."""
        if self.wraps:
            wrapped = x % self.width
            return np.where(wrapped == self.width, 0.0, wrapped)  # −1e-20 % 24 rounds to 24
        if math.isinf(self.high):
            return self.low + np.abs(x - self.low)
        if math.isinf(self.low):
            return self.high - np.abs(self.high - x)
        below_high = np.abs((x - self.low) % (2 * self.width) - self.width)
        return np.maximum(self.high - below_high, self.low)

    def images(self, x: Floats, reach: Floats) -> Iterator[Images]:
        """The images of values between the bounds that lie within each one's reach of a bound."""
        # Beyond a bound lie repeats of the interval. If it reflects, every other one is mirrored.
        repeats = 1
        if math.isfinite(self.width):
            repeats += int(min(reach.max(initial=0) / self.width, 1e18))
            require_image_count(2 * repeats)
        for bound, outward in ((self.low, -1), (self.high, 1)):
            if math.isinf(bound):
                continue
            depth = np.abs(x - bound)
            for repeat in range(repeats):
                mirrored = repeat % 2 == 0 and not self.wraps
                distances = depth if mirrored else self.width - depth
                if repeat:
                    distances = distances + repeat * self.width
                near = np.flatnonzero(distances <= reach)
                if len(near):
                    distances = distances[near]
                    yield Images(
                        near, bound + outward * distances, bound, distances, -1 if mirrored else 1
                    )


@dataclass(frozen=True)
class Domain:
    """Where a density lives. A column that wraps runs from 0 to its period."""

    low: Floats  # −∞ where a column is open
    high: Floats
    wraps: Bools

    @classmethod
    def of(cls, d: int, bounds: Box | None, periods: Floats | None) -> "Domain":
        """The domain of d columns. A period is infinite where a column does not wrap."""
        if bounds is None:
            bounds = Box(np.full(d, -np.inf), np.full(d, np.inf))
        if periods is None:
            return cls(bounds.low, bounds.high, np.zeros(d, bool))
        wraps = np.isfinite(periods)
        return cls(np.where(wraps, 0.0, bounds.low), np.where(wraps, periods, bounds.high), wraps)

    @cached_property
    def axes(self) -> list[BoundedAxis]:
        """The columns that have a bound."""
        return [
            BoundedAxis(int(j), float(self.low[j]), float(self.high[j]), bool(self.wraps[j]))
            for j in np.flatnonzero(np.isfinite(self.low) | np.isfinite(self.high))
        ]

    def holds(self, x: Floats) -> Bools:
        """Which rows are within the bounds. Any value of a column that wraps is."""
        return np.asarray(np.all(((x >= self.low) & (x <= self.high)) | self.wraps, axis=1))

    def wrap(self, x: Floats) -> Floats:
        """The rows, with the columns that wrap taken modulo their periods."""
        return _folded(x, [axis for axis in self.axes if axis.wraps])

    def fold(self, x: Floats) -> Floats:
        """The rows, wrapped and reflected into the domain."""
        return _folded(x, self.axes)

    def image_counts(self, x: Floats, reach: Floats) -> Floats:
        """How many images each point has within reach[point, column], itself included."""
        counts = np.ones(len(x))
        for axis in self.axes:
            on_axis = np.ones(len(x))
            for images in axis.images(x[:, axis.column], reach[:, axis.column]):
                on_axis[images.points] += 1
            counts = np.minimum(counts * on_axis, 1e100)
        return counts

    def images(
        self, x: Floats, reach: Floats, spherical: bool = False
    ) -> tuple[Ints, Floats, Floats]:
        """The images of points in the domain that lie within reach[point, column] of it.

        Returns each image's point, its place, and its sign: −1 after an odd number of mirrors.
        With `spherical`, the reach is an ellipsoid and not a box, which leaves out the corners.
        """
        owner, places, signs = np.arange(len(x)), x, np.ones(len(x))
        spare = np.ones(len(x))  # 1 − Σ (distance / reach)² over the axes so far
        for axis in self.axes:
            pieces = [(owner, places, signs, spare)]
            full_reach = reach[owner, axis.column]
            for images in axis.images(places[:, axis.column], full_reach * np.sqrt(spare)):
                moved, left = places[images.points], spare[images.points]
                moved[:, axis.column] = images.places
                if spherical:
                    left = np.maximum(left - (images.distances / full_reach[images.points]) ** 2, 0)
                pieces.append(
                    (owner[images.points], moved, images.sign * signs[images.points], left)
                )
            owner, places, signs, spare = map(np.concatenate, zip(*pieces, strict=True))
        return owner[len(x) :], places[len(x) :], signs[len(x) :]


def _folded(x: Floats, axes: list[BoundedAxis]) -> Floats:
    if not axes:
        return x
    folded = x.copy(order="K")
    for axis in axes:
        folded[:, axis.column] = axis.fold(x[:, axis.column])
    return folded


def require_few_images(
    kernel_name: str, tilted: bool, bounds: Box | None, periods: Floats | None
) -> None:
    """Refuses, before a bandwidth is chosen, what would have too many images at any bandwidth."""
    if KERNELS[kernel_name].is_product and not tilted:
        return
    if bounds is not None:
        domain = Domain.of(len(bounds.low), bounds, periods)
    elif periods is not None:
        domain = Domain.of(len(periods), bounds, periods)
    else:
        return
    in_a_corner = 2 ** len(domain.axes)
    remedy = f"bound fewer columns, or use {_product_kernel()}"
    _limits.require_at_most(_limits.MIRROR_IMAGES, in_a_corner, _images_for_bounds(), remedy)


def require_image_count(count: int, product_would_do: bool = False) -> None:
    """Refuses a kernel so wide that one query has this many images."""
    remedy = f"choose a narrower {setting('bandwidth')}"
    if product_would_do:
        remedy += f", bound fewer columns, or use {_product_kernel()}"
    _limits.require_at_most(_limits.MIRROR_IMAGES, count, _images_for_bounds(), remedy)


def _images_for_bounds() -> str:
    return f"mirror images for {setting('bounds')} or {setting('period')}"


def _product_kernel() -> str:
    return f"{setting('kernel', 'gaussian')} with {setting('covariance', 'diagonal')}"
