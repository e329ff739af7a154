"""Where output goes. A file gets its name only once it is whole."""

import gzip
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from densify._errors import DensifyError

_DESCRIPTOR = re.compile(r"-|/dev/std(out|err)|/(?:dev|proc/self)/fd/(\d+)")


def descriptor_of(path: str) -> int | None:
    named = _DESCRIPTOR.fullmatch(path)
    return int(named[2] or (2 if named[1] == "err" else 1)) if named else None


class Destination:
    def __init__(self, path: str | None) -> None:
        self.name = "standard output" if path in (None, "-") else path
        self._draft: Path | None = None
        self._zipped = str(path).endswith(".gz")
        if path is not None and not os.path.basename(path):  # noqa: PTH119 - Path drops the slash
            raise DensifyError(f"cannot write {path!r}: it names no file")
        with self._explained():
            if (descriptor := descriptor_of(path or "-")) is not None:
                self._file = os.fdopen(os.dup(descriptor), "wb")
                return
            self._final = Path(os.path.realpath(path or "-"))
            if self._final.exists() and not self._final.is_file():
                self._file = self._final.open("wb")  # a device or a named pipe
                return
            if self._final.exists():
                self._final.open("ab").close()  # A read-only file is not to be replaced.
            self._draft = self._final.with_name(f".densify-{secrets.token_hex(6)}.part")
            self._file = self._draft.open("xb")

    @property
    def is_terminal(self) -> bool:
        return self._file.isatty()

    def write(self, data: bytes | memoryview) -> None:
        with self._explained():
            self._file.write(data)
            self._file.flush()

    def write_text(self, text: str) -> None:
        data = text.encode(errors="surrogateescape")
        self.write(gzip.compress(data, 6, mtime=0) if self._zipped else data)

    def commit(self) -> None:
        if self._draft:
            with self._explained():
                os.fsync(self._file.fileno())
                if self._final.exists():
                    shutil.copymode(self._final, self._draft)
                self._draft.replace(self._final)

    def close(self) -> None:
        """Discards a draft that was not committed."""
        with suppress(OSError):
            self._file.close()
        if self._draft:
            self._draft.unlink(missing_ok=True)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            raise
        except OSError as error:
            raise DensifyError(f"cannot write {self.name}: {error.strerror}") from None
