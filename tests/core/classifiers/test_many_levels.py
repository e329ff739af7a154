"""Categories that stay codes give what their indicator columns would."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

from densify import _limits
from densify._core.classifiers import logistic
from densify._core.features import encoding, target_encoding
from densify._core.neighbours import shared_levels
from densify._options.catalogue.general import KERNEL_NAMES
from tests import reference
from tests.core.samples import TUNED, fitted, notices, posteriors, sample_of, scores
from tests.reference import csv_text

CATEGORIES = [2, 3, 4]
UNSEEN = encoding.UNSEEN_LEVEL


def table(rng, n=360, classes=3):
    """Two numbers, two categories of several levels (one with gaps), and one of two."""
    first, second = rng.integers(8, size=n), rng.choice([0, 2, 3, 5, 7, np.nan], n)
    numbers = rng.normal(size=(n, 2))
    y = (rng.random(n) < 0.3) * rng.integers(classes, size=n) + (first > 3) * (numbers[:, 0] > 0)
    y = np.where(rng.random(n) < 0.5, rng.integers(classes, size=n), y % classes)
    return np.column_stack([numbers, first, second, rng.integers(2, size=n)]), y


@pytest.fixture
def both(monkeypatch):
    """Fits with indicators, and then with codes."""

    def fit_both(model, sample):
        plain = fitted(model, sample)
        with monkeypatch.context() as patch:
            patch.setattr(encoding, "MOST_ONE_HOT_LEVELS", 3)
            patch.setattr(logistic, "PENALTIES_FOR_RARE_LEVELS", logistic.PENALTIES)
            coded = fitted(model, sample)
        classifier = coded.classifier
        assert getattr(classifier, "space", classifier).encoding.coded
        return plain, coded

    monkeypatch.setattr(shared_levels, "TILE_QUERIES", 40)
    return fit_both


DISTANCE_MODELS = [
    "knn",
    "knn:k=4:vote=distance:distance=manhattan",
    "knn:k=9:distance=chebyshev",
    "parzen",
    "parzen:kernel=exponential",
    "parzen:alpha=2:schedule=volume",
    *(f"parzen:kernel={kernel}:bandwidth=2.5" for kernel in KERNEL_NAMES),
]
LINEAR_MODELS = [
    "lda",
    "lda:shrinkage=0.3:ddof=0",
    "lda:shrinkage=auto",
    "logistic",
    "logistic:l2=4",
    "logistic:l2=auto",
]


@pytest.mark.parametrize("model", DISTANCE_MODELS + LINEAR_MODELS)
@pytest.mark.parametrize("only_categories", [False, True])
def test_codes_give_what_indicators_give(model, only_categories, both, rng):
    (x, y), queries = table(rng), table(rng, 60)[0]
    categories = CATEGORIES
    if only_categories:
        x, queries, categories = x[:, 2:4], queries[:, 2:4], [0, 1]
    # Folds are dealt by the encoded values, but blocks of time are not.
    times = np.arange(len(x), dtype=float) if model in LINEAR_MODELS else None
    weights = rng.uniform(0.5, 2, len(x))
    plain, coded = both(model, sample_of(x, y, categories, weights=weights, times=times))
    assert_allclose(scores(coded), scores(plain), rtol=1e-3)
    assert coded.chosen == plain.chosen
    assert_allclose(posteriors(coded, queries), posteriors(plain, queries), atol=1e-6)


@pytest.mark.parametrize("model", [*DISTANCE_MODELS[:3], *DISTANCE_MODELS[5:9]])
def test_common_levels_in_parts_of_their_own_change_nothing(model, both, rng, monkeypatch):
    monkeypatch.setattr(shared_levels, "FEWEST_ROWS_OF_A_COMMON_LEVEL", 28)
    (x, y), queries = table(rng, 240), table(rng, 60)[0]
    x[::2, 2], x[::3, 3] = 5, 0
    plain, coded = both(model, sample_of(x, y, CATEGORIES))
    assert_allclose(posteriors(coded, queries), posteriors(plain, queries), atol=1e-9)


def test_only_common_levels_get_parts(monkeypatch):
    monkeypatch.setattr(shared_levels, "FEWEST_ROWS_OF_A_COMMON_LEVEL", 3)
    codes = np.r_[np.zeros(40, int), np.ones(5, int), np.arange(2, 90).repeat(3)][:, None]
    assert sorted(map(len, shared_levels.parts_of(codes))) == [40, 269]
    assert sorted(map(len, shared_levels.parts_of(codes[:47]))) == [2, 5, 40]


@pytest.mark.parametrize("model", [*TUNED, "knn:scale=whiten", "lda", "qda", "logistic:l2=0.1"])
def test_a_coded_category_may_be_the_only_column(model):
    level = np.arange(505)[:, None] % 101
    got = posteriors(fitted(model, sample_of(level, level[:, 0] % 2, [0])), level[:101])
    assert_allclose(got[:, 1], level[:101, 0] % 2, atol=0.2)


@pytest.mark.parametrize("model", ["lda", "logistic:l2=1"])
def test_an_unseen_level_gets_the_mean_effect(model, both, rng):
    x, y = table(rng)
    plain, coded = both(model, sample_of(x, y, CATEGORIES))
    queries = np.array([[0, 0, UNSEEN, 1, 0], [1, 1, 500, UNSEEN, 1], [0, 1, np.nan, 7, 0]])
    assert_allclose(posteriors(coded, queries), posteriors(plain, queries), atol=1e-7)


@pytest.mark.parametrize("model", ["knn:k=5:vote=distance", "parzen:kernel=biweight:bandwidth=2"])
def test_an_unseen_level_has_no_indicator_set(model, both, rng):
    x, y = table(rng)
    x = x[:, :3]
    _, coded = both(f"{model}:scale=none", sample_of(x, y, [2]))
    written_out = np.column_stack([x[:, :2], np.eye(8)[x[:, 2].astype(int)]])
    expected = fitted(f"{model}:scale=none", sample_of(written_out, y))
    assert_allclose(
        posteriors(coded, [[0.3, 0.2, UNSEEN]]), posteriors(expected, [[0.3, 0.2, *[0] * 8]])
    )


@pytest.mark.parametrize("model", ["knn:k=2", "parzen:bandwidth=1"])
def test_ties_are_settled_by_the_same_distances(model, both, rng):
    x, y = table(rng)
    plain, coded = both(model, sample_of(x, y, CATEGORIES))
    queries = table(rng, 30)[0]
    assert_allclose(
        coded.classifier.class_distances(queries), plain.classifier.class_distances(queries)
    )


@pytest.mark.parametrize("model", ["lda", "logistic"])
@pytest.mark.filterwarnings("error::densify.DensifyWarning")
def test_columns_that_the_levels_determine_change_nothing(model, both, rng):
    x, y = table(rng)
    x[:, 1], x[:, 3] = np.sqrt(x[:, 2]), x[:, 2] // 2
    plain, coded = both(model, sample_of(x, y, CATEGORIES))
    assert_allclose(posteriors(coded, x), posteriors(plain, x), atol=1e-6)


@pytest.mark.parametrize(("model", "word"), [("lda", "singular"), ("logistic", "'x2=0', 'x2=1'")])
def test_levels_that_give_the_class_away(model, word, both, rng):
    x, _ = table(rng)
    with notices(word, count=2):
        plain, coded = both(model, sample_of(x, x[:, 2].astype(int) % 2, CATEGORIES))
    assert_allclose(
        coded.classifier.log_scores(x) @ [-1, 1],
        plain.classifier.log_scores(x) @ [-1, 1],
        rtol=1e-4,
    )


@pytest.mark.parametrize("model", ["lda", "logistic"])
@pytest.mark.parametrize("grouped", [False, True])
def test_coefficients_are_those_of_the_indicators(model, grouped, both, rng):
    x, y = table(rng)
    sample = sample_of(x, y, CATEGORIES, groups=np.arange(len(x)) // 3 if grouped else None)
    priors = np.array([0.5, 0.3, 0.2])
    plain, coded = (fit.classifier.coefficients(sample, priors, 1) for fit in both(model, sample))
    assert coded.terms == plain.terms
    assert_allclose(coded.log_odds, plain.log_odds, atol=1e-6)
    assert_allclose(coded.errors, plain.errors, rtol=1e-5)


def test_qda_multiplies_its_gaussians_by_each_levels_shares(both, rng, monkeypatch):
    monkeypatch.setattr(target_encoding, "PRIOR_ROWS", (2.0,))
    x, y = table(rng)
    x = x[:, :3]
    _, coded = both("qda", sample_of(x, y, [2]))
    gaussians = reference.gaussian_posteriors(
        x[:, :2], y, x[:, :2], [np.cov(x[y == c, :2].T) for c in range(3)]
    )
    shares, level = np.bincount(y) / len(y), x[:, 2].astype(int)
    counts = np.eye(8)[level].T @ np.eye(3)[y]
    expected = np.log(gaussians * (counts + 2 * shares)[level] / shares)
    assert_allclose(posteriors(coded, x), special.softmax(expected, axis=1))
    assert_allclose(posteriors(coded, [[*x[0, :2], UNSEEN]]), gaussians[:1])


def test_qda_trusts_levels_only_if_they_predict(rng):
    level, number = np.arange(1200) % 200, rng.normal(size=1200)
    x, queries = np.column_stack([number, level]), [[0, own] for own in range(200)]
    noise = posteriors(fitted("qda", sample_of(x, rng.integers(2, size=1200), [1])), queries)
    signal = posteriors(fitted("qda", sample_of(x, level % 2, [1])), queries)
    assert np.ptp(noise[:, 1]) < 0.2
    assert_allclose(signal[:, 1], np.arange(200) % 2, atol=0.02)


@pytest.mark.parametrize("model", ["knn", "parzen", "lda", "qda", "logistic:l2=9", "naive-bayes"])
def test_no_model_writes_out_the_indicators_of_many_levels(model, rng, monkeypatch):
    monkeypatch.setattr(_limits, "EXPANDED_FEATURES", 5)
    level = np.arange(808) % 101
    x = np.column_stack([rng.integers(2, size=808), level])
    y = level % 2
    got = posteriors(fitted(model, sample_of(x, y, [1])), [[0, own] for own in range(101)])
    assert list(got.argmax(axis=1)) == list(np.arange(101) % 2)


@pytest.mark.parametrize("model", ["knn", "parzen", "lda", "qda", "logistic:l2=1"])
def test_a_saved_model_keeps_its_levels_and_names_them_as_the_reason(model, rng, cli):
    level = np.arange(1010) % 101
    y = (level % 2 == 1) ^ (rng.random(1010) < 0.02)
    table = csv_text("a,store,y", rng.normal(size=1010), [f"s{own}" for own in level], y)
    files = {"t": table, "q": "a,store\n0,s3\n0,s4\n0,new\n"}
    first = cli(f"classify t.csv -m {model} --query q.csv --explain --save m", **files)
    assert first.column("predicted")[:2] == ["True", "False"]
    assert [own.split(";")[0] == "store" for own in first.column("reason")] == [True, True, False]
    assert cli("classify --load m q.csv --explain").rows == first.rows
