# Outcomes summed for each pair of agent and task type, or for each of a pair's days.

cdef enum:
    MOST_GROUPS = 0x7FFFFFFF  # a day's log keeps a bit of each index for the success


cdef struct Group:
    DayRow row                # its day is 0 when days are not kept apart
    double decayed_shortfall


cdef struct GroupSlot:
    uint32_t agent
    uint32_t task_type
    int32_t day
    uint32_t number           # the group's index plus one; 0 in an empty slot


cdef struct OutcomeColumns:
    Column agent, task_type, success, duration, quality, cost, timestamp


cdef struct OutcomeBlock:
    # Measures are NaN where unknown.
    uint32_t[BLOCK] agents, task_types
    const double* successes
    const double* durations
    const double* qualities
    const double* costs
    const double* times
    double[5][BLOCK] scratch
    # The rest is for the rows within retention alone.
    int64_t kept
    uint32_t[BLOCK] rows, groups
    int32_t[BLOCK] days
    uint64_t[BLOCK] hashes


cdef inline uint64_t hash_group(uint32_t agent, uint32_t task_type, int32_t day) noexcept nogil:
    return mix(mix(SALT, <uint64_t>agent << 32 | task_type), day)


cdef inline double or_zero(double measure) noexcept nogil:
    # NaN fails the comparison. This form compiles to a maximum, where a test for NaN would branch.
    return measure if measure > 0.0 else 0.0


