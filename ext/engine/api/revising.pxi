# Works out the events that amend or forget a part of a ledger's history.
#
# They are worked out from the history as one process sees it. Each begins by expecting the count of
# its agents' revisions, so that of two that race, one is skipped and has to be worked out again.

def batches_with(bytes chunk not None, bytes key not None):
    """Return the batches of a chunk of history that hold a `row_key`, as a blob."""
    cdef Input source = Input(chunk)
    cdef const unsigned char* first = source.at
    cdef Py_ssize_t start, end
    cdef list batches = []
    check_blob(chunk)  # All of it, or a damaged key would hide a correction.
    while source.at < source.end:
        start = source.at - first
        source.get()
        source.get_raw(source.get())
        end = source.at - first
        if key in chunk[start:end]:
            batches.append(chunk[start:end])
    return b"".join(batches)


cdef Row* listed_row(Ledger ledger, Pick pick) except? NULL:
    cdef Rows rows = <Rows?>ledger.rows
    rows.correct()
    cdef Row* row = rows.find(pick.writer_id, pick.serial)
    return row if row != NULL and is_listed(ledger, row) else NULL


cdef tuple amendment(Core core, Pick pick, const Outcome* changes, bint changes_success):
    """Return the events that replace the known fields of a pick's outcome, and the outcome as it will be."""
    cdef Ledger ledger = core.state.ledger
    if pick.store_id != core.store_id or pick.serial == 0:
        refuse_pick(core, pick)
    cdef Row* row = listed_row(ledger, pick)
    if row == NULL:
        raise reasons.nothing_to_amend(is_open=ledger.writer(pick.writer_id).find(pick.serial) != NULL)
    cdef Outcome old = row.outcome, new = row.outcome
    new.result = changes.result if changes_success else old.result
    new.error = ANSWERED if new.result == SUCCESS else old.error
    new.duration = old.duration if isnan(changes.duration) else changes.duration
    new.quality = old.quality if isnan(changes.quality) else changes.quality
    new.cost = old.cost if isnan(changes.cost) else changes.cost
    cdef str agent = ledger.pool.names[row.agent], label = ledger.statistics.label_of(row.variant)
    cdef str task_type = (<Totals>ledger.statistics.task_types[row.task_type]).name
    cdef Events events = Events()
    cdef Day sums
    put_revision(events, ledger, [agent])
    put_recount(events, agent, task_type, &old, &new)
    start_day(&sums, day_of(new.time))
    count_outcome(&sums, &new)
    put_sums(events, agent, task_type, &sums, new.time, label)
    start_day(&sums, day_of(old.time))
    count_outcome(&sums, &old)
    if old.result == FAILURE and new.result == SUCCESS and not old.error:
        sums.excused = address_of(row) in excused_rows(ledger)
    put_take_back(events, agent, task_type, label, &sums)
    put_correct(events, pick.writer_id, pick.serial, &new)
    return events, outcome_record(&new)


cdef int put_revision(EventWriter events, Ledger ledger, agents) except -1:
    for agent in agents:
        put_expect(events, REVISIONS, agent, ledger.notes.get(REVISIONS, agent) or 0)
    for agent in agents:
        put_tally(events, REVISIONS, agent, 1)
    return 0


@cython.final
cdef class Share:
    """What the history has of one pair's day."""

    cdef int64_t row_count   # of all its rows, forgotten now or not
    cdef double last_kept    # the latest time among those that stay
    cdef Day forgotten
    cdef dict by_variant     # variant -> a Share, whose `forgotten` is a part of this one's

    def __cinit__(self, int32_t day):
        start_day(&self.forgotten, day)
        self.by_variant = {}

    cdef inline void forget(self, const Row* row, bint is_excused) noexcept:
        count_outcome(&self.forgotten, &row.outcome)
        self.forgotten.excused += is_excused


