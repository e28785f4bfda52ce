# What all kinds of event share. docs/store-format.md describes the format.
#
# Each kind's writer, put_*, stands beside its reader, apply_*, in the *_events files.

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


cdef uint64_t MOST_OUTCOMES = 1ULL << 44  # in one day's sums; keeps every total far from overflow


cdef class EventWriter(Output):
    """A run of events, as bytes."""

    cdef dict numbers        # each name is written once, and then referred to by number; 0 is None
    cdef uint64_t writer_id  # whose serials the PICK and SETTLE events refer to
    cdef bint has_writer

    def __cinit__(self):
        self.numbers = {None: 0}

    @cython.final
    cdef inline uint64_t number_of(self, str name) except? 0xFFFFFFFFFFFFFFFFULL:
        number = self.numbers.get(name)
        if number is None:
            text = name.encode()
            self.put(NAME)
            self.put_bytes(text)
            number = self.numbers[name] = len(self.numbers)
        return number

    @cython.final
    cdef inline int start(self, int kind, str first, str second=None, str third=None) except -1:
        """Begin an event. All but NAME, WRITER and IF_FIRST have three names, of which any may be None."""
        cdef uint64_t a = self.number_of(first)
        cdef uint64_t b = 0 if second is None else self.number_of(second)
        cdef uint64_t c = 0 if third is None else self.number_of(third)
        self.put(kind)
        self.put(a)
        self.put(b)
        return self.put(c)


cdef class EventReader:
    """A place in a batch of events, and the ledger that they are applied to."""

    cdef Ledger ledger
    cdef Input source     # the rest of the batch
    cdef list names
    cdef Writer writer    # whose serials the PICK and SETTLE events refer to
    cdef list was_first   # for each SETTLE and ONCE so far, whether it was the first of its kind
    cdef bint saw_repeat  # of a settlement
    cdef Outbox outbox    # None unless the batch is another selector's, and someone listens for those

    @cython.final
    cdef inline str read_name(self):
        return <str>self.names[self.source.get(len(self.names) - 1)]

    @cython.final
    cdef inline void skip_rest(self) noexcept:
        self.source.at = self.source.end


cdef inline int put_outcome(Output out, const Outcome* outcome) except -1:
    cdef double[3] measures = [outcome.duration, outcome.quality, outcome.cost]
    cdef int i, are_known = 0
    for i in range(3):
        are_known |= (not isnan(measures[i])) << i
    out.put(are_known << 2 | outcome.result)
    out.put_double(outcome.time)
    for i in range(3):
        if are_known >> i & 1:
            out.put_double(measures[i])
    return 0


cdef inline int read_outcome(Input source, Outcome* outcome) except -1:
    cdef uint64_t head = source.get(31)
    outcome.result = head & 3
    outcome.time = source.get_time()
    outcome.duration = source.get_double(0, MAX_MEASURE) if head & 4 else NAN
    outcome.quality = source.get_double(0, 1) if head & 8 else NAN
    outcome.cost = source.get_double(0, MAX_MEASURE) if head & 16 else NAN
    return 0


cdef int put_day(Output out, const Day* sums) except -1:
    out.put(sums.day - day_of(EARLIEST))
    out.put(sums.unanswered)
    out.put(sums.attempts)
    out.put(sums.successes)
    put_measure(out, sums.duration_count, sums.duration)
    put_measure(out, sums.cost_count, sums.cost)
    put_measure(out, sums.quality_count, sums.quality)
    return out.put_double(sums.shortfall) if sums.quality_count else 0


cdef int read_day(Input source, Day* sums) except -1:
    sums.day = day_of(EARLIEST) + <int32_t>source.get(day_of(LATEST) - day_of(EARLIEST))
    sums.unanswered = <int32_t>source.get(MAX_OPEN_PICKS)
    sums.attempts = source.get(MOST_OUTCOMES)
    sums.successes = source.get(sums.attempts)
    sums.duration_count = source.get(sums.attempts)
    sums.duration = read_total(source, sums.duration_count)
    sums.cost_count = source.get(sums.attempts)
    sums.cost = read_total(source, sums.cost_count)
    sums.quality_count = source.get(sums.attempts)
    sums.quality = read_total(source, sums.quality_count)
    sums.shortfall = read_total(source, sums.quality_count)
    return 0


cdef int put_measure(Output out, int64_t count, double total) except -1:
    out.put(count)
    return out.put_double(total) if count else 0


cdef double read_total(Input source, int64_t count) except -1:
    return source.get_double(0, 2 * MAX_MEASURE * count) if count else 0.0
