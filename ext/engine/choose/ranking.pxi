# The candidates in order of score, by a scan: for rankings, and for a pick that no index serves.

cdef struct Entry:
    Choice choice  # first, so that `better_first` can sort entries
    int64_t attempts
    int64_t in_flight


@cython.final
@cython.no_gc
cdef class Ranking:
    """The best `limit` candidates that can take the task, `among` some."""

    cdef list names  # the pool's, which only grow
    cdef Entry* entries
    cdef size_t count, capacity

    def __cinit__(self, Scoring scoring, Candidates candidates, Indices among, size_t limit, Shift shift):
        cdef TaskType task_type = candidates.task_type
        cdef bint is_full = False
        cdef TypeTerms terms
        cdef Day total
        cdef Choice choice
        cdef int32_t agent, pair
        cdef size_t i
        self.names = candidates.pool.names
        limit, shift = min(limit, among.count), None if candidates.reading is None else shift
        scoring.read_terms(task_type, &terms)
        for i in range(among.count if limit else 0):
            agent = among.items[i]
            if not candidates.can_take(agent):
                continue
            pair = scoring.ledger.find_pair(agent, task_type)
            scoring.score(task_type, agent, pair, &terms, &choice, shift)
            if is_full and better_first(&choice, &self.entries[limit - 1].choice) > 0:
                continue
            add_up(&scoring.ledger.statistics.pair_at(pair).history, &scoring.ledger.calendar, &total)
            self.entries = <Entry*>grown(self.entries, &self.capacity, self.count + 1, sizeof(Entry))
            self.entries[self.count].choice = choice
            self.entries[self.count].attempts = total.attempts
            self.entries[self.count].in_flight = scoring.ledger.statistics.pair_at(pair).in_flight
            self.count += 1
            if self.count == 2 * limit:
                self.keep_best(limit)
                is_full = True
        self.keep_best(limit)

    def __dealloc__(self):
        PyMem_RawFree(self.entries)

    cdef void keep_best(self, size_t limit) noexcept:
        if self.count > 1:
            qsort(self.entries, self.count, sizeof(Entry), better_first)
        self.count = min(self.count, limit)

    cdef list rows(self, str strategy):
        """Return reasons.Ranked tuples. This runs Python code, and so reads nothing that may change."""
        cdef Entry* entry
        cdef size_t i
        cdef list rows = []
        cdef char[LONGEST_WORDS] words
        cdef char* end
        cdef Choice* choice
        for i in range(self.count):
            entry = self.entries + i
            choice = &entry.choice
            end = spell_choice(words, strategy in ADAPTIVE, choice)
            rows.append(tuple.__new__(reasons.Ranked, (
                self.names[choice.agent], choice.exploitation + choice.exploration, choice.exploitation,
                choice.exploration, entry.attempts, entry.in_flight, words[:end - words].decode("ascii"),
            )))
        return rows


cdef inline char* spell_choice(char* at, bint is_adaptive, const Choice* choice) except NULL:
    return spell_score(at, is_adaptive, choice.exploitation, choice.exploration, choice.tie >> TRIES_SHIFT)


cdef int scan_for_leader(Scoring scoring, Candidates candidates, Choice* choice) except -1:
    cdef Ranking ranking = Ranking(scoring, candidates, candidates.among(), 1, None)
    choice.agent = NOBODY
    if ranking.count:
        choice[0] = ranking.entries[0].choice
    return 0


cdef int better_first(const void* first, const void* second) noexcept nogil:
    cdef const Choice* a = <const Choice*>first
    cdef const Choice* b = <const Choice*>second
    cdef double ours = a.exploitation + a.exploration, theirs = b.exploitation + b.exploration
    if ours != theirs:
        return -1 if ours > theirs else 1
    return (a.tie > b.tie) - (a.tie < b.tie)