@cython.final
cdef class Forgetting:
    """The events that take back the outcomes of an agent and a task type, either of which may be None."""

    cdef Ledger ledger
    cdef double since, until
    cdef double complete_from  # The rows that have gone were recorded before this.
    cdef set excused
    cdef dict shares           # pair and day -> Share
    cdef EventWriter corrections, take_backs
    cdef dict agents           # those concerned
    cdef int64_t count

    cdef tuple work_out(self, Ledger ledger, str agent, str task_type, double since, double until):
        """Return the events, and how many outcomes they take back."""
        cdef Rows rows = <Rows?>ledger.rows
        cdef Statistics statistics = ledger.statistics
        cdef Events events = Events()
        cdef int32_t pair, wanted_agent = NOBODY
        cdef Row* row
        cdef size_t i
        if agent is not None:
            wanted_agent = ledger.pool.known_agent(agent)
        cdef list is_wanted = [
            task_type in (None, (<TaskType>each).name, (<TaskType>each).first_name)
            for each in statistics.task_types
        ]
        rows.correct()
        self.ledger, self.since, self.until, self.shares, self.agents = ledger, since, until, {}, {}
        self.excused, self.complete_from = excused_rows(ledger), INFINITY
        if rows.count:
            self.complete_from = rows.at(0).outcome.time if rows.at(0).has_pick else rows.at(0).began
        self.corrections = EventWriter()
        for i in range(rows.count):
            row = rows.at(i)
            if is_listed(ledger, row) and is_wanted[row.task_type]:
                pair = pair_of_row(ledger, row)
                if pair != NOBODY and wanted_agent in (NOBODY, statistics.pairs[pair].agent):
                    self.add_row(pair, row)
        self.take_backs = EventWriter()
        for pair in range(<int32_t>statistics.count):
            if wanted_agent in (NOBODY, statistics.pairs[pair].agent):
                if is_wanted[statistics.pairs[pair].task_type]:
                    self.take_back_pair(pair)
        if self.count:
            put_revision(events, ledger, self.agents)
            put_if_first(events, self.take_backs)  # which only numbers the names anew
            put_if_first(events, self.corrections)
        return events, self.count

    cdef int add_row(self, int32_t pair, const Row* row) except -1:
        cdef int32_t day = day_of(row.outcome.time)
        cdef Outcome erased = unmeasured(CANCELLED, row.outcome.time)
        cdef Share share = share_in(self.shares, <int64_t>pair << 32 | day, day)
        share.row_count += 1
        if not self.since <= row.outcome.time < self.until:
            share.last_kept = max(share.last_kept, row.outcome.time)
            return 0
        cdef bint is_excused = len(self.excused) and address_of(row) in self.excused
        share.forget(row, is_excused)
        if row.variant:
            share_in(share.by_variant, row.variant, day).forget(row, is_excused)
        return put_correct(self.corrections, row.writer, row.serial, &erased)

    cdef int take_back_pair(self, int32_t pair) except -1:
        cdef Statistics statistics = self.ledger.statistics
        cdef History* history = &statistics.pairs[pair].history
        cdef str agent = self.ledger.pool.names[statistics.pairs[pair].agent]
        cdef str task_type = statistics.type_of(pair).name
        cdef double last_updated = statistics.pairs[pair].last_updated, last_kept = EARLIEST, start
        cdef int64_t before = self.count
        cdef Share share, part
        cdef Day sums
        cdef uint32_t at = 0
        while next_kept_day(self.ledger, history, &at, &sums):
            start = sums.day * 86400.0
            share = self.shares.get(<int64_t>pair << 32 | sums.day) or Share(sums.day)
            if not outcome_count(&sums):
                continue
            # The day's outcomes all lie between its start and the pair's last.
            if not (self.since <= start and min(start + 86399.999999, last_updated) < self.until):
                if share.row_count < outcome_count(&sums) and self.may_lack_rows(start, last_updated):
                    raise reasons.history_lacks(agent, task_type, start)
                if outcome_count(&share.forgotten) < outcome_count(&sums):
                    last_kept = share.last_kept or min(start + 86399, self.since, last_updated)
                sums = share.forgotten
            self.count += outcome_count(&sums)
            sums.unanswered = sums.lost = 0
            for variant, part in share.by_variant.items():
                label = statistics.label_of(variant)
                put_take_back(self.take_backs, agent, task_type, label, &part.forgotten)
                subtract_sums(&sums, &part.forgotten)
            if outcome_count(&sums):
                put_take_back(self.take_backs, agent, task_type, None, &sums)
        if self.count > before:
            self.agents[agent] = None
            put_reset(self.take_backs, agent, task_type, self.since, min(self.until, last_updated), last_kept)
        return 0

    cdef inline bint may_lack_rows(self, double start, double last_updated) noexcept:
        """Return whether a row that has gone could lie both in the day from `start` and in our time."""
        cdef double first = max(start, self.since)
        return first < min(start + 86400, self.until) and first <= min(self.complete_from, last_updated)


cdef Share share_in(dict shares, key, int32_t day):
    share = shares.get(key)
    if share is None:
        share = shares[key] = Share(day)
    return <Share>share
