# Checks the names of task types, and holds their number under the limit.

cdef inline str checked_task_type(Core core, task_type):
    if type(task_type) is str and core.state.ledger.statistics.knows(<str>task_type):
        return <str>task_type
    return new_task_type(core, task_type)


cdef str new_task_type(Core core, task_type):
    name = checked_name(task_type, "task type")
    if not core.state.ledger.statistics.knows(name):
        make_room_for_types(core, 1)
    return name


cdef list checked_task_types(Core core, task_types):
    cdef list names = checks.listed(task_types, "task_types")
    cdef set new_types = set()
    cdef State state = core.state
    cdef Py_ssize_t i
    for i in range(len(names)):
        if i == 0 or PyList_GET_ITEM(names, i) != PyList_GET_ITEM(names, i - 1):
            names[i] = checked_task_type(core, names[i])
            if not core.state.ledger.statistics.knows(names[i]):
                new_types.add(names[i])
                make_room_for_types(core, len(new_types))
        check_signals(i)
    # A purge may have dropped some that were passed as known.
    return names if core.state is state else checked_task_types(core, names)


cdef int make_room_for_types(Core core, Py_ssize_t count) except -1:
    """Refuse to pass the limit, once those that have expired or were only looked at have left."""
    most = limits.MAX_TASK_TYPES
    if len(core.state.ledger.statistics.task_types) + count > most:
        if has_unused_types(core.tick().ledger):
            core.purge_expired()
        room_for(len(core.state.ledger.statistics.task_types) + count, most, "task types")
    return 0


cdef inline str task_type_of(Core core, classify, description, task_type):
    """Return the task type that was given, or else the description's."""
    return checked_task_type(core, classify(description or "") if task_type is None else task_type)
