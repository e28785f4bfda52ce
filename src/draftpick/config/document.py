"""The schema's nested shape, and the template of it, as they follow from the fields of the settings."""

from collections.abc import Collection, Mapping
from typing import Any, TypeVar, cast

from draftpick._base.text import shown
from draftpick.config.checks import Checked, given_in, refuse_unknown
from draftpick.errors import ConfigError, did_you_mean

TOP = "the top level"
T = TypeVar("T")


class Setting:
    """A field of `Config`, which a file may give in `section` or in `also_in`.

    The template shows `example`, which is YAML, commented out in place of the default.
    """

    def __init__(self, section: str, default: object, help: str, example: str, also_in: str) -> None:
        self.section, self.also_in = section, also_in
        self.default, self.help, self.example = default, help, example

    def __set_name__(self, owner: type, name: str) -> None:
        SETTINGS[name] = self
        setattr(owner, name, self.default)


SETTINGS: dict[str, Setting] = {}  # filled as `Config` is defined


def setting(section: str, default: T, help: str, example: str = "", *, also_in: str = "") -> T:
    """Declare a `Setting`, which leaves its default in the class."""
    return cast(T, Setting(section, default, help, example, also_in))


def flatten(document: object) -> dict[str, Any]:
    """Return the values that a nested document gives, by the name of their setting."""
    homes = {name: each.section for name, each in SETTINGS.items()}
    sections = dict.fromkeys((home for home in homes.values() if home != TOP), TOP)
    homes |= sections | {"$schema": TOP}
    given = _read_section(document, TOP, homes)
    given.pop("$schema", None)  # It is for editors.
    for section in sections:
        guests = {name: section for name, each in SETTINGS.items() if each.also_in == section}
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


def nest(config: Checked, left_out: Collection[str]) -> dict[str, Any]:
    """Return the nested document of the settings that are not left out, in plain dicts and lists."""
    document: dict[str, Any] = {}
    for name, each in SETTINGS.items():
        if name not in left_out and (value := getattr(config, name)) is not None:
            (document if each.section == TOP else document.setdefault(each.section, {}))[name] = _plain(value)
    return document


def _plain(value: Any) -> Any:
    if isinstance(value, Checked):
        return {name: _plain(item) for name in value.field_types if (item := getattr(value, name))}
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    return dict(value) if isinstance(value, Mapping) else value


def template() -> str:
    """Return commented YAML that shows each setting and, as it stands, gives the defaults."""
    import json
    from textwrap import indent

    parts = ["# draftpick's configuration. Every setting is optional; those in force here are the defaults."]
    for name, each in SETTINGS.items():
        if name == "formula":  # It has only one valid value.
            continue
        section, example = each.section, each.example
        if section != TOP and f"{section}:" not in parts:
            parts.append(f"{section}:")
        value = example or json.dumps(each.default).replace('"', "")
        line = indent(f"{name}: {value}".replace(" \n", "\n"), "# " if example else "")
        parts.append(indent(f"# {each.help}\n{line}", "" if section == TOP else "  "))
    return "\n\n".join(parts) + "\n"
