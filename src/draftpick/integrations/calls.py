"""The open calls of an adapter that hears of outcomes through callbacks on an event loop."""

import asyncio
import weakref
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from draftpick._base.records import Outcome
from draftpick._core.engine import Pick
from draftpick.errors import DraftpickError
from draftpick.integrations.common import logger
from draftpick.selector import Selector
from draftpick.selector.aio import in_thread
from draftpick.selector.attempt import Attempt
from draftpick.selector.judging import Question


@dataclass
class Call:
    pick: Pick
    attempt: Attempt
    stop_watching: Callable[[], object]
    is_sent: bool = False
    reply: Any = None  # kept for the judge, when the logs will lack it


class Calls:
    """The open calls, each of which ends once. Nobody waits for that, however slow the judge or the store.

    A cancelled call and an abandoned stream are never reported, so it watches for both.
    """

    def __init__(self, selector: Selector) -> None:
        self._selector = selector
        self._open: dict[str, Call] = {}  # by pick id
        self._settling: set[asyncio.Task[None]] = set()
        self._adding: dict[tuple[object, ...], asyncio.Future[None]] = {}  # by loop and names

    def get(self, pick_id: str) -> Call | None:
        return self._open.get(pick_id)

    def open(self, pick: Pick) -> None:
        def on_caller_done(task: asyncio.Task[Any]) -> None:
            if task.cancelled() or not call.is_sent:
                self.withdraw(pick.id)

        caller = asyncio.current_task()
        assert caller is not None
        stop_watching = partial(caller.remove_done_callback, on_caller_done)
        call = self._open[pick.id] = Call(pick, Attempt(self._selector, pick), stop_watching)
        caller.add_done_callback(on_caller_done)

    def mark_sent(self, call: Call, token: object) -> None:
        """Note that the call is under way. If Python collects `token` while it is open, it was abandoned."""
        call.is_sent = True
        weakref.finalize(token, self._on_collected, asyncio.get_running_loop(), call.pick.id)

    def _on_collected(self, loop: asyncio.AbstractEventLoop, pick_id: str) -> None:
        """Have the loop withdraw a pick. The collector may have stopped any thread, even in the selector."""
        if pick_id in self._open:
            with suppress(RuntimeError):  # The loop is closed; `abandon` is left to do it.
                loop.call_soon_threadsafe(self.withdraw, pick_id)

    def withdraw(self, pick_id: str) -> None:
        if call := self._open.get(pick_id):
            self._close(call).withdraw()

    def finish(self, call: Call, outcome: Outcome, question: Question | None = None) -> None:
        def on_done(task: asyncio.Task[None]) -> None:
            self._settling.discard(task)
            if task.cancelled():  # It may not have begun.
                attempt.withdraw()

        attempt = self._close(call)
        task = asyncio.create_task(attempt.afinish(outcome, question))
        self._settling.add(task)
        task.add_done_callback(on_done)

    async def add_agents(self, names: list[str]) -> None:
        """Add agents to the pool. Calls for the same ones share a thread, as an outage may hold it."""
        if (key := (asyncio.get_running_loop(), *names)) not in self._adding:
            add = partial(_log_and_continue, partial(self._selector.add_agents, names))
            self._adding[key] = in_thread(add, "pool")
            self._adding[key].add_done_callback(lambda _: self._adding.pop(key))
        await asyncio.shield(self._adding[key])

    async def settled(self) -> None:
        while self._open or self._settling:
            await asyncio.sleep(0.005)

    async def abandon(self) -> None:
        """Withdraw every pick that has no outcome yet."""
        for pick_id in list(self._open):
            self.withdraw(pick_id)
        for settling in list(self._settling):
            settling.cancel()
        await asyncio.gather(*self._settling, return_exceptions=True)

    def _close(self, call: Call) -> Attempt:
        del self._open[call.pick.id]
        call.stop_watching()
        return call.attempt


def _log_and_continue(change: Callable[[], object]) -> None:
    try:
        change()
    except DraftpickError as error:
        logger.warning("a change was not recorded: %s", error)
