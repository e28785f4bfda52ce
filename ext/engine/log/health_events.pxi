# The event that carries the breaker's state in a snapshot: HEALTH. Its names say whose state it is.

cdef enum:
    RUN_FIELDS = 5  # of an agent, before those of its Health


cdef int put_health(
    EventWriter events, str agent, str task_type, const double* values, size_t count
) except -1:
    cdef size_t i
    events.start(HEALTH, agent, task_type)
    events.put(count)
    for i in range(count):
        events.put_double(values[i])
    return 0


cdef int put_pool_health(EventWriter events, Breaker breaker) except -1:
    if not breaker.run.picks and not breaker.troubles.by_name:
        return 0
    return put_health(events, None, None, <double*>&breaker.run, sizeof(PoolRun) // sizeof(double))


cdef int put_type_health(EventWriter events, TaskType task_type) except -1:
    return 0 if task_type.slowest < 0 else put_health(events, None, task_type.name, &task_type.slowest, 1)


cdef int put_agent_health(EventWriter events, Troubles troubles, int32_t index) except -1:
    cdef Agent* agent = troubles.pool.agents + index
    cdef Health* health = troubles.find(index)
    cdef double values[RUN_FIELDS + 32]
    if not (agent.run.length or agent.run.began < LATEST or agent.silent or health):
        return 0
    values[0], values[1] = agent.run.likelihood, agent.run.length
    values[2], values[3], values[4] = agent.silent, agent.silent_since, agent.run.began
    cdef size_t size = sizeof(Health) if health else 0
    if health:
        memcpy(values + <int>RUN_FIELDS, health, size)
    return put_health(events, troubles.pool.names[index], None, values, RUN_FIELDS + size // sizeof(double))


cdef int put_pair_health(EventWriter events, Troubles troubles, int32_t index) except -1:
    cdef Pair* pair = troubles.statistics.pairs + index
    cdef TaskType task_type = troubles.statistics.type_of(index)
    cdef double[3] values = [failures_in_run(pair, troubles.pool.agents + pair.agent), pair.refusals, 0]
    if not (values[0] or values[1]):
        return 0
    values[2] = task_type.shunned[index] if troubles.is_shunned(index) else 0
    return put_health(events, troubles.pool.names[pair.agent], task_type.name, values, 3)


cdef int apply_health(EventReader reader, str agent, str task_type) except -1:
    cdef Ledger ledger = reader.ledger
    cdef double values[RUN_FIELDS + 32]
    cdef size_t count = reader.source.get(RUN_FIELDS + sizeof(Health) // sizeof(double)), i
    cdef int32_t pair
    memset(values, 0, sizeof(values))
    for i in range(count):
        values[i] = reader.source.get_double(-1e18, 1e18)
    if agent is None and task_type is None:
        memcpy(&ledger.breaker.run, values, sizeof(PoolRun))
        restore_pool_run(ledger.breaker)
    elif agent is None:
        ledger.statistics.task_type(task_type).slowest = values[0]
    elif task_type is None:
        restore_agent(ledger.breaker, ledger.pool.index_of(agent), values, count > RUN_FIELDS)
    else:
        pair = ledger.pair_named(agent, task_type)
        restore_pair(ledger.troubles, pair, values)
    return ledger.follow_health()


cdef void restore_pool_run(Breaker breaker) noexcept:
    breaker.run.answers = max(breaker.run.answers, 0)
    breaker.run.successes = bounded(breaker.run.successes, 0, breaker.run.answers)
    if not breaker.is_on:
        breaker.run.down_at_pick = 0


cdef int restore_agent(Breaker breaker, int32_t index, const double* values, bint is_troubled) except -1:
    cdef Agent* agent = breaker.pool.agents + index
    agent.run.likelihood, agent.run.length = bounded(values[0], 0, 1), as_count(values[1], UINT32_MAX)
    agent.silent, agent.silent_since = as_count(values[2], UINT32_MAX), values[3]
    agent.run.began = min(values[4], LATEST)
    if not is_troubled:
        return 0
    cdef Health* health = breaker.troubles.of(index)
    memcpy(health, values + <int>RUN_FIELDS, sizeof(Health))
    health.calls, health.availability = max(health.calls, 0), bounded(health.availability, 0, 1)
    health.cause = as_count(health.cause, SILENCE)
    if not breaker.is_on:
        health.cause = health.is_confirmed = health.closed_at = health.closed_at_pick = 0
    if health.calls:
        breaker.troubles.start_fading(index)
    if health.cause and health.failed_in == breaker.run.number:
        breaker.down.append(breaker.pool.names[index])
    return breaker.await_gap(index, health) if health.cause else breaker.troubles.changed.append(index)


cdef int restore_pair(Troubles troubles, int32_t index, const double* values) except -1:
    cdef Pair* pair = troubles.statistics.pairs + index
    pair.run_failures = as_count(values[0], UINT32_MAX)
    pair.run_number = troubles.pool.agents[pair.agent].run.number
    pair.refusals = as_count(values[1], MOST_REFUSALS)
    if values[2] >= 1 and pair.refusals >= TOLERATED_REFUSALS:
        troubles.shun(index, as_count(values[2], INT32_MAX))
    return 0


cdef inline uint32_t as_count(double value, uint32_t most) noexcept:
    return <uint32_t>bounded(value, 0, most)
