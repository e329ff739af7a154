"""Connecting, dispatching and working, with stand-ins for Dask's client and worker."""

import logging
import pickle
import warnings
from concurrent.futures import CancelledError
from types import SimpleNamespace
from unittest.mock import MagicMock, Mock, call

import numpy as np
import pytest
from distributed import KilledWorker
from distributed.comm.core import CommClosedError

from densify import DensifyError, __version__
from densify._cluster import cluster_at, connection, dispatch, worker
from densify._core.tasks import on_cluster
from densify._display.messages import Messenger
from densify._feedback import listening, notice
from densify._setting_names import flags_are_named, naming_flags

ADDRESS = "tcp://127.0.0.1:1"  # Nothing connects to it.
LOST = f"^lost the connection to the scheduler at {ADDRESS}$"


def versions(scheduler, *workers):
    def machine(version):
        return {"packages": {} if version is None else {"densify": version}}

    named = {f"w{number}": machine(own) for number, own in enumerate(workers, start=1)}
    return {"scheduler": machine(scheduler), "workers": named}


@pytest.fixture
def client(monkeypatch):
    """It has two workers with three threads in all. A task's result is the task itself."""

    def submit(_function, *arguments, pure):
        assert not pure  # Dask would give equal tasks one future.
        return Mock(done=lambda: client.is_quick, result=lambda timeout: arguments[-1])

    client = Mock(status="running", is_quick=False)
    client.nthreads.return_value = {"w1": 1, "w2": 2}
    client.get_versions.return_value = versions(__version__, __version__, __version__)
    client.submit.side_effect = submit
    monkeypatch.setattr(connection, "Client", Mock(return_value=client))
    monkeypatch.setattr(connection, "LocalCluster", MagicMock())
    return client


@pytest.fixture
def cluster(client):
    return dispatch.DaskCluster(client, ADDRESS)


def test_a_connection_is_announced_kept_quiet_and_closed(client, capsys):
    with listening(Messenger(quiet=False)), cluster_at(ADDRESS, 5):
        assert on_cluster() and logging.root.manager.disable == logging.CRITICAL
        client.close.assert_not_called()
    assert not on_cluster() and logging.root.manager.disable == logging.NOTSET
    assert capsys.readouterr().err == "running on 2 Dask workers\n"
    connection.Client.assert_called_once_with(ADDRESS, timeout=10, set_as_default=False)
    connection.LocalCluster.assert_not_called()
    client.get_versions.assert_called_once_with(packages=["densify"])
    client.submit.assert_not_called()
    client.close.assert_called_once_with(timeout=10)


def test_only_dasks_own_warnings_are_hidden(client, recwarn):
    with cluster_at(ADDRESS, None):
        for module in ("distributed.client", "numpy"):
            warnings.warn_explicit(module, UserWarning, "file.py", 1, module)
    assert [str(own.message) for own in recwarn] == ["numpy"]


