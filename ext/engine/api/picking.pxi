# Makes picks under a native strategy.

cdef size_t EXPLAINED_AGENTS = limits.EXPLAINED_AGENTS


cdef inline int begin_picking(Core core, Listeners listeners, list agents) except -1:
    """Run all the Python code that a pick may need."""
    core.begin_change()
    listeners.notify()  # of the alarms that other processes' outcomes raised
    if core.state.ledger.account.is_paced:
        check_budget(core)
    if core.state.ledger.pool.size == 0:
        core.start_pool(agents or ())
    return core.resume_change()


cdef inline bint end_picking(Listeners listeners, Pick pick) except -1:
    """Return whether the pick stands. If not, another process was first to its agent's last slot."""
    if listeners.core.shares_caps and lost_slot(listeners, [pick]):
        return False
    if listeners.has_news():
        tell_or_withdraw(listeners, [pick])
    return True


cdef int tell_or_withdraw(Listeners listeners, list picks) except -1:
    """Tell of new picks. If Ctrl-C comes meanwhile, the caller never gets them, and so can't settle them."""
    try:
        return listeners.notify()
    except BaseException:
        withdraw(listeners.core, picks)
        raise


cdef Pick pick_best(
    Core core, Strategy strategy, str description, str stage, list agents, list exclude, Request request
):
    """Pick for a task. `request` has what only an experiment or an escalation adds, and may be None."""
    cdef Candidates candidates = aim_at_task(core, strategy, stage, agents, exclude, request)
    cdef Choice choice
    strategy.choose(candidates, &core.rng, &choice)
    if spares_money(core, strategy, &choice):
        strategy.choose(candidates, &core.rng, &choice)
    cdef Pick pick = checked_pick(core, strategy, &choice, description, agents, exclude, request)
    keep_pick(core, strategy, pick, &choice, True)
    return pick


cdef Pick pick_explained(
    Core core, Strategy strategy, str description, str stage, list agents, list exclude, Request request,
    uint64_t* preview_rng,
):
    """Pick, and keep the ranking. With a `preview_rng`, draw from that and open no pick."""
    cdef Candidates candidates = aim_at_task(core, strategy, stage, agents, exclude, request)
    if strategy.ignores_scores:
        candidates.ignore_breaker()
    cdef Ranking ranking = strategy.rank(candidates, EXPLAINED_AGENTS)
    cdef Choice choice
    if ranking.count and spares_money(core, strategy, &ranking.entries[0].choice):
        ranking = strategy.rank(candidates, EXPLAINED_AGENTS)
    if ranking.count and not strategy.ignores_scores and candidates.reading is None:
        choice = ranking.entries[0].choice
    else:
        strategy.choose(candidates, preview_rng if preview_rng else &core.rng, &choice)
    cdef Pick pick = checked_pick(core, strategy, &choice, description, agents, exclude, request)
    if candidates.reading is not None:
        pick.clues = clues_of(strategy, request, &choice, ranking)
    if not preview_rng:
        keep_pick(core, strategy, pick, &choice, False)
    pick.ranking = tuple(ranking.rows(strategy.name))
    if not preview_rng and core.outbox.wants_local:  # Only now, or another thread could tell of it half made.
        core.outbox.add_pick(pick, True)
    return pick


cdef inline Candidates aim_at_task(
    Core core, Strategy strategy, str stage, list agents, list exclude, Request request
):
    """Find a task's candidates and its price, and show it to the strategy. This comes before any score."""
    cdef Candidates candidates = core.state.candidates_for(stage, agents, exclude)
    show_task(core, strategy, request)
    if core.state.pacer.is_on:
        core.state.pacer.set_price(
            strategy.scoring, candidates,
            0 if request is None or request.follows is None else request.follows.attempt, core.now,
        )
    if (agents is not None or exclude is not None) and not strategy.ignores_scores:
        strategy.scoring.weigh_filters(candidates)
    return candidates


