# The port of a store's replica, which must not make its calls from two threads at once.

cdef enum:
    CATCH_UP_ROUNDS = 8


@cython.final
cdef class ReplicaPort:
    """The port that takes a core's changes out as blobs, and applies those that come from the log."""

    cdef Core core
    cdef readonly View view

    def __cinit__(self, Core core not None):
        self.core, self.view = core, View(core)

    def attach(self, uint64_t store_id, commit, *, bint defer):
        """Put the core on a store. `commit(events)` must have the store take them, and then apply them.

        With `defer`, outcomes and pauses go to the journal. With neither, the core only reads the store.
        """
        cdef Core core = self.core
        with cython.critical_section(core):
            core.store_id = core.outbox.store_id = store_id
            core.commit, core.defers = commit, defer
            if commit is not None or defer:
                core.journal, core.closed_journals, core.settles_ahead = EventWriter(), [], defer
                core.state.ledger.rows = None  # The store keeps them.

    def connect(self, connection, *, bint is_remote):
        """Give an attached core an object with `flush()` and `commit_or_hold(events)`."""
        cdef Core core = self.core
        with cython.critical_section(core):
            core.connection, core.is_remote = connection, is_remote
            core.shares_caps = len(core.state.ledger.pool.capacities) > 0

    def detach(self):
        """Let go of the store, for a core that a guard has closed and that nobody is using."""
        with cython.critical_section(self.core):
            self.core.commit = self.core.connection = None

    def add_guard(self, guard):
        """Call `guard()` before each change, which it may delay, or refuse by raising."""
        with cython.critical_section(self.core):
            self.core.guards = (*(self.core.guards or ()), guard)

    def remove_guard(self, guard):
        """Stop calling a guard, and leave the others."""
        cdef int was_on
        with cython.critical_section(self.core):
            was_on = hold_collector()  # A finaliser might add one meanwhile.
            try:
                others = [each for each in self.core.guards or () if each is not guard]
                self.core.guards = tuple(others) or None
            finally:
                release_collector(was_on)

    # Sending

    @property
    def journal_size(self):
        """The bytes of changes that have yet to be sealed."""
        cdef Core core = self.core
        with cython.critical_section(core):
            return 0 if core.journal is None else core.journal.size + sum(map(len, core.closed_journals))

    def journal_weights(self):
        """Put what `contextual` has learned in the journal now, and return whether there was enough."""
        cdef Core core = self.core
        with cython.critical_section(core):
            if core.journal is None or core.state.ledger.model is None:
                return False
            return put_unsent(core.journal, core.state.ledger.model.table, core.now)

    cpdef seal_journal(self, list blobs):
        """Move the journal to the end of `blobs`, to be sent until the store has it.

        It is not returned, as Ctrl-C could come between a return value and the caller's keeping it.
        """
        cdef Core core = self.core
        cdef EventWriter journal
        cdef TextModel model
        cdef bytes events
        if blobs is None:
            raise TypeError("blobs must be a list")
        with cython.critical_section(core):
            journal, model = core.journal, core.state.ledger.model
            if model is not None and is_time_to_send(model.table, core.now):
                put_unsent(<EventWriter?>journal, model.table, core.now)
            if journal is None or not (journal.size or core.closed_journals):
                return
            while core.closed_journals:
                events = <bytes>core.closed_journals[0]
                blobs.append(next_batch(core, JOURNALLED, events, len(events)))
                del core.closed_journals[0]
            if journal.size:
                journal.end()
                blobs.append(next_batch(core, JOURNALLED, journal.data, journal.size))
                journal.clear()

    cpdef bytes seal(self, Events events):
        """Return a blob of events, which take effect here too only when they come back from the store."""
        if events is None:
            raise TypeError("events must be Events")
        with cython.critical_section(self.core):
            events.end()
            return next_batch(self.core, WRITTEN_THROUGH, events.data, events.size)

    def queue(self, Events events not None):
        """Apply events that should have waited for the store, and ask for a reload once they are sent."""
        with cython.critical_section(self.core):
            self.core.begin_change()
            was_first = self.core.write(events, False)
            self.core.reload_requests += 1
        return was_first

    # Following

    def apply(self, bytes blob not None):
        """Apply a blob, and return what `write` would for its last batch; None if that is a second copy."""
        check_blob(blob)
        return apply_arrived(self.core, blob)

    @property
    def needs_reload(self):
        """Whether what was applied here may have turned out otherwise in the log."""
        return self.core.needs_reload

    @needs_reload.setter
    def needs_reload(self, bint value):
        self.core.needs_reload = value

    def note(self, str topic not None, str key not None):
        """Return a note, or None. Unlike the view, it doesn't read the user's clock, which may raise."""
        with cython.critical_section(self.core):
            return self.core.state.ledger.notes.get(topic, key)

    def share_the_day(self, bint is_cut_off):
        """While the store is out of reach, keep to an even share of what is left of `daily_budget`."""
        cdef Core core = self.core
        cdef int others = 0
        with cython.critical_section(core):
            for writer in core.state.ledger.writers.values() if is_cut_off else ():
                others += writer is not core.state.writer and is_at_work(<Writer>writer, core.state.ledger)
            core.state.pacer.share_with(others)

    def reconfigure(self, config):
        """Ask for a reload, with which other budgets take effect."""
        with cython.critical_section(self.core):
            self.core.state.config, self.core.needs_reload = config, True

    def reload(self, blobs):
        """Start again from a snapshot, the log after it, and what is sealed but unsent."""
        cdef Core core = self.core
        cdef State fresh
        cdef list batches
        cdef Py_ssize_t applied = 0
        with cython.critical_section(core):
            fresh = core.blank_state()
        apply_blobs(fresh.ledger, checked_blobs(blobs), yield_gil)
        # Other threads write to the journal meanwhile. Each round leaves less for them to wait for.
        for _ in range(CATCH_UP_ROUNDS):
            with cython.critical_section(core):
                batches = journals_from(core, applied)
            apply_blobs(fresh.ledger, batches, yield_gil)
            applied += len(batches)
        with cython.critical_section(core):
            go_on_from(core, fresh, applied)

    def prepend_history(self, chunks):
        """Put the rows of these chunks, oldest first, before those that a core which only reads has."""
        cdef list blobs = checked_blobs(chunks)
        cdef Ledger ledger
        cdef Rows later
        cdef size_t i
        with cython.critical_section(self.core):
            ledger = self.core.tick().ledger
            later = <Rows?>ledger.rows
            ledger.rows = Rows(later.limit)
            try:
                apply_blobs(ledger, blobs, None)
            except BaseException:
                ledger.rows = later
                raise
            for i in range(later.count):
                ledger.rows.add()[0] = later.at(i)[0]
            for i in range(later.correction_count):
                ledger.rows.add_correction(later.corrections[i])

    def become_new_writer(self, seed=None):
        """Number picks anew, and draw from `seed` if one is given: for the child of a fork."""
        cdef Core core = self.core
        with cython.critical_section(core):
            core.writer_id = random_bits()
            core.last_serial = core.last_batch[JOURNALLED] = core.last_batch[WRITTEN_THROUGH] = 0
            core.install(core.state)
            core.outbox.discard()  # The parent tells of those, and sends these.
            for row in range(0 if core.state.ledger.model is None else MOST_ROWS):
                core.state.ledger.model.table.drop_unsent(row)
            if seed is not None:
                core.rng = seed


