"""What a run asks of its input files (`Request`), and what each format's reader gives (`Part`)."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import Protocol

from densify import _limits
from densify._core.arrays import Ints
from densify._data.cells import may_name_counts
from densify._data.columns import Column, SkippedColumn
from densify._data.spelling import NUMBER, folded, without_item
from densify._data.subjects import may_name_subjects
from densify._data.table import Origin, Table
from densify._io.source import Source

LINES_TO_WAIT_FOR = 10  # of a piped query, before its layout is judged

LAYOUT_OPTIONS = ("delimiter", "skip_rows", "header", "encoding", "sheet")


@dataclass(frozen=True)
class ReadOptions:
    """The settings that describe a file. None leaves it to be found out."""

    delimiter: str | None = None
    decimal: str | None = None
    skip_rows: int | None = None
    header: bool | None = None
    encoding: str | None = None
    na: tuple[str, ...] = ()
    sheet: str | None = None


@dataclass(frozen=True)
class Expected:
    """What the training table tells of its query, or the first file of the others."""

    names: tuple[str, ...]
    categories: frozenset[str]
    training: Origin | None  # the file that the options were given for, if not this one

    @cached_property
    def folded_names(self) -> frozenset[str]:
        """The names that are not blank, in the form in which they are compared."""
        return frozenset(map(folded, self.names)) - {""}

    def can_start(self, lines: list[str]) -> bool:
        """Whether a pipe's first lines reach the data, so that scoring need not wait for more."""
        *above, last = (re.findall(r'[^\s,;|"]+', folded(line)) for line in lines or [""])
        numeric = 2 * sum(bool(NUMBER.fullmatch(part)) for part in last) > len(last)
        known = {part for name in self.folded_names for part in name.split()}
        headed = any(2 * len(known.intersection(parts)) > len(parts) for parts in above)
        return len(above) >= LINES_TO_WAIT_FOR or (bool(above) and numeric) or headed


@dataclass(frozen=True)
class Needed:
    """The columns that a run uses, when it does not write the rows back out."""

    features: tuple[str, ...] | None = None  # None stands for all but the `excluded`
    excluded: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()  # columns with another role, whose spelling counts
    last_labels: int = 0  # how many of the last columns may be a target that has no name
    subjects: bool = False  # whether identifiers are checked for subjects that repeat

    def holds_labels(self, names: Sequence[str]) -> list[bool]:
        """For each column, whether its text must stay as it was typed."""
        last = len(names) - self.last_labels
        named = _are_named(names, self.labels)
        return [
            named[j] or j >= last or (self.subjects and may_name_subjects(name))
            for j, name in enumerate(names)
        ]

    def settled(self, names: Sequence[str]) -> "Needed":
        """The same columns of a file with these names, for a file that has them in any order."""
        used, labels = self.among(names), self.holds_labels(names)
        return Needed(tuple(compress(names, used)), labels=tuple(compress(names, labels)))

    def among(self, names: Sequence[str]) -> list[bool]:
        """For each column, whether the run uses it."""
        if self.features is None:
            excluded = set(self.excluded)
            features = [name not in excluded for name in names]
        else:
            features = _are_named(names, self.features)
        pairs = zip(features, self.holds_labels(names), strict=True)
        return [is_feature or is_label for is_feature, is_label in pairs]


@dataclass(frozen=True)
class Request:
    """A `whole` table is read to its end before it is used; any other is a stream of batches."""

    options: ReadOptions = field(default_factory=ReadOptions)
    expected: Expected | None = None
    needed: Needed | None = None
    whole: bool = False
    only_file: bool = False  # whether the run has no other file that the options could be meant for

    def columns_to_read(
        self, names: Sequence[str], worded: Sequence[bool], headed: bool = True
    ) -> list[int]:
        """Those that are needed, and those that may name a row as a total or a repeated header.

        `worded` says which of the first two columns hold words.
        """
        by_position = self.expected is not None and not headed
        if self.needed is None or by_position:
            return list(range(len(names)))
        chosen = {j for j, used in enumerate(self.needed.among(names)) if used}
        chosen.update(j for j, has_words in enumerate(worded[:2]) if has_words)
        if self.whole:  # A table of counts that is fitted as plain rows gets a hint.
            chosen.update(
                j for j, name in enumerate(names) if may_name_counts(name) or len(names) == 2
            )
        first_named = next((j for j, name in enumerate(names) if name), 0)
        return sorted(chosen | {0, first_named})


def _are_named(names: Sequence[str], given: Sequence[str]) -> list[bool]:
    """A list's own commas may have cut a name such as `mass, g`, so its parts are compared."""
    given = [*given, *map(without_item, given)]
    parts = {folded(part.strip()) for name in given for part in name.split(",")}
    return [all(folded(part.strip()) in parts for part in name.split(",")) for name in names]


class Part(Protocol):
    """Some rows of the input. It pickles, so that another process can do the reading."""

    @property
    def names(self) -> tuple[str, ...]:
        """The names of the columns."""

    @property
    def origin(self) -> Origin:
        """The file that the rows are in."""

    def read(self) -> Table:
        """The rows."""


@dataclass(frozen=True)
class ReadPart:
    """Rows that have been read already."""

    table: Table

    @property
    def names(self) -> tuple[str, ...]:
        return self.table.names

    @property
    def origin(self) -> Origin:
        return self.table.origin

    def read(self) -> Table:
        return self.table


@dataclass(frozen=True)
class Format:
    """A kind of input file. It is known by its first bytes, since a pipe has no name.

    `read` gives at least one table, which may be empty, and all with the same names. `parts`, if
    the format has it, cuts up a file on disk without reading its rows.
    """

    name: str
    signature: bytes  # a pattern
    read: Callable[[Source, Request], Iterator[Table]]
    options: tuple[str, ...] = ()  # which of the LAYOUT_OPTIONS it heeds
    suffixes: tuple[str, ...] = ()  # A file of such a name is not tried as text.
    parts: Callable[[Source, Request], Iterator[Part]] | None = None


def require_few_columns(name: str, columns: int) -> None:
    """An error if a file has more columns than the limit."""
    _limits.require_at_most(
        _limits.COLUMNS, columns, f"columns in {name}", "cut the file down to those you need"
    )


def table_of_some(
    names: tuple[str, ...], read: Mapping[int, Column], origin: Origin, lines: Ints
) -> Table:
    """A table in which only some columns, given by their positions, were read."""
    skipped = SkippedColumn(len(lines))
    return Table(names, tuple(read.get(j, skipped) for j in range(len(names))), origin, lines)


_NO_DELIMITER = ""


def typed_origin(name: str, options: ReadOptions, unit: str) -> Origin:
    """Of the options, only those about values bear on such a file."""
    return Origin(
        name,
        delimiter=_NO_DELIMITER,
        decimal=options.decimal,
        decimal_given=bool(options.decimal),
        na=frozenset(options.na),
        unit=unit,
    )
