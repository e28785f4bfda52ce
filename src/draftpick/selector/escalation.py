"""Gives a task that was failed to another agent."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from typing import Any, Protocol

from draftpick import reasons
from draftpick._core.engine import Pick, Request, Task, WritePort, pick_of_id, row_key
from draftpick.errors import NoAgentAvailable, logger
from draftpick.pool import Agents
from draftpick.selector.history import Archive

_LOGGER = "draftpick.attempts"


def escalate(
    port: WritePort,
    archive: Archive,
    choose: Callable[[Request], Pick],
    pick_or_id: Pick | str,
    agents: Agents | None,
    exclude: Agents | None,
    force: bool,
) -> Pick | None:
    pick = pick_of_id(pick_or_id)
    if (ending := port.view.ending(pick) or archive.view(row_key(pick)).ending(pick)) is None:
        raise reasons.not_ended()
    if (request := port.escalation(pick, ending, agents, exclude, force)) is None:
        return None
    if port.claim(pick, True):
        raise reasons.escalated_before()
    following = None
    try:
        following = choose(request)
    except NoAgentAvailable:
        pass
    finally:
        if following is None:
            port.claim(pick, False)
    return following


class Escalator(Protocol):
    """What a run of attempts needs of a Selector."""

    def escalate(self, pick_or_id: Pick | str) -> Pick | None: ...
    def aescalate(self, pick_or_id: Pick | str) -> Awaitable[Pick | None]: ...


class Attempts:
    """The attempts at one task, each a block like `task()`, until one succeeds or no other is to be made."""

    __slots__ = ("_task",)

    def __init__(self, selector: Escalator, description: str | None, options: dict[str, Any]) -> None:
        self._task = selector, description, options

    def __iter__(self) -> Iterator[Task]:
        (selector, description, options), pick = self._task, None
        while True:
            block = Task(selector, description, options, pick, True)
            try:
                yield block
                pick = block.failed and selector.escalate(block.failed)
            except BaseException:
                _leave(block)
                raise
            if not _goes_on(block, pick):
                return

    async def __aiter__(self) -> AsyncIterator[Task]:
        (selector, description, options), pick = self._task, None
        while True:
            block = Task(selector, description, options, pick, True)
            try:
                yield block
                pick = block.failed and await selector.aescalate(block.failed)
            except BaseException:
                _leave(block)
                raise
            if not _goes_on(block, pick):
                return


def _goes_on(block: Task, pick: Pick | None) -> bool:
    """Return whether another attempt follows. If none does, raise what the block held."""
    block.withdraw_if_unused()
    if block.raised is not None:
        if pick is None:
            raise block.raised
        message = "attempt %d raised %r, and %r tries next"
        logger(_LOGGER).info(message, pick.attempt - 1, block.raised, pick.agent)
    return pick is not None


def _leave(block: Task) -> None:
    """Leave no pick open and no exception unsaid, when the loop is left early."""
    block.withdraw_if_unused()
    if block.raised is not None:
        logger(_LOGGER).warning("the loop was left after an attempt that raised", exc_info=block.raised)
