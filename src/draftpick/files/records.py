"""JSON and JSON Lines, with an object for each row, and Inspect's archives of JSON."""

import io
import json
import re
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import pyarrow as pa
import pyarrow.json

from draftpick.errors import InvalidValue
from draftpick.files.cells import FREE_TEXT, Cells
from draftpick.files.columnar import cells_of
from draftpick.files.formats import check_size
from draftpick.files.headings import Asked, is_header, key, lay_out
from draftpick.files.tools import TOOLS

_NEXT_ITEM = re.compile(r"[^\s,]")
_LINE = re.compile(rb"[^\r\n]+")
_DEEPEST = 4  # levels of objects whose keys count as headings
_SAMPLED_LINES = 1_000
_ZSTANDARD = 93  # a ZIP member's method


def read_json(source: str, data: pa.Buffer, asked: Asked) -> Cells:
    """Read a list of objects, which may be inside an object; or else an object from each line."""
    text = str(data, "utf-8")
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        if error.msg == "Extra data" and re.match(r"\s*\{", text):
            return read_json_lines(source, data, asked)
        raise InvalidValue(f"{source}, line {error.lineno}: not valid JSON ({error.msg})") from None
    except (RecursionError, ValueError) as error:
        raise InvalidValue(f"{source}: not valid JSON ({error})") from None
    path, records, shared = _records_in(document)
    opening = rf'"{re.escape(path.split(".")[-1])}"\s*:\s*\[' if path else r"\A\s*\["
    return _cells(source, records, shared, asked, lambda row: _place_in_list(text, opening, row))


def read_json_lines(source: str, data: pa.Buffer, asked: Asked) -> Cells:
    """Read an object from each line. Tools mix up .json and .jsonl, so each reader takes both."""
    if re.match(rb"\s*\[", data):
        return read_json(source, data, asked)

    def place(row: int) -> str:
        start = next(islice(_lines(data), row, None)).start()
        return f"line {len(bytes(data[:start]).splitlines()) + 1}"

    def records() -> Iterator[Any]:
        for row, line in enumerate(_lines(data)):
            try:
                yield json.loads(line[0].decode())
            except (RecursionError, ValueError) as error:
                cause = getattr(error, "msg", error)
                raise InvalidValue(f"{source}, {place(row)}: not valid JSON ({cause})") from None

    if (table := _read_alike(data, list(islice(records(), _SAMPLED_LINES)))) is None:
        return _cells(source, list(records()), {}, asked, place)
    return replace(cells_of(source, table, lay_out(source, table.column_names, asked)), place=place)


def read_inspect_log(source: str, data: pa.Buffer, asked: Asked) -> Cells:
    """Read a .eval file, which is a ZIP archive of the parts of Inspect's JSON log."""

    def member(name: str) -> Any:
        info = archive.getinfo(name)
        check_size(source, info.file_size)
        if info.compress_type != _ZSTANDARD:
            return json.loads(archive.read(name))
        # zipfile has no Zstandard before Python 3.14. The data follows a header and two fields of its own.
        start = info.header_offset + 30 + sum(struct.unpack_from("<HH", data, info.header_offset + 26))
        packed = data[start : start + info.compress_size]
        return json.loads(pa.decompress(packed, info.file_size, "zstd", asbytes=True))

    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        document = {**member("header.json"), "samples": member("summaries.json")}
    except (zipfile.BadZipFile, zlib.error, struct.error, KeyError, OSError, TypeError, ValueError) as error:
        raise InvalidValue(f"{source}: not the log of a finished Inspect run ({error})") from None
    _, records, shared = _records_in(document)
    return _cells(source, records, shared, asked, lambda row: f"sample {row + 1}")


def _lines(data: pa.Buffer) -> Iterator[re.Match[bytes]]:
    return (line for line in _LINE.finditer(data) if not line[0].decode().isspace())


