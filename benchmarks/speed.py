"""Time densify beside a peer, or beside another checkout, and print a table in Markdown.

The two take turns, and the median of the runs counts. It fails if an answer is wrong, not if slow.
"""

import argparse
import compileall
import os
import resource
import sys
import traceback
import warnings
from collections.abc import Callable
from pathlib import Path
from statistics import median

from benchmarks.measuring import (
    densify_from,
    in_fresh_process,
    one_run,
    peak_megabytes,
    print_heading,
    print_row,
)
from benchmarks.workloads import TABLE
from benchmarks.workloads.base import SCALE_VARIABLE, Row, Workload

THIS_CHECKOUT = Path(__file__).resolve().parent.parent
NOISE = 0.1  # A smaller loss beside another checkout is not marked.


def time_cells(ours: list[float], theirs: list[float]) -> list[str]:
    """The two medians, their ratio, and the lowest ratio of any one run."""
    lowest = min(their / our for our, their in zip(ours, theirs, strict=True))
    our_time, their_time = median(ours), median(theirs)
    return [
        f"{our_time:.2f}",
        f"{their_time:.2f}",
        f"{their_time / our_time:.3g}×",
        f"{lowest:.3g}×",
    ]


def beside_peer(row: Row, runs: int) -> tuple[list[str], bool]:
    """The cells of one row, and whether our answer is right."""
    warnings.simplefilter("ignore")
    _, peer, target, set_up = row
    workload = set_up()
    ours = [one_run(workload.ours)]  # before the peer is even imported, so that the peak is ours
    result = ours[0][1]
    peak = peak_megabytes(result if isinstance(result, resource.struct_rusage) else None)
    theirs = [one_run(workload.peer)]
    for _ in range(runs - 1):
        ours.append(one_run(workload.ours))
        theirs.append(one_run(workload.peer))
    our_times, their_times = ([seconds for seconds, _ in side] for side in (ours, theirs))

    aim = "" if target is None else f"{target:.3g}×"
    if target is not None and median(their_times) / median(our_times) < target:
        aim += " (missed)"
    memory = f"{peak:.0f}"
    if peak > workload.most_megabytes:
        memory += f" (over {workload.most_megabytes:.0f})"
    error = workload.error(result, theirs[0][1])
    right = error <= workload.allowed
    verdict = f"{error:.3g}" if right else f"{error:.3g} WRONG"
    return [peer, *time_cells(our_times, their_times), aim, verdict, memory], right


def our_seconds(set_up: Callable[[], Workload]) -> float:
    warnings.simplefilter("ignore")
    return one_run(set_up().ours)[0]


def beside_checkout(row: Row, runs: int, checkout: Path) -> list[str]:
    """The cells of one row: today's workload, on each checkout's densify."""
    *_, set_up = row
    ours, theirs = [], []
    for _ in range(runs):
        ours.append(in_fresh_process(our_seconds, set_up))
        with densify_from(checkout):
            theirs.append(in_fresh_process(our_seconds, set_up))
    slower = median(ours) > (1 + NOISE) * median(theirs)
    return [*time_cells(ours, theirs), "slower" if slower else ""]


def print_table(rows: list[Row], runs: int, checkout: Path | None) -> int:
    """Returns how many rows failed or gave a wrong answer."""
    if checkout:
        print_heading("Work", "Ours, s", "Other checkout, s", "Ratio", "Lowest", "Note")
    else:
        times = "Ours, s", "Peer, s", "Ratio", "Lowest"
        print_heading("Work", "Peer", *times, "Target", "Error", "Peak, MB")
    faults = 0
    for row in rows:
        try:
            if checkout:
                cells, right = beside_checkout(row, runs, checkout), True
            else:
                cells, right = in_fresh_process(beside_peer, row, runs)
        except Exception:  # One broken row must not cost the rest of a long run.
            traceback.print_exc()
            cells, right = ["FAILED"], False
        print_row(row[0], *cells)
        if not right:
            faults += 1
    return faults


def main(table: list[Row]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("words", nargs="*", metavar="WORD", help="run the rows whose names hold one of these")
    add("--without", nargs="+", default=[], metavar="WORD", help="leave out rows in the same way")
    add("--runs", type=int, default=3, metavar="N", help="take the median of N runs (default: 3)")
    add("--against", type=Path, metavar="DIR", help="time this checkout in place of the peers")
    add("--scale", type=float, default=1, help="shrink the Race, Mixed and Wide tables by this")
    options = parser.parse_args()
    rows = [
        row
        for row in table
        if any(word in row[0] for word in options.words or [""])
        and not any(word in row[0] for word in options.without)
    ]
    if not rows:
        parser.error("no row has such a name")
    if options.runs < 1 or options.scale <= 0:
        parser.error("--runs and --scale must be positive")
    if options.against and not (options.against / "densify" / "__init__.py").exists():
        parser.error(f"{options.against} is not a checkout of densify")

    os.environ[SCALE_VARIABLE] = str(options.scale)
    for checkout in filter(None, [THIS_CHECKOUT, options.against]):
        # As pip does for an installed package, and has done for the peers.
        compileall.compile_dir(checkout / "densify", quiet=1)
    with densify_from(THIS_CHECKOUT):
        return print_table(rows, options.runs, options.against)


if __name__ == "__main__":
    sys.exit(main(TABLE))
