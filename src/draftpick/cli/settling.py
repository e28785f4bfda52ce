"""`draftpick record` and `cancel`: report how a task ended, or that it never ran."""

from typing import Any

import click

from draftpick._base.records import ERRORS
from draftpick.cli.options import State, complete_agent, complete_task_type, stacked, with_state
from draftpick.selector import Selector

outcome_options = stacked(
    click.option("--success", is_flag=True, help="The agent did the task."),
    click.option("--failure", is_flag=True, help="It did not."),
    click.option("--duration", type=float, metavar="SECONDS", help="How long it took."),
    click.option("--quality", type=float, help="How good the work was, 0 to 1."),
    click.option("--cost", type=float, help="What it cost, in any one unit."),
)


@click.command("record")
@click.argument("pick_id", required=False)
@click.option("--agent", shell_complete=complete_agent, help="Settle this agent's oldest open pick.")
@click.option("--task-type", shell_complete=complete_task_type, help="With --agent: the task's type.")
@outcome_options
@click.option("--error", type=click.Choice(ERRORS), help="There was no answer to judge, for this reason.")
@click.option("--retry-after", type=float, metavar="SECONDS", help="With --error: pause the agent so long.")
@with_state
def record(
    state: State,
    pick_id: str | None,
    agent: str | None,
    task_type: str | None,
    success: bool,
    failure: bool,
    **measures: Any,
) -> None:
    """Report how a task ended.

    Give the PICK_ID that `select` printed, or --agent. An agent with open picks of several types needs
    --task-type. So does one with none, whose outcome is then recorded with no pick.

    Use --error for an outage, a timeout or a refusal, so that it isn't held against the agent's skill.
    """
    error = measures["error"]
    if error is None and measures["retry_after"] is not None:
        raise click.UsageError("--retry-after needs --error, such as --error rate_limit")
    if success == (failure or error is not None):
        raise click.UsageError("give either --success or --failure, or --error if there was no answer")
    if (pick_id is None) == (agent is None):
        raise click.UsageError("give either a pick's id or --agent")
    if agent is None and task_type is not None:
        raise click.UsageError("--task-type goes with --agent; a pick's id already tells its type")

    if agent is None:
        recorded = state.change(lambda selector: selector.record(str(pick_id), success, **measures))
    else:
        pick_id, task_type = state.change(
            lambda selector: _record_by_agent(selector, agent, task_type, success, measures)
        )
        recorded = True

    if recorded:
        subject = f"pick {pick_id}" if agent is None else f"{agent} on {task_type}"
        ending = f"an error ({error})" if error else "a success" if success else "a failure"
        line = f"Recorded {ending} for {subject}."
    else:
        line = f"Pick {pick_id} was already settled; nothing was changed."
    state.print({"id": pick_id, "recorded": recorded}, line)


@click.command("cancel")
@click.argument("pick_id")
@with_state
def cancel(state: State, pick_id: str) -> None:
    """Withdraw a pick whose task was never run.

    The statistics stay as they were. A pick that is left open counts against its agent after a while.
    """
    cancelled = state.change(lambda selector: selector.cancel(pick_id))
    line = f"Cancelled pick {pick_id}." if cancelled else f"Pick {pick_id} was already settled."
    state.print({"id": pick_id, "cancelled": cancelled}, line)


def _record_by_agent(
    selector: Selector, agent: str, task_type: str | None, success: bool, measures: dict[str, Any]
) -> tuple[str | None, str]:
    """Record an outcome. Return the id of the pick that it settled, or None, and the task type."""
    picks = selector.open_picks(agent)
    if task_type is None:
        task_type = _only_type(agent, list(dict.fromkeys(pick.task_type for pick in picks)))
    # Another process may settle a pick first, and then this outcome belongs to the next.
    for pick in picks:
        if pick.task_type == task_type and selector.record(pick, success, **measures):
            return pick.id, task_type
    selector.observe(agent, task_type, success, **measures)
    return None, task_type


def _only_type(agent: str, task_types: list[str]) -> str:
    if len(task_types) == 1:
        return task_types[0]
    problem = f"open picks of several types ({', '.join(task_types)})" if task_types else "no open pick"
    raise click.UsageError(f"{agent!r} has {problem}; give --task-type")
