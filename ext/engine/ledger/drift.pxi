# Notices that an agent's success rate has changed. docs/adaptive.md gives the formulas.
#
# The test is a CUSUM (Page, 1954), kept as a likelihood ratio rather than its logarithm. Every outcome
# feeds it, whoever recorded it. It only raises alarms: alarms.pxi turns those into marks.

cdef enum:
    FALL
    RISE

cdef double ODDS_SHIFT = 4        # the change tested for: from 0.9 to 0.69, or from 0.5 to 0.2
cdef double ALARM = 1e6           # a steady rate takes more outcomes than this, on average, to get here
cdef double RECOVERY_ALARM = 1e3  # retrials are scarce, and a false recovery costs only a few picks
cdef double SUSPICION = 1e3       # from here on, a fall may be an outage
cdef double BASELINE = 20         # outcomes that a rate needs before it can be said to change
cdef double FALLEN_BY = 0.1


cdef struct Run:
    # The latest outcomes of a pair, which together speak for a change in one direction.
    double ratio     # at least 1; 1 when there is no run
    Day start        # the pair's newest day, as it was before the run
    double share     # this pair's factor in the agent's ratio...
    uint64_t serial  # ...if this equals the agent's serial


@cython.final
@cython.no_gc
cdef class AgentCusum:
    """The same test over all of an agent's task types, which sees a general change sooner."""

    cdef double ratios[2]
    cdef uint64_t serials[2]  # counts the runs
    cdef double suspect_since
    cdef double up_at         # the time of its latest pick that succeeded

    def __cinit__(self):
        self.up_at = -INFINITY
        self.restart()

    cdef void restart(self) noexcept:
        cdef int way
        self.suspect_since = INFINITY
        for way in range(2):
            self.ratios[way] = 1
            self.serials[way] += 1


@cython.final
@cython.no_gc
cdef class Mark:
    """The counts that a change has set aside."""

    cdef History aside
    cdef tuple stamp        # (time, number, outcomes, successes); the highest wins
    cdef double rate_after  # the success rate that led to it

    def __cinit__(self, tuple stamp, double rate_after):
        self.stamp, self.rate_after = stamp, rate_after
        start_history(&self.aside)

    def __dealloc__(self):
        free_older(&self.aside)


cdef Mark UNMARKED = Mark(None, 0)


@cython.final
@cython.no_gc
cdef class Cusum:
    """A pair's test, and its latest mark."""

    cdef AgentCusum agent
    cdef Run runs[2]
    cdef double suspect_since
    cdef Mark mark

    def __cinit__(self, AgentCusum agent):
        self.agent, self.suspect_since, self.mark = agent, INFINITY, UNMARKED
        self.runs[FALL].ratio = self.runs[RISE].ratio = 1

    cdef inline double share(self, int way) noexcept:
        return self.runs[way].share if self.runs[way].serial == self.agent.serials[way] else 1

    cdef inline double weigh(self, int way, double factor, const Day* before) noexcept:
        """Take one outcome's likelihood ratio, and return the higher of the pair's and the agent's."""
        cdef Run* run = self.runs + way
        cdef double joint = self.agent.ratios[way] * factor
        if run.ratio == 1 and factor > 1:
            run.start = before[0]
        run.ratio = bounded(run.ratio * factor, 1, ALARM * ALARM)
        run.share = bounded(self.share(way) * factor, 1 / ALARM, ALARM * ALARM)
        run.serial = self.agent.serials[way]
        self.agent.ratios[way] = bounded(joint, 1, ALARM * ALARM)
        self.agent.serials[way] += joint <= 1
        return max(run.ratio, joint)

    cdef inline bint is_up(self, bint success, double picked_at, double time) noexcept:
        """Return whether a pick has succeeded that was made since the fall began to show.

        Until then it may be an outage, whose run of failures the successes of earlier picks still break.
        """
        cdef AgentCusum agent = self.agent
        agent.up_at = min(max(agent.up_at, picked_at if success else -INFINITY), time)
        agent.suspect_since = min(agent.suspect_since, time) if agent.ratios[FALL] >= SUSPICION else INFINITY
        self.suspect_since = min(self.suspect_since, time) if self.runs[FALL].ratio >= SUSPICION else INFINITY
        return agent.up_at >= min(agent.suspect_since, self.suspect_since)


