"""One run: a strategy meets a sequence of tasks, and learns only how its own picks ended."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from draftpick._base import checks
from draftpick._core.engine import STRATEGIES
from draftpick._core.replay import Clock, Play, Stage
from draftpick.config import Config
from draftpick.config.strategy import ignored_settings
from draftpick.errors import PluginError
from draftpick.limits import MAX_REPLAY_IN_FLIGHT, MAX_REPLAY_RUNS, MAX_REPLAY_TASKS
from draftpick.replay.world import Ints, World
from draftpick.selector import Selector

_START = 1_767_225_600.0  # a UTC midnight, so that the days, and with them decay, fall the same way each time
_DAY = 86_400.0
_PROGRESS_STEP = 1_000


class Player(Protocol):
    """What a replay needs of a strategy. A `Selector` is one. To escalate, it needs `escalate` too."""

    def select(self, *, task_type: str, agents: Sequence[str] | None) -> Any:
        """Return anything whose `agent` is one of `agents`, or of the whole pool when that is None."""

    def record(
        self,
        pick: Any,
        success: bool,
        /,
        *,
        duration: float | None,
        quality: float | None,
        cost: float | None,
    ) -> object:
        """Learn how a pick ended."""


class PlayerFactory(Protocol):
    """A callable that makes a fresh player for each run."""

    def __call__(self, agents: list[str], /, *, seed: int, clock: Callable[[], float]) -> Player: ...


def selectors(strategy: str, config: Config) -> PlayerFactory:
    """Return the factory for a named strategy, without the settings that are meant for another."""
    own = config.without(*ignored_settings(config, [strategy]))
    if strategy in STRATEGIES:  # These never read the history, which takes a tenth of a run's time.
        own = own.replace(history_limit=0)
    Selector(strategy=strategy, config=own)  # refuses an unknown name before any work is done
    return partial(Selector, strategy=strategy, config=own)


class Rules(NamedTuple):
    """The arguments of `replay` that shape its runs."""

    tasks: int
    runs: int
    in_flight: int
    unanswered: float
    seed: int

    @classmethod
    def checked(cls, tasks: int, runs: int, in_flight: int, unanswered: float, seed: int) -> Self:
        return cls(
            checks.count(tasks, "tasks", 1, MAX_REPLAY_TASKS),
            checks.count(runs, "runs", 1, MAX_REPLAY_RUNS),
            checks.count(in_flight, "in_flight", 1, MAX_REPLAY_IN_FLIGHT),
            checks.measure(unanswered, "unanswered", 1),
            checks.count(seed, "seed", 0, 2**64 - 1),
        )


class Run(NamedTuple):
    """What became of a run's tasks. A task that the daily budget refused has no attempt."""

    tasks: Ints
    places: Ints  # for each attempt in turn, its task's place in `tasks`
    rows: Ints  # and the row of the world that it ended with
    assumed: int  # the later attempts whose row is not of the task that was failed


class Game:
    """The runs in one world. Each player gets the same tasks and the same luck."""

    def __init__(
        self,
        world: World,
        rules: Rules,
        config: Config,
        progress: Callable[[int, int], None] | None,
        players: int,
    ) -> None:
        self._world, self._rules, self._progress = world, rules, progress
        self._has_warned = False
        self._done, self._total = 0, players * rules.runs * rules.tasks
        # Many picks in flight mean that tasks come fast, and not that every agent hangs.
        in_flight, longest = rules.in_flight, config.pick_timeout / 2
        if config.daily_budget:
            seconds_apart = _DAY / (rules.tasks + 1)
            in_flight = int(min(in_flight, 1 + longest / seconds_apart))
        else:
            seconds_apart = min(1.0, longest / (in_flight - 1)) if in_flight > 1 else 1.0
        self._stage = Stage(world, in_flight, seconds_apart)

    def runs(self, make_player: PlayerFactory, escalate: bool) -> Iterator[Run]:
        """Play each run with a fresh player."""
        world, rules = self._world, self._rules
        for run in range(rules.runs):
            # A stream for each, so that a longer run begins as a shorter one does.
            streams = np.random.default_rng([rules.seed, run]).spawn(5)
            for_tasks, for_luck, for_answers, for_player, for_later = streams
            tasks, clock = for_tasks.integers(len(world.type_of_task), size=rules.tasks), Clock(_START)
            player = make_player(list(world.agents), seed=int(for_player.integers(2**31)), clock=clock.read)
            if escalate and not hasattr(player, "escalate"):
                raise PluginError(f"{type(player).__name__} has no method `escalate`")
            lucks, answered = (
                for_luck.random(rules.tasks),
                for_answers.random(rules.tasks) >= rules.unanswered,
            )
            later = iter(for_later.random, None) if escalate else None
            play = Play(
                self._stage, clock, player, isinstance(player, Selector), tasks, lucks, answered, later
            )
            with self._quiet():
                while done := play.advance(_PROGRESS_STEP - self._done % _PROGRESS_STEP):
                    self._done += done
                    if self._progress and (self._done % _PROGRESS_STEP == 0 or self._done == self._total):
                        self._progress(self._done, self._total)
                places, rows, _ = np.frombuffer(play.finish(), np.int64).reshape(-1, 3).T
            yield Run(tasks, places, rows, play.assumed)

    @contextmanager
    def _quiet(self) -> Iterator[None]:
        """Let only the first run say that a budget is too low, and none that an agent has changed.

        Such a change is one in the draws. Other threads' selectors are left alone.
        """
        budget, changes = map(logging.getLogger, ("draftpick.budget", "draftpick.changes"))
        thread = threading.get_ident()

        def is_news(record: logging.LogRecord) -> bool:
            if record.thread != thread:
                return True
            if record.name == changes.name:
                return False
            is_first, self._has_warned = not self._has_warned, True
            return is_first

        budget.addFilter(is_news)
        changes.addFilter(is_news)
        try:
            yield
        finally:
            budget.removeFilter(is_news)
            changes.removeFilter(is_news)
