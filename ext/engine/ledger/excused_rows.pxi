# Which rows of the history the breaker put down to an outage.
#
# A day keeps only the number of such failures. They are taken to be those in the agent's longest runs.

cdef enum:
    LONGEST_RUN = 255  # Longer ones count as equal.


cdef set excused_rows(Ledger ledger):
    """Return the `address_of` each. The rows' corrections must have been applied."""
    cdef Statistics statistics = ledger.statistics
    cdef dict left = {}  # by pair and day
    cdef set excused = set()
    cdef Day sums
    cdef uint32_t at
    cdef int32_t pair
    for pair in range(<int32_t>statistics.count):
        at = 0
        while next_day(&statistics.pairs[pair].history, &at, &sums):
            if sums.excused:
                left[pair, sums.day] = sums.excused
    lengths = run_lengths(ledger) if left else bytearray()
    for length in range(LONGEST_RUN, 0, -1):
        place = len(lengths)
        while left and (place := lengths.rfind(length, 0, place)) >= 0:
            key = pair_of_row(ledger, ledger.rows.at(place)), day_of(ledger.rows.at(place).outcome.time)
            if key in left:
                excused.add(address_of(ledger.rows.at(place)))
                left[key] -= 1
                if not left[key]:
                    del left[key]
    return excused


cdef bytearray run_lengths(Ledger ledger):
    """Return, for each row, how many plain failures its agent's run has; 0 for a row that is none."""
    cdef bytearray lengths = bytearray(ledger.rows.count), of_agents = bytearray(len(ledger.pool.names))
    cdef unsigned char* length = lengths
    cdef unsigned char* run = of_agents
    cdef Row* row
    cdef size_t i
    for i in range(ledger.rows.count):  # Number the failures of each run.
        row = ledger.rows.at(i)
        if row.has_pick and not row.outcome.error and is_listed(ledger, row):
            run[row.agent] = 0 if row.outcome.result == SUCCESS else min(run[row.agent] + 1, LONGEST_RUN)
            length[i] = run[row.agent]
    memset(run, 0, len(of_agents))
    for i in reversed(range(ledger.rows.count)):  # Give each the number of its run's last.
        if length[i]:
            row = ledger.rows.at(i)
            last = max(run[row.agent], length[i])
            run[row.agent], length[i] = 0 if length[i] == 1 else last, last
    return lengths


cdef inline uintptr_t address_of(const Row* row) noexcept:
    return <uintptr_t>row


cdef inline int32_t pair_of_row(Ledger ledger, const Row* row) except -2:
    # An agent that left and came back has another index now.
    return ledger.statistics.probe(ledger.pool.find(ledger.pool.names[row.agent]), row.task_type)[0]
