"""A real Dask scheduler and workers, on loopback."""

import io
import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from subprocess import DEVNULL, PIPE
from unittest.mock import Mock

import pandas as pd
import pytest
from distributed import Client, LocalCluster

from densify import DensifyError
from densify._cluster import cluster_at, connection, dispatch
from densify._core.tasks import row_tasks, run_tasks, stream_tasks

DENSIFY = [sys.executable, "-m", "densify"]
ON_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@contextmanager
def dask(*arguments):
    command = [sys.executable, "-m", "dask", *arguments, *ON_LOOPBACK]
    with subprocess.Popen(command, stdout=DEVNULL, stderr=DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def started_cluster(folder, workers):
    """Yields the address, the scheduler's process and those of the workers."""
    card = folder / "scheduler.json"
    with ExitStack() as stack:
        scheduler = stack.enter_context(dask("scheduler", "--port", "0", "--scheduler-file", card))
        worker = ["worker", "--scheduler-file", card, "--no-nanny", "--nthreads", "1"]
        processes = [stack.enter_context(dask(*worker)) for _ in range(workers)]
        with Client(scheduler_file=card, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(workers, timeout=120)
        yield json.loads(card.read_text())["address"], scheduler, processes


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with started_cluster(tmp_path_factory.mktemp("cluster"), 2) as (address, _, _):
        yield address


def frame(text):
    return pd.read_csv(io.StringIO(text))


def assert_same_rows(got, expected):
    pd.testing.assert_frame_equal(frame(got), frame(expected), rtol=2e-4)


@pytest.mark.parametrize(
    "command",
    [
        "parzen penguins.csv --by species --loo",
        "parzen penguins.csv -c body_mass_g --query penguins.csv --cdf",
        "knn-density iris.csv --loo --lowest 7",
        "outliers penguins.csv --rate 0.05",
        "classify penguins.csv -m parzen --explain",
        "classify iris.csv -m qda --query iris.csv --report confusion",
        "regress penguins.csv -t body_mass_g -m knn --explain",
        "regress iris.csv -t petal_width -m linear --query iris.csv --levels 0.2",
        "compare iris.csv -t petal_width --regress -m linear -m baseline",
        "compare penguins.csv -m lda -m knn:k=1,500",
        "compare iris.csv --density -m parzen -m knn-density",
    ],
)
def test_a_cluster_changes_no_result_and_no_warning(command, address, cli):
    local, spread = cli(f"{command} -q"), cli(f"{command} -q --cluster {address}")
    assert (spread.status, spread.err) == (0, local.err)
    assert_same_rows(spread.out, local.out)


def test_a_parquet_query_in_row_groups(address, cli):
    pd.read_csv("wine.csv").to_parquet("wine.parquet", row_group_size=20)
    command = "classify wine.csv -m lda -q --query wine.parquet"
    assert_same_rows(cli(f"{command} --cluster {address}").out, cli(command).out)


def test_tasks_run_elsewhere_in_order_with_few_in_flight(address):
    asked = []

    def tasks():
        for number in range(40):
            asked.append(number)
            yield number

    with cluster_at(address, None):
        assert [(rows.start, rows.stop) for rows in row_tasks(80)][:2] == [(0, 10), (10, 20)]
        assert run_tasks(pow, 3, range(9), "") == [3**power for power in range(9)]
        for done, result in enumerate(stream_tasks(pow, 2, tasks())):
            assert result == 2**done
            assert len(asked) - done <= 2 * dispatch.IN_FLIGHT_PER_THREAD
        unfinished = stream_tasks(pow, 2, range(40))
        next(unfinished)
    with Client(address, set_as_default=False) as client:
        held = client.run(lambda dask_worker: list(dask_worker.plugins))
    assert [name for names in held.values() for name in names if "densify" in name] == []


def test_an_error_on_a_worker_reads_as_it_does_here_and_leaves_no_file(address, cli):
    command = "parzen iris.csv -c petal_width --query q.csv -q -o out.csv"
    local = cli(command, q="petal_width\n" + "1\n" * 9 + "oops\n")
    spread = cli(f"{command} --cluster {address}")
    assert (spread.status, spread.err) == (1, local.err)
    assert "line 11" in spread.err
    assert not Path("out.csv").exists()


def test_another_version_is_refused(address, monkeypatch):
    monkeypatch.setattr(connection, "__version__", "9.9")
    with pytest.raises(DensifyError, match=r"has densify .* needs version 9\.9"):
        cluster_at(address, None).__enter__()


def test_an_unreachable_scheduler(cli, monkeypatch):
    monkeypatch.setattr(connection, "SECONDS_TO_CONNECT", 0.2)
    monkeypatch.setattr(connection, "Client", Mock(wraps=Client))
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unheard.getsockname()[1]}"
        got = cli(f"parzen iris.csv -o out.csv --cluster {address}")
    assert (got.status, f"cannot reach a Dask scheduler at {address}" in got.err) == (1, True)
    assert connection.Client.call_args.kwargs["timeout"] == 0.2  # Dask alone would wait 30 s.
    assert not Path("out.csv").exists()


def test_without_the_extra_the_option_names_it(cli, monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    assert "pip install '.[cluster]'" in cli("parzen iris.csv --cluster local").err


def test_a_cluster_for_the_run_alone(shell):
    command = "densify compare iris.csv -q -m lda -m knn"
    spread = shell(f"{command} --cluster local --jobs 2")
    assert (spread.stdout, spread.stderr) == (shell(command).stdout, "")


def score_and_kill(address, victim, query, output):
    """Sends half of the query, kills the victim while rows are in flight, and sends the rest."""
    command = [*DENSIFY, "parzen", "--load", "m.npz", "-q", "--cluster", address, "-o", output]
    with subprocess.Popen(command, stdin=PIPE, stderr=PIPE, text=True) as run:
        run.stdin.write(query[: len(query) // 2])  # far more than a pipe holds
        run.stdin.flush()
        victim.kill()
        _, said = run.communicate(query[len(query) // 2 :], timeout=120)
    return run.returncode, said


def test_a_lost_worker_loses_no_row_and_a_lost_scheduler_leaves_no_file(cli, scratch):
    cli("simulate normal --dim 3 -n 2000 -o training.csv")
    cli("parzen training.csv --tolerance 0 --save m.npz --report summary")
    query = cli("simulate normal --dim 3 -n 80000 --seed 1").out
    with started_cluster(scratch, 2) as (address, scheduler, workers):
        assert score_and_kill(address, workers[0], query, "spread.csv") == (0, "")
        status, said = score_and_kill(address, scheduler, query, "lost.csv")
    assert_same_rows(Path("spread.csv").read_text(), cli("parzen --load m.npz q.csv", q=query).out)
    assert (status, said) == (1, f"error: lost the connection to the scheduler at {address}\n")
    assert not Path("lost.csv").exists()


def test_an_adaptive_cluster_with_no_workers_yet_starts_one():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    settings["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, **settings) as cluster:
        cluster.adapt(minimum=0, maximum=1, interval="100ms", wait_count=50)
        with cluster_at(cluster.scheduler_address, None):
            assert run_tasks(pow, 3, range(4), "") == [1, 3, 9, 27]


def test_a_worker_that_is_lost_while_the_model_is_sent(scratch, monkeypatch):
    with started_cluster(scratch, 2) as (address, _, workers):
        victim = workers[0].pid

        class FatalJob(dispatch.Job):
            def setup(self, worker):
                if os.getpid() == victim:
                    os._exit(1)

        monkeypatch.setattr(dispatch, "Job", FatalJob)
        with cluster_at(address, None):
            assert run_tasks(pow, 3, range(4), "") == [1, 3, 9, 27]
        assert workers[0].wait(timeout=60) == 1
