"""The one place that hands out work to threads.

Blocks are cut by the data alone and BLAS runs on one thread, so the number of workers never
changes a result.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from threading import Event
from typing import TypeVar

from densify._blas import ONE_BLAS_THREAD
from densify._feedback import listener
from densify._machine import usable_cores

Block = TypeVar("Block")
Result = TypeVar("Result")

_jobs: ContextVar[int] = ContextVar("jobs", default=1)
_abandoned: ContextVar[Event | None] = ContextVar("abandoned", default=None)
SECONDS_BETWEEN_REDRAWS = 0.2


@contextmanager
def using_workers(jobs: int | None) -> Iterator[None]:
    """Within this, `map_blocks` uses that many threads, or one for each usable core."""
    token = _jobs.set(jobs or usable_cores())
    try:
        with ONE_BLAS_THREAD.held():
            yield
    finally:
        _jobs.reset(token)


def map_blocks(
    work: Callable[[Block], Result], blocks: Sequence[Block], label: str
) -> list[Result]:
    """work(block) for each block, in order. Inside a worker it is a plain loop."""
    ONE_BLAS_THREAD.extend()
    if abandoned := _abandoned.get():
        return [_unless(abandoned, work, block) for block in blocks]
    if len(blocks) <= 1:
        return [work(block) for block in blocks]
    abandoned = Event()
    with (
        listener().progress(label, len(blocks), _jobs.get()) as advance,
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
                while (
                    not future.done() and not wait([future], timeout=SECONDS_BETWEEN_REDRAWS).done
                ):
                    advance(done)
                future.result()
            return [future.result() for future in futures]
        finally:
            abandoned.set()  # After Ctrl-C or an error, workers stop at their next block.


def _unless(abandoned: Event, work: Callable[[Block], Result], block: Block) -> Result:
    if abandoned.is_set():
        raise CancelledError
    return work(block)
