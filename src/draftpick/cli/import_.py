"""`draftpick import`: learn from a file of outcomes."""

from pathlib import Path
from typing import Any

import click

from draftpick import files
from draftpick._base.text import counted
from draftpick.cli.options import State, with_state
from draftpick.cli.output import say
from draftpick.cli.reading import FILE, read_file, reading_options
from draftpick.store import is_outcome_log


@click.command("import")
@click.argument("file", type=FILE)
@reading_options
@click.option("--again", is_flag=True, help="Count rows as new even if the same ones were imported before.")
@with_state
def command(state: State, file: str, again: bool, **reading: Any) -> None:
    """Learn from a file of outcomes.

    FILE is CSV, JSON, JSON Lines, Parquet or Arrow IPC; - is standard input. It needs the columns agent,
    task_type and success, and may have duration, quality, cost, timestamp and task_id. If a row is bad,
    nothing is imported. Rows that were imported before are skipped; if a row may or may not have been,
    the file is refused.
    """
    if not again and is_outcome_log(state.store, Path(file)):
        raise click.UsageError(f"{file} is the store's own log; give --again to count its outcomes anew")
    outcomes = read_file(file, **reading)
    imported = state.change(lambda selector: files.import_outcomes(selector, outcomes, again=again))
    state.print(imported._asdict(), f"Imported {counted(imported.taken, 'outcome')}.")
    if imported.repeated and not state.as_json:
        say(f"Skipped {imported.repeated:,} that the store already has. If they are new, give --again.")
