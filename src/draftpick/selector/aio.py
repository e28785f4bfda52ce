"""Keeps a selector's slow calls off an event loop, in threads that are not the application's."""

import asyncio
import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from typing import Literal, TypeVar

from draftpick._core.engine import Pick, WritePort

Result = TypeVar("Result")
Picked = TypeVar("Picked", bound=Pick | None)
Work = Literal["picking", "judging", "pool"]  # Each has its own threads, so that none holds up another.


@cache
def _threads(work: Work, process: int) -> ThreadPoolExecutor:
    """Return the threads for a kind of work. The child of a fork needs new ones."""
    return ThreadPoolExecutor(thread_name_prefix=f"draftpick-{work}")


def in_thread(call: Callable[[], Result], work: Work) -> asyncio.Future[Result]:
    """Start a call in a thread, with the caller's context variables."""
    return asyncio.get_running_loop().run_in_executor(_threads(work, os.getpid()), copy_context().run, call)


async def select_in_thread(port: WritePort, select: Callable[[], Picked]) -> Picked:
    """Run `select` in a thread. Cancelling withdraws the pick."""

    def withdraw(selecting: Future[Picked]) -> None:
        if not (selecting.cancelled() or selecting.exception()) and (pick := selecting.result()) is not None:
            port.withdraw(pick)

    selecting = _threads("picking", os.getpid()).submit(copy_context().run, select)
    try:
        return await asyncio.wrap_future(selecting)
    except asyncio.CancelledError:
        selecting.add_done_callback(withdraw)  # In that thread, since the loop may have closed by then.
        raise
