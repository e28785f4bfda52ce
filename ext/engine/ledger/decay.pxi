# Reads a history, decayed or not. A new day scales its sum, and seldom has to read its days.
#
# Equal histories give equal bits, however they came about.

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
    cdef Decayed running = Decayed(0, 0, 0, 0, 0), own
    cdef Day sums
    cdef uint32_t end
    while older.size and packed_date(packed_days(older)) < calendar.floor:
        end = unpack_day(packed_days(older), &sums)
        older.count, older.size = older.count - 1, older.size - end
        memmove(packed_days(older), packed_days(older) + end, older.size)
    if not older.size:
        free_older(history)
        return CACHED_EXPIRIES
    forget_sums(older)
    cdef uint32_t start = 0, k = older.count
    while start < older.size and packed_date(packed_days(older) + start) < calendar.horizon:
        start, k = start + unpack_day(packed_days(older) + start, &sums), k - 1
    if not k:
        older.anchor, older.sums[0], older.horizons[0] = INT32_MAX, running, history.newest.day
        return 0
    cdef int32_t last = packed_date(entry_before(older, older.size))
    older.anchor, end = min(last, calendar.today), older.size
    while k:
        end, k = end - unpack_day(entry_before(older, end), &sums), k - 1
        as_decayed(&sums, &own)
        add_decayed(&running, &own, weight_of(calendar, older.anchor, sums.day))
        if k < CACHED_EXPIRIES:
            (<Decayed*>older.sums)[k] = running
            older.horizons[k] = sums.day if older.anchor == last else calendar.horizon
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
        if older_size(history):
            add_sums(out, older_total(history, calendar.horizon))
        add_sums(out, &history.newest)


cdef const Day* older_total(History* history, int32_t horizon) noexcept:
    """Return the total of the older days. It is dated as the oldest, so it holds until that expires."""
    cdef Day* total = history.older.total
    cdef Day sums
    cdef uint32_t at = 0
    if total.day < horizon:
        start_day(total, INT32_MAX)
        while at < history.older.size and next_day(history, &at, &sums):
            if sums.day >= horizon:
                add_sums(total, &sums)
                total.day = min(total.day, sums.day)
    return total


cdef (double, double) weigh_outages(History* history, const Calendar* calendar) noexcept:
    """Return the decayed failures and unanswered picks that `weigh` leaves out."""
    cdef double failures = 0, lost = 0, weight
    cdef Day sums
    cdef uint32_t at = 0
    while next_day(history, &at, &sums):
        if sums.day >= calendar.horizon:
            weight = weight_of(calendar, calendar.today, sums.day)
            failures += weight * (sums.attempts - judged(&sums))
            lost += weight * sums.lost
    return failures, lost
