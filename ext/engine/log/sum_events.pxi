# The events that add to a day, or take from it: SUMS, VARIANT_SUMS and TAKE_BACK.

cdef int put_sums(
    EventWriter events, str agent, str task_type, const Day* sums, double last_updated, str label=None
) except -1:
    events.start(SUMS, agent, task_type, label)
    put_day(events, sums)
    return events.put_double(last_updated) if outcome_count(sums) else 0


cdef int apply_sums(EventReader reader, str agent, str task_type, str label) except -1:
    cdef Day sums
    read_day(reader, &sums)
    cdef double last_updated = reader.source.get_time() if outcome_count(&sums) else -INFINITY
    cdef int32_t pair = reader.ledger.pair_named(agent, task_type)
    return reader.ledger.add(pair, reader.ledger.statistics.variant(label), &sums, last_updated)


cdef int put_variant_sums(EventWriter events, str label, const Day* sums) except -1:
    events.start(VARIANT_SUMS, label)
    return put_day(events, sums)


cdef int apply_variant_sums(EventReader reader, str label) except -1:
    cdef Day sums
    read_day(reader, &sums)
    return reader.ledger.add_to_variant(reader.ledger.statistics.variant(label), &sums)


cdef int put_take_back(EventWriter events, str agent, str task_type, str label, const Day* sums) except -1:
    events.start(TAKE_BACK, agent, task_type, label)
    return put_day(events, sums)


cdef int apply_take_back(EventReader reader, str agent, str task_type, str label) except -1:
    cdef Day sums
    read_day(reader, &sums)
    cdef int32_t pair = reader.ledger.pair_named(agent, task_type)
    return reader.ledger.take_back(pair, reader.ledger.statistics.variant(label), &sums)
