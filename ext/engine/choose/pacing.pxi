# The price of money: the success that a unit of cost must buy. docs/money.md gives the rules.
#
# It follows from the account, which all processes share. It moves in steps, so that a task type can keep
# an index for each of the few prices that it meets.

cdef enum:  # Steps. At 0 the cost of a usual task weighs one success, and two steps double that.
    FREE = -25
    LOWEST_STEP = -18  # under `budget_per_task`
    FLOOR_STEP = -12   # just above `relative_success`
    EVEN_STEP = -4     # with nothing saved and nothing owed
    HIGHEST_STEP = 16
    MOST_RESCUE_STEPS = 6

cdef enum:  # What set the price. reasons.PRICE_CAUSES has the words.
    BY_WEIGHT
    BY_TASK_BUDGET
    BY_DAILY_BUDGET
    BY_FLOOR

cdef double STEP_PRICES[HIGHEST_STEP + MOST_RESCUE_STEPS + 1 - FREE]
STEP_PRICES[:] = [0, *[2 ** (step / 2) for step in range(FREE + 1, HIGHEST_STEP + MOST_RESCUE_STEPS + 1)]]
cdef double RESCUE_HOPE = 1.5  # times the record of later attempts, which includes their exploring
cdef double MOST_RESCUE = 0.875
# Of the daily budget, what is meant to be spent by midnight. The rest goes only to the cheapest agents, since
# a dear task that other processes have not yet heard of could pass the cap.
cdef double DAILY_PACE = 0.97
cdef double DAILY_SLACK = 0.1  # how far the day's money may fall behind the day before the price is highest
cdef double SURE_LEAD = 11     # likewise, standard errors over the floor of success
cdef double RECENTLY_ACTIVE = 600  # seconds, within which another process is taken to be spending still
cdef double ROUNDING = 1e-6    # of a daily budget; a reservation has 24 bits


