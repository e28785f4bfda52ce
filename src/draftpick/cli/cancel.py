"""`draftpick cancel`: withdraw a pick."""

import click

from draftpick.cli.options import State, with_state


@click.command("cancel")
@click.argument("pick_id")
@with_state
def command(state: State, pick_id: str) -> None:
    """Withdraw a pick whose task was never run.

    The statistics stay as they were. A pick that is left open counts against its agent after a while.
    """
    cancelled = state.change(lambda selector: selector.cancel(pick_id))
    line = f"Cancelled pick {pick_id}." if cancelled else f"Pick {pick_id} was already settled."
    state.print({"id": pick_id, "cancelled": cancelled}, line)
