"""The built-in role assigners."""

from collections.abc import Mapping
from typing import ClassVar

from draftpick._core.teams import roles_by_expertise
from draftpick.plugin_api.types import SelectionContext, TaskRequirements
from draftpick.profiles import AgentProfile

Roles = Mapping[str, str]
PhaseRoles = Mapping[str, Roles]

EVERYONE_ELSE = "*"
NO_ROLE = "participant"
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


def _split(roles: Roles) -> tuple[dict[str, str], str]:
    """Return a phase's roles as a pair: those of the named, and that of everyone else."""
    named = dict(roles)
    return named, named.pop(EVERYONE_ELSE, NO_ROLE)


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
    """The default role assigner. `phase_roles`, here or in the context's `config`, replaces PHASE_ROLES.

    In any of these, a phase has a mapping with "*" for everyone else, or a pair of a mapping and that role.
    """

    name = "domain-based"
    description = "Roles by expertise and traits, or by the phase of the work"
    # As pairs, which a subclass written for aragora unpacks.
    PHASE_ROLES: ClassVar = {phase: _split(roles) for phase, roles in PHASE_ROLES.items()}
    phase_roles: PhaseRoles | None = None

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
            tables = (context.config or {}).get("phase_roles", self.phase_roles)
            roles: Roles | tuple[Roles, str]
            roles = (self.PHASE_ROLES if tables is None else tables).get(phase, {})
            named, other = _split(roles) if isinstance(roles, Mapping) else roles
            return {agent.name: _role_in_phase(agent, named, other) for agent in team}
        return roles_by_expertise(team, requirements.primary_domain)


def _role_in_phase(agent: AgentProfile, table: Roles, other: str) -> str:
    if agent.agent_type in table:
        return table[agent.agent_type]
    name = agent.name.casefold()
    for part, role in table.items():
        if part.casefold() in name:
            return role
    return other
