# The calls that take outcomes.

cdef class Recorder(Core):
    @cython.critical_section
    def record(self, pick_or_id, success, *, duration=None, quality=None, cost=None):
        """Settles a pick with its outcome.

        Returns True the first time, and False, with nothing changed, on a repeat or after a cancel.
        `duration` is in seconds, and `quality` runs from 0 to 1.
        """
        cdef Outcome outcome
        check_outcome(&outcome, success, duration, quality, cost)
        cdef bint is_first = self.settle(as_pick(pick_or_id), &outcome)
        self.heed_alarms()
        return is_first

    @cython.critical_section
    def cancel(self, pick_or_id):
        """Withdraws a pick with no effect on the statistics. Returns False if it was settled before."""
        cdef Outcome outcome = Outcome(CANCELLED, 0, NAN, NAN, NAN)
        return self.settle(as_pick(pick_or_id), &outcome)

    cdef inline bint settle(self, Pick pick, Outcome* outcome) except -1:
        self.begin_change()
        self.check_pick(pick)
        outcome.time = self.now
        if self.writes_through():
            return self.settle_one_through_store(pick, outcome)
        return self.settle_here(pick, outcome)

    cdef bint settle_one_through_store(self, Pick pick, const Outcome* outcome) except -1:
        return self.settle_through_store([pick], outcome)[0]

    cdef inline int check_pick(self, Pick pick) except -1:
        if pick.store_id != self._store_id or pick.serial == 0 or self.now - pick.timestamp > SETTLE_SECONDS:
            self.refuse_pick(pick)
        return 0

    cdef int refuse_pick(self, Pick pick) except -1:
        if pick.store_id != self._store_id:
            raise reasons.foreign_pick()
        if pick.serial == 0:
            raise reasons.preview_pick()
        raise reasons.stale_pick(self.now - pick.timestamp)

    cdef inline bint settle_here(self, Pick pick, const Outcome* outcome) except -1:
        cdef bint is_ours = pick.writer_id == self.writer_id
        cdef OpenPick* ours = self.state.writer.find(pick.serial) if is_ours else NULL
        if ours != NULL:
            self.state.ledger.settle(self.state.writer, ours, outcome)
        elif not self.settle_by_name(pick, outcome):
            return False
        if self.journal is not None:
            self.journal.settle(pick, outcome)
        if self._trail is not None:
            self.leave_trail(pick, outcome)
        return True

    cdef bint settle_by_name(self, Pick pick, const Outcome* outcome) except -1:
        cdef Writer writer = self.state.ledger.writer(pick.writer_id)
        return self.state.ledger.settle_serial(
            writer, pick.serial, pick.agent, pick.task_type, pick._label, outcome
        )

    cdef list settle_through_store(self, list picks, const Outcome* outcomes):
        cdef Events events = Events()
        cdef list sent = [], firsts = [False] * len(picks)
        cdef Pick pick
        cdef Py_ssize_t i
        for i, pick in enumerate(picks):
            if not self.state.ledger.writer(pick.writer_id).has_settled(pick.serial):
                events.settle(pick, outcomes + i)
                sent.append(i)
        if sent:
            for i, is_first in zip(sent, self.commit(events)):
                firsts[i] = is_first
                if is_first and self._trail is not None:
                    self.leave_trail(picks[i], outcomes + i)
        return firsts

    cdef int leave_trail(self, Pick pick, const Outcome* outcome) except -1:
        success = None if outcome.result == CANCELLED else outcome.result == SUCCESS
        self._trail.append(
            (pick, success, outcome.time,
             known(outcome.duration), known(outcome.quality), known(outcome.cost))
        )
        return 0

    @cython.critical_section
    def record_many(self, picks, outcomes):
        """Records each pick with its outcome, or none if any is wrong. Returns what `record` would.

        `outcomes` is a list or array of booleans, a list of dicts with `record`'s keywords, or a table
        with those columns.
        """
        cdef list checked = listed(picks, "picks")
        cdef list rows = outcome_rows(outcomes, len(checked))
        cdef Py_ssize_t i
        cdef bytearray room = PyByteArray_FromStringAndSize(NULL, (len(rows) + 1) * sizeof(Outcome))
        cdef Outcome* parsed = <Outcome*>PyByteArray_AS_STRING(room)
        for i in range(len(rows)):
            row = rows[i]
            if row is True or row is False:
                parsed[i] = Outcome(row is True, 0, NAN, NAN, NAN)
            else:
                success, duration, quality, cost = outcome_row(row, i)
                check_outcome(parsed + i, success, duration, quality, cost)
            if type(checked[i]) is not Pick:
                checked[i] = as_pick(checked[i])
            heed_ctrl_c(i)
        self.begin_change()
        for i in range(len(rows)):
            self.check_pick(<Pick>checked[i])
            parsed[i].time = self.now
        if self.writes_through():
            rows = self.settle_through_store(checked, parsed)
        else:
            for i in range(len(rows)):
                rows[i] = self.settle_here(<Pick>checked[i], parsed + i)
                if self.state.ledger.drift.alarms.count:
                    self.mark_changes()
        self.heed_alarms()
        return rows

    @cython.critical_section
    def observe(self, agent, task_type, success, *, duration=None, quality=None, cost=None, at=None):
        """Records an outcome that had no pick. `at` is epoch seconds or a datetime."""
        cdef Outcome outcome
        cdef Events events
        check_outcome(&outcome, success, duration, quality, cost)
        self.begin_change()
        cdef str type_name = self.checked_task_type(task_type)
        cdef str name = agent if type(agent) is str else agent_name(agent)
        outcome.time = self.now if at is None else past_time(at, self.now)
        if self.state.ledger.pool.present.count == 0:
            self.start_pool([name])
        cdef Ledger ledger = self.state.ledger
        cdef int32_t index = known_agent(ledger.pool, name)
        if day_of(outcome.time) < ledger.calendar.horizon:
            warn_of_expired(1, ledger.retention_days)
        elif self.writes_through():
            events = Events()
            events.observe(name, type_name, &outcome)
            self.commit(events)
        else:
            ledger.add_outcome(ledger.pair_of(index, ledger.statistics.task_type(type_name)), 0, &outcome)
            if self.journal is not None:
                self.journal.observe(name, type_name, &outcome)
        self.heed_alarms()

    cdef inline str checked_task_type(self, task_type):
        if type(task_type) is str and self.state.ledger.statistics.knows(<str>task_type):
            return <str>task_type
        return self.new_task_type(task_type)

    cdef str new_task_type(self, task_type):
        name = checked_name(task_type, "task type")
        if not self.state.ledger.statistics.knows(name):
            self.check_room_for_types(1)
        return name

    cdef int check_room_for_types(self, Py_ssize_t count) except -1:
        room_for(len(self.state.ledger.statistics.task_types) + count, limits.MAX_TASK_TYPES, "task types")
        return 0


cdef inline int check_outcome(Outcome* outcome, success, duration, quality, cost) except -1:
    outcome.result = success is True if success is True or success is False else <bint>checks.success(success)
    outcome.duration = NAN if duration is None else measure(duration, "duration", MAX_MEASURE)
    outcome.quality = NAN if quality is None else measure(quality, "quality", 1)
    outcome.cost = NAN if cost is None else measure(cost, "cost", MAX_MEASURE)
    return 0


cdef double measure(value, str name, double most) except -1:
    if PyFloat_CheckExact(value) and 0 <= PyFloat_AS_DOUBLE(value) <= most:
        return PyFloat_AS_DOUBLE(value)
    return checks.measure(value, name, most)


cdef inline object known(double measure):
    return None if isnan(measure) else measure
