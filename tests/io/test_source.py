"""Bytes and lines, from files and pipes."""

import bz2
import errno
import gzip
import lzma
import os
import threading
from contextlib import closing
from pathlib import Path

import pytest
import zstandard

from densify import DensifyError
from densify._io import source
from densify._io.compression import (
    COMPRESSIONS,
    compression_named,
    compression_shown,
    unpacked_name,
)
from densify._io.destination import Destination, descriptor_of
from densify._io.source import Block, Source, TextBlocks, damage_named
from tests.io.files import refusal

pytestmark = pytest.mark.usefixtures("scratch")
DATA = b"".join(b"%d,%d\n" % (row, row * row) for row in range(2000))


@pytest.mark.parametrize(
    "pack", [bytes, gzip.compress, bz2.compress, lzma.compress, zstandard.compress]
)
def test_every_block_but_the_last_is_full(pack):
    Path("t").write_bytes(pack(DATA[:7000]) + pack(DATA[7000:]))
    with closing(Source("t")) as opened:
        assert (opened.head[:8], opened.is_on_disk) == (DATA[:8], pack is bytes)
        blocks = list(iter(lambda: opened.next_bytes(3000), b""))
        assert blocks == [DATA[start : start + 3000] for start in range(0, len(DATA), 3000)]
        assert (opened.ended, opened.bytes_read) == (True, len(DATA))
        assert opened.position == opened.size == Path("t").stat().st_size


def test_a_file_that_is_named_by_its_descriptor_is_not_for_other_processes():
    Path("t").write_bytes(DATA)
    with Path("t").open("rb") as file, closing(Source(f"/dev/fd/{file.fileno()}")) as opened:
        assert (opened.is_on_disk, opened.seekable().read()) == (False, DATA)


def test_a_pipe_passes_on_what_has_come(monkeypatch):
    monkeypatch.setattr(source, "PATIENCE", 0)
    ours, theirs = os.pipe()
    os.write(theirs, b"x\n")
    rescue = threading.Timer(20, os.write, (theirs, b"late\n" * 100))  # in case it waits
    rescue.start()
    try:
        with closing(Source(f"/dev/fd/{ours}")) as piped:
            assert (piped.head, piped.size, piped.position) == (b"x\n", None, 0)
            os.write(theirs, b"1\n")
            assert (piped.next_bytes(100), piped.ended) == (b"x\n1\n", False)
    finally:
        rescue.cancel()
        os.close(ours)
        os.close(theirs)


def blocks_of(data, encoding=None):
    Path("t").write_bytes(data)
    with closing(Source("t")) as opened:
        return list(iter(TextBlocks(opened, encoding).next_block, None))


@pytest.mark.parametrize("size", [1, 2, 5, 11, 1000])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_lines_and_their_numbers_do_not_depend_on_the_blocks(size, encoding, monkeypatch):
    monkeypatch.setattr(source, "FIRST_BLOCK_BYTES", size)
    text = "\ufeffé,速度\r\n\r\na long line\r1\n\ufeff2\nlast"
    blocks = blocks_of(text.encode(encoding), encoding)
    pairs = [pair for own in blocks for pair in zip(own.line_numbers(), own.lines(), strict=True)]
    assert pairs == list(enumerate(["é,速度", "", "a long line", "1", "2", "last"], start=1))
    assert blocks == [Block.of(own.lines(), own.numbers[0]) for own in blocks]


@pytest.mark.parametrize("size", [7, 1000])
@pytest.mark.parametrize(
    ("end", "message"),
    [(b"\xff\n1\n", "text;"), (b"\0\n1\n", "text, as it holds a NUL"), (b"\xc3", "text;")],
)
def test_what_is_not_text_is_located(end, message, size, monkeypatch):
    monkeypatch.setattr(source, "FIRST_BLOCK_BYTES", size)
    with pytest.raises(DensifyError, match=f"t, line 10: this is not UTF-8 {message}"):
        blocks_of(b"1\n" * 9 + end)


def test_a_packed_file_is_large_by_what_it_unpacks_to(monkeypatch):
    monkeypatch.setattr(source, "LARGE_FILE_BYTES", len(DATA) - 1)
    for data, is_large_at_first in ((DATA, True), (gzip.compress(DATA), False)):
        Path("t").write_bytes(data)
        with closing(Source("t")) as opened:
            blocks = TextBlocks(opened, None)
            assert blocks.is_large == is_large_at_first
            blocks.next_block()
            assert blocks.is_large


