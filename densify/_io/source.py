"""Opens a file, a pipe or standard input, and gives its bytes or its lines.

`Source` unpacks any compression. `TextBlocks` decodes a source, and cuts it into blocks of whole
lines that threads can parse.
"""

import codecs
import io
import os
import select
import stat
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np

from densify._core.arrays import Ints
from densify._errors import DensifyError
from densify._io.compression import compression_shown
from densify._setting_names import setting

STANDARD_INPUT = "-"
PATIENCE = 0.3  # seconds to wait for a pipe to fill a block, before passing on what has come
SIGNATURE_BYTES = 8  # enough to tell the formats apart
HEAD_BYTES = 4096

FIRST_BLOCK_BYTES = 1 << 17
WHOLE_TABLE_BLOCK_BYTES = 1 << 22  # With smaller blocks, threads wait for one another.
LARGEST_BLOCK_BYTES = 1 << 24
BATCH_ROWS = 1 << 14  # of a stream
FEWEST_ROWS = 1 << 12  # in a block of a whole table
# Below these sizes, importing pyarrow would take longer than it saves.
LARGE_FILE_BYTES = 1 << 20
LARGE_STREAM_BYTES = 1 << 18


class Source:
    """`head` holds the first bytes, which are still to be read. A pipe has no `size`."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.name = "standard input" if path == STANDARD_INPUT else path
        self.bytes_read = 0
        self.ended = False
        self._file = _opened(path, self.name)
        try:
            status = os.fstat(self._file.fileno())
            self.size = status.st_size if stat.S_ISREG(status.st_mode) else None
            self.compression = None
            with self._explained():
                self._bytes = _Peeked(self._file.read)
            self.compression = compression_shown(self._bytes.head)
            if self.compression:
                with self._explained():
                    self._bytes = _Peeked(self.compression.unpacking(self._bytes).read1)
            self.head = self._bytes.head
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Lets go of the file."""
        self._file.close()

    @property
    def position(self) -> int:
        """How much of `size` has been read."""
        return self._file.tell() if self.size else 0

    @property
    def is_on_disk(self) -> bool:
        """Whether another process could open it by its path, and read it in any order."""
        is_descriptor = self.path == STANDARD_INPUT or self.path.startswith(("/dev/", "/proc/"))
        return self._is_seekable and not is_descriptor

    @property
    def _is_seekable(self) -> bool:
        return self.size is not None and self.compression is None

    def next_bytes(self, size: int) -> bytes:
        """A full block, so that batches are the same each run, unless a pipe keeps us waiting."""
        pieces, wanted, deadline = [], size, None
        while wanted > 0 and (deadline is None or self._has_more_by(deadline)):
            with self._explained():
                piece = self._bytes.read(wanted)
            if not piece:
                self.ended = True
                break
            pieces.append(piece)
            wanted -= len(piece)
            deadline = deadline or time.monotonic() + PATIENCE
        self.bytes_read += size - wanted
        return b"".join(pieces)

    def seekable(self) -> BinaryIO:
        """The whole input, for a format whose index is at its end."""
        if self._is_seekable:
            self._file.seek(0)
            return self._file
        held = io.BytesIO()
        while not self.ended:
            held.write(self.next_bytes(1 << 20))
        held.seek(0)
        return held

    def _has_more_by(self, deadline: float) -> bool:
        if self.size is not None:
            return True
        if sys.platform == "win32":  # It cannot wait on a pipe, so what has come is passed on.
            return False
        ready, _, _ = select.select([self._file], [], [], max(deadline - time.monotonic(), 0))
        return bool(ready)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        if self.compression:
            with damage_named(self.name, self.compression.name):
                yield
            return
        try:
            yield
        except OSError as error:
            raise DensifyError(f"cannot read {self.name}: {error.strerror}") from None


@contextmanager
def damage_named(name: str, kind: str) -> Iterator[None]:
    """Goes around a library's reading of a file. Each has its own errors for damaged bytes."""
    try:
        yield
    except (DensifyError, MemoryError, ImportError):
        raise
    except Exception as error:
        cause = " ".join(str(error).split()).rstrip(".")
        if isinstance(error, NotImplementedError) or "too much memory" in cause:  # zstd --long
            raise DensifyError(
                f"cannot read {name}: it uses a type or a feature of {kind} that is not supported "
                f"({cause}); save it again without that"
            ) from None
        raise DensifyError(
            f"cannot read {name}: it is not a whole {kind} file, so it may be damaged or "
            f"cut short ({cause})"
        ) from None


