"""Tasks give the same results and remarks, in order, here and on a cluster."""

from contextlib import contextmanager

import pytest

from densify._core import tasks
from densify._core.workers import using_workers
from densify._feedback import Recorder, listening, notice


class InProcessCluster:
    workers = 3

    def __init__(self):
        self.given = []

    def stream(self, function, shared, work):
        for task in work:
            self.given.append(task)
            yield tasks.run_task(function, shared, task)


class Watcher(Recorder):
    @contextmanager
    def progress(self, label, total, threads=None):
        self.bar, self.steps = (label, total, threads), []
        yield self.steps.append


def raised(power, number):
    notice(f"task {number}")
    return number**power


@pytest.mark.parametrize("has_cluster", [False, True])
@pytest.mark.parametrize("streamed", [False, True])
def test_results_and_remarks_come_once_and_in_order(has_cluster, streamed):
    cluster, watcher = InProcessCluster(), Watcher()
    with using_workers(2), listening(watcher):
        with tasks.using_cluster(cluster if has_cluster else None):
            assert tasks.on_cluster() == has_cluster
            if streamed:
                results = list(tasks.stream_tasks(raised, 3, iter([4, 1, 2])))
            else:
                results = tasks.run_tasks(raised, 3, [4, 1, 2], "Cubing")
        assert not tasks.on_cluster()
    assert results == [64, 1, 8]
    assert [remark.message for remark in watcher.remarks] == ["task 4", "task 1", "task 2"]
    assert cluster.given == ([4, 1, 2] if has_cluster else [])


def test_progress_counts_the_tasks_that_a_cluster_has_finished():
    watcher = Watcher()
    with listening(watcher), tasks.using_cluster(InProcessCluster()):
        tasks.run_tasks(raised, 3, [4, 1], "Cubing")
    assert (watcher.bar, watcher.steps) == (("Cubing", 2, 3), [1, 2])


def test_a_stream_asks_for_a_task_only_when_the_last_has_ended():
    pending = iter([4, 1, 2])
    assert (next(tasks.stream_tasks(raised, 2, pending)), list(pending)) == (16, [1, 2])


def test_rows_are_cut_up_for_a_cluster_alone(monkeypatch):
    monkeypatch.setattr(tasks, "TASKS_PER_WORKER", 2)
    monkeypatch.setattr(tasks, "MOST_ROWS_IN_A_TASK", 40)

    def sizes(rows):
        return [span.stop - span.start for span in tasks.row_tasks(rows)]

    assert tasks.row_tasks(300) == [slice(0, 300)]
    with tasks.using_cluster(InProcessCluster()):
        assert [sizes(0), sizes(61), sizes(300)] == [[0], [11] * 5 + [6], [40] * 7 + [20]]
