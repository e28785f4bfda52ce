# Scores for those who only read them, packed for NumPy.

cdef Strategy strategy_for(Core core, str name, str task_type, Request request):
    """Return a native strategy, ready to score a task type's candidates."""
    cdef Strategy strategy = core.tick().strategy_named(name)
    aim_at_task(core, strategy, task_type, None, None, request)
    return strategy


cdef tuple pack_ranking(Ranking ranking, str strategy):
    """Return the names, each Entry's numbers, the reasons in one text, and where each of those ends."""
    cdef Output numbers = Output(), text = Output(), ends = Output()
    cdef bint is_adaptive = strategy in ADAPTIVE
    cdef list names = []
    cdef Entry* entry
    cdef char* start
    cdef int64_t end = 0
    cdef size_t i
    ends.put_raw(&end, sizeof(int64_t))
    for i in range(ranking.count):
        entry, start = ranking.entries + i, <char*>text.room_for(LONGEST_WORDS)
        names.append(ranking.names[entry.choice.agent])
        numbers.put_double(entry.choice.exploitation)
        numbers.put_double(entry.choice.exploration)
        numbers.put_double(entry.attempts)
        numbers.put_double(entry.in_flight)
        text.size = end = end + (spell_choice(start, is_adaptive, &entry.choice) - start)
        ends.put_raw(&end, sizeof(int64_t))
    return names, numbers.written(), text.written(), ends.written()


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
