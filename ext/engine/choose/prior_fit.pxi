# What the pool as a whole says: how hard each task type is, and how much agents differ.
#
# An agent's rate in a task type is the type's mean, plus an effect of the agent, plus an effect of the
# pair. The variances of the two effects are fitted by empirical Bayes, with MacKay's (1992) updates.
# Effects are in units of one outcome's noise, so a variance of 0.1 makes a prior worth 10 outcomes.

cdef double AGENT_VARIANCE = 0.1    # first guesses: agents differ by 15 points at a rate of 0.5,
cdef double PAIR_VARIANCE = 0.05    # and by 10 more from one task type to another
cdef double GUESS_WEIGHT = 5        # how many well-measured effects those guesses count for
cdef double POOL_MEAN_WEIGHT = 10   # how many outcomes the pool's mean counts for in a type's
cdef double LEAST_RATE = 0.03       # no prior is nearer than this to 0 or 1
cdef int FIT_ROUNDS = 4
cdef double TRIAL_TRIES = 20        # the longest trial that every agent is owed...
cdef double TRIAL_SHARE = 32        # ...as long as trials take at most one task in this many


cdef struct TypeFit:
    double mean
    double spread     # of one outcome, over all agents
    double noise      # of one outcome, for one agent
    double usual[MEASURES]  # over agents rather than outcomes, or the leader's would stand for everyone's
    double evidence   # the sum of `answered`
    double set_aside
    int64_t count     # outcomes and unanswered picks, undecayed


cdef struct Mean:
    double total
    double weight


cdef struct Cell:
    # A pair with evidence. An agent's cells lie together.
    int32_t task_type
    int32_t is_last   # of its agent
    double answered
    double reward


