"""What the adapters share: reading a task, asking a judge, and settling without failing the request."""

import asyncio
import inspect
import logging
import traceback
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass
from typing import Any

from draftpick import checks, limits
from draftpick._core.engine import Pick
from draftpick.errors import DraftpickError, InvalidValue
from draftpick.selector import Selector

Verdict = bool | float | None
Judge = Callable[[Any, Any], Verdict | Awaitable[Verdict]]

logger = logging.getLogger("draftpick.integrations")


@dataclass
class Outcome:
    """How an attempt ended. With no `success`, it says nothing about the agent."""

    success: bool | None = None
    duration: float | None = None
    quality: float | None = None
    cost: float | None = None

    @property
    def measures(self) -> dict[str, Any]:
        return {"duration": self.duration, "quality": self.quality, "cost": self.cost}

    def ask(self, judge: Judge | None, task: object, result: object) -> None:
        with self._failing_on_error():
            verdict = True if judge is None else judge(task, result)
            if inspect.isawaitable(verdict):
                # This thread may be running an event loop already, as in a notebook.
                with ThreadPoolExecutor(1) as thread:
                    verdict = thread.submit(asyncio.run, _awaited(verdict)).result()
            self._take(verdict)

    async def ask_off_loop(
        self, judge: Judge | None, task: object, result: object, threads: Executor | None = None
    ) -> None:
        with self._failing_on_error():
            verdict: object = True
            if judge is not None:
                loop = asyncio.get_running_loop()
                verdict = await loop.run_in_executor(threads, copy_context().run, judge, task, result)
            self._take(await verdict if inspect.isawaitable(verdict) else verdict)

    def _take(self, verdict: object) -> None:
        if verdict is None:
            return
        if not isinstance(verdict, bool | int | float) and hasattr(verdict, "item"):
            verdict = verdict.item()  # a NumPy scalar
        if isinstance(verdict, bool):
            self.success = verdict
        elif isinstance(verdict, int | float) and 0 <= verdict <= 1:
            self.success, self.quality = verdict >= 0.5, verdict
        else:
            self.success = False
            logger.warning(
                "a judge gives True, False, None or a number from 0 to 1; its %s counts as a failure",
                type(verdict).__name__,
            )

    @contextmanager
    def _failing_on_error(self) -> Iterator[None]:
        """Else an agent whose replies break the judge would stay untried, and so get every task."""
        try:
            yield
        except Exception as error:
            self.success = False
            logger.warning("the judge raised %s; that counts as a failure", without_message(error))


async def _awaited(verdict: Awaitable[Verdict]) -> Verdict:
    return await verdict


def without_message(error: Exception) -> str:
    """An error's type and place. Its message could quote a prompt or a reply."""
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} at {place.filename}:{place.lineno}"


def settle(selector: Selector, pick: Pick | str, outcome: Outcome) -> bool:
    """Records the outcome, or cancels the pick if there is no verdict. It doesn't wait for the store."""
    return selector._settle_deferred(pick, outcome.success, **outcome.measures)


def save(selector: Selector) -> None:
    """Waits for the commit, if `record` would. During an outage, changes are held until the store is back."""
    if selector._keeper is not None and selector._writes_through:
        selector._keeper.flush_unless_failing()


def sparing_the_request(selector: Selector, change: Callable[[], object], pick: Pick | None = None) -> None:
    """Makes a change. If the selector refuses, logs that and withdraws the pick."""
    try:
        change()
    except DraftpickError as error:
        logger.warning("a change was not recorded: %s", error)
        if pick is not None:
            selector._withdraw([pick])


def check_function(value: object, what: str) -> None:
    """A mistake here would otherwise show only in the log, and spoil every outcome."""
    if value is None:
        return
    if not callable(value):
        raise InvalidValue(f"{what} must be a function, not {checks.shown(value)}")
    try:
        inspect.signature(value).bind(None, None)
    except (TypeError, ValueError):
        raise InvalidValue(f"{what} must take two arguments: the task, then its result") from None


def type_of_text(selector: Selector, text: str) -> str:
    """Adapters select by type alone, so that no prompt reaches the selection log."""
    return selector.classify(text[: limits.MAX_TEXT_LENGTH])


def newcomers(selector: Selector, names: list[str]) -> list[str]:
    """Those that were never in the pool. An agent that someone removed stays out."""
    return [name for name in names if selector._membership(name) is None]


def in_pool(selector: Selector, names: list[str]) -> list[str]:
    return [name for name in names if (membership := selector._membership(name)) and membership[0]]
