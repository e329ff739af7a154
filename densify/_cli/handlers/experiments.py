"""What `simulate` and `curse` do."""

from densify._cli.commands.experiments import CurseRequest, SimulateRequest
from densify._cli.flags import CommandLine
from densify._cli.run import started
from densify._synthetic.curse import curse
from densify._synthetic.simulation import simulate


def draw(line: CommandLine, request: SimulateRequest) -> None:
    """Writes rows from the named distribution."""
    with started(line) as run:
        rows = simulate(request.name, request.n, request.dim, request.truth, request.seed)
        run.outputs.emit([rows])


def measure(line: CommandLine, request: CurseRequest) -> None:
    """Runs the experiment in each dimension."""
    with started(line) as run:
        table = curse(request.dims, request.n, request.fraction, request.seed)
        run.outputs.emit([table])
        if run.pictures.wanted:
            from densify._display.charts.comparison import curse_charts

            run.pictures.draw(curse_charts(table))
