# A ledger as the shortest list of events that rebuilds it. What has expired is left out.

cdef enum:
    PIECE_SIZE = 1 << 16  # bytes in one batch of a snapshot, so that damage to one loses little


@cython.final
cdef class Pieces:
    """A blob in the making, of batches that each stand alone. Any `meanwhile` is called often."""

    cdef Output blob
    cdef EventWriter events
    cdef double time
    cdef object meanwhile
    cdef size_t call_count

    def __cinit__(self, double time, meanwhile):
        self.blob, self.events, self.time, self.meanwhile = Output(), EventWriter(), time, meanwhile

    cdef inline EventWriter room(self):
        """Return the batch that the next events go to."""
        if self.events.size > PIECE_SIZE:
            self.end_batch()
        self.call_count += 1
        if self.call_count % BACKGROUND_STEP == 0 and self.meanwhile is not None:
            self.meanwhile()
        return self.events

    cdef int end_batch(self) except -1:
        self.events.end()
        cdef BatchHead head = BatchHead(0, FORMAT, JOURNALLED, 0, self.time)
        put_batch(self.blob, self.events.data, self.events.size, head)
        self.events.clear()
        return 0

    cdef bytes finished(self):
        if self.events.size:
            self.end_batch()
        if self.meanwhile is None or self.blob.size == 0:
            return self.blob.written()
        cdef bytes whole = PyBytes_FromStringAndSize(NULL, self.blob.size)
        cdef char* start = whole
        with nogil:  # It takes a millisecond for each megabyte.
            memcpy(start, self.blob.data, self.blob.size)
        self.meanwhile()
        return whole


cdef bytes snapshot(Ledger ledger, meanwhile):
    cdef Pieces pieces = Pieces(ledger.latest, meanwhile)
    cdef size_t i
    for i in range(ledger.pool.count):
        write_agent(ledger, <int32_t>i, pieces.room())
    write_turns(ledger, pieces.room())
    for i in range(ledger.statistics.count):
        write_pair(ledger, <int32_t>i, pieces.room())
    write_variants(ledger, pieces.room())
    write_picks(ledger, pieces)
    write_drift(ledger, pieces)
    write_health(ledger, pieces)
    put_books(pieces.room(), ledger.account)
    for row in range(0 if ledger.model is None else len(ledger.model.table.names)):
        put_whole_row(pieces.room(), ledger.model.table, <int>row)
    for topic, notes in ledger.notes.topics.items():
        for key, value in (<dict>notes).items():
            if isinstance(value, float):
                put_tally(pieces.room(), topic, key, value)
            else:
                put_note(pieces.room(), topic, key, value)
    return pieces.finished()


cdef int write_agent(Ledger ledger, int32_t agent, EventWriter events) except -1:
    cdef Pool pool = ledger.pool
    if is_worth_keeping(ledger, agent):
        name = pool.names[agent]
        put_member(events, name, pool.logged(agent))
        if name in pool.pauses:
            put_pause(events, name, pool.pauses[name][0], pool.pauses[name][1])
    return 0


cdef int write_turns(Ledger ledger, EventWriter events) except -1:
    cdef Pool pool = ledger.pool
    cdef TaskType task_type
    cdef size_t before
    for task_type in ledger.statistics.task_types:
        # If the agent whose turn it was has left, the one before it marks the same place.
        before = pool.members().count_below(task_type.last_turn + 1)
        if before and day_of(task_type.last_turn_at) >= ledger.calendar.horizon:
            agent = pool.names[pool.members().items[before - 1]]
            put_turn(events, agent, task_type.name, task_type.last_turn_at)
    return 0


cdef int write_pair(Ledger ledger, int32_t index, EventWriter events) except -1:
    cdef Pair* pair = ledger.statistics.pairs + index
    cdef str agent = ledger.pool.names[pair.agent], task_type = ledger.statistics.type_of(index).name
    cdef Day sums
    cdef uint32_t at = 0
    while next_kept_day(ledger, &pair.history, &at, &sums):
        put_sums(events, agent, task_type, &sums, pair.last_updated)
    return 0


cdef int write_variants(Ledger ledger, EventWriter events) except -1:
    cdef Totals variant
    cdef Day sums
    cdef uint32_t at
    for variant in ledger.statistics.variants_by_name.values():
        at = 0
        while next_kept_day(ledger, &variant.history, &at, &sums):
            put_variant_sums(events, variant.name, &sums)
    return 0


cdef int write_picks(Ledger ledger, Pieces pieces) except -1:
    cdef Writer writer
    cdef Pick pick
    cdef size_t i
    for writer in ledger.writers.values():
        for i in range(writer.count):
            if writer.picks[i].state != SETTLED:
                pick = pick_from(ledger, writer, writer.picks + i, 0)
                pick.strategy = ledger.statistics.strategies[writer.picks[i].strategy]
                put_pick(pieces.room(), pick, writer.picks[i].state)
        put_writer(pieces.room(), writer.id, writer)
    return 0


cdef int write_drift(Ledger ledger, Pieces pieces) except -1:
    """Write the drift tests into a snapshot. Marks come before all runs, since a mark ends its agent's."""
    cdef Cusum cusum
    cdef int32_t pair
    for is_for_marks in (True, False):
        for pair, cusum in enumerate(ledger.drift.cusums):
            if cusum is None or (is_for_marks and cusum.mark is UNMARKED) or not is_active(ledger, pair):
                continue
            agent = ledger.pool.names[ledger.statistics.pairs[pair].agent]
            task_type = ledger.statistics.type_of(pair).name
            if is_for_marks:
                aside = kept_days(ledger, &cusum.mark.aside)
                put_mark(pieces.room(), agent, task_type, cusum.mark.stamp, cusum.mark.rate_after, aside)
            else:
                put_runs(pieces.room(), agent, task_type, cusum)
    for key, change in ledger.drift.changes.items():
        if day_of(change[0]) >= ledger.calendar.horizon:
            put_change(pieces.room(), key, change)
    return 0


cdef int write_health(Ledger ledger, Pieces pieces) except -1:
    cdef int32_t i
    put_pool_health(pieces.room(), ledger.breaker)
    for task_type in ledger.statistics.task_types:
        if is_in_use(ledger, task_type):
            put_type_health(pieces.room(), task_type)
    for i in range(<int32_t>ledger.pool.count):
        if is_worth_keeping(ledger, i):
            put_agent_health(pieces.room(), ledger.troubles, i)
    for i in range(<int32_t>ledger.statistics.count):
        if is_active(ledger, i):
            put_pair_health(pieces.room(), ledger.troubles, i)
    return 0
