# Growable C arrays.

from cpython.mem cimport PyMem_RawMalloc, PyMem_RawRealloc
from libc.string cimport memset


cdef extern from *:
    """
    #ifdef __linux__
    #include <stdint.h>
    #include <sys/mman.h>
    #include <unistd.h>
    #endif

    /* Whole pages, since a mapping that is advised in part is split, and can then grow only by a copy. */
    static inline void prefer_huge_pages(void *start, size_t size) {
    #ifdef MADV_HUGEPAGE
        size_t before = (uintptr_t)start % (size_t)sysconf(_SC_PAGESIZE);
        if (size >= 4 << 20) madvise((void *)((uintptr_t)start - before), before + size, MADV_HUGEPAGE);
    #else
        (void)start, (void)size;
    #endif
    }
    """
    # An array that is reached at random spends less time on page tables when its pages are large.
    void prefer_huge_pages(void* start, size_t size) nogil


cdef inline void* allocated(void* memory) except NULL:
    if memory == NULL:
        raise MemoryError
    return memory


cdef inline void* zeroed(size_t count, size_t item_size) except NULL:
    return memset(allocated(PyMem_RawMalloc(count * item_size)), 0, count * item_size)


cdef inline void* grown(void* items, size_t* capacity, size_t needed, size_t item_size) except NULL:
    return items if needed <= capacity[0] else enlarged(items, capacity, needed, item_size)


cdef inline void* enlarged(void* items, size_t* capacity, size_t needed, size_t item_size) except NULL:
    # A quarter to spare, not double: the slack counts toward the memory of each pair.
    needed += needed // 4 + 4
    items = allocated(PyMem_RawRealloc(items, needed * item_size))
    prefer_huge_pages(items, needed * item_size)
    capacity[0] = needed
    return items
