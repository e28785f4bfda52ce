"""`draftpick classify`: print a text's task type."""

import click

from draftpick.classify import classifier_for, explain
from draftpick.cli.options import State, with_state
from draftpick.cli.output import note, print_json, print_table, say

MOST_TYPES_SHOWN = 10


@click.command("classify")
@click.argument("text")
@click.option("--explain", "with_reasons", is_flag=True, help="Say why, on standard error or in the JSON.")
@with_state
def command(state: State, text: str, with_reasons: bool) -> None:
    """Print the task type of TEXT."""
    found = explain(classifier_for(state.config()), text)
    if state.as_json:
        print_json(found._asdict() if with_reasons else {"task_type": found.task_type})
        return
    say(found.task_type)
    if with_reasons:
        note(f"By {found.method}: {found.reason}.")
        if rows := [(name, f"{score:.2f}") for name, score in found.scores.items()]:
            print_table(["task type", "score"], rows[:MOST_TYPES_SHOWN], align="<>", err=True)
