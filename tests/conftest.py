import csv
import io
import os
import subprocess
import sys
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from densify._blas import ONE_BLAS_THREAD
from densify._cli.main import run

SAMPLE_DATA = Path(__file__).parent.parent / "sample_data"


@pytest.fixture(autouse=True)
def _one_blas_thread(request):
    """As in a run. Tests of the core call it directly, and idle BLAS threads would slow them."""
    is_core = request.path.is_relative_to(Path(__file__).with_name("core"))
    with ONE_BLAS_THREAD.held() if is_core else nullcontext():
        yield


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def rows(self):
        assert self.status == 0, self.err
        return list(csv.DictReader(io.StringIO(self.out)))

    @property
    def names(self):
        return next(csv.reader(io.StringIO(self.out)))

    def column(self, name):
        return [row[name] for row in self.rows]

    def numbers(self, name):
        return np.array([float(cell or "nan") for cell in self.column(name)])


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """An empty working folder that holds the sample data."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("COLUMNS", raising=False)
    for path in SAMPLE_DATA.glob("*.csv"):
        Path(path.name).symlink_to(path)
    return tmp_path


@pytest.fixture
def cli(scratch, capfd):
    """Runs a command in this process. Each keyword first writes NAME.csv."""

    def invoke(command, *more, **files):
        for name, content in files.items():
            data = content if isinstance(content, bytes) else content.encode()
            Path(f"{name}.csv").write_bytes(data)
        capfd.readouterr()
        status = run([*command.split(), *map(os.fspath, more)])
        return Result(status, *capfd.readouterr())

    return invoke


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def shell(scratch):
    """Runs bash, with this environment's `densify` first on the path."""

    def run_script(script):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        command = ["bash", "-e", "-o", "pipefail", "-c", script]
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            env=os.environ | {"PATH": path},
        )
        assert done.returncode == 0, done.stderr
        return done

    return run_script
