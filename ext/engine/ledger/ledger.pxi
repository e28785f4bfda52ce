# Everything that a selector has learned, and how picks, outcomes and the pool change it.

cdef class PairListener:
    """Something that is derived from the ledger, and hears of its changes."""

    cdef int pair_changed(self, int32_t pair) except -1:
        return 0


@cython.final
cdef class Ledger:
    cdef Pool pool
    cdef Statistics statistics
    cdef Drift drift
    cdef Troubles troubles
    cdef Breaker breaker
    cdef Account account
    cdef Endings endings
    cdef TextModel model       # None until it is needed, like the next
    cdef Lessons lessons
    cdef double decay_factor, quality_weight
    cdef int64_t answer_count  # outcomes and unanswered picks that were ever added
    cdef dict writers
    cdef Writer recent_writer  # one of those, or None; it spares a look-up for each batch
    cdef list recent_names     # a cache for the reader of events, or None
    cdef list awaited          # a heap of (time, writer's id); none of its picks in flight is older
    cdef size_t open_count
    cdef Notes notes
    cdef Rows rows             # None where a store keeps the history
    cdef uint64_t revision     # counts the changes to the past, after which nothing derived can be kept
    cdef bint met_unknown      # it was given an event or a field of a later version, and so is not whole
    cdef list pair_listeners
    cdef Indices touched       # the pairs that the pair listeners have yet to hear of
    cdef Calendar calendar
    cdef int32_t retention_days
    cdef double pick_timeout
    cdef double now
    cdef double latest         # the time of the latest batch that was applied
    cdef double due            # nothing changes by time alone before this moment

    def __cinit__(self, config, bint keeps_rows):
        cdef int32_t age
        self.decay_factor = config.decay_factor
        self.quality_weight = 1 if config.quality_weight is None else config.quality_weight
        self.pool, self.statistics = Pool(config), Statistics()
        self.drift = Drift(self.statistics, self.pool, config)
        self.drift.calendar = &self.calendar
        self.account, self.endings = Account(self.pool, self.statistics, config), Endings()
        self.account.calendar = &self.calendar
        self.writers, self.awaited, self.notes, self.pair_listeners = {}, [], Notes(), []
        self.touched = Indices()
        if keeps_rows:
            limit = config.history_limit
            self.rows = Rows(limits.DEFAULT_HISTORY_ROWS if limit is None else limit)
        self.retention_days = config.retention_days
        self.pick_timeout = min(config.pick_timeout, SETTLE_SECONDS)
        self.troubles = Troubles(self.pool, self.statistics)
        self.breaker = Breaker(self.troubles, self.drift, self.pick_timeout)
        # Until the first `advance` nothing times out or expires, so a log of any age can be read in.
        self.now = self.due = -INFINITY
        self.calendar = Calendar(NO_DAY + 1, NO_DAY + 1, NO_DAY + 1, NULL)
        self.calendar.weights = <double*>zeroed(self.retention_days + 1, sizeof(double))
        for age in range(self.retention_days + 1):
            self.calendar.weights[age] = pow(self.decay_factor, age)

    def __dealloc__(self):
        PyMem_RawFree(self.calendar.weights)

    # The tasks' texts

    cdef TextModel text_model(self):
        cdef int was_on
        if self.model is None:
            was_on = hold_collector()
            try:
                self.model = TextModel(self.decay_factor, self.quality_weight)
                self.lessons = self.lessons or Lessons()
            finally:
                release_collector(was_on)
        return self.model

    cdef inline bint is_down(self, int32_t pair) except -1:
        cdef Health* health = self.troubles.find(self.statistics.pairs[pair].agent)
        return health != NULL and health.cause

    cdef int learn_from_text(self, uint64_t writer_id, uint64_t serial, const Outcome* outcome) except -1:
        """Learn from an outcome or its amendment, if this process has read the task."""
        cdef Lesson lesson = self.lessons.find(writer_id, serial)
        self.drift.tasks_suit |= lesson is not None
        return 0 if lesson is None else self.text_model().learn(lesson, outcome)

    # Pairs

    cdef inline int touch(self, int32_t pair) except -1:
        """Mark a pair as changed. However often that is between two picks, the listeners hear of it once."""
        if not self.statistics.pairs[pair].is_touched:
            self.touched.append(pair)
            self.statistics.pairs[pair].is_touched = True
        return 0

    cdef inline int notify_pair_listeners(self) except -1:
        cdef Py_ssize_t i
        cdef int32_t pair
        while self.touched.count:
            pair = self.touched.items[self.touched.count - 1]
            for i in range(PyList_GET_SIZE(self.pair_listeners)):
                (<PairListener>PyList_GET_ITEM(self.pair_listeners, i)).pair_changed(pair)
            self.statistics.pairs[pair].is_touched = False
            self.touched.count -= 1
        return 0

    cdef int touch_agent(self, int32_t agent) except -1:
        cdef int32_t pair = self.pool.agents[agent].first_pair
        while pair != NOBODY:
            self.touch(pair)
            pair = self.statistics.pairs[pair].sibling
        return 0

    cdef inline int32_t find_pair(self, int32_t agent, TaskType task_type) noexcept:
        """Find an agent's pair, or NOBODY. Its own few are likelier to be in the cache than the table is."""
        cdef const Pair* pairs = self.statistics.pairs
        cdef int32_t pair = self.pool.agents[agent].first_pair
        for _ in range(8 if PyList_GET_SIZE(self.statistics.task_types) <= 64 else 0):
            if pair == NOBODY or pairs[pair].task_type == task_type.index:
                return pair
            pair = pairs[pair].sibling
        return self.statistics.find(agent, task_type)

    cdef int32_t pair_of(self, int32_t agent, TaskType task_type) except -1:
        cdef int32_t pair = self.statistics.find(agent, task_type)
        if pair == NOBODY:
            pair = self.statistics.add(agent, task_type, self.pool.agents[agent].first_pair)
            self.pool.agents[agent].first_pair = pair
            self.touch(pair)
        return pair

    cdef int32_t pair_named(self, str agent, str task_type) except -1:
        return self.pair_of(self.pool.index_of(agent), self.statistics.task_type(task_type))

    cdef void summarize(self, int32_t pair, Summary* out) noexcept:
        """Sum up a pair. NOBODY stands for one that was never tried."""
        cdef Pair* entry = self.statistics.pair_at(pair)
        cdef Decayed decayed
        cdef double failures, lost
        memset(out, 0, sizeof(Summary))
        add_up(&entry.history, &self.calendar, &out.total)
        weigh(&entry.history, &self.calendar, &decayed)
        out.decayed_attempts, out.decayed_successes = decayed.attempts, decayed.successes
        out.decayed_unanswered, out.decayed_shortfall = decayed.unanswered, decayed.shortfall
        out.in_flight = entry.in_flight
        if self.drift.is_marked(pair):
            out.discounted_attempts, out.discounted_successes = self.drift.set_aside(pair, &decayed)
        if out.total.outages or out.total.excused or out.total.lost:
            failures, lost = weigh_outages(&entry.history, &self.calendar)
            out.decayed_attempts += failures
            out.decayed_unanswered += lost
            out.discounted_attempts += failures + lost

    cdef int add(self, int32_t pair, int32_t variant, const Day* sums, double last_updated) except -1:
        if sums.day < self.calendar.floor:
            return 0
        cdef Day spare
        cdef Day* own = open_day(self.pair_history(pair), sums.day, &self.calendar, &spare)
        add_sums(own, sums)
        cdef uint32_t was_lost = own.lost > <uint32_t>max(own.unanswered, 0)  # It was answered after all.
        own.lost -= was_lost
        close_day(self.pair_history(pair), own)
        own = open_day(self.type_history(pair), sums.day, &self.calendar, &spare)
        add_sums(own, sums)
        own.lost = min(own.lost - min(was_lost, own.lost), <uint32_t>max(own.unanswered, 0))
        close_day(self.type_history(pair), own)
        self.count_answers(pair, judged(sums), sums.successes)
        self.account.learn_costs(sums.cost_count, sums.cost)
        if variant:
            self.add_to_variant(variant, sums)
        return self.note_answers(pair, sums.attempts + sums.unanswered, last_updated)

    cdef inline History* pair_history(self, int32_t pair) noexcept:
        return &self.statistics.pairs[pair].history

    cdef inline History* type_history(self, int32_t pair) noexcept:
        return &(<TaskType>self.statistics.borrow_type_of(pair)).history

    cdef inline History* variant_history(self, int32_t variant) noexcept:
        return &(<Totals>PyList_GET_ITEM(self.statistics.variants, variant)).history

    cdef inline void count_answers(self, int32_t pair, int64_t answers, int64_t successes) noexcept:
        self.breaker.run.answers += answers
        self.breaker.run.successes += successes
        self.pool.agents[self.statistics.pairs[pair].agent].flags |= HAS_SUCCEEDED * (successes > 0)

    cdef inline int note_answers(self, int32_t pair, int64_t count, double time) except -1:
        cdef Pair* entry = self.statistics.pairs + pair
        entry.last_updated = max(entry.last_updated, time)
        self.answer_count += count
        if self.notes.last_changes is not None:
            self.notes.mark_changed(self.pool.names[entry.agent])
        return self.touch(pair)

    cdef int add_to_variant(self, int32_t variant, const Day* sums) except -1:
        cdef Day plain = sums[0]
        plain.lost = plain.excused = 0
        if sums.day >= self.calendar.floor:
            add_day(self.variant_history(variant), &plain, &self.calendar)
        return 0

    cdef inline int add_outcome(
        self, int32_t pair, int32_t variant, const Outcome* outcome, double picked_at, bint is_excused
    ) except -1:
        cdef int32_t day = day_of(outcome.time)
        if day < self.calendar.floor:
            return 0
        if not (outcome.error or is_excused):
            # How hard a stage is depends on who had its tasks before, so a change there is not the agent's.
            if self.drift.is_on and not (<TaskType>self.statistics.borrow_type_of(pair)).failures_before:
                self.drift.update(pair, outcome, picked_at if self.breaker.is_on else NAN)
            self.count_answers(pair, 1, outcome.result == SUCCESS)
        if not isnan(outcome.cost) and outcome.error < RATE_LIMIT:
            self.account.learn_costs(1, outcome.cost)
        count_in(self.pair_history(pair), day, outcome, is_excused, &self.calendar)
        count_in(self.type_history(pair), day, outcome, is_excused, &self.calendar)
        if variant:
            count_in(self.variant_history(variant), day, outcome, False, &self.calendar)
        return self.note_answers(pair, 1, outcome.time)

    cdef inline int add_ending(self, const OpenPick* pick, const Outcome* outcome) except -1:
        """Count how a pick ended, in the account, in the sums and for the breaker."""
        cdef int32_t pair = pick.pair
        if is_on_account(outcome):
            self.account.count(pair, pick.trail < FIRST_TRAILS, outcome, 1)
        if (
            outcome.result == CANCELLED
            or outcome.error
            or self.pool.agents[self.statistics.pairs[pair].agent].flags & TROUBLED
            or (<TaskType>self.statistics.borrow_type_of(pair)).shunned is not None
            or not self.breaker.is_calm
        ):
            return self.add_in_trouble(pair, pick.variant, outcome, pick.time, True)
        cdef bint is_suspect = self.breaker.count_plain(pair, outcome.result, pick.time, outcome.time)
        self.add_outcome(pair, pick.variant, outcome, pick.time, False)
        return self.look_at_run(pair, outcome) if is_suspect else 0

    cdef int add_in_trouble(
        self, int32_t pair, int32_t variant, const Outcome* outcome, double picked_at, bint has_pick
    ) except -1:
        cdef int32_t agent = self.statistics.pairs[pair].agent
        cdef int was_on = hold_collector()
        cdef int verdict
        try:
            verdict = self.breaker.hear(pair, outcome, picked_at)
            if outcome.result != CANCELLED:
                self.add_outcome(pair, variant, outcome, picked_at, verdict == EXCUSE)
                if not outcome.error and self.statistics.type_of(pair).shunned is not None:
                    self.troubles.count_answer(self.statistics.type_of(pair), pair)
            if has_pick and (outcome.error == BAD_REQUEST or (outcome.error and verdict == LOOK_AT_RUN)):
                self.troubles.count_refusal(pair)
            if outcome.error == RATE_LIMIT:
                self.hold_back(agent, outcome.time, self.troubles.back_off(self.troubles.of(agent), outcome))
            elif outcome.error and outcome.retry_after > 0:
                self.hold_back(agent, outcome.time, outcome.time + outcome.retry_after)
            return self.look_at_run(pair, outcome) if verdict == LOOK_AT_RUN else self.follow_health()
        finally:
            release_collector(was_on)

    cdef int look_at_run(self, int32_t pair, const Outcome* outcome) except -1:
        cdef int was_on = hold_collector()
        try:
            self.breaker.look_at_run(self.statistics.pairs[pair].agent, outcome)
            return self.follow_health()
        finally:
            release_collector(was_on)

    cdef int follow_health(self) except -1:
        """Bring the gate and the scores of the agents whose health has changed up to date."""
        cdef Indices changed = self.troubles.changed
        cdef int32_t agent
        cdef double until
        self.breaker.look_for_calm()
        while changed.count:
            changed.count -= 1
            agent = changed.items[changed.count]
            until = self.breaker.follow(agent)
            if until > self.now or self.pool.agents[agent].blocked >> BREAKER_GATE & 1:
                self.block(self.pool.names[agent], BREAKER_GATE, until)
            self.touch_agent(agent)
            if self.notes.last_changes is not None:
                self.notes.mark_changed(self.pool.names[agent])
        return 0

    cdef inline int add_row(
        self, int32_t pair, uint64_t writer_id, const OpenPick* pick, const Outcome* outcome, bint has_pick
    ) except -1:
        cdef Row* row = self.rows.add()
        row.outcome, row.writer, row.serial, row.began = outcome[0], writer_id, pick.serial, pick.time
        row.agent, row.task_type = self.statistics.pairs[pair].agent, self.statistics.pairs[pair].task_type
        row.variant, row.strategy, row.has_pick = pick.variant, pick.strategy, has_pick
        row.trail = pick.trail
        return 0

    cdef int add_observation(
        self, int32_t pair, const Outcome* outcome, uint64_t writer_id, uint64_t serial, double recorded_at
    ) except -1:
        """Add an outcome that had no pick. `writer_id` and `serial` make its row's key."""
        cdef OpenPick origin = OpenPick(serial, recorded_at, pair, 0, SETTLED, 0, 0, NAN)
        cdef int32_t agent = self.statistics.pairs[pair].agent
        cdef bint is_in_trouble = self.pool.agents[agent].flags & TROUBLED or not self.breaker.is_calm
        # Plain failures may be old ones, given in any order, so they are no sign of an outage.
        cdef bint is_news = outcome.error or (outcome.result == SUCCESS and is_in_trouble)
        self.account.count(pair, not self.statistics.type_of(pair).failures_before, outcome, 1)
        if is_news and outcome.time >= recorded_at - MAX_CLOCK_SKEW:
            self.add_in_trouble(pair, 0, outcome, outcome.time, False)
        else:
            self.add_outcome(pair, 0, outcome, NAN, False)
        return 0 if self.rows is None else self.add_row(pair, writer_id, &origin, outcome, False)

    cdef int take_back(self, int32_t pair, int32_t variant, const Day* sums) except -1:
        """Undo `add`."""
        if sums.day < self.calendar.floor:
            return 0
        self.account.learn_costs(-sums.cost_count, -sums.cost)
        subtract_day(self.pair_history(pair), sums, &self.calendar)
        subtract_day(self.type_history(pair), sums, &self.calendar)
        if variant:
            subtract_day(self.variant_history(variant), sums, &self.calendar)
        return self.note_answers(pair, 0, -INFINITY)

    # Picks

    cdef Writer writer(self, uint64_t id):
        if self.recent_writer is not None and self.recent_writer.id == id:
            return self.recent_writer
        found = self.writers.get(id)
        if found is None:
            was_on = hold_collector()
            try:
                found = self.writers[id] = Writer(id)
            finally:
                release_collector(was_on)
        self.recent_writer = <Writer>found
        return <Writer>found

    cdef inline int open_pick(self, Writer writer, OpenPick pick, bint is_news) except -1:
        """Open a pick. One from a snapshot is no news, and if it is UNANSWERED the sums count it already."""
        writer.last_serial = pick.serial
        writer.last_active = max(writer.last_active, pick.time)
        if writer.settled_early and pick.serial in writer.settled_early:
            writer.settled_early.discard(pick.serial)
            return 0
        writer.append(pick)
        self.open_count += 1
        if pick.state == IN_FLIGHT:
            self.account.reserve(writer.picks + writer.count - 1)
            if not writer.is_awaited:
                self.await_writer(writer, pick.time)
            self.count_in_flight(pick.pair, 1)
        return self.count_pick(&pick) if is_news else 0

    cdef inline int count_pick(self, const OpenPick* pick) except -1:
        if not self.breaker.count_pick(self.statistics.pairs[pick.pair].agent, pick.time):
            return 0
        return self.look_at_pick(pick)

    cdef int look_at_pick(self, const OpenPick* pick) except -1:
        cdef int was_on = hold_collector()
        try:
            self.breaker.look_at_pick(pick.pair, pick.time)
            return self.follow_health()
        finally:
            release_collector(was_on)

    cdef int await_writer(self, Writer writer, double time) except -1:
        cdef int was_on = hold_collector()
        try:
            heappush(self.awaited, (time, writer.id))
        finally:
            release_collector(was_on)
        writer.is_awaited = True
        self.due = min(self.due, time + self.pick_timeout)
        return 0

    cdef inline int open_another(self, Writer writer, OpenPick pick) except -1:
        """Open a pick after one of the same writer and time. The caller sees to the pair listeners."""
        writer.append(pick)
        writer.last_serial = pick.serial
        self.open_count += 1
        self.shift_in_flight(pick.pair, 1)
        return self.count_pick(&pick)

    cdef inline int count_in_flight(self, int32_t pair, int32_t change) except -1:
        if self.shift_in_flight(pair, change):
            self.touch_agent(self.statistics.pairs[pair].agent)
        return self.touch(pair)

    cdef inline bint shift_in_flight(self, int32_t pair, int32_t change) noexcept:
        """Count a pick in or out, and return whether that moved the capacity gate."""
        cdef Pair* entry = self.statistics.pairs + pair
        cdef Agent* agent = self.pool.agents + entry.agent
        cdef bint was_full = agent.in_flight >= agent.capacity
        entry.in_flight += change
        (<TaskType>self.statistics.borrow_type_of(pair)).in_flight += change
        agent.in_flight += change
        if was_full == (agent.in_flight >= agent.capacity):
            return False
        agent.blocked ^= 1 << CAPACITY_GATE
        return True

    cdef int count_unanswered(self, const OpenPick* pick, int32_t change) except -1:
        cdef Outcome silence = unmeasured(FAILURE, pick.time)
        cdef Day sums
        self.account.count(pick.pair, pick.trail < FIRST_TRAILS, &silence, change)
        start_day(&sums, day_of(pick.time))
        sums.unanswered = change
        if change > 0:
            sums.lost = self.breaker.excuses_silence(self.statistics.pairs[pick.pair].agent, pick.time)
        return self.add(pick.pair, pick.variant, &sums, -INFINITY)

    cdef inline int settle(self, Writer writer, OpenPick* pick, const Outcome* outcome) except -1:
        self.add_ending(pick, outcome)
        self.endings.add(writer.id, pick.serial, outcome)
        # A failure while the breaker is open says nothing of the task.
        if self.lessons is not None and not (outcome.result == FAILURE and self.is_down(pick.pair)):
            self.learn_from_text(writer.id, pick.serial, outcome)
        if self.rows is not None and outcome.result != CANCELLED:
            self.add_row(pick.pair, writer.id, pick, outcome, True)
        if pick.state == IN_FLIGHT:
            self.account.release(pick)
            self.count_in_flight(pick.pair, -1)
        else:
            self.count_unanswered(pick, -1)
        writer.remove(pick)
        self.open_count -= 1
        return 0

    cdef bint settle_serial(
        self, Writer writer, OpenPick* claimed, str agent, str task_type, str label, const Outcome* outcome
    ) except -1:
        """Settle a pick, and return False if it was settled before.

        `claimed` has its serial. The rest of that, and the names, serve if the pick has not arrived yet.
        """
        cdef OpenPick* pick = writer.find(claimed.serial)
        cdef bint has_time = not isnan(claimed.time)
        if pick != NULL:
            self.settle(writer, pick, outcome)
            return True
        if writer.has_settled(claimed.serial):
            return False
        writer.settled_early.add(claimed.serial)
        self.endings.add(writer.id, claimed.serial, outcome)
        writer.last_active = max(writer.last_active, outcome.time)
        if is_on_account(outcome):
            claimed.pair, claimed.variant = self.pair_named(agent, task_type), self.statistics.variant(label)
            claimed.time = claimed.time if has_time else outcome.time
            self.add_ending(claimed, outcome)
            if self.rows is not None and outcome.result != CANCELLED:
                self.add_row(claimed.pair, writer.id, claimed, outcome, has_time)
        return True

    # The pool

    cdef int set_membership(self, str name, uint32_t logged) except -1:
        cdef int32_t agent = self.pool.find(name), pair
        cdef uint32_t membership = self.pool.seen_here(name, logged)
        if agent == NOBODY:
            agent = self.pool.append(name)
        elif logged == RETIRED and self.pool.logged(agent) != PRESENT:
            return 0  # Another process has supplied or removed it meanwhile.
        elif membership and not self.pool.agents[agent].flags & PRESENT:
            agent = self.pool.move_to_end(agent)
            pair = self.pool.agents[agent].first_pair
            while pair != NOBODY:
                self.statistics.pairs[pair].agent = agent
                self.statistics.enter(pair)
                pair = self.statistics.pairs[pair].sibling
        self.pool.set_membership(agent, membership, logged)
        if self.notes.topics and self.notes.get(AGENT_TOPIC + name, DESCRIPTION) is not None:
            self.notes.redescribed[name] = None  # Only the descriptions of those in the pool count.
        return self.touch_agent(agent)

    cdef int pause(self, str name, double stamp, double until) except -1:
        """Pause an agent. The latest stamp wins, so every process ends up with the same pause."""
        pause = (stamp, until)
        self.pool.index_of(name)
        if pause < self.pool.pauses.get(name, pause):
            return 0
        self.pool.pauses[name] = pause
        if until == -INFINITY:  # Whoever resumes an agent expects it to be tried.
            self.breaker.probe_now(self.pool.find(name))
            self.follow_health()
        return self.block(name, PAUSE_GATE, until)

    cdef int hold_back(self, int32_t agent, double now, double until) except -1:
        """Pause an agent, unless it is paused for longer already."""
        name = self.pool.names[agent]
        stamp, paused_until = self.pool.pauses.get(name, (now, now))
        return self.pause(name, max(stamp, now), until) if until > max(paused_until, now) else 0

    cdef int block(self, str name, int place, double until) except -1:
        """Shut a gate on a known agent until that time, or open it if the time has come."""
        cdef Gate gate = self.pool.gates[place]
        cdef int32_t agent = self.pool.find(name)
        if until > self.now:
            if until < INFINITY:
                heappush(self.pool.block_ends, (until, name, place))
                self.due = min(self.due, until)
            gate.ends[name] = until
            self.pool.agents[agent].blocked |= gate.bit
        else:
            gate.ends.pop(name, None)
            self.pool.agents[agent].blocked &= ~gate.bit
        if place == BREAKER_GATE:
            self.pool.has_open_breaker = len(gate.ends) > 0
        self.pool.version += 1
        return self.touch_agent(agent)
