# Finds the best-scored candidate. A subclass says what the score is.

cdef enum:  # Line.tie packs the tie rule: fewer tries, then preferred, then earlier in the pool.
    AGENT_BITS = 27
    TRIES_SHIFT = 28

cdef int64_t MOST_TRIES = (1LL << (64 - TRIES_SHIFT)) - 1


cdef struct Terms:
    # What the scores of one task type have in common.
    double boost
    double mean_duration   # stands in for an unknown one
    double mean_cost
    bint means_used        # set by `stand` when a mean stood in


cdef struct Standing:
    double exploitation
    double slope           # the exploration term is boost * slope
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
cdef class Contest(Tournament):
    """One task type's tournament, with what it has yet to hear of."""

    cdef Indices changed        # pairs
    cdef bint is_current        # False: rebuild it, whatever `changed` holds
    cdef int32_t day
    cdef uint64_t basis         # for the scoring to number what its lines rest on
    cdef uint64_t lists_version
    cdef Terms terms            # those that the lines were drawn with
    cdef size_t picks_on_old_means

    def __cinit__(self):
        self.changed = Indices()

    cdef inline int mark(self, int32_t pair) except -1:
        if self.is_current:
            self.changed.append(pair)
            # Past this, one pass over all is cheaper than a path for each.
            self.is_current = self.changed.count <= 8 + self.width // 8
        return 0


cdef class Scoring(Watcher):
    cdef Ledger ledger
    cdef list contests  # by task type; None until the type is first picked for

    def __cinit__(self, Ledger ledger, config):
        self.ledger, self.contests = ledger, []
        ledger.watchers.append(self)

    @cython.final
    cdef inline int take_terms(self, TaskType task_type, Terms* terms) except -1:
        """Comes before any score is read."""
        self.ledger.tell_watchers()
        return self.find_terms(task_type, terms)

    cdef int find_terms(self, TaskType task_type, Terms* terms) except -1:
        """Sets the boost and the means, as they are now."""
        return 0

    cdef int stand(
        self, TaskType task_type, int32_t agent, int32_t pair, Terms* terms, Standing* out
    ) except -1:
        """Scores one agent. `pair` is NOBODY if it has no history in this type."""
        return 0

    cdef void keep_terms(self) noexcept:
        """The last terms led to a pick. Only now may taking them have a lasting effect."""

    cdef int catch_up(self, TaskType task_type, Contest contest) except -1:
        """Marks the lines that have moved for any reason but a change to their own pair."""
        return 0

    cdef int pair_changed(self, int32_t pair) except -1:
        cdef PyObject* contest = self.borrow_contest(self.ledger.statistics.pairs[pair].task_type)
        return 0 if contest == <PyObject*>None else (<Contest>contest).mark(pair)

    @cython.final
    cdef inline PyObject* borrow_contest(self, int32_t task_type) noexcept:
        if task_type >= PyList_GET_SIZE(self.contests):
            return <PyObject*>None
        return PyList_GET_ITEM(self.contests, task_type)

    @cython.final
    cdef int judge(
        self, TaskType task_type, int32_t agent, int32_t pair, Terms* terms, Choice* out
    ) except -1:
        cdef Standing standing
        self.stand(task_type, agent, pair, terms, &standing)
        out.agent, out.pair, out.exploitation = agent, pair, standing.exploitation
        out.exploration = INFINITY if standing.is_forced else terms.boost * standing.slope
        out.tie = self.tie_of(task_type, agent, standing.tries)
        return 0

    @cython.final
    cdef inline uint64_t tie_of(self, TaskType task_type, int32_t agent, int64_t tries) except? 0:
        cdef uint64_t is_ordinary = not task_type.lists.prefers(self.ledger.pool, agent)
        return <uint64_t>min(tries, MOST_TRIES) << TRIES_SHIFT | is_ordinary << AGENT_BITS | agent

    @cython.final
    cdef inline int draw_line(self, TaskType task_type, Contest contest, int32_t pair) except -1:
        cdef Pair* entry = self.ledger.statistics.pairs + pair
        cdef Line* line = contest.lines + entry.slot
        cdef Standing standing
        if not (
            self.ledger.pool.is_free(entry.agent) and task_type.lists.admits(self.ledger.pool, entry.agent)
        ):
            line[0] = Line(-INFINITY, 0, UINT64_MAX)
            return 0
        self.stand(task_type, entry.agent, pair, &contest.terms, &standing)
        line.base = INFINITY if standing.is_forced else standing.exploitation
        line.slope = 0 if standing.is_forced else standing.slope
        line.tie = self.tie_of(task_type, entry.agent, standing.tries)
        return 0

    @cython.final
    cdef int best(self, Candidates candidates, Choice* choice) except -1:
        cdef TaskType task_type = candidates.task_type
        if <size_t>task_type.first_untried < self.ledger.pool.count:
            self.enter_first_untried(candidates)
        if self.borrow_contest(task_type.index) == <PyObject*>None:
            self.start_contest(task_type.index)
        cdef Contest contest = <Contest>self.borrow_contest(task_type.index)
        self.update(task_type, contest)
        cdef size_t slot = contest.winner(contest.terms.boost)
        if candidates.has_exclusions:
            slot = best_not_excluded(contest, candidates, 1)
        if slot == SIZE_MAX or contest.lines[slot].base == -INFINITY:
            choice.agent = NOBODY
            return 0
        cdef Line* line = contest.lines + slot
        cdef int32_t pair = task_type.pairs.items[slot]
        if line.base == INFINITY:
            return self.judge(task_type, agent_of(line.tie), pair, &contest.terms, choice)
        choice[0] = Choice(agent_of(line.tie), pair, line.base, contest.terms.boost * line.slope, line.tie)
        return 0

    @cython.final
    cdef int start_contest(self, int32_t task_type) except -1:
        while task_type >= len(self.contests):
            self.contests.append(None)
        self.contests[task_type] = Contest()
        return 0

    @cython.final
    cdef int enter_first_untried(self, Candidates candidates) except -1:
        """Untried agents score alike, so only the first that can take the task needs a pair and a line."""
        cdef TaskType task_type = candidates.task_type
        cdef Ledger ledger = self.ledger
        cdef Summary summary
        cdef int32_t agent
        if task_type.pairs.count == ledger.pool.count or not task_type.lists.reaches_past_lists(ledger.pool):
            task_type.first_untried = <int32_t>ledger.pool.count
        for agent in range(task_type.first_untried, <int32_t>ledger.pool.count):
            if candidates.includes(agent):
                ledger.summarize(ledger.pair_of(agent, task_type), &summary)
                if candidates.can_take(agent) and self.is_untried(agent, &summary):
                    break
            task_type.first_untried = agent + 1
        return 0

    cdef bint is_untried(self, int32_t agent, const Summary* summary) noexcept:
        """Whether it scores at least as high as any unlisted agent that has no pair."""
        return tries_of(summary) == 0

    @cython.final
    cdef inline int update(self, TaskType task_type, Contest contest) except -1:
        cdef Terms terms
        cdef size_t i
        self.take_terms(task_type, &terms)
        self.catch_up(task_type, contest)
        if (
            not contest.is_current
            or contest.day != self.ledger.calendar.today
            or contest.lists_version != task_type.lists_version
            or task_type.pairs.count > contest.width
            or (contest.terms.means_used and means_are_due(contest, &terms, task_type.pairs.count))
        ):
            return self.rebuild(task_type, contest, terms)
        contest.terms.boost = terms.boost
        if not contest.terms.means_used:
            contest.terms = terms
        for i in range(contest.changed.count):
            self.draw_line(task_type, contest, contest.changed.items[i])
            contest.replay_from(self.ledger.statistics.pairs[contest.changed.items[i]].slot, terms.boost)
        contest.changed.count = 0
        return 0

    @cython.final
    cdef int rebuild(self, TaskType task_type, Contest contest, Terms terms) except -1:
        cdef Indices listed = task_type.lists.present
        cdef size_t i
        contest.is_current = False
        for i in range(listed.count):  # They may be preferred, so no other untried agent stands for them.
            self.ledger.pair_of(listed.items[i], task_type)
        contest.make_room(task_type.pairs.count)
        contest.terms = terms
        for i in range(task_type.pairs.count):
            self.draw_line(task_type, contest, task_type.pairs.items[i])
        contest.play_all(terms.boost)
        contest.changed.count = contest.picks_on_old_means = 0
        contest.day, contest.lists_version = self.ledger.calendar.today, task_type.lists_version
        contest.is_current = True
        return 0


