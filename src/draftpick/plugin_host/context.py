"""The live views of a ProfileCache that fill a plugin's context."""

from collections.abc import Iterator, Mapping, MutableMapping
from random import Random

from draftpick import pool
from draftpick._base import checks
from draftpick._core.teams import ProfileCache
from draftpick.errors import InvalidValue
from draftpick.plugin_api.types import SelectionContext
from draftpick.profiles import AgentProfile


def fill_in(context: SelectionContext, cache: ProfileCache, selector: object) -> None:
    """Set what the context leaves out."""
    if not isinstance(context, SelectionContext):
        raise InvalidValue(f"context must be a SelectionContext, not {checks.shown(context)}")
    context.agent_pool = context.agent_pool or Pool(cache)
    context.performance_insights = {"agent_stats": cache.agent_stats, **(context.performance_insights or {})}
    for system in ("elo_system", "calibration_tracker", "probe_filter"):
        if getattr(context, system) is None:
            setattr(context, system, cache)
    context.selector, context.random = selector, Random(cache.port.draw())
    cache.bench.listed = {}


class Pool(MutableMapping[str, AgentProfile]):
    """A context's `agent_pool`. Setting and deleting are the selector's `add_agent` and `remove_agent`."""

    def __init__(self, cache: ProfileCache) -> None:
        self.cache = cache

    def __getitem__(self, name: str) -> AgentProfile:
        return self.cache.profile(name)

    def __setitem__(self, name: str, profile: AgentProfile) -> None:
        check_pool_entry(name, profile)
        pool.add(self.cache.port, [profile])

    def __delitem__(self, name: str) -> None:
        pool.remove(self.cache.port, self[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self.cache.names())

    def __len__(self) -> int:
        return len(self.cache.names())

    def __reversed__(self) -> Iterator[str]:
        return reversed(list(self))

    def copy(self) -> dict[str, AgentProfile]:
        """Return a plain dict. So do `copy.copy`, `copy.deepcopy` and `pickle`."""
        return dict(self)

    def __reduce__(self) -> tuple[object, ...]:
        return dict, (self.copy(),)

    def __or__(self, other: Mapping[str, AgentProfile]) -> dict[str, AgentProfile]:
        return {**self, **other}

    def __ror__(self, other: Mapping[str, AgentProfile]) -> dict[str, AgentProfile]:
        return {**other, **self}

    def __repr__(self) -> str:
        return f"<pool of {len(self):,} agents>"


def check_pool_entry(name: str, profile: AgentProfile) -> None:
    if getattr(profile, "name", None) != name:
        raise InvalidValue(f"agent_pool[{name!r}] must be the profile of that name")
