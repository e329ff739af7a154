"""Work as values: a top-level function, what all its tasks share, and the tasks.

All three pickle, and so does each result, so the same call runs on threads or on a cluster. What a
task has to say travels back with its result, and is said in the order of the tasks.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Generic, Protocol, TypeVar

from densify._core.arrays import spans
from densify._core.workers import map_blocks
from densify._feedback import Recorder, Remark, listener, listening

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Result = TypeVar("Result")

TASKS_PER_WORKER = 4  # so that a slow or lost worker holds little up
MOST_ROWS_IN_A_TASK = 1 << 16


@dataclass(frozen=True)
class Finished(Generic[Result]):
    """A task's result, and what it said on the way."""

    result: Result
    remarks: list[Remark]

    def announced(self) -> Result:
        """The result, once the remarks have been passed on."""
        for remark in self.remarks:
            remark.tell(listener())
        return self.result


class Cluster(Protocol):
    """Other processes that run tasks."""

    @property
    def workers(self) -> int:
        """How many tasks can run at once."""

    def stream(
        self, function: Callable[[Shared, Task], Result], shared: Shared, tasks: Iterable[Task]
    ) -> Iterator[Finished[Result]]:
        """Each task's outcome, in order."""


_cluster: ContextVar[Cluster | None] = ContextVar("cluster", default=None)


@contextmanager
def using_cluster(cluster: Cluster | None) -> Iterator[None]:
    """Within this, tasks run on the cluster."""
    token = _cluster.set(cluster)
    try:
        yield
    finally:
        _cluster.reset(token)


def on_cluster() -> bool:
    """Whether tasks leave this process."""
    return _cluster.get() is not None


def run_task(
    function: Callable[[Shared, Task], Result], shared: Shared, task: Task
) -> Finished[Result]:
    """Runs one task here, and keeps what it says."""
    recorder = Recorder()
    with listening(recorder):
        return Finished(function(shared, task), recorder.remarks)


def run_tasks(
    function: Callable[[Shared, Task], Result], shared: Shared, tasks: Sequence[Task], label: str
) -> list[Result]:
    """function(shared, task) for all the tasks at once, such as folds."""
    cluster = _cluster.get()
    if cluster is None:
        finished = map_blocks(partial(run_task, function, shared), tasks, label)
        return [task.announced() for task in finished]
    results: list[Result] = []
    with listener().progress(label, len(tasks), cluster.workers) as advance:
        for task in cluster.stream(function, shared, tasks):
            results.append(task.announced())
            advance(len(results))
    return results


def stream_tasks(
    function: Callable[[Shared, Task], Result], shared: Shared, tasks: Iterable[Task]
) -> Iterator[Result]:
    """function(shared, task) as the tasks arrive, such as the batches of a query.

    Without a cluster each task has all the threads, and ends before the next one is asked for.
    """
    cluster = _cluster.get()
    if cluster is None:
        return (function(shared, task) for task in tasks)
    return (task.announced() for task in cluster.stream(function, shared, tasks))


def row_tasks(rows: int) -> list[slice]:
    """Rows that are already in memory, cut up for a cluster, or else left whole."""
    cluster = _cluster.get()
    if cluster is None or rows == 0:
        return [slice(0, rows)]
    even_share = -(-rows // (TASKS_PER_WORKER * cluster.workers))
    return spans(rows, min(even_share, MOST_ROWS_IN_A_TASK))
