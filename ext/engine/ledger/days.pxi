# Sums for each day, and their decay. A new day scales a history's sum, and seldom has to read its days.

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
    Day* days                  # their total, undecayed, and then `count` of them, oldest first
    uint32_t count
    int32_t anchor             # the day that `sums` are decayed to: the last one, unless that is yet to come
    int32_t horizons[CACHED_EXPIRIES]  # sums[k] holds until the horizon passes this; NO_DAY after a change
    Decayed sums[1]            # sums[k] leaves out the first k days. Subtracting them would leave rounding.


cdef struct History:
    Day newest        # inline, so that a pair with one day's history allocates nothing
    Older* older      # or NULL


cdef inline void start_day(Day* sums, int32_t day) noexcept:
    sums[0] = Day(day, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0)


cdef inline bint is_empty(const Day* sums) noexcept:
    return not (sums.attempts or sums.unanswered or sums.errors)


cdef inline void start_history(History* history) noexcept:
    start_day(&history.newest, NO_DAY)
    history.older = NULL


cdef void free_older(History* history) noexcept:
    if history.older != NULL:
        PyMem_RawFree(history.older.days)
        PyMem_Free(history.older)
        history.older = NULL


cdef inline uint32_t older_count(const History* history) noexcept:
    return history.older.count if history.older else 0


cdef inline uint32_t day_count(const History* history) noexcept:
    return (history.newest.day != NO_DAY) + older_count(history)


cdef inline Day* day_at(History* history, uint32_t at) noexcept:
    """Return one of the history's days, counted from the oldest. Some may have expired."""
    return history.older.days + 1 + at if at < older_count(history) else &history.newest


cdef inline void prefetch_older(const History* history, bint with_total) noexcept:
    """Prefetch the older days' sums, or their total, which can be reached only once those are cached."""
    if history.older != NULL:
        if with_total:
            prefetch(history.older.days, sizeof(Day))
        else:
            prefetch(history.older, sizeof(Older))


# Changing

cdef inline Day* sums_on(History* history, int32_t day, const Calendar* calendar) except NULL:
    """Return the sums of a day within retention, for the caller to add to."""
    return &history.newest if day == history.newest.day else other_day(history, day, calendar)


cdef Day* other_day(History* history, int32_t day, const Calendar* calendar) except NULL:
    cdef uint32_t at = older_count(history)
    cdef Day* sums = &history.newest
    if day > history.newest.day:
        if history.newest.day >= calendar.floor:
            insert_older(history, at)[0] = history.newest
    else:
        while at and day_at(history, at - 1).day > day:
            at -= 1
        if at and day_at(history, at - 1).day == day:
            forget_sums(history.older)
            return day_at(history, at - 1)
        sums = insert_older(history, at)
    start_day(sums, day)
    return sums


cdef Day* insert_older(History* history, uint32_t at) except NULL:
    cdef uint32_t count = older_count(history)
    cdef size_t size = sizeof(Older) + min(count, CACHED_EXPIRIES - 1) * sizeof(Decayed)
    cdef Older* older = <Older*>allocated(PyMem_Realloc(history.older, size))
    if history.older == NULL:
        older.days, older.count = NULL, 0
    history.older = older
    forget_sums(older)
    older.days = <Day*>allocated(PyMem_RawRealloc(older.days, (count + 2) * sizeof(Day)))
    older.count, older.days.day = count + 1, NO_DAY
    memmove(older.days + at + 2, older.days + at + 1, (count - at) * sizeof(Day))
    return older.days + at + 1


cdef void drop_day(History* history, Day* sums) noexcept:
    """Drop a day that is empty again. It could change the anchor, and so the last bits of the sums."""
    cdef uint32_t count = older_count(history)
    if count == 0:
        start_day(&history.newest, NO_DAY)
        return
    if sums == &history.newest:
        history.newest = day_at(history, count - 1)[0]
    else:
        memmove(sums, sums + 1, (day_at(history, count - 1) - sums) * sizeof(Day))
    forget_sums(history.older)
    history.older.count -= 1


cdef int subtract_day(History* history, const Day* taken, const Calendar* calendar) except -1:
    """Take outcomes out of their day."""
    cdef Day* sums = sums_on(history, taken.day, calendar)
    subtract_sums(sums, taken)
    if is_empty(sums):
        drop_day(history, sums)
    return 0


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
        older.days.day = NO_DAY


# Reading. Equal histories give equal bits, however they came about.

cdef inline void weigh(History* history, const Calendar* calendar, Decayed* out) noexcept:
    """Decay the history to today."""
    cdef Decayed own
    cdef double weight = weigh_to_newest(history, calendar, &own)
    out[0] = Decayed(0, 0, 0, 0, 0)
    add_decayed(out, &own, weight)


