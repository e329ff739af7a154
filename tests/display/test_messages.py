"""What a command says on standard error."""

import io
import sys

import click
import pytest

from densify._display.messages import Messenger, say


def test_each_thing_is_said_once_and_a_quiet_run_says_only_warnings(capsys):
    for quiet in (False, True):
        messenger = Messenger(quiet)
        for _ in range(2):
            messenger.notice("chosen")
            messenger.warn("amiss\x1b")
    assert capsys.readouterr().err.splitlines() == ["chosen", *[r"warning: amiss\x1b"] * 2]


def test_warnings_about_rows_are_added_up_and_keep_their_first_example(capsys):
    messenger = Messenger(quiet=True)
    messenger.warn_rows(999, "x is odd", "first")
    messenger.warn_rows(1, "a is blank", None)
    messenger.warn_rows(3, "x is odd", "second")
    assert capsys.readouterr().err == ""
    messenger.flush()
    messenger.warn_rows(2, "a is blank", None)
    messenger.flush()
    assert capsys.readouterr().err.splitlines() == [
        "warning: in 1 row, a is blank",
        "warning: in 1,002 rows, x is odd (the first is 'first')",
        "warning: in 2 rows, a is blank",
    ]


def test_a_terminal_gets_wrapped_lines_with_only_the_level_in_colour(monkeypatch):
    for name, value in {"COLUMNS": "40", "TERM": "xterm", "NO_COLOR": ""}.items():
        monkeypatch.setenv(name, value)
    screen = io.StringIO()
    screen.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", screen)
    say("these words fill a line --point-mass 0", "error")
    assert screen.getvalue().startswith("\x1b[1;31merror: \x1b[0mthese")
    assert click.unstyle(screen.getvalue()) == "error: these words fill a line\n  --point-mass 0\n"


@pytest.mark.parametrize(
    ("level", "expected"), [("", "\x1b[2mso\x1b[0m\n"), ("warning", "\x1b[33mwarning: \x1b[0mso\n")]
)
def test_a_notice_is_faint_and_a_warning_yellow(level, expected, monkeypatch):
    for name, value in {"TERM": "xterm", "NO_COLOR": ""}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(sys, "stderr", io.StringIO())
    sys.stderr.isatty = lambda: True
    say("so", level)
    assert sys.stderr.getvalue() == expected


def test_a_log_file_gets_whole_lines_in_its_own_encoding(monkeypatch):
    log = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    monkeypatch.setattr(sys, "stderr", log)
    say("é ≥ 1 " * 40)
    assert log.buffer.getvalue().decode("cp1252") == "é >= 1 " * 40 + "\n"