@pytest.mark.parametrize(
    ("whole", "most", "rows", "lines"),
    [
        (True, 999, 30, 30),
        (False, 999, 30, 20),
        (True, 100, 30, 10),
        (True, 999, 3, 6),
        (False, 999, 3, 5),
    ],
)
def test_later_blocks_are_sized_by_the_length_of_the_lines(whole, most, rows, lines, monkeypatch):
    sizes = {"FIRST_BLOCK_BYTES": 50, "WHOLE_TABLE_BLOCK_BYTES": 60, "LARGEST_BLOCK_BYTES": most}
    for name, size in (sizes | {"FEWEST_ROWS": rows, "BATCH_ROWS": rows * 2 // 3}).items():
        monkeypatch.setattr(source, name, size)
    Path("t").write_bytes(b"123456789\n" * 99)
    with closing(Source("t")) as opened:
        blocks = TextBlocks(opened, None)
        blocks.next_block()
        blocks.size_blocks(whole)
        assert len(blocks.next_block().numbers) == lines


def test_what_a_path_stands_for():
    paths = ["-", "/dev/stdout", "/dev/stderr", "/dev/fd/7", "/proc/self/fd/12", "/dev/null", "-o"]
    assert list(map(descriptor_of, paths)) == [1, 1, 2, 7, 12, None, None]
    assert [unpacked_name(name) for name in ("A.Parquet.gz", "A.CSV")] == ["a.parquet", "a.csv"]
    with pytest.raises(DensifyError, match="names no file"):
        Destination("folder/")


@pytest.mark.parametrize(
    ("suffix", "name", "unpack"),
    [
        (".gz", "gzip", gzip.decompress),
        (".bz2", "bzip2", bz2.decompress),
        (".xz", "xz", lzma.decompress),
        (".zst", "Zstandard", zstandard.decompress),
    ],
)
@pytest.mark.parametrize("data", [b"", DATA], ids=["empty", "rows"])
def test_a_compression_is_known_by_its_suffix_and_by_its_bytes(suffix, name, unpack, data):
    kind = compression_named(f"t.csv{suffix}")
    packed = kind.packed(data)
    assert (kind.name, unpack(packed)) == (name, data)
    assert compression_shown(packed) is kind
    assert (compression_named(f"t{suffix}.csv"), compression_shown(b"x" + packed)) == (None, None)


def test_our_gzip_holds_no_time():
    assert compression_named("t.gz").packed(DATA)[4:8] == bytes(4)  # MTIME in RFC 1952


def test_zstandard_may_open_with_a_skippable_frame():
    skippable = b"\x50\x2a\x4d\x18" + (2).to_bytes(4, "little") + b"ab"  # as pzstd writes
    assert blocks_of(skippable + zstandard.compress(b"x\n1\n")) == [Block.of(["x", "1"], 1)]


@pytest.mark.parametrize("kind", COMPRESSIONS, ids=lambda kind: kind.name)
def test_a_packed_file_that_is_cut_at_its_start_names_its_compression(kind):
    Path("t").write_bytes(kind.packed(DATA)[:11])
    assert refusal(Source, "t").startswith(f"cannot read t: it is not a whole {kind.name} file")


def fail_in_a_library(error):
    with damage_named("t", "zip"):
        raise error


UNSUPPORTED = (
    "it uses a type or a feature of zip that is not supported ({}); save it again without that"
)


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (
            ValueError("Bad\n  page."),
            "it is not a whole zip file, so it may be damaged or cut short (Bad page)",
        ),
        (NotImplementedError("128 bits"), UNSUPPORTED.format("128 bits")),
        (OSError("Needs too much memory"), UNSUPPORTED.format("Needs too much memory")),
    ],
)
def test_a_library_s_error_is_put_in_one_line(error, cause):
    assert refusal(fail_in_a_library, error) == f"cannot read t: {cause}"


@pytest.mark.parametrize("error", [DensifyError("ours"), MemoryError(), ImportError()])
def test_other_errors_are_not_called_damage(error):
    with pytest.raises(type(error)) as caught:
        fail_in_a_library(error)
    assert caught.value is error


def test_a_file_that_cannot_be_opened_or_read_is_named(monkeypatch):
    def fail(self, size):
        raise OSError(errno.EIO, "Input/output error")

    assert refusal(Source, "t") == f"cannot read t: {os.strerror(errno.ENOENT)}"
    Path("t").write_bytes(DATA)
    with closing(Source("t")) as opened:
        monkeypatch.setattr(source._Peeked, "read", fail)
        assert refusal(opened.next_bytes, 10) == "cannot read t: Input/output error"


def test_a_signature_may_come_a_few_bytes_at_a_time(monkeypatch):
    monkeypatch.setattr(source, "HEAD_BYTES", 2)
    Path("t").write_bytes(lzma.compress(b"abcdefghijkl\n"))
    with closing(Source("t")) as opened:
        assert (opened.head, opened.next_bytes(99)) == (b"abcdefgh", b"abcdefghijkl\n")


def test_standard_input_is_not_for_other_processes_even_if_it_is_a_file(monkeypatch):
    Path("t").write_bytes(DATA)
    duplicate = os.dup
    with Path("t").open("rb") as file, monkeypatch.context() as patch:
        patch.setattr(os, "dup", lambda descriptor: duplicate({0: file.fileno()}[descriptor]))
        opened = Source("-")
    with closing(opened):
        assert (opened.name, opened.size, opened.is_on_disk) == ("standard input", len(DATA), False)


def test_a_packed_file_can_be_read_in_any_order():
    Path("t").write_bytes(gzip.compress(DATA * 60))
    with closing(Source("t")) as opened:
        assert opened.seekable().read() == DATA * 60


def test_the_advice_on_text_that_is_not_in_the_given_encoding():
    assert refusal(blocks_of, b"x\n\xe9\n", "ascii") == (
        "t, line 2: this is not ascii text; name its encoding with --encoding, such as cp1252 or "
        "utf-16, or save it as CSV"
    )
