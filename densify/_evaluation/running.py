"""Runs models over folds. The work is values, so that threads or a cluster can do it."""

import math
import re
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, Protocol, TypeVar

from densify._core.tasks import run_tasks
from densify._errors import DensifyError
from densify._feedback import Recorder, Remark, listener, listening
from densify._options.settings import Spec

Result = TypeVar("Result")
Found_co = TypeVar("Found_co", covariant=True)

# What differs between the folds' versions of a warning: asides, names, numbers and their commas.
_PARTICULARS = re.compile(r"""\(.*\)|(?<!\w)'.*?'|".*?"|and [\d,]+ more|\d[\d.e+-]*|[, ]""")


class FoldWork(Protocol[Found_co]):
    """What all folds share."""

    def attempt(self, spec: Spec, fold: int) -> Found_co:
        """Fits the model on a fold's training rows, and tests it."""


@dataclass(frozen=True)
class FoldTask:
    """One model on one fold. If it `may_fail`, an error is its result and stops nothing."""

    spec: Spec
    fold: int
    may_fail: bool = False


@dataclass(frozen=True)
class Attempt(Generic[Result]):
    """What came of a task."""

    result: Result | None
    remarks: list[Remark]
    seconds: float
    failure: str | None = None


def run_fold(work: FoldWork[Result], task: FoldTask) -> Attempt[Result]:
    """Runs one task, and keeps what it says, so that the folds can say it once between them."""
    start, recorder = time.perf_counter(), Recorder()
    try:
        with listening(recorder):
            result = work.attempt(task.spec, task.fold)
    except DensifyError as error:
        if not task.may_fail:
            raise
        return Attempt(None, [], math.nan, str(error))
    return Attempt(result, recorder.remarks, time.perf_counter() - start)


def run_folds(
    work: FoldWork[Result], tasks: Sequence[FoldTask], label: str
) -> list[Attempt[Result]]:
    """Runs them all. `label` heads the progress bar."""
    return run_tasks(run_fold, work, tasks, label)


@dataclass
class Announcer:
    """Passes on what several fits of one model say, but no warning that another fit has given."""

    _kinds: set[str] = field(default_factory=set)

    def tell(self, fits: Iterable[Sequence[Remark]]) -> None:
        """Takes the remarks of each fit. Those that count rows are added up."""
        about_rows: dict[str, Remark] = {}
        fits = list(fits)
        givers = Counter(kind for remarks in fits for kind in set(map(_kind_of, remarks)))
        for remarks in fits:
            earlier = set(self._kinds)
            for remark in remarks:
                if remark.kind == "rows":
                    so_far = about_rows.get(remark.message, replace(remark, rows=0))
                    about_rows[remark.message] = replace(so_far, rows=so_far.rows + remark.rows)
                elif (kind := _kind_of(remark)) not in earlier:
                    self._kinds.add(kind)
                    if givers[kind] < len(fits):
                        share = f"in {givers[kind]} of {len(fits)} folds, "
                        remark = replace(remark, message=share + remark.message)
                    remark.tell(listener())
        for remark in about_rows.values():
            remark.tell(listener())


def _kind_of(remark: Remark) -> str:
    return _PARTICULARS.sub("", remark.message)