cdef inline int32_t agent_of(uint64_t tie) noexcept nogil:
    return <int32_t>(tie & ((1 << AGENT_BITS) - 1))


cdef inline int64_t tries_of(const Summary* summary) noexcept nogil:
    return summary.total.attempts + summary.total.unanswered + summary.in_flight


cdef bint means_are_due(Contest contest, const Terms* terms, size_t pair_count) noexcept:
    """New means redraw every line. Small moves wait until that costs 32 lines a pick."""
    cdef double duration_moved = fabs(terms.mean_duration - contest.terms.mean_duration)
    cdef double cost_moved = fabs(terms.mean_cost - contest.terms.mean_cost)
    if duration_moved == 0 and cost_moved == 0:
        return False
    contest.picks_on_old_means += 1
    return (
        32 * contest.picks_on_old_means >= pair_count
        or duration_moved > 0.1 * contest.terms.mean_duration
        or cost_moved > 0.1 * contest.terms.mean_cost
    )


cdef size_t best_not_excluded(Contest contest, Candidates candidates, size_t node) noexcept:
    """Looks only under the matches that an excluded agent won. SIZE_MAX if it finds nobody."""
    cdef size_t slot = contest.result(node).winner
    if contest.lines[slot].base == -INFINITY:
        return SIZE_MAX
    if not candidates.excludes(agent_of(contest.lines[slot].tie)):
        return slot
    if node >= contest.width:
        return SIZE_MAX
    cdef size_t left = best_not_excluded(contest, candidates, 2 * node)
    cdef size_t right = best_not_excluded(contest, candidates, 2 * node + 1)
    if left == SIZE_MAX or right == SIZE_MAX:
        return min(left, right)
    return right if beats(contest.lines + right, contest.lines + left, contest.terms.boost) else left
