# The events of picks and outcomes: WRITER, PICK, SETTLE, OBSERVE and IF_FIRST.

cdef inline int put_writer(EventWriter events, uint64_t writer_id, Writer state=None) except -1:
    """Say whose picks follow. A snapshot passes the writer's `state`, after its picks."""
    if state is None and events.has_writer and events.writer_id == writer_id:
        return 0
    events.has_writer, events.writer_id = True, writer_id
    events.put(WRITER)
    events.put(writer_id)
    events.put(state is not None)
    if state is not None:
        events.put(state.last_serial)
        events.put(state.last_batch[0])
        events.put(state.last_batch[1])
        events.put_double(state.last_active)
        events.put(len(state.settled_early))
        for serial in state.settled_early:
            events.put(serial)
    return 0


cdef int apply_writer(EventReader reader) except -1:
    cdef Input source = reader.source
    cdef Writer writer = reader.ledger.writer(source.get())
    reader.writer = writer
    if source.get(1):
        writer.last_serial = max(writer.last_serial, source.get())
        writer.last_batch[0] = source.get()
        writer.last_batch[1] = source.get()
        writer.last_active = max(writer.last_active, source.get_double(-INFINITY, LATEST))
        for _ in range(source.get()):
            writer.settled_early.add(source.get())
    return 0


cdef inline Writer current_writer(EventReader reader):
    if reader.writer is None:
        damaged("a pick has no writer")
    return reader.writer


cdef int put_pick(EventWriter events, Pick pick, uint16_t state) except -1:
    put_writer(events, pick.writer_id)
    events.start(PICK, pick.agent, pick.task_type, pick.label)
    events.put(pick.serial)
    events.put_double(pick.timestamp)
    return events.put(state)


cdef int apply_pick(EventReader reader, str agent, str task_type, str label) except -1:
    cdef Ledger ledger = reader.ledger
    cdef OpenPick entry
    entry.serial = reader.source.get()
    entry.time = reader.source.get_time()
    entry.state = <uint16_t>reader.source.get(UNANSWERED)
    if entry.serial > current_writer(reader).last_serial:
        entry.pair = ledger.pair_named(agent, task_type)
        entry.variant = ledger.statistics.variant(label)
        ledger.open_pick(reader.writer, entry)
        if reader.outbox is not None:
            reader.outbox.add_pick(pick_from(ledger, reader.writer, &entry, reader.outbox.store_id), False)
    return 0


cdef int put_settle(EventWriter events, Pick pick, const Outcome* outcome) except -1:
    put_writer(events, pick.writer_id)
    events.start(SETTLE, pick.agent, pick.task_type, pick.label)
    events.put(pick.serial)
    return put_outcome(events, outcome)


cdef int apply_settle(EventReader reader, str agent, str task_type, str label) except -1:
    cdef Outcome outcome
    cdef uint64_t serial = reader.source.get()
    read_outcome(reader.source, &outcome)
    cdef Writer writer = current_writer(reader)
    cdef OpenPick* entry = NULL if reader.outbox is None else writer.find(serial)
    # The event lacks the pick's own time, so an outcome that has overtaken its pick is told without it.
    cdef Pick pick = pick_from(reader.ledger, writer, entry, reader.outbox.store_id) if entry else None
    cdef bint is_first = reader.ledger.settle_serial(writer, serial, agent, task_type, label, &outcome)
    reader.saw_repeat |= not is_first
    reader.was_first.append(is_first)
    if is_first and reader.outbox is not None:
        reader.outbox.add_outcome(pick, agent, task_type, &outcome, False)
    return 0


cdef int put_observe(EventWriter events, str agent, str task_type, const Outcome* outcome) except -1:
    events.start(OBSERVE, agent, task_type)
    return put_outcome(events, outcome)


cdef int apply_observe(EventReader reader, str agent, str task_type) except -1:
    cdef Outcome outcome
    read_outcome(reader.source, &outcome)
    reader.ledger.add_outcome(reader.ledger.pair_named(agent, task_type), 0, &outcome)
    if reader.outbox is not None:
        reader.outbox.add_outcome(None, agent, task_type, &outcome, False)
    return 0


cdef int put_if_first(EventWriter events, EventWriter rest) except -1:
    """End the batch with `rest`, which is skipped if every settlement so far was a repeat."""
    events.put(IF_FIRST)
    return events.put_raw(rest.data, rest.size) if rest.size else 0


cdef int apply_if_first(EventReader reader) except -1:
    if True not in reader.was_first:
        reader.skip_rest()
    reader.names = [None]  # The rest was written apart, and numbers its own.
    return 0
