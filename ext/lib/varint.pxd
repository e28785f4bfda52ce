# Whole numbers in as few bytes as they need: seven bits in each, the lowest first.

from libc.stdint cimport uint64_t


cdef inline size_t varint_size(uint64_t number) noexcept nogil:
    cdef size_t size = 1
    while number >= 0x80:
        size, number = size + 1, number >> 7
    return size


cdef inline unsigned char* write_varint(unsigned char* at, uint64_t number) noexcept nogil:
    """Write up to 10 bytes, and return their end."""
    while number >= 0x80:
        at[0] = <unsigned char>(number | 0x80)
        at += 1
        number >>= 7
    at[0] = <unsigned char>number
    return at + 1
