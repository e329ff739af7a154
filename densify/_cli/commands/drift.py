"""The flags and the help of `densify drift`."""

from densify._cli import flags
from densify._cli.commands import shared


@flags.command("drift", {"Reading": shared.READING}, ["densify drift FILE"], shared.FILE)
def drift(given: flags.CommandLine) -> None:
    """Say whether two tables come from one population, and how they differ."""
    raise NotImplementedError
