"""Where output goes. A file gets its name only once it is whole."""

import errno
import os
import re
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from densify._errors import DensifyError
from densify._io.compression import compression_named

STANDARD_OUTPUT = "-"
COPY_BYTES = 1 << 20
BYTES_WORTH_WRITING_EARLY = 1 << 18
NEW_FILE_MODE = 0o666  # less the umask
_DESCRIPTOR = re.compile(r"-|/dev/std(out|err)|/(?:dev|proc/self)/fd/(\d+)")


def descriptor_of(path: str) -> int | None:
    """The file descriptor that a path such as /dev/stdout stands for."""
    named = _DESCRIPTOR.fullmatch(path)
    if named is None:
        return None
    if named[2]:
        return int(named[2])
    return 2 if named[1] == "err" else 1


class Destination:
    """A file's draft has no name while it is written, so that not even a crash leaves it behind."""

    def __init__(self, path: str | None) -> None:
        self.path = STANDARD_OUTPUT if path is None else path
        self.name = "standard output" if self.path == STANDARD_OUTPUT else self.path
        self.compression = compression_named(self.path)
        self._final: Path | None = None  # None for a pipe or a device, which is written at once
        self._whole: Path | None = None
        self._is_empty = True
        if not os.path.basename(self.path):  # noqa: PTH119 - Path drops the slash
            raise DensifyError(f"cannot write {path!r}: it names no file")
        with self._explained():
            self._file = self._opened()

    @property
    def is_terminal(self) -> bool:
        """Whether a person is reading."""
        return self._file.isatty()

    def write(self, data: bytes | memoryview) -> None:
        """The bytes as they are. A closed pipe raises BrokenPipeError."""
        with self._explained():
            self._file.write(data)
            self._file.flush()
        self._is_empty = False
        if self._final is not None and len(data) >= BYTES_WORTH_WRITING_EARLY:
            _start_writing_to_disk(self._file, len(data))

    def write_packed(self, data: bytes | memoryview) -> None:
        """The bytes, compressed if the file's name asks for it."""
        self.write(self.compression.packed(data) if self.compression else data)

    def take_back(self) -> BinaryIO | None:
        """Starts the draft again, and gives what it held. None if that has gone or is packed."""
        if self._final is None or self.compression:
            return None
        written = self._file
        with self._explained():
            self._file = self._opened()
        return written

    def commit(self) -> None:
        """Gives the file its name."""
        commit_all([self])

    def close(self) -> None:
        """Discards whatever was not committed."""
        with suppress(OSError):
            self._file.close()
        if self._whole:
            self._whole.unlink(missing_ok=True)

    def finish(self) -> None:
        """Puts the whole file on the disk, closed, since Windows cannot rename an open one."""
        if self._is_empty and self.compression:
            with suppress(BrokenPipeError):
                self.write_packed(b"")  # No bytes at all are not a valid compressed file.
        if self._final is None:
            return
        self._whole = self._final.with_name(f".densify-{secrets.token_hex(6)}.part")
        with self._explained(), self._file, _named(self._file, self._whole) as named:
            if self._final.exists():
                shutil.copymode(self._final, self._whole)
            os.fsync(named.fileno())

    def rename(self) -> None:
        """Puts the finished file in the place of any old one."""
        if self._whole and self._final:
            with self._explained():
                self._whole.replace(self._final)

    def _opened(self) -> BinaryIO:
        if (descriptor := descriptor_of(self.path)) is not None:
            return os.fdopen(os.dup(descriptor), "wb")
        final = Path(os.path.realpath(self.path))
        if final.exists():
            if not final.is_file():
                return final.open("wb")  # a device or a named pipe
            final.open("ab").close()  # A read-only file is not to be replaced.
        self._final = final
        return _unnamed(final.parent)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            raise
        except OSError as error:
            if error.errno == errno.EINVAL and self._final is None:
                raise BrokenPipeError from None  # This is how Windows reports a closed pipe.
            raise DensifyError(f"cannot write {self.name}: {error.strerror}") from None


def commit_all(files: Iterable[Destination]) -> None:
    """No file gets its name until all are whole, so that a full disk leaves every old one."""
    files = list(files)
    for file in files:
        file.finish()
    for file in files:
        file.rename()


def _start_writing_to_disk(file: BinaryIO, last_bytes: int) -> None:
    """On this advice Linux writes in the background, which shortens the wait at the end."""
    with suppress(AttributeError, OSError):
        start = file.tell() - last_bytes
        os.posix_fadvise(file.fileno(), start, last_bytes, os.POSIX_FADV_DONTNEED)


def _unnamed(folder: Path) -> BinaryIO:
    """A new file with no name. On Linux, it is one that can be given a name later."""
    if hasattr(os, "O_TMPFILE"):
        with suppress(OSError):  # Not every file system has such files.
            return open(os.open(folder, os.O_TMPFILE | os.O_RDWR, NEW_FILE_MODE), "w+b")  # noqa: PTH123
    return tempfile.TemporaryFile(dir=folder, prefix=".densify-")


def _named(draft: BinaryIO, path: Path) -> BinaryIO:
    """The draft itself under that name, or else a copy of it."""
    with suppress(OSError, NotImplementedError):
        # Python follows the link in /proc only if it is given a descriptor, which goes unused.
        os.link(f"/proc/self/fd/{draft.fileno()}", path, src_dir_fd=draft.fileno())
        return draft
    draft.seek(0)
    with path.open("xb") as copy:
        shutil.copyfileobj(draft, copy, COPY_BYTES)
    return path.open("r+b")
