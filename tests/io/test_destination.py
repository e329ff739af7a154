"""Files get their names only when whole, on Windows too, whose ways are imitated here."""

import errno
import gzip
import io
import os
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from densify._io import source
from densify._io.destination import Destination


def open_files():
    return {os.path.realpath(path) for path in Path("/proc/self/fd").iterdir()}


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="reads /proc")
def test_no_open_file_is_renamed_or_replaced(cli, monkeypatch):
    replace = os.replace

    def as_on_windows(old, new):
        if {os.path.realpath(old), os.path.realpath(new)} & open_files():
            raise PermissionError(errno.EACCES, "The file is being used by another process")
        replace(old, new)

    monkeypatch.setattr(os, "replace", as_on_windows)
    assert cli("parzen t.csv -b 1 --query t.csv -o t.csv --save m", t="x\n0\n").status == 0
    assert Path("t.csv").read_text().startswith("x,density,log_density\n0,0.3989")
    assert cli("parzen --load m --at 0").column("density") == ["0.398942280401"]


def test_a_closed_pipe_may_raise_einval(cli, monkeypatch):
    class ClosedPipe(io.FileIO):
        def write(self, data):
            raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(os, "fdopen", ClosedPipe)
    got = cli("parzen iris.csv -q --save m")
    assert (got.status, got.err, Path("m").exists()) == (0, "", True)


def test_a_pipe_is_not_waited_on_where_select_takes_only_sockets(monkeypatch):
    ours, theirs = os.pipe()
    os.write(theirs, b"x\n1\n")
    with closing(source.Source(f"/dev/fd/{ours}")) as piped:
        monkeypatch.setattr(source.sys, "platform", "win32")
        monkeypatch.delattr(source.select, "select")
        assert piped.next_bytes(1000) == b"x\n1\n"
    os.close(ours)
    os.close(theirs)


def test_an_empty_result_is_valid_gzip(cli):
    cli("parzen t.csv -b 1 --query q.csv --format jsonl -o out.gz", t="x\n1\n", q="x\n")
    data = Path("out.gz").read_bytes()
    assert (data[:2], gzip.decompress(data)) == (b"\x1f\x8b", b"")


@pytest.mark.parametrize("can_be_named", [True, False])
def test_a_draft_has_no_name(can_be_named, tmp_path, monkeypatch):
    if not can_be_named:
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
        monkeypatch.setattr(tempfile, "_O_TMPFILE_WORKS", False, raising=False)
    with closing(Destination(str(tmp_path / "out"))) as file:
        file.write(b"rows")
        assert list(tmp_path.iterdir()) == []
        file.commit()
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"out": b"rows"}
    (tmp_path / "usual").touch()
    assert (tmp_path / "out").stat().st_mode == (tmp_path / "usual").stat().st_mode


def test_a_full_disk_at_the_end_replaces_no_file(cli, monkeypatch):
    synced = []

    def fill_up(descriptor):
        synced.append(descriptor)
        if len(synced) == 2:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fill_up)
    before = set(Path().iterdir())
    got = cli("parzen iris.csv -o out --save m")
    assert (got.status, "cannot write m: No space" in got.err) == (1, True)
    assert set(Path().iterdir()) == before


def test_only_a_plain_draft_can_be_taken_back(tmp_path):
    with closing(Destination(str(tmp_path / "out"))) as file:
        file.write(b"first")
        with file.take_back() as written:
            written.seek(0)
            assert written.read() == b"first"
        file.write(b"second")
        file.commit()
    assert (tmp_path / "out").read_bytes() == b"second"
    for path in (str(tmp_path / "out.gz"), None):
        with closing(Destination(path)) as file:
            assert (file.name, file.take_back()) == (path or "standard output", None)


def test_a_packed_file_holds_its_pieces_and_nothing_more(tmp_path):
    with closing(Destination(str(tmp_path / "out.gz"))) as file:
        for piece in (b"x\n", b"1\n"):
            file.write_packed(piece)
        file.commit()
        expected = b"".join(map(file.compression.packed, (b"x\n", b"1\n")))
    assert (tmp_path / "out.gz").read_bytes() == expected
    assert gzip.decompress(expected) == b"x\n1\n"
