"""JSON and JSON Lines: an object for each row."""

import io
import json
import re
from collections.abc import Callable
from itertools import chain
from typing import Any

import msgspec
import pyarrow as pa

from draftpick.errors import InvalidValue
from draftpick.files.cells import ERROR, REQUIRED, Cells, choose_columns, standard_names

_NEXT_ITEM = re.compile(r"[^\s,]")


def read_json(source: str, text: str) -> Cells:
    """Read a list of objects, which may be the one list inside an object."""
    try:
        data = json.loads(text)
    except json.JSONDecodeError as error:
        if error.msg == "Extra data" and text.lstrip().startswith("{"):
            return read_json_lines(source, text)
        raise InvalidValue(f"{source}, line {error.lineno}: not valid JSON ({error.msg})") from None
    except (RecursionError, ValueError) as error:
        raise InvalidValue(f"{source}: not valid JSON ({error})") from None
    opening = r"\["
    if isinstance(data, dict):
        lists = [key for key, value in data.items() if isinstance(value, list)]
        if len(lists) == 1:
            data, opening = data[lists[0]], rf'"{re.escape(lists[0])}"\s*:\s*\['
    if not isinstance(data, list):
        raise InvalidValue(f"{source}: expected a list with an object for each outcome")
    return _cells(source, data, lambda row: _place_in_list(text, opening, row))


def read_json_lines(source: str, text: str) -> Cells:
    """Read an object from each line. Tools mix up .json and .jsonl, so each reader takes both."""
    if text.lstrip().startswith("["):
        return read_json(source, text)
    records, lines = [], []
    for number, line in enumerate(io.StringIO(text, newline=None), start=1):
        if line.strip():
            try:
                records.append(msgspec.json.decode(line))
            except (msgspec.DecodeError, RecursionError) as error:
                raise InvalidValue(f"{source}, line {number}: {error}") from None
            lines.append(number)
    return _cells(source, records, lambda row: f"line {lines[row]}")


def _cells(source: str, records: list[Any], place: Callable[[int], str]) -> Cells:
    for row, record in enumerate(records):
        if not isinstance(record, dict):
            raise InvalidValue(f"{source}, {place(row)}: expected an object with {', '.join(REQUIRED)}")
    keys = list(dict.fromkeys(chain.from_iterable(records))) if records else list(REQUIRED)

    # Records from different writers may spell one key in different ways.
    spellings: dict[str, list[str]] = {}
    for position, name in standard_names(keys).items():
        spellings.setdefault(name, []).append(keys[position])
    repeated = {key for _, *others in spellings.values() for key in others}
    choose_columns(source, [key for key in keys if key not in repeated])

    columns = {}
    if error_keys := spellings.pop(ERROR, None):
        columns[ERROR] = _errors(records, error_keys)
    for name, (first, *others) in spellings.items():
        values = [record.get(first) for record in records]
        for key in others:
            for row, record in enumerate(records):
                if key in record and values[row] is not None:
                    raise InvalidValue(f"{source}, {place(row)}: {name} is given twice")
                values[row] = record.get(key, values[row])
        columns[name] = _column(source, name, values, place)
    return Cells(source, columns, place)


def _errors(records: list[dict[str, Any]], keys: list[str]) -> pa.Array:
    """Return each record's error, if that is text. It may as well be an object, or a flag."""
    texts: list[bytes | None] = [None] * len(records)
    for key in reversed(keys):
        for row, record in enumerate(records):
            if isinstance(value := record.get(key), str):
                texts[row] = value.encode(errors="replace")
    return pa.array(texts, pa.large_string())


def _column(source: str, name: str, values: list[Any], place: Callable[[int], str]) -> pa.Array:
    """Make an array of the values' own type, or of text when their types differ."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds & {list, dict}:
        row = next(row for row, value in enumerate(values) if isinstance(value, list | dict))
        raise InvalidValue(f"{source}, {place(row)}: {name} must be a single value")
    if kinds == {bool} or kinds == {float}:
        return pa.array(values)
    try:
        return pa.array([None if value is None else str(value) for value in values], pa.string())
    except UnicodeEncodeError as error:
        raise InvalidValue(f"{source}, {place(values.index(error.object))}: {name} is not Unicode") from None


def _place_in_list(text: str, opening: str, row: int) -> str:
    """Find the line on which an item starts, by stepping over the items before it."""
    found = re.search(opening, text)
    item = found and _NEXT_ITEM.search(text, found.end())
    decoder = json.JSONDecoder()
    for _ in range(row):
        item = item and _NEXT_ITEM.search(text, decoder.raw_decode(text, item.start())[1])
    if not item:
        return f"record {row + 1}"
    line = text.count("\n", 0, item.start()) + 1
    return f"line {line} (record {row + 1})"
