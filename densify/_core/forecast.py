"""Says early how long a long step will take, from the pace of its first blocks.

A command forecasts every step that reports its progress. Within `forecasting`, the forecast also
names the job, and says what would be quicker.
"""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from densify._feedback import Listener, listener, listening

SECONDS_TO_JUDGE = 3.0
SECONDS_WORTH_SAYING = 30.0
SECONDS_OF_SILENCE = 10.0  # A block that has run so long gives a lower bound for the whole step.
MINUTE = 60
HOUR = 60 * MINUTE


@dataclass(frozen=True)
class Forecast:
    """How long a step will take in all."""

    seconds: float
    is_lower_bound: bool

    def __str__(self) -> str:
        return (
            f"will take {'at least' if self.is_lower_bound else 'about'} {_duration(self.seconds)}"
        )


class Pace:
    """Times a step. If `total` counts blocks of work, `threads` of them run at once."""

    def __init__(
        self, total: int | None, threads: int | None = None, has_more_steps: bool = False
    ) -> None:
        self._total, self._threads, self._has_more_steps = total, threads, has_more_steps
        self._started = time.monotonic()
        self._done = 0

    def forecast(self, done: int) -> Forecast | None:
        """None if it is too early to tell, or if the step will soon end."""
        elapsed = time.monotonic() - self._started
        has_moved, self._done = done > self._done, done
        if not self._total:
            return None
        at_once = self._threads or 1
        rounds = math.ceil(self._total / at_once)
        if has_moved and elapsed >= SECONDS_TO_JUDGE:
            rounds_done = math.ceil(done / at_once)
            found = Forecast(elapsed * rounds / rounds_done, self._has_more_steps)
        elif self._threads and done == 0 and elapsed >= SECONDS_OF_SILENCE:
            found = Forecast(elapsed * rounds, is_lower_bound=True)
        else:
            return None
        return found if found.seconds - elapsed >= SECONDS_WORTH_SAYING else None


@contextmanager
def forecasting(job: str, quicker: str, has_more_steps: bool = False) -> Iterator[None]:
    """Within this, a step that will take long is announced, with what would be `quicker`.

    If the job has more steps than the one that is timed, the time is given as the least.
    """
    with listening(_Forecaster(job, quicker, has_more_steps)):
        yield


class _Forecaster(Listener):
    """Times the progress that it hears, and passes everything on."""

    def __init__(self, job: str, quicker: str, has_more_steps: bool) -> None:
        self._outer = listener()
        self._job, self._quicker, self._has_more_steps = job, quicker, has_more_steps

    def notice(self, message: str) -> None:
        self._outer.notice(message)

    def forecast(self, message: str, seconds: float) -> None:
        self._outer.forecast(message, seconds)

    def warn(self, message: str) -> None:
        self._outer.warn(message)

    def warn_rows(self, count: int, message: str, example: str | None) -> None:
        self._outer.warn_rows(count, message, example)

    @contextmanager
    def progress(
        self, label: str, total: int | None, threads: int | None = None
    ) -> Iterator[Callable[[int], None]]:
        pace = Pace(total, threads, self._has_more_steps)
        with self._outer.progress(label, total, threads) as advance:

            def judge(done: int) -> None:
                if found := pace.forecast(done):
                    self.forecast(f"{self._job} {found}; {self._quicker}", found.seconds)
                advance(done)

            yield judge


def _duration(seconds: float) -> str:
    if seconds < 2 * MINUTE:
        return f"{round(seconds, -1):.0f} seconds"
    if seconds < 2 * HOUR:
        return f"{seconds / MINUTE:.0f} minutes"
    return f"{seconds / HOUR:,.0f} hours"
