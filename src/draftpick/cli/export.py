"""`draftpick export`: write the statistics to a file."""

import sys

import click

from draftpick.cli.options import State, with_state
from draftpick.cli.output import print_json, say
from draftpick.cli.reading import FILE, format_option
from draftpick.text import counted


@click.command("export")
@click.argument("file", type=FILE)
@format_option
@with_state
def command(state: State, file: str, format: str | None) -> None:
    """Write the statistics to a file.

    FILE is CSV, JSON, JSON Lines, Parquet or Arrow IPC; - is standard output.
    """
    from draftpick.files import write_table

    with state.read() as selector:
        statistics = selector.stats()
    if file == "-":
        write_table(statistics, sys.stdout.buffer, format=format or ("json" if state.as_json else "csv"))
        sys.stdout.flush()
        return
    write_table(statistics, file, format=format)
    if state.as_json:
        print_json({"file": file, "rows": statistics.num_rows})
    else:
        say(f"Wrote {counted(statistics.num_rows, 'row')} to {file}.")
