# Every agent's standing, kept up to date one pair at a time.

cdef double REFIT_GROWTH = 0.25
cdef double REFIT_ANSWERS = 10   # that a task type needs beyond that growth, to call for a new fit


cdef struct Part:
    # One pair's evidence, and its part in its agent's sums.
    Sums sums
    double answered
    double reward
    int32_t in_flight
    int32_t slot      # of the record that holds that part; NOBODY if none does yet


cdef struct Record:
    Sums sums
    Standing standing
    uint64_t task_types  # bit t % 64 is set if it has a pair in task type t
    int32_t agent
    # The records form a list, latest change of standing first, which each task type reads back to its cursor.
    int32_t newer, older
    uint64_t changed_at  # 0: not in the list


@cython.final
@cython.no_gc
cdef class Standings:
    """A record for each agent that has a pair, under one fit."""

    cdef Fit fit               # None while the records are out of date
    cdef uint64_t basis        # counts the times that all were worked out anew
    cdef Part* parts         # by pair
    cdef size_t part_count, part_capacity
    cdef Record* records       # by slot
    cdef size_t count, capacity
    cdef int32_t* slots        # by agent
    cdef size_t slot_count, slot_capacity
    cdef Record untried        # stands for any agent without one
    cdef MeritTree tree
    cdef double least_price, top_price  # of a unit of cost: the range that the tree is good for
    cdef double lowest_price, highest_price  # over that range and all task types, of a ratio of 1, in spreads
    cdef int32_t latest
    cdef uint64_t change_count
    # How far the fit is behind.
    cdef int64_t answers
    cdef double* room          # by task type: the answers that it may yet gain
    cdef size_t room_count, room_capacity
    cdef size_t outgrown       # the task types that have none left
    cdef bint has_news         # the pool's first quality, duration or cost has come

    def __cinit__(self, double least_price):
        self.tree, self.latest = MeritTree(), NOBODY
        self.least_price = self.top_price = least_price

    def __dealloc__(self):
        PyMem_RawFree(self.parts)
        PyMem_RawFree(self.records)
        PyMem_RawFree(self.slots)
        PyMem_RawFree(self.room)

    # Reading

    cdef inline const Record* record_of(self, int32_t agent) noexcept:
        cdef int32_t slot = self.slots[agent] if <size_t>agent < self.slot_count else NOBODY
        return &self.untried if slot == NOBODY else self.records + slot

    cdef inline int32_t pair_in(self, Ledger ledger, const Record* record, TaskType task_type) noexcept:
        if not record.task_types >> (task_type.index & 63) & 1:
            return NOBODY
        return ledger.find_pair(record.agent, task_type)

    cdef inline bint has_pair(self, Ledger ledger, const Record* record, TaskType task_type) noexcept:
        if not record.task_types >> (task_type.index & 63) & 1:
            return False
        cdef bint is_own_bit = self.room_count <= 64 and task_type.index < 64
        return is_own_bit or ledger.statistics.find(record.agent, task_type) != NOBODY

    cdef inline double dearness(self, const TypeFit* kind, double price) noexcept:
        """Return where a task type's price lies, from 0 at the lowest to 1 at the highest."""
        if self.lowest_price == self.highest_price:
            return 0
        return (self.fit.toll(kind, price) - self.lowest_price) / (self.highest_price - self.lowest_price)

    # Summing

    cdef int sum_up(self, Ledger ledger, Fit fit) except -1:
        """Make every record anew, under another fit."""
        cdef size_t i
        self.fit = None
        for i in range(ledger.statistics.count):
            self.make_room(ledger, <int32_t>i)
        self.fit, self.outgrown, self.has_news, self.answers = fit, 0, False, 0
        for i in range(self.room_count):
            self.room[i] = self.room_at_first(i)
        for i in range(self.count):
            memset(&self.records[i].sums, 0, sizeof(Sums))
        for i in range(ledger.statistics.count):
            self.read_part(ledger, <int32_t>i, 0)
        self.stand_all(ledger)
        return 0

    cdef void take_up(self, Ledger ledger, Fit fit) noexcept:
        """Go over to another fit with the pairs as they were read. The caller then updates each."""
        cdef size_t i
        for i in range(self.room_count):
            self.room[i] -= self.room_at_first(i)
        self.fit, self.outgrown = fit, 0
        for i in range(self.room_count):
            self.room[i] += self.room_at_first(i)
            self.outgrown += self.room[i] < 0
        self.stand_all(ledger)

    cdef void stand_all(self, Ledger ledger) noexcept:
        """Work out every standing from its sums, for a new fit or a wider range of prices."""
        cdef Fit fit = self.fit
        cdef size_t i
        self.basis += 1
        self.lowest_price, self.highest_price = INFINITY, 0
        for i in range(fit.type_count + 1):
            self.lowest_price = min(self.lowest_price, fit.toll(fit.types + i, self.least_price))
            self.highest_price = max(self.highest_price, fit.toll(fit.types + i, self.top_price))
        for i in range(self.count):
            self.stand_anew(self.records + i, ledger.pool.is_free(self.records[i].agent))
            self.tree.nodes[self.tree.width + i] = self.merits_of(self.records + i)
        self.tree.join_all()
        self.stand_anew(&self.untried, True)

    cdef inline int update(self, Ledger ledger, int32_t pair) except -1:
        """Take in a change to one pair."""
        cdef int32_t agent = ledger.statistics.pairs[pair].agent, former = NOBODY
        if <size_t>pair < self.part_count:
            former = self.parts[pair].slot
        cdef bint is_new = former == NOBODY or self.records[former].agent != agent
        if is_new:
            self.make_room(ledger, pair)
        cdef Part* part = self.parts + pair
        if former != NOBODY:
            add_part(&self.records[former].sums, &part.sums, -1)
            if is_new:  # Its agent has left the pool and joined again, at the end.
                self.restand(ledger, former)
        self.read_part(ledger, pair, part.sums.tries - part.in_flight)
        self.restand(ledger, part.slot)
        return 0

    cdef int make_room(self, Ledger ledger, int32_t pair) except -1:
        """See that a pair has a part, its agent a record, and its task type a count."""
        cdef int32_t agent = ledger.statistics.pairs[pair].agent
        cdef int32_t task_type = ledger.statistics.pairs[pair].task_type
        self.parts = <Part*>grown(self.parts, &self.part_capacity, pair + 1, sizeof(Part))
        while self.part_count <= <size_t>pair:
            memset(self.parts + self.part_count, 0, sizeof(Part))
            self.parts[self.part_count].slot = NOBODY
            self.part_count += 1
        self.room = <double*>grown(self.room, &self.room_capacity, task_type + 1, sizeof(double))
        while self.room_count <= <size_t>task_type:
            self.room[self.room_count] = 0 if self.fit is None else self.room_at_first(self.room_count)
            self.room_count += 1
        self.slots = <int32_t*>grown(self.slots, &self.slot_capacity, agent + 1, sizeof(int32_t))
        while self.slot_count <= <size_t>agent:
            self.slots[self.slot_count] = NOBODY
            self.slot_count += 1
        if self.slots[agent] == NOBODY:
            self.records = <Record*>grown(self.records, &self.capacity, self.count + 1, sizeof(Record))
            if self.count == self.tree.width:
                self.tree.widen(2 * self.count)
            memset(self.records + self.count, 0, sizeof(Record))
            self.records[self.count].agent, self.slots[agent] = agent, <int32_t>self.count
            self.count += 1
        self.parts[pair].slot = self.slots[agent]
        self.records[self.slots[agent]].task_types |= <uint64_t>1 << (task_type & 63)
        return 0

    cdef inline double room_at_first(self, size_t task_type) noexcept:
        cdef const TypeFit* kind = self.fit.of(<int32_t>task_type)
        return kind.answers + REFIT_ANSWERS + REFIT_GROWTH * kind.evidence

    cdef inline void read_part(self, Ledger ledger, int32_t pair, int64_t answers_before) noexcept:
        """Read a pair, and add it to its agent's sums."""
        cdef const Pair* entry = ledger.statistics.pairs + pair
        cdef const TypeFit* kind = self.fit.of(entry.task_type)
        cdef Part* part = self.parts + pair
        cdef double* room = self.room + entry.task_type
        cdef Results own
        read_results(ledger, pair, self.fit.restored, &own)
        cdef double visits = own.answered + entry.in_flight
        part.answered, part.reward = own.answered, self.fit.worth_of(ledger, pair, &own)
        part.in_flight, part.sums.tries = entry.in_flight, own.answers + entry.in_flight
        part.sums.effect = self.fit.effect_of(kind, own.answered, part.reward)
        part.sums.expected_weight = part.sums.effect.weight
        if entry.in_flight:
            part.sums.expected_weight = levelled(0, visits, self.fit.pair_variance).weight
        if self.fit.preferences.weights[0] or self.fit.preferences.weights[1]:
            part.sums.ratio = self.ratio_of(ledger, pair, kind)
        add_part(&self.records[part.slot].sums, &part.sums, 1)
        if own.shortfall > 0 and self.fit.preferences.quality_weight and not self.fit.has_quality:
            self.has_news = True
        self.answers += own.answers - answers_before
        self.outgrown -= room[0] < 0
        room[0] -= own.answers - answers_before
        self.outgrown += room[0] < 0

    cdef Mean ratio_of(self, Ledger ledger, int32_t pair, const TypeFit* kind) noexcept:
        """Return what a pair says of its agent's time and cost, as a multiple of the usual."""
        cdef Mean ratio = Mean(0, 0), part
        cdef Measures own
        cdef double weight
        cdef int j
        read_measures(ledger, pair, &own)
        for j in range(MEASURES):
            weight = self.fit.preferences.weights[j]
            if weight and own.totals[j] and not self.fit.has_measures[j]:
                self.has_news = True
            if kind.burden:
                part = levelled(own.totals[j], own.counts[j], 1)
                ratio.total += weight * part.total / kind.burden
                ratio.weight += weight * kind.usual[j] * part.weight / kind.burden
        return ratio

    # Standings

    cdef inline void stand_anew(self, Record* record, bint is_free) noexcept:
        record.standing.precision = NAN  # so that it counts as changed, and its bonus follows the new fit
        revise_standing(&record.standing, &record.sums, self.fit, is_free)

    cdef inline void restand(self, Ledger ledger, int32_t slot) noexcept:
        cdef Record* record = self.records + slot
        if revise_standing(&record.standing, &record.sums, self.fit, ledger.pool.is_free(record.agent)):
            self.tree.put(slot, self.merits_of(record))
            self.note_change(slot)

    cdef inline Merits merits_of(self, const Record* record) noexcept:
        cdef const Standing* standing = &record.standing
        if not standing.is_free:
            return no_merits()
        cdef double skill = standing.effect + standing.bonus, ratio = 0
        if self.highest_price:
            ratio = standing.ratio * charged_share(standing, self.fit, 0)
        return Merits(
            untied(skill - self.lowest_price * ratio, record.agent),
            untied(skill - self.highest_price * ratio, record.agent),
            untied(standing.effect, record.agent) if standing.is_on_trial else -FAR,
        )

    cdef inline void note_change(self, int32_t slot) noexcept:
        cdef Record* record = self.records + slot
        if slot != self.latest:
            if record.changed_at:
                self.records[record.newer].older = record.older
                if record.older != NOBODY:
                    self.records[record.older].newer = record.newer
            if self.latest != NOBODY:
                self.records[self.latest].newer = slot
            record.older, self.latest = self.latest, slot
        self.change_count += 1
        record.changed_at = self.change_count
