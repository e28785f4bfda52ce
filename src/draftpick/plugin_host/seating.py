"""The built-in team selectors. The work is done on columns, by the native `TeamBuilder`."""

import random
from abc import ABC, abstractmethod
from array import array

from draftpick._core.teams import ProfileTable, TeamBuilder
from draftpick.errors import InvalidValue
from draftpick.plugin_api.types import SelectionContext, TaskRequirements
from draftpick.profiles import AgentProfile


class ColumnTeamSelector(ABC):
    """A built-in team selector. A pipeline calls `seat_columns`, unless `select_team` is overridden."""

    def select_team(
        self,
        scored_agents: list[tuple[AgentProfile, float]],
        requirements: TaskRequirements,
        context: SelectionContext,
    ) -> list[AgentProfile]:
        agents = [agent for agent, _ in scored_agents]
        builder = TeamBuilder(ProfileTable.of(agents), requirements, context)
        builder.set_scores(array("d", [score for _, score in scored_agents]))
        if (row := builder.first_nan()) is not None:
            raise InvalidValue(f"the score of {agents[row].name!r} is NaN")
        self.seat_columns(builder)
        return [agents[row] for row in builder.seats]

    @abstractmethod
    def seat_columns(self, builder: TeamBuilder) -> None: ...


class DiverseTeamSelector(ColumnTeamSelector):
    name = "diverse"
    description = "The best agents, with later seats often going to a new agent type or trait"

    def seat_columns(self, builder: TeamBuilder) -> None:
        builder.seat_diverse(_seed_from(builder.context))


class GreedyTeamSelector(ColumnTeamSelector):
    name = "greedy"
    description = "The best agents"

    def seat_columns(self, builder: TeamBuilder) -> None:
        builder.seat_best()


class RandomTeamSelector(ColumnTeamSelector):
    name = "random"
    description = "Agents drawn at random, in proportion to their scores"

    def seat_columns(self, builder: TeamBuilder) -> None:
        builder.seat_by_lot(_seed_from(builder.context))


def _seed_from(context: SelectionContext) -> int:
    # Another library's context has no generator.
    seed: int = getattr(context, "random", random).getrandbits(64)
    return seed
