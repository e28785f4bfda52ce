"""Checked outcomes from a file or a table, or an error that names the first bad value's row."""

import os
import time
import warnings
from collections.abc import Callable, Mapping
from functools import reduce
from hashlib import sha256
from typing import BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from draftpick._base import checks
from draftpick._base.text import counted
from draftpick.classify import classifier_for
from draftpick.config import GENERAL, Config
from draftpick.errors import InvalidValue
from draftpick.files import verdicts
from draftpick.files.cells import COUNTS, ERROR, MEASURES, Cells
from draftpick.files.columnar import cells_of, read_arrow, read_parquet
from draftpick.files.contents import in_utf8, read_path, read_stream
from draftpick.files.dates import INSTANT, read_timestamps
from draftpick.files.delimited import read_delimited
from draftpick.files.formats import READ_FORMATS, format_of
from draftpick.files.headings import COLUMNS, Asked, is_usual, lay_out, listed
from draftpick.files.numbers import read_numbers
from draftpick.files.records import read_inspect_log, read_json, read_json_lines
from draftpick.limits import (
    MAX_CLOCK_SKEW,
    MAX_COUNTED_OUTCOMES,
    MAX_MEASURE,
    MAX_NAME_LENGTH,
    MAX_TEXT_LENGTH,
)
from draftpick.tables.columns import as_text, narrowed, reading, seconds

# The schema's metadata on outcomes that were made from counts, and on those from a store's history.
FROM_STATISTICS = {b"draftpick.source": b"statistics"}
FROM_HISTORY = {b"draftpick.source": b"history"}
_ORIGIN = b"draftpick.origin"  # on the agent column: an `Origin`, and how many rows the file gave

Classify = Callable[[str], str]

_TEXT_READERS = {"csv": read_delimited, "tsv": read_delimited, "json": read_json, "jsonl": read_json_lines}
_BINARY_READERS = {"parquet": read_parquet, "arrow": read_arrow, "eval": read_inspect_log}
_HASHED_BYTES = 1 << 16  # at each end of a file


class Origin(NamedTuple):
    """Hashes of a file, and of the options that gave its rows their types and times."""

    file: int
    reading: int


def read_outcomes(
    file: str | os.PathLike[str] | BinaryIO,
    *,
    format: str | None = None,
    columns: Mapping[str, str | None] | None = None,
    task_type: str | None = None,
    threshold: float | None = None,
    duration_unit: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    timezone: str | None = None,
    classify: Classify | None = None,
    explain: Callable[[str], object] | None = None,
) -> pa.Table:
    """Read and check a file of outcomes. A file of statistics gives an outcome for each attempt.

    Args:
        file: A path or a binary file, with a column for the agent and one for the success. It may be an
            export of promptfoo, Inspect, LiteLLM or Langfuse.
        format: csv, tsv, json, jsonl, parquet, arrow or eval. By default the file's name tells.
        columns: The file's heading for a column, as in `{"agent": "engine"}`. None leaves the column out.
            Usual headings are found without this.
        task_type: The type of every row.
        threshold: The least score that counts as a success.
        duration_unit: That of the durations that name none, such as "ms". By default the heading tells.
        encoding: That of a text format. The default is UTF-8, or what a byte-order mark says.
        decimal: The decimal mark, "." or ",". By default the values tell.
        day_first: Whether 03/04/2026 is in April. By default the dates tell.
        timezone: The zone of times that name none, such as "Europe/Paris". The default is UTC.
        classify: Gives the type of a row that has only a description, as `Selector.classify` does.
        explain: Called with each line of an account of how the columns were read.

    Returns:
        A table for `import_outcomes` or `Selector.ingest`.

    Raises:
        InvalidValue: The file is malformed, or needs one of the options. The message names the row.
        OSError: The file can't be read.
    """
    if decimal not in (None, ".", ","):
        raise InvalidValue(f"decimal must be '.' or ',', not {decimal!r}")
    if threshold is not None:
        threshold = checks.measure(threshold, "threshold", MAX_MEASURE)
    columns = dict(columns or {})
    if task_type is not None:
        columns["task_type"], task_type = None, checks.name(task_type, "task type")
    cells, digest = _read_cells(file, format, encoding, Asked(columns, threshold, duration_unit))
    outcomes = _outcomes(cells, task_type, classify, threshold, decimal, day_first, timezone)
    if "attempt" not in columns and _has_repeats(outcomes):
        warnings.warn(
            f"{cells.source}: {cells.layout.heading('attempt')!r} is left out, since it has more second "
            "attempts than failed first ones; if they are escalations, give --column attempt=NAME",
            stacklevel=2,
        )
        outcomes = outcomes.drop_columns("attempt")
        del cells.layout.positions["attempt"]
    if explain and len(outcomes):
        for line in _account(cells, task_type, threshold):
            explain(line)
    reading = _hash(ascii((task_type, timezone, day_first, sorted(columns.items()))).encode())
    marked = outcomes.field(0).with_metadata({_ORIGIN: f"{digest} {reading} {len(outcomes)}"})
    return outcomes.set_column(0, marked, outcomes[0])


