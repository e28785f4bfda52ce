# The events of drift detection: MARK, CHANGE and RUNS.

cdef int put_mark(
    EventWriter events, str agent, str task_type, tuple stamp, double rate_after, list days
) except -1:
    cdef Day sums
    events.start(MARK, agent, task_type)
    events.put_double(stamp[0])
    for count in stamp[1:]:
        events.put(count)
    events.put_double(rate_after)
    events.put(len(days))
    for sums in days:
        put_day(events, &sums)
    return 0


cdef int apply_mark(EventReader reader, str agent, str task_type) except -1:
    cdef Input source = reader.source
    cdef Ledger ledger = reader.ledger
    cdef int32_t pair = ledger.pair_named(agent, task_type)
    cdef Day sums
    stamp = (source.get_time(), source.get(UINT32_MAX), source.get(), source.get())
    cdef bint is_latest = ledger.drift.mark(pair, stamp, source.get_double(0, 1))
    for _ in range(source.get()):
        read_day(reader, &sums)
        if is_latest and sums.day >= ledger.calendar.horizon:
            add_day(&ledger.drift.cusum(pair).mark.aside, &sums, &ledger.calendar)
    return ledger.touch(pair)


cdef int put_change(EventWriter events, tuple key, tuple change) except -1:
    agent, first_type, number = key
    time, task_types, before, after = change
    numbers = [events.number_of(name) for name in task_types]
    events.start(CHANGE, agent, first_type)
    events.put(number)
    events.put_double(time)
    events.put(len(numbers))
    for number in numbers:
        events.put(number)
    events.put_double(before)
    return events.put_double(after)


cdef int apply_change(EventReader reader, str agent, str first_type) except -1:
    """Record a change. Two processes that notice the same one give it the same key."""
    cdef Input source = reader.source
    cdef dict changes = reader.ledger.drift.changes
    key, time = (agent, first_type, source.get()), source.get_time()
    task_types = tuple([reader.read_name() for _ in range(source.get())])
    if None in task_types:
        damaged("a name is missing")
    change = (time, task_types, source.get_double(0, 1), source.get_double(0, 1))
    changes[key] = max(change, changes.get(key, change))
    return 0


cdef int put_runs(EventWriter events, str agent, str task_type, Cusum cusum) except -1:
    cdef int way
    events.start(RUNS, agent, task_type)
    for way in range(2):
        events.put_double(cusum.agent.ratios[way])
        events.put_double(cusum.share(way))
        events.put_double(cusum.runs[way].ratio)
        if cusum.runs[way].ratio > 1:
            put_day(events, &cusum.runs[way].start)
    return 0


cdef int apply_runs(EventReader reader, str agent, str task_type) except -1:
    cdef Input source = reader.source
    cdef int32_t pair = reader.ledger.pair_named(agent, task_type)
    cdef Cusum cusum = reader.ledger.drift.cusum(pair)
    cdef Run* run
    cdef int way
    for way in range(2):
        run = cusum.runs + way
        cusum.agent.ratios[way] = source.get_double(1, DBL_MAX)
        run.share, run.serial = source.get_double(0, DBL_MAX), cusum.agent.serials[way]
        run.ratio = source.get_double(1, DBL_MAX)
        if run.ratio > 1:
            read_day(reader, &run.start)
        if reader.ledger.drift.is_on and max(run.ratio, cusum.agent.ratios[way]) >= RECOVERY_ALARM:
            reader.ledger.drift.sound_alarm(pair)
    return 0
