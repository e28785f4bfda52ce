"""What a plugin is told besides the task, and the shapes of the systems that users can plug in."""

from collections.abc import Iterable, Mapping, MutableMapping
from dataclasses import dataclass, field
from random import Random
from typing import Any, Protocol

from draftpick.profiles import AgentProfile


class Rating(Protocol):
    @property
    def elo(self) -> float: ...
    @property
    def domain_elos(self) -> Mapping[str, float]: ...


class EloSystem(Protocol):
    """If it also has `record_match(team_id, participants, scores, domain)`, it is told of each result."""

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
    """A pipeline fills in what is left out. Every field can be assigned at any time.

    A system that doesn't know an agent returns None or raises a LookupError.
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
