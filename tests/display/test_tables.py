import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from rich.cells import cell_len

from densify._data.results import Results
from densify._display.tables import TableView
from densify._display.text import legible


@pytest.fixture(autouse=True)
def _plain(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")


def test_a_narrow_terminal_cuts_no_number():
    values = {f"column_{j}": [1.23456789e-12 * (j + 1)] for j in range(12)}
    text = TableView(40, 9, None).render([Results.of(values)])
    assert all(f"{value:.9g}" in text for (value,) in values.values())
    assert max(map(cell_len, text.splitlines())) <= 40


def test_a_long_result_shows_its_head_and_tail():
    batches = (Results.of({"row": np.arange(start, start + 100)}) for start in range(0, 1000, 100))
    lines = [line.strip() for line in TableView(80, None, None).render(batches).splitlines()]
    assert lines[2:19] == [*map(str, range(8)), "⋮", *map(str, range(992, 1000))]
    assert "1,000 rows" in lines[19]


def test_text_is_not_markup_or_escapes(cli):
    got = cli(
        "classify t.csv -k 1 --query t.csv --format table",
        t="len [cm],y\n1,[/x]:smile:\n2,\x1b[31mred\n",
    )
    assert all(text in got.out for text in ("len [cm]", "[/x]:smile:", r"\x1b[31mred"))
    assert "\x1b" not in got.out + got.err


def test_confusion_is_a_matrix(cli):
    lines = cli(
        "classify iris.csv -m lda --query iris.csv --report confusion --format table"
    ).out.splitlines()
    assert [line.split()[1:] for line in lines[2:]] == [
        ["50", "0", "0"],
        ["0", "48", "2"],
        ["0", "1", "49"],
    ]


def test_models_that_cannot_be_told_from_the_best_are_marked(cli):
    lines = cli("compare iris.csv -m lda -m qda -m baseline --format table").out.splitlines()
    assert [line[0] for line in lines[2:5]] == ["≈", "≈", " "]


@pytest.fixture
def at_a_terminal(cli, monkeypatch):
    """The lines that a command prints at a terminal of 80 columns."""
    monkeypatch.setattr("densify._io.destination.Destination.is_terminal", True)

    def run(command, **files):
        lines = cli(f"{command} -q", **files).out.splitlines()
        assert max(map(cell_len, lines)) <= 80
        return lines

    return run


def headings(lines):
    """The last line of each heading, in the first of the tables."""
    return lines[next(number for number, line in enumerate(lines) if "──" in line) - 1].split()


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1234.56, 12.3], ["1235", "12"]),
        ([12.3456, -0.5], ["12.35", "-0.50"]),
        ([0.012345, 0.005], ["0.0123", "0.0050"]),
        ([0.00012346, 0.00002], ["0.0001235", "0.0000200"]),
        ([3.0, 20.0], ["3", "20"]),
        ([12.3456, 1.23456e-9], ["12.35", "1.235e-09"]),
        ([1.23456e12, 2e12], ["1.235e+12", "2e+12"]),
        ([1e9, 25.0], ["1e+09", "25"]),
        ([123456.7, 25.0], ["123457", "25"]),
        ([12.5, 0.0, np.inf], ["12.50", "0.00", "inf"]),
        ([0.0, -0.0], ["0", "0"]),
        ([0.01, 0.001], ["0.0100", "0.0010"]),
        ([0.000025, 0.00002], ["2.5e-05", "2e-05"]),
    ],
)
def test_numbers_share_their_decimals_unless_one_would_lose_its_digits(values, expected):
    assert TableView(80, None, None).render([Results.of({"x": values})]).split()[2:] == expected


def test_a_report_is_shown_whole_but_scored_rows_are_not():
    rows = Results.of({"x": np.arange(60), "y": np.arange(60)})
    assert len(TableView(80, None, None).render([rows]).splitlines()) == 62
    assert "16 of 60 rows" in TableView(80, None, None).render([replace(rows, echoed=1)])
    assert len(TableView(None, None, None).render([replace(rows, echoed=1)]).splitlines()) == 62


