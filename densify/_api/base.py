"""What every fitted model offers in Python."""

import os
from contextlib import closing
from dataclasses import replace
from typing import Any

from densify._data.schema import Schema
from densify._data.table import Table
from densify._io.destination import Destination
from densify._io.frames import as_table
from densify._io.model_files import Model, model_bytes, model_from_bytes


class Fitted:
    """A model that can be saved and pickled."""

    _model: Model

    def __init__(self, model: Model, jobs: int | None = None) -> None:
        self._model, self._jobs = model, jobs

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a model file, which `densify.load` and `--load` open.

        Args:
            path: The file's name, by convention NAME.npz. Any old file is replaced once the new
                one is whole.
        """
        with closing(Destination(os.fspath(path))) as destination:
            destination.write(model_bytes(self._model))
            destination.commit()

    def __getstate__(self) -> dict[str, Any]:
        # The model is pickled as its file, so it has no caches and opens in later releases.
        return vars(self) | {"_model": bytes(model_bytes(self._model))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _model=model_from_bytes(state["_model"]))

    def _query(self, x: Any) -> Table:
        return query_table(self._model.schema, x)


def query_table(schema: Schema, x: Any) -> Table:
    """Rows to score, matched by name if they and the fitted rows have names, else by position."""
    table = as_table(x, schema.names)
    if not schema.headed:
        table = _named_as_array(table, schema.layout)
    unnamed = schema.names[0] == "x1" and table.lookup("x1") is None
    headed = table.origin.headed and not unnamed
    if not headed and len(table.names) == len(schema.features):
        table, headed = replace(table, names=tuple(schema.names)), True
    return replace(table, origin=replace(table.origin, headed=headed, na=frozenset(schema.na)))


def _named_as_array(table: Table, layout: tuple[str, ...]) -> Table:
    """A frame as wide as the fitted array gets its names x1, x2, …, whatever its own are."""
    width = sum(name == f"x{number}" for number, name in enumerate(layout, start=1))
    holds_roles = not set(layout[width:]).isdisjoint(table.names)  # such as the labels
    if len(table.names) != width or holds_roles:
        return table
    return replace(table, names=layout[:width])
