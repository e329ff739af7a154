"""Writes the reference pages from the code: the flags, the Python names and the stored records."""

import inspect
import re
import textwrap
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click

import densify
import densify.sklearn
from densify._cli.main import densify as program
from densify._io.model_files import all_record_kinds
from docs.tools.examples import ROOT, WIDTH

MARK = "<!-- `make docs` writes the rest of this page from the code. -->\n"
SHARED_SECTIONS = ("Reading", "Output")


def current_pages() -> dict[Path, str]:
    """The text that each generated page should have."""
    parts = {"options.md": options, "python.md": python_names, "model-files.md": records}
    pages = {}
    for name, write in parts.items():
        page = ROOT / "docs" / name
        opening = page.read_text("utf-8").partition(MARK)[0]
        pages[page] = opening + MARK + "\n" + "\n\n".join(write()) + "\n"
    return pages


def options() -> Iterator[str]:
    """A table for each section of each command's help. Flags that most share are given once."""
    listed = {name: _rows_by_section(command) for name, command in program.commands.items()}
    uses = Counter(
        (heading, row)
        for sections in listed.values()
        for heading in SHARED_SECTIONS
        for row in sections.get(heading, [])
    )
    shared = [key for key, commands in uses.items() if commands > len(listed) / 2]
    for heading in SHARED_SECTIONS:
        yield f"## {heading}"
        yield _table("Option", [row for own, row in shared if own == heading])
    for name, command in program.commands.items():
        yield f"## {name}"
        yield inspect.cleandoc(command.help or "")
        for heading, rows in listed[name].items():
            own = [row for row in rows if (heading, row) not in shared]
            if own:
                yield _table(heading, own)


def _rows_by_section(command: Any) -> dict[str, list[tuple[str, str]]]:
    context = click.Context(command)
    return {
        heading: [option.get_help_record(context) for option in section if not option.hidden]
        for heading, section in command.sections.items()
    }


def _table(heading: str, rows: list[tuple[str, str]], second: str = "Meaning") -> str:
    lines = [f"| {heading} | {second} |", "|---|---|"]
    for name, meaning in rows:
        cells = f"`{name}`", " ".join(meaning.split()).replace("*", r"\*")
        lines.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    return "\n".join(lines)


def python_names() -> Iterator[str]:
    """Each public function and class, with its signature and its docstring."""
    public = {name: getattr(densify, name) for name in densify.__all__}
    for name, function in public.items():
        if inspect.isfunction(function):
            yield f"## {name}"
            yield from _described(f"densify.{name}", function)
    for name, kind in public.items():
        if inspect.isclass(kind):
            yield f"## {name}"
            yield from _prose(kind)
            if not issubclass(kind, Exception):
                yield from _members(kind)
    for name, kind in inspect.getmembers(densify.sklearn, inspect.isclass):
        if name.startswith("Densify") and kind.__module__ == densify.sklearn.__name__:
            yield f"## {name}"
            yield from _described(f"densify.sklearn.{name}", kind)


def _members(kind: type) -> Iterator[str]:
    for name, member in inspect.getmembers(kind):
        if name.startswith("_"):
            continue
        yield f"### {kind.__name__}.{name}"
        yield from _described(name, member) if inspect.isfunction(member) else _prose(member)


def _described(name: str, function: Callable[..., object]) -> Iterator[str]:
    parameters = [
        parameter.replace(annotation=inspect.Parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    call = textwrap.fill(f"{name}{inspect.Signature(parameters)}", WIDTH, subsequent_indent="    ")
    yield f"```text\n{call}\n```"
    yield from _prose(function)


def _prose(documented: object) -> Iterator[str]:
    """The paragraphs of a docstring, with its `Args:` as a table."""
    for paragraph in (inspect.getdoc(documented) or "").split("\n\n"):
        heading, _, body = paragraph.partition("\n")
        if heading == "Args:":
            entries = re.split(r"\n(?=\S)", textwrap.dedent(body))
            yield _table("Parameter", [entry.partition(":")[::2] for entry in entries])
        elif heading in ("Returns:", "Raises:"):
            yield f"**{heading}** {textwrap.dedent(body)}"
        elif paragraph:
            yield paragraph


def records() -> Iterator[str]:
    """Every record that a model file can hold, with its fields."""
    kinds = sorted(all_record_kinds().items())
    yield _table("Record", [(tag, ", ".join(kind.attributes)) for tag, kind in kinds], "Fields")
