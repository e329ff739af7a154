"""How any layer tells the user something without knowing whether there is a terminal."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from densify._errors import DensifyWarning


class Listener:
    """The Python API's behaviour: warnings are raised as such, and the rest is dropped."""

    def notice(self, message: str) -> None:
        """What was chosen."""

    def warn(self, message: str) -> None:
        warnings.warn(message, DensifyWarning, stacklevel=2)

    def warn_rows(self, count: int, message: str, example: str | None) -> None:
        """A warning about some rows. A stream's counts may be added up and said once."""
        first = "" if example is None else f" (the first is {example!r})"
        self.warn(f"in {counted(count, 'row')}, {message}{first}")

    @contextmanager
    def progress(self, label: str, total: int | None) -> Iterator[Callable[[int], None]]:
        """Yields a function that takes the amount done so far."""
        yield lambda done: None


class Collector(Listener):
    """Keeps warnings, for a caller that rewords or drops them."""

    def __init__(self) -> None:
        self.warnings: list[str] = []
        self._outer = listener()

    def warn(self, message: str) -> None:
        self.warnings.append(message)

    @contextmanager
    def progress(self, label: str, total: int | None) -> Iterator[Callable[[int], None]]:
        with self._outer.progress(label, total) as advance:
            yield advance


_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def listener() -> Listener:
    return _listener.get() or Listener()


@contextmanager
def listening(new: Listener) -> Iterator[None]:
    token = _listener.set(new)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    collector = Collector()
    with listening(collector):
        yield collector.warnings


def notice(message: str) -> None:
    listener().notice(message)


def warn(message: str) -> None:
    listener().warn(message)


def warn_rows(count: int, message: str, example: str | None = None) -> None:
    if count:
        listener().warn_rows(count, message, example)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[str], most: int = 8) -> str:
    quoted = [repr(str(name)) for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest
