"""Teams, and the plugins that score agents, seat them and give them roles."""

from draftpick.plugin_api.context import (
    CalibrationTracker,
    EloSystem,
    PerformanceMonitor,
    PersonaManager,
    ProbeFilter,
    SelectionContext,
)
from draftpick.plugin_api.protocols import (
    RoleAssignerProtocol,
    ScorerProtocol,
    TableScorerProtocol,
    TeamSelectorProtocol,
)
from draftpick.plugin_api.types import TaskRequirements, TeamComposition
from draftpick.plugin_host.registry import (
    SelectionPluginRegistry,
    get_selection_registry,
    register_role_assigner,
    register_scorer,
    register_team_selector,
    reset_selection_registry,
)
from draftpick.plugin_host.roles import PHASE_ROLES, DomainBasedRoleAssigner, SimpleRoleAssigner
from draftpick.plugin_host.scorers import ELOWeightedScorer, UCTScorer
from draftpick.plugin_host.seating import DiverseTeamSelector, GreedyTeamSelector, RandomTeamSelector
from draftpick.profiles import AgentProfile
from draftpick.teams.experiment import PipelineExperiment
from draftpick.teams.pipeline import Pipeline

__all__ = [
    "PHASE_ROLES",
    "AgentProfile",
    "CalibrationTracker",
    "DiverseTeamSelector",
    "DomainBasedRoleAssigner",
    "ELOWeightedScorer",
    "EloSystem",
    "GreedyTeamSelector",
    "PerformanceMonitor",
    "PersonaManager",
    "Pipeline",
    "PipelineExperiment",
    "ProbeFilter",
    "RandomTeamSelector",
    "RoleAssignerProtocol",
    "ScorerProtocol",
    "SelectionContext",
    "SelectionPluginRegistry",
    "SimpleRoleAssigner",
    "TableScorerProtocol",
    "TaskRequirements",
    "TeamComposition",
    "TeamSelectorProtocol",
    "UCTScorer",
    "get_selection_registry",
    "register_role_assigner",
    "register_scorer",
    "register_team_selector",
    "reset_selection_registry",
]
