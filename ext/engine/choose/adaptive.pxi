# The adaptive score. docs/adaptive.md gives the formulas, and draftpick.reference.adaptive is its twin.
#
# All that the scores have in common is fixed by the fit, so `scale` is always 1 and a slope is a whole bonus.

cdef double HEAD_START = 1         # successes credited to a preferred agent
cdef double HOPELESS_SHARE = 0.25  # of the best rate in a task type

cdef size_t MOST_PAIRS_AT_ONCE = 65536  # that one call refits: about 5 ms
cdef size_t PAIRS_IN_A_STEP = 8192     # of a larger refit, which takes a step after each pick

cdef Part NO_PART
memset(&NO_PART, 0, sizeof(Part))


@cython.final
cdef class Adaptive(Scoring):
    cdef Preferences preferences
    cdef Standings standings
    cdef Fit kept_fit        # The standings have another only while a new one has not yet led to a pick.
    cdef bint is_unchanged   # no pair has changed since that other one was made
    cdef bint is_refitting   # in steps: first `next_fit` is made, and then the pairs are read under it
    cdef Fit next_fit
    cdef size_t unread       # the pairs that were last read under the fit before
    cdef size_t first_untried  # every agent before this one has a pair, or is out of the pool

    def __cinit__(self, Ledger ledger, config):
        self.standings = Standings(config.cost_weight)
        self.preferences.neutral_prior, self.preferences.weights = self.neutral_prior, self.weights
        self.preferences.quality_weight = 1 if config.quality_weight is None else config.quality_weight
        self.preferences.is_paced = self.is_paced
        self.preferences.may_restore = config.decay_factor >= GENTLE_DECAY

    # The score

    cdef int find_terms(self, TaskType task_type, TypeTerms* terms) except -1:
        self.refresh()
        self.set_terms(task_type, terms)
        terms.forced = self.whose_turn(task_type)
        return 0

    cdef inline void set_terms(self, TaskType task_type, TypeTerms* terms) noexcept:
        cdef const TypeFit* kind = self.standings.fit.of(task_type.index)
        start_terms(terms, 1)
        terms.optimism = kind.optimism
        if not task_type.lists.reaches_past_lists(self.ledger.pool):
            terms.optimism = optimism_at(kind.evidence, task_type.lists.present.count)

    cdef inline int score_parts(
        self, TaskType task_type, int32_t agent, int32_t pair, TypeTerms* terms, ScoreParts* out
    ) except -1:
        cdef const TypeFit* kind = self.standings.fit.of(task_type.index)
        cdef const Standing* standing = &self.standings.record_of(agent).standing
        cdef Part* own = &NO_PART if pair == NOBODY else self.standings.parts + pair
        cdef double strength = self.standings.fit.pair_strength
        cdef bint is_hopeless
        cdef double head_start = HEAD_START * task_type.lists.prefers(self.ledger.pool, agent)
        cdef double prior = kind.mean + kind.spread * standing.effect
        cdef double rate = shrunk(Mean(own.reward + head_start, own.answered + head_start), prior, strength)
        cdef double variance = 1 / (strength + own.answered + own.in_flight), borrowed = strength * variance
        cdef double bonus = pair_bonus(terms.optimism, variance) + borrowed * borrowed * standing.bonus
        out.rate, out.exploitation, out.slope = rate, rate, kind.spread * bonus
        if not 0 <= rate <= 1:  # The sum stays as it is, and with it the order of the strangers.
            out.exploitation = min(bounded(rate, 0, 1), rate + out.slope)
            out.slope = max(out.slope + rate - out.exploitation, 0)
        out.tries, out.is_forced = own.sums.tries, agent == terms.forced
        if kind.burden:
            is_hopeless = own.answered > 0 and not self.is_paced and rate < HOPELESS_SHARE * kind.best_rate
            self.charge(kind, standing, pair, is_hopeless, out)
        return 0

    cdef void charge(
        self, const TypeFit* kind, const Standing* standing, int32_t pair, bint is_hopeless, ScoreParts* out
    ) noexcept:
        """Take off the expected time and cost, and add the doubt about them to the bonus."""
        cdef Measures own
        read_measures(self.ledger, pair, &own)
        cdef double burden = self.standings.fit.burden_of(kind, &own, standing.ratio, self.weights)
        # Tries, not measured outcomes: or an agent that reports no cost stays in doubt for ever.
        cdef double doubt = burden * (1 - charged_share(standing, self.standings.fit, out.tries))
        # To fail at once and for free saves nothing.
        out.exploitation -= max(burden, kind.best_burden) if is_hopeless else burden
        out.slope += doubt

    cdef inline double merit_to_beat(self, const TypeFit* kind, double score) noexcept:
        """Return the merit that gives a stranger this score, less a margin for rounding and for ties."""
        cdef double merit = (score - kind.mean) * kind.per_spread - kind.first_bonus
        return max(merit - 1e-6 * (1 + fabs(merit)), -FAR / 2)

    # Forced turns

    cdef inline int32_t whose_turn(self, TaskType task_type) except -2:
        cdef Evidence all
        cdef bint has_trials = self.standings.fit.trial and (
            self.standings.tree.nodes[1].on_trial > -FAR or self.first_untried < self.ledger.pool.count
        )
        if not (has_trials or self.ledger.drift.applies_marks()) or not self.gives_turns:
            return NOBODY
        read_type_evidence(self.ledger, task_type, &all)
        cdef int32_t agent = NOBODY
        if all.tries % RETRIAL_PERIOD == 0 and self.ledger.drift.applies_marks():
            agent = least_tried_fallen(self.ledger, task_type, self.weights[<int>COST] * self.is_paced)
        if all.tries % TRIAL_PERIOD == TRIAL_PERIOD - 1 and has_trials and agent == NOBODY:
            self.enter_untried(task_type, None)
            agent = best_on_trial(self.standings, self.ledger, task_type)
        return agent

    cdef int enter_untried(self, TaskType task_type, Candidates candidates) except -1:
        """Give a record to the first untried agent that can take the task. The rest score alike."""
        cdef Pool pool = self.ledger.pool
        cdef const Record* record
        cdef int32_t agent, pair
        while self.first_untried < pool.count and task_type.lists.reaches_past_lists(pool):
            agent = <int32_t>self.first_untried
            if pool.agents[agent].flags & PRESENT and pool.agents[agent].first_pair == NOBODY:
                self.ledger.pair_of(agent, task_type)
                self.ledger.notify_pair_listeners()
            record = self.standings.record_of(agent)
            if record.sums.tries == 0 and task_type.lists.admits_now(pool, agent):
                pair = self.standings.pair_in(self.ledger, record, task_type)
                if not self.ledger.troubles.may_discount(agent, pair):
                    if candidates is None or candidates.can_take(agent):
                        break
            self.first_untried += 1
        return 0

    # Refitting

    cdef int pair_changed(self, int32_t pair) except -1:
        self.is_unchanged = False
        if self.standings.fit is not None:
            self.standings.update(self.ledger, pair)
        return Scoring.pair_changed(self, pair)

    cdef inline int refresh(self) except -1:
        """Bring the standings up to date, under a new fit if one is due."""
        if self.standings.fit is not self.kept_fit or self.is_overdue() or self.is_outgrown():
            self.refit()
        if self.weights[<int>COST] > self.standings.top_price:
            self.standings.top_price = 4 * self.weights[<int>COST]
            self.standings.stand_all(self.ledger)
        return 0

    cdef int refit(self) except -1:
        cdef Fit fit = self.standings.fit
        if fit is not self.kept_fit and fit is not None and self.is_unchanged and self.is_as_of_now(fit):
            return 0
        if self.can_refit_in_steps():
            self.is_refitting = True
            return 0
        if not self.is_overdue():
            if fit is not self.kept_fit:
                self.standings.sum_up(self.ledger, self.kept_fit)
            if not self.is_outgrown():
                return 0
        fit = Fit()
        fit.begin(self.ledger, self.preferences)
        while not fit.step(self.ledger, SIZE_MAX):
            pass
        self.standings.sum_up(self.ledger, fit)
        self.is_unchanged = True
        return 0

    cdef inline bint can_refit_in_steps(self) noexcept:
        """Return whether a refit would take long, and the fit in use is near enough to serve meanwhile."""
        cdef Fit fit = self.kept_fit
        return (
            fit is not None and fit is self.standings.fit and fit.pair_count > MOST_PAIRS_AT_ONCE
            and fit.day >= self.ledger.calendar.today - 1 and fit.revision == self.ledger.revision
            and not self.standings.has_news
            and (self.unread or self.standings.answers < 2 * fit.answers)  # The unread may have expired.
        )

    cdef int take_refit_step(self) except -1:
        cdef Fit fit = self.next_fit
        if self.unread:
            for _ in range(min(self.unread, PAIRS_IN_A_STEP)):
                self.pair_changed(<int32_t>self.unread - 1)
                self.unread -= 1
            self.is_refitting = self.unread > 0
            return 0
        if fit is None:
            fit = Fit()
            fit.begin(self.ledger, self.preferences)
        self.next_fit = None  # so that one that fails is dropped
        if fit.step(self.ledger, PAIRS_IN_A_STEP):
            self.ledger.notify_pair_listeners()
            self.standings.take_up(self.ledger, fit)
            self.kept_fit, self.unread = fit, self.standings.part_count
        else:
            self.next_fit = fit
        return 0

    cdef inline bint is_as_of_now(self, Fit fit) noexcept:
        return (
            fit.day == self.ledger.calendar.today and fit.revision == self.ledger.revision
            and fit.pool_size == self.ledger.pool.size and fit.mark_count == self.ledger.drift.mark_count
        )

    cdef inline bint is_overdue(self) noexcept:
        if self.kept_fit is None:
            return True
        if self.kept_fit.day != self.ledger.calendar.today or self.kept_fit.revision != self.ledger.revision:
            return True
        # A refit reads every pair, so it waits for a quarter as many answers as there are pairs.
        cdef double answers = self.standings.answers - self.kept_fit.answers
        return answers >= REFIT_GROWTH * self.kept_fit.cell_count and (
            answers > REFIT_GROWTH * self.kept_fit.evidence
            or (self.ledger.drift.is_on and self.ledger.drift.mark_count != self.kept_fit.mark_count)
        )

    cdef inline bint is_outgrown(self) noexcept:
        """Return whether some pairs call for a new fit. The standings must be under the kept one."""
        return self.standings.has_news or (
            self.standings.outgrown
            and self.standings.answers - self.kept_fit.answers >= <int64_t>self.kept_fit.cell_count
        )

    cdef int keep_terms(self) except -1:
        if self.kept_fit is not self.standings.fit:
            self.kept_fit, self.is_refitting, self.next_fit, self.unread = self.standings.fit, False, None, 0
        return self.take_refit_step() if self.is_refitting else 0
