# Applies batches of events to a ledger.

@cython.final
cdef class Applier(EventReader):
    """A reader that applies some events at a time, so that a caller can yield the GIL between the steps."""

    cdef list batches          # those yet to begin, last first
    cdef bint may_pause        # the batch is the journal of many calls, so others may see a part of it
    cdef Outbox others_outbox  # where to tell of other writers' batches; or None
    cdef uint64_t own_writer_id

    def __cinit__(self, list batches not None):
        self.batches, self.source = batches[::-1], Input(b"")

    cdef bint step(self, Ledger ledger, int event_count) except -1:
        """Apply so many events, and return whether any is left. It runs no Python code."""
        cdef int was_on = hold_collector()
        self.ledger = ledger
        try:
            if self.writer is not None:  # A purge may have replaced the ledger since the last step.
                self.writer = ledger.writer(self.writer.id)
            for _ in range(event_count):
                if self.source.at < self.source.end:
                    self.apply_next()
                elif self.batches:
                    self.begin(self.batches.pop())
                else:
                    return False
            return True
        finally:
            self.ledger = None
            release_collector(was_on)

    cdef int begin(self, tuple batch) except -1:
        """Start on a batch. One that was applied before is skipped, and leaves `was_first` None."""
        events, writer_id, lane, number, time = batch
        self.was_first, self.may_pause = None, lane == JOURNALLED and number != 0
        self.outbox = None if <uint64_t>writer_id == self.own_writer_id else self.others_outbox
        if number == 0 or self.ledger.writer(writer_id).accept_batch(lane, number, time):
            self.source, self.names, self.was_first, self.writer = Input(events), [None], [], None
        return 0

    cdef inline int apply_next(self) except -1:
        cdef uint64_t kind = self.source.get()
        if kind == NAME:
            self.names.append(self.source.get_text())
        elif kind == WRITER:
            apply_writer(self)
        elif kind == IF_FIRST:
            apply_if_first(self)
        else:
            first = self.read_name()
            second = self.read_name()
            self.apply_named(kind, first, second, self.read_name())
        return 0

    cdef int apply_named(self, uint64_t kind, str first, str second, str third) except -1:
        if first is None or (second is None and kind not in (MEMBER, PAUSE, VARIANT_SUMS)):
            damaged("a name is missing")
        if kind == PICK:
            return apply_pick(self, first, second, third)
        elif kind == SETTLE:
            return apply_settle(self, first, second, third)
        elif kind == OBSERVE:
            return apply_observe(self, first, second)
        elif kind == SUMS:
            return apply_sums(self, first, second)
        elif kind == VARIANT_SUMS:
            return apply_variant_sums(self, first)
        elif kind == MEMBER:
            return apply_member(self, first)
        elif kind == PAUSE:
            return apply_pause(self, first)
        elif kind == TURN:
            return apply_turn(self, first, second)
        elif kind == NOTE:
            return apply_note(self, first, second)
        elif kind == TALLY:
            return apply_tally(self, first, second)
        elif kind == ONCE:
            return apply_once(self, first, second)
        elif kind == MARK:
            return apply_mark(self, first, second)
        elif kind == CHANGE:
            return apply_change(self, first, second)
        elif kind == RUNS:
            return apply_runs(self, first, second)
        return damaged(f"there is no event of kind {kind}")


cdef int apply_batches(Ledger ledger, list batches, meanwhile) except -1:
    """Apply batches to a ledger that no other thread sees, calling any `meanwhile` between the steps."""
    cdef Applier applier = Applier(batches)
    while applier.step(ledger, STEPS_AT_ONCE):
        if meanwhile is not None:
            meanwhile()
    return 0


cdef Ledger read_into(Ledger ledger, blobs, meanwhile):
    for blob in blobs:
        apply_batches(ledger, unsealed(blob), meanwhile)
        meanwhile()
    return ledger
