import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

from densify import _limits
from densify._cli.commands.experiments import NAMES
from densify._synthetic.mixtures import MARRON_WAND
from densify._synthetic.simulation import LABELLED, mixture_density, simulate


def test_the_command_names_every_set():
    assert set(NAMES) == {"normal", "uniform", *MARRON_WAND, *LABELLED}


@pytest.mark.parametrize("name", MARRON_WAND)
def test_draws_follow_their_true_density(name, cli):
    grid = np.linspace(-8, 8, 20_001)
    cdf = integrate.cumulative_trapezoid(mixture_density(name, grid), grid, initial=0)
    assert cdf[-1] == pytest.approx(1)
    assert (
        stats.kstest(
            cli(f"simulate {name} -n 3000").numbers("x1"), lambda x: np.interp(x, grid, cdf)
        ).pvalue
        > 1e-3
    )


def test_columns_are_independent(cli):
    got = cli("simulate normal --dim 2 -n 5 --truth")
    assert_allclose(
        got.numbers("true_density"),
        stats.norm.pdf(got.numbers("x1")) * stats.norm.pdf(got.numbers("x2")),
    )


_FLIP = stats.norm.sf(1 / 0.6)


@pytest.mark.parametrize(
    ("name", "error"),
    [
        ("two-gaussians", stats.norm.sf(1)),
        ("circles", stats.norm.sf(2)),
        ("xor", 2 * _FLIP * (1 - _FLIP)),
    ],
)
def test_bayes_errors(name, error, cli):
    got = cli(f"simulate {name} -n 20000 --dim 3 --truth")
    assert np.mean(np.array(got.column("label")) != got.column("bayes")) == pytest.approx(
        error, abs=0.008
    )


def test_the_curse(cli):
    got = cli("curse --dims 1,100 -n 600 --fraction 0.01")
    assert_allclose(got.numbers("edge"), [0.01, 0.01**0.01])
    assert_allclose(got.numbers("bayes_error"), stats.norm.sf(1))
    assert got.numbers("contrast")[0] < 0.01 < 0.6 < got.numbers("contrast")[1]
    assert got.numbers("knn_error")[1] > got.numbers("lda_error")[1] + 0.05
    assert_allclose(got.numbers("learned_error"), stats.norm.sf(1), atol=0.03)
    assert got.names[-2:] == ["bayes_error", "learned_error"]


def test_contrast_on_a_line(cli):
    # The nearest of n is 1/(2n) away, and the mean of 1/farthest is 2 log 2.
    got = cli("curse --dims 1 -n 200")
    assert got.numbers("contrast")[0] == pytest.approx(np.log(2) / 200, rel=0.3)


def test_labelled_sets_have_two_columns_and_even_classes(cli):
    got = cli("simulate xor -n 10")
    assert got.names == ["x1", "x2", "label"]
    assert sorted(got.column("label")) == ["a"] * 5 + ["b"] * 5
    assert "2 or more" in cli("simulate circles --dim 1").err
    assert cli("simulate uniform -n 3 --truth").column("true_density") == ["1"] * 3


_RATIOS = (2 / 3) ** np.arange(8)


