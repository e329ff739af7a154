"""Small tables and fitted monitors, for the tests of the monitor's parts."""

import numpy as np

from densify._core.outliers.axes import ColumnKinds, fit_axes
from densify._core.outliers.fitting import fit_monitor


def kinds_of(d, categorical=(), periods=None):
    columns = np.arange(d)
    periods = np.full(d, np.inf) if periods is None else np.array(periods, float)
    return ColumnKinds(np.isin(columns, categorical), periods)


def axes_of(x, counts=None, **kinds):
    x = np.reshape(x, (len(x), -1)).astype(float)
    return fit_axes(x, np.ones(len(x)) if counts is None else counts, kinds_of(x.shape[1], **kinds))


def mixed(rng, n):
    """Two tied numbers, a free one, a common category and one with many rare levels."""
    a = rng.normal(size=n)
    columns = [a, a + rng.normal(size=n) / 9, rng.normal(size=n), a > 0, rng.zipf(1.6, n) % 40]
    return np.column_stack(columns).astype(float)


def fitted(x, counts=None, **kinds):
    counts = np.ones(len(x)) if counts is None else counts
    return fit_monitor(x, counts, kinds_of(x.shape[1], **kinds))


def quantile(values, counts, levels):
    """That of the rows written out as often as they count."""
    return np.quantile(
        np.repeat(values, counts.astype(int)), levels, method="averaged_inverted_cdf"
    )
