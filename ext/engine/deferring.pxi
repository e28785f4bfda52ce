# Outcomes that count here at once and wait in the journal for the store, as all do with `flush_interval`.
# They are for callers that have nobody to raise a store's error to.

cdef class Deferrer(Teams):
    @cython.critical_section
    def _settle_deferred(self, pick_or_id, success, *, duration=None, quality=None, cost=None):
        """Like `record`; or like `cancel`, if `success` is None."""
        cdef Outcome outcome = Outcome(CANCELLED, 0, NAN, NAN, NAN)
        cdef Pick pick = as_pick(pick_or_id)
        cdef Events events = Events()
        if success is not None:
            check_outcome(&outcome, success, duration, quality, cost)
        self.begin_change()
        self.check_pick(pick)
        outcome.time = self.now
        events.settle(pick, &outcome)
        cdef bint is_first = self.write(events, True, True)[0]
        if is_first and self._trail is not None:
            self.leave_trail(pick, &outcome)
        self.heed_alarms()
        return is_first

    @cython.critical_section
    def _observe_deferred(self, str agent not None, task_type, success, *, duration, quality, cost):
        cdef Outcome outcome
        cdef Events events = Events()
        check_outcome(&outcome, success, duration, quality, cost)
        cdef str type_name = self.checked_task_type(task_type)
        self.begin_change()
        known_agent(self.state.ledger.pool, agent)
        outcome.time = self.now
        events.observe(agent, type_name, &outcome)
        self.write(events, True, True)
        self.heed_alarms()
