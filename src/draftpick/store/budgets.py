"""The budgets that a store keeps, so that they also bind the processes that give none."""

from draftpick._base.note_keys import BUDGETS
from draftpick._core.engine import Events, ReplicaPort
from draftpick.config import Config

NAMES = ("budget_per_task", "daily_budget")


class Budgets:
    """Keeps a core's settings at those that it was given, with the store's budgets where they have none."""

    def __init__(self, port: ReplicaPort) -> None:
        self._port, self._given = port, port.view.config
        self._stored: list[float | None] = [None] * len(NAMES)

    def follow(self) -> bool:
        """Take up the budgets that the log has now, and return whether the core needs a reload for that."""
        notes = (self._port.note(BUDGETS, name) for name in NAMES)
        if (stored := [float(note) if note else None for note in notes]) == self._stored:
            return False
        config = _bound(self._given, *stored)
        if is_changed := config != self._port.view.config:
            self._port.reconfigure(config)
        self._stored = stored
        return is_changed

    def to_store(self) -> Events:
        """Return the events that store each budget that was given, if the store has another."""
        events = Events()
        for name, stored in zip(NAMES, self._stored, strict=True):
            if (given := getattr(self._given, name)) not in (None, stored):
                events.note(BUDGETS, name, repr(given).encode())
        return events


def clearing() -> Events:
    """Return the events that remove a store's budgets."""
    events = Events()
    for name in NAMES:
        events.note(BUDGETS, name, None)
    return events


def _bound(given: Config, per_task: float | None, daily: float | None) -> Config:
    if given.budget_per_task or given.relative_success or given.cost_weight:  # It has an aim of its own.
        per_task = given.budget_per_task
    daily = given.daily_budget or daily
    if per_task and daily:
        per_task = min(per_task, daily)
    return given.replace(budget_per_task=per_task, daily_budget=daily)
