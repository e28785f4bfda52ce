# An id as text: a letter, and then some bytes and their checksum in URL-safe base64.
# The letter tells the kind of id, and keeps a command line from taking it for an option.

cdef const char* BASE64 = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
cdef bytes FROM_URL_SAFE = bytes.maketrans(b"-_", b"+/")
cdef char[4096][2] LETTER_PAIRS  # for each twelve bits


cdef void prepare_letter_pairs() noexcept:
    cdef int bits
    for bits in range(4096):
        LETTER_PAIRS[bits][0], LETTER_PAIRS[bits][1] = BASE64[bits >> 6], BASE64[bits & 63]


prepare_letter_pairs()


cdef inline size_t room_for_id(Output content) noexcept:
    """Return the bytes that `spell_id` may write, which are up to two more than it keeps."""
    return 1 + 4 * ((content.size + sizeof(uint32_t) + 2) // 3)


cdef size_t spell_id(unsigned char* at, char letter, Output content) except 0:
    """Write the id of `content`, which is left empty, and return its length."""
    cdef uint32_t bits = crc32_of(content.data, content.size, 0)
    content.put_raw(&bits, sizeof(uint32_t))
    memcpy(content.room_for(2), b"\0", 2)  # what the last group lacks
    cdef size_t size = content.size, i
    cdef const unsigned char* data = content.data
    at[0] = letter
    for i in range((size + 2) // 3):
        bits = data[3 * i] << 16 | data[3 * i + 1] << 8 | data[3 * i + 2]
        memcpy(at + 4 * i + 1, LETTER_PAIRS[bits >> 12], 2)
        memcpy(at + 4 * i + 3, LETTER_PAIRS[bits & 4095], 2)
    content.size = 0
    return 1 + (4 * size + 2) // 3


cdef int put_id(Output out, char letter, Output content) except -1:
    out.size += spell_id(out.room_for(room_for_id(content)), letter, content)
    return 0


cdef str id_from(char letter, Output content):
    cdef Output out = Output()
    put_id(out, letter, content)
    return out.data[:out.size].decode("ascii")


cdef Input content_of(str letter, str id):
    """Return what `id_from` was given, or raise ValueError if it didn't make this id."""
    cdef bytes raw = a2b_base64(id[1:].encode().translate(FROM_URL_SAFE) + b"==")
    cdef bytes content = raw[:max(len(raw) - <Py_ssize_t>sizeof(uint32_t), 0)]
    cdef uint32_t checksum = crc32_of(<const char*>content, len(content), 0)
    if not id.startswith(letter) or raw != content + (<char*>&checksum)[:sizeof(uint32_t)]:
        raise ValueError
    return Input(content)
