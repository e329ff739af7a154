"""Hands tasks to the workers, and takes the results back in order."""

import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from distributed import Client, Future, KilledWorker
from distributed.comm.core import CommClosedError

from densify._cluster.connection import await_workers
from densify._cluster.worker import Job, run_on_worker
from densify._core.tasks import Finished, Result, Shared, Task
from densify._errors import DensifyError

IN_FLIGHT_PER_THREAD = 3  # Enough to keep each busy; the bound keeps memory flat.
SECONDS_BETWEEN_CHECKS = 2
MOST_WORKERS_LOST = 3  # while one model is being sent
_SCHEDULER_GONE = (CancelledError, CommClosedError, ConnectionError)


@dataclass(frozen=True)
class DaskCluster:
    """The scheduler keeps each task until it is done, and gives a lost worker's to another."""

    client: Client
    address: str
    jobs: set[str] = field(default_factory=set)  # those that the workers hold

    @property
    def workers(self) -> int:
        """How many tasks can run at once."""
        with self._explained():
            return max(sum(self.client.nthreads().values()), 1)

    def stream(
        self, function: Callable[[Shared, Task], Result], shared: Shared, tasks: Iterable[Task]
    ) -> Iterator[Finished[Result]]:
        """Each task's outcome, in order."""
        job = Job(function, shared)
        self.jobs.add(job.name)
        with self._explained():
            self._send(job)
        try:
            most_in_flight = IN_FLIGHT_PER_THREAD * self.workers
            in_flight: deque[Future[bytes]] = deque()
            for task in tasks:
                packed = pickle.dumps(task, pickle.HIGHEST_PROTOCOL)
                with self._explained():
                    in_flight.append(
                        self.client.submit(run_on_worker, job.name, packed, pure=False)
                    )
                while in_flight and (len(in_flight) >= most_in_flight or in_flight[0].done()):
                    yield pickle.loads(self._result(in_flight.popleft()))
            while in_flight:
                yield pickle.loads(self._result(in_flight.popleft()))
        finally:
            self._forget(job.name)

    def close(self) -> None:
        """Frees the workers of the models of streams that were not read to their end."""
        for job_name in list(self.jobs):
            self._forget(job_name)

    def _send(self, job: Job) -> None:
        """Gives it to every worker, and again if the loss of one fails the call."""
        for _ in range(MOST_WORKERS_LOST):
            with suppress(OSError):
                self.client.register_plugin(job)
                return
        self.client.register_plugin(job)

    def _forget(self, job_name: str) -> None:
        self.jobs.discard(job_name)
        if self.client.status == "running":
            with suppress(OSError, *_SCHEDULER_GONE):
                self.client.unregister_worker_plugin(job_name)

    def _result(self, future: "Future[bytes]") -> bytes:
        with self._explained():
            while True:
                try:
                    return future.result(timeout=SECONDS_BETWEEN_CHECKS)
                except TimeoutError:
                    if self.client.status != "running":
                        raise CommClosedError from None
                    await_workers(self.client, self.address)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except KilledWorker:
            raise DensifyError(
                "several workers died while running the same task; they may need more memory"
            ) from None
        except Exception as error:
            # A client that has closed raises a plain Exception in older versions of Dask.
            if self.client.status == "running" and not isinstance(error, _SCHEDULER_GONE):
                raise
            raise DensifyError(f"lost the connection to the scheduler at {self.address}") from None
