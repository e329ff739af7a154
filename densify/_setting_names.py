"""How a message names a setting: `--bandwidth` in a command, and `bandwidth=` in Python.

Call these while the message is being made, never at import.
"""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_as_flags: ContextVar[bool] = ContextVar("as_flags", default=False)


def flag_of(name: str) -> str:
    """`k` is `-k`, and `skip_rows` is `--skip-rows`."""
    if len(name) == 1:
        return f"-{name}"
    return f"--{name.replace('_', '-')}"


def setting(name: str, value: str | float | None = None) -> str:
    """A setting as its user would type it, with a value if one is given. True is a switch."""
    if not _as_flags.get():
        return f"{name}=" if value is None else f"{name}={value!r}"
    if value is None or value is True:
        return flag_of(name)
    return f"{flag_of(name)} {shlex.quote(str(value))}"


def command_or_function(command: str, function: str) -> str:
    """Another job, as its user would call it: `densify regress`, or `densify.fit_regressor`."""
    return f"densify {command}" if _as_flags.get() else f"densify.{function}"


def command_only(advice: str) -> str:
    """Advice that a Python caller could not follow is left out for them."""
    return advice if _as_flags.get() else ""


def flags_are_named() -> bool:
    """Whether messages are being written for the command line."""
    return _as_flags.get()


@contextmanager
def naming_flags(as_flags: bool = True) -> Iterator[None]:
    """Within this, messages are written for the command line."""
    token = _as_flags.set(as_flags)
    try:
        yield
    finally:
        _as_flags.reset(token)
