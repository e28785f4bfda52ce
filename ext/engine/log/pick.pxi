# The decision that `select` returns.

cdef struct Pricing:
    # What money had to do with a pick.
    int cause      # 0 without a budget
    double price
    double charged  # that price, raised for the failures that later attempts rescue
    double cost    # as expected; NaN if none is known


@cython.no_gc
@cython.freelist(1024)
cdef class Pick:
    """Which agent got a task, and why. Hand it, or its `id`, to `record` or `cancel`.

    Attributes:
        agent, task_type, description: Who got which task.
        attempt: 1, unless it comes from `escalate`: then its place among the task's attempts.
        timestamp: When, in epoch seconds.
        score, exploitation, exploration: The score is the sum of the other two.
        strategy, reason: How the agent was chosen.
        ranking: With `explain=True`, the best candidates as `Ranked` tuples; otherwise None.
        variant, label: In an experiment, the variant, and that with what its report needs; otherwise None.
    """

    cdef readonly str agent
    cdef readonly str task_type
    cdef readonly str description
    cdef readonly str strategy
    cdef readonly str label  # the variant, with what an experiment adds for its report
    cdef readonly tuple ranking
    cdef readonly double exploitation
    cdef readonly double exploration
    cdef readonly double timestamp
    cdef str given_reason   # a plugin's; ours is put into words only when someone asks
    cdef str stage          # the task type that it counts under
    cdef str trail          # or None
    cdef list agents, exclude  # as they were given, for later attempts
    cdef Pricing pricing
    cdef tuple clues        # the task's words that moved an explained choice. No log gets them.
    cdef int64_t tries
    cdef bint fell_back
    cdef uint64_t store_id
    cdef uint64_t writer_id
    cdef uint64_t serial    # 0 for a preview
    cdef uint64_t follows_writer, follows_serial  # of the attempt before, for the log; otherwise 0

    def __init__(self):
        raise TypeError("a Pick comes from Selector.select")

    @property
    def score(self):
        return self.exploitation + self.exploration

    @property
    def attempt(self):
        return attempt_after(self.trail)

    @property
    def variant(self):
        return None if self.label is None else reasons.variant_of(self.label)

    @property
    def forced(self):
        """Whether the agent was owed a try, whatever its score: it is new, or may have recovered."""
        return is_forced(self)

    @property
    def reason(self):
        return reason_of(self) + reasons.clues(self.clues) if self.clues else reason_of(self)

    @property
    def id(self):
        """All that another process on the same store needs to settle this pick."""
        cdef Output out = Output()
        if self.agent is None:
            raise TypeError("a Pick comes from Selector.select")
        put_identity(out, self)
        put_trail(out, self)
        return id_from(b"p", out)

    def to_dict(self):
        """Return the schema's `selection_result`, ready for JSON."""
        cdef JsonWriter out = JsonWriter()
        if self.agent is None:
            raise TypeError("a Pick comes from Selector.select")
        put_selection(out, self, "")
        result = json_library().decode(out.finish())
        result["task"]["description"] = self.description or ""
        if self.clues:
            result["selection_reason"] = self.reason
        return result

    def __repr__(self):
        return f"Pick(agent={self.agent!r}, task_type={self.task_type!r}, score={self.score:.5g})"

    def __eq__(self, other):
        if not isinstance(other, Pick):
            return NotImplemented
        return self.id == other.id

    def __hash__(self):
        return hash((self.writer_id, self.serial))

    def __reduce__(self):
        return __newobj__, (Pick,), self.__getstate__()

    def __getstate__(self):
        return (
            self.id, self.description, self.strategy, self.ranking, self.exploitation, self.exploration,
            self.given_reason, self.tries, self.fell_back, self.agents, self.exclude, self.pricing,
            self.clues,
        )

    def __setstate__(self, state):
        (
            id, self.description, self.strategy, self.ranking, self.exploitation, self.exploration,
            self.given_reason, self.tries, self.fell_back, *more,
        ) = state
        if more:  # Version 0.1.0 pickled none.
            self.agents, self.exclude, self.pricing, self.clues = more
        read_id(id, self)


