# The adaptive score. docs/adaptive.md gives the formulas, and draftpick.reference.adaptive is its twin.

cdef double OPTIMISM = 2.6         # tuned, with the fourth root, on real and simulated pools
cdef double HEAD_START = 1         # successes credited to a preferred agent
cdef double USUAL_WEIGHT = 0.5     # how many task types "it costs what others do" counts for
cdef double REFIT_GROWTH = 0.25

cdef enum:
    SHORT_CHAIN = 16
    RETRIAL_PERIOD = 79  # a prime, so that no rhythm in the traffic skips every turn


cdef struct Record:
    # What all of an agent's task types say of it.
    Mean effect
    double expected_weight  # effect.weight, once the picks in flight are answered
    Mean ratios[MEASURES]   # of its measures to the usual ones
    int64_t tries
    uint64_t basis          # the fit that these were summed under; 0 after a change
    # The agents form a list, latest change first, which each task type reads back to its cursor.
    uint64_t changed_at     # 0: not in the list
    int32_t newer, older


@cython.final
cdef class IndexCursor:
    """What one task type's index has been told."""

    cdef uint64_t at, lists_version
    cdef int32_t retried


@cython.final
cdef class Adaptive(Scoring):
    cdef Fit fit, kept_fit           # they differ only while a due refit has not yet led to a pick
    cdef uint64_t fit_count
    cdef int32_t retried             # the pair whose turn it is, in the task type of the last `read_terms`
    cdef Record* records
    cdef size_t record_count, record_capacity
    cdef int32_t latest
    cdef uint64_t change_count
    cdef list cursors                # by task type
    cdef Indices behind

    def __cinit__(self, Ledger ledger, config):
        cdef size_t pair
        self.latest, self.cursors, self.behind = NOBODY, [], Indices()
        for pair in range(ledger.statistics.count):
            self.note_change(ledger.statistics.pairs[pair].agent)

    def __dealloc__(self):
        PyMem_RawFree(self.records)

    # The score

    cdef int find_terms(self, TaskType task_type, TypeTerms* terms) except -1:
        cdef Ledger ledger = self.ledger
        cdef Evidence all
        read_type_evidence(ledger, task_type, &all)
        if self.needs_refit(task_type, &all):
            self.fit_count += 1
            self.fit = Fit(ledger, self.neutral_prior, self.weighs_measures, self.fit_count)
        else:
            self.fit = self.kept_fit
        self.retried = NOBODY
        if ledger.drift.applies_marks() and all.tries % RETRIAL_PERIOD == 0:
            self.retried = self.least_tried_fallen(task_type)
        cdef double total = max(all.answered + all.in_flight - self.fit.of(task_type.index).set_aside, 0)
        cdef double rivals = candidate_count(task_type.lists, ledger.pool)
        start_terms(terms, OPTIMISM * sqrt(sqrt(1 + total / max(rivals, 1.0))))
        return 0

    cdef int score_parts(
        self, TaskType task_type, int32_t agent, int32_t pair, TypeTerms* terms, ScoreParts* out
    ) except -1:
        cdef Fit fit = self.fit
        cdef const TypeFit* kind = fit.of(task_type.index)
        cdef const Record* record = self.record_of(agent)
        cdef Evidence own
        read_evidence(self.ledger, pair, &own)
        cdef Mean said = fit.effect_of(task_type.index, own.answered, own.reward)
        cdef double precision = 1 / fit.agent_variance + (record.effect.weight - said.weight)
        cdef double prior = kind.mean + kind.noise * (record.effect.total - said.total) / precision
        cdef double strength = precision / (1 + fit.pair_variance * precision)
        cdef double head_start = HEAD_START * task_type.lists.prefers(self.ledger.pool, agent)
        prior = bounded(prior, LEAST_RATE, 1 - LEAST_RATE)
        cdef Mean results = Mean(own.reward + head_start, own.answered + head_start)
        out.exploitation = shrunk(&results, prior, strength)
        if record.expected_weight != record.effect.weight:
            precision = 1 / fit.agent_variance + (record.expected_weight - self.expected_weight(&own))
            strength = precision / (1 + fit.pair_variance * precision)
        out.slope = kind.spread / (strength + own.answered + own.in_flight)
        out.tries = own.tries
        if self.weighs_measures:
            self.charge(kind, record, pair, out)
        out.is_forced = record.tries < fit.trial or (pair == self.retried and pair != NOBODY)
        return 0

    cdef void charge(self, const TypeFit* kind, const Record* record, int32_t pair, ScoreParts* out) noexcept:
        """Take off the expected time and cost, and add the doubt about them to the slope."""
        cdef double variance = out.slope * out.slope, penalty, doubt
        cdef Measures own
        cdef Mean others, here
        cdef int j
        read_measures(self.ledger, &self.ledger.statistics.pair_at(pair).history, &own)
        for j in range(MEASURES):
            if self.weights[j] and kind.usual[j]:
                here = ratio_of(kind, &own, j)
                others = Mean(record.ratios[j].total - here.total, record.ratios[j].weight - here.weight)
                here = Mean(own.totals[j], own.counts[j])
                penalty = self.weights[j] * shrunk(&here, kind.usual[j] * shrunk(&others, 1, USUAL_WEIGHT), 1)
                # Tries, not measured outcomes: or an agent that reports no cost stays in doubt for ever.
                doubt = penalty / (1 + others.weight + out.tries)
                out.exploitation -= penalty
                variance += doubt * doubt
        out.slope = sqrt(variance)

    cdef inline double expected_weight(self, const Evidence* own) noexcept:
        return (own.answered + own.in_flight) / (1 + self.fit.pair_variance * (own.answered + own.in_flight))

    cdef inline const Record* record_of(self, int32_t agent) except NULL:
        cdef Record* record = self.room_for(agent)
        if record.basis != self.fit.number:
            self.sum_up(agent, record)
        return record

    cdef void sum_up(self, int32_t agent, Record* record) noexcept:
        cdef Pair* pairs = self.ledger.statistics.pairs
        cdef int32_t pair = self.ledger.pool.agents[agent].first_pair
        cdef const TypeFit* kind
        cdef Evidence own
        cdef Measures measures
        cdef Mean said
        cdef int j
        record.effect = record.ratios[0] = record.ratios[1] = Mean(0, 0)
        record.expected_weight, record.tries, record.basis = 0, 0, self.fit.number
        while pair != NOBODY:
            read_evidence(self.ledger, pair, &own)
            if own.tries:
                said = self.fit.effect_of(pairs[pair].task_type, own.answered, own.reward)
                add_mean(&record.effect, said)
                record.expected_weight += self.expected_weight(&own) if own.in_flight else said.weight
                record.tries += own.tries
                if self.weighs_measures:
                    kind = self.fit.of(pairs[pair].task_type)
                    read_measures(self.ledger, &pairs[pair].history, &measures)
                    for j in range(MEASURES):
                        add_mean(record.ratios + j, ratio_of(kind, &measures, j))
            pair = pairs[pair].sibling

    cdef int32_t least_tried_fallen(self, TaskType task_type) except -2:
        cdef Ledger ledger = self.ledger
        cdef Indices marked = ledger.drift.marked.get(task_type)
        cdef int32_t chosen = NOBODY, chosen_agent = NOBODY, agent
        cdef double fewest = INFINITY, tries
        cdef Evidence own
        cdef size_t i
        for i in range(0 if marked is None else marked.count):
            agent = ledger.statistics.pairs[marked.items[i]].agent
            if ledger.pool.is_free(agent) and task_type.lists.admits(ledger.pool, agent):
                read_evidence(ledger, marked.items[i], &own)
                tries = own.answered + own.in_flight
                if tries > fewest or (tries == fewest and agent > chosen_agent):
                    continue
                if ledger.drift.is_fallen(marked.items[i]):
                    chosen, chosen_agent, fewest = marked.items[i], agent, tries
        return chosen

    # Refitting

    cdef inline bint needs_refit(self, TaskType task_type, const Evidence* all) noexcept:
        # A refit reads every pair, so it waits for a quarter as many answers as there are pairs.
        cdef Fit fit = self.kept_fit
        cdef Ledger ledger = self.ledger
        if fit is None or fit.day != ledger.calendar.today or fit.revision != ledger.revision:
            return True
        cdef const TypeFit* kind = fit.of(task_type.index)
        if self.weighs_measures and self.has_new_measure(task_type, kind):
            return True
        return ledger.answer_count - fit.answer_count >= REFIT_GROWTH * fit.cell_count and (
            all.tries - all.in_flight - kind.count > REFIT_GROWTH * kind.evidence
            or (ledger.drift.is_on and ledger.drift.mark_count != fit.mark_count)
        )

    cdef bint has_new_measure(self, TaskType task_type, const TypeFit* kind) noexcept:
        # Until a fit has seen the first duration or cost, an unknown one would count as 0.
        cdef Measures all
        cdef int j
        read_measures(self.ledger, &task_type.history, &all)
        for j in range(MEASURES):
            if self.weights[j] and all.totals[j] and not kind.usual[j]:
                return True
        return False

    cdef void keep_terms(self) noexcept:
        self.kept_fit = self.fit

    # Keeping the indexes up to date

    cdef int pair_changed(self, int32_t pair) except -1:
        return self.note_change(self.ledger.statistics.pairs[pair].agent)

    cdef inline int note_change(self, int32_t agent) except -1:
        cdef Record* record = self.room_for(agent)
        if agent != self.latest:
            if record.changed_at:
                self.records[record.newer].older = record.older
                if record.older != NOBODY:
                    self.records[record.older].newer = record.newer
            if self.latest != NOBODY:
                self.records[self.latest].newer = agent
            record.older, self.latest = self.latest, agent
        self.change_count += 1
        record.changed_at, record.basis = self.change_count, 0
        return 0

    cdef inline Record* room_for(self, int32_t agent) except NULL:
        cdef size_t count = self.ledger.pool.count
        if <size_t>agent >= self.record_count:
            self.records = <Record*>grown(self.records, &self.record_capacity, count, sizeof(Record))
            memset(self.records + self.record_count, 0, (count - self.record_count) * sizeof(Record))
            self.record_count = count
        return self.records + agent

    cdef int catch_up(self, TaskType task_type, ScoreIndex index) except -1:
        """Mark the lines of the agents that changed in any task type. Each needs a pair in this one."""
        cdef Ledger ledger = self.ledger
        cdef int32_t agent = self.latest, pair
        cdef size_t i
        while task_type.index >= len(self.cursors):
            self.cursors.append(IndexCursor())
        cdef IndexCursor cursor = <IndexCursor>self.cursors[task_type.index]
        if cursor.lists_version != task_type.lists_version:
            cursor.at, cursor.lists_version, cursor.retried = 0, task_type.lists_version, NOBODY
        if index.basis != self.fit.number:
            index.basis, index.is_current = self.fit.number, False
        while agent != NOBODY and self.records[agent].changed_at > cursor.at:
            pair = recent_pair(ledger, agent, task_type)
            if pair != NOBODY:
                index.mark(pair)
            elif task_type.lists.admits(ledger.pool, agent):
                self.behind.append(agent)
            agent = self.records[agent].older
        for i in range(self.behind.count):  # Not in the loop above, as a new pair reorders the list.
            index.mark(ledger.pair_of(self.behind.items[i], task_type))
        self.behind.count, cursor.at = 0, self.change_count
        if cursor.retried != self.retried:
            if cursor.retried != NOBODY:
                index.mark(cursor.retried)
            if self.retried != NOBODY:
                index.mark(self.retried)
            cursor.retried = self.retried
        return 0

    cdef bint is_untried(self, int32_t agent, int32_t pair) noexcept:
        pair = self.ledger.pool.agents[agent].first_pair
        while pair != NOBODY and not tries_of(self.ledger, pair):
            pair = self.ledger.statistics.pairs[pair].sibling
        return pair == NOBODY


