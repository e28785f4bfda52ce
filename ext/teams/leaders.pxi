# The best rows, by a heap whose root is the worst of those kept.

cdef struct Entry:
    double key
    Py_ssize_t row


cdef inline bint is_worse(Entry first, Entry second) noexcept:
    return first.key < second.key or (first.key == second.key and first.row > second.row)


cdef inline void sink(Entry* heap, Py_ssize_t size, Py_ssize_t place, Entry entry) noexcept:
    cdef Py_ssize_t child = 2 * place + 1
    while child < size:
        child += child + 1 < size and is_worse(heap[child + 1], heap[child])
        if not is_worse(heap[child], entry):
            break
        heap[place] = heap[child]
        place, child = child, 2 * child + 1
    heap[place] = entry


cdef list leaders(const double* keys, const char* is_in, Py_ssize_t count, Py_ssize_t most):
    """Return up to `most` of the rows that are in, highest key first. Ties go to the earlier row."""
    cdef Py_ssize_t size = 0, row = 0, place
    cdef Entry worst
    cdef Entry* heap = <Entry*>PyMem_Malloc((most + 1) * sizeof(Entry))
    if heap == NULL:
        raise MemoryError
    while row < count and size < most:
        if is_in[row]:
            heap[size] = Entry(keys[row], row)
            size += 1
        row += 1
    for place in reversed(range(size // 2)):
        sink(heap, size, place, heap[place])
    for row in range(row if size else count, count):
        if keys[row] > heap[0].key and is_in[row]:
            sink(heap, size, 0, Entry(keys[row], row))
    for place in reversed(range(1, size)):
        worst = heap[0]
        sink(heap, place, 0, heap[place])
        heap[place] = worst
    try:
        return [heap[place].row for place in range(size)]
    finally:
        PyMem_Free(heap)
