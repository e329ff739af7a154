"""The flags that commands share do the same in each of them."""

import json
from pathlib import Path
from unittest.mock import Mock

import pandas as pd
import pytest

from densify._cli.main import densify

# A quick run of each command. FILE stands for its input.
RUNS = {
    "parzen": "FILE -c x1 -b 1 --at 2",
    "knn-density": "FILE -c x1 -k 3 --at 2",
    "outliers": "FILE -c x1 --rate 0.2",
    "drift": "FILE FILE -c x1",
    "classify": "FILE -c x1 -m lda --report metrics",
    "regress": "FILE -c x1 -t x2 -m linear --report metrics",
    "compare": "FILE -c x1 -m lda",
    "synthesize": "FILE -c x1",
    "impute": "FILE -c x1",
    "neighbours": "FILE -c x1 -k 1",
    "simulate": "normal -n 3",
    "curse": "--dims 2 -n 8",
}


def having(flag):
    commands = densify.commands.items()
    return [name for name, own in commands if flag in (option.name for option in own.params)]


def line(command, file="t.csv"):
    return f"{command} {RUNS[command].replace('FILE', file)}"


@pytest.fixture(autouse=True)
def table(scratch, rng):
    """Its names are those of a file with no header. Three decimals could be thousands."""
    numbers = (rng.integers(100, 900, (20, 2)) * 10 + 1) / 1000
    made = pd.DataFrame(numbers, columns=["x1", "x2"]).assign(x3=["é", "b"] * 10)
    made.loc[3, "x1"] = None
    made.to_csv("t.csv", index=False)
    return made


@pytest.mark.parametrize("command", having("delimiter"))
def test_an_odd_file_is_read_as_the_flags_describe_it(command, table, cli):
    text = table.to_csv(index=False, header=False, sep="!", decimal=",", na_rep="gone")
    Path("odd.csv").write_text(f"made!on!Monday\n{text}", "cp850")
    reading = "--delimiter ! --decimal , --skip-rows 1 --no-header --encoding cp850 --na gone"
    got, expected = cli(f"{line(command, 'odd.csv')} {reading}"), cli(line(command))
    assert (got.status, got.names) == (0, expected.names), got.err
    for name in got.names:
        cells = [cell.replace(",", ".").replace("gone", "") for cell in got.column(name)]
        assert cells == [cell.replace(",", ".") for cell in expected.column(name)]


@pytest.mark.parametrize("command", having("sheet"))
def test_the_named_sheet_is_read(command, table, cli):
    with pd.ExcelWriter("t.xlsx") as workbook:
        table[["x3"]].to_excel(workbook, sheet_name="cover", index=False)
        table.to_excel(workbook, sheet_name="rows", index=False)
    assert cli(f"{line(command, 't.xlsx')} --sheet rows").rows == cli(line(command)).rows


@pytest.mark.parametrize("command", densify.commands)
def test_the_table_is_written_as_the_flags_say(command, cli, monkeypatch):
    plain = cli(line(command))
    monkeypatch.setattr("densify._core.workers.usable_cores", Mock(side_effect=AssertionError))
    got = cli(f"{line(command)} -o out --format jsonl --tag run=a=b --jobs 3 -q")
    assert (got.status, got.out) == (0, "")
    assert all(said.startswith("warning") for said in got.err.splitlines())
    records = list(map(json.loads, Path("out").read_text().splitlines()))
    assert [list(own) for own in records] == [["run", *plain.names]] * len(plain.rows)
    assert {own["run"] for own in records} == {"a=b"}
    assert cli(f"{line(command)} --spreadsheet --jobs 1").out.startswith("\ufeff")


@pytest.mark.parametrize(
    ("command", "column"),
    [
        ("parzen", "density"),
        ("knn-density", "density"),
        ("outliers", "score"),
        ("classify", "log_loss"),
        ("regress", "rmse"),
        ("compare", "log_loss"),
        ("neighbours", "distance"),
        ("curse", "edge"),
    ],
)
def test_computed_numbers_have_the_digits_that_are_asked_for(command, column, cli):
    expected = [float(f"{value:.2g}") for value in cli(line(command)).numbers(column)]
    got = cli(f"{line(command)} --precision 2").numbers(column)
    assert got == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("command", having("plot"))
def test_both_pictures_have_the_users_words(command, cli, monkeypatch):
    render = Mock(return_value=b"drawn")
    monkeypatch.setattr("densify._display.figure.page.render", render)
    got = cli(f"{line(command)} --plot --figure f.SVG --title TOP --xlabel ACROSS --ylabel UP")
    assert all(word in got.err for word in ("TOP", "ACROSS", "↑ UP"))
    ((chart,), file_format, _) = render.call_args.args
    assert (chart.title, file_format, Path("f.SVG").read_bytes()) == ("TOP", "svg", b"drawn")
