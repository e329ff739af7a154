import errno
import random
from pathlib import Path
from unittest.mock import Mock

import pytest

from densify._cli.main import densify


@pytest.mark.parametrize(
    ("command", "status", "words"),
    [
        ("parzen iris.csv -b nan", 2, "--bandwidth"),
        ("parzen iris.csv -c species -x species", 1, "--exclude leaves out every column"),
        ("compare iris.csv -m lda,qda", 2, "give each one apart, with its own --model"),
        ("classify penguins.csv --time island", 1, "--time needs numbers or dates"),
        ("parzen iris.csv -b 1,2", 2, "2 values for 4 columns"),
        ("parzen iris.csv -b 1 --alpha 1", 2, "--alpha"),
        ("parzen iris.csv -b sj", 2, "one column"),
        ("parzen iris.csv --cdf", 2, "one column"),
        ("parzen iris.csv --loo --grid 5", 2, "fitted row"),
        ("parzen iris.csv --at 1", 2, "--at"),
        ("parzen --query -", 2, "standard input"),
        ("parzen iris.csv --wat", 2, "--wat"),
        ("parzen iris.csv --grid 1000", 1, "--grid"),
        ("parzen iris.csv --bounds 1:", 1, "line 2, column 'petal_width'"),
        ("parzen iris.csv -c petal_wdith", 1, "'petal_width'"),
        ("parzen iris.csv -c species", 1, "'setosa'"),
        ("knn-density iris.csv --by species -k 51", 1, "species 'setosa'"),
        ("parzen iris.csv --skip-rows 999", 1, "--skip-rows"),
        ("parzen iris.csv --save -", 2, "-o"),
        ("parzen iris.csv -o folder/", 1, "names no file"),
        ("parzen iris.csv -b 1e200", 2, "1e+100"),
        ("parzen iris.csv --grid 5:5:3", 2, "--grid"),
        ("parzen absent.csv", 1, "absent.csv"),
        ("knn-density iris.csv -k 150 --loo", 1, "-k"),
        ("classify iris.csv -m lda -k 3", 2, "-k"),
        ("classify iris.csv -m knn:k=2 -k 3", 2, "twice"),
        ("classify iris.csv -m forest", 2, "naive-bayes"),
        ("classify iris.csv --threshold 0.5", 2, "two classes"),
        ("classify iris.csv --costs rose=2", 2, "'rose'"),
        ("classify iris.csv --priors setosa=1", 2, "each"),
        ("classify iris.csv -c species", 2, "--target"),
        ("classify wine.csv -m logistic --degree 9", 1, "--degree"),
        ("classify iris.csv --load wine.csv", 1, "not a densify model"),
        ("compare iris.csv --folds 151", 1, "--folds"),
        ("simulate normal -n 1e12", 1, "-n"),
    ],
)
def test_one_line_names_the_fault(command, status, words, cli):
    got = cli(f"{command} -q")
    assert (got.status, got.out) == (status, "")
    assert words in got.err
    assert got.err.count("\n") == 1


VALUES = [
    "",
    "0",
    "1",
    "2",
    "3",
    "-1",
    "0.5",
    "nan",
    "1e-99",
    "1e99",
    "auto",
    "loo",
    "a",
    "b",
    "y",
    "a,b",
    "0:9",
    "0:1:3",
    "1,2",
    "p=2",
    "é",
    ":",
]
CELLS = [
    "0",
    "1",
    "2",
    "-3.5",
    "0.1",
    "1e99",
    "1e-99",
    "1760000000",
    "",
    "NA",
    "p",
    '"',
    "inf",
    "1,5",
]
# These would write or read files, call other hosts, or take all of the machine.
NOT_FUZZED = {
    "--output",
    "--save",
    "--load",
    "--figure",
    "--query",
    "--cluster",
    "--jobs",
    "--dims",
}


def random_table(rng):
    palettes = [rng.sample(CELLS[: rng.choice([5, 5, 8, 10, 14])], rng.randint(1, 5)) for _ in "ab"]
    palettes.append(rng.sample(["p", "q", "r", "1", ""], rng.randint(2, 3)))
    rows = [",".join(map(rng.choice, palettes)) for _ in range(rng.choice([1, 2, 3, 6, 12, 25]))]
    return "\n".join(["a,b,y", *rows])


def random_options(rng, command):
    arguments = []
    options = [
        o
        for o in densify.commands[command].params
        if o.opts[-1][0] == "-" and o.opts[-1] not in NOT_FUZZED
    ]
    for option in rng.sample(options, rng.randint(0, 3)):
        words = [item.value for item in option.shell_complete(None, "")]
        arguments += (
            [option.opts[-1]]
            if option.is_flag
            else [option.opts[-1], rng.choice(words * 20 + VALUES)]
        )
    return arguments


@pytest.mark.parametrize("command", ["parzen", "knn-density", "classify", "compare"])
@pytest.mark.parametrize("seed", range(3))
def test_no_table_or_option_ends_in_a_traceback(command, seed, cli):
    rng = random.Random(seed)
    for _ in range(15 if command == "compare" else 100):
        table, arguments = random_table(rng), random_options(rng, command)
        if command == "classify":
            arguments[:0] = [
                "-m",
                rng.choice(["knn", "parzen", "logistic", "lda", "qda", "naive-bayes"]),
            ]
        if rng.random() < 0.3:
            arguments += ["--query", "q.csv"]
        Path("q.csv").write_text(random_table(rng))
        got = cli(f"{command} t.csv", *arguments, t=table)
        assert got.status in (0, 1, 2), (table, arguments)
        assert got.status == 0 or "error: " in got.err


@pytest.mark.parametrize(
    ("number", "words"), [(errno.ENOMEM, "error: out of memory"), (errno.EIO, "] the disk failed")]
)
def test_an_error_of_the_system_is_named(number, words, cli, monkeypatch):
    monkeypatch.setattr(densify, "main", Mock(side_effect=OSError(number, "the disk failed")))
    got = cli("parzen iris.csv")
    assert got.status == 1 and words in got.err


def test_the_help_says_which_models_take_a_shared_option(cli):
    assert "--kernel NAME (parzen)" in " ".join(cli("classify --help").out.split())
