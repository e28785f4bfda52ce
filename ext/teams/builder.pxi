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
    """A team in the making. It takes over `running`, a byte for each row: 0 for an agent that is out."""

    cdef readonly Columns columns
    cdef readonly Py_ssize_t candidates  # how many rows were in the running at the last count
    cdef readonly list seats             # rows
    cdef readonly list reasons           # one for each seat
    cdef bytearray running
    cdef Column scores

    def __cinit__(self, Columns columns not None, bytearray running not None):
        if len(running) != columns.count:
            raise ValueError("running needs a byte for each row")
        self.columns, self.running, self.seats, self.reasons = columns, running, [], []
        self.scores = new_column(columns.count)
        memset(self.scores.values, 0, columns.count * sizeof(double))
        self.drop_unavailable()

    cpdef drop_unavailable(self):
        cdef const double* availability = self.columns.column(AVAILABILITY)
        cdef char* running = self.running
        cdef Py_ssize_t row, candidates = 0, count = self.columns.count
        for row in range(count):
            running[row] = (running[row] != 0) & (availability[row] > 0)
            candidates += running[row]
        self.candidates = candidates

    def is_running(self, Py_ssize_t row):
        return self.running[self.columns.checked(row)] != 0

    # Scores

    def score_by_elo(self, requirements):
        self.columns.score_by_elo(requirements, self.scores.values)

    def runners(self):
        """Return the profiles of those in the running."""
        if self.candidates == self.columns.count:
            return self.columns.profiles
        return compress(self.columns.profiles, self.running)

    @cython.boundscheck(True)
    def set_runners_scores(self, list scores not None):
        cdef const char* running = self.running
        cdef Py_ssize_t row, taken = 0
        for row in range(self.columns.count):
            if running[row]:
                self.scores.values[row] = scores[taken]
                taken += 1

    def set_scores(self, const double[::1] scores not None):
        if scores.shape[0] != self.columns.count:
            raise ValueError(f"it gave {scores.shape[0]:,} scores for {self.columns.count:,} agents")
        if self.columns.count:
            memcpy(self.scores.values, &scores[0], self.columns.count * sizeof(double))

    def first_nan(self):
        """Return the first row in the running whose score is NaN, or None."""
        cdef Py_ssize_t row
        for row in range(self.columns.count):
            if isnan(self.scores.values[row]) and self.running[row]:
                return row
        return None

    def packed_scores(self):
        return (<char*>self.scores.values)[:self.columns.count * sizeof(double)]

    def scores_of(self, list rows not None):
        """Return these rows' scores, clamped to 0 to 1."""
        return [clamped(self.scores.values[self.columns.checked(row)]) for row in rows]

    cpdef list best(self, most):
        """Return up to `most` rows in the running, best first by their raw scores."""
        return leaders(self.scores.values, self.running, self.columns.count, self.up_to(most))

    cdef Py_ssize_t up_to(self, most) except -1:
        return max(min(most, self.candidates), 0)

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
            cost += self.columns.column(COST)[row]
            types.add(self.columns.groups.at(self.columns.group_places[row])[0])
        return scores, total / size, cost, len(types) / size

    def seat_best(self, most):
        self.seat(self.best(most), FOR_SCORE)

    def seat_by_lot(self, most, uint64_t seed):
        """Draw without replacement by a race of exponential clocks. A score of 0 comes last."""
        cdef Column speeds = new_column(self.columns.count)
        cdef double weight, luck
        cdef Py_ssize_t row
        for row in range(self.columns.count):
            weight, luck = clamped(self.scores.values[row]), uniform(&seed)
            speeds.values[row] = weight / -log(luck) if weight > 0 else -luck
        self.seat(leaders(speeds.values, self.running, self.columns.count, self.up_to(most)), FOR_LUCK)

    def seat_diverse(self, least, most, double preference, uint64_t seed):
        cdef list best = self.best(most)
        cdef TraitGroups groups = self.columns.groups
        cdef bytearray on_team = bytearray(len(groups.numbers))  # by the number of a type or a trait
        cdef Py_ssize_t certain = self.up_to(least), next_best = 0, seat, row
        cdef const int* group
        cdef int trait
        for seat in range(len(best)):
            while not self.running[<Py_ssize_t>best[next_best]]:
                next_best += 1
            row = best[next_best]
            reason = FOR_SCORE
            if seat >= certain and uniform(&seed) < preference:
                row = self.most_novel(on_team)
            group = groups.at(self.columns.group_places[row])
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
        cdef Column novelty = self.columns.groups.novelty(on_team)
        cdef const double* bonuses = novelty.values
        cdef const double* scores = self.scores.values
        cdef const char* running = self.running
        cdef const int* places = self.columns.group_places
        cdef double highest = -INFINITY, merit
        cdef Py_ssize_t winner = 0, row
        for row in range(self.columns.count):
            if running[row]:
                merit = 0.4 * clamped(scores[row]) + bonuses[places[row]]
                if merit >= highest and (merit > highest or scores[row] > scores[winner]):
                    highest, winner = merit, row
        return winner
