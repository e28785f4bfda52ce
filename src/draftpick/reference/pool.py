"""Who is in the pool, and who is a candidate for a task type."""

from collections.abc import Iterable
from typing import NamedTuple

from draftpick import reasons
from draftpick.config import EVERYONE, GENERAL, Config
from draftpick.config.built_in import STAND_INS, is_built_in, own_agents


class Candidates(NamedTuple):
    agents: list[str]  # in pool order
    preferred: list[str]  # in the order of the configuration
    fell_back: bool = False
    is_closed: bool = False  # to agents that its lists do not name


class Pool:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.places: dict[str, int] = {}  # of those in the pool, in order
        self.known: set[str] = set()  # those who have left, too
        self.supplied: set[str] = set()  # by the user, rather than by the task types' lists
        self.retired: set[str] = set()  # stand-ins that made way, and that nobody removed
        self.paused_until: dict[str, float] = {}
        self.has_started = False
        self.place_count = 0

    def add(self, names: Iterable[str], supplied: bool = True) -> None:
        self.has_started = True
        for name in names:
            if name not in self.places:
                self.places[name], self.place_count = self.place_count, self.place_count + 1
            self.known.add(name)
            if supplied:
                self.supplied.add(name)
                self.retired.discard(name)

    def retire_stand_ins(self) -> None:
        own = own_agents(self.config.task_types)
        for name in STAND_INS:
            if name in self.places and name not in self.supplied and name not in own:
                del self.places[name]
                self.retired.add(name)

    def remove(self, name: str) -> None:
        self.retired.discard(name)
        self.places.pop(name, None)
        self.paused_until.pop(name, None)

    def require(self, names: Iterable[str] = ()) -> None:
        """Refuse unknown names. A pool that never had an agent takes those that the task types name."""
        known = self.known if self.has_started else self.config.listed_agents
        for name in names:
            if name not in known:
                raise reasons.unknown_agent(name, known)
        if known and not self.has_started:
            self.add(known, supplied=False)

    def candidates(self, task_type: str, given: list[str] | None = None) -> Candidates:
        """Return a task type's candidates. One with none in the pool borrows general's."""
        candidates = self._listed_for(task_type)
        if not candidates.agents:
            candidates = self._listed_for(GENERAL)._replace(fell_back=True)
        if given is not None:
            return Candidates([agent for agent in self.places if agent in given], candidates.preferred)
        return candidates

    def _listed_for(self, task_type: str) -> Candidates:
        entry = next((entry for entry in self.config.task_types if entry.type == task_type), None)
        if entry is None:
            return Candidates(list(self.places), [])
        listed = {*entry.preferred_agents, *entry.capable_agents}
        is_open = not listed or EVERYONE in listed
        if is_open:
            listed |= set(self.places)
        if is_built_in(entry):
            listed |= self.supplied
        preferred = [agent for agent in entry.preferred_agents if agent != EVERYONE]
        is_open |= is_built_in(entry) and not self.supplied.isdisjoint(self.places)
        agents = [agent for agent in self.places if agent in listed]
        return Candidates(agents, preferred, is_closed=not is_open)

    def capacity(self, agent: str) -> int | None:
        limit = self.config.max_in_flight
        return limit if limit is None or isinstance(limit, int) else limit.get(agent, limit.get("*"))
