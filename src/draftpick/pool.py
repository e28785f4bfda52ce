"""The changes to a selector's pool, as events on its port."""

import math
from collections.abc import Iterable
from typing import Any, Protocol

from draftpick import limits, reasons
from draftpick._base import checks
from draftpick._base.note_keys import DESCRIPTION, POOL_STARTED, PROFILE
from draftpick._base.records import Commit
from draftpick._core.engine import Events, View, WritePort, topic_of
from draftpick.config.built_in import STAND_INS, own_agents


class Named(Protocol):
    """An agent's profile."""

    @property
    def name(self) -> str: ...


Agents = str | Named | Iterable[str | Named]


def add(port: WritePort, agents: Agents) -> None:
    """Add names or profiles, or none if one is wrong."""
    events, given = Events(), checks.agent_list(agents)
    names = checks.agent_names(given)
    join(port.view, events, names)
    if any(type(agent) is not str for agent in given):
        _describe(port.view, events, zip(names, given, strict=True))
    port.admit(names)
    while events:  # Again if the write showed that another process had just brought the stand-ins in.
        port.write(events)
        events = Events()
        _retire_stand_ins(port.view, events, names)


def join(view: View, events: Events, names: list[str], *, may_return: bool = True) -> None:
    """Write the events that bring these agents in. One that was removed comes only if it `may_return`."""
    newcomers = view.not_supplied(names, may_return)
    checks.room_for(view.pool_size() + len(newcomers), limits.MAX_AGENTS, "agents")
    if not view.has_started_pool():
        events.note(*POOL_STARTED, b"")
    events.join(newcomers)
    _retire_stand_ins(view, events, names)


def _retire_stand_ins(view: View, events: Events, supplied: list[str]) -> None:
    """Have the built-in names make way for real agents. Those that the user's own task types list stay."""
    for name in filter(view.is_only_listed, STAND_INS if supplied else ()):
        if name not in supplied and name not in own_agents(view.config.task_types):
            events.retire(name)


def remove(port: WritePort, agent: str | Named) -> None:
    name = known_name(port, agent)
    events = _pause_event(port.view, name, 0.0)
    events.leave(name)
    port.write(events)


def pause(port: WritePort, agent: str | Named, seconds: float | None, commit: Commit) -> None:
    length = checks.pause_length(seconds)
    port.write(_pause_event(port.view, known_name(port, agent), length), commit)


def known_name(port: WritePort, agent: str | Named) -> str:
    """Return the name of an agent that is or was in the pool, or raise UnknownAgent."""
    name = checks.agent_name(agent)
    port.start_pool([name])
    if not port.view.knows(name):
        raise reasons.unknown_agent(name, port.view.agents())
    return name


def _pause_event(view: View, name: str, seconds: float) -> Events:
    now, events = view.now(), Events()
    # Later than the pause that it replaces, even if that came from a faster clock.
    stamp = max(now, math.nextafter(view.pause_stamp(name), math.inf))
    events.pause(name, stamp, now + seconds if seconds else -math.inf)
    return events


def _describe(view: View, events: Events, agents: Iterable[tuple[str, Any]]) -> None:
    """Write the descriptions and the profiles that differ from those in the agents' notes."""
    from draftpick.profiles import encode_profile, is_restated, restated_ratings

    for name, agent in agents:
        notes = view.notes(topic := topic_of(name))
        if isinstance(description := getattr(agent, "description", None), str):
            text = description and f"{name} {description[: limits.MAX_DESCRIPTION_LENGTH]}"
            if notes.get(DESCRIPTION) != (note := text.encode(errors="replace") or None):
                events.note(topic, DESCRIPTION, note)
        is_profile = hasattr(agent, "agent_type") and not isinstance(agent, str)
        if is_profile and is_restated(notes.get(PROFILE), encoded := encode_profile(agent)):
            events.note(topic, PROFILE, encoded)
            for key in restated_ratings(notes.get(PROFILE), encoded) if notes else ():
                events.note(topic, key, None)
