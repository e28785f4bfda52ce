# A selector's state, its clock, and the way in which a change takes effect.
#
# Threads: each call is atomic because it holds the GIL, or the core's critical section, and runs no Python
# code between reading the state and changing it. So a call first does all that may run Python code
# (checks, the classifier, the clock), and only then reads `core.state`. On 3.11 even making a container
# may run a finaliser, so whatever is made after that is `no_gc`, or made under `hold_collector`.

cdef enum:
    # Events from the store that a call applies while more wait. Busy callers can't leave the log behind,
    # and none waits for all of it.
    SHARE_OF_A_CALL = 32
    FULL_JOURNAL = 1 << 20  # bytes; a store takes each journal in one piece

cdef double PROBATION = 3600     # seconds that the clock must run on from a jump before that can't be undone
cdef double REDATE_INTERVAL = 10  # seconds; another machine's clock may stay wrong, and each time is a scan


@cython.final
cdef class State:
    """A ledger and all that is derived from it, so that both can be replaced at once."""

    cdef object config
    cdef Ledger ledger
    cdef Candidates candidates
    cdef Pacer pacer
    cdef dict strategies
    cdef Strategy strategy  # the selector's own
    cdef Writer writer      # likewise

    def __cinit__(self, config, str strategy not None, bint keeps_rows):
        self.config, self.ledger, self.strategies = config, Ledger(config, keeps_rows), {}
        detection = config.drift_detection
        self.ledger.drift.is_on = detects_drift(strategy) if detection is None else detection
        self.candidates, self.pacer = Candidates(self.ledger.pool, config), Pacer(self.ledger, config)
        self.strategy = self.strategy_named(strategy)
        self.ledger.breaker.is_on = config.circuit_breaker and not self.strategy.ignores_scores

    cdef Strategy strategy_named(self, str name):
        strategy = self.strategies.get(name)
        if strategy is None:
            kind, scoring_kind, _ = NATIVE_STRATEGIES[name]
            shared = [each for each in self.ledger.pair_listeners if type(each) is scoring_kind]
            scoring = shared[0] if shared else scoring_kind(self.ledger, self.config)
            strategy = self.strategies[name] = kind(name, scoring)
        return <Strategy>strategy

    cdef inline Candidates candidates_for(self, str task_type, list agents, list exclude):
        """Aim the candidates at a task. No Python code may run between this and their last use."""
        self.candidates.aim(self.ledger.statistics.task_type(task_type), agents, exclude)
        return self.candidates


