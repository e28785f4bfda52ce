"""`replay`: every strategy on the same tasks, run after run."""

from collections.abc import Callable, Iterable, Mapping

from draftpick._base import checks
from draftpick._core.engine import STRATEGIES
from draftpick.config import Config
from draftpick.config.strategy import warn_of_ignored
from draftpick.errors import InvalidValue
from draftpick.replay.play import Game, PlayerFactory, Rules, selectors
from draftpick.replay.results import Replay
from draftpick.replay.scenario import simulated_outcomes
from draftpick.replay.sources import load, require_costs
from draftpick.replay.tally import actual, baselines, checkpoints, figures, luck
from draftpick.replay.world import World

DEFAULT_STRATEGIES = tuple(name for name in STRATEGIES if name != "contextual")


def replay(
    outcomes: object = None,
    *,
    strategies: Iterable[str] | Mapping[str, str | PlayerFactory] = DEFAULT_STRATEGIES,
    tasks: int = 5_000,
    runs: int = 20,
    in_flight: int = 1,
    unanswered: float = 0.0,
    escalate: bool = False,
    seed: int = 0,
    config: Config | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Replay:
    """Compare strategies on recorded outcomes. Each sees only the results of the agents that it picks.

    Args:
        outcomes: An Arrow-compatible table, a file's path, a store's folder or URL, or None for a
            simulated scenario. Rows with a kind of error say nothing of skill, and are not replayed.
        strategies: Names, or a mapping from a label to a name or to a `PlayerFactory`. The default
            ones include `contextual` if the outcomes have a `description`.
        tasks: The tasks in each run. They are drawn with replacement, and come a second apart; with a
            `daily_budget`, they are spread over one day.
        runs: The runs of each strategy, each from no history.
        in_flight: The most picks that are open at a time.
        unanswered: The share of results that the strategy is never told, from 0 to 1.
        escalate: Whether a failed task is offered to another agent. This takes every failure to be noticed.
        seed: The same seed, table and NumPy version give the same result.
        config: The settings of the strategies that are given by name. For a store, the default is its own.
        progress: Called with the tasks done so far, and their total.

    Returns:
        The figures of each strategy and the baselines. `result["uct"].gain` is in points of success.

    Raises:
        InvalidValue: An argument or an outcome is wrong, there are no outcomes, or a budget has no costs.
        PluginError: A strategy picked an agent that is no candidate.
        StoreError: A store is missing or can't be read.
    """
    rules = Rules.checked(tasks, runs, in_flight, unanswered, seed)
    config, answers, errors, later = load(simulated_outcomes() if outcomes is None else outcomes, config)
    world = World(answers, later)
    if strategies is DEFAULT_STRATEGIES and world.descriptions:
        strategies = STRATEGIES
    players = _players(strategies, config)
    if config.is_paced:
        require_costs(answers, "a budget or relative_success")
    game = Game(world, rules, config, progress, len(players))
    results = [figures(label, world, game.runs(make, escalate)) for label, make in players.items()]
    *agents, random_agent = baselines(world)
    best_agent = max(agents, key=lambda agent: agent.success_rate)
    return Replay(
        simulated=outcomes is None,
        agents=len(world.agents),
        task_types=len(world.task_types),
        **rules._asdict(),
        escalate=escalate,
        errors=errors.num_rows,
        later_attempts=later.num_rows,
        strategies=tuple(results),
        actual=actual(world, errors),
        random_agent=random_agent,
        best_agent=best_agent,
        best_agent_task_types=sum(best_agent.name in agents for agents in world.candidates()),
        luck=luck(world),
        checkpoints=tuple(checkpoints(rules.tasks).tolist()),
    )


def _players(
    strategies: Iterable[str] | Mapping[str, str | PlayerFactory], config: Config
) -> dict[str, PlayerFactory]:
    if not isinstance(strategies, Mapping):
        names = [strategies] if isinstance(strategies, str) else checks.listed(strategies, "strategies")
        strategies = {name: name for name in names}
    if not strategies:
        raise InvalidValue("give at least one strategy")
    players: dict[str, PlayerFactory] = {}
    for label, strategy in strategies.items():
        if not isinstance(label, str):
            raise InvalidValue(f"{label!r} is no strategy's name; give your own as {{label: factory}}")
        if isinstance(strategy, str):
            players[label] = selectors(strategy, config)
        elif callable(strategy):
            players[label] = strategy
        else:
            raise InvalidValue(
                f"strategy {label!r} must be a name or a factory, not {checks.shown(strategy)}"
            )
    warn_of_ignored(config, [each for each in strategies.values() if isinstance(each, str)])
    return players
