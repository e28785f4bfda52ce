# What has been spent, what the picks in flight will cost, and what it all bought.
#
# It counts picks and observations as they come. An import spent nothing here, and `forget` gives no
# money back, so the account is kept apart from the pairs' sums.

# In tasks' budgets:
cdef double MOST_SAVED = 100   # More would pay for a spree later.
cdef double MOST_OWED = 150    # More would starve the tasks long after a budget that was too low.
cdef double FIRST_LOAN = 1000  # what a new selector may owe, since finding the cheap agents costs money
cdef double REPAYMENT = 0.2    # by which that shrinks with each task

cdef double RECENT_COSTS = 100    # outcomes that an expected cost mostly rests on, as prices change
cdef double RECENT_TASKS = 20000  # likewise, for the share that is solved
cdef double FREAK = 10            # times the usual value

cdef enum:
    SIBLINGS_ASKED = 16  # for their cost, by a pair that has none


cdef struct DayAccount:
    double day
    double tasks
    double cost      # as it was reported
    double guessed   # for the outcomes that had no cost, as it was expected
    double guesses   # how many those are
    double unpriced  # outcomes that had none before any cost was known


cdef struct Books:
    # All doubles, so that a snapshot can hold it as a list.
    DayAccount days[2]  # the latest two, so that one wrong clock can't wipe out today's
    double balance      # what `budget_per_task` has allowed, less what was spent
    double judged, solved


