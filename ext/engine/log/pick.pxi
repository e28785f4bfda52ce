# The decision that `select` returns.

@cython.no_gc
@cython.freelist(1024)
cdef class Pick:
    """Which agent got a task, and why. Hand it, or its `id`, to `record` or `cancel`.

    Attributes:
        agent, task_type, description: Who got which task.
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
    cdef int64_t tries
    cdef bint fell_back
    cdef uint64_t store_id
    cdef uint64_t writer_id
    cdef uint64_t serial    # 0 for a preview

    def __init__(self):
        raise TypeError("a Pick comes from Selector.select")

    @property
    def score(self):
        return self.exploitation + self.exploration

    @property
    def variant(self):
        return None if self.label is None else reasons.variant_of(self.label)

    @property
    def forced(self):
        """Whether the agent was picked because it has had fewer than `minimum_attempts` tries."""
        return self.exploration == INFINITY and self.strategy not in reasons.UNSCORED

    @property
    def reason(self):
        return self.given_reason or reasons.for_pick(
            self.strategy, self.task_type, self.exploitation, self.exploration, self.tries, self.fell_back
        )

    @property
    def id(self):
        """All that another process on the same store needs to settle this pick."""
        cdef Output out = Output()
        if self.agent is None:
            raise TypeError("a Pick comes from Selector.select")
        put_identity(out, self)
        return id_from("p", out)

    def to_dict(self):
        """Return the schema's `selection_result`, ready for JSON."""
        return reasons.selection_result(self)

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
            self.given_reason, self.tries, self.fell_back,
        )

    def __setstate__(self, state):
        (
            id, self.description, self.strategy, self.ranking, self.exploitation, self.exploration,
            self.given_reason, self.tries, self.fell_back,
        ) = state
        read_id(id, self)


def copy_pick(Pick source not None, Pick target not None):
    """Make `target`, which may be of a subclass, the same pick as `source`."""
    target.agent, target.task_type, target.label = source.agent, source.task_type, source.label
    target.description, target.strategy, target.ranking = source.description, source.strategy, source.ranking
    target.exploitation, target.exploration = source.exploitation, source.exploration
    target.given_reason, target.tries, target.fell_back = source.given_reason, source.tries, source.fell_back
    target.store_id, target.writer_id = source.store_id, source.writer_id
    target.serial, target.timestamp = source.serial, source.timestamp


cdef bytes TO_URL_SAFE = bytes.maketrans(b"+/", b"-_")
cdef bytes FROM_URL_SAFE = bytes.maketrans(b"-_", b"+/")
cdef Py_ssize_t LONGEST_ID = 20 * limits.MAX_NAME_LENGTH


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
    try:
        if len(id) > LONGEST_ID:
            raise ValueError
        get_identity(content_of("p", id), pick)
    except (ValueError, StoreError):
        raise InvalidPick(f"{checks.shown(id)} is not a pick's id; was it cut short or mistyped?") from None
    return 0


cdef int put_identity(Output out, Pick pick) except -1:
    out.put(pick.serial)
    out.put_raw(&pick.writer_id, sizeof(uint64_t))
    out.put_raw(&pick.store_id, sizeof(uint64_t))
    out.put_double(pick.timestamp)
    out.put_bytes(pick.agent.encode())
    out.put_bytes(pick.task_type.encode())
    return out.put_bytes(b"" if pick.label is None else pick.label.encode())


cdef int get_identity(Input source, Pick pick) except -1:
    pick.serial = source.get()
    memcpy(&pick.writer_id, source.get_raw(sizeof(uint64_t)), sizeof(uint64_t))
    memcpy(&pick.store_id, source.get_raw(sizeof(uint64_t)), sizeof(uint64_t))
    pick.timestamp = source.get_time()
    pick.agent = checked_name(source.get_text(), "agent")
    pick.task_type = checked_name(source.get_text(), "task type")
    pick.label = source.get_text() or None
    return 0


cdef str id_from(str letter, Output content):
    """Return an id. The letter tells its kind, and keeps a command line from taking it for an option."""
    cdef uint32_t checksum = crc32(content.written())
    content.put_raw(&checksum, sizeof(uint32_t))
    return letter + b2a_base64(content.written(), newline=False).translate(TO_URL_SAFE, b"=").decode()


cdef Input content_of(str letter, str id):
    """Return what `id_from` was given, or raise ValueError if it didn't make this id."""
    cdef bytes raw = a2b_base64(id[1:].encode().translate(FROM_URL_SAFE) + b"==")
    cdef bytes content = raw[:max(len(raw) - <Py_ssize_t>sizeof(uint32_t), 0)]
    cdef uint32_t checksum = crc32(content)
    if not id.startswith(letter) or raw != content + (<char*>&checksum)[:sizeof(uint32_t)]:
        raise ValueError
    return Input(content)


cdef Pick unscored_pick():
    """Return a blank pick with no score: only the selector that made a pick knew that."""
    cdef Pick pick = Pick.__new__(Pick)
    pick.exploitation = pick.exploration = NAN
    return pick


cdef Pick pick_from(Ledger ledger, Writer writer, const OpenPick* open_pick, uint64_t store_id):
    cdef Pick pick = unscored_pick()
    pick.agent = ledger.pool.names[ledger.statistics.pairs[open_pick.pair].agent]
    pick.task_type = ledger.statistics.type_of(open_pick.pair).name
    if open_pick.variant:
        pick.label = (<Totals>ledger.statistics.variants[open_pick.variant]).name
    pick.timestamp, pick.writer_id, pick.serial = open_pick.time, writer.id, open_pick.serial
    pick.store_id = store_id
    return pick
