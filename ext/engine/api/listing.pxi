# A ledger's history as packed columns.

cdef enum:
    SHARES_TASK = 2  # in place of `has_pick`: the row before is a teammate's


@cython.final
cdef class RowColumns:
    """The rows from `since` up to `until`, in memory that the caller gives.

    Arrow's pool reuses its pages, and new ones would take a quarter of the time. But allocating runs Python
    code, during which rows may come. So `fill` and `allocate` take turns until the rows fit.
    """

    cdef double since, until
    cdef size_t count                  # of the rows
    cdef size_t id_bytes               # the room for ids
    cdef size_t room                   # for rows
    cdef size_t id_size                # allowed for each, on average
    cdef signed char[::1] times, measures, names, codes, id_ends, ids
    cdef tuple buffers                 # which own those

    def __cinit__(self, double since, double until):
        self.since, self.until, self.id_size = since, until, 96

    cdef int allocate(self, new_buffer) except -1:
        self.room = self.count + self.count // 16 + 64
        sizes = [width * self.room for width in (8, 3 * 8, 3 * 4, 5)]
        self.buffers = tuple(map(new_buffer, [*sizes, 8 * (self.room + 1), self.id_bytes + 1]))
        self.times, self.measures, self.names, self.codes, self.id_ends, self.ids = self.buffers
        return 0

    cdef tuple fill(self, Core core):
        """Return the names, the count of rows and the buffers; or None, having worked out the room."""
        cdef Ledger ledger = core.state.ledger
        cdef Statistics statistics = ledger.statistics
        (<Rows?>ledger.rows).correct()
        cdef int was_on = hold_collector()
        try:
            if self.buffers is None or not self.pack(ledger, core.store_id):
                self.measure(ledger)
                return None
        finally:
            release_collector(was_on)
        labels = [None, *names_of(statistics.variants[1:])]
        task_types = [(<TaskType>each).first_name for each in statistics.task_types]
        names = ledger.pool.names[:], task_types, labels, statistics.strategies[:]
        return names, self.count, self.buffers

    cdef inline bint wants(self, Ledger ledger, const Row* row) noexcept:
        return is_listed(ledger, row) and self.since <= row.outcome.time < self.until

    cdef int measure(self, Ledger ledger) except -1:
        cdef size_t count = 0, picks = 0, i
        for i in range(ledger.rows.count):
            if self.wants(ledger, ledger.rows.at(i)):
                count, picks = count + 1, picks + ledger.rows.at(i).has_pick
        self.count, self.id_bytes = count, (picks + 64) * self.id_size
        return 0

    cdef bint pack(self, Ledger ledger, uint64_t store_id) except -1:
        """Return whether there was room."""
        cdef Statistics statistics = ledger.statistics
        cdef size_t room = self.room, count = 0, id_bytes = 0, i
        cdef int64_t* time = <int64_t*>&self.times[0]
        cdef double* measure = <double*>&self.measures[0]
        cdef int32_t* name = <int32_t*>&self.names[0]
        cdef uint8_t* code = <uint8_t*>&self.codes[0]
        cdef int64_t* id_end = <int64_t*>&self.id_ends[0]
        cdef Output identity = Output()
        cdef Pick pick = unscored_pick()
        cdef TaskType stage
        cdef Row* row
        cdef Row* last = NULL
        cdef set excused = excused_rows(ledger)
        id_end[0], pick.store_id = 0, store_id
        for i in range(ledger.rows.count):
            row = ledger.rows.at(i)
            if not self.wants(ledger, row):
                continue
            if count == room:
                return False
            time[count] = microseconds_until(row.outcome.time)
            measure[count], measure[room + count] = row.outcome.duration, row.outcome.quality
            measure[2 * room + count] = row.outcome.cost
            name[count], name[room + count], name[2 * room + count] = row.agent, row.task_type, row.variant
            code[count], code[room + count] = row.strategy, row.has_pick
            code[2 * room + count], code[3 * room + count] = row.outcome.result, row.outcome.error
            if excused and row.outcome.result == FAILURE and address_of(row) in excused:
                code[3 * room + count] = UNAVAILABLE  # so that whoever reads it doesn't take it for skill
            stage = <TaskType>PyList_GET_ITEM(statistics.task_types, row.task_type)
            pick.trail = <str>PyList_GET_ITEM(statistics.trails, row.trail)
            code[4 * room + count] = 1 + stage.failures_before if row.trail < FIRST_TRAILS else pick.attempt
            # A team's rows come together. Its first member has none if it was withdrawn.
            if pick.trail == TEAMMATE and last and last.writer == row.writer and last.began == row.began:
                code[room + count] = SHARES_TASK
            last = row
            if row.has_pick:
                pick.serial, pick.writer_id, pick.timestamp = row.serial, row.writer, row.began
                pick.agent, pick.label = ledger.pool.names[row.agent], statistics.label_of(row.variant)
                pick.stage = stage.name
                put_identity(identity, pick)
                put_trail(identity, pick)
                if id_bytes + room_for_id(identity) > self.id_bytes:
                    self.id_size *= 2
                    return False
                id_bytes += spell_id(<unsigned char*>&self.ids[id_bytes], b"p", identity)
            count += 1
            id_end[count] = id_bytes
        self.count = count
        return True


cdef inline int64_t microseconds_until(double time) noexcept:
    """Round a time down, so that a row's own timestamp takes it in as `since`."""
    cdef double nearest = rint(time * 1e6)
    return <int64_t>nearest - (nearest / 1e6 > time)
