"""The grid of characters, cell by cell, and the text that goes into it."""

import io
import os
import sys
import unicodedata

import numpy as np
import pytest

from densify._display import text
from densify._display.canvas import Canvas, cells_along, key, tick_labels
from densify._display.charts.axis import Axis

X = Axis("", 0, 10)


def blank(lines=3):
    """Ten columns, beside no labels."""
    return Canvas(X, [""] * lines, 13)


def cells(canvas):
    """From the top down, with a full stop for each blank."""
    return [line[2:].ljust(10).replace(" ", ".") for line in canvas.lines()[: canvas.height]]


def braille(dots):
    return unicodedata.lookup(f"BRAILLE PATTERN DOTS-{dots}")


def test_values_fall_in_equal_cells_and_those_outside_in_the_end_ones():
    values = [1, 2, 3.99, 4, 9.99, 10, 99, np.nan]
    assert cells_along(Axis("", 2, 10), values, 4).tolist() == [0, 0, 0, 1, 3, 3, 3, 0]


def test_a_tick_labels_the_line_that_it_falls_in():
    assert tick_labels(X, 5) == ["0", "", "5", "", "10"]


def test_letters_run_on_where_colours_repeat():
    assert [key(number)[0] for number in (0, 25, 26, 52)] == ["A", "Z", "a", "A"]
    assert len({key(number)[1] for number in range(6)}) == 6


@pytest.mark.parametrize(
    ("across", "up", "dot"),
    [(0, 0, 7), (1, 0, 8), (0, 1, 3), (1, 1, 6), (0, 2, 2), (1, 2, 5), (0, 3, 1), (1, 3, 4)],
)
def test_each_dot_of_a_cell_is_the_one_that_unicode_numbers(across, up, dot):
    canvas = blank()  # 20 dots across, and 12 up
    canvas.draw_points(np.r_[(6 + across - 0.3) / 19], np.r_[(4 + up + 0.3) / 11], "")
    assert cells(canvas) == ["." * 10, f"...{braille(dot)}......", "." * 10]


def test_dots_in_one_cell_add_up():
    canvas = blank(1)
    canvas.draw_points(np.r_[0, 0.0], np.r_[0, 1.0], "")
    canvas.draw_points(np.r_[1 / 19], np.r_[0.0], "")
    assert cells(canvas) == [f"{braille(178)}........."]


def test_a_line_skips_gaps_stays_inside_and_has_its_spacing():
    solid, dotted, empty = blank(1), blank(1), blank(1)
    solid.draw_line(np.r_[-1, 0.5, np.inf, 2], np.r_[np.inf, np.nan, 0, 1], "", 0.5)
    dotted.draw_line(np.r_[0, 16 / 19], np.r_[0, -1.0], "", 3.9)
    empty.draw_line(np.r_[0.5], np.r_[np.nan], "", 1)
    assert cells(solid) == [braille(14) * 10]
    assert (cells(dotted), cells(empty)) == ([f"{braille(7)}." * 5], ["." * 10])


def test_a_label_stays_inside_and_a_cell_away_from_other_labels():
    canvas = blank(2)
    assert canvas.write(0, 4, "ab")
    refused = [(0, 6), (0, 2), (0, 5), (0, 9), (0, -1), (2, 0), (-1, 0)]
    assert not any(canvas.write(line, start, "no") for line, start in refused)
    assert all(canvas.write(line, start, "ok") for line, start in [(0, 7), (0, 1), (1, 8), (1, 0)])
    assert cells(canvas) == ["ok......ok", ".ok.ab.ok."]


def test_a_label_covers_what_was_put_but_not_what_was_pinned():
    canvas = blank(1)
    canvas.put(0, 1, "x", "")
    canvas.pin(0, 7, "y", "")
    assert (canvas.write(0, 0, "東"), canvas.write(0, 6, "no")) == (True, False)
    assert canvas.lines()[0] == " │東     y"


def test_a_label_goes_above_its_cell_or_else_to_the_right_or_the_left():
    canvas = blank(2)
    for label in ("top", "rr", "ll", "no"):
        canvas.write_near(0, 5, label)
    assert cells(canvas) == ["....top...", "..ll...rr."]


def test_the_axes_have_their_labels_aligned_and_their_numbers_under_the_ticks():
    assert Canvas(Axis("name", 0, 100), ["0", "", "0.5"], 26).lines() == [
        "0.5 ┤",
        "    │",
        "  0 ┤",
        "    └┬─────────┬────────┬",
        "     0        50      100",
        "             name",
    ]


