# How Python code spells a change to a ledger.

@cython.final
cdef class Events(EventWriter):
    """A list of changes, which `WritePort.write` applies as a whole."""

    def __bool__(self):
        return self.size > 0

    def join(self, names, bint supplied=True):
        """Put agents in the pool. They are `supplied` if the user named them, and not a task type's list."""
        cdef size_t i
        for i, name in enumerate(names):
            put_member(self, name, PRESENT | SUPPLIED * supplied)
            check_signals(i)

    def leave(self, str name not None):
        """Take an agent out of the pool."""
        put_member(self, name, 0)

    def pause(self, str name not None, double stamp, double until):
        """Pause an agent until a time in epoch seconds. Of two pauses, that with the later `stamp` wins."""
        put_pause(self, name, stamp, until)

    def sums(self, agents, task_types, bytes rows not None):
        """Add packed DayRows, which refer to the two lists of names."""
        cdef DayRow row
        cdef size_t i
        for i in range(<size_t>len(rows) // sizeof(DayRow)):
            memcpy(&row, <const char*>rows + i * sizeof(DayRow), sizeof(DayRow))
            with cython.boundscheck(True):
                put_sums(self, agents[row.agent], task_types[row.task_type], &row.sums, row.last_updated)
            check_signals(i)

    def totals(
        self, str agent not None, str task_type not None, double time, int64_t attempts, int64_t successes,
        duration, quality, cost,
    ):
        """Add many outcomes at one time. A mean that is not None is taken to hold for each of them."""
        cdef Day sums
        start_day(&sums, day_of(time))
        sums.attempts, sums.successes = attempts, successes
        if duration is not None:
            sums.duration_count, sums.duration = attempts, duration * attempts
        if quality is not None:
            sums.quality_count, sums.quality = attempts, quality * attempts
            sums.shortfall = successes * (1 - quality)
        if cost is not None:
            sums.cost_count, sums.cost = attempts, cost * attempts
        put_sums(self, agent, task_type, &sums, time)

    def note(self, str topic not None, str key not None, bytes value):
        """Set a note, or delete it with None. The last in the log wins."""
        put_note(self, topic, key, value)

    def tally(self, str topic not None, str key not None, double change):
        """Add to a note that is a number, so that no process's change is lost."""
        if not isfinite(change):
            raise InvalidValue(f"the change to {topic} of {key!r} must be finite, not {change}")
        put_tally(self, topic, key, change)

    def once(self, str topic not None, str key not None):
        """Set an empty note. If it was set already, the events after this one are skipped."""
        put_once(self, topic, key)
