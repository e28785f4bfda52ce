# One block for the common case: select, do the work, record how it ended.

@cython.final
@cython.no_gc
cdef class TaskPick(Pick):
    """The pick of a `task` block. Set `success`, `quality` and `cost` on it, or call `fail`.

    If there was no result to judge, set `error` to its kind, and `retry_after` if the provider gave a time.
    Each is checked when it is set: at the end of the block a bad value would cost the whole outcome.
    """

    cdef Outcome outcome

    def fail(self):
        """Record a failure when the block ends."""
        self.outcome.result = FAILURE

    def __reduce__(self):  # A copy is a plain Pick, since what is set on it would reach no block.
        return Pick.__new__, (Pick,), self.__getstate__()

    def __setattr__(self, name, value):
        if name == "success":
            self.outcome.result = value is True if is_bool(value) else <bint>checks.success(value)
            if self.outcome.result == SUCCESS:  # as when a retry within the block has worked
                self.outcome.error, self.outcome.retry_after = ANSWERED, NAN
        elif name == "cost":
            self.outcome.cost = NAN if value is None else checked_measure(value, "cost", MAX_MEASURE)
        elif name == "quality":
            self.outcome.quality = NAN if value is None else checked_measure(value, "quality", 1)
        elif name == "error":
            self.outcome.error = 0 if value is None else error_number(checks.error(value, None, None)[0])
        elif name == "retry_after":
            self.outcome.retry_after = NAN if value is None else checked_measure(value, name, MAX_MEASURE)
        else:
            raise AttributeError(
                f"a task's pick has no {name!r} to set; set success, quality, cost, error or retry_after"
            )

    @property
    def success(self):
        return self.outcome.result == SUCCESS and not self.outcome.error

    @property
    def quality(self):
        return or_none(self.outcome.quality)

    @property
    def cost(self):
        return or_none(self.outcome.cost)

    @property
    def error(self):
        return error_name(self.outcome.error)

    @property
    def retry_after(self):
        return or_none(self.outcome.retry_after)


@cython.final
cdef class Task:
    """An attempt as a block. An exception is a failure; Ctrl-C or an early cancellation withdraws it.

    One that is `given` its pick doesn't select. One that `holds_errors` keeps an exception as `raised`.
    """

    cdef Engine selector
    cdef object description
    cdef dict options
    cdef Pick pick
    cdef TaskPick shown
    cdef double started
    cdef bint holds_errors, was_entered
    cdef readonly Pick failed  # the pick, if the block ended in a failure or an error
    cdef readonly object raised

    def __cinit__(
        self, Engine selector not None, description, dict options not None, Pick given=None,
        bint holds_errors=False,
    ):
        self.selector, self.description, self.options = selector, description, options
        self.pick, self.holds_errors = given, holds_errors

    def __enter__(self):
        self.enter_once()
        if self.pick is None:
            self.pick = self.selector.select(self.description, **self.options)
        return self.start()

    def __exit__(self, kind, error, trace):
        if self.finish(error):
            self.selector.flush()
        return self.raised is not None

    async def __aenter__(self):
        self.enter_once()
        if self.pick is None:
            self.pick = await self.selector.aselect(self.description, **self.options)
        return self.start()

    async def __aexit__(self, kind, error, trace):
        if self.finish(error):
            await self.selector.aflush()
        return self.raised is not None

    def withdraw_if_unused(self):
        """Cancel the pick that the block was given, if it was never entered."""
        if self.pick is not None and not self.was_entered:
            self.selector.ready_port().withdraw(self.pick)

    cdef inline int enter_once(self) except -1:
        if self.was_entered:
            raise RuntimeError("a task block can be entered once; call selector.task again")
        self.was_entered = True
        return 0

    cdef TaskPick start(self):
        self.shown = TaskPick.__new__(TaskPick)
        copy_pick(<Pick?>self.pick, self.shown)
        self.shown.outcome, self.started = unmeasured(SUCCESS, 0), perf_counter()
        return self.shown

    cdef bint finish(self, error) except -1:
        """Settle the pick without waiting, and return whether `record` would have waited for the store."""
        cdef WritePort port = self.selector.ready_port()
        cdef Outcome outcome = (<TaskPick?>self.shown).outcome
        outcome.duration = <double>perf_counter() - self.started
        if error is not None:
            end_by_exception(&outcome, error, port, self.pick)
            self.shown.outcome.result, self.shown.outcome.error = FAILURE, outcome.error
        if outcome.error:
            outcome.result = FAILURE
        elif not isnan(outcome.retry_after):
            outcome.retry_after = NAN
            reasons.warn_of_lone_retry_after()
        try:
            with cython.critical_section(port.core):
                settle(port.core, self.pick, &outcome, False)
                port.listeners.notify()
        except DraftpickError as refusal:  # It must not fail the caller's own work.
            reasons.warn_of_unrecorded(refusal)
            port.withdraw(self.pick)
        if outcome.result == FAILURE and (error is None or isinstance(error, Exception)):
            self.failed, self.raised = self.pick, error if self.holds_errors else None
        with cython.critical_section(port.core):
            return port.core.writes_through()


cdef int end_by_exception(Outcome* outcome, error, WritePort port, Pick pick) except -1:
    outcome.result = FAILURE
    if outcome.error:
        return 0
    if not failures.is_cancellation(error):
        kind, retry_after = failures.failure_of(error) or failures.Failure()
        outcome.error = ANSWERED if kind is None else error_number(kind)
        if retry_after is not None and isnan(outcome.retry_after):
            outcome.retry_after = retry_after
    elif failures.may_be_deadline(error) and is_overdue(port, pick):
        outcome.error = error_number("timeout")
    else:
        outcome[0] = unmeasured(CANCELLED, 0)
    return 0


cdef double OVERDUE = 1.1  # times the slowest answer: who loses a race is cancelled just after one


cpdef bint is_overdue(WritePort port, Pick pick) except -1:
    """Return whether a pick has taken longer than every recent answer in its task type, if there was one.

    To cancel it then is to time it out: a deadline comes after all answers, and other causes seldom do.
    """
    cdef Statistics statistics
    if port is None or pick is None:
        raise TypeError("is_overdue needs a port and a pick")
    with cython.critical_section(port.core):
        statistics = port.core.tick().ledger.statistics
        if not statistics.knows(pick.stage):
            return False
        return 0 <= OVERDUE * statistics.recent.slowest < port.core.now - pick.timestamp