cdef void copy_pick(Pick source, Pick target) noexcept:
    """Make `target`, which may be of a subclass, the same pick as `source`."""
    target.agent, target.task_type, target.label = source.agent, source.task_type, source.label
    target.description, target.strategy, target.ranking = source.description, source.strategy, source.ranking
    target.exploitation, target.exploration = source.exploitation, source.exploration
    target.given_reason, target.tries, target.fell_back = source.given_reason, source.tries, source.fell_back
    target.stage, target.trail, target.pricing = source.stage, source.trail, source.pricing
    target.agents, target.exclude, target.clues = source.agents, source.exclude, source.clues
    target.store_id, target.writer_id = source.store_id, source.writer_id
    target.serial, target.timestamp = source.serial, source.timestamp


cdef dict UNSCORED = reasons.UNSCORED


cdef inline bint is_forced(Pick pick) except -1:
    return pick.exploration == INFINITY and pick.strategy not in UNSCORED


cdef str reason_of(Pick pick):
    if pick.given_reason:
        return pick.given_reason
    if pick.strategy is None:
        return "known only from its id"
    cdef JsonWriter out = JsonWriter()
    put_choice(out, pick)
    cdef str reason = out.written().decode()
    if pick.fell_back:
        reason += f"; no agent listed for {pick.task_type!r} is in the pool, so those for 'general' serve"
    if pick.pricing.cause:
        reason += reasons.money(**pick.pricing)
    return reasons.earlier_attempts(agents_on(pick.trail)) + reason


cdef inline bint is_later_attempt(Pick pick) except -1:
    return pick.trail is not None and first_name_at(pick.trail) < len(pick.trail)


cdef inline bint has_plain_reason(Pick pick) except -1:
    if pick.given_reason or pick.fell_back or pick.pricing.cause or is_later_attempt(pick):
        return False
    return pick.strategy is not None and is_plain(pick.strategy)


cdef int put_choice(JsonWriter out, Pick pick) except -1:
    """Write how the strategy chose, with no quotes or escapes."""
    if pick.strategy in UNSCORED:
        put_characters(out, pick.strategy)
        out.literal(b": ")
        return put_characters(out, UNSCORED[pick.strategy])
    if pick.exploration != INFINITY:
        out.literal(b"highest ")
        put_characters(out, pick.strategy)
        out.literal(b" score: ")
    cdef bint is_adaptive = pick.strategy in ADAPTIVE
    out.move_to(spell_score(out.cursor(), is_adaptive, pick.exploitation, pick.exploration, pick.tries))
    return 0


cdef int put_selection(JsonWriter out, Pick pick, str description) except -1:
    """Write a pick as the schema's `selection_result`, on a line."""
    open_with_id(out, pick)
    out.literal(b',"task":{"description":')
    out.text(description)
    out.literal(b',"classified_type":')
    out.text(pick.task_type)
    out.literal(b'},"selected_agent":')
    out.text(pick.agent)
    out.literal(b',"uct_score":')
    out.number(json_score(pick.exploitation + pick.exploration))
    out.literal(b',"exploitation_term":')
    out.number(json_score(pick.exploitation))
    out.literal(b',"exploration_term":')
    out.number(json_score(pick.exploration))
    out.literal(b',"forced":')
    out.flag(is_forced(pick))
    out.literal(b',"strategy":')
    out.text(pick.strategy)
    out.literal(b',"selection_reason":')
    if not has_plain_reason(pick):
        out.text(reason_of(pick))
    else:
        out.literal(b'"')
        put_choice(out, pick)
        out.literal(b'"')
    out.literal(b',"timestamp":')
    out.time(pick.timestamp)
    if is_later_attempt(pick):
        out.literal(b',"attempt":')
        out.move_to(spell_count(out.cursor(), pick.attempt))
    if pick.label is not None:
        out.literal(b',"variant":')
        out.text(pick.variant)
    if pick.ranking is not None:
        put_ranking(out, pick.ranking)
    return out.literal(b"}\n")


