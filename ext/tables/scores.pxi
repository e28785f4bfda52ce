# Scores for a table of statistics, in two passes: each task type's totals, then each row.

cdef enum:
    # The numeric columns, each after those that stand in for its nulls.
    ATTEMPTS, DECAYED_ATTEMPTS, UNANSWERED, DECAYED_UNANSWERED, IN_FLIGHT
    DURATION, DURATION_COUNT, COST, COST_COUNT
    SUCCESSES, DECAYED_SUCCESSES, DISCOUNTED_ATTEMPTS, DISCOUNTED_SUCCESSES, QUALITY, SHORTFALL
    FIELDS

cdef (const char*)[<int>FIELDS] FIELD_NAMES = [
    "attempts", "decayed_attempts", "unanswered", "decayed_unanswered", "in_flight",
    "average_completion_time", "duration_count", "average_cost", "cost_count",
    "successes", "decayed_successes", "discounted_attempts", "discounted_successes",
    "average_quality_score", "decayed_shortfall",
]

# A part may exceed its whole by this factor: the two may have been rounded differently.
ROUNDING_SLACK = 1 + 1e-12
cdef double SLACK = ROUNDING_SLACK


cdef struct Mean:
    double total
    double weight


cdef struct TypeTotals:
    double visits  # N_total
    Mean duration, cost


cdef struct TypeTerms:
    double bonus   # c * sqrt(ln N_total)
    double duration, cost  # the means that stand in for unknown ones


cdef inline void add_to_mean(Mean* mean, double value, double weight) noexcept nogil:
    if value == value:
        mean.total += value * weight
        mean.weight += weight


cdef inline double value_of(Mean mean) noexcept nogil:
    return mean.total / mean.weight if mean.weight > 0.0 else 0.0


@cython.final
@cython.internal
cdef class StatisticsBlock:
    """The numbers of a stream's block of statistics, with nulls and missing columns filled in."""

    cdef Stream stream
    cdef Column[<int>FIELDS] columns
    cdef (const double*)[<int>FIELDS] values
    cdef int field_count  # of those that the table has
    cdef double* scratch  # a block for each field
    cdef double* estimated_shortfall
    cdef double* bonus
    cdef double* penalty
    cdef double[(<int>FIELDS + 3) * STRIDE + 8] memory

    def __cinit__(self, Stream stream):
        cdef int field
        self.stream = stream
        self.scratch = <double*>align_up(self.memory, CACHE_LINE)
        self.estimated_shortfall = self.scratch + <int>FIELDS * STRIDE
        self.bonus = self.estimated_shortfall + STRIDE
        self.penalty = self.bonus + STRIDE
        for field in range(<int>FIELDS):
            self.columns[field] = stream.column(FIELD_NAMES[field])
            self.field_count += self.columns[field].index >= 0

    cdef inline const double* read(self, int field, const double* fallback) noexcept nogil:
        cdef double most = 1.0 if field == QUALITY else MAX_MEASURE
        cdef double* scratch = self.scratch + field * STRIDE
        self.values[field] = self.stream.numbers(&self.columns[field], most, fallback, scratch)
        return self.values[field]

    cdef void read_visits(self) noexcept nogil:
        self.read(DECAYED_ATTEMPTS, self.read(ATTEMPTS, NULL))
        self.read(DECAYED_UNANSWERED, self.read(UNANSWERED, ZEROS))
        self.read(IN_FLIGHT, ZEROS)

    cdef void read_means(self) noexcept nogil:
        self.read(DURATION, UNKNOWNS)
        self.read(DURATION_COUNT, self.values[<int>ATTEMPTS])
        self.read(COST, UNKNOWNS)
        self.read(COST_COUNT, self.values[<int>ATTEMPTS])

    cdef void read_successes(self) noexcept nogil:
        cdef const double* successes = self.read(DECAYED_SUCCESSES, self.read(SUCCESSES, NULL))
        cdef const double* quality = self.read(QUALITY, UNKNOWNS)
        cdef int64_t i
        cdef bint estimates = quality != UNKNOWNS and not self.stream.is_full(&self.columns[<int>SHORTFALL])
        for i in range(self.stream.count if estimates else 0):
            self.estimated_shortfall[i] = successes[i] * or_zero(1.0 - quality[i])
        self.read(SHORTFALL, self.estimated_shortfall if estimates else ZEROS)
        self.read(DISCOUNTED_ATTEMPTS, ZEROS)
        self.read(DISCOUNTED_SUCCESSES, ZEROS)
        self.check_part(SUCCESSES, ATTEMPTS)
        if self.columns[<int>DECAYED_SUCCESSES].index >= 0 or self.columns[<int>DECAYED_ATTEMPTS].index >= 0:
            self.check_part(DECAYED_SUCCESSES, DECAYED_ATTEMPTS)
        self.check_part(SHORTFALL, DECAYED_SUCCESSES)
        self.check_discounted_attempts()
        self.check_part(DISCOUNTED_SUCCESSES, DECAYED_SUCCESSES)

    cdef void check_discounted_attempts(self) noexcept nogil:
        """Flag discounted attempts over the attempts and unanswered picks, as a change sets aside both."""
        cdef const double* discounted = self.values[<int>DISCOUNTED_ATTEMPTS]
        cdef const double* attempts = self.values[<int>DECAYED_ATTEMPTS]
        cdef const double* unanswered = self.values[<int>DECAYED_UNANSWERED]
        cdef int64_t i, count = self.stream.count
        if discounted == ZEROS or self.stream.kernels.none_above(discounted, attempts, SLACK, count):
            return
        for i in range(count):
            self.stream.bad |= discounted[i] > (attempts[i] + unanswered[i]) * SLACK

    cdef inline void check_part(self, int part, int whole) noexcept nogil:
        if self.values[part] != ZEROS:
            self.stream.bad |= not self.stream.kernels.none_above(
                self.values[part], self.values[whole], SLACK, self.stream.count
            )

    cdef inline const uint64_t* plain_counts(self, int field) noexcept nogil:
        # A table with no numbers but int64 attempts and successes takes short cuts. NULL for any other.
        return <uint64_t*>self.stream.in_place(&self.columns[field], c"l") if self.field_count == 2 else NULL

    cdef bint add_plain_visits(self, double* visits) noexcept nogil:
        cdef const uint64_t* attempts = self.plain_counts(ATTEMPTS)
        if attempts:
            visits[0] += self.stream.kernels.sum_counts(attempts, self.stream.count)
        return attempts != NULL

    cdef bint score_counts(self, double bonus, double minimum_attempts, double* scores) noexcept nogil:
        # False when the block must go the long way, which finds what is wrong with it.
        cdef const uint64_t* attempts = self.plain_counts(ATTEMPTS)
        cdef const uint64_t* successes = self.plain_counts(SUCCESSES)
        if not attempts or not successes or minimum_attempts < 1:
            return False
        return self.stream.kernels.score_counts(
            attempts, successes, <uint64_t>MAX_MEASURE, bonus, minimum_attempts, self.stream.count, scores
        )

    cdef inline double sum(self, int field) noexcept nogil:
        cdef const double* values = self.values[field]
        return 0.0 if values == ZEROS else self.stream.kernels.sum(values, self.stream.count)

    cdef void write_tries(self, double* tries) noexcept nogil:
        cdef int64_t i
        for i in range(self.stream.count):
            tries[i] = self.at(ATTEMPTS, i) + self.at(UNANSWERED, i) + self.at(IN_FLIGHT, i)

    cdef inline double at(self, int field, int64_t row) noexcept nogil:
        return self.values[field][row]


