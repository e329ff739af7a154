"""Fits models straight from arrays, below the commands and the Python API."""

import re
from contextlib import contextmanager

import numpy as np
from scipy import special

from densify._core.sample import Feature, RegressionSample, Sample
from densify._core.splitting import Scheme
from densify._core.weights import RowWeights
from densify._feedback import Recorder, listening
from densify._models.registry import CLASSIFIERS
from densify._options.settings import make_spec

TUNED = [
    "knn:scale=auto:vote=distance",
    "parzen:scale=auto",
    "parzen:kernel=epanechnikov",
    "lda:shrinkage=auto",
    "qda:shrinkage=auto",
    "logistic:l2=auto:rbf=5",
]


def sample_of(x, y, categories=(), groups=None, times=None, weights=None, copies=None, **more):
    """The columns in `categories` hold the numbers of levels."""
    features = tuple(
        Feature(f"x{j}", tuple(map(str, range(1000))) if j in categories else None)
        for j in range(x.shape[1])
    )
    classes = tuple(map(str, range(y.max() + 1)))
    return Sample(
        x.astype(float),
        features,
        y,
        classes,
        weights=RowWeights(len(x), weights, copies),
        scheme=Scheme(groups, times),
        **more,
    )


def regression_sample(x, y, categories=(), **more):
    """As `sample_of`, for a numeric target."""
    rows = sample_of(x, np.zeros(len(x), int), categories, **more)
    return RegressionSample(rows.x, rows.features, y, weights=rows.weights, scheme=rows.scheme)


@contextmanager
def notices(match, count=1):
    """Requires so many notices that match, and no warning."""
    recorder = Recorder()
    with listening(recorder):
        yield
    assert {remark.kind for remark in recorder.remarks} == {"notice"}
    assert sum(bool(re.search(match, remark.message)) for remark in recorder.remarks) == count


def fitted(model, sample):
    spec = make_spec(CLASSIFIERS, model)
    return CLASSIFIERS.fit(sample, spec)


def posteriors(fit, queries):
    """NaN outside every window."""
    log_scores = fit.classifier.log_scores(np.asarray(queries, float))
    with np.errstate(invalid="ignore"):
        return special.softmax(log_scores, axis=1)


def tried(fit, name):
    return np.array([trial.settings[name] for trial in fit.trials])


def scores(fit):
    return np.array([trial.score for trial in fit.trials])


def brier(probabilities, y, weights=None):
    """The mean over the rows, which run along the second-last axis."""
    classes = probabilities.shape[-1]
    losses = ((probabilities - np.eye(classes)[y]) ** 2).sum(axis=-1)
    return np.average(losses / 2 if classes == 2 else losses, axis=-1, weights=weights)
