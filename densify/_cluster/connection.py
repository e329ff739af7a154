"""Reaches a scheduler, or starts one, and checks that its workers can do the work."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import dask.config
from distributed import Client, LocalCluster

from densify import __version__
from densify._errors import DensifyError
from densify._feedback import counted, notice
from densify._machine import usable_cores
from densify._setting_names import setting

LOCAL = "local"
SECONDS_TO_CONNECT = 10
SECONDS_WITHOUT_WORKERS = 30


@contextmanager
def connected(address: str, jobs: int | None) -> Iterator[Client]:
    """A client whose scheduler and workers all run this version of densify."""
    with ExitStack() as stack:
        stack.enter_context(_quietly())
        scheduler: str | LocalCluster = address
        if address == LOCAL:
            scheduler = stack.enter_context(local_cluster(jobs or usable_cores()))
        try:
            client = Client(scheduler, timeout=SECONDS_TO_CONNECT, set_as_default=False)
        except (OSError, ValueError, RuntimeError) as error:
            raise DensifyError(
                f"cannot reach a Dask scheduler at {address}: {error}; start one with "
                f"`dask scheduler`, or use {setting('cluster', LOCAL)}"
            ) from None
        stack.callback(client.close, timeout=SECONDS_TO_CONNECT)
        workers = await_workers(client, address)
        _require_same_version(client)
        notice(f"running on {counted(workers, 'Dask worker')}")
        yield client


def await_workers(client: Client, address: str) -> int:
    """How many workers there are, once there is one."""
    if not client.nthreads():
        # An adaptive cluster starts a worker only while some task waits for one.
        pending = client.submit(int, pure=False)
        try:
            client.wait_for_workers(1, timeout=SECONDS_WITHOUT_WORKERS)
        except TimeoutError:
            raise DensifyError(
                f"the scheduler at {address} has had no worker for {SECONDS_WITHOUT_WORKERS} s; "
                f"start some with `dask worker {address}`"
            ) from None
        finally:
            pending.release()
    return len(client.nthreads())


def require_version(found: str | None, where: str, wanted: str) -> None:
    """Another version could give other results, or none."""
    if found != wanted:
        has = "does not have densify" if found is None else f"has densify {found}"
        raise DensifyError(
            f"{where} {has}, but this run needs version {wanted}; "
            "install the same version on every machine"
        )


def _require_same_version(client: Client) -> None:
    versions = client.get_versions(packages=["densify"])
    assert isinstance(versions, dict)
    machines = {"the scheduler": versions["scheduler"]}
    machines |= {f"the worker at {name}": own for name, own in versions["workers"].items()}
    for where, own in machines.items():
        require_version(own["packages"].get("densify"), where, __version__)


def local_cluster(workers: int) -> LocalCluster:
    """On loopback and with no dashboard, since a scheduler runs any code that reaches it."""
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        memory_limit=None,
        silence_logs=logging.CRITICAL,
    )


@contextmanager
def _quietly() -> Iterator[None]:
    """Dask's logs and advice are for its operators. What stops a run becomes our own error."""
    logging.disable()
    try:
        with (
            warnings.catch_warnings(),
            dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}),
        ):
            warnings.filterwarnings("ignore", module="distributed")
            yield
    finally:
        logging.disable(logging.NOTSET)
