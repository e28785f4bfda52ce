# Many picks or outcomes in one call, with the results of a loop over the single calls.

cdef enum:
    SHORTEST_RUN = 3  # of one task type, for `pick_more` to pay


cdef list pick_many(Core core, Listeners listeners, dispatch, task_types):
    cdef list names = checked_task_types(core, task_types), picks = []
    cdef Py_ssize_t at, end = 0
    if names:
        begin_picking(core, listeners, None)
        check_room_for_picks(core.state.ledger, len(names))
    try:
        while len(picks) < len(names):
            at = len(picks)
            if dispatch is not None:
                picks.append(dispatch(Request(None, names[at])))
            else:
                core.resume_change()
                picks.append(pick_best(core, core.state.strategy, None, <str>names[at], None, None, None))
                if end <= at:
                    end = end_of_run(names, at)
                if end - at >= SHORTEST_RUN:
                    pick_more(core, picks, end)
            check_signals(len(picks) - 1)
        listeners.notify()
    except BaseException:
        withdraw(core, picks)
        listeners.notify()
        raise
    if core.shares_caps and dispatch is None and lost_slot(listeners, picks):
        return pick_many(core, listeners, None, names)
    return picks


cdef int pick_more(Core core, list picks, Py_ssize_t end) except -1:
    """Follow a `uct` pick with more of its task type, up to `end` or to one that is not ordinary.

    Such a pick changes only the scale and its own line's slope, so nothing else is looked at again.
    """
    cdef Ledger ledger = core.state.ledger
    cdef Writer writer = core.state.writer
    cdef TaskType task_type = core.state.candidates.task_type
    if not (
        type(core.state.strategy) is Strategy
        and type(core.state.strategy.scoring) is Uct
        and len(ledger.pair_listeners) == 1
        and not ledger.pool.has_open_breaker
        and not ledger.account.is_paced
        and <size_t>task_type.first_untried >= ledger.pool.count
    ):
        return 0
    cdef Uct uct = <Uct>core.state.strategy.scoring
    cdef ScoreIndex index = uct.index_of(core.state.candidates)
    cdef Pick first = picks[len(picks) - 1], pick
    cdef uint8_t strategy = core.state.strategy.number
    cdef OpenPick entry = OpenPick(core.last_serial, core.now, NOBODY, 0, IN_FLIGHT, strategy, 0, NAN)
    cdef Evidence all, own
    cdef Line* line
    cdef size_t slot
    cdef double next_scale, next_slope
    if index.terms.means_used:  # They are refreshed by the count of picks.
        return 0
    update_index(uct, task_type, index)
    read_type_evidence(ledger, task_type, &all)
    cdef double scale = index.terms.scale
    for _ in range(end - len(picks)):
        # The roots come first, so that the processor makes the Pick while it waits for them.
        next_scale = uct.scale_at(all.answered + (task_type.in_flight + 1))
        line = <Line*>index.winner(scale)
        if fabs(line.base) == FAR or ledger.pool.is_nearly_full(agent_of(line.tie)):
            break
        slot = line - index.lines
        entry.serial, entry.pair = entry.serial + 1, task_type.pairs.items[slot]
        if ledger.touched.count or ledger.troubles.may_discount(agent_of(line.tie), entry.pair):
            break
        read_evidence(ledger, entry.pair, &own)
        next_slope = slope_at(own.answered + (own.in_flight + 1))
        pick = pick_like(first, <str>PyList_GET_ITEM(ledger.pool.names, agent_of(line.tie)), line, scale)
        ledger.open_another(writer, entry)
        pick.serial = core.last_serial = entry.serial
        line.slope, line.tie, scale = next_slope, with_tries(line.tie, own.tries + 1), next_scale
        index.replay_from(slot, scale)
        index.forget_decay_cache(slot)
        picks.append(pick)
        if core.journal is not None:
            put_pick(core.journal_with_room(), pick, IN_FLIGHT)
        if core.outbox.wants_local:
            core.outbox.add_pick(pick, True)
    return 0


cdef inline Pick pick_like(Pick first, str agent, const Line* line, double scale):
    cdef Pick pick = Pick.__new__(Pick)
    pick.agent, pick.tries = agent, line.tie >> TRIES_SHIFT
    pick.exploitation, pick.exploration = line.base, scale * line.slope
    pick.task_type, pick.strategy, pick.fell_back = first.task_type, first.strategy, first.fell_back
    pick.stage = first.stage
    pick.store_id, pick.writer_id, pick.timestamp = first.store_id, first.writer_id, first.timestamp
    return pick


cdef Py_ssize_t end_of_run(list names, Py_ssize_t start) except -1:
    """Return where the task type changes, or else where Ctrl-C is next looked for."""
    cdef Py_ssize_t end = start + 1, last = min(len(names), (start // STEPS_AT_ONCE + 1) * STEPS_AT_ONCE)
    cdef str name = names[start]
    while end < last and (PyList_GET_ITEM(names, end) == <PyObject*>name or <str>names[end] == name):
        end += 1
    return end


cdef list settle_many(Core core, picks, outcomes):
    cdef list checked = checks.listed(picks, "picks")
    cdef Py_ssize_t count = len(checked), i
    cdef bytearray room = parsed_outcomes(checks.outcome_rows(outcomes, count))
    cdef Outcome* parsed = <Outcome*>PyByteArray_AS_STRING(room)
    for i in range(count):
        if type(<object>PyList_GET_ITEM(checked, i)) is not Pick:
            checked[i] = as_pick(checked[i])
            check_signals(i)
    cdef list firsts = [True] * count
    begin_settling(core, checked, parsed)
    if core.writes_through():
        return settle_together(core, checked, parsed, None)
    for i in range(count):
        if not settle_here(core, <Pick>PyList_GET_ITEM(checked, i), parsed + i):
            firsts[i] = False
        if core.state.ledger.drift.alarms.count:
            core.confirm_alarms()
    return firsts


cdef inline int begin_settling(Core core, list picks, Outcome* outcomes) except -1:
    """Check every pick, and date its outcome."""
    cdef Py_ssize_t i
    core.begin_change()
    for i in range(len(picks)):
        check_pick(core, <Pick>PyList_GET_ITEM(picks, i))
        outcomes[i].time = settled_at(core, <Pick>PyList_GET_ITEM(picks, i))
    return 0
