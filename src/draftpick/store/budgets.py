"""The budgets that a store keeps, so that they also bind the processes that give none."""

import logging
from typing import cast

from draftpick._base.note_keys import BUDGETS
from draftpick._core.engine import Events, ReplicaPort
from draftpick.config import Config
from draftpick.store.locations import Location, config_path, server_url

NAMES = ("budget_per_task", "daily_budget")

logger = logging.getLogger("draftpick.store")


class Budgets:
    """Keeps a core's settings at those that it was given, with the store's budgets where they have none."""

    def __init__(self, port: ReplicaPort) -> None:
        self._port, self._given = port, port.view.config
        self._stored: list[float | None] = [None] * len(NAMES)

    def follow(self) -> bool:
        """Take up the budgets that the log has now, and return whether the core needs a reload for that."""
        if (stored := [self._read(name)[0] for name in NAMES]) == self._stored:
            return False
        config = _bound(self._given, *stored)
        if is_changed := config != self._port.view.config:
            self._port.reconfigure(config)
        self._stored = stored
        return is_changed

    def to_store(self, config: Config, file: bytes, *, warns: bool = False) -> Events:
        """Return the events that store a configuration's budgets, and remove those that its `file` has lost.

        `file` is from `file_key`, or empty for a configuration from code.
        """
        events = Events()
        for name in NAMES:
            given, (stored, source) = getattr(config, name), self._read(name)
            if given is None:
                if file and source == file:
                    events.note(BUDGETS, name, None)
            elif given != stored or (file and source != file):
                events.note(BUDGETS, name, b"%r %b" % (given, file))
                if warns and not file:
                    logger.warning(
                        "the store now keeps a %s of %g for every process that gives none; "
                        "`draftpick init --clear-budgets` removes it",
                        name,
                        given,
                    )
        return events

    def _read(self, name: str) -> tuple[float | None, bytes]:
        amount, _, source = cast(bytes, self._port.note(BUDGETS, name) or b"").partition(b" ")
        return float(amount) if amount else None, source


def file_key(location: Location) -> bytes:
    """Return what tells a store's config.yaml from others. For a server, each machine and project has one."""
    if not server_url(location):
        return b"config.yaml"
    from socket import gethostname

    return ascii(f"{gethostname()}:{config_path(location).resolve()}").encode()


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
