# The bench, where an agent that keeps failing sits out until it gets another try.
#
# A stay there is a spell: (a count of recorded teams, a time). It ends at whichever comes first.

cdef enum:
    FAILURES_IN_A_ROW = 3  # twice as many for an agent that has mostly succeeded
    FIRST_SPELL_TEAMS = 20
    FIRST_SPELL_SECONDS = 900
    MOST_DOUBLINGS = 5

cdef object SPELL = Struct("<dd")


@cython.final
cdef class Bench:
    """The agents on a spell. It adds them to a context's `bench`, and leaves the user's names there alone."""

    cdef object view
    cdef dict streaks
    cdef dict spells          # those that may not have ended yet
    cdef public dict listed  # those that were put in the context

    def __cinit__(self, view):
        self.view, self.streaks, self.spells, self.listed = view, {}, {}, {}

    cdef int read(self, str name, dict notes) except -1:
        if (streak := notes.get(FAILURE_STREAK)) is None:
            self.streaks.pop(name, None)
        else:
            self.streaks[name] = streak
        if (spell := notes.get(BENCH_SPELL)) is None:
            self.spells.pop(name, None)
        else:
            self.spells[name] = SPELL.unpack(spell)
        return 0

    def show_in(self, context):
        if self.spells:
            teams, now = self.teams_recorded(), self.view.now()
            self.spells = {name: end for name, end in self.spells.items() if teams < end[0] and now < end[1]}
        if self.spells != self.listed:
            self.recall(context, self.listed.keys() - self.spells.keys())
            users_own = set(context.bench).difference(self.listed)
            fresh = {name: end for name, end in self.spells.items() if name not in users_own}
            changed = [name for name, end in fresh.items() if self.listed.get(name) != end]
            context.bench[:] = dict.fromkeys([*context.bench, *changed])
            self.listed = fresh

    cpdef recall(self, context, names):
        recalled = set(names)
        kept = [name for name in checks.agent_names(context.bench or ()) if name not in recalled]
        if isinstance(context.bench, list):
            context.bench[:] = kept
        else:
            context.bench = kept

    def failing(self):
        return [name for name, streak in self.streaks.items() if streak >= FAILURES_IN_A_ROW]

    cdef int note_results(self, events, dict successes, dict learned, can_spare) except -1:
        """Count a team's results, and start the spells that they earn if `can_spare` those agents."""
        cdef dict earned = {}
        events.tally(*TEAMS_RECORDED, 1)
        for name, succeeded in successes.items():
            if not succeeded:
                events.tally(topic_of(name), FAILURE_STREAK, 1)
                if name in learned and (spell := self.spell_after_failure(name, learned[name])):
                    earned[name] = spell
            elif name in self.streaks or name not in learned:
                events.note(topic_of(name), FAILURE_STREAK, None)
                events.note(topic_of(name), BENCH_SPELL, None)
        if earned and can_spare(list(earned)):
            for name, spell in earned.items():
                events.note(topic_of(name), BENCH_SPELL, spell)
        return 0

    cdef bytes spell_after_failure(self, str name, Learned earlier):
        """Return the spell that one more failure earns, if any. Each is twice as long as the last."""
        cdef int allowed = FAILURES_IN_A_ROW * (2 if 2 * earlier.successes > earlier.total else 1)
        cdef double excess = <double>self.streaks.get(name, 0.0) + 1 - allowed
        if excess < 0:
            return None
        cdef int length = 1 << <int>min(excess, MOST_DOUBLINGS)
        return SPELL.pack(
            self.teams_recorded() + 1 + length * FIRST_SPELL_TEAMS,
            self.view.now() + length * FIRST_SPELL_SECONDS,
        )

    cdef double teams_recorded(self) except -1:
        return self.view.note(*TEAMS_RECORDED) or 0.0