@cython.final
@cython.no_gc
cdef class Pacer:
    """Sets the scorings' price for each task."""

    cdef Ledger ledger
    cdef Account account
    cdef bint is_on
    cdef double cost_weight, daily_budget, relative_success  # the last two are NaN if there is none
    cdef int max_escalations
    cdef double unit       # the cost of a usual task
    cdef BestSingle best
    cdef Scouting scouting
    cdef int unheard       # other processes, each taken to have spent what this one has since they were heard
    cdef int32_t heard_on
    cdef double spent_when_heard
    # Of the last task
    cdef double price      # less what escalation adds
    cdef double rescue     # what the later attempts make of a failure, less their cost
    cdef int cause

    def __cinit__(self, Ledger ledger, config):
        self.ledger, self.account = ledger, ledger.account
        self.best, self.scouting = BestSingle(), Scouting(ledger)
        self.price = self.cost_weight = config.cost_weight
        self.daily_budget = NAN if config.daily_budget is None else config.daily_budget
        self.relative_success = NAN if config.relative_success is None else config.relative_success
        self.is_on, self.max_escalations = config.is_paced or self.cost_weight, config.max_escalations

    cdef int set_price(self, Scoring scoring, Candidates candidates, int tried, double now) except -1:
        """Price a task that so many agents have had before."""
        cdef int step = FREE, more = 0, for_day
        if not self.unit / 2 < self.account.usual_task() < self.unit * 2 or self.account.cost_count < 8:
            self.unit = self.account.usual_task()  # seldom, as it has every index drawn anew
        self.cause = BY_WEIGHT
        if not isnan(self.relative_success):
            step, self.cause = self.step_for_floor(scoring, candidates), BY_FLOOR
        elif not isnan(self.account.budget):
            step, self.cause = self.step_for_task(), BY_TASK_BUDGET
        if not isnan(self.daily_budget):
            for_day = self.step_for_day(now)
            if self.cause == BY_WEIGHT or for_day > step:
                step, self.cause = for_day, BY_DAILY_BUDGET
        self.price = self.price_at(step)
        if self.cost_weight > self.price:
            self.price, self.cause = self.cost_weight, BY_WEIGHT
        self.rescue = rescue_of(self.ledger, candidates.task_type, self.price, self.max_escalations - tried)
        # A success is worth only what a failure would lose, so the price counts 1 / (1 - rescue) times.
        while more < MOST_RESCUE_STEPS and (1 - self.rescue) ** 2 * STEP_PRICES[2 * more + 1 - FREE] < 1:
            more += 1
        scoring.weights[<int>COST] = max(
            self.price_at(step + more) if step > FREE else 0, self.cost_weight * STEP_PRICES[more - FREE]
        )
        scoring.gives_turns, scoring.scout = True, NOBODY
        self.scouting.has_searched = False
        if self.account.is_paced and not tried:
            scoring.scout = self.scouting.next_agent(candidates, step > EVEN_STEP)
            if scoring.scout == NOBODY:
                scoring.scout = self.best.whose_turn(self.ledger, candidates)
        return 0

    cdef int spare_no_money(self, Scoring scoring) except -1:
        """Have the next choice be the cheapest."""
        self.price = scoring.weights[<int>COST] = max(self.price_at(HIGHEST_STEP), self.cost_weight)
        self.cause, self.rescue, scoring.gives_turns, scoring.scout = BY_DAILY_BUDGET, 0, False, NOBODY
        return 0

    cdef inline double price_at(self, int step) noexcept:
        return min(STEP_PRICES[step - FREE] / self.unit, MAX_PRICE)

    cdef inline int step_for_task(self) noexcept:
        """The price falls as savings grow. It never reaches 0, so money that buys nothing is kept."""
        cdef double saved = self.account.savings()
        if saved < 0:
            return step_between(EVEN_STEP, HIGHEST_STEP, -saved / self.account.most_owed())
        return step_between(EVEN_STEP, LOWEST_STEP, saved / MOST_SAVED)

    cdef inline int step_for_day(self, double now) noexcept:
        """The price rises as the share of the money that is left falls behind that of the day."""
        cdef double time_left = 1 - (now / 86400 - self.ledger.calendar.today) * DAILY_PACE
        cdef double behind = 1 - self.left_today() / self.daily_budget / time_left
        return step_between(FREE, HIGHEST_STEP, behind / DAILY_SLACK)

    cdef int step_for_floor(self, Scoring scoring, Candidates candidates) except? -99:
        """The price rises with the lead over the floor. Below the floor, cost counts for nothing."""
        cdef Books* books = &self.account.books
        if books.judged < 1:
            return FREE
        cdef double rate = bounded(books.solved / books.judged, 0, 1)
        cdef double lead = rate - self.relative_success * self.best.rate_now(scoring, candidates)
        lead /= spread_at(possible(rate)) / sqrt(books.judged)
        return FREE if lead < 0 else step_between(FLOOR_STEP, HIGHEST_STEP, lead / SURE_LEAD)

    cdef void share_with(self, int unheard) noexcept:
        self.unheard, self.heard_on = unheard, self.ledger.calendar.today
        self.spent_when_heard = self.account.spent_today() + self.account.all_reserved()

    cdef inline double left_today(self) noexcept:
        cdef double spent = self.account.spent_today() + self.account.all_reserved()
        cdef double before = self.spent_when_heard if self.heard_on == self.ledger.calendar.today else 0
        return self.daily_budget - spent - self.unheard * max(spent - before, 0)

    cdef inline bint can_afford(self, double cost) noexcept:
        """Return whether the day's budget has room for this cost, which is NaN if none is known yet."""
        cdef double left = self.left_today(), rounding = ROUNDING * self.daily_budget
        return not (left <= rounding or cost * (1 + self.unheard) > left + rounding)


cdef inline int step_between(double first, double last, double share) noexcept:
    return <int>(first + (last - first) * bounded(share, 0, 1) - FREE + 0.5) + FREE


cdef inline double rescue_of(Ledger ledger, TaskType task_type, double price, int attempts_left) noexcept:
    """Return what later attempts have made of each failure in a task type: successes, less their cost.

    A failure that was never escalated made nothing, so this follows what the caller really does.
    """
    cdef Decayed sums
    cdef Measures measures
    if task_type.harder is None:
        return 0
    weigh(&task_type.history, &ledger.calendar, &sums)
    cdef double failures = sums.attempts - sums.successes + sums.unanswered, gain = 0
    while attempts_left > 0 and task_type.harder is not None:
        task_type, attempts_left = task_type.harder, attempts_left - 1
        weigh(&task_type.history, &ledger.calendar, &sums)
        read_type_measures(ledger, task_type, &measures)
        gain += sums.successes
        if measures.counts[<int>COST]:
            gain -= price * sums.attempts * measures.totals[<int>COST] / measures.counts[<int>COST]
    return bounded(RESCUE_HOPE * gain / (failures + 1), 0, MOST_RESCUE)
