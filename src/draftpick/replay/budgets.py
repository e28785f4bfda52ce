"""`frontier`: the success that each budget would buy."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from draftpick._base import checks
from draftpick.config import Config
from draftpick.config.strategy import ignored_settings
from draftpick.errors import InvalidValue
from draftpick.replay.play import Game, Rules, selectors
from draftpick.replay.results import BudgetResult, Frontier, StrategyResult
from draftpick.replay.scenario import priced_outcomes
from draftpick.replay.sources import load, require_costs
from draftpick.replay.tally import baselines, figures
from draftpick.replay.world import World

MONEY_SETTINGS = ("budget_per_task", "daily_budget", "relative_success", "cost_weight")
_BUDGETS = 8


def frontier(
    outcomes: object = None,
    *,
    budgets: Iterable[float] | None = None,
    strategy: str = "adaptive",
    tasks: int = 5_000,
    runs: int = 20,
    in_flight: int = 1,
    unanswered: float = 0.0,
    seed: int = 0,
    config: Config | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Frontier:
    """Measure success against cost: for each agent alone, and at each budget with and without escalation.

    Escalation needs failures that can be noticed, and these figures take every failure to be noticed.
    It is left out unless a `task_id` has outcomes of several agents, or there are later attempts.

    Args:
        outcomes: As for `replay`. None gives simulated models with prices.
        budgets: Values of `budget_per_task`. By default, from the cheapest agent's cost to the best's.
        strategy: The name of one that follows a budget.
        config: As for `replay`. Its own budgets, `relative_success` and `cost_weight` are set aside.
        tasks, runs, in_flight, unanswered, seed, progress: As for `replay`.

    Raises:
        InvalidValue: No outcome has a cost, the strategy follows no budget, or as for `replay`.
        ConfigError: A budget is not a positive number.
    """
    rules = Rules.checked(tasks, runs, in_flight, unanswered, seed)
    config, answers, _, later = load(priced_outcomes() if outcomes is None else outcomes, config)
    require_costs(answers, "the frontier")
    config = config.without(*MONEY_SETTINGS)
    if not config.enabled or "budget_per_task" in ignored_settings(Config(budget_per_task=1), [strategy]):
        cause = f"the strategy {strategy}" if config.enabled else "a configuration with enabled: false"
        raise InvalidValue(f"{cause} follows no budget, so it has no frontier")
    priced = answers.filter(answers["cost"].is_valid())
    if unpriced := set(answers["agent"].unique().to_pylist()) - set(priced["agent"].unique().to_pylist()):
        warnings.warn(f"no cost is known for {', '.join(sorted(unpriced))}: left out", stacklevel=2)
    world = World(_with_costs(answers, priced), _with_costs(later, priced))
    agents = sorted(baselines(world)[:-1], key=lambda agent: agent.mean_cost or 0)
    best = max(agents, key=lambda agent: agent.success_rate)
    if budgets is None:
        budgets = _range([agent.mean_cost or 0 for agent in agents], best.mean_cost or 0)
    configs = [config.replace(budget_per_task=budget) for budget in checks.listed(budgets, "budgets")]
    if not configs:
        raise InvalidValue("give at least one budget")
    # First attempts at other tasks would flatter a retry, whose task is known to be a hard one.
    shows_retries = len(world.by_task.sizes) > len(world.type_of_task) or bool(world.later_rows)
    can_escalate = shows_retries and len(agents) > 1 and config.max_escalations > 0
    game = Game(world, rules, config, progress, len(configs) * (1 + can_escalate))

    def play(own: Config, escalate: bool) -> StrategyResult:
        return figures(strategy, world, game.runs(selectors(strategy, own), escalate))

    types_of = Counter(chain.from_iterable(world.candidates()))
    return Frontier(
        simulated=outcomes is None,
        strategy=strategy,
        tasks=rules.tasks,
        runs=rules.runs,
        seed=rules.seed,
        agents=tuple(agents),
        partial_agents=tuple(name for name, count in types_of.items() if count < len(world.task_types)),
        best_agent=best,
        budgets=tuple(
            BudgetResult(
                budget=own.budget_per_task or 0,
                one_attempt=play(own, False),
                escalated=play(own, True) if can_escalate else None,
            )
            for own in configs
        ),
        estimated_costs=len(world.success) - len(priced),
    )


def _with_costs(rows: pa.Table, priced: pa.Table) -> pa.Table:
    """Give a row with no cost its agent's mean in `priced`, and drop those of agents that have none."""
    means = priced.group_by("agent", use_threads=False).aggregate([("cost", "mean")])
    usual = means["cost_mean"].take(pc.index_in(rows["agent"], means["agent"].combine_chunks()))
    filled = rows.drop_columns("cost").append_column("cost", pc.coalesce(rows["cost"], usual))
    return filled.filter(usual.is_valid())


def _range(costs: list[float], best: float) -> list[float]:
    """Return round budgets from a little over the first of the sorted `costs` to the `best` agent's."""
    if not (paid := [cost for cost in costs if cost]):
        raise InvalidValue("every cost is 0, so no budget makes a difference")
    # Escalation can use more than the best agent costs, where that is also a cheap one.
    least, most = 1.25 * costs[0] or paid[0] / 10, max(best, 3 * costs[0] or paid[0])
    return sorted({float(f"{budget:.2g}") for budget in np.geomspace(least, most, _BUDGETS)})
