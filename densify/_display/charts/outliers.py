"""The picture of an outlier monitor's run: which rows were flagged, and why."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from densify._core.arrays import Array, Floats
from densify._core.sample import Feature
from densify._data.results import Results
from densify._data.transforms import Transform
from densify._display.charts import framing
from densify._display.charts.axis import Axis, Scale
from densify._display.charts.framing import MARGIN, is_drawable
from densify._display.charts.shapes import Chart, Curves, Mark, Measure, Scores, Series
from densify._display.text import percent, rough_percent
from densify._feedback import counted

MOST_KEPT = 3000  # of the flagged rows, and of the others
MOST_LABELLED, MOST_BARS = 5, 12
MOST_LINEAR_SCORE = 30  # Beyond this, the ordinary scores would be flat along the bottom.
# What is kept of a row. Of more rows than there is room for, those of the highest rank stay.
_KEPT = np.dtype([("rank", float), ("row", float), ("score", float), ("x", float, 2)])
_Coordinates = tuple[Axis, Floats]


class Watch:
    """Sees every scored batch, and keeps a bounded sample of the rows for a picture."""

    def __init__(self) -> None:
        self._rows = self._scored = self._flagged = 0
        self._reasons: Counter[str] = Counter()
        self._ordinary, self._alarms = np.empty(0, _KEPT), np.empty(0, _KEPT)
        self._rng = np.random.default_rng(0)

    def add(self, x: Floats, results: Results) -> None:
        """Takes the next batch: its features, and its `score`, `flagged` and `reason`."""
        batch = np.zeros(len(x), _KEPT)
        batch["row"] = self._rows + 1 + np.arange(len(x))
        batch["score"] = results["score"]
        batch["x"][:, : x.shape[1]] = x[:, :2]
        scored, flagged = ~np.isnan(batch["score"]), results["flagged"] == 1
        batch["rank"] = np.where(flagged, batch["score"], self._rng.random(len(x)))
        self._alarms = _highest(self._alarms, batch[flagged])
        self._ordinary = _highest(self._ordinary, batch[scored & ~flagged])
        self._rows += len(x)
        self._scored += int(scored.sum())
        self._flagged += int(flagged.sum())
        for reason in results.take(flagged)["reason"]:
            self._reasons.update(filter(None, reason.split(";")))

    def charts(
        self, features: Sequence[Feature], rate: float, transform: Transform | None = None
    ) -> list[Chart]:
        """The rows, with the flagged ones marked. One or two numeric columns are drawn as they are.

        Of more, the score is drawn, beside how often each column was a reason.
        """
        kept = np.concatenate([self._alarms, self._ordinary])
        by_row = Axis("row", scale="count"), kept["row"]
        if not is_drawable(features):
            scatter = self._scatter(by_row, _scores(kept["score"]), rate)
            return [scatter, self._reasons_chart()] if self._reasons else [scatter]
        measures = (transform or Transform.identity(len(features))).axes
        columns = [
            (framing.axis_for(feature.name, measure), values)
            for feature, measure, values in zip(features, measures, kept["x"].T, strict=False)
        ]
        across, up = [by_row, *columns][-2:]
        return [self._scatter(across, up, rate)]

    def _scatter(self, across: _Coordinates, up: _Coordinates, rate: float) -> Curves:
        """The values are those of the kept rows, the flagged ones first."""
        (x_axis, x), (y_axis, y) = across, up
        alarms, others = slice(len(self._alarms)), slice(len(self._alarms), None)
        highest = enumerate(self._alarms["row"][:MOST_LABELLED])
        marks = [Mark(x[number], y[number], f"row {row:,.0f}") for number, row in highest]
        notes = [f"Of clean rows, about {percent(rate)} are flagged by chance."]
        if len(x) < self._scored:
            notes.append(f"The points are {len(x):,} of the rows, with those that score highest.")
        placed = np.isfinite(x_axis.straightened(x)) & np.isfinite(y_axis.straightened(y))
        if hidden := np.count_nonzero(~placed[alarms]):
            notes.append(f"Not drawn, for want of a value: {counted(int(hidden), 'flagged row')}.")
        share = rough_percent(self._flagged / max(self._scored, 1))
        return Curves(
            f"{self._flagged:,} of {counted(self._scored, 'row')} flagged ({share})",
            x_axis.spanning(x, MARGIN),
            y_axis.spanning(y, 2 * MARGIN),
            [
                Series("ordinary", x[others], y[others], "dots"),
                Series("flagged", x[alarms], y[alarms], "alarms", points=marks),
            ],
            notes=notes,
        )

    def _reasons_chart(self) -> Scores:
        names, counts = zip(*self._reasons.most_common(), strict=True)
        rarer = len(names[MOST_BARS:])
        return Scores(
            "Why they were flagged",
            Axis("rows with this reason", 0, counts[0] * (1 + MARGIN), "count"),
            names[:MOST_BARS],
            [Measure("", np.array(counts[:MOST_BARS], float))],
            bars=True,
            notes=[f"Not drawn: {counted(rarer, 'rarer reason')}."] if rarer else [],
        )


def _highest(kept: Array, more: Array) -> Array:
    both = np.concatenate([kept, more])
    return both[np.argsort(-both["rank"], kind="stable")[:MOST_KEPT]]


def _scores(scores: Floats) -> _Coordinates:
    """An infinite score is drawn as high as the highest of the others."""
    highest = scores.max(initial=1, where=np.isfinite(scores))
    scale: Scale = "asinh" if highest > MOST_LINEAR_SCORE else "linear"
    return Axis("score (higher is more unusual)", scale=scale), np.minimum(scores, highest)
