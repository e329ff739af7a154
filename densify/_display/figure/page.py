"""Lays charts out in a matplotlib figure, with titles, legends and notes, and saves it."""

import io
import math
import re
import textwrap
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib.style
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.text import Text

from densify._display.charts import shapes
from densify._display.figure import plots, style
from densify._display.figure.style import Legend, Size
from densify._display.text import printable
from densify._feedback import warn

# Sizes are in inches. A plain chart fills a 16:9 slide.
WIDTH, HEIGHT, DOTS_PER_INCH = 9.6, 5.4, 160
SQUARE_WIDTH = 7.4
LARGEST_MAP, MAP_MARGINS = (8.0, 5.2), (2.8, 1.9)  # the margins have room for a legend
WIDTH_BESIDE_SCORES, SCORES_BESIDE_ANOTHER = 7.2, 3.9
PANEL_SIZE, LABELLED_PANEL_SIZE = (2.9, 2.1), (3.9, 2.9)
PANEL_MARGINS = (0.8, 0.7)  # for a panel's own tick labels and title
ROW_HEIGHT = 0.27  # of a ridge, a bar or a class in a matrix
MARGINS = (1.6, 1.7)  # about what the labels, title and notes take, across and down
LEGEND_ROWS, LEGEND_OVERHANG = 15, 0.6
NARROWNESS_OF_PROSE = 0.88  # Its spaces and lower case take less room than digits and names.
LEGEND_KEY = 0.4  # the width of the symbol before a name
UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}  # so that files can be compared

OWN_FONT = "DejaVu Sans"
_PLACEHOLDER_FONT = re.compile(r"last ?resort", re.IGNORECASE)  # It has a box for every letter.


class NotebookFigure(Figure):
    """Shows itself in a notebook, as a plain Figure does only once pyplot has been used."""

    def _repr_png_(self) -> bytes:
        return _saved(self, "png")


def drawn(charts: Sequence[shapes.Chart], title: str | None = None) -> Figure:
    """The charts side by side, under any `title` given, in fonts that have their letters."""
    figure = _styled_page(charts, title, [OWN_FONT])
    if missing := _missing_letters(figure, [OWN_FONT]):
        figure = _styled_page(charts, title, [OWN_FONT, *_fonts_with(missing)])
    return figure


def render(charts: Sequence[shapes.Chart], file_format: str, title: str | None = None) -> bytes:
    """The same, as the bytes of a PNG, SVG or PDF file."""
    if file_format == "svg":  # Its text is drawn by the program that shows it.
        return _saved(_styled_page(charts, title, [OWN_FONT]), file_format)
    figure = drawn(charts, title)
    if missing := _missing_letters(figure, figure.axes[0].title.get_fontfamily()):
        warn(
            f"no font that matplotlib knows has {missing[:10]!r}, so the figure shows boxes "
            "instead; a .svg figure keeps the text, for your browser or editor to draw"
        )
    return _saved(figure, file_format)


def _saved(figure: Figure, file_format: str) -> bytes:
    buffer = io.BytesIO()
    with matplotlib.style.context(["default", style.SETTINGS]), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        figure.savefig(buffer, format=file_format, metadata=UNDATED.get(file_format))
    return buffer.getvalue()


def _styled_page(charts: Sequence[shapes.Chart], title: str | None, fonts: list[str]) -> Figure:
    settings = style.SETTINGS | {"font.family": [*fonts, "sans-serif"]}
    with matplotlib.style.context(["default", settings]), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return _page(charts, title)


def _page(charts: Sequence[shapes.Chart], title: str | None) -> Figure:
    widths, heights = zip(*map(_size, charts), strict=True)
    if len(charts) > 1:
        widths = tuple(map(_width_beside_another, charts))
    figure = NotebookFigure((sum(widths), max(heights)), DOTS_PER_INCH, layout="constrained")
    figure.get_layout_engine().set(w_pad=0.1, h_pad=0.08)  # type: ignore[union-attr,call-arg]
    parts = figure.subfigures(1, len(charts), squeeze=False, width_ratios=widths)[0]
    if title:
        _add_title(figure, title, sum(widths), style.TITLE_SIZE + 2)
    for part, chart, width in zip(parts, charts, widths, strict=True):
        _draw_chart(part, chart, (width, max(heights)))
    return figure


