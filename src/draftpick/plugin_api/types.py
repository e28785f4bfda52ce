"""A task's requirements, its team and their results, and the context that plugins get with the task."""

from collections.abc import Iterable, Mapping, MutableMapping
from dataclasses import dataclass, field, fields
from random import Random
from typing import Annotated, Any, Protocol

import msgspec
from msgspec import Meta

from draftpick._base import checks
from draftpick._core.engine import Pick, picks_of_team
from draftpick.errors import InvalidValue
from draftpick.limits import MAX_TEXT_LENGTH
from draftpick.profiles import AgentProfile, Name, Share

Size = Annotated[int, Meta(ge=1)]
ByMember = Mapping[str, float | None]
Results = Mapping[str, float | str | None]  # text is a kind of error


@dataclass
class TaskRequirements:
    """A task that needs a team. Results are recorded under the task type `primary_domain`.

    A `quality_priority` over 0.5 favours a good record over speed and cost. `diversity_preference` is the
    chance that a seat past `min_agents` goes for variety. `Pipeline.select` checks the values.
    """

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
        """Return the team as a dict that is ready for JSON."""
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


class Rating(Protocol):
    @property
    def elo(self) -> float: ...
    @property
    def domain_elos(self) -> Mapping[str, float]: ...


class EloSystem(Protocol):
    """Agents' ratings. Its `record_match(team_id, participants, scores, domain)`, if any, hears results."""

    def get_rating(self, name: str, /) -> Rating | None: ...


class CalibrationSummary(Protocol):
    @property
    def total_predictions(self) -> int: ...
    @property
    def ece(self) -> float: ...
    @property
    def is_overconfident(self) -> bool: ...


class CalibrationTracker(Protocol):
    def get_calibration_summary(self, name: str, /) -> CalibrationSummary | None: ...


class ProbeProfile(Protocol):
    @property
    def total_probes(self) -> int: ...
    @property
    def probe_score(self) -> float: ...
    def has_critical_issues(self) -> bool: ...


class ProbeFilter(Protocol):
    def get_agent_profile(self, name: str, /) -> ProbeProfile | None: ...


class Persona(Protocol):
    @property
    def expertise(self) -> Mapping[str, float]: ...
    @property
    def traits(self) -> Iterable[str]: ...


class PersonaManager(Protocol):
    def get_persona(self, name: str, /) -> Persona | None: ...


class PerformanceMonitor(Protocol):
    def get_performance_insights(self) -> dict[str, Any]: ...


@dataclass
class SelectionContext:
    """What plugins are told besides the task. A pipeline fills in what is left out.

    Any field can be assigned at any time. A system that doesn't know an agent gives None or a LookupError.
    """

    agent_pool: MutableMapping[str, AgentProfile] = field(default_factory=dict)
    bench: list[str] = field(default_factory=list)
    elo_system: EloSystem | None = None
    calibration_tracker: CalibrationTracker | None = None
    probe_filter: ProbeFilter | None = None
    persona_manager: PersonaManager | None = None
    performance_monitor: PerformanceMonitor | None = None
    performance_insights: dict[str, Any] = field(default_factory=dict)
    selection_history: list[dict[str, Any]] = field(default_factory=list)
    config: dict[str, Any] = field(default_factory=dict)
    selector: Any = None  # the Selector, which lies in a higher layer
    random: Random = field(default_factory=Random, repr=False, compare=False)  # follows the selector's seed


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


def id_and_picks(team: TeamComposition | str) -> tuple[str, list[Pick]]:
    if isinstance(team, TeamComposition):
        return team.team_id, team.picks or picks_of_team(team.team_id)
    if not isinstance(team, str):
        raise InvalidValue(f"expected a team or its team_id, not {checks.shown(team)}")
    return team.strip(), picks_of_team(team.strip())
