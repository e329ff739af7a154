"""Which files and columns each command asks the readers for, and how it loads a model."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from densify._cli import inputs
from densify._cli.flags import CommandLine
from densify._cli.inputs import Inputs
from densify._core.tasks import run_task, using_cluster
from densify._io.request import Expected, Needed, ReadOptions, Request

TABLE = "a,b,k,y\n1,2,u,p\n2,1,v,p\n3,5,u,p\n2,3,v,p\n6,4,u,q\n7,8,v,q\n9,6,u,q\n8,9,v,q\n"
LDA, LINEAR = "classify t.csv -c a -m lda", "regress t.csv -c a -t b -m linear"
PARZEN = "parzen t.csv -c a -b 1"


@pytest.fixture(autouse=True)
def table(scratch):
    for name in ("t.csv", "q.csv"):
        Path(name).write_text(TABLE)


def inputs_of(**flags):
    return Inputs.of(CommandLine(flags))


@pytest.mark.parametrize(
    ("flags", "needed"),
    [
        ({}, Needed()),
        ({"columns": ("a",), "exclude": ("b",)}, Needed(("a",), ("b",))),
        ({"columns": ("a",), "geo": ("lon", "lat")}, Needed(("lon", "lat"))),
        ({"id": "i", "across": "d", "categorical": ("k",)}, Needed(labels=("i", "d", "k"))),
        ({"target": "y", "weights": "w"}, Needed(labels=("w", "y"))),
        ({"target": None}, Needed(last_labels=1)),
        ({"target": None, "density": True}, Needed()),
        ({"group": None}, Needed(subjects=True)),
        # The target may stand before the three columns that have other roles.
        (
            {"target": None, "weights": "w", "group": "g,h", "categorical": ("k",)},
            Needed(labels=("w", "g,h", "k"), last_labels=4, subjects=True),
        ),
    ],
)
def test_the_columns_that_flags_call_for(flags, needed):
    assert inputs_of(**flags).needed == needed


@pytest.mark.parametrize(
    ("flags", "only_file"),
    [
        ({"file": ("t.csv",)}, True),
        ({"file": ("t.csv", "q.csv")}, False),
        ({"file": ("t.csv",), "query": "q.csv"}, False),
        ({"file": ("t.csv",), "query": "q.csv", "load": "m"}, True),
    ],
)
def test_a_reader_is_told_if_the_options_can_be_for_no_other_file(flags, only_file, spy):
    read = spy("densify._cli.inputs.read_table")
    inputs_of(**flags, delimiter=",", columns=("a",)).read(echo=False)
    request = Request(ReadOptions(","), needed=Needed(("a",)), only_file=only_file)
    read.assert_called_once_with(flags["file"], request)


@pytest.mark.parametrize("unit", ["batches", "parts"])
def test_a_query_is_read_as_the_training_rows_were(unit, spy):
    read = spy(f"densify._cli.inputs.read_{unit}")
    features = [SimpleNamespace(levels=own) for own in (("u", "v"), None, ("w",))]
    schema = SimpleNamespace(
        na=("old",), features=features, columns=["a", "k"], layout=("a", "b", "k")
    )
    options, levels = ReadOptions(na=("new", "old")), frozenset("uvw")

    fitted = inputs_of(file=("t.csv",), query="q.csv", na=("new",), weights="b")
    training = fitted.read()
    getattr(fitted, f"query_{unit}")(schema, training, echo=False, also=[None, "y"])
    expected = Expected(schema.layout, levels, training.origin)
    needed = Needed(("a", "k"), labels=("b", "y"))
    read.assert_called_with(("q.csv",), Request(options, expected, needed))

    getattr(inputs_of(file=("t.csv",), load="m", na=("new",)), f"query_{unit}")(schema, None)
    expected = Expected(schema.layout, levels, None)
    read.assert_called_with(("t.csv",), Request(options, expected, only_file=True))


@pytest.mark.parametrize(
    ("command", "reads_all"),
    [
        (PARZEN, True),
        (f"{PARZEN} --report clusters", True),
        *(
            (f"{PARZEN} {flag}", False)
            for flag in ("--query q.csv", "--at 1", "--grid 2", "--sample 1", "--report summary")
        ),
        ("outliers t.csv -c a", True),
        ("outliers t.csv -c a --query q.csv", False),
        ("outliers t.csv -c a --report summary", False),
        (f"{LDA} --folds 2", True),
        (f"{LDA} --query q.csv", False),
        (f"{LDA} --report summary", False),
        (f"{LDA} --save m", False),
        ("compare t.csv -c a -m lda --folds 2", False),
        ("drift iris.csv -c petal_width --across species", False),
        ("neighbours t.csv -c a", False),
        ("impute t.csv -c a", True),
    ],
)
def test_all_columns_are_read_only_if_they_are_written_back(command, reads_all, cli, spy):
    read = spy("densify._cli.inputs.read_table")
    assert cli(command).status == 0
    assert (read.call_args.args[1].needed is None) == reads_all


@pytest.mark.parametrize(
    ("command", "labels"),
    [
        (PARZEN, None),
        (LDA, None),
        ("impute t.csv -c a", None),
        ("outliers t.csv -c a --by k", None),
        (f"{LDA} --report metrics", {"y"}),
        ("compare t.csv -c a -m lda", {"y"}),
        ("compare t.csv -c a -t B -m linear --regress", {"B", "b"}),
        ("compare t.csv -c a -m parzen:b=1 --density", set()),
        ("neighbours t.csv -c a --id Y", {"Y", "y"}),
    ],
)
def test_what_is_read_of_a_query(command, labels, cli, spy):
    read = spy("densify._cli.inputs.read_batches")
    assert cli(f"{command} --query q.csv").status == 0
    paths, request = read.call_args.args
    assert (paths, request.expected.training.name) == (("q.csv",), "t.csv")
    assert (request.needed and set(request.needed.labels)) == labels


@pytest.mark.parametrize("command", [PARZEN, LDA, LINEAR, "outliers t.csv -c a"])
def test_only_a_cluster_is_left_to_read_the_parts_of_a_query(command, cli, spy):
    def stream(function, shared, tasks):
        return (run_task(function, shared, task) for task in tasks)

    read = spy("densify._cli.inputs.read_parts")
    expected = cli(f"{command} --query q.csv").rows
    read.assert_not_called()
    with using_cluster(SimpleNamespace(workers=1, stream=stream)):
        assert cli(f"{command} --query q.csv").rows == expected
    read.assert_called_once()


def test_drift_reads_the_needed_columns_of_both_tables(cli, spy):
    read = spy("densify._cli.handlers.drift.read_table")
    assert (
        cli(
            "drift t.csv q.csv -c a --na gone", t=TABLE + "5,5,u,p\n" * 2, q=TABLE + "4,4,u,p\n" * 2
        ).status
        == 0
    )
    (old, first), (new, second) = (call.args for call in read.call_args_list)
    options, needed = ReadOptions(na=("gone",)), Needed(("a",), subjects=True)
    assert (old, new, first) == (("t.csv",), ("q.csv",), Request(options, None, needed))
    assert (second.options, second.needed) == (options, needed)
    assert (second.expected.names, second.expected.training.name) == (tuple("abky"), "t.csv")


@pytest.mark.parametrize("flags", [{"file": ("t.csv",)}, {"load": "m"}])
def test_the_query_may_be_piped_if_nothing_else_is(flags):
    assert inputs_of(**flags, query="-").query == "-"


def test_standard_input_may_be_one_of_several_files():
    assert inputs_of(file=("t.csv", "-"), query="q.csv").files == ("t.csv", "-")


def test_a_query_that_is_not_there_fails_before_the_fit(cli):
    got = cli(f"{PARZEN} --query absent.csv")
    assert got.status == 1
    assert got.err == "error: cannot read absent.csv: No such file or directory\n"


def test_a_terminal_is_not_waited_on_for_rows(cli, monkeypatch):
    monkeypatch.setattr("os.isatty", lambda descriptor: descriptor == 0)
    for command in ("parzen", "drift"):
        got = cli(command)
        assert (got.status, got.out) == (2, cli(f"{command} --help").out)
    assert len(cli(PARZEN).rows) == 8


def test_on_windows_a_pattern_is_a_name_if_it_is_one_or_matches_none(cli, monkeypatch):
    monkeypatch.setattr(inputs, "ON_WINDOWS", True)
    assert inputs_of(file=("[qt].csv",)).files == ("q.csv", "t.csv")
    Path("[qt].csv").touch()
    assert inputs_of(file=("[qt].csv",)).files == ("[qt].csv",)
    assert "cannot read z*.csv" in cli("parzen z*.csv").err


def test_a_model_for_another_command_is_refused(cli):
    cli(f"{PARZEN} --save m")
    got = cli("knn-density --load m t.csv")
    assert (got.status, got.err) == (1, "error: m is a model for densify parzen, not knn-density\n")


def test_a_loaded_model_keeps_its_rule_for_missing_values_unless_another_is_given(cli):
    cli(f"{LDA} --missing error --save m", q="a,b\n,1\n")
    assert cli("classify --load m q.csv").status == 1
    assert cli("classify --load m q.csv --missing drop").column("predicted") == [""]
    assert cli("classify --load m q.csv --missing impute").column("predicted") != [""]


def test_a_loaded_density_can_impute_only_if_it_was_fitted_to(cli):
    cli(f"{PARZEN} --save m", q="a,b\n,1\n")
    got = cli("parzen --load m q.csv --missing impute")
    assert got.status == 2
    assert got.err == "error: this model holds no medians; fit it with --missing impute\n"
    assert cli("parzen --load m q.csv --missing drop").column("density") == [""]
    at_median = cli(f"{PARZEN} --missing impute --save m --at 4.5").column("density")
    assert cli("parzen --load m q.csv --missing impute").column("density") == at_median
