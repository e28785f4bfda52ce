# Growable C arrays.

from cpython.mem cimport PyMem_RawMalloc, PyMem_RawRealloc
from libc.string cimport memset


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
    capacity[0] = needed
    return items
