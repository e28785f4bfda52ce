# The reasons for which an agent in the pool can be kept from taking tasks.

cdef enum:  # Places in Pool.gates. Others are added after these, as they are first used.
    PAUSE_GATE
    CAPACITY_GATE
    BREAKER_GATE

cdef enum:
    MOST_GATES = 16  # the bits of Agent.blocked
    ALL_GATES = 0xFFFF


@cython.final
cdef class Gate:
    """One reason to block agents. It owns a bit in each agent's mask."""

    cdef str reason   # completes "of its candidates, 3 ..."
    cdef uint16_t bit
    cdef dict ends    # agent's name -> when its block lifts by itself, or infinity. Capacity keeps none.

    def __cinit__(self, str reason not None, int place):
        self.reason, self.bit, self.ends = reason, 1 << place, {}
