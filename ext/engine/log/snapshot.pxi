# A ledger as the shortest list of events that rebuilds it. What has expired is left out.

def compact_log(blobs, config, meanwhile=yield_gil):
    """Return the snapshot that replaces these blobs: an older snapshot, and the log after it.

    It reads no clock, and counts only the days on which something happened. So a process whose
    clock is years ahead costs the others one day of history, not all of it. `meanwhile` is called
    every few milliseconds.
    """
    cdef Ledger ledger = read_into(Ledger(config), blobs, meanwhile)
    cdef list days = active_days(ledger)
    cdef double oldest
    if len(days) > SETTLE_DAYS + 1:
        oldest = days[SETTLE_DAYS + 1] * 86400.0
        ledger.pick_timeout = 0
        ledger.time_out(oldest)
        ledger.forget_picks(oldest)
    if len(days) > ledger.retention_days:
        ledger.calendar.horizon = days[ledger.retention_days]
    return sealed(snapshot(ledger, meanwhile), 0, JOURNALLED, 0, 0)


cdef list active_days(Ledger ledger):
    """Return the days on which something happened, newest first."""
    cdef TaskType task_type
    cdef Writer writer
    cdef size_t i
    cdef set days = set()
    for task_type in ledger.statistics.task_types:
        for i in range(day_count(&task_type.history)):
            days.add(day_at(&task_type.history, i).day)
    for writer in ledger.writers.values():
        if writer.last_active >= EARLIEST:
            days.add(day_of(writer.last_active))
        for i in range(writer.count):
            days.add(day_of(writer.picks[i].time))
    return sorted(days, reverse=True)


cdef bytes snapshot(Ledger ledger, meanwhile):
    cdef EventWriter events = EventWriter()
    cdef size_t i
    for i in range(ledger.pool.count):
        write_agent(ledger, <int32_t>i, events)
        if meanwhile is not None and i % STEPS_AT_ONCE == 0:
            meanwhile()
    write_turns(ledger, events)
    for i in range(ledger.statistics.count):
        write_pair(ledger, <int32_t>i, events)
        if meanwhile is not None and i % (STEPS_AT_ONCE // 16) == 0:  # A pair has many days.
            meanwhile()
    write_variants(ledger, events)
    write_picks(ledger, events)
    write_drift(ledger, events)
    for topic, notes in ledger.notes.topics.items():
        for key, value in (<dict>notes).items():
            if isinstance(value, float):
                put_tally(events, topic, key, value)
            else:
                put_note(events, topic, key, value)
    return events.written()


cdef int write_agent(Ledger ledger, int32_t agent, EventWriter events) except -1:
    cdef Pool pool = ledger.pool
    if is_worth_keeping(ledger, agent):
        name = pool.names[agent]
        put_member(events, name, pool.agents[agent].flags & (PRESENT | SUPPLIED))
        if name in pool.pauses:
            put_pause(events, name, pool.pauses[name][0], pool.pauses[name][1])
    return 0


cdef int write_turns(Ledger ledger, EventWriter events) except -1:
    cdef Pool pool = ledger.pool
    cdef TaskType task_type
    cdef size_t before
    for task_type in ledger.statistics.task_types:
        # If the agent whose turn it was has left, the one before it marks the same place.
        before = pool.members().count_below(task_type.last_turn + 1)
        if before and day_of(task_type.last_turn_at) >= ledger.calendar.horizon:
            agent = pool.names[pool.members().items[before - 1]]
            put_turn(events, agent, task_type.name, task_type.last_turn_at)
    return 0


cdef int write_pair(Ledger ledger, int32_t index, EventWriter events) except -1:
    cdef Pair* pair = ledger.statistics.pairs + index
    cdef str agent = ledger.pool.names[pair.agent], task_type = ledger.statistics.type_of(index).name
    cdef uint32_t i
    for i in range(day_count(&pair.history)):
        if is_kept(ledger, day_at(&pair.history, i)):
            put_sums(events, agent, task_type, day_at(&pair.history, i), pair.last_updated)
    return 0


cdef int write_variants(Ledger ledger, EventWriter events) except -1:
    cdef Totals variant
    cdef Day* sums
    cdef uint32_t i
    for variant in ledger.statistics.variants_by_name.values():
        for i in range(day_count(&variant.history)):
            sums = day_at(&variant.history, i)
            if is_kept(ledger, sums):
                put_variant_sums(events, variant.name, sums)
    return 0


cdef int write_picks(Ledger ledger, EventWriter events) except -1:
    cdef Writer writer
    cdef size_t i
    for writer in ledger.writers.values():
        for i in range(writer.count):
            if writer.picks[i].state != SETTLED:
                put_pick(events, pick_from(ledger, writer, writer.picks + i, 0), writer.picks[i].state)
        put_writer(events, writer.id, writer)
    return 0


cdef int write_drift(Ledger ledger, EventWriter events) except -1:
    """Write the drift tests into a snapshot. Marks come before all runs, since a mark ends its agent's."""
    cdef Cusum cusum
    tested = [
        (ledger.pool.names[ledger.statistics.pairs[pair].agent], ledger.statistics.type_of(pair).name, cusum)
        for pair, cusum in enumerate(ledger.drift.cusums)
        if cusum is not None and is_active(ledger, pair)
    ]
    for agent, task_type, cusum in tested:
        if cusum.stamp is not None:
            put_mark(events, agent, task_type, cusum.stamp, cusum.rate_after, kept_days(ledger, &cusum.aside))
    for agent, task_type, cusum in tested:
        put_runs(events, agent, task_type, cusum)
    for key, change in ledger.drift.changes.items():
        if day_of(change[0]) >= ledger.calendar.horizon:
            put_change(events, key, change)
    return 0
