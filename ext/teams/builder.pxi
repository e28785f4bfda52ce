# One selection: who is in the running, their scores, and the seats filled so far.

cdef str FOR_SCORE = "the best score left"
cdef str FOR_TYPE = "adds an agent type that the team lacked"
cdef str FOR_TRAIT = "adds a trait that the team lacked"
cdef str FOR_LUCK = "drawn at random, in proportion to score"


cdef inline double uniform(uint64_t* state) noexcept:
    """Draw a number strictly between 0 and 1, by a 64-bit congruential generator with Knuth's constants."""
    state[0] = state[0] * 6364136223846793005ULL + 1442695040888963407ULL
    return ((state[0] >> 12) + 0.5) / 4503599627370496.0


@cython.final
cdef class TeamBuilder:
    """A team in the making, from a table's agents less the `barred` and the unavailable.

    It takes over `running`, if given: a byte for each row, which is 0 for an agent that is out.
    """

    cdef readonly ProfileTable table
    cdef readonly object requirements, context
    cdef readonly Py_ssize_t candidates  # how many rows were in the running at the last count
    cdef readonly list seats             # rows
    cdef readonly list reasons           # one for each seat
    cdef bytearray running
    cdef Column scores

    def __cinit__(
        self, ProfileTable table not None, requirements, context, bytearray running=None, barred=()
    ):
        self.table, self.requirements, self.context = table, requirements, context
        self.running = bytearray(b"\1") * table.count if running is None else running
        if len(self.running) != table.count:
            raise ValueError("running needs a byte for each row")
        for name in barred:
            if name in table.rows:
                self.running[table.checked(table.rows[name])] = False
        self.scores, self.seats, self.reasons = new_column(table.count), [], []
        self.drop_unavailable()

    cpdef drop_unavailable(self):
        cdef const double* availability = self.table.column(AVAILABILITY)
        cdef char* running = self.running
        cdef Py_ssize_t row, candidates = 0, count = self.table.count
        for row in range(count):
            running[row] = (running[row] != 0) & (availability[row] > 0)
            candidates += running[row]
        self.candidates = candidates

    def is_running(self, Py_ssize_t row):
        return self.running[self.table.checked(row)] != 0

    # Scores

    def score_by_elo(self):
        task, context = self.requirements, self.context
        if self.table.cache is not None and self.table.cache.agrees_with(context):
            self.table.score_by_elo(task, self.scores.values)
        else:
            self.set_runners_scores([elo_weighted(agent, task, context) for agent in self.runners()])

    def runners(self):
        """Return the profiles of those in the running."""
        profiles = self.table.hand_out_all()
        return profiles if self.candidates == self.table.count else compress(profiles, self.running)

    @cython.boundscheck(True)
    def set_runners_scores(self, list scores not None):
        cdef const char* running = self.running
        cdef Py_ssize_t row, taken = 0
        for row in range(self.table.count):
            if running[row]:
                self.scores.values[row] = scores[taken]
                taken += 1

    def set_scores(self, const double[::1] scores not None):
        if scores.shape[0] != self.table.count:
            raise ValueError(f"it gave {scores.shape[0]:,} scores for {self.table.count:,} agents")
        if self.table.count:
            memcpy(self.scores.values, &scores[0], self.table.count * sizeof(double))

    def first_nan(self):
        """Return the first row in the running whose score is NaN, or None."""
        cdef Py_ssize_t row
        for row in range(self.table.count):
            if isnan(self.scores.values[row]) and self.running[row]:
                return row
        return None

    def packed_scores(self):
        return (<char*>self.scores.values)[:self.table.count * sizeof(double)]

    def scores_of(self, list rows not None):
        """Return these rows' scores, clamped to 0 to 1."""
        return [clamped(self.scores.values[self.table.checked(row)]) for row in rows]

    def ranking(self, most):
        """Return the best (name, clamped score); all of them, for None."""
        cdef Py_ssize_t row
        rows = self.best(self.candidates if most is None else most)
        return [(self.table.names[row], clamped(self.scores.values[row])) for row in rows]

    cpdef list best(self, most):
        """Return up to `most` rows in the running, best first by their raw scores."""
        return leaders(self.scores.values, self.running, self.table.count, self.up_to(most))

    cdef Py_ssize_t up_to(self, most) except -1:
        return max(min(most, self.candidates), 0)

    # Money

    @cython.boundscheck(True)
    def drop_dear(self, double allowance, const double[::1] costs not None):
        """Keep those of whom the smallest team can be paid for; or failing that, the cheapest."""
        cdef Py_ssize_t least = self.up_to(self.requirements.min_agents), row
        cdef Column thrift = new_column(self.table.count)
        for row in range(self.table.count):
            thrift.values[row] = -costs[row]
        row = leaders(thrift.values, self.running, self.table.count, least).pop()
        cdef double most = max(allowance / least, costs[row])
        for row in range(self.table.count):
            if costs[row] > most:
                self.running[row] = False
        self.drop_unavailable()

    @cython.boundscheck(True)
    def cut_to(self, double allowance, const double[::1] costs not None):
        """Give up the last seats past `min_agents`, until the team can be paid for."""
        cdef double cost = sum([costs[<Py_ssize_t>row] for row in self.seats])
        while cost > allowance and len(self.seats) > self.requirements.min_agents:
            cost -= costs[<Py_ssize_t>self.seats.pop()]
            self.reasons.pop()

    # Seats

    def seat(self, list rows not None, str reason not None):
        self.seats, self.reasons = rows, [reason] * len(rows)

    def figures(self):
        """Return the seated agents' (scores, mean score, summed cost, distinct types for each seat)."""
        cdef list scores = self.scores_of(self.seats)
        cdef set types = set()
        cdef double total = 0, cost = 0, size = len(scores)
        cdef Py_ssize_t row
        for row in self.seats:
            total += clamped(self.scores.values[row])
            cost += self.table.column(COST)[row]
            types.add(self.table.group_at(row)[0])
        return scores, total / size, cost, len(types) / size

    def seat_best(self):
        self.seat(self.best(self.requirements.max_agents), FOR_SCORE)

    def seat_by_lot(self, uint64_t seed):
        """Draw without replacement by a race of exponential clocks. A score of 0 comes last."""
        cdef Column speeds = new_column(self.table.count)
        cdef double weight, luck
        cdef Py_ssize_t row
        for row in range(self.table.count):
            weight, luck = clamped(self.scores.values[row]), uniform(&seed)
            speeds.values[row] = weight / -log(luck) if weight > 0 else -luck
        most = self.up_to(self.requirements.max_agents)
        self.seat(leaders(speeds.values, self.running, self.table.count, most), FOR_LUCK)

    def seat_diverse(self, uint64_t seed):
        cdef list best = self.best(self.requirements.max_agents)
        cdef double preference = self.requirements.diversity_preference
        cdef bytearray on_team = bytearray(len(self.table.groups.numbers))  # by a type's or a trait's number
        cdef Py_ssize_t certain = self.up_to(self.requirements.min_agents), next_best = 0, seat, row
        cdef const int* group
        cdef int trait
        for seat in range(len(best)):
            while not self.running[<Py_ssize_t>best[next_best]]:
                next_best += 1
            row = best[next_best]
            reason = FOR_SCORE
            if seat >= certain and uniform(&seed) < preference:
                row = self.most_novel(on_team)
            group = self.table.group_at(row)
            if row != <Py_ssize_t>best[next_best]:
                reason = FOR_TRAIT if on_team[group[0]] else FOR_TYPE
            on_team[group[0]] = True
            for trait in group[2:2 + group[1]]:
                on_team[trait] = True
            self.running[row] = False
            self.seats.append(row)
            self.reasons.append(reason)
            if seat % 64 == 63:
                PyErr_CheckSignals()

    cdef Py_ssize_t most_novel(self, const char* on_team) except -1:
        """Return the row that adds most to the team. Ties go to the better score, then the earlier row."""
        cdef Column novelty = self.table.groups.novelty(on_team)
        cdef const double* bonuses = novelty.values
        cdef const double* scores = self.scores.values
        cdef const char* running = self.running
        cdef const double* places = self.table.column(GROUP)
        cdef double highest = -INFINITY, merit
        cdef Py_ssize_t winner = 0, row
        for row in range(self.table.count):
            if running[row]:
                merit = 0.4 * clamped(scores[row]) + bonuses[<int>places[row]]
                if merit >= highest and (merit > highest or scores[row] > scores[winner]):
                    highest, winner = merit, row
        return winner
