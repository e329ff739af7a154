"""Turns settings into flags, and holds the groups of flags that commands share."""

import codecs
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any

import click

from densify._modelling import catalogue
from densify._modelling import values as v
from densify._modelling.settings import Catalogue, Setting, word_setting

Options = dict[str, Any]
Sections = Mapping[str, Sequence[click.Option]]


class _Command(click.Command):
    """Its help lists the options under headings."""

    sections: Sections

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, options in self.sections.items():
            with formatter.section(heading):
                formatter.write_dl(
                    [r for o in options if (r := o.get_help_record(ctx))], col_max=24
                )


def command(
    name: str, sections: Sections, examples: Sequence[str], argument: click.Argument | None = None
) -> Callable[[Callable[[Options], None]], click.Command]:
    def decorate(function: Callable[[Options], None]) -> click.Command:
        built = _Command(
            name,
            callback=lambda **options: function(options),
            params=[*filter(None, [argument]), *(o for group in sections.values() for o in group)],
            help=function.__doc__,
            epilog="\b\nExamples:\n" + "\n".join(f"  {example}" for example in examples),
        )
        built.sections = sections
        return built

    return decorate


def option(setting: Setting, checked: bool = True, multiple: bool = False) -> click.Option:
    """A flag that is not given is None, so that a command can tell. `parsed` adds the defaults."""

    def check(_context: click.Context, _parameter: click.Parameter, given: Any) -> Any:
        if multiple:
            return tuple(map(setting.value, given))
        return setting.value(given) if checked and given is not None else given

    default = setting.default
    shown = "" if default in (None, ()) or default is False else f" [default: {default}]"
    return click.Option(
        [*filter(None, [setting.short]), setting.flag],
        metavar=setting.metavar or None,
        is_flag=not setting.metavar or None,
        default=None,
        multiple=multiple,
        help=setting.help + shown.replace(".0]", "]"),
        callback=check,
        shell_complete=lambda _c, _p, start: [w for w in setting.words if w.startswith(start)],
    )


def options_for(settings: Iterable[Setting]) -> list[click.Option]:
    return [option(setting) for setting in settings]


def model_options(models: Catalogue) -> list[click.Option]:
    """A flag for each setting of any of the models. The chosen model checks the value."""
    settings = {setting.name: setting for own in models.values() for setting in own}

    def flag(setting: Setting) -> click.Option:
        takers = [name for name, own in models.items() if any(s.name == setting.name for s in own)]
        help = f"({', '.join(takers)}) {setting.help}" if len(models) > 1 else setting.help
        return option(replace(setting, help=help), checked=False)

    return [flag(setting) for setting in settings.values()]


def model_flags(models: Catalogue, options: Options) -> Options:
    return {setting.name: options[setting.name] for own in models.values() for setting in own}


def text(name: str, metavar: str, help: str, short: str = "") -> click.Option:
    return option(Setting(name, str, metavar, help, short=short))


def switch(name: str, help: str, short: str = "") -> click.Option:
    return option(Setting(name, bool, "", help, short=short))


def path(*flags: str, help: str, metavar: str = "FILE") -> click.Option:
    return click.Option(flags, type=click.Path(readable=False), metavar=metavar, help=help)


def _delimiter(given: str) -> str:
    named = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
    delimiter = named.get(given.lower(), given)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise ValueError("one character, or tab or space")
    return delimiter


def _encoding(given: str) -> str:
    try:
        "".encode(given) + codecs.getincrementaldecoder(given)().decode(b"").encode()
    except (LookupError, ValueError):
        raise ValueError("a text encoding, such as cp1252 or utf-16") from None
    return given


def _tag(given: str) -> tuple[str, str]:
    key, equals, value = given.partition("=")
    if not (key and equals):
        raise ValueError("KEY=VALUE")
    return key, value


def _figure(given: str) -> str:
    if PurePath(given).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise ValueError("a name that ends in .png, .svg or .pdf")
    return given


FILE = click.Argument(["file"], required=False, type=click.Path(readable=False))
SAVE = path("--save", metavar="MODEL", help="Store the fitted model in this file.")
LOAD = path("--load", metavar="MODEL", help="Score FILE with a stored model.")
TARGET = text("target", "COL", "The column of labels. [default: the last]", "-t")
COLUMNS = options_for(catalogue.COLUMN_SETTINGS)
LABELS_AND_COLUMNS = [TARGET, *COLUMNS, option(catalogue.CATEGORICAL)]
DECISION = options_for(catalogue.DECISION_SETTINGS)

READING = [
    option(Setting("delimiter", _delimiter, "CHAR", "What parts the cells, if not found unaided.")),
    option(
        Setting(
            "decimal",
            v.choice(".", ","),
            ".|,",
            "The decimal mark. The other one may then group thousands.",
        )
    ),
    option(Setting("skip_rows", v.whole(0), "N", "Lines to skip above the table.")),
    click.Option(
        ["--header/--no-header"], default=None, help="Whether the first row names the columns."
    ),
    option(Setting("encoding", _encoding, "NAME", "The encoding of the files.", "UTF-8")),
    option(
        Setting("na", str.strip, "TEXT", "One more text that means missing. Repeatable."),
        multiple=True,
    ),
]
PICTURES = [
    switch("plot", "Draw in the terminal, on standard error."),
    option(Setting("figure", _figure, "FILE", "Draw to a .png, .svg or .pdf file.")),
]
OUTPUT = [
    path("-o", "--output", help="Write here. The file is replaced only on success."),
    option(
        replace(
            word_setting(
                "format", ("table", "csv", "jsonl"), "Without it: a table at a terminal, else CSV."
            ),
            default=None,
        )
    ),
    option(Setting("precision", v.whole(1, 17), "N", "Significant digits: 12, and 4 in a table.")),
    option(
        Setting("tag", _tag, "KEY=VALUE", "Put a constant column first. Repeatable."), multiple=True
    ),
    switch("spreadsheet", "Add a byte-order mark, and keep formulas as text."),
]
RUNNING = [
    *options_for([catalogue.SEED, catalogue.JOBS]),
    switch("quiet", "Say only warnings and errors.", "-q"),
]


def density_sections(
    name: str, extras: Sequence[click.Option], more_columns: Sequence[click.Option] = ()
) -> Sections:
    return {
        "Estimate": model_options({name: catalogue.DENSITIES[name]}),
        "Columns": [*COLUMNS, *more_columns, text("by", "COL", "Fit one density a group.")],
        "Where to score (default: at the input rows)": [
            path("--query", help="At the rows of this file, matched by name."),
            option(
                Setting("at", v.several(v.number), "X,Y", "At this point. Repeatable."),
                multiple=True,
            ),
            option(
                Setting(
                    "grid",
                    v.several(v.grid_axis),
                    "N|LO:HI:N",
                    "On a grid: one for all axes, or one each.",
                )
            ),
            switch("loo", "At each input row, with that row left out."),
        ],
        "Results": [
            option(Setting("lowest", v.whole(1), "N", "Only the N least likely rows.")),
            *extras,
            option(word_setting("report", ("rows", "summary"), "summary shows what was fitted.")),
            SAVE,
            LOAD,
            *PICTURES,
        ],
        "Reading": READING,
        "Output": [*OUTPUT, *RUNNING],
    }
