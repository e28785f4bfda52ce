"""Two draftpick plugins for teams that keep to a budget."""

from draftpick.plugins import AgentProfile, SelectionContext, TaskRequirements


class ValueForMoney:
    description = "The chance of success, discounted by cost"

    def score_agent(
        self, agent: AgentProfile, requirements: TaskRequirements, context: SelectionContext
    ) -> float:
        return agent.success_rate / (1 + agent.cost_factor)

    def score_table(self, agents, requirements: TaskRequirements, context: SelectionContext):
        """Optional: the same scores for the whole pool at once, from an Arrow table."""
        return agents["success_rate"].to_numpy() / (1 + agents["cost_factor"].to_numpy())


class WithinBudget:
    description = "The best min_agents, and then whoever still fits the budget in the context's config"

    def select_team(
        self,
        scored_agents: list[tuple[AgentProfile, float]],
        requirements: TaskRequirements,
        context: SelectionContext,
    ) -> list[AgentProfile]:
        left = context.config.get("budget", 3.0)
        team: list[AgentProfile] = []
        for agent, _ in scored_agents:
            if len(team) == requirements.max_agents:
                break
            if len(team) < requirements.min_agents or agent.cost_factor <= left:
                team.append(agent)
                left -= agent.cost_factor
        return team
