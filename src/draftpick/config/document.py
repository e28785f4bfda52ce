"""The schema's nested shape, and the template of it, as they follow from the fields of the settings."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import Field, field, fields
from typing import Any, TypeVar

from draftpick._base.text import shown
from draftpick.config.checks import Checked, given_in, refuse_unknown
from draftpick.errors import ConfigError, did_you_mean

TOP = "the top level"
T = TypeVar("T")


def setting(section: str, default: T, help: str, example: str = "", *, also_in: str = "") -> T:
    """Declare a field, which a file may give in `section` or in `also_in`.

    The template shows `example`, which is YAML, commented out in place of the default.
    """
    metadata = {"section": section, "also_in": also_in, "help": help, "example": example}
    return field(default=default, metadata=metadata)


def flatten(document: object, settings: Collection[Field[Any]]) -> dict[str, Any]:
    """Return the values that a nested document gives, by the name of their setting."""
    homes = {each.name: each.metadata["section"] for each in settings}
    sections = dict.fromkeys((home for home in homes.values() if home != TOP), TOP)
    homes |= sections | {"$schema": TOP}
    given = _read_section(document, TOP, homes)
    given.pop("$schema", None)  # It is for editors.
    for section in sections:
        guests = {each.name: section for each in settings if each.metadata["also_in"] == section}
        for key, value in _read_section(given.pop(section, {}), section, homes | guests).items():
            if given.setdefault(key, value) is not value and given[key] != value:
                raise ConfigError(
                    f"{key} is {shown(given[key])} in {homes[key]}, but {shown(value)} in {section}; keep one"
                )
    return given


def _read_section(mapping: Any, section: str, homes: dict[str, str]) -> dict[str, Any]:
    given = given_in(mapping, section)
    for key in (key for key in mapping if homes.get(key) != section):
        if key in homes:
            raise ConfigError(f"{shown(key)} belongs in {homes[key]}, not in {section}")
        hint = did_you_mean(str(key), homes)
        for other, home in homes.items():
            if home != section and repr(other) in hint:
                raise ConfigError(f"unknown key {shown(key)} in {section}{hint} It belongs in {home}")
        refuse_unknown([key], [other for other in homes if homes[other] == section], f" in {section}")
    return given


def nest(config: Checked, settings: Iterable[Field[Any]]) -> dict[str, Any]:
    """Return the nested document of these settings, in plain dicts and lists."""
    document: dict[str, Any] = {}
    for each in settings:
        if (value := getattr(config, each.name)) is not None:
            section = each.metadata["section"]
            (document if section == TOP else document.setdefault(section, {}))[each.name] = _plain(value)
    return document


def _plain(value: Any) -> Any:
    if isinstance(value, Checked):
        return {each.name: _plain(item) for each in fields(value) if (item := getattr(value, each.name))}
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    return dict(value) if isinstance(value, Mapping) else value


def template(settings: Iterable[Field[Any]]) -> str:
    """Return commented YAML that shows each setting and, as it stands, gives the defaults."""
    import json
    from textwrap import indent

    parts = ["# draftpick's configuration. Every setting is optional; those in force here are the defaults."]
    for each in (each for each in settings if each.name != "formula"):  # It has only one valid value.
        section, example = each.metadata["section"], each.metadata["example"]
        if section != TOP and f"{section}:" not in parts:
            parts.append(f"{section}:")
        value = example or json.dumps(each.default).replace('"', "")
        line = indent(f"{each.name}: {value}".replace(" \n", "\n"), "# " if example else "")
        parts.append(indent(f"# {each.metadata['help']}\n{line}", "" if section == TOP else "  "))
    return "\n\n".join(parts) + "\n"
