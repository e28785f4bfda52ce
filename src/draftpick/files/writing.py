"""A table to a file."""

import os
from typing import BinaryIO

import msgspec
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from draftpick._base.fs import replacing
from draftpick.errors import InvalidValue
from draftpick.files.delimited import defuse
from draftpick.files.formats import format_of

_ROWS_AT_A_TIME = 10_000


def write_table(table: object, file: str | os.PathLike[str] | BinaryIO, *, format: str | None = None) -> None:
    """Write a table to a file.

    Args:
        table: Anything with `__arrow_c_stream__`.
        file: A binary file, or a path, which is replaced atomically and so never left half written.
        format: csv, tsv, json, jsonl, parquet or arrow. By default the file's name tells.

    Raises:
        InvalidValue: `table` is no table, or the format is unknown.
        OSError: The file can't be written.
    """
    if not hasattr(table, "__arrow_c_stream__"):
        raise InvalidValue(f"expected a table, not {type(table).__name__}")
    if isinstance(file, str | os.PathLike):
        format = format_of(os.fspath(file), format)
        with replacing(file) as temp_path, temp_path.open("wb") as stream:
            _write(pa.table(table), stream, format)
    else:
        _write(pa.table(table), file, format_of(str(getattr(file, "name", "the output")), format))


def _write(table: pa.Table, stream: BinaryIO, format: str) -> None:
    match format:
        case "csv" | "tsv":
            options = pyarrow.csv.WriteOptions(delimiter="," if format == "csv" else "\t")
            headings = defuse(pa.array(table.column_names, pa.string())).to_pylist()
            pyarrow.csv.write_csv(pa.table(list(map(_as_text, table.columns)), headings), stream, options)
        case "json":
            stream.write(msgspec.json.format(msgspec.json.encode(table.to_pylist())) + b"\n")
        case "jsonl":
            for batch in table.to_batches(_ROWS_AT_A_TIME):
                stream.write(msgspec.json.Encoder().encode_lines(batch.to_pylist()))
        case "parquet":
            pyarrow.parquet.write_table(table, stream)
        case "arrow":
            with pa.ipc.new_file(stream, table.schema) as writer:
                writer.write_table(table.unify_dictionaries())


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Turn all but numbers, booleans and times into text that a spreadsheet won't run."""
    if pa.types.is_primitive(column.type) or pa.types.is_decimal(column.type):
        return column
    return defuse(column.cast(pa.string()))
