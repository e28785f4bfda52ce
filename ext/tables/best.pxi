# The best rows of each task type, from a heap for each type that keeps its worst row on top.

cdef struct Entry:
    double score
    double tries
    int64_t place   # the row, less PREFERRED for a preferred agent: the lower wins


cdef struct Heap:
    Entry* entries
    int64_t size
    int64_t room


cdef int64_t PREFERRED = <int64_t>1 << 62


cdef inline bint beats(const Entry* one, const Entry* other) noexcept nogil:
    if one.score != other.score:
        return one.score > other.score
    if one.tries != other.tries:
        return one.tries < other.tries
    return one.place < other.place


cdef int push(Heap* heap, Entry entry) except -1 nogil:
    cdef int64_t at = heap.size
    if heap.size == heap.room:
        heap.entries = <Entry*>resized(heap.entries, 2 * heap.room + 1, sizeof(Entry))
        heap.room = 2 * heap.room + 1
    heap.size += 1
    while at and beats(&heap.entries[(at - 1) // 2], &entry):
        heap.entries[at] = heap.entries[(at - 1) // 2]
        at = (at - 1) // 2
    heap.entries[at] = entry
    return 0


cdef void replace_worst(Heap* heap, Entry entry) noexcept nogil:
    cdef int64_t at = 0, child = 1
    while child < heap.size:
        child += child + 1 < heap.size and beats(&heap.entries[child], &heap.entries[child + 1])
        if not beats(&entry, &heap.entries[child]):
            break
        heap.entries[at] = heap.entries[child]
        at, child = child, 2 * child + 1
    heap.entries[at] = entry


@cython.final
cdef class Leaders:
    """The best `k` rows offered for each task type. The types' numbers are under `type_count`."""

    cdef Heap* heaps
    cdef size_t heap_count
    cdef int64_t k

    def __cinit__(self, size_t type_count, int64_t k):
        self.heaps = <Heap*>zeroed(type_count, sizeof(Heap))
        self.heap_count, self.k = type_count, max(k, 0)

    def __dealloc__(self):
        for heap in self.heaps[:self.heap_count]:
            free(heap.entries)
        free(self.heaps)

    def sizes(self):
        """Return how many rows each task type has."""
        return [heap.size for heap in self.heaps[:self.heap_count]]

    def offer(
        self,
        int64_t first_row,
        const uint32_t[::1] types not None,
        const double[::1] scores not None,
        const double[::1] tries not None,
        const uint8_t[::1] preferred not None,
    ):
        cdef int64_t i
        cdef Heap* heap
        cdef Entry entry
        if not types.shape[0] == scores.shape[0] == tries.shape[0] == preferred.shape[0]:
            raise ValueError("the arrays differ in length")
        with nogil:
            for i in range(types.shape[0]):
                if types[i] >= self.heap_count:
                    raise ValueError("a task type is out of range")
                heap = &self.heaps[types[i]]
                if heap.size == self.k and (not heap.size or scores[i] < heap.entries.score):
                    continue
                entry = Entry(scores[i], tries[i], first_row + i - (PREFERRED if preferred[i] else 0))
                if heap.size < self.k:
                    push(heap, entry)
                elif beats(&entry, heap.entries):
                    replace_worst(heap, entry)

    def pop_worst(self, size_t task_type, int64_t[::1] rows not None):
        """Take a task type's worst rows out, filling `rows` from the end."""
        if task_type >= self.heap_count or rows.shape[0] > self.heaps[task_type].size:
            raise ValueError("the task type has too few rows")
        cdef Heap* heap = &self.heaps[task_type]
        cdef int64_t i
        with nogil:
            for i in reversed(range(rows.shape[0])):
                rows[i] = heap.entries.place & (PREFERRED - 1)
                heap.size -= 1
                replace_worst(heap, heap.entries[heap.size])
