# The UCT score (Kocsis and Szepesvári, 2006). draftpick.reference explains it.

@cython.final
cdef class Uct(Scoring):
    cdef double exploration_constant, neutral_prior
    cdef double quality_weight, time_weight, cost_weight
    cdef int64_t minimum_attempts

    def __cinit__(self, Ledger ledger, config):
        self.exploration_constant, self.neutral_prior = config.exploration_constant, config.neutral_prior
        self.quality_weight, self.time_weight = config.quality_weight, config.time_weight
        self.cost_weight = config.cost_weight
        self.minimum_attempts = min(config.minimum_attempts, MOST_TRIES)

    cdef int find_terms(self, TaskType task_type, Terms* terms) except -1:
        cdef Summary all
        summarize(&task_type.history, &self.ledger.calendar, &all)
        cdef double total = all.decayed_attempts + all.decayed_unanswered + task_type.in_flight
        terms[0] = Terms(self.exploration_constant * sqrt(log(max(total, 1.0))), 0, 0, False)
        if self.time_weight and all.total.duration_count:
            terms.mean_duration = all.total.duration / all.total.duration_count
        if self.cost_weight and all.total.cost_count:
            terms.mean_cost = all.total.cost / all.total.cost_count
        return 0

    cdef int stand(
        self, TaskType task_type, int32_t agent, int32_t pair, Terms* terms, Standing* out
    ) except -1:
        cdef Summary own
        self.ledger.summarize(pair, &own)
        cdef double answered = own.decayed_attempts + own.decayed_unanswered - own.discounted_attempts
        cdef double worth = worth_of(&own, self.quality_weight) - own.discounted_successes
        out.exploitation = worth / answered if answered > 0 else self.neutral_prior
        if self.time_weight:
            out.exploitation -= self.time_weight * mean_or(
                own.total.duration, own.total.duration_count, terms.mean_duration, terms
            )
        if self.cost_weight:
            out.exploitation -= self.cost_weight * mean_or(
                own.total.cost, own.total.cost_count, terms.mean_cost, terms
            )
        out.slope = 1 / sqrt(max(answered + own.in_flight, 1.0))
        out.tries = tries_of(&own)
        out.is_forced = out.tries < self.minimum_attempts
        return 0


cdef inline double mean_or(double total, int64_t count, double stand_in, Terms* terms) noexcept:
    if count:
        return total / count
    terms.means_used = True
    return stand_in
