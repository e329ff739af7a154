"""What every fitted model offers in Python."""

import os
from contextlib import closing
from dataclasses import replace
from typing import Any

from densify._data.schema import Schema
from densify._data.table import Table
from densify._io.destination import Destination
from densify._io.frames import as_table
from densify._io.model_files.archive import Model, model_bytes, model_from_bytes


class Fitted:
    """A model that can be saved and pickled."""

    _model: Model

    def __init__(self, model: Model, jobs: int | None = None) -> None:
        self._model, self._jobs = model, jobs

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a file that `densify.load` and `--load` open."""
        with closing(Destination(os.fspath(path))) as destination:
            destination.write(model_bytes(self._model))
            destination.commit()

    def __getstate__(self) -> dict[str, Any]:
        # The model is pickled as its file, so it has no caches and opens in later releases.
        return vars(self) | {"_model": bytes(model_bytes(self._model))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _model=model_from_bytes(state["_model"]))

    def _query(self, x: Any) -> Table:
        """Rows to score, matched by name if they and the model have names, else by position."""
        schema = self._model.schema
        table = as_table(x, schema.names)
        width = _array_width(schema)
        if width == len(table.names):
            table = replace(table, names=schema.layout[:width])
        unnamed = schema.names[0] == "x1" and table.lookup("x1") is None
        headed = table.origin.headed and not unnamed
        if not headed and len(table.names) == len(schema.features):
            table, headed = replace(table, names=tuple(schema.names)), True
        return replace(table, origin=replace(table.origin, headed=headed, na=frozenset(schema.na)))


def _array_width(schema: Schema) -> int | None:
    """How many columns the fitted array had. None if the model was fitted on named columns."""
    if schema.headed:
        return None
    return sum(name == f"x{number}" for number, name in enumerate(schema.layout, start=1))
