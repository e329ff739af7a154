"""The compressed forms in which files are read and written."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

GZIP_LEVEL = 6
XZ_READ_BYTES = 1 << 16


@dataclass(frozen=True)
class Compression:
    """Each of these formats lets a file be several packed pieces, end to end."""

    name: str
    suffix: str
    signature: bytes  # a pattern for the first bytes
    unpacking: Callable[[Any], Any]  # from a binary file to one that has `read1`
    packed: Callable[[bytes | memoryview], bytes]


def _unpacking_gzip(file: Any) -> Any:
    import gzip

    return gzip.GzipFile(fileobj=file, mode="rb")


def _packed_gzip(data: bytes | memoryview) -> bytes:
    import gzip

    return gzip.compress(data, GZIP_LEVEL, mtime=0)


def _unpacking_by_arrow(codec: str, file: Any) -> Any:
    """Python's own bzip2 reader stops in silence at a damaged later stream."""
    import pyarrow as pa

    return pa.CompressedInputStream(file, codec)


def _packed_bzip2(data: bytes | memoryview) -> bytes:
    import bz2

    return bz2.compress(data)


class _XzStreams:
    """Reads xz streams end to end, with the zeros that may pad them.

    `lzma.LZMAFile` takes padding or a damaged later stream for the end of the file.
    """

    def __init__(self, file: Any) -> None:
        import lzma

        self._file = file
        self._new_stream = partial(lzma.LZMADecompressor, lzma.FORMAT_XZ)
        self._stream = self._new_stream()

    def read1(self, size: int) -> bytes:
        """At most `size` unpacked bytes, and none only at the end."""
        while True:
            packed = b""
            if self._stream.eof:
                packed = self._stream.unused_data.lstrip(b"\0")
                while not packed:
                    if not (more := self._file.read(XZ_READ_BYTES)):
                        return b""
                    packed = more.lstrip(b"\0")
                self._stream = self._new_stream()
            elif self._stream.needs_input and not (packed := self._file.read(XZ_READ_BYTES)):
                raise EOFError("it ends in the middle of a stream")
            if unpacked := self._stream.decompress(packed, size):
                return unpacked


def _packed_xz(data: bytes | memoryview) -> bytes:
    import lzma

    return lzma.compress(data)


def _packed_zstd(data: bytes | memoryview) -> bytes:
    import zstandard  # Arrow writes no checksum, without which damage can pass unseen.

    return zstandard.ZstdCompressor(write_checksum=True).compress(data)


_BZIP2, _ZSTD = rb"BZh\d(1AY&|\x17rE8)", rb"\(\xb5/\xfd|[P-_]\*M\x18"
COMPRESSIONS = (
    Compression("gzip", ".gz", rb"\x1f\x8b", _unpacking_gzip, _packed_gzip),
    Compression("bzip2", ".bz2", _BZIP2, partial(_unpacking_by_arrow, "bz2"), _packed_bzip2),
    Compression("xz", ".xz", rb"\xfd7zXZ", _XzStreams, _packed_xz),
    Compression("Zstandard", ".zst", _ZSTD, partial(_unpacking_by_arrow, "zstd"), _packed_zstd),
)


def compression_shown(head: bytes) -> Compression | None:
    """By a file's first bytes, since a pipe has no name."""
    return next((kind for kind in COMPRESSIONS if re.match(kind.signature, head)), None)


def compression_named(path: str) -> Compression | None:
    """By the end of a file's name."""
    return next((kind for kind in COMPRESSIONS if path.endswith(kind.suffix)), None)


def unpacked_name(path: str) -> str:
    """The name in lower case, without the suffix of its compression."""
    compression = compression_named(path)
    return path.removesuffix(compression.suffix if compression else "").lower()
