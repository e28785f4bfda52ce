# Holds the processes on a store to `max_in_flight` together.

cdef bint lost_slot(Listeners listeners, list picks) except -1:
    """Withdraw new picks and return True, if other processes' picks have filled one of their agents.

    Sending a pick brings all that the log has before it. So of those that race, the last sees the others.
    """
    cdef Core core = listeners.core
    cdef bint stand = False
    if least_room(core.state.ledger.pool, picks) == INFINITY:
        return False
    try:
        core.connection.flush()
        stand = least_room(core.state.ledger.pool, picks) >= 0
    finally:
        if not stand:
            withdraw(core, picks)
    if not stand:
        core.connection.flush()  # Until the others hear of this, it fills a slot for them.
        listeners.notify()
    return not stand


cdef double least_room(Pool pool, list picks) except? -1:
    """Return the fewest slots that any agent of these picks has left; infinity if none has a cap."""
    cdef double room = INFINITY
    cdef int32_t index
    for pick in picks:
        index = pool.find((<Pick?>pick).agent)
        if index != NOBODY and pool.agents[index].capacity < UINT32_MAX:
            room = min(room, <double>pool.agents[index].capacity - pool.agents[index].in_flight)
    return room
