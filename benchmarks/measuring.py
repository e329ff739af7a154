"""Timing, peak memory, and tables in Markdown."""

import contextlib
import multiprocessing
import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any
from unittest import mock

LONG_SECONDS = 3  # Beside so long a call, imports and cold caches matter little.
REPEAT_SECONDS = 0.5


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def one_run(work: Callable[[], Any]) -> tuple[float, Any]:
    """The seconds and the result. A short call is repeated, and its best time counts."""
    first, result = timed(work)
    repeats: list[float] = []
    while first < LONG_SECONDS and sum(repeats) < REPEAT_SECONDS:
        repeats.append(timed(work)[0])
    return min([first, *repeats]), result


def peak_megabytes(usage: resource.struct_rusage | None = None) -> float:
    """Of a finished command, or else of this process."""
    usage = usage or resource.getrusage(resource.RUSAGE_SELF)
    return usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def in_fresh_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """In a scratch folder, and with a peak memory of its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_in_scratch_folder, function, *arguments).result()


def _in_scratch_folder(function: Callable[..., Any], *arguments: Any) -> Any:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        return function(*arguments)


@contextlib.contextmanager
def densify_from(checkout: Path) -> Iterator[None]:
    """Fresh processes and commands import this checkout's densify, but not its benchmarks."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "densify").symlink_to(checkout.resolve() / "densify")
        with (
            mock.patch.object(sys, "path", [folder, *sys.path]),
            mock.patch.dict(os.environ, PYTHONPATH=folder),
        ):
            yield


def print_heading(*names: str) -> None:
    print()
    print_row(*names)
    print("|" + "---|" * len(names))


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
