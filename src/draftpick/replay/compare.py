"""`replay`: every strategy on the same tasks, run after run."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from draftpick._base import checks
from draftpick._core.engine import STRATEGIES
from draftpick.config import Config, config_or_default
from draftpick.config.strategy import ignored_settings, warn_of_ignored
from draftpick.errors import InvalidValue
from draftpick.files.cells import ERROR
from draftpick.files.lookalikes import warn_of_lookalikes
from draftpick.files.outcomes import checked_outcomes, read_outcomes
from draftpick.limits import MAX_REPLAY_IN_FLIGHT, MAX_REPLAY_RUNS, MAX_REPLAY_TASKS
from draftpick.replay.play import Draws, Game, PlayerFactory
from draftpick.replay.results import Replay
from draftpick.replay.scenario import simulated_outcomes
from draftpick.replay.tally import Tally, actual, baselines, checkpoints
from draftpick.replay.world import World
from draftpick.selector import Selector
from draftpick.store import exists, names_a_store
from draftpick.store.interface import missing
from draftpick.store.locations import Location
from draftpick.store.opening import store_at

DEFAULT_STRATEGIES: tuple[str, ...] = STRATEGIES
_READER = "uct"  # for a selector that makes no picks: it ranks every candidate, and warns of no setting


def replay(
    outcomes: object = None,
    *,
    strategies: Iterable[str] | Mapping[str, str | PlayerFactory] = DEFAULT_STRATEGIES,
    tasks: int = 5_000,
    runs: int = 20,
    in_flight: int = 1,
    unanswered: float = 0.0,
    seed: int = 0,
    config: Config | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Replay:
    """Compare strategies on recorded outcomes. Each sees only the results of the agents that it picks.

    Args:
        outcomes: An Arrow-compatible table, a file's path, a store's folder or URL, or None for a
            simulated scenario. Rows with a kind of error say nothing of skill, and are not replayed.
        strategies: Names, or a mapping from a label to a name or to a `PlayerFactory`.
        tasks: The tasks in each run. They are drawn with replacement, and come a second apart.
        runs: The runs of each strategy, each from no history.
        in_flight: The most picks that are open at a time.
        unanswered: The share of results that the strategy is never told, from 0 to 1.
        seed: The same seed, table and NumPy version give the same result.
        config: The settings of the strategies that are given by name. For a store, the default is its own.
        progress: Called with the picks made so far, and their total.

    Returns:
        The figures of each strategy and the baselines. `result["uct"].gain` is in points of success.

    Raises:
        InvalidValue: An argument or an outcome is wrong, or there are no outcomes.
        PluginError: A strategy picked an agent that is no candidate.
        StoreError: A store is missing or can't be read.
    """
    tasks = checks.count(tasks, "tasks", 1, MAX_REPLAY_TASKS)
    runs = checks.count(runs, "runs", 1, MAX_REPLAY_RUNS)
    in_flight = checks.count(in_flight, "in_flight", 1, MAX_REPLAY_IN_FLIGHT)
    seed = checks.count(seed, "seed", 0, 2**64 - 1)
    if isinstance(outcomes, str | os.PathLike) and names_a_store(outcomes):
        config, outcomes = _from_store(outcomes, config)
    unanswered, config = checks.measure(unanswered, "unanswered", 1), config_or_default(config)
    players = _players(strategies, config)
    if isinstance(outcomes, str | os.PathLike):
        table = read_outcomes(outcomes)
    else:
        table = checked_outcomes(simulated_outcomes() if outcomes is None else outcomes)
    answers, errors = _answers_and_errors(_usable_rows(table, config))
    world = World(answers)
    done = 0

    def advance(picks: int) -> None:
        nonlocal done
        done += picks
        if progress:
            progress(done, runs * tasks * len(players))

    game = Game(world, in_flight, config.pick_timeout, advance)
    tallies = {label: Tally(world, tasks) for label in players}
    for run in range(runs):
        draws = Draws(world, tasks, unanswered, seed, run)
        for label, make_player in players.items():
            tallies[label].add(draws.tasks, game.play(make_player, draws))

    random_agent, best_agent = baselines(world)
    return Replay(
        simulated=outcomes is None,
        agents=len(world.agents),
        task_types=len(world.task_types),
        tasks=tasks,
        runs=runs,
        in_flight=in_flight,
        unanswered=unanswered,
        seed=seed,
        errors=errors.num_rows,
        strategies=tuple(tally.result(label) for label, tally in tallies.items()),
        actual=actual(world, errors),
        random_agent=random_agent,
        best_agent=best_agent,
        best_agent_task_types=sum(best_agent.name in agents for agents in world.candidates()),
        checkpoints=tuple(checkpoints(tasks).tolist()),
    )


def _from_store(location: Location, config: Config | None) -> tuple[Config, pa.Table]:
    """Return a store's settings and its history."""
    if not exists(location):
        raise missing(store_at(location).name)
    with Selector.open(location, config=config, read_only=True, strategy=_READER) as selector:
        return selector.config, outcomes_of(selector, stacklevel=4)


