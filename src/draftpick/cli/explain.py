"""`draftpick explain`: a past decision, and how it ended."""

import sys
from typing import Any

import click

from draftpick.cli.options import State, with_state
from draftpick.cli.output import MOST_MENTIONED, print_json, print_table, say, spell_measures

_ENDINGS = {
    "in flight": "in flight: no outcome yet",
    "unanswered": "unanswered: it timed out with no outcome",
    "settled": "settled, but neither the history nor this machine's log says how",
    "unknown": "unknown: no outcome is in this machine's log, and the store no longer tracks the pick",
}


@click.command("explain")
@click.argument("pick_id")
@with_state
def command(state: State, pick_id: str) -> None:
    """Show why an agent was picked, and how the task ended.

    The scores are those at the time of the pick, from the selection log.
    """
    from draftpick.explanation import explain

    with state.read() as selector:
        found = explain(selector, pick_id, state.store)
    if state.as_json:
        print_json(found)
        return
    selection, variant = found["selection"] or {}, found["variant"]
    facts = {
        "Task": selection.get("task", {}).get("description"),
        "Task type": found["task_type"],
        "Picked": f"{found['agent']}, at {_time(found['timestamp'])}",
        "Strategy": selection.get("strategy"),
        "Variant": variant
        and variant + (f", in the experiment {found['experiment']}" if found["experiment"] else ""),
        "Reason": selection.get("selection_reason", "not in this machine's selection log"),
        "Outcome": _ENDINGS.get(found["status"]) or _outcome(found["status"], found["outcome"]),
    }
    for heading, fact in facts.items():
        if fact:
            say(f"{heading + ':':<11}{fact}")
    for row in found["down"][:MOST_MENTIONED]:
        say(f"{'Down:':<11}{row['agent']} ({row['reason']}), since {_time(row['since'])}")
    if ranking := selection.get("all_scores"):
        say()
        rows = (
            ["*" if row["agent"] == found["agent"] else "", row["agent"], _score(row["score"]), row["reason"]]
            for row in ranking
        )
        print_table(["", "agent", "score", "reason"], rows, align="<<><")
    elif selection:
        say("The ranking was not kept; select(explain=True) keeps it.")


def _outcome(status: str, outcome: dict[str, Any]) -> str:
    return ", ".join([f"{status} at {_time(outcome['timestamp'])}", *spell_measures(outcome)])


def _time(iso: str) -> str:
    return f"{iso[:19].replace('T', ' ')} UTC"


def _score(score: float) -> str:
    return "inf" if score == sys.float_info.max else f"{score:z.3f}"
