"""From typed words to a request, and from an error to a message and an exit status."""

from contextlib import nullcontext
from dataclasses import dataclass
from unittest.mock import Mock

import click
import pytest

from densify._cli import flags, main
from densify._cli.flags import CommandLine
from densify._errors import DensifyError, OptionError
from densify._options.settings import Setting


@dataclass(frozen=True)
class Inner:
    seed: int = 7
    header: bool | None = None


@dataclass(frozen=True)
class Outer:
    inner: Inner
    na: tuple[str, ...] = ("usual",)
    target: str = "last"
    no_such_flag: int = 1


def test_a_request_takes_zero_and_false_but_not_an_absent_flag():
    line = CommandLine({"seed": 0, "header": False, "na": (), "target": None, "quiet": True})
    assert line.request(Outer) == Outer(Inner(0, False))
    assert (line.offers("target"), line.given("target"), line.offers("by")) == (True, False, False)


def test_the_first_of_several_clashing_flags_is_named():
    line = CommandLine({"load": "m", "by": None, "point_mass": 0, "k": 1})
    line.refuse("by", ["k"], "why")
    line.refuse("load", ["by"], "why")
    with pytest.raises(OptionError, match=r"^--load cannot be used with --point-mass: why$"):
        line.refuse("load", ["by", "point_mass", "k"], "why")


@pytest.mark.parametrize(
    ("default", "shown"),
    [
        (None, ""),
        ((), ""),
        (False, ""),
        (0, " [default: 0]"),
        (1.0, " [default: 1]"),
        (0.05, " [default: 0.05]"),
    ],
)
def test_the_help_shows_a_default_that_is_a_value(default, shown):
    assert flags.option(Setting("k", str, "K", "Help.", default)).help == f"Help.{shown}"


def parsed(command, *words):
    return main.densify.commands[command].make_context(command, list(words)).params


@pytest.mark.parametrize(
    ("flag", "following"),
    [("--log", "--by"), ("-c", "--by=g"), ("--na", "--no-header"), ("--tag", "-q")],
)
def test_a_flag_is_not_taken_for_a_value(flag, following, cli):
    got = cli(f"parzen iris.csv {flag} {following}")
    assert (got.status, got.err) == (
        2,
        f"error: {flag} needs a value, but {following} follows it. See densify parzen --help.\n",
    )


def test_words_that_only_look_like_flags():
    assert parsed("parzen", "--na", "-99", "--loo", "--quiet")["na"] == ("-99",)
    assert parsed("parzen", "--", "--log", "--by")["file"] == ("--log", "--by")


@pytest.mark.parametrize(
    ("flag", "given", "expected"),
    [
        *(("delimiter", given, "\t") for given in ("TAB", "\\t", "\t")),
        ("delimiter", "space", " "),
        ("delimiter", "comma", ","),
        ("delimiter", "semicolon", ";"),
        ("delimiter", "pipe", "|"),
        ("delimiter", "X", "X"),
        ("decimal", ".", "."),
        ("encoding", "utf-16", "utf-16"),
        ("na", " gone ", ("gone",)),
        ("tag", "run=", (("run", ""),)),
        ("precision", "1", 1),
        ("precision", "17", 17),
        ("sample", "1", 1),
        *(("figure", name, name) for name in ("a.png", "a.b.SVG", "a.pdf")),
    ],
)
def test_values_that_a_flag_takes(flag, given, expected):
    assert parsed("parzen", f"--{flag}", given)[flag] == expected


