# Outcomes summed for each pair of agent and task type, or for each of a pair's days.

cdef enum:
    AHEAD = 48  # how many rows early a group's memory is asked for


cdef struct Measures:
    # A group's sums but for attempts and successes, which the days count. It fills one cache line.
    int64_t duration_count, quality_count, cost_count
    double duration, quality, cost
    double shortfall     # each outcome's, times the weight of its day
    double last_updated


cdef struct Highest:
    double duration, cost


cdef struct OutcomeColumns:
    Column agent, task_type, success, duration, quality, cost, timestamp, error


cdef struct OutcomeBlock:
    # Measures are NaN where unknown.
    uint32_t[BLOCK] agents, task_types
    const double* successes
    const double* durations
    const double* qualities
    const double* costs
    const double* times
    const double* errors  # their kinds; ANSWERED for any success
    double[6][BLOCK] scratch
    # The rest is for the rows within retention alone.
    int64_t kept
    uint32_t[BLOCK] rows
    int32_t[BLOCK] days
    Key[BLOCK] keys
    uint32_t[BLOCK + AHEAD] groups


cdef inline double or_zero(double measure) noexcept nogil:
    # NaN fails the comparison. This form compiles to a maximum, where a test for NaN would branch.
    return measure if measure > 0.0 else 0.0


cdef inline void raise_to(Highest* highest, double duration, double cost) noexcept nogil:
    highest.duration, highest.cost = max(highest.duration, duration), max(highest.cost, cost)


cdef inline void add_measures(Measures* sums, const Measures* more) noexcept nogil:
    sums.duration_count += more.duration_count
    sums.quality_count += more.quality_count
    sums.cost_count += more.cost_count
    sums.duration += more.duration
    sums.quality += more.quality
    sums.cost += more.cost
    sums.shortfall += more.shortfall
    sums.last_updated = max(sums.last_updated, more.last_updated)


