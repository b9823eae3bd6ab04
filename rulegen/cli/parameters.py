"""Command-line options made from an `Options` class, and their values read from a YAML file."""

import re
from collections.abc import Callable, Mapping
from dataclasses import Field, fields
from inspect import get_annotations
from typing import Any, Literal, get_args, get_origin

import click

from rulegen.errors import OptionError
from rulegen.options.base import Options, refuse_unknown, without_none
lazy from rulegen.options.yaml_files import parse_yaml, read_yaml

# Options that several commands take stand under a heading in --help, by the class declaring them.
SECTIONS = {
    "TrainingOptions": "Columns and validation",
    "LearnOptions": "Pruning, costs and budget",
    "TreeOptions": "Growing the tree",
    "ReadOptions": "Column types",
    "FileOptions": "Reading a table",
    "DatabaseOptions": "Reading a database",
    "SqlReadOptions": "SQL dialect and hand-written SQL",
}


def option_group[F: Callable[..., Any]](
    group: type[Options], *, skip: tuple[str, ...] = ()
) -> Callable[[F], F]:
    """Add an option for each field. The command's function gets only those that the user gave."""

    def decorate(function: F) -> F:
        for declared in reversed(fields(group)):
            if declared.name not in skip:
                home = [each for each in group.__mro__ if declared.name in get_annotations(each)]
                function = _click_option(declared, SECTIONS.get(home[-1].__name__))(function)
        return function

    return decorate


class GroupOption(click.Option):
    """An option whose default lives in its `Options` class."""

    def __init__(self, *arguments: Any, section: str | None, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.section = section


def _click_option[F: Callable[..., Any]](
    declared: Field[Any], section: str | None
) -> Callable[[F], F]:
    wanted = without_none(declared.type)
    flag = "--" + declared.name.replace("_", "-")
    default = declared.metadata["default"]
    shown = f"  [default: {default}]" if default and wanted is not bool else ""
    settings: dict[str, Any] = {
        "cls": GroupOption,
        "section": section,
        "help": declared.metadata["help"] + shown,
        "metavar": declared.metadata["metavar"],
    }
    if wanted is bool:
        negative = "" if default is False else f"/--no-{flag[2:]}"
        settings["help"] += "  [default: on]" if default else ""
        return click.option(flag + negative, declared.name, is_flag=True, default=None, **settings)
    if get_origin(wanted) is Mapping:
        settings |= {"type": _Entries(get_args(wanted)[1]), "multiple": True, "callback": _merged}
    elif get_origin(wanted) is tuple:
        settings |= {"type": _scalar_type(get_args(wanted)[0]), "multiple": True}
    else:
        settings["type"] = _scalar_type(wanted)
    short = ["-t"] if flag == "--target" else []
    return click.option(*short, flag, declared.name, **settings)


def _scalar_type(annotation: Any) -> Any:
    if get_origin(annotation) is Literal:
        return click.Choice(get_args(annotation), case_sensitive=False)
    return {int: click.INT, float: click.FLOAT, bool: click.BOOL}.get(annotation, click.STRING)


_ENTRY = re.compile(r".*[^<>=]=[^=]+")


class _Entries(click.ParamType):  # type: ignore[type-arg]
    """KEY=VALUE, KEY=A,B,C or KEY:INNER=VALUE, as the values' type asks; or a YAML mapping."""

    name = "key=value"

    def __init__(self, value_type: Any) -> None:
        self.value_type = value_type

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        if isinstance(value, str) and value.startswith("{"):
            value = parse_yaml(value, param.opts[0])
        entries = value
        if isinstance(value, str):
            # A comma parts entries, unless it can be part of a value or stands in a name.
            is_plain = self.value_type is float or get_origin(self.value_type) is Literal
            parts = [part.strip() for part in value.split(",")]
            is_several = is_plain and len(parts) > 1 and all(map(_ENTRY.fullmatch, parts))
            parts = parts if is_several else [value]
            entries = {k: v for part in parts for k, v in self._split(part, param).items()}
        return self._typed(entries, Mapping[str, self.value_type], param)  # type: ignore[name-defined]

    def _split(self, text: str, param: Any) -> dict[str, Any]:
        nested = get_origin(self.value_type) is Mapping
        # A label such as <=50K may hold "=", which a number never does.
        ends_in_number = nested or self.value_type in (int, float)
        key, equals, value = text.rpartition("=") if ends_in_number else text.partition("=")
        if not equals or (nested and key.count(":") != 1):
            form = param.metavar or ("KEY:KEY=VALUE" if nested else "KEY=VALUE")
            self.fail(f"expected {form} or a YAML mapping in braces, not {text!r}", param)
        if nested:
            outer, inner = key.split(":")
            return {outer: {inner: value}}
        if get_origin(self.value_type) is tuple:
            return {key: [item.strip() for item in value.split(",")]}
        return {key.strip(): value.strip()} if self.value_type is str else {key: value}

    def _typed(self, value: Any, annotation: Any, param: Any) -> Any:
        """Text turned into numbers where they are due; the `Options` class checks the rest."""
        if get_origin(annotation) is Mapping and isinstance(value, dict):
            return {k: self._typed(v, get_args(annotation)[1], param) for k, v in value.items()}
        return _scalar_type(annotation)(value, param) if isinstance(value, str) else value


def _merged(ctx: click.Context, param: click.Parameter, entries: Any) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for entry in entries:
        if not isinstance(entry, dict):
            raise OptionError(f"{param.name} takes a mapping, not {entry!r}")
        for key, value in entry.items():
            both = isinstance(value, dict) and isinstance(merged.get(key), dict)
            merged[key] = merged[key] | value if both else value
    return merged


def read_config(ctx: click.Context, param: click.Parameter, path: str | None) -> None:
    """Take the command's defaults from a YAML file, whose keys are the options' long names."""
    if path is None or ctx.resilient_parsing:
        return
    config = read_yaml(path) or {}
    if not isinstance(config, dict):
        raise OptionError(f"{path} must hold lines of the form `option: value`")
    parameters = {
        name.lstrip("-").replace("-", "_"): parameter
        for parameter in ctx.command.params
        for name in parameter.opts
        if not parameter.is_eager
    }
    given = {key.lower().replace("-", "_"): value for key, value in config.items()}
    try:
        refuse_unknown(given, parameters)
        ctx.default_map = {
            str(parameters[key].name): _config_value(key, value, parameters[key])
            for key, value in given.items()
            if value not in ("", "~", "null")
        }
    except OptionError as error:
        raise OptionError(f"{path}: {error}") from None


def _config_value(key: str, value: Any, parameter: click.Parameter) -> Any:
    takes_many = parameter.multiple or parameter.nargs != 1
    values = value if takes_many and isinstance(value, list) else [value]
    if not isinstance(parameter.type, _Entries) and not all(isinstance(v, str) for v in values):
        raise OptionError(f"{key} takes {'a list of values' if takes_many else 'one value'}")
    return values if takes_many else value
