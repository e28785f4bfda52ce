"""Check a frozen record against its annotations, and word the errors.

A field is annotated with what it `Must` be, or as a sequence of such values or of checked records.
msgspec judges each single value; the walk is ours, since an error names the entry and the nearest key.
msgspec is imported for the first value that is not a default, since that takes longer than a pick.
"""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import (
    Annotated,
    Any,
    ClassVar,
    Literal,
    NoReturn,
    Self,
    Union,
    dataclass_transform,
    get_args,
    get_origin,
)

from draftpick._base.lookalike_urls import resembles_url
from draftpick._base.text import shown
from draftpick.errors import ConfigError, did_you_mean

_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class Must:
    """What a value must be: in words for the error, and as the constraints of a `msgspec.Meta`."""

    def __init__(self, be: str, *, refuses_urls: bool = False, **constraints: Any) -> None:
        self.be, self.refuses_urls, self.constraints = be, refuses_urls, constraints

    @cached_property
    def meta(self) -> object:
        import msgspec

        return msgspec.Meta(**self.constraints)


class Unquoted(str):
    """A plain YAML scalar. It is text where text is wanted, so an agent may be called 007 or no."""

    __slots__ = ()

    def meaning(self) -> object:
        """Return the truth value or number that it spells, or else the text."""
        if self.lower() in _TRUTH:
            return _TRUTH[self.lower()]
        for number in (int, float):
            with suppress(ValueError):
                return number(self)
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


@dataclass_transform(frozen_default=True)
class Checked:
    """A record whose fields are checked, and made immutable, when it is built.

    An instance holds the fields that were given, and its class the defaults. It is no dataclass, which can't
    tell the two apart, and would add a third to the time of `import draftpick`.
    """

    field_types: ClassVar[dict[str, Any]] = {}
    __match_args__: ClassVar[tuple[str, ...]]

    def __init_subclass__(cls, *, kw_only: bool = False) -> None:
        cls.field_types = cls.field_types | cls.__annotations__
        cls.__match_args__ = () if kw_only else tuple(cls.field_types)  # type: ignore[misc]

    def __init__(self, *values: object, **named: object) -> None:
        kind, given = type(self), dict(zip(self.__match_args__, values, strict=False), **named)
        if len(given) < len(values) + len(named):
            raise TypeError(f"{kind.__name__}() got too many positional arguments")
        refuse_unknown(given, kind.field_types)
        for name in kind.field_types:
            if name in given:
                vars(self)[name] = given[name]
            elif not hasattr(kind, name):
                raise TypeError(f"{kind.__name__}() needs a {name!r}")
        self._check()

    def _check(self) -> None:
        kind = type(self)
        for name, value in vars(self).items():
            if not (hasattr(kind, name) and value is getattr(kind, name)):
                vars(self)[name] = _checked(value, kind.field_types[name], name)

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some fields changed.

        Args:
            **changes: Any of the constructor's keywords.

        Raises:
            ConfigError: A key is unknown, or a value is bad.
        """
        return type(self)(**vars(self) | changes)

    def _compared(self) -> tuple[object, ...]:
        return tuple(getattr(self, name) for name in self.field_types)

    def __eq__(self, other: object) -> bool:
        return self._compared() == other._compared() if type(other) is type(self) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._compared())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={item!r}' for name, item in vars(self).items())})"

    def __setattr__(self, name: str, value: object = None) -> NoReturn:
        raise AttributeError(f"a {type(self).__name__} is immutable; use replace({name}=...)")

    __delattr__ = __setattr__


def refuse_unknown(keys: Collection[Any], known: Collection[str], where: str = "") -> None:
    for key in keys:
        if key not in known:
            hint = did_you_mean(str(key), known) or f"; the keys are {', '.join(known)}"
            raise ConfigError(f"unknown key {shown(key)}{where}{hint}")


def given_in(mapping: object, key: str) -> dict[Any, Any]:
    """Return the entries of a mapping that have a value. In a file, an empty one stands for the default."""
    if not isinstance(mapping, Mapping):
        raise ConfigError(f"{key} must be a mapping of keys to values, not {shown(mapping)}")
    return {name: value for name, value in mapping.items() if value is not None}


def _checked(value: Any, annotation: Any, key: str) -> Any:
    """Return `value` as the immutable form of `annotation`, or raise a ConfigError that names `key`."""
    if hasattr(value, "tolist"):  # A NumPy scalar or array.
        value = value.tolist()
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Union:  # `X | None` or `X | Mapping | None`. None is the default, so it never comes here.
        is_mapping = isinstance(value, Mapping) and get_origin(parts[1]) is Mapping
        return _checked(value, parts[1] if is_mapping else parts[0], key)
    if origin is Mapping:
        names = (_checked(name, parts[0], f"a key of {key}") for name in value)
        items = (_checked(item, parts[1], f"{key}[{shown(name)}]") for name, item in value.items())
        return FrozenMapping(dict(zip(names, items, strict=True)))
    if origin is Sequence:
        if not isinstance(value, Sequence) or isinstance(value, str | bytes):
            advice = f"; write [{shown(value)}]" if isinstance(value, str) else ""
            raise ConfigError(f"{key} must be a list, not {shown(value)}{advice}")
        return tuple(_checked(item, parts[0], f"{key}[{index}]") for index, item in enumerate(value))
    if origin is Literal:
        if isinstance(value, str) and value in parts:
            return str.__str__(value)
        hint = did_you_mean(value, parts) if isinstance(value, str) else ""
        raise ConfigError(f"{key} must be one of {', '.join(parts)}, not {shown(value)}{hint}")
    if origin is Annotated:
        return _single(value, parts[0], parts[1], key)
    return value if isinstance(value, annotation) else _entry(value, annotation, key)


def _entry(mapping: Any, kind: type[Checked], key: str) -> Checked:
    given = given_in(mapping, key)
    if "type" in given:
        key = f"{key} ({shown(given['type'])})"
    refuse_unknown(mapping, kind.field_types, f" in {key}")
    if "type" not in given:
        raise ConfigError(f"{key} needs a 'type'")
    try:
        return kind(**given)
    except ConfigError as error:
        raise ConfigError(f"{key}: {error}") from None


def _single(value: Any, kind: Any, must: Must, key: str) -> Any:
    import msgspec

    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if must.refuses_urls and resembles_url(value if isinstance(value, str) else shown(value)):
        raise ConfigError(f"{key} must be a path, but looks like a URL")  # It may hold a password.
    meant = value.meaning() if isinstance(value, Unquoted) else value
    reading = str.__str__(value) if kind is str and isinstance(value, str) else meant
    if kind is int and isinstance(reading, float) and reading.is_integer():
        reading = int(reading)  # In JSON Schema, 3.0 is an integer.
    try:
        result = msgspec.convert(reading, Annotated[kind, must.meta])
        return result.encode().decode() if kind is str else result  # A lone surrogate can't be stored.
    except (ValueError, OverflowError, msgspec.ValidationError):
        raise ConfigError(f"{key} must be {must.be}, not {shown(meant)}") from None
