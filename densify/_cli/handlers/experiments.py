"""What `simulate` and `curse` do."""

from collections.abc import Sequence

from densify._cli.flags import CommandLine
from densify._cli.run import started
from densify._options.catalogue.general import SEED
from densify._synthetic.curse import curse
from densify._synthetic.simulation import simulate


def draw(flags: CommandLine, name: str, rows: int) -> None:
    """Writes rows from the named distribution."""
    with started(flags) as run:
        run.outputs.emit(
            [simulate(name, rows, flags["dim"], flags.given("truth"), flags.value(SEED))]
        )


def measure(flags: CommandLine, dims: Sequence[int], n: int, fraction: float) -> None:
    """Runs the experiment in each dimension."""
    with started(flags) as run:
        table = curse(dims, n, fraction, flags.value(SEED))
        run.outputs.emit([table])
        if run.pictures.wanted:
            from densify._display.charts.comparison import curse_charts

            run.pictures.draw(curse_charts(table))
