"""Asks a user's judge whether a result is good."""

import asyncio
import inspect
import logging
import traceback
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor

from draftpick._base.records import Outcome
from draftpick.selector.aio import in_thread

Verdict = bool | float | None
Question = Callable[[], Verdict | Awaitable[Verdict]]  # a judge, with the task and its result bound

logger = logging.getLogger("draftpick.integrations")


def ask(question: Question, outcome: Outcome) -> Outcome:
    """Return the outcome with the judge's verdict. A judge may be async."""
    try:
        verdict = question()
        if inspect.isawaitable(verdict):
            # This thread may be running an event loop already, as in a notebook.
            with ThreadPoolExecutor(1) as thread:
                verdict = thread.submit(asyncio.run, _awaited(verdict)).result()
        return _with_verdict(outcome, verdict)
    except Exception as error:
        return _failed(outcome, error)


async def ask_in_thread(question: Question, outcome: Outcome) -> Outcome:
    """Do as `ask`, without blocking the event loop."""
    try:
        verdict = await in_thread(question, "judging")
        return _with_verdict(outcome, await verdict if inspect.isawaitable(verdict) else verdict)
    except Exception as error:
        return _failed(outcome, error)


def without_message(error: Exception) -> str:
    """Describe an error by its type and place. Its message could quote a prompt or a reply."""
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} at {place.filename}:{place.lineno}"


async def _awaited(verdict: Awaitable[Verdict]) -> Verdict:
    return await verdict


def _with_verdict(outcome: Outcome, verdict: object) -> Outcome:
    if not isinstance(verdict, bool | int | float) and hasattr(verdict, "item"):
        verdict = verdict.item()  # a NumPy scalar
    if verdict is None or isinstance(verdict, bool):
        return outcome._replace(success=verdict)
    if isinstance(verdict, int | float) and 0 <= verdict <= 1:
        return outcome._replace(success=verdict >= 0.5, quality=verdict)
    logger.warning(
        "a judge gives True, False, None or a number from 0 to 1; its %s counts as a failure",
        type(verdict).__name__,
    )
    return outcome._replace(success=False)


def _failed(outcome: Outcome, error: Exception) -> Outcome:
    # Else an agent whose replies break the judge would stay untried, and so get every task.
    logger.warning("the judge raised %s; that counts as a failure", without_message(error))
    return outcome._replace(success=False)
