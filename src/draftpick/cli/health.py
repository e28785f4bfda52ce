"""`draftpick health`: which agents are out, why, and until when."""

import click

from draftpick._base.health import next_try, utc
from draftpick.cli.options import State, with_state
from draftpick.cli.output import UNKNOWN, note, print_json, print_table


@click.command("health")
@with_state
def command(state: State) -> None:
    """Show who is down or paused, why, and when it is next tried.

    The circuit breaker brings an agent back by itself. `draftpick agents resume NAME` ends the wait.
    """
    with state.read() as selector:
        if state.as_json:
            print_json(selector.health().to_pylist())
            return
        health, now = selector.view.health(), selector.view.now()
    if not health:
        note("The pool is empty. Add agents with `draftpick agents add NAME`.")
        return
    rows = (
        [
            row.agent,
            row.state,
            f"{row.availability:.0%}",
            row.reason or UNKNOWN,
            UNKNOWN if row.since is None else utc(row.since),
            next_try(row, now) or UNKNOWN,
        ]
        for row in sorted(health, key=lambda row: row.state == "healthy")
    )
    print_table(["agent", "state", "availability", "reason", "since", "next try"], rows, align="<<><<<")
