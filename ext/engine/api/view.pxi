# The port that reads. It goes by name, so that a pool that changes meanwhile can't mislead its caller.

@cython.final
cdef class ChangeCursor:
    """How far a reader has followed a core's changes."""

    cdef Ledger ledger
    cdef uint64_t pool_version, change_count
    cdef int32_t day


@cython.final
cdef class View:
    """What a core knows now. No call changes it."""

    cdef Core core

    def __cinit__(self, Core core not None):
        self.core = core

    def now(self):
        """Return the clock's time in epoch seconds, which never runs backward."""
        with cython.critical_section(self.core):
            self.core.read_time()
            return self.core.now

    @property
    def config(self):
        """The core's settings."""
        with cython.critical_section(self.core):
            return self.core.state.config

    @property
    def reads_texts(self):
        """Whether its strategy is `contextual`, or it knows what that has learned."""
        with cython.critical_section(self.core):
            return self.core.state.strategy.shift is not None or self.core.state.ledger.model is not None

    # The pool

    def agents(self):
        """Return the names in the pool, in order."""
        with cython.critical_section(self.core):
            return tuple(self.core.tick().ledger.pool.present_names())

    def pool_size(self):
        """Return how many agents are in the pool."""
        with cython.critical_section(self.core):
            return self.core.tick().ledger.pool.size

    def has_started_pool(self):
        """Return whether the pool was ever given an agent."""
        with cython.critical_section(self.core):
            return self.core.has_started_pool()

    def is_in_pool(self, str name not None):
        """Return True for a member, False for an agent that was removed, and None for any other."""
        cdef Pool pool
        cdef int32_t agent
        with cython.critical_section(self.core):
            pool = self.core.tick().ledger.pool
            agent = pool.find(name)
            if agent != NOBODY and pool.agents[agent].flags & PRESENT:
                return True
            return None if agent == NOBODY or pool.logged(agent) else False

    def knows(self, str name not None):
        """Return whether an agent is or was in the pool of any selector on the store."""
        with cython.critical_section(self.core):
            return self.core.tick().ledger.pool.find(name) != NOBODY

    def is_only_listed(self, str name not None):
        """Return whether an agent is in the store's pool only because a task type named it."""
        cdef Pool pool
        cdef int32_t agent
        with cython.critical_section(self.core):
            pool = self.core.tick().ledger.pool
            agent = pool.find(name)
            return agent != NOBODY and pool.logged(agent) == PRESENT

    def pause_stamp(self, str name not None):
        """Return the stamp of an agent's last pause, which a new one must pass."""
        with cython.critical_section(self.core):
            return self.core.tick().ledger.pool.pauses.get(name, (EARLIEST,))[0]

    def blocks(self):
        """Return, for each gate's reason, the members that it blocks and the epoch seconds until which."""
        cdef Pool pool
        cdef int was_on
        with cython.critical_section(self.core):
            pool = self.core.tick().ledger.pool
            was_on = hold_collector()
            try:
                return {(<Gate>gate).reason: of_members(pool, (<Gate>gate).ends) for gate in pool.gates}
            finally:
                release_collector(was_on)

    def health(self):
        """Return a `records.Health` for each agent in the pool, in order."""
        cdef Ledger ledger
        cdef int was_on
        with cython.critical_section(self.core):
            ledger, was_on = self.core.tick().ledger, hold_collector()
            try:
                rows = health_rows(ledger, self.core.now)
            finally:
                release_collector(was_on)
        return list(map(records.Health._make, rows))

    def not_supplied(self, list names not None, bint may_return):
        """Return the names whose joining would change the pool. A removed one counts if it `may_return`."""
        cdef dict missing = {}
        cdef Pool pool
        cdef int32_t agent
        cdef size_t i
        with cython.critical_section(self.core):
            for i, name in enumerate(names):
                if i % STEPS_AT_ONCE == 0:
                    yield_gil()
                    pool = self.core.tick().ledger.pool
                agent = pool.find(name)
                if agent == NOBODY or (
                    not pool.agents[agent].flags & SUPPLIED and (may_return or pool.logged(agent))
                ):
                    missing[name] = None
        return list(missing)

    # Candidates

    def candidates(self, str task_type not None):
        """Return a task type's candidates, blocked ones too; None if that is the whole pool."""
        cdef list names = []
        cdef Candidates candidates
        cdef Indices among
        cdef size_t i
        with cython.critical_section(self.core):
            candidates = self.core.tick().candidates_for(task_type, None, None)
            among = candidates.among()
            for i in range(among.count):
                if candidates.includes(among.items[i]):
                    names.append(candidates.pool.names[among.items[i]])
            return None if <size_t>len(names) == candidates.pool.size else names

    def available(self, str task_type not None, list agents=None, list exclude=None):
        """Return those who could take a task now, in pool order; or raise NoAgentAvailable."""
        cdef list names = []
        cdef Candidates candidates
        cdef Indices available
        cdef size_t i
        with cython.critical_section(self.core):
            candidates = self.core.tick().candidates_for(task_type, agents, exclude)
            available = candidates.available()
            if available.count == 0:
                candidates.refuse(self.core.now)
            for i in range(available.count):
                names.append(candidates.pool.names[available.items[i]])
        return names

    def available_among(self, list names not None, str task_type not None, list agents, list exclude):
        """Return a byte for each name: 1 if that agent could take a task now."""
        cdef bytearray mask = PyByteArray_FromStringAndSize(NULL, len(names))
        cdef char* flags = PyByteArray_AS_STRING(mask)
        cdef Candidates candidates
        cdef Py_ssize_t i
        cdef int32_t agent
        with cython.critical_section(self.core):
            candidates = self.core.tick().candidates_for(task_type, agents, exclude)
            for i in range(len(mask)):
                agent = agent_at(candidates.pool, names, i)
                flags[i] = agent != NOBODY and candidates.can_take(agent)
        return mask

    def free_among(self, list names not None, bint despite_breaker=False):
        """Return a byte for each name: 1 if that agent is in the pool, and may join a team."""
        cdef bytearray mask = PyByteArray_FromStringAndSize(NULL, len(names))
        cdef char* flags = PyByteArray_AS_STRING(mask)
        cdef Ledger ledger
        cdef Py_ssize_t i
        cdef int32_t agent
        with cython.critical_section(self.core):
            ledger = self.core.tick().ledger
            for i in range(len(mask)):
                agent = agent_at(ledger.pool, names, i)
                flags[i] = agent != NOBODY and ledger.pool.may_be_picked(agent)
                if flags[i] and ledger.pool.agents[agent].blocked and not despite_breaker:
                    flags[i] = ledger.troubles.of(agent).cause == FAILURES  # Teams have a bench for those.
        return mask

    # Scores

    def rank(self, str strategy not None, Request request not None, limit):
        """Return the best `limit` available candidates under a native strategy, packed; all, for None."""
        cdef str task_type = <str?>request.task_type
        cdef size_t most = SIZE_MAX if limit is None else min(limit, UINT32_MAX)
        cdef Strategy chosen
        with cython.critical_section(self.core):
            chosen = strategy_for(self.core, strategy, task_type, request)
            return pack_ranking(chosen.rank(self.core.state.candidates, most), strategy)

    def uct_shares(self, list names not None, task_type):
        """Return a float64 for each name: its UCT score, mapped into 0 to 1. A stranger scores as untried."""
        with cython.critical_section(self.core):
            return pack_shares(self.core, checked_task_type(self.core, task_type), names)

    def merits(self, str strategy not None, list names not None, str task_type not None):
        """Return a float64 for each name: its score less exploration, were it free and well; or NaN."""
        with cython.critical_section(self.core):
            return pack_merits(self.core, strategy, task_type, names)

    # Picks

    def open_picks(self, str agent=None):
        """Return the picks that await an outcome, of one agent or of all, in no order."""
        cdef list picks = []
        with cython.critical_section(self.core):
            add_open_picks(self.core, agent, picks)
        return picks

    def is_open(self, pick_or_id):
        """Return whether a pick awaits an outcome; raise InvalidPick if it could not be settled here."""
        cdef Pick pick = as_pick(pick_or_id)
        cdef Ledger ledger
        with cython.critical_section(self.core):
            ledger = self.core.tick().ledger
            check_pick(self.core, pick)
            return not ledger.writer(pick.writer_id).has_settled(pick.serial)

    def ending(self, Pick pick not None):
        """Return how a pick ended, for `WritePort.escalation`; None if it is open or only the store knows."""
        with cython.critical_section(self.core):
            self.core.read_time()
            return ending_of(self.core, pick)

    def spending(self):
        """Return today's cost, its tasks, and what the picks in flight are expected to cost."""
        with cython.critical_section(self.core):
            return spending_today(self.core.tick().ledger)

    # Statistics

    def activity(self, str name not None, str task_type not None):
        """Return a pair's (attempts, picks in flight)."""
        cdef Ledger ledger
        cdef TaskType kind
        cdef Summary summary
        with cython.critical_section(self.core):
            ledger = self.core.tick().ledger
            kind = ledger.statistics.task_type(task_type)
            ledger.summarize(ledger.statistics.find(ledger.pool.known_agent(name), kind), &summary)
        return summary.total.attempts, summary.in_flight

    def summaries(self):
        """Return (agents, task types, a packed Summary for each pair with any activity)."""
        with cython.critical_section(self.core):
            return pack_summaries(self.core.tick().ledger)

    def days(self):
        """Return (agents, task types, a packed DayRow for each pair and day)."""
        with cython.critical_section(self.core):
            return pack_days(self.core.tick().ledger)

    def variant_days(self):
        """Return (labels, a packed DayRow for each label and day, with the label in place of the agent)."""
        with cython.critical_section(self.core):
            return pack_variant_days(self.core.tick().ledger)

    def changes(self):
        """Return the changes within retention, in no order."""
        cdef Ledger ledger
        cdef int32_t horizon
        with cython.critical_section(self.core):
            ledger = self.core.tick().ledger
            changes, horizon = list(ledger.drift.changes.items()), ledger.calendar.horizon
        return [Change(key[0], *fields) for key, fields in changes if day_of(fields[0]) >= horizon]

    # The history, for a core that has no store to write to

    def rows(self, double since, double until, new_buffer):
        """Return the history from `since` up to `until` as packed columns, in buffers like Arrow's."""
        cdef RowColumns columns = RowColumns(since, until)
        while True:
            with cython.critical_section(self.core):
                self.core.read_time()
                packed = columns.fill(self.core)
            if packed is not None:
                return packed
            columns.allocate(new_buffer)

    def has_row(self, bytes key not None):
        """Return whether the history holds the row with this `row_key`, even if it has been forgotten."""
        cdef Input source = Input(key)
        cdef uint64_t writer_id = source.get_u64(), serial = source.get()
        with cython.critical_section(self.core):
            return (<Rows?>self.core.state.ledger.rows).find(writer_id, serial) != NULL

    def outcome(self, Pick pick not None):
        """Return a pick's row of the history as (epoch microseconds, Outcome); or None."""
        cdef Row* row
        cdef Outcome ending
        with cython.critical_section(self.core):
            row = listed_row(self.core.tick().ledger, pick)
            if row == NULL:
                return None
            ending = row.outcome
        return microseconds_until(ending.time), outcome_record(&ending)

    def amendment(self, pick_or_id, success, duration, quality, cost):
        """Return the events that replace what is given of a pick's outcome, and all of that one's fields."""
        cdef Pick pick = as_pick(pick_or_id)
        cdef Outcome changes
        cdef int was_on
        check_outcome(&changes, False if success is None else success, duration, quality, cost)
        with cython.critical_section(self.core):
            self.core.read_time()
            was_on = hold_collector()
            try:
                return amendment(self.core, pick, &changes, success is not None)
            finally:
                release_collector(was_on)

    def forgetting(self, str agent, str task_type, double since, double until):
        """Return the events that take these outcomes back, and how many those are. None stands for all."""
        cdef int was_on
        with cython.critical_section(self.core):
            self.core.read_time()
            was_on = hold_collector()
            try:
                return Forgetting().work_out(self.core.state.ledger, agent, task_type, since, until)
            finally:
                release_collector(was_on)

    # Notes

    def notes(self, str topic not None):
        """Return a copy of a topic's notes, by key."""
        with cython.critical_section(self.core):
            return dict(self.core.tick().ledger.notes.topics.get(topic, ()))

    def note(self, str topic not None, str key not None):
        """Return one note, or None."""
        with cython.critical_section(self.core):
            return self.core.tick().ledger.notes.get(topic, key)

    def changes_since(self, ChangeCursor cursor not None):
        """Move the cursor to now. Return None if nothing has changed, or else (the pool, changed agents).

        The first is None if the pool is as before. The second names those whose outcomes or notes have
        changed, and is None if any agent's may have.
        """
        with cython.critical_section(self.core):
            return advance_cursor(self.core.tick().ledger, cursor)


