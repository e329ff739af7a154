"""Draws charts as text. Shapes and letters carry the meaning, and colour only helps."""

import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import zip_longest

import numpy as np

from densify._core.arrays import Floats, Ints
from densify._display.canvas import (
    AXIS_COLUMNS,
    COLOURS,
    Canvas,
    Drawing,
    cells_along,
    key,
    tick_labels,
)
from densify._display.charts.axis import Axis
from densify._display.charts.shapes import (
    Chart,
    Confusion,
    Contour,
    Curves,
    DensityMap,
    Mark,
    Measure,
    Overlay,
    Panels,
    Regions,
    Ridges,
    Scores,
    Series,
    Span,
    as_panels,
)
from densify._display.text import (
    BOLD,
    FAINT,
    abbreviated,
    painted,
    percent,
    printable,
    shortened,
    width_of,
)

CURVE_LINES, MAP_LINES, PANEL_LINES = 14, 20, 9
LEAST_PANEL_WIDTH, NARROW_PANEL_WIDTH = 34, 23
MOST_WIDE_PANELS = 8  # More are drawn narrow.
INDENT, GAP = "  ", "   "

BLOCKS = " ▁▂▃▄▅▆▇█"
SPAN_MARKS = "─━█"  # from the widest region in
RUG, ALARM, MEASURED, POINT, CUT, SPIKE = "'", "×", "•", "●", "┊", "┃"
ALARM_STYLE = "bold red"
# How far apart the Braille dots of a line are, as a multiple of their own size.
SOLID, BAND_SPACING, DOT_SPACINGS = 0.5, 2.5, {"guide": 4, "rough": 2}
MOST_MARKED = 12  # More points than this would crowd out their line.
MOST_TALL_RIDGES = 12  # More get one line each, not two.
LEAST_RIDGE_HEIGHT = 0.01  # as a share of the peak; any lower is left blank

SHADES = "░▒▓█"
OVERLAP, LAST_DIGIT = "+", 9
CELL_ASPECT = 2  # A character is about twice as tall as it is wide.
LEAST_MAP_LINES = 4
GRATICULE_SPACING = 2.5  # between its dots, in characters
FILLS = "·░-▒/+"
ROW, MODE, BOUNDARY = "•", "▲", "░"

DOTS = "●○◆□▲▽"
BARS, WHISKER, GUIDE = "▇▒░", "─", "┊"
# The least share of its actual class that a cell of a confusion matrix needs for each shade.
CELL_SHADES = {"·": 1e-12, "░": 0.05, "▒": 0.25, "▓": 0.5, "█": 0.75}
WIDEST_CELL = 12


def plot(charts: Sequence[Chart], width: int, title: str | None = None) -> str:
    """The charts one below another, in at most `width` columns, under any `title` given."""
    lines = ["", *_wrapped(title, width, BOLD)] if title else []
    for chart in charts:
        lines += _lines(chart, width, CURVE_LINES)
    return "\n".join(lines) + "\n"


def _lines(chart: Chart, width: int, curve_lines: int) -> list[str]:
    drawing = _drawing(chart, width, curve_lines)
    return [
        "",
        *_wrapped(chart.title, width, BOLD),
        *_vertical_label(chart, width),
        *drawing.lines,
        *_flowed(drawing.legend, width),
        *_wrapped(" ".join(chart.notes), width, FAINT),
    ]


def _drawing(chart: Chart, width: int, curve_lines: int) -> Drawing:
    match chart:
        case Curves() if sum(1 for own in chart.series if own.band) > 1:
            return _panels(as_panels(chart), width)  # Dotted bands that cross cannot be followed.
        case Curves():
            return curves(chart, width, curve_lines)
        case Ridges():
            return ridges(chart, width)
        case DensityMap():
            return density_map(chart, width, MAP_LINES, alone=True)
        case Overlay():
            return overlay(chart, width, MAP_LINES)
        case Regions():
            return regions(chart, width, MAP_LINES)
        case Scores():
            return scores(chart, width)
        case Confusion():
            return confusion(chart, width)
        case Panels(shared_axes=True):
            return _panels(chart, width)
        case Panels():
            return Drawing(
                [line for own in chart.charts for line in _lines(own, width, PANEL_LINES)]
            )


