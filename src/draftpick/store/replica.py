"""A selector's memory, kept in step with a store's log."""

import threading
from collections.abc import Iterator, Sequence

from draftpick._core.engine import Events, ReplicaPort, interrupt_safe_lock
from draftpick.errors import StoreError
from draftpick.store.commit_queue import CommitQueue
from draftpick.store.compaction import Compactor, fitting, size_of
from draftpick.store.interface import Position, Store, Tail
from draftpick.store.turns import Turns

LARGEST_SEND = 8 * 1024 * 1024  # A backlog goes in pieces that fit within a socket's timeout.
# Writers compact their own blobs. A reader steps in much later, for those that die too young to.
OTHERS_DISCOUNT = 16


class Replica:
    """A copy of the log's state. Any step may be cut short and tried again: applying is idempotent."""

    def __init__(self, store: Store, port: ReplicaPort) -> None:
        self.store, self.port = store, port
        self.turns = Turns()
        self.queue = CommitQueue(self.turns)
        self.compactor = Compactor(store, port.view)
        self._position: Position = None
        self._unsent: list[bytes] = []  # sealed journals, in effect here but not yet acknowledged
        self._reload_requests_sent = 0

    @property
    def lock(self) -> threading.RLock:
        return self.turns.lock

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
        return self.turns.is_ours()

    def commit(self, events: Events | None) -> list[bool]:
        """Have the store take the events, apply them in the log's order, and return what `write` does.

        The journal goes with them, or alone for None. Calls that find a server busy share one append.
        """
        turns, queue = self.turns, self.queue
        if turns.is_ours():  # A batch that overtook the interrupted one would make it look like a copy.
            return [] if events is None else self.port.queue(events)
        if not (queue.waiting or queue.answered):
            try:
                if turns.lock.acquire(False):
                    return self._send(b"" if events is None else self.port.seal(events))[0]
            finally:
                try:  # noqa: SIM105  Ctrl-C could come between any other call and this one.
                    turns.lock.release()
                except RuntimeError:
                    pass
        answer = queue.commit(events)
        return turns.run(lambda: self.send_together(iter([events])))[0] if answer is None else answer

    def send_together(self, waiting: Iterator[Events | None]) -> list[list[bool]]:
        """Commit as many changes as fit in one append, and answer each. The caller holds the lock."""
        batches, size = [], 0
        for events in waiting:
            batches.append(b"" if events is None else self.port.seal(events))
            if (size := size + len(batches[-1])) > LARGEST_SEND:
                break
        return self._send(batches[0], batches[1:]) if batches else []

    def renew_lock(self) -> None:
        """Forget the threads that held the lock or waited for it: for the child of a fork."""
        self.turns.lock = threading.RLock()
        self.queue = CommitQueue(self.turns)

    def flush(self) -> None:
        """Send the journal."""
        with interrupt_safe_lock(self.lock):
            self._send(b"")

    def follow(self) -> None:
        """Apply what others have written."""
        with interrupt_safe_lock(self.lock):
            for _ in range(2):  # What the first reading brings may call for a reload.
                try:
                    tail = self.store.read(None if self.port.needs_reload else self._position)
                except StoreError as error:
                    self.turns.failure = str(error)
                    raise
                self._apply(tail)
                if tail.snapshot is None:
                    self.compactor.backlog += size_of(tail.blobs) // OTHERS_DISCOUNT
                if not self.port.needs_reload:
                    break

    def seal(self) -> None:
        """Number the journal's batches, and keep them until the store has them."""
        self.port.seal_journal(self._unsent)

    def _send(self, batch: bytes, others: Sequence[bytes] = ()) -> list[list[bool]]:
        """Send the journal and some batches, and answer each batch. Every `record` comes this way."""
        port, unsent = self.port, self._unsent
        reload_requests = port.reload_requests
        port.seal_journal(unsent)
        while len(unsent) > 1 and (count := fitting(unsent, LARGEST_SEND)) < len(unsent):
            self._append(b"".join(unsent[: count or 1]), (), count or 1)
        answers = self._append(b"".join(unsent) + batch, others, len(unsent))
        if reload_requests != self._reload_requests_sent:
            port.needs_reload, self._reload_requests_sent = True, reload_requests
        return answers

    def _append(self, first: bytes, others: Sequence[bytes], unsent_count: int) -> list[list[bool]]:
        """Append some parts as one blob, and answer each. The first begins with so many unsent journals."""
        blob = b"".join((first, *others)) if others else first
        if not blob:
            return [[] for _ in (first, *others)]
        try:
            tail = self.store.append(blob, self._position)
        except StoreError as error:
            self.turns.failure = str(error)
            raise
        answers = self._apply(tail, blob, (first, *others) if others else (first,))
        del self._unsent[:unsent_count]
        self.compactor.backlog += len(blob) + self.store.blob_cost
        return answers

    def _apply(self, tail: Tail, ours: bytes | None = None, parts: Sequence[bytes] = ()) -> list[list[bool]]:
        """Apply a tail, and return which settlements were the first in each of the parts of our blob.

        After a retry it may be there twice, and the first copy counts. If that one is in the snapshot
        already, none was, as for any repeat.
        """
        blobs, apply = tail.blobs, self.port.apply
        answers: list[list[bool]] = []
        try:
            if tail.snapshot is not None:
                first = len(blobs) if ours is None else blobs.index(ours)
                self.port.reload([tail.snapshot, *blobs[:first], *self._unsent])
                self.compactor.measure(tail)
                blobs = blobs[first:]
            for blob in blobs:
                if answers or blob != ours:
                    apply(blob)
                else:
                    for part in parts:
                        answers.append(apply(part) or [])
        except StoreError as error:
            raise StoreError(f"{self.store.name}: {error}") from None
        self._position, self.turns.failure = tail.end, None
        return answers
