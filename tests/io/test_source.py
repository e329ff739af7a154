"""Bytes and lines, from files and pipes."""

import bz2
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
from densify._io.compression import unpacked_name
from densify._io.destination import Destination, descriptor_of
from densify._io.source import Block, Source, TextBlocks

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
    ("whole", "most", "lines"), [(True, 999, 30), (False, 999, 20), (True, 100, 10)]
)
def test_later_blocks_are_sized_by_the_length_of_the_lines(whole, most, lines, monkeypatch):
    sizes = {"FIRST_BLOCK_BYTES": 50, "WHOLE_TABLE_BLOCK_BYTES": 60, "LARGEST_BLOCK_BYTES": most}
    for name, size in (sizes | {"FEWEST_ROWS": 30, "BATCH_ROWS": 20}).items():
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
