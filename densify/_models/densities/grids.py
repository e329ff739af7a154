"""The points of --at and of --grid, and where a grid starts and ends if the user does not say."""

import math
from collections.abc import Sequence

import numpy as np

from densify import _limits
from densify._core.arrays import Floats
from densify._core.densities.sphere import wrapped_longitudes
from densify._data.dates import SECONDS_IN
from densify._data.transforms import ColumnScale, Transform
from densify._errors import OptionError
from densify._feedback import counted, listed, warn
from densify._models.densities.model import DensityModel
from densify._setting_names import setting

GridAxis = tuple[float | str | None, float | str | None, int]  # the ends as typed, and the points
SIGNIFICANT_DIGITS = 14
SECONDS_WORTH_ROUNDING = 10  # With steps this long, the points of a grid are whole seconds.

# In standard deviations of a kernel. A sum over steps of 2 is within 1.5% of its integral.
FINE_STEP, MARGIN = 2, 3
MOST_MASS_MISSED = 0.1
BULK = 0.9  # the least share of the weight that a narrowed grid may hold
FEWEST_POINTS_TO_JUDGE = 20  # A shorter grid is a glance, and nobody takes it for the curve.
LOG_LARGEST = 700  # of a number that can be written


def given_points(
    points: Sequence[Sequence[float | str]], names: Sequence[str], transform: Transform
) -> Floats:
    """Points as they were typed, in the data's units."""
    for point in points:
        if len(point) != len(names):
            raise OptionError(
                f"{setting('at')} has {counted(len(point), 'value')} "
                f"for {counted(len(names), 'column')}: {listed(names)}"
            )
    option = [setting("at")] * len(names)
    x = np.array([list(map(ColumnScale.value, transform.axes, point, option)) for point in points])
    if fault := transform.impossible_position(x):
        raise OptionError(f"{setting('at')}: {fault[-1]}")
    return x


