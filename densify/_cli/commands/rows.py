"""The flags and the help of `densify synthesize`, `impute` and `neighbours`."""

from densify._cli import flags
from densify._cli.commands import shared
from densify._options.catalogue import rows as catalogue

_FILES = {"Reading": shared.READING, "Output": [*shared.OUTPUT, *shared.LOCAL_RUNNING]}


@flags.command(
    "synthesize",
    {
        "Rows": [flags.option(catalogue.ROWS)],
        "Columns": flags.options_for(catalogue.SYNTHESIS_COLUMNS),
        **_FILES,
    },
    [
        "densify synthesize penguins.csv",
        "densify synthesize patients.csv -n 5000 --seed 2 -o shareable.csv",
    ],
    shared.FILE,
)
def synthesize(line: flags.CommandLine) -> None:
    """Make synthetic rows that can stand in for the real ones.

    Columns keep their types, levels, rounding, limits, missing values and relations. Identifiers
    and free text are left out. No row copies a real one that occurs just once, unless the table
    has too few combinations to avoid it; the last notice gives the count.

    This is no guarantee of privacy. Single values may be real ones, even the rarest and the most
    extreme, and a new row may be much like a real one.
    """
    from densify._cli.handlers.rows import make_rows

    make_rows(line)


@flags.command(
    "impute",
    {
        "Filling": [
            flags.path("--query", help="Fill the rows of this file, learning only from FILE."),
            *flags.options_for([catalogue.DRAW, catalogue.MARK]),
        ],
        "Columns": flags.options_for(catalogue.IMPUTATION_COLUMNS),
        **_FILES,
    },
    [
        "densify impute penguins.csv --mark",
        "densify impute train.csv --query test.csv -o complete.csv",
        "densify impute survey.csv --draw --seed 2",
    ],
    shared.FILE,
)
def impute(line: flags.CommandLine) -> None:
    """Fill each missing value from the rest of its row.

    A number or a date gets its conditional mean, rounded as its column is, and a category its
    likeliest level. Every other cell stays as it was typed.
    """
    from densify._cli.handlers.rows import fill_rows

    fill_rows(line)


@flags.command(
    "neighbours",
    {
        "Search": [
            flags.path("--query", help="List the rows of FILE nearest to each row of this file."),
            *flags.options_for(catalogue.NEIGHBOUR_SETTINGS),
        ],
        "Columns": flags.options_for(catalogue.NEIGHBOUR_COLUMNS),
        **_FILES,
    },
    [
        "densify neighbours penguins.csv -k 3",
        "densify neighbours songs.parquet -c embedding --distance cosine --id title",
    ],
    shared.FILE,
)
def neighbours(line: flags.CommandLine) -> None:
    """List each row's nearest other rows, with their distances.

    The search is exact, in the distance of classify -m knn, over numbers, categories and columns
    of vectors. The result has the columns row, rank, neighbour and distance.
    """
    from densify._cli.handlers.rows import list_neighbours

    list_neighbours(line)
