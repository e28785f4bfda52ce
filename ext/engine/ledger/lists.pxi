# A task type's preferred and capable agents, resolved against the pool.

@cython.final
cdef class Lists:
    """The agents that the configuration names for a task type."""

    cdef tuple preferred
    cdef dict is_preferred   # for every name on either list
    cdef bint is_open
    cdef bint is_built_in    # and so open to every agent that the user supplied
    cdef Indices present     # the listed agents that are in the pool, ascending
    cdef Indices favoured    # the preferred ones among them

    def __cinit__(self, preferred=(), capable=(), bint is_built_in=False):
        self.is_preferred = dict.fromkeys(capable, False) | dict.fromkeys(preferred, True)
        self.is_open = not self.is_preferred or EVERYONE in self.is_preferred
        self.is_preferred.pop(EVERYONE, None)
        self.preferred = tuple([name for name in preferred if name != EVERYONE])
        self.is_built_in = is_built_in
        self.present, self.favoured = Indices(), Indices()

    cdef bint resolve(self, Pool pool) except -1:
        """Find the listed agents in the pool, and return whether it holds a candidate."""
        cdef int32_t agent
        self.present.count = self.favoured.count = 0
        for name, is_preferred in self.is_preferred.items():
            agent = pool.find(name)
            if agent != NOBODY and pool.agents[agent].flags & PRESENT:
                self.present.append(agent)
                if is_preferred:
                    self.favoured.append(agent)
        self.present.sort_unique()
        self.favoured.sort_unique()
        return self.present.count > 0 or self.reaches_past_lists(pool)

    cdef inline bint reaches_past_lists(self, Pool pool) noexcept:
        return self.is_open or (self.is_built_in and pool.supplied_count > 0)

    cdef inline bint admits_now(self, Pool pool, int32_t agent) noexcept:
        """Return whether it admits the agent, and no gate keeps that out."""
        return pool.is_free(agent) and self.admits(pool, agent)

    cdef inline bint admits(self, Pool pool, int32_t agent) noexcept:
        cdef uint32_t flags = pool.agents[agent].flags
        if self.is_open or (self.is_built_in and flags & SUPPLIED):
            return flags & PRESENT
        return flags & LISTED and self.present.holds(agent)

    cdef inline bint prefers(self, Pool pool, int32_t agent) noexcept:
        """Return whether the task type prefers an agent, which must be in the pool."""
        return pool.agents[agent].flags & LISTED and self.favoured.holds(agent)