def check_grid(
    grid: Sequence[GridAxis], names: Sequence[str], transform: Transform
) -> list[tuple[float | None, float | None, int]]:
    """One entry for each axis, in the data's units. It needs no fit, so errors come at once."""
    option = setting("grid")
    if len(grid) not in (1, len(names)):
        raise OptionError(
            f"{option} has {len(grid)} axes for {counted(len(names), 'column')}: {listed(names)}"
        )
    grid = list(grid) * (len(names) // len(grid))
    remedy = f"lower {option}, or choose fewer columns with {setting('columns')}"
    size = math.prod(cells for _, _, cells in grid)
    _limits.require_at_most(_limits.GRID_CELLS, size, "grid cells", remedy)
    checked: list[tuple[float | None, float | None, int]] = []
    for name, axis, (typed_low, typed_high, cells) in zip(names, transform.axes, grid, strict=True):
        if typed_low is None or typed_high is None:
            checked.append((None, None, cells))
            continue
        low, high = axis.value(typed_low, option), axis.value(typed_high, option)
        if transform.geo:
            ends = np.zeros((2, 2))
            ends[:, len(checked)] = low, high
            if fault := transform.impossible_position(ends):
                raise OptionError(f"{option}: {fault[-1]}")
        if low > high:
            raise OptionError(f"{option} must have LO below HI, not {typed_low}:{typed_high}")
        if axis.log and low <= 0:
            raise OptionError(f"{name!r} is on a log scale, so its {option} must start above 0")
        checked.append((low, high, cells))
    return checked


def grid_axes(model: DensityModel, grid: Sequence[GridAxis]) -> list[Floats]:
    """The points along each axis, in the data's units. All groups share them."""
    axes = []
    for column, (low, high, cells) in enumerate(
        check_grid(grid, model.schema.names, model.transform)
    ):
        axis = model.transform.axes[column]
        if low is None or high is None:
            low, high = default_ends(model, column, cells)
        axes.append(_ticks(axis, low, high, cells))
    return axes


def grid_points(axes: Sequence[Floats], cells: slice | None = None) -> Floats:
    """A row for each cell of the grid, or for some of them. The last axis runs fastest."""
    shape = [len(axis) for axis in axes]
    numbers = np.arange(*(cells or slice(None)).indices(math.prod(shape)))
    columns = []
    for axis in reversed(axes):
        numbers, index = np.divmod(numbers, len(axis))
        columns.append(axis[index])
    return np.array(columns[::-1]).T


def _ticks(axis: ColumnScale, low: float, high: float, cells: int) -> Floats:
    """Evenly spaced, and rid of rounding noise, so that 0.3 is not 0.30000000000000004."""
    if axis.log:
        ticks = np.geomspace(low, high, cells)
        ticks[1:-1] = [float(f"{tick:.{SIGNIFICANT_DIGITS}g}") for tick in ticks[1:-1]]
        return ticks
    ticks, step = np.linspace(low, high, cells), (high - low) / cells
    if axis.unit != "number":
        seconds = SECONDS_IN[axis.unit]
        whole = step * seconds >= SECONDS_WORTH_ROUNDING
        return np.rint(ticks * seconds) / seconds if whole else ticks
    digits = SIGNIFICANT_DIGITS - math.ceil(math.log10(max(abs(low), abs(high), 1e-300)))
    exact_power_of_ten = 0 <= digits <= 22
    if exact_power_of_ten and step > 10.0 ** (4 - digits):
        ticks[1:-1] = ticks[1:-1].round(digits) + 0.0
    return ticks


def default_ends(model: DensityModel, column: int, cells: int) -> tuple[float, float]:
    """In the data's units: the extent of all groups, unless far rows make the steps too long."""
    low, high = (float(corner[column]) for corner in model.extent())
    axis = model.transform.axes[column]
    if axis.period is None and cells >= FEWEST_POINTS_TO_JUDGE:
        low, high = _resolving(model, column, low, high, cells)
    if axis.log:
        return math.exp(max(low, -LOG_LARGEST)), math.exp(min(high, LOG_LARGEST))
    if axis.unit == "date" and high - low >= cells - 1:
        step = math.ceil((math.ceil(high) - math.floor(low)) / (cells - 1))  # in whole days
        start = math.floor((low + high - step * (cells - 1)) / 2 + 0.5)
        return start, start + step * (cells - 1)
    return low, high


def _resolving(
    model: DensityModel, column: int, low: float, high: float, cells: int
) -> tuple[float, float]:
    """The same ends, or if a grid between them would miss the mass, those of the bulk."""
    width = float(np.median([density.resolution()[column] for density in model.densities]))
    step = (high - low) / (cells - 1)
    if step <= FINE_STEP * width:
        return low, high
    values = np.concatenate([density.rows[:, column] for density in model.densities])
    shares = np.concatenate([d.weights / d.weights.sum() for d in model.densities])
    if model.transform.geo and column == 0:
        values = wrapped_longitudes(values, low)
    order = np.argsort(values)
    values, shares = values[order], shares[order] / len(model.densities)
    if _mass_misplaced(values - low, shares, step, width) <= MOST_MASS_MISSED:
        return low, high
    name, axis = model.schema.names[column], model.transform.axes[column]
    first, last = _fullest_run(values, shares, (FINE_STEP * (cells - 1) - 2 * MARGIN) * width)
    if shares[first : last + 1].sum() < BULK:
        enough = math.ceil((high - low) / (FINE_STEP * width)) + 1
        warn(
            f"the grid steps over the detail of {name!r}, so it misses much of the mass; "
            f"use {setting('grid', enough)}, or give its ends as LO:HI:N"
        )
        return low, high
    ends = np.array(
        [max(values[first] - MARGIN * width, low), min(values[last] + MARGIN * width, high)]
    )
    shown = " to ".join(map(axis.text, axis.inverse(ends)))
    warn(
        f"the grid of {name!r} runs from {shown}, and leaves out "
        f"{counted(len(values) - (last + 1 - first), 'far row')}; "
        f"to choose its ends, use {setting('grid', 'LO:HI:N')}"
    )
    return float(ends[0]), float(ends[1])


def _mass_misplaced(offsets: Floats, shares: Floats, step: float, width: float) -> float:
    """How far a sum over the grid is from each kernel's mass, added up without sign by point.

    The kernels are taken to be Gaussian, and to reach only the two points around their row.
    """
    below = offsets % step / width
    above = step / width - below
    seen = (
        step / width * (np.exp(-(below**2) / 2) + np.exp(-(above**2) / 2)) / math.sqrt(2 * math.pi)
    )
    nearest = np.rint(offsets / step).astype(np.intp)
    return float(np.abs(np.bincount(nearest, shares * (seen - 1))).sum())


def _fullest_run(values: Floats, shares: Floats, length: float) -> tuple[int, int]:
    """The first and last of the ascending values that hold the most weight within this length."""
    ends = np.searchsorted(values, values + length, side="right")
    totals = np.r_[0, np.cumsum(shares)]
    first = int(np.argmax(totals[ends] - totals[:-1]))
    return first, int(ends[first]) - 1