def test_wide_input_gives_way_to_the_results_and_the_chosen_column(cli, at_a_terminal):
    lines = at_a_terminal("parzen wine.csv -c magnesium")
    first, *_, last = Path("wine.csv").read_text().splitlines()[0].split(",")
    assert headings(lines)[0] == first
    assert headings(lines)[-3:] == [last, "density", "density"]  # log_density is folded
    assert "magnesium" in headings(lines)
    assert lines[-1].startswith(f"16 of 178 rows, {len(headings(lines)) - 1} of 16 columns")


def test_many_posteriors_become_that_of_the_predicted_class(cli, at_a_terminal, csv):
    table = csv(x=np.arange(36) / 3, y=np.repeat(list("abcdefghijkl"), 3))
    lines = at_a_terminal("classify t.csv -m lda --query t.csv", t=table)
    assert headings(lines) == ["x", "y", "predicted", "p_predicted"]
    rows = cli("classify t.csv -m lda --query t.csv --format csv").rows
    expected = [f"{float(row['p_' + row['predicted']]):.4f}" for row in rows]
    assert [line.split()[3] for line in lines[2:38]] == expected


def test_long_reasons_wrap_beside_the_prediction(at_a_terminal):
    lines = at_a_terminal("classify wine.csv -k 9 --explain")
    assert sum("──" in line for line in lines) == 1
    assert headings(lines)[-2:] == ["reason", "neighbours"]


@pytest.mark.parametrize("metric", ["accuracy", "log_loss", "auc"])
def test_errors_stand_beside_the_metric_that_they_measure(metric, cli):
    command = f"compare iris.csv -c sepal_width -m lda -m baseline --metric {metric}"
    lines, expected = cli(f"{command} --format table").out.splitlines(), cli(command).rows[1]
    names = [metric, "se", "diff", "diff_se"]
    assert lines[0].split()[1:5] == names
    assert lines[3].split()[1:5] == [f"{float(expected[name]):z.4f}" for name in names]
    assert f"150 rows, ranked by {metric}." in lines[4]


def test_a_long_model_name_does_not_push_its_score_away(at_a_terminal):
    spec = "parzen:kernel=epanechnikov:bandwidth=3.5:scale=standard"
    lines = at_a_terminal(f"compare iris.csv -m {spec} -m lda --metric brier")
    assert sum("──" in line for line in lines) == 1
    assert headings(lines)[:5] == ["model", "brier", "se", "diff", "se"]


def test_coefficients_name_the_reference_and_keep_the_odds_ratio(cli, at_a_terminal):
    command = (
        "classify penguins.csv -t sex -c bill_depth_mm,island -m logistic --report coefficients"
    )
    lines = at_a_terminal(command)
    assert headings(lines)[:4] == ["term", "estimate", "se", "p_value"]
    (row,) = [line for line in lines if line.startswith("island=Dream (vs Biscoe)")]
    (expected,) = [r for r in cli(f"{command} --format csv").rows if r["term"] == "island=Dream"]
    assert float(row.split()[-1]) == pytest.approx(np.exp(float(expected["estimate"])), rel=1e-3)
    assert "Estimates are log odds of the class male." in lines


def test_a_table_stays_aligned_in_ascii(at_a_terminal):
    stream = io.TextIOWrapper(io.BytesIO(), "ascii")
    for command in ("classify wine.csv -m lda", "compare iris.csv -m lda -m qda"):
        lines = at_a_terminal(command)
        assert [len(legible(line, stream)) for line in lines] == list(map(len, lines))
    assert legible("≈ café", io.StringIO()) == "≈ café"
    assert legible("≈ café", stream) == "~ caf\\xe9"


@pytest.mark.parametrize(("largest", "shown"), [(1.0, "1.0000 0.5000"), (1.5, "1.500 0.500")])
def test_shares_get_four_decimals_and_larger_numbers_four_digits(largest, shown):
    text = TableView(80, None, None).render([Results.of({"x": [largest, 0.5]})])
    assert text.split()[2:4] == shown.split()


def test_a_tag_does_not_turn_input_columns_into_results(at_a_terminal):
    """Only the input's own text is shortened."""
    files = {"t": f"x,note\n1,{'a' * 200}\n2,b\n"}
    plain = at_a_terminal("parzen t.csv -c x -b 1", **files)
    tagged = at_a_terminal("parzen t.csv -c x -b 1 --tag run=7")
    assert tagged[2].split() == ["7", *plain[2].split()]
