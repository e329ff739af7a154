"""Kernel sums within bounds or on a period: the sum at a query, plus those at its images.

`FoldedSums` adds the images one by one, or takes one of two quicker ways where a query has many.

A kernel that is a product over the columns folds one axis at a time: Σ over the images of Πⱼ k(uⱼ)
is Πⱼ Σ over axis j's images of k(uⱼ), which has 3d terms in place of 3ᵈ.

Where every column has two bounds or a period, a Gaussian has a Fourier series on each axis. Wrapped
on a period P, one of width s is (√(2π) s / P) Σₖ exp(−(ωₖs)²/2) cos(ωₖ(x − y)), with ωₖ = 2πk/P.
Reflected between bounds L apart, it is that for P = 2L at x − y and at x + y, which leaves only
cos(ωₖx) cos(ωₖy). Either way, the factors of an axis are one matrix product.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from densify import _limits
from densify._core.arrays import EPSILON, LOWEST_EXPONENT, Floats, Ints, log, log_sum_exp, spans
from densify._core.densities.reflection import BoundedAxis, Domain, Images, require_image_count
from densify._core.kernels import GAUSSIAN
from densify._core.sums.dispatch import FINEST_TOLERANCE, KernelSums
from densify._core.sums.exact import LOG_NEGLIGIBLE
from densify._core.sums.pairwise import clamped_exp, scratch
from densify._core.sums.sources import Sources
from densify._core.workers import map_blocks

PRODUCT_TILE_QUERIES = 64
PRODUCT_BLOCK_ROWS = 1024
AXES_BEFORE_OVERFLOW = 50  # A product of this many axes' gains is finite.

FEWEST_IMAGES = 10  # of a typical query; fewer are better summed one by one
MOST_COLUMNS = 100  # With more, a product could overflow.
MOST_TERMS = 100  # on one axis; a narrower kernel has few images
LAST_FREQUENCY = math.sqrt(-2 * math.log(EPSILON))  # ωs, where the terms have fallen to rounding
LOWEST_DAMPING = -200.0  # as an exponent; smaller numbers only slow the products
ROUNDING_A_TERM = 4 * EPSILON
TILE_QUERIES = 1024
CHUNK_ROWS = 2048
BLOCK_QUERIES = 256
BLOCK_ROWS = 256

IMAGES_AT_ONCE = 1_000_000
IMAGES_THAT_COST_AN_AXIS = 3  # Folding a product kernel along one axis takes as long as these.
LOG_OF_NOTHING = -700.0  # stands in for a sum of 0
COARSEST_FOURIER_ERROR = 1e-7  # as a bound; the error itself is then near the printed digits
SHARE_FOR_IMAGES = 0.9  # of their half of the tolerance; the rest is for those out of reach


def product_log_sums(
    sources: Sources, domain: Domain, queries: Floats, leave_out: Ints, reach: Floats
) -> Floats:
    """Exact sums over every row, and over the images within reach[query, column]."""

    def tile_log_sums(span: slice) -> Floats:
        return _Tile(sources, domain, queries[span], leave_out[span], reach[span]).log_sums()

    tiles = spans(len(queries), PRODUCT_TILE_QUERIES)
    return np.concatenate(map_blocks(tile_log_sums, tiles, "Summing kernels"))


@dataclass(frozen=True)
class _Tile:
    sources: Sources
    domain: Domain
    queries: Floats
    leave_out: Ints
    reach: Floats

    def log_sums(self) -> Floats:
        result = np.full(len(self.queries), -np.inf)
        for span in spans(len(self.sources.rows), PRODUCT_BLOCK_ROWS):
            block = self.sources.subset(span)
            if self.sources.window.kernel is GAUSSIAN:
                terms = self._gaussian_log_profiles(block)
            else:
                terms = self._cube_log_profiles(block)
            terms += np.log(block.heights)
            leaving = np.flatnonzero((self.leave_out >= span.start) & (self.leave_out < span.stop))
            own = self.leave_out[leaving] - span.start
            terms[leaving, own] += log(1 - block.share_of_one(own))
            np.logaddexp(result, log_sum_exp(terms), out=result)
        return result

    @cached_property
    def _images(self) -> dict[int, list[Images]]:
        """The images along each column that has a bound."""
        return {
            axis.column: list(axis.images(self.queries[:, axis.column], self.reach[:, axis.column]))
            for axis in self.domain.axes
        }

    def _cube_log_profiles(self, block: Sources) -> Floats:
        """Each axis counts the images that the kernel covers."""
        counts = np.ones((len(self.queries), len(block.rows)))
        for column, rows in enumerate(block.rows.T):
            half_edges = block.window.kernel.reach * block.window.bandwidth[column] * block.widths
            covered = _within(self.queries[:, column], rows, half_edges)
            for images in self._images.get(column, []):
                covered[images.points] += _within(images.places, rows, half_edges)
            counts *= covered
        return log(counts)

    def _gaussian_log_profiles(self, block: Sources) -> Floats:
        """The nearest image's exponent, plus the log of what the other images multiply it by."""
        sharpness = 1 / (2 * np.outer(block.window.bandwidth, block.widths) ** 2)
        exponents, work, gains = scratch("folding", (3, len(self.queries), len(block.rows)))
        exponents.fill(0)
        for column in np.flatnonzero(~self.domain.wraps).tolist():
            np.subtract.outer(self.queries[:, column], block.rows[:, column], out=work)
            work *= work
            work *= sharpness[column]
            exponents -= work
        mirrors = [axis.column for axis in self.domain.axes if not axis.wraps]
        for some in spans(len(mirrors), AXES_BEFORE_OVERFLOW):
            gains.fill(1)
            for column in mirrors[some]:
                if self._images[column]:
                    gains *= self._mirror_gains(column, block.rows[:, column], sharpness[column])
            exponents += np.log(gains, out=gains)
        for column in np.flatnonzero(self.domain.wraps).tolist():
            exponents += self._wrapped(column, block.rows[:, column], sharpness[column])
        return np.asarray(exponents)

    def _mirror_gains(self, column: int, rows: Floats, sharpness: Floats) -> Floats:
        """1 + Σ exp(−c ((m − y)² − (x − y)²)) over the images m of x, none of which is nearer."""
        gains, work = scratch("gains", (2, len(self.queries), len(rows)))
        gains.fill(1)
        for images, left in zip(self._images[column], self._gain_terms[column], strict=True):
            right = np.array([sharpness * (rows - images.bound), sharpness])
            exponents = np.matmul(left, right, out=work[: len(left)])
            np.clip(exponents, LOWEST_EXPONENT, 0, out=exponents)
            points = slice(None) if len(left) == len(gains) else images.points
            gains[points] += np.exp(exponents, out=exponents)
        return np.asarray(gains)

    @cached_property
    def _gain_terms(self) -> dict[int, list[Floats]]:
        """(x − y)² − (m − y)² = 2 (m − x) y − (m² − x²), measured from the bound to keep digits."""
        terms: dict[int, list[Floats]] = {column: [] for column in self._images}
        for column, every_image in self._images.items():
            for images in every_image:
                x, m = (
                    self.queries[images.points, column] - images.bound,
                    images.places - images.bound,
                )
                terms[column].append(np.column_stack([2 * (m - x), (x - m) * (x + m)]))
        return terms

    def _wrapped(self, column: int, rows: Floats, sharpness: Floats) -> Floats:
        """log Σ exp(−c (m − y)²) over x and its images m, of which any may be the nearest."""
        exponents = -_squares(self.queries[:, column], rows, sharpness)
        every_image = self._images[column]
        at_images = [-_squares(images.places, rows, sharpness) for images in every_image]
        top = exponents.copy()
        for images, image in zip(every_image, at_images, strict=True):
            top[images.points] = np.maximum(top[images.points], image)
        sums = clamped_exp(exponents - top)
        for images, image in zip(every_image, at_images, strict=True):
            sums[images.points] += clamped_exp(image - top[images.points])
        return np.asarray(top + np.log(sums))


