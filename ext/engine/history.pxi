# Sums for each day, and their decay.

cdef enum:
    NO_DAY = -2000000000


cdef struct Calendar:
    int32_t today
    int32_t horizon   # the oldest day that retention keeps
    double* weights   # weights[k] is decay_factor ** k, for k up to today - horizon


cdef struct Older:
    # The days before a history's newest, with their sum cached until the day or one of them changes.
    int32_t as_of     # the day on which `summary` was taken, or NO_DAY
    uint32_t count
    Summary summary
    Day days[1]       # `count` of them, oldest first


cdef struct History:
    Day newest        # inline, so that a pair with one day's history allocates nothing
    Older* older      # or NULL


cdef Summary NOTHING  # all zeros


cdef inline void start_day(Day* sums, int32_t day) noexcept:
    memset(sums, 0, sizeof(Day))
    sums.day = day


cdef inline void start_history(History* history) noexcept:
    start_day(&history.newest, NO_DAY)
    history.older = NULL


cdef inline uint32_t day_count(const History* history) noexcept:
    return (history.newest.day != NO_DAY) + (history.older.count if history.older else 0)


cdef inline Day* day_at(History* history, uint32_t at) noexcept:
    """The history's days, oldest first."""
    if history.older and at < history.older.count:
        return <Day*>history.older.days + at
    return &history.newest


cdef inline double weight_of(const Calendar* calendar, int32_t day) noexcept:
    # A clock that runs a little ahead may date an outcome tomorrow.
    return 1.0 if day >= calendar.today else calendar.weights[calendar.today - day]


cdef inline Day* sums_on(History* history, int32_t day, const Calendar* calendar) except NULL:
    """The sums of a day within retention, for the caller to add to."""
    return &history.newest if day == history.newest.day else other_day(history, day, calendar)


cdef Day* other_day(History* history, int32_t day, const Calendar* calendar) except NULL:
    cdef uint32_t at = history.older.count if history.older else 0
    cdef Day* sums = &history.newest
    if day > history.newest.day:
        if history.newest.day >= calendar.horizon:
            insert_older(history, at)[0] = history.newest
    else:
        while at and day_at(history, at - 1).day > day:
            at -= 1
        if at and day_at(history, at - 1).day == day:
            history.older.as_of = NO_DAY
            return day_at(history, at - 1)
        sums = insert_older(history, at)
    start_day(sums, day)
    return sums


cdef Day* insert_older(History* history, uint32_t at) except NULL:
    cdef uint32_t count = history.older.count if history.older else 0
    cdef Older* older = <Older*>PyMem_RawRealloc(history.older, sizeof(Older) + count * sizeof(Day))
    if older == NULL:
        raise MemoryError
    cdef Day* days = older.days
    memmove(days + at + 1, days + at, (count - at) * sizeof(Day))
    older.count = count + 1
    older.as_of = NO_DAY
    history.older = older
    return days + at


cdef void sum_older(Older* older, const Calendar* calendar) noexcept:
    cdef Day* days = older.days
    cdef uint32_t expired = 0, i
    cdef Summary summary
    while expired < older.count and days[expired].day < calendar.horizon:
        expired += 1
    if expired:
        older.count -= expired
        memmove(days, days + expired, older.count * sizeof(Day))
    memset(&summary, 0, sizeof(Summary))
    for i in range(older.count):
        add_day(&summary, days + i, weight_of(calendar, days[i].day))
    older.summary = summary
    older.as_of = calendar.today


cdef inline void summarize(History* history, const Calendar* calendar, Summary* summary) noexcept:
    """The history as of today. Equal histories give equal bits, however they came about."""
    cdef const Summary* older = &NOTHING
    if history.older != NULL:
        if history.older.as_of != calendar.today:
            sum_older(history.older, calendar)
        older = &history.older.summary
    # Field by field, not as a block, so that the compiler drops those that the caller never reads.
    summary.agent, summary.task_type, summary.total.day, summary.in_flight = 0, 0, 0, 0
    summary.last_updated = summary.discounted_attempts = summary.discounted_successes = 0
    summary.total.unanswered, summary.total.shortfall = older.total.unanswered, older.total.shortfall
    summary.total.attempts, summary.total.successes = older.total.attempts, older.total.successes
    summary.total.duration, summary.total.duration_count = older.total.duration, older.total.duration_count
    summary.total.quality, summary.total.quality_count = older.total.quality, older.total.quality_count
    summary.total.cost, summary.total.cost_count = older.total.cost, older.total.cost_count
    summary.decayed_attempts, summary.decayed_successes = older.decayed_attempts, older.decayed_successes
    summary.decayed_unanswered, summary.decayed_shortfall = older.decayed_unanswered, older.decayed_shortfall
    if history.newest.day >= calendar.horizon:
        add_day(summary, &history.newest, weight_of(calendar, history.newest.day))
