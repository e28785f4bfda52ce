# The calls of a Selector that are native.

cdef class Engine:
    """The native base of Selector.

    `classify(text)` gives a task type. `dispatch(request)` gives a Pick, for a strategy that is written in
    Python; with None, the core's own strategy picks.
    """

    cdef readonly WritePort port
    cdef readonly View view
    cdef object classify_text
    cdef object dispatch
    cdef bint needs_request  # for each pick

    def __init__(self, WritePort port not None, classify, dispatch):
        self.port, self.view, self.classify_text, self.dispatch = port, port.view, classify, dispatch
        self.needs_request = dispatch is not None or port.core.state.strategy.shift is not None

    @cython.final
    cdef inline WritePort ready_port(self):
        if self.port is None:
            raise TypeError("the selector's __init__ has not run")
        return self.port

    def select(
        self, description=None, *, task_type=None, agents=None, exclude=None, explain=False, key=None,
        context=None, features=None, follows=None,
    ):
        """Pick an agent for a task, and count the pick as in flight until it is settled.

        Args:
            description: The task's text, from which its type is read.
            task_type: The task's type, which spares classifying it.
            agents: The candidates for this call, in place of the task type's.
            exclude: Agents to pass over.
            explain: Keep the best 50 candidates as `pick.ranking`.
            key: In an experiment, tasks with the same key get the same variant.
            context: More for `contextual` to learn from, as in `{"tenant": "acme"}`.
            features: Likewise, a vector of your own, such as an embedding. Its length must not change.
            follows: An earlier pick or its id, if this is a later turn of the same work. It keeps that task
                type, and that agent while it can take the task.

        Raises:
            NoAgentAvailable: Every candidate is excluded, paused or full.
            BudgetExhausted: `daily_budget` has no room for the task. It is a `NoAgentAvailable`.
            InvalidValue: An argument is wrong; `UnknownAgent` for a name in `agents`.

        Example:
            pick = selector.select("Add tests for the parser")
            selector.record(pick, run(pick.agent), duration=41.0)
        """
        cdef WritePort port = self.ready_port()
        cdef Core core = port.core
        cdef str type_name
        cdef bint is_explained = explain
        if self.needs_request or context is not None or features is not None or follows is not None:
            return self.requested(
                description, task_type, agents, exclude, is_explained, key, context, features, follows
            )
        if description is not None:
            description = checked_description(description)
        with cython.critical_section(core):
            type_name = task_type_of(core, self.classify_text, description, task_type)
            if agents is not None or exclude is not None:
                agents, exclude = checked_names(core, agents), checked_names(core, exclude)
            begin_picking(core, port.listeners, <list>agents)
            if is_explained:
                pick = pick_explained(
                    core, core.state.strategy, description, type_name, agents, exclude, None, NULL
                )
            else:
                pick = pick_best(
                    core, core.state.strategy, <str>description, type_name, <list>agents, <list>exclude, None
                )
            if end_picking(port.listeners, pick):
                return pick
        return self.requested(description, type_name, agents, exclude, is_explained, key, None, None, None)

    @cython.final
    cdef object requested(
        self, description, task_type, agents, exclude, bint explain, key, context, features, follows
    ):
        cdef Core core = self.port.core
        cdef Pick last = None if follows is None else as_pick(follows)
        cdef Request request
        if last is not None and task_type is None:
            task_type = last.task_type
        with cython.critical_section(core):
            request = request_for(
                core, self.classify_text, description, task_type, agents, exclude, explain, key
            )
            strategy = core.state.strategy.name
        add_signs(request, context, features)
        if last is not None:
            request.label = last.label
            try:
                pick = self.port.assign(request, last.agent, reasons.FOLLOWS, 0, UNSCORED[reasons.FOLLOWS])
            except BudgetExhausted:  # A cheaper agent may still fit.
                pick = None
            if pick is not None:
                return pick
            request.label = None
        if type(self.dispatch) is Splitter:
            return (<Splitter>self.dispatch).pick(request)
        return self.port.pick(strategy, request) if self.dispatch is None else self.dispatch(request)

    def select_many(self, task_types):
        """Pick an agent for each task type in turn, as `select` would, and return the picks.

        Args:
            task_types: A list, an array or an Arrow column of names.

        Raises:
            NoAgentAvailable: One of the tasks found nobody. The picks before it are cancelled.
            InvalidValue: A name is wrong, or a limit would be passed.
        """
        cdef WritePort port = self.ready_port()
        with cython.critical_section(port.core):
            return pick_many(port.core, port.listeners, self.dispatch, task_types)

    def record(
        self, pick_or_id, success=None, *, duration=None, quality=None, cost=None, error=None,
        retry_after=None, bint wait=True,
    ):
        """Settle a pick with its outcome.

        Args:
            pick_or_id: A `Pick`, or its `id` from any process on the same store.
            success: True or False. With an `error` it may be left out.
            duration: Seconds. A measure that is left out is unknown, never zero.
            quality: From 0 to 1.
            cost: In any one unit.
            error: Why there was no answer to judge: "unavailable", "timeout", "rate_limit" or "bad_request".
                It says nothing of the agent's skill. A failure without one is a bad answer.
            retry_after: With an `error`, the seconds for which the agent asks to be left alone.
            wait: With False, the outcome counts here at once, and goes to the store in the background.

        Returns:
            True the first time. False, with nothing changed, on a repeat or after a cancel.

        Raises:
            InvalidPick: The pick is malformed, too old, a preview, or from another selector or store.
            InvalidValue: The success or a measure is wrong.
            StoreError: The store can't take it, or the selector is closed.
        """
        cdef WritePort port = self.ready_port()
        cdef Outcome outcome
        cdef bint is_first
        check_report(&outcome, success, duration, quality, cost, error, retry_after)
        with cython.critical_section(port.core):
            is_first = settle(port.core, as_pick(pick_or_id), &outcome, wait)
            port.listeners.notify()
        return is_first

    def record_many(self, picks, outcomes):
        """Record each pick with its outcome, or none if any is wrong.

        Args:
            picks: Picks or their ids.
            outcomes: A list or array of booleans, a list of dicts with `record`'s `success` and measures,
                or a table with those columns.

        Returns:
            What `record` would for each. It raises as `record` does.
        """
        cdef WritePort port = self.ready_port()
        with cython.critical_section(port.core):
            firsts = settle_many(port.core, picks, outcomes)
            port.listeners.notify()
        return firsts

    def cancel(self, pick_or_id, *, bint wait=True):
        """Withdraw a pick, with no effect on the statistics.

        The arguments, the result and the errors are those of `record`.
        """
        cdef WritePort port = self.ready_port()
        cdef Outcome outcome = unmeasured(CANCELLED, 0)
        cdef bint is_first
        with cython.critical_section(port.core):
            is_first = settle(port.core, as_pick(pick_or_id), &outcome, wait)
            port.listeners.notify()
        return is_first

    def observe(
        self, agent, task_type, success=None, *, duration=None, quality=None, cost=None, error=None,
        retry_after=None, at=None, bint wait=True,
    ):
        """Record an outcome that had no pick.

        Args:
            agent: A name or a profile.
            task_type: The task's type.
            at: When it ended, as epoch seconds or a datetime, which is UTC if it has no zone. The default
                is now. An outcome past retention is left out, with a warning.
            success, duration, quality, cost, error, retry_after, wait: As for `record`.

        Raises:
            InvalidValue: An argument is wrong; `UnknownAgent` for the agent.
            StoreError: The store can't take it, or the selector is closed. Nothing was counted.
        """
        cdef WritePort port = self.ready_port()
        cdef Outcome outcome
        check_report(&outcome, success, duration, quality, cost, error, retry_after)
        with cython.critical_section(port.core):
            observe(port.core, agent, task_type, &outcome, at, wait)
            port.listeners.notify()

    @property
    def agents(self):
        """The names in the pool, in order."""
        return self.ready_port().view.agents()

    @property
    def paused(self):
        """The agents that are paused, each with the epoch seconds at which it returns, or infinity."""
        return self.ready_port().view.blocks()[reasons.PAUSED]

    def open_picks(self, agent=None):
        """Return the picks that await an outcome, oldest first. They carry no score.

        Args:
            agent: A name or a profile, to get only that agent's.

        Raises:
            UnknownAgent: The selector has no such agent.
        """
        picks = self.ready_port().view.open_picks(None if agent is None else checks.agent_name(agent))
        return sorted(picks, key=attrgetter("timestamp"))
