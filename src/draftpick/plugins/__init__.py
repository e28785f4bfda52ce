"""Teams, and the plugins that score agents, seat them and give them roles."""

from draftpick.plugins.context import (
    CalibrationTracker,
    EloSystem,
    PerformanceMonitor,
    PersonaManager,
    ProbeFilter,
    SelectionContext,
)
from draftpick.plugins.experiment import PipelineExperiment
from draftpick.plugins.pipeline import Pipeline
from draftpick.plugins.protocols import (
    RoleAssignerProtocol,
    ScorerProtocol,
    TableScorerProtocol,
    TeamSelectorProtocol,
)
from draftpick.plugins.registry import (
    SelectionPluginRegistry,
    get_selection_registry,
    register_role_assigner,
    register_scorer,
    register_team_selector,
    reset_selection_registry,
)
from draftpick.plugins.roles import PHASE_ROLES, DomainBasedRoleAssigner, SimpleRoleAssigner
from draftpick.plugins.scorers import ELOWeightedScorer, UCTScorer
from draftpick.plugins.team_selectors import DiverseTeamSelector, GreedyTeamSelector, RandomTeamSelector
from draftpick.plugins.teams import TaskRequirements, TeamComposition
from draftpick.profiles import AgentProfile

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
