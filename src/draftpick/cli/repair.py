"""`draftpick repair`: save what a damaged store still holds."""

import click

from draftpick._base.text import counted
from draftpick.cli.options import State, with_state
from draftpick.cli.output import print_json, say
from draftpick.store import repair_into


@click.command("repair")
@click.argument("new_store", metavar="NEW_STORE")
@with_state
def command(state: State, new_store: str) -> None:
    """Save what is left of a damaged store.

    All that is sound goes into NEW_STORE, a folder or a redis:// URL that holds no store yet, and whatever
    was lost is listed. The damaged store is left as it is. Stop the processes that use it first.
    """
    repaired = repair_into(state.store, new_store, accept_data_loss=state.accept_data_loss)
    if state.as_json:
        print_json(repaired._asdict())
        return
    say(f"The new store has {counted(repaired.outcomes, 'outcome')} and {counted(repaired.agents, 'agent')}.")
    say("Lost:" if repaired.losses else "Nothing was lost.")
    for loss in repaired.losses:
        say(f"  {loss}")
