# Each pair's attempts and successes on each day, as integers, in little memory.
#
# A cell for every pair and day would be mostly empty, and slow to reach at random. So a day starts as
# a log with four bytes for each outcome, and gets cells only once the log would outweigh them.

cdef struct Counts:
    int64_t attempts
    int64_t successes


cdef struct History:
    # A pair's counts over all days.
    Counts total
    double decayed_attempts
    double decayed_successes


cdef struct DayCounts:
    uint32_t* log      # a pair's index times two, plus one for a success
    size_t logged
    size_t log_room
    Counts* cells      # by pair, for the outcomes that have left the log
    size_t cell_count


cdef void free_days(DayCounts* days, int32_t count) noexcept nogil:
    cdef int32_t i
    for i in range(count if days else 0):
        free(days[i].log)
        free(days[i].cells)
    free(days)


cdef inline int log_outcome(DayCounts* day, uint32_t entry, size_t pairs) except -1 nogil:
    if day.logged == day.log_room:
        make_log_room(day, pairs)
    day.log[day.logged] = entry
    day.logged += 1
    prefetch(past(day.log + day.logged, CACHE_LINE))
    return 0


cdef int make_log_room(DayCounts* day, size_t pairs) except -1 nogil:
    if day.logged >= BLOCK and day.logged * sizeof(uint32_t) >= pairs * sizeof(Counts):
        widen_cells(day, pairs)
        count_log(day, day.cells)
        day.logged = 0
    else:
        day.log = <uint32_t*>resized(day.log, 2 * day.log_room + 16, sizeof(uint32_t))
        day.log_room = 2 * day.log_room + 16
    return 0


cdef int widen_cells(DayCounts* day, size_t pairs) except -1 nogil:
    if day.cell_count < pairs:
        day.cells = <Counts*>resized(day.cells, pairs, sizeof(Counts))
        memset(day.cells + day.cell_count, 0, (pairs - day.cell_count) * sizeof(Counts))
        day.cell_count = pairs
    return 0


cdef void count_log(const DayCounts* day, Counts* cells) noexcept nogil:
    cdef size_t i
    cdef uint32_t entry
    for i in range(day.logged):
        entry = day.log[i]
        cells[entry >> 1].attempts += 1
        cells[entry >> 1].successes += entry & 1


cdef int absorb_day(
    DayCounts* day, const DayCounts* other, const uint32_t* ours, size_t pairs
) except -1 nogil:
    # `ours` has our index for each of the other's pairs.
    cdef size_t i
    if day.log_room < day.logged + other.logged:
        day.log = <uint32_t*>resized(day.log, day.logged + other.logged, sizeof(uint32_t))
        day.log_room = day.logged + other.logged
    for i in range(other.logged):
        day.log[day.logged + i] = ours[other.log[i] >> 1] << 1 | other.log[i] & 1
    day.logged += other.logged
    if other.cell_count:
        widen_cells(day, pairs)
    for i in range(other.cell_count):
        day.cells[ours[i]].attempts += other.cells[i].attempts
        day.cells[ours[i]].successes += other.cells[i].successes
    return 0


cdef inline void move_counts(Counts* counts, double weight, History* history) noexcept nogil:
    history.total.attempts += counts.attempts
    history.total.successes += counts.successes
    history.decayed_attempts += weight * counts.attempts
    history.decayed_successes += weight * counts.successes
    counts.attempts = counts.successes = 0


cdef void decay_day(
    const DayCounts* day, double weight, size_t pairs, Counts* scratch, History* histories
) noexcept nogil:
    # Adds the day to each pair's history. `scratch` is all zeros before and after.
    cdef size_t i
    if day.cell_count:
        memcpy(scratch, day.cells, day.cell_count * sizeof(Counts))
    count_log(day, scratch)
    if day.cell_count or day.logged > pairs // 4:
        for i in range(pairs):
            move_counts(&scratch[i], weight, &histories[i])
    else:
        for i in range(day.logged):
            move_counts(&scratch[day.log[i] >> 1], weight, &histories[day.log[i] >> 1])
