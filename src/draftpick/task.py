"""One block for the common case: select, do the work, record how it ended."""

import time
from collections.abc import Callable
from functools import partial
from types import TracebackType
from typing import Any, Self

from draftpick import checks
from draftpick._core.engine import Engine, Pick


class TaskPick(Pick):
    """The pick of a `task` block. Set `quality` and `cost` on it, and call `fail` for a bad result."""

    _failed = False
    _quality: float | None = None
    _cost: float | None = None

    @classmethod
    def of(cls, pick: Pick) -> Self:
        copy = cls.__new__(cls)
        copy._copy_from(pick)
        return copy

    def fail(self) -> None:
        """Records a failure when the block ends."""
        self._failed = True

    @property
    def success(self) -> bool:
        return not self._failed

    @success.setter
    def success(self, value: bool) -> None:
        self._failed = not checks.success(value)

    # Checked when set: at the end of the block a bad value would cost the whole outcome.

    @property
    def quality(self) -> float | None:
        return self._quality

    @quality.setter
    def quality(self, value: float | None) -> None:
        _, self._quality, _ = checks.measures(None, value, None)

    @property
    def cost(self) -> float | None:
        return self._cost

    @cost.setter
    def cost(self, value: float | None) -> None:
        _, _, self._cost = checks.measures(None, None, value)

    def __setattr__(self, name: str, value: object) -> None:
        if not hasattr(type(self), name):
            raise AttributeError(f"a task's pick has no {name!r}; set success, quality or cost")
        super().__setattr__(name, value)


class Task:
    """An exception from the block is a failure. A cancellation, or Ctrl-C, withdraws the pick."""

    def __init__(self, selector: Engine, description: str | None, options: dict[str, Any]) -> None:
        self._selector = selector
        self._select = partial(selector.select, description, **options)
        self._pick: TaskPick | None = None
        self._started = 0.0

    def __enter__(self) -> TaskPick:
        if self._pick is not None:
            raise RuntimeError("a task block can be entered once; call selector.task again")
        self._pick = TaskPick.of(self._select())
        self._started = time.perf_counter()
        return self._pick

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._settlement(error)()

    async def __aenter__(self) -> TaskPick:
        return self.__enter__()

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        await settle_off_loop(self._selector, self._settlement(error))

    def _settlement(self, error: BaseException | None) -> Callable[[], bool]:
        pick = self._pick
        assert pick is not None
        if error is not None and _is_cancellation(error):
            return partial(self._selector.cancel, pick)
        return partial(
            self._selector.record,
            pick,
            error is None and pick.success,
            duration=time.perf_counter() - self._started,
            quality=pick.quality,
            cost=pick.cost,
        )


async def settle_off_loop(selector: Engine, settle: Callable[[], object]) -> None:
    """Runs `settle` in a thread if it would wait for the store. Cancelling the caller doesn't stop it."""
    import asyncio

    if selector._writes_through:
        await asyncio.shield(asyncio.get_running_loop().run_in_executor(None, settle))
    else:
        settle()


def _is_cancellation(error: BaseException) -> bool:
    from concurrent.futures import CancelledError

    return not isinstance(error, Exception) or isinstance(error, CancelledError)
