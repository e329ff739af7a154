"""The picture of a drift report: each changed column's densities or shares, overlaid."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from densify._core.arrays import Floats, Ints
from densify._core.bandwidths.rules import silverman
from densify._core.weights import RowWeights
from densify._data.drift import PooledColumn
from densify._display.charts import framing
from densify._display.charts.axis import Axis, number_text
from densify._display.charts.framing import MARGIN
from densify._display.charts.shapes import Chart, Curves, Mark, Measure, Panels, Scores, Series
from densify._feedback import counted, listed
from densify._reports.drift import ColumnDrift, DriftReport

MOST_PANELS, MOST_SAMPLES, MOST_BARS = 9, 4, 8
GRID_POINTS = 400
POINT_MASS_SHARE = 0.05  # of a sample; such a value is drawn as a spike
LEAST_RATIO_FOR_LOGS = 200  # between the ends of the bulk of a positive column
BULK = (0.02, 0.98)
TREND_BINS = 8

Samples = Mapping[str, Floats]


def drift_charts(report: DriftReport) -> list[Chart]:
    """A panel for each drifted column, or if there is none, for those that differ most."""
    rows = sorted(report.rows, key=lambda row: (not row.drifted, -row.distance))
    rows = [row for row in rows if row.drifted] or rows
    later = list(dict.fromkeys(row.sample for row in rows))
    drawn = [report.samples[number] for number in (0, *sorted(later[: MOST_SAMPLES - 1]))]
    names = [own.name for own in drawn]
    if len(set(names)) < len(names):
        names = ["reference", "new"]

    def split(column: PooledColumn) -> Samples:
        return {name: column.values[own.rows] for name, own in zip(names, drawn, strict=True)}

    by_column: dict[str, ColumnDrift] = {}
    for row in rows:
        if row.sample in later[: MOST_SAMPLES - 1]:
            by_column.setdefault(row.column.name, row)
    panels: list[Curves | Scores] = []
    notes, undrawn = [], []
    trends: set[tuple[str, str]] = set()  # A relation is drawn once, not from both its ends.
    for name, row in by_column.items():
        column, partner = row.column, row.partner
        if not isinstance(column, PooledColumn):
            notes.append(f"{name}: {row.change}.")
            continue
        if partner is not None and (partner.name, name) in trends:
            continue
        if len(panels) == MOST_PANELS:
            undrawn.append(name)
            continue
        where = f" ({report.samples[row.sample].name})" if len(drawn) > 2 else ""
        title = f"{name}: {row.change or f'distance {row.distance:.2f}'}{where}"
        if partner is not None and column.levels is None and partner.levels is None:
            trends.add((name, partner.name))
            panels.append(_trends(title, column, split(column), partner, split(partner)))
        elif column.levels is not None or _has_few_values(split(column)):
            panels.append(_shares(title, column, split(column)))
        else:
            panels.append(_densities(title, column, split(column)))
    if undrawn:
        notes.append(f"Not drawn: {listed(undrawn)}.")
    if hidden := len(later[MOST_SAMPLES - 1 :]):
        notes.append(f"Not drawn: {counted(hidden, 'level')} with smaller changes.")
    title = report.verdict().capitalize()
    if not panels:
        distances = Measure("", np.array([row.distance for row in by_column.values()]))
        return [Scores(title, Axis("distance"), list(by_column), [distances], True, notes=notes)]
    return [Panels(title, panels, shared_axes=False, notes=notes)]


def _known(samples: Samples) -> Floats:
    values: Floats = np.concatenate(list(samples.values()))
    return values[~np.isnan(values)]


def _has_few_values(samples: Samples) -> bool:
    return len(np.unique(_known(samples))) <= MOST_BARS


def _axis(column: PooledColumn) -> Axis:
    return Axis(column.name, scale=framing.SCALES.get(column.time_unit, "linear"))


def _shares(title: str, column: PooledColumn, samples: Samples) -> Scores:
    """Paired bars, for the levels whose shares differ most. Missing values are a level."""
    values, codes = np.unique(np.concatenate(list(samples.values())), return_inverse=True)
    parts = np.split(codes, np.cumsum([len(own) for own in samples.values()])[:-1])
    percents = np.array([100 * np.bincount(own, minlength=len(values)) / len(own) for own in parts])
    shown = np.sort(np.argsort(-np.ptp(percents, axis=0), kind="stable")[:MOST_BARS])

    def label(value: float) -> str:
        if np.isnan(value):
            return "(missing)"
        if column.levels is not None:
            return column.levels[int(value)]
        return number_text(value) if column.time_unit == "number" else _axis(column).text(value)

    which = f", in {MOST_BARS} of {len(values):,} levels" if len(values) > MOST_BARS else ""
    return Scores(
        title,
        Axis(f"% of rows{which}", 0, percents[:, shown].max() * (1 + MARGIN)),
        [label(value) for value in values[shown]],
        [Measure(name, own[shown]) for name, own in zip(samples, percents, strict=True)],
        bars=True,
    )


def _densities(title: str, column: PooledColumn, samples: Samples) -> Curves:
    """Binned kernel density estimates, each with the area of its share of the rows.

    So missing values and point masses lower a curve, and the overlap is that of the distance.
    """
    axis = _frame(column, samples)
    edges = axis.straightened(axis.spaced(GRID_POINTS + 1))
    width = edges[1] - edges[0]
    grid = axis.at((np.arange(GRID_POINTS) + 0.5) / GRID_POINTS)
    series = []
    for name, values in samples.items():
        known, spike = values[~np.isnan(values)], None
        distinct, counts = np.unique(known, return_counts=True)
        if _has_point_mass(counts):
            spike = Mark(distinct[counts.argmax()], counts.max() / len(values))
            known = known[known != spike.x]
        straight = axis.straightened(known[axis.holds(known)])
        heights = np.histogram(straight, edges)[0] / (len(values) * width)
        if len(steps := np.diff(np.unique(straight))):
            bandwidth = silverman(straight[:, None], RowWeights(len(straight)))[0]
            # Whole numbers would be a comb under a kernel narrower than their step.
            sigma = max(bandwidth, np.median(steps), width) / width
            heights = gaussian_filter1d(heights, sigma, mode="reflect")
        in_view = spike if spike and axis.holds(spike.x) else None
        series.append(Series(name, grid, heights, spike=in_view))
    top = max(float(own.y.max()) for own in series) or 1
    return Curves(title, axis, Axis("density", 0, top * (1 + MARGIN)), series, filled=True)


def _has_point_mass(counts: Ints) -> bool:
    """Whether one value stands well above all the others."""
    second, first = np.sort(np.r_[0, 0, counts])[-2:]
    return bool(first > max(POINT_MASS_SHARE * counts.sum(), 2 * second, 2))


def _frame(column: PooledColumn, samples: Samples) -> Axis:
    """The bulk of every sample. A change of unit needs a log scale, for both to be seen."""
    axis, values = _axis(column), _known(samples)
    low, high = np.quantile(values, BULK)
    if axis.scale == "linear" and values.min() > 0 and high > LEAST_RATIO_FOR_LOGS * low:
        axis = Axis(column.name, scale="log")
    known = [own[~np.isnan(own)] for own in samples.values()]
    groups = [(own, np.full(len(own), 1 / len(own))) for own in known if len(own)]
    whole = axis.spanning(values, 2 * MARGIN)
    if whole.low < 0 <= values.min():  # The curves are reflected at the frame.
        whole = replace(whole, low=0)
    return framing.framed(whole, groups)


def _trends(
    title: str, column: PooledColumn, samples: Samples, partner: PooledColumn, partners: Samples
) -> Curves:
    """The column's quartiles along its partner, since a changed relation shows in no density."""
    cuts = np.unique(np.quantile(_known(partners), np.linspace(0, 1, TREND_BINS + 1)[1:-1]))
    series, drawn = [], []
    for name, y in samples.items():
        known = ~(np.isnan(y) | np.isnan(partners[name]))
        x, y = partners[name][known], y[known]
        bins = np.searchsorted(cuts, x)
        points = [
            (np.median(x[bins == own]), *np.quantile(y[bins == own], [0.25, 0.5, 0.75]))
            for own in np.unique(bins)
        ]
        middles, low, median, high = np.reshape(points, (-1, 4)).T
        series.append(Series(name, middles, median, "marked", band=(low, high)))
        drawn += [low, high]
    across = _axis(partner).spanning(np.concatenate([own.x for own in series]), MARGIN)
    return Curves(title, across, _axis(column).spanning(np.concatenate(drawn), MARGIN), series)
