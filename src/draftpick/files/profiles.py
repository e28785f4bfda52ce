"""Profiles from a YAML, JSON or TOML file."""

from pathlib import Path

import msgspec

from draftpick.config.files import read_document
from draftpick.errors import InvalidValue, did_you_mean
from draftpick.profiles import AgentProfile


class _Document(msgspec.Struct, forbid_unknown_fields=True):
    agents: list[AgentProfile]


def read_profiles(path: Path) -> list[AgentProfile]:
    """Read a file's `agents`: a list of mappings, each with fields of AgentProfile."""
    fields = AgentProfile.__dataclass_fields__
    try:
        document = read_document(path)
        # Not strict, since the YAML reader leaves every scalar as text.
        profiles = msgspec.convert(document, _Document, strict=False).agents
        for entry in document["agents"]:
            for key in entry.keys() - fields.keys():
                raise InvalidValue(f"a profile has no field {key!r}{did_you_mean(key, fields)}")
    except (InvalidValue, msgspec.ValidationError) as error:
        raise InvalidValue(f"{path}: {error}") from None
    return profiles
