"""`draftpick amend` and `forget`: correct an outcome, or take outcomes back."""

from typing import Any

import click

from draftpick._base.text import counted
from draftpick.cli.options import State, complete_agent, complete_task_type, with_state
from draftpick.cli.output import spell_measures
from draftpick.cli.settling import outcome_options
from draftpick.cli.times import interval_options
from draftpick.store import exists

_dry_run_option = click.option("--dry-run", is_flag=True, help="Show the result, and change nothing.")


@click.command("amend")
@click.argument("pick_id")
@outcome_options
@_dry_run_option
@with_state
def amend(state: State, pick_id: str, success: bool, failure: bool, dry_run: bool, **changes: Any) -> None:
    """Correct an outcome that was recorded.

    PICK_ID is what `select` printed, and is in `export --history`. What you leave out stays as it was.
    """
    if success and failure:
        raise click.UsageError("give either --success or --failure")
    changes["success"] = success if success or failure else None
    if all(value is None for value in changes.values()):
        raise click.UsageError("give what to amend: --success, --failure, --duration, --quality or --cost")
    _require_store(state)
    outcome = state.change(lambda selector: selector.amend(pick_id, **changes), dry_run=dry_run)
    words = ", ".join(["a success" if outcome.success else "a failure", *spell_measures(outcome._asdict())])
    line = f"Dry run: pick {pick_id} would be {words}." if dry_run else f"Pick {pick_id} is now {words}."
    state.print({"id": pick_id, **outcome._asdict(), "dry_run": dry_run}, line)


@click.command("forget")
@click.argument("name", metavar="[AGENT]", required=False, shell_complete=complete_agent)
@click.option("--agent", shell_complete=complete_agent, help="The same as AGENT.")
@click.option("--task-type", shell_complete=complete_task_type, help="Only outcomes of this type.")
@interval_options
@_dry_run_option
@with_state
def forget(state: State, name: str | None, dry_run: bool, **which: Any) -> None:
    """Take outcomes back, as if they had never been recorded.

    An outcome goes if it matches all that you give. That can't be undone, so try --dry-run first.
    """
    if name is not None:
        if which["agent"] is not None:
            raise click.UsageError("give either AGENT or --agent")
        which["agent"] = name
    if all(value is None for value in which.values()):
        raise click.UsageError("say what to forget: an agent, --task-type, --since or --until")
    _require_store(state)
    count = state.change(lambda selector: selector.forget(**which), dry_run=dry_run)
    if count:
        line = f"{'Dry run: this would forget' if dry_run else 'Forgot'} {counted(count, 'outcome')}."
    else:
        line = "No outcome matches; nothing was changed."
    state.print({"forgotten": count, "dry_run": dry_run}, line)


def _require_store(state: State) -> None:
    if not exists(state.store):
        raise click.UsageError(f"there is no store at {state.store}")