cdef inline double weigh_to_newest(History* history, const Calendar* calendar, Decayed* out) noexcept:
    """Decay the history to its newest day, and return what that day weighs today."""
    cdef int k
    if history.newest.day < calendar.horizon:
        out[0] = Decayed(0, 0, 0, 0, 0)
        return 0
    as_decayed(&history.newest, out)
    if history.older != NULL:
        k = first_holding(history.older, calendar.horizon)
        if k == CACHED_EXPIRIES:
            k = weigh_older(history, calendar)
        if k < CACHED_EXPIRIES:
            add_older(out, history.older, k, calendar, min(history.newest.day, calendar.today))
    return weight_of(calendar, calendar.today, history.newest.day)


cdef inline int first_holding(const Older* older, int32_t horizon) noexcept:
    """Return which of its sums holds at that horizon; CACHED_EXPIRIES if none does."""
    cdef int k = 0
    while k < CACHED_EXPIRIES and older.horizons[k] < horizon:
        k += 1
    return k


cdef inline void add_older(Decayed* out, Older* older, int k, const Calendar* calendar, int32_t day) noexcept:
    add_decayed(out, <Decayed*>older.sums + k, weight_of(calendar, day, older.anchor))


cdef int weigh_older(History* history, const Calendar* calendar) noexcept:
    """Delete the days below the floor, sum those within retention, and return what `first_holding` would."""
    cdef Older* older = history.older
    cdef uint32_t gone = 0, hidden = 0, k
    cdef Decayed running = Decayed(0, 0, 0, 0, 0), own
    while gone < older.count and day_at(history, gone).day < calendar.floor:
        gone += 1
    if gone == older.count:
        free_older(history)
        return CACHED_EXPIRIES
    cdef Day* days = day_at(history, 0)
    older.count -= gone
    if gone:
        memmove(days, days + gone, older.count * sizeof(Day))
    forget_sums(older)
    while hidden < older.count and days[hidden].day < calendar.horizon:
        hidden += 1
    if hidden == older.count:
        older.anchor, older.sums[0], older.horizons[0] = INT32_MAX, running, history.newest.day
        return 0
    cdef int32_t last = days[older.count - 1].day
    older.anchor = min(last, calendar.today)
    days += hidden
    for k in reversed(range(older.count - hidden)):
        as_decayed(days + k, &own)
        add_decayed(&running, &own, weight_of(calendar, older.anchor, days[k].day))
        if k < CACHED_EXPIRIES:
            (<Decayed*>older.sums)[k] = running
            older.horizons[k] = days[k].day if older.anchor == last else calendar.horizon
    return 0


cdef inline double weight_of(const Calendar* calendar, int32_t as_of, int32_t day) noexcept:
    # A clock that runs a little ahead may date an outcome tomorrow.
    return calendar.weights[as_of - min(day, as_of)]


cdef inline void as_decayed(const Day* sums, Decayed* out) noexcept:
    out.attempts, out.successes = judged(sums), sums.successes
    out.unanswered, out.shortfall = sums.unanswered - <int64_t>sums.lost, sums.shortfall
    out.tries = judged(sums) + sums.unanswered - sums.lost


cdef inline void add_decayed(Decayed* sums, const Decayed* more, double weight) noexcept:
    sums.attempts += weight * more.attempts
    sums.successes += weight * more.successes
    sums.unanswered += weight * more.unanswered
    sums.shortfall += weight * more.shortfall
    sums.tries += more.tries


cdef inline void add_up(History* history, const Calendar* calendar, Day* out) noexcept:
    """Add up the history's days, undecayed."""
    start_day(out, 0)
    if history.newest.day >= calendar.horizon:
        if older_count(history):
            add_sums(out, older_total(history, calendar.horizon))
        add_sums(out, &history.newest)


cdef const Day* older_total(History* history, int32_t horizon) noexcept:
    """Return the total of the older days. It is dated as the oldest, so it holds until that expires."""
    cdef Day* total = history.older.days
    cdef uint32_t i
    if total.day < horizon:
        start_day(total, INT32_MAX)
        for i in range(history.older.count):
            if day_at(history, i).day >= horizon:
                add_sums(total, day_at(history, i))
                total.day = min(total.day, day_at(history, i).day)
    return total


cdef (double, double) weigh_outages(History* history, const Calendar* calendar) noexcept:
    """Return the decayed failures and unanswered picks that `weigh` leaves out."""
    cdef double failures = 0, lost = 0, weight
    cdef uint32_t i
    for i in range(day_count(history)):
        if day_at(history, i).day >= calendar.horizon:
            weight = weight_of(calendar, calendar.today, day_at(history, i).day)
            failures += weight * (day_at(history, i).attempts - judged(day_at(history, i)))
            lost += weight * day_at(history, i).lost
    return failures, lost
