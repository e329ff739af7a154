"""The grid of characters on which a terminal chart is drawn, with axes, labels and Braille dots."""

import string
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from densify._core.arrays import Bools, Floats, Ints
from densify._display.charts.axis import Axis
from densify._display.text import (
    BOLD,
    FIRST_BRAILLE,
    abbreviated,
    painted,
    printable,
    shortened,
    width_of,
)

COLOURS = ("cyan", "yellow", "magenta", "green", "blue", "red")
LETTERS = string.ascii_uppercase + string.ascii_lowercase
LEAST_WIDTH = 10
AXIS_COLUMNS = 3  # for the vertical axis, and a space on either side of the canvas
LINES_PER_TICK = 2.3
DOTS_ACROSS, DOTS_UP = 2, 4  # in a Braille character
_BRAILLE_BITS = np.array([[0x40, 0x80], [0x04, 0x20], [0x02, 0x10], [0x01, 0x08]])  # bottom first


@dataclass(frozen=True)
class Drawing:
    """A chart without its title and notes."""

    lines: list[str]
    legend: Sequence[str] = ()


def key(number: int) -> tuple[str, str]:
    """The letter and the colour of a series or a class."""
    return LETTERS[number % len(LETTERS)], COLOURS[number % len(COLOURS)]


def cells_along(axis: Axis, values: ArrayLike, cells: int) -> Ints:
    """Which of that many cells each value falls in."""
    fractions = np.nan_to_num(axis.fraction(values))
    return np.asarray(np.clip(np.clip(fractions, 0, 1) * cells, 0, cells - 1).astype(int))


def tick_labels(y: Axis, height: int) -> list[str]:
    """A text for each line of a vertical axis, bottom first. Most are empty."""
    labels = [""] * height
    for value, text in y.ticks(max(round(height / LINES_PER_TICK), 2)):
        labels[int(cells_along(y, value, height))] = text
    return labels


class Canvas:
    """Lines count up from the bottom, and columns from the left."""

    def __init__(self, x: Axis, labels: Sequence[str], total_width: int) -> None:
        self.x = x
        self._labels = [abbreviated(printable(label), total_width // 2) for label in labels]
        self._margin = max(map(width_of, self._labels))
        self.height, self.width = (
            len(labels),
            max(total_width - self._margin - AXIS_COLUMNS, LEAST_WIDTH),
        )
        self._marks = np.full((self.height, self.width), " ", object)
        self._styles = np.full((self.height, self.width), "", object)
        self._dots = np.zeros((self.height, self.width), int)
        self._written = np.zeros((self.height, self.width), bool)

    def columns(self, values: ArrayLike) -> Ints:
        """The column that each value falls in."""
        return cells_along(self.x, values, self.width)

    def put(self, lines: Ints | int, columns: Ints | int, mark: object, style: object) -> None:
        """Sets cells to a character, or to one each."""
        self._marks[lines, columns] = mark
        self._styles[lines, columns] = style

    def pin(self, lines: Ints | int, columns: Ints | int, mark: str, style: str) -> None:
        """As `put`, and no label will be written over these cells."""
        self.put(lines, columns, mark, style)
        self._written[lines, columns] = True

    def fill(self, cells: Bools, mark: str, style: str) -> None:
        """Sets the cells that are true, by line and column."""
        self._marks[cells], self._styles[cells] = mark, style

    def write(self, line: int, start: int, text: str, style: str = BOLD) -> bool:
        """Writes a label, unless it would leave the canvas or touch another label."""
        cells = [cell for letter in printable(text) for cell in _cells_of(letter)]
        end = start + len(cells)
        if not (0 <= line < self.height and 0 <= start <= end <= self.width):
            return False
        if self._written[line, max(start - 1, 0) : end + 1].any():
            return False
        self.put(line, np.arange(start, end), cells, style)
        self._written[line, start:end] = True
        return True

    def write_near(self, line: int, column: int, text: str, style: str = BOLD) -> None:
        """Labels a cell from above, from the right or from the left, if there is room."""
        width = width_of(printable(text))
        places = [(line + 1, column - width // 2), (line, column + 2), (line, column - width - 1)]
        for place in places:
            if self.write(*place, text, style):
                return

    def draw_line(self, x: Floats, y: Floats, style: str, spacing: float) -> None:
        """Through points given as fractions of the canvas, with a Braille dot every `spacing`."""
        known = np.isfinite(x) & ~np.isnan(y)
        if not known.any():
            return
        across = np.clip(x[known], 0, 1) * (DOTS_ACROSS * self.width - 1)
        up = np.clip(y[known], 0, 1) * (DOTS_UP * self.height - 1)
        length = np.r_[0, np.cumsum(np.hypot(np.diff(across), np.diff(up)))]
        steps = np.linspace(0, length[-1], int(length[-1] / spacing) + 1)
        self._draw_dots(np.interp(steps, length, across), np.interp(steps, length, up), style)

    def draw_points(self, x: Floats, y: Floats, style: str) -> None:
        """A Braille dot at each point, given as fractions of the canvas."""
        self._draw_dots(x * (DOTS_ACROSS * self.width - 1), y * (DOTS_UP * self.height - 1), style)

    def lines(self) -> list[str]:
        """The canvas from the top down, with its axes."""
        lines = []
        for label, marks, styles in zip(self._labels, self._marks, self._styles, strict=True):
            padding = " " * (self._margin - width_of(label))
            cells = "".join(map(painted, marks, styles))
            lines.append(f"{padding}{label} {'┤' if label else '│'}{cells}".rstrip())
        return [*reversed(lines), *self._horizontal_axis()]

    def _horizontal_axis(self) -> list[str]:
        indent = self._margin + 2
        rule, numbers = ["─"] * self.width, ""
        for value, text in self.x.ticks_within(self.width):
            column = int(self.columns(value))
            start = indent + min(column - len(text) // 2, self.width - len(text))
            if start > max(len(numbers), self._margin - 1):
                rule[column], numbers = "┬", numbers.ljust(start) + text
        lines = [f"{' ' * (indent - 1)}└{''.join(rule)}", numbers]
        if label := shortened(printable(self.x.label), self.width):
            lines.append(" " * (indent + (self.width - width_of(label)) // 2) + label)
        return lines

    def _draw_dots(self, across: Floats, up: Floats, style: str) -> None:
        columns, sides = np.divmod(np.rint(across).astype(int), DOTS_ACROSS)
        lines, levels = np.divmod(np.rint(up).astype(int), DOTS_UP)
        np.bitwise_or.at(self._dots, (lines, columns), _BRAILLE_BITS[levels, sides])
        marks = [chr(FIRST_BRAILLE + bits) for bits in self._dots[lines, columns]]
        self.put(lines, columns, marks, style)


def _cells_of(letter: str) -> list[str]:
    """A wide letter also fills the next cell, which must then print nothing."""
    return [letter, ""][: width_of(letter)]