class _Peeked(io.RawIOBase):
    """A stream whose first bytes have been looked at. A read gives what has come so far."""

    def __init__(self, read: Any) -> None:
        self._read = read
        self.head = b""
        while len(self.head) < SIGNATURE_BYTES and not self.head.endswith(b"\n"):
            if not (piece := read(HEAD_BYTES)):
                break
            self.head += piece
        self._unread = self.head

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        if not self._unread:
            return bytes(self._read(size))
        piece, self._unread = self._unread[:size], self._unread[size:]
        return piece


def _opened(path: str, name: str) -> io.FileIO:
    try:
        return io.FileIO(os.dup(0) if path == STANDARD_INPUT else path)
    except OSError as error:
        raise DensifyError(f"cannot read {name}: {error.strerror}") from None


@dataclass(frozen=True)
class Block:
    """Whole lines in UTF-8, and their numbers in the file."""

    data: bytes
    numbers: range

    @classmethod
    def of(cls, lines: Sequence[str], first: int) -> "Block":
        """From lines without their ends, and the number of the first."""
        data = "".join(line + "\n" for line in lines).encode()
        return cls(data, range(first, first + len(lines)))

    def lines(self) -> list[str]:
        """The lines, without their ends."""
        return self.data.decode().split("\n")[:-1]

    def line_numbers(self) -> Ints:
        """The numbers, as a table holds them."""
        return np.arange(self.numbers.start, self.numbers.stop)


class TextBlocks:
    """Any line end becomes a newline, and the last line gets one."""

    def __init__(self, source: Source, encoding: str | None) -> None:
        self.source = source
        self.encoding = encoding or "UTF-8"
        self.lines_read = 0
        self._block_bytes = FIRST_BLOCK_BYTES
        decoder = codecs.getincrementaldecoder(self.encoding)()
        self._decoder = io.IncrementalNewlineDecoder(decoder, translate=True)
        self._unfinished = b""

    @property
    def is_large(self) -> bool:
        """Whether there is enough text for Arrow to pay."""
        if self.source.size is None:
            return self.source.bytes_read > LARGE_STREAM_BYTES
        return max(self.source.size, self.source.bytes_read) > LARGE_FILE_BYTES

    def size_blocks(self, whole: bool) -> None:
        """Makes the later blocks long enough to be worth a call for each column, or each batch."""
        line_bytes = self.source.bytes_read // max(self.lines_read, 1)
        if whole:
            size = max(FEWEST_ROWS * line_bytes, WHOLE_TABLE_BLOCK_BYTES)
        else:
            size = max(BATCH_ROWS * line_bytes, FIRST_BLOCK_BYTES)
        self._block_bytes = min(size, LARGEST_BLOCK_BYTES)

    def next_block(self) -> Block | None:
        """Some more lines, or None once the input is over."""
        pieces: list[bytes | memoryview] = [self._unfinished]
        self._unfinished = b""
        while not self.source.ended:
            piece = self._next_piece()
            end = piece.rfind(b"\n") + 1
            if end and not self.source.ended:
                pieces.append(memoryview(piece)[:end])
                self._unfinished = piece[end:]
                break
            pieces.append(piece)
        if not (data := b"".join(pieces)):
            return None
        if not data.endswith(b"\n"):
            data += b"\n"
        if not data.isascii():  # Files that were joined each bring their own byte-order mark.
            data = data.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")
        first = self.lines_read + 1
        # NumPy counts several times as fast as `bytes.count`.
        self.lines_read += int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
        return Block(data, range(first, self.lines_read + 1))

    def _next_piece(self) -> bytes:
        data = self.source.next_bytes(self._block_bytes)
        try:
            text = self._decoder.decode(data, final=self.source.ended)
            piece = text.encode()
        except UnicodeError as error:
            before = data[: getattr(error, "start", 0)]
            raise self._not_text(before.count(b"\n")) from None
        if "\0" in text:
            raise self._not_text(text[: text.index("\0")].count("\n"), ", as it holds a NUL byte")
        return piece

    def _not_text(self, lines_before: int, sign: str = "") -> DensifyError:
        return DensifyError(
            f"{self.source.name}, line {self.lines_read + lines_before + 1}: this is not "
            f"{self.encoding} text{sign}; name its encoding with {setting('encoding')}, such as "
            "cp1252 or utf-16, or save it as CSV"
        )
