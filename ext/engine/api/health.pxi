# Each agent's state, and the reason for it in words.

cdef dict CAUSES = {
    FAILURES: "an improbable run of failures",
    ERRORS: "errors in a row",
    CANCELLATIONS: "cancellations in a row",
    SILENCE: "its picks are overdue",
}


cdef list health_rows(Ledger ledger, double now):
    cdef Indices members = ledger.pool.members()
    cdef dict refused = {}
    cdef TaskType task_type
    cdef size_t i
    for task_type in ledger.statistics.task_types:
        for pair in task_type.shunned or ():
            refused.setdefault(ledger.statistics.pairs[<int32_t>pair].agent, []).append(task_type.name)
    agents = [members.items[i] for i in range(members.count)]
    return [health_row(ledger, agent, refused.get(agent), now) for agent in agents]


cdef tuple health_row(Ledger ledger, int32_t agent, list refused, double now):
    """Return the fields of a `records.Health`."""
    cdef Health* health = ledger.troubles.find(agent)
    cdef uint16_t blocked = ledger.pool.agents[agent].blocked
    cdef double availability = 1 if health == NULL else 0 if health.cause else health.availability
    cdef Gate gate
    name = ledger.pool.names[agent]
    for gate in ledger.pool.gates:
        if gate.bit & blocked & ~(1 << BREAKER_GATE | 1 << CAPACITY_GATE):
            until = gate.ends[name]
            reason = "rate limited" if health != NULL and health.limited_until == until else gate.reason
            state = "paused" if gate.reason == reasons.PAUSED else "blocked"
            return name, state, reason, None, until if until < INFINITY else None, None, availability
    if health != NULL and health.cause:
        state, time, tasks = "probing", now, 0
        if blocked >> BREAKER_GATE & 1:
            state, time = "down", min(max(health.gap_from + health.gap, now), LATEST)
            tasks = int(health.gap_from_pick + health.gap - ledger.breaker.run.picks)
        return name, state, CAUSES[<int>health.cause], health.opened_at, time, tasks, availability
    if blocked:
        return name, "full", reasons.FULL, None, None, None, availability
    if refused:
        return name, "degraded", f"it errs on tasks of type {refused[0]!r}", None, None, None, availability
    if availability < 1:
        return name, "degraded", "some calls err", None, None, None, availability
    return name, "healthy", None, None, None, None, availability
