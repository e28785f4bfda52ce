# What the pool as a whole says: how hard each task type is, and how much agents differ.
#
# An agent's rate in a task type is the type's mean, plus an effect of the agent, plus an effect of the
# pair. The variances of the two effects are fitted by empirical Bayes, with MacKay's (1992) updates.
# Effects are in units of one outcome's spread, so a variance of 0.1 makes a prior worth 10 outcomes.
# draftpick.reference.fit is its twin, and docs/adaptive.md gives the reason for each constant.

cdef double AGENT_VARIANCE = 0.13, AGENT_GUESS_WEIGHT = 25  # a first guess, and its weight in effects
cdef double PAIR_VARIANCE = 0.04, PAIR_GUESS_WEIGHT = 2
cdef double POOL_MEAN_WEIGHT = 15   # how many outcomes the pool's mean counts for in a type's
cdef double LEAST_RATE = 0.03       # no mean is nearer than this to 0 or 1
cdef double OPTIMISM = 2.4
cdef double HIGHEST_HOPE = 2.0 / 3  # of the way to 100%; past it, more doubt would give a smaller bonus
cdef double WIDEST_BONUS = 2        # of a pair, in standard errors
cdef double TRIAL_TRIES = 20, TRIAL_SHARE = 32
cdef double LARGE_POOL = 128        # agents, at which trials get half that share
cdef double THIN_EVIDENCE = 20      # outcomes for each pair, under which decay is held back...
cdef double GENTLE_DECAY = 0.95     # ...unless the user asked for a faster one than this
cdef double PACED_WEIGHT = 0.1      # of the mean cost
cdef double PACED_PRIOR = 0.03      # what the usual cost counts for under a budget, as prices differ widely

cdef enum:
    FIT_ROUNDS = 4
    SHORTFALL = MEASURES  # follows the measures in `TypeFit.usual`

cdef enum:  # The passes of a fit. Those before MEANS go over the pairs, and the rest over the cells.
    GATHERING
    USUAL
    REGATHERING
    MEANS
    VARIANCES  # FIT_ROUNDS times


cdef struct Preferences:
    double neutral_prior
    double weights[MEASURES]
    double quality_weight
    bint may_restore
    bint is_paced  # Then the weight of cost only sets its share in an agent's ratio, against time's.


cdef struct TypeFit:
    double mean
    double spread, per_spread   # of one outcome, and its inverse
    double optimism             # the scale of the pairs' bonus, if every agent is a candidate
    double first_bonus          # that bonus, in spreads, before the first try
    double usual[MEASURES + 1]  # over agents rather than outcomes, or the leader's would stand for everyone's
    double burden               # what the usual duration and cost take off a score
    double best_rate, best_burden  # of the pair that succeeds most; only with a time or cost weight
    double evidence             # the sum of `answered`
    int64_t answers


cdef struct Cell:
    # A pair with evidence. An agent's cells lie together.
    int32_t task_type
    int32_t is_last   # of its agent
    double answered
    double reward


cdef struct Effects:
    # What a pass has summed so far: over all agents, and over the cells of the one in hand.
    Mean agents
    Mean pairs
    double total, weight, total_total, total_weight, weight_weight


