"""Draws each kind of chart on matplotlib axes: curves, ridgelines, maps, scores and matrices."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from densify._core.arrays import Array, Floats
from densify._display.charts.axis import number_text
from densify._display.charts.shapes import (
    Confusion,
    Curves,
    DensityMap,
    Overlay,
    Regions,
    Ridges,
    Scores,
    Series,
)
from densify._display.figure import style
from densify._display.figure.style import (
    ABOVE,
    AROUND,
    BESIDE,
    CENTRED,
    Labels,
    Legend,
    Size,
)
from densify._display.text import abbreviated, percent, printable

RUG_HEIGHT = 0.03  # as a share of the plot's
SPIKE_HEIGHT = 0.9
FILL_OPACITY, BAND_OPACITY, SPAN_OPACITY = 0.13, 0.25, 0.27
RIDGE_COLOUR = "#B3D5E8"
RIDGE_HEIGHT = 0.9  # Ridges that overlap hide one another, and seem to belong to the wrong name.
MOST_FILLED = 3  # More tints over one another turn to mud.

LIGHTEST_SHADE, DARKEST_SHADE = 0.16, 0.72  # along the colour map
REGION_TINT, OVERLAY_OPACITY = 0.22, 0.18
GRATICULE_COLOUR = "#CCCCCC"
LONGEST_NAME_IN_A_REGION = 17
LEGEND_SYMBOL_WIDTH = 0.6  # inches
LEAST_LEAD = 1e-9  # A tie still has a winner.
LARGEST_DOT, FEW_ROWS = 30, 300  # The dot is in square points, and shrinks with more rows.

DODGE = 0.2  # between the dots of one row, as a share of the distance between rows
BAR_SHARE, THICKEST_BAR = 0.7, 0.4  # of the distance between rows, and in inches
STRIPE_COLOUR, MOST_UNSTRIPED = "#F4F4F4", 2
DARK_SHARE = 0.55  # A cell with more is written in white.
LEAST_TEXT_SIZE = 6  # points


def curves(axes: Axes, chart: Curves, size: Size) -> Legend:
    """Draws the curves, with a strip for each rug below the lowest value of the axis."""
    style.set_x_axis(axes, chart.x, size)
    style.set_y_axis(axes, chart.y, size)
    rugs = sum(1 for series in chart.series if len(series.rug))
    y = chart.y.spanning(chart.y.at([-rugs * RUG_HEIGHT, 1]))
    axes.set_ylim(y.low, y.high)
    if chart.square:
        axes.set_box_aspect(1)
    axes.grid(axis="y" if chart.filled else "both")

    legend: Legend = []
    coloured = strips = 0
    for series in chart.series:
        colour = style.colour(coloured)
        if series.is_keyed:
            coloured += 1
        artist = _draw_series(axes, series, colour)
        if series.name:
            aside = f" ({series.aside})" if series.aside else ""
            legend.append((artist, style.name_text(series.name) + aside))
        if chart.filled and len(chart.series) <= MOST_FILLED and not (series.band or series.spans):
            axes.fill_between(series.x, series.y, color=colour, alpha=FILL_OPACITY, linewidth=0)
        _draw_details(axes, series, colour, base=0, scale=1)
        if len(series.rug):
            top, bottom = chart.y.at(-RUG_HEIGHT * (strips + np.array([0.2, 0.9])))
            axes.vlines(series.rug, bottom, top, color=colour, linewidth=0.9, alpha=0.8)
            strips += 1

    labels = Labels(axes, chart.x, y, size)
    for series in chart.series:
        if series.spike:
            top = float(chart.y.at(SPIKE_HEIGHT))
            _draw_spike(axes, series.spike.x, chart.y.low, top)
            labels.add([series.spike._replace(y=top)])
        labels.add(series.points)
        # Over a density the lines are equally tall, so a label to one side could be a neighbour's.
        labels.add(series.cuts, ABOVE if chart.filled else AROUND)
    return legend + _span_legend(chart.series)


def ridges(axes: Axes, chart: Ridges, size: Size) -> Legend:
    """The first curve is on top. Names are on the left, and the words beside them on the right."""
    style.set_x_axis(axes, chart.x, size)
    bases = range(len(chart.series))[::-1]
    for base, series in zip(bases, chart.series, strict=True):
        tops = base + RIDGE_HEIGHT * series.y
        if not series.spans:
            axes.fill_between(series.x, base, tops, color=RIDGE_COLOUR, linewidth=0)
        axes.plot(series.x, tops, color=style.BLUE, linewidth=1.2)
        _draw_details(axes, series, style.BLUE, base, RIDGE_HEIGHT)
        if series.spike:
            _draw_spike(axes, series.spike.x, base, base + RIDGE_HEIGHT * series.spike.y)
    axes.set_ylim(-0.15, len(chart.series))
    middles = np.add(bases, RIDGE_HEIGHT / 3)
    _name_rows(axes, middles, [series.name for series in chart.series], chart.y_label)
    _write_beside_rows(axes, middles, [series.aside for series in chart.series])
    return _span_legend(chart.series)


def _name_rows(axes: Axes, heights: Array, names: Sequence[str], label: str) -> None:
    """Names on the left take the place of a vertical scale."""
    axes.set_yticks(heights, list(map(style.name_text, names)))
    axes.tick_params(axis="y", length=0)
    axes.set_ylabel(printable(label))
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")


def _write_beside_rows(axes: Axes, heights: Array, texts: Sequence[str]) -> None:
    right = axes.secondary_yaxis("right")
    right.set_ticks(heights, texts)
    right.tick_params(length=0, labelcolor=style.GREY)
    right.spines["right"].set_visible(False)


def _draw_series(axes: Axes, series: Series, colour: str) -> Artist:
    x, y = series.x, series.y
    if series.style == "guide":
        return axes.plot(x, y, color=style.INK, linewidth=1.1, linestyle="--", zorder=1.9)[0]
    if series.style == "dots":
        return axes.scatter(x, y, s=10, color=style.BLUE, alpha=0.45, linewidths=0)
    if series.style == "alarms":
        return axes.scatter(x, y, s=30, color=style.ALARM, marker="x", linewidths=1.5, zorder=3)
    if series.style == "rough":
        return axes.plot(x, y, color=colour, linewidth=0.9, zorder=1.8)[0]
    marker = "o" if series.style == "marked" else None
    return axes.plot(x, y, color=colour, marker=marker, markersize=5)[0]


def _draw_details(axes: Axes, series: Series, colour: str, base: float, scale: float) -> None:
    """The band, regions and marks of a curve whose heights are drawn at base + scale × y."""
    if series.band:
        low, high = (base + scale * edge for edge in series.band)
        axes.fill_between(series.x, low, high, color=colour, alpha=BAND_OPACITY, linewidth=0)
    for span in series.spans:
        x = np.clip(series.x, span.low, span.high)
        tops = base + scale * np.interp(x, series.x, series.y)
        axes.fill_between(x, base, tops, color=colour, alpha=SPAN_OPACITY, linewidth=0)
    for cut in series.cuts:
        axes.plot([cut.x] * 2, [base, base + scale * cut.y], color=style.INK, linewidth=1)
    if series.points and series.style != "alarms":
        x, y = np.array([(mark.x, base + scale * mark.y) for mark in series.points]).T
        axes.scatter(x, y, s=40, color=colour, edgecolors="white", zorder=4)


def _draw_spike(axes: Axes, x: float, bottom: float, top: float) -> None:
    axes.plot([x, x], [bottom, top], color=style.INK, marker="^", markevery=[1], zorder=4)


def _span_legend(series: Sequence[Series]) -> Legend:
    shares = sorted({span.share for own in series for span in own.spans}, reverse=True)
    return _nested_legend(shares, style.BLUE, SPAN_OPACITY)


def _nested_legend(shares: Sequence[float], colour: str, opacity: float) -> Legend:
    """Regions are nested, so the paint of each lies over that of the wider ones."""
    return [
        (
            Patch(color=colour, alpha=1 - (1 - opacity) ** coats, linewidth=0),
            f"{percent(share)} region",
        )
        for coats, share in enumerate(shares, start=1)
    ]


def density_map(axes: Axes, chart: DensityMap, size: Size) -> Legend:
    """Shades the regions that hold each share of the mass, with the rows on top."""
    labels = _start_map(axes, chart, size)
    area = _dot_area(len(chart.rows), labels.size[0] + 1)
    across, up = chart.rows.T
    legend: Legend = []
    if chart.clusters is None:
        blues = colormaps["Blues"]
        shades = blues(np.linspace(LIGHTEST_SHADE, DARKEST_SHADE, len(chart.contours)))
        for contour, shade in zip(chart.contours, shades, strict=True):
            edge = to_hex(blues(1.0)) if contour.outlined else None
            _draw_region(axes, chart, contour.height, to_hex(shade), edge)
            patch = Patch(facecolor=shade, edgecolor=edge or "none")
            legend.insert(0, (patch, percent(contour.share)))
        axes.scatter(across, up, s=area, color=style.INK, alpha=0.4, linewidths=0, zorder=3)
    else:
        for contour in chart.outlines:
            _draw_region(axes, chart, contour.height, None, style.GREY)
        colours = [style.colour(cluster - 1) for cluster in chart.clusters]
        axes.scatter(across, up, s=2 * area, color=colours, linewidths=0, zorder=3)
        for cluster in np.unique(chart.clusters)[: len(style.PALETTE)]:
            symbol = Line2D([], [], color=style.colour(cluster - 1), marker="o", linestyle="none")
            legend.append((symbol, f"cluster {cluster}"))
    colour = style.ALARM if chart.clusters is None else style.INK
    legend += _draw_modes(axes, chart, labels, colour)
    _label_graticule(chart, labels)
    return legend


def overlay(axes: Axes, chart: Overlay, size: Size) -> Legend:
    """Each group's regions in a tint of its colour, which deepens inwards."""
    labels = _start_map(axes, chart.charts[0], size)
    area = _dot_area(sum(len(own.rows) for own in chart.charts), labels.size[0] + 1)
    legend: Legend = []
    for number, own in enumerate(chart.charts):
        colour = style.colour(number)
        for contour in own.outlines:
            _draw_region(axes, own, contour.height, to_hex((colour, OVERLAY_OPACITY), True), colour)
        across, up = own.rows.T
        axes.scatter(across, up, s=area, color=colour, alpha=0.6, linewidths=0, zorder=3)
        _draw_modes(axes, own, labels, colour)
        patch = Patch(facecolor=(colour, 2 * OVERLAY_OPACITY), edgecolor=colour)
        legend.append((patch, style.name_text(own.title)))
    _label_graticule(chart.charts[0], labels)
    shares = [contour.share for contour in chart.charts[0].outlines]
    return legend + _nested_legend(shares, style.INK, OVERLAY_OPACITY)


