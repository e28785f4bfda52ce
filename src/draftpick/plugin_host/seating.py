"""The built-in team selectors. The work is done on columns, by the native `TeamBuilder`."""

import random
from abc import ABC, abstractmethod
from array import array

from draftpick._core.teams import TeamBuilder
from draftpick.plugin_api.context import SelectionContext
from draftpick.plugin_api.types import TaskRequirements
from draftpick.profile_cache.table import ProfileTable
from draftpick.profiles import AgentProfile


class ColumnTeamSelector(ABC):
    """A pipeline calls `seat_columns` directly, unless a subclass has overridden `select_team`."""

    def select_team(
        self,
        scored_agents: list[tuple[AgentProfile, float]],
        requirements: TaskRequirements,
        context: SelectionContext,
    ) -> list[AgentProfile]:
        agents = [agent for agent, _ in scored_agents]
        builder = ProfileTable(agents).builder()
        builder.set_scores(array("d", [score for _, score in scored_agents]))
        self.seat_columns(builder, requirements, context)
        return [agents[row] for row in builder.seats]

    @abstractmethod
    def seat_columns(
        self, builder: TeamBuilder, requirements: TaskRequirements, context: SelectionContext
    ) -> None: ...


class DiverseTeamSelector(ColumnTeamSelector):
    name = "diverse"
    description = "The best agents, with later seats often going to a new agent type or trait"

    def seat_columns(
        self, builder: TeamBuilder, requirements: TaskRequirements, context: SelectionContext
    ) -> None:
        builder.seat_diverse(
            requirements.min_agents,
            requirements.max_agents,
            requirements.diversity_preference,
            _seed_from(context),
        )


class GreedyTeamSelector(ColumnTeamSelector):
    name = "greedy"
    description = "The best agents"

    def seat_columns(
        self, builder: TeamBuilder, requirements: TaskRequirements, context: SelectionContext
    ) -> None:
        builder.seat_best(requirements.max_agents)


class RandomTeamSelector(ColumnTeamSelector):
    name = "random"
    description = "Agents drawn at random, in proportion to their scores"

    def seat_columns(
        self, builder: TeamBuilder, requirements: TaskRequirements, context: SelectionContext
    ) -> None:
        builder.seat_by_lot(requirements.max_agents, _seed_from(context))


def _seed_from(context: SelectionContext) -> int:
    # Another library's context has no generator.
    seed: int = getattr(context, "random", random).getrandbits(64)
    return seed
