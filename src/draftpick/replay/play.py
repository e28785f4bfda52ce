"""One run: a strategy meets a sequence of tasks, and learns only how its own picks ended."""

from collections import deque
from collections.abc import Callable, Sequence
from math import isnan
from typing import Any, Protocol

import numpy as np

from draftpick.errors import NoAgentAvailable, PluginError
from draftpick.limits import SETTLE_DAYS
from draftpick.replay.world import Ints, World

_START = 1_767_225_600.0  # a UTC midnight, so that the days, and with them decay, fall the same way each time
_PROGRESS_STEP = 1_000
_LONGEST_TIMEOUT = SETTLE_DAYS * 86_400.0


class Player(Protocol):
    """What a replay needs of a strategy. A `Selector` is one."""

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


class Draws:
    """Everything left to chance in one run. Each strategy gets the same."""

    def __init__(self, world: World, tasks: int, unanswered: float, seed: int, run: int) -> None:
        # A stream for each, so that a longer run begins as a shorter one does.
        for_tasks, for_luck, for_answers, for_player = np.random.default_rng([seed, run]).spawn(4)
        self.tasks: Ints = for_tasks.integers(len(world.type_of_task), size=tasks)
        self.luck = for_luck.random(tasks)  # chooses among an agent's rows
        self.answered = (for_answers.random(tasks) >= unanswered).tolist()
        self.seed = int(for_player.integers(2**31))


class Game:
    """The runs in one world, with up to `in_flight` picks open at a time."""

    def __init__(
        self, world: World, in_flight: int, pick_timeout: float, advance: Callable[[int], None]
    ) -> None:
        self._world, self._in_flight, self._advance = world, in_flight, advance
        self._now = _START
        # Many picks in flight mean that tasks come fast, and not that every agent hangs.
        self._seconds_apart = min(1.0, pick_timeout / 2 / (in_flight - 1)) if in_flight > 1 else 1.0
        self._index_of = {agent: index for index, agent in enumerate(world.agents)}
        self._candidates = [some if len(some) < len(world.agents) else None for some in world.candidates()]
        self._columns: list[Any] = [column.data for column in (world.success, *world.measures.values())]

    def play(self, make_player: PlayerFactory, draws: Draws) -> Ints:
        """Play one run, and return the row of the table that each task ended with."""
        world, self._now = self._world, _START
        player = make_player(list(world.agents), seed=draws.seed, clock=lambda: self._now)
        waiting: deque[tuple[Any, int | None]] = deque()
        rows = []
        kinds = world.type_of_task[draws.tasks].tolist()
        for task, kind, luck, answered in zip(
            draws.tasks.tolist(), kinds, draws.luck.tolist(), draws.answered, strict=True
        ):
            self._now += self._seconds_apart
            pick = self._select(player, kind, waiting)
            row = self._row(pick.agent, task, kind, luck)
            rows.append(row)
            waiting.append((pick, row if answered else None))
            if len(waiting) >= self._in_flight:
                self._answer(player, *waiting.popleft())
            if len(rows) % _PROGRESS_STEP == 0:
                self._advance(_PROGRESS_STEP)
        self._advance(len(rows) % _PROGRESS_STEP)
        return np.array(rows)

    def _select(self, player: Player, kind: int, waiting: deque[tuple[Any, int | None]]) -> Any:
        """Ask for a pick. When every agent is full, wait for the oldest picks to end.

        Those that are never answered end by timing out. Only the player knows when, so the wait doubles.
        """
        wait = 1.0
        while True:
            try:
                return player.select(task_type=self._world.task_types[kind], agents=self._candidates[kind])
            except NoAgentAvailable:
                if waiting:
                    self._answer(player, *waiting.popleft())
                elif wait > 2 * _LONGEST_TIMEOUT:
                    raise
                else:
                    self._now += wait
                    wait *= 2

    def _row(self, name: str, task: int, kind: int, luck: float) -> int:
        agent = self._index_of.get(name)
        if agent is not None:
            row = self._world.by_task.draw(task, agent, luck)
            if row is None:
                row = self._world.by_type.draw(kind, agent, luck)
            if row is not None:
                return row
        raise PluginError(f"a strategy picked {name!r}, no candidate for {self._world.task_types[kind]!r}")

    def _answer(self, player: Player, pick: Any, row: int | None) -> None:
        if row is not None:
            success, duration, quality, cost = [column[row] for column in self._columns]
            player.record(
                pick,
                success == 1.0,
                duration=None if isnan(duration) else duration,
                quality=None if isnan(quality) else quality,
                cost=None if isnan(cost) else cost,
            )
