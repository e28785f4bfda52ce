# What all scores have in common. A subclass of Scoring says what the score is.

cdef enum:  # Line.tie packs the tie rule: fewer tries, then preferred, then earlier in the pool.
    AGENT_BITS = 27
    TRIES_SHIFT = 28

cdef int64_t MOST_TRIES = (1LL << (64 - TRIES_SHIFT)) - 1
cdef int KEPT_INDEXES = 16  # of one task type, for different prices and filters
cdef double FORCEABLE = 0.75  # chance of an answer. An error is no try, so one would be owed for ever.


cdef struct TypeTerms:
    # What the scores of one task type have in common.
    double scale
    double means[MEASURES]  # each stands in for an unknown one
    bint means_used         # set by `score_parts` when one did
    double optimism         # only under `adaptive`, like the agent whose turn it is
    int32_t forced


cdef struct ScoreParts:
    double exploitation
    double slope           # the exploration term is scale * slope
    double rate            # the chance of success alone; only under `adaptive`
    int64_t tries
    bint is_forced         # it has too few tries, and scores infinity


cdef struct Choice:
    int32_t agent          # or NOBODY
    int32_t pair           # or NOBODY, if it was never tried
    double exploitation
    double exploration
    uint64_t tie


@cython.final
@cython.no_gc
cdef class ScoreIndex(Tournament):
    """One task type's tournament at one price and under the same filters, with what it has yet to hear of."""

    cdef double price
    cdef Filter allowed, barred
    cdef ScoreIndex older       # the same type's that was used before; or None
    cdef object strangers       # for `adaptive`
    cdef Indices changed        # pairs
    cdef bint is_current        # False: rebuild it, whatever `changed` holds
    cdef int32_t day
    cdef uint64_t basis         # for the scoring to number what its lines rest on
    cdef uint64_t lists_version
    cdef TypeTerms terms            # those that the lines were drawn with
    cdef size_t picks_on_old_means
    cdef DecayCache* decay_caches      # by slot; or NULL

    def __cinit__(self):
        self.changed = Indices()

    def __dealloc__(self):
        PyMem_RawFree(self.decay_caches)

    cdef inline bint is_for(self, double price, Candidates candidates) noexcept:
        return self.price == price and self.allowed is candidates.allowed and self.barred is candidates.barred

    cdef inline bint admits(self, int32_t agent) noexcept:
        if self.allowed is not None and not self.allowed.holds(agent):
            return False
        return self.barred is None or not self.barred.holds(agent)

    cdef int keep_decay_caches(self) except -1:
        cdef size_t size = self.width * sizeof(DecayCache)
        self.decay_caches = <DecayCache*>allocated(PyMem_RawRealloc(self.decay_caches, size))
        return 0

    cdef inline void forget_decay_cache(self, size_t slot) noexcept:
        if self.decay_caches != NULL:
            self.decay_caches[slot].horizon = NO_DAY

    cdef inline int mark(self, int32_t pair) except -1:
        cdef size_t i
        if self.is_current:
            for i in range(self.changed.count - 4 if self.changed.count > 4 else 0, self.changed.count):
                if self.changed.items[i] == pair:
                    return 0
            self.changed.append(pair)
            # Past this, one pass over all is cheaper than a path for each.
            self.is_current = self.changed.count <= 8 + self.width // 8
        return 0


cdef class Shift:
    """A change to the scores that holds for one task only, and so can have no index."""

    cdef int apply(self, int32_t agent, int32_t pair, double price, ScoreParts* parts) except -1:
        return 0


