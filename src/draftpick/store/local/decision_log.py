"""The two local logs, of a selector's picks and of their outcomes."""

import logging
import math
import threading
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

from draftpick._core.engine import LogLines, Picked, Settled, interrupt_safe_lock
from draftpick.store.local.rotating_file import RotatingFile
from draftpick.store.local.shared_clock import DAY, HOUR, note_reading
from draftpick.store.locations import Location, local_folder

SELECTIONS, OUTCOMES = "selection-log", "outcome-log"
ENTRIES_IN_A_STEP = 512  # formatted without a chance for other threads
# Each of an append's system calls gives up the GIL, which a busy thread then keeps for 5 ms. So an append
# must take more than such a thread makes in a tenth of a second, or the logs fall behind.
ENTRIES_AT_ONCE = 131_072
BYTES_AT_ONCE = 8 * 1024 * 1024
MOST_ENTRIES_WAITING = 1_000_000  # more than the logs have room for

logger = logging.getLogger("draftpick.store")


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
    """The writer of the records that are collected in `entries`. A failure is only a warning."""

    def __init__(self, folder: Path, retention_days: int, *, log_task_text: bool) -> None:
        self.entries: list[Picked | Settled] = []
        self.lock = threading.RLock()
        self._folder, self._retention_days = folder, retention_days
        self._files = RotatingFile(folder, SELECTIONS), RotatingFile(folder, OUTCOMES)
        self._lines, self._is_failing = LogLines(log_task_text), False
        self._spare_buffers: tuple[BytesIO, ...] = ()  # kept while we are busy, as fresh memory is slow
        self._checked_at = -math.inf

    @property
    def is_behind(self) -> bool:
        return len(self.entries) > ENTRIES_AT_ONCE

    def expire_if_due(self, now: float) -> None:
        """Delete the logs that are past retention, whether or not this process writes any."""
        with interrupt_safe_lock(self.lock):
            if abs(now - self._checked_at) < HOUR:
                return
            self._checked_at = now
            try:
                confirmed = note_reading(self._folder, now).confirmed
                for file in self._files:
                    file.expire(now, confirmed, self._retention_days)
            except (FileNotFoundError, NotADirectoryError):  # no folder, and so no logs
                pass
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
                self._spare_buffers = ()
                return
            try:
                self._write(taken)
                self._is_failing = False
            except OSError as error:
                if not self._is_failing:
                    logger.warning("can't write the logs in %s: %s", self._folder, error)
                self._is_failing = True

    def _write(self, entries: list[Picked | Settled]) -> None:
        # The buffers are ours alone meanwhile, as a signal handler may interrupt us to write too.
        buffers, self._spare_buffers = self._spare_buffers or (BytesIO(), BytesIO()), ()
        first = 0.0  # the time of the first line in them
        while entries:
            time, *pieces = self._lines.take(entries, ENTRIES_IN_A_STEP)
            size = max(buffer.tell() for buffer in buffers)
            if not 0 < size <= BYTES_AT_ONCE or time // DAY != first // DAY:
                self._append(buffers, first)
                first = time
            for buffer, piece in zip(buffers, pieces, strict=True):
                buffer.write(piece)
        self._append(buffers, first)
        self._spare_buffers = buffers

    def _append(self, buffers: tuple[BytesIO, ...], time: float) -> None:
        """Write what is before each buffer's position, and rewind it."""
        for file, buffer in zip(self._files, buffers, strict=True):
            if size := buffer.tell():
                with buffer.getbuffer() as whole, whole[:size] as lines:
                    file.append(lines, time, self._retention_days)
                buffer.seek(0)
                self.expire_if_due(time)
