"""Compaction, which keeps a store's log short by replacing its older part with a snapshot."""

import logging
from collections.abc import Callable, Sequence

from draftpick._core.engine import View, compact_log
from draftpick.errors import StoreError
from draftpick.limits import LATEST_TIME
from draftpick.store.interface import Store, Tail

# The log is measured in bytes, plus this much for each blob: about what it costs to read one.
BLOB_COST = 200
LEAST_WORTH_COMPACTING = 512 * 1024
LEAST_OVERGROWN = 64 * 1024 * 1024

logger = logging.getLogger("draftpick.store")


class Compactor:
    """A store's compactor. It takes no lock, so writers go on during the work."""

    def __init__(self, store: Store, view: View) -> None:
        self._store, self._view = store, view
        self.snapshot_size = 0
        self.backlog = 0  # an estimate of the log since the snapshot
        self.measured = 0  # the part of that which a compaction in progress will fold

    @property
    def is_outrun(self) -> bool:
        """Whether the log has grown so far that writers should slow down for the next compaction."""
        return self.backlog > max(LEAST_OVERGROWN, 4 * self.snapshot_size)

    @property
    def _worth_compacting(self) -> int:
        """The size at which to compact: the snapshot's, so that it costs a constant for each byte written."""
        return max(LEAST_WORTH_COMPACTING, self.snapshot_size)

    def measure(self, whole: Tail) -> None:
        self.snapshot_size, self.backlog = len(whole.snapshot or b""), size_of(whole.blobs)
        self.measured = self.backlog

    def compact_if_due(self, is_stopped: Callable[[], bool], meanwhile: Callable[[], None]) -> None:
        """Compact a long log, calling `meanwhile` often. Leave the store alone once `is_stopped()`."""
        if self.backlog > self._worth_compacting:
            self._compact(self._worth_compacting // 2, is_stopped, meanwhile)

    def compact_if_overdue(self) -> None:
        if self.backlog > 4 * self._worth_compacting:
            self._compact(self._worth_compacting)

    def tidy(self) -> None:
        """Compact sooner than is due, so that the next process opens quickly."""
        if self.backlog > (least := self._worth_compacting // 16):
            self._compact(least)

    def _compact(
        self,
        least: int,
        is_stopped: Callable[[], bool] = lambda: False,
        meanwhile: Callable[[], None] = lambda: None,
    ) -> None:
        """Compact a log of over `least` bytes. A failure is only logged, since what was written is safe."""
        try:
            if is_stopped():
                return
            sealed, header = self._store.seal(), self._store.header()
            self.measure(sealed)
            covered = self.backlog
            if header is None or covered <= least:  # Another process has just done it.
                return
            config = self._view.config.replace(
                retention_days=header.retention_days, history_limit=header.history_limit
            )
            snapshot, chunk, first_day = compact_log(
                [sealed.snapshot or b"", *sealed.blobs], config, meanwhile, self._now()
            )
            if not is_stopped():
                self._store.compact(sealed, snapshot, chunk, first_day)
                self.snapshot_size, self.backlog = len(snapshot), max(self.backlog - covered, 0)
        except StoreError as error:
            logger.warning("the log was not compacted: %s", error)
            self.backlog = 0

    def _now(self) -> float:
        try:
            return self._view.now()
        except Exception:  # A user's clock may raise, and their next call will report that.
            return LATEST_TIME


def size_of(blobs: Sequence[bytes]) -> int:
    return sum(map(len, blobs)) + BLOB_COST * len(blobs)


def fitting(blobs: Sequence[bytes], room: int) -> int:
    """Return how many of the first blobs fit."""
    for count, blob in enumerate(blobs):
        room -= len(blob) + BLOB_COST
        if room < 0:
            return count
    return len(blobs)
