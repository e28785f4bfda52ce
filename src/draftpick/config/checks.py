"""Checks a frozen dataclass against its annotations, and words the errors.

A field is annotated with what it `Must` be, or as a sequence of such values or of checked dataclasses.
msgspec is imported for the first value that is not a default, since that takes longer than a pick.
"""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import MISSING, dataclass, fields
from functools import cache
from typing import Annotated, Any, Literal, Self, Union, get_args, get_origin

from draftpick.errors import ConfigError, did_you_mean
from draftpick.text import shown

_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class Must:
    """What a value must be: in words for the error, and as the constraints of a `msgspec.Meta`."""

    def __init__(self, be: str = "", **constraints: Any) -> None:
        self.be = be
        self.constraints = constraints


class Unquoted(str):
    """A plain YAML scalar. It is text where text is wanted, so an agent may be called 007 or no."""

    __slots__ = ()

    def meaning(self) -> object:
        """The truth value or number that it spells, or else the text."""
        if self.lower() in _TRUTH:
            return _TRUTH[self.lower()]
        for number in (int, float):
            try:
                return number(self)
            except ValueError:
                continue
        return str(self)


class FrozenMapping(Mapping[str, int]):
    """A read-only mapping that, unlike `MappingProxyType`, can be hashed and pickled."""

    def __init__(self, items: Mapping[str, int]) -> None:
        self._items = dict(items)

    def __getitem__(self, key: str) -> int:
        return self._items[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __hash__(self) -> int:
        return hash(frozenset(self._items.items()))

    def __repr__(self) -> str:
        return repr(self._items)


@dataclass(frozen=True)
class Checked:
    """A frozen dataclass whose fields are checked, and made immutable, when it is built."""

    def __new__(cls, *_: object, **given: object) -> Self:
        # The generated __init__ would raise a TypeError that suggests nothing.
        refuse_unknown(given, cls.__dataclass_fields__)
        return super().__new__(cls)

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if value is not field.default:
                object.__setattr__(self, field.name, checked(value, field.type, field.name))


def refuse_unknown(keys: Collection[Any], known: Collection[str], where: str = "") -> None:
    for key in keys:
        if key not in known:
            public = [name for name in known if not name.startswith("_")]
            hint = did_you_mean(str(key), public) or f"; the keys are {', '.join(public)}"
            raise ConfigError(f"unknown key {shown(key)}{where}{hint}")


def given_in(mapping: object, key: str) -> dict[Any, Any]:
    """The entries of a mapping that have a value. In a file, an empty one stands for the default."""
    if not isinstance(mapping, Mapping):
        raise ConfigError(f"{key} must be a mapping of keys to values, not {shown(mapping)}")
    return {name: value for name, value in mapping.items() if value is not None}


def checked(value: Any, annotation: Any, key: str) -> Any:
    """`value` as the immutable form of `annotation`, or a ConfigError that names `key`."""
    if hasattr(value, "tolist"):  # A NumPy scalar or array.
        value = value.tolist()
    if get_origin(annotation) is Union:
        return _one_of(value, get_args(annotation), key)
    if get_origin(annotation) is Sequence:
        if not isinstance(value, Sequence) or isinstance(value, str | bytes):
            advice = f"; write [{shown(value)}]" if isinstance(value, str) else ""
            raise ConfigError(f"{key} must be a list, not {shown(value)}{advice}")
        (kind,) = get_args(annotation)
        return tuple(checked(item, kind, f"{key}[{index}]") for index, item in enumerate(value))
    if isinstance(annotation, type) and issubclass(annotation, Checked):
        return value if isinstance(value, annotation) else _entry(value, annotation, key)
    return _single(value, annotation, key)


def _one_of(value: Any, options: tuple[Any, ...], key: str) -> Any:
    """A value of `X | None`, or of `X | Mapping[K, V] | None`."""
    if value is None:
        return None
    if not (isinstance(value, Mapping) and get_origin(options[1]) is Mapping):
        return checked(value, options[0], key)
    keys, values = get_args(options[1])
    return FrozenMapping(
        {
            checked(name, keys, f"a key of {key}"): checked(item, values, f"{key}[{shown(name)}]")
            for name, item in value.items()
        }
    )


def _entry(mapping: Any, kind: type[Checked], key: str) -> Checked:
    given = given_in(mapping, key)
    if "type" in given:
        key = f"{key} ({shown(given['type'])})"
    refuse_unknown(mapping, kind.__dataclass_fields__, f" in {key}")
    for field in fields(kind):
        if field.default is MISSING and field.name not in given:
            raise ConfigError(f"{key} needs a {field.name!r}")
    try:
        return kind(**given)
    except ConfigError as error:
        raise ConfigError(f"{key}: {error}") from None


@cache
def _constrained(annotation: Any) -> Any:
    from msgspec import Meta

    kind, must = get_args(annotation)
    return Annotated[kind, Meta(**must.constraints)]


def _single(value: Any, annotation: Any, key: str) -> Any:
    import msgspec

    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    readings = [str(value), value.meaning()] if isinstance(value, Unquoted) else [value]
    if isinstance(number := readings[-1], float) and number.is_integer() and get_args(annotation)[0] is int:
        readings.insert(0, int(number))  # In JSON Schema, 3.0 is an integer.
    for reading in readings:
        try:
            result = msgspec.convert(reading, _constrained(annotation))
            if isinstance(result, str):
                result.encode()  # A lone surrogate could never be stored.
        except (ValueError, OverflowError, msgspec.ValidationError):
            continue
        return str.__str__(result) if isinstance(result, str) else result
    kind, must = get_args(annotation)
    if get_origin(kind) is Literal:
        choices = get_args(kind)
        hint = did_you_mean(value, choices) if isinstance(value, str) else ""
        raise ConfigError(f"{key} must be one of {', '.join(choices)}, not {shown(value)}{hint}")
    raise ConfigError(f"{key} must be {must.be}, not {shown(readings[-1])}")
