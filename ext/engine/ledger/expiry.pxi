# What is past retention, and whether there is enough of it to be worth purging.

cdef enum:
    LEAST_WORTH_PURGING = 4096
    PURGE_SAMPLE = 128


cdef inline bint next_kept_day(Ledger ledger, const History* history, uint32_t* at, Day* out) noexcept:
    """Do as `next_day`, for the days within retention."""
    while next_day(history, at, out):
        if out.day >= ledger.calendar.horizon:
            return True
    return False


cdef inline bint is_listed(Ledger ledger, const Row* row) noexcept:
    return row.outcome.result != CANCELLED and day_of(row.outcome.time) >= ledger.calendar.horizon


cdef inline bint is_active(Ledger ledger, int32_t pair) noexcept:
    cdef Pair* entry = ledger.statistics.pairs + pair
    return entry.in_flight or entry.history.newest.day >= ledger.calendar.horizon


cdef inline bint is_in_use(Ledger ledger, TaskType task_type) noexcept:
    return (
        task_type.in_flight
        or task_type.history.newest.day >= ledger.calendar.horizon
        or task_type.last_turn_at >= ledger.calendar.horizon * 86400.0
    )


cdef bint has_unused_types(Ledger ledger) except -1:
    """Return whether one task type in a hundred is unused. With fewer, a purge would soon be due again."""
    cdef Py_ssize_t unused = 0
    for task_type in ledger.statistics.task_types:
        unused += not is_in_use(ledger, <TaskType>task_type)
    return 100 * unused > len(ledger.statistics.task_types)


cdef bint is_worth_keeping(Ledger ledger, int32_t agent) noexcept:
    return ledger.pool.logged(agent) & PRESENT or has_activity(ledger, agent)


cdef bint has_activity(Ledger ledger, int32_t agent) noexcept:
    cdef int32_t pair = ledger.pool.agents[agent].first_pair
    while pair != NOBODY and not is_active(ledger, pair):
        pair = ledger.statistics.pairs[pair].sibling
    return pair != NOBODY


cdef bint is_worth_purging(Ledger ledger) noexcept:
    """Return whether a purge would drop over a third of the agents, pairs and task types, by a sample."""
    cdef size_t agents = ledger.pool.count, pairs = ledger.statistics.count, kept = 0, at, i
    cdef size_t size = agents + pairs + PyList_GET_SIZE(ledger.statistics.task_types)
    if size < LEAST_WORTH_PURGING:
        return False
    for i in range(<size_t>PURGE_SAMPLE):
        at = mixed(<uint64_t>ledger.calendar.today * PURGE_SAMPLE + i) % size
        if at < agents:
            kept += is_worth_keeping(ledger, <int32_t>at)
        elif at < agents + pairs:
            kept += is_active(ledger, <int32_t>(at - agents))
        else:
            kept += is_in_use(ledger, <TaskType>ledger.statistics.task_types[at - agents - pairs])
    return 3 * kept < 2 * PURGE_SAMPLE


cdef list kept_days(Ledger ledger, History* history):
    cdef list days = []
    cdef Day sums
    cdef uint32_t at = 0
    while next_kept_day(ledger, history, &at, &sums):
        days.append(sums)
    return days