@pytest.mark.parametrize(
    ("command", "flag", "refused"),
    [
        ("parzen", "--delimiter", ["", "ab", '"', "\r", "\n"]),
        ("parzen", "--decimal", [";"]),
        ("parzen", "--encoding", ["klingon", "hex", "rot13", "undefined"]),
        ("parzen", "--skip-rows", ["-1"]),
        ("parzen", "--tag", ["run", "=1"]),
        ("parzen", "--precision", ["0", "18"]),
        ("parzen", "--sample", ["0"]),
        ("parzen", "--figure", ["a.jpg", "png", "a.png.txt"]),
        ("knn-density", "--format", ["geojson"]),
        ("simulate", "-n", ["0"]),
        ("simulate", "--dim", ["0"]),
        ("curse", "-n", ["3"]),
        ("curse", "--dims", ["1,0"]),
        ("curse", "--fraction", ["1.1"]),
    ],
)
def test_values_that_a_flag_refuses(command, flag, refused):
    for given in refused:
        with pytest.raises(OptionError, match="must be"):
            parsed(command, flag, given)


def test_completions_start_with_what_was_typed():
    name = main.densify.commands["simulate"].params[0]
    (kernel,) = (own for own in main.densify.commands["parzen"].params if own.name == "kernel")
    assert [own.value for own in name.shell_complete(None, "c")] == ["claw", "circles"]
    assert [own.value for own in kernel.shell_complete(None, "e")] == [
        "epanechnikov",
        "exponential",
    ]


def test_an_unknown_distribution_gets_the_list(cli):
    got = cli("simulate cauchy")
    assert got.status == 2
    assert got.err.startswith("error: NAME must be one of normal, uniform, gaussian, ")
    assert got.err.endswith("two-gaussians, circles, xor. See densify simulate --help.\n")


def test_the_help_lists_each_command_under_its_job(cli):
    got = cli("")
    sections = [section.splitlines() for section in got.out.split("\n\n")]
    listed = {
        job: [line.split()[0] for line in lines if line[2] != " "] for job, *lines in sections
    }
    assert (got.status, got.out) == (2, cli("-h").out)
    assert listed["Check a table:"] == ["outliers", "drift"]
    assert listed["Predict a column:"] == ["classify", "regress", "compare"]


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (DensifyError("bad rows"), 1, "bad rows"),
        (OptionError("bad flag"), 2, "bad flag"),
        (click.UsageError("No such thing."), 2, "No such thing. See densify --help."),
        (click.Abort(), 130, "interrupted"),
        (KeyboardInterrupt(), 130, "interrupted"),
        (MemoryError(), 1, "out of memory; use fewer rows or columns, or fewer --jobs"),
    ],
)
def test_an_error_becomes_a_line_and_a_status(error, status, message, cli, monkeypatch):
    monkeypatch.setattr("densify._cli.memory.memory_cap", lambda: None)
    monkeypatch.setattr(main.densify, "main", Mock(side_effect=error))
    got = cli("parzen")
    assert (got.status, got.out, got.err) == (status, "", f"error: {message}\n")


@pytest.mark.parametrize("error", [ImportError, RuntimeError, SystemError])
def test_a_library_that_fails_is_blamed_on_memory_only_under_a_cap(error, cli, monkeypatch):
    monkeypatch.setattr(main.densify, "main", Mock(side_effect=error))
    monkeypatch.setattr(main, "memory_cap", lambda: None)
    with pytest.raises(error):
        cli("parzen")
    for module in ("main", "memory"):
        monkeypatch.setattr(f"densify._cli.{module}.memory_cap", lambda: 1500 * 2**20)
    got = cli("parzen")
    assert (got.status, got.err) == (
        1,
        "error: out of memory under a limit of 1,500 MB; "
        "raise the limit (ulimit -v or -d), or use fewer rows or columns\n",
    )


def test_jobs_and_cluster_reach_those_that_share_out_the_work(cli, spy):
    workers, cluster = spy("densify._cli.run.using_workers"), spy("densify._cli.run.cluster_at")
    cluster.return_value = nullcontext()
    assert cli("parzen iris.csv -b 1 --report summary --jobs 3 --cluster local").status == 0
    workers.assert_called_once_with(3)
    cluster.assert_called_once_with("local", 3)
