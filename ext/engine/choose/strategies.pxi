# The native strategies. One that has no index of its own is served by a scan.

cdef size_t SCAN_RATIO = 64  # candidates that a scan scores in the time of finding one more in the index


cdef class Strategy:
    """A native strategy. Unless a subclass says otherwise, it picks the candidate with the best score."""

    cdef str name
    cdef uint8_t number    # of the name, in the ledger
    cdef Scoring scoring
    cdef Shift shift       # None unless it reads the task itself
    cdef bint ignores_scores
    cdef bint takes_turns  # so each of its picks is kept as the task type's last turn

    def __cinit__(self, str name, Scoring scoring):
        self.name, self.scoring = name, scoring
        self.number = scoring.ledger.statistics.strategy_number(name)

    cdef int choose(self, Candidates candidates, uint64_t* rng, Choice* choice) except -1:
        if self.scoring.scout != NOBODY and candidates.can_take(self.scoring.scout):
            return assess(self.scoring, candidates.task_type, self.scoring.scout, choice)
        if candidates.has_index():
            if type(self.scoring) is Uct:
                return find_leader(<Uct>self.scoring, candidates, choice)
            if type(self.scoring) is Adaptive:
                return find_adaptive_leader(<Adaptive>self.scoring, candidates, choice)
        return scan_for_leader(self.scoring, candidates, choice)

    cdef Ranking rank(self, Candidates candidates, size_t limit):
        """Return the best candidates by score: from the index if they are a few of many, or by a scan."""
        cdef Indices among = candidates.among()
        # With a weight, uct's index lets the means lag, and counts each reading toward its next redraw.
        cdef bint may_lag = type(self.scoring) is Uct and self.scoring.weighs_measures
        if candidates.has_index() and not may_lag and limit < among.count // SCAN_RATIO:
            among = self.best_few(candidates, limit)
        return Ranking(self.scoring, candidates, among, limit, self.shift)

    cdef Indices best_few(self, Candidates candidates, size_t count):
        """Return the best by score, each the winner once those before it are excluded."""
        cdef Indices best = Indices()
        cdef bint had_exclusions = candidates.has_exclusions
        cdef Choice choice
        cdef size_t i
        if not had_exclusions:
            candidates.start_excluding()
        while best.count < count:
            Strategy.choose(self, candidates, NULL, &choice)
            if choice.agent == NOBODY:
                break
            best.append(choice.agent)
            candidates.exclude(choice.agent)
        for i in range(best.count):
            candidates.pool.agents[best.items[i]].excluded_in = 0
        candidates.has_exclusions = had_exclusions
        return best


cdef class Unscored(Strategy):
    """A strategy that ignores the scores, but still reports that of the agent it chose."""

    def __cinit__(self):
        self.ignores_scores = True

    cdef int32_t choose_agent(self, Candidates candidates, uint64_t* rng) except -2:
        return NOBODY

    cdef int choose(self, Candidates candidates, uint64_t* rng, Choice* choice) except -1:
        candidates.ignore_breaker()
        choice.agent = self.choose_agent(candidates, rng)
        if choice.agent == NOBODY:
            return 0
        return assess(self.scoring, candidates.task_type, choice.agent, choice)


@cython.final
cdef class RoundRobin(Unscored):
    def __cinit__(self):
        self.takes_turns = True

    cdef int32_t choose_agent(self, Candidates candidates, uint64_t* rng) except -2:
        return first_after(candidates, candidates.task_type.last_turn)


@cython.final
cdef class Fixed(Unscored):
    cdef int32_t choose_agent(self, Candidates candidates, uint64_t* rng) except -2:
        cdef int32_t agent
        for name in candidates.task_type.lists.preferred:
            agent = candidates.pool.find(name)
            if agent != NOBODY and candidates.can_take(agent):
                return agent
        return first_after(candidates, NOBODY)


@cython.final
cdef class Random(Unscored):
    cdef int32_t choose_agent(self, Candidates candidates, uint64_t* rng) except -2:
        cdef uint64_t before = rng[0]
        cdef int32_t agent
        # Drawing from the whole pool until one fits is as fair as listing those that do, and quicker.
        for _ in range(BLIND_DRAWS if candidates.pool.size else 0):
            agent = one_of(candidates.pool.members(), rng)
            if candidates.can_take(agent):
                return agent
        cdef Indices available = candidates.available()
        if available.count:
            return one_of(available, rng)
        rng[0] = before  # A refusal changes nothing.
        return NOBODY


cdef enum:
    BLIND_DRAWS = 8


cdef inline int32_t one_of(Indices agents, uint64_t* rng) noexcept:
    return agents.items[next_u64(rng) % agents.count]


cdef int32_t first_after(Candidates candidates, int32_t last) except -2:
    """Return the next agent in pool order that can take the task, going round."""
    cdef Indices among = candidates.among()
    cdef size_t start = among.count_below(last + 1), i
    for i in range(start, start + among.count):
        if candidates.can_take(among.items[i % among.count]):
            return among.items[i % among.count]
    return NOBODY


cdef int assess(Scoring scoring, TaskType task_type, int32_t agent, Choice* choice) except -1:
    cdef TypeTerms terms
    scoring.read_terms(task_type, &terms)
    return scoring.score(task_type, agent, scoring.ledger.find_pair(agent, task_type), &terms, choice)
