"""Each model's `plot` asks for the charts that its command draws."""

from dataclasses import fields, is_dataclass

import numpy as np
import pandas as pd
import pytest

import densify
from densify._cli.pictures import Pictures
from densify._display.pictures import Captions

CAPTIONS = {"title": "above", "xlabel": "across", "ylabel": "up"}


@pytest.fixture
def table(rng, scratch):
    """Also t.csv. Its last ten rows, shifted, are q.csv."""
    a, b, c = rng.normal(size=(3, 40))
    made = pd.DataFrame({"a": a, "b": a + b, "c": np.exp(c)}).round(3)
    made["y"] = np.where(a + c > 0, "yes", "no")
    made.to_csv("t.csv", index=False)
    made[30:].assign(a=(made.a + 0.25).round(3)).to_csv("q.csv", index=False)
    return made


@pytest.fixture
def assert_draws(cli, monkeypatch):
    """Checks what `plot` returns against a command. Neither renders its charts."""
    asked = []
    monkeypatch.setattr(Pictures, "draw", lambda _, charts: asked.append(charts))
    monkeypatch.setattr("densify._display.pictures.figure_of", lambda *given: given)

    def check(plotted, command):
        result = cli(f"{command} --plot")
        assert result.status == 0, result.err
        charts, captions = plotted
        assert leaves(charts) == pytest.approx(leaves(asked.pop()), nan_ok=True)
        assert captions == Captions(**CAPTIONS)

    return check


def leaves(part):
    """The numbers and texts of a chart, in order. Of a large array, only some."""
    if is_dataclass(part):
        part = [getattr(part, own.name) for own in fields(part)]
    if isinstance(part, np.ndarray):
        return part.ravel()[:: part.size // 50 + 1].tolist()
    if isinstance(part, list | tuple):
        return [leaf for own in part for leaf in leaves(own)]
    return [part]


@pytest.mark.parametrize(
    ("columns", "report", "flags"),
    [
        ("a", None, ""),
        ("a,b", "rows", ""),
        ("a,b", "summary", "--report summary"),
        ("a,b,c", None, "--report confusion"),
        ("a,b", "thresholds", "--report thresholds"),
    ],
)
def test_a_classifier(columns, report, flags, table, assert_draws):
    model = densify.fit_classifier(table, "y", model="lda", columns=columns)
    assert_draws(model.plot(report, **CAPTIONS), f"classify t.csv -m lda -c {columns} {flags}")


@pytest.mark.parametrize("report", ["rows", "metrics"])
def test_a_regressor(report, table, assert_draws):
    model = densify.fit_regressor(table, "b", model="linear", columns="a")
    command = f"regress t.csv -m linear -c a -t b --report {report}"
    assert_draws(model.plot(report, **CAPTIONS), command)


@pytest.mark.parametrize(
    ("fit", "target", "command", "report"),
    [
        (densify.fit_classifier, "y", "classify -m lda", "confusion"),
        (densify.fit_regressor, "b", "regress -m linear", "calibration"),
    ],
)
def test_other_rows_and_their_targets(fit, target, command, report, table, assert_draws):
    model = fit(table, target, model=command.split()[-1], columns="a")
    query = pd.read_csv("q.csv")
    plotted = model.plot(report, query[["a"]], query[target].to_numpy(), **CAPTIONS)
    assert_draws(plotted, f"{command} t.csv -c a -t {target} --query q.csv --report {report}")


@pytest.mark.parametrize(
    ("asked", "flags"),
    [
        ({}, ""),
        ({"cdf": True, "band": 0.8}, "--cdf --band 0.8"),
        ({"grid": "0:2:9"}, "--grid 0:2:9"),
        ({"report": "modes"}, "--report modes"),
        ({"report": "regions", "levels": 0.3}, "--report regions --levels 0.3"),
    ],
)
def test_a_density(asked, flags, table, assert_draws):
    model = densify.fit_parzen(table, columns="a", bandwidth=0.5)
    assert_draws(model.plot(**asked, **CAPTIONS), f"parzen t.csv -c a -b 0.5 {flags}")


def test_a_monitor(table, assert_draws):
    model = densify.fit_outliers(table, columns="c", log="c", rate=0.1)
    command = "outliers t.csv -c c --log c"
    assert_draws(model.plot(**CAPTIONS), f"{command} --rate 0.1")
    plotted = model.plot(pd.read_csv("q.csv"), rate=0.3, **CAPTIONS)
    assert_draws(plotted, f"{command} --rate 0.3 --query q.csv")


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda t: densify.fit_classifier(t, "y", model="lda").plot("rows"), "columns="),
        (lambda t: densify.fit_classifier(t, "y", model="lda").plot("summary"), "columns="),
        (lambda t: densify.fit_parzen(t, bandwidth=1).plot(), "columns="),
        (lambda t: densify.fit_parzen(t[["a", "b"]], bandwidth=1).plot(cdf=True), "one column"),
        (lambda t: densify.fit_parzen(t.a, bandwidth=1).plot(levels=0.5), "levels="),
    ],
)
def test_what_cannot_be_drawn_is_refused(call, words, table):
    with pytest.raises(densify.DensifyError, match=words):
        call(table)


def test_a_loaded_classifier_draws_the_rows_that_it_is_given(table, assert_draws):
    densify.fit_classifier(table, "y", model="lda", columns="a,b").save("m.npz")
    plotted = densify.load("m.npz").plot(x=pd.read_csv("q.csv"), **CAPTIONS)
    assert_draws(plotted, "classify --load m.npz q.csv")
