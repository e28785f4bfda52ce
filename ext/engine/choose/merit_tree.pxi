# The agents in order of merit, for any task type, without a tournament for each.
#
# Where an agent has no history, its score rises with `skill - price * ratio`: the first and the last belong
# to the agent, and `price` to the task type. Each node has the highest merit below it at the lowest and at
# the highest price. The highest of several lines is convex, so between the two this bounds it at any price.

cdef double TIE_STEP = 2.0 ** -48  # of a merit, for each place in the pool, so that the earlier wins a tie


cdef struct Merits:
    # -FAR for an agent that can't be picked.
    double cheap
    double dear
    double on_trial  # its effect, if it is owed a trial


cdef inline Merits no_merits() noexcept:
    return Merits(-FAR, -FAR, -FAR)


cdef inline double untied(double merit, int32_t agent) noexcept:
    return merit - agent * TIE_STEP * (1 + fabs(merit))


@cython.final
@cython.no_gc
cdef class MeritTree:
    """Node 1 is the root, i lies over 2i and 2i + 1, and slot s is width + s."""

    cdef Merits* nodes
    cdef size_t width

    def __cinit__(self):
        self.widen(2)

    def __dealloc__(self):
        PyMem_RawFree(self.nodes)

    cdef int widen(self, size_t width) except -1:
        cdef size_t slot
        self.nodes = <Merits*>allocated(PyMem_RawRealloc(self.nodes, 2 * width * sizeof(Merits)))
        for slot in range(width):
            self.nodes[width + slot] = self.nodes[self.width + slot] if slot < self.width else no_merits()
        self.width = width
        self.join_all()
        return 0

    cdef void join_all(self) noexcept:
        cdef size_t node
        for node in range(self.width - 1, 0, -1):
            self.nodes[node] = self.joined(node)

    cdef inline Merits joined(self, size_t node) noexcept:
        cdef const Merits* left = self.nodes + 2 * node
        cdef const Merits* right = left + 1
        return Merits(
            larger(left.cheap, right.cheap),
            larger(left.dear, right.dear),
            larger(left.on_trial, right.on_trial),
        )

    cdef inline void put(self, size_t slot, Merits merits) noexcept:
        cdef size_t node = self.width + slot
        cdef Merits* old = self.nodes + node
        while merits.cheap != old.cheap or merits.dear != old.dear or merits.on_trial != old.on_trial:
            old[0] = merits
            if node == 1:
                return
            node //= 2
            merits, old = self.joined(node), self.nodes + node

    cdef inline double bound(self, size_t node, double dearness) noexcept:
        """Return the most merit under a node. `dearness` is 0 at the lowest price, and 1 at the highest."""
        return self.nodes[node].cheap + dearness * (self.nodes[node].dear - self.nodes[node].cheap)
