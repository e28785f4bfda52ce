"""Writes a selector's picks and outcomes to the two local logs, and finds them there again."""

import logging
import math
import threading
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import msgspec

from draftpick._core.engine import Pick, holding
from draftpick.reasons import iso_time, selection_result
from draftpick.store.locations import Location, local_folder
from draftpick.store.logs import Log
from draftpick.store.private import local_files_lock

SELECTIONS, OUTCOMES = "selection-log", "outcome-log"
EXCERPT_LENGTH = 200  # characters of a task's description
ENTRIES_AT_ONCE = 2_000
EXPIRY_INTERVAL = 3600  # seconds on the selector's clock
MOST_ENTRIES_WAITING = 1_000_000  # more than the logs have room for

# The pick, its success (None for a cancel), the time, the duration, the quality and the cost.
Settlement: TypeAlias = tuple[Pick, bool | None, float, float | None, float | None, float | None]

logger = logging.getLogger("draftpick.store")
_encode = msgspec.json.Encoder().encode


class Outcome(msgspec.Struct, gc=False):
    """A line of the outcome log."""

    id: str
    agent: str
    task_type: str
    success: bool | None
    cancelled: bool
    duration: float | None
    quality: float | None
    cost: float | None
    timestamp: str


class Logged(NamedTuple):
    selection: dict[str, Any] | None
    outcome: dict[str, Any] | None


def find_pick(location: Location, pick_id: str) -> Logged:
    """A pick's lines in this machine's logs. Either is None if it was never written here, or has expired."""
    logs = (Log(local_folder(location), name) for name in (SELECTIONS, OUTCOMES))
    return Logged(*(next(log.find(pick_id.strip()), None) for log in logs))


def is_outcome_log(location: Location, path: Path) -> bool:
    """Whether `path` is the store's outcome log, or a rotated part of that."""
    path = path.resolve()
    return path.parent == local_folder(location).resolve() and path.match(f"{OUTCOMES}*.jsonl")


class Trail:
    """The engine appends to `entries`. The logs are no part of the store: a failure is only a warning."""

    def __init__(self, folder: Path, retention_days: int, *, log_task_text: bool) -> None:
        self.entries: list[Pick | Settlement] = []
        self.lock = threading.RLock()
        self._folder, self._retention_days = folder, retention_days
        self._selections, self._outcomes = Log(folder, SELECTIONS), Log(folder, OUTCOMES)
        self._log_task_text, self._is_failing = log_task_text, False
        self._expire_at = -math.inf

    @property
    def is_behind(self) -> bool:
        return len(self.entries) > ENTRIES_AT_ONCE

    def expire_if_due(self, now: float) -> None:
        """Delete the logs that are past retention, whether or not this process writes any."""
        with holding(self.lock):
            if now < self._expire_at:
                return
            self._expire_at = now + EXPIRY_INTERVAL
            try:
                for log in filter(Log.exists, (self._selections, self._outcomes)):
                    with local_files_lock(self._folder):
                        log.expire(now, self._retention_days)
            except OSError as error:
                logger.warning("can't delete the old logs in %s: %s", self._folder, error)

    def write_all(self) -> None:
        """All that is there now; other threads may go on adding."""
        for _ in range(len(self.entries) // ENTRIES_AT_ONCE + 1):
            self.write_some()

    def write_some(self) -> None:
        with holding(self.lock):
            del self.entries[:-MOST_ENTRIES_WAITING]
            taken = self.entries[:ENTRIES_AT_ONCE]
            del self.entries[: len(taken)]
            if not taken:
                return
            try:
                self._write(taken)
                self._is_failing = False
            except (OSError, UnicodeError) as error:
                if not self._is_failing:
                    logger.warning("can't write the logs in %s: %s", self._folder, error)
                self._is_failing = True

    def _write(self, entries: list[Pick | Settlement]) -> None:
        selections, pick_times, outcomes, settle_times = [], [], [], []
        ids: dict[int, str] = {}  # by object: spelling a pick's id is a third of the work for an outcome
        for entry in entries:
            if isinstance(entry, Pick):
                result = selection_result(entry)
                task = result["task"]
                task["description"] = _excerpt(task["description"]) if self._log_task_text else ""
                ids[id(entry)] = result["id"]
                selections.append(_encode(result))
                pick_times.append(entry.timestamp)
            else:
                pick, success, time, duration, quality, cost = entry
                outcome = Outcome(
                    ids.get(id(pick)) or pick.id,
                    pick.agent,
                    pick.task_type,
                    success,
                    success is None,
                    duration,
                    quality,
                    cost,
                    iso_time(time),
                )
                outcomes.append(_encode(outcome))
                settle_times.append(time)
        with local_files_lock(self._folder):
            self._selections.append(selections, pick_times, self._retention_days)
            self._outcomes.append(outcomes, settle_times, self._retention_days)


def _excerpt(description: str) -> str:
    if len(description) > EXCERPT_LENGTH:
        description = description[: EXCERPT_LENGTH - 1] + "…"
    return description.encode(errors="replace").decode()  # lone surrogates