def origin_of(table: object) -> Origin | None:
    """Return where `read_outcomes` got this table; None for any other, or for a part."""
    if not isinstance(table, pa.Table):
        return None
    file, reading, rows = map(int, (table.field(0).metadata or {}).get(_ORIGIN, b"0 0 0").split())
    return Origin(file, reading) if rows == len(table) > 0 else None


def checked_outcomes(table: object, *, classify: Classify | None = None) -> pa.Table:
    """Check and convert a table in memory, anything with `__arrow_c_stream__`, as `read_outcomes` does."""
    if not hasattr(table, "__arrow_c_stream__"):
        raise InvalidValue(f"expected a table of outcomes, not {type(table).__name__}")
    with reading():
        given = pa.table(narrowed(table, is_usual))
    cells = cells_of("the table", given, lay_out("the table", given.column_names, Asked()))
    outcomes = _outcomes(cells, classify=classify)
    if given.schema.metadata in (FROM_STATISTICS, FROM_HISTORY):
        return outcomes.replace_schema_metadata(given.schema.metadata)
    return outcomes


def _read_cells(
    file: str | os.PathLike[str] | BinaryIO, format: str | None, encoding: str | None, asked: Asked
) -> tuple[Cells, int]:
    """Return the file's cells, and a hash of its bytes."""
    if isinstance(file, str | os.PathLike):
        source = os.fspath(file)
        data = read_path(source)
    else:
        source = str(getattr(file, "name", "the input"))
        data = read_stream(source, file)
    format = format_of(source, format, READ_FORMATS)
    digest = _hash(b"%d %b %b" % (len(data), data[:_HASHED_BYTES], data[-_HASHED_BYTES:]))
    if format in _BINARY_READERS:
        return _BINARY_READERS[format](source, data, asked), digest
    return _TEXT_READERS[format](source, in_utf8(source, data, encoding), asked), digest


def _hash(data: bytes) -> int:
    return int.from_bytes(sha256(data).digest()[:8])


