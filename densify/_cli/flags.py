"""Turns settings into flags, and flags into commands."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from itertools import pairwise, takewhile
from typing import Any, TypeVar

import click

from densify._errors import OptionError
from densify._options.settings import Setting
from densify._setting_names import flag_of

Request = TypeVar("Request")
Sections = Mapping[str, Sequence[click.Option]]
Handler = Callable[["CommandLine"], int | None]  # It may return an exit status.


_DECLARED: set[str] = {"file"}  # the name of every flag of every command


@dataclass(frozen=True)
class CommandLine:
    """What the user typed. A handler turns it into a typed request, and reads only that."""

    values: Mapping[str, Any]  # for each of the command's flags; None or () if it was not given

    def request(self, kind: type[Request]) -> Request:
        """A dataclass in which each field is the flag of that name, or else keeps its default.

        A field that is itself a dataclass is filled in the same way.
        """
        given: dict[str, Any] = {}
        for field in fields(kind):  # type: ignore[arg-type]
            if isinstance(field.type, type) and is_dataclass(field.type):
                given[field.name] = self.request(field.type)
            elif field.name in self.values and self.given(field.name):
                given[field.name] = self.values[field.name]
        return kind(**given)

    def given(self, name: str) -> bool:
        """Whether the user typed this flag."""
        assert name in _DECLARED, f"no command has a flag named {name}"
        return self.values.get(name) not in (None, ())

    def offers(self, name: str) -> bool:
        """Whether the command has this flag."""
        return name in self.values

    def of(self, settings: Iterable[Setting]) -> dict[str, Any]:
        """These settings as they were typed, for a spec to check."""
        return {setting.name: self.values.get(setting.name) for setting in settings}

    def refuse(self, first: str, others: Iterable[str], reason: str) -> None:
        """An error if `first` is given along with any of the others."""
        clashing = [other for other in others if self.given(other)]
        if self.given(first) and clashing:
            other = "FILE" if clashing[0] == "file" else flag_of(clashing[0])
            raise OptionError(f"{flag_of(first)} cannot be used with {other}: {reason}")


class _Command(click.Command):
    """Its help lists the options under headings."""

    sections: Sections

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Refuses `--log --by g`, in which click would take the second flag for a value."""
        options = [own for own in self.params if isinstance(own, click.Option)]
        known = {flag for own in options for flag in own.opts + own.secondary_opts}
        need_values = {flag for own in options if not own.is_flag for flag in own.opts}
        for word, following in pairwise(takewhile(lambda word: word != "--", args)):
            if word in need_values and following.partition("=")[0] in known:
                raise click.UsageError(f"{word} needs a value, but {following} follows it.", ctx)
        return super().parse_args(ctx, args)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, options in self.sections.items():
            with formatter.section(heading):
                formatter.write_dl(
                    [r for o in options if (r := o.get_help_record(ctx))], col_max=24
                )


def command(
    name: str, sections: Sections, examples: Sequence[str], argument: click.Argument | None = None
) -> Callable[[Handler], click.Command]:
    def decorate(function: Handler) -> click.Command:
        built = _Command(
            name,
            callback=lambda **values: function(CommandLine(values)),
            params=[*filter(None, [argument]), *(o for group in sections.values() for o in group)],
            help=function.__doc__,
            epilog="\b\nExamples:\n" + "\n".join(f"  {example}" for example in examples),
        )
        built.sections = sections
        _DECLARED.update(str(parameter.name) for parameter in built.params)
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
        [*filter(None, [setting.short]), flag_of(setting.name)],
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


def model_options(settings: Iterable[Setting]) -> list[click.Option]:
    """Flags whose values the chosen model checks."""
    return [option(setting, checked=False) for setting in settings]


def text(name: str, metavar: str, help: str, short: str = "") -> click.Option:
    return option(Setting(name, str, metavar, help, short=short))


def switch(name: str, help: str, short: str = "") -> click.Option:
    return option(Setting(name, bool, "", help, short=short))


def path(*flags: str, help: str, metavar: str = "FILE") -> click.Option:
    return click.Option(flags, type=click.Path(readable=False), metavar=metavar, help=help)
