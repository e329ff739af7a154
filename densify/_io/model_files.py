"""Model files: NumPy arrays and one JSON header in a zip, with no pickle. See docs/model-files.md.

The tags and fields that `@stored` names are the format. To change either, raise VERSION and add a
migration; the files in tests/fixtures must go on opening.
"""

import importlib
import io
import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from densify import __version__, _limits
from densify._core.arrays import Array
from densify._core.records import RECORD_KINDS, RecordKind, record_kind
from densify._errors import DensifyError
from densify._feedback import collected_warnings
from densify._io.migrations import migrated
from densify._models.classifiers import ClassifierModel
from densify._models.densities.model import DENSITIES, DensityModel
from densify._models.outliers.model import OutlierModel
from densify._models.registry import CLASSIFIERS, REGRESSORS
from densify._models.regressors import RegressorModel

Model = DensityModel | ClassifierModel | RegressorModel | OutlierModel
FORMAT, VERSION = "densify-model", 3
BYTES_PER_MEMBER = 256  # at most, for an array's own header


def all_record_kinds() -> Mapping[str, RecordKind]:
    """Every record that a model file can hold, by its tag."""
    importlib.import_module("densify._core.regressors.distribution")
    CLASSIFIERS.import_all()
    REGRESSORS.import_all()
    DENSITIES.import_all()
    return RECORD_KINDS


def model_bytes(model: Model) -> memoryview:
    """The model's file."""
    arrays: dict[str, Array] = {}
    header = {"format": FORMAT, "version": VERSION, "densify": __version__}
    header["model"] = _encoded(model, arrays)
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    size = sum(array.nbytes + BYTES_PER_MEMBER for array in arrays.values())
    _require_size(size, "fit fewer rows or columns")
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, array in arrays.items():
            # A member with no date keeps the file the same from run to run.
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
    return buffer.getbuffer()


def model_from_bytes(data: bytes) -> Model:
    """The inverse of `model_bytes`, for this format version or any earlier one."""
    return _read(io.BytesIO(data))


def load_model(path: str | Path) -> Model:
    """Opens a file or a pipe. Whatever is wrong with it becomes an error that names it."""
    try:
        with Path(path).open("rb") as file:
            return _read(file) if file.seekable() else model_from_bytes(file.read())
    except DensifyError as error:
        raise DensifyError(f"{path}: {error}") from None
    except MemoryError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.filename:
            raise DensifyError(f"cannot read the model {path}: {error.strerror}") from None
        # A damaged file can fail in any way, and to the user each way means the same.
        raise DensifyError(
            f"{path} is not a densify model file, or is cut or damaged; save the model again"
        ) from error


def _encoded(value: Any, arrays: dict[str, Array]) -> Any:
    """The value as JSON. Its arrays go into `arrays`, and leave their names."""
    if isinstance(value, np.ndarray):
        name = f"array_{len(arrays)}"
        arrays[name] = value
        return {"array": name}
    if kind := record_kind(value):
        fields = {name: _encoded(item, arrays) for name, item in kind.fields_of(value).items()}
        return {"record": kind.tag, "fields": fields}
    if isinstance(value, dict):
        return {"mapping": {key: _encoded(item, arrays) for key, item in value.items()}}
    if isinstance(value, tuple):
        return [_encoded(item, arrays) for item in value]
    return value.item() if isinstance(value, np.generic) else value


@dataclass(frozen=True)
class _Decoder:
    archive: zipfile.ZipFile
    version: int

    def decoded(self, value: Any) -> Any:
        match value:
            case {"array": name}:
                return _array(self.archive, name)
            case {"record": tag, "fields": fields}:
                kind = RECORD_KINDS.get(tag) or all_record_kinds()[tag]
                return kind.build(migrated(tag, self._each(fields), self.version))
            case {"mapping": items}:
                return self._each(items)
            case list():
                return tuple(map(self.decoded, value))
        return value

    def _each(self, items: dict[str, Any]) -> dict[str, Any]:
        return {key: self.decoded(item) for key, item in items.items()}


def _read(file: io.BufferedIOBase) -> Model:
    with zipfile.ZipFile(file) as archive:
        size = sum(member.file_size for member in archive.infolist())
        _require_size(size, "densify did not save it")
        header = json.loads(_array(archive, "header").tobytes())
        if header["format"] != FORMAT or header["version"] < 1:
            raise ValueError(header["format"])
        if header["version"] > VERSION:
            raise DensifyError(
                f"this model has format version {header['version']}, newer than the {VERSION} "
                f"that densify {__version__} reads; upgrade densify"
            )
        model: Model = _Decoder(archive, header["version"]).decoded(header["model"])
    _try_out(model)
    return model


def _array(archive: zipfile.ZipFile, name: str) -> Array:
    with archive.open(f"{name}.npy") as member:
        return np.asarray(np.lib.format.read_array(member, allow_pickle=False))


def _try_out(model: Model) -> None:
    """Parts that do not fit together fail here, and not halfway through the user's rows."""
    with collected_warnings():
        if not isinstance(model, DensityModel):
            model.try_out()
        elif any(
            density.rows.shape[1] != len(model.schema.features) for density in model.densities
        ):
            raise ValueError("columns")
        else:
            model.summary()


def _require_size(size: int, remedy: str) -> None:
    _limits.require_at_most(_limits.MODEL_BYTES, size, "bytes of unpacked model", remedy)
