# Holds picks to the budgets, and says what was spent.

cdef double UNPRICED_TASKS = 20  # with no cost among them, after which none is likely to come
cdef double PLAIN_MISS = 3      # times the budget, at which it is called too low once all have been tried
cdef double ENOUGH_TASKS = 500  # after which any miss is


cdef inline bint spares_money(Core core, Strategy strategy, const Choice* choice) except -1:
    """If the day's money is too little for a choice, have the next be the cheapest, and return True."""
    if isnan(core.state.pacer.daily_budget) or choice.agent == NOBODY or strategy.ignores_scores:
        return False
    cdef Pacer pacer = core.state.pacer
    # Other processes may have as many dear picks on their way as are known to be in flight.
    cdef double cost = pacer.account.expected_cost(choice.agent, choice.pair)
    if pacer.can_afford(cost * (1 + pacer.account.open_count)):
        return False
    pacer.spare_no_money(strategy.scoring)
    return True


cdef int check_worth(
    Core core, Strategy strategy, Pick pick, const Choice* choice, Request request
) except -1:
    """Note what money had to do with a pick, and refuse one that is past the day's budget or not worth it."""
    cdef Pacer pacer = core.state.pacer
    cdef double cost = pacer.account.expected_cost(choice.agent, choice.pair)
    cdef bint is_optional = is_later_attempt(pick) and not request.is_forced
    check_day_allows(core, cost)
    if not strategy.ignores_scores:
        if is_optional and (1 - pacer.rescue) * pick.score + pacer.rescue <= 0:
            raise NoAgentAvailable("no further attempt is worth its cost")
        pick.pricing = Pricing(pacer.cause, pacer.price, strategy.scoring.weights[<int>COST], cost)
    return 0


cdef inline int check_day_allows(Core core, double cost) except -1:
    cdef Pacer pacer = core.state.pacer
    if isnan(pacer.daily_budget) or pacer.can_afford(cost):
        return 0
    raise reasons.budget_exhausted(
        pacer.daily_budget, pacer.account.spent_today(), pacer.account.all_reserved(), cost,
        (day_of(core.now) + 1) * 86400.0 - core.now,
    )


cdef int check_day_allows_agents(Core core, TaskType task_type, names) except -1:
    cdef Ledger ledger = core.state.ledger
    cdef double cost = 0
    cdef int32_t agent
    if not isnan(core.state.pacer.daily_budget):
        for name in names:
            agent = ledger.pool.find(name)
            cost += ledger.account.expected_cost(agent, ledger.statistics.find(agent, task_type))
    return check_day_allows(core, cost)


cdef inline int check_budget(Core core) except -1:
    """Say, once each, that no cost is being recorded, or that the budget is too low."""
    cdef Account account = core.state.ledger.account
    if account.cost_count <= 0 and account.today().unpriced >= UNPRICED_TASKS and not core.has_missed_costs:
        core.has_missed_costs = True
        reasons.warn_of_no_costs()
    return warn_if_too_low(core) if account.books.balance < 0 else 0


cdef int warn_if_too_low(Core core) except -1:
    """Say, once, that even the cheapest agents cost more than `budget_per_task`."""
    cdef Ledger ledger = core.state.ledger
    cdef double tasks = 0, total = 0, least, cost
    cdef size_t priced = 0, most_priced = 0, i
    cdef TaskType task_type
    cdef Evidence all
    cdef int32_t pair
    if ledger.answer_count < core.budget_check_due:
        return 0
    core.budget_check_due = ledger.answer_count + 8 + <int64_t>ledger.statistics.count
    for task_type in ledger.statistics.task_types:
        least, priced = INFINITY, 0
        for i in range(0 if task_type.failures_before else task_type.pairs.count):
            pair = task_type.pairs.items[i]
            cost = ledger.account.known_cost(pair)
            if ledger.pool.agents[ledger.statistics.pairs[pair].agent].flags & PRESENT and not isnan(cost):
                least, priced = min(least, cost), priced + 1
        if priced:
            read_type_evidence(ledger, task_type, &all)
            tasks, total = tasks + all.answered, total + all.answered * least
            most_priced = max(most_priced, priced)
    # An agent's first few costs may be well above its mean, so a near miss has to last.
    cdef double budgets = total / ledger.account.budget
    if budgets > tasks >= ENOUGH_TASKS or (budgets > PLAIN_MISS * tasks and most_priced >= ledger.pool.size):
        core.budget_check_due = INT64_MAX
        reasons.warn_of_low_budget(ledger.account.budget, total / tasks)
    return 0


cdef tuple spending_today(Ledger ledger):
    """Return today's cost, its tasks, and what the picks in flight are expected to cost."""
    cdef Account account = ledger.account
    cdef double reserved = 0, cost
    cdef Pair* pair
    cdef size_t i
    if account.is_paced:
        reserved = account.all_reserved()
    for i in range(0 if account.is_paced else ledger.statistics.count):
        pair = ledger.statistics.pairs + i
        if pair.in_flight:
            cost = account.expected_cost(pair.agent, <int32_t>i)
            reserved += 0 if isnan(cost) else pair.in_flight * cost
    return account.spent_today(), <int64_t>account.today().tasks, reserved
