"""CSV and its kin, as spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterator
from functools import cache, partial, reduce
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from draftpick.errors import InvalidValue
from draftpick.files.cells import FREE_TEXT, Cells
from draftpick.files.contents import as_one_cell
from draftpick.files.headings import Asked, is_header, lay_out
from draftpick.limits import MAX_FILE_SIZE

_DELIMITERS = ",;\t|"
_MOST_TITLE_LINES = 100
_LONGEST_HEADER = 100_000
_BYTES_IN_CACHE = 1 << 18
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n|$)")

# A spreadsheet runs a cell that starts like this, unless an apostrophe comes first. A cell that already
# has apostrophes there gets one more, so that reading can always take one off. The last four are
# the same signs in full width, which count in East Asian locales.
_FORMULA = "'*\\s*[-=+@\uff0d\uff1d\uff0b\uff20]"


class _Header(NamedTuple):
    headings: list[str]
    delimiter: str
    line: int
    end: int  # where in the text the rows begin


def read_delimited(source: str, text: pa.Buffer, asked: Asked) -> Cells:
    """Read the cells under the header, as text. Empty rows and repeats of the header are left out."""
    header = _find_header(source, text, asked)
    layout = lay_out(source, header.headings, asked)
    positions = layout.positions
    rows = text[header.end : len(text) - (bytes(text[-1:]) == b"\x1a")]
    row_by_row = cache(partial(_read_rows, source, rows, header, positions))
    columns, lines = _read_grid(rows, header, positions) or row_by_row()
    for name in columns.keys() & {"agent", "task_type", "task_id"}:
        columns[name] = pc.utf8_trim_whitespace(columns[name])
        if pc.starts_with(columns[name], "'").true_count:
            columns[name] = pc.replace_substring_regex(columns[name], f"^'({_FORMULA})", r"\1")
    cells = Cells(
        source, layout, columns, lambda row: f"line {(lines or row_by_row()[1])[row]}", header.delimiter
    )

    def is_no_row(name: str) -> pa.Array:
        heading = layout.heading(name)
        return pc.is_in(
            pc.utf8_trim_whitespace(columns[name]), pa.array([None, "", heading, f"\ufeff{heading}"])
        )

    if not is_no_row("agent").true_count:
        return cells
    return cells.without(reduce(pc.and_, map(is_no_row, columns.keys() - FREE_TEXT)))


def defuse(text: pa.Array) -> pa.Array:
    """Escape text so that a spreadsheet runs none of it as a formula. `read_delimited` undoes this."""
    return pc.replace_substring_regex(text, f"^({_FORMULA})", r"'\1")


def _find_header(source: str, text: pa.Buffer, asked: Asked) -> _Header:
    """Find the first line that names an agent and a result; failing that, the first that is no title."""

    def width(header: _Header) -> int:
        return sum(map(bool, header.headings))

    widest = []
    for readings in _possible_headers(text):
        for header in readings:
            if is_header(header.headings, asked):
                return header
        widest.append(max(readings, key=width))
    if not widest:
        raise InvalidValue(f"{source}: there is no header; it must name the agent and the success")
    return next((each for each, below in pairwise(widest) if width(each) >= max(width(below), 2)), widest[-1])


def _possible_headers(text: pa.Buffer) -> Iterator[list[_Header]]:
    """Yield each of the first lines, as split by each delimiter."""
    for number, line in enumerate(islice(_LINE.finditer(text), _MOST_TITLE_LINES), start=1):
        if len(line[0]) <= _LONGEST_HEADER and (words := line[0].decode()).strip():
            split = partial(csv.reader, [words], skipinitialspace=True)
            yield [_Header(next(split(delimiter=each)), each, number, line.end()) for each in _DELIMITERS]


def _read_grid(
    rows: pa.Buffer, header: _Header, positions: dict[str, int]
) -> tuple[dict[str, pa.Array], range | None] | None:
    """Read full rows the fast way, with their lines unless some span several. None for any other."""
    wanted = {str(position): pa.string() for position in positions.values()}

    def read(spans_lines: bool) -> pa.Table | None:
        try:
            return pyarrow.csv.read_csv(
                rows,
                pyarrow.csv.ReadOptions(column_names=[str(at) for at in range(len(header.headings))]),
                pyarrow.csv.ParseOptions(
                    delimiter=header.delimiter, ignore_empty_lines=False, newlines_in_values=spans_lines
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=wanted,
                    include_columns=list(wanted),
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
        except pa.ArrowInvalid:
            return None

    # Arrow lets a quote that is never closed swallow the lines after it, and takes one after a space as text.
    table = None if _count(rows, f'{header.delimiter} "'.encode()) else read(spans_lines=False)
    lines = None
    if table is not None and len(table) == _count(rows[:-1], b"\n") + 1:
        lines = range(header.line + 1, header.line + 1 + len(table))
    elif not _is_well_quoted(rows, header.delimiter) or (table := read(spans_lines=True)) is None:
        return None
    return {name: table[str(position)].combine_chunks() for name, position in positions.items()}, lines


def _is_well_quoted(rows: pa.Buffer, delimiter: str) -> bool:
    ends = rf"{delimiter}\r\n"
    cell = rf'("([^"]|"")*"| *([^" {ends}][^{ends}]*)?)'
    found = pc.match_substring_regex(as_one_cell(rows, pa.large_binary()), rf"^({cell}[{ends}])*{cell}$")
    return bool(found.true_count)


def _count(data: pa.Buffer, wanted: bytes) -> int:
    """Count where some bytes occur, four times as fast as `bytes.count`."""
    codes, places, count = np.frombuffer(data, np.uint8), len(data) - len(wanted) + 1, 0
    for start in range(0, places, _BYTES_IN_CACHE):
        end = min(start + _BYTES_IN_CACHE, places)
        matches = (codes[start + at : end + at] == code for at, code in enumerate(wanted))
        count += int(np.count_nonzero(reduce(np.logical_and, matches)))
    return count


def _read_rows(
    source: str, rows: pa.Buffer, header: _Header, positions: dict[str, int]
) -> tuple[dict[str, pa.Array], list[int]]:
    """Read rows that may stop short, and name the line of one that is malformed."""
    reader = csv.reader(
        io.StringIO(str(rows, "utf-8"), newline=""),
        delimiter=header.delimiter,
        skipinitialspace=True,
        strict=True,
    )
    columns: dict[int, list[str | None]] = {position: [] for position in positions.values()}
    lines, line, width = [], header.line + 1, len(header.headings)
    usual_limit = csv.field_size_limit(MAX_FILE_SIZE)
    try:
        for row in reader:
            if len(row) > width and "".join(row[width:]).strip():
                raise InvalidValue(f"{source}, line {line}: it has {len(row)} cells, and the header {width}")
            row += [""] * (width - len(row))
            for position, column in columns.items():
                column.append(row[position] or None)
            lines.append(line)
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        raise InvalidValue(f"{source}, line {line}: check its quotation marks ({error})") from None
    finally:
        csv.field_size_limit(usual_limit)
    return {name: pa.array(columns[at], pa.string()) for name, at in positions.items()}, lines
