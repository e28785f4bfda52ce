"""`draftpick export`: write the statistics to a file."""

import sys

import click

from draftpick import files
from draftpick._base.text import counted
from draftpick.cli.options import State, with_state
from draftpick.cli.reading import FILE, format_option


@click.command("export")
@click.argument("file", type=FILE)
@format_option
@with_state
def command(state: State, file: str, format: str | None) -> None:
    """Write the statistics to a file.

    FILE is CSV, JSON, JSON Lines, Parquet or Arrow IPC; - is standard output.
    """
    with state.read() as selector:
        statistics = selector.stats()
    if file == "-":
        files.write_table(
            statistics, sys.stdout.buffer, format=format or ("json" if state.as_json else "csv")
        )
        sys.stdout.flush()
    else:
        files.write_table(statistics, file, format=format)
        rows = statistics.num_rows
        state.print({"file": file, "rows": rows}, f"Wrote {counted(rows, 'row')} to {file}.")
