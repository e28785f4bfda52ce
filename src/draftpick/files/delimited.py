"""CSV and its kin, as spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterator
from functools import reduce
from itertools import islice
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from draftpick.errors import InvalidValue
from draftpick.files.cells import ERROR, Cells, choose_columns, missing_from, standard_names
from draftpick.files.columnar import arrow_copy

_DELIMITERS = ",;\t|"
_MOST_TITLE_LINES = 100
_LONGEST_HEADER = 100_000
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n|$)")

# A spreadsheet runs a cell that starts like this, unless an apostrophe comes first. A cell that already
# has apostrophes there gets one more, so that reading can always take one off. The last four are
# the same signs in full width, which count in East Asian locales.
_FORMULA = "'*\\s*[-=+@\uff0d\uff1d\uff0b\uff20]"


class _Header(NamedTuple):
    headings: list[str]
    delimiter: str
    line: int
    end: int  # where in the text the rows begin


def read_delimited(source: str, text: str) -> Cells:
    """Read the cells under the header, as text. Empty rows and repeats of the header are left out."""
    header = _find_header(source, text)
    positions = choose_columns(source, header.headings)
    body = text[header.end :].rstrip("\r\n\x1a")
    columns, lines = _read_grid(body, header, positions) or _read_rows(source, body, header, positions)
    columns = {name: pc.utf8_trim_whitespace(column) for name, column in columns.items()}

    headings = {name: header.headings[at].strip() for name, at in positions.items() if name != ERROR}
    empty = reduce(pc.and_, (pc.equal(columns[name], "") for name in headings))
    repeats = (pc.ends_with(columns[name], heading) for name, heading in headings.items())
    dropped = pc.or_(empty, reduce(pc.and_, repeats))
    for name in columns.keys() & {"agent", "task_type", "task_id"}:
        if pc.starts_with(columns[name], "'").true_count:
            columns[name] = pc.replace_substring_regex(columns[name], f"^'({_FORMULA})", r"\1")
    return Cells(source, columns, lambda row: f"line {lines[row]}", header.delimiter).without(dropped)


def defuse(text: pa.Array) -> pa.Array:
    """Escape text so that a spreadsheet runs none of it as a formula. `read_delimited` undoes this."""
    return pc.replace_substring_regex(text, f"^({_FORMULA})", r"'\1")


def _find_header(source: str, text: str) -> _Header:
    """Find the first line that names the required columns; failing that, the one that comes nearest."""
    nearest, fewest_missing = None, None
    for header in _possible_headers(text):
        missing = len(missing_from(standard_names(header.headings).values()))
        if not missing:
            return header
        if fewest_missing is None or missing < fewest_missing:
            nearest, fewest_missing = header, missing
    if nearest is None:
        raise InvalidValue(f"{source}: there is no header; it must name agent, task_type and success")
    return nearest


def _possible_headers(text: str) -> Iterator[_Header]:
    for number, line in enumerate(islice(_LINE.finditer(text), _MOST_TITLE_LINES), start=1):
        if line[0].strip() and len(line[0]) <= _LONGEST_HEADER:
            for delimiter in _DELIMITERS:
                headings = next(csv.reader([line[0]], delimiter=delimiter, skipinitialspace=True))
                yield _Header(headings, delimiter, number, line.end())


def _read_grid(
    body: str, header: _Header, positions: dict[str, int]
) -> tuple[dict[str, pa.Array], range] | None:
    """Read a file with one full row on each line, the fast way. None for any other."""
    if f'{header.delimiter} "' in body:
        return None
    wanted = {str(position): pa.string() for position in positions.values()}
    try:
        table = pyarrow.csv.read_csv(
            arrow_copy(body.encode()),
            pyarrow.csv.ReadOptions(column_names=[str(at) for at in range(len(header.headings))]),
            pyarrow.csv.ParseOptions(delimiter=header.delimiter, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=wanted, include_columns=list(wanted)),
        )
    except pa.ArrowInvalid:
        return None
    # A quote that is never closed swallows the lines after it, and Arrow doesn't object.
    if table.num_rows != body.count("\n") + 1:
        return None
    columns = {name: table[str(position)].combine_chunks() for name, position in positions.items()}
    return columns, range(header.line + 1, header.line + 1 + table.num_rows)


def _read_rows(
    source: str, body: str, header: _Header, positions: dict[str, int]
) -> tuple[dict[str, pa.Array], list[int]]:
    """Read rows that stop short or span lines, and name the line of one that is malformed."""
    reader = csv.reader(
        io.StringIO(body, newline=""), delimiter=header.delimiter, skipinitialspace=True, strict=True
    )
    columns: dict[int, list[str]] = {position: [] for position in positions.values()}
    lines, line, width = [], header.line + 1, len(header.headings)
    try:
        for row in reader:
            if len(row) > width and "".join(row[width:]).strip():
                raise InvalidValue(f"{source}, line {line}: it has {len(row)} cells, and the header {width}")
            row += [""] * (width - len(row))
            for position, column in columns.items():
                column.append(row[position])
            lines.append(line)
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        raise InvalidValue(f"{source}, line {line}: check its quotation marks ({error})") from None
    return {name: pa.array(columns[at], pa.string()) for name, at in positions.items()}, lines