@cython.final
@cython.no_gc
cdef class Account:
    cdef Statistics statistics
    cdef Pool pool
    cdef Calendar* calendar
    cdef Books books
    cdef bint is_paced       # there is a budget or a floor to keep
    cdef double budget       # for a task; NaN if there is none
    cdef double total_cost, cost_count  # of all that is known, imports too
    cdef double reserved     # by the picks in flight
    cdef int64_t open_tasks, open_count, open_unpriced
    cdef double* recent_costs  # by pair, if paced; NaN until it has had RECENT_COSTS
    cdef size_t recent_count, recent_capacity

    def __cinit__(self, Pool pool, Statistics statistics, config):
        self.pool, self.statistics, self.is_paced = pool, statistics, config.is_paced
        self.budget = NAN if config.budget_per_task is None else config.budget_per_task

    def __dealloc__(self):
        PyMem_RawFree(self.recent_costs)

    # What things cost

    cdef inline double mean_cost(self) noexcept:
        return max(self.total_cost, 0) / self.cost_count if self.cost_count > 0 else 0

    cdef inline double usual_task(self) noexcept:
        """Return the cost that counts as ordinary, which is never 0."""
        return (self.mean_cost() or 1) if isnan(self.budget) else self.budget

    cdef inline void learn_costs(self, double count, double total) noexcept:
        self.cost_count += count
        self.total_cost += total

    cdef inline (double, double) costs_of(self, int32_t pair, const Day* sums) noexcept:
        """Return the count and the total of the costs in a pair's sums, at its latest prices."""
        if sums.cost_count > RECENT_COSTS and <size_t>pair < self.recent_count:
            if not isnan(self.recent_costs[pair]):
                return sums.cost_count, sums.cost_count * self.recent_costs[pair]
        return without_freak(sums.cost_count, sums.cost, sums.dearest)

    cdef (double, double) known_costs(self, int32_t pair) noexcept:
        cdef Day sums
        add_up(&self.statistics.pair_at(pair).history, self.calendar, &sums)
        if not judged(&sums):  # All that it has is from an outage.
            return 0, 0
        return self.costs_of(pair, &sums)

    cdef inline double known_cost(self, int32_t pair) noexcept:
        """Return a pair's mean cost, or NaN."""
        cdef double count, total
        count, total = self.known_costs(pair)
        return total / count if count else NAN

    cdef double expected_cost(self, int32_t agent, int32_t pair) noexcept:
        """Return a pair's mean cost; or else its agent's, or everyone's; or NaN."""
        cdef double count, total, more_count, more_total
        if self.cost_count <= 0:
            return NAN
        count, total = self.known_costs(pair)
        pair = NOBODY if count else self.pool.agents[agent].first_pair
        for _ in range(SIBLINGS_ASKED):
            if pair == NOBODY:
                break
            more_count, more_total = self.known_costs(pair)
            count, total, pair = count + more_count, total + more_total, self.statistics.pairs[pair].sibling
        return total / count if count else self.mean_cost()

    cdef int follow_price(self, int32_t pair, double cost, int sign) except -1:
        cdef double count, total
        count, total = self.known_costs(pair)
        if count < RECENT_COSTS:
            self.forget_price(pair)
            return 0
        self.recent_costs = <double*>grown(self.recent_costs, &self.recent_capacity, pair + 1, sizeof(double))
        while self.recent_count <= <size_t>pair:
            self.recent_costs[self.recent_count] = NAN
            self.recent_count += 1
        cdef double usual = total / count
        cost = min(cost, FREAK * usual) if usual else cost
        self.recent_costs[pair] = max(usual + sign * (cost - usual) / RECENT_COSTS, 0)
        return 0

    cdef inline void forget_price(self, int32_t pair) noexcept:
        if <size_t>pair < self.recent_count:
            self.recent_costs[pair] = NAN

    # Picks in flight

    cdef inline void reserve(self, OpenPick* pick) noexcept:
        pick.reserved = NAN
        if self.is_paced:
            pick.reserved = <float>self.expected_cost(self.statistics.pairs[pick.pair].agent, pick.pair)
            self.shift_reserved(pick, 1)

    cdef inline void release(self, const OpenPick* pick) noexcept:
        if self.is_paced:
            self.shift_reserved(pick, -1)

    cdef inline void shift_reserved(self, const OpenPick* pick, int sign) noexcept:
        self.open_count += sign
        self.open_tasks += sign * (pick.trail < FIRST_TRAILS)
        if isnan(pick.reserved):
            self.open_unpriced += sign
        else:
            self.reserved += sign * <double>pick.reserved
        if self.open_count == self.open_unpriced:  # so that rounding leaves nothing behind
            self.reserved = 0

    cdef inline double all_reserved(self) noexcept:
        return self.reserved + self.open_unpriced * self.mean_cost() if self.open_unpriced else self.reserved

    # Spending

    cdef inline DayAccount* on_day(self, int32_t day) noexcept:
        """Return a day's account, to add to; NULL if it is too old to be kept."""
        cdef DayAccount* days = self.books.days
        if days[0].day == day:
            return days
        if day > days[0].day:
            days[1], days[0] = days[0], DayAccount(day, 0, 0, 0, 0, 0)
            return days
        if day > days[1].day:
            days[1] = DayAccount(day, 0, 0, 0, 0, 0)
        return days + 1 if days[1].day == day else NULL

    cdef inline DayAccount today(self) noexcept:
        cdef DayAccount* days = self.books.days + (self.books.days[0].day != self.calendar.today)
        return days[0] if days.day == self.calendar.today else DayAccount(self.calendar.today, 0, 0, 0, 0, 0)

    cdef inline double spent_today(self) noexcept:
        cdef DayAccount today = self.today()
        return today.cost + today.guessed + (today.unpriced * self.mean_cost() if today.unpriced else 0)

    cdef inline double most_owed(self) noexcept:
        return max(FIRST_LOAN - REPAYMENT * self.books.judged, MOST_OWED)

    cdef inline double savings(self) noexcept:
        """Return what is left of `budget_per_task`, in tasks' budgets; below 0, what is owed."""
        return (self.books.balance - self.all_reserved()) / self.budget + self.open_tasks

    cdef inline int count(self, int32_t pair, bint is_new_task, const Outcome* outcome, int sign) except -1:
        """Count an outcome before the sums do; or take it back, with a `sign` of -1."""
        cdef DayAccount unkept = DayAccount(0, 0, 0, 0, 0, 0)
        cdef DayAccount* account = self.on_day(day_of(outcome.time))
        cdef double cost = outcome.cost
        if account == NULL:
            account = &unkept
        account.tasks += sign * is_new_task
        if not isnan(cost):
            account.cost = max(account.cost + sign * cost, 0)
        elif outcome.error in (UNAVAILABLE, RATE_LIMIT, BAD_REQUEST):  # The call was not served.
            cost = 0
        else:
            cost = self.guess(account, pair) if sign > 0 else take_guess_back(account)
        if self.is_paced and account != &unkept:
            self.keep_pace(pair, is_new_task, outcome, cost, sign)
        return 0

    cdef inline double guess(self, DayAccount* account, int32_t pair) noexcept:
        if self.cost_count <= 0:
            account.unpriced += 1
            return NAN
        cdef double cost = self.expected_cost(self.statistics.pairs[pair].agent, pair)
        account.guessed += cost
        account.guesses += 1
        return cost

    cdef int keep_pace(
        self, int32_t pair, bint is_new_task, const Outcome* outcome, double cost, int sign
    ) except -1:
        cdef Books* books = &self.books
        if not isnan(self.budget) and not isnan(cost):  # Until a cost is known, nothing is saved or owed.
            books.balance += sign * (self.budget * is_new_task - cost)
            if sign > 0:  # An amendment takes back and then counts, and only the sum of the two is bounded.
                books.balance = min(books.balance, MOST_SAVED * self.budget)
                books.balance = max(books.balance, -self.most_owed() * self.budget)
        if outcome.error or outcome.result == CANCELLED:
            return 0
        if self.statistics.type_of(pair).failures_before == 0:
            books.judged += sign * (1 - books.judged / RECENT_TASKS)
            books.solved -= sign * books.solved / RECENT_TASKS
        books.solved += sign * (outcome.result == SUCCESS)
        return 0 if isnan(outcome.cost) else self.follow_price(pair, outcome.cost, sign)

    cdef void redate(self, double now) noexcept:
        """Count on this day what a wrong clock put on a later one."""
        cdef DayAccount* days = self.books.days
        cdef DayAccount* today
        cdef DayAccount ahead
        while days[0].day > day_of(now + MAX_CLOCK_SKEW):
            ahead, days[0], days[1] = days[0], days[1], DayAccount(0, 0, 0, 0, 0, 0)
            today = self.on_day(day_of(now))
            today[0] = DayAccount(
                today.day, today.tasks + ahead.tasks, today.cost + ahead.cost, today.guessed + ahead.guessed,
                today.guesses + ahead.guesses, today.unpriced + ahead.unpriced,
            )


cdef inline bint is_on_account(const Outcome* outcome) noexcept:
    """A cancelled pick is not, unless it has a cost of 0: it stands for a task that its teammates did."""
    return outcome.result != CANCELLED or outcome.cost == 0


cdef inline double take_guess_back(DayAccount* account) noexcept:
    """Take one guess out of a day, and return it. Which one it was is not kept, so it is their mean."""
    if account.unpriced or not account.guesses:
        account.unpriced = max(account.unpriced - 1, 0)
        return NAN
    cdef double cost = account.guessed / account.guesses
    account.guessed -= cost
    account.guesses -= 1
    return cost


cdef inline (double, double) without_freak(double count, double total, double highest) noexcept:
    """Leave out a highest value of over ten times the others' mean, which could bury an agent for good."""
    cdef double rest = max(total - highest, 0)
    return (count - 1, rest) if highest * (count - 1) > FREAK * rest else (count, total)
