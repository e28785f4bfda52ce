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
    errors: int  # the rows with a kind of error, which only `actual` counts
    strategies: tuple[StrategyResult, ...]
    actual: Baseline | None  # what really happened; None if a task has several rows, as in a benchmark
    random_agent: Baseline  # exact, from the whole table
    best_agent: Baseline  # the best single agent in hindsight, likewise
    best_agent_task_types: int  # those that it has outcomes for; a random agent takes the others
    checkpoints: tuple[int, ...] = field(repr=False)  # tasks done

    def __getitem__(self, name: str) -> StrategyResult:
        return {strategy.name: strategy for strategy in self.strategies}[name]

    def to_dict(self) -> dict[str, Any]:
        """Return the result as `draftpick replay --json` prints it."""
        return asdict(self)
