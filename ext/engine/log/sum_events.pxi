# The events that add a whole day: SUMS and VARIANT_SUMS.

cdef int put_sums(
    EventWriter events, str agent, str task_type, const Day* sums, double last_updated
) except -1:
    events.start(SUMS, agent, task_type)
    put_day(events, sums)
    return events.put_double(last_updated) if sums.attempts else 0


cdef int apply_sums(EventReader reader, str agent, str task_type) except -1:
    cdef Day sums
    read_day(reader.source, &sums)
    cdef double last_updated = reader.source.get_time() if sums.attempts else -INFINITY
    return reader.ledger.add(reader.ledger.pair_named(agent, task_type), 0, &sums, last_updated)


cdef int put_variant_sums(EventWriter events, str label, const Day* sums) except -1:
    events.start(VARIANT_SUMS, label)
    return put_day(events, sums)


cdef int apply_variant_sums(EventReader reader, str label) except -1:
    cdef Day sums
    read_day(reader.source, &sums)
    return reader.ledger.add_to_variant(reader.ledger.statistics.variant(label), &sums)
