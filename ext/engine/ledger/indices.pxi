# A list of agents or pairs, by index.

cdef enum:
    NOBODY = -1  # stands for "no such agent, pair or slot"; all three are int32 indices


@cython.final
cdef class Indices:
    cdef int32_t* items
    cdef size_t count, capacity
    cdef size_t vacated  # places before `items`, which `remove` gave up

    def __dealloc__(self):
        if self.items:
            PyMem_RawFree(self.items - self.vacated)

    cdef inline int append(self, int32_t index) except -1:
        if self.count == self.capacity:
            self.make_room()
        self.items[self.count] = index
        self.count += 1
        return 0

    cdef int make_room(self) except -1:
        cdef size_t needed = self.count + 1
        if self.vacated:
            memmove(self.items - self.vacated, self.items, self.count * sizeof(int32_t))
            self.items -= self.vacated
            self.capacity += self.vacated
            self.vacated = 0
            needed += self.count // 8  # so that the next such move is far off
        self.items = <int32_t*>grown(self.items, &self.capacity, needed, sizeof(int32_t))
        return 0

    # The rest are for indices that are kept in ascending order.

    cdef size_t count_below(self, int32_t index) noexcept:
        cdef size_t low = 0, high = self.count, middle
        while low < high:
            middle = (low + high) // 2
            if self.items[middle] < index:
                low = middle + 1
            else:
                high = middle
        return low

    cdef bint holds(self, int32_t index) noexcept:
        cdef size_t at = self.count_below(index)
        return at < self.count and self.items[at] == index

    cdef void remove(self, int32_t index) noexcept:
        """Remove an index, closing the gap from the nearer end: the oldest goes as cheaply as the newest."""
        cdef size_t at = self.count_below(index)
        self.count -= 1
        if at < self.count - at:
            self.items = <int32_t*>memmove(self.items + 1, self.items, at * sizeof(int32_t))
            self.capacity -= 1
            self.vacated += 1
        else:
            memmove(self.items + at, self.items + at + 1, (self.count - at) * sizeof(int32_t))

    cdef void sort_unique(self) noexcept:
        cdef size_t kept = 0, i
        if self.count:
            qsort(self.items, self.count, sizeof(int32_t), ascending)
        for i in range(self.count):
            if kept == 0 or self.items[i] != self.items[kept - 1]:
                self.items[kept] = self.items[i]
                kept += 1
        self.count = kept


cdef int ascending(const void* a, const void* b) noexcept nogil:
    cdef int32_t left = (<const int32_t*>a)[0], right = (<const int32_t*>b)[0]
    return (left > right) - (left < right)
