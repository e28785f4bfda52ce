"""`draftpick init`: write a configuration to edit."""

import os

import click

from draftpick._base.fs import replacing
from draftpick.cli.options import State, with_state
from draftpick.cli.output import print_json, say
from draftpick.config.document import template
from draftpick.store import clear_budgets, config_path, ignore_in_git, set_retention


@click.command("init")
@click.option("--force", is_flag=True, help="Replace the configuration that is there.")
@click.option(
    "--retention-days",
    type=int,
    help="Set how long the store keeps outcomes. Older ones are dropped for good.",
)
@click.option("--clear-budgets", "clears", is_flag=True, help="Remove the budgets that the store keeps.")
@with_state
def command(state: State, force: bool, retention_days: int | None, clears: bool) -> None:
    """Write a commented configuration to edit.

    It goes in the store's folder, and holds the defaults. The other commands work without it.
    """
    if retention_days is not None:
        state.settings["retention_days"] = retention_days
        state.open().close()
        set_retention(state.store, retention_days)
    if clears:
        clear_budgets(state.store)

    path = config_path(state.store)
    written = force or not os.path.lexists(path)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    ignore_in_git(path.parent)
    if written:
        with replacing(path) as temp_path:
            temp_path.write_text(template(), encoding="utf-8")

    if state.as_json:
        print_json({"config": str(path), "written": written})
        return
    say(f"Wrote {path}." if written else f"Kept {path}, which was there; --force replaces it.")
    if retention_days is not None:
        say(f"The store keeps outcomes for {retention_days:,} days.")
    if clears:
        say("The store keeps no budget. One that is in config.yaml, or in a program, still applies.")
