"""The budgets that a store keeps, so that they also bind the processes that give none."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, cast

from draftpick._base.note_keys import BUDGETS
from draftpick._core.engine import Events, ReplicaPort
from draftpick.config import Config
from draftpick.errors import ConfigError
from draftpick.store.locations import Location, config_at, config_path, server_url

NAMES = ("budget_per_task", "daily_budget")

_NOW_KEPT = (
    "the store now keeps a %s of %g for every process that gives none; "
    "`draftpick init --clear-budgets` removes it"
)

logger = logging.getLogger("draftpick.store")


class BudgetFile:
    """A store's config.yaml, whose budgets hold whatever else a process is given."""

    def __init__(self, location: Location) -> None:
        self._path, self.key = config_path(location).absolute(), b"config.yaml"
        if server_url(location):  # Each machine and project has a file of its own.
            from socket import gethostname

            self.key = ascii(f"{gethostname()}:{self._path.resolve()}").encode()
        self._seen = self._stored = self._stamp()

    def read(self) -> Config | None:
        """Return its settings; or None, with a warning, if they are wrong."""
        try:
            return config_at(self._path)
        except ConfigError as error:
            logger.warning("%s; the budgets stay as they are", error)
            return None

    def has_changed(self) -> bool:
        """Return whether it has changed, and has been still since the last call: a save may be half done."""
        before, self._seen = self._seen, self._stamp()
        return self._stored != self._seen == before

    def mark_stored(self) -> None:
        self._stored = self._seen

    def _stamp(self) -> tuple[int, int] | None:
        with suppress(OSError):
            status = self._path.stat()
            return status.st_mtime_ns, status.st_size
        return None


class Budgets:
    """Keeps a core at the store's budgets, but for its `own`: those from code or a flag."""

    def __init__(self, port: ReplicaPort, file: BudgetFile, own: Mapping[str, Any]) -> None:
        self._port, self.file, self._own, self._given = port, file, own, port.view.config
        self._stored: list[float | None] = [None] * len(NAMES)
        self._in_file: Config | None = None  # as last read; it still holds if the store's are cleared

    def follow(self) -> bool:
        """Take up the budgets that the log has now, and return whether the core needs a reload for that."""
        stored = [self._read(name)[0] or getattr(self._in_file, name, None) for name in NAMES]
        if stored == self._stored:
            return False
        config = self._bound(*stored)
        if is_changed := config != self._port.view.config:
            self._port.reconfigure(config)
        self._stored = stored
        return is_changed

    def to_store(
        self, in_file: Config | None, in_code: Config | None = None, *, warns: bool = False
    ) -> Events:
        """Return the events that store these budgets, and remove those that the file has lost."""
        events, self._in_file = Events(), in_file or self._in_file
        for name in NAMES:
            stored, source = self._read(name)
            if (amount := getattr(in_code, name, None)) is not None:
                if amount != stored:
                    events.note(BUDGETS, name, b"%r " % amount)
                    if warns:
                        logger.warning(_NOW_KEPT, name, amount)
            elif (amount := getattr(in_file, name, None)) is not None:
                if (amount, self.file.key) != (stored, source):
                    events.note(BUDGETS, name, b"%r %b" % (amount, self.file.key))
            elif in_file is not None and source == self.file.key:
                events.note(BUDGETS, name, None)
        return events

    def _read(self, name: str) -> tuple[float | None, bytes]:
        amount, _, source = cast(bytes, self._port.note(BUDGETS, name) or b"").partition(b" ")
        return float(amount) if amount else None, source

    def _bound(self, per_task: float | None, daily: float | None) -> Config:
        given = self._given
        if not given.budget_per_task and (given.relative_success or given.cost_weight):
            per_task = None  # It has an aim of its own.
        per_task, daily = self._own.get("budget_per_task") or per_task, self._own.get("daily_budget") or daily
        if per_task and daily:
            per_task = min(per_task, daily)
        return given.replace(budget_per_task=per_task, daily_budget=daily)


def clearing() -> Events:
    """Return the events that remove a store's budgets."""
    events = Events()
    for name in NAMES:
        events.note(BUDGETS, name, None)
    return events