cdef inline int32_t recent_pair(Ledger ledger, int32_t agent, TaskType task_type) noexcept:
    """Find a pair of an agent that just changed: its pairs are in the cache, and the table is not."""
    cdef const Pair* pairs = ledger.statistics.pairs
    cdef int32_t pair = ledger.pool.agents[agent].first_pair
    for _ in range(SHORT_CHAIN):
        if pair == NOBODY or pairs[pair].task_type == task_type.index:
            return pair
        pair = pairs[pair].sibling
    return ledger.statistics.find(agent, task_type)


cdef inline size_t candidate_count(Lists lists, Pool pool) noexcept:
    cdef size_t count = pool.supplied_count, i
    if lists.is_open or not lists.is_built_in:
        return pool.size if lists.is_open else lists.present.count
    for i in range(lists.present.count):  # A built-in list has a few names.
        count += not pool.agents[lists.present.items[i]].flags & SUPPLIED
    return count


cdef inline Mean ratio_of(const TypeFit* kind, const Measures* own, int measure) noexcept:
    cdef Mean ratio = Mean(0, 0)
    if kind.usual[measure]:
        add_to_mean(&ratio, own.totals[measure] / kind.usual[measure], own.counts[measure], 1)
    return ratio


cdef inline void add_mean(Mean* mean, Mean more) noexcept:
    mean.total += more.total
    mean.weight += more.weight