cdef inline Pick checked_pick(
    Core core, Strategy strategy, const Choice* choice, str description, list agents, list exclude,
    Request request,
):
    """Return the Pick for a strategy's choice, not yet open; or refuse it for want of an agent or money."""
    cdef Pick pick = pick_of(core, core.state.candidates, strategy.name, choice, description)
    if agents is not None or exclude is not None or request is not None:
        add_context(pick, agents, exclude, request)
    if core.state.pacer.is_on:
        check_worth(core, strategy, pick, choice, request)
    return pick


cdef inline int keep_pick(
    Core core, Strategy strategy, Pick pick, const Choice* choice, bint is_told
) except -1:
    """Open a strategy's pick, and let all that led to it have its lasting effect."""
    if core.state.candidates.reading is not None:
        keep_lesson(core, strategy, choice)
    open_pick(
        core, core.state.candidates.task_type, pick, choice, strategy.number, strategy.takes_turns, is_told
    )
    core.state.pacer.scouting.keep()
    return strategy.scoring.keep_terms()


cdef int add_context(Pick pick, list agents, list exclude, Request request) except -1:
    """Give a pick what a later attempt or an experiment will need to know."""
    pick.agents, pick.exclude = agents, exclude
    if request is not None and request.follows is not None:
        pick.follows_writer, pick.follows_serial = request.follows.writer_id, request.follows.serial
        pick.trail = request.trail  # It gets no label, as only first attempts are a fair test of a variant.
        return 0
    if agents is not None or exclude:
        pick.trail = RESTRICTED
    pick.label = None if request is None else request.label
    return 0


cdef inline Pick pick_of(
    Core core, Candidates candidates, str strategy, const Choice* choice, str description
):
    """Return the Pick for a choice, not yet open; or raise NoAgentAvailable."""
    if choice.agent == NOBODY:
        candidates.refuse(core.now)
    cdef Pick pick = Pick.__new__(Pick)
    pick.agent = <str>candidates.pool.names[choice.agent]
    pick.description, pick.strategy = description, strategy
    pick.task_type, pick.stage = candidates.task_type.first_name, candidates.task_type.name
    pick.exploitation, pick.exploration = choice.exploitation, choice.exploration
    pick.tries = choice.tie >> TRIES_SHIFT
    pick.fell_back = candidates.task_type.fell_back and not candidates.are_given
    pick.store_id, pick.writer_id, pick.timestamp = core.store_id, core.writer_id, core.now
    return pick


cdef inline int open_pick(
    Core core, TaskType task_type, Pick pick, const Choice* choice, uint8_t strategy, bint is_turn,
    bint is_told=True,
) except -1:
    cdef Ledger ledger = core.state.ledger
    cdef uint32_t trail = ledger.statistics.trail_number(pick.trail)
    cdef OpenPick entry = OpenPick(
        core.last_serial + 1, core.now, choice.pair, 0, IN_FLIGHT, strategy, trail, NAN
    )
    check_room_for_picks(ledger, 1)
    if pick.label is not None:
        entry.variant = ledger.statistics.variant(pick.label)
    if entry.pair == NOBODY:
        entry.pair = ledger.pair_of(choice.agent, task_type)
    ledger.open_pick(core.state.writer, entry, True)
    pick.serial = core.last_serial = entry.serial
    if core.journal is not None:
        put_pick(core.journal_with_room(), pick, IN_FLIGHT)
    if is_turn:
        task_type.set_turn(choice.agent, core.now)
        if core.journal is not None:
            put_turn(core.journal, pick.agent, pick.stage, core.now)
    if is_told and core.outbox.wants_local:
        core.outbox.add_pick(pick, True)
    return 0


cdef inline int check_room_for_picks(Ledger ledger, size_t count) except -1:
    if ledger.open_count + count > MAX_OPEN_PICKS:
        room_for(ledger.open_count + count, MAX_OPEN_PICKS, "open picks")
    return 0
