"""The density commands' ways of choosing rows, and their options in combination."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from densify._options.catalogue.general import KERNEL_NAMES
from tests.reference import log_parzen


def test_a_grid_runs_its_last_axis_fastest(cli):
    got = cli("parzen t.csv -b 1 --grid 0:0.3:4,5:6:2", t="a,b\n0,5\n")
    assert got.column("a") == ["0", "0", "0.1", "0.1", "0.2", "0.2", "0.3", "0.3"]
    assert got.column("b") == ["5", "6"] * 4


@pytest.mark.parametrize("kernel", KERNEL_NAMES)
def test_groups_share_a_default_grid_that_holds_their_mass(kernel, cli):
    got = cli(
        f"parzen iris.csv -c petal_width --by species --grid 2000 --kernel {kernel} "
        "--adaptive --bounds 0: --weights sepal_width"
    )
    grids, densities = (got.numbers(name).reshape(3, -1) for name in ("petal_width", "density"))
    assert got.names[0] == "species"
    assert np.all(grids == grids[0])
    assert_allclose(np.trapezoid(densities, grids), 1, atol=0.01)


def test_least_likely_rows_within_their_own_group(cli):
    iris, expected = pd.read_csv("iris.csv"), []
    for _, group in iris.groupby("species"):
        x = group[["sepal_length"]].to_numpy()
        expected += list(
            log_parzen(x, x, 0.2, weights=group.petal_width.to_numpy(), left_out=np.arange(50))
        )
    got = cli(
        "parzen iris.csv -c sepal_length -b 0.2 --by species --weights petal_width --loo --lowest 4"
    )
    assert_allclose(got.numbers("log_density"), sorted(expected)[:4])


def test_a_query_names_its_group_or_meets_them_all(cli):
    command = "knn-density iris.csv -c petal_width -k 40 --by species --query q.csv"
    every = cli(command, q="petal_width\n1\n")
    assert every.column("species") == ["setosa", "versicolor", "virginica"]
    own = cli(command, q="petal_width,species\n1,virginica\n1,rose\n")
    assert (own.column("density"), "'rose'" in own.err) == ([every.column("density")[2], ""], True)


@pytest.mark.parametrize(
    ("schedule", "h", "warns"), [("edge", 4 / 150**0.5, True), ("volume", 4 / 150**0.125, False)]
)
def test_schedules(schedule, h, warns, cli):
    got = cli(f"parzen iris.csv --alpha 4 --schedule {schedule} --report summary -q")
    assert_allclose(got.numbers("bandwidth"), [h] * 4)
    assert ("--schedule volume" in got.err) == warns


def test_k_is_alpha_root_n(cli):
    assert cli("knn-density iris.csv --alpha 2 --report summary").column("k") == ["24"] * 4
    assert cli("knn-density iris.csv --alpha 0.001 --report summary").column("k") == ["1"] * 4


def test_draws_follow_the_seed_and_the_tilt(cli):
    command = (
        "parzen iris.csv -c petal_length,petal_width -b scott --covariance full --sample 20000"
    )
    got = cli(command)
    x = pd.read_csv("iris.csv")[["petal_length", "petal_width"]].to_numpy()
    expected = np.cov(x.T, ddof=0) + np.cov(x.T) * 150 ** (-1 / 3)
    assert_allclose(
        np.cov(got.numbers("petal_length"), got.numbers("petal_width")), expected, rtol=0.04
    )
    assert cli(command).out == got.out != cli(f"{command} --seed 1").out


def test_draws_are_written_in_full_whatever_the_precision(cli):
    command = "parzen iris.csv -c petal_length --sample 5 --precision"
    assert cli(f"{command} 2").out == cli(f"{command} 17").out
