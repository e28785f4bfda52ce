# The sums that every statistic comes from, shared by the engine and the table functions.
# A measure that is unknown is NaN here.

from libc.stdint cimport int32_t, int64_t, uint32_t


cdef struct Day:
    # Counts are integers, so the order in which outcomes arrive never changes them.
    int32_t day              # UTC days since 1970
    int32_t unanswered       # picks made on this day that timed out and still have no outcome
    int64_t attempts
    int64_t successes        # <= attempts, like the three counts below
    int64_t duration_count
    int64_t quality_count
    int64_t cost_count
    double duration
    double quality
    double cost
    double shortfall         # the sum of 1 - quality over the successes that have a quality
    double longest           # the highest duration and cost; 0 if unknown
    double dearest
    # What says nothing of skill. These stop at MOST_ERRORS.
    uint32_t errors          # of every kind; only the outages among them are attempts
    uint32_t outages         # failures that were reported as unavailable or timed out
    uint32_t excused         # other failures, which the circuit breaker put down to an outage
    uint32_t lost            # likewise, of the unanswered picks


cdef enum:  # The kinds of error, which are stored. records.ERRORS has their names.
    ANSWERED
    UNAVAILABLE
    TIMED_OUT
    RATE_LIMIT
    BAD_REQUEST


cdef enum:
    MOST_ERRORS = 1_000_000_000


cdef struct DayRow:
    # One pair's day, as it travels between modules and to the store.
    uint32_t agent           # an index into the list of names that comes with the rows
    uint32_t task_type       # likewise
    double last_updated      # epoch seconds of the newest outcome
    Day sums


cdef struct Summary:
    # One pair over the retention window: a row of the statistics table.
    uint32_t agent
    uint32_t task_type
    double last_updated      # meaningless while total.attempts is 0
    Day total                # undecayed; its day is unused
    int64_t in_flight
    double decayed_attempts
    double decayed_successes
    double decayed_unanswered
    double decayed_shortfall
    double discounted_attempts    # of the decayed tries that ended, what a change or an outage set aside
    double discounted_successes   # likewise, of the successes' reward


cdef inline int32_t day_of(double time) noexcept nogil:
    return <int32_t>(time / 86400.0)  # No time is before 1970, so this rounds down.


cdef inline void add_outcome(
    Day* sums, bint success, double duration, double quality, double cost
) noexcept nogil:
    sums.attempts += 1
    sums.successes += success
    if duration == duration:
        sums.duration_count += 1
        sums.duration += duration
        sums.longest = max(sums.longest, duration)
    if quality == quality:
        sums.quality_count += 1
        sums.quality += quality
        sums.shortfall += success * (1.0 - quality)
    if cost == cost:
        sums.cost_count += 1
        sums.cost += cost
        sums.dearest = max(sums.dearest, cost)


cdef inline void add_sums(Day* sums, const Day* more) noexcept nogil:
    sums.unanswered += more.unanswered
    sums.attempts += more.attempts
    sums.successes += more.successes
    sums.duration_count += more.duration_count
    sums.quality_count += more.quality_count
    sums.cost_count += more.cost_count
    sums.duration += more.duration
    sums.quality += more.quality
    sums.cost += more.cost
    sums.shortfall += more.shortfall
    sums.longest, sums.dearest = max(sums.longest, more.longest), max(sums.dearest, more.dearest)
    if more.errors | more.excused | more.lost:
        sums.errors = min(sums.errors + more.errors, <uint32_t>MOST_ERRORS)
        sums.outages = min(sums.outages + more.outages, <uint32_t>MOST_ERRORS)
        sums.excused = min(sums.excused + more.excused, <uint32_t>MOST_ERRORS)
        sums.lost = min(sums.lost + more.lost, <uint32_t>MOST_ERRORS)


cdef inline int64_t judged(const Day* sums) noexcept nogil:
    """Return the attempts that speak of skill."""
    return sums.attempts - sums.outages - sums.excused


cdef inline int64_t outcome_count(const Day* sums) noexcept nogil:
    return sums.attempts + sums.errors - sums.outages


cdef inline void start_day(Day* sums, int32_t day) noexcept nogil:
    sums[0] = Day(day, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0)


cdef inline bint is_empty(const Day* sums) noexcept nogil:
    return not (sums.attempts or sums.unanswered or sums.errors)