def _panels(chart: Panels, width: int) -> Drawing:
    """Only the first panel of each row has labels on its vertical axis."""
    least = LEAST_PANEL_WIDTH if len(chart.charts) <= MOST_WIDE_PANELS else NARROW_PANEL_WIDTH
    charts = [own for own in chart.charts if not isinstance(own, Scores)]
    margin = max(map(len, tick_labels(charts[0].y, PANEL_LINES)))
    across = max(min((width - margin) // least, len(chart.charts)), 1)
    each = (width - margin) // across
    lines: list[str] = []
    for first in range(0, len(chart.charts), across):
        drawings = [_panel(panel, margin, each) for panel in charts[first : first + across]]
        for parts in zip_longest(*(drawing.lines for drawing in drawings), fillvalue=""):
            padded = [part + " " * (margin + each - width_of(part)) for part in parts]
            lines.append((padded[0] + "".join(part[margin:] for part in padded[1:])).rstrip())
    lines.append(shortened(printable(chart.charts[0].x.label), width).center(width).rstrip())
    return Drawing(lines, drawings[0].legend)


def _panel(chart: Curves | DensityMap, margin: int, width: int) -> Drawing:
    chart = replace(chart, x=replace(chart.x, label=""))
    if isinstance(chart, Curves):
        drawing = curves(chart, margin + width, PANEL_LINES)
    else:
        drawing = density_map(chart, margin + width, PANEL_LINES, alone=False)
    heading = " " * (margin + 1) + painted(abbreviated(printable(chart.title), width - 2), BOLD)
    return Drawing([heading, *drawing.lines], drawing.legend)


def _vertical_label(chart: Chart, width: int) -> list[str]:
    if isinstance(chart, Panels):
        return _vertical_label(chart.charts[0], width) if chart.shared_axes else []
    if isinstance(chart, Overlay):
        return _vertical_label(chart.charts[0], width)
    if isinstance(chart, Confusion):
        return [shortened(printable(f"{chart.y_label} ↓ {chart.x_label} →"), width)]
    label = chart.y_label if isinstance(chart, Ridges | Scores) else chart.y.label
    return [shortened(f"↑ {printable(label)}", width)] if label else []


def _wrapped(text: str, width: int, style: str) -> list[str]:
    lines = textwrap.wrap(printable(text), width, break_on_hyphens=False)
    return [painted(line, style) for line in lines]


def _flowed(entries: Sequence[str], width: int) -> list[str]:
    """As many entries on each line as fit."""
    lines: list[str] = []
    for entry in entries:
        if lines and width_of(lines[-1] + GAP + entry) <= width:
            lines[-1] += GAP + entry
        else:
            lines.append(INDENT + entry)
    return lines


def curves(chart: Curves, width: int, height: int) -> Drawing:
    """Curves in Braille dots. Their rugs and regions get lines of their own, underneath."""
    rugs = sum(1 for series in chart.series if len(series.rug))
    strips = rugs + sum(1 for series in chart.series if series.spans)
    canvas = Canvas(chart.x, [""] * strips + tick_labels(chart.y, height), width)
    plot = _Plot(canvas, chart.y, strips)

    legend: list[str] = []
    keyed: list[Series] = []
    for series in chart.series:
        symbol, style = _symbol(series, len(keyed))
        if series.is_keyed:
            keyed.append(series)
        plot.draw(series, style)
        if series.name:
            aside = f" ({series.aside})" if series.aside else ""
            legend.append(
                f"{painted(symbol, style)} {abbreviated(printable(series.name), width // 2)}{aside}"
            )

    strip = strips
    for number, series in enumerate(keyed):
        if series.spans:
            strip -= 1
            _draw_spans(canvas, strip, series.spans, key(number)[1])
        if len(series.rug):
            strip -= 1
            canvas.put(strip, canvas.columns(series.rug), RUG, key(number)[1])
            if rugs > 1:
                canvas.write(strip, 0, *key(number))
        if series.name:
            plot.name(series, *key(number))
    for series in chart.series:
        plot.annotate(series)
    legend += _span_legend(chart.series)
    if rugs:
        legend.append(f"{RUG} rows")
    return Drawing(canvas.lines(), legend)


def ridges(chart: Ridges, width: int) -> Drawing:
    """Each curve as a strip of blocks, with a line below it for any quantiles or regions."""
    tall = 2 if len(chart.series) <= MOST_TALL_RIDGES else 1
    below = 1 if any(series.cuts or series.spans or series.points for series in chart.series) else 0
    rising = chart.series[::-1]
    asides = max(width_of(series.aside) for series in rising)
    labels = []
    for series in rising:
        label = (
            f"{abbreviated(printable(series.name), width // 3)}  {series.aside:>{asides}}".rstrip()
        )
        labels += [""] * below + [label] + [""] * (tall - 1)
    canvas = Canvas(chart.x, labels, width)
    for number, series in enumerate(rising):
        base, colour = number * (below + tall) + below, COLOURS[number % 2]
        _draw_ridge(canvas, series, base, tall, colour)
        if series.spike:
            canvas.put(base, canvas.columns(series.spike.x), SPIKE, BOLD)
        _draw_spans(canvas, base - 1, series.spans, colour)
        for mark in [*series.cuts, *series.points]:
            if chart.x.holds(mark.x):
                canvas.put(base - 1, canvas.columns(mark.x), "^", BOLD)
    return Drawing(canvas.lines(), _span_legend(chart.series))


class _Plot:
    """The part of a canvas above its strips."""

    def __init__(self, canvas: Canvas, y: Axis, strips: int) -> None:
        self.canvas, self.y, self.strips = canvas, y, strips
        self.height = canvas.height - strips

    def line(self, value: float) -> int:
        return self.strips + int(cells_along(self.y, value, self.height))

    def draw(self, series: Series, style: str) -> None:
        canvas, across = self.canvas, self.canvas.x.fraction(series.x)
        for cut in series.cuts:
            if canvas.x.holds(cut.x):
                lines = np.arange(self.strips, self.line(cut.y) + 1)
                canvas.put(lines, canvas.columns(cut.x), CUT, FAINT)
        for edge in series.band or ():
            canvas.draw_line(across, self._up(edge), f"{FAINT} {style}", BAND_SPACING)
        shown = canvas.x.holds(series.x) & self.y.holds(series.y)
        if series.style == "alarms":
            lines = self.strips + cells_along(self.y, series.y[shown], self.height)
            canvas.pin(lines, canvas.columns(series.x[shown]), ALARM, style)
        elif series.style == "dots":
            canvas.draw_points(across[shown], self._up(series.y[shown]), style)
        else:
            spacing = DOT_SPACINGS.get(series.style, SOLID)
            canvas.draw_line(across, self._up(series.y), style, spacing)
        if series.style == "marked" and len(series.x) <= MOST_MARKED:
            lines = self.strips + cells_along(self.y, series.y[shown], self.height)
            canvas.put(lines, canvas.columns(series.x[shown]), MEASURED, style)

    def name(self, series: Series, letter: str, colour: str) -> None:
        """Puts the letter where the curve is highest, or else as near as there is room."""
        places = np.flatnonzero(np.isfinite(series.y) & self.canvas.x.holds(series.x))
        heights = cells_along(self.y, series.y[places], self.height)
        if not len(places):
            return
        # Of a long plateau, the middle is the part least likely to be shared with another curve.
        middle = np.median(places[heights == heights.max()])
        for place in places[np.argsort(np.abs(places - middle), kind="stable")]:
            column = int(self.canvas.columns(series.x[place]))
            if self.canvas.write(self.line(series.y[place]), column, letter, f"{BOLD} {colour}"):
                return

    def annotate(self, series: Series) -> None:
        canvas = self.canvas
        if series.spike:
            column = int(canvas.columns(series.spike.x))
            canvas.put(np.arange(self.strips, canvas.height), column, SPIKE, BOLD)
            canvas.write_near(canvas.height - 1, column, series.spike.text)
        for mark in [*series.points, *series.cuts]:
            if canvas.x.holds(mark.x) and not np.isnan(mark.y):
                line, column = self.line(mark.y), int(canvas.columns(mark.x))
                if series.style != "alarms":
                    canvas.pin(line, column, POINT, BOLD)
                canvas.write_near(line, column, mark.text)

    def _up(self, values: Floats) -> Floats:
        """Heights as fractions of the whole canvas."""
        fractions = np.clip(self.y.fraction(values), 0, 1)
        return np.asarray((self.strips + fractions * self.height) / self.canvas.height)


def _symbol(series: Series, number: int) -> tuple[str, str]:
    """What stands for a series in the legend, and its style."""
    if series.style == "guide":
        return "⠂⠄⠂", FAINT
    if series.style == "dots":
        return "⠂", COLOURS[0]
    if series.style == "alarms":
        return ALARM, ALARM_STYLE
    return key(number)


def _draw_ridge(canvas: Canvas, series: Series, base: int, tall: int, colour: str) -> None:
    heights = np.zeros(canvas.width)
    np.fmax.at(heights, canvas.columns(series.x), np.minimum(series.y, 1))
    steps = len(BLOCKS) - 1
    highest = tall * steps - 1  # A peak stops short of the ridge above.
    filled = np.where(heights < LEAST_RIDGE_HEIGHT, 0, np.ceil(heights * highest)).astype(int)
    for line in range(tall):
        blocks = np.array(list(BLOCKS))[np.clip(filled - line * steps, 0, steps)]
        canvas.put(base + line, np.arange(canvas.width), blocks, colour)


def _span_marks(spans: Sequence[Span]) -> dict[float, str]:
    shares = sorted({span.share for span in spans}, reverse=True)
    return {share: SPAN_MARKS[rank % len(SPAN_MARKS)] for rank, share in enumerate(shares)}


def _draw_spans(canvas: Canvas, line: int, spans: Sequence[Span], colour: str) -> None:
    for share, mark in _span_marks(spans).items():
        for span in spans:
            if span.share == share and span.high >= canvas.x.low and span.low <= canvas.x.high:
                first, last = canvas.columns([span.low, span.high])
                canvas.put(line, np.arange(first, last + 1), mark, colour)


def _span_legend(series: Sequence[Series]) -> list[str]:
    marks = _span_marks([span for own in series for span in own.spans])
    return [f"{mark * 2} {percent(share)} region" for share, mark in marks.items()]


def density_map(chart: DensityMap, width: int, height: int, alone: bool) -> Drawing:
    """Shades the regions that hold each share of the mass. A map `alone` gives their heights."""
    canvas = _map_canvas(chart, width, height)
    lines, columns = _cells_of(chart.rows, chart, canvas)
    legend = []
    if chart.clusters is None:
        depths = _depths(chart, chart.contours, canvas)
        # With fewer contours than shades, the ones used are as unlike as can be.
        shades = np.linspace(0, len(SHADES) - 1, len(chart.contours)).round().astype(int)
        for depth, (contour, shade) in enumerate(zip(chart.contours, shades, strict=True)):
            canvas.fill(depths > depth, SHADES[shade], COLOURS[0])
            edge = f" (≥ {contour.height:.2g})" if alone else ""
            legend.append(f"{painted(SHADES[shade], COLOURS[0])} {percent(contour.share)}{edge}")
        outside = depths[lines, columns] == 0  # In the crowded parts the rows would hide the map.
        canvas.put(lines[outside], columns[outside], ROW, "")
        legend.append(f"{ROW} rows outside")
    else:
        for cluster in np.unique(chart.clusters):
            own, digit = chart.clusters == cluster, str(cluster) if cluster <= LAST_DIGIT else ROW
            canvas.put(lines[own], columns[own], digit, key(cluster - 1)[1])
        legend.append(f"1-{LAST_DIGIT} rows, by cluster")
    return _finished_map(canvas, [chart], legend)


def overlay(chart: Overlay, width: int, height: int) -> Drawing:
    """A cell has the letter of the group whose regions it lies deepest in."""
    canvas = _map_canvas(chart.charts[0], width, height)
    depths = np.array([_depths(own, own.outlines, canvas) for own in chart.charts])
    deepest, legend = depths.max(axis=0), []
    shares = [percent(contour.share) for contour in chart.charts[0].outlines]
    for number, own in enumerate(chart.charts):
        letter, colour = key(number)
        canvas.fill((depths[number] == deepest) & (deepest > 0), letter.lower(), colour)
        canvas.fill(depths[number] == len(shares), letter, f"{BOLD} {colour}")
        legend.append(f"{painted(letter, colour)} {abbreviated(printable(own.title), width // 2)}")
    canvas.fill((np.sum(depths == deepest, axis=0) > 1) & (deepest > 0), OVERLAP, "")
    legend.append(f"capitals: {shares[-1]} region")
    if len(shares) > 1:
        legend.append(f"small letters: {shares[0]} region")
    return _finished_map(canvas, chart.charts, [*legend, f"{OVERLAP} overlap"])


def _map_canvas(chart: DensityMap, width: int, height: int) -> Canvas:
    """With the map's aspect and its graticule, if it has them."""
    if chart.aspect is not None:
        room = Canvas(chart.x, tick_labels(chart.y, height), width).width
        height = max(min(height, round(room * chart.aspect / CELL_ASPECT)), LEAST_MAP_LINES)
        margin = max(map(len, tick_labels(chart.y, height))) + AXIS_COLUMNS
        width = min(width, margin + round(height * CELL_ASPECT / chart.aspect))
    canvas = Canvas(chart.x, tick_labels(chart.y, height), width)
    for line in chart.graticule:
        x, y = chart.x.fraction(line.x), chart.y.fraction(line.y)
        lengths = np.hypot(
            np.gradient(x) * canvas.width, np.gradient(y) * canvas.height * CELL_ASPECT
        )
        _, spaced = np.unique(np.cumsum(lengths) // GRATICULE_SPACING, return_index=True)
        shown = spaced[chart.x.holds(line.x[spaced]) & chart.y.holds(line.y[spaced])]
        canvas.draw_points(x[shown], y[shown], FAINT)
    return canvas


def _depths(chart: DensityMap, contours: Sequence[Contour], canvas: Canvas) -> Ints:
    """How many of the nested regions each cell lies in, by line and column."""
    heights = _cell_means(chart.heights, canvas)
    # A peak that is narrower than a cell must not be averaged away.
    edges = np.minimum([contour.height for contour in contours], heights.max())
    return np.where(heights > 0, np.sum(heights[:, :, None] >= edges, axis=2), 0)


def _finished_map(canvas: Canvas, charts: Sequence[DensityMap], legend: list[str]) -> Drawing:
    """Marks the modes, and labels the graticule."""
    chart = charts[0]

    def cells(marks: Iterable[Mark]) -> list[tuple[int, int, str]]:
        return [
            (int(cells_along(chart.y, y, canvas.height)), int(canvas.columns(x)), text)
            for x, y, text, _ in marks
            if chart.x.holds(x) and chart.y.holds(y)
        ]

    modes = cells(mark for own in charts for mark in own.points)
    for line, column, _ in modes:  # all first, so that none lands in a label
        canvas.pin(line, column, MODE, ALARM_STYLE)
    for line, column, text in modes:
        # Among the digits of clusters, a label needs brackets.
        canvas.write_near(line, column, text if chart.clusters is None else f"[{text}]")
    for line, column, text in cells(mark for own in chart.graticule for mark in own.points):
        start = min(max(column - len(text) // 2, 0), canvas.width - len(text))
        canvas.write(line, start, text, FAINT)
    if modes:
        legend = [*legend, f"{painted(MODE, ALARM_STYLE)} modes"]
    return Drawing(canvas.lines(), legend)


def regions(chart: Regions, width: int, height: int) -> Drawing:
    """Fills or names each class's region, and writes the letter of each row's class."""
    canvas = Canvas(chart.x, tick_labels(chart.y, height), width)
    across, up = chart.winners.shape
    winners = chart.winners[np.ix_(_middles(across, canvas.width), _middles(up, canvas.height))].T
    legend = []
    for number, name in enumerate(chart.classes):
        (letter, colour), fill = key(number), ""
        short = abbreviated(printable(name), width // 2)
        if not chart.names:
            fill = FILLS[number % len(FILLS)]
            canvas.fill(winners == number, fill, f"{FAINT} {colour}")
        legend.append(f"{painted(f'{fill * 2} {letter}'.lstrip(), colour)} {short}")
    if chart.names:
        changes = [
            np.diff(winners, axis=axis, append=np.take(winners, [-1], axis)) for axis in (0, 1)
        ]
        canvas.fill((changes[0] != 0) | (changes[1] != 0), BOUNDARY, FAINT)

    # A cell that several rows fall in shows their commonest class.
    lines, columns = _cells_of(chart.rows, chart, canvas)
    canvas.put(lines, columns, ROW, "")
    votes = np.zeros((canvas.height, canvas.width, len(chart.classes)), int)
    known = chart.labels >= 0
    np.add.at(votes, (lines[known], columns[known], chart.labels[known]), 1)
    for line, column in np.argwhere(votes.any(axis=2)):
        letter, colour = key(int(votes[line, column].argmax()))
        canvas.put(line, column, letter, f"{BOLD} {colour}")
    for mark in chart.names:
        line, column = _cells_of(np.array([[mark.x, mark.y]]), chart, canvas)
        canvas.write(line[0], max(column[0] - 1 - len(mark.text) // 2, 0), f"[{mark.text}]")
    return Drawing(canvas.lines(), legend)


def _cells_of(rows: Floats, chart: DensityMap | Regions, canvas: Canvas) -> tuple[Ints, Ints]:
    return cells_along(chart.y, rows[:, 1], canvas.height), canvas.columns(rows[:, 0])


def _middles(nodes: int, cells: int) -> Ints:
    """The node of a grid that is at the middle of each cell."""
    return np.asarray(((np.arange(cells) + 0.5) / cells * nodes).astype(int))


def _cell_means(heights: Floats, canvas: Canvas) -> Floats:
    """The mean of the grid's nodes within each cell, by line and column."""
    for axis, cells in enumerate((canvas.width, canvas.height)):
        nodes = heights.shape[axis]
        starts = np.arange(cells) * nodes // cells
        counts = np.maximum(np.diff(starts, append=nodes), 1)
        heights = np.add.reduceat(heights, starts, axis) / np.expand_dims(counts, 1 - axis)
    return heights.T


def scores(chart: Scores, width: int) -> Drawing:
    """A line for each name, the first on top. Bars side by side get a line each."""
    if not chart.names:
        return Drawing([])
    lines_each = len(chart.measures) if chart.bars else 1
    labels = [label for name in chart.names for label in [name] + [""] * (lines_each - 1)]
    canvas = Canvas(chart.x, labels[::-1], width)
    if chart.guide is not None:
        canvas.put(np.arange(canvas.height), canvas.columns(chart.guide), GUIDE, FAINT)
    legend: list[str] = []
    # Where two dots share a cell, the earlier measure shows.
    for number, measure in reversed(list(enumerate(chart.measures))):
        marks = BARS if chart.bars else DOTS
        dot = marks[number % len(marks)]
        style = "" if measure.faint else COLOURS[number % len(COLOURS)]
        for row in np.flatnonzero(np.isfinite(measure.values)):
            line = canvas.height - 1 - (row * lines_each + number % lines_each)
            _draw_row(canvas, chart, measure, int(row), int(line), dot, style)
        if measure.name and np.isfinite(measure.values).any():
            legend.insert(0, f"{painted(dot, style)} {printable(measure.name)}")
    return Drawing(canvas.lines(), legend)


def confusion(chart: Confusion, width: int) -> Drawing:
    """Shades each cell by its share of the actual class."""
    names = [abbreviated(printable(name), width // 4) for name in chart.classes]
    margin = max(map(width_of, names))
    cell = min(max((width - margin - 2) // len(names), 1), WIDEST_CELL)
    filled = max(cell - 1, 1)
    shades = np.array([" ", *CELL_SHADES])[
        np.searchsorted(list(CELL_SHADES.values()), chart.shares, "right")
    ]
    lines = []
    for name, row in zip(names, shades, strict=True):
        cells = "".join((shade * filled).ljust(cell) for shade in row)
        lines.append(f"{' ' * (margin - width_of(name))}{name} ┤{painted(cells, COLOURS[0])}")
    headings = (shortened(name, filled) for name in names)
    lines.append(" " * (margin + 2) + "".join(h + " " * (cell - width_of(h)) for h in headings))
    legend = [f"{shade} ≥ {least:.0%}" for shade, least in list(CELL_SHADES.items())[1:]]
    return Drawing([line.rstrip() for line in lines], ["· some", *legend])


def _draw_row(
    canvas: Canvas, chart: Scores, measure: Measure, row: int, line: int, dot: str, style: str
) -> None:
    column = int(canvas.columns(measure.values[row]))
    if measure.interval is not None:
        ends = [end[row] for end in measure.interval]
        if not np.isnan(ends).any():
            first, last = canvas.columns(ends)
            canvas.put(line, np.arange(first, last + 1), WHISKER, style)
    if chart.bars:
        first, last = sorted([int(canvas.columns(0)), column])
        canvas.put(line, np.arange(first, last + 1), dot if last > first else "▏", style)
    elif chart.x.holds(measure.values[row]):
        canvas.put(line, column, dot, style)
    else:
        canvas.put(line, column, "<" if column == 0 else ">", style)