def _start_map(axes: Axes, chart: DensityMap, size: Size) -> Labels:
    size = style.fitted(size, chart.aspect)
    _set_axes(axes, chart, chart.heights.shape, size)
    if chart.aspect is not None:
        axes.set_box_aspect(chart.aspect)
        axes.spines[:].set_visible(True)
        axes.grid(not chart.graticule)
    for line in chart.graticule:
        axes.plot(line.x, line.y, color=GRATICULE_COLOUR, linewidth=0.7, zorder=0.5)
    return Labels(axes, chart.x, chart.y, size)


def _draw_region(
    axes: Axes, chart: DensityMap, least_height: float, fill: str | None, edge: str | None
) -> None:
    heights = chart.heights.T
    x, y = chart.x.spaced(heights.shape[1]), chart.y.spaced(heights.shape[0])
    if fill:
        axes.contourf(x, y, heights, [least_height, np.inf], colors=[fill])
    if edge and heights.min() < least_height < heights.max():
        axes.contour(x, y, heights, [least_height], colors=[edge], linewidths=0.9)


def _draw_modes(axes: Axes, chart: DensityMap, labels: Labels, colour: str) -> Legend:
    if not chart.points:
        return []
    x, y = np.array([(mark.x, mark.y) for mark in chart.points]).T
    modes = axes.scatter(x, y, s=90, color=colour, marker="^", edgecolors="white", zorder=4)
    labels.keep_clear(chart.points)
    labels.add([mark._replace(text=f" {mark.text} ") for mark in chart.points], BESIDE)
    return [(modes, "mode")]


