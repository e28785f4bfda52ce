"""`Config`: every setting, its default and its range."""

import dataclasses
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self

from draftpick.config.built_in import BUILT_IN_TASK_TYPES, GENERAL
from draftpick.config.checks import Checked, Must
from draftpick.config.document import flatten, nest
from draftpick.config.entries import Name, Rule, TaskType
from draftpick.errors import ConfigError, did_you_mean
from draftpick.limits import MAX_OPEN_PICKS, MAX_RETENTION_DAYS, MAX_TASK_TYPES, MAX_WEIGHT
from draftpick.lookalike_urls import resembles_url
from draftpick.text import shown

FORMULA = "Q(agent,task_type) + c * sqrt(ln(N_total) / N_agent)"
EVERYONE = "all"  # in a list of agents


def _whole(least: int, most: int) -> Must:
    return Must(f"a whole number from {least} to {most:,}", ge=least, le=most)


Version = Annotated[str, Must("1.x.y, such as '1.0.0'", pattern=r"\A1\.\d+\.\d+\Z")]
Text = Annotated[str, Must("text")]
Switch = Annotated[bool, Must("true or false")]
Share = Annotated[float, Must("a number from 0 to 1", ge=0, le=1)]
Factor = Annotated[float, Must("a number above 0 and at most 1", gt=0, le=1)]
Weight = Annotated[float, Must(f"a number from 0 to {MAX_WEIGHT:g}", ge=0, le=MAX_WEIGHT)]
Seconds = Annotated[float, Must("a finite number above 0", gt=0, le=sys.float_info.max)]
Attempts = Annotated[int, _whole(0, 1_000_000_000)]
Days = Annotated[int, _whole(0, MAX_RETENTION_DAYS)]
Capacity = Annotated[int, _whole(1, MAX_OPEN_PICKS)]
Location = Annotated[str, Must("a name or a path", pattern=r"\A[^\0]+\Z")]
Method = Annotated[Literal["keyword_matching", "embedding_similarity", "rule_based"], Must()]
Metric = Annotated[
    Literal[
        "agent_name",
        "task_type",
        "attempts",
        "successes",
        "failures",
        "success_rate",
        "average_completion_time",
        "average_quality_score",
        "average_cost",
        "last_updated",
    ],
    Must(),
]


class _LeftOut(int):
    """A default that can be told from the same number given by the user."""


_DEFAULT_RETENTION = _LeftOut(90)


@dataclass(frozen=True, kw_only=True)
class Config(Checked):
    """Flat, checked and immutable settings. A bad value or an unknown key is a ConfigError."""

    version: Version = "1.0.0"
    enabled: Switch = True
    exploration_constant: Weight = 1.414
    minimum_attempts: Attempts = 3
    neutral_prior: Share = 0.5
    decay_factor: Factor = 0.95
    formula: Text = FORMULA
    pick_timeout: Seconds = 3600.0
    quality_weight: Share = 0.0
    time_weight: Weight = 0.0
    cost_weight: Weight = 0.0
    drift_detection: Switch | None = None
    max_in_flight: Capacity | Mapping[Name, Capacity] | None = None
    storage_path: Location = ".aiwg/agent-selection/performance-stats.json"
    metrics: Sequence[Metric] = (
        "attempts",
        "successes",
        "failures",
        "average_completion_time",
        "average_quality_score",
    )
    retention_days: Days = _DEFAULT_RETENTION
    selection_log: Switch = True
    log_task_text: Switch = False
    classification_method: Method = "keyword_matching"
    task_types: Sequence[TaskType] = BUILT_IN_TASK_TYPES
    rules: Sequence[Rule] = ()
    embedding_model: Location = "Xenova/all-MiniLM-L6-v2"
    embedding_threshold: Share = 0.22
    embedding_cache: Location | None = None
    # A field, so that `dataclasses.replace` carries it over.
    _retention_left_out: Switch = field(default=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if isinstance(self.task_types, Sequence) and len(self.task_types) > MAX_TASK_TYPES:
            raise ConfigError(f"task_types has more than the limit of {MAX_TASK_TYPES:,} entries")
        self._refuse_urls()
        super().__post_init__()
        if self.retention_days is _DEFAULT_RETENTION:
            object.__setattr__(self, "retention_days", int(_DEFAULT_RETENTION))
            object.__setattr__(self, "_retention_left_out", True)
        if "".join(self.formula.split()) != FORMULA.replace(" ", ""):
            raise ConfigError(f"formula must be {FORMULA!r}, not {shown(self.formula)}")
        self._check_task_types()

    def _refuse_urls(self) -> None:
        for key in ("storage_path", "embedding_cache"):
            if (path := getattr(self, key)) is not getattr(Config, key) and resembles_url(str(path)):
                raise ConfigError(f"{key} must be a path, but looks like a URL")

    def _check_task_types(self) -> None:
        places: dict[str, int] = {}
        for index, task_type in enumerate(self.task_types):
            if (first := places.setdefault(task_type.type, index)) != index:
                raise ConfigError(f"task_types[{index}] repeats {task_type.type!r} from task_types[{first}]")
        for index, rule in enumerate(self.rules):
            if rule.type not in places and rule.type != GENERAL:
                hint = did_you_mean(rule.type, [*places, GENERAL])
                raise ConfigError(f"rules[{index}] is for {rule.type!r}, which is not a task type{hint}")

    @property
    def has_built_in_types(self) -> bool:
        """Whether the lists of agents are ours, which never shut out an agent that the user supplied."""
        return self.task_types is BUILT_IN_TASK_TYPES

    @property
    def listed_agents(self) -> tuple[str, ...]:
        """The agents that the task types name, in order: the pool of a selector that was given none."""
        names = (
            name for entry in self.task_types for name in (*entry.preferred_agents, *entry.capable_agents)
        )
        return tuple(name for name in dict.fromkeys(names) if name != EVERYONE)

    @property
    def has_default_retention(self) -> bool:
        """Whether `retention_days` was left out, so that a store may keep its own."""
        return self._retention_left_out and self.retention_days == _DEFAULT_RETENTION

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Reads a .yaml, .yml, .json or .toml file in the schema's nested shape."""
        from draftpick.config.files import read_document

        try:
            return cls.from_dict(read_document(path))
        except ConfigError as error:
            raise ConfigError(f"{os.fspath(path)}: {error}") from None

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        """Takes the schema's nested shape. What is left out, or None, keeps its default."""
        return cls(**flatten(document))

    def to_dict(self) -> dict[str, Any]:
        """The nested shape that `from_dict` takes.

        `task_types` and `retention_days` appear only if they were given, since giving them has a meaning.
        """
        settings = dict(vars(self))
        if self.has_built_in_types:
            del settings["task_types"]
        if self.has_default_retention:
            del settings["retention_days"]
        return nest(settings)

    def replace(self, **changes: Any) -> Self:
        """A checked copy with these settings changed."""
        if "retention_days" in changes:
            changes["_retention_left_out"] = False
        return dataclasses.replace(self, **changes)
