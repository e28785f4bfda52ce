# What errors say of an agent, apart from its skill. docs/outages.md gives the rules.
#
# Time here is mostly counted in tasks, since the cost of a wrong guess is a share of the traffic.

cdef double HALF_LIFE = 256       # outcomes in the whole pool
cdef double USUAL_CALLS = 10      # calls without an error that every agent is credited with
cdef double FADED = 0.05          # errors or cancellations that are too few to keep
cdef double NOTICEABLE = 0.002    # a change in availability that is worth scoring every task type anew
cdef double SHUNNED = 0.05        # its chance of an answer; above 0, so that the best leads if all are
cdef double FIRST_BACK_OFF = 5    # seconds, after a rate limit that names no time
cdef double LONGEST_BACK_OFF = 900

cdef enum:
    TOLERATED_REFUSALS = 5
    MOST_REFUSALS = TOLERATED_REFUSALS + 7  # each of the others doubles the wait

cdef enum:  # Why a breaker is open. These numbers are stored.
    CLOSED
    FAILURES
    ERRORS
    CANCELLATIONS
    SILENCE


cdef struct Health:
    # All doubles, so that a snapshot can hold it as a list.
    double calls, errors, cancellations  # recent ones: they halve every HALF_LIFE
    double errors_in_run, cancellations_in_run
    double availability     # as the scores last heard of it
    double cancelled_at     # the pool's count of picks then
    double rate_limits      # in a row
    double limited_until
    double slowest          # seconds that it took to end a silence
    double cause
    double opened_at, closed_at
    double closed_at_pick   # the pool's count of picks then; 0 if it never was
    double is_confirmed     # the failures went on, so this was no run of bad luck
    double probes, failures  # picks, and failures, since it opened
    double gap, waited      # tasks until the next probe, and in all gaps so far
    double gap_from, gap_from_pick
    double failed_in        # the number of the pool's run in which it last failed


@cython.final
@cython.no_gc
cdef class Trouble:
    """The health of an agent that has had some trouble. The others need no record."""

    cdef str name
    cdef Health health


@cython.final
cdef class Troubles:
    cdef Pool pool
    cdef Statistics statistics
    cdef dict by_name
    cdef dict fading        # those with errors or cancellations left to forget
    cdef Indices changed    # agents whose scores or gate the ledger has yet to see to

    def __cinit__(self, Pool pool, Statistics statistics):
        self.pool, self.statistics = pool, statistics
        self.by_name, self.fading, self.changed = {}, {}, Indices()

    cdef inline Health* find(self, int32_t agent) except? NULL:
        if not self.pool.agents[agent].flags & HAS_TROUBLE:
            return NULL
        return &(<Trouble>self.by_name[self.pool.names[agent]]).health

    cdef Health* of(self, int32_t agent) except NULL:
        cdef Trouble trouble
        if not self.pool.agents[agent].flags & HAS_TROUBLE:
            trouble = Trouble()
            trouble.name, trouble.health.availability = self.pool.names[agent], 1
            trouble.health.cancelled_at = -1
            self.by_name[trouble.name] = trouble
        self.pool.agents[agent].flags |= HAS_TROUBLE | TROUBLED
        return self.find(agent)

    cdef int drop(self, int32_t agent) except -1:
        self.by_name.pop(self.pool.names[agent], None)
        self.fading.pop(self.pool.names[agent], None)
        self.pool.agents[agent].flags &= ~(HAS_TROUBLE | TROUBLED)
        return 0

    # Availability

    cdef int count_call(self, int32_t agent, Health* health, bint is_error, bint is_cancelled) except -1:
        if is_error or is_cancelled:
            self.start_fading(agent)
        if health.errors or health.cancellations or is_error or is_cancelled:
            health.calls += 1
            health.errors += is_error
            health.cancellations += is_cancelled
        return self.publish(agent, health)

    cdef int start_fading(self, int32_t agent) except -1:
        self.fading[self.pool.names[agent]] = None
        return 0

    cdef int publish(self, int32_t agent, Health* health) except -1:
        # One error is free, or it would cost a leader its lead, and with that the chance to make up for it.
        cdef double availability = 1 - max(health.errors - 1, 0) / (health.calls + USUAL_CALLS)
        availability = bounded(availability, 0, 1)
        if fabs(availability - health.availability) > NOTICEABLE * (availability < 1):
            health.availability = availability
            self.changed.append(agent)
        return 0

    cdef int fade(self) except -1:
        """Halve the recent counts."""
        cdef Health* health
        cdef int32_t agent
        for name in list(self.fading):
            agent = self.pool.find(name)
            health = self.find(agent)
            health.calls, health.errors = health.calls / 2, health.errors / 2
            health.cancellations /= 2
            if max(health.errors, health.cancellations) < FADED:
                health.calls = health.errors = health.cancellations = 0
                del self.fading[name]
            self.publish(agent, health)
        return 0

    # Rate limits

    cdef double back_off(self, Health* health, const Outcome* outcome) noexcept:
        """Return until when a rate limit pauses its agent. Those that come during that pause are one."""
        cdef double seconds = 0 if isnan(outcome.retry_after) else outcome.retry_after
        if outcome.time >= health.limited_until:
            if health.rate_limits or isnan(outcome.retry_after):
                seconds = max(seconds, min(FIRST_BACK_OFF * pow(2, health.rate_limits), LONGEST_BACK_OFF))
            health.rate_limits += 1
        health.limited_until = max(health.limited_until, outcome.time + seconds)
        return health.limited_until

    # Refusals: errors in a row in one task type, from an agent that is not down

    cdef int count_refusal(self, int32_t pair) except -1:
        """Have a pair that keeps refusing wait for others' answers: twice as many each time."""
        cdef Pair* entry = self.statistics.pairs + pair
        if not self.is_shunned(pair):
            entry.refusals = min(entry.refusals + 1, MOST_REFUSALS)
            if entry.refusals >= TOLERATED_REFUSALS:
                self.shun(pair, 1 << (entry.refusals - TOLERATED_REFUSALS))
        return 0

    cdef int shun(self, int32_t pair, int answers) except -1:
        cdef TaskType task_type = self.statistics.type_of(pair)
        if task_type.shunned is None:
            task_type.shunned = {}
        task_type.shunned[pair] = answers
        return self.changed.append(self.statistics.pairs[pair].agent)

    cdef int count_answer(self, TaskType task_type, int32_t answering) except -1:
        for pair, answers in list(task_type.shunned.items()):
            if answers > 1 and pair != answering:
                task_type.shunned[pair] = answers - 1
            else:
                del task_type.shunned[pair]
                self.changed.append(self.statistics.pairs[<int32_t>pair].agent)
        task_type.shunned = task_type.shunned or None
        return 0

    cdef bint is_shunned(self, int32_t pair) except -1:
        cdef dict shunned = self.statistics.type_of(pair).shunned
        return shunned is not None and pair in shunned

    # For the scores

    cdef inline bint may_discount(self, int32_t agent, int32_t pair) noexcept:
        return (
            self.pool.agents[agent].flags & TROUBLED
            or self.statistics.pair_at(pair).refusals >= TOLERATED_REFUSALS
        )

    cdef double chance_of_answer(self, int32_t agent, int32_t pair) except -1:
        cdef Health* health = self.find(agent)
        if pair != NOBODY and self.is_shunned(pair):
            return SHUNNED
        return 1 if health == NULL else health.availability
