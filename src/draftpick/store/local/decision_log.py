"""The two local logs, of a selector's picks and of their outcomes."""

import logging
import math
import threading
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from draftpick._base.records import Outcome
from draftpick._core.engine import Picked, Settled, interrupt_safe_lock
from draftpick.reasons import iso_time, selection_result
from draftpick.store.file_lock import local_files_lock
from draftpick.store.local.rotating_file import RotatingFile
from draftpick.store.locations import Location, local_folder

SELECTIONS, OUTCOMES = "selection-log", "outcome-log"
EXCERPT_LENGTH = 200  # characters of a task's description
ENTRIES_AT_ONCE = 2_000
EXPIRY_INTERVAL = 3600  # seconds on the selector's clock
MOST_ENTRIES_WAITING = 1_000_000  # more than the logs have room for

logger = logging.getLogger("draftpick.store")
_encode = msgspec.json.Encoder().encode
_OutcomeLine = msgspec.defstruct(
    "_OutcomeLine", ["id", "agent", "task_type", *Outcome._fields, "cancelled", "timestamp"], gc=False
)


class Logged(NamedTuple):
    selection: dict[str, Any] | None
    outcome: dict[str, Any] | None


def find_pick(location: Location, pick_id: str) -> Logged:
    """Return the `selection` and `outcome` lines of a pick in this machine's logs, as dicts.

    Either is None if it was never written here, or has expired. A bad `location` is an InvalidValue.
    """
    logs = (RotatingFile(local_folder(location), name) for name in (SELECTIONS, OUTCOMES))
    return Logged(*(next(log.find(pick_id.strip()), None) for log in logs))


def is_outcome_log(location: Location, path: Path) -> bool:
    """Return whether `path` is the store's outcome log, or a rotated part of that."""
    path = path.resolve()
    return path.parent == local_folder(location).resolve() and path.match(f"{OUTCOMES}*.jsonl")


class DecisionLog:
    """The writer of the records that a subscription adds to `entries`. A failure is only a warning."""

    def __init__(self, folder: Path, retention_days: int, *, log_task_text: bool) -> None:
        self.entries: list[object] = []
        self.lock = threading.RLock()
        self._folder, self._retention_days = folder, retention_days
        self._selections, self._outcomes = RotatingFile(folder, SELECTIONS), RotatingFile(folder, OUTCOMES)
        self._log_task_text, self._is_failing = log_task_text, False
        self._expire_at = -math.inf

    @property
    def is_behind(self) -> bool:
        return len(self.entries) > ENTRIES_AT_ONCE

    def expire_if_due(self, now: float) -> None:
        """Delete the logs that are past retention, whether or not this process writes any."""
        with interrupt_safe_lock(self.lock):
            if now < self._expire_at:
                return
            self._expire_at = now + EXPIRY_INTERVAL
            try:
                for log in filter(RotatingFile.exists, (self._selections, self._outcomes)):
                    with local_files_lock(self._folder):
                        log.expire(now, self._retention_days)
            except OSError as error:
                logger.warning("can't delete the old logs in %s: %s", self._folder, error)

    def write_all(self) -> None:
        """Write all the entries that are there now. Other threads may go on adding."""
        for _ in range(len(self.entries) // ENTRIES_AT_ONCE + 1):
            self.write_some()

    def write_some(self) -> None:
        with interrupt_safe_lock(self.lock):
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

    def _write(self, entries: list[object]) -> None:
        selections, pick_times, outcomes, settle_times = [], [], [], []
        ids: dict[int, str] = {}  # by object: spelling a pick's id is a third of the work for an outcome
        for entry in entries:
            if isinstance(entry, Picked):
                result = selection_result(pick := entry.pick)
                task = result["task"]
                task["description"] = _excerpt(task["description"]) if self._log_task_text else ""
                ids[id(pick)] = result["id"]
                selections.append(_encode(result))
                pick_times.append(pick.timestamp)
            elif isinstance(entry, Settled) and (settled := entry.pick) is not None:
                pick_id, outcome = ids.get(id(settled)) or settled.id, entry.outcome
                line = _OutcomeLine(
                    pick_id,
                    entry.agent,
                    entry.task_type,
                    *outcome,
                    outcome.success is None,
                    iso_time(entry.timestamp),
                )
                outcomes.append(_encode(line))
                settle_times.append(entry.timestamp)
        with local_files_lock(self._folder):
            self._selections.append(selections, pick_times, self._retention_days)
            self._outcomes.append(outcomes, settle_times, self._retention_days)


def _excerpt(description: str) -> str:
    if len(description) > EXCERPT_LENGTH:
        description = description[: EXCERPT_LENGTH - 1] + "…"
    return description.encode(errors="replace").decode()  # lone surrogates
