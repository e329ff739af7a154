"""One run of a command: where its rows come from, and where its results go."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from densify._cli.flags import CommandLine
from densify._cli.inputs import Inputs
from densify._cli.output import Outputs, Style
from densify._cli.pictures import PictureChoice, Pictures
from densify._cluster import cluster_at
from densify._core.workers import using_workers
from densify._display.messages import Messenger
from densify._errors import OptionError
from densify._feedback import listening
from densify._io.destination import Destination, commit_all, descriptor_of


@dataclass(frozen=True)
class Run:
    """What a handler works with."""

    inputs: Inputs
    outputs: Outputs
    pictures: Pictures


@dataclass(frozen=True)
class _RunFlags:
    output: str | None = None
    save: str | None = None
    figure: str | None = None
    jobs: int | None = None
    cluster: str | None = None
    quiet: bool = False


@contextmanager
def started(line: CommandLine) -> Iterator[Run]:
    """Files are opened first, so that a bad path fails at once, and get their names last."""
    flags = line.request(_RunFlags)
    messenger = Messenger(flags.quiet)
    with ExitStack() as stack, listening(messenger), using_workers(flags.jobs):
        stack.callback(messenger.hide_progress)
        stack.enter_context(np.errstate(all="ignore"))
        picture_choice = line.request(PictureChoice)
        inputs = Inputs.of(line)
        paths = {"output": flags.output}
        others = {"save": flags.save, "figure": flags.figure}
        paths |= {name: path for name, path in others.items() if path is not None}
        _require_separate_files(list(paths.values()))
        files = {
            name: stack.enter_context(closing(Destination(path))) for name, path in paths.items()
        }
        outputs = Outputs(line.request(Style), files["output"], files.get("save"), messenger)
        stack.enter_context(cluster_at(flags.cluster, flags.jobs))
        yield Run(inputs, outputs, Pictures(picture_choice, files.get("figure")))
        commit_all(files.values())


def _require_separate_files(paths: list[str | None]) -> None:
    named = [path or "-" for path in paths]
    written = [descriptor_of(path) or Path(path).resolve() for path in named]
    kept = [file for file in written if file != Path(os.devnull)]
    if len(set(kept)) < len(kept):
        raise OptionError("the table (-o), --save and --figure each need a file of their own")
