# A history: sums for each day, of which the newest is at hand and the older ones are packed.

cdef enum:
    NO_DAY = -2000000000

cdef enum:
    CACHED_EXPIRIES = 8  # how many days may expire before a history that nobody adds to is summed again


cdef struct Calendar:
    int32_t today
    int32_t horizon   # the oldest day that retention keeps
    int32_t floor     # the horizon before the day last turned. Only older days are deleted.
    double* weights   # weights[k] is decay_factor ** k, for k up to today - horizon


cdef struct Decayed:
    # What speaks of skill, and so nothing that was lost in an outage.
    double attempts
    double successes
    double unanswered
    double shortfall
    int64_t tries     # the plain count of attempts and unanswered picks


cdef struct Older:
    # The days before a history's newest. A new day reads only this, which is allocated apart from the
    # days so that those of many pairs lie close together.
    Day* total                 # undecayed. The days follow it, packed, oldest first.
    uint32_t count, size       # in days and in bytes
    int32_t anchor             # the day that `sums` are decayed to: the last one, unless that is yet to come
    int32_t horizons[CACHED_EXPIRIES]  # sums[k] holds until the horizon passes this; NO_DAY after a change
    Decayed sums[1]            # sums[k] leaves out the first k days. Subtracting them would leave rounding.


cdef struct History:
    Day newest        # inline, so that a pair with one day's history allocates nothing
    Older* older      # or NULL


cdef inline void start_history(History* history) noexcept:
    start_day(&history.newest, NO_DAY)
    history.older = NULL


cdef void free_older(History* history) noexcept:
    if history.older != NULL:
        PyMem_RawFree(history.older.total)
        PyMem_Free(history.older)
        history.older = NULL


cdef inline uint8_t* packed_days(const Older* older) noexcept:
    return <uint8_t*>(older.total + 1)


cdef inline uint32_t older_size(const History* history) noexcept:
    return history.older.size if history.older else 0


cdef inline bint next_day(const History* history, uint32_t* at, Day* out) noexcept:
    """Read the days one by one, from the oldest, with `at` starting from 0. Some may have expired."""
    if at[0] < older_size(history):
        at[0] += unpack_day(packed_days(history.older) + at[0], out)
        return True
    out[0] = history.newest
    at[0] += 1
    return at[0] == older_size(history) + 1 and out.day != NO_DAY


cdef int32_t day_before(const History* history, int32_t day) noexcept:
    """Return the latest day before this one that the history has, or NO_DAY."""
    if history.newest.day < day:
        return history.newest.day
    cdef uint32_t end = end_of_day(history, day - 1)
    return packed_date(entry_before(history.older, end)) if end else NO_DAY


cdef inline const uint8_t* entry_before(const Older* older, uint32_t end) noexcept:
    return packed_days(older) + end - packed_days(older)[end - 1]


cdef inline uint32_t end_of_day(const History* history, int32_t day) noexcept:
    """Return where the older days up to this one end."""
    cdef uint32_t end = older_size(history)
    while end and packed_date(entry_before(history.older, end)) > day:
        end -= packed_days(history.older)[end - 1]
    return end


cdef inline void prefetch_older(const History* history, bint with_total) noexcept:
    """Prefetch the older days' sums, or their total, which can be reached only once those are cached."""
    if history.older != NULL:
        if with_total:
            prefetch(history.older.total, sizeof(Day))
        else:
            prefetch(history.older, sizeof(Older))


# Changing

cdef inline Day* open_day(History* history, int32_t day, const Calendar* calendar, Day* spare) except NULL:
    """Return the sums of a day within retention, perhaps in `spare`, to change and give to `close_day`."""
    return &history.newest if day == history.newest.day else other_day(history, day, calendar, spare)


cdef Day* other_day(History* history, int32_t day, const Calendar* calendar, Day* spare) except NULL:
    if day > history.newest.day:
        if history.newest.day >= calendar.floor:
            put_older(history, &history.newest)
        start_day(&history.newest, day)
        return &history.newest
    read_day_of(history, day, spare)
    return spare


cdef void read_day_of(const History* history, int32_t day, Day* out) noexcept:
    """Copy one day's sums, which are empty if the history lacks it."""
    cdef uint32_t end = end_of_day(history, day)
    if day == history.newest.day:
        out[0] = history.newest
    elif end and packed_date(entry_before(history.older, end)) == day:
        unpack_day(entry_before(history.older, end), out)
    else:
        start_day(out, day)


