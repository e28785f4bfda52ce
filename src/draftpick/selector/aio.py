"""Keeps a selector's slow calls off an event loop. The quick ones stay on it, and so in order."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Executor
from contextvars import copy_context
from typing import TypeVar

from draftpick._core.engine import Pick, WritePort

Result = TypeVar("Result")


def in_thread(call: Callable[[], Result], executor: Executor | None) -> asyncio.Future[Result]:
    """Start a call on the executor, or on the loop's own, with the caller's context variables."""
    return asyncio.get_running_loop().run_in_executor(executor, copy_context().run, call)


async def select_in_thread(port: WritePort, select: Callable[[], Pick], executor: Executor | None) -> Pick:
    """Run `select` in a thread. Cancelling withdraws the pick."""

    def withdraw(selecting: asyncio.Future[Pick]) -> None:
        if selecting.exception() is None:
            port.withdraw(selecting.result())

    selecting = in_thread(select, executor)
    try:
        return await asyncio.shield(selecting)
    except asyncio.CancelledError:
        selecting.add_done_callback(withdraw)
        raise


async def write_off_loop(port: WritePort, write: Callable[[], Result], executor: Executor | None) -> Result:
    """Run `write`, in a thread if it would wait for the store. Cancelling doesn't stop it."""
    return await asyncio.shield(in_thread(write, executor)) if port.writes_through else write()
