# Scores for those who only read them, packed for NumPy.

cdef Strategy strategy_for(Core core, str name, str task_type, Request request):
    """Return a native strategy, ready to score a task type's candidates."""
    cdef Strategy strategy = core.tick().strategy_named(name)
    aim_at_task(core, strategy, task_type, None, None, request)
    return strategy


cdef tuple pack_ranking(Ranking ranking, str strategy):
    """Return each Entry's numbers, the names and the reasons. Texts come as where each ends, and UTF-8."""
    cdef Output numbers = Output(), name_ends = Output(), names = Output(), ends = Output(), text = Output()
    cdef bint is_adaptive = strategy in ADAPTIVE
    cdef const Entry* entry
    cdef const char* name
    cdef char* start
    cdef Py_ssize_t size
    cdef size_t i
    for i in range(ranking.count):
        entry = ranking.entries + min(i + LOOK_AHEAD, ranking.count - 1)
        prefetch(PyList_GET_ITEM(ranking.names, entry.choice.agent), 64)
        entry = ranking.entries + i
        numbers.put_double(entry.choice.exploitation)
        numbers.put_double(entry.choice.exploration)
        numbers.put_double(entry.attempts)
        numbers.put_double(entry.in_flight)
        name = PyUnicode_AsUTF8AndSize(<object>PyList_GET_ITEM(ranking.names, entry.choice.agent), &size)
        put_end(name_ends, names)
        names.put_raw(name, size)
        put_end(ends, text)
        start = <char*>text.room_for(LONGEST_WORDS)
        text.size += spell_choice(start, is_adaptive, &entry.choice) - start
    put_end(name_ends, names)
    put_end(ends, text)
    return numbers.written(), (name_ends.written(), names.written()), (ends.written(), text.written())


cdef inline int put_end(Output ends, Output text) except -1:
    cdef int64_t end = text.size
    return ends.put_raw(&end, sizeof(int64_t))


cdef bytearray pack_shares(Core core, str task_type, list names):
    cdef bytearray packed = PyByteArray_FromStringAndSize(NULL, len(names) * sizeof(double))
    cdef double* shares = <double*>PyByteArray_AS_STRING(packed)
    cdef Scoring uct = strategy_for(core, "uct", task_type, None).scoring
    cdef TaskType kind = core.state.candidates.task_type
    cdef TypeTerms terms
    cdef ScoreParts parts
    cdef Py_ssize_t i
    cdef int32_t agent, pair
    cdef double score
    uct.read_terms(kind, &terms)
    for i in range(len(packed) // <Py_ssize_t>sizeof(double)):
        agent = agent_at(uct.ledger.pool, names, i)
        pair = NOBODY if agent == NOBODY else uct.ledger.statistics.find(agent, kind)
        uct.score_parts(kind, agent, pair, &terms, &parts)
        score = parts.exploitation + terms.scale * parts.slope
        shares[i] = 1 if parts.is_forced else (1 + score / (1 + fabs(score))) / 2
    return packed


cdef bytearray pack_merits(Core core, str strategy, str task_type, list names):
    cdef bytearray packed = PyByteArray_FromStringAndSize(NULL, len(names) * sizeof(double))
    cdef double* merits = <double*>PyByteArray_AS_STRING(packed)
    cdef Scoring scoring = strategy_for(core, strategy, task_type, None).scoring
    cdef TaskType kind = core.state.candidates.task_type
    cdef TypeTerms terms
    cdef ScoreParts parts
    cdef Py_ssize_t i
    cdef int32_t agent
    scoring.read_terms(kind, &terms)
    for i in range(len(packed) // <Py_ssize_t>sizeof(double)):
        agent, parts.exploitation = agent_at(scoring.ledger.pool, names, i), NAN
        if agent != NOBODY:
            scoring.score_parts(kind, agent, scoring.ledger.statistics.find(agent, kind), &terms, &parts)
        merits[i] = parts.exploitation
    return packed


cdef inline int32_t agent_at(Pool pool, list names, Py_ssize_t place) except -2:
    """Find one of the names. They are usually the pool's own, in order, which saves a look-up."""
    cdef int32_t agent
    if <size_t>place < pool.size:
        agent = pool.members().items[place]
        if PyList_GET_ITEM(pool.names, agent) == PyList_GET_ITEM(names, place):
            return agent
    return pool.find(names[place])