def outcomes_of(selector: Selector, *, stacklevel: int = 2) -> pa.Table:
    """Return a selector's history for `replay`, and warn if that has only a part of its outcomes."""
    history = selector.history()
    known = pc.sum(selector.stats()["attempts"], min_count=0).as_py()  # too low, if errors were no attempts
    if 0 < len(history) < known:
        message = f"the history has only the last {len(history):,} of {known:,} outcomes"
        warnings.warn(message, stacklevel=stacklevel)
    return history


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
            own = config.without(*ignored_settings(config, [strategy]))  # Those may be meant for another.
            Selector(strategy=strategy, config=own)  # refuses an unknown name before any work is done
            players[label] = partial(Selector, strategy=strategy, config=own)
        elif callable(strategy):
            players[label] = strategy
        else:
            raise InvalidValue(
                f"strategy {label!r} must be a name or a factory, not {checks.shown(strategy)}"
            )
    warn_of_ignored(config, [each for each in strategies.values() if isinstance(each, str)])
    return players


def _answers_and_errors(outcomes: pa.Table) -> tuple[pa.Table, pa.Table]:
    """Split the rows that speak of skill from those with a kind of error."""
    if ERROR not in outcomes.column_names:
        return outcomes, outcomes.slice(0, 0)
    answers, errors = outcomes.filter(outcomes[ERROR].is_null()), outcomes.filter(outcomes[ERROR].is_valid())
    if not answers.num_rows:
        raise InvalidValue("every outcome is an error, which says nothing of skill: there is none to replay")
    for name in ("agent", "task_type"):
        if left_out := sorted(
            set(errors[name].unique().to_pylist()) - set(answers[name].unique().to_pylist())
        ):
            warnings.warn(f"there are only errors for {', '.join(left_out)}: left out", stacklevel=3)
    return answers, errors


def _usable_rows(outcomes: pa.Table, config: Config) -> pa.Table:
    """Return the rows whose agent the configuration lets take their task type."""
    if not outcomes.num_rows:
        raise InvalidValue("there are no outcomes to replay")
    warn_of_lookalikes(outcomes, (), config, stacklevel=3)
    if config.has_built_in_types:
        return outcomes
    selector = Selector(outcomes["agent"].unique().to_pylist(), config=config, strategy=_READER)
    task_types = outcomes["task_type"].unique().to_pylist()
    allowed = {kind: set(selector.rank(task_type=kind)["agent"].to_pylist()) for kind in task_types}
    pairs = zip(outcomes["agent"].to_pylist(), outcomes["task_type"].to_pylist(), strict=True)
    usable = outcomes.filter([agent in allowed[kind] for agent, kind in pairs])
    if not usable.num_rows:
        raise InvalidValue("the configuration lets no agent take a task type that it has outcomes for")
    if left_out := sorted(set(task_types) - set(usable["task_type"].unique().to_pylist())):
        warnings.warn(f"no candidate has outcomes for {', '.join(left_out)}: left out", stacklevel=3)
    return usable