@cython.final
cdef class Scorer:
    """The scores of one table of statistics.

    Give every piece to `survey`, in one thread, and call `settle`. Then any thread may call `score`.
    `types` has a slot for each row of a piece, for its task type's number: `survey` writes it and
    `score` reads it. It is None when the table has no task types.
    """

    cdef str instruction_set
    cdef Names type_names
    cdef TypeTotals* totals   # by number; at 0, those of a table without task types
    cdef size_t total_count
    cdef TypeTerms* terms     # likewise; NULL until settled
    cdef double exploration_constant, time_weight, cost_weight
    cdef ScoreInputs settings

    def __cinit__(self, config, str instruction_set):
        self.instruction_set = instruction_set
        self.type_names = Names()
        self.exploration_constant = config.exploration_constant
        self.time_weight, self.cost_weight = config.time_weight, config.cost_weight
        self.settings.quality_weight = config.quality_weight or 0
        self.settings.neutral_prior = config.neutral_prior
        self.settings.minimum_attempts = config.minimum_attempts
        self.make_room()

    def __dealloc__(self):
        free(self.totals)
        free(self.terms)

    def task_types(self):
        """Return the task types' names. The first has the number 1."""
        return self.type_names.to_list()

    def type_count(self):
        return self.type_names.count

    cdef int make_room(self) except -1 nogil:
        cdef size_t count = 2 * <size_t>self.type_names.count + 1
        if self.type_names.count >= self.total_count:
            self.totals = <TypeTotals*>resized(self.totals, count, sizeof(TypeTotals))
            memset(self.totals + self.total_count, 0, (count - self.total_count) * sizeof(TypeTotals))
            self.total_count = count
        return 0

    def survey(self, stats, uint32_t[::1] types, double[::1] tries):
        """Add to the totals, and write each row's tries unless `tries` is None.

        Bad rows are left for `score` to find, so that it finds the first.
        """
        cdef Stream stream = Stream(stats, self.instruction_set)
        cdef StatisticsBlock block = StatisticsBlock(stream)
        cdef Column column = stream.column("task_type", text=True)
        cdef uint32_t* numbers = NULL
        cdef bint typed = types is not None, wants_tries = tries is not None
        with nogil:
            while stream.advance():
                if not typed and not wants_tries and block.add_plain_visits(&self.totals.visits):
                    continue
                block.read_visits()
                if typed:
                    check_room(stream, types.shape[0])
                    numbers = &types[stream.row]
                    self.type_names.read(stream, &column, numbers)
                    self.make_room()
                if wants_tries:
                    check_room(stream, tries.shape[0])
                    block.write_tries(&tries[stream.row])
                self.add_visits(block, numbers)
                if self.time_weight or self.cost_weight:
                    block.read_means()
                    self.add_means(block, numbers)

    cdef void add_visits(self, StatisticsBlock block, const uint32_t* types) noexcept nogil:
        cdef int64_t i, count = block.stream.count
        if is_one_type(types, count):
            self.totals[types[0] if types else 0].visits += (
                block.sum(DECAYED_ATTEMPTS) + block.sum(DECAYED_UNANSWERED) + block.sum(IN_FLIGHT)
            )
            return
        for i in range(count):
            self.totals[types[i]].visits += (
                block.at(DECAYED_ATTEMPTS, i) + block.at(DECAYED_UNANSWERED, i) + block.at(IN_FLIGHT, i)
            )

    cdef void add_means(self, StatisticsBlock block, const uint32_t* types) noexcept nogil:
        cdef TypeTotals* totals
        cdef int64_t i
        for i in range(block.stream.count):
            totals = &self.totals[types[i] if types else 0]
            add_to_mean(&totals.duration, block.at(DURATION, i), block.at(DURATION_COUNT, i))
            add_to_mean(&totals.cost, block.at(COST, i), block.at(COST_COUNT, i))

    def settle(self):
        cdef size_t i
        self.terms = <TypeTerms*>resized(self.terms, self.total_count, sizeof(TypeTerms))
        for i in range(self.total_count):
            self.terms[i] = TypeTerms(
                self.exploration_constant * sqrt(log(max(self.totals[i].visits, 1.0))),
                value_of(self.totals[i].duration),
                value_of(self.totals[i].cost),
            )

    def score(self, stats, const uint32_t[::1] types, double[::1] scores not None):
        cdef Stream stream = Stream(stats, self.instruction_set)
        cdef StatisticsBlock block = StatisticsBlock(stream)
        cdef bint typed = types is not None
        cdef int64_t room = min(scores.shape[0], types.shape[0]) if typed else scores.shape[0]
        if not self.terms:
            raise ValueError("the totals are not settled")
        with nogil:
            while not stream.bad and stream.advance():
                check_room(stream, room)
                self.score_block(block, &types[stream.row] if typed else NULL, &scores[stream.row])
        return stream.row if stream.bad else -1

    cdef void score_block(self, StatisticsBlock block, const uint32_t* types, double* scores) noexcept nogil:
        cdef int64_t i, count = block.stream.count
        cdef ScoreInputs inputs = self.settings
        cdef const TypeTerms* terms
        cdef double duration, cost
        if is_one_type(types, count):
            terms = &self.terms[types[0] if types else 0]
            if block.score_counts(terms.bonus, inputs.minimum_attempts, scores):
                return
            fill(block.bonus, terms.bonus)
        else:
            for i in range(count):
                block.stream.bad |= types[i] == NO_NAME
                block.bonus[i] = self.terms[types[i]].bonus
        inputs.bonus, inputs.penalty = block.bonus, ZEROS
        block.read_visits()
        block.read_means()
        block.read_successes()
        if self.time_weight or self.cost_weight:
            inputs.penalty = block.penalty
            for i in range(count):
                terms = &self.terms[types[i] if types else 0]
                duration, cost = block.at(DURATION, i), block.at(COST, i)
                block.penalty[i] = (
                    self.time_weight * (duration if duration == duration else terms.duration)
                    + self.cost_weight * (cost if cost == cost else terms.cost)
                )
        inputs.attempts = block.values[<int>ATTEMPTS]
        inputs.unanswered = block.values[<int>UNANSWERED]
        inputs.in_flight = block.values[<int>IN_FLIGHT]
        inputs.decayed_attempts = block.values[<int>DECAYED_ATTEMPTS]
        inputs.decayed_successes = block.values[<int>DECAYED_SUCCESSES]
        inputs.decayed_unanswered = block.values[<int>DECAYED_UNANSWERED]
        inputs.decayed_shortfall = block.values[<int>SHORTFALL]
        inputs.discounted_attempts = block.values[<int>DISCOUNTED_ATTEMPTS]
        inputs.discounted_successes = block.values[<int>DISCOUNTED_SUCCESSES]
        block.stream.kernels.score(&inputs, count, scores)


cdef inline bint is_one_type(const uint32_t* types, int64_t count) noexcept nogil:
    # As most blocks are in a table that `aggregate` sorted.
    return not types or types[0] != NO_NAME and repeats(types, sizeof(uint32_t), count)


cdef inline int check_room(Stream stream, int64_t room) except -1 nogil:
    if stream.row + stream.count > room:
        raise ValueError("the table has more rows than its arrays")
    return 0
