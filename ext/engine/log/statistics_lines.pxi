# The records of the statistics file.

def statistics_lines(tuple summaries not None, metrics):
    """Yield the records for `View.summaries` in pieces, which join into the inside of a JSON array."""
    cdef list agents, task_types
    cdef bytes packed
    agents, task_types, packed = summaries
    cdef bint has_attempts = "attempts" in metrics, has_successes = "successes" in metrics
    cdef bint has_failures = "failures" in metrics, has_duration = "average_completion_time" in metrics
    cdef bint has_quality = "average_quality_score" in metrics, has_cost = "average_cost" in metrics
    cdef bint has_rate = "success_rate" in metrics or has_attempts and has_successes
    cdef JsonWriter out = JsonWriter()
    cdef Summary row
    cdef size_t i, written = 0
    for i in range(<size_t>len(packed) // sizeof(Summary)):
        memcpy(&row, <const char*>packed + i * sizeof(Summary), sizeof(Summary))
        if not row.total.attempts:
            continue
        if row.agent >= <size_t>len(agents) or row.task_type >= <size_t>len(task_types):
            raise IndexError("a summary has no name")
        if written:
            out.literal(b",\n")
        out.literal(b'{"agent_name":')
        out.text(agents[row.agent])
        out.literal(b',"task_type":')
        out.text(task_types[row.task_type])
        if has_attempts:
            put_count(out, b',"attempts":', row.total.attempts)
        if has_successes:
            put_count(out, b',"successes":', row.total.successes)
        if has_failures:
            put_count(out, b',"failures":', row.total.attempts - row.total.successes)
        if has_rate:
            put_mean(out, b',"success_rate":', <double>row.total.successes, row.total.attempts)
        if has_duration:
            put_mean(out, b',"average_completion_time":', row.total.duration, row.total.duration_count)
        if has_quality:
            put_mean(out, b',"average_quality_score":', row.total.quality, row.total.quality_count)
        if has_cost:
            put_mean(out, b',"average_cost":', row.total.cost, row.total.cost_count)
        out.literal(b',"last_updated":')
        out.time(row.last_updated)
        out.literal(b"}")
        written += 1
        if written % 512 == 0:
            yield out.finish()
    yield out.finish()


cdef inline int put_count(JsonWriter out, const char* key, int64_t count) except -1:
    out.literal(key)
    return out.count(count)


cdef inline int put_mean(JsonWriter out, const char* key, double total, int64_t count) except -1:
    if count:
        out.literal(key)
        out.number(total / count)
    return 0
