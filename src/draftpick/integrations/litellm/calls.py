"""The attempts that a Router has under way."""

import asyncio
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple
from uuid import uuid4

from draftpick._base.records import Outcome
from draftpick._core.engine import Pick, is_overdue
from draftpick.integrations.common import UNUSED, withdraw
from draftpick.selector import Selector
from draftpick.selector.attempt import Attempt
from draftpick.selector.judging import Question

_PATIENCE_AFTER_FINISH = 2.0  # seconds for a reader to reach a stream's end, where its cost is reported


class Attempts(NamedTuple):
    """The attempts at one request that have failed so far."""

    trace: object = None  # LiteLLM's id for the request
    agents: tuple[str, ...] = ()
    refusers: tuple[str, ...] = ()  # those of them that would refuse it again
    pick: Pick | None = None  # the last that there was


@dataclass
class Call:
    """One attempt at a request. It has no pick if the Router chose the deployment."""

    agent: str
    pick: Pick | None = None
    task_type: str = ""
    loop_keys: Callable[[], list[bytes]] | None = None  # until the step is noted
    sent_at: float | None = None
    exchange: tuple[Any, Any] | None = None  # the messages and the reply, which the logs may lack
    ending: Outcome = UNUSED  # what counts if nothing more is heard
    was_refused: bool = False
    is_stream: bool = False
    id: str = field(default_factory=lambda: uuid4().hex)
    stop_watching: Callable[[], object] = lambda: None


class Calls:
    """The open calls, each of which ends once. Nobody waits for that, however slow the judge or the store.

    A cancelled call and an abandoned stream are never reported, so it watches for both.
    """

    def __init__(self, selector: Selector) -> None:
        self._selector = selector
        self._open: dict[str, Call] = {}
        self._settling: set[asyncio.Task[None]] = set()

    def get(self, call_id: str) -> Call | None:
        return self._open.get(call_id)

    def agents(self) -> list[str]:
        """Return the agent of each open call."""
        return [call.agent for call in list(self._open.values())]

    def open(self, call: Call) -> None:
        def on_caller_done(task: asyncio.Task[Any]) -> None:
            if task.cancelled() or call.sent_at is None:
                self._cancel(call.id)

        caller = asyncio.current_task()
        assert caller is not None
        call.stop_watching = partial(caller.remove_done_callback, on_caller_done)
        self._open[call.id] = call
        caller.add_done_callback(on_caller_done)

    def mark_sent(self, call: Call, token: object) -> None:
        """Note that the call is under way. If Python collects `token` while it is open, it was abandoned."""
        call.sent_at, call.ending = time.time(), Outcome()
        weakref.finalize(token, self._on_collected, asyncio.get_running_loop(), call.id)

    def mark_answered(self, call: Call, outcome: Outcome) -> None:
        """Note an answer that may go unreported, as when a reader stops at a stream's finish."""
        call.ending = outcome
        asyncio.get_running_loop().call_later(_PATIENCE_AFTER_FINISH, self.drop, call.id)

    def _on_collected(self, loop: asyncio.AbstractEventLoop, call_id: str) -> None:
        """Have the loop drop a call. The collector may have stopped any thread, even in the selector."""
        if call := self._open.get(call_id):
            with suppress(RuntimeError):  # The loop is closed; `abandon` is left to do it.
                loop.call_soon_threadsafe(self.drop if call.is_stream else self._cancel, call_id)

    def _cancel(self, call_id: str) -> None:
        """Drop a call that its caller has stopped waiting for. If it was overdue, that is a timeout."""
        call = self._open.get(call_id)
        awaits_reply = call and call.ending == Outcome() and call.exchange is None
        if call and call.pick and awaits_reply and is_overdue(self._selector.port, call.pick):
            call.ending = Outcome(False, error="timeout")
        self.drop(call_id)

    def drop(self, call_id: str) -> None:
        """End a call of which nothing more will be heard."""
        if call := self._open.get(call_id):
            self.finish(call, call.ending)

    def finish(self, call: Call, outcome: Outcome, question: Question | None = None) -> None:
        def on_done(task: asyncio.Task[None]) -> None:
            self._settling.discard(task)
            if task.cancelled():  # It may not have begun.
                attempt.withdraw()

        del self._open[call.id]
        call.stop_watching()
        call.ending, call.exchange, call.loop_keys = outcome, None, None
        attempt = Attempt(self._selector, call.pick, pair=None if call.pick else (call.agent, call.task_type))
        if outcome.success is None:
            withdraw(self._selector, call.pick, outcome)
            return
        task = asyncio.create_task(attempt.afinish(outcome, question))
        self._settling.add(task)
        task.add_done_callback(on_done)

    async def settled(self) -> None:
        while self._open or self._settling:
            await asyncio.sleep(0.005)

    async def abandon(self) -> None:
        """Drop every call, and withdraw the picks that still wait for their judge."""
        for call_id in list(self._open):
            self.drop(call_id)
        await asyncio.sleep(0)
        for settling in list(self._settling):
            settling.cancel()
        await asyncio.gather(*self._settling, return_exceptions=True)
