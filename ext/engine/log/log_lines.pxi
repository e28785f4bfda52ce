# The lines of the two local logs.

cdef Py_ssize_t EXCERPT_LENGTH = 200  # characters of a task's description


@cython.final
cdef class LogLines:
    """A formatter of Picked and Settled records, for one thread at a time."""

    cdef JsonWriter selections, outcomes
    cdef bint with_task_text

    def __cinit__(self, bint with_task_text):
        self.with_task_text = with_task_text

    def take(self, list records not None, Py_ssize_t most):
        """Remove records of one UTC day from the front, and return (the first's time, picks, outcomes).

        It takes up to `most`, and a row of a ranking counts as one.
        """
        cdef Py_ssize_t taken = 0
        cdef double first = time_of(records[0]) if records else 0
        cdef JsonWriter selections = self.selections or JsonWriter(), outcomes = self.outcomes or JsonWriter()
        cdef Pick pick
        self.selections = self.outcomes = None  # Half a line must not outlast an error.
        while most > 0 and taken < len(records):
            record = records[taken]
            if day_of(time_of(record)) != day_of(first):
                break
            taken, most = taken + 1, most - 1
            if type(record) is Picked:
                pick = (<Picked>record).pick
                put_selection(selections, pick, excerpt_of(pick.description) if self.with_task_text else "")
                most -= 0 if pick.ranking is None else len(pick.ranking)
            elif (<Settled>record).pick is not None:
                put_outcome_line(outcomes, <Settled>record)
        lines = first, selections.finish(), outcomes.finish()
        self.selections, self.outcomes = selections, outcomes
        del records[:taken]
        return lines


cdef inline double time_of(record) except? -1:
    return (<Picked>record).pick.timestamp if type(record) is Picked else (<Settled?>record).ending.time


cdef str excerpt_of(str description):
    if description is None:
        return ""
    return description if len(description) <= EXCERPT_LENGTH else description[:EXCERPT_LENGTH - 1] + "…"


cdef int put_outcome_line(JsonWriter out, Settled record) except -1:
    cdef const Outcome* outcome = &record.ending
    open_with_id(out, record.pick)
    out.literal(b',"agent":')
    out.text(record.agent)
    out.literal(b',"task_type":')
    out.text(record.task_type)
    out.literal(b',"success":')
    if outcome.result == CANCELLED:
        out.literal(b"null")
    else:
        out.flag(outcome.result == SUCCESS)
    out.literal(b',"duration":')
    out.number(outcome.duration)
    out.literal(b',"quality":')
    out.number(outcome.quality)
    out.literal(b',"cost":')
    out.number(outcome.cost)
    if outcome.error:
        out.literal(b',"error":')
        out.text(error_name(outcome.error))
    out.literal(b',"cancelled":')
    out.flag(outcome.result == CANCELLED)
    out.literal(b',"timestamp":')
    out.time(outcome.time)
    return out.literal(b"}\n")
