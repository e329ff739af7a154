import io
import sys
from itertools import combinations
from pathlib import Path

import matplotlib
import numpy as np
import pytest

from densify import DensifyError
from densify._display.charts.axis import Axis
from densify._display.charts.shapes import Curves, Measure, Panels, Scores, Series
from densify._display.pictures import figure_of
from densify._display.terminal import plot

PICTURES = {
    "parzen iris.csv -c petal_width --by species": ["petal_width", "density", "virginica"],
    "knn-density iris.csv -c petal_width,sepal_width": ["petal_width", "sepal_width"],
    "classify iris.csv -c petal_width,sepal_width -m qda": ["sepal_width", "setosa"],
    "classify iris.csv -c petal_width -m lda": ["posterior", "versicolor"],
    "classify penguins.csv -t sex -m lda --report thresholds": ["false positive rate"],
    "classify wine.csv --scale auto --report tuning": ["Brier", "whiten"],
    "compare iris.csv -m lda -m qda": ["accuracy", "qda"],
    "compare iris.csv --density -m parzen:bandwidth=scott,1": ["log_likelihood"],
    "curse --dims 1,10 -n 50": ["dimension", "bayes"],
}


@pytest.mark.parametrize("command", PICTURES)
def test_pictures_are_labelled_and_leave_the_table_alone(command, cli):
    got = cli(f"{command} -q --plot --figure f.svg")
    assert got.out == cli(command).out
    for picture in (got.err, Path("f.svg").read_text()):
        assert all(word in picture for word in PICTURES[command])
    assert max(map(len, got.err.splitlines())) <= 80


@pytest.mark.parametrize(("suffix", "magic"), [("png", b"\x89PNG"), ("PDF", b"%PDF")])
def test_names_are_not_figure_maths(suffix, magic, cli):
    got = cli(
        f"classify t.csv -k 1 --folds 2 --figure f.{suffix}",
        t="$\\bad{$,y\n1,_a\n2,_a\n3,$^$\n4,$^$\n",
    )
    assert (got.status, Path(f"f.{suffix}").read_bytes()[:4]) == (0, magic)


def test_too_many_columns(cli):
    got = cli("parzen iris.csv --plot")
    assert (got.status, got.out, "--columns" in got.err) == (2, "", True)


