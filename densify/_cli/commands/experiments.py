"""The flags and the help of `densify simulate` and `densify curse`."""

from dataclasses import dataclass, replace

import click

from densify._cli import flags
from densify._cli.commands import shared
from densify._options import parsers
from densify._options.settings import Setting
from densify._synthetic.mixtures import MARRON_WAND

NAMES = ("normal", "uniform", *MARRON_WAND, "two-gaussians", "circles", "xor")
DEFAULT_ROWS, DEFAULT_DIMS, DEFAULT_FRACTION = 1000, (1, 2, 10, 100), 0.1
ROWS = Setting("n", parsers.whole(1), "N", "Rows to draw.", DEFAULT_ROWS)

CURSE_SETTINGS = (
    Setting(
        "dims",
        parsers.several(parsers.whole(1)),
        "D,D",
        "The dimensions to try.",
        ",".join(map(str, DEFAULT_DIMS)),
    ),
    Setting("n", parsers.whole(4), "N", "Training rows.", DEFAULT_ROWS),
    Setting(
        "fraction",
        parsers.fraction,
        "F",
        "The share of the unit cube that edge is for.",
        DEFAULT_FRACTION,
    ),
)


@dataclass(frozen=True)
class SimulateRequest:
    name: str
    n: int = DEFAULT_ROWS
    dim: int | None = None
    truth: bool = False
    seed: int = 0


@dataclass(frozen=True)
class CurseRequest:
    dims: tuple[int, ...] = DEFAULT_DIMS
    n: int = DEFAULT_ROWS
    fraction: float = DEFAULT_FRACTION
    seed: int = 0


def _names_starting(context: click.Context, argument: click.Parameter, start: str) -> list[str]:
    return [name for name in NAMES if name.startswith(start)]


@flags.command(
    "simulate",
    {
        "Data": [
            flags.option(ROWS),
            flags.option(
                Setting("dim", parsers.whole(1), "D", "Columns. [default: 1, or 2 with labels]")
            ),
            flags.switch("truth", "Add true_density, or bayes: the best possible prediction."),
        ],
        "Output": [*shared.OUTPUT, *shared.LOCAL_RUNNING],
    },
    [
        "densify simulate claw -n 2000 | densify parzen --grid 200 --plot",
        "densify simulate circles --truth | densify compare --truth bayes",
    ],
    click.Argument(["name"], shell_complete=_names_starting),
)
def simulate(given: flags.CommandLine) -> None:
    """Draw rows from a known distribution.

    NAME is a labelled set (two-gaussians, circles, xor) or a density: normal, uniform, or one of
    Marron and Wand's mixtures: gaussian, skewed_unimodal, strongly_skewed, kurtotic_unimodal,
    outlier, bimodal, separated_bimodal, skewed_bimodal, trimodal, claw, double_claw,
    asymmetric_claw, asymmetric_double_claw, smooth_comb, discrete_comb.
    """
    from densify._cli.handlers.experiments import draw

    request = given.request(SimulateRequest)
    try:
        name = parsers.choice(*NAMES)(request.name)
    except ValueError as wanted:
        raise click.UsageError(f"NAME must be {wanted}.") from None
    draw(given, replace(request, name=name))


@flags.command(
    "curse",
    {
        "Experiment": [*flags.options_for(CURSE_SETTINGS), *shared.PICTURES],
        "Output": [*shared.OUTPUT, *shared.LOCAL_RUNNING],
    },
    ["densify curse --dims 1,2,10,100 --plot"],
)
def curse(given: flags.CommandLine) -> None:
    """Watch neighbours lose their meaning as columns are added.

    edge is the side of a cube that holds the given fraction of the unit cube. contrast is the mean
    ratio of the nearest distance to the farthest. The errors are on two-gaussians, where only the
    first column tells the classes apart. learned_error is that of knn with --scale learned.
    """
    from densify._cli.handlers.experiments import measure

    measure(given, given.request(CurseRequest))
