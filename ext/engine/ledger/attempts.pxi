# How the attempts at one task are told apart.
#
# Tasks that have been failed are the hard ones, so they have a task type of their own, a stage, such as
# "coding (after 1 failure)". It is summed, stored and scored as any other. A pick's trail is a text that
# names the agents who had its task before, so that its id is enough to escalate it.

cdef str RESTRICTED = "!"  # begins the trail of a task that was given `agents=` or `exclude=`
cdef str TEAMMATE = "+"    # the whole trail of a team's members after the first, which share its task

cdef enum:
    FIRST_TRAILS = 2  # the numbers of those that name nobody: none, and RESTRICTED

cdef int MAX_ESCALATIONS = limits.MAX_ESCALATIONS
cdef list STAGE_ENDINGS = list(reasons.STAGE_ENDINGS)


cdef int failures_before(str stage) except -1:
    """Return how often the tasks of this type have been failed: 0, unless it is a stage."""
    cdef int failures
    if stage.endswith(")"):
        for failures in range(1, MAX_ESCALATIONS + 1):
            if stage.endswith(STAGE_ENDINGS[failures]) and stage != STAGE_ENDINGS[failures]:
                return failures
    return 0


cdef str task_type_in(str stage):
    cdef int failures = failures_before(stage)
    return stage[:len(stage) - len(STAGE_ENDINGS[failures])] if failures else stage


cdef str next_stage(str stage):
    return task_type_in(stage) + <str>STAGE_ENDINGS[min(failures_before(stage) + 1, MAX_ESCALATIONS)]


cdef inline str longer_trail(str trail, str agent):
    return f"{'' if trail in (None, TEAMMATE) else trail}{len(agent)}:{agent}"


cdef inline bint is_restricted(str trail) except -1:
    return trail is not None and trail.startswith(RESTRICTED)


cdef inline Py_ssize_t first_name_at(str trail) except -1:
    return is_restricted(trail) or trail == TEAMMATE


cdef int attempt_after(str trail) except -1:
    """Return the number of the attempt with a sound trail. It makes no list, which could run a finaliser."""
    cdef Py_ssize_t at = first_name_at(trail), colon
    cdef int attempt = 1
    while trail is not None and at < len(trail):
        colon = trail.find(":", at)
        at, attempt = colon + 1 + <Py_ssize_t>int(trail[at:colon]), attempt + 1
    return attempt


cdef list agents_on(str trail):
    """Return the names on a trail, or raise ValueError if it is none."""
    cdef list agents = []
    cdef Py_ssize_t at = first_name_at(trail), colon, length
    while trail is not None and at < len(trail):
        colon = trail.index(":", at, at + 4)
        length = int(trail[at:colon])
        at = colon + 1 + length
        if length <= 0 or at > len(trail) or len(agents) == MAX_ESCALATIONS:
            raise ValueError("this is no trail")
        agents.append(trail[colon + 1:at])
    return agents
