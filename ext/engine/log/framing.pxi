# Batches: runs of events with a checksum and a number. A blob is a run of batches.

cdef enum:  # A writer numbers its two kinds of batch apart, as they reach its own ledger in another order.
    JOURNALLED
    WRITTEN_THROUGH


cdef bytes sealed(bytes events, uint64_t writer_id, int lane, uint64_t number, double time):
    """Return a batch: events with a checksum, and a number by which a second copy is recognised."""
    cdef Output head = Output(), frame = Output()  # `events` may be megabytes, so it is copied only once.
    head.put(writer_id)
    head.put(lane)
    head.put(number)
    head.put_double(time)
    head.put(len(events))
    frame.put(crc32(events, crc32(head.written())))
    frame.put(head.size + len(events))
    frame.put_raw(head.data, head.size)
    return frame.written() + events


cdef list unsealed(bytes blob):
    """Return a blob's batches, as the arguments of `sealed`. All are checked before any is applied."""
    cdef Input source = Input(blob), body
    cdef list batches = []
    while source.at < source.end:
        checksum = source.get()
        body = Input(source.get_bytes())
        if crc32(body.source) != checksum:
            damaged("a checksum is wrong")
        writer_id = body.get()
        lane = body.get(WRITTEN_THROUGH)
        number = body.get()
        time = body.get_time()
        batches.append((body.get_bytes(), writer_id, lane, number, time))
    return batches


cdef tuple unnumbered(bytes events):
    """Return a batch that is never taken for a second copy."""
    return events, 0, JOURNALLED, 0, 0
