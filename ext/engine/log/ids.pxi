# An id as text: a letter, and then some bytes and their checksum in URL-safe base64.
# The letter tells the kind of id, and keeps a command line from taking it for an option.

cdef const char* BASE64 = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
cdef bytes FROM_URL_SAFE = bytes.maketrans(b"-_", b"+/")


cdef int put_id(Output out, char letter, Output content) except -1:
    """Write the id of `content`, which is left empty."""
    cdef uint32_t bits = crc32_of(content.data, content.size, 0)
    content.put_raw(&bits, sizeof(uint32_t))
    memset(content.room_for(2), 0, 2)
    cdef size_t length = 1 + (4 * content.size + 2) // 3, i
    cdef unsigned char* at = out.room_for(length + 3)
    cdef const unsigned char* data = content.data
    at[0] = letter
    for i in range((content.size + 2) // 3):
        bits = data[3 * i] << 16 | data[3 * i + 1] << 8 | data[3 * i + 2]
        at[4 * i + 1], at[4 * i + 2] = BASE64[bits >> 18], BASE64[bits >> 12 & 63]
        at[4 * i + 3], at[4 * i + 4] = BASE64[bits >> 6 & 63], BASE64[bits & 63]
    out.size += length
    content.size = 0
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
