"""Parquet, Arrow IPC and tables in memory, whose columns already have types."""

import pyarrow as pa
import pyarrow.parquet

from draftpick.errors import InvalidValue
from draftpick.files.cells import ERROR, Cells, choose_columns


def arrow_copy(data: bytes) -> pa.Buffer:
    """Copy bytes to Arrow's memory. Its threads release input late, and freeing Python's at exit aborts."""
    sink = pa.BufferOutputStream()
    sink.write(data)
    return sink.getvalue()


def read_parquet(source: str, data: bytes) -> Cells:
    try:
        file = pyarrow.parquet.ParquetFile(arrow_copy(data))
        headings = file.schema_arrow.names
        table = file.read([headings[at] for at in choose_columns(source, headings).values()])
    except (pa.ArrowException, OSError) as error:
        raise InvalidValue(f"{source}: not a whole Parquet file ({error})") from None
    return read_table(source, table)


def read_arrow(source: str, data: bytes) -> Cells:
    open_reader = pa.ipc.open_file if data.startswith(b"ARROW1") else pa.ipc.open_stream
    try:
        table = open_reader(arrow_copy(data)).read_all()
        table.validate(full=True)
    except (pa.ArrowException, OSError) as error:
        raise InvalidValue(f"{source}: not a whole Arrow IPC file ({error})") from None
    return read_table(source, table)


def read_table(source: str, table: pa.Table) -> Cells:
    columns = {}
    for name, position in choose_columns(source, table.column_names).items():
        try:
            column = table.column(position).combine_chunks()
            if pa.types.is_dictionary(column.type):
                column = column.dictionary.cast(pa.string()).take(column.indices)
            elif not (pa.types.is_primitive(column.type) or pa.types.is_null(column.type)):
                column = column.cast(pa.string())
            column.validate(full=True)
        except pa.ArrowException as error:
            if name == ERROR:  # such as a struct with a code and a message
                continue
            raise InvalidValue(
                f"{source}: column {name}, of type {column.type}, is unusable ({error})"
            ) from None
        columns[name] = column
    return Cells(source, columns)