@cython.final
cdef class Fit:
    """The fitted priors. They depend on the ledger's sums alone, so a new process needs nothing else."""

    cdef uint64_t number   # from 1
    cdef double agent_variance, pair_variance
    cdef int64_t trial     # the tries that each agent is owed
    cdef TypeFit* types    # one more than `type_count`, for any type that comes later
    cdef size_t type_count
    cdef Cell* cells       # only while fitting
    cdef size_t cell_count
    # The ledger as it was.
    cdef int32_t day
    cdef int64_t answer_count
    cdef uint64_t mark_count, revision

    def __cinit__(self, Ledger ledger, double neutral_prior, bint with_measures, uint64_t number):
        self.number, self.day, self.answer_count = number, ledger.calendar.today, ledger.answer_count
        self.mark_count, self.revision = ledger.drift.mark_count, ledger.revision
        self.agent_variance, self.pair_variance = AGENT_VARIANCE, PAIR_VARIANCE
        self.type_count = len(ledger.statistics.task_types)
        self.types = <TypeFit*>zeroed(self.type_count + 1, sizeof(TypeFit))
        cdef Mean* means = <Mean*>zeroed((self.type_count + 1) * (1 + MEASURES), sizeof(Mean))
        try:
            self.gather(ledger, means, with_measures)
            self.set_means(ledger, means, neutral_prior)
        finally:
            PyMem_RawFree(means)
        for _ in range(FIT_ROUNDS):
            self.update_variances()
            self.update_noise()
        PyMem_RawFree(self.cells)
        self.cells = NULL

    def __dealloc__(self):
        PyMem_RawFree(self.types)
        PyMem_RawFree(self.cells)

    cdef inline const TypeFit* of(self, int32_t task_type) noexcept:
        return self.types + min(<size_t>task_type, self.type_count)

    cdef int gather(self, Ledger ledger, Mean* means, bint with_measures) except -1:
        """Fill `cells`, and for each task type the means of its rate and its measures."""
        cdef Evidence own
        cdef Measures measures
        cdef Mean* mean
        cdef int32_t pair, task_type
        cdef size_t capacity = 0, agent
        cdef int j
        for agent in range(ledger.pool.count):
            pair = ledger.pool.agents[min(agent + LOOK_AHEAD, ledger.pool.count - 1)].first_pair
            prefetch_older(&ledger.statistics.pair_at(pair).history, False)
            pair = ledger.pool.agents[agent].first_pair
            while pair != NOBODY:
                read_evidence(ledger, pair, &own)
                task_type = ledger.statistics.pairs[pair].task_type
                mean = means + task_type * (1 + MEASURES)
                if with_measures:
                    read_measures(ledger, &ledger.statistics.pairs[pair].history, &measures)
                    for j in range(MEASURES):
                        add_to_mean(mean + 1 + j, measures.totals[j], measures.counts[j], 1)
                if own.answered > 0:
                    add_to_mean(mean, own.reward, own.answered, AGENT_VARIANCE + PAIR_VARIANCE)
                    self.types[task_type].evidence += own.answered
                    self.cells = <Cell*>grown(self.cells, &capacity, self.cell_count + 1, sizeof(Cell))
                    self.cells[self.cell_count] = Cell(task_type, False, own.answered, own.reward)
                    self.cell_count += 1
                pair = ledger.statistics.pairs[pair].sibling
            if self.cell_count:
                self.cells[self.cell_count - 1].is_last = True
        return 0

    cdef int set_means(self, Ledger ledger, const Mean* means, double neutral_prior) except -1:
        cdef Mean pooled[1 + MEASURES]
        cdef const Mean* mean
        cdef TypeFit* fit
        cdef Evidence all
        cdef double evidence = 0
        cdef size_t t
        cdef int j
        memset(pooled, 0, sizeof(pooled))
        for t in range(self.type_count * (1 + MEASURES)):
            pooled[t % (1 + MEASURES)].total += means[t].total
            pooled[t % (1 + MEASURES)].weight += means[t].weight
        cdef double pool_mean = shrunk(pooled, neutral_prior, 2)
        for t in range(self.type_count + 1):
            fit, mean = self.types + t, means + t * (1 + MEASURES)
            fit.mean = bounded(shrunk(mean, pool_mean, POOL_MEAN_WEIGHT), LEAST_RATE, 1 - LEAST_RATE)
            fit.spread = sqrt(fit.mean * (1 - fit.mean))
            for j in range(1, 1 + MEASURES):
                if pooled[j].weight:
                    fit.usual[j - 1] = shrunk(mean + j, pooled[j].total / pooled[j].weight, 1)
            if t < self.type_count:
                read_type_evidence(ledger, <TaskType>ledger.statistics.task_types[t], &all)
                fit.count, fit.set_aside = all.tries - <int64_t>all.in_flight, all.answered - fit.evidence
                evidence += fit.evidence
        cdef double pool_size = ledger.pool.size
        self.trial = <int64_t>min(evidence / (TRIAL_SHARE * max(pool_size, 1.0)), TRIAL_TRIES)
        self.update_noise()
        return 0

    cdef void update_noise(self) noexcept:
        cdef double share = 1 / sqrt(1 + self.agent_variance + self.pair_variance)
        cdef size_t t
        for t in range(self.type_count + 1):
            self.types[t].noise = self.types[t].spread * share

    cdef inline Mean effect_of(self, int32_t task_type, double answered, double reward) noexcept:
        """Return what a pair says of its agent's effect. No number of outcomes outweighs its own effect."""
        cdef const TypeFit* fit = self.of(task_type)
        cdef double scale = 1 / (fit.noise * (1 + self.pair_variance * answered))
        return Mean((reward - answered * fit.mean) * scale, answered * fit.noise * scale)

    cdef void update_variances(self) noexcept:
        """Set each to the sum of its squared effects, over the number that the data have settled."""
        cdef Mean agents = Mean(0, 0), pairs = Mean(0, 0), said
        cdef double total = 0, weight = 0, total_total = 0, total_weight = 0, weight_weight = 0
        cdef double doubt, effect
        cdef Cell* cell
        cdef size_t i
        for i in range(self.cell_count):
            cell = self.cells + i
            said = self.effect_of(cell.task_type, cell.answered, cell.reward)
            total += said.total
            weight += said.weight
            total_total += said.total * said.total
            total_weight += said.total * said.weight
            weight_weight += said.weight * said.weight
            if cell.is_last:
                doubt = 1 / (1 / self.agent_variance + weight)
                effect = doubt * total
                agents.total += effect * effect
                agents.weight += doubt * weight
                # A pair's effect is pair_variance * (said.total - said.weight * effect).
                pairs.total += total_total - 2 * effect * total_weight + effect * effect * weight_weight
                pairs.weight += weight - doubt * weight_weight
                total = weight = total_total = total_weight = weight_weight = 0
        pairs = Mean(self.pair_variance * self.pair_variance * pairs.total, self.pair_variance * pairs.weight)
        self.agent_variance = shrunk(&agents, AGENT_VARIANCE, GUESS_WEIGHT)
        self.pair_variance = shrunk(&pairs, PAIR_VARIANCE, GUESS_WEIGHT)


cdef inline void add_to_mean(Mean* mean, double total, double count, double variance) noexcept:
    """Add one pair, whose weight levels off at 1 / variance."""
    if count:
        mean.total += total / (1 + variance * count)
        mean.weight += count / (1 + variance * count)


cdef inline double shrunk(const Mean* mean, double prior, double prior_weight) noexcept:
    return (mean.total + prior_weight * prior) / (mean.weight + prior_weight)