@pytest.mark.parametrize(("jobs", "workers"), [(5, 5), (None, 7)])
def test_a_local_cluster_has_a_thread_a_job_and_stays_on_loopback(
    jobs, workers, client, monkeypatch
):
    monkeypatch.setattr(connection, "usable_cores", lambda: 7)
    with cluster_at("local", jobs):
        started = connection.LocalCluster.return_value
        assert connection.Client.call_args.args == (started.__enter__.return_value,)
    started.__exit__.assert_called_once()
    asked = connection.LocalCluster.call_args.kwargs
    assert (asked["n_workers"], asked["threads_per_worker"]) == (workers, 1)
    assert (asked["host"], asked["dashboard_address"]) == ("127.0.0.1", None)
    assert asked["scheduler_kwargs"] == {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    assert asked["memory_limit"] is None


@pytest.mark.parametrize("error", [OSError, ValueError, RuntimeError])
def test_a_failure_to_connect_names_the_remedies(error, client):
    connection.Client.side_effect = error("refused")
    with naming_flags(), pytest.raises(DensifyError) as raised:
        cluster_at(ADDRESS, None).__enter__()
    assert str(raised.value) == (
        f"cannot reach a Dask scheduler at {ADDRESS}: refused; "
        "start one with `dask scheduler`, or use --cluster local"
    )


@pytest.mark.parametrize(
    ("found", "fault"),
    [
        (versions("0.0", __version__), "the scheduler has densify 0.0"),
        (versions(__version__, __version__, "99"), "the worker at w2 has densify 99"),
        (versions(__version__, None, __version__), "the worker at w1 does not have densify"),
    ],
)
def test_each_machine_must_have_this_version(found, fault, client):
    client.get_versions.return_value = found
    with pytest.raises(DensifyError) as raised:
        cluster_at(ADDRESS, None).__enter__()
    assert str(raised.value) == (
        f"{fault}, but this run needs version {__version__}; "
        "install the same version on every machine"
    )
    client.close.assert_called_once()


def test_a_first_worker_is_called_for_and_waited_on():
    client = Mock()
    client.nthreads.side_effect = [{}, {"w1": 4}, {}]
    assert connection.await_workers(client, ADDRESS) == 1
    client.wait_for_workers.assert_called_once_with(1, timeout=30)
    client.wait_for_workers.side_effect = TimeoutError
    with pytest.raises(DensifyError) as raised:
        connection.await_workers(client, ADDRESS)
    assert str(raised.value) == (
        f"the scheduler at {ADDRESS} has had no worker for 30 s; "
        f"start some with `dask worker {ADDRESS}`"
    )
    client.submit.assert_called_with(int, pure=False)
    assert client.submit.return_value.release.call_count == 2


def test_as_many_tasks_run_at_once_as_there_are_threads(cluster, client):
    assert cluster.workers == 3
    client.nthreads.return_value = {}
    assert cluster.workers == 1


@pytest.mark.parametrize(("is_quick", "ahead"), [(False, 9), (True, 1)])
def test_a_result_is_taken_when_it_is_ready_or_enough_are_in_flight(
    is_quick, ahead, cluster, client
):
    client.is_quick = is_quick
    seen = [(result, client.submit.call_count) for result in cluster.stream(pow, 2, range(12))]
    assert seen == [(task, min(task + ahead, 12)) for task in range(12)]
    (job,) = client.register_plugin.call_args.args
    assert client.submit.call_args.args[:2] == (worker.run_on_worker, job.name)
    client.unregister_worker_plugin.assert_called_once_with(job.name)
    assert (job.unpacked, cluster.jobs) == ((pow, 2), set())


@pytest.mark.parametrize("status", ["running", "closed"])
@pytest.mark.parametrize("error", [None, OSError, CancelledError])
def test_closing_frees_the_models_of_unfinished_streams(status, error, cluster, client):
    streams = [cluster.stream(pow, 2, range(3)) for _ in range(2)]
    assert list(map(next, streams)) == [0, 0]
    names = {own.args[0].name for own in client.register_plugin.call_args_list}
    client.status, client.unregister_worker_plugin.side_effect = status, error
    cluster.close()
    freed = {own.args[0] for own in client.unregister_worker_plugin.call_args_list}
    assert (len(names), cluster.jobs) == (2, set())
    assert freed == (names if status == "running" else set())


def test_a_model_is_sent_again_after_each_of_three_lost_workers(cluster, client):
    client.register_plugin.side_effect = [OSError] * 3 + [None]
    assert list(cluster.stream(pow, 2, [5])) == [5]
    assert client.register_plugin.call_count == 4
    client.register_plugin.side_effect = [CommClosedError] * 4 + [None]
    with pytest.raises(DensifyError, match=LOST):
        list(cluster.stream(pow, 2, [5]))


def test_a_slow_task_is_waited_for_while_there_are_workers(cluster, client, monkeypatch):
    monkeypatch.setattr(dispatch, "await_workers", Mock())
    result = Mock(side_effect=[TimeoutError, TimeoutError, pickle.dumps("late")])
    client.submit.side_effect = [Mock(result=result)]
    assert list(cluster.stream(pow, 2, [5])) == ["late"]
    assert result.call_args_list == [call(timeout=dispatch.SECONDS_BETWEEN_CHECKS)] * 3
    assert dispatch.await_workers.call_args_list == [call(client, ADDRESS)] * 2


@pytest.mark.parametrize(
    ("error", "status", "raised", "message"),
    [
        (KilledWorker("task", Mock(), 3), "running", DensifyError, "^several workers died"),
        *(
            (own, "running", DensifyError, LOST)
            for own in (CancelledError, CommClosedError, ConnectionError)
        ),
        *((own, "closed", DensifyError, LOST) for own in (Exception, TimeoutError)),
        (ZeroDivisionError("the task's own"), "running", ZeroDivisionError, "the task's own"),
    ],
)
def test_why_a_task_gave_no_result(error, status, raised, message, cluster, client):
    client.status = status
    client.submit.side_effect = [Mock(result=Mock(side_effect=[error, pickle.dumps("late")]))]
    with pytest.raises(raised, match=message):
        list(cluster.stream(pow, 2, [5]))


@pytest.mark.parametrize("step", ["nthreads", "submit"])
def test_the_scheduler_may_be_lost_at_any_step(step, cluster, client):
    getattr(client, step).side_effect = CommClosedError
    with pytest.raises(DensifyError, match=LOST):
        list(cluster.stream(pow, 2, [5]))


def surroundings(shared, task):
    notice("from afar")
    shared.append(task)
    return shared, flags_are_named(), set(np.geterr().values())


@pytest.mark.parametrize("as_flags", [True, False])
def test_a_worker_runs_a_task_as_the_caller_would(as_flags, monkeypatch):
    with naming_flags(as_flags):
        job = worker.Job(surroundings, ["shared"])
    here = SimpleNamespace(plugins={job.name: job}, address="w1")
    monkeypatch.setattr(worker, "get_worker", lambda: here)
    monkeypatch.setattr(worker, "using_workers", Mock(wraps=worker.using_workers))
    with naming_flags(not as_flags):
        for task in (1, 2):
            finished = pickle.loads(worker.run_on_worker(job.name, pickle.dumps(task)))
    assert finished.result == (["shared", 1, 2], as_flags, {"ignore"})
    assert len(finished.remarks) == 1
    worker.using_workers.assert_called_with(1)

    job.version = "99"
    with pytest.raises(DensifyError, match=f"^the worker at w1 has densify {__version__}, .* 99;"):
        worker.run_on_worker(job.name, pickle.dumps(3))