def _read_alike(data: pa.Buffer, sample: list[Any]) -> pa.Table | None:
    """Read many lines of flat objects, all with the keys and types of the sample, the fast way."""
    if len(sample) < _SAMPLED_LINES or not all(isinstance(record, dict) for record in sample):
        return None
    types = {(): pa.string(), (str,): pa.string(), (bool,): pa.bool_(), (int,): pa.int64()}
    types |= dict.fromkeys([(float,), (float, int), (int, float)], pa.float64())
    fields = {
        name: types.get(tuple({type(record.get(name)) for record in sample} - {type(None)}))
        for name in dict.fromkeys(chain.from_iterable(sample))
    }
    if None in fields.values() or len(set(map(key, fields))) < len(fields):
        return None
    try:
        options = pyarrow.json.ParseOptions(pa.schema(fields), unexpected_field_behavior="error")
        return pyarrow.json.read_json(data, parse_options=options)
    except ValueError:
        return None


def _records_in(document: Any) -> tuple[str, list[Any], dict[str, Any]]:
    """Return the path of a document's records, those, and the values that they share."""
    if not isinstance(document, dict):
        return "", document if isinstance(document, list) else [document], {}
    values = _flat(document)
    for tool in TOOLS:
        if isinstance(records := values.get(tool.rows), list):
            return tool.rows, records, {path: values[path] for path in tool.shared if path in values}
    lists = [
        path
        for path, value in document.items()
        if isinstance(value, list) and all(isinstance(item, dict) for item in value[:1])
    ]
    if len(lists) == 1 and (document[lists[0]] or not is_header(list(values), Asked())):
        return lists[0], document[lists[0]], {}
    return "", [document], {}


def _flat(record: dict[str, Any], prefix: str = "", depth: int = 1) -> dict[str, Any]:
    """Return an object's values by their paths, such as provider.id."""
    values = {}
    for name, value in record.items():
        if isinstance(value, dict) and depth < _DEEPEST:
            values.update(_flat(value, f"{prefix}{name}.", depth + 1))
        else:
            values[prefix + name] = value
    return values


def _cells(
    source: str, records: list[Any], shared: dict[str, Any], asked: Asked, place: Callable[[int], str]
) -> Cells:
    for row, record in enumerate(records):
        if not isinstance(record, dict):
            raise InvalidValue(f"{source}, {place(row)}: expected an object for each outcome")
    records = [_flat(record) | shared for record in records]

    # Records from different writers may spell one key in different ways.
    spellings: dict[str, list[str]] = {}
    for path in dict.fromkeys(chain.from_iterable(records)) if records else ("agent", "success"):
        spellings.setdefault(key(path), []).append(path)
    layout = lay_out(
        source, [first for first, *_ in spellings.values()], asked if records else Asked(), shared
    )

    columns = {}
    for name in layout.positions:
        first, *others = spellings[key(layout.heading(name))]
        values = [record.get(first) for record in records]
        for path in others:
            for row, record in enumerate(records):
                if record.get(path) is not None:
                    if values[row] is not None and name not in FREE_TEXT:
                        raise InvalidValue(f"{source}, {place(row)}: {name} is given twice")
                    values[row] = record[path]
        columns[name] = _column(source, name, values, place)
    return Cells(source, layout, columns, place)


def _column(source: str, name: str, values: list[Any], place: Callable[[int], str]) -> pa.Array:
    """Make an array of the values' own type, or of text when their types differ."""
    if name in FREE_TEXT:
        texts = (str(each).encode(errors="replace") if type(each) in (str, int) else None for each in values)
        return pa.array(texts, pa.string())
    kinds = set(map(type, values)) - {type(None)}
    if kinds & {list, dict} and name != "success":  # Langfuse has each score in a list.
        row = next(row for row, value in enumerate(values) if isinstance(value, list | dict))
        raise InvalidValue(f"{source}, {place(row)}: {name} must be a single value")
    if kinds == {bool} or kinds == {float}:
        return pa.array(values, from_pandas=True)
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
