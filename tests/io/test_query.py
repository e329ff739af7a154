"""A query is read in its own dialect, whatever the options say of the training file."""

import subprocess
import sys
import time

import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal

EXPECTED = multivariate_normal([1.5, 2]).pdf([[1.125, 3], [2.25, 1]])
TRAINING = {
    "": "x,y\n1.5,2\n",
    "--skip-rows 2": "7,8\n9,10\nx,y\n1.5,2\n",
    "--decimal ,": "x;y\n1,500;2\n",
    "--decimal .": "x\ty\n1.500\t2\n",
    "--delimiter ;": "x;y\n1.5;2\n",
    "--header": "x,y\n1.5,2\n",
}
QUERIES = [
    "x,y\n1.125,3\n2.25,1\n",
    "Y;X\n3;1,125\n1;2,25\n",
    "1.125,3\n2.25,1\n",
    "Run,second\nx,y\n1.125,3\n2.25,1\n",
    "# x,y\n1.125,3\n2.25,1\n",
]


@pytest.mark.parametrize("options", TRAINING)
@pytest.mark.parametrize("query", QUERIES)
def test_options_for_the_training_file_do_not_misread_the_query(options, query, cli):
    got = cli(f"parzen t.csv -b 1 --query q.csv {options}", t=TRAINING[options], q=query)
    assert_allclose(got.numbers("density"), EXPECTED)


def test_a_query_without_a_header_is_in_the_order_of_the_training_file(cli):
    got = cli("parzen t.csv -c y,x -b 1 --query q.csv", t=TRAINING[""], q="1.125,3\n2.25,1\n")
    assert_allclose(got.numbers("density"), EXPECTED)


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ("--skip-rows 2", "7,8\n9,10\nx,y\n1234,2\n"),
        ("--skip-rows 1", "1 2 3\n1234,2\n"),
        ("--decimal ,", "x;y\n1.234;2\n"),
        ("--decimal .", "x;y\n1,234;2\n"),
        ("--delimiter :", "x:y\n1234:2\n"),
        ("--header", "2019,2020\n1234,2\n"),
    ],
)
def test_options_hold_for_a_query_in_the_same_dialect(options, text, cli):
    got = cli(f"parzen t.csv -b 1 --kernel hypercube --query t.csv {options}", t=text)
    assert got.column("density") == ["1"]


def test_known_categories_show_that_a_query_has_no_header(cli):
    training = "size,colour,spam\nbig,red,spam\nsmall,blue,ham\n"
    for query in ("big,red\n", "big,red,spam\n"):
        got = cli("classify t.csv -k 1 --query q.csv", t=training, q=query)
        assert got.column("predicted") == ["spam"]


@pytest.mark.parametrize("where", [["-"], ["t.csv", "--query", "-"]])
def test_a_pause_after_the_titles_changes_nothing(where, scratch):
    (scratch / "t.csv").write_text("x,y\n1.5,2\n")
    command = [sys.executable, "-m", "densify", "parzen", "-qb1", "--kernel=hypercube", *where]
    with subprocess.Popen(command, stdin=-1, stdout=-1, text=True) as process:
        process.stdin.write("Survey 2024\nrun 2\n")
        process.stdin.flush()
        time.sleep(1)
        out, _ = process.communicate("x;y\n1,5;2\n")
    assert out == 'x,y,density,log_density\n"1,5",2,1,0\n'