@cython.final
cdef class Grouper:
    """Sums tables of outcomes. One thread at a time may use it.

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
    cdef DayCounts* days      # likewise
    cdef Group* groups        # with room for half as many as there are slots
    cdef size_t group_count
    cdef GroupSlot* slots     # open addressing
    cdef int shift            # there are 2 ** (64 - shift) slots
    cdef double[BLOCK] nows
    cdef OutcomeBlock block

    def __cinit__(self, double now, int32_t retention_days, decay_factor, str instruction_set):
        cdef int32_t i
        self.instruction_set = instruction_set
        self.agent_names, self.type_names = Names(), Names()
        self.by_day = decay_factor is None
        self.latest = now + limits.MAX_CLOCK_SKEW
        self.first_day = day_of(now) - retention_days
        self.day_count = day_of(self.latest) - self.first_day + 1
        self.days = <DayCounts*>zeroed(self.day_count, sizeof(DayCounts))
        self.weights = <double*>zeroed(self.day_count, sizeof(double))
        for i in range(0 if self.by_day else self.day_count):
            self.weights[i] = pow(decay_factor, max(retention_days - i, 0))
        self.shift = 64 - 4
        self.grow()
        fill(self.nows, now)

    def __dealloc__(self):
        cdef int32_t i
        for i in range(self.day_count if self.days else 0):
            free(self.days[i].log)
            free(self.days[i].cells)
        free(self.days)
        free(self.weights)
        free(self.groups)
        free(self.slots)

    def agents(self):
        return self.agent_names.to_list()

    def task_types(self):
        return self.type_names.to_list()

    def name_counts(self):
        """How many agents, and how many task types."""
        return self.agent_names.count, self.type_names.count

    def add(self, outcomes):
        """Adds a table. After a bad row the sums are of no use."""
        cdef Stream stream = Stream(outcomes, self.instruction_set)
        cdef OutcomeColumns columns
        columns.agent = stream.column("agent", text=True)
        columns.task_type = stream.column("task_type", text=True)
        columns.success = stream.column("success")
        columns.duration = stream.column("duration")
        columns.quality = stream.column("quality")
        columns.cost = stream.column("cost")
        columns.timestamp = stream.column("timestamp")
        with nogil:
            while stream.advance():
                self.read_block(stream, &columns)
                if stream.bad:
                    break
                self.find_groups(stream.count)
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
        return 0

    cdef int find_groups(self, int64_t count) except -1 nogil:
        # Each loop asks for the memory that the next will need, so that the waits overlap.
        cdef OutcomeBlock* block = &self.block
        cdef int64_t i, row, kept = 0
        cdef int32_t day, day_mask = -self.by_day
        cdef uint32_t group
        for row in range(count):
            day = <int32_t>(block.times[row] / 86400.0)  # day_of, for a time that can't be negative
            block.rows[kept], block.days[kept] = <uint32_t>row, day
            block.hashes[kept] = hash_group(block.agents[row] - 1, block.task_types[row] - 1, day & day_mask)
            prefetch(&self.slots[block.hashes[kept] >> self.shift])
            kept += day >= self.first_day
        for i in range(kept):
            row = block.rows[i]
            group = <uint32_t>self.group(
                block.hashes[i], block.agents[row] - 1, block.task_types[row] - 1, block.days[i] & day_mask
            )
            block.groups[i] = group
            prefetch(&self.groups[group])
            prefetch(&self.groups[group].decayed_shortfall)
        block.kept = kept
        self.taken += kept
        self.expired += count - kept
        return 0

    cdef int add_block(self) except -1 nogil:
        # add_outcome without its branches: which measures are known is hard to predict.
        cdef const OutcomeBlock* block = &self.block
        cdef int64_t i, row, day
        cdef uint32_t success
        cdef double duration, quality, cost, shortfall
        cdef Group* group
        cdef Day* sums
        for i in range(block.kept):
            row, day, group = block.rows[i], block.days[i] - self.first_day, &self.groups[block.groups[i]]
            duration, quality, cost = block.durations[row], block.qualities[row], block.costs[row]
            success = <uint32_t>block.successes[row]
            shortfall = block.successes[row] * or_zero(1.0 - quality)
            sums = &group.row.sums
            sums.attempts += 1
            sums.successes += success
            sums.duration_count += duration == duration
            sums.quality_count += quality == quality
            sums.cost_count += cost == cost
            sums.duration += or_zero(duration)
            sums.quality += or_zero(quality)
            sums.cost += or_zero(cost)
            sums.shortfall += shortfall
            group.decayed_shortfall += self.weights[day] * shortfall
            group.row.last_updated = max(group.row.last_updated, block.times[row])
            if not self.by_day:
                log_outcome(&self.days[day], block.groups[i] << 1 | success, self.group_count)
        return 0

    cdef inline size_t slot_count(self) noexcept nogil:
        return <size_t>1 << (64 - self.shift)

    cdef inline int64_t group(
        self, uint64_t hashed, uint32_t agent, uint32_t task_type, int32_t day
    ) except -1 nogil:
        # The group's index. A new group starts empty.
        cdef size_t at = hashed >> self.shift
        cdef const GroupSlot* slot = &self.slots[at]
        while slot.number:
            if not ((slot.agent ^ agent) | (slot.task_type ^ task_type) | <uint32_t>(slot.day ^ day)):
                return slot.number - 1
            at = (at + 1) & (self.slot_count() - 1)
            slot = &self.slots[at]
        return self.insert(agent, task_type, day)

    cdef int64_t insert(self, uint32_t agent, uint32_t task_type, int32_t day) except -1 nogil:
        if self.group_count == MOST_GROUPS:
            with gil:
                raise MemoryError
        if self.group_count == self.slot_count() // 2:
            self.grow()
        cdef Group* group = <Group*>memset(&self.groups[self.group_count], 0, sizeof(Group))
        group.row.agent, group.row.task_type, group.row.sums.day = agent, task_type, day
        self.group_count += 1
        self.place(GroupSlot(agent, task_type, day, <uint32_t>self.group_count))
        return self.group_count - 1

    cdef inline void place(self, GroupSlot slot) noexcept nogil:
        cdef size_t at = hash_group(slot.agent, slot.task_type, slot.day) >> self.shift
        while self.slots[at].number:
            at = (at + 1) & (self.slot_count() - 1)
        self.slots[at] = slot

    cdef int grow(self) except -1 nogil:
        cdef GroupSlot* old = self.slots
        cdef size_t i, old_count = self.slot_count()
        self.groups = <Group*>resized(self.groups, old_count, sizeof(Group))
        self.slots = <GroupSlot*>zeroed(2 * old_count, sizeof(GroupSlot))
        self.shift -= 1
        for i in range(old_count if old else 0):
            if old[i].number:
                self.place(old[i])
        free(old)
        return 0

    def absorb(self, Grouper other not None):
        """Adds the sums of another grouper that has the same settings."""
        if other is self or (other.first_day, other.day_count) != (self.first_day, self.day_count):
            raise ValueError("only another grouper of the same days can be absorbed")
        cdef uint32_t* ours = <uint32_t*>zeroed(other.group_count, sizeof(uint32_t))
        cdef size_t i
        cdef int32_t day
        try:
            with nogil:
                for i in range(other.group_count):
                    ours[i] = <uint32_t>self.absorb_group(other, &other.groups[i])
                for day in range(self.day_count):
                    absorb_day(&self.days[day], &other.days[day], ours, self.group_count)
        finally:
            free(ours)
        self.taken += other.taken
        self.expired += other.expired

    cdef int64_t absorb_group(self, Grouper other, const Group* theirs) except -1 nogil:
        cdef uint32_t agent = <uint32_t>self.agent_names.index_of(other.agent_names, theirs.row.agent)
        cdef uint32_t task_type = <uint32_t>self.type_names.index_of(other.type_names, theirs.row.task_type)
        cdef int32_t day = theirs.row.sums.day
        cdef int64_t index = self.group(hash_group(agent, task_type, day), agent, task_type, day)
        cdef Group* group = &self.groups[index]
        add_sums(&group.row.sums, &theirs.row.sums)
        group.row.last_updated = max(group.row.last_updated, theirs.row.last_updated)
        group.decayed_shortfall += theirs.decayed_shortfall
        return index

    def day_rows(self):
        """A packed DayRow for each group, in order of first appearance."""
        packed = PyBytes_FromStringAndSize(NULL, self.group_count * sizeof(DayRow))
        cdef char* rows = PyBytes_AS_STRING(packed)
        cdef size_t i
        with nogil:
            for i in range(self.group_count):
                memcpy(rows + i * sizeof(DayRow), &self.groups[i].row, sizeof(DayRow))
        return packed

    def summaries(self):
        """A packed Summary for each pair."""
        packed = PyBytes_FromStringAndSize(NULL, self.group_count * sizeof(Summary))
        cdef char* rows = PyBytes_AS_STRING(packed)
        cdef Counts* scratch = NULL
        cdef Decayed* decayed = NULL
        cdef Summary summary
        cdef const Group* group
        cdef size_t i
        cdef int32_t day
        memset(&summary, 0, sizeof(summary))
        try:
            with nogil:
                scratch = <Counts*>zeroed(self.group_count, sizeof(Counts))
                decayed = <Decayed*>zeroed(self.group_count, sizeof(Decayed))
                for day in range(self.day_count):
                    decay_day(&self.days[day], self.weights[day], self.group_count, scratch, decayed)
                for i in range(self.group_count):
                    group = &self.groups[i]
                    summary.agent, summary.task_type = group.row.agent, group.row.task_type
                    summary.last_updated, summary.total = group.row.last_updated, group.row.sums
                    summary.decayed_attempts = decayed[i].attempts
                    summary.decayed_successes = decayed[i].successes
                    summary.decayed_shortfall = group.decayed_shortfall
                    memcpy(rows + i * sizeof(Summary), &summary, sizeof(Summary))
        finally:
            free(scratch)
            free(decayed)
        return packed
