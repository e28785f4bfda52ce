# The way of every `record` through a store. It is native, as in Python it costs more than the append.

cdef class Committer:
    """The part of a replica that sends changes to a store, and applies the log in its order.

    A subclass has `turns`, `queue` and `compactor`, and the slow cases: `commit_in_turn`, `send_together`,
    `send_backlog` and `start_from`. All calls but `commit` need the lock of `turns`.
    """

    cdef readonly ReplicaPort port
    cdef readonly list unsent    # sealed journals, in effect here but not yet acknowledged
    cdef readonly object position
    cdef public object store, turns, queue, compactor
    cdef bint shares_commits
    cdef Py_ssize_t blob_cost
    cdef uint64_t reload_requests_sent

    def __init__(self, store, ReplicaPort port not None):
        self.store, self.port, self.unsent = store, port, []
        self.shares_commits, self.blob_cost = store.shares_commits, store.blob_cost

    def commit(self, Events events):
        """Have the store take the events, apply them in the log's order, and return what `write` does.

        The journal goes with them, or alone for None. Calls that find a server busy share one append.
        """
        lock = self.turns.lock
        if lock._is_owned():  # A batch that overtook the interrupted one would make it look like a copy.
            return [] if events is None else self.port.queue(events)
        if (self.shares_commits and (self.queue.waiting or self.queue.answered)) or not lock.acquire(False):
            return self.commit_in_turn(events)
        try:
            if self.shares_commits:
                return self.send_together([events])[0]
            return self.send_with_journal([b"" if events is None else self.port.seal(events)])[0]
        finally:
            lock.release()

    def send(self, list batches not None):
        """Send the journal and some batches, which may be empty, and answer each batch."""
        return self.send_with_journal(list(batches)) if batches else []

    def send_journals(self, Py_ssize_t count):
        """Send the first unsent journals, and nothing else."""
        self.append(min(count, len(self.unsent)), [b""])

    def apply(self, tail):
        """Apply what was read from the store."""
        self.apply_tail(tail, None, None)

    cdef list send_with_journal(self, list batches):
        cdef Core core = self.port.core
        cdef uint64_t reload_requests = core.reload_requests
        self.port.seal_journal(self.unsent)
        if len(self.unsent) > 1:
            self.send_backlog()
        answers = self.append(len(self.unsent), batches)
        if reload_requests != self.reload_requests_sent:
            core.needs_reload, self.reload_requests_sent = True, reload_requests
        return answers

    cdef list append(self, Py_ssize_t journal_count, list parts):
        """Append some parts as one blob, and answer each. So many unsent journals join the first."""
        if journal_count == 1:  # the usual case, which needs no list
            parts[0] = self.unsent[0] + parts[0]
        elif journal_count:
            parts[0] = b"".join([*self.unsent[:journal_count], parts[0]])
        cdef bytes blob = parts[0] if len(parts) == 1 else b"".join(parts)
        if not blob:
            return [[] for _ in parts]
        try:
            tail = self.store.append(blob, self.position)
        except StoreError as error:
            self.turns.failure = str(error)
            raise
        answers = self.apply_tail(tail, blob, parts)
        del self.unsent[:journal_count]
        self.compactor.backlog += len(blob) + self.blob_cost
        return answers

    cdef list apply_tail(self, tail, bytes ours, list parts):
        """Apply a tail, and return which settlements were the first in each of the parts of our blob.

        After a retry it may be there twice, and the first copy counts. If that one is in the snapshot
        already, none was, as for any repeat.
        """
        cdef list answers = []
        try:
            for blob in tail.blobs if tail.snapshot is None else self.start_from(tail, ours):
                if answers or not (blob is ours or blob == ours):
                    self.port.apply(blob)
                else:
                    for part in parts:  # They were sealed here, and so need no check.
                        answers.append(apply_arrived(self.port.core, part) or [])
        except StoreError as error:
            raise StoreError(f"{self.store.name}: {error}") from None
        self.position, self.turns.failure = tail.end, None
        return answers
