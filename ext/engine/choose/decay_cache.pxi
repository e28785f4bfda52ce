# A pair's evidence from tomorrow on, in 32 bytes. A large index keeps one beside each line, so that a
# new day needs only a pass over two compact arrays, and not a visit to every pair.

cdef struct DecayCache:
    double answered   # decayed to `anchor`, like `reward`
    double reward
    int64_t tries
    int32_t anchor
    int32_t horizon   # it holds until the calendar's passes this, or the pair changes; NO_DAY if unknown


cdef inline void fill_decay_cache(Ledger ledger, int32_t pair, DecayCache* out) noexcept:
    """Cache a pair's evidence. This comes after `read_evidence`, whose bits it must give."""
    cdef Pair* entry = ledger.statistics.pairs + pair
    cdef History* history = &entry.history
    cdef Decayed decayed
    cdef int k
    out.horizon = NO_DAY
    if entry.in_flight or history.newest.day > ledger.calendar.today or ledger.drift.is_marked(pair):
        return
    if ledger.troubles.may_discount(entry.agent, pair):
        return
    if history.newest.day <= ledger.calendar.horizon:
        out[0] = DecayCache(0, 0, 0, INT32_MAX, INT32_MAX)
        return
    as_decayed(&history.newest, &decayed)
    out.anchor = out.horizon = history.newest.day
    if history.older != NULL:
        k = first_holding(history.older, ledger.calendar.horizon + 1)
        if k == CACHED_EXPIRIES:
            out.horizon = NO_DAY
            return
        add_older(&decayed, history.older, k, &ledger.calendar, out.anchor)
        out.horizon = history.older.horizons[k]
    out.answered, out.tries = decayed.attempts + decayed.unanswered, decayed.tries
    out.reward = reward_of(&decayed, ledger.drift.quality_weight)


cdef inline void evidence_from(const DecayCache* cache, const Calendar* calendar, Evidence* out) noexcept:
    cdef double weight = weight_of(calendar, calendar.today, cache.anchor)
    out.answered, out.reward = weight * cache.answered, weight * cache.reward
    out.in_flight, out.tries = 0, cache.tries
