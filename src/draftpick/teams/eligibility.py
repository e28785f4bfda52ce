"""The first half of a selection: filling the context, and finding who is in the running."""

import math
from collections.abc import Mapping
from copy import copy

from draftpick._base import checks
from draftpick._core.teams import ProfileCache, ProfileTable, TeamBuilder, ask
from draftpick.errors import InvalidValue, NoAgentAvailable, PluginError
from draftpick.plugin_api.types import EloSystem, SelectionContext, TaskRequirements
from draftpick.plugin_host.context import Pool, check_pool_entry, fill_in
from draftpick.profiles import AgentProfile, encode_profile
from draftpick.reasons import DOWN, FULL
from draftpick.selector import Selector


class Eligibility:
    """A pipeline's context, and who may be seated under it. Hold the cache's lock to use it."""

    def __init__(self, selector: Selector, context: SelectionContext) -> None:
        self.selector = selector
        self.cache = ProfileCache(selector.port)
        self.adopt(context)

    def adopt(self, context: SelectionContext) -> None:
        fill_in(context, self.cache, self.selector)
        self.context = context

    def catch_up(self) -> None:
        self.cache.refresh()
        self.cache.bench.show_in(self.context)

    def table(self) -> ProfileTable:
        """Return the agents to choose from: the cache, unless the context has the user's pool or ratings."""
        context, cache = self.context, self.cache
        if context.performance_monitor is not None:
            try:
                context.performance_insights = context.performance_monitor.get_performance_insights()
            except Exception as error:
                raise PluginError(f"the context's performance_monitor failed: {error!r}") from error
        elo_system = None if context.elo_system is cache else context.elo_system
        if (pool := context.agent_pool) is None or (type(pool) is Pool and pool.cache is cache):
            if not cache.table.names:
                self.selector.port.start_pool()
                cache.refresh()
            if elo_system is None:
                return cache.table
            profiles = cache.table.hand_out_all()
        else:
            profiles = self._users_profiles()
        return ProfileTable.of([_rated_by(elo_system, each) if elo_system else each for each in profiles])

    def _users_profiles(self) -> list[AgentProfile]:
        """Return the user's pool, whose new agents join the selector. One that was removed stays out."""
        pool, learned = self.context.agent_pool, self.cache.learned
        if not isinstance(pool, Mapping):
            raise InvalidValue(f"agent_pool must map names to profiles, not be a {type(pool).__name__}")
        for name, profile in pool.items():
            check_pool_entry(name, profile)
            encode_profile(profile)
        profiles = list(pool.values())
        self.selector.add_agents([pool[name] for name in self.selector.view.not_supplied(list(pool), False)])
        return [
            learned[each.name].with_ratings_moved(each) if each.name in learned else each for each in profiles
        ]

    def team_builder(
        self, table: ProfileTable, excluded: list[str], requirements: TaskRequirements
    ) -> TeamBuilder:
        """Return a builder with at least `min_agents` in the running, or raise NoAgentAvailable."""
        barred = [*excluded, *self.benched()] if self.context.bench else excluded
        for despite_breaker in (False, True):
            free = self.selector.view.free_among(table.names, despite_breaker)
            builder = TeamBuilder(table, requirements, self.context, free, barred)
            if (missing := requirements.min_agents - builder.candidates) <= 0:
                return builder
        if self._recall(table, excluded, missing):
            return self.team_builder(table, excluded, requirements)
        raise self.shortage(table, excluded, requirements)

    def benched(self) -> list[str]:
        names = self.context.bench or []
        is_plain = type(names) is list and set(map(type, names)) <= {str}
        return names if is_plain else checks.agent_names(names)

    def _recall(self, table: ProfileTable, excluded: list[str], missing: int) -> bool:
        """End the spells on the bench that would end first, if that is enough to field a team."""
        bench = self.cache.bench
        builder = TeamBuilder(table, None, None, self.selector.view.free_among(table.names, True), excluded)
        on_spell = [name for name in self.benched() if name in bench.listed and name in table.rows]
        able = [name for name in on_spell if builder.is_running(table.rows[name])]
        if len(able) >= missing:
            bench.recall(self.context, sorted(able, key=bench.listed.__getitem__)[:missing])
        return len(able) >= missing

    def can_spare(self, team_size: int, leaving: list[str]) -> bool:
        """Return whether a team can be filled without these agents, or any other that keeps failing."""
        self.cache.bench.show_in(self.context)
        blocked = (name for ends in self.selector.view.blocks().values() for name in ends)
        barred = [*leaving, *self.benched(), *self.cache.bench.failing(), *blocked]
        return TeamBuilder(self.table(), None, None, barred=barred).candidates >= team_size

    def shortage(
        self, table: ProfileTable, excluded: list[str], requirements: TaskRequirements
    ) -> NoAgentAvailable:
        blocks, free = self.selector.view.blocks(), self.selector.view.free_among(table.names, True)
        del blocks[DOWN]
        causes = {
            "excluded": excluded,
            "benched": self.benched(),
            "unavailable": [each.name for each in table.profiles if not each.availability],
            **{reason: list(ends) for reason, ends in blocks.items() if reason != FULL},
            FULL: [name for name, is_free in zip(table.names, free, strict=True) if not is_free],
        }
        left, out = set(table.names), {}
        for cause, names in causes.items():
            out[cause] = left.intersection(names)
            left -= out[cause]
        counts = "".join(f", {len(names):,} {cause}" for cause, names in out.items() if names)
        message = (
            f"a team needs {requirements.min_agents} agents, but the pool has {len(table.names):,}{counts}"
        )
        blocked = (name for reason in blocks if reason != FULL for name in out[reason])
        ends = (max(gate.get(name, 0.0) for gate in blocks.values()) for name in blocked)
        returns = sorted(end for end in ends if end < math.inf)
        missing = max(requirements.min_agents - len(left), 1)
        if len(returns) < missing:
            return NoAgentAvailable(message)
        wait = returns[missing - 1] - self.selector.view.now()
        return NoAgentAvailable(f"{message}; retry in {wait:.6g} s", wait)


def _rated_by(elo_system: EloSystem, profile: AgentProfile) -> AgentProfile:
    """Return a copy with the system's ratings, or the profile itself if the system has none for it."""
    try:
        rating = ask(elo_system, "get_rating", profile.name)
        if rating is not None:
            profile = copy(profile)
            profile.elo_rating = rating.elo
            profile.domain_ratings = {**profile.domain_ratings, **rating.domain_elos}
            encode_profile(profile)
    except Exception as error:
        raise PluginError(f"the context's elo_system failed on {profile.name!r}: {error!r}") from error
    return profile
