"""How any layer tells the user something without knowing whether there is a terminal."""

import inspect
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal

from densify._errors import DensifyWarning

FORECAST_GROWTH = 3
_NOT_THE_CALLER = ("densify", "contextlib", "functools")  # The last two wrap our own calls.


class Listener:
    """The Python API's behaviour: warnings are raised as such, and the rest is dropped."""

    _forecast_seconds = 0.0

    def notice(self, message: str) -> None:
        """Hears what was chosen."""

    def forecast(self, message: str, seconds: float) -> None:
        """Hears how long a job will take. The first is a notice, as is a far longer one."""
        if seconds > FORECAST_GROWTH * self._forecast_seconds:
            self._forecast_seconds = seconds
            self.notice(message)

    def warn(self, message: str) -> None:
        """Hears what may mislead."""
        warnings.warn(message, DensifyWarning, stacklevel=_levels_to_caller())

    def warn_rows(self, count: int, message: str, example: str | None) -> None:
        """Hears a warning about some rows. A stream's counts may be added up and said once."""
        first = "" if example is None else f" (the first is {example!r})"
        self.warn(f"in {counted(count, 'row')}, {message}{first}")

    @contextmanager
    def progress(
        self, label: str, total: int | None, threads: int | None = None
    ) -> Iterator[Callable[[int], None]]:
        """Yields a function that takes the amount done so far.

        If the amount counts blocks of work, `threads` says how many of them run at once.
        """
        yield lambda done: None


class _Keeper(Listener):
    """Keeps what it hears, but lets progress and forecasts through."""

    def __init__(self) -> None:
        self._outer = listener()

    def forecast(self, message: str, seconds: float) -> None:
        self._outer.forecast(message, seconds)

    @contextmanager
    def progress(
        self, label: str, total: int | None, threads: int | None = None
    ) -> Iterator[Callable[[int], None]]:
        with self._outer.progress(label, total, threads) as advance:
            yield advance


class _Collector(_Keeper):
    def __init__(self) -> None:
        super().__init__()
        self.warnings: list[str] = []

    def warn(self, message: str) -> None:
        self.warnings.append(message)


@dataclass(frozen=True)
class Remark:
    """Something said in a task, to be said again by whoever started it."""

    kind: Literal["notice", "warning", "rows"]
    message: str
    rows: int = 0
    example: str | None = None

    def tell(self, hearer: Listener) -> None:
        """Says it again."""
        if self.kind == "notice":
            hearer.notice(self.message)
        elif self.kind == "warning":
            hearer.warn(self.message)
        else:
            hearer.warn_rows(self.rows, self.message, self.example)


class Recorder(_Keeper):
    """Keeps all that is said, as values."""

    def __init__(self) -> None:
        super().__init__()
        self.remarks: list[Remark] = []

    def notice(self, message: str) -> None:
        self.remarks.append(Remark("notice", message))

    def warn(self, message: str) -> None:
        self.remarks.append(Remark("warning", message))

    def warn_rows(self, count: int, message: str, example: str | None) -> None:
        self.remarks.append(Remark("rows", message, count, example))


_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def listener() -> Listener:
    """Whoever is listening now."""
    return _listener.get() or Listener()


@contextmanager
def listening(new: Listener) -> Iterator[None]:
    """Within this, `new` hears everything."""
    token = _listener.set(new)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Keeps the warnings, for a caller that rewords or drops them. Notices are dropped."""
    collector = _Collector()
    with listening(collector):
        yield collector.warnings


def notice(message: str) -> None:
    """Says what was chosen. A quiet run and Python leave it out."""
    listener().notice(message)


def warn(message: str) -> None:
    """Says what may mislead."""
    listener().warn(message)


def warn_rows(count: int, message: str, example: str | None = None) -> None:
    """Says what is amiss in `count` rows, if there are any."""
    if count:
        listener().warn_rows(count, message, example)


def counted(count: int, noun: str) -> str:
    """`1 row`, or `1,200 rows`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[str], most: int = 8) -> str:
    """The first names in quotes, and how many more there are."""
    quoted = [repr(str(name)) for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def _levels_to_caller() -> int:
    """The `stacklevel` of the nearest line outside densify, which is the one to blame."""
    frame = inspect.currentframe()
    level = 0
    while frame and frame.f_globals.get("__name__", "").split(".")[0] in _NOT_THE_CALLER:
        frame = frame.f_back
        level += 1
    return level
