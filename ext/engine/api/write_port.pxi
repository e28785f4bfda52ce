# The port that picks, settles and writes events: for strategies, teams, gates and the pool.

@cython.final
cdef class WritePort:
    """The port that changes a core and tells its listeners. `on_change` gets each Change that it notices."""

    cdef readonly Core core
    cdef readonly View view
    cdef readonly Listeners listeners
    cdef object clock

    def __cinit__(self, Core core not None, on_change=None):
        self.core, self.view, self.listeners = core, View(core), Listeners(core, on_change)

    @property
    def writes_through(self):
        """Whether `record` waits for a store."""
        with cython.critical_section(self.core):
            return self.core.writes_through()

    def take_clock(self):
        """Hold the user's clock in the core's place. It may hold the selector, and a store holds the core."""
        with cython.critical_section(self.core):
            if self.core.clock is not None:
                self.clock = partial(self.core.clock)  # Not every function can be held weakly.
                self.core.clock = WeakClock(self.clock, self.core.now)

    def write(self, Events events not None, commit=Commit.NOW):
        """Apply events as a whole, and return whether each `once` among them was the first."""
        cdef Core core = self.core
        cdef bint is_now = commit is Commit.NOW, is_like_record = commit is Commit.LIKE_RECORD
        with cython.critical_section(core):
            core.begin_change()
            if is_now:
                return core.write(events, core.commit is not None)
            return core.write(events, is_like_record and core.writes_through())

    def check_task_types(self, task_types):
        """Raise InvalidValue if a name is bad, or if there is no room for the new ones."""
        with cython.critical_section(self.core):
            checked_task_types(self.core, task_types)

    # The pool

    def start_pool(self, needed=()):
        """Fill a pool that was never given an agent from the task types' lists, which must hold `needed`."""
        with cython.critical_section(self.core):
            if self.core.state.ledger.pool.size == 0:
                self.core.start_pool(needed)

    def confine(self, list names not None):
        """Keep the pool to these agents and those admitted later. Call it before a store is read."""
        with cython.critical_section(self.core):
            self.core.state.ledger.pool.roster = set(names)

    def admit(self, list names not None):
        """Let these agents into a confined pool, when they next join."""
        cdef set roster
        with cython.critical_section(self.core):
            roster = self.core.state.ledger.pool.roster
        if roster is not None:
            roster.update(names)

    def block(self, agent, reason, seconds=None):
        """Keep an agent from taking tasks in this process, for so many seconds or for good; 0 lifts it.

        Each `reason` is a gate of its own, and is named when nobody can take a task. A new block
        replaces the agent's last one for the same reason.
        """
        cdef str name = checks.agent_name(agent), gate = checked_name(reason, "gate")
        cdef double length = checks.pause_length(seconds)
        cdef Core core = self.core
        cdef Ledger ledger
        cdef int was_on
        if gate in (reasons.PAUSED, reasons.FULL, reasons.DOWN):
            raise InvalidValue(f"the gate {gate!r} is built in; give another reason")
        with cython.critical_section(core):
            core.start_pool([name])
            core.begin_change()
            ledger, was_on = core.state.ledger, hold_collector()
            try:
                ledger.pool.known_agent(name)
                ledger.block(name, ledger.pool.gate_for(gate), core.now + length)
            finally:
                release_collector(was_on)

    # Picking

    def rehearse(
        self, classify, description, task_type, agents=None, exclude=None, key=None, context=None,
        features=None,
    ):
        """Return a Request that changes nothing, and the port to make it on.

        That is this port, or else a scratch one with the pool that the first pick would start.
        """
        cdef Core core = self.core, scratch = None
        cdef Request request
        with cython.critical_section(core):
            request = request_for(core, classify, description, task_type, agents, exclude, True, key)
            add_signs(request, context, features)
            request.is_preview, request.preview_rng = True, core.rng
            if not core.has_started_pool():
                scratch = Core(core.state.config, core.state.strategy.name, core.clock, 0)
                scratch.now, scratch.store_id = core.now, core.store_id
        if scratch is None:
            return request, self
        scratch.start_pool(())
        return request, WritePort(scratch)

    def available(self, Request request not None):
        """Return those who could take a task now, in pool order; or raise NoAgentAvailable."""
        return self.view.available(request.task_type, request.agents, request.exclude)

    def available_among(self, list names not None, Request request not None):
        """Return a byte for each name: 1 if that agent could take the task now."""
        return self.view.available_among(names, request.task_type, request.agents, request.exclude)

    def draw(self, Request request=None):
        """Return 64 random bits that follow the seed. A preview gets those that its pick would."""
        if request is not None and request.is_preview:
            return next_u64(&request.preview_rng)
        with cython.critical_section(self.core):
            return next_u64(&self.core.rng)

    cpdef Pick pick(self, str strategy, Request request):
        """Return the pick of a native strategy; raise NoAgentAvailable if nobody can take the task."""
        if strategy is None or request is None:
            raise TypeError("a pick needs a strategy's name and a Request")
        cdef str description = request.description, stage = request.stage or <str?>request.task_type
        cdef list agents = request.agents, exclude = request.exclude
        cdef uint64_t rng = request.preview_rng
        cdef Core core = self.core
        cdef Strategy chosen
        with cython.critical_section(core):
            core.state.strategy_named(strategy)  # Building one runs Python code, so it comes first.
            if request.is_preview:
                chosen = core.tick().strategy_named(strategy)
                return pick_explained(core, chosen, description, stage, agents, exclude, request, &rng)
            begin_picking(core, self.listeners, agents)
            chosen = core.state.strategy_named(strategy)
            if request.explain:
                pick = pick_explained(core, chosen, description, stage, agents, exclude, request, NULL)
            else:
                pick = pick_best(core, chosen, description, stage, agents, exclude, request)
            if end_picking(self.listeners, pick):
                return pick
        return self.pick(strategy, request)

    def assign(
        self, Request request not None, str agent not None, str strategy not None, double score,
        str reason not None, tuple ranking=None,
    ):
        """Return a pick of an agent that the caller chose, or None if that one can't take the task now."""
        cdef str description = request.description, stage = request.stage or <str?>request.task_type
        cdef list agents = request.agents, exclude = request.exclude
        cdef Core core = self.core
        cdef Candidates candidates
        cdef Choice choice = Choice(NOBODY, NOBODY, score, 0, 0)
        cdef Pick pick
        with cython.critical_section(core):
            if request.is_preview:
                core.read_time()
            else:
                core.begin_change()
            candidates = core.state.candidates_for(stage, agents, exclude)
            choice.agent = candidates.pool.find(agent)
            if choice.agent == NOBODY or not candidates.can_take(choice.agent):
                return None
            check_day_allows_agents(core, candidates.task_type, [agent])
            pick = pick_of(core, candidates, strategy, &choice, description)
            add_context(pick, agents, exclude, request)
            pick.given_reason, pick.ranking = reason, ranking
            if not request.is_preview:
                number = core.state.ledger.statistics.strategy_number(strategy)
                open_pick(core, candidates.task_type, pick, &choice, number, False)
                if not end_picking(self.listeners, pick):
                    return None
        return pick

    def records_of(self, list names not None):
        """Return each agent's (notes, attempts, successes, unanswered picks), over all task types."""
        cdef list topics = [AGENT_TOPIC + <str?>name for name in names], records = []
        cdef Ledger ledger
        cdef Day total
        cdef int was_on
        with cython.critical_section(self.core):
            ledger, was_on = self.core.tick().ledger, hold_collector()
            try:
                # In a large pool look-ups miss the processor's cache. In a short loop the misses overlap.
                found = [ledger.notes.topics.get(topic) for topic in topics]
                for name, notes in zip(names, found):
                    add_up_agent(ledger, name, &total)
                    notes = {} if notes is None else (<dict>notes).copy()
                    records.append((notes, total.attempts, total.successes, total.unanswered))
            finally:
                release_collector(was_on)
        return records

    def team_prices(self, list names not None, task_type, double seats):
        """Return what `budget_per_task` lets the next task cost, and each name's expected cost as a float64.

        It is None if there is no such budget, or no cost is known yet. Only a try shows what an agent costs,
        so one that has had none is taken to fit one of so many `seats`.
        """
        cdef bytearray packed
        cdef Account account
        cdef Ledger ledger
        cdef TaskType kind
        cdef Day total
        cdef Py_ssize_t i
        cdef int32_t agent
        cdef double cost
        with cython.critical_section(self.core):
            if isnan(self.core.state.ledger.account.budget) or self.core.state.ledger.account.cost_count <= 0:
                return None
            type_name = checked_task_type(self.core, task_type)
            packed = bytearray(len(names) * sizeof(double))
            kind = self.core.tick().candidates_for(type_name, None, None).task_type
            ledger, account = self.core.state.ledger, self.core.state.ledger.account
            for i in range(len(packed) // <Py_ssize_t>sizeof(double)):
                agent = agent_at(ledger.pool, names, i)
                cost = min(account.mean_cost(), account.budget / seats)
                if agent != NOBODY and ledger.pool.agents[agent].first_pair != NOBODY:
                    add_up_agent(ledger, names[i], &total)
                    if total.attempts or total.unanswered:
                        cost = account.expected_cost(agent, ledger.statistics.find(agent, kind))
                (<double*>PyByteArray_AS_STRING(packed))[i] = cost
            allowance = account.budget * (1 + account.savings())
        return allowance, memoryview(packed).cast("d")

    @cython.boundscheck(True)
    def assign_team(
        self, list names not None, list scores not None, list why not None, task_type, str strategy not None,
        description, str label,
    ):
        """Open a pick for each name, and return (the team's id, the picks); or None if one is not free."""
        cdef str text = checked_description(description), type_name
        cdef list picks = []
        cdef Core core = self.core
        cdef Candidates candidates
        cdef Choice choice
        cdef Pick pick
        cdef Py_ssize_t i
        if not names or not len(names) == len(scores) == len(why):
            raise InvalidValue("a team needs at least one agent, and a score and a reason for each")
        with cython.critical_section(core):
            type_name = checked_task_type(core, task_type)
            core.begin_change()
            candidates = core.state.candidates_for(type_name, None, None)
            for name in names:
                if not candidates.pool.may_be_picked(candidates.pool.known_agent(name)):
                    return None
            check_room_for_picks(core.state.ledger, len(names))
            check_day_allows_agents(core, candidates.task_type, names)
            number = core.state.ledger.statistics.strategy_number(strategy)
            for i in range(len(names)):
                choice = Choice(candidates.pool.find(names[i]), NOBODY, scores[i], 0, 0)
                pick = pick_of(core, candidates, strategy, &choice, text)
                pick.given_reason, pick.label = why[i], label
                pick.trail = TEAMMATE if i else None
                open_pick(core, candidates.task_type, pick, &choice, number, False)
                picks.append(pick)
            if core.shares_caps and lost_slot(self.listeners, picks):
                return None
            tell_or_withdraw(self.listeners, picks)
        return id_of_team(picks), picks

    def teach(
        self, list texts not None, list agents not None, list stages not None, const double[:, ::1] columns
    ):
        """Have `contextual` learn from the texts of outcomes that the sums have already.

        The columns are the success, the quality and the cost. An unknown measure is NaN.
        """
        cdef Core core = self.core
        cdef Outcome outcome
        cdef Py_ssize_t i
        if not (columns.shape[0] == 3 and len(texts) == len(agents) == len(stages) == columns.shape[1]):
            raise ValueError("each text needs an agent, a task type and three columns")
        with cython.critical_section(core):
            for i in range(len(texts)):
                if i % STEPS_AT_ONCE == 0:
                    yield_gil()
                    core.state.strategy_named("contextual")
                    core.begin_change()
                    strategy = core.state.strategy_named("contextual")
                outcome = unmeasured(columns[0, i] != 0, core.now)
                outcome.quality, outcome.cost = columns[1, i], columns[2, i]
                teach(core, strategy, <str?>texts[i], <str?>agents[i], <str?>stages[i], &outcome)

    def escalation(self, Pick pick not None, tuple ending not None, agents, exclude, bint is_forced):
        """Return the Request for the attempt after a pick with this `View.ending`; or None."""
        cdef Outcome outcome = unmeasured(ending[0], 0)
        outcome.error = ending[1]
        with cython.critical_section(self.core):
            agents, exclude = checked_names(self.core, agents), checked_names(self.core, exclude)
            return next_request(self.core, pick, outcome, agents, exclude, is_forced)

    def claim(self, Pick pick not None, bint is_claimed):
        """Mark a pick as escalated, or as not after all, and return whether it was marked before."""
        with cython.critical_section(self.core):
            return self.core.state.ledger.endings.claim(pick.writer_id, pick.serial, is_claimed)

    # Settling

    def settle(self, pick_or_id, outcome, bint wait):
        """Do as `record` with an Outcome; or as `cancel`, if its success is None."""
        cdef Outcome ending
        cdef bint is_first
        check_ending(&ending, outcome)
        with cython.critical_section(self.core):
            is_first = settle(self.core, as_pick(pick_or_id), &ending, wait)
            self.listeners.notify()
        return is_first

    @cython.boundscheck(True)
    def settle_team(self, list picks not None, list outcomes not None, Events lessons not None):
        """Settle each pick with its Outcome, and return whether any was still open.

        `lessons` take effect with them, unless all were settled before.
        """
        cdef list checked = [as_pick(pick) for pick in picks], firsts
        cdef bytearray room = PyByteArray_FromStringAndSize(NULL, (len(checked) + 1) * sizeof(Outcome))
        cdef Outcome* parsed = <Outcome*>PyByteArray_AS_STRING(room)
        cdef Py_ssize_t i
        for i in range(len(checked)):
            check_ending(parsed + i, outcomes[i])
            if parsed[0].result == CANCELLED and parsed[i].result != CANCELLED:
                parsed[0].cost = 0  # The first pick stands for the task, which the others did.
        with cython.critical_section(self.core):
            begin_settling(self.core, checked, parsed)
            firsts = settle_together(self.core, checked, parsed, lessons)
            self.listeners.notify()
        return True in firsts

    def withdraw(self, Pick pick not None):
        """Cancel a pick of this selector. Unlike `cancel`, it never waits, and a store can't make it fail."""
        with cython.critical_section(self.core):
            withdraw(self.core, [pick])
            self.listeners.notify()
