# An agent's run: its bad endings since its last success, and how likely they were by its own record.

cdef double PRIOR_OUTCOMES = 2  # what the pool's rate counts for in a task type's, and that in a pair's

cdef enum:
    SHORTEST_STREAK = 3


cdef inline void end_run(Streak* run) noexcept:
    run[0] = Streak(1, 0, run.number + 1, LATEST)


cdef inline uint32_t failures_in_run(const Pair* pair, const Agent* agent) noexcept:
    return pair.run_failures if pair.run_number == agent.run.number else 0


cdef inline void add_to_run(Pair* pair, Agent* agent, bint success, double picked_at) noexcept:
    cdef bint ends = success & (picked_at >= agent.run.began)
    pair.run_failures, pair.run_number = failures_in_run(pair, agent) + 1 - success, agent.run.number
    agent.run.number += ends
    agent.run.began = max(min(agent.run.began, max(picked_at, success * LATEST)), ends * LATEST)


cdef inline double chance_of_failure(
    Pair* pair, TaskType task_type, const Calendar* calendar, double in_pool, bint has_succeeded
) noexcept:
    """Return a pair's chance to fail. The run so far counts too, so a short record is slow to surprise.

    An agent that has never succeeded is held to what the others do.
    """
    cdef Day own, all
    add_up(&pair.history, calendar, &own)
    add_up(&task_type.history, calendar, &all)
    cdef double answers = judged(&own), failures = answers - own.successes
    cdef double others = max(judged(&all) - answers, 0)
    cdef double usual = bounded(others - (all.successes - own.successes), 0, others)
    usual = (usual + PRIOR_OUTCOMES * in_pool) / (others + PRIOR_OUTCOMES)
    if not has_succeeded:
        return usual
    # The usual rate is mostly the leader's, which would make an ordinary agent's failures look rare.
    return (failures + PRIOR_OUTCOMES * max(usual, 0.5)) / (answers + PRIOR_OUTCOMES)


cdef int excuse_run(
    Pool pool, Statistics statistics, int32_t agent, const Calendar* calendar, int way
) except -1:
    """Set the run's failures aside, from the newest day back; or, with a `way` of -1, count them again."""
    cdef int32_t index = pool.agents[agent].first_pair
    cdef int64_t left, count
    cdef Pair* pair
    cdef Day sums
    while index != NOBODY:
        pair = statistics.pairs + index
        left, sums.day = failures_in_run(pair, pool.agents + agent), INT32_MAX
        while left and day_before(&pair.history, sums.day) >= calendar.floor:
            read_day_of(&pair.history, day_before(&pair.history, sums.day), &sums)
            count = min(left, judged(&sums) - sums.successes if way > 0 else sums.excused)
            left -= count
            excuse_on(&pair.history, sums.day, way * count, calendar)
            excuse_on(&statistics.type_of(index).history, sums.day, way * count, calendar)
        index = pair.sibling
    return 0


cdef int excuse_on(History* history, int32_t day, int64_t change, const Calendar* calendar) except -1:
    cdef Day spare
    cdef Day* sums = open_day(history, day, calendar, &spare)
    sums.excused = <uint32_t>max(min(sums.excused + change, sums.attempts - sums.successes - sums.outages), 0)
    return close_day(history, sums)


cdef inline int count_in(
    History* history, int32_t day, const Outcome* outcome, bint is_excused, const Calendar* calendar
) except -1:
    cdef Day spare
    cdef Day* sums = open_day(history, day, calendar, &spare)
    count_outcome(sums, outcome)
    close_day(history, sums)
    return excuse_on(history, day, 1, calendar) if is_excused else 0


cdef inline double likelihood_of_failure(double chance, double length) noexcept:
    """Return what a failure does to a run's likelihood.

    To keep the cycle short, the first two are weighed only with the third, and never as very unlikely.
    """
    if length == SHORTEST_STREAK:
        return chance * max(chance * chance, 0.1)
    return chance if length > SHORTEST_STREAK else 1
