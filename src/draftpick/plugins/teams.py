"""What a task asks for, and the team that it gets."""

from dataclasses import dataclass, field, fields
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from draftpick._core.engine import Pick
from draftpick.errors import InvalidValue
from draftpick.limits import MAX_TEXT_LENGTH
from draftpick.profiles import AgentProfile, Name, Share

Size = Annotated[int, Meta(ge=1)]


@dataclass
class TaskRequirements:
    """A task that needs a team. Results are recorded under the task type `primary_domain`."""

    task_id: str
    description: Annotated[str, Meta(max_length=MAX_TEXT_LENGTH)]
    primary_domain: Name
    secondary_domains: list[str] = field(default_factory=list)
    required_traits: list[str] = field(default_factory=list)
    min_agents: Size = 2
    max_agents: Size = 5
    quality_priority: Share = 0.5
    diversity_preference: Share = 0.5


@dataclass
class TeamComposition:
    """A team. `team_id` is all that another process on the same store needs to record its results."""

    team_id: str
    task_id: str
    agents: list[AgentProfile]
    roles: dict[str, str]
    expected_quality: float
    expected_cost: float
    diversity_score: float
    rationale: str
    picks: list[Pick] = field(default_factory=list, repr=False)  # each member's, with its score and reason

    def to_dict(self) -> dict[str, Any]:
        """Ready for JSON."""
        return {
            "team_id": self.team_id,
            "task_id": self.task_id,
            "agents": [agent.name for agent in self.agents],
            "roles": dict(self.roles),
            "scores": {pick.agent: pick.score for pick in self.picks},
            "reasons": {pick.agent: pick.reason for pick in self.picks},
            "expected_quality": self.expected_quality,
            "expected_cost": self.expected_cost,
            "diversity_score": self.diversity_score,
            "rationale": self.rationale,
        }


# msgspec lets an instance of the wanted class through unchecked, so the check converts to a twin.
_Twin = msgspec.defstruct("Requirements", [(each.name, each.type) for each in fields(TaskRequirements)])


def check_requirements(requirements: TaskRequirements) -> None:
    try:
        msgspec.convert(requirements, _Twin, from_attributes=True)
    except msgspec.ValidationError as error:
        raise InvalidValue(f"the task's requirements are wrong: {error}") from None
    if isinstance(requirements, dict):
        raise InvalidValue("the task's requirements must be a TaskRequirements, not a dict")
    if requirements.min_agents > requirements.max_agents:
        raise InvalidValue(
            f"min_agents ({requirements.min_agents}) is over max_agents ({requirements.max_agents})"
        )
