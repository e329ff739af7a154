"""The one place that hands out work to threads.

Blocks are cut by the data alone and BLAS runs on one thread, so the number of workers never
changes a result.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from threading import Event
from typing import TYPE_CHECKING, Any, TypeVar

from densify._blas import ONE_BLAS_THREAD
from densify._feedback import listener
from densify._machine import usable_cores

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

Block = TypeVar("Block")
Result = TypeVar("Result")

_jobs: ContextVar[int] = ContextVar("jobs", default=1)
_team: ContextVar["_Team | None"] = ContextVar("team", default=None)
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
    """work(block) for each block, in order. Inside a worker it starts no more threads."""
    results: list[Result] = []
    hand_over_blocks(work, blocks, label, results.append)
    return results


def hand_over_blocks(
    work: Callable[[Block], Result],
    blocks: Sequence[Block],
    label: str,
    take: Callable[[Result], object],
) -> None:
    """As `map_blocks`, but this thread gives each result to `take` while later ones are made."""
    ONE_BLAS_THREAD.extend()
    team = _team.get()
    if team or len(blocks) <= 1:
        results = team.share(work, blocks) if team else [work(block) for block in blocks]
        for result in results:
            take(result)
        return
    # A small job needs no threads, and starts sooner without this import.
    from concurrent.futures import ThreadPoolExecutor, wait

    with (
        listener().progress(label, len(blocks), _jobs.get()) as advance,
        ThreadPoolExecutor(_jobs.get()) as pool,
    ):
        team = _Team(pool, _jobs.get())
        try:
            futures = deque(team.submit(work, block) for block in blocks)
            for done in range(len(blocks)):
                future = futures.popleft()
                advance(done)
                while (
                    not future.done() and not wait([future], timeout=SECONDS_BETWEEN_REDRAWS).done
                ):
                    advance(done)
                take(future.result())
        finally:
            team.abandoned.set()  # After Ctrl-C or an error, workers stop at their next block.


class _Abandoned(Exception):
    """Stops a worker whose results nobody waits for."""


class _Team:
    """The threads of a `pool` of that `size`. Those that run out of work join in the others'."""

    def __init__(self, pool: "ThreadPoolExecutor", size: int) -> None:
        self.abandoned = Event()
        self._pool, self._size = pool, size
        self._unfinished: set[Future[Any]] = set()

    def submit(self, work: Callable[[Block], Result], block: Block) -> "Future[Result]":
        """Leaves the `block` for the next free thread."""
        context = copy_context()
        context.run(_team.set, self)
        future = self._pool.submit(context.run, self._run, work, block)
        self._unfinished.add(future)
        future.add_done_callback(self._unfinished.discard)
        return future

    def share(self, work: Callable[[Block], Result], blocks: Sequence[Block]) -> list[Result]:
        """Does the `blocks` on this thread, and on any that are idle or become so."""
        unclaimed = iter(range(len(blocks)))
        results: dict[int, Result] = {}
        errors: dict[int, Exception] = {}

        def do(numbers: Iterable[int]) -> None:
            for number in numbers:
                try:
                    results[number] = self._run(work, blocks[number])
                except Exception as error:
                    errors[number] = error
                if errors:
                    return

        assistants = []
        for number in unclaimed:
            if number + 1 < len(blocks) and len(self._unfinished) < self._size:
                assistants.append(self.submit(do, unclaimed))
            do([number])
            if errors:
                break
        for assistant in assistants:
            if not assistant.cancel():  # It has started.
                assistant.result()
        if errors:
            raise errors[min(errors)]  # as it would be on one thread
        return [results[number] for number in range(len(blocks))]

    def _run(self, work: Callable[[Block], Result], block: Block) -> Result:
        if self.abandoned.is_set():
            raise _Abandoned
        return work(block)
