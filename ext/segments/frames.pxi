# A frame's bytes, and what to make of bytes that are no frame. Nothing here does I/O.
#
#   frame = magic, length, CRC of the payload, salted CRC of those three, payload, last byte

cdef enum:
    HEAD_SIZE = 16
    FRAMING = 17            # the head and the last byte
    MAGIC_SIZE = 4
    LAST_BYTE = 0x6E        # Not in the magic, so the next frame can't complete a torn one.
    MOST_PAYLOAD = 1 << 30
    SEAL_LENGTH = 0x7FFFFFFF  # in place of a length
    ZEROS_OF_A_HOLE = 64    # more than events have in a row, and less than a sector

cdef const uint8_t* MAGIC = b"\xf7\xd9\xc5\xb3"  # in no UTF-8 text


cdef struct Parser:
    uint8_t* data    # The payloads are gathered at its start, over what has been parsed.
    size_t size
    size_t at        # where the next frame should start
    size_t gathered
    uint32_t salt
    bint is_sealed


cdef inline uint32_t word_at(const uint8_t* at) noexcept nogil:
    return at[0] | <uint32_t>at[1] << 8 | <uint32_t>at[2] << 16 | <uint32_t>at[3] << 24


cdef inline void put_word(uint8_t* at, uint32_t word) noexcept nogil:
    cdef int k
    for k in range(4):
        at[k] = <uint8_t>(word >> 8 * k)


cdef inline void put_frame(
    uint8_t* frame, const char* payload, size_t size, bint is_seal, uint32_t salt
) noexcept nogil:
    memcpy(frame, MAGIC, MAGIC_SIZE)
    put_word(frame + 4, <uint32_t>SEAL_LENGTH if is_seal else <uint32_t>size)
    put_word(frame + 8, crc32_of(payload, size, 0))
    put_word(frame + 12, crc32_of(frame, 12, salt))
    memcpy(frame + HEAD_SIZE, payload, size)
    frame[HEAD_SIZE + size] = LAST_BYTE


cdef inline size_t claimed_size(const uint8_t* at, size_t room, uint32_t salt) noexcept nogil:
    """Return the size of the frame whose head is here, or 0 if there is no sound head."""
    if room < HEAD_SIZE or memcmp(at, MAGIC, MAGIC_SIZE) or word_at(at + 12) != crc32_of(at, 12, salt):
        return 0
    cdef size_t length = word_at(at + 4)
    if length == SEAL_LENGTH:
        return FRAMING
    return length + FRAMING if length <= MOST_PAYLOAD else 0


cdef void gather_frames(Parser* parser) noexcept nogil:
    """Gather payloads up to a seal, the end, or bytes that are no frame."""
    cdef const uint8_t* frame
    cdef size_t size
    while not parser.is_sealed:
        frame = parser.data + parser.at
        size = claimed_size(frame, parser.size - parser.at, parser.salt)
        if not 0 < size <= parser.size - parser.at or frame[size - 1] != LAST_BYTE:
            return
        if crc32_of(frame + HEAD_SIZE, size - FRAMING, 0) != word_at(frame + 8):
            return
        parser.is_sealed = word_at(frame + 4) == SEAL_LENGTH
        memmove(parser.data + parser.gathered, frame + HEAD_SIZE, size - FRAMING)
        parser.gathered += size - FRAMING
        parser.at += size


cdef size_t next_head(const Parser* parser) noexcept nogil:
    """Return where the first sound head after the parser's place is, or else the end."""
    cdef size_t at
    for at in range(parser.at + 1, parser.size):
        if parser.data[at] == MAGIC[0] and claimed_size(parser.data + at, parser.size - at, parser.salt):
            return at
    return parser.size


cdef bint is_torn(const uint8_t* gap, size_t size, uint32_t salt) noexcept nogil:
    """Return whether the bytes are proper prefixes of frames, as writers leave that die or find no room."""
    cdef size_t claimed = claimed_size(gap, size, salt), at = 0, matched
    cdef size_t reach = claimed - 1 if claimed else 0  # A prefix may end anywhere up to here.
    while at <= reach < size:
        matched = 0
        while matched < MAGIC_SIZE and at + matched < size and gap[at + matched] == MAGIC[matched]:
            matched += 1
        if matched == MAGIC_SIZE:
            matched = HEAD_SIZE - 1
        reach = max(reach, at + matched)
        at += 1
    return reach >= size


cdef bint is_zeroed(const uint8_t* gap, size_t size) noexcept nogil:
    """Return whether the bytes have zeros that a power cut can leave, and a flipped bit can't."""
    cdef size_t at, run = 0
    for at in range(size):
        run = 0 if gap[at] else run + 1
        if run == ZEROS_OF_A_HOLE:
            return True
    return run > 0 or gap[0] == 0
