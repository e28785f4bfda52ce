# Takes outcomes: here at once, and then into the journal; or through the store, whose order then decides.

cdef inline bint settle(Core core, Pick pick, Outcome* outcome, bint wait) except -1:
    """Settle one pick, and return whether that was its first settlement."""
    core.begin_change()
    check_pick(core, pick)
    outcome.time = settled_at(core, pick)
    if core.writes_through():
        if wait:
            return settle_one_through_store(core, pick, outcome)
        core.settles_ahead = True
    return settle_here(core, pick, outcome)


cdef inline int check_pick(Core core, Pick pick) except -1:
    if pick.store_id != core.store_id or pick.serial == 0 or core.now - pick.timestamp > SETTLE_SECONDS:
        refuse_pick(core, pick)
    return 0


cdef inline double settled_at(Core core, Pick pick) noexcept:
    """Return the time for a pick's outcome: now, unless both the pick and the store say that now is wrong."""
    if pick.timestamp > core.now + MAX_CLOCK_SKEW and core.state.ledger.latest > core.now + MAX_CLOCK_SKEW:
        return pick.timestamp
    return core.now


cdef int refuse_pick(Core core, Pick pick) except -1:
    if pick.store_id != core.store_id:
        raise reasons.foreign_pick()
    if pick.serial == 0:
        raise reasons.preview_pick()
    raise reasons.stale_pick(core.now - pick.timestamp)


cdef inline int tell_settled(Core core, Pick pick, const Outcome* outcome) except -1:
    if core.outbox.wants_local:
        core.outbox.add_outcome(pick, pick.agent, pick.task_type, outcome, True)
    return 0


cdef inline bint settle_here(Core core, Pick pick, const Outcome* outcome) except -1:
    cdef bint is_ours = pick.writer_id == core.writer_id
    cdef OpenPick* ours = core.state.writer.find(pick.serial) if is_ours else NULL
    if ours != NULL:
        core.state.ledger.settle(core.state.writer, ours, outcome)
    elif not settle_by_name(core.state.ledger, pick, outcome):
        return False
    if core.journal is not None:
        put_settle(core.journal_with_room(), pick, outcome, is_ours)
    tell_settled(core, pick, outcome)
    return True


cdef bint settle_by_name(Ledger ledger, Pick pick, const Outcome* outcome) except -1:
    cdef Writer writer = ledger.writer(pick.writer_id)
    cdef uint8_t strategy = ledger.statistics.strategy_number(pick.strategy)
    cdef uint32_t trail = ledger.statistics.trail_number(pick.trail)
    cdef OpenPick claimed = OpenPick(pick.serial, pick.timestamp, NOBODY, 0, SETTLED, strategy, trail, NAN)
    return ledger.settle_serial(writer, &claimed, pick.agent, pick.stage, pick.label, outcome)


cdef bint settle_one_through_store(Core core, Pick pick, const Outcome* outcome) except -1:
    return settle_together(core, [pick], outcome, None)[0]


cdef list settle_together(Core core, list picks, const Outcome* outcomes, EventWriter if_any_is_first):
    """Settle checked picks in one batch, and return whether each was settled for the first time."""
    cdef EventWriter events = Events.__new__(Events)
    cdef list sent = [], firsts = [False] * len(picks)
    cdef Pick pick
    cdef Writer writer
    cdef bint is_ours
    cdef Py_ssize_t i, place
    for i, pick in enumerate(picks):
        is_ours = pick.writer_id == core.writer_id
        writer = core.state.writer if is_ours else core.state.ledger.writer(pick.writer_id)
        if not writer.has_settled(pick.serial):
            put_settle(events, pick, outcomes + i, is_ours)
            sent.append(i)
    if not sent:
        return firsts
    if if_any_is_first is not None:
        put_if_first(events, if_any_is_first)
    core.resume_change()
    # The answer is empty if a retry finds the batch in a snapshot.
    cdef list answers = core.write(events, core.writes_through())
    for place in range(min(len(sent), len(answers))):
        i = sent[place]
        firsts[i] = answers[place]
        if firsts[i]:
            tell_settled(core, picks[i], outcomes + i)
    return firsts


cdef int withdraw(Core core, list picks) except -1:
    """Cancel picks past the guards and without waiting, so that it can't fail."""
    cdef Outcome outcome = unmeasured(CANCELLED, core.now)
    for pick in reversed(picks):
        settle_here(core, <Pick?>pick, &outcome)
    return 0


cdef int observe(Core core, agent, task_type, Outcome* outcome, at, bint wait) except -1:
    cdef EventWriter events
    core.begin_change()
    cdef str type_name = checked_task_type(core, task_type)
    cdef str name = agent if type(agent) is str else checks.agent_name(agent)
    outcome.time = core.now if at is None else checks.past_time(at, core.now)
    if core.state.ledger.pool.size == 0:
        core.start_pool([name])
    core.resume_change()
    cdef Ledger ledger = core.state.ledger
    cdef int32_t index = ledger.pool.known_agent(name)
    if day_of(outcome.time) < ledger.calendar.horizon:
        reasons.warn_of_expired(1, ledger.retention_days)
        return 0
    if wait and core.writes_through():
        events = Events()
        put_observe(events, name, type_name, outcome)
        (core.connection.commit_or_hold if core.is_remote else core.commit)(events)
    else:
        index = ledger.pair_of(index, ledger.statistics.task_type(type_name))
        core.observation_count += 1
        ledger.add_observation(index, outcome, ~core.writer_id, core.observation_count, core.now)
        if core.journal is not None:
            put_observe(core.journal_with_room(), name, type_name, outcome)
    if core.outbox.wants_local:
        core.outbox.add_outcome(None, name, type_name, outcome, True)
    return 0