def _within(x: Floats, rows: Floats, reach: Floats) -> Floats:
    return np.asarray(np.abs(np.subtract.outer(x, rows)) <= reach, float)


def _squares(x: Floats, rows: Floats, sharpness: Floats) -> Floats:
    squares: Floats = np.subtract.outer(x, rows)
    squares *= squares
    squares *= sharpness
    return squares


class FourierSums:
    """The error is absolute, so it is small beside all but the faintest sums."""

    def __init__(self, sources: Sources, domain: Domain) -> None:
        self.sources = sources
        self.series = [_Series(axis, sources) for axis in domain.axes]

    @staticmethod
    def suits(sources: Sources, domain: Domain) -> bool:
        """Whether this path applies, and is the quickest."""
        is_gaussian = sources.window.kernel is GAUSSIAN and sources.window.is_product
        widths = domain.high - domain.low
        if not (is_gaussian and np.isfinite(widths).all() and len(widths) <= MOST_COLUMNS):
            return False
        [reach] = sources.reach(np.log([EPSILON]))
        if np.log1p(2 * reach / widths).sum() < math.log(FEWEST_IMAGES):
            return False
        return all(_Series(axis, sources).terms <= MOST_TERMS for axis in domain.axes)

    def read(self, queries: Floats, leave_out: Ints) -> tuple[Floats, Floats]:
        """The sums at queries in the domain, and a bound on each one's error."""
        parts = map_blocks(
            lambda tile: self._read_tile(queries[tile], leave_out[tile]),
            spans(len(queries), TILE_QUERIES),
            "Summing kernels",
        )
        sums, errors = np.concatenate(parts, axis=1)
        return sums, errors

    def _read_tile(self, queries: Floats, leave_out: Ints) -> Floats:
        lefts = [series.at_queries(queries) for series in self.series]
        sums, size_of_rows = np.zeros(len(queries)), 0.0
        for span in spans(len(self.sources.rows), CHUNK_ROWS):
            chunk = self.sources.subset(span)
            rights = [series.at_rows(chunk) for series in self.series]
            size_of_rows += float(_sizes(rights) @ chunk.heights)
            for some in spans(len(queries), BLOCK_QUERIES):
                own = leave_out[some] - span.start
                sums[some] += _sums([left[:, some].T for left in lefts], rights, chunk, own)
        # By Cauchy and Schwarz, the terms of an axis's factor add up to at most ‖left‖ ‖right‖.
        rounding = ROUNDING_A_TERM * sum(series.terms for series in self.series)
        return np.array([sums, rounding * size_of_rows * _sizes(lefts)])


