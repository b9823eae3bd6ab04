"""How a group of options is declared, checked and built from keywords."""

import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import Field, FrozenInstanceError, dataclass, field, fields
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, ClassVar, Literal, Self, Union, dataclass_transform, get_args, get_origin

from rulegen.errors import OptionError, suggestion


def option(
    default: Any,
    help: str,
    *,
    metavar: str | None = None,
    least: float | None = None,
    most: float | None = None,
) -> Any:
    """Declare a field of an `Options` class. Its annotation sets how the command line spells it.

    bool is a flag pair, Literal a choice, tuple[X, ...] a repeatable option, Mapping[str, X] a
    repeatable KEY=VALUE, and `X | None` leaves the choice to rulegen.
    """
    metadata = {"default": default, "help": help, "metavar": metavar, "least": least, "most": most}
    return field(default_factory=lambda: default, metadata=metadata)


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Options:
    """A frozen group of options whose values are checked against their annotations.

    Each subclass is a dataclass that shares these methods. Generating its own would take about a
    millisecond a class, at the start of every command.
    """

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]

    def __init_subclass__(cls) -> None:
        dataclass(cls, init=False, repr=False, eq=False, kw_only=True)

    def __init__(self, **given: Any) -> None:
        refuse_unknown(given, self.names())
        for each in fields(self):
            value = given.get(each.name, each.metadata["default"])
            vars(self)[each.name] = _checked(value, each.type, each.name, each)
        self.__post_init__()

    def __post_init__(self) -> None:
        """Raise an `OptionError` for options that do not go together."""

    def __setattr__(self, name: str, value: object) -> None:
        raise FrozenInstanceError(f"cannot assign to {name!r}")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(**{self.changed()})"

    @classmethod
    def names(cls) -> list[str]:
        return [declared.name for declared in fields(cls)]

    @classmethod
    def pick(cls, given: Mapping[str, Any]) -> Self:
        """Build this group from those of the keywords that belong to it."""
        return cls(**{name: given[name] for name in cls.names() if given.get(name) is not None})

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """Build this group from keywords that must all belong to it."""
        refuse_unknown(given, cls.names())
        return cls.pick(given)

    def changed(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        defaults = {each.name: each.metadata["default"] for each in fields(self)}
        values = {name: getattr(self, name) for name in defaults}
        return {
            name: value
            for name, value in values.items()
            if value is not None and (defaults[name] is None or value != defaults[name])
        }


def refuse_unknown(given: Iterable[object], known: Iterable[str]) -> None:
    names = list(known)
    for name in given:
        if name not in names:
            raise OptionError(f"unknown option {name!r}{suggestion(str(name), names)}")


def refuse_outside(given: Iterable[object], *groups: type[Options]) -> None:
    """Refuse a keyword that belongs to none of the groups."""
    refuse_unknown(given, [name for group in groups for name in group.names()])


def without_none(annotation: Any) -> Any:
    """X from `X | None`; any other annotation as it is."""
    if get_origin(annotation) in (Union, UnionType):
        return next(part for part in get_args(annotation) if part is not NoneType)
    return annotation


def _checked(value: Any, annotation: Any, name: str, declared: Any) -> Any:
    """The value in the annotated form, or an error that says what the option takes."""
    wanted = without_none(annotation)
    if wanted is Any or (value is None and wanted is not annotation):
        return value
    origin, parts = get_origin(wanted), get_args(wanted)
    if origin is tuple:
        is_one = isinstance(value, str) or not isinstance(value, Iterable)
        return tuple(_checked(v, parts[0], name, declared) for v in ([value] if is_one else value))
    if origin is Mapping:
        if not isinstance(value, Mapping):
            raise OptionError(f"{name} takes a mapping, not {value!r}")
        return {
            _checked(key, parts[0], name, declared): _checked(item, parts[1], name, declared)
            for key, item in value.items()
        }
    if origin is Literal:
        if not isinstance(value, str) or value.lower() not in parts:
            raise OptionError(f"{name} must be one of {', '.join(parts)}, not {value!r}")
        return value.lower()
    return _checked_scalar(value, wanted, name, declared.metadata)


def _checked_scalar(value: Any, wanted: type, name: str, limits: Mapping[str, Any]) -> Any:
    if wanted is str:
        if isinstance(value, bool):
            return str(value).lower()
        if not isinstance(value, str | Real | os.PathLike):
            raise OptionError(f"{name} takes text, not {value!r}")
        return str(value)
    if wanted is bool:
        if value not in (True, False):
            raise OptionError(f"{name} takes true or false, not {value!r}")
        return bool(value)
    noun, numbers = ("a whole number", Integral) if wanted is int else ("a number", Real)
    if isinstance(value, bool) or not isinstance(value, numbers) or value - value != 0:
        raise OptionError(f"{name} takes {noun}, not {value!r}")
    least, most = limits["least"], limits["most"]
    if least is not None and value < least:
        raise OptionError(f"{name} must be at least {least}, not {value}")
    if most is not None and value > most:
        raise OptionError(f"{name} must be at most {most}, not {value}")
    return wanted(value)


def refuse_table_options(settings: Options, but: Collection[str] = ()) -> None:
    """Refuse every option that was set, `but` those that do something without a table."""
    if name := min(settings.changed().keys() - but, default=None):
        raise OptionError(f"{name} needs a table, and none was given")
