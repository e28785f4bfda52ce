# Batches: runs of events with a checksum and a number. A blob is a run of batches.

cdef enum:  # A writer numbers its two kinds of batch apart, as they reach its own ledger in another order.
    JOURNALLED
    WRITTEN_THROUGH
    LANES

cdef enum:
    LONG_CHECK = 1 << 20  # bytes between two releases of the GIL, each of which can cost a wait of 5 ms


cdef struct BatchHead:
    uint64_t writer_id
    uint64_t format
    int lane
    uint64_t number  # by which a second copy is recognised; 0 is never taken for one
    double time


cdef int put_batch(Output out, const unsigned char* events, size_t size, BatchHead head) except -1:
    cdef size_t lane = LANES * (head.format - 1) + head.lane
    cdef size_t length = (
        varint_size(head.writer_id) + varint_size(lane) + varint_size(head.number) + sizeof(double)
        + varint_size(size) + size
    )
    # The checksum comes first, and its width is not yet known, so it is given the widest.
    cdef size_t start = out.size
    out.room_for(5 + 10 + length + 10)
    out.size += 5
    out.put(length)
    out.put(head.writer_id)
    out.put(lane)
    out.put(head.number)
    out.put_double(head.time)
    out.put(size)
    if size:
        out.put_raw(events, size)
    cdef uint32_t checksum = crc32_of(out.data + out.size - length, length, 0)
    cdef int i
    for i in range(5):
        out.data[start + i] = (checksum >> 7 * i & 0x7F) | (0x80 if i < 4 else 0)
    return 0


cdef bytes sealed(bytes events, uint64_t writer_id, int lane, uint64_t number, double time):
    """Return these events as a batch."""
    cdef Output out = Output()
    put_batch(out, events, len(events), BatchHead(writer_id, FORMAT, lane, number, time))
    return out.written()


cdef inline int read_head(Input source, BatchHead* head) except -1:
    """Read a batch up to its events, to which `source` is then narrowed."""
    source.get()
    source.narrow()
    head.writer_id = source.get()
    cdef uint64_t lane = source.get()
    head.format, head.lane = lane // LANES + 1, lane % LANES
    if head.format > FORMAT:
        raise StoreError(
            f"its log has format {head.format}, and this draftpick reads {FORMAT}; upgrade draftpick"
        )
    head.number = source.get()
    head.time = source.get_time()
    return source.narrow()


cdef int check_blob(bytes blob) except -1:
    """Check every batch's checksum, so that none is applied if one is wrong. It may let go of the GIL."""
    cdef Input source = Input(blob)
    cdef const unsigned char* body
    cdef uint64_t checksum, size
    cdef uint32_t found
    cdef size_t unreleased = 0
    while source.at < source.end:
        checksum, size = source.get(), source.get()
        body = source.get_raw(size)
        unreleased += size + 1
        if unreleased < LONG_CHECK:
            found = crc32_of(body, size, 0)
        else:
            unreleased = 0
            with nogil:
                found = crc32_of(body, size, 0)
        if found != checksum:
            damaged("a checksum is wrong")
    return 0
