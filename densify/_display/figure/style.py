"""The look that all figures share: colours, text, axes, and labels that cover no other."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke

from densify._core.arrays import TIE
from densify._display.charts.axis import Axis
from densify._display.charts.shapes import Mark
from densify._display.text import abbreviated, printable, width_of

# Seven of Okabe and Ito's colours, which stay distinct under colour blindness, and then six more.
# Classes differ in their markers too: the lengths of the two lists have no common factor.
PALETTE = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#000000", "#C9B800"),
    *("#5D3A9B", "#8C510A", "#7FBC41", "#B2182B", "#888888"),
)
MARKERS = "os^Dv<>PX"
BLUE, ALARM, INK, GREY = PALETTE[0], PALETTE[4], "#222222", "#707070"
TEXT_SIZE, SMALL_TEXT_SIZE, TITLE_SIZE = 13, 11, 16  # points
CHARACTER_WIDTH, LINE_HEIGHT = 0.62 / 72, 1.35 / 72  # inches, for each point of a text's size
INCHES_PER_TICK = 0.55  # on a vertical axis
LONGEST_NAME = 36
CURVED_SCALES = ("log", "asinh")  # matplotlib has the same names for them
HALO = [withStroke(linewidth=3, foreground="white")]

Sides = Sequence[tuple[int, int]]  # each a step to the right and a step up, from the mark
ABOVE: Sides = ((0, 1),)
CENTRED: Sides = ((0, 0), (0, 2), (0, -2))
BESIDE: Sides = ((1, 0), (-1, 0))
AROUND: Sides = ((0, 1), (1, 1), (-1, 1), (1, 0), (-1, 0), (0, -1))
PADDING = (0.12, 0.12)  # inches, across and up
SETTINGS: dict[Any, Any] = {
    "font.size": TEXT_SIZE,
    "text.parse_math": False,  # A name such as $x$ is text.
    "text.color": INK,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": SMALL_TEXT_SIZE,
    "axes.axisbelow": True,
    "grid.color": "#E6E6E6",
    "xtick.labelsize": SMALL_TEXT_SIZE,
    "ytick.labelsize": SMALL_TEXT_SIZE,
    "legend.frameon": False,
    "legend.fontsize": SMALL_TEXT_SIZE,
    "legend.borderpad": 0,
    "legend.handlelength": 1.4,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.4,
    "lines.linewidth": 2,
    "pdf.fonttype": 42,  # TrueType, which journals accept and editors can select
    "svg.fonttype": "none",  # Text stays text.
    "svg.hashsalt": "densify",
}

Legend = list[tuple[Artist, str]]
Size = tuple[float, float]  # the width and the height of a plot, roughly, in inches


def colour(number: int) -> str:
    """Of a series or a class."""
    return PALETTE[number % len(PALETTE)]


def name_text(name: str) -> str:
    """A user's name for something, made safe and short enough to be a label."""
    return abbreviated(printable(name), LONGEST_NAME)


def fitted(size: Size, aspect: float | None) -> Size:
    """The largest plot with that height over its width, within this size."""
    if aspect is None:
        return size
    width = min(size[0], size[1] / aspect)
    return width, width * aspect


def set_x_axis(axes: Axes, axis: Axis, size: Size) -> None:
    """Gives the axes our range, scale, ticks and label."""
    if axis.scale in CURVED_SCALES:
        axes.set_xscale(axis.scale)
        axes.set_xticks([], minor=True)
    ticks = axis.ticks_within(size[0] / (SMALL_TEXT_SIZE * CHARACTER_WIDTH))
    axes.set_xticks([tick.value for tick in ticks], [tick.text for tick in ticks])
    axes.set(xlim=(axis.low, axis.high), xlabel=printable(axis.label))


def set_y_axis(axes: Axes, axis: Axis, size: Size) -> None:
    """As `set_x_axis`."""
    if axis.scale in CURVED_SCALES:
        axes.set_yscale(axis.scale)
        axes.set_yticks([], minor=True)
    ticks = axis.ticks(max(round(size[1] / INCHES_PER_TICK), 3))
    axes.set_yticks([tick.value for tick in ticks], [tick.text for tick in ticks])
    axes.set(ylim=(axis.low, axis.high), ylabel=printable(axis.label))


def inches_for(names: Sequence[str]) -> float:
    """About how wide the longest of these labels is."""
    longest = max((width_of(name_text(name)) for name in names), default=0)
    return longest * SMALL_TEXT_SIZE * CHARACTER_WIDTH


class _Label(NamedTuple):
    """Its centre and half of its size, as fractions of the plot."""

    text: str
    x: float
    y: float
    half_width: float
    half_height: float

    def fits(self, others: Sequence["_Label"]) -> bool:
        across, up = abs(self.x - 0.5) + self.half_width, abs(self.y - 0.5) + self.half_height
        inside = max(across, up) <= 0.5 + TIE
        return inside and not any(
            abs(self.x - other.x) < self.half_width + other.half_width
            and abs(self.y - other.y) < self.half_height + other.half_height
            for other in others
        )


@dataclass
class Labels:
    """The labels of one plot. Earlier marks have the first pick of the places."""

    axes: Axes
    x: Axis
    y: Axis
    size: Size
    _drawn: list[_Label] = field(default_factory=list)

    def keep_clear(self, marks: Sequence[Mark]) -> None:
        """No label will lie on these marks."""
        for mark in marks:
            x, y = float(self.x.fraction(mark.x)), float(self.y.fraction(mark.y))
            self._drawn.append(_Label("", x, y, -TIE, -TIE))  # A mark's own label may touch it.

    def add(self, marks: Sequence[Mark], sides: Sides = AROUND, colour: str = INK) -> None:
        """Each at the first side with room. If some have none, all go without their details."""
        marks = [m for m in marks if m.text and self.x.holds(m.x) and self.y.holds(m.y)]
        labels = self._placed(marks, sides)
        if len(labels) < len(marks):
            labels = self._placed([mark._replace(detail="") for mark in marks], sides)
        self._drawn += labels
        for label in labels:
            self.axes.text(
                label.x,
                label.y,
                label.text,
                transform=self.axes.transAxes,
                ha="center",
                va="center",
                size=SMALL_TEXT_SIZE,
                color=colour,
                path_effects=HALO,
                zorder=10,
            )

    def _placed(self, marks: Sequence[Mark], sides: Sides) -> list[_Label]:
        labels: list[_Label] = []
        for mark in marks:
            lines = [line for line in (mark.text, mark.detail) if line]
            height = len(lines) * SMALL_TEXT_SIZE * LINE_HEIGHT
            half_width = (inches_for(lines) + PADDING[0]) / self.size[0] / 2
            half_height = (height + PADDING[1]) / self.size[1] / 2
            for right, up in sides:
                x = float(self.x.fraction(mark.x)) + right * half_width
                if not right:
                    x = min(max(x, half_width), 1 - half_width)
                y = float(self.y.fraction(mark.y)) + up * half_height
                label = _Label("\n".join(lines), x, y, half_width, half_height)
                if label.fits([*self._drawn, *labels]):
                    labels.append(label)
                    break
        return labels
