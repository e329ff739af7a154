"""Where a run's rows and its saved model come from."""

import glob
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from densify._cli.flags import CommandLine
from densify._data.preparation import RoleChoice
from densify._data.schema import ColumnChoice, Schema
from densify._data.table import Table
from densify._errors import DensifyError, OptionError
from densify._io.reading import read_batches, read_parts, read_table
from densify._io.request import Expected, Needed, Part, ReadOptions, Request
from densify._io.source import STANDARD_INPUT

if TYPE_CHECKING:
    from densify._io.model_files import Model

ON_WINDOWS = os.name == "nt"


@dataclass(frozen=True)
class _InputFlags:
    reading: ReadOptions
    choice: ColumnChoice
    roles: RoleChoice
    file: tuple[str, ...] = ()
    query: str | None = None
    load: str | None = None
    save: str | None = None
    target: str | None = None
    id: str | None = None
    across: str | None = None
    geo: tuple[str, ...] | None = None
    density: bool = False


@dataclass(frozen=True)
class Inputs:
    """With no `files`, the rows come from standard input.

    `choice` may override how a loaded model reads missing values and dates.
    """

    files: tuple[str, ...]
    query: str | None
    model_path: str | None
    reading: ReadOptions
    needed: Needed
    choice: ColumnChoice

    @classmethod
    def of(cls, line: CommandLine) -> "Inputs":
        """From a command's flags. A path that cannot work fails now, not after the fit."""
        flags = line.request(_InputFlags)
        files = tuple(path for given in flags.file for path in _expanded(given))
        needed = _needed_columns(flags, line.offers("target"), line.offers("group"))
        inputs = cls(files, flags.query, flags.load, flags.reading, needed, flags.choice)
        inputs._check_paths(flags.save)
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
        """The rows of --query, or of FILE for a loaded model, read as the training rows were.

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
        from densify._io.model_files import load_model
        from densify._models.densities.model import DensityModel

        model = load_model(str(self.model_path))
        if model.command != command:
            raise DensifyError(
                f"{self.model_path} is a model for densify {model.command}, not {command}"
            )
        schema, missing = model.schema, self.choice.missing
        if self.choice.date_format is not None:
            schema = schema.with_date_format(self.choice.date_format)
        if missing == "impute" and isinstance(model, DensityModel) and model.fills is None:
            raise OptionError("this model holds no medians; fit it with --missing impute")
        return replace(model, schema=replace(schema, missing=missing or schema.missing))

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
        needed = None if echo else Needed(tuple(schema.columns), labels=labels)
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
        paths = [path for path in (*self.files, self.query) if path and path != STANDARD_INPUT]
        for path in paths:
            if not Path(path).exists():
                raise DensifyError(f"cannot read {path}: No such file or directory")
        if save and any(Path(path).resolve() == Path(save).resolve() for path in paths):
            raise OptionError("--save would replace the data with the model; choose another name")


def _needed_columns(flags: _InputFlags, has_target: bool, can_group: bool) -> Needed:
    named = [*flags.roles.named().values(), *filter(None, [flags.target, flags.id, flags.across])]
    last_labels = 0
    if has_target and flags.target is None and not flags.density:
        # The default target is the last column with no other role.
        last_labels = 1 + sum(len(name.split(",")) for name in named)
    choice = flags.choice
    labels = (*named, *choice.categorical)
    return Needed(flags.geo or choice.columns, choice.exclude, labels, last_labels, can_group)


def _expanded(path: str) -> list[str]:
    """The files that a pattern such as data/*.csv matches, where the shell leaves that undone."""
    if ON_WINDOWS and not Path(path).exists():
        return sorted(glob.glob(path)) or [path]  # noqa: PTH207 - Path.glob takes no absolute path
    return [path]
