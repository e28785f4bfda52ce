"""Read a configuration file into dicts and lists, within the stated limits."""

import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from draftpick._base.text import shown
from draftpick.errors import ConfigError
from draftpick.limits import MAX_CONFIG_DEPTH, MAX_CONFIG_SIZE

_TOO_DEEP = f"it is nested deeper than the limit of {MAX_CONFIG_DEPTH} levels"
# tomllib's time and memory grow with the square of a dotted key's length.
_TOML_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+\."""
_LONG_TOML_KEY = rf"(?m)(?:^|[{{,\[])(?:{_TOML_KEY_PART}){{{MAX_CONFIG_DEPTH}}}"


def read_document(path: str | os.PathLike[str]) -> Any:
    """Read a .yaml, .yml, .json or .toml file, or raise a ConfigError. An empty one gives {}."""
    parse = _PARSERS.get(Path(path).suffix.lower())
    if parse is None:
        raise ConfigError(f"the name of a configuration file must end in one of {', '.join(_PARSERS)}")
    try:
        with open(path, "rb") as file:
            content = file.read(MAX_CONFIG_SIZE + 1)
        if len(content) > MAX_CONFIG_SIZE:
            raise ConfigError(f"it is larger than the limit of {MAX_CONFIG_SIZE:,} bytes")
        text = content.decode("utf-8-sig")
        document = parse(text) if text.strip() else None
    except OSError as error:
        raise ConfigError(f"can't read it: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ConfigError(f"line {line} is not UTF-8; save the file as UTF-8") from None
    except RecursionError:
        raise ConfigError(_TOO_DEEP) from None
    except ValueError as error:  # The parsers' syntax errors, which give the line.
        raise ConfigError(str(error)) from None
    _check_depth(document)
    return {} if document is None else document


def _check_depth(document: Any) -> None:
    """Check the finished document, where YAML's aliases have put one value inside another."""
    level = [document]
    for _ in range(MAX_CONFIG_DEPTH):
        containers = (value for value in level if isinstance(value, dict | list))
        level = [item for each in containers for item in (each.values() if isinstance(each, dict) else each)]
    if level:
        raise ConfigError(_TOO_DEEP)


def _parse_yaml(text: str) -> Any:
    from draftpick.config.yaml_reader import parse_yaml

    return parse_yaml(text)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = {}
    for key, value in pairs:
        if key in mapping:
            raise ConfigError(f"the key {shown(key)} appears twice")
        mapping[key] = value
    return mapping


def _parse_toml(text: str) -> Any:
    import tomllib

    if re.search(_LONG_TOML_KEY, text):
        raise ConfigError(_TOO_DEEP)
    return tomllib.loads(text)


_PARSERS: dict[str, Callable[[str], Any]] = {
    ".yaml": _parse_yaml,
    ".yml": _parse_yaml,
    ".json": lambda text: json.loads(text, object_pairs_hook=_without_repeats),
    ".toml": _parse_toml,
}