@pytest.mark.parametrize(
    ("name", "mean", "second_moment"),
    [
        ("gaussian", 0, 1),
        ("skewed_unimodal", 3 / 4, 1 / 5 + 5 / 36 + 3 / 5 * (169 / 144 + 25 / 81)),
        ("strongly_skewed", 3 * _RATIOS.mean() - 3, np.mean(10 * _RATIOS**2 - 18 * _RATIOS + 9)),
        ("kurtotic_unimodal", 0, 0.67),
        ("outlier", 0, 0.109),
        ("bimodal", 0, 13 / 9),
        ("separated_bimodal", 0, 2.5),
        ("skewed_bimodal", 3 / 8, 3 / 4 + 85 / 144),
        ("trimodal", 0, 1.62625),
        ("claw", 0, 0.755),
        ("double_claw", 0, 0.98 * 13 / 9 + (7 + 7e-4) / 350),
        ("asymmetric_claw", -10.25 / 31, 0.5 + (24.875 + 0.01 * 146.28125) / 31),
        ("asymmetric_double_claw", 0.06, 0.92 * 13 / 9 + (3.5003 + 7 * 3.5147) / 300),
        ("discrete_comb", 0, 2 / 7 * 327 / 49 + 1 / 21 * (980 / 49 + 3 / 441)),
    ],
)
def test_mixtures_have_the_moments_of_their_published_parameters(name, mean, second_moment):
    grid = np.linspace(-12, 12, 20_001)
    moments = integrate.trapezoid(mixture_density(name, grid) * [grid, grid**2], grid)
    assert_allclose(moments, [mean, second_moment], atol=1e-9)


def test_one_row_can_be_drawn_but_not_none(cli):
    assert len(cli("simulate normal -n 1").rows) == 1
    assert cli("simulate normal -n 0").status == 2


def test_the_smooth_comb_halves_its_teeth():
    weights, means, spreads = np.array(MARRON_WAND["smooth_comb"]).T
    assert_allclose(63 * np.array([weights, spreads]), [[32, 16, 8, 4, 2, 1]] * 2)
    assert_allclose(21 * means, [-31, 17, 41, 53, 59, 62])


@pytest.mark.parametrize(
    ("arguments", "names"),
    [
        ("uniform", ["x1"]),
        ("claw --dim 2", ["x1", "x2"]),
        ("uniform --dim 2 --truth", ["x1", "x2", "true_density"]),
        ("two-gaussians --dim 1 --truth", ["x1", "label", "bayes"]),
    ],
)
def test_the_truth_is_given_only_if_it_is_asked_for(arguments, names, cli):
    assert cli(f"simulate {arguments} -n 3").names == names


def test_coordinates_are_written_in_full_whatever_the_precision(cli):
    assert cli("simulate normal -n 3 --precision 2").out == cli("simulate normal -n 3").out


def test_each_column_draws_its_own_component():
    got = simulate("separated_bimodal", 2000, 2, truth=False, seed=0)
    assert abs(np.corrcoef(got["x1"], got["x2"])[0, 1]) < 0.1


@pytest.mark.parametrize(
    ("name", "measure", "means"),
    [
        ("two-gaussians", lambda x1, x2: x1, [-1, 1]),
        ("circles", np.hypot, [1, 2]),
        ("xor", np.multiply, [1, -1]),
        ("xor", np.add, [0, 0]),
    ],
)
def test_each_class_lies_in_its_place_and_further_columns_are_noise(name, measure, means):
    got = simulate(name, 20_000, 3, truth=False, seed=0)
    values = measure(got["x1"], got["x2"])
    assert_allclose([values[got["label"] == label].mean() for label in "ab"], means, atol=0.08)
    assert stats.kstest(got["x3"], "norm").pvalue > 1e-3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-n 1 --dim 6", "6 columns are past the limit of 5; lower --dim"),
        ("-n 7 --dim 3", "21 simulated values are past the limit of 20; lower -n or the dimension"),
    ],
)
def test_too_many_columns_or_values_are_refused(arguments, message, cli, monkeypatch):
    monkeypatch.setattr(_limits, "COLUMNS", 5)
    monkeypatch.setattr(_limits, "GENERATED_CELLS", 20)
    assert message in cli(f"simulate normal {arguments}").err


def test_a_row_of_the_curse_depends_on_the_seed_but_not_on_the_other_rows(cli):
    both = cli("curse --dims 2,30 -n 20 --seed 1")
    assert both.column("dim") == ["2", "30"] and "warning" not in both.err
    alone, other = (cli(f"curse --dims 2 -n 20 --seed {seed}").rows for seed in (1, 2))
    assert both.rows[:1] == alone != other