cdef tuple advance_cursor(Ledger ledger, ChangeCursor cursor):
    cdef bint is_known = cursor.ledger is ledger and cursor.day == ledger.calendar.today
    cdef bint is_same_pool = is_known and cursor.pool_version == ledger.pool.version
    if is_same_pool and cursor.change_count == ledger.notes.change_count:
        return None
    cdef int was_on = hold_collector()
    try:
        pool = None if is_same_pool else ledger.pool.present_names()
        changed = ledger.notes.changed_since(cursor.change_count) if is_known else None
        if ledger.notes.last_changes is None:
            ledger.notes.last_changes = {}
        cursor.ledger, cursor.day = ledger, ledger.calendar.today
        cursor.pool_version, cursor.change_count = ledger.pool.version, ledger.notes.change_count
    finally:
        release_collector(was_on)
    return pool, changed


cdef dict of_members(Pool pool, dict by_name):
    return {name: value for name, value in by_name.items() if pool.agents[pool.find(name)].flags & PRESENT}


cdef int add_open_picks(Core core, str agent, list picks) except -1:
    cdef Ledger ledger = core.tick().ledger
    cdef int32_t wanted = NOBODY if agent is None else ledger.pool.known_agent(agent)
    cdef Writer writer
    cdef OpenPick* entry
    cdef size_t i
    for writer in ledger.writers.values():
        for i in range(writer.count):
            entry = writer.picks + i
            if entry.state == SETTLED or core.now - entry.time > SETTLE_SECONDS:
                continue
            if wanted in (NOBODY, ledger.statistics.pairs[entry.pair].agent):
                picks.append(pick_from(ledger, writer, entry, core.store_id))
    return 0
