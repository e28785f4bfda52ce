# A selector's pool as profiles and columns. Only the rows that change are redone.

# What a task type's lists say of an agent that has no profile.
cdef double PREFERRED_EXPERTISE = 0.9, CAPABLE_EXPERTISE = 0.7


@cython.final
cdef class ProfileCache:
    """The pool's table. Hold `lock` to use it. Plugins run in a `with` block, during which rows stay put."""

    cdef readonly ProfileTable table
    cdef readonly object port, lock
    cdef readonly object rows_lock    # for the context's readers, who may be the threads of a running plugin
    cdef readonly int selections      # how many are under way; a plugin may start one of its own
    cdef readonly Bench bench
    cdef readonly dict learned
    cdef readonly set edited          # the agents whose profiles were changed in place
    cdef readonly object agent_stats  # for `performance_insights`
    cdef bint owns_stats              # The user has not changed them.
    cdef object source, cursor        # the port that was last followed, and how far
    cdef dict listed_expertise
    cdef int64_t outcome_count
    cdef int doublings

    def __cinit__(self, port):
        self.port, self.source, self.cursor, self.bench = port, port, ChangeCursor(), Bench(port.view)
        self.lock, self.rows_lock = RLock(), RLock()
        self.table = ProfileTable([])
        self.table.cache, self.learned, self.edited = self, {}, set()
        self.agent_stats, self.owns_stats = tracked(TrackedDict, None, self.disown_stats), True
        self.listed_expertise = listed_expertise(port.view.config)

    def __enter__(self):
        self.selections += 1

    def __exit__(self, kind, error, trace):
        self.selections -= 1

    cpdef refresh(self, port=None):
        """Redo the rows that have changed. A preview may pass the `port` of a scratch pool."""
        self.source = self.port if port is None else port
        if (news := self.source.view.changes_since(self.cursor)) is not None:
            try:
                with self.rows_lock:
                    self.follow(news[0], news[1])
            except BaseException:
                # Such as Ctrl-C in a large pool. No row that is half made may be used.
                self.cursor = ChangeCursor()
                raise
        if self.edited:
            self.apply_edits()

    def catch_up(self):
        """Refresh, unless a selection is under way: a context's views may be read at any time."""
        if not self.selections:
            with self.lock:
                try:
                    self.refresh()
                except InvalidValue:  # A profile with a bad value must stay within reach, to be put right.
                    pass

    cpdef apply_edits(self):
        for name in list(self.edited):
            if (row := self.table.rows.get(name)) is not None:
                encode_profile(self.table.profiles[row])
            self.edited.discard(name)
            with self.rows_lock:
                self.update_all([name])

    def agrees_with(self, context):
        """Return whether the table holds all that `elo-weighted` would learn from this context."""
        return (
            context.probe_filter is self
            and context.calibration_tracker is self
            and context.persona_manager is None
            and self.owns_stats
            and (context.performance_insights or {}).get("agent_stats") is self.agent_stats
        )

    def disown_stats(self):
        self.owns_stats = False

    def names(self):
        self.catch_up()
        with self.rows_lock:
            return self.table.names

    def profile(self, name):
        """Return an agent's live profile, or raise KeyError."""
        self.catch_up()
        with self.rows_lock:
            return self.table.hand_out([self.table.rows[name]])[0]

    # A context's `elo_system`, `calibration_tracker` and `probe_filter`, until the user sets others

    def get_rating(self, name):
        profile = ask(self, "profile", name)
        return None if profile is None else Ratings(profile.elo_rating, dict(profile.domain_ratings))

    def get_calibration_summary(self, name):
        return self.learned_of(name, "calibration")

    def get_agent_profile(self, name):
        return self.learned_of(name, "probes")

    cdef object learned_of(self, name, str field):
        self.catch_up()
        with self.rows_lock:
            return getattr(self.learned.get(name), field, None)

    # Following the selector

    cdef int follow(self, list pool, list changed) except -1:
        cdef ProfileTable former = self.table
        if pool is not None and pool != former.names:
            self.table = former.rearranged(pool)
            for name in former.names:
                if name not in self.table.rows:
                    self.forget_learning(name)
            if changed is not None:
                changed += [name for name in pool if name not in former.rows]
        self.update_all(self.table.names if changed is None else changed)
        if self.doublings != doublings_of(self.outcome_count):
            self.doublings = doublings_of(self.outcome_count)
            self.update_all(list(self.learned))
        return 0

    cdef int update_all(self, list names) except -1:
        """Redo these agents' rows."""
        cdef ProfileTable table = self.table
        cdef LongLoop loop = LongLoop(len(names))
        cdef Py_ssize_t place
        cdef list records = None
        with loop:
            for place, name in enumerate(names):
                if place % ROWS_AT_ONCE == 0:
                    records = self.source.records_of(names[place:place + ROWS_AT_ONCE])
                row = place if names is table.names else table.rows.get(name)
                if row is not None:
                    self.update(table, row, records[place % ROWS_AT_ONCE])
                loop.let_others_in(place)
        return 0

    cdef int update(self, ProfileTable table, Py_ssize_t row, tuple record) except -1:
        cdef str name = table.names[table.checked(row)]
        cdef dict notes
        cdef int64_t attempts, successes, unanswered
        notes, attempts, successes, unanswered = record
        profile, encoded = table.profiles[row], notes.pop(PROFILE, None)
        if profile is None or table.encoded[row] != encoded:
            if encoded is None:
                profile = StatedProfile(name, name, expertise=dict(self.listed_expertise.get(name, ())))
            else:
                profile = decode_profile(encoded)
            table.encoded[row] = encoded
            self.forget_learning(name)
        elif name in self.edited:  # It waits for its check.
            return 0
        cdef double trust = 1
        cdef Learned learned = self.learned.get(name)
        if learned is None and (notes or attempts or unanswered):
            learned = self.learned[name] = Learned()
        if learned is not None:
            self.outcome_count += attempts + unanswered - learned.total
            learned.count(attempts, successes, unanswered, self.doublings)
            learned.apply_to(profile, notes)
            self.bench.read(name, notes)
            trust = self.show_record(name, learned)
        table.column(EFFICIENCY)[row] = efficiency(profile)
        table.column(TRUST)[row] = trust_in(profile, None, None) * trust
        return table.read(row, profile)

    cdef double show_record(self, str name, Learned learned) except -1:
        """Bring an agent's entry in `agent_stats` up to date, and return the trust that it leaves."""
        cdef double total = learned.total
        if not total or (learned.is_provisional and learned.successes < total):
            drop_unseen(self.agent_stats, name)
            return 1
        record = self.agent_stats.get(name)
        if type(record) is not TrackedDict:
            record = tracked(TrackedDict, None, self.agent_stats.report)
            PyDict_SetItem(self.agent_stats, name, record)
        cdef double successes = 100 * learned.successes / total
        cdef double failures = 100 * (learned.attempts - learned.successes) / total
        cdef double timeouts = 100 * (total - learned.attempts) / total
        PyDict_SetItem(record, "total_calls", learned.total)
        PyDict_SetItem(record, "success_rate", successes)
        PyDict_SetItem(record, "failure_rate", failures)
        PyDict_SetItem(record, "timeout_rate", timeouts)
        return trust_after_record(successes, failures, timeouts)

    cdef int forget_learning(self, str name) except -1:
        if name in self.learned:
            self.outcome_count -= (<Learned>self.learned.pop(name)).total
            self.bench.read(name, {})
            drop_unseen(self.agent_stats, name)
        return 0


cdef dict listed_expertise(config):
    cdef dict expertise = {}
    for entry in config.task_types:
        levels = dict.fromkeys(entry.capable_agents, CAPABLE_EXPERTISE)
        for name, level in (levels | dict.fromkeys(entry.preferred_agents, PREFERRED_EXPERTISE)).items():
            expertise.setdefault(name, {})[entry.type] = level
    return expertise
