"""A long step shows a bar at a terminal, and nowhere else."""

import io
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from types import SimpleNamespace
from unittest.mock import Mock, call

import click
import pytest

from densify._core import forecast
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


@pytest.fixture
def clock(monkeypatch):
    """At a terminal, the time is whatever a test sets `now` to."""
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setenv("TERM", "xterm")
    for module in (messages, forecast):
        monkeypatch.setattr(module, "time", clock)
    return clock


@pytest.fixture
def bars(monkeypatch):
    """Stands in for rich's bars."""
    bars = Mock()
    monkeypatch.setattr(messages, "_progress_bars", Mock(side_effect=[bars]))
    return bars


def test_one_bar_is_drawn_after_a_second_and_then_ten_times_a_second(clock, bars, monkeypatch):
    monkeypatch.setattr(sys, "stderr", Screen())
    with messages.Messenger(quiet=False).progress("\n" + "a" * 40, 8) as advance:
        for clock.now, done in [(0.9, 0), (1, 0), (1.05, 1), (2, 2), (2.05, 3)]:
            advance(done)
    bar = bars.add_task.return_value
    assert bars.mock_calls == [
        call.add_task(r"\n" + "a" * 28, total=8, left=""),
        call.start(),
        call.update(bar, completed=0, left="", refresh=True),
        call.start(),
        call.update(bar, completed=2, left="about 6 s left", refresh=True),
        call.remove_task(bar),
        call.stop(),
    ]


def test_a_message_clears_the_bar_but_a_short_step_within_does_not(clock, bars, monkeypatch):
    monkeypatch.setattr(sys, "stderr", Screen())
    messenger = messages.Messenger(quiet=False)
    with messenger.progress("Long", 2) as advance:
        clock.now = 2
        advance(1)
        with messenger.progress("Short", 2):
            pass
        assert bars.stop.call_count == 0
        messenger.warn("amiss")
        assert bars.stop.call_count == 1


@pytest.mark.parametrize(("in_worker", "bound"), [(False, "about"), (True, "at least")])
def test_a_step_in_a_worker_has_no_bar_and_its_forecast_is_a_lower_bound(
    in_worker, bound, clock, bars, monkeypatch
):
    def step():
        with messages.Messenger(quiet=False).progress("Fitting LDA", 12, threads=2) as advance:
            clock.now = 10
            advance(1)

    monkeypatch.setattr(sys, "stderr", Screen())
    with ThreadPoolExecutor(1) as pool:
        pool.submit(step).result() if in_worker else step()
    assert click.unstyle(sys.stderr.getvalue()) == f"fitting LDA will take {bound} 60 seconds\n"
    assert bars.start.called != in_worker


def test_a_long_wait_is_given_in_minutes():
    waits = [messages._duration(seconds) for seconds in (0.2, 99, 100, 90_000)]
    assert waits == ["1 s", "99 s", "2 min", "1,500 min"]
