"""A selector's memory, kept in step with a store's log."""

import threading

from draftpick._core.engine import Events, ReplicaPort, interrupt_safe_lock
from draftpick.errors import StoreError
from draftpick.store.compaction import BLOB_COST, Compactor, fitting, size_of
from draftpick.store.interface import Position, Store, Tail

LARGEST_SEND = 8 * 1024 * 1024  # A backlog goes in pieces that fit within a socket's timeout.
# Writers compact their own blobs. A reader steps in much later, for those that die too young to.
OTHERS_DISCOUNT = 16


class Replica:
    """A copy of the log's state. Any step may be cut short and tried again: applying is idempotent."""

    def __init__(self, store: Store, port: ReplicaPort) -> None:
        self.store, self.port = store, port
        self.lock = threading.RLock()  # Reentrant, as a signal handler may close the selector.
        self.compactor = Compactor(store, port.view.config, self.lock)
        self._position: Position = None
        self._unsent: list[bytes] = []  # sealed journals, in effect here but not yet acknowledged
        self._reload_requests_sent = 0

    @property
    def unsent_size(self) -> int:
        return sum(map(len, self._unsent)) + self.port.journal_size

    @property
    def is_blank(self) -> bool:
        """Whether nothing had been written to the store when it was loaded."""
        return not self.compactor.snapshot_size and not self.compactor.backlog

    @property
    def is_interrupted(self) -> bool:
        """Whether the caller is a finaliser or a signal handler, run while its thread holds the lock."""
        # An RLock has no public way to ask, and a flag of ours could be left wrong by Ctrl-C.
        return self.lock._is_owned()  # type: ignore[attr-defined, no-any-return]  # noqa: SLF001

    def commit(self, events: Events) -> list[bool]:
        """Have the store take the events, apply them in the log's order, and return what `write` does."""
        if self.is_interrupted:  # A batch that overtook the interrupted one would make it look like a copy.
            return self.port.queue(events)
        with interrupt_safe_lock(self.lock):
            return self._send(self.port.seal(events))

    def flush(self) -> None:
        """Send the journal."""
        with interrupt_safe_lock(self.lock):
            self._send(b"")

    def follow(self) -> None:
        """Apply what others have written."""
        with interrupt_safe_lock(self.lock):
            for _ in range(2):  # What the first reading brings may call for a reload.
                tail = self.store.read(None if self.port.needs_reload else self._position)
                self._apply(tail)
                if tail.snapshot is None:
                    self.compactor.backlog += size_of(tail.blobs) // OTHERS_DISCOUNT
                if not self.port.needs_reload:
                    break

    def seal(self) -> None:
        """Number the journal's batches, and keep them until the store has them."""
        self.port.seal_journal(self._unsent)

    def _send(self, batch: bytes) -> list[bool]:
        reload_requests = self.port.reload_requests
        self.seal()
        while len(self._unsent) > 1 and (count := fitting(self._unsent, LARGEST_SEND)) < len(self._unsent):
            self._append(max(count, 1), b"")
        was_first = self._append(len(self._unsent), batch) if batch or self._unsent else []
        if reload_requests != self._reload_requests_sent:
            self.port.needs_reload, self._reload_requests_sent = True, reload_requests
        return was_first

    def _append(self, unsent_count: int, batch: bytes) -> list[bool]:
        blob = b"".join(self._unsent[:unsent_count]) + batch
        tail = self.store.append(blob, self._position)
        was_first = self._apply(tail, blob)
        del self._unsent[:unsent_count]
        self.compactor.backlog += len(blob) + BLOB_COST
        return was_first

    def _apply(self, tail: Tail, ours: bytes | None = None) -> list[bool]:
        """Apply a tail, and return which settlements in our blob were the first.

        After a retry it may be there twice, and the first copy counts. If that one is in the snapshot
        already, none was, as for any repeat.
        """
        blobs, was_first = tail.blobs, None
        try:
            if tail.snapshot is not None:
                first = len(blobs) if ours is None else blobs.index(ours)
                self.port.reload([tail.snapshot, *blobs[:first], *self._unsent])
                self.compactor.measure(tail)
                blobs = blobs[first:]
            for blob in blobs:
                given = self.port.apply(blob)
                if was_first is None and blob == ours:
                    was_first = given
        except StoreError as error:
            raise StoreError(f"{self.store.name}: {error}") from None
        self._position = tail.end
        return was_first or []