def _size(chart: shapes.Chart) -> Size:
    match chart:
        case shapes.Panels():
            down, across = _panel_grid(len(chart.charts))
            each_width, each_height = PANEL_SIZE if chart.shared_axes else LABELLED_PANEL_SIZE
            width, height = across * each_width + MARGINS[0], down * each_height + 1
            return max(width, WIDTH), max(height, HEIGHT if down > 1 else 0.8 * HEIGHT)
        case shapes.Ridges():
            return WIDTH, _height_for(len(chart.series))
        case shapes.Scores():
            return WIDTH, _height_for(len(chart.names))
        case shapes.Confusion():
            height, names = _height_for(len(chart.classes)), style.inches_for(chart.classes)
            return height + 1 + names, height + names / 2  # Long names slant.
        case shapes.Overlay():
            width, height = _size(chart.charts[0])
            return width + style.inches_for([own.title for own in chart.charts]) / 2, height
        case shapes.DensityMap(aspect=float() as aspect):
            width, height = style.fitted(LARGEST_MAP, aspect)
            return max(width + MAP_MARGINS[0], SQUARE_WIDTH), height + MAP_MARGINS[1]
        case shapes.Curves(square=True):
            return SQUARE_WIDTH, HEIGHT
    return WIDTH, HEIGHT


def _width_beside_another(chart: shapes.Chart) -> float:
    if isinstance(chart, shapes.Panels):
        return _panel_grid(len(chart.charts))[1] * PANEL_SIZE[0] + MARGINS[0]
    if isinstance(chart, shapes.Scores):
        return SCORES_BESIDE_ANOTHER + style.inches_for(chart.names)
    return WIDTH_BESIDE_SCORES


def _height_for(rows: int) -> float:
    return max(rows * ROW_HEIGHT + MARGINS[1], HEIGHT)


def _panel_grid(count: int) -> tuple[int, int]:
    """Rows and columns: wider than tall, as a slide is."""
    down = math.isqrt(count)
    return down, math.ceil(count / down)


def _draw_chart(part: FigureBase, chart: shapes.Chart, size: Size) -> None:
    _add_title(part, chart.title, size[0], style.TITLE_SIZE)
    if chart.notes:
        notes = _wrapped(
            " ".join(chart.notes), size[0], style.SMALL_TEXT_SIZE * NARROWNESS_OF_PROSE
        )
        part.supxlabel(notes, x=0.012, ha="left", size=style.SMALL_TEXT_SIZE, color=style.GREY)
    plot_size = size[0] - MARGINS[0] - style.inches_for(_row_names(chart)), size[1] - MARGINS[1]
    if isinstance(chart, shapes.Panels):
        axes, legend = _draw_panels(part, chart, plot_size)
    else:
        axes = part.add_subplot()
        legend = _draw_plot(axes, chart, plot_size)
    if legend:
        _add_legend(axes, legend, chart, plot_size[0] + LEGEND_OVERHANG)


def _row_names(chart: shapes.Chart) -> Sequence[str]:
    match chart:
        case shapes.Ridges():
            return [series.name for series in chart.series]
        case shapes.Scores():
            return chart.names
        case shapes.Confusion():
            return chart.classes
    return ()


def _add_legend(axes: Axes, legend: Legend, chart: shapes.Chart, width: float) -> None:
    """Above a chart that reads from left to right, and beside a map or a square one."""
    names = [name for _, name in legend]
    wide_curves = isinstance(chart, shapes.Curves) and not chart.square
    if wide_curves or isinstance(chart, shapes.Scores | shapes.Ridges):
        entries = [style.inches_for([name]) + LEGEND_KEY for name in names]
        columns = len(names) if sum(entries) <= width else max(int(width / max(entries)), 1)
        _legend_at(axes, legend, loc="lower left", bbox_to_anchor=(0, 1), ncols=columns)
    else:
        columns = math.ceil(len(names) / LEGEND_ROWS)
        _legend_at(axes, legend, loc="upper left", bbox_to_anchor=(1, 1), ncols=columns)