@cython.final
cdef class Grouper:
    """The sums of tables of outcomes. One thread at a time may use it.

    With a `decay_factor` it yields `summaries`; with None it keeps days apart and yields `day_rows`.
    """

    cdef readonly int64_t taken, expired
    cdef str instruction_set
    cdef Names agent_names, type_names
    cdef bint by_day
    cdef double latest        # the last time that is not in the future
    cdef int32_t first_day    # the oldest within retention
    cdef int32_t day_count    # from that one to the day of `latest`
    cdef double* weights      # for each of those days
    cdef DayCounts* days      # likewise; when each group has its own day, all are counted in the first
    cdef DayCounts* errors    # like `days`, with errors for attempts and outages for successes; or NULL
    cdef Keys groups
    cdef Measures* measures   # by group; lies within `memory`
    cdef Highest* highest     # likewise, if days are kept apart
    cdef size_t measure_room
    cdef void* memory
    cdef double[BLOCK] nows
    cdef OutcomeBlock block

    def __cinit__(self, double now, int32_t retention_days, decay_factor, str instruction_set):
        cdef int32_t i
        self.instruction_set = instruction_set
        self.agent_names, self.type_names, self.groups = Names(), Names(), Keys()
        self.by_day = decay_factor is None
        self.latest = now + limits.MAX_CLOCK_SKEW
        self.first_day = day_of(now) - retention_days
        self.day_count = day_of(self.latest) - self.first_day + 1
        self.days = <DayCounts*>zeroed(self.day_count, sizeof(DayCounts))
        self.weights = <double*>zeroed(self.day_count, sizeof(double))
        for i in range(self.day_count):
            self.weights[i] = 1.0 if self.by_day else pow(decay_factor, max(retention_days - i, 0))
        self.make_room()
        fill(self.nows, now)

    def __dealloc__(self):
        free_days(self.days, self.day_count)
        free_days(self.errors, self.day_count)
        free(self.weights)
        free(self.highest)
        free(self.memory)

    def agents(self):
        return self.agent_names.to_list()

    def task_types(self):
        return self.type_names.to_list()

    def name_counts(self):
        """Return how many agents there are, and how many task types."""
        return self.agent_names.count, self.type_names.count

    def add(self, outcomes):
        """Add a table. After a bad row the sums are of no use."""
        cdef Stream stream = Stream(outcomes, self.instruction_set)
        cdef OutcomeColumns columns
        columns.agent = stream.column("agent", text=True)
        columns.task_type = stream.column("task_type", text=True)
        columns.success = stream.column("success")
        columns.duration = stream.column("duration")
        columns.quality = stream.column("quality")
        columns.cost = stream.column("cost")
        columns.timestamp = stream.column("timestamp")
        columns.error = stream.column("error")
        with nogil:
            while stream.advance():
                self.read_block(stream, &columns)
                if stream.bad:
                    break
                self.find_groups(stream.count)
                if columns.error.index >= 0:
                    self.take_errors()
                self.add_block()
        return stream.row if stream.bad else -1

    cdef int read_block(self, Stream stream, const OutcomeColumns* columns) except -1 nogil:
        cdef OutcomeBlock* block = &self.block
        self.agent_names.read(stream, &columns.agent, block.agents)
        self.type_names.read(stream, &columns.task_type, block.task_types)
        block.successes = stream.numbers(&columns.success, 1.0, NULL, block.scratch[0])
        block.durations = stream.numbers(&columns.duration, MAX_MEASURE, UNKNOWNS, block.scratch[1])
        block.qualities = stream.numbers(&columns.quality, 1.0, UNKNOWNS, block.scratch[2])
        block.costs = stream.numbers(&columns.cost, MAX_MEASURE, UNKNOWNS, block.scratch[3])
        block.times = stream.numbers(&columns.timestamp, self.latest, self.nows, block.scratch[4])
        block.errors = stream.numbers(&columns.error, BAD_REQUEST, ZEROS, block.scratch[5])
        return 0

    cdef int find_groups(self, int64_t count) except -1 nogil:
        cdef OutcomeBlock* block = &self.block
        cdef int64_t row, kept = 0
        cdef int32_t day, first_day = self.first_day, day_mask = -self.by_day
        for row in range(count):
            day = <int32_t>(block.times[row] / 86400.0)  # day_of, for a time that can't be negative
            block.rows[kept], block.days[kept] = <uint32_t>row, day - first_day
            block.keys[kept] = Key(block.agents[row] - 1, block.task_types[row] - 1, day & day_mask)
            kept += day >= first_day
        if self.by_day:
            self.groups.find(block.keys, kept, block.groups)
        else:
            self.groups.find_pairs(
                block.keys, kept, block.groups, self.agent_names.count, self.type_names.count
            )
        block.kept = kept
        self.taken += kept
        self.expired += count - kept
        return self.make_room()

    cdef int make_room(self) except -1 nogil:
        if self.groups.count < self.measure_room:
            return 0
        cdef size_t room = 2 * self.groups.count + 16
        if self.by_day:
            self.highest = <Highest*>resized(self.highest, room, sizeof(Highest))
            memset(self.highest + self.measure_room, 0, (room - self.measure_room) * sizeof(Highest))
        cdef size_t alignment = HUGE_PAGE if room * sizeof(Measures) >= HUGE_PAGE else CACHE_LINE
        cdef void* memory = zeroed(room + alignment // sizeof(Measures), sizeof(Measures))
        cdef Measures* measures = <Measures*>align_up(memory, alignment)
        if self.memory:
            memcpy(measures, self.measures, self.measure_room * sizeof(Measures))
        free(self.memory)
        self.memory, self.measures, self.measure_room = memory, measures, room
        return 0

    cdef int take_errors(self) except -1 nogil:
        # Counts the block's errors as the engine's count_outcome does, and leaves add_block the other rows.
        cdef OutcomeBlock* block = &self.block
        cdef int64_t i, kept = 0
        cdef uint32_t row, group
        cdef int32_t day
        cdef double cost
        cdef Measures more
        cdef bint is_outage
        self.make_error_room()
        for i in range(block.kept):
            row, day, group = block.rows[i], block.days[i], block.groups[i]
            if not block.errors[row]:
                block.rows[kept], block.days[kept], block.groups[kept] = row, day, group
                kept += 1
                continue
            day, is_outage = 0 if self.by_day else day, block.errors[row] < <double>RATE_LIMIT
            log_outcome(&self.errors[day], group << 1 | is_outage, self.groups.count)
            if is_outage:
                log_outcome(&self.days[day], group << 1, self.groups.count)
            cost = block.costs[row] if is_outage else NAN
            more = Measures(0, 0, cost == cost, 0, 0, or_zero(cost), 0, block.times[row])
            add_measures(&self.measures[group], &more)
            if self.by_day:
                raise_to(&self.highest[group], 0, or_zero(cost))
        block.kept = kept
        return 0

    cdef int make_error_room(self) except -1 nogil:
        if not self.errors:
            self.errors = <DayCounts*>zeroed(self.day_count, sizeof(DayCounts))
        return 0

    cdef int add_block(self) except -1 nogil:
        # add_outcome without its branches: which measures are known is hard to predict.
        cdef const OutcomeBlock* block = &self.block
        cdef Measures* measures = self.measures
        cdef Measures* sums
        cdef int64_t i, row
        cdef int32_t day, day_mask = self.by_day - 1
        cdef uint32_t entry
        cdef double success, duration, quality, cost
        for i in range(AHEAD):
            prefetch(&measures[block.groups[i]])
        for i in range(block.kept):
            prefetch(&measures[block.groups[i + AHEAD]])
            row, day, sums = block.rows[i], block.days[i], &measures[block.groups[i]]
            success, duration = block.successes[row], block.durations[row]
            quality, cost = block.qualities[row], block.costs[row]
            sums.duration_count += duration == duration
            sums.quality_count += quality == quality
            sums.cost_count += cost == cost
            sums.duration += or_zero(duration)
            sums.quality += or_zero(quality)
            sums.cost += or_zero(cost)
            sums.shortfall += self.weights[day] * success * or_zero(1.0 - quality)
            sums.last_updated = max(sums.last_updated, block.times[row])
            entry = block.groups[i] << 1 | <uint32_t>success
            log_outcome(&self.days[day & day_mask], entry, self.groups.count)
        for i in range(block.kept if self.by_day else 0):
            row = block.rows[i]
            raise_to(&self.highest[block.groups[i]], or_zero(block.durations[row]), or_zero(block.costs[row]))
        return 0

    def absorb(self, Grouper other not None):
        """Add the sums of another grouper that has the same settings."""
        if other is self or (other.first_day, other.day_count) != (self.first_day, self.day_count):
            raise ValueError("only another grouper of the same days can be absorbed")
        cdef uint32_t* ours = <uint32_t*>zeroed(other.groups.count, sizeof(uint32_t))
        cdef size_t i, start = 0
        cdef int32_t day
        try:
            with nogil:
                while start < other.groups.count:
                    start += self.find_theirs(other, start, ours + start)
                self.make_room()
                for i in range(other.groups.count):
                    add_measures(&self.measures[ours[i]], &other.measures[i])
                    if self.by_day and other.by_day:
                        raise_to(&self.highest[ours[i]], other.highest[i].duration, other.highest[i].cost)
                for day in range(self.day_count):
                    absorb_day(&self.days[day], &other.days[day], ours, self.groups.count)
                    if other.errors:
                        self.make_error_room()
                        absorb_day(&self.errors[day], &other.errors[day], ours, self.groups.count)
        finally:
            free(ours)
        self.taken += other.taken
        self.expired += other.expired

    cdef int find_theirs(self, Grouper other, size_t start, uint32_t* ours) except -1 nogil:
        # Our indices for a block of the other's groups. Returns how many.
        cdef size_t i, count = min(other.groups.count - start, <size_t>BLOCK)
        cdef Key key
        for i in range(count):
            key = other.groups.keys[start + i]
            key.agent = <uint32_t>self.agent_names.index_of(other.agent_names, key.agent)
            key.task_type = <uint32_t>self.type_names.index_of(other.type_names, key.task_type)
            self.block.keys[i] = key
        self.groups.find(self.block.keys, count, ours)
        return <int>count

    cdef History* histories(self) except NULL nogil:
        # One for each group, and then as many of their errors if any were seen. The caller frees them.
        cdef size_t count = self.groups.count, kinds = 2 if self.errors else 1
        cdef History* histories = <History*>zeroed(count, kinds * sizeof(History) + sizeof(Counts))
        cdef Counts* scratch = <Counts*>(histories + kinds * count)
        cdef int32_t day
        for day in range(self.day_count):
            decay_day(&self.days[day], self.weights[day], count, scratch, histories)
            if self.errors:
                decay_day(&self.errors[day], self.weights[day], count, scratch, histories + count)
        return histories

    cdef DayRow row(self, size_t group, const History* histories) noexcept nogil:
        cdef Counts counts = histories[group].total
        cdef Counts errors = histories[self.groups.count + group].total if self.errors else Counts(0, 0)
        cdef const Measures* sums = &self.measures[group]
        cdef Key key = self.groups.keys[group]
        cdef Highest highest = self.highest[group] if self.by_day else Highest(0, 0)
        return DayRow(
            key.agent,
            key.task_type,
            sums.last_updated,
            Day(
                key.day, 0, counts.attempts, counts.successes,
                sums.duration_count, sums.quality_count, sums.cost_count,
                sums.duration, sums.quality, sums.cost, sums.shortfall, highest.duration, highest.cost,
                <uint32_t>min(errors.attempts, <int64_t>MOST_ERRORS),
                <uint32_t>min(errors.successes, <int64_t>MOST_ERRORS), 0, 0,
            ),
        )

    def day_rows(self):
        """Return a packed DayRow for each group, in order of first appearance."""
        packed = PyBytes_FromStringAndSize(NULL, self.groups.count * sizeof(DayRow))
        cdef char* rows = PyBytes_AS_STRING(packed)
        cdef History* histories
        cdef DayRow row
        cdef size_t i
        with nogil:
            histories = self.histories()
            for i in range(self.groups.count):
                row = self.row(i, histories)
                memcpy(rows + i * sizeof(DayRow), &row, sizeof(DayRow))
            free(histories)
        return packed

    def summaries(self):
        """Return a packed Summary for each pair. Only the decayed shortfall is kept."""
        packed = PyBytes_FromStringAndSize(NULL, self.groups.count * sizeof(Summary))
        cdef char* rows = PyBytes_AS_STRING(packed)
        cdef History* histories
        cdef Summary summary
        cdef DayRow row
        cdef size_t i
        memset(&summary, 0, sizeof(summary))
        with nogil:
            histories = self.histories()
            for i in range(self.groups.count):
                row = self.row(i, histories)
                summary.agent, summary.task_type = row.agent, row.task_type
                summary.last_updated, summary.total = row.last_updated, row.sums
                summary.decayed_attempts = histories[i].decayed_attempts
                summary.decayed_successes = histories[i].decayed_successes
                if self.errors:
                    summary.discounted_attempts = histories[self.groups.count + i].decayed_successes
                summary.decayed_shortfall, summary.total.shortfall = row.sums.shortfall, 0.0
                memcpy(rows + i * sizeof(Summary), &summary, sizeof(Summary))
            free(histories)
        return packed
