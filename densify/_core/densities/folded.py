"""Sums of windows that are folded into a domain with bounds or periods."""

import math
from functools import cached_property

import numpy as np

from densify import _limits
from densify._core.arrays import Floats, Ints
from densify._core.densities.fourier import FourierSums
from densify._core.densities.product_windows import product_log_sums
from densify._core.densities.reflection import Domain, require_image_count
from densify._core.kernels import GAUSSIAN
from densify._core.sums.dispatch import FINEST_TOLERANCE, KernelSums
from densify._core.sums.exact import LOG_NEGLIGIBLE
from densify._core.sums.sources import Sources

IMAGES_AT_ONCE = 1_000_000
IMAGES_THAT_COST_AN_AXIS = 3  # Folding a product window along one axis takes as long as these.
LOG_OF_NOTHING = -700.0  # stands in for a sum of 0
COARSEST_FOURIER_ERROR = 1e-7  # as a bound; the error itself is then near the printed digits
SHARE_FOR_IMAGES = 0.9  # of their half of the tolerance; the rest is for those out of reach


class FoldedSums:
    """The sum at a query, plus the sums at its images. The rows are all in the domain."""

    def __init__(self, sources: Sources, domain: Domain, tolerance: float) -> None:
        self.sources = sources
        self.domain = domain
        self.tolerance = tolerance
        if domain.axes:
            # Half of the tolerance is kept for the images.
            self.unfolded = KernelSums(sources, tolerance / 2, read_outside=True)
        else:
            self.unfolded = KernelSums(sources, tolerance)

    def log_sums(self, x: Floats, leave_out: Ints) -> Floats:
        """Within the tolerance at each query, and −∞ outside the bounds."""
        if not self.domain.axes:
            return self.unfolded.log_sums(x, leave_out)
        result = np.full(len(x), -np.inf)
        pending, x = np.flatnonzero(self.domain.holds(x)), self.domain.wrap(x)
        if len(pending) and self._fourier is not None:
            sums, errors = self._fourier.read(x[pending], leave_out[pending])
            vouched = errors < min(self.tolerance / 2, COARSEST_FOURIER_ERROR) * sums
            result[pending[vouched]] = np.log(sums[vouched])
            pending = pending[~vouched]
        if len(pending):
            result[pending] = self._over_images(x[pending], leave_out[pending])
        return result

    @cached_property
    def _fourier(self) -> FourierSums | None:
        if self.tolerance < FINEST_TOLERANCE or self.unfolded.is_quick:
            return None
        if not FourierSums.suits(self.sources, self.domain):
            return None
        return FourierSums(self.sources, self.domain)

    def _over_images(self, x: Floats, leave_out: Ints) -> Floats:
        sums = self.unfolded.log_sums(x, leave_out)
        reach = self._reach(sums)
        counts = self.domain.image_counts(x, reach)
        by_axis = counts > self._most_images_one_by_one
        if by_axis.any():
            sums[by_axis] = product_log_sums(
                self.sources, self.domain, x[by_axis], leave_out[by_axis], reach[by_axis]
            )
        by_image = np.flatnonzero((counts > 1) & ~by_axis)
        if len(by_image):
            require_image_count(int(counts[by_image].max()), product_would_do=True)
            batch = np.cumsum(counts[by_image]) // IMAGES_AT_ONCE
            for part in np.split(by_image, np.flatnonzero(np.diff(batch)) + 1):
                sums[part] = self._with_images(x[part], leave_out[part], reach[part], sums[part])
        return sums

    @property
    def _most_images_one_by_one(self) -> float:
        """With more, it is quicker to fold a product window one axis at a time."""
        if not self.sources.window.is_product:
            return math.inf
        if self.unfolded.is_quick:
            return _limits.MIRROR_IMAGES
        return IMAGES_THAT_COST_AN_AXIS * (len(self.domain.axes) + 1)

    def _reach(self, log_sums: Floats) -> Floats:
        """How far out an image of each query can matter: it is at least that far from any row."""
        negligible = LOG_NEGLIGIBLE
        if self.unfolded.approximate:
            negligible = math.log(self.tolerance / 100)
        # On each axis, an image that is left out can have a twin as near as itself.
        log_terms = math.log(len(self.sources.rows)) + len(self.domain.axes) * math.log(2)
        level = np.nan_to_num(log_sums, neginf=LOG_OF_NOTHING) + negligible - log_terms
        reach = self.sources.reach(level)
        if self.sources.window.kernel is GAUSSIAN and self.sources.window.is_product:
            # Each column is a factor of its own, in which x is within one width of every row.
            widths = self.domain.high - self.domain.low
            reach = np.minimum(reach, widths + self.sources.reach(np.array([LOG_NEGLIGIBLE])))
        return reach

    def _with_images(self, x: Floats, leave_out: Ints, reach: Floats, log_sums: Floats) -> Floats:
        window = self.sources.window
        spherical = window.tilt is None and not window.is_product
        owner, places, _ = self.domain.images(x, reach, spherical)
        if len(owner):
            slack = SHARE_FOR_IMAGES * np.exp(log_sums)[owner] / np.bincount(owner)[owner]
            at_images = self.unfolded.log_sums(places, leave_out[owner], slack)
            np.logaddexp.at(log_sums, owner, at_images)
        return log_sums
