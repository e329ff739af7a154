"""Settings, and the specs that name a model with some of them."""

from math import inf

import pytest

from densify._errors import OptionError
from densify._options import parsers
from densify._options.catalogue.densities import PARZEN_SETTINGS
from densify._options.catalogue.general import ROW_DISTANCE
from densify._options.settings import Setting, expand_specs, make_spec, parsed, word_setting
from densify._setting_names import naming_flags

K = Setting("k", parsers.whole(0), "K", "Neighbours.", 5)
ALPHA = Setting("alpha", parsers.positive, "A", "")
SCALE = word_setting("scale", ["standard", "none"], "Units.")
CATALOGUE = {"knn": (K, ALPHA, ROW_DISTANCE, SCALE), "parzen": PARZEN_SETTINGS, "baseline": ()}


def test_only_a_setting_that_is_not_given_gets_its_default():
    values = parsed([K, ALPHA, SCALE], {"k": 0, "scale": None, "other": 1})
    assert values == {"k": 0, "alpha": None, "scale": "standard"}


def test_a_long_choice_of_words_moves_into_the_help():
    assert (SCALE.metavar, SCALE.only_for("knn").help) == ("standard|none", "(knn) Units.")
    long = word_setting("shape", iter(["rectangular", "triangular", "round"]), "Shape.")
    assert (long.metavar, long.help) == ("NAME", "Shape. One of rectangular, triangular, round.")
    assert (long.default, long.words) == ("rectangular", ("rectangular", "triangular", "round"))


def test_a_spec_joins_its_own_settings_and_the_flags():
    spec = make_spec(CATALOGUE, "KNN: K = 3 ", {"k": 3, "scale": "none", "alpha": None})
    assert (spec.name, spec.text) == ("knn", "knn:k=3:scale=none")
    assert spec.settings == {"k": 3, "alpha": None, "distance": "euclidean", "scale": "none"}
    assert make_spec(CATALOGUE, spec.text) == spec


def test_switches_abbreviations_and_colons_within_a_value():
    settings = make_spec(CATALOGUE, "parzen:bounds=0:inf,-1:2:adaptive:b=2,3").settings
    assert settings["bounds"] == ((0, inf), (-1, 2))
    assert (settings["adaptive"], settings["bandwidth"]) == (True, (2, 3))


@pytest.mark.parametrize(
    "text",
    [
        "knn:distance=cosine",
        "knn:distance=cosine:scale=none",
        "knn:distance=manhattan:scale=standard",
        "parzen:alpha=2:schedule=volume",
    ],
)
def test_settings_that_go_together(text):
    assert make_spec(CATALOGUE, text).text == text


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("svm", {}, "--model must be one of knn, parzen, baseline, not 'svm'"),
        ("knn:k=x", {}, "-k must be a whole number .*, not 'x'"),
        ("knn:k=1:K=2", {}, "gives k twice"),
        ("parzen:bandwidth=1:b=2", {}, "gives bandwidth twice"),
        ("knn:k=1", {"k": 2}, "-k is given twice: in 'knn:k=1', and as 2"),
        ("knn:degree=2", {}, "knn does not take --degree; it takes -k, --alpha, --distance"),
        ("baseline", {"k": 2}, "it takes no options"),
        ("knn:alpha=1", {"k": 2}, "--alpha sets k, so leave out -k"),
        ("parzen:alpha=1:b=2", {}, "--alpha sets bandwidth"),
        ("parzen:schedule=edge", {}, "it needs --alpha"),
        ("knn:distance=cosine:scale=standard", {}, "leave out --scale"),
    ],
)
def test_specs_that_are_refused(text, flags, message):
    with naming_flags(), pytest.raises(OptionError, match=message):
        make_spec(CATALOGUE, text, flags)


def test_lists_of_values_give_each_combination_once():
    texts = ["knn:k=5,1:scale=none,standard", "knn:k=1:scale=none", "parzen:bounds=0:,:1:b=1,2"]
    assert [spec.text for spec in expand_specs(CATALOGUE, texts)] == [
        "knn:k=5:scale=none",
        "knn:k=5:scale=standard",
        "knn:k=1:scale=none",
        "knn:k=1:scale=standard",
        "parzen:bounds=0:,:1:bandwidth=1",
        "parzen:bounds=0:,:1:bandwidth=2",
    ]
    with pytest.raises(OptionError, match="is several models"):
        expand_specs(CATALOGUE, ["knn,parzen"])
