import threading
import time

import pytest

from densify._core import workers
from densify._core.workers import map_blocks, using_workers
from densify._feedback import Recorder, listening, notice


def test_results_keep_their_order_and_nested_work_runs():
    with using_workers(3):
        sums = map_blocks(lambda n: sum(map_blocks(abs, range(n), "")), range(20), "")
    assert sums == [n * (n - 1) // 2 for n in range(20)]


def test_an_error_stops_the_rest():
    started = []

    def work(number):
        started.append(number)
        time.sleep(0.002)
        raise KeyError(number)

    with using_workers(2), pytest.raises(KeyError, match="0"):
        map_blocks(work, range(2000), "")
    assert len(started) < 2000


@pytest.mark.parametrize(("jobs", "expected"), [(2, 2), (None, 3)])
def test_so_many_threads_work_at_once_and_nested_work_starts_none(jobs, expected, monkeypatch):
    monkeypatch.setattr(workers, "usable_cores", lambda: 3)
    together = threading.Barrier(expected, timeout=30)

    def threads_of(_):
        together.wait()
        return set(map_blocks(lambda _: threading.get_ident(), range(4), ""))

    with using_workers(jobs):
        found = map_blocks(threads_of, range(6), "")
    assert len(set.union(*found)) == expected
    assert len(set(map_blocks(lambda _: threading.get_ident(), range(50), ""))) == 1


def test_idle_workers_join_in_nested_work():
    together = threading.Barrier(3, timeout=30)

    def square(number):
        time.sleep(0.001)
        if number >= 97:
            together.wait()  # Only three threads at once can pass.
        return number**2

    with using_workers(3):
        found = map_blocks(lambda n: map_blocks(square, range(n), ""), [100, 2], "")
    assert found == [[number**2 for number in range(100)], [0, 1]]


def test_shared_work_raises_the_error_of_its_first_bad_block():
    later_has_failed = threading.Event()

    def step(number):
        time.sleep(0.001)
        if number == 90:
            later_has_failed.wait(30)
        if number >= 90:
            later_has_failed.set()
            raise KeyError(number)

    with using_workers(2), pytest.raises(KeyError, match="90"):
        map_blocks(lambda n: map_blocks(step, range(n), ""), [200, 0], "")


def test_workers_speak_to_the_callers_listener():
    recorder = Recorder()
    with using_workers(2), listening(recorder):
        map_blocks(notice, "abc", "")
    assert sorted(remark.message for remark in recorder.remarks) == [*"abc"]


def test_an_error_stops_nested_work_too():
    inner_started, steps = threading.Event(), []

    def step(number):
        inner_started.set()
        steps.append(number)
        time.sleep(0.002)

    def work(fails):
        if fails:
            inner_started.wait(30)
            raise KeyError
        map_blocks(step, range(5000), "")

    with using_workers(2), pytest.raises(KeyError):
        map_blocks(work, [True, False], "")
    assert 0 < len(steps) < 5000
