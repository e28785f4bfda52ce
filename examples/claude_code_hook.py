"""A Claude Code hook that gives general-purpose tasks to the subagents in .claude/agents, and learns.

Its arguments are a command, such as `pytest -q`, whose exit status says whether a subagent succeeded.
docs/coding-agents.md has the settings that turn it on.
"""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from draftpick import Outcome, Selector
from draftpick.files import read_agent_names
from draftpick.selector.attempt import Attempt

PROJECT = Path(os.environ["CLAUDE_PROJECT_DIR"])
STORE = PROJECT / ".aiwg" / "agent-selection"
# Each event is a new process, so each running subagent has a file, with its pick's id if it is to be judged.
RUNNING = STORE / "claude-code"
LAST_END = STORE / "claude-code-last-end"
READERS = ("Explore", "Plan")  # subagents that change nothing
STALE = 3600  # seconds, after which a file is taken for that of a call that was denied
NO_VERDICT = Outcome(duration=0)  # withdraws a pick, with no blame


def passes():
    return subprocess.run(sys.argv[1:], cwd=PROJECT, capture_output=True).returncode == 0


def is_alone(note):
    """Return whether no other subagent has worked since this one began, so the check sees only its work."""
    if any(other != note for other in RUNNING.iterdir()):
        return False
    return not LAST_END.exists() or LAST_END.stat().st_mtime_ns < note.stat().st_mtime_ns


def forget_denied(selector):
    """Withdraw the picks of calls that never ran. No event tells of those."""
    for note in RUNNING.iterdir():
        with suppress(FileNotFoundError):  # It has just ended.
            if time.time() - note.stat().st_mtime > STALE:
                Attempt(selector, note.read_text() or None).finish(NO_VERDICT)
                note.unlink()


def begin(event):
    call, note = event["tool_input"], RUNNING / event["tool_use_id"]
    asked_for = call.get("subagent_type", "general-purpose")
    if asked_for in READERS:
        return
    with Selector.open(STORE, read_agent_names(PROJECT / ".claude" / "agents")) as selector:
        RUNNING.mkdir(exist_ok=True)
        forget_denied(selector)
        note.touch()
        if asked_for != "general-purpose":  # It stays: another might have tools that it was denied.
            return
        if is_alone(note) and passes():
            pick = selector.select(call["prompt"])
            note.write_text(pick.id)
        else:  # The check could say nothing of this one's work.
            pick = selector.preview(call["prompt"])
    output = {"hookEventName": "PreToolUse", "updatedInput": call | {"subagent_type": pick.agent}}
    print(json.dumps({"hookSpecificOutput": output}))


def end(event, note):
    if pick_id := note.read_text():
        duration = time.time() - note.stat().st_mtime
        outcome = NO_VERDICT
        if not event["hook_event_name"].endswith("Failure") and is_alone(note):
            success = passes()
            if is_alone(note):  # Another may have begun during the check.
                outcome = Outcome(success, duration)
        with Selector.open(STORE) as selector:
            Attempt(selector, pick_id).finish(outcome)
    LAST_END.touch()
    note.unlink()


if len(sys.argv) < 2:
    sys.exit("give the hook a command that checks a subagent's work, such as: pytest -q")
event = json.load(sys.stdin.buffer)
if event["hook_event_name"] == "PreToolUse":
    begin(event)
elif (note := RUNNING / event.get("tool_use_id", event.get("agent_id", "none"))).exists():
    response = event.get("tool_response", {})
    if response.get("status") == "async_launched":  # It ends later, in an event that has only its own id.
        note.rename(RUNNING / response["agentId"])
    else:
        end(event, note)
