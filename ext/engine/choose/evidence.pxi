# What a score reads of one pair, or of a whole task type.

cdef enum:
    MEASURES = 2  # duration and cost


cdef struct Evidence:
    double answered   # decayed outcomes and unanswered picks, less what a change has set aside
    double reward      # likewise, of the successes
    double in_flight
    int64_t tries     # the plain count of outcomes, unanswered picks and picks in flight


cdef struct Measures:
    double counts[MEASURES]
    double totals[MEASURES]


cdef inline void read_evidence(Ledger ledger, int32_t pair, Evidence* out) noexcept:
    """Read a pair's decayed evidence. NOBODY stands for a pair that was never tried."""
    cdef Pair* entry = ledger.statistics.pair_at(pair)
    cdef Decayed decayed
    cdef double weight = weigh_to_newest(&entry.history, &ledger.calendar, &decayed)
    out.answered = weight * (decayed.attempts + decayed.unanswered)
    out.reward = weight * reward_of(&decayed, ledger.drift.quality_weight)
    out.in_flight, out.tries = entry.in_flight, decayed.tries + entry.in_flight
    if ledger.drift.is_marked(pair):
        out.answered, out.reward = ledger.drift.since_mark(pair)


cdef inline void read_type_evidence(Ledger ledger, TaskType task_type, Evidence* out) noexcept:
    """Read a whole task type's evidence, with nothing set aside and no reward."""
    cdef Decayed decayed
    cdef double weight = weigh_to_newest(&task_type.history, &ledger.calendar, &decayed)
    out.answered, out.reward = weight * (decayed.attempts + decayed.unanswered), 0
    out.in_flight, out.tries = task_type.in_flight, decayed.tries + task_type.in_flight


cdef void read_measures(Ledger ledger, History* history, Measures* out) noexcept:
    cdef Day total
    add_up(history, &ledger.calendar, &total)
    if not judged(&total):  # All that it has is from an outage.
        start_day(&total, 0)
    out.counts[0], out.totals[0] = without_freak(total.duration_count, total.duration, total.longest)
    out.counts[1], out.totals[1] = without_freak(total.cost_count, total.cost, total.dearest)


cdef inline (double, double) without_freak(double count, double total, double highest) noexcept:
    """Leave out a highest value of over ten times the others' mean, which could bury an agent for good."""
    cdef double rest = max(total - highest, 0)
    return (count - 1, rest) if highest * (count - 1) > 10 * rest else (count, total)


cdef inline int64_t tries_of(Ledger ledger, int32_t pair) noexcept:
    cdef Evidence own
    read_evidence(ledger, pair, &own)
    return own.tries
