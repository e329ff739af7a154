"""The axis of a chart: its range, its scale, and round ticks for numbers, times and degrees."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from densify._core.arrays import Bools, Floats

SECONDS_A_DAY = 86_400
MOST_DECIMALS = 6  # Smaller numbers are written with an exponent.
LEAST_GROUPED = 10_000  # Below this there is no thousands separator, so that years look right.
LEAST_WITH_EXPONENT = 1e15
_CLOCK_STEPS = (1 / 60, 5 / 60, 15 / 60, 0.5, 1, 2, 3, 4, 6, 12, 24)  # in hours
_WIDE_DEGREE_STEPS = (10, 15, 30, 45, 60, 90)
_PARTS_OF_A_PERIOD = (12, 8, 10, 7, 6, 5, 4, 3, 2)
# NumPy's name for a unit of time, its length in days, and the multiples that make a round step.
_CALENDAR_STEPS = (
    ("s", 1 / SECONDS_A_DAY, (1, 5, 15, 30)),
    ("m", 60 / SECONDS_A_DAY, (1, 5, 15, 30, 60, 180, 360, 720)),
    ("D", 1, (1, 2, 7, 14)),
    ("M", 30.44, (1, 2, 3, 6)),
    ("Y", 365.25, (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)),
)

# A date is in days since 1970, a clock time is in hours, and a count has only whole ticks.
# An asinh axis is linear near 0, and logarithmic far from it on both sides.
Scale = Literal["linear", "log", "asinh", "date", "clock", "count", "longitude", "latitude"]
_HEMISPHERES = {"longitude": "EW", "latitude": "NS"}
MOST_TICKS = 10
SPACE_BETWEEN_LABELS = 3  # characters
MOST_DAYS_WITH_TIMES = 14  # On a longer axis a value is written without its time of day.


class Tick(NamedTuple):
    value: float
    text: str


def number_ticks(low: float, high: float, most: int, least_step: float = 0) -> list[Tick]:
    """Multiples of 1, 2 or 5 times a power of ten, about `most` of them or fewer."""
    rough = max((high - low) / most, least_step)
    power = 10.0 ** math.floor(math.log10(rough))
    step = _first_at_least(rough, (lead * power for lead in (1, 2, 5, 10)))
    return _written_alike(_multiples(low, high, step), step)


def log_ticks(low: float, high: float, most: int) -> list[Tick]:
    """1, 2 and 5 times the powers of ten, or fewer of them if that is too many."""
    if high < 10 * low:
        return number_ticks(low, high, most)
    powers = range(math.floor(math.log10(low)), math.floor(math.log10(high)) + 1)
    for leads in ((1, 2, 5), (1, 3), (1,)):
        rounds = (float(f"{lead}e{power}") for power in powers for lead in leads)
        values = [value for value in rounds if low <= value <= high]
        if len(values) <= most + 1:
            break
    stride = math.ceil(len(values) / (most + 1))
    return [Tick(value, number_text(value)) for value in values[::stride]]


def asinh_ticks(low: float, high: float, most: int) -> list[Tick]:
    """Zero, and the ticks of a log axis from 1 upwards."""
    if high < 10:
        return number_ticks(low, high, most)
    ticks = [Tick(0, "0"), *log_ticks(1, high, most - 1)]
    return [tick for tick in ticks if tick.value >= low]


def period_ticks(low: float, high: float, most: int, period: float) -> list[Tick]:
    """Whole parts of the period, such as every 3 of 24 hours or every 45 of 360 degrees."""
    for parts in _PARTS_OF_A_PERIOD:
        step = period / parts
        if step % 1 == 0 and most / 3 <= (high - low) / step <= most:
            return _written_alike(_multiples(low, high, step), step)
    return number_ticks(low, high, most)


def degree_ticks(low: float, high: float, most: int, hemispheres: str) -> list[Tick]:
    """Round longitudes or latitudes. `hemispheres` is "EW" or "NS"."""
    values = [tick.value for tick in number_ticks(low, high, most)]
    if (rough := (high - low) / most) > _WIDE_DEGREE_STEPS[0]:
        values = _multiples(low, high, _first_at_least(rough, _WIDE_DEGREE_STEPS))
    return [Tick(value, degree_text(value, hemispheres, digits=10)) for value in values]


def degree_text(degrees: float, hemispheres: str, digits: int) -> str:
    """Such as 170°W, for −170 or for 190."""
    degrees = round(math.remainder(degrees, 360), 9)
    letter = "" if degrees % 180 == 0 else hemispheres[0 if degrees > 0 else 1]
    return f"{number_text(abs(degrees), digits)}°{letter}"


def clock_ticks(low: float, high: float, most: int) -> list[Tick]:
    """Round times of day. The axis is in hours."""
    step = _first_at_least((high - low) / most, _CLOCK_STEPS)
    return [Tick(hours, clock_text(hours)) for hours in _multiples(low, high, step)]


def date_ticks(low: float, high: float, most: int) -> list[Tick]:
    """Starts of years, months, days, minutes or seconds. The axis is in days since 1970."""
    for unit, days, counts in _CALENDAR_STEPS:
        if (
            count := _first_at_least((high - low) / most / days, counts)
        ) * days * most < high - low:
            continue
        first, last = (_moment(end).astype(f"M8[{unit}]").astype(int) for end in (low, high))
        moments = np.arange(first - first % count, last + 1, count).astype(f"M8[{unit}]")
        values = moments.astype("M8[s]").astype(float) / SECONDS_A_DAY
        return [
            Tick(float(value), str(moment).replace("T", " "))
            for value, moment in zip(values, moments, strict=True)
            if low <= value <= high
        ]
    return number_ticks(low, high, most)


def number_text(value: float, digits: int = 4) -> str:
    """To that many significant digits, but with the whole part in full."""
    size = abs(value)
    if size == 0 or not 10.0**-MOST_DECIMALS <= size < LEAST_WITH_EXPONENT:
        return f"{value + 0.0:.{digits}g}"
    if size >= LEAST_GROUPED:
        return f"{value:,.0f}"
    return np.format_float_positional(value, digits, fractional=False, trim="-")


def clock_text(hours: float) -> str:
    """Such as 08:15."""
    whole_hours, minutes = divmod(round(hours * 60), 60)
    return f"{whole_hours:02d}:{minutes:02d}"


def date_text(days: float, with_time: bool) -> str:
    """Such as 2024-03-01, or 2024-03-01 08:15."""
    return str(_moment(days).astype("M8[m]" if with_time else "M8[D]")).replace("T", " ")


def _moment(days: float) -> np.datetime64:
    return np.datetime64(round(days * SECONDS_A_DAY), "s")


def _first_at_least(wanted: float, steps: Iterable[float]) -> float:
    """Or the last of the steps, if none is large enough."""
    ascending = list(steps)
    return next((step for step in ascending if step >= wanted * (1 - 1e-9)), ascending[-1])


def _multiples(low: float, high: float, step: float) -> list[float]:
    counts = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
    return [count * step for count in counts]


def _written_alike(values: list[float], step: float) -> list[Tick]:
    decimals = max(-math.floor(math.log10(step) + 1e-9), 0)
    largest = max(map(abs, values), default=0)
    if decimals > MOST_DECIMALS or largest >= LEAST_WITH_EXPONENT:
        return [Tick(value, f"{value:.13g}") for value in values]
    grouping = "," if largest >= LEAST_GROUPED else ""
    return [Tick(value, f"{value:{grouping}.{decimals}f}" if value else "0") for value in values]


@dataclass(frozen=True)
class Axis:
    """One direction of a chart. Both renderers take its ticks from here, so that they agree."""

    label: str
    low: float = 0
    high: float = 1
    scale: Scale = "linear"
    period: float | None = None
    ticked: tuple[float, float] | None = None  # the part that has ticks, if not the whole

    @property
    def length(self) -> float:
        """From end to end, in its own units."""
        return self.high - self.low

    @property
    def middle(self) -> float:
        """The value halfway along it."""
        return float(self.at(0.5))

    def spanning(self, values: ArrayLike, margin: float = 0) -> "Axis":
        """From the least to the greatest value, plus that share of the range at each end."""
        values = np.asarray(values, float)
        values = values[np.isfinite(self.straightened(values))]
        low, high = (float(values.min()), float(values.max())) if len(values) else (1.0, 1.0)
        if low == high and self.scale in ("date", "clock"):
            low, high = low - 1, high + 1
        elif low == high:
            low, high = low - abs(low) / 2, high + (abs(high) / 2 or 1)
        tight = replace(self, low=low, high=high)
        if not margin:
            return tight
        return replace(self, low=float(tight.at(-margin)), high=float(tight.at(1 + margin)))

    def straightened(self, values: ArrayLike) -> Floats:
        """In units in which equal steps are equally long on the page."""
        if self.scale == "asinh":
            return np.asarray(np.arcsinh(values), float)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(np.log(values) if self.scale == "log" else values, float)

    def fraction(self, values: ArrayLike) -> Floats:
        """How far along the axis each value lies: 0 at its low end, and 1 at its high end."""
        low, high = self.straightened([self.low, self.high])
        return np.asarray((self.straightened(values) - low) / (high - low))

    def at(self, fractions: ArrayLike) -> Floats:
        """The inverse of `fraction`."""
        low, high = self.straightened([self.low, self.high])
        straight = low + np.asarray(fractions) * (high - low)
        if self.scale == "asinh":
            return np.asarray(np.sinh(straight))
        return np.asarray(np.exp(straight) if self.scale == "log" else straight)

    def spaced(self, count: int) -> Floats:
        """Values from end to end that are evenly spaced on the page."""
        return np.asarray(np.r_[self.low, self.at(np.linspace(0, 1, count)[1:-1]), self.high])

    def holds(self, values: ArrayLike) -> Bools:
        """Which of the values are in view."""
        return np.asarray(np.greater_equal(values, self.low) & np.less_equal(values, self.high))

    def ticks(self, most: int) -> list[Tick]:
        """Round values with their labels, about `most` of them or fewer."""
        if self.ticked is not None:
            return replace(self, low=self.ticked[0], high=self.ticked[1], ticked=None).ticks(most)
        if self.scale == "log":
            return log_ticks(self.low, self.high, most)
        if self.scale == "asinh":
            return asinh_ticks(self.low, self.high, most)
        if self.scale == "date":
            return date_ticks(self.low, self.high, most)
        if self.scale == "clock":
            return clock_ticks(self.low, self.high, most)
        if self.scale in _HEMISPHERES:
            return degree_ticks(self.low, self.high, most, _HEMISPHERES[self.scale])
        if self.scale == "count":
            return number_ticks(self.low, self.high, most, least_step=1)
        if self.period is not None:
            return period_ticks(self.low, self.high, most, self.period)
        return number_ticks(self.low, self.high, most)

    def ticks_within(self, characters: float) -> list[Tick]:
        """As many ticks as have room for their labels, side by side in that many characters."""
        densest = self.ticks(MOST_TICKS)
        for most in range(MOST_TICKS, 1, -1):
            found = self.ticks(most)
            spacings = np.diff(self.fraction([tick.value for tick in found])) * characters
            longest = max((len(tick.text) for tick in found), default=0)
            if len(spacings) and spacings.min() >= longest + SPACE_BETWEEN_LABELS:
                return found
        return densest[:: max(len(densest) - 1, 1)]  # It takes two to give a scale.

    def text(self, value: float) -> str:
        """One value, as a note or a label gives it."""
        if self.scale == "date":
            return date_text(value, with_time=self.length <= MOST_DAYS_WITH_TIMES)
        if self.scale == "clock":
            return clock_text(value)
        # A narrow range far from 0 needs more digits to tell its values apart.
        offset = min(abs(self.low), abs(self.high)) / self.length
        digits = 3 + int(np.log10(max(10 * offset, 1)))
        if self.scale in _HEMISPHERES:
            return degree_text(value, _HEMISPHERES[self.scale], digits)
        return number_text(value, digits)


def nodes(axes: Sequence[Axis], count: int) -> Floats:
    """A row for each point of an even grid, with `count` along each axis. The last runs fastest."""
    mesh = np.meshgrid(*(axis.spaced(count) for axis in axes), indexing="ij")
    return np.array([coordinate.ravel() for coordinate in mesh]).T
