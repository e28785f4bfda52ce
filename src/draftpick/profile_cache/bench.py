"""The bench, where an agent that keeps failing sits out until it gets another try."""

import struct
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from draftpick._base.note_keys import BENCH_SPELL, FAILURE_STREAK, TEAMS_RECORDED
from draftpick._core.engine import Events, View, topic_of
from draftpick.plugin_api.types import SelectionContext
from draftpick.profile_cache.ratings import Counts, LearnedStats

FAILURES_IN_A_ROW = 3  # twice as many for an agent that has mostly succeeded
FIRST_SPELL_TEAMS = 20
FIRST_SPELL_SECONDS = 900.0
MOST_DOUBLINGS = 5

_PACKED = struct.Struct("<dd")


class Spell(NamedTuple):
    """A stay on the bench. It ends at this count of recorded teams or at this time, whichever is first."""

    teams: float
    time: float


class Bench:
    """The agents on a spell. It adds them to a context's `bench`, and leaves the user's names there alone."""

    def __init__(self, view: View) -> None:
        self._view = view
        self.streaks: dict[str, int] = {}
        self.spells: dict[str, Spell] = {}  # those that may not have ended yet
        self.listed: dict[str, Spell] = {}  # those that were put in the context

    def read(self, name: str, notes: Mapping[str, Any]) -> None:
        self.streaks.pop(name, None)
        self.spells.pop(name, None)
        if FAILURE_STREAK in notes:
            self.streaks[name] = int(notes[FAILURE_STREAK])
        if BENCH_SPELL in notes:
            self.spells[name] = Spell(*_PACKED.unpack(notes[BENCH_SPELL]))

    def show_in(self, context: SelectionContext) -> None:
        teams, now = self._teams_recorded(), self._view.now()
        self.spells = {name: end for name, end in self.spells.items() if teams < end.teams and now < end.time}
        if self.spells != self.listed:
            self.recall(context, self.listed.keys() - self.spells.keys())
            users_own = set(context.bench) - self.listed.keys()
            fresh = {name: end for name, end in self.spells.items() if name not in users_own}
            changed = [name for name, end in fresh.items() if self.listed.get(name) != end]
            context.bench[:] = dict.fromkeys([*context.bench, *changed])
            self.listed = fresh

    def recall(self, context: SelectionContext, names: Iterable[str]) -> None:
        recalled = set(names)
        kept = [name for name in context.bench or () if name not in recalled]
        if isinstance(context.bench, list):
            context.bench[:] = kept
        else:
            context.bench = kept

    def failing(self) -> list[str]:
        return [name for name, streak in self.streaks.items() if streak >= FAILURES_IN_A_ROW]

    def note_results(
        self,
        events: Events,
        successes: Mapping[str, bool],
        learned: Mapping[str, LearnedStats],
        can_spare: Callable[[list[str]], bool],
    ) -> None:
        """Count a team's results, and start the spells that they earn if the agents can be spared."""
        events.tally(*TEAMS_RECORDED, 1)
        earned = {}
        for name, succeeded in successes.items():
            if succeeded:
                events.note(topic_of(name), FAILURE_STREAK, None)
                events.note(topic_of(name), BENCH_SPELL, None)
            else:
                events.tally(topic_of(name), FAILURE_STREAK, 1)
                if name in learned and (spell := self._spell_after_failure(name, learned[name].outcomes)):
                    earned[name] = spell
        if earned and can_spare(list(earned)):
            for name, spell in earned.items():
                events.note(topic_of(name), BENCH_SPELL, _PACKED.pack(*spell))

    def _spell_after_failure(self, name: str, earlier: Counts) -> Spell | None:
        """Return the spell that one more failure earns, if any. Each is twice as long as the last."""
        allowed = FAILURES_IN_A_ROW * (2 if 2 * earlier.successes > earlier.total else 1)
        excess = self.streaks.get(name, 0) + 1 - allowed
        if excess < 0:
            return None
        length = 2 ** min(excess, MOST_DOUBLINGS)
        return Spell(
            self._teams_recorded() + 1 + length * FIRST_SPELL_TEAMS,
            self._view.now() + length * FIRST_SPELL_SECONDS,
        )

    def _teams_recorded(self) -> float:
        return float(self._view.note(*TEAMS_RECORDED) or 0)
