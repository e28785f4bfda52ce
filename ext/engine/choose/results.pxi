# What `adaptive` reads of a pair. Unlike `read_evidence`, it holds decay back and fills in unknown quality.

cdef struct Results:
    # Decayed, and less what a change has set aside.
    double answered
    double successes
    double shortfall
    int64_t answers   # the plain count of outcomes and unanswered picks


cdef struct Mean:
    double total
    double weight


cdef inline void read_results(Ledger ledger, int32_t pair, double restored, Results* out) noexcept:
    """Read a pair's results, with this share of what decay has taken given back."""
    cdef History* history = &ledger.statistics.pairs[pair].history
    cdef Decayed own
    cdef double weight = weigh_to_newest(history, &ledger.calendar, &own)
    out.answered, out.successes = weight * (own.attempts + own.unanswered), weight * own.successes
    out.shortfall, out.answers = weight * own.shortfall, own.tries
    if ledger.drift.is_marked(pair):
        leave_out_mark(ledger, pair, weight * own.attempts, weight * own.unanswered, out)
    elif restored:
        restore(history, &ledger.calendar, restored, out)


cdef void leave_out_mark(
    Ledger ledger, int32_t pair, double attempts, double unanswered, Results* out
) noexcept:
    # Capped at the pair's own, since a mark may arrive before the outcomes that it sets aside.
    cdef Decayed aside
    weigh(&ledger.drift.find(pair).mark.aside, &ledger.calendar, &aside)
    attempts = max(attempts - aside.attempts, 0)
    out.answered = attempts + max(unanswered - aside.unanswered, 0)
    out.successes = bounded(out.successes - aside.successes, 0, attempts)
    out.shortfall = bounded(out.shortfall - aside.shortfall, 0, out.successes)


cdef void restore(History* history, const Calendar* calendar, double share, Results* out) noexcept:
    cdef Day total
    cdef Decayed whole
    add_up(history, calendar, &total)
    as_decayed(&total, &whole)
    out.answered += share * (whole.attempts + whole.unanswered - out.answered)
    out.successes += share * (whole.successes - out.successes)
    out.shortfall += share * (whole.shortfall - out.shortfall)


cdef inline Mean rated_shortfall(const Day* total) noexcept:
    """Return the shortfall, and the number of successes that had a quality.

    That number is not stored. This is exact unless failures were given a quality above 0.
    """
    return Mean(total.shortfall, min(total.quality + total.shortfall, <double>total.successes))


cdef double full_shortfall(Ledger ledger, int32_t pair, const Results* results, double usual) noexcept:
    """Return a pair's shortfall, with its own usual one, or else everyone's, for each unrated success."""
    cdef Day total
    add_up(&ledger.statistics.pairs[pair].history, &ledger.calendar, &total)
    cdef Mean rated = rated_shortfall(&total)
    cdef double unrated = results.successes * (1 - rated.weight / total.successes) if total.successes else 0
    return min(results.shortfall + unrated * shrunk(rated, usual, 1), results.successes)


cdef inline Mean levelled(double total, double count, double variance) noexcept:
    """Weigh one pair for a mean. The weight levels off at 1 / variance, so no leader drowns the rest."""
    cdef double share = 1 / (1 + variance * count)
    return Mean(total * share, count * share)


cdef inline void add_mean(Mean* mean, Mean more) noexcept:
    mean.total += more.total
    mean.weight += more.weight


cdef inline double shrunk(Mean mean, double prior, double prior_weight) noexcept:
    return (mean.total + prior_weight * prior) / (mean.weight + prior_weight)