def _legend_at(axes: Axes, legend: Legend, **place: Any) -> None:
    """Names are written in afterwards, as some matplotlibs leave out those that start with _."""
    artists, names = zip(*legend, strict=True)
    box = axes.legend(artists, ["name"] * len(names), **place)
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set_text(name)


def _draw_plot(axes: Axes, chart: shapes.Chart, size: Size) -> Legend:
    match chart:
        case shapes.Curves():
            return plots.curves(axes, chart, size)
        case shapes.Ridges():
            return plots.ridges(axes, chart, size)
        case shapes.DensityMap():
            return plots.density_map(axes, chart, size)
        case shapes.Overlay():
            return plots.overlay(axes, chart, size)
        case shapes.Regions():
            return plots.regions(axes, chart, size)
        case shapes.Scores():
            return plots.scores(axes, chart, size)
        case shapes.Confusion():
            return plots.confusion(axes, chart, size)
    raise TypeError("panels do not nest")


def _draw_panels(part: FigureBase, chart: shapes.Panels, size: Size) -> tuple[Axes, Legend]:
    """Returns the top right panel, and the legend to go beside it if all panels have the same."""
    count = len(chart.charts)
    down, across = _panel_grid(count)
    width, height = size[0] / across, size[1] / down
    panels, legends = [], []
    for number, panel in enumerate(chart.charts):
        axes = part.add_subplot(down, across, number + 1)
        if chart.shared_axes:
            legends.append(_draw_plot(axes, panel, (width, height)))
            if number % across:
                axes.tick_params(labelleft=False)
                axes.set_ylabel("")
            if number + across < count:
                axes.tick_params(labelbottom=False)
                axes.set_xlabel("")
        else:
            inner_width = max(width - PANEL_MARGINS[0] - style.inches_for(_row_names(panel)), 1)
            legends.append(_draw_plot(axes, panel, (inner_width, height - PANEL_MARGINS[1])))
        axes.set_title(_wrapped(panel.title, width, style.SMALL_TEXT_SIZE, most_lines=2))
        for label in (axes.xaxis.label, axes.yaxis.label):
            label.set_fontsize(style.SMALL_TEXT_SIZE)
        panels.append(axes)
    if chart.shared_axes or len({tuple(name for _, name in own) for own in legends}) == 1:
        return panels[across - 1], max(legends, key=len)
    for axes, legend in zip(panels, legends, strict=True):
        if legend:
            _legend_at(axes, legend, loc="best")
    return panels[across - 1], []


def _add_title(part: FigureBase, title: str, width: float, size: float) -> None:
    part.suptitle(_wrapped(title, width, size), x=0.012, ha="left", size=size)


def _wrapped(text: str, inches: float, size: float, most_lines: int | None = None) -> str:
    characters = int(inches / (size * style.CHARACTER_WIDTH))
    return textwrap.fill(
        printable(text), characters, break_on_hyphens=False, max_lines=most_lines, placeholder="…"
    )


def _missing_letters(figure: Figure, fonts: Sequence[str]) -> str:
    """The letters in the figure that none of these fonts has, each once."""
    letters = dict.fromkeys("".join(text.get_text() for text in figure.findobj(Text)))
    files = [font_manager.findfont(font_manager.FontProperties(family=[name])) for name in fonts]
    known = {ord("\n")}.union(*(font_manager.get_font(file).get_charmap() for file in files))
    return "".join(letter for letter in letters if ord(letter) not in known)


def _fonts_with(letters: str) -> list[str]:
    """Names of installed fonts that, between them, have as many of the letters as any do."""
    wanted, names = set(map(ord, letters)), []
    for entry in sorted(font_manager.fontManager.ttflist, key=lambda entry: entry.name):
        if entry.style != "normal" or _PLACEHOLDER_FONT.search(entry.name):
            continue
        try:
            found = wanted & font_manager.get_font(entry.fname).get_charmap().keys()
        except (OSError, RuntimeError):  # matplotlib's list can outlive a font's file.
            continue
        if found:
            names.append(entry.name)
            wanted -= found
    return names
