# The events that change notes: NOTE, TALLY and ONCE.

cdef int put_note(EventWriter events, str topic, str key, bytes value) except -1:
    events.start(NOTE, topic, key)
    events.put(value is not None)
    return 0 if value is None else events.put_bytes(value)


cdef int apply_note(EventReader reader, str topic, str key) except -1:
    cdef dict notes = reader.ledger.notes.edit(topic)
    if reader.source.get(1):
        notes[key] = reader.source.get_bytes()
    else:
        notes.pop(key, None)
    return 0


cdef int put_tally(EventWriter events, str topic, str key, double change) except -1:
    events.start(TALLY, topic, key)
    return events.put_double(change)


cdef int apply_tally(EventReader reader, str topic, str key) except -1:
    cdef dict notes = reader.ledger.notes.edit(topic)
    before = notes.get(key, 0.0)
    if not isinstance(before, float):
        damaged("a note is used as a number")
    notes[key] = <double>before + reader.source.get_double(-DBL_MAX, DBL_MAX)
    return 0


cdef int put_once(EventWriter events, str topic, str key) except -1:
    return events.start(ONCE, topic, key)


cdef int apply_once(EventReader reader, str topic, str key) except -1:
    cdef dict notes = reader.ledger.notes.edit(topic)
    reader.was_first.append(key not in notes)
    if key in notes:
        reader.skip_rest()
    notes.setdefault(key, b"")
    return 0
