# A task type's strangers: the agents that have a pair in some other type, and none in this one.
#
# They have no lines, or memory would grow with agents times types. The best is found in the merit tree.
# A search must pass over the agents that do have a pair, so it finds a few at once, and they wait in a heap.

cdef struct Waiting:
    double merit   # out of date if the agent's has changed since, or it has a pair by now
    int32_t slot


@cython.final
@cython.no_gc
cdef class Strangers:
    """The best strangers of one task type. Every one whose merit is above `ceiling` is in the heap."""

    cdef Waiting* heap     # the most merit first
    cdef size_t count, capacity
    cdef double ceiling
    cdef double dearness
    cdef uint64_t cursor   # the last change of standing that the task type has heard of

    def __dealloc__(self):
        PyMem_RawFree(self.heap)

    cdef inline void forget(self, MeritTree tree) noexcept:
        self.count, self.ceiling = 0, tree.bound(1, self.dearness)

    cdef inline double most_merit(self) noexcept:
        return larger(self.heap[0].merit, self.ceiling) if self.count else self.ceiling

    cdef inline int offer(self, MeritTree tree, int32_t slot, size_t pair_count) except -1:
        """Hear of a stranger whose standing has changed."""
        cdef double merit = tree.bound(tree.width + slot, self.dearness)
        if merit > self.ceiling:
            if self.count > 2 * pair_count + 16:  # So many have paid for a new search.
                self.forget(tree)
            else:
                self.push(merit, slot)
        return 0

    cdef int32_t best(self, Standings standings, Ledger ledger, TaskType task_type, double least) except -2:
        """Return the best stranger, or NOBODY if none has this much merit."""
        cdef MeritTree tree = standings.tree
        cdef const Record* record
        while self.count:
            record = standings.records + self.heap[0].slot
            if self.heap[0].merit == tree.bound(tree.width + self.heap[0].slot, self.dearness):
                if not standings.has_pair(ledger, record, task_type):
                    return record.agent if self.heap[0].merit >= least else NOBODY
            self.pop()
        if self.ceiling < least:
            return NOBODY
        self.refill(standings, ledger, task_type, least)
        return standings.records[self.heap[0].slot].agent if self.count else NOBODY

    cdef int refill(self, Standings standings, Ledger ledger, TaskType task_type, double least) except -1:
        """Search the tree, better branch first. Meanwhile the heap is upside down, to drop its worst."""
        cdef MeritTree tree = standings.tree
        cdef size_t wanted = 1 + task_type.pairs.count // 32, depth = 1, node, i
        cdef size_t stack[64]
        cdef double cutoff = least if wanted == 1 else -FAR / 2, merit
        stack[0], self.ceiling = 1, -FAR
        while depth:
            depth -= 1
            node = stack[depth]
            merit = tree.bound(node, self.dearness)
            if merit < cutoff:
                self.ceiling = larger(self.ceiling, merit)
            elif node < tree.width:
                node *= 2
                node += tree.bound(node + 1, self.dearness) > tree.bound(node, self.dearness)
                stack[depth], stack[depth + 1] = node ^ 1, node
                depth += 2
            elif not standings.has_pair(ledger, standings.records + (node - tree.width), task_type):
                self.push(-merit, <int32_t>(node - tree.width))
                if self.count > wanted:
                    self.ceiling = larger(self.ceiling, -self.heap[0].merit)
                    self.pop()
                if self.count == wanted:
                    cutoff = -self.heap[0].merit
        wanted, self.count = self.count, 0
        for i in range(wanted):
            self.push(-self.heap[i].merit, self.heap[i].slot)
        return 0

    cdef inline int push(self, double merit, int32_t slot) except -1:
        cdef size_t at = self.count
        self.heap = <Waiting*>grown(self.heap, &self.capacity, self.count + 1, sizeof(Waiting))
        while at and self.heap[(at - 1) // 2].merit < merit:
            self.heap[at] = self.heap[(at - 1) // 2]
            at = (at - 1) // 2
        self.heap[at] = Waiting(merit, slot)
        self.count += 1
        return 0

    cdef void pop(self) noexcept:
        cdef size_t at = 0, child = 1
        self.count -= 1
        cdef Waiting last = self.heap[self.count]
        while child < self.count:
            child += self.heap[child + 1].merit > self.heap[child].merit  # At worst that one is `last`.
            if self.heap[child].merit <= last.merit:
                break
            self.heap[at] = self.heap[child]
            at, child = child, 2 * child + 1
        self.heap[at] = last
