# Hands what is in a core's outbox to those who subscribed.

@cython.final
cdef class Listeners:
    """A core's subscribers. The core doesn't hold them, so a store's thread keeps none of them alive."""

    cdef Core core
    cdef object on_change
    cdef tuple subscribers  # of (listener, whether it is for local records only)
    cdef object __weakref__

    def __cinit__(self, Core core not None, on_change):
        self.core, self.on_change, self.subscribers = core, on_change, ()

    def subscribe(self, listener, bint local_only=False):
        """Call `listener` with each record from now on, and return a function that undoes this."""
        subscriber = (listener, local_only)

        def unsubscribe():
            with cython.critical_section(self.core):
                self.set_subscribers(tuple([each for each in self.subscribers if each is not subscriber]))

        with cython.critical_section(self.core):
            self.set_subscribers((*self.subscribers, subscriber))
        return unsubscribe

    def collect(self, list records not None):
        """Append each local Picked and Settled to one list from now on, at less cost than a listener's."""
        with cython.critical_section(self.core):
            self.core.outbox.collected = records
            self.set_subscribers(self.subscribers)

    def deliver(self):
        """Call the listeners with all that waits, other selectors' records too.

        The caller must hold no lock that they might need.
        """
        with cython.critical_section(self.core):
            self.empty_outbox(True)

    cdef int set_subscribers(self, tuple subscribers) except -1:
        self.subscribers = subscribers
        self.core.outbox.has_subscribers = len(subscribers) > 0
        self.core.outbox.wants_local = len(subscribers) > 0 or self.core.outbox.collected is not None
        self.core.outbox.wants_others = not all([local_only for _, local_only in subscribers])
        return 0

    cdef inline bint has_news(self) noexcept:
        return self.core.state.ledger.drift.alarms.count or not self.core.outbox.is_empty()

    cdef inline int notify(self) except -1:
        """End a call by telling of what it did. This runs Python code if there is anything to tell."""
        if self.core.state.ledger.drift.alarms.count:
            self.core.confirm_alarms()
        return 0 if self.core.outbox.is_empty() else self.empty_outbox(False)

    cdef int empty_outbox(self, bint with_others) except -1:
        """Deliver each record, unless a listener made this call: then the loop that called it goes on."""
        cdef Outbox outbox = self.core.outbox
        cdef object thread = thread_number()
        if thread in outbox.delivering:
            return 0
        outbox.delivering.add(thread)
        try:
            while not outbox.is_empty() or (with_others and outbox.arrived):
                self.tell(outbox.arrived.popleft() if outbox.is_empty() else outbox.pop())
        finally:
            outbox.delivering.discard(thread)
        return 0

    cdef inline int tell(self, record) except -1:
        cdef bint is_local = True
        if type(record) is Picked:
            is_local = (<Picked>record).is_local
        elif type(record) is Settled:
            is_local = (<Settled>record).is_local
        elif self.on_change is not None:
            self.on_change(record)
        for listener, local_only in self.subscribers:
            if is_local or local_only is False:
                try:
                    listener(record)
                except Exception:  # The change is made, and its caller must not think otherwise.
                    logger("draftpick.listeners").exception("a listener failed")
        return 0