@cython.final
cdef class Drift:
    cdef bint is_on           # when off, marks are kept for other processes, and ignored
    cdef bint tasks_suit      # `contextual` gives agents what suits them, so a rise is no news of the agent
    cdef double quality_weight
    cdef Statistics statistics
    cdef Pool pool
    cdef const Calendar* calendar  # the ledger's, which outlives this
    cdef list cusums         # by pair; None, or missing, until the pair needs one
    cdef dict agent_cusums   # by name
    cdef dict marked          # task type -> the pairs that have a mark
    cdef uint64_t mark_count  # of all that were ever applied
    cdef dict changes         # (agent, task type, number) -> (time, task types, rate before, rate after)
    cdef Indices alarms       # pairs, for the selector to look at

    def __cinit__(self, Statistics statistics, Pool pool, config):
        self.is_on, self.quality_weight = True, config.quality_weight or 0
        self.statistics, self.pool = statistics, pool
        self.cusums, self.agent_cusums, self.marked, self.changes = [], {}, {}, {}
        self.alarms = Indices()

    cdef inline Cusum find(self, int32_t pair):
        return <Cusum>self.cusums[pair] if 0 <= pair < len(self.cusums) else None

    cdef Cusum cusum(self, int32_t pair):
        while pair >= len(self.cusums):
            self.cusums.append(None)
        if self.cusums[pair] is None:
            name = self.pool.names[self.statistics.pairs[pair].agent]
            self.cusums[pair] = Cusum(self.agent_cusums.setdefault(name, AgentCusum()))
        return <Cusum>self.cusums[pair]

    cdef int update(self, int32_t pair, const Outcome* outcome, double picked_at) except -1:
        """Test an outcome that is about to be added. A backdated one says nothing of the present.

        `picked_at` is NaN if no breaker would take it for an outage.
        """
        cdef int32_t day = day_of(outcome.time)
        cdef bint success = outcome.result == SUCCESS
        cdef History* history = &self.statistics.pairs[pair].history
        cdef Cusum cusum = self.find(pair)
        cdef Day own, aside
        cdef bint is_fallen = False
        if day < history.newest.day or day < self.calendar.horizon:
            return 0
        add_up(history, self.calendar, &own)
        cdef double attempts = judged(&own), successes = own.successes
        if cusum is not None and cusum.mark is not UNMARKED:
            add_up(&cusum.mark.aside, self.calendar, &aside)
            attempts = max(attempts - judged(&aside), 0)
            successes = bounded(successes - aside.successes, 0, attempts)
            is_fallen = self.is_fallen(pair)
        if attempts < BASELINE and not is_fallen:
            return 0
        # Each test leans one outcome against itself, or the errors of many short histories would add up.
        cdef double low = successes / (attempts + 1), high = (successes + 1) / (attempts + 1)
        if is_fallen:
            low = high = (successes + BASELINE * cusum.mark.rate_after) / (attempts + BASELINE)
        if cusum is None:
            cusum = self.cusum(pair)
        cdef double fall = cusum.weigh(FALL, likelihood_ratio(low, 1 / ODDS_SHIFT, success), &history.newest)
        cdef double rise = 1
        if is_fallen or not self.tasks_suit:
            rise = cusum.weigh(RISE, likelihood_ratio(high, ODDS_SHIFT, success), &history.newest)
        cdef bint is_up = isnan(picked_at) or cusum.is_up(success, picked_at, outcome.time)
        if (fall >= ALARM and is_up) or rise >= rise_alarm(is_fallen):
            self.sound_alarm(pair)
        return 0

    cdef int forget_fall(self, int32_t agent) except -1:
        """End the runs that speak for a fall, since an outage explains them."""
        cdef int32_t pair = self.pool.agents[agent].first_pair
        cdef Cusum cusum
        while pair != NOBODY:
            cusum = self.find(pair)
            if cusum is not None:
                cusum.runs[FALL].ratio = cusum.agent.ratios[FALL] = 1
                cusum.agent.serials[FALL] += 1
                cusum.suspect_since = cusum.agent.suspect_since = INFINITY
            pair = self.statistics.pairs[pair].sibling
        return 0

    cdef int sound_alarm(self, int32_t pair) except -1:
        if not self.alarms.holds(pair):
            self.alarms.append(pair)
            self.alarms.sort_unique()
        return 0

    cdef bint is_fallen(self, int32_t pair) except -1:
        """Return whether a pair used to do better, and has more evidence of that than of the present."""
        cdef Decayed own, aside
        weigh(&self.statistics.pairs[pair].history, self.calendar, &own)
        weigh(&self.cusum(pair).mark.aside, self.calendar, &aside)
        cdef double attempts = max(own.attempts - aside.attempts, 0)
        cdef double rate = max(own.successes - aside.successes, 0) / (attempts + 1)
        return aside.attempts > attempts and aside.successes / aside.attempts > rate + FALLEN_BY

    cdef inline bint applies_marks(self) noexcept:
        return self.mark_count and self.is_on

    cdef inline bint is_marked(self, int32_t pair) noexcept:
        return self.applies_marks() and self.has_mark(pair)

    cdef bint has_mark(self, int32_t pair) noexcept:
        cdef Cusum cusum = self.find(pair)
        return cusum is not None and cusum.mark is not UNMARKED

    cdef (double, double) set_aside(self, int32_t pair, const Decayed* own) noexcept:
        """Return the answers and reward set aside, capped at the pair's own: a mark may arrive first."""
        cdef Decayed aside
        weigh(&self.find(pair).mark.aside, self.calendar, &aside)
        cdef double attempts = min(aside.attempts, own.attempts), reward = reward_of(own, self.quality_weight)
        return (
            attempts + min(aside.unanswered, own.unanswered),
            bounded(reward_of(&aside, self.quality_weight), reward - (own.attempts - attempts), reward),
        )

    cdef (double, double) since_mark(self, int32_t pair) noexcept:
        """Return the answers and reward that are not set aside."""
        cdef Decayed own
        weigh(&self.statistics.pairs[pair].history, self.calendar, &own)
        answered, reward = self.set_aside(pair, &own)
        return own.attempts + own.unanswered - answered, reward_of(&own, self.quality_weight) - reward

    cdef bint mark(self, int32_t pair, tuple stamp, double rate_after) except -1:
        """Start a mark, for the caller to add the days to. Return False if a later one stands."""
        cdef Cusum cusum = self.cusum(pair)
        if cusum.mark is UNMARKED:
            (<Indices>self.marked.setdefault(self.statistics.type_of(pair), Indices())).append(pair)
        elif stamp <= cusum.mark.stamp:
            return False
        cusum.mark = Mark(stamp, rate_after)
        cusum.runs[FALL].ratio = cusum.runs[RISE].ratio = 1
        cusum.agent.restart()
        self.mark_count += 1
        return True

    cdef int reset(self, int32_t pair, double since, double until) except -1:
        """Start a pair's test again, without the marks and the changes that were made in that time."""
        cdef Cusum cusum = self.find(pair)
        cdef History* history = &self.statistics.pairs[pair].history
        cdef Mark kept = UNMARKED
        cdef Day aside, own
        cdef uint32_t at = 0
        agent, task_type = self.pool.names[self.statistics.pairs[pair].agent], self.statistics.type_of(pair)
        for key, change in list(self.changes.items()):
            if key[0] == agent and task_type.name in change[1] and since <= change[0] <= until:
                del self.changes[key]
        if cusum is None:
            return 0
        cusum.runs[FALL].ratio = cusum.runs[RISE].ratio = 1
        cusum.agent.restart()
        if cusum.mark is UNMARKED:
            return 0
        if since <= cusum.mark.stamp[0] <= until:
            marked = <Indices>self.marked[task_type]
            marked.sort_unique()
            marked.remove(pair)
        else:  # A mark that stays can't set aside more of a day than the day still has.
            kept = Mark(cusum.mark.stamp, cusum.mark.rate_after)
            while next_day(&cusum.mark.aside, &at, &aside):
                read_day_of(history, aside.day, &own)
                add_day(&kept.aside, &own if own.attempts < aside.attempts else &aside, self.calendar)
        cusum.mark = kept
        return 0


cdef inline double likelihood_ratio(double rate, double odds_shift, bint success) noexcept:
    return (odds_shift if success else 1) / (1 - rate + rate * odds_shift)


cdef inline double rise_alarm(bint is_fallen) noexcept:
    return RECOVERY_ALARM if is_fallen else ALARM


cdef inline double reward_of(const Decayed* decayed, double quality_weight) noexcept:
    return decayed.successes - quality_weight * decayed.shortfall


cdef inline double bounded(double value, double least, double most) noexcept nogil:
    return min(max(value, least), most)
