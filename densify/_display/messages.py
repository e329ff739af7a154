"""Notices, warnings, errors and progress, on standard error."""

import math
import sys
import textwrap
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

import click

from densify._core.forecast import Pace
from densify._display.text import FAINT, legible, painted, printable, terminal_width
from densify._feedback import Listener

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

SECONDS_BEFORE_PROGRESS = 1.0
SECONDS_BETWEEN_REDRAWS = 0.1
LONGEST_LABEL = 30
MOST_SECONDS = 100  # A longer wait is given in minutes.
_STYLES = {"error": "bold red", "warning": "yellow"}


def say(message: str, level: str = "") -> None:
    """Prints a notice, or an "error" or a "warning". At a terminal it is wrapped and coloured."""
    prefix = f"{level}: " if level else ""
    text = legible(prefix + printable(message), sys.stderr)
    if sys.stderr.isatty():
        width = terminal_width(2)
        text = textwrap.fill(text, width, subsequent_indent="  ", break_on_hyphens=False)
        if level:
            text = painted(prefix, _STYLES[level]) + text[len(prefix) :]
        else:
            text = painted(text, FAINT)
    with suppress(OSError):
        click.echo(text, err=True)


@dataclass
class _Job:
    """Work that gets a progress bar, if it lasts."""

    label: str
    total: int | None
    started: float
    drawn: float = -math.inf
    bar: "TaskID | None" = None


class Messenger(Listener):
    """Says each thing once, however many folds or batches raise it."""

    def __init__(self, quiet: bool) -> None:
        self.quiet = quiet
        self._said: set[str] = set()
        self._row_warnings: dict[str, tuple[int, str | None]] = {}
        self._lock = threading.RLock()
        self._bars: Progress | None = None

    def notice(self, message: str) -> None:
        if not self.quiet:
            self._say_once(message, "")

    def warn(self, message: str) -> None:
        self._say_once(message, "warning")

    def warn_rows(self, count: int, message: str, example: str | None) -> None:
        with self._lock:
            earlier, first = self._row_warnings.get(message, (0, example))
            self._row_warnings[message] = earlier + count, first

    def flush(self) -> None:
        """Says the warnings about rows, with their counts added up."""
        for message, (count, example) in sorted(self._row_warnings.items()):
            super().warn_rows(count, message, example)
        self._row_warnings.clear()

    def hide_progress(self) -> None:
        """Clears the bars, so that other text can be printed. They return at their next step."""
        with self._lock:
            if self._bars:
                self._bars.stop()

    @contextmanager
    def progress(
        self, label: str, total: int | None, threads: int | None = None
    ) -> Iterator[Callable[[int], None]]:
        """A long step is forecast wherever standard error goes, and has a bar at a terminal."""
        in_worker = threading.current_thread() is not threading.main_thread()
        has_bar = not (self.quiet or in_worker) and sys.stderr.isatty()
        job = _Job(label, total, time.monotonic())
        pace = Pace(total, threads, has_more_steps=in_worker)

        def advance(done: int) -> None:
            if found := pace.forecast(done):
                with self._lock:
                    self.forecast(f"{label[:1].lower()}{label[1:]} {found}", found.seconds)
            if has_bar:
                self._draw_bar(job, done)

        try:
            yield advance
        finally:
            if self._bars and job.bar is not None:
                self._bars.remove_task(job.bar)
                self.hide_progress()

    def _draw_bar(self, job: _Job, done: int) -> None:
        now = time.monotonic()
        if now < job.started + SECONDS_BEFORE_PROGRESS or now < job.drawn + SECONDS_BETWEEN_REDRAWS:
            return
        job.drawn, left = now, ""
        if job.total and done:
            left = f"about {_duration((now - job.started) * (job.total / done - 1))} left"
        with self._lock:
            bars = self._bars = self._bars or _progress_bars()
            if job.bar is None:
                label = printable(job.label)[:LONGEST_LABEL]
                job.bar = bars.add_task(label, total=job.total, left=left)
            bars.start()
            bars.update(job.bar, completed=done, left=left, refresh=True)

    def _say_once(self, message: str, level: str) -> None:
        with self._lock:
            if message not in self._said:
                self._said.add(message)
                self.hide_progress()
                say(message, level)


def _duration(seconds: float) -> str:
    if seconds < MOST_SECONDS:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:,.0f} min"


def _progress_bars() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=24),
        TaskProgressColumn(),
        TextColumn("{task.fields[left]}"),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
