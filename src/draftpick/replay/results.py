"""What a replay found."""

from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Baseline:
    """How a way of choosing does on each task, on average. A mean is over the known values, or None."""

    name: str
    success_rate: float
    rework_rate: float  # the share of first attempts that fail
    gain: float  # points of success over an agent drawn at random
    mean_duration: float | None
    mean_quality: float | None
    mean_cost: float | None


@dataclass(frozen=True, kw_only=True)
class StrategyResult(Baseline):
    """A strategy's figures over all runs. The curves have a value for each of `Replay.checkpoints`."""

    gain_interval: tuple[float, float]  # 95%
    mean_attempts: float  # for a task that was not refused
    assumed_rate: float  # the share of later attempts with no row of the task that was failed
    refused_rate: float  # the share of tasks that `daily_budget` refused; they count as failures
    run_gains: tuple[float, ...] = field(repr=False)
    success_curve: tuple[float, ...] = field(repr=False)  # the success rate since the checkpoint before
    gain_curve: tuple[float, ...] = field(repr=False)  # the gain since the first task


@dataclass(frozen=True, kw_only=True)
class Replay:
    """The result of `replay`. `result["uct"]` is that strategy's figures."""

    simulated: bool
    agents: int
    task_types: int
    tasks: int
    runs: int
    in_flight: int
    unanswered: float
    seed: int
    escalate: bool
    errors: int  # the rows with a kind of error, which only `actual` counts
    later_attempts: int  # the rows whose `attempt` is above 1, which are not replayed as tasks
    strategies: tuple[StrategyResult, ...]
    actual: Baseline | None  # what really happened; None if a task has several rows, as in a benchmark
    random_agent: Baseline  # exact, from the whole table
    best_agent: Baseline  # the best single agent in hindsight, likewise
    best_agent_task_types: int  # those that it has outcomes for; a random agent takes the others
    luck: float  # the gain that the best pick for each task type would show, if all agents were alike
    checkpoints: tuple[int, ...] = field(repr=False)  # tasks done

    def __getitem__(self, name: str) -> StrategyResult:
        return {strategy.name: strategy for strategy in self.strategies}[name]

    def to_dict(self) -> dict[str, Any]:
        """Return the result as `draftpick replay --json` prints it."""
        return asdict(self)


@dataclass(frozen=True, kw_only=True)
class BudgetResult:
    """What one `budget_per_task` bought."""

    budget: float
    one_attempt: StrategyResult
    escalated: StrategyResult | None  # None if no outcome shows a second attempt, or `max_escalations` is 0


@dataclass(frozen=True, kw_only=True)
class Frontier:
    """The result of `frontier`: success against cost."""

    simulated: bool
    strategy: str
    tasks: int
    runs: int
    seed: int
    agents: tuple[Baseline, ...]  # each alone, exactly; the cheapest first
    partial_agents: tuple[str, ...]  # those that lack some task types, which a random agent takes
    best_agent: Baseline
    budgets: tuple[BudgetResult, ...]
    estimated_costs: int  # the rows with no cost, which were given their agent's mean

    def to_dict(self) -> dict[str, Any]:
        """Return the result as `draftpick replay --frontier --json` prints it."""
        return asdict(self)