@cython.final
@cython.no_gc
cdef class Fit:
    """The fitted priors. They depend on the ledger's sums alone, so a new process needs nothing else.

    It is ready once `step` has returned True.
    """

    cdef Preferences preferences
    cdef double pool_mean, pool_spread
    cdef double agent_variance, pair_variance
    cdef double agent_strength, pair_strength  # their inverses: how many outcomes each prior is worth
    cdef double optimism   # the scale of the agents' bonus
    cdef double evidence
    cdef int64_t answers
    cdef double restored   # the share of what decay has taken that is given back
    cdef int64_t trial     # the tries that each agent is owed
    cdef double usual_tries  # under a budget, how many of those a try at the usual cost counts for
    cdef bint has_quality
    cdef bint has_measures[MEASURES]
    cdef TypeFit* types    # one more than `type_count`, for any type that comes later
    cdef size_t type_count
    cdef size_t pair_count, cell_count
    # The ledger as it was.
    cdef int32_t day
    cdef size_t pool_size
    cdef uint64_t mark_count, revision
    # Only while fitting.
    cdef int stage
    cdef size_t cursor
    cdef Cell* cells
    cdef size_t cell_capacity
    cdef Mean* means       # MEASURES + 1 for each type
    cdef Effects effects

    def __dealloc__(self):
        PyMem_RawFree(self.types)
        PyMem_RawFree(self.cells)
        PyMem_RawFree(self.means)

    cdef int begin(self, Ledger ledger, Preferences preferences) except -1:
        self.preferences, self.pool_size = preferences, ledger.pool.size
        if preferences.is_paced:
            self.preferences.weights[<int>COST] = PACED_WEIGHT / (ledger.account.mean_cost() or 1)
        self.day = ledger.calendar.today
        self.mark_count, self.revision = ledger.drift.mark_count, ledger.revision
        self.type_count, self.pair_count = len(ledger.statistics.task_types), ledger.statistics.count
        self.types = <TypeFit*>zeroed(self.type_count + 1, sizeof(TypeFit))
        self.means = <Mean*>zeroed((self.type_count + 1) * (MEASURES + 1), sizeof(Mean))
        self.agent_variance, self.pair_variance = AGENT_VARIANCE, PAIR_VARIANCE
        return 0

    cdef bint step(self, Ledger ledger, size_t most) except -1:
        """Take the present pass over so many more pairs or cells, and return whether the fit is ready."""
        cdef size_t count = self.pair_count if self.stage < MEANS else self.cell_count
        cdef size_t start = self.cursor, end = start + min(most, count - start)
        if self.stage == USUAL:
            self.add_usual(ledger, start, end)
        elif self.stage < MEANS:
            self.gather(ledger, start, end)
        elif self.stage == MEANS:
            self.add_means(start, end)
        else:
            self.add_effects(start, end)
        self.cursor = end
        if end == count:
            self.cursor, self.stage = 0, self.end_pass(ledger)
        if self.stage < VARIANCES + FIT_ROUNDS:
            return False
        self.finish(ledger)
        return True

    cdef int end_pass(self, Ledger ledger) except -1:
        """Draw a pass's conclusions, and return the next."""
        if self.stage == GATHERING:
            self.restored = self.share_to_restore(ledger)
            if not (self.has_quality or self.preferences.weights[0] or self.preferences.weights[1]):
                return REGATHERING if self.restored else MEANS
        elif self.stage == USUAL:
            self.set_usual()
        elif self.stage == MEANS:
            self.set_means()
        elif self.stage >= VARIANCES:
            self.set_variances()
        return self.stage + 1

    cdef void finish(self, Ledger ledger) noexcept:
        self.agent_strength, self.pair_strength = 1 / self.agent_variance, 1 / self.pair_variance
        cdef size_t t
        for t in range(self.type_count + 1):
            self.types[t].first_bonus = pair_bonus(self.types[t].optimism, self.pair_variance)
        self.optimism = optimism_at(self.evidence, self.pool_size)
        cdef double agents = max(<double>self.pool_size, 1.0)
        cdef double share = TRIAL_SHARE * (1 + agents / LARGE_POOL)
        self.trial = <int64_t>min(self.evidence / (share * agents), TRIAL_TRIES)
        if self.preferences.is_paced:
            self.usual_tries = self.types[self.type_count].usual[<int>COST] / ledger.account.usual_task()
        PyMem_RawFree(self.cells)
        PyMem_RawFree(self.means)
        self.cells, self.means = NULL, NULL

    cdef inline const TypeFit* of(self, int32_t task_type) noexcept:
        return self.types + min(<size_t>task_type, self.type_count)

    cdef inline double worth_of(self, Ledger ledger, int32_t pair, const Results* own) noexcept:
        """Return what a pair's successes are worth, once poor quality is taken off."""
        if not self.has_quality:
            return own.successes
        cdef double usual = self.of(ledger.statistics.pairs[pair].task_type).usual[<int>SHORTFALL]
        return own.successes - self.preferences.quality_weight * full_shortfall(ledger, pair, own, usual)

    cdef inline double burden_of(
        self, const TypeFit* kind, const Measures* own, double ratio, const double* weights
    ) noexcept:
        """Return what time and cost take off a score. `ratio` times the usual counts as one more value."""
        cdef double burden = 0, prior_weight = PACED_PRIOR if self.preferences.is_paced else 1
        cdef int j
        for j in range(MEASURES):
            if weights[j]:
                burden += weights[j] * shrunk(
                    Mean(own.totals[j], own.counts[j]), ratio * kind.usual[j], prior_weight
                )
        return burden

    cdef inline double toll(self, const TypeFit* kind, double price) noexcept:
        """Return what the usual time and cost take off a score at this price, in spreads."""
        return (self.preferences.weights[0] * kind.usual[0] + price * kind.usual[1]) * kind.per_spread

    cdef int gather(self, Ledger ledger, size_t start, size_t end) except -1:
        """Fill `cells`. It goes by each agent's oldest pair, so that those never tried cost nothing."""
        cdef const Pair* pairs = ledger.statistics.pairs
        cdef size_t oldest, t
        cdef int32_t pair
        if start == 0:
            self.cell_count, self.evidence, self.answers = 0, 0, 0
            for t in range(self.type_count):
                self.types[t].evidence = self.types[t].answers = 0
        for oldest in range(start, end):
            prefetch_older(&pairs[min(oldest + LOOK_AHEAD, end - 1)].history, False)
            if pairs[oldest].sibling == NOBODY:
                pair = ledger.pool.agents[pairs[oldest].agent].first_pair
                while pair != NOBODY:
                    if <size_t>pair < self.pair_count:
                        self.add_cell(ledger, pair)
                    pair = pairs[pair].sibling
                if self.cell_count:
                    self.cells[self.cell_count - 1].is_last = True
        return 0

    cdef inline int add_cell(self, Ledger ledger, int32_t pair) except -1:
        cdef int32_t task_type = ledger.statistics.pairs[pair].task_type
        cdef TypeFit* kind = self.types + task_type
        cdef Results own
        read_results(ledger, pair, self.restored, &own)
        kind.answers += own.answers
        self.answers += own.answers
        if own.answered <= 0:
            return 0
        self.has_quality |= own.shortfall > 0 and self.preferences.quality_weight > 0
        cdef double reward = self.worth_of(ledger, pair, &own)
        kind.evidence += own.answered
        self.evidence += own.answered
        self.cells = <Cell*>grown(self.cells, &self.cell_capacity, self.cell_count + 1, sizeof(Cell))
        self.cells[self.cell_count] = Cell(task_type, False, own.answered, reward)
        self.cell_count += 1
        if kind.burden:
            self.keep_if_best(ledger, pair, kind, (reward + 1) / (own.answered + 2))
        return 0

    cdef void keep_if_best(self, Ledger ledger, int32_t pair, TypeFit* kind, double rate) noexcept:
        cdef Measures own
        cdef double burden
        if rate >= kind.best_rate:
            read_measures(ledger, pair, &own)
            burden = self.burden_of(kind, &own, 1, self.preferences.weights)
            kind.best_burden = burden if rate > kind.best_rate else max(burden, kind.best_burden)
            kind.best_rate = rate

    cdef double share_to_restore(self, Ledger ledger) except -1:
        """Return how much of what decay has taken would leave the pairs THIN_EVIDENCE each."""
        cdef double taken = 0
        cdef Evidence all
        if not self.preferences.may_restore:
            return 0
        for task_type in ledger.statistics.task_types:
            read_type_evidence(ledger, <TaskType>task_type, &all)
            taken += all.tries - all.in_flight - all.answered
        # Half an outcome is not worth a second pass, and may be only rounding.
        return bounded((THIN_EVIDENCE * self.cell_count - self.evidence) / taken, 0, 1) if taken > 0.5 else 0

    cdef void add_usual(self, Ledger ledger, size_t start, size_t end) noexcept:
        cdef Mean* mean
        cdef Pair* pair
        cdef Measures own
        cdef Day total
        cdef size_t i
        cdef int j
        for i in range(start, end):
            pair = ledger.statistics.pairs + i
            mean = self.means + pair.task_type * (MEASURES + 1)
            read_measures(ledger, <int32_t>i, &own)
            for j in range(MEASURES):
                add_mean(mean + j, levelled(own.totals[j], own.counts[j], 1))
            add_up(&pair.history, &ledger.calendar, &total)
            add_mean(mean + <int>SHORTFALL, levelled(total.shortfall, rated_shortfall(&total).weight, 1))

    cdef void set_usual(self) noexcept:
        cdef Mean* means = self.means
        cdef Mean pooled
        cdef TypeFit* kind
        cdef size_t t
        cdef int j
        for j in range(MEASURES + 1):
            pooled = Mean(0, 0)
            for t in range(self.type_count):
                add_mean(&pooled, means[t * (MEASURES + 1) + j])
            if j < MEASURES:
                self.has_measures[j] = pooled.total > 0
            for t in range(self.type_count + 1 if pooled.weight else 0):
                kind = self.types + t
                kind.usual[j] = shrunk(means[t * (MEASURES + 1) + j], pooled.total / pooled.weight, 1)
                if j < MEASURES:
                    kind.burden += self.preferences.weights[j] * kind.usual[j]
        memset(means, 0, (self.type_count + 1) * sizeof(Mean))

    cdef void add_means(self, size_t start, size_t end) noexcept:
        cdef const Cell* cell
        cdef size_t i
        for i in range(start, end):
            cell = self.cells + i
            add_mean(
                self.means + cell.task_type,
                levelled(cell.reward, cell.answered, AGENT_VARIANCE + PAIR_VARIANCE),
            )

    cdef void set_means(self) noexcept:
        cdef Mean pooled = Mean(0, 0)
        cdef TypeFit* kind
        cdef size_t i
        for i in range(self.type_count):
            add_mean(&pooled, self.means[i])
        self.pool_mean = possible(shrunk(pooled, self.preferences.neutral_prior, 2))
        self.pool_spread = spread_at(self.pool_mean)
        for i in range(self.type_count + 1):
            kind = self.types + i
            kind.mean = possible(shrunk(self.means[i], self.pool_mean, POOL_MEAN_WEIGHT))
            kind.spread = spread_at(kind.mean)
            kind.per_spread, kind.optimism = 1 / kind.spread, optimism_at(kind.evidence, self.pool_size)

    cdef inline Mean effect_of(self, const TypeFit* kind, double answered, double reward) noexcept:
        """Return what a pair says of its agent's effect. No number of outcomes outweighs its own effect."""
        return levelled((reward - answered * kind.mean) * kind.per_spread, answered, self.pair_variance)

    cdef void add_effects(self, size_t start, size_t end) noexcept:
        cdef Effects sums = self.effects
        cdef Mean said
        cdef double doubt, effect
        cdef const Cell* cell
        cdef size_t i
        for i in range(start, end):
            cell = self.cells + i
            said = self.effect_of(self.types + cell.task_type, cell.answered, cell.reward)
            sums.total += said.total
            sums.weight += said.weight
            sums.total_total += said.total * said.total
            sums.total_weight += said.total * said.weight
            sums.weight_weight += said.weight * said.weight
            if cell.is_last:
                doubt = 1 / (1 / self.agent_variance + sums.weight)
                effect = doubt * sums.total
                add_mean(&sums.agents, Mean(effect * effect, doubt * sums.weight))
                # A pair's effect is pair_variance * (said.total - said.weight * effect).
                add_mean(&sums.pairs, Mean(
                    sums.total_total - 2 * effect * sums.total_weight + effect * effect * sums.weight_weight,
                    sums.weight - doubt * sums.weight_weight,
                ))
                sums.total = sums.weight = sums.total_total = sums.total_weight = sums.weight_weight = 0
        self.effects = sums

    cdef void set_variances(self) noexcept:
        """Set each to the sum of its squared effects, over the number that the data have settled."""
        cdef Mean pairs = self.effects.pairs
        pairs = Mean(self.pair_variance * self.pair_variance * pairs.total, self.pair_variance * pairs.weight)
        self.agent_variance = shrunk(self.effects.agents, AGENT_VARIANCE, AGENT_GUESS_WEIGHT)
        self.pair_variance = shrunk(pairs, PAIR_VARIANCE, PAIR_GUESS_WEIGHT)
        memset(&self.effects, 0, sizeof(Effects))


cdef inline double optimism_at(double evidence, size_t candidates) noexcept:
    return OPTIMISM * sqrt(sqrt(1 + evidence / max(<double>candidates, 1.0)))


cdef inline double pair_bonus(double optimism, double variance) noexcept:
    cdef double bonus = optimism * variance
    return bonus if optimism * bonus <= WIDEST_BONUS * WIDEST_BONUS else WIDEST_BONUS * sqrt(variance)


cdef inline double hoped_spread(double rate, double gain) noexcept:
    """Return the spread of one outcome at the rate that a bonus hopes for."""
    return spread_at(possible(rate + min(gain, HIGHEST_HOPE * (1 - rate))))


cdef inline double possible(double rate) noexcept:
    return bounded(rate, LEAST_RATE, 1 - LEAST_RATE)


cdef inline double spread_at(double rate) noexcept:
    return sqrt(rate * (1 - rate))
