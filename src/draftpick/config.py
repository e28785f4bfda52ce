"""The settings of a selector, with the schema's names and defaults."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

FORMULA = "Q(agent,task_type) + c * sqrt(ln(N_total) / N_agent)"
GENERAL = "general"


@dataclass(frozen=True)
class TaskType:
    """A kind of task: the words that signal it, and the agents that may take it."""

    type: str
    keywords: Sequence[str] = ()
    preferred_agents: Sequence[str] = ()
    capable_agents: Sequence[str] = ()


BUILT_IN_TASK_TYPES = (
    TaskType("security", (), ("security-auditor", "architect"), ("test-engineer", "code-reviewer")),
    TaskType("testing", (), ("test-engineer",), ("software-implementer", "security-auditor")),
    TaskType("architecture", (), ("architect", "api-designer"), ("requirements-analyst",)),
    TaskType("implementation", (), ("software-implementer",), ("test-engineer", "architect")),
    TaskType("requirements", (), ("requirements-analyst",), ("product-manager", "architect")),
    TaskType("deployment", (), ("devops-engineer",), ("software-implementer",)),
    TaskType("documentation", (), ("technical-writer",), ("software-implementer", "architect")),
    TaskType(GENERAL, (), ("software-implementer",), ("all",)),
)


@dataclass(frozen=True, kw_only=True)
class Config:
    """Flat, checked and immutable settings."""

    version: str = "1.0.0"
    enabled: bool = True
    exploration_constant: float = 1.414
    minimum_attempts: int = 3
    neutral_prior: float = 0.5
    decay_factor: float = 0.95
    formula: str = FORMULA
    pick_timeout: float = 3600.0
    quality_weight: float = 0.0
    time_weight: float = 0.0
    cost_weight: float = 0.0
    drift_detection: bool | None = None
    max_in_flight: int | Mapping[str, int] | None = None
    storage_path: str = ".aiwg/agent-selection/performance-stats.json"
    metrics: Sequence[str] = (
        "attempts",
        "successes",
        "failures",
        "average_completion_time",
        "average_quality_score",
    )
    retention_days: int = 90
    selection_log: bool = True
    classification_method: str = "keyword_matching"
    task_types: Sequence[TaskType] = BUILT_IN_TASK_TYPES

    @property
    def has_built_in_types(self) -> bool:
        """Whether the lists of agents are ours, which never shut out an agent that the user supplied."""
        return self.task_types is BUILT_IN_TASK_TYPES