def test_a_text_is_cut_only_if_it_is_too_wide():
    assert [text.shortened("abcde", width) for width in (5, 4)] == ["abcde", "abc…"]
    assert [text.abbreviated("abcdefghi", width) for width in (9, 8)] == ["abcdefghi", "abcde…hi"]
    assert (text.shortened("東京都", 5), text.width_of("\x1b[1m東a\x1b[0m")) == ("東京…", 3)


def test_braille_has_lookalikes_at_the_height_of_its_dots():
    stream = io.TextIOWrapper(io.BytesIO(), "ascii")
    letters = "".join(map(braille, [1, 4, 2, 6, 7, 8, 17, 38, 12, 12345678]))
    assert text.legible(f"{letters} ± ≥", stream) == '""--__|."| +/- >='


@pytest.mark.parametrize(
    ("variable", "reported", "expected"),
    [("", None, 80), ("", 120, 120), ("", 0, 80), ("99", 120, 99), ("9", 120, 40), ("x", 60, 60)],
)
def test_the_width_is_the_variables_or_else_the_terminals(
    variable, reported, expected, monkeypatch
):
    monkeypatch.setenv("COLUMNS", variable)
    with monkeypatch.context() as patch:
        patch.setattr(os, "isatty", lambda descriptor: descriptor == 7 and reported is not None)
        patch.setattr(os, "get_terminal_size", lambda _: os.terminal_size((reported, 24)))
        width = text.terminal_width(7)
    assert width == expected


@pytest.mark.parametrize(
    ("terminal", "no_colour", "is_terminal", "expected"),
    [
        ("xterm", "", True, "\x1b[1;31ma\x1b[0m"),
        ("xterm", "1", True, "a"),
        ("dumb", "", True, "a"),
        ("xterm", "", False, "a"),
    ],
)
def test_colour_needs_a_terminal_that_wants_it(
    terminal, no_colour, is_terminal, expected, monkeypatch
):
    monkeypatch.setenv("TERM", terminal)
    monkeypatch.setenv("NO_COLOR", no_colour)
    monkeypatch.setattr(sys, "stderr", io.StringIO())
    sys.stderr.isatty = lambda: is_terminal
    assert text.painted("a", "bold red") == expected


@pytest.mark.parametrize(
    ("share", "given", "measured"),
    [
        (0, "0%", "0%"),
        (0.00001234, "0.001234%", "0.0012%"),
        (0.976, "97.6%", "98%"),
        (0.99962, "99.962%", "99.96%"),
        (1, "100%", "100%"),
    ],
)
def test_a_measured_share_has_two_digits_unless_that_makes_it_all(share, given, measured):
    assert (text.percent(share), text.rough_percent(share)) == (given, measured)


def test_control_characters_and_changes_of_direction_are_spelled_out():
    unsafe = "\x00\n\x1f\x7f\x9f\u202a\u202e\u2066\u2069"
    assert text.printable(unsafe) == r"\x00\n\x1f\x7f\x9f\u202a\u202e\u2066\u2069"
    assert text.printable(" ~\xa0é\u202f") == " ~\xa0é\u202f"


def test_each_symbol_has_a_lookalike():
    stream = io.TextIOWrapper(io.BytesIO(), "ascii")
    symbols = "│┃▏ ┤└┬ ─−– ⋮┊ …≈ ·░▒▓█ ▁▂▃▄▅▆▇ ━●○◆□▲▽•× ↑↓→ ≤°"
    assert text.legible(symbols, stream) == "||| +++ --- :: ~~ .:=%# _.,:=+% =@o*#^v*x ^v> <= "


def test_a_long_label_takes_half_the_width_and_the_canvas_keeps_ten_columns():
    assert Canvas(X, ["a" * 30], 40).width == 40 - 20 - 3
    assert Canvas(X, ["abcd"], 12).width == 10


@pytest.mark.parametrize(
    ("first", "last", "expected"),
    [("aaaaa", "bbbbbb", "aaaaa bbbbbb"), ("aaaaa", "bbbbbbb", "aaaaa"), ("aaaaaa", "b", "b")],
)
def test_a_number_needs_room_beside_the_labels_and_its_neighbour(
    first, last, expected, monkeypatch
):
    monkeypatch.setattr(Axis, "ticks_within", lambda *_: [(0, first), (10, last)])
    _, rule, numbers = Canvas(X, ["abcd"], 17).lines()
    assert (numbers.strip(), rule.count("┬")) == (expected, len(expected.split()))
