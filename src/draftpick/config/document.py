"""Converts between flat settings and the schema's nested shape."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from draftpick.config.checks import Checked, given_in, refuse_unknown
from draftpick.errors import ConfigError, did_you_mean
from draftpick.text import shown

SECTIONS = {
    "uct_config": (
        "enabled",
        "exploration_constant",
        "minimum_attempts",
        "neutral_prior",
        "decay_factor",
        "formula",
        "pick_timeout",
        "quality_weight",
        "time_weight",
        "cost_weight",
        "drift_detection",
        "max_in_flight",
    ),
    "performance_tracking": ("storage_path", "metrics", "retention_days", "selection_log", "log_task_text"),
    "task_classification": (
        "classification_method",
        "task_types",
        "rules",
        "embedding_model",
        "embedding_threshold",
        "embedding_cache",
    ),
}
_TOP = "the top level"
_KEYS = {_TOP: ("version", *SECTIONS, "$schema"), **SECTIONS}  # Editors read "$schema"; we don't.
_PLACES = {key: place for place, keys in _KEYS.items() for key in keys}


def flatten(document: object) -> dict[str, Any]:
    """The settings that a nested document gives."""
    top = _read_place(document, _TOP)
    settings = {"version": top["version"]} if "version" in top else {}
    for section in SECTIONS:
        settings |= _read_place(top.get(section, {}), section)
    return settings


def _read_place(mapping: Any, place: str) -> dict[str, Any]:
    given = given_in(mapping, place)
    for key in mapping:
        if key in _KEYS[place]:
            continue
        if key in _PLACES:
            raise ConfigError(f"{shown(key)} belongs in {_PLACES[key]}, not in {place}")
        hint = did_you_mean(str(key), _PLACES)
        for other, home in _PLACES.items():
            if home != place and repr(other) in hint:
                raise ConfigError(f"unknown key {shown(key)} in {place}{hint} It belongs in {home}")
        refuse_unknown([key], _KEYS[place], f" in {place}")
    return given


def nest(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The nested document for these settings, of plain dicts and lists."""
    sections = {
        section: {key: _plain(settings[key]) for key in keys if settings.get(key) is not None}
        for section, keys in SECTIONS.items()
    }
    return {"version": settings["version"], **sections}


def _plain(value: Any) -> Any:
    if isinstance(value, Checked):
        return {field.name: _plain(item) for field in fields(value) if (item := getattr(value, field.name))}
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    return dict(value) if isinstance(value, Mapping) else value
