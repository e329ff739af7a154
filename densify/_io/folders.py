"""A folder as one table: its files, and the columns that `key=value` folders hold.

Spark, Hive, DuckDB and Arrow all write such folders. The files may be in any format that can be
read, which is why this is not left to `pyarrow.dataset`.
"""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from densify._errors import DensifyError

NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
TRANSACTION_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}


@dataclass(frozen=True)
class InputFile:
    """A file to read, and the value of each partition column in all its rows."""

    path: str
    partitions: dict[str, str] = field(default_factory=dict)


def input_files(paths: Sequence[str]) -> list[InputFile]:
    """The files that the paths name or hold.

    Within a named folder, every `key=value` gives a column. Above it, or above a named file, a key
    does so only if its value differs between the paths, as in `sales/*/*.parquet`.
    """
    above = [
        _partitions(Path(path).parts if _is_folder(path) else Path(path).parent.parts)
        for path in paths
    ]
    varying = [key for key in above[0] if _varies([own.get(key) for own in above])]
    files = []
    for path, own in zip(paths, above, strict=True):
        outer = {key: own[key] for key in varying}
        if not _is_folder(path):
            files.append(InputFile(path, outer))
            continue
        if not (inside := list(_files_in(Path(path)))):
            raise DensifyError(f"cannot read {path}: the folder holds no data file")
        for file in inside:
            files.append(
                InputFile(str(file), outer | _partitions(file.parent.relative_to(path).parts))
            )
    return files


def _is_folder(path: str) -> bool:
    return path != "-" and os.path.isdir(path)  # noqa: PTH112 - Path("") is a folder


def _varies(values: list[str | None]) -> bool:
    return None not in values and len(set(values)) > 1


def _partitions(folders: Sequence[str]) -> dict[str, str]:
    pairs = (map(unquote, folder.split("=", 1)) for folder in folders if "=" in folder[1:])
    return {key: "" if value == NULL_PARTITION else value.strip() for key, value in pairs}


def _files_in(folder: Path) -> Iterator[Path]:
    """In natural order, without empty files, and without names that start with `_` or `.`."""
    try:
        entries = sorted(folder.iterdir(), key=_natural_order)
        for entry in entries:
            if entry.name in TRANSACTION_LOGS:
                raise DensifyError(
                    f"cannot read {folder}: it is a {TRANSACTION_LOGS[entry.name]} table, whose "
                    "files may hold deleted rows; export it as plain Parquet"
                )
        for entry in entries:
            if entry.name.startswith(("_", ".")):
                continue
            if entry.is_dir():
                yield from _files_in(entry)
            elif entry.stat().st_size:
                yield entry
    except OSError as error:
        raise DensifyError(f"cannot read {error.filename}: {error.strerror}") from None


def _natural_order(path: Path) -> list[str | int]:
    """So that part-2 comes before part-10."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", path.name)]
