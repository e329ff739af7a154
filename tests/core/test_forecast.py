"""A long job says once, and early, how long it will take."""

import itertools
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest

from densify._core import forecast
from densify._core.forecast import forecasting
from densify._display.messages import Messenger
from densify._feedback import Listener, collected_warnings, listener, listening, notice, warn_rows
from densify._setting_names import naming_flags
from tests.core.sums.test_sums import parzen


class Notes(Listener):
    def __init__(self):
        self.heard = []

    def notice(self, message):
        self.heard.append(message)

    warn = notice


@pytest.fixture
def heard():
    with listening(notes := Notes()), naming_flags():
        yield notes.heard


def ticking(monkeypatch, seconds):
    """Each look at the clock finds it this much later."""
    ticks = itertools.count(0, seconds)
    monkeypatch.setattr(forecast, "time", SimpleNamespace(monotonic=lambda: next(ticks)))


def work(blocks, done):
    with listener().progress("Working", blocks) as advance:
        for number in range(1, done + 1):
            advance(number)


@pytest.mark.parametrize(
    ("blocks", "done", "expected"),
    [
        (32, 32, []),
        (1000, 2, []),
        (52, 3, ["it will take about 50 seconds; hurry"]),
        (600, 600, ["it will take about 10 minutes; hurry"]),
        (18_000, 3, ["it will take about 5 hours; hurry"]),
    ],
)
def test_only_a_long_job_is_announced_and_only_once(blocks, done, expected, heard, monkeypatch):
    ticking(monkeypatch, 1)
    for _ in range(2):
        with collected_warnings(), forecasting("it", "hurry"):
            work(blocks, done)
    assert heard == expected


@pytest.mark.parametrize(
    ("total", "threads", "reports", "expected"),
    [
        (5, 2, {9: 0, 40: 1, 41: 2, 80: 3}, ["about 2 minutes"]),  # three rounds of 40 seconds
        (10, 2, {9: 0, 10: 0, 29: 0, 60: 1}, ["at least 50 seconds", "about 5 minutes"]),
        (5, 2, {10: 0, 14: 1, 28: 3}, []),
        (10**9, None, {20: 0, 30: 10**8}, ["about 5 minutes"]),  # bytes, not blocks
        (None, None, {100: 5}, []),
    ],
)
@pytest.mark.parametrize("quiet", [False, True])
def test_any_long_step_of_a_command_is_forecast_in_a_log_file(
    total, threads, reports, expected, quiet, monkeypatch, capsys
):
    """`reports` gives the amount done at each second."""
    monkeypatch.setattr(forecast, "time", SimpleNamespace(monotonic=iter([0, *reports]).__next__))
    with Messenger(quiet).progress("Fitting the folds", total, threads) as advance:
        for done in reports.values():
            advance(done)
    lines = [] if quiet else [f"fitting the folds will take {words}" for words in expected]
    assert capsys.readouterr().err.splitlines() == lines


def test_all_else_is_passed_on(heard):
    with forecasting("it", "hurry"):
        notice("chosen")
        listener().warn("beware")
        warn_rows(2, "odd", "x")
    assert heard == ["chosen", "beware", "in 2 rows, odd (the first is 'x')"]


@pytest.mark.parametrize(
    ("d", "kernel", "tolerance", "change"),
    [
        (4, "gaussian", 1e-4, "at most 3 columns"),
        (2, "biweight", 1e-4, "--kernel gaussian"),
        (4, "biweight", 1e-4, "at most 3 columns with --kernel gaussian"),
        (1, "biweight", 0, "the default --tolerance"),
    ],
)
def test_a_density_says_what_would_be_quicker(d, kernel, tolerance, change, heard, monkeypatch):
    ticking(monkeypatch, 100)
    x = np.arange(1000.0 * d).reshape(-1, d)
    parzen(x[:50], 1.0, kernel, tolerance).measures(x)
    message = heard[0]
    assert message.startswith("scoring 1,000 rows against 50 will take ")
    assert message.endswith(f"least likely rows, or {change}, or a sample of the rows")


def test_the_pilot_of_adaptive_windows_is_only_a_first_step(heard, monkeypatch):
    ticking(monkeypatch, 100)
    parzen(np.arange(4000.0).reshape(-1, 4), 1.0, tolerance=1e-4).adapted()
    [message] = heard
    assert message.startswith("--adaptive on 1,000 rows will take at least ")


@pytest.mark.parametrize(
    ("seconds", "words"),
    [(114, "110 seconds"), (120, "2 minutes"), (7140, "119 minutes"), (7200, "2 hours")],
)
def test_a_time_is_given_in_the_largest_unit_of_which_there_are_two(seconds, words):
    assert str(forecast.Forecast(seconds, False)) == f"will take about {words}"
    assert str(forecast.Forecast(seconds, True)) == f"will take at least {words}"


def test_a_pace_counts_rounds_of_threads_and_judges_only_when_work_has_moved(monkeypatch):
    ticking(monkeypatch, 20)
    pace = forecast.Pace(total=20, threads=3)
    assert [pace.forecast(done) for done in (0, 4, 4, 7, 16)] == [
        forecast.Forecast(20 * 7, is_lower_bound=True),
        forecast.Forecast(40 * 7 / 2, is_lower_bound=False),
        None,
        forecast.Forecast(80 * 7 / 3, is_lower_bound=False),
        None,
    ]


def test_progress_is_passed_on_and_timed_with_its_threads(monkeypatch):
    class Watcher(Notes):
        @contextmanager
        def progress(self, *step):
            self.heard.append(step)
            yield self.heard.append

    ticking(monkeypatch, 60)
    with (
        listening(watcher := Watcher()),
        forecasting("it", "hurry"),
        listener().progress("Working", 12, 4) as advance,
    ):
        advance(1)
    assert watcher.heard == [("Working", 12, 4), "it will take about 3 minutes; hurry", 1]
