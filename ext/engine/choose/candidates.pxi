# Who may take one task.

@cython.final
cdef class Candidates:
    """The agents that may take one task. No Python code may run between `aim` and the last use."""

    cdef Pool pool
    cdef dict configured     # task type -> Lists
    cdef Lists everyone
    cdef TaskType task_type
    cdef Reading reading     # of the task; None unless its strategy has asked for that
    cdef Indices given       # from `agents=`, ascending
    cdef Filters filters
    cdef Filter allowed, barred  # `agents=` and `exclude=`, if they are filters; otherwise None
    cdef bint are_given
    cdef bint has_exclusions  # besides `barred`
    cdef uint16_t gates      # the bits of those that keep an agent out
    cdef size_t last_free    # where one was last found that is not out, so that no pick passes all who are
    cdef uint32_t call       # marks this call's exclusions, so that none has to be cleared
    cdef tuple refusal       # the last one's counts, and what they rest on

    def __cinit__(self, Pool pool, config):
        self.pool, self.everyone, self.given, self.call = pool, Lists(), Indices(), 1
        self.filters = Filters()
        self.configured = {
            entry.type: Lists(entry.preferred_agents, entry.capable_agents, is_built_in(entry))
            for entry in config.task_types
        }

    cdef inline int aim(self, TaskType task_type, list agents, list exclude) except -1:
        if self.task_type is not task_type:
            self.task_type = task_type
        if task_type.lists_version != self.pool.lists_version:
            self.resolve(task_type)
        if self.reading is not None:
            self.reading = None
        self.are_given, self.has_exclusions = agents is not None, False
        if agents is not None or exclude is not None or self.allowed is not None or self.barred is not None:
            self.restrict(agents, exclude)
        self.gates = ALL_GATES
        return self.spare_the_last() if self.pool.has_open_breaker else 0

    cdef int restrict(self, list agents, list exclude) except -1:
        self.allowed, self.barred = self.filters.of(agents, self.pool), self.filters.of(exclude, self.pool)
        if self.allowed is not None and self.allowed.strangers:
            self.allowed = None
        if agents is not None and self.allowed is None:
            self.give(agents)
        if exclude is not None and self.barred is None:
            self.start_excluding()
            for name in exclude:
                self.exclude(self.pool.find(name))
        return 0

    cdef inline bint has_index(self) noexcept:
        """Return whether the candidates are those of an index, less any who are excluded."""
        if self.gates != ALL_GATES:
            return False
        if not self.are_given:
            return True
        return self.allowed is not None and (
            self.task_type.lists.is_open or (self.task_type.lists.is_built_in and self.allowed.are_supplied)
        )

    cdef bint earns_index(self) noexcept:
        """Return whether doing without an index has by now cost the filters as much as drawing one would."""
        cdef Filter payer = self.barred if self.allowed is None else self.allowed
        payer.effort += payer.agents.count
        if payer.effort < self.pool.count:
            return False
        payer.effort = 0
        return True

    cdef int drop_filters(self) except -1:
        """Hold the same candidates as plain lists would give them."""
        cdef size_t i
        if self.allowed is not None:
            self.given.count = 0
            for i in range(self.allowed.agents.count):
                if self.includes(self.allowed.agents.items[i]):
                    self.given.append(self.allowed.agents.items[i])
        if self.barred is not None:
            self.start_excluding()
            for i in range(self.barred.agents.count):
                self.exclude(self.barred.agents.items[i])
        self.allowed = self.barred = None
        return 0

    cdef int spare_the_last(self) except -1:
        """Ignore the circuit breaker if it would leave nobody."""
        cdef Indices among = self.among()
        cdef size_t i
        for i in range(among.count):
            if self.last_free >= among.count:
                self.last_free = 0
            if self.can_take(among.items[self.last_free]):
                return 0
            self.last_free += 1
        self.ignore_breaker()
        return 0

    cdef inline void ignore_breaker(self) noexcept:
        self.gates = ALL_GATES ^ (1 << BREAKER_GATE)

    cdef int resolve(self, TaskType task_type) except -1:
        task_type.lists = self.configured.get(task_type.first_name, self.everyone)
        task_type.fell_back = not task_type.lists.resolve(self.pool)
        if task_type.fell_back:
            task_type.lists = self.configured.get(GENERAL, self.everyone)
            task_type.lists.resolve(self.pool)
        task_type.lists_version, task_type.first_untried = self.pool.lists_version, 0
        return 0

    cdef int give(self, list names) except -1:
        cdef int32_t agent
        self.given.count = 0
        for name in names:
            agent = self.pool.known_agent(name)
            if self.pool.agents[agent].flags & PRESENT:
                self.given.append(agent)
        self.given.sort_unique()
        return 0

    cdef void start_excluding(self) noexcept:
        cdef int32_t agent
        self.call, self.has_exclusions = self.call + 1, True
        if self.call == 0:
            self.call = 1
            for agent in range(<int32_t>self.pool.count):
                self.pool.agents[agent].excluded_in = 0

    cdef inline void exclude(self, int32_t agent) noexcept:
        if agent != NOBODY:
            self.pool.agents[agent].excluded_in = self.call

    cdef Indices among(self):
        """Return agents in pool order, among whom are all the candidates and few others."""
        if self.are_given:
            return self.given if self.allowed is None else self.allowed.agents
        if self.task_type.lists.reaches_past_lists(self.pool):
            return self.pool.members()
        return self.task_type.lists.present

    cdef inline bint includes(self, int32_t agent) noexcept:
        if not self.are_given:
            return self.task_type.lists.admits(self.pool, agent)
        if self.allowed is None:
            return self.given.holds(agent)
        return self.allowed.holds(agent) and self.pool.agents[agent].flags & PRESENT

    cdef inline bint excludes(self, int32_t agent) noexcept:
        if self.barred is not None and self.barred.holds(agent):
            return True
        return self.has_exclusions and self.pool.agents[agent].excluded_in == self.call

    cdef inline bint can_take(self, int32_t agent) noexcept:
        cdef const Agent* entry = self.pool.agents + agent
        if not entry.flags & PRESENT or entry.blocked & self.gates:
            return False
        return not self.excludes(agent) and self.includes(agent)

    cdef Indices available(self):
        cdef Indices among = self.among(), available = Indices()
        cdef size_t i
        for i in range(among.count):
            if self.can_take(among.items[i]):
                available.append(among.items[i])
        return available

    cdef int refuse(self, double now) except -1:
        """Raise NoAgentAvailable. A busy pool refuses again and again, so the counts are kept."""
        cdef int was_on = hold_collector()
        try:
            basis = self.task_type.index, self.pool.version, self.gates, self.allowed, self.barred
            if self.has_exclusions or (self.are_given and self.allowed is None):
                basis = None
            if basis is None or self.refusal is None or self.refusal[0] != basis:
                self.refusal = basis, self.task_type.first_name, self.pool.size, *self.count_kept_out()
            _, task_type, size, excluded, causes, first_back = self.refusal
        finally:
            release_collector(was_on)
        raise reasons.nobody_available(task_type, size, excluded, causes, first_back - now)

    cdef tuple count_kept_out(self):
        """Count each candidate under the first thing that keeps it out, and find when the first is back."""
        cdef Indices among = self.among()
        cdef size_t counts[MOST_GATES]
        cdef size_t excluded = 0, i
        cdef double first_back = INFINITY
        cdef int32_t agent
        cdef int place, shut
        memset(counts, 0, sizeof(counts))
        for i in range(among.count):
            agent = among.items[i]
            if not self.includes(agent):
                continue
            if self.excludes(agent):
                excluded += 1
                continue
            # Capacity comes last: it moves with no new version of the pool, which the kept counts go by.
            shut = self.pool.agents[agent].blocked & self.gates
            shut = shut & ~(1 << CAPACITY_GATE) or shut
            for place in range(MOST_GATES):
                if shut >> place & 1:
                    counts[place] += 1
                    break
            first_back = min(first_back, self.blocked_until(agent))
        causes = {(<Gate>gate).reason: counts[place] for place, gate in enumerate(self.pool.gates)}
        return excluded, causes, first_back

    cdef inline double blocked_until(self, int32_t agent) except? -1:
        """Return when the last of an agent's timed blocks lifts; infinity if it has none."""
        cdef double last = -INFINITY
        if self.pool.agents[agent].blocked & self.gates & ~(1 << CAPACITY_GATE):
            for gate in self.pool.gates:
                if (<Gate>gate).bit & self.gates:
                    last = max(last, <double>(<Gate>gate).ends.get(self.pool.names[agent], last))
        return INFINITY if last == -INFINITY else last
