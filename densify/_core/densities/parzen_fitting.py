"""Fits a kernel density estimate: checks the settings, and chooses the bandwidth."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from densify._core.arrays import Floats, principal_axes, redundant_columns, varying
from densify._core.bandwidths import rules
from densify._core.bandwidths.preparation import WHOLE_LINE, Interval, unrolled
from densify._core.bandwidths.selection import select_bandwidth
from densify._core.densities.base import DensitySample, TooLittleData, constant_columns
from densify._core.densities.parzen import ParzenDensity
from densify._core.densities.reflection import Box, require_few_images
from densify._core.densities.sphere import EARTH_RADIUS, SphericalDensity, spherical_bandwidth
from densify._core.kernels import KERNELS, Window
from densify._errors import DensifyError, OptionError
from densify._feedback import counted, listed, warn
from densify._setting_names import setting

ADAPTIVE_WIDENING = 0.8  # fitted on Marron–Wand samples
MOST_BANDWIDTHS_ACROSS = 1e150  # Beyond this, a squared distance overflows.
ALWAYS_WIDE_ENOUGH = 1e-40  # since no value above 1e100 is read


@dataclass(frozen=True)
class Options:
    """The settings that this model takes."""

    kernel: str
    bandwidth: str | Sequence[float]
    alpha: float | None
    schedule: str
    covariance: str
    bounds: Sequence[tuple[float, float]] | None
    adaptive: bool
    tolerance: float


def fit(sample: DensitySample, options: Options) -> ParzenDensity:
    """Fits the sample, and chooses the bandwidth if it is not given."""
    if sample.geo:
        return _fit_on_the_globe(sample, options)
    d, weights = sample.x.shape[1], sample.masses
    box = None if options.bounds is None else bounding_box(options.bounds, sample.names)
    tilted = options.covariance == "full" and d > 1
    require_few_images(options.kernel, tilted=tilted, bounds=box, periods=sample.periods)
    opened, intervals = _opened(sample, box)
    tilt = _correlation_root(opened) if tilted else None
    if options.alpha is not None:
        n = rules.effective_size(sample.weights)
        rule, h = "alpha", scheduled_bandwidth(options.alpha, n, d, options.schedule)
    elif isinstance(options.bandwidth, str):
        rule, h = options.bandwidth, _by_rule(options.bandwidth, opened, tilt, intervals)
        h = h / math.sqrt(KERNELS[options.kernel].variance(d))  # the same variance smooths as much
    else:
        rule, h = "given", one_each(options.bandwidth, sample.names, setting("bandwidth"))
    if options.adaptive and rule == "auto" and d == 1:
        # Abramson's law lowers the bias, so the best h falls as n^(−1/9) and not as n^(−1/5).
        n = rules.effective_size(sample.weights)
        h = h * max(ADAPTIVE_WIDENING * n ** (1 / 5 - 1 / 9), 1)
    if h.min() < ALWAYS_WIDE_ENOUGH:
        _require_wide_enough(h, np.ptp(sample.x, axis=0))
    density = ParzenDensity(
        sample.x,
        weights,
        Window(options.kernel, h, tilt),
        options.tolerance,
        rule,
        box,
        periods=sample.periods,
        counts=sample.counts,
    )
    return density.adapted() if options.adaptive else density


def _fit_on_the_globe(sample: DensitySample, options: Options) -> ParzenDensity:
    """The kernel is round, and its one bandwidth is in km."""
    refusals = {
        setting("kernel", options.kernel): options.kernel != "gaussian",
        setting("covariance", "full"): options.covariance == "full",
        setting("bounds"): options.bounds is not None,
        setting("bandwidth", "sj"): options.bandwidth == "sj",
    }
    for option, is_given in refusals.items():
        if is_given:
            raise OptionError(
                f"{setting('geo')} cannot be used with {option}: its kernel is the round "
                "von Mises-Fisher, on the whole globe"
            )
    weights, counts = sample.masses, sample.counts
    if options.alpha is not None:
        n = rules.effective_size(sample.weights)
        rule, h = "alpha", float(scheduled_bandwidth(options.alpha, n, 2, options.schedule)[0])
    elif isinstance(options.bandwidth, str):
        rule = options.bandwidth
        h = spherical_bandwidth(rule, sample.x, sample.weights)
    elif len(set(options.bandwidth)) == 1:
        rule, h = "given", options.bandwidth[0]
    else:
        raise OptionError(f"with {setting('geo')}, {setting('bandwidth')} is one number, in km")
    _require_wide_enough(h, 2 * EARTH_RADIUS)
    kernel = Window("gaussian", np.full(2, h))
    density = SphericalDensity(sample.x, weights, kernel, options.tolerance, rule, counts=counts)
    return density.adapted() if options.adaptive else density


def _require_wide_enough(h: Floats | float, ranges: Floats | float) -> None:
    if np.any(ranges / MOST_BANDWIDTHS_ACROSS > h):
        raise DensifyError(
            f"the bandwidth is too small to compute with; widen it with {setting('bandwidth')}"
        )


def scheduled_bandwidth(alpha: float, n: float, d: int, schedule: str) -> Floats:
    """The same h for each column, shrinking with n as the schedule says."""
    if schedule == "edge" and d > 1:
        warn(
            f"h = α/√n does not converge in {d} dimensions, as n hᵈ does not grow; "
            f"{setting('schedule', 'volume')} does"
        )
    return np.full(d, rules.scheduled(alpha, n, d, schedule))


def one_each(values: Sequence[object], names: Sequence[str], option: str) -> Floats:
    """Values given once for all columns, or once for each."""
    if len(values) not in (1, len(names)):
        raise OptionError(
            f"{option} has {counted(len(values), 'value')} for {counted(len(names), 'column')} "
            f"({listed(names)}); give one for all, or one each"
        )
    return np.repeat(np.array(values, float), len(names) // len(values), axis=0)


def bounding_box(bounds: Sequence[tuple[float, float]], names: Sequence[str]) -> Box:
    """From one interval for all the columns, or one for each."""
    low, high = one_each(bounds, names, setting("bounds")).T
    return Box(low, high)


def _opened(sample: DensitySample, box: Box | None) -> tuple[DensitySample, list[Interval]]:
    """The sample with its circles cut open, and the interval that each column then lies in."""
    intervals = [WHOLE_LINE] * len(sample.names)
    if box is not None:
        intervals = list(map(Interval, box.low, box.high))
    if sample.periods is None:
        return sample, intervals
    x = sample.x.copy()
    for column in np.flatnonzero(np.isfinite(sample.periods)):
        period = sample.periods[column]
        x[:, column], intervals[column] = unrolled(x[:, column], sample.masses, period)
    return replace(sample, x=x), intervals


def _by_rule(
    rule: str, sample: DensitySample, tilt: Floats | None, intervals: Sequence[Interval]
) -> Floats:
    d, give = len(sample.names), setting("bandwidth")
    if rule == "sj" and d > 1:
        raise OptionError(
            f"{setting('bandwidth', 'sj')} takes one column, not {d}; "
            f"choose it with {setting('columns')}, or use lscv or mlcv"
        )
    if sample.weights.size < 2:
        raise TooLittleData(f"one row has no automatic bandwidth; give one with {give}")
    if (constant := constant_columns(sample.x)).any():
        but = " (but for round-off)" if varying(sample.x)[constant].any() else ""
        leave = f"leave it out with {setting('exclude')}, or " if d > 1 else ""
        raise TooLittleData(
            f"constant {listed(np.array(sample.names)[constant])}{but} has no automatic "
            f"bandwidth; {leave}give one with {give}"
        )
    return select_bandwidth(rule, sample.x, sample.weights, sample.names, tilt, intervals)


def _correlation_root(sample: DensitySample) -> Floats:
    """The symmetric root, which does not depend on the order of the columns."""
    faulty, fault = constant_columns(sample.x), "constant"
    if not faulty.any():
        deviations = rules.deviations(sample.x, sample.weights)
        singular, axes = principal_axes(deviations / np.linalg.norm(deviations, axis=0))
        faulty, fault = redundant_columns(axes), "collinear"
        if not faulty.any():
            return axes * singular @ axes.T
    raise TooLittleData(
        f"{fault}: {listed(np.array(sample.names)[faulty])}, so the covariance is singular; "
        f"leave one out with {setting('exclude')}, or use {setting('covariance', 'diagonal')}"
    )
