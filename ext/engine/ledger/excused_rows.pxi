# Which rows of the history the breaker put down to an outage.
#
# A day keeps only the number of such failures. They are taken to be those in the agent's longest runs.

cdef set excused_rows(Ledger ledger):
    """Return the `address_of` each. The rows' corrections must have been applied."""
    cdef Statistics statistics = ledger.statistics
    cdef dict counts = {}, runs = {}, failures = {}  # by pair and day; by agent; by pair and day
    cdef Day sums
    cdef uint32_t at
    cdef int32_t pair
    cdef Row* row
    cdef size_t i
    for pair in range(<int32_t>statistics.count):
        at = 0
        while next_day(&statistics.pairs[pair].history, &at, &sums):
            if sums.excused:
                counts[pair, sums.day] = sums.excused
                runs[statistics.pairs[pair].agent] = [0]
    for i in range(ledger.rows.count if counts else 0):
        row = ledger.rows.at(i)
        pair = pair_of_row(ledger, row) if row.has_pick and is_listed(ledger, row) else NOBODY
        if pair == NOBODY or statistics.pairs[pair].agent not in runs:
            continue
        if row.outcome.result == SUCCESS:
            runs[statistics.pairs[pair].agent] = [0]
        elif not row.outcome.error:
            length = runs[statistics.pairs[pair].agent]  # a list, which all of the run's rows share
            length[0] += 1
            failures.setdefault((pair, day_of(row.outcome.time)), []).append((length, address_of(row)))
    cdef set excused = set()
    for key, count in counts.items():
        excused.update([failure[1] for failure in sorted(failures.get(key, ()))[-count:]])
    return excused


cdef inline uintptr_t address_of(const Row* row) noexcept:
    return <uintptr_t>row


cdef inline int32_t pair_of_row(Ledger ledger, const Row* row) except -2:
    # An agent that left and came back has another index now.
    return ledger.statistics.probe(ledger.pool.find(ledger.pool.names[row.agent]), row.task_type)[0]
