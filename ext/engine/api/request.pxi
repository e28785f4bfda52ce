# A task on its way to a strategy, for all but the plainest picks.

@cython.final
@cython.freelist(8)
cdef class Request:
    """One task to pick for: the arguments of `select`, checked and classified."""

    cdef readonly str description
    cdef readonly str task_type
    cdef list agents, exclude     # These may be a Filter's own lists, so Python gets only copies.
    cdef readonly tuple context   # texts such as "tenant=acme"; or None
    cdef readonly object features  # an array of doubles; or None
    cdef readonly bint explain
    cdef readonly object key
    cdef public str label         # what an experiment puts on the pick
    cdef public bint is_ranking   # for `rank`, which wants an order and no pick
    cdef readonly bint is_preview  # nothing may change, as in `preview` and `rank`
    cdef readonly Pick follows    # the attempt before, if this is an escalation
    cdef bint is_forced           # an escalation that is made whatever it is worth
    cdef str stage, trail         # those of the new pick; None for a first attempt
    cdef uint64_t preview_rng     # a preview's copy of the selector's random numbers

    def __init__(
        self, str description, str task_type not None, list agents=None, list exclude=None,
        bint explain=False, key=None,
    ):
        self.description, self.task_type, self.agents, self.exclude = description, task_type, agents, exclude
        self.explain, self.key = explain, key

    @property
    def agents(self):
        return None if self.agents is None else self.agents.copy()

    @property
    def exclude(self):
        return None if self.exclude is None else self.exclude.copy()

    def __repr__(self):
        return f"<Request for a {self.task_type!r} task>"


cdef Request request_for(Core core, classify, description, task_type, agents, exclude, bint explain, key):
    """Check and classify the arguments of `select`."""
    cdef Request request = Request.__new__(Request)
    if description is not None:
        request.description = checked_description(description)
    request.task_type = task_type_of(core, classify, request.description, task_type)
    request.agents, request.exclude = checked_names(core, agents), checked_names(core, exclude)
    request.explain, request.key = explain, key
    return request


cdef int add_signs(Request request, context, features) except -1:
    """Check and add what `contextual` reads besides the text."""
    if context is not None:
        request.context = checks.context(context)
    if features is not None:
        request.features = checks.features(features)
    return 0
