# A ledger's statistics as packed rows, from which NumPy makes tables.

cdef tuple pack_summaries(Ledger ledger):
    cdef Output out = Output()
    cdef Summary summary
    cdef Pair* pair
    cdef int32_t index
    for index in range(<int32_t>ledger.statistics.count):
        ledger.summarize(index, &summary)
        if not is_empty(&summary.total) or summary.in_flight:
            pair = ledger.statistics.pairs + index
            summary.agent, summary.task_type = pair.agent, pair.task_type
            summary.last_updated = pair.last_updated if summary.total.attempts else 0
            out.put_raw(&summary, sizeof(Summary))
    return ledger.pool.names[:], names_of(ledger.statistics.task_types), out.written()


def unpack_summaries(bytes packed not None):
    """Yield the rows of `View.summaries` as dicts, for callers that can't afford to import NumPy."""
    cdef Summary summary
    cdef size_t i
    for i in range(<size_t>len(packed) // sizeof(Summary)):
        memcpy(&summary, <const char*>packed + i * sizeof(Summary), sizeof(Summary))
        yield summary


cdef tuple pack_days(Ledger ledger):
    cdef Output out = Output()
    cdef Pair* pair
    cdef DayRow row
    cdef size_t i
    for i in range(ledger.statistics.count):
        pair = ledger.statistics.pairs + i
        row = DayRow(pair.agent, pair.task_type, pair.last_updated, pair.history.newest)
        pack_history(out, ledger, &pair.history, row)
    return ledger.pool.names[:], names_of(ledger.statistics.task_types), out.written()


cdef tuple pack_variant_days(Ledger ledger):
    cdef Output out = Output()
    cdef Totals variant
    for variant in ledger.statistics.variants_by_name.values():
        pack_history(out, ledger, &variant.history, DayRow(variant.index - 1, 0, 0, variant.history.newest))
    return names_of(ledger.statistics.variants[1:]), out.written()


cdef int pack_history(Output out, Ledger ledger, History* history, DayRow row) except -1:
    cdef uint32_t at = 0
    while next_kept_day(ledger, history, &at, &row.sums):
        out.put_raw(&row, sizeof(DayRow))
    return 0


cdef list names_of(list totals):
    return [(<Totals>entry).name for entry in totals]


cdef int add_up_agent(Ledger ledger, str name, Day* total) except -1:
    """Sum an agent's days over all task types. A stranger has none."""
    cdef int32_t agent = ledger.pool.find(name)
    cdef int32_t pair = NOBODY if agent == NOBODY else ledger.pool.agents[agent].first_pair
    cdef Day own
    start_day(total, 0)
    while pair != NOBODY:
        add_up(&ledger.statistics.pairs[pair].history, &ledger.calendar, &own)
        add_sums(total, &own)
        pair = ledger.statistics.pairs[pair].sibling
    return 0
