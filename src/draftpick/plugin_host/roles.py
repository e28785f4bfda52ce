"""The built-in role assigners."""

import math
from collections.abc import Mapping

from draftpick.plugin_api.types import SelectionContext, TaskRequirements
from draftpick.profiles import AgentProfile

PhaseRoles = Mapping[str, Mapping[str, str]]

EVERYONE_ELSE = "*"
PHASE_ROLES: PhaseRoles = {
    "debate": {EVERYONE_ELSE: "proposer"},
    "design": {
        "gemini": "design_lead",
        "claude": "architecture_critic",
        "codex": "implementation_critic",
        "grok": "devil_advocate",
        "deepseek": "logic_validator",
        EVERYONE_ELSE: "critic",
    },
    "implement": {"claude": "implementer", EVERYONE_ELSE: "advisor"},
    "verify": {
        "codex": "verification_lead",
        "grok": "quality_auditor",
        "gemini": "design_validator",
        "claude": "implementation_reviewer",
        "deepseek": "formal_verifier",
        EVERYONE_ELSE: "reviewer",
    },
    "commit": {EVERYONE_ELSE: "reviewer"},
}


class SimpleRoleAssigner:
    name = "simple"
    description = "The first proposes, the last synthesizes, and the rest are critics"

    def assign_roles(
        self,
        team: list[AgentProfile],
        requirements: TaskRequirements,
        context: SelectionContext,
        phase: str | None = None,
    ) -> dict[str, str]:
        roles = {agent.name: "critic" for agent in team}
        if team:
            roles[team[-1].name] = "synthesizer"
            roles[team[0].name] = "proposer"
        return roles


class DomainBasedRoleAssigner:
    """The default role assigner. `phase_roles`, here or in the context's `config`, replaces PHASE_ROLES."""

    name = "domain-based"
    description = "Roles by expertise and traits, or by the phase of the work"
    phase_roles = PHASE_ROLES

    def __init__(self, phase_roles: PhaseRoles | None = None) -> None:
        if phase_roles is not None:
            self.phase_roles = phase_roles

    def assign_roles(
        self,
        team: list[AgentProfile],
        requirements: TaskRequirements,
        context: SelectionContext,
        phase: str | None = None,
    ) -> dict[str, str]:
        if phase:
            table = (context.config or {}).get("phase_roles", self.phase_roles).get(phase, {})
            return {agent.name: _role_in_phase(agent, table) for agent in team}
        return _roles_by_expertise(team, requirements.primary_domain)


def _role_in_phase(agent: AgentProfile, table: Mapping[str, str]) -> str:
    if agent.agent_type in table:
        return table[agent.agent_type]
    name = agent.name.casefold()
    for part, role in table.items():
        if part != EVERYONE_ELSE and part.casefold() in name:
            return role
    return table.get(EVERYONE_ELSE, "participant")


def _roles_by_expertise(team: list[AgentProfile], domain: str) -> dict[str, str]:
    """Give the top expert, the most middling member and the critics their roles. Ties go to the earlier."""
    roles = {}
    proposer, most_expertise = None, -math.inf
    for agent in team:
        traits = agent.traits
        if "thorough" in traits or "security" in traits:
            roles[agent.name] = "security_critic"
        elif "pragmatic" in traits or "performance" in traits:
            roles[agent.name] = "performance_critic"
        else:
            roles[agent.name] = "critic"
        if (expertise := agent.expertise.get(domain, 0)) > most_expertise:
            proposer, most_expertise = agent, expertise

    synthesizer, least_distance = None, math.inf
    for agent in team:
        if agent is not proposer and (distance := abs(agent.overall_score - 0.5)) < least_distance:
            synthesizer, least_distance = agent, distance

    if proposer is not None:
        roles[proposer.name] = "proposer"
    if synthesizer is not None:
        roles[synthesizer.name] = "synthesizer"
    return roles
