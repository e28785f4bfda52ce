# Changes to a ledger, written as bytes. docs/architecture.md describes the format.

cdef enum:  # These numbers are stored: add to them, and never reuse one.
    NAME = 1
    MEMBER = 2
    PAUSE = 3
    PICK = 4
    SETTLE = 5
    OBSERVE = 6
    SUMS = 7
    VARIANT_SUMS = 8
    TURN = 9
    NOTE = 10
    TALLY = 11
    ONCE = 12
    WRITER = 13
    IF_FIRST = 14
    MARK = 15
    CHANGE = 16
    RUNS = 17


@cython.final
cdef class Events(Output):
    """A list of changes, which is applied as a whole."""

    cdef dict numbers        # each name is written once, and then referred to by number; 0 is None
    cdef uint64_t writer_id  # whose serials the PICK and SETTLE events refer to
    cdef bint has_writer

    def __cinit__(self):
        self.numbers = {None: 0}

    def __bool__(self):
        return self.size > 0

    cdef inline uint64_t number_of(self, str name) except? 0xFFFFFFFFFFFFFFFFULL:
        number = self.numbers.get(name)
        if number is None:
            text = name.encode()
            self.put(NAME)
            self.put_bytes(text)
            number = self.numbers[name] = len(self.numbers)
        return number

    cdef inline int start(self, int kind, str first, str second=None, str third=None) except -1:
        """Every event but NAME, WRITER and IF_FIRST begins with three names, of which any may be None."""
        cdef uint64_t a = self.number_of(first)
        cdef uint64_t b = 0 if second is None else self.number_of(second)
        cdef uint64_t c = 0 if third is None else self.number_of(third)
        self.put(kind)
        self.put(a)
        self.put(b)
        return self.put(c)

    cdef inline int speak_of(self, uint64_t writer_id, Writer state=None) except -1:
        """A snapshot passes the writer's `state`, after its picks."""
        if state is None and self.has_writer and self.writer_id == writer_id:
            return 0
        self.has_writer, self.writer_id = True, writer_id
        self.put(WRITER)
        self.put(writer_id)
        self.put(state is not None)
        if state is not None:
            self.put(state.last_serial)
            self.put(state.last_batch[0])
            self.put(state.last_batch[1])
            self.put_double(state.last_active)
            self.put(len(state.settled_early))
            for serial in state.settled_early:
                self.put(serial)
        return 0

    cdef int pick(
        self, uint64_t writer_id, const OpenPick* pick, str agent, str task_type, str variant
    ) except -1:
        self.speak_of(writer_id)
        self.start(PICK, agent, task_type, variant)
        self.put(pick.serial)
        self.put_double(pick.time)
        return self.put(pick.state)

    cdef int settle(self, Pick pick, const Outcome* outcome) except -1:
        self.speak_of(pick.writer_id)
        self.start(SETTLE, pick.agent, pick.task_type, pick._label)
        self.put(pick.serial)
        return self.put_outcome(outcome)

    cdef int observe(self, str agent, str task_type, const Outcome* outcome) except -1:
        self.start(OBSERVE, agent, task_type)
        return self.put_outcome(outcome)

    cdef inline int put_outcome(self, const Outcome* outcome) except -1:
        cdef double[3] measures = [outcome.duration, outcome.quality, outcome.cost]
        cdef int i, known = 0
        for i in range(3):
            known |= (not isnan(measures[i])) << i
        self.put(known << 2 | outcome.result)
        self.put_double(outcome.time)
        for i in range(3):
            if known >> i & 1:
                self.put_double(measures[i])
        return 0

    cdef int put_day(self, const Day* sums) except -1:
        self.put(sums.day - day_of(EARLIEST))
        self.put(sums.unanswered)
        self.put(sums.attempts)
        self.put(sums.successes)
        self.put_measure(sums.duration_count, sums.duration)
        self.put_measure(sums.cost_count, sums.cost)
        self.put_measure(sums.quality_count, sums.quality)
        return self.put_double(sums.shortfall) if sums.quality_count else 0

    cdef int put_measure(self, int64_t count, double total) except -1:
        self.put(count)
        return self.put_double(total) if count else 0

    cdef int day(self, str agent, str task_type, const Day* sums, double last_updated) except -1:
        self.start(SUMS, agent, task_type)
        self.put_day(sums)
        return self.put_double(last_updated) if sums.attempts else 0

    cdef int turn(self, str agent, str task_type, double time) except -1:
        self.start(TURN, agent, task_type)
        return self.put_double(time)

    cdef int member(self, str agent, uint32_t membership) except -1:
        self.start(MEMBER, agent)
        return self.put(membership)

    def join(self, names, bint supplied=True):
        cdef size_t i
        for i, name in enumerate(names):
            self.member(name, PRESENT | SUPPLIED * supplied)
            heed_ctrl_c(i)

    def leave(self, str name not None):
        self.member(name, 0)

    def pause(self, str name not None, double stamp, double until):
        self.start(PAUSE, name)
        self.put_double(stamp)
        self.put_double(until)

    def sums(self, agents, task_types, bytes rows not None):
        """Adds packed DayRows, which refer to the two lists of names."""
        cdef DayRow row
        cdef size_t i
        for i in range(<size_t>len(rows) // sizeof(DayRow)):
            memcpy(&row, <const char*>rows + i * sizeof(DayRow), sizeof(DayRow))
            with cython.boundscheck(True):
                self.day(agents[row.agent], task_types[row.task_type], &row.sums, row.last_updated)
            heed_ctrl_c(i)

    def note(self, str topic not None, str key not None, bytes value):
        """Sets a value, or deletes it with None. The last in the log wins."""
        self.start(NOTE, topic, key)
        self.put(value is not None)
        if value is not None:
            self.put_bytes(value)

    def tally(self, str topic not None, str key not None, double change):
        """Adds to a number, so that no process's change is lost."""
        if not isfinite(change):
            raise InvalidValue(f"the change to {topic} of {key!r} must be finite, not {change}")
        self.start(TALLY, topic, key)
        self.put_double(change)

    def once(self, str topic not None, str key not None):
        """Sets an empty note. If it was set already, the events after this one are skipped."""
        self.start(ONCE, topic, key)

    cdef int if_any_was_first(self, Events rest) except -1:
        """Ends with `rest`, which is skipped if every settlement so far was a repeat."""
        self.put(IF_FIRST)
        return self.put_raw(rest.data, rest.size) if rest.size else 0
