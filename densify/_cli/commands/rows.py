"""The flags and the help of `densify synthesize`, `impute` and `neighbours`."""

from densify._cli import flags
from densify._cli.commands import shared


@flags.command("synthesize", {"Reading": shared.READING}, ["densify synthesize FILE"], shared.FILE)
def synthesize(given: flags.CommandLine) -> None:
    """Make new rows that can stand in for the real ones."""
    raise NotImplementedError


@flags.command("impute", {"Reading": shared.READING}, ["densify impute FILE"], shared.FILE)
def impute(given: flags.CommandLine) -> None:
    """Fill each missing value from the rest of its row."""
    raise NotImplementedError


@flags.command("neighbours", {"Reading": shared.READING}, ["densify neighbours FILE"], shared.FILE)
def neighbours(given: flags.CommandLine) -> None:
    """List the nearest rows to each row."""
    raise NotImplementedError
