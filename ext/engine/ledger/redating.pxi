# Undoes what a clock that was wrongly far ahead has done to a ledger.

cdef list active_days(Ledger ledger):
    """Return the days on which something happened, newest first."""
    cdef TaskType task_type
    cdef Writer writer
    cdef Day sums
    cdef uint32_t at
    cdef size_t i
    cdef set days = set()
    for task_type in ledger.statistics.task_types:
        at = 0
        while next_day(&task_type.history, &at, &sums):
            days.add(sums.day)
    for writer in ledger.writers.values():
        if writer.last_active >= EARLIEST:
            days.add(day_of(writer.last_active))
        for i in range(writer.count):
            days.add(day_of(writer.picks[i].time))
    return sorted(days, reverse=True)


cdef bint is_outlier(Ledger ledger, double now) except -1:
    """Return whether what lies ahead of `now` is nothing, or else one day with some history before it.

    Otherwise it is more likely `now` that is wrong.
    """
    cdef list days = active_days(ledger)
    cdef Py_ssize_t ahead = len([day for day in days if day > day_of(now)])
    return ahead == 0 or ahead == 1 < len(days)


cdef int redate(Ledger ledger, double now) except -1:
    """Move all that is dated after `now`, by more than clocks may differ, to `now`."""
    cdef double latest = now + MAX_CLOCK_SKEW
    cdef Totals totals
    cdef TaskType task_type
    cdef Cusum cusum
    cdef Pair* pair
    cdef size_t i
    if ledger.now > now:
        ledger.now = now
        ledger.calendar.today, ledger.calendar.horizon = day_of(now), day_of(now) - ledger.retention_days
        ledger.calendar.floor = min(ledger.calendar.floor, ledger.calendar.horizon)
    redate_picks(ledger, now)
    ledger.account.redate(now)
    for i in range(ledger.statistics.count):
        pair = ledger.statistics.pairs + i
        redate_days(&pair.history, now, &ledger.calendar)
        pair.last_updated = not_after(pair.last_updated, now)
        ledger.note_answers(<int32_t>i, 0, -INFINITY)
    for totals in [*ledger.statistics.task_types, *ledger.statistics.variants[1:]]:
        redate_days(&totals.history, now, &ledger.calendar)
    for task_type in ledger.statistics.task_types:
        task_type.last_turn_at = not_after(task_type.last_turn_at, now)
        task_type.slowest = min(task_type.slowest, ledger.pick_timeout)
    for cusum in ledger.drift.cusums:
        if cusum is not None:
            redate_days(&cusum.mark.aside, now, &ledger.calendar)
            for i in range(2):
                cusum.runs[i].start.day = min(cusum.runs[i].start.day, day_of(latest))
    for key, change in ledger.drift.changes.items():
        ledger.drift.changes[key] = (not_after(change[0], now), *change[1:])
    for trouble in ledger.troubles.by_name.values():
        redate_health(&(<Trouble>trouble).health, now)
    for name, (stamp, until) in ledger.pool.pauses.items():
        if latest < stamp <= until < INFINITY:  # When it truly began is unknown, so it is taken to be over.
            until = -INFINITY
            ledger.pool.pauses[name] = stamp, until
        ledger.block(name, PAUSE_GATE, until)
    for i in range(0 if ledger.rows is None else ledger.rows.count):
        ledger.rows.items[i].outcome.time = not_after(ledger.rows.items[i].outcome.time, now)
    ledger.latest, ledger.due = min(ledger.latest, now), -INFINITY
    ledger.revision += 1
    ledger.pool.lists_version += 1  # which has each index rebuilt
    return 0


cdef inline double not_after(double time, double now) noexcept:
    return now if time > now + MAX_CLOCK_SKEW else time


cdef void redate_health(Health* health, double now) noexcept:
    health.opened_at, health.closed_at = not_after(health.opened_at, now), not_after(health.closed_at, now)
    health.gap_from, health.limited_until = not_after(health.gap_from, now), min(health.limited_until, now)
    health.slowest = 0


cdef int redate_days(History* history, double now, const Calendar* calendar) except -1:
    cdef Day moved
    while history.newest.day > day_of(now + MAX_CLOCK_SKEW):
        moved = history.newest
        moved.day = day_of(now)
        drop_newest(history)
        add_day(history, &moved, calendar)
    if history.older != NULL:
        forget_sums(history.older)
    return 0


cdef int redate_picks(Ledger ledger, double now) except -1:
    """Move the picks, and put those back in flight that timed out too soon."""
    cdef Writer writer
    cdef OpenPick* pick
    cdef size_t i
    ledger.awaited = []
    for writer in ledger.writers.values():
        writer.last_active, writer.overdue, writer.is_awaited = not_after(writer.last_active, now), 0, False
        for i in range(writer.count):
            pick = writer.picks + i
            if pick.state == UNANSWERED and now <= pick.time + ledger.pick_timeout:
                ledger.count_unanswered(pick, -1)
                ledger.count_in_flight(pick.pair, 1)
                ledger.account.reserve(pick)
                pick.state = IN_FLIGHT
            pick.time = not_after(pick.time, now)
            if pick.state == IN_FLIGHT and not writer.is_awaited:
                ledger.await_writer(writer, pick.time)
    return 0
