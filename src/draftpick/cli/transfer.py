"""`draftpick import` and `export`, and the options for reading a file, which `replay` shares."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from draftpick import files
from draftpick._base.text import counted
from draftpick.cli.options import State, stacked, with_state
from draftpick.cli.output import say
from draftpick.cli.times import interval_options
from draftpick.files.formats import FORMATS
from draftpick.store import is_outcome_log

if TYPE_CHECKING:
    import pyarrow as pa

FILE = click.Path(dir_okay=False, readable=False, allow_dash=True)

_format_option = click.option(
    "--format", type=click.Choice(FORMATS), help="The file's format.  [default: from its name; csv for -]"
)

# The keywords of `read_outcomes`.
reading_options = stacked(
    _format_option,
    click.option("--encoding", default="utf-8", show_default=True, help="The file's text encoding."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, if it is in doubt."),
    click.option("--day-first/--month-first", default=None, help="How to read a date like 03/04/2026."),
    click.option("--timezone", metavar="ZONE", help="The zone of times that name none.  [default: UTC]"),
)


def read_file(file: str, format: str | None, **options: Any) -> "pa.Table":
    if file == "-":
        return files.read_outcomes(sys.stdin.buffer, format=format or "csv", **options)
    return files.read_outcomes(file, format=format, **options)


@click.command("import")
@click.argument("file", type=FILE)
@reading_options
@click.option("--again", is_flag=True, help="Count rows as new even if the same ones were imported before.")
@with_state
def import_(state: State, file: str, again: bool, **reading: Any) -> None:
    """Learn from a file of outcomes.

    FILE is CSV, JSON, JSON Lines, Parquet or Arrow IPC; - is standard input. It needs the columns agent,
    task_type and success, and may have duration, quality, cost, timestamp, task_id and error. If a row is
    bad, nothing is imported. Rows that were imported before are skipped; if a row may or may not have been,
    the file is refused.
    """
    if not again and is_outcome_log(state.store, Path(file)):
        raise click.UsageError(f"{file} is the store's own log; give --again to count its outcomes anew")
    outcomes = read_file(file, **reading)
    imported = state.change(lambda selector: files.import_outcomes(selector, outcomes, again=again))
    state.print(imported._asdict(), f"Imported {counted(imported.taken, 'outcome')}.")
    if imported.repeated and not state.as_json:
        say(f"Skipped {imported.repeated:,} that were imported before. To count them anew, give --again.")


@click.command("export")
@click.argument("file", type=FILE)
@_format_option
@click.option("--history", is_flag=True, help="Write a row for each outcome, in place of the statistics.")
@interval_options
@with_state
def export(state: State, file: str, format: str | None, history: bool, **interval: Any) -> None:
    """Write the statistics, or the history, to a file.

    FILE is CSV, JSON, JSON Lines, Parquet or Arrow IPC; - is standard output.
    """
    if not history and any(time is not None for time in interval.values()):
        raise click.UsageError("--since and --until go with --history")
    with state.read() as selector:
        table = selector.history(**interval) if history else selector.stats()
    if file == "-":
        format = format or ("json" if state.as_json else "csv")
        files.write_table(table, sys.stdout.buffer, format=format)
        sys.stdout.flush()
    else:
        files.write_table(table, file, format=format)
        rows = table.num_rows
        state.print({"file": file, "rows": rows}, f"Wrote {counted(rows, 'row')} to {file}.")
