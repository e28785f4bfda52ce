"""Agents' health in words, for the command line and the report alike."""

import math
import time

from draftpick._base.records import Health
from draftpick._base.text import counted
from draftpick.limits import LATEST_TIME

DOWN = ("down", "probing")  # the states in which the circuit breaker is open
OUT = ("down", "paused", "blocked", "full")  # those in which an agent is passed over


def utc(epoch_seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(min(epoch_seconds, LATEST_TIME)))


def next_try(row: Health, now: float) -> str | None:
    """Say when an agent that is out may next be picked, as in "in 12 s" or "within 3 tasks"."""
    if row.state == "probing":
        return "as soon as it ranks first"
    tasks = row.tasks_until_next_try
    if row.next_try is None:
        return "when resumed" if row.state == "paused" else None
    wait = f"in {max(math.ceil(row.next_try - now), 0):,} s"
    if tasks is None:
        return wait
    # Time alone brings no probe: a few tasks must pass too.
    return f"within {counted(tasks, 'task')}" + (f", or {wait} in a quiet pool" if row.next_try > now else "")


def described(row: Health, now: float) -> str:
    """Return a state with its reason and times, as in "paused (rate limited); next try in 5 s"."""
    words = row.state
    if row.reason and not row.reason.startswith(row.state):
        words += f" ({row.reason})"
    if row.since is not None:
        words += f" since {utc(row.since)}"
    return f"{words}; next try {when}" if (when := next_try(row, now)) else words
