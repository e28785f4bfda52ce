# SplitMix64 (Steele, Lea and Flood, 2014). The same seed gives the same numbers on every platform.

from libc.stdint cimport uint64_t


cdef inline uint64_t mixed(uint64_t bits) noexcept nogil:
    """Scramble the bits, so that close inputs give unrelated outputs."""
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL
    return bits ^ (bits >> 31)


cdef inline uint64_t next_u64(uint64_t* state) noexcept nogil:
    state[0] += 0x9E3779B97F4A7C15ULL
    return mixed(state[0])