cdef class Scoring(PairListener):
    cdef Ledger ledger
    cdef list indexes  # by task type; None until the type is first picked for
    cdef double neutral_prior
    cdef double weights[MEASURES]  # That of cost is the price, which the pacer sets for each task.
    cdef bint weighs_measures, is_paced
    cdef bint gives_turns  # to agents that are owed one, whatever they cost
    cdef int32_t scout     # the agent that gets this task so that its cost is learned; or NOBODY

    def __cinit__(self, Ledger ledger, config):
        self.ledger, self.indexes = ledger, []
        self.neutral_prior, self.weights = config.neutral_prior, [config.time_weight, config.cost_weight]
        self.is_paced, self.gives_turns, self.scout = config.is_paced, True, NOBODY
        self.weighs_measures = self.weights[0] or self.weights[1] or self.is_paced
        ledger.pair_listeners.append(self)

    @cython.final
    cdef inline int read_terms(self, TaskType task_type, TypeTerms* terms) except -1:
        """Bring the indexes up to date, and find the terms. This comes before any score is read."""
        self.ledger.notify_pair_listeners()
        return self.find_terms(task_type, terms)

    cdef int find_terms(self, TaskType task_type, TypeTerms* terms) except -1:
        """Set the scale and the means, as they are now."""
        return 0

    cdef int score_parts(
        self, TaskType task_type, int32_t agent, int32_t pair, TypeTerms* terms, ScoreParts* out
    ) except -1:
        """Score one agent. `pair` is NOBODY if it has no history in this type."""
        return 0

    cdef int keep_terms(self) except -1:
        """Keep the last terms, which led to a pick. Only now may taking them have a lasting effect."""
        return 0

    cdef int pair_changed(self, int32_t pair) except -1:
        cdef PyObject* index = self.borrow_index(self.ledger.statistics.pairs[pair].task_type)
        while index != <PyObject*>None:
            (<ScoreIndex>index).mark(pair)
            index = <PyObject*>(<ScoreIndex>index).older
        return 0

    @cython.final
    cdef inline PyObject* borrow_index(self, int32_t task_type) noexcept:
        if task_type >= PyList_GET_SIZE(self.indexes):
            return <PyObject*>None
        return PyList_GET_ITEM(self.indexes, task_type)

    @cython.final
    cdef inline ScoreIndex index_of(self, Candidates candidates):
        """Return the index of these candidates at the present price."""
        cdef PyObject* index = self.borrow_index(candidates.task_type.index)
        if index == <PyObject*>None or not (<ScoreIndex>index).is_for(self.weights[<int>COST], candidates):
            self.bring_index_forward(candidates)
        return <ScoreIndex>self.borrow_index(candidates.task_type.index)

    @cython.final
    cdef int weigh_filters(self, Candidates candidates) except -1:
        """Drop filters that have not earned an index. Many that take turns would each redraw the pool."""
        if (candidates.allowed is None and candidates.barred is None) or not candidates.has_index():
            return 0
        cdef ScoreIndex index = <ScoreIndex>self.borrow_index(candidates.task_type.index)
        while index is not None and not index.is_for(self.weights[<int>COST], candidates):
            index = index.older
        return 0 if index is not None or candidates.earns_index() else candidates.drop_filters()

    @cython.final
    cdef int bring_index_forward(self, Candidates candidates) except -1:
        """Put that index first. A new one takes over the oldest, if that can be spared."""
        cdef int32_t task_type = candidates.task_type.index
        while task_type >= len(self.indexes):
            self.indexes.append(None)
        cdef ScoreIndex index = self.indexes[task_type], newer = None
        cdef int count = 1
        while index is not None and not index.is_for(self.weights[<int>COST], candidates):
            if index.older is None and (count == KEPT_INDEXES or not index.is_current):
                index.is_current, index.basis = False, 0
                break
            newer, index, count = index, index.older, count + 1
        if index is None:
            index = ScoreIndex()
        elif newer is not None:
            newer.older = index.older
        if index is not self.indexes[task_type]:
            index.older, self.indexes[task_type] = self.indexes[task_type], index
        index.price = self.weights[<int>COST]
        index.allowed, index.barred = candidates.allowed, candidates.barred
        return 0

    @cython.final
    cdef int score(
        self, TaskType task_type, int32_t agent, int32_t pair, TypeTerms* terms, Choice* out, Shift shift=None
    ) except -1:
        cdef ScoreParts parts
        self.score_parts(task_type, agent, pair, terms, &parts)
        if shift is not None:
            shift.apply(agent, pair, self.weights[<int>COST], &parts)
        self.discount(agent, pair, &parts)
        out.agent, out.pair, out.exploitation = agent, pair, parts.exploitation
        out.exploration = INFINITY if self.is_forced(agent, &parts) else terms.scale * parts.slope
        out.tie = self.tie_of(task_type, agent, parts.tries)
        return 0

    @cython.final
    cdef inline bint is_forced(self, int32_t agent, const ScoreParts* parts) noexcept:
        return parts.is_forced if self.scout == NOBODY else agent == self.scout

    @cython.final
    cdef inline int discount(self, int32_t agent, int32_t pair, ScoreParts* parts) except -1:
        """Take off the successes that an agent's recent errors stand to cost."""
        if not self.ledger.troubles.may_discount(agent, pair):
            return 0
        return discount_by(self.ledger, pair, self.ledger.troubles.chance_of_answer(agent, pair), parts)

    @cython.final
    cdef inline uint64_t tie_of(self, TaskType task_type, int32_t agent, int64_t tries) noexcept:
        cdef uint64_t is_ordinary = not task_type.lists.prefers(self.ledger.pool, agent)
        return with_tries(is_ordinary << AGENT_BITS | agent, tries)


cdef int discount_by(Ledger ledger, int32_t pair, double chance_of_answer, ScoreParts* parts) except -1:
    cdef Evidence own
    read_evidence(ledger, pair, &own)
    parts.exploitation -= (1 - chance_of_answer) * (own.reward + 1) / (own.answered + 1)
    parts.slope *= chance_of_answer
    parts.is_forced &= chance_of_answer > FORCEABLE
    return 0


cdef inline uint64_t with_tries(uint64_t tie, int64_t tries) noexcept nogil:
    return <uint64_t>min(tries, MOST_TRIES) << TRIES_SHIFT | tie & ((1 << TRIES_SHIFT) - 1)


cdef inline Line line_of(const ScoreParts* parts, uint64_t tie) noexcept nogil:
    return Line(FAR, 0, tie) if parts.is_forced else Line(parts.exploitation, parts.slope, tie)


cdef inline int32_t agent_of(uint64_t tie) noexcept nogil:
    return <int32_t>(tie & ((1 << AGENT_BITS) - 1))


cdef inline void start_terms(TypeTerms* terms, double scale) noexcept nogil:
    terms.scale, terms.means[0], terms.means[1], terms.means_used = scale, 0, 0, False
    terms.optimism, terms.forced = 0, NOBODY
