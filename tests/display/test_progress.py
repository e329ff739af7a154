"""A long step shows a bar at a terminal, and nowhere else."""

import io
import sys
from itertools import count
from types import SimpleNamespace

import pytest

from densify._display import messages

ERASE_LINE = "\x1b[2K"


class Screen(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def shown(monkeypatch):
    """What a step of four parts writes, if the first takes ten seconds."""
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(messages, "time", SimpleNamespace(monotonic=count(0, 10).__next__))

    def run(stream, quiet=False):
        monkeypatch.setattr(sys, "stderr", stream)
        output = sys.stdout
        with messages.Messenger(quiet).progress("Scoring [bold]", 4) as advance:
            advance(1)
            assert (sys.stdout, sys.stderr) == (output, stream)  # Results bypass the bar.
        return stream.getvalue()

    return run


def test_a_bar_gives_the_share_done_and_the_time_left_and_is_then_erased(shown, capsys):
    text = shown(Screen())
    assert all(part in text for part in ("Scoring [bold]", "25%", "about 30 s left"))
    assert text.rindex(ERASE_LINE) > text.rindex("25%")
    assert capsys.readouterr().out == ""


def test_a_log_file_and_a_quiet_run_get_no_bar(shown):
    assert shown(io.StringIO()) == shown(Screen(), quiet=True) == ""


@pytest.mark.parametrize(
    ("seconds", "total", "done", "left"),
    [(60, 10, 2, "about 4 min left"), (2, 100, 99, "about 1 s left"), (9, None, 5, "Step")],
)
def test_the_time_left_is_in_proportion_to_the_work_left(seconds, total, done, left, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", Screen())
    clock = iter([1000, 1000.01, 1000 + seconds])
    monkeypatch.setattr(messages, "time", SimpleNamespace(monotonic=clock.__next__))
    with messages.Messenger(quiet=False).progress("Step", total) as advance:
        advance(0)
        assert sys.stderr.getvalue() == ""  # A short step gets no bar.
        advance(done)
    assert left in sys.stderr.getvalue()
    assert ("left" in sys.stderr.getvalue()) == (total is not None)
