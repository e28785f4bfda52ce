"""One run of an agent, from its pick to its settlement. Every adapter ends its work here."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Protocol

from draftpick import reasons
from draftpick._base.records import Outcome
from draftpick._core.engine import Pick, WritePort, is_overdue
from draftpick.errors import DraftpickError, InvalidPick

if TYPE_CHECKING:  # It imports asyncio, which a command can't afford.
    from draftpick.selector.judging import Question


class Recorder(Protocol):
    """What an attempt needs of a Selector."""

    @property
    def port(self) -> WritePort: ...
    @property
    def observe(self) -> Callable[..., None]: ...
    def flush(self) -> bool: ...
    async def aflush(self) -> bool: ...


class Attempt:
    """Times a run, has its result judged, and settles its pick.

    It never fails the caller's own work: a refusal is only logged, and the outcome is held for a store
    that is down.

    Args:
        selector: The selector that made the pick.
        pick: The pick or its id; None for a run that had none.
        pair: An agent and a task type, under which the outcome counts if there is no open pick.
    """

    def __init__(
        self, selector: Recorder, pick: Pick | str | None, *, pair: tuple[str, str] | None = None
    ) -> None:
        self._selector, self._pick, self._pair = selector, pick, pair
        self.has_failed = False
        self._started = time.perf_counter()

    def elapsed(self) -> float:
        """Return the seconds since the attempt began."""
        return time.perf_counter() - self._started

    def is_overdue(self) -> bool:
        """Return whether it has outlasted its task type's recent answers, so that a cancel is a timeout."""
        return isinstance(self._pick, Pick) and is_overdue(self._selector.port, self._pick)

    def finish(self, outcome: Outcome, question: "Question | None" = None) -> None:
        """Settle the attempt, and wait for the store if `record` would. `question()` gives the verdict."""
        if question is not None:
            from draftpick.selector.judging import ask

            try:
                outcome = ask(question, outcome)
            except BaseException:
                self.withdraw()
                raise
        if self._record_without_waiting(outcome):
            self._selector.flush()

    async def afinish(self, outcome: Outcome, question: "Question | None" = None) -> None:
        """Do as `finish`, without blocking the event loop. Cancelling the judge withdraws the pick."""
        if question is not None:
            from draftpick.selector.judging import ask_in_thread

            try:
                outcome = await ask_in_thread(question, outcome)
            except BaseException:
                self.withdraw()
                raise
        if self._record_without_waiting(outcome):
            await self._selector.aflush()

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
            self._record(outcome)
            self.has_failed = outcome.success is False
        except DraftpickError as error:
            reasons.warn_of_unrecorded(error)
            self.withdraw()
        return self._selector.port.writes_through

    def _record(self, outcome: Outcome) -> None:
        try:
            if self._pick is not None and self._selector.port.settle(self._pick, outcome, False):
                return
        except InvalidPick:
            if self._pair is None:  # Otherwise the pick may well have outlived its time or its selector.
                raise
        if self._pair is not None and outcome.success is not None:
            self._selector.observe(*self._pair, **outcome._asdict(), wait=False)