def _label_graticule(chart: DensityMap, labels: Labels) -> None:
    marks = [mark for line in chart.graticule for mark in line.points]
    labels.add(marks, ((0, 0), *AROUND), style.GREY)


def regions(axes: Axes, chart: Regions, size: Size) -> Legend:
    """Each region ends where its class's lead, interpolated between the grid's nodes, is 0.

    A linear classifier's lead is linear, so its boundaries come out exactly straight.
    """
    x, y = _set_axes(axes, chart, chart.winners.shape, size)
    leads = np.maximum(chart.leads, LEAST_LEAD)
    area = _dot_area(len(chart.rows), LARGEST_DOT)
    across, up = chart.rows[chart.labels < 0].T
    axes.scatter(across, up, s=area / 3, color=style.INK, zorder=3)
    legend: Legend = []
    for number, name in enumerate(chart.classes):
        colour, won = style.colour(number), chart.winners == number
        if won.any():
            margins = np.where(won, leads, -leads).T
            tint = 1 - REGION_TINT * (1 - np.array(to_rgb(colour)))
            axes.contourf(x, y, margins, [0, np.inf], colors=[tint])
            if not won.all():
                axes.contour(x, y, margins, [0], colors=[style.GREY], linewidths=0.7)
        rows = chart.rows[chart.labels == number]
        marker = style.MARKERS[number % len(style.MARKERS)]
        axes.scatter(
            rows[:, 0],
            rows[:, 1],
            s=area,
            color=colour,
            marker=marker,
            edgecolors="white",
            linewidths=0.3,
            zorder=4 - len(rows) / (len(chart.rows) + 1),  # A rare class goes on top.
        )
        symbol = Line2D([], [], color=colour, marker=marker, linestyle="none")
        legend.append((symbol, style.name_text(name)))
    names = [
        mark._replace(text=abbreviated(printable(mark.text), LONGEST_NAME_IN_A_REGION))
        for mark in chart.names
    ]
    width_left = size[0] - style.inches_for(chart.classes) - LEGEND_SYMBOL_WIDTH
    Labels(axes, chart.x, chart.y, (width_left, size[1])).add(names, CENTRED)
    return legend


