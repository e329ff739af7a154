"""A setting is declared once, and gives a flag, a part of a spec, a keyword and their check."""

import itertools
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from densify._errors import OptionError
from densify._options import parsers
from densify._setting_names import command_only, setting


@dataclass(frozen=True)
class Setting:
    """Its name is the keyword, and the flag with hyphens for underscores."""

    name: str
    parse: parsers.Parser
    metavar: str  # empty for a switch
    help: str
    default: Any = None
    short: str = ""
    words: tuple[str, ...] = ()  # for the shell to complete

    def only_for(self, models: str) -> "Setting":
        """With a help that names the models that take it."""
        return replace(self, help=f"({models}) {self.help}")

    def value(self, given: Any) -> Any:
        """What the user typed or passed, checked."""
        try:
            return self.parse(given)
        except ValueError as wanted:
            raise OptionError(f"{setting(self.name)} must be {wanted}, not {given!r}") from None


def word_setting(name: str, words: Iterable[str], help: str) -> Setting:
    """A choice among words, the first of which is the default."""
    words = tuple(words)
    metavar = "|".join(words)
    if len(metavar) > 20:
        metavar, help = "NAME", f"{help} One of {', '.join(words)}."
    return Setting(name, parsers.choice(*words), metavar, help, words[0], words=words)


def parsed(settings: Iterable[Setting], given: Mapping[str, Any]) -> dict[str, Any]:
    """Every setting's value: the given one, checked, or else its default."""
    return {
        s.name: s.default if given.get(s.name) is None else s.value(given[s.name]) for s in settings
    }


@dataclass(frozen=True)
class Spec:
    """A model and its settings. `text` is the `name:key=value` that gives them again."""

    name: str
    settings: dict[str, Any]
    text: str


Catalogue = Mapping[str, tuple[Setting, ...]]
_CONFLICTS = (("alpha", "k"), ("alpha", "bandwidth"))


def make_spec(catalogue: Catalogue, text: str, flags: Mapping[str, Any] | None = None) -> Spec:
    """From `name:key=value`, and from settings that were given apart from it."""
    name, given = _split(catalogue, text)
    for key, value in (flags or {}).items():
        if value is not None and str(given.setdefault(key, value)) != str(value):
            raise OptionError(f"{setting(key)} is given twice: in {text!r}, and as {value!r}")
    taken = [own.name for own in catalogue[name]]
    for key in given:
        if key not in taken:
            takes = ", ".join(map(setting, taken)) or "no options"
            raise OptionError(f"{name} does not take {setting(key)}; it takes {takes}")
    for first, second in _CONFLICTS:
        if first in given and second in given:
            raise OptionError(f"{setting(first)} sets {second}, so leave out {setting(second)}")
    if "schedule" in given and "alpha" not in given:
        alpha = setting("alpha")
        raise OptionError(
            f"{setting('schedule')} says how {alpha} shrinks with n, so it needs {alpha}"
        )
    settings = parsed(catalogue[name], given)
    if settings.get("distance") == "cosine" and "scale" in given and settings["scale"] != "none":
        raise OptionError(
            f"{setting('distance', 'cosine')} measures angles between unscaled rows, "
            f"so leave out {setting('scale')}"
        )
    return Spec(name, settings, _join(name, given))


def expand_specs(catalogue: Catalogue, texts: Iterable[str]) -> list[Spec]:
    """`knn:k=1,5` is two specs. The commas of `bounds` separate its columns instead."""
    expanded = []
    for text in texts:
        if "," in str(text).partition(":")[0]:
            raise OptionError(
                f"{text!r} is several models; give each one apart"
                + command_only(f", with its own {setting('model')}")
            )
        name, given = _split(catalogue, text)
        lists = [[value] if key == "bounds" else value.split(",") for key, value in given.items()]
        for chosen in itertools.product(*lists):
            expanded.append(_join(name, dict(zip(given, chosen, strict=True))))
    return [make_spec(catalogue, text) for text in dict.fromkeys(expanded)]


def _split(catalogue: Catalogue, text: str) -> tuple[str, dict[str, Any]]:
    head, *parts = re.split(r":(?=\s*[A-Za-z])(?!inf\b)", str(text))
    name = Setting("model", parsers.choice(*catalogue), "", "").value(head)
    given: dict[str, Any] = {}
    for part in parts:
        key, equals, value = part.partition("=")
        key = key.strip().lower()
        key = "bandwidth" if key == "b" else key
        if key in given:
            raise OptionError(f"{text!r} gives {key} twice")
        given[key] = value.strip() if equals else "true"
    return name, given


def _join(name: str, given: Mapping[str, Any]) -> str:
    return ":".join([name, *(f"{key}={value}" for key, value in given.items())])
