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


cdef enum:
    CHECKSUM_WIDTH = 5  # It comes first, when its own width is not yet known, so it is given the widest.


cdef bytes batch_of(const unsigned char* events, size_t size, BatchHead head):
    cdef size_t lane = LANES * (head.format - 1) + head.lane
    cdef size_t length = (
        varint_size(head.writer_id) + varint_size(lane) + varint_size(head.number) + sizeof(double)
        + varint_size(size) + size
    )
    cdef bytes batch = PyBytes_FromStringAndSize(NULL, CHECKSUM_WIDTH + varint_size(length) + length)
    cdef unsigned char* start = batch
    cdef unsigned char* body = write_varint(start + CHECKSUM_WIDTH, length)
    cdef unsigned char* at = write_varint(write_varint(write_varint(body, head.writer_id), lane), head.number)
    memcpy(at, &head.time, sizeof(double))
    at = write_varint(at + sizeof(double), size)
    if size:
        memcpy(at, events, size)
    cdef uint32_t checksum = crc32_of(body, length, 0)
    cdef int i
    for i in range(CHECKSUM_WIDTH):
        start[i] = (checksum >> 7 * i & 0x7F) | (0x80 if i < CHECKSUM_WIDTH - 1 else 0)
    return batch


cdef int put_batch(Output out, const unsigned char* events, size_t size, BatchHead head) except -1:
    cdef bytes batch = batch_of(events, size, head)
    return out.put_raw(<const char*>batch, len(batch))


cdef bytes sealed(bytes events, uint64_t writer_id, int lane, uint64_t number, double time):
    """Return these events as a batch."""
    return batch_of(events, len(events), BatchHead(writer_id, FORMAT, lane, number, time))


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
