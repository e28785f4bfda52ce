"""Keeps a selector's memory in step with a store's log, and the log short."""

import logging
import threading
from collections.abc import Callable, Sequence

from draftpick._core.engine import Engine, Events, fold
from draftpick.config import Config
from draftpick.errors import StoreError
from draftpick.store.interface import Position, Store, Tail

# The log is measured in bytes, plus this much for each blob: about what it costs to read one.
BLOB_COST = 200
LEAST_WORTH_COMPACTING = 512 * 1024
LARGEST_SEND = 8 * 1024 * 1024  # A backlog goes in pieces that fit within a socket's timeout.

logger = logging.getLogger("draftpick.store")


class Replica:
    """Any step may fail or be interrupted, and be tried again: applying a blob twice changes nothing."""

    def __init__(self, store: Store, config: Config, engine: Callable[[], Engine]) -> None:
        self.store = store
        self.lock = threading.RLock()  # Reentrant, as a signal handler may close the selector.
        self._config = config
        self._engine = engine
        self._position: Position = None
        self._unsent: list[bytes] = []  # sealed journals, in effect here but not yet acknowledged
        self._doubts = self._doubts_sent = 0  # calls of `reload_once_sent`: all, and those acted on
        self._snapshot_size = 0
        self._backlog = 0  # the log since the snapshot when we last looked, and what we have added

    @property
    def unsent_size(self) -> int:
        return sum(map(len, self._unsent)) + self._engine()._journal_size

    @property
    def is_blank(self) -> bool:
        """Whether nothing was ever written to the store."""
        return not self._snapshot_size and not self._backlog

    def commit(self, events: Events) -> list[bool]:
        """Has the store take the events, applies them in the log's order, and returns their verdicts."""
        with self.lock:
            engine = self._engine()
            return self._send(engine, engine._seal(events))

    def flush(self) -> None:
        with self.lock:
            self._send(self._engine(), b"")

    def reload_once_sent(self) -> None:
        """For a change in the journal that may turn out otherwise in the log. Never waits."""
        self._doubts += 1

    def follow(self) -> None:
        with self.lock:
            engine = self._engine()
            for _ in range(2):  # What the first reading brings may call for a reload.
                tail = self.store.read(None if engine._out_of_order else self._position)
                self._take(engine, tail)
                if not engine._out_of_order:
                    break

    def seal(self, engine: Engine) -> None:
        # One call into C, so that Ctrl-C can't come between emptying the journal and keeping it.
        self._unsent.extend(iter(engine._seal_journal, b""))

    def tidy(self) -> None:
        """Compacts sooner than writing does, so that the next process opens quickly."""
        with self.lock:
            if self._backlog > (least := self._worth_compacting() // 16):
                self._compact(least)

    def _send(self, engine: Engine, batch: bytes) -> list[bool]:
        doubts = self._doubts
        self.seal(engine)
        while len(self._unsent) > 1 and (count := _fitting(self._unsent, LARGEST_SEND)) < len(self._unsent):
            self._append(engine, max(count, 1), b"")
        verdicts = self._append(engine, len(self._unsent), batch) if batch or self._unsent else []
        if doubts != self._doubts_sent:
            engine._out_of_order, self._doubts_sent = True, doubts
        if self._backlog > LEAST_WORTH_COMPACTING and self._backlog > self._snapshot_size:
            self._compact(self._worth_compacting() // 2)
        return verdicts

    def _append(self, engine: Engine, unsent_count: int, batch: bytes) -> list[bool]:
        blob = b"".join(self._unsent[:unsent_count]) + batch
        tail = self.store.append(blob, self._position)
        verdicts = self._take(engine, tail, blob)
        del self._unsent[:unsent_count]
        self._backlog += len(blob) + BLOB_COST
        return verdicts

    def _take(self, engine: Engine, tail: Tail, ours: bytes | None = None) -> list[bool]:
        """Applies a tail, and returns the verdicts on our blob.

        After a retry it may be there twice, and the first copy counts. If that one is in the snapshot
        already, there are no verdicts, as for any repeat.
        """
        snapshot, _, blobs, end = tail
        verdicts = None
        try:
            if snapshot is not None:
                first = len(blobs) if ours is None else blobs.index(ours)
                engine._reload([snapshot, *blobs[:first], *self._unsent])
                self._measure(tail)
                blobs = blobs[first:]
            for blob in blobs:
                given = engine._apply(blob)
                if verdicts is None and blob == ours:
                    verdicts = given
        except StoreError as error:
            raise StoreError(f"{self.store.name}: {error}") from None
        self._position = end
        return verdicts or []

    def _measure(self, whole: Tail) -> None:
        self._snapshot_size = len(whole.snapshot or b"")
        self._backlog = sum(map(len, whole.blobs)) + BLOB_COST * len(whole.blobs)

    def _worth_compacting(self) -> int:
        """A log as large as the snapshot, so that compacting costs a constant for each byte written."""
        return max(LEAST_WORTH_COMPACTING, self._snapshot_size)

    def _compact(self, least: int) -> None:
        """A failure is only logged: what the caller wrote is safe, and the next try may succeed."""
        try:
            whole, header = self.store.read(None), self.store.header()
            self._measure(whole)
            if header is None or self._backlog <= least:  # Another process has just done it.
                return
            config = self._config.replace(retention_days=header.retention_days)
            snapshot = fold([whole.snapshot or b"", *whole.blobs], config)
            # The newest blobs stay, so that a process that is a moment behind need not reload.
            kept = _fitting(whole.blobs[:0:-1], self._worth_compacting())
            self.store.compact(snapshot, whole.end, whole.positions[-kept - 1])
            self._snapshot_size = len(snapshot)
        except StoreError as error:
            logger.warning("the log was not compacted: %s", error)
        self._backlog = 0


def _fitting(blobs: Sequence[bytes], room: int) -> int:
    """How many of the first blobs fit."""
    for count, blob in enumerate(blobs):
        room -= len(blob) + BLOB_COST
        if room < 0:
            return count
    return len(blobs)
