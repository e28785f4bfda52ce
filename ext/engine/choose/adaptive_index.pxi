# Finds the best candidate under `adaptive`: the winner of the task type's lines, or else its best stranger.

cdef size_t LARGE_INDEX = 32768  # lines, whose pairs no longer stay in the caches


cdef int find_adaptive_leader(Adaptive adaptive, Candidates candidates, Choice* choice) except -1:
    cdef TaskType task_type = candidates.task_type
    cdef TypeTerms terms
    adaptive.ledger.notify_pair_listeners()
    adaptive.refresh()
    adaptive.set_terms(task_type, &terms)
    cdef int32_t agent = adaptive.whose_turn(task_type)
    if agent != NOBODY and candidates.can_take(agent):
        terms.forced = agent
        adaptive.score(task_type, agent, adaptive.ledger.statistics.find(agent, task_type), &terms, choice)
        if choice.exploration == INFINITY:
            return 0
        terms.forced = NOBODY
    if adaptive.first_untried < adaptive.ledger.pool.count:
        adaptive.enter_untried(task_type, candidates)

    cdef ScoreIndex index = adaptive.index_of(candidates)
    cdef Strangers strangers = strangers_of(index)
    cdef const TypeFit* kind = adaptive.standings.fit.of(task_type.index)
    cdef double least
    while True:
        update_lines(adaptive, task_type, index, strangers, &terms)
        choose_line(index, candidates, choice)
        if index.width > LARGE_INDEX and choice.agent != NOBODY:
            fetch_ahead(adaptive.standings, adaptive.ledger, choice)
        if task_type.pairs.count == adaptive.standings.count:
            return 0
        least = -FAR / 2
        if choice.agent != NOBODY:
            least = adaptive.merit_to_beat(kind, choice.exploitation + choice.exploration)
        if strangers.most_merit() < least or not task_type.lists.reaches_past_lists(adaptive.ledger.pool):
            return 0
        agent = strangers.best(adaptive.standings, adaptive.ledger, task_type, least)
        if agent == NOBODY or weigh_stranger(adaptive, candidates, agent, &terms, choice):
            return 0
        adaptive.ledger.pair_of(agent, task_type)  # It gets a line, and so makes way for the next stranger.
        adaptive.ledger.notify_pair_listeners()


cdef inline void fetch_ahead(Standings standings, Ledger ledger, const Choice* choice) noexcept:
    """Fetch at once what a pick and its outcome would otherwise wait for one by one."""
    prefetch(ledger.pool.agents + choice.agent, sizeof(Agent))
    prefetch(ledger.statistics.pairs + choice.pair, sizeof(Pair))
    prefetch(<char*>(ledger.statistics.pairs + choice.pair) + 64, 1)
    prefetch(standings.parts + choice.pair, sizeof(Part))
    prefetch(PyList_GET_ITEM(ledger.pool.names, choice.agent), 1)
    prefetch(standings.record_of(choice.agent), sizeof(Record))
    if choice.pair < PyList_GET_SIZE(ledger.drift.cusums):
        prefetch(PyList_GET_ITEM(ledger.drift.cusums, choice.pair), 128)
    if <size_t>choice.agent < standings.slot_count:
        prefetch(standings.tree.nodes + standings.tree.width + standings.slots[choice.agent], sizeof(Merits))


cdef inline void choose_line(ScoreIndex index, Candidates candidates, Choice* choice) noexcept:
    cdef const Line* line = best_line(index, candidates, 1)
    if line == NULL:
        choice.agent = NOBODY
    else:
        choice[0] = Choice(
            agent_of(line.tie), candidates.task_type.pairs.items[line - index.lines], line.base, line.slope,
            line.tie,
        )


cdef bint weigh_stranger(
    Adaptive adaptive, Candidates candidates, int32_t agent, TypeTerms* terms, Choice* choice
) except -1:
    """Choose the best stranger if it beats the choice. Return False if it can't speak for the others."""
    cdef ScoreParts parts
    cdef Choice theirs
    adaptive.score_parts(candidates.task_type, agent, NOBODY, terms, &parts)
    adaptive.score(candidates.task_type, agent, NOBODY, terms, &theirs)
    if not candidates.can_take(agent) or theirs.exploitation != parts.exploitation:
        return False
    if choice.agent == NOBODY or better_first(&theirs, choice) < 0:
        choice[0] = theirs
    return True


cdef inline Strangers strangers_of(ScoreIndex index):
    if index.strangers is None:
        index.strangers = Strangers()
    return <Strangers>index.strangers


cdef inline int update_lines(
    Adaptive adaptive, TaskType task_type, ScoreIndex index, Strangers strangers, const TypeTerms* terms
) except -1:
    cdef size_t i
    if index.lists_version != task_type.lists_version:
        index.is_current = False
        enter_listed(adaptive.ledger, task_type)
        adaptive.ledger.notify_pair_listeners()
    if index.basis != adaptive.standings.basis or strangers.cursor != adaptive.standings.change_count:
        hear_of_changes(adaptive, task_type, index, strangers)
    if not index.is_current or task_type.pairs.count > index.width:
        index.is_current = False
        index.make_room(task_type.pairs.count)
        return redraw(adaptive, task_type, index, terms, task_type.pairs)
    for i in range(index.changed.count):
        index.replay_from(draw_line(adaptive, task_type, index, index.changed.items[i]), 1)
    index.changed.count = 0
    return 0


cdef int hear_of_changes(
    Adaptive adaptive, TaskType task_type, ScoreIndex index, Strangers strangers
) except -1:
    """Mark the lines, and offer the strangers, of the agents whose standing has changed."""
    cdef Standings standings = adaptive.standings
    cdef int32_t slot = standings.latest, pair
    cdef size_t pair_count = task_type.pairs.count
    # Past this many changes, it is quicker to start again than to read them.
    if index.basis != standings.basis or standings.change_count - strangers.cursor > 2 * pair_count + 16:
        index.basis, index.is_current = standings.basis, False
        strangers.dearness = standings.dearness(standings.fit.of(task_type.index), index.price)
        strangers.forget(standings.tree)
        slot = NOBODY
    while slot != NOBODY and standings.records[slot].changed_at > strangers.cursor:
        pair = standings.pair_in(adaptive.ledger, standings.records + slot, task_type)
        if pair == NOBODY:
            strangers.offer(standings.tree, slot, pair_count)
        else:
            index.mark(pair)
        slot = standings.records[slot].older
    strangers.cursor = standings.change_count
    return 0