def _sums(lefts: list[Floats], rights: list[Floats], rows: Sources, leave_out: Ints) -> Floats:
    sums = np.zeros(len(leave_out))
    for span in spans(len(rows.rows), BLOCK_ROWS):
        terms, factor = scratch("factors", (2, len(sums), span.stop - span.start))
        np.matmul(lefts[0], rights[0][:, span], out=terms)
        for left, right in zip(lefts[1:], rights[1:], strict=True):
            terms *= np.matmul(left, right[:, span], out=factor)
        leaving = np.flatnonzero((leave_out >= span.start) & (leave_out < span.stop))
        own = leave_out[leaving]
        terms[leaving, own - span.start] *= 1 - rows.share_of_one(own)
        sums += terms @ rows.heights[span]
    return sums


def _sizes(factors: list[Floats]) -> Floats:
    """For each point, the product over the axes of the norms of its terms."""
    return np.asarray(np.sqrt(np.prod([np.einsum("ij,ij->j", f, f) for f in factors], axis=0)))


class _Series:
    """One axis. A factor is the product of a query's terms and a row's, with one row per term."""

    def __init__(self, axis: BoundedAxis, sources: Sources) -> None:
        self.axis = axis
        self.period = axis.width if axis.wraps else 2 * axis.width
        self.bandwidth = float(sources.window.bandwidth[axis.column])
        self.narrowest = self.bandwidth * float(sources.widths.min())
        self.frequencies = 1 + int(LAST_FREQUENCY * self.period / (2 * math.pi * self.narrowest))
        self.terms = 2 * self.frequencies if axis.wraps else self.frequencies

    def at_queries(self, queries: Floats) -> Floats:
        """A query takes half of the damping of the narrowest kernel."""
        return self._waves(queries, self._damping(np.array([self.narrowest**2 / 2])))

    def at_rows(self, rows: Sources) -> Floats:
        """A row takes the rest of its own kernel's damping, and the constants."""
        widths = (
            np.array([self.bandwidth]) if rows.stretch is None else self.bandwidth * rows.stretch
        )
        amplitudes = self._damping(widths**2 - self.narrowest**2 / 2)
        amplitudes *= math.sqrt(2 * math.pi) * widths / self.axis.width
        amplitudes[1:] *= 2  # for k and −k
        return self._waves(rows.rows, amplitudes)

    def _damping(self, variances: Floats) -> Floats:
        omega = 2 * math.pi * np.arange(self.frequencies) / self.period
        return clamped_exp(np.outer(omega**2, -variances / 2), LOWEST_DAMPING)

    def _waves(self, points: Floats, amplitudes: Floats) -> Floats:
        turn = np.exp(2j * math.pi * (points[:, self.axis.column] - self.axis.low) / self.period)
        waves = np.ones((self.frequencies, len(points)), complex)
        for k in range(1, self.frequencies):
            np.multiply(waves[k - 1], turn, out=waves[k])
        if self.axis.wraps:
            return np.vstack([waves.real * amplitudes, waves.imag * amplitudes])
        return np.asarray(waves.real * amplitudes)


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
        """With more, it is quicker to fold a product kernel one axis at a time."""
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
