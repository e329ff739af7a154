"""Where a run's rows and its saved model come from."""

import glob
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from densify._cli.flags import CommandLine
from densify._data.schema import Schema
from densify._data.table import Table
from densify._errors import DensifyError, OptionError
from densify._io.base import Part
from densify._io.reading import read_batches, read_parts, read_table
from densify._io.request import Expected, Needed, ReadOptions, Request
from densify._io.source import STANDARD_INPUT

if TYPE_CHECKING:
    from densify._io.model_files.archive import Model

# The flags that each name one column which is no feature.
ROLE_FLAGS = ("target", "truth", "weights", "counts", "by", "group", "time")
ON_WINDOWS = os.name == "nt"


@dataclass(frozen=True)
class Inputs:
    """With no `files`, the rows come from standard input.

    `missing` overrides what a loaded model does with gaps.
    """

    files: tuple[str, ...]
    query: str | None
    model_path: str | None
    reading: ReadOptions
    needed: Needed
    missing: str | None

    @classmethod
    def of(cls, flags: CommandLine) -> "Inputs":
        """From a command's flags. A path that cannot work fails now, not after the fit."""
        files = tuple(path for given in flags["file"] or () for path in _expanded(given))
        inputs = cls(
            files,
            flags["query"],
            flags["load"],
            flags.record(ReadOptions),
            _needed_columns(flags),
            flags["missing"],
        )
        inputs._check_paths(flags["save"])
        return inputs

    def read(self, echo: bool = True) -> Table:
        """The rows of FILE. Unless they are to be written back out, only the needed columns."""
        request = Request(
            self.reading, needed=None if echo else self.needed, only_file=self._has_one_file
        )
        return read_table(self._files_or_standard_input(), request)

    def query_batches(
        self,
        schema: Schema,
        training: Table | None,
        echo: bool = True,
        also: Iterable[str | None] = (),
    ) -> Iterator[Table]:
        """The rows of --query, or of FILE for a loaded model, with the training rows' gaps.

        Without `echo`, only the features, the columns that flags name and those in `also` are read.
        """
        return read_batches(self._query_paths(), self._query_request(schema, training, echo, also))

    def query_parts(
        self,
        schema: Schema,
        training: Table | None,
        echo: bool = True,
        also: Iterable[str | None] = (),
    ) -> Iterator[Part]:
        """As `query_batches`, for a cluster: its workers read their own parts of Parquet files."""
        return read_parts(self._query_paths(), self._query_request(schema, training, echo, also))

    def load(self, command: str) -> "Model":
        """The model of --load, which must be one for this command."""
        from densify._io.model_files.archive import load_model

        model = load_model(str(self.model_path))
        if model.command != command:
            raise DensifyError(
                f"{self.model_path} is a model for densify {model.command}, not {command}"
            )
        if self.missing is None:
            return model
        if self.missing == "impute" and getattr(model, "fills", ()) is None:
            raise OptionError("this model holds no medians; fit it with --missing impute")
        return replace(model, schema=replace(model.schema, missing=self.missing))

    @property
    def _has_one_file(self) -> bool:
        return len(self.files) <= 1 and (self.query is None or self.model_path is not None)

    def _query_paths(self) -> tuple[str, ...]:
        return self._files_or_standard_input() if self.query is None else (self.query,)

    def _query_request(
        self, schema: Schema, training: Table | None, echo: bool, also: Iterable[str | None]
    ) -> Request:
        reading = replace(self.reading, na=self.reading.na + schema.na)
        categories = frozenset(level for f in schema.features for level in f.levels or ())
        origin = None if training is None else training.origin
        labels = (*self.needed.labels, *(name for name in also if name is not None))
        needed = None if echo else Needed(tuple(schema.names), labels=labels)
        return Request(
            reading,
            Expected(schema.layout, categories, origin),
            needed,
            only_file=self._has_one_file,
        )

    def _files_or_standard_input(self) -> tuple[str, ...]:
        if not self.files and os.isatty(0):
            raise click.exceptions.NoArgsIsHelpError(click.get_current_context())
        return self.files or (STANDARD_INPUT,)

    def _check_paths(self, save: str | None) -> None:
        is_piped = not self.files or STANDARD_INPUT in self.files
        if self.query == STANDARD_INPUT and is_piped and not self.model_path:
            raise OptionError("FILE and --query cannot both be standard input; name a file for one")
        if self.files.count(STANDARD_INPUT) > 1:
            raise OptionError("standard input (-) can be read only once")
        for path in (*self.files, self.query):
            if path and path != STANDARD_INPUT and not Path(path).exists():
                raise DensifyError(f"cannot read {path}: No such file or directory")
        if save and any(Path(file).resolve() == Path(save).resolve() for file in self.files):
            raise OptionError("--save would replace the data with the model; choose another name")


def _needed_columns(flags: CommandLine) -> Needed:
    labels = [flags[name] for name in ROLE_FLAGS if flags.given(name)]
    last_labels = 0
    if "target" in flags.values and not flags.given("target") and not flags.given("density"):
        last_labels = 1 + len(labels)  # The default target is the last column with no other role.
    labels += flags["categorical"] or ()
    can_group = "group" in flags.values
    return Needed(flags["columns"], flags["exclude"] or (), tuple(labels), last_labels, can_group)


def _expanded(path: str) -> list[str]:
    """The files that a pattern such as data/*.csv matches, where the shell leaves that undone."""
    if ON_WINDOWS and not Path(path).exists():
        return sorted(glob.glob(path)) or [path]  # noqa: PTH207 - Path.glob takes no absolute path
    return [path]