def test_a_missing_extra_is_named(cli, monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    got = cli("curse --figure f.png")
    assert (got.status, "[plot]" in got.err) == (1, True)


def test_a_title_replaces_ours_or_heads_several(cli, draw):
    drawn = draw("parzen iris.csv -c petal_width --plot --title", "Petals, in $cm$")
    for picture in (drawn.words, drawn.result.err):
        assert "Petals, in $cm$" in picture
        assert "Density of" not in picture
    drawn = draw("compare iris.csv -c petal_width --density -m parzen --plot --title Petals")
    for picture in (drawn.words, drawn.result.err):
        assert all(title in picture for title in ("Petals", "Estimates of", "Models ranked"))
    got = cli("parzen iris.csv --title Petals")
    assert (got.status, "--plot" in got.err) == (2, True)


@pytest.mark.parametrize(
    "command",
    [
        "parzen iris.csv -c petal_width",
        "parzen iris.csv -c petal_width --by species --report quantiles",
        "parzen iris.csv -c petal_width,sepal_width --by species",
        "classify iris.csv -c petal_width,sepal_width -m lda",
        "classify iris.csv -m lda --report confusion",
        "classify iris.csv -m lda --report classes",
    ],
)
def test_axis_labels_replace_ours(command, draw):
    drawn = draw(f"{command} --plot --xlabel ACROSS --ylabel UP")
    assert (drawn.axes.get_xlabel(), drawn.axes.get_ylabel()) == ("ACROSS", "UP")
    assert "↑ UP" in drawn.result.err or "UP ↓ ACROSS →" in drawn.result.err
    assert "ACROSS" in drawn.result.err


def test_an_axis_label_needs_a_picture(cli):
    got = cli("parzen iris.csv --ylabel UP")
    assert (got.status, "--ylabel is for a picture" in got.err) == (2, True)


def line_chart(name, top=1):
    line = Series(name, np.array([0.0, 1]), np.array([0.0, top]))
    return Curves(f"Up to {top}", Axis("x"), Axis("y", 0, top), [line])


def test_a_name_that_starts_with_an_underscore_is_in_the_legend():
    legend = figure_of([line_chart("_other")]).axes[0].get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["_other"]


def test_panels_may_have_axes_of_their_own():
    bars = Scores("Levels", Axis("share"), ["u", "v"], [Measure("a", np.array([0.2, 0.8]))], True)
    chart = Panels("All", [line_chart("a", 1), line_chart("a", 500), bars], shared_axes=False)
    first, second, third = figure_of([chart]).axes
    assert (first.get_ylim(), second.get_ylim()) == ((0, 1), (0, 500))
    assert [bar.get_width() for bar in third.patches] == [0.2, 0.8]
    assert all(words in plot([chart], 80) for words in ("400 ┤", "Levels", "v ┤"))


def test_bars_side_by_side_each_have_a_line_in_a_terminal():
    measures = [Measure("old", np.array([0.2, 0.8])), Measure("new", np.array([0.6, 0.4]))]
    lines = plot([Scores("", Axis(""), ["u", "v"], measures, bars=True)], 54).splitlines()[1:5]
    lengths = [(line.count("▇"), line.count("▒")) for line in lines]
    assert lengths == [(11, 0), (0, 31), (41, 0), (0, 21)]


def test_bars_side_by_side_touch_but_do_not_overlap_in_a_figure():
    measures = [Measure("old", np.array([0.2])), Measure("new", np.array([0.6]))]
    old, new = figure_of([Scores("", Axis(""), ["u"], measures, bars=True)]).axes[0].patches
    assert old.get_y() + old.get_height() == pytest.approx(new.get_y())


def test_a_figure_shows_in_a_notebook_and_leaves_matplotlib_as_it_was(shell):
    Path("matplotlibrc").write_text("font.size: 31\n")
    Path("script.py").write_text(
        "import os, sys\n"
        "from densify._display.charts.axis import Axis\n"
        "from densify._display.charts.shapes import Curves\n"
        "from densify._display.pictures import Captions, figure_of\n"
        "before = dict(os.environ)\n"
        "figure = figure_of([Curves('ours', Axis('x'), Axis('y'), [])], Captions(xlabel='mine'))\n"
        "print(figure._repr_png_()[1:4].decode(), figure.axes[0].get_xlabel(),\n"
        "    sys.modules['matplotlib'].rcParams['font.size'], dict(os.environ) == before,\n"
        "    'matplotlib.pyplot' in sys.modules)\n"
    )
    done = shell(f"{sys.executable} script.py")
    assert (done.stdout, done.stderr) == ("PNG mine 31.0 True False\n", "")


def test_a_figure_without_matplotlib_names_the_extra(monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(DensifyError, match=r"plot\(\) needs matplotlib.*\[plot\]"):
        figure_of([line_chart("a")])


def test_letters_that_no_font_has_get_one_warning(cli):
    table = "x,g\n1,a\u0378\n2,b\u0378\u0379\n"  # Unicode has not assigned these two.
    warnings = cli("parzen t.csv --by g -b 1 -q --figure f.png", t=table).err.splitlines()
    assert len(warnings) == 1
    assert all(part in warnings[0] for part in ("warning", "0378", "0379", ".svg"))
    assert cli("parzen t.csv --by g -b 1 -q --figure f.svg").err == ""
    assert "b\u0378\u0379" in Path("f.svg").read_text("utf-8")


def test_another_font_supplies_what_ours_lacks(cli):
    # matplotlib brings the STIX fonts, which have this script letter. DejaVu Sans does not.
    assert cli("parzen t.csv -b 1 -q --figure f.png", t="\U0001d49c\n1\n").err == ""


def test_the_settings_of_a_user_change_nothing(cli, shell):
    command = "parzen iris.csv -c petal_width -q -o /dev/null --figure"
    with matplotlib.rc_context({"axes.facecolor": "red", "savefig.dpi": 10}):
        cli(f"{command} here.png")
    Path("matplotlibrc").write_bytes(b"text.usetex: True\nnonsense: 1\n# caf\xe9\n")
    done = shell(f"MPLBACKEND=nonsense MATPLOTLIBRC=matplotlibrc densify {command} there.png")
    assert done.stderr == ""
    assert Path("there.png").read_bytes() == Path("here.png").read_bytes()


@pytest.mark.parametrize("encoding", ["ascii", "cp1252", "cp437"])
@pytest.mark.parametrize(
    "command",
    [
        "parzen iris.csv -c petal_width --report quantiles",
        "parzen iris.csv -c petal_width --by species --report regions",
        "parzen iris.csv -c petal_width,sepal_width --report modes",
        "classify iris.csv -m lda --report classes",
    ],
)
def test_a_stream_that_is_not_unicode_gets_lookalikes(command, encoding, cli, monkeypatch):
    expected = cli(f"{command} --plot -q").err.splitlines()
    stream = io.TextIOWrapper(io.BytesIO(), encoding, write_through=True)
    monkeypatch.setattr(sys, "stderr", stream)
    assert cli(f"{command} --plot -q").status == 0
    got = stream.buffer.getvalue().decode(encoding).splitlines()
    for line, original in zip(got, expected, strict=True):
        blanks = [letter == " " for letter in original]
        assert [letter == " " for letter in line.replace(">=", "≥")] == blanks


@pytest.mark.parametrize(
    "command",
    [
        "classify t.csv -c x -m lda --query t.csv --report confusion",
        "parzen t.csv -c x,y --by g -b 1000",
        "parzen t.csv -c x --by g -b 1000",
        "parzen t.csv -c x -b 1000 --report quantiles",
        "classify t.csv -m lda --query t.csv --report classes",
    ],
)
def test_no_text_covers_another_or_leaves_the_page(command, draw, csv):
    rows = np.arange(1400)
    names = [f"a rather long name for group {row % 14}" for row in rows]
    figure = draw(command, t=csv(x=1e6 + rows % 14 * 100 + rows / 100, y=rows, g=names)).figure
    texts = [text for part in figure.subfigs for text in part.texts]
    for axes in figure.axes:
        texts += [*axes.texts, *axes.get_xticklabels(), *axes.get_yticklabels()]
        texts += [axes.xaxis.label, axes.yaxis.label, *getattr(axes.get_legend(), "texts", ())]
    upright = [text for text in texts if text.get_text() and text.get_rotation() % 90 == 0]
    boxes = [text.get_window_extent() for text in upright]
    assert len(boxes) > 10
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
