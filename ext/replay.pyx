"""The loop of a replay. It makes the same calls to any player, a `Selector` or not, as a program would."""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.exc cimport PyErr_CheckSignals
from cpython.mem cimport PyMem_RawFree
from lib.memory cimport grown
from libc.math cimport isnan
from libc.stdint cimport int64_t

from draftpick.errors import BudgetExhausted, NoAgentAvailable, PluginError
from draftpick.limits import SETTLE_DAYS

__all__ = ["Clock", "Play", "Stage"]

cdef double LONGEST_TIMEOUT = SETTLE_DAYS * 86400.0

cdef struct Attempt:
    int64_t place  # of its task in the run
    int64_t row  # of the world, which it ends with
    int64_t is_own  # whether this row, and those of the attempts before, are of the task itself


@cython.final
cdef class Clock:
    """The time that a player sees, in epoch seconds."""

    cdef double now

    def __cinit__(self, double now):
        self.now = now

    def read(self):
        return self.now


@cython.final
cdef class Draws:
    """The arrays of a `world.Groups`, from which a row is drawn."""

    cdef const int64_t[::1] first_group, agent, start, rows

    def __cinit__(self, groups):
        self.first_group, self.agent = groups.first_group, groups.agent
        self.start, self.rows = groups.start, groups.rows

    cdef inline int64_t row(self, int64_t owner, int64_t agent, double luck) noexcept:
        """Return the group's row that `luck`, from 0 to 1, falls on; -1 if the group has no rows."""
        cdef int64_t group = self.first_group[owner], count = self.first_group[owner + 1] - group, half
        if 0 <= agent < count and self.agent[group + agent] == agent:  # as when every agent has rows
            group, count = group + agent, 1
        while count > 1:
            half = count // 2
            group += half if self.agent[group + half] <= agent else 0
            count -= half
        if self.agent[group] != agent:
            return -1
        return self.rows[self.start[group] + <int64_t>(luck * (self.start[group + 1] - self.start[group]))]


@cython.final
cdef class Stage:
    """What the runs in one world share."""

    cdef Draws by_task, by_type
    cdef const int64_t[::1] type_of_task
    cdef const double[::1] success, duration, quality, cost
    cdef list task_types, descriptions, candidates
    cdef dict index_of, later_rows
    cdef size_t in_flight
    cdef double seconds_apart

    def __cinit__(self, world, size_t in_flight, double seconds_apart):
        self.by_task, self.by_type = Draws(world.by_task), Draws(world.by_type)
        self.type_of_task, self.task_types = world.type_of_task, world.task_types
        self.descriptions, self.later_rows = world.descriptions, world.later_rows
        self.success, self.duration, self.quality, self.cost = world.columns.values()
        everyone = len(world.agents)
        self.candidates = [tuple(some) if len(some) < everyone else None for some in world.candidates()]
        self.index_of = {agent: index for index, agent in enumerate(world.agents)}
        self.in_flight, self.seconds_apart = in_flight, seconds_apart


