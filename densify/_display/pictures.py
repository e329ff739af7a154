"""Charts under the user's own title and axis labels, as terminal text or a matplotlib figure."""

import importlib.util
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from densify._errors import DensifyError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from densify._display.charts.shapes import Chart


@dataclass(frozen=True)
class Captions:
    """Words that take the place of ours. None keeps ours."""

    title: str | None = None
    xlabel: str | None = None
    ylabel: str | None = None

    def applied(self, charts: Sequence["Chart"]) -> tuple[list["Chart"], str | None]:
        """The charts, and a title for the whole page if there are several.

        The labels go on the first chart, which is the main one.
        """
        from densify._display.charts.shapes import relabelled

        first = relabelled(charts[0], self.xlabel, self.ylabel)
        if self.title is not None and len(charts) == 1:
            return [replace(first, title=self.title)], None
        return [first, *charts[1:]], self.title


def require_matplotlib(purpose: str) -> None:
    """Says how to install it, if it is missing. `purpose` names what needs it."""
    if not importlib.util.find_spec("matplotlib"):
        raise DensifyError(
            f"{purpose} needs matplotlib, from the plot extra: "
            "in densify's folder, pip install '.[plot]'"
        )


def figure_of(charts: Sequence["Chart"], captions: Captions | None = None) -> "Figure":
    """The charts side by side, in a figure that a notebook shows and pyplot does not know of."""
    require_matplotlib("plot()")
    from densify._display.figure.page import drawn

    return drawn(*(captions or Captions()).applied(charts))
