"""Teams, and the plugins that score agents, seat them and give them roles."""

from typing import TYPE_CHECKING

from draftpick.plugin_api.protocols import RoleAssignerProtocol as RoleAssignerProtocol
from draftpick.plugin_api.protocols import ScorerProtocol as ScorerProtocol
from draftpick.plugin_api.protocols import TableScorerProtocol as TableScorerProtocol
from draftpick.plugin_api.protocols import TeamSelectorProtocol as TeamSelectorProtocol
from draftpick.plugin_api.types import CalibrationTracker as CalibrationTracker
from draftpick.plugin_api.types import EloSystem as EloSystem
from draftpick.plugin_api.types import PerformanceMonitor as PerformanceMonitor
from draftpick.plugin_api.types import PersonaManager as PersonaManager
from draftpick.plugin_api.types import ProbeFilter as ProbeFilter
from draftpick.plugin_api.types import SelectionContext as SelectionContext
from draftpick.plugin_api.types import TaskRequirements as TaskRequirements
from draftpick.plugin_api.types import TeamComposition as TeamComposition
from draftpick.plugin_host.registry import SelectionPluginRegistry as SelectionPluginRegistry
from draftpick.plugin_host.registry import get_selection_registry as get_selection_registry
from draftpick.plugin_host.registry import register_role_assigner as register_role_assigner
from draftpick.plugin_host.registry import register_scorer as register_scorer
from draftpick.plugin_host.registry import register_team_selector as register_team_selector
from draftpick.plugin_host.registry import reset_selection_registry as reset_selection_registry
from draftpick.plugin_host.roles import PHASE_ROLES as PHASE_ROLES
from draftpick.plugin_host.roles import DomainBasedRoleAssigner as DomainBasedRoleAssigner
from draftpick.plugin_host.roles import SimpleRoleAssigner as SimpleRoleAssigner
from draftpick.plugin_host.scorers import ELOWeightedScorer as ELOWeightedScorer
from draftpick.plugin_host.scorers import UCTScorer as UCTScorer
from draftpick.plugin_host.seating import DiverseTeamSelector as DiverseTeamSelector
from draftpick.plugin_host.seating import GreedyTeamSelector as GreedyTeamSelector
from draftpick.plugin_host.seating import RandomTeamSelector as RandomTeamSelector
from draftpick.profiles import AgentProfile as AgentProfile
from draftpick.teams.experiment import PipelineExperiment as PipelineExperiment
from draftpick.teams.pipeline import Pipeline as Pipeline

if not TYPE_CHECKING:  # For `help`. A type checker goes by the imports, and can't read a computed list.
    __all__ = [name for name in dir() if not name.startswith("_") and name != "TYPE_CHECKING"]
