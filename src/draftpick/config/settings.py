"""`Config`: the one definition of each setting, with its range, section, default and help."""

import os
import sys
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from draftpick._base.text import shown
from draftpick.config.built_in import BUILT_IN_TASK_TYPES, GENERAL
from draftpick.config.checks import Checked, Must, refuse_unknown
from draftpick.config.document import SETTINGS, TOP, flatten, nest, setting
from draftpick.config.entries import Name, Rule, TaskType
from draftpick.errors import ConfigError, InvalidValue, did_you_mean
from draftpick.limits import (
    MAX_ESCALATIONS,
    MAX_HISTORY_ROWS,
    MAX_MEASURE,
    MAX_OPEN_PICKS,
    MAX_RETENTION_DAYS,
    MAX_TASK_TYPES,
    MAX_WEIGHT,
)

FORMULA = "Q(agent,task_type) + c * sqrt(ln(N_total) / N_agent)"
EVERYONE = "all"  # in a list of agents
UCT, MONEY, TRACKING, CLASSIFYING = "uct_config", "money", "performance_tracking", "task_classification"


def _whole(least: int, most: int) -> Must:
    return Must(f"a whole number from {least} to {most:,}", ge=least, le=most)


Version = Annotated[str, Must("1.x.y, such as '1.0.0'", pattern=r"\A1\.\d+\.\d+\Z")]
Text = Annotated[str, Must("text")]
Switch = Annotated[bool, Must("true or false")]
Share = Annotated[float, Must("a number from 0 to 1", ge=0, le=1)]
Factor = Annotated[float, Must("a number above 0 and at most 1", gt=0, le=1)]
Weight = Annotated[float, Must(f"a number from 0 to {MAX_WEIGHT:g}", ge=0, le=MAX_WEIGHT)]
Seconds = Annotated[float, Must("a finite number above 0", gt=0, le=sys.float_info.max)]
Money = Annotated[float, Must(f"a number from 1e-15 to {MAX_MEASURE:g}", ge=1e-15, le=MAX_MEASURE)]
Escalations = Annotated[int, _whole(0, MAX_ESCALATIONS)]
Attempts = Annotated[int, _whole(0, 1_000_000_000)]
Days = Annotated[int, _whole(0, MAX_RETENTION_DAYS)]
Rows = Annotated[int, _whole(0, MAX_HISTORY_ROWS)]
Capacity = Annotated[int, _whole(1, MAX_OPEN_PICKS)]
Location = Annotated[str, Must("a name or a path", pattern=r"\A[^\0]+\Z")]
LocalPath = Annotated[str, Must("a name or a path", refuses_urls=True, pattern=r"\A[^\0]+\Z")]
Method = Literal["keyword_matching", "embedding_similarity", "rule_based"]
Metric = Literal[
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
]


# Giving one of these has a meaning, even with the default's value.
_MARKED = ("exploration_constant", "minimum_attempts", "retention_days")
_DEFAULT_STATISTICS = ".aiwg/agent-selection/performance-stats.json"