def _outcomes(
    cells: Cells,
    task_type: str | None = None,
    classify: Classify | None = None,
    threshold: float | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    timezone: str | None = None,
) -> pa.Table:
    cells = _in_our_terms(cells)
    present = cells.columns
    columns = {"agent": _names(cells, "agent", as_text(present["agent"]))}
    descriptions = None
    if "description" in present:
        descriptions = pc.utf8_slice_codeunits(cells.text("description"), 0, MAX_TEXT_LENGTH)
    columns["task_type"] = _task_types(cells, task_type, descriptions, classify)
    if "success" in present:
        columns["success"] = verdicts.successes(cells, threshold, decimal)
        if (errors := verdicts.errors(cells, columns["success"])) is not None:
            columns[ERROR] = errors
    numbers = read_numbers(cells, (name for name in (*MEASURES, *COUNTS) if name in present), decimal)
    columns |= {name: _measure(cells, name, numbers[name]) for name in MEASURES if name in numbers}
    if "timestamp" in present:
        columns["timestamp"] = _past(cells, read_timestamps(cells, "timestamp", day_first, timezone))
        if "end_time" in present:
            spans = pc.subtract(read_timestamps(cells, "end_time", day_first, timezone), columns["timestamp"])
            columns["duration"] = pc.if_else(pc.less(seconds(spans), 0.0), None, seconds(spans))
    if "task_id" in present:
        ids = as_text(present["task_id"])
        columns["task_id"] = pc.if_else(pc.equal(ids, ""), None, ids)
    if "attempt" in present:
        columns["attempt"] = _attempts(cells)
    if descriptions is not None:
        columns["description"] = descriptions
    table = pa.table(columns, metadata=FROM_HISTORY if "pick_id" in present else None)
    return table if "success" in columns else _one_row_an_attempt(cells, table, numbers)


def _in_our_terms(cells: Cells) -> Cells:
    """Translate a tool's own words, and leave out those of its rows that are no outcomes."""
    tool = cells.layout.tool
    if not tool.name:
        return cells
    for name, words in tool.words.items():
        if name in cells.columns:
            text = cells.text(name)
            meant = pa.array(words.values()).take(pc.index_in(text, pa.array(words)))
            cells = cells.having(name, pc.coalesce(meant, text))
    if "label" in cells.columns:
        cells = cells.having("agent", pc.coalesce(cells.text("label"), as_text(cells.columns["agent"])))
    needless = {"no model": cells.text("agent").is_null()}
    if "success" in cells.columns:
        needless["no verdict"] = cells.text("success").is_null()
    if "cached" in cells.columns:
        needless["an answer from the cache"] = pc.is_in(
            pc.ascii_lower(cells.text("cached")), pa.array(["true", "t"])
        )
    dropped = reduce(pc.or_, needless.values())
    if causes := [cause for cause, rows in needless.items() if rows.true_count]:
        message = f"{cells.source}: left out {counted(dropped.true_count, 'row')} with {' or '.join(causes)}"
        warnings.warn(message, stacklevel=4)
    return cells.without(dropped)


def _account(cells: Cells, task_type: str | None, threshold: float | None) -> list[str]:
    """Say where each column came from, and which were not used."""
    layout, sources = cells.layout, {}
    for name in layout.positions:
        unit, size = layout.unit(name)
        unit = unit or "seconds" * (name == "duration")
        sources[name] = repr(layout.heading(name)) + f", in {unit}" * (size != 1 or name == "duration")
    if "label" in sources:
        sources["agent"] = f"{sources['label']}, or else {sources['agent']}"
    if "end_time" in sources and "timestamp" in sources:
        sources["duration"] = f"{sources['timestamp']} to {sources['end_time']}"
    if threshold is not None and "success" in sources:
        sources["success"] += f", from {threshold:g} up"
    if task_type is None and "description" in sources:
        sources.setdefault("task_type", f"classified from {sources['description']}")
    sources.setdefault("task_type", f"{task_type or GENERAL} for every row")
    lines = [f"Read {cells.source}{f', from {layout.tool.name}' * bool(layout.tool.name)}:"]
    lines += [f"  {name:<12} {sources[name]}" for name in (*COLUMNS, *COUNTS) if name in sources]
    return lines + [f"  {'left out':<12} {listed(layout.left_out())}"] * bool(layout.left_out())


def _names(cells: Cells, name: str, names: pa.Array) -> pa.Array:
    cells.forbid(name, _is_blank(names), "is missing")
    if (pc.max(pc.binary_length(names)).as_py() or 0) > MAX_NAME_LENGTH:
        too_long = pc.greater(pc.utf8_length(names), MAX_NAME_LENGTH)
        cells.forbid(name, too_long, f"is over {MAX_NAME_LENGTH} characters long")
    return names


