"""What `synthesize`, `impute` and `neighbours` do. Each imports only its own method."""

from dataclasses import dataclass

from densify._cli.flags import CommandLine
from densify._cli.run import started
from densify._data.schema import ColumnChoice
from densify._options.catalogue.general import SEED


@dataclass(frozen=True)
class SynthesisRequest:
    """The flags of `synthesize`."""

    choice: ColumnChoice
    n: int | None = None
    seed: int = SEED.default


@dataclass(frozen=True)
class ImputationRequest:
    """The flags of `impute`."""

    choice: ColumnChoice
    draw: bool = False
    mark: bool = False
    seed: int = SEED.default


def make_rows(line: CommandLine) -> None:
    """Writes synthetic rows, a batch at a time."""
    from densify._models.rows.synthesis import fit_synthetic_table

    request = line.request(SynthesisRequest)
    with started(line) as run:
        model = fit_synthetic_table(run.inputs.read(), request.choice, request.seed)
        run.outputs.emit(map(model.results, model.batches(request.n)))


def fill_rows(line: CommandLine) -> None:
    """Writes FILE, or else the query, with its missing values filled."""
    from densify._models.rows.imputation import fit_table_imputer

    request, has_query = line.request(ImputationRequest), line.given("query")
    with started(line) as run:
        table = run.inputs.read()
        model = fit_table_imputer(table, request.choice, request.draw, request.seed, has_query)
        tables = run.inputs.query_batches(model.columns.schema, table) if has_query else [table]
        run.outputs.emit(model.completed(tables, request.seed, request.mark, not has_query))


def list_neighbours(line: CommandLine) -> None:
    """Writes the neighbours of each row of FILE, or else of the query."""
    from densify._models.rows.neighbours import NeighbourChoice, fit_neighbour_table

    choice, has_query = line.request(NeighbourChoice), line.given("query")
    with started(line) as run:
        table = run.inputs.read(echo=False)
        model = fit_neighbour_table(table, line.request(ColumnChoice), choice, has_query)
        if has_query:
            queries = run.inputs.query_batches(model.schema, table, echo=False, also=[model.id])
            run.outputs.emit(model.of_queries(queries))
        else:
            run.outputs.emit(model.of_own_rows())
