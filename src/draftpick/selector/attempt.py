"""One run of an agent, from its pick to its settlement. `task` and every adapter end their work here."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Protocol

from draftpick._base.records import Outcome
from draftpick._core.engine import Pick, WritePort
from draftpick.errors import DraftpickError, InvalidPick

if TYPE_CHECKING:  # Both import asyncio, which a command can't afford.
    from concurrent.futures import Executor

    from draftpick.selector.judging import Question

logger = logging.getLogger("draftpick.integrations")


class Recorder(Protocol):
    """What an attempt needs of a Selector."""

    @property
    def port(self) -> WritePort: ...
    @property
    def observe(self) -> Callable[..., None]: ...
    def flush(self) -> bool: ...


class Attempt:
    """Times a run, has its result judged, and settles its pick.

    Args:
        selector: The selector that made the pick.
        pick: The pick or its id; None for a run that had none.
        pair: An agent and a task type, under which the outcome counts if there is no open pick.
        strict: Raise what `record` raises. Otherwise a refusal is only logged, and a failing store is not
            waited for, so that the caller's own request goes on.
    """

    def __init__(
        self,
        selector: Recorder,
        pick: Pick | str | None,
        *,
        pair: tuple[str, str] | None = None,
        strict: bool = False,
    ) -> None:
        self._selector, self._pick, self._pair, self._is_strict = selector, pick, pair, strict
        self._started = time.perf_counter()

    def elapsed(self) -> float:
        """Return the seconds since the attempt began."""
        return time.perf_counter() - self._started

    def finish(self, outcome: Outcome, question: "Question | None" = None) -> None:
        """Settle the attempt, and wait for the store if `record` would. `question()` gives the verdict."""
        if question is not None:
            from draftpick.selector.judging import ask

            try:
                outcome = ask(question, outcome)
            except BaseException:
                self.withdraw()
                raise
        if self._is_strict:
            self._record(outcome, True)
        elif self._record_without_waiting(outcome):
            self._selector.flush()

    async def afinish(
        self,
        outcome: Outcome,
        question: "Question | None" = None,
        *,
        judges: "Executor | None" = None,
        writers: "Executor | None" = None,
    ) -> None:
        """Do as `finish`, with the judge and the wait in threads. Cancelling the judge withdraws the pick."""
        from draftpick.selector import aio, judging

        if question is not None:
            try:
                outcome = await judging.ask_in_thread(question, outcome, judges)
            except BaseException:
                self.withdraw()
                raise
        port = self._selector.port
        if self._is_strict:
            await aio.write_off_loop(port, partial(self._record, outcome, True), writers)
        elif self._record_without_waiting(outcome):
            await aio.write_off_loop(port, self._selector.flush, writers)

    def withdraw(self) -> None:
        """Cancel the pick, unless it is settled. This never waits or raises."""
        if isinstance(self._pick, Pick):
            self._selector.port.withdraw(self._pick)
        elif self._pick is not None:
            with suppress(DraftpickError):
                self._selector.port.settle(self._pick, Outcome(), False)

    def _record_without_waiting(self, outcome: Outcome) -> bool:
        """Record the outcome, or log why not. Return whether `record` would have waited for the store."""
        try:
            self._record(outcome, False)
        except DraftpickError as error:
            logger.warning("a change was not recorded: %s", error)
            self.withdraw()
        return self._selector.port.writes_through

    def _record(self, outcome: Outcome, wait: bool) -> None:
        try:
            if self._pick is not None and self._selector.port.settle(self._pick, outcome, wait):
                return
        except InvalidPick:
            if self._pair is None:  # Otherwise the pick may well have outlived its time or its selector.
                raise
        if self._pair is not None and outcome.success is not None:
            self._selector.observe(*self._pair, **outcome._asdict(), wait=wait)