def _is_blank(names: pa.Array) -> pa.Array:
    return pc.or_(pc.equal(pc.binary_length(names), 0), pc.utf8_is_space(names)).fill_null(True)


def _task_types(
    cells: Cells, given: str | None, descriptions: pa.Array | None, classify: Classify | None
) -> pa.Array:
    """Return each row's own type; failing that its description's, or else the one for all."""
    rows = len(cells.columns["agent"])
    own = as_text(cells.columns.get("task_type", pa.nulls(rows)))
    if "task_type" in cells.columns and descriptions is None and not cells.layout.tool.name:
        return _names(cells, "task_type", own)
    lacking, others = _is_blank(own), pa.nulls(rows, pa.string())
    if given is None and descriptions is not None and lacking.true_count:
        classify = classify or classifier_for(Config()).classify
        texts = pc.if_else(lacking, descriptions, None).dictionary_encode()
        others = pa.array(map(classify, texts.dictionary.to_pylist()), pa.string()).take(texts.indices)
    return _names(cells, "task_type", pc.if_else(lacking, others.fill_null(given or GENERAL), own))


def _measure(cells: Cells, name: str, values: pa.Array) -> pa.Array:
    cells.forbid(name, pc.less(values, 0.0), "is negative")
    most = 1.0 if name == "quality" else MAX_MEASURE
    cells.forbid(name, pc.greater(values, most), f"must be from 0 to {most:g}")
    return values


def _attempts(cells: Cells) -> pa.Array:
    """Other tools may mean something else by it, so what is no whole number from 1 counts as unknown."""
    digits = pc.extract_regex(cells.text("attempt"), r"^0*(?P<count>[1-9]\d{0,8})(?:[.,]0+)?$")
    return pc.struct_field(digits, "count").cast(pa.int64())


def _has_repeats(outcomes: pa.Table) -> bool:
    """Return whether the attempts number samples of each task, as for pass@k. Escalations follow failures."""
    if "attempt" not in outcomes.column_names or outcomes.schema.metadata:
        return False
    attempts = outcomes["attempt"].fill_null(1).to_numpy()
    firsts = outcomes["success"].to_numpy()[attempts == 1]
    return bool(firsts.any() and (attempts == 2).sum() > (~firsts).sum())


def _past(cells: Cells, instants: pa.Array) -> pa.Array:
    latest = pa.scalar(int((time.time() + MAX_CLOCK_SKEW) * 1e6), INSTANT)
    problem = "is in the future; if the file has local times, give --timezone"
    cells.forbid("timestamp", pc.greater(instants, latest), problem)
    return instants


def _one_row_an_attempt(cells: Cells, statistics: pa.Table, numbers: dict[str, pa.Array]) -> pa.Table:
    """Expand a table of statistics into outcomes that have its counts and its means."""
    attempts, successes = (numbers[name].fill_null(0.0).to_numpy() for name in COUNTS)
    for name, counts in zip(COUNTS, (attempts, successes), strict=True):
        cells.forbid(name, pa.array((counts < 0) | (counts != np.floor(counts))), "is not a count")
    cells.forbid("successes", pa.array(successes > attempts), "is more than the attempts")
    too_many = pa.array(np.cumsum(attempts) > MAX_COUNTED_OUTCOMES)
    cells.forbid("attempts", too_many, f"takes the total over the limit of {MAX_COUNTED_OUTCOMES:,}")

    rows = np.repeat(np.arange(len(attempts)), attempts.astype(np.int64))
    nth = np.arange(len(rows)) - (np.cumsum(attempts) - attempts)[rows]
    # Successes are spread evenly, since a run of failures at the end would look like a change for the worse.
    due = successes[rows] * nth % attempts[rows] < successes[rows]
    outcomes = statistics.take(rows).add_column(2, "success", pa.array(due))
    return outcomes.replace_schema_metadata(FROM_STATISTICS)
