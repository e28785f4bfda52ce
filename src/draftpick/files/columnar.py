"""Parquet, Arrow IPC and tables in memory, whose columns already have types."""

import pyarrow as pa
import pyarrow.parquet

from draftpick.errors import InvalidValue
from draftpick.files.cells import FREE_TEXT, Cells
from draftpick.files.headings import Asked, Layout, lay_out


def read_parquet(source: str, data: pa.Buffer, asked: Asked) -> Cells:
    try:
        file = pyarrow.parquet.ParquetFile(data)
        layout = lay_out(source, file.schema_arrow.names, asked)
        table = file.read([layout.headings[at] for at in set(layout.positions.values())])
    except (pa.ArrowException, OSError) as error:
        raise InvalidValue(f"{source}: not a whole Parquet file ({error})") from None
    return cells_of(source, table, layout)


def read_arrow(source: str, data: pa.Buffer, asked: Asked) -> Cells:
    open_reader = pa.ipc.open_file if bytes(data[:6]) == b"ARROW1" else pa.ipc.open_stream
    try:
        table = open_reader(data).read_all()
        table.validate(full=True)
    except (pa.ArrowException, OSError) as error:
        raise InvalidValue(f"{source}: not a whole Arrow IPC file ({error})") from None
    return cells_of(source, table, lay_out(source, table.column_names, asked))


def cells_of(source: str, table: pa.Table, layout: Layout) -> Cells:
    """Return the cells of a table that has at least the layout's columns."""
    columns = {}
    for name, position in layout.positions.items():
        column = table.column(table.column_names.index(layout.headings[position]))
        try:
            column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
            if pa.types.is_dictionary(column.type):
                column = column.dictionary.cast(pa.string()).take(column.indices)
            elif not (pa.types.is_primitive(column.type) or pa.types.is_null(column.type)):
                column = column.cast(pa.string())
            column.validate(full=True)
        except pa.ArrowException as error:
            if name not in FREE_TEXT:
                raise InvalidValue(
                    f"{source}: column {name}, of type {column.type}, is unusable ({error})"
                ) from None
            column = pa.nulls(len(table))
        columns[name] = column
    return Cells(source, layout, columns)
