import pytest

from densify import _machine


@pytest.fixture
def groups(tmp_path, monkeypatch):
    """Eight cores, and a folder in place of the control groups."""
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.setattr(_machine, "CONTROL_GROUPS", tmp_path)
    monkeypatch.setattr(_machine, "OWN_GROUPS", tmp_path / "own")
    monkeypatch.delenv("MAKEFLAGS", raising=False)
    return tmp_path


@pytest.mark.parametrize(
    ("flags", "share"),
    [("", 8), ("s", 8), (" -j2 --jobserver-auth=3,4", 4), (" -j16", 1), (" -j", 1)],
)
def test_cores_are_shared_under_make(flags, share, groups, monkeypatch):
    monkeypatch.setenv("MAKEFLAGS", flags)
    assert _machine.usable_cores() == share


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "max 100000\n"}, 8),
        ({"cpu.max": "250000 100000\n"}, 3),
        ({"cpu.max": "50000 100000\n"}, 1),
        ({"cpu.max": "1600000 100000\n"}, 8),
        ({"own": "0::/a/b\n", "a/cpu.max": "200000 100000", "a/b/cpu.max": "400000 100000"}, 2),
        ({"own": "0::/a\n", "other/cpu.max": "200000 100000"}, 8),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 8),
        (
            {
                "own": "4:memory:/m\n3:cpu,cpuacct:/job\n",
                "cpu/job/cpu.cfs_quota_us": "400000\n",
                "cpu/job/cpu.cfs_period_us": "100000\n",
            },
            4,
        ),
    ],
)
def test_a_containers_quota_limits_the_cores(files, cores, groups):
    for name, text in files.items():
        (groups / name).parent.mkdir(parents=True, exist_ok=True)
        (groups / name).write_text(text)
    assert _machine.usable_cores() == cores


OVERLAPPING_CALLS = """
import threading, numpy, scipy.linalg, threadpoolctl
from densify._core.workers import using_workers

def show():
    print(*{found["num_threads"] for found in threadpoolctl.threadpool_info()})

def second_call():
    with using_workers(1):
        entered.set()
        may_leave.wait()

entered, may_leave = threading.Event(), threading.Event()
other = threading.Thread(target=second_call)
show()
with using_workers(1):
    other.start()
    entered.wait()
    show()
show()
may_leave.set()
other.join()
show()
"""


def test_the_blas_limit_lasts_until_the_last_of_overlapping_calls_ends(shell):
    before, *later = shell(f"OPENBLAS_NUM_THREADS=2 python -c '{OVERLAPPING_CALLS}'").stdout.split()
    assert later == ["1", "1", before]


def test_scipys_blas_is_limited_when_it_is_loaded_late(shell):
    script = (
        "import numpy, threadpoolctl; from densify._core import workers\n"
        "with workers.using_workers(1):\n"
        "    import scipy.linalg; workers.map_blocks(abs, [1], str())\n"
        '    print(max(found["num_threads"] for found in threadpoolctl.threadpool_info()))'
    )
    assert shell(f"OPENBLAS_NUM_THREADS=2 python -c '{script}'").stdout == "1\n"
