"""Build a document from PyYAML's events.

PyYAML's own loader lets a repeated key win silently, expands aliases without limit, and guesses types:
007 becomes 7, no becomes False and 1e-3 stays text. Here a plain scalar is kept as `Unquoted` until
the setting that it belongs to says what it is.
"""

from typing import Any

import yaml

from draftpick._base.text import shown
from draftpick.config.checks import Unquoted
from draftpick.errors import ConfigError
from draftpick.limits import MAX_CONFIG_DEPTH, MAX_CONFIG_SIZE

_NULLS = ("", "~", "null", "Null", "NULL")
_STRING_TAG = "tag:yaml.org,2002:str"


def parse_yaml(text: str) -> Any:
    try:
        return _Builder(text).document()
    except yaml.MarkedYAMLError as error:
        problem = f"{error.problem} ({error.context})" if error.context else str(error.problem)
        # The line shows what can't be seen in an editor, such as a tab.
        line = "".join(text.splitlines()[error.problem_mark.line :][:1]) if error.problem_mark else ""
        raise _error_at(error.problem_mark, f"{problem} in {shown(line)}" if line else problem) from None
    except yaml.YAMLError as error:
        raise ConfigError(" ".join(str(error).split())) from None


def _error_at(mark: Any, problem: str) -> ConfigError:
    return ConfigError(f"line {mark.line + 1}, column {mark.column + 1}: {problem}")


class _Builder:
    def __init__(self, text: str) -> None:
        self._events = yaml.parse(text, yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader)
        self._anchors: dict[str, tuple[Any, int]] = {}  # A finished value and its size.
        self._size = 0  # Characters so far, with aliases written out.

    def document(self) -> Any:
        document = None
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                value = _or_none(self._value(next(self._events), depth=1))
                if document is None:
                    document = value
                elif value is not None:
                    raise _error_at(event.start_mark, "a second document starts here; there can be only one")
        return document

    def _value(self, event: Any, depth: int) -> Any:
        if depth > MAX_CONFIG_DEPTH:
            raise _error_at(event.start_mark, f"nested deeper than the limit of {MAX_CONFIG_DEPTH} levels")
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        if event.tag not in (None, _STRING_TAG):
            raise _error_at(event.start_mark, f"the tag {shown(event.tag)} is not supported; quote the text")
        size_before = self._size
        self._size += 1
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            self._size += len(event.value)
            value = event.value if event.style or event.tag else Unquoted(event.value)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = []
            while not isinstance(item := next(self._events), yaml.SequenceEndEvent):
                value.append(self._value(item, depth + 1))
        else:
            value = self._mapping(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - size_before
        return value

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise _error_at(event.start_mark, f"no finished value has the anchor {shown(event.anchor)}")
        value, size = self._anchors[event.anchor]
        self._size += size
        if self._size > MAX_CONFIG_SIZE:
            raise _error_at(event.start_mark, f"aliases expand past the limit of {MAX_CONFIG_SIZE:,} bytes")
        return value

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            key = self._value(event, depth)
            if not isinstance(key, str):
                raise _error_at(event.start_mark, f"a key must be text, not {shown(key)}")
            if key in mapping:
                raise _error_at(event.start_mark, f"the key {shown(key)} appears twice")
            mapping[str(key)] = _or_none(self._value(next(self._events), depth))
        merged = mapping.pop("<<", [])
        for source in merged if isinstance(merged, list) else [merged]:
            if not isinstance(source, dict):
                raise _error_at(event.start_mark, f"<< merges mappings, not {shown(source)}")
            for key, value in source.items():
                mapping.setdefault(key, value)
        return mapping


def _or_none(value: Any) -> Any:
    """Return None for a plain null. This is not for a list's items, where null is a word like any other."""
    return None if isinstance(value, Unquoted) and value in _NULLS else value