cdef inline int close_day(History* history, const Day* sums) except -1:
    """Keep a changed day, unless it is empty. That could change the anchor, and so the sums' last bits."""
    if sums != &history.newest:
        return put_older(history, sums)
    if is_empty(sums):
        drop_newest(history)
    return 0


cdef int put_older(History* history, const Day* sums) except -1:
    """Put a day among the older ones, in place of what they had for it."""
    cdef uint8_t packed[LONGEST_DAY]
    cdef uint32_t end = end_of_day(history, sums.day), former = 0
    cdef uint32_t length = 0 if is_empty(sums) else pack_day(sums, packed)
    if end and packed_date(entry_before(history.older, end)) == sums.day:
        former = packed_days(history.older)[end - 1]
    elif not length:
        return 0
    if length > former:
        enlarge_older(history, length - former)
    cdef Older* older = history.older
    cdef uint8_t* start = packed_days(older) + end - former
    memmove(start + length, start + former, older.size - end)
    memcpy(start, packed, length)
    older.count, older.size = older.count + (length > 0) - (former > 0), older.size + length - former
    forget_sums(older)
    return 0


cdef int enlarge_older(History* history, uint32_t more) except -1:
    """Make room for one more day, and so many bytes."""
    cdef uint32_t count = history.older.count if history.older else 0
    cdef size_t size = sizeof(Older) + min(count, CACHED_EXPIRIES - 1) * sizeof(Decayed)
    cdef Older* older = <Older*>allocated(PyMem_Realloc(history.older, size))
    if history.older == NULL:
        older.total, older.count, older.size = NULL, 0, 0
    history.older = older
    forget_sums(older)
    older.total = <Day*>allocated(PyMem_RawRealloc(older.total, sizeof(Day) + older.size + more))
    return 0


cdef void drop_newest(History* history) noexcept:
    cdef Older* older = history.older
    if not older_size(history):
        start_day(&history.newest, NO_DAY)
        return
    forget_sums(older)
    older.size -= unpack_day(entry_before(older, older.size), &history.newest)
    older.count -= 1


cdef int add_day(History* history, const Day* more, const Calendar* calendar) except -1:
    cdef Day spare
    cdef Day* sums = open_day(history, more.day, calendar, &spare)
    add_sums(sums, more)
    return close_day(history, sums)


cdef int subtract_day(History* history, const Day* taken, const Calendar* calendar) except -1:
    """Take outcomes out of their day."""
    cdef Day spare
    cdef Day* sums = open_day(history, taken.day, calendar, &spare)
    subtract_sums(sums, taken)
    return close_day(history, sums)


cdef void subtract_sums(Day* sums, const Day* taken) noexcept:
    """Subtract outcomes, and leave sums that could be true whatever was taken."""
    cdef int64_t attempts = max(sums.attempts - taken.attempts, 0)
    sums.attempts, sums.successes = attempts, min(max(sums.successes - taken.successes, 0), attempts)
    subtract_measure(&sums.duration_count, &sums.duration, taken.duration_count, taken.duration, attempts)
    subtract_measure(&sums.cost_count, &sums.cost, taken.cost_count, taken.cost, attempts)
    subtract_measure(&sums.quality_count, &sums.quality, taken.quality_count, taken.quality, attempts)
    sums.shortfall = min(max(sums.shortfall - taken.shortfall, 0), min(sums.quality_count, sums.successes))
    sums.longest = 0 if taken.longest >= sums.longest else sums.longest
    sums.dearest = 0 if taken.dearest >= sums.dearest else sums.dearest
    sums.errors -= min(taken.errors, sums.errors)
    cdef int64_t failures = attempts - sums.successes
    sums.outages = min(sums.outages - min(taken.outages, sums.outages), sums.errors, failures)
    sums.excused = min(sums.excused - min(taken.excused, sums.excused), failures - sums.outages)


cdef inline void subtract_measure(
    int64_t* count, double* total, int64_t fewer, double less, int64_t attempts
) noexcept:
    """Subtract, so that rounding never leaves a sum below 0, or one with nothing in it."""
    count[0] = min(max(count[0] - fewer, 0), attempts)
    total[0] = min(max(total[0] - less, 0), count[0] * MAX_MEASURE)


cdef inline void forget_sums(Older* older) noexcept:
    cdef int k
    for k in range(CACHED_EXPIRIES):
        older.horizons[k] = NO_DAY
    if older.count:
        older.total.day = NO_DAY
