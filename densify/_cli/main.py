"""The `densify` command, and the one boundary at which errors become messages."""

import errno
import gc
import io
import os
import sys
from pathlib import Path

import click

from densify import __version__
from densify._cli.commands.compare import compare
from densify._cli.commands.densities import knn_density, parzen
from densify._cli.commands.drift import drift
from densify._cli.commands.experiments import curse, simulate
from densify._cli.commands.outliers import outliers
from densify._cli.commands.rows import impute, neighbours, synthesize
from densify._cli.commands.supervised import classify, regress
from densify._cli.memory import guard_memory, out_of_memory
from densify._cli.signals import stop_promptly
from densify._errors import DensifyError, OptionError
from densify._machine import memory_cap
from densify._setting_names import naming_flags

FAILED, WRONG_USAGE, INTERRUPTED = 1, 2, 130
OBJECTS_BETWEEN_COLLECTIONS = 200_000
OTHER_SPELLINGS = {"neighbors": "neighbours"}
COMMANDS_BY_JOB = {
    "Estimate a density": [parzen, knn_density],
    "Check a table": [outliers, drift],
    "Predict a column": [classify, regress, compare],
    "Make, mend and match rows": [synthesize, impute, neighbours],
    "Teach and experiment": [simulate, curse],
}
SUMMARY_WIDTH = 80  # of a command's line in the help


class _Group(click.Group):
    """Its help lists the commands by job."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return super().get_command(ctx, OTHER_SPELLINGS.get(cmd_name, cmd_name))

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for job, commands in COMMANDS_BY_JOB.items():
            with formatter.section(job):
                formatter.write_dl(
                    [
                        (str(own.name).ljust(width), own.get_short_help_str(SUMMARY_WIDTH))
                        for own in commands
                    ]
                )


@click.group(
    cls=_Group,
    commands=[command for commands in COMMANDS_BY_JOB.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="""\b
Examples:
  densify parzen penguins.csv -c flipper_length_mm --grid 200 --plot
  densify outliers penguins.csv --flagged
  densify drift january.csv february.csv --check
  densify compare penguins.csv -t species --save best.npz
  densify regress sales.csv -t price --query listings.csv

\b
Shell completion (or zsh_source, fish_source):
  eval "$(_DENSIFY_COMPLETE=bash_source densify)"
""",
)
@click.version_option(__version__, message="densify %(version)s")
def densify() -> None:
    """Kernel density estimation, outlier detection, classification and regression on CSV files.

    FILE may also be Parquet, JSON Lines or an Excel workbook. Results are a table at a terminal,
    and CSV in a pipe. `densify COMMAND --help` lists a command's options.
    """


def run(arguments: list[str] | None = None) -> int:
    """Runs a command line, and returns its exit status."""
    try:
        with naming_flags():
            # On Windows click would take the * of `--na *` for a pattern of file names.
            status = densify.main(
                arguments, "densify", standalone_mode=False, windows_expand_args=False
            )
        return int(status or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
        return WRONG_USAGE
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "densify"
        return _fail(f"{error.format_message()} See {command} --help.", WRONG_USAGE)
    except (click.Abort, KeyboardInterrupt):
        return _fail("interrupted", INTERRUPTED)
    except DensifyError as error:
        return _fail(str(error), WRONG_USAGE if isinstance(error, OptionError) else FAILED)
    except MemoryError:
        return _fail(out_of_memory(), FAILED)
    except OSError as error:
        return _fail(out_of_memory() if error.errno == errno.ENOMEM else str(error), FAILED)
    except (ImportError, RuntimeError, SystemError):
        # Under a cap, these are how a library fails to load and a thread fails to start.
        if memory_cap() is None:
            raise
        return _fail(out_of_memory(), FAILED)


def main() -> None:
    """The process: its environment, its streams and its signals, and then the run."""
    # Workers hold BLAS to one thread anyway, and its idle threads slow the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Where standard error is closed, an output file must not inherit its descriptor.
    sys.stderr = sys.stderr or Path(os.devnull).open("w")  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # The help must print in any encoding.
    guard_memory()
    stop_promptly()
    # A run makes few cycles, and looking for them among the imports and at exit slows a short one.
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    status = run()
    gc.freeze()
    sys.exit(status)


def _fail(message: str, status: int) -> int:
    from densify._display.messages import say

    say(message, "error")
    return status
