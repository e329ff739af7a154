"""Runs the examples of a page, in order, in a folder that holds the sample data.

A `console` block holds commands after `$ `, each followed by what a terminal shows. An `sh` or a
`python` block is only run, and a `make` block becomes the Makefile. A comment on the line above a
block can mark it:

    <!-- not run -->          it installs or tests densify
    <!-- needs parallel -->   it is run where GNU parallel is installed
    <!-- varies -->           rounding can change its random draws, so only its header is checked
"""

import io
import math
import os
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
import tty
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from densify._cli.main import run

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
OTHERS_PAGES = {"benchmarks.md", "architecture.md"}  # Their commands are for developers.
WIDTH = 100
IN_A_SHELL = {"|", "||", "&&", "<", ">", "--cluster"}  # A cluster starts processes of its own.
STANDARD_OUTPUT = 1
END = b"\0"  # of a run's output
# Another processor rounds differently, which a fit in single precision magnifies.
RELATIVE_TOLERANCE = 0.02
LAST_DIGITS = 2

_BLOCK = re.compile(
    r"^(?:<!-- (?P<mark>not run|needs parallel|varies) -->\n)?"
    r"```(?P<language>\w+)\n(?P<text>.*?)^```$",
    re.DOTALL | re.MULTILINE,
)
_COMMAND = r"(?:.*(?:\\|&&|\|)\n)*.*\n"  # with its continuation lines
_NUMBER = re.compile(r"(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)")


@dataclass(frozen=True)
class Example:
    """A command of a `console` block, the output that the page shows, and the real one."""

    command: str
    shown: str
    printed: str
    span: tuple[int, int]  # of the shown output, in the page
    varies: bool

    @property
    def is_current(self) -> bool:
        if self.varies:
            return same_output(_header(self.shown), _header(self.printed))
        return same_output(self.shown, self.printed)


def has_examples(page: Path) -> bool:
    languages = {block["language"] for block in _BLOCK.finditer(page.read_text("utf-8"))}
    return page.name not in OTHERS_PAGES and bool(languages & {"console", "sh", "python"})


def run_page(page: Path, folder: Path) -> list[Example]:
    """Runs every block of the page in the folder. A command that fails raises an error."""
    examples = []
    names: dict[str, object] = {}
    (folder / "sample_data").symlink_to(ROOT / "sample_data")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    settings = {"COLUMNS": str(WIDTH), "NO_COLOR": "1", "PATH": path, "MAKEFLAGS": ""}
    with chdir(folder), mock.patch.dict(os.environ, settings):
        os.environ.pop("MAKELEVEL", None)
        for block in _BLOCK.finditer(page.read_text("utf-8")):
            lacks_tool = block["mark"] == "needs parallel" and not shutil.which("parallel")
            if block["mark"] == "not run" or lacks_tool:
                continue
            match block["language"]:
                case "console":
                    examples += _run_console(block)
                case "sh":
                    for command in re.findall(_COMMAND, block["text"]):
                        _output_of(command)
                case "python":
                    with redirect_stdout(io.StringIO()):
                        exec(block["text"], names)
                case "make":
                    Path("Makefile").write_text(block["text"])
    return examples


def same_output(shown: str, printed: str) -> bool:
    """Whether the words are the same and the numbers close, whatever the spacing."""
    ours, theirs = (_NUMBER.split(re.sub(r"[\s─]+", " ", own).strip()) for own in (shown, printed))
    return ours[::2] == theirs[::2] and all(map(_close, ours[1::2], theirs[1::2]))


def _close(shown: str, printed: str) -> bool:
    decimals = shown.partition(".")[2]
    slack = LAST_DIGITS * 10.0 ** -len(decimals) if decimals.isdigit() else 0.0
    return math.isclose(float(shown), float(printed), rel_tol=RELATIVE_TOLERANCE, abs_tol=slack)


def _header(output: str) -> str:
    """The line above a table's rule."""
    return output.partition("\n─")[0].rpartition("\n")[2]


def _run_console(block: re.Match[str]) -> Iterator[Example]:
    start = block.start("text")
    for found in re.finditer(rf"^\$ ({_COMMAND})((?:(?!\$ ).*\n)*)", block["text"], re.MULTILINE):
        command, shown = found.groups()
        span = (start + found.start(2), start + found.end(2))
        yield Example(command, shown, _output_of(command), span, block["mark"] == "varies")


def _output_of(command: str) -> str:
    """What a terminal shows. A plain densify command runs in this process, which is quicker."""
    words = shlex.split(command.replace("\\\n", " "), comments=True)
    if not words:
        return ""
    if words[0] == "densify" and not IN_A_SHELL & set(words):
        status, output = _run_at_a_terminal(words[1:])
    else:
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        status, output = done.returncode, done.stdout
    if status != 0:
        raise RuntimeError(f"{command.strip()} ended with status {status}:\n{output}")
    lines = [line for line in output.splitlines() if " will take " not in line]
    wrapped = [
        textwrap.fill(line, WIDTH, subsequent_indent="  ", break_on_hyphens=False) for line in lines
    ]
    return "".join(f"{line}\n" for line in wrapped)


def _run_at_a_terminal(arguments: list[str]) -> tuple[int, str]:
    """The exit status and the screen. Messages pass for a file, so that no progress is drawn."""
    screen, terminal = os.openpty()
    tty.setraw(terminal)
    messages = io.TextIOWrapper(_NoTerminal(terminal, "w"), "utf-8", write_through=True)
    kept = os.dup(STANDARD_OUTPUT)
    with messages, ThreadPoolExecutor(1) as reader:
        shown = reader.submit(_read_to_the_end, screen)
        os.dup2(terminal, STANDARD_OUTPUT)
        try:
            with redirect_stderr(messages):
                status = run(arguments)
        finally:
            os.dup2(kept, STANDARD_OUTPUT)
            os.close(kept)
            os.write(terminal, END)
    os.close(screen)
    return status, shown.result()


class _NoTerminal(io.FileIO):
    def isatty(self) -> bool:
        return False


def _read_to_the_end(screen: int) -> str:
    shown = b""
    while not shown.endswith(END):
        shown += os.read(screen, io.DEFAULT_BUFFER_SIZE)
    return shown.removesuffix(END).decode()