def _set_axes(
    axes: Axes, chart: DensityMap | Regions, shape: tuple[int, ...], size: Size
) -> tuple[Floats, Floats]:
    """Returns where the nodes of the grid lie."""
    style.set_x_axis(axes, chart.x, size)
    style.set_y_axis(axes, chart.y, size)
    return chart.x.spaced(shape[0]), chart.y.spaced(shape[1])


def _dot_area(rows: int, largest: float) -> float:
    return float(largest * min(np.sqrt(FEW_ROWS / max(rows, 1)), 1))


def scores(axes: Axes, chart: Scores, size: Size) -> Legend:
    """A row for each name, the first on top."""
    if not chart.names:
        axes.set_axis_off()
        return []
    style.set_x_axis(axes, chart.x, size)
    rows = np.arange(len(chart.names))
    _name_rows(axes, rows, chart.names, chart.y_label)
    axes.set_ylim(len(rows) - 0.4, -0.6)
    if not chart.bars and len(rows) > MOST_UNSTRIPED:
        # Stripes lead the eye from a name to its dots.
        for row in rows[::2]:
            axes.axhspan(row - 0.5, row + 0.5, color=STRIPE_COLOUR, linewidth=0, zorder=0)
    if chart.guide is not None:
        axes.axvline(chart.guide, color=style.GREY, linewidth=1)

    values = np.array([measure.values for measure in chart.measures])
    shared = np.isfinite(values).sum(axis=0).max() > 1
    thickness = min(BAR_SHARE, THICKEST_BAR * len(rows) / size[1])
    if shared:
        thickness /= len(values)
    dodge = thickness if chart.bars else DODGE
    legend: Legend = []
    for number, measure in enumerate(chart.measures):
        colour = style.GREY if measure.faint else style.colour(number)
        places = rows + (dodge * (number - (len(values) - 1) / 2) if shared else 0)
        artist: Artist
        if chart.bars:
            artist, *_ = axes.barh(places, measure.values, thickness, color=colour, alpha=0.75)
        else:
            marker = style.MARKERS[number % len(style.MARKERS)]
            artist = axes.scatter(measure.values, places, 45, colour, marker=marker, zorder=3)
        if measure.interval is not None:
            axes.hlines(places, *measure.interval, style.INK if chart.bars else colour, lw=1.5)
        if measure.name and np.isfinite(measure.values).any():
            legend.append((artist, style.name_text(measure.name)))
    if not shared:
        _write_beside_rows(axes, rows, _written_alike(np.fmax.reduce(values)))
    return legend


def confusion(axes: Axes, chart: Confusion, size: Size) -> Legend:
    """Shades each cell by its share of the actual class, and writes its count."""
    names, shares = list(map(style.name_text, chart.classes)), chart.shares
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    cell_width, cell_height = np.divide(size, len(names))
    slanted = max(map(len, names)) * style.SMALL_TEXT_SIZE * style.CHARACTER_WIDTH > cell_width
    if slanted:
        axes.set_xticks(range(len(names)), names, rotation=40, ha="right", rotation_mode="anchor")
    else:
        axes.set_xticks(range(len(names)), names)
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel=printable(chart.x_label), ylabel=printable(chart.y_label))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)

    texts = {(i, j): number_text(chart.counts[i, j]) for i, j in np.argwhere(chart.counts > 0)}
    widest = max(map(len, texts.values()), default=1) + 0.5
    fitting = min(cell_width / widest / style.CHARACTER_WIDTH, cell_height / style.LINE_HEIGHT)
    if fitting >= LEAST_TEXT_SIZE:
        for (actual, predicted), text in texts.items():
            ink = "white" if shares[actual, predicted] > DARK_SHARE else style.INK
            points = min(fitting, style.TITLE_SIZE)
            axes.text(predicted, actual, text, ha="center", va="center", color=ink, size=points)
    return []


def _written_alike(values: Floats) -> list[str]:
    """With the decimals that give the largest three digits. Whole numbers get none."""
    known = values[np.isfinite(values)]
    if np.all(known % 1 == 0):
        return [f"{value:,.0f}" if np.isfinite(value) else "" for value in values]
    decimals = max(2 - int(np.floor(np.log10(np.abs(known).max()))), 0)
    decimals = max(decimals, 3) if np.abs(known).max() < 10 else decimals
    return [f"{value:z,.{decimals}f}" if np.isfinite(value) else "" for value in values]
