# What the other parts stand on: the C kernels, memory and hashing.

cdef extern from "tables/kernels.h" nogil:
    ctypedef struct ScoreInputs:
        const double* attempts
        const double* unanswered
        const double* in_flight
        const double* decayed_attempts
        const double* decayed_successes
        const double* decayed_unanswered
        const double* decayed_shortfall
        const double* discounted_attempts
        const double* discounted_successes
        const double* bonus
        const double* penalty
        double quality_weight
        double neutral_prior
        double minimum_attempts

    ctypedef struct Kernels:
        void (*widen)(char, const void*, int64_t, int64_t, double*) noexcept nogil
        void (*divide)(double*, double, int64_t) noexcept nogil
        void (*fill_nulls)(double*, const uint8_t*, int64_t, const double*, int64_t) noexcept nogil
        bint (*all_within)(const double*, double, int64_t, const void*) noexcept nogil
        bint (*none_above)(const double*, const double*, double, int64_t) noexcept nogil
        double (*sum)(const double*, int64_t) noexcept nogil
        uint64_t (*sum_counts)(const uint64_t*, int64_t) noexcept nogil
        void (*score)(const ScoreInputs*, int64_t, double*) noexcept nogil
        bint (*score_counts)(
            const uint64_t*, const uint64_t*, uint64_t, double, double, int64_t, double*
        ) noexcept nogil

    const Kernels* kernels_named(const char* name)
    uint64_t bits_at(const uint8_t* bitmap, int64_t start, int64_t count)


cdef extern from "tables/memory.h" nogil:
    enum:
        CACHE_LINE, HUGE_PAGE

    void prefetch(const void* address)
    const void* past(const void* start, size_t size)
    void* align_up(void* address, size_t alignment)


cpdef enum:
    BLOCK = 2048  # rows handled together: their columns stay in the near caches, yet are read in long runs

cdef enum:
    STRIDE = BLOCK + 24  # blocks of doubles that lay a power of two apart would evict each other

cdef double MAX_MEASURE = limits.MAX_MEASURE
cdef int64_t MAX_NAME_LENGTH = limits.MAX_NAME_LENGTH

# Python's own hash is salted for each process, so names can't be chosen to collide.
cdef uint64_t SALT = <uint64_t><int64_t>hash(__name__)

# Blocks start on a cache line, or every wide load would straddle two.
cdef double[2 * BLOCK + 8] CONSTANTS
cdef double* ZEROS = <double*>align_up(CONSTANTS, CACHE_LINE)
cdef double* UNKNOWNS = ZEROS + BLOCK
fill(UNKNOWNS, NAN)


def instruction_sets():
    """Return those that this processor can run, best first."""
    return [name for name in ("avx512", "avx2", "baseline") if kernels_named(name.encode())]


cdef const Kernels* kernels_for(str instruction_set) except NULL:
    cdef const Kernels* kernels = kernels_named(instruction_set.encode())
    if not kernels:
        raise ValueError(f"this processor can't run {instruction_set}")
    return kernels


cdef inline void fill(double* block, double value) noexcept nogil:
    cdef int64_t i
    for i in range(BLOCK):
        block[i] = value


cdef inline uint64_t mix(uint64_t state, uint64_t word) noexcept nogil:
    # The high bits of a product depend on all of its input, so tables are indexed by those.
    return ((state ^ (state >> 29)) ^ word) * 0x9E3779B97F4A7C15ULL


cdef void* zeroed(size_t count, size_t size) except NULL nogil:
    cdef void* memory = calloc(count or 1, size)
    if not memory:
        with gil:
            raise MemoryError
    prefer_huge_pages(memory, count * size)
    return memory


cdef void* resized(void* memory, size_t count, size_t size) except NULL nogil:
    # On failure `memory` stays whole, for its owner to free.
    memory = realloc(memory, count * size) if count <= <size_t>-1 // size else NULL
    if not memory:
        with gil:
            raise MemoryError
    return memory
