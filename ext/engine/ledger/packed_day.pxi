# A day's sums in as few bytes as they need: 6 for a few successes and failures, where the struct has 112.
#
# The struct is read as words of 64 bits. First come two bits for each, which say whether it takes 0, 1, 2 or
# 8 bytes, as a varint; then the words; then the length of it all, so that days can also be read from the end.

cdef enum:
    LONGEST_DAY = 5 + 16 * 8 + 1  # The widths have room for 16 words.


cdef uint32_t pack_day(const Day* sums, uint8_t* out) noexcept:
    """Write a day, and return its length."""
    cdef uint32_t widths = 0, length
    cdef uint64_t word
    cdef uint16_t short_word
    cdef size_t i
    for i in range(sizeof(Day) // 8):
        word = word_of(sums, i)
        widths |= <uint32_t>((word > 0) + (word > UINT8_MAX) + (word > UINT16_MAX)) << 2 * i
    length = <uint32_t>(write_varint(out, widths) - out)
    for i in range(sizeof(Day) // 8):
        word = word_of(sums, i)
        if word > UINT16_MAX:
            memcpy(out + length, &word, 8)
            length += 8
        elif word > UINT8_MAX:
            short_word = <uint16_t>word
            memcpy(out + length, &short_word, 2)
            length += 2
        elif word:
            out[length] = <uint8_t>word
            length += 1
    out[length] = <uint8_t>(length + 1)
    return length + 1


cdef inline uint64_t word_of(const Day* sums, size_t place) noexcept:
    cdef uint64_t word
    memcpy(&word, <const char*>sums + 8 * place, 8)
    return word


cdef inline uint32_t unpack_day(const uint8_t* packed, Day* out) noexcept:
    """Read a day, and return its length."""
    cdef uint32_t widths, length = unpack_widths(packed, &widths)
    cdef uint64_t word
    cdef char* into = <char*>out
    start_day(out, 0)
    while widths:
        length += unpack_word(packed + length, widths & 3, &word)
        memcpy(into, &word, 8)
        into, widths = into + 8, widths >> 2
    return length + 1


cdef inline int32_t packed_date(const uint8_t* packed) noexcept:
    """Read only which day it is, with which the struct begins."""
    cdef uint32_t widths, length = unpack_widths(packed, &widths)
    cdef uint64_t word
    cdef int32_t day
    unpack_word(packed + length, widths & 3, &word)
    memcpy(&day, &word, 4)
    return day


cdef inline uint32_t unpack_widths(const uint8_t* packed, uint32_t* widths) noexcept:
    cdef uint32_t length = 1
    widths[0] = packed[0] & 0x7F
    while packed[length - 1] & 0x80:
        widths[0] |= <uint32_t>(packed[length] & 0x7F) << 7 * length
        length += 1
    return length


cdef inline uint32_t unpack_word(const uint8_t* packed, uint32_t width, uint64_t* word) noexcept:
    cdef uint16_t short_word
    if width == 3:
        memcpy(word, packed, 8)
        return 8
    if width == 2:
        memcpy(&short_word, packed, 2)
        word[0] = short_word
    else:
        word[0] = packed[0] if width else 0
    return width
