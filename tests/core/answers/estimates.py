"""Estimates made straight from their parts."""

import numpy as np

from densify._core.answers.transformed import TransformedDensity
from densify._core.densities.parzen import ParzenDensity
from densify._core.densities.reflection import Box
from densify._core.densities.sphere import SphericalDensity
from densify._core.kernels import Window


def made(rows, h=1.0, kernel="gaussian", weights=None, log=False, point=None, share=0.0, **more):
    """`rows` and `bounds` are on the log scale where there is one."""
    rows = np.array(rows, float).reshape(len(rows), -1)
    d = rows.shape[1]
    if "bounds" in more:
        more["bounds"] = Box(*(np.full(d, end, float) for end in more["bounds"]))
    if "periods" in more:
        more["periods"] = np.full(d, more["periods"], float)
    window = Window(kernel, np.full(d, h, float), more.pop("tilt", None))
    adaptive = more.pop("adaptive", False)
    weights = np.ones(len(rows)) if weights is None else np.array(weights, float)
    smooth = ParzenDensity(rows, weights, window, 1e-4, **more)
    return TransformedDensity(
        smooth.adapted() if adaptive else smooth, np.full(d, log), point, share
    )


def on_the_globe(rows, h, weights=None, **more):
    rows = np.array(rows, float)
    weights = np.ones(len(rows)) if weights is None else np.array(weights, float)
    smooth = SphericalDensity(rows, weights, Window("gaussian", np.full(2, float(h))), 1e-4, **more)
    return TransformedDensity(smooth, np.zeros(2, bool))