cdef inline bytes next_batch(Core core, int lane, const unsigned char* events, size_t size):
    core.last_batch[lane] += 1
    if lane == JOURNALLED:  # It is in effect already, so the copy that comes back must be skipped.
        core.state.writer.accept_batch(lane, core.last_batch[lane], core.now)
    return batch_of(events, size, BatchHead(core.writer_id, FORMAT, lane, core.last_batch[lane], core.now))


cdef list apply_arrived(Core core, bytes blob):
    cdef Applier applier = Applier.__new__(Applier, [blob])
    with cython.critical_section(core):
        if core.outbox.wants_others:
            applier.others_outbox, applier.own_writer_id = core.outbox, core.writer_id
        finish_arriving(core)
        core.arriving = applier
        finish_arriving(core)
    return applier.was_first


cdef int finish_arriving(Core core) except -1:
    while core.arriving is not None:
        core.apply_step(core.arriving if core.unfinished is None else core.unfinished, STEPS_AT_ONCE)
    return 0


cdef list journals_from(Core core, Py_ssize_t first):
    if core.journal is None:
        return []
    core.close_journal()
    return [core.unnumbered(events) for events in core.closed_journals[first:]]


cdef int go_on_from(Core core, State fresh, Py_ssize_t journals_applied) except -1:
    core.read_time()
    cdef int was_on = hold_collector()
    try:
        apply_blobs(fresh.ledger, journals_from(core, journals_applied), None)
        core.needs_reload, core.arriving = False, None
        if isnan(core.jumped_from) and EARLIEST < fresh.ledger.latest < core.now - MAX_CLOCK_SKEW:
            core.jumped_from = fresh.ledger.latest  # The store's last time stands for a reading before ours.
        if core.state.ledger.model is not None:
            fresh.ledger.text_model().table.take_unsent(core.state.ledger.model.table)
        return core.replace_state(fresh)
    finally:
        release_collector(was_on)


cdef inline bint is_at_work(Writer writer, Ledger ledger) noexcept:
    """Return whether a writer has lately made picks. A command that made one has ended."""
    return writer.last_serial > 1 and writer.last_active > ledger.latest - RECENTLY_ACTIVE