class Config(Checked, kw_only=True):
    """The settings of a selector: flat, checked and immutable.

    Args:
        {settings}

    Raises:
        ConfigError: A key is unknown, or a value is of the wrong type or out of range.

    Example:
        >>> Config(retention_days=30).replace(minimum_attempts=1).retention_days
        30
    """

    version: Version = setting(TOP, "1.0.0", "The version of this file's format: 1.x.y.")
    strategy: Name | None = setting(
        TOP,
        None,
        "adaptive, contextual, uct, round-robin, fixed, random, or a registered name. Left out, adaptive.",
        "adaptive",
        also_in=UCT,
    )
    enabled: Switch = setting(UCT, True, "If false, the first preferred agent is always picked.")
    exploration_constant: Weight = setting(
        UCT,
        1.414,
        "Higher tries the less-used agents more often. Giving it makes uct the default strategy.",
        "1.414",
    )
    minimum_attempts: Attempts = setting(
        UCT,
        3,
        "Tries for each agent in a task type before scores count. Giving it makes uct the default strategy.",
        "3",
    )
    neutral_prior: Share = setting(UCT, 0.5, "The success rate assumed for an agent with no outcomes.")
    decay_factor: Factor = setting(UCT, 0.95, "Multiplies an outcome's weight each day; 1 keeps it whole.")
    formula: Text = setting(UCT, FORMULA, "The formula of uct. Any other is refused.")
    pick_timeout: Seconds = setting(UCT, 3600.0, "Seconds after which an open pick counts as unanswered.")
    quality_weight: Share | None = setting(
        UCT, None, "How much of a success's worth is its quality. Left out, 1 for adaptive, else 0.", "0.5"
    )
    time_weight: Weight = setting(UCT, 0.0, "Score lost for each second of mean duration.")
    cost_weight: Weight = setting(UCT, 0.0, "Score lost for each unit of mean cost.")
    drift_detection: Switch | None = setting(
        UCT,
        None,
        "Watches for a change in an agent's results. On for adaptive and your own strategies.",
        "true",
    )
    circuit_breaker: Switch = setting(UCT, True, "Takes an agent out while it is down, and probes it.")
    max_in_flight: Capacity | Mapping[Name, Capacity] | None = setting(
        UCT, None, 'The most open picks for each agent; or by name, as in {architect: 1, "*": 4}.', "4"
    )
    budget_per_task: Money | None = setting(
        MONEY,
        None,
        "Gets the most success at this mean cost for a task, with all its attempts.",
        "0.004",
        also_in=UCT,
    )
    daily_budget: Money | None = setting(
        MONEY,
        None,
        "The most to spend in a UTC day, over all the processes on a store.",
        "20",
        also_in=UCT,
    )
    relative_success: Factor | None = setting(
        MONEY,
        None,
        "Spends the least that keeps this share of the best single agent's success.",
        "0.95",
        also_in=UCT,
    )
    max_escalations: Escalations = setting(
        MONEY, 2, "How many more agents may try a task after the first.", also_in=UCT
    )
    storage_path: LocalPath = setting(
        TRACKING, _DEFAULT_STATISTICS, "Moves the statistics file out of the store's folder.", "stats.json"
    )
    metrics: Sequence[Metric] = setting(
        TRACKING,
        ("attempts", "successes", "failures", "average_completion_time", "average_quality_score"),
        "The statistics file's optional fields. There are also success_rate, average_cost and last_updated.",
    )
    retention_days: Days = setting(
        TRACKING, 90, "Days to keep outcomes. Left out, an existing store's own holds.", "90"
    )
    history_limit: Rows | None = setting(
        TRACKING,
        None,
        "Outcomes to keep one by one, for history and amend. Left out, 2,000,000 in a folder, else 100,000.",
        "100000",
    )
    selection_log: Switch = setting(TRACKING, True, "Whether a store logs each pick and outcome.")
    log_task_text: Switch = setting(TRACKING, False, "Whether that log keeps 200 characters of each task.")
    classification_method: Method = setting(
        CLASSIFYING, "keyword_matching", "One of keyword_matching, rule_based and embedding_similarity."
    )
    task_types: Sequence[TaskType] = setting(
        CLASSIFYING,
        BUILT_IN_TASK_TYPES,
        "Your own task types replace the eight built-in ones. A type that lists no agents is open to all.",
        example="""
  - type: billing
    keywords: [invoice, refund, credit card]
    preferred_agents: [accountant]
    capable_agents: [generalist]
    examples: [A customer was charged twice]  # for embedding_similarity
  - type: testing
    keywords: [test, coverage]""",
    )
    rules: Sequence[Rule] = setting(
        CLASSIFYING,
        (),
        "For rule_based. The first rule whose conditions all hold wins; if none does, keywords decide.",
        example=r"""
  - {type: testing, glob: "tests/**"}
  - {type: testing, regex: 'QA-\d+'}
  - {type: testing, all: [login], any: [flaky, timeout], none: [production]}""",
    )
    embedding_model: Location = setting(
        CLASSIFYING, "Xenova/all-MiniLM-L6-v2", "A Hugging Face name or a folder. Needs the embeddings extra."
    )
    embedding_threshold: Share = setting(CLASSIFYING, 0.22, "A text less similar to every type is general.")
    embedding_cache: LocalPath | None = setting(
        CLASSIFYING, None, "Where the types' embeddings are kept. Left out, in the user's cache.", ".cache"
    )

    def _check(self) -> None:
        if isinstance(self.task_types, Sequence) and len(self.task_types) > MAX_TASK_TYPES:
            raise ConfigError(f"task_types has more than the limit of {MAX_TASK_TYPES:,} entries")
        super()._check()
        if "".join(self.formula.split()) != FORMULA.replace(" ", ""):
            raise ConfigError(f"formula must be {FORMULA!r}, not {shown(self.formula)}")
        self._check_task_types()
        self._check_money()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if (is_left_out := vars(self).pop("_retention_left_out", None)) is not None:  # 0.1.0 kept them all.
            defaults = {"exploration_constant": 1.414, "minimum_attempts": 3, "quality_weight": 0}
            for name, default in (defaults | ({"retention_days": 90} if is_left_out else {})).items():
                if state[name] == default:
                    del vars(self)[name]

    def _compared(self) -> tuple[object, ...]:
        return (*super()._compared(), *map(self.was_given, _MARKED))

    def _check_money(self) -> None:
        aims = [
            name for name in ("budget_per_task", "relative_success", "cost_weight") if getattr(self, name)
        ]
        if len(aims) > 1:
            raise ConfigError(f"{' and '.join(aims)} each say how to weigh cost against success; keep one")
        if self.budget_per_task and self.daily_budget and self.budget_per_task > self.daily_budget:
            raise ConfigError(f"budget_per_task is more than daily_budget, which is {self.daily_budget:g}")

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
    def is_paced(self) -> bool:
        """Whether there is a budget or a floor of success, which sets a price on cost."""
        return bool(self.budget_per_task or self.daily_budget or self.relative_success)

    @property
    def has_built_in_types(self) -> bool:
        """Whether `task_types` was left out."""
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
        return not self.was_given("retention_days")

    def was_given(self, name: str) -> bool:
        """Return whether a setting was given in a way that differs from leaving it out.

        `exploration_constant`, `minimum_attempts`, `retention_days` and `task_types` count even with the
        default's value. Any other setting counts if it has another value.

        Raises:
            ConfigError: There is no such setting.
        """
        refuse_unknown([name], SETTINGS)
        if name == "task_types":
            return not self.has_built_in_types
        return name in vars(self) and (name in _MARKED or getattr(self, name) != SETTINGS[name].default)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a configuration from a file, in which the settings stand in sections.

        Args:
            path: A UTF-8 file of at most 4,000,000 bytes, named .yaml, .yml, .json or .toml.

        Raises:
            ConfigError: The file can't be read or parsed, or a setting is bad. The message names the file.
        """
        from draftpick.config.files import read_document

        try:
            return cls.from_dict(read_document(path))
        except ConfigError as error:
            raise ConfigError(f"{os.fspath(path)}: {error}") from None

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        """Build a configuration from a dict with a file's nested shape.

        Args:
            document: Settings by section, as in `{"uct_config": {"decay_factor": 1}}`. What is left out,
                or None, keeps its default.

        Raises:
            ConfigError: A key is unknown or in the wrong section, or a value is bad.
        """
        return cls(**flatten(document))

    def to_dict(self) -> dict[str, Any]:
        """Return the nested shape that `from_dict` takes, in plain dicts and lists.

        `exploration_constant`, `minimum_attempts`, `retention_days` and `task_types` appear only if they
        were given, since giving them has a meaning.
        """
        return nest(self, [name for name in (*_MARKED, "task_types") if not self.was_given(name)])

    def without(self, *names: str) -> Self:
        """Return a copy in which these settings were left out.

        Raises:
            ConfigError: There is no such setting.
        """
        refuse_unknown(names, SETTINGS)
        return type(self)(**{name: value for name, value in vars(self).items() if name not in names})


if Config.__doc__:
    _NEW_LINE = "\n" + Config.__doc__.partition("{settings}")[0].rpartition("\n")[2]  # with its indent
    _ARGUMENTS = _NEW_LINE.join(f"{name}: {each.help}" for name, each in SETTINGS.items())
    Config.__doc__ = Config.__doc__.format(settings=_ARGUMENTS)

_DEFAULTS = Config()


def config_or_default(value: object) -> Config:
    """Check the `config` argument of a public call."""
    if value is None:
        return _DEFAULTS
    if not isinstance(value, Config):
        raise InvalidValue(f"config must be a Config, not {shown(value)}; see Config.load and from_dict")
    return value