@cython.final
cdef class Core:
    """All that a selector knows. Python code reaches it through View, WritePort and ReplicaPort.

    `strategy` is the native one that `Engine.select` uses, and `seed` has 64 bits.
    """

    cdef State state
    cdef object clock
    cdef double now                # runs backward only to undo a jump
    cdef double jumped_from, jumped_to  # the clock's last jump ahead; NaN if it has nothing to go back to
    cdef double redate_at          # the soonest that the log's dates are next set against the clock
    cdef uint64_t rng
    cdef Outbox outbox
    cdef tuple guards              # called before each change, which they may refuse by raising; or None
    cdef Applier unfinished        # a long change that has begun; every call finishes it first
    cdef uint64_t store_id
    cdef uint64_t writer_id
    cdef uint64_t last_serial
    cdef uint64_t observation_count
    cdef bint has_missed_costs     # and said so
    cdef int64_t budget_check_due  # the count of answers at which the budget is next set against the costs
    cdef uint64_t last_batch[2]    # the last that was sealed, in each lane

    # The rest matter only with a store.
    cdef object commit             # has the store take some Events, and then applies them
    cdef object connection         # for the changes that need more than `commit`
    cdef bint is_remote            # the store's reply to a write may be lost
    cdef bint shares_caps          # other processes may be filling the same `max_in_flight`
    cdef bint defers               # outcomes and pauses go to the journal, as picks always do
    cdef EventWriter journal       # changes that are applied here, and not yet in the store
    cdef list closed_journals      # older ones, as bytes
    cdef Applier arriving          # a blob from the store; kept, as Ctrl-C may come after its number is taken
    cdef bint settles_ahead        # some settlement took effect here before the store had it
    cdef bint needs_reload         # what was applied here may have turned out otherwise in the log
    cdef uint64_t reload_requests  # counts the changes in the journal that will call for that, once sent

    def __cinit__(self, config, str strategy not None, clock, uint64_t seed):
        self.clock, self.now, self.rng, self.outbox = clock, EARLIEST, seed, Outbox()
        self.jumped_from = NAN
        self.store_id, self.writer_id = random_bits(), random_bits()
        self.install(State(config, strategy, True))

    cdef int install(self, State state) except -1:
        state.writer = state.ledger.writer(self.writer_id)
        # A ledger forgets an idle writer, but what we sealed may still be waiting for the store.
        state.writer.last_batch[JOURNALLED] = self.last_batch[JOURNALLED]
        self.state = state
        return 0

    # Time

    cdef inline int read_time(self) except -1:
        cdef double time = system_time() if self.clock is None else read_clock(self.clock)
        if fabs(time - self.now) > MAX_CLOCK_SKEW:
            self.note_jump(time)
        self.now = max(self.now, time)
        return self.catch_up() if self.now >= self.state.ledger.due else 0

    cdef int note_jump(self, double time) except -1:
        """Remember a jump ahead. Undo it if the clock soon returns; ignore any other jump back."""
        cdef int was_on
        if time > self.now:
            self.jumped_from, self.jumped_to = (self.now if self.now > EARLIEST else NAN), time
        elif time >= self.jumped_from - MAX_CLOCK_SKEW and self.now <= self.jumped_to + PROBATION:
            self.finish_applying()
            was_on = hold_collector()
            try:
                self.now, self.jumped_from = max(time, self.jumped_from), NAN
                redate(self.state.ledger, self.now)
            finally:
                release_collector(was_on)
        return 0

    cdef inline State tick(self):
        """Read the clock, and return the state as of now."""
        self.read_time()
        return self.state

    cdef inline int begin_change(self) except -1:
        self.read_time()
        return self.resume_change()

    cdef inline int resume_change(self) except -1:
        """Get ready to go on after Python code, which may have closed the selector or begun a long change."""
        return 0 if self.guards is None and self.unfinished is None else self.pass_guards()

    cdef int pass_guards(self) except -1:
        cdef tuple passed = None
        self.finish_applying()
        while self.guards is not None and self.guards is not passed:
            passed = self.guards
            for guard in passed:
                guard()
            self.finish_applying()
        return 0

    cdef int catch_up(self) except -1:
        if self.unfinished is None and self.arriving is not None:
            self.apply_step(self.arriving, SHARE_OF_A_CALL)
        self.finish_applying()
        # Before the day turns, so that a clock that is wrongly ahead makes nothing be purged.
        if day_of(self.now) > self.state.ledger.calendar.today and is_worth_purging(self.state.ledger):
            self.purge_expired()
        cdef Ledger ledger = self.state.ledger
        cdef int was_on = hold_collector()
        try:
            if ledger.latest > self.now + MAX_CLOCK_SKEW and self.now >= self.redate_at:
                self.redate_at = self.now + REDATE_INTERVAL
                if is_outlier(ledger, self.now):
                    redate(ledger, self.now)
            advance(ledger, self.now)
            if ledger.latest > self.now + MAX_CLOCK_SKEW:
                ledger.due = min(ledger.due, self.redate_at)
            self.install(self.state)
        finally:
            release_collector(was_on)
        if self.arriving is not None:
            self.state.ledger.due = -INFINITY
        return 0

    cdef int purge_expired(self) except -1:
        """Rebuild the state from its own snapshot, which leaves out all that has expired."""
        cdef State fresh = self.blank_state()
        self.finish_applying()
        cdef int was_on = hold_collector()
        try:
            blobs = [snapshot(self.state.ledger, None)]
            if fresh.ledger.rows is not None:
                blobs.append(history_chunk(self.state.ledger, None).blob)
            apply_blobs(fresh.ledger, blobs, None)
            self.replace_state(fresh)
        finally:
            release_collector(was_on)
        return 0

    cdef State blank_state(self):
        cdef State old = self.state
        cdef State blank = State(old.config, old.strategy.name, old.ledger.rows is not None)
        blank.ledger.pool.roster = old.ledger.pool.roster
        return blank

    cdef int replace_state(self, State fresh) except -1:
        cdef Ledger old = self.state.ledger, ledger = fresh.ledger
        ledger.pool.version += old.pool.version + 1
        advance(ledger, self.now)
        ledger.due, self.redate_at = -INFINITY, 0  # so that the next call sets its dates against the clock
        for gate in old.pool.gates[BREAKER_GATE + 1:]:  # These blocks are in no log.
            place = ledger.pool.gate_for((<Gate>gate).reason)
            for name, until in (<Gate>gate).ends.items():
                ledger.pool.index_of(name)
                ledger.block(name, place, until)
        if old.lessons is not None:
            ledger.lessons = old.lessons
            ledger.text_model().is_shared = self.journal is not None
        old.pair_listeners = []  # They refer back to it, and the collector can't see how much that holds.
        return self.install(fresh)

    # Changes

    cdef inline bint writes_through(self) noexcept:
        return self.commit is not None and not self.defers

    cdef list write(self, EventWriter events, bint through_store):
        """Apply events, and return whether each settlement and `once` among them was the first."""
        if through_store:
            return self.commit(events)
        cdef bytes written = events.finished()
        self.finish_applying()
        cdef int was_on = hold_collector()
        try:
            if self.journal is not None:
                self.close_journal()
                self.closed_journals.append(written)
                self.settles_ahead |= events.has_writer
            applier = self.unfinished = Applier([self.unnumbered(written)])
        finally:
            release_collector(was_on)
        self.finish_applying()
        return (<Applier>applier).was_first

    cdef bytes unnumbered(self, bytes events):
        """Return our own events as a batch that is never taken for a second copy."""
        return sealed(events, self.writer_id, JOURNALLED, 0, self.now)

    cdef int finish_applying(self) except -1:
        """Apply the rest of a long change. If Ctrl-C stops it between two steps, the next call ends it."""
        while self.unfinished is not None:
            self.apply_step(self.unfinished, STEPS_AT_ONCE)
        return 0

    cdef int apply_step(self, Applier applier, int event_count) except -1:
        cdef bint was_arriving = applier is self.arriving
        self.unfinished = None
        if was_arriving:  # so that one which meets damage is dropped
            self.arriving = None
        if applier.step(self.state.ledger, event_count):
            self.unfinished = None if applier.may_pause else applier
            if was_arriving:
                self.arriving = applier
            self.state.ledger.due = -INFINITY
            yield_gil()
        elif applier.saw_repeat and self.settles_ahead:
            self.needs_reload = True
        return 0

    cdef inline EventWriter journal_with_room(self):
        if self.journal.size > FULL_JOURNAL:
            self.close_journal()
        return self.journal

    cdef int close_journal(self) except -1:
        cdef EventWriter fresh
        cdef int was_on = hold_collector()
        try:
            if self.journal.size:
                fresh = EventWriter()
                self.closed_journals.append(self.journal.finished())
                self.journal = fresh
        finally:
            release_collector(was_on)
        return 0

    cdef int confirm_alarms(self) except -1:
        """Record a change for each drift alarm that still holds, and queue it for the listeners."""
        cdef Ledger ledger = self.state.ledger
        cdef Indices alarms = ledger.drift.alarms
        cdef EventWriter events
        cdef int was_on = hold_collector()
        try:
            while alarms.count:
                alarms.count -= 1
                events = EventWriter()
                change = confirm_alarm(ledger, alarms.items[alarms.count], self.now, events)
                if change is not None:
                    self.write(events, False)
                    self.outbox.waiting.append(tuple.__new__(Change, change))
        finally:
            release_collector(was_on)
        return 0

    # The pool

    cdef bint has_started_pool(self) except -1:
        return self.tick().ledger.notes.get(POOL_STARTED[0], POOL_STARTED[1]) is not None

    cdef int start_pool(self, needed) except -1:
        """Give a core that was never given an agent those that the task types name, if `needed` are there."""
        cdef dict listed = self.state.ledger.pool.listed
        if not listed or self.has_started_pool():
            return 0
        for name in needed:
            if name not in listed:
                raise reasons.unknown_agent(name, listed)
        cdef Events events = Events()
        events.once(*POOL_STARTED)
        events.join(listed, supplied=False)
        self.begin_change()
        self.write(events, False)
        self.reload_requests += 1  # Another process may have started the pool first.
        return 0


@cython.final
cdef class WeakClock:
    """A clock that another object keeps alive. Once that is gone, time stands still."""

    cdef object clock
    cdef double last

    def __cinit__(self, clock, double now):
        self.clock, self.last = ref(clock), now

    def __call__(self):
        clock = self.clock()
        if clock is not None:
            self.last = read_clock(clock)
        return self.last


cdef inline double read_clock(clock) except? -1:
    time = clock()
    if PyFloat_CheckExact(time) and EARLIEST <= PyFloat_AS_DOUBLE(time) <= LATEST:
        return PyFloat_AS_DOUBLE(time)
    return checks.epoch_seconds(time, "the clock's time")
