"""The one place that hands out work. Nothing else starts a thread.

Blocks are cut by the data alone and BLAS runs on one thread, so the number of workers never
changes a result.
"""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from threading import Event
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from densify._feedback import listener

Block = TypeVar("Block")
Result = TypeVar("Result")

_jobs: ContextVar[int] = ContextVar("jobs", default=1)
_abandoned: ContextVar[Event | None] = ContextVar("abandoned", default=None)
_blas = cache(ThreadpoolController)


def usable_cores() -> int:
    """The cores that this process may use, shared with the other jobs of a `make -j N`."""
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    make_jobs = re.search(r"(?:^|\s)-j([1-9]\d*)?(?:\s|$)", os.environ.get("MAKEFLAGS", ""))
    return max(1, cores // int(make_jobs[1] or cores)) if make_jobs else cores


@contextmanager
def using_workers(jobs: int | None) -> Iterator[None]:
    token = _jobs.set(jobs or usable_cores())
    try:
        with _blas().limit(limits=1, user_api="blas"):
            yield
    finally:
        _jobs.reset(token)


def map_blocks(
    work: Callable[[Block], Result], blocks: Sequence[Block], label: str
) -> list[Result]:
    """work(block) for each block, in order. Inside a worker it is a plain loop."""
    if abandoned := _abandoned.get():
        return [_unless(abandoned, work, block) for block in blocks]
    if len(blocks) <= 1:
        return [work(block) for block in blocks]
    abandoned = Event()
    with (
        listener().progress(label, len(blocks)) as advance,
        ThreadPoolExecutor(_jobs.get()) as pool,
    ):
        context = copy_context()
        context.run(_abandoned.set, abandoned)
        try:
            futures = [
                pool.submit(context.copy().run, _unless, abandoned, work, block) for block in blocks
            ]
            for done, future in enumerate(futures):
                advance(done)
                while not future.done() and not wait([future], timeout=0.2).done:
                    advance(done)
                future.result()
            return [future.result() for future in futures]
        finally:
            abandoned.set()  # After Ctrl-C or an error, workers stop at their next block.


def _unless(abandoned: Event, work: Callable[[Block], Result], block: Block) -> Result:
    if abandoned.is_set():
        raise CancelledError
    return work(block)
