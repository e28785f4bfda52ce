# From a drift alarm to the events that record a change.

cdef double UNCHANGED_SHARE = 0.5  # a type that speaks this much against a general change is left out


cdef tuple confirm_alarm(Ledger ledger, int32_t pair, double now, EventWriter events):
    """Write the change that an alarm stands for and return its fields, or None if it has passed."""
    cdef Drift drift = ledger.drift
    cdef Cusum cusum = drift.cusum(pair)
    cdef double alarm
    cdef int way
    for way in range(2):
        alarm = ALARM if way == FALL else rise_alarm(drift.is_fallen(pair))
        if cusum.agent.ratios[way] >= alarm:
            pairs = changed_together(ledger, ledger.statistics.pairs[pair].agent, way, alarm)
            if pairs:
                return write_change(ledger, pairs, way, now, events)
        if cusum.runs[way].ratio >= alarm:
            return write_change(ledger, [pair], way, now, events)
    return None


cdef list changed_together(Ledger ledger, int32_t agent, int way, double alarm):
    """Return the pairs that a change of the whole agent takes in; none if one task type accounts for it."""
    cdef int32_t pair = ledger.pool.agents[agent].first_pair
    cdef AgentCusum whole = ledger.drift.agent_cusums[ledger.pool.names[agent]]
    cdef list pairs = []
    cdef double share
    cdef Day own
    while pair != NOBODY:
        add_up(&ledger.statistics.pairs[pair].history, &ledger.calendar, &own)
        if judged(&own):
            share = ledger.drift.cusum(pair).share(way)
            if whole.ratios[way] < share * sqrt(alarm):
                return []
            if share > UNCHANGED_SHARE:
                pairs.append(pair)
        pair = ledger.statistics.pairs[pair].sibling
    return pairs


cdef tuple write_change(Ledger ledger, list pairs, int way, double now, EventWriter events):
    cdef str agent = ledger.pool.names[ledger.statistics.pairs[<int32_t>pairs[0]].agent]
    cdef Day before, after  # since the last mark, and in the run
    cdef Cusum cusum
    cdef Day own, old
    start_day(&before, 0)
    start_day(&after, 0)
    marks = []
    for pair in pairs:
        cusum = ledger.drift.cusum(pair)
        days = days_before(ledger, pair, cusum.runs + way)
        attempts = sum([day["attempts"] - day["outages"] - day["excused"] for day in days])
        successes = sum([day["successes"] for day in days])
        add_up(&ledger.statistics.pairs[pair].history, &ledger.calendar, &own)
        add_up(&cusum.mark.aside, &ledger.calendar, &old)
        before.attempts += attempts - judged(&old)
        before.successes += successes - old.successes
        after.attempts += judged(&own) - attempts
        after.successes += own.successes - successes
        time, number = (now, 0) if cusum.mark is UNMARKED else cusum.mark.stamp[:2]
        stamp = (max(time, now), number + 1, attempts, successes)
        marks.append((ledger.statistics.type_of(pair).name, stamp, days))
    marks.sort()
    cdef double rate_after = bounded((after.successes + 1.0) / (max(after.attempts, 0) + 2), 0, 1)
    for task_type, stamp, days in marks:
        put_mark(events, agent, task_type, stamp, rate_after, days)
    change = (now, tuple([mark[0] for mark in marks]), rate_of(&before), rate_of(&after))
    put_change(events, (agent, marks[0][0], marks[0][1][1]), change)
    return (agent, *change)


cdef list days_before(Ledger ledger, int32_t pair, const Run* run):
    """Return a pair's days less the outcomes of its run. Unanswered picks go too, as they are old news."""
    cdef list days = kept_days(ledger, &ledger.statistics.pairs[pair].history)
    cdef Day sums
    cdef Py_ssize_t i
    for i in range(len(days) if run.ratio > 1 else 0):
        sums = days[i]
        if sums.day >= run.start.day:
            day, unanswered, lost = sums.day, sums.unanswered, sums.lost
            start_day(&sums, day)
            if day == run.start.day:
                sums = run.start
            sums.unanswered, sums.lost = unanswered, lost
            days[i] = sums
    return days


cdef inline double rate_of(const Day* sums) noexcept:
    return bounded(<double>sums.successes / max(sums.attempts, 1), 0, 1)