@cython.final
cdef class Play:
    """One run. `tasks`, `lucks` and `answered` have a value for each place in it.

    With `later_lucks`, an iterator, a failure is escalated.
    """

    cdef Stage stage
    cdef Clock clock
    cdef object select, record, escalate, later_lucks
    cdef bint is_told_texts
    cdef const int64_t[::1] tasks
    cdef const double[::1] lucks
    cdef const unsigned char[::1] answered
    cdef Py_ssize_t next_place
    cdef Attempt* attempts  # in the order in which they start, which is that in which they end
    cdef list picks  # one for each; None once it has ended
    cdef size_t started, ended, capacity
    cdef readonly Py_ssize_t assumed  # the later attempts whose row is not of the task that was failed

    def __cinit__(
        self, Stage stage not None, Clock clock not None, player, bint reads_texts, tasks, lucks, answered,
        later_lucks,
    ):
        self.stage, self.clock, self.picks = stage, clock, []
        self.select, self.record = player.select, player.record
        self.escalate = None if later_lucks is None else player.escalate
        self.is_told_texts = reads_texts and bool(stage.descriptions)
        self.tasks, self.lucks, self.answered, self.later_lucks = tasks, lucks, answered, later_lucks

    def __dealloc__(self):
        PyMem_RawFree(self.attempts)

    def advance(self, Py_ssize_t count):
        """Offer the next tasks, at most `count` of them, and return how many that was."""
        cdef Py_ssize_t first = self.next_place, place
        self.next_place = min(first + count, self.tasks.shape[0])
        for place in range(first, self.next_place):
            self.clock.now += self.stage.seconds_apart
            pick = self.pick_for(place)
            if pick is not None:
                self.start(pick, place, self.lucks[place], NULL)
            while self.started - self.ended >= self.stage.in_flight:
                self.end_oldest()
        return self.next_place - first

    def finish(self):
        """Return the attempts, each as three 64-bit integers: its place, its row and `is_own`."""
        while self.escalate is not None and self.ended < self.started:
            PyErr_CheckSignals()
            self.end_oldest()
        return PyBytes_FromStringAndSize(<char*>self.attempts, self.started * sizeof(Attempt))

    cdef object pick_for(self, Py_ssize_t place):
        """Ask for a pick; None if the day's money is gone. When every agent is full, wait for picks to end.

        Those that are never answered end by timing out. Only the player knows when, so the wait doubles.
        """
        cdef int64_t task = self.tasks[place], kind = self.stage.type_of_task[task]
        cdef double wait = 1
        task_type, agents = self.stage.task_types[kind], self.stage.candidates[kind]
        while True:
            try:
                if self.is_told_texts:
                    return self.select(self.stage.descriptions[task], task_type=task_type, agents=agents)
                return self.select(task_type=task_type, agents=agents)
            except BudgetExhausted:
                return None
            except NoAgentAvailable:
                if self.ended < self.started:
                    self.end_oldest()
                elif wait > 2 * LONGEST_TIMEOUT:
                    raise
                else:
                    self.clock.now += wait
                    wait *= 2

    cdef int start(self, pick, int64_t place, double luck, const Attempt* failed) except -1:
        """Find the row that an attempt will end with. `luck` chooses among an agent's rows."""
        cdef Stage stage = self.stage
        name = pick.agent
        cdef int64_t task = self.tasks[place], kind = stage.type_of_task[task]
        cdef int64_t agent = stage.index_of.get(name, -1), row = stage.by_task.row(task, agent, luck)
        cdef bint is_own = row >= 0 and (failed == NULL or failed.is_own)
        if failed != NULL and not is_own:
            self.assumed += 1
            if hard := stage.later_rows.get((stage.task_types[kind], name)):
                row = hard[<Py_ssize_t>(luck * len(hard))]
        if row < 0:
            row = stage.by_type.row(kind, agent, luck)
        if row < 0:
            raise PluginError(f"a strategy picked {name!r}, no candidate for {stage.task_types[kind]!r}")
        self.attempts = <Attempt*>grown(self.attempts, &self.capacity, self.started + 1, sizeof(Attempt))
        self.attempts[self.started] = Attempt(place, row, is_own)
        self.picks.append(pick)
        self.started += 1
        return 0

    cdef int end_oldest(self) except -1:
        cdef Stage stage = self.stage
        cdef Attempt attempt = self.attempts[self.ended]
        cdef bint success = stage.success[attempt.row] == 1
        pick, self.picks[self.ended] = self.picks[self.ended], None
        self.ended += 1
        if not self.answered[attempt.place]:
            return 0
        self.record(
            pick,
            success,
            duration=or_none(stage.duration[attempt.row]),
            quality=or_none(stage.quality[attempt.row]),
            cost=or_none(stage.cost[attempt.row]),
        )
        if self.escalate is not None and not success and (following := self.escalate(pick)) is not None:
            self.start(following, attempt.place, next(self.later_lucks), &attempt)
        return 0


cdef inline object or_none(double measure):
    return None if isnan(measure) else measure