cdef int put_ranking(JsonWriter out, tuple ranking) except -1:
    cdef Py_ssize_t place
    out.literal(b',"available_agents":')
    out.defer([str(row.agent) for row in ranking])
    out.literal(b',"all_scores":[')
    for place, row in enumerate(ranking):
        if place:
            out.literal(b",")
        out.literal(b'{"agent":')
        out.text(str(row.agent))
        out.literal(b',"score":')
        out.number(json_score(row.score))
        out.literal(b',"reason":')
        out.text(str(row.reason))
        out.literal(b"}")
    return out.literal(b"]")


cdef inline int open_with_id(JsonWriter out, Pick pick) except -1:
    out.literal(b'{"id":"')
    put_identity(out.scratch, pick)
    put_trail(out.scratch, pick)
    put_id(out, b"p", out.scratch)
    return out.literal(b'"')


cdef inline double json_score(double score) noexcept:
    """Return a score that JSON can hold: no infinity, and no NaN for a pick known only from its id."""
    return 0.0 if isnan(score) else max(-DBL_MAX, min(score, DBL_MAX))


cdef Py_ssize_t LONGEST_ID = 6 * (4 + limits.MAX_ESCALATIONS) * limits.MAX_NAME_LENGTH


def pick_of_id(id):
    return as_pick(id)


cdef inline Pick as_pick(pick_or_id):
    if isinstance(pick_or_id, Pick):
        return <Pick>pick_or_id
    if not isinstance(pick_or_id, str):
        raise InvalidPick(f"expected a Pick or its id, not {checks.shown(pick_or_id)}")
    cdef Pick pick = unscored_pick()
    read_id(str.strip(pick_or_id), pick)
    return pick


cdef int read_id(str id, Pick pick) except -1:
    cdef Input source
    try:
        if len(id) > LONGEST_ID:
            raise ValueError
        source = content_of("p", id)
        get_identity(source, pick)
        if source.at < source.end:
            pick.trail = source.get_text()
            agents_on(pick.trail)
    except (ValueError, StoreError):
        raise InvalidPick(f"{checks.shown(id)} is not a pick's id; was it cut short or mistyped?") from None
    return 0


cdef int put_identity(Output out, Pick pick) except -1:
    out.put(pick.serial)
    out.put_raw(&pick.writer_id, sizeof(uint64_t))
    out.put_raw(&pick.store_id, sizeof(uint64_t))
    out.put_double(pick.timestamp)
    out.put_text(pick.agent)
    out.put_text(pick.stage)
    return out.put_text("" if pick.label is None else pick.label)


cdef inline int put_trail(Output out, Pick pick) except -1:
    return 0 if pick.trail is None else out.put_text(pick.trail)


cdef int get_identity(Input source, Pick pick) except -1:
    pick.serial = source.get()
    memcpy(&pick.writer_id, source.get_raw(sizeof(uint64_t)), sizeof(uint64_t))
    memcpy(&pick.store_id, source.get_raw(sizeof(uint64_t)), sizeof(uint64_t))
    pick.timestamp = source.get_time()
    pick.agent = checked_name(source.get_text(), "agent")
    pick.stage = source.get_text()
    pick.task_type = checked_name(task_type_in(pick.stage), "task type")
    pick.label = source.get_text() or None
    return 0


cdef Pick unscored_pick():
    """Return a blank pick with no score: only the selector that made a pick knew that."""
    cdef Pick pick = Pick.__new__(Pick)
    pick.exploitation = pick.exploration = NAN
    return pick


cdef Pick pick_from(Ledger ledger, Writer writer, const OpenPick* open_pick, uint64_t store_id):
    cdef Pick pick = unscored_pick()
    pick.agent = ledger.pool.names[ledger.statistics.pairs[open_pick.pair].agent]
    cdef TaskType stage = ledger.statistics.type_of(open_pick.pair)
    pick.stage, pick.task_type = stage.name, stage.first_name
    pick.trail = ledger.statistics.trails[open_pick.trail]
    pick.label = ledger.statistics.label_of(open_pick.variant)
    pick.timestamp, pick.writer_id, pick.serial = open_pick.time, writer.id, open_pick.serial
    pick.store_id = store_id
    return pick
