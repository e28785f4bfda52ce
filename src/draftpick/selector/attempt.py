"""One run of an agent, from its pick to its settlement. `task` and every adapter end their work here."""

import logging
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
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
    def record(self) -> Callable[..., bool]: ...
    @property
    def cancel(self) -> Callable[..., bool]: ...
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
        self._settle(outcome)()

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
        await aio.write_off_loop(self._selector.port, self._settle(outcome), writers)

    def withdraw(self) -> None:
        """Cancel the pick, unless it is settled. This never waits or raises."""
        if isinstance(self._pick, Pick):
            self._selector.port.withdraw(self._pick)
        elif self._pick is not None:
            with suppress(DraftpickError):
                self._selector.cancel(self._pick, wait=False)

    def _settle(self, outcome: Outcome) -> Callable[[], object]:
        """Do what needs no store, and return the rest."""
        selector = self._selector
        if self._is_strict:
            return lambda: self._record(outcome, wait=True)
        try:
            self._record(outcome, wait=False)
        except DraftpickError as error:
            logger.warning("a change was not recorded: %s", error)
            self.withdraw()
        return lambda: selector.port.writes_through and selector.flush()

    def _record(self, outcome: Outcome, *, wait: bool) -> None:
        selector, pick, is_first = self._selector, self._pick, False
        # With a pair to fall back on, the pick may be one that has outlived its time or its selector.
        with suppress(InvalidPick) if self._pair else nullcontext():
            if pick is not None and outcome.success is None:
                selector.cancel(pick, wait=wait)
            elif pick is not None:
                is_first = selector.record(pick, **outcome._asdict(), wait=wait)
        if self._pair and not is_first and outcome.success is not None:
            selector.observe(*self._pair, **outcome._asdict(), wait=wait)
