"""A selector's memory, kept in step with a store's log."""

import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress

from draftpick._core.engine import Committer, Events, ReplicaPort, interrupt_safe_lock
from draftpick.errors import StoreError
from draftpick.store.budgets import Budgets
from draftpick.store.commit_queue import CommitQueue
from draftpick.store.compaction import Compactor, fitting, size_of
from draftpick.store.interface import Store, Tail, Unanswered
from draftpick.store.local.spool import Spool
from draftpick.store.turns import Turns

LARGEST_SEND = 8 * 1024 * 1024  # A backlog goes in pieces that fit within a socket's timeout.
# Writers compact their own blobs. A reader steps in much later, for those that die too young to.
OTHERS_DISCOUNT = 16


class Replica(Committer):
    """A copy of the log's state. Any step may be cut short and tried again: applying is idempotent."""

    store: Store
    turns: Turns
    queue: CommitQueue
    compactor: Compactor

    def __init__(self, store: Store, port: ReplicaPort, budgets: Budgets, spool: Spool | None) -> None:
        super().__init__(store, port)
        self.spool, self.budgets = spool, budgets
        self.to_resend: set[Events] = set()  # those that join the unsent, if the store doesn't answer
        self._spool_lock = threading.RLock()  # A call to a failing store may have the other for seconds.
        self.turns = Turns()
        self.queue = CommitQueue(self.turns)
        self.compactor = Compactor(store, port.view)

    @property
    def lock(self) -> threading.RLock:
        return self.turns.lock

    @property
    def unsent_size(self) -> int:
        return sum(map(len, self.unsent)) + self.port.journal_size

    @property
    def is_blank(self) -> bool:
        """Whether nothing had been written to the store when it was loaded."""
        return not self.compactor.snapshot_size and not self.compactor.backlog

    @property
    def is_interrupted(self) -> bool:
        """Whether the caller is a finaliser or a signal handler, run while its thread holds the lock."""
        return self.turns.is_ours()

    def commit_in_turn(self, events: Events | None) -> list[bool]:
        """Do what `commit` does, for a caller that has found the store busy."""
        answer = self.queue.commit(events)
        return self.turns.run(lambda: self.send_together([events]))[0] if answer is None else answer

    def send_together(self, waiting: Iterable[Events | None]) -> list[list[bool]]:
        """Commit as many changes as fit in one append, and answer each. The caller holds the lock."""
        batches, resent, size = [], [], 0
        for events in waiting:
            batches.append(b"" if events is None else self.port.seal(events))
            if len(batches[-1]) > LARGEST_SEND:  # If it is too slow to send, it would hold up all the rest.
                self.to_resend.discard(events)
            if events in self.to_resend:
                resent.append(batches[-1])
            if (size := size + len(batches[-1])) > LARGEST_SEND:
                break
        try:
            return self.send(batches)
        except Unanswered:
            self.unsent.extend(resent)  # They keep their numbers, so a second copy is skipped.
            raise

    def renew_lock(self) -> None:
        """Forget the threads that held the lock or waited for it: for the child of a fork."""
        self.turns.lock, self._spool_lock = threading.RLock(), threading.RLock()
        self.queue = CommitQueue(self.turns)
        if self.spool is not None:
            self.spool.renew()

    def flush(self) -> None:
        """Send the journal."""
        with interrupt_safe_lock(self.lock):
            self.send([b""])
            if self.spool is not None:
                with interrupt_safe_lock(self._spool_lock):
                    self.spool.drop_if_sent(self.unsent)

    def spool_unsent(self) -> bool:
        """Copy the journal to this machine's disk, and return whether that worked. It needs no turn."""
        if self.spool is None:
            return False
        with interrupt_safe_lock(self._spool_lock):
            self.seal()
            return self.spool.keep(self.unsent)

    def send_spooled(self) -> None:
        """Send what other selectors have left on this machine's disk, or leave it. It needs the lock."""

        def send(batches: list[bytes]) -> None:
            while batches:
                count = fitting(batches, LARGEST_SEND) or 1
                self.send([b"".join(batches[:count])])
                del batches[:count]

        if self.spool is not None:
            with suppress(StoreError):
                self.spool.send_others(send)

    def send_edited_budgets(self) -> None:
        """Store the budgets of config.yaml, if that has changed. It needs the lock."""
        if self.budgets.file.has_changed():
            if events := self.budgets.to_store(self.budgets.file.read()):
                self.send([self.port.seal(events)])
            self.budgets.file.mark_stored()

    def persist(self) -> None:
        """Force what we have written on this machine to its disk."""
        self.store.persist()
        if self.spool is not None:
            self.spool.persist()

    def follow(self) -> None:
        """Apply what others have written."""
        with interrupt_safe_lock(self.lock):
            for _ in range(2):  # What the first reading brings may call for a reload.
                try:
                    tail = self.store.read(None if self.port.needs_reload else self.position)
                except StoreError as error:
                    self.turns.failure = str(error)
                    raise
                self.apply(tail)
                if tail.snapshot is None:
                    self.compactor.backlog += size_of(tail.blobs) // OTHERS_DISCOUNT
                self.budgets.follow()
                if not self.port.needs_reload:
                    break

    def seal(self) -> None:
        """Number the journal's batches, and keep them until the store has them."""
        self.port.seal_journal(self.unsent)

    def send_backlog(self) -> None:
        """Send unsent journals in pieces, until the rest fit in one append."""
        while len(self.unsent) > 1 and (count := fitting(self.unsent, LARGEST_SEND)) < len(self.unsent):
            self.send_journals(count or 1)

    def start_from(self, tail: Tail, ours: bytes | None) -> Sequence[bytes]:
        """Reload from a tail with a snapshot, up to any blob of ours. Return the blobs that are left."""
        first = len(tail.blobs) if ours is None else tail.blobs.index(ours)
        with interrupt_safe_lock(self._spool_lock):  # A reload would miss what is sealed meanwhile.
            self.port.reload([tail.snapshot or b"", *tail.blobs[:first], *self.unsent])
        self.compactor.measure(tail)
        return tail.blobs[first:]
