"""Sends a run's charts to the terminal, to a file, or to both."""

import contextlib
import importlib
import logging
import os
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import click

from densify._display.pictures import Captions, require_matplotlib
from densify._display.text import legible, terminal_width
from densify._errors import OptionError
from densify._io.destination import Destination

if TYPE_CHECKING:
    from densify._display.charts.shapes import Chart


@dataclass(frozen=True)
class PictureChoice:
    """The flags that ask for pictures."""

    plot: bool = False
    figure: str | None = None
    title: str | None = None
    xlabel: str | None = None
    ylabel: str | None = None

    def __post_init__(self) -> None:
        for name, text in asdict(self.captions).items():
            if text is not None and not (self.plot or self.figure):
                raise OptionError(f"--{name} is for a picture; add --plot or --figure FILE")
        if self.figure:
            require_matplotlib("--figure")

    @property
    def captions(self) -> Captions:
        """The user's words for the picture."""
        return Captions(self.title, self.xlabel, self.ylabel)


@dataclass(frozen=True)
class Pictures:
    """`file` is that of --figure."""

    choice: PictureChoice
    file: Destination | None

    @property
    def wanted(self) -> bool:
        """Whether it is worth making charts."""
        return self.choice.plot or self.file is not None

    def draw(self, charts: Sequence["Chart"]) -> None:
        """Draws them wherever the user asked."""
        charts, title = self.choice.captions.applied(charts)
        if self.choice.plot:
            from densify._display.terminal import plot

            text = legible(plot(charts, terminal_width(2), title), sys.stderr)
            with contextlib.suppress(BrokenPipeError):
                click.echo(text, nl=False, err=True)
        if self.file and self.choice.figure:
            _import_matplotlib_unconfigured()
            from densify._display.figure.page import render

            self.file.write(render(charts, Path(self.choice.figure).suffix[1:].lower(), title))


def _import_matplotlib_unconfigured() -> None:
    """matplotlib reads the user's settings on import, and stops or complains if one is faulty.

    Our figures use none of them, so a command imports it where it cannot find them.
    """
    logging.getLogger("matplotlib").setLevel(logging.ERROR)
    os.environ.pop("MPLBACKEND", None)
    os.environ["MATPLOTLIBRC"] = os.devnull
    with contextlib.chdir(Path(__file__).parent):  # One in the working folder would come first.
        importlib.import_module("matplotlib")
