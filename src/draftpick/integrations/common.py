"""What the adapters share."""

import inspect
import logging
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

from draftpick import reasons
from draftpick._base import checks
from draftpick._base.records import Outcome
from draftpick._core.engine import Pick
from draftpick.config import GENERAL
from draftpick.errors import DraftpickError, InvalidValue
from draftpick.limits import MAX_TEXT_LENGTH
from draftpick.selector import Selector
from draftpick.selector.judging import Question, Verdict

Judge = Callable[[Any, Any], Verdict | Awaitable[Verdict]]

logger = logging.getLogger("draftpick.integrations")

UNUSED = Outcome(duration=0.0)  # withdraws a pick whose agent never got the task, with no blame

_FOLLOW_UP_LENGTH = 80  # characters
_MOST_FOLLOW_UPS = 8
_LONGEST_BACK_OFF = 900.0  # seconds; a longer pause was a provider's wish, and not the selector's guess
_DAY = 86_400


def check_function(value: object, what: str) -> None:
    """Refuse a bad judge or cost function, which would otherwise spoil every outcome in silence."""
    if value is None:
        return
    if not callable(value):
        raise InvalidValue(f"{what} must be a function, not {checks.shown(value)}")
    try:
        inspect.signature(value).bind(None, None)
    except (TypeError, ValueError):
        raise InvalidValue(f"{what} must take two arguments: the task, then its result") from None


def question(judge: Judge | None, task: object, result: object) -> Question | None:
    return None if judge is None else partial(judge, task, result)


def newcomers(selector: Selector, names: list[str]) -> list[str]:
    """Return those that have yet to be supplied. An agent that someone removed stays out."""
    return selector.view.not_supplied(names, False)


def in_pool(selector: Selector, names: Iterable[str]) -> list[str]:
    return list(filter(selector.view.is_in_pool, names))


def withdraw(selector: Selector, pick: Pick | None, ending: Outcome = UNUSED) -> None:
    """Withdraw a pick, by default with no blame. This never waits or raises."""
    if pick is not None:
        with suppress(DraftpickError):
            selector.port.settle(pick, ending, False)
        selector.port.withdraw(pick)  # if the store refused that


def texts_to_try(questions: Iterable[str]) -> list[str]:
    """Return the latest question, and the earlier ones as far as it may be a short follow-up to them."""
    texts = []
    for text in islice(questions, _MOST_FOLLOW_UPS):
        texts.append(text[:MAX_TEXT_LENGTH])
        if len(text) > _FOLLOW_UP_LENGTH:
            break
    return texts or [""]


def first_type(task_types: Iterable[str]) -> str:
    """Return the first that says anything."""
    return next((task_type for task_type in task_types if task_type != GENERAL), GENERAL)


def reads_text(selector: Selector) -> bool:
    """Return whether the strategy may need the task's text. If not, no prompt can reach the selection log."""
    return selector.strategy in ("contextual", "experiment")


def description(texts: list[str]) -> str:
    return "\n".join(texts)[:MAX_TEXT_LENGTH]


def backing_off(selector: Selector, names: Iterable[str]) -> list[str]:
    """Return those that only a short pause after a 429 keeps out. The host alone would try them."""
    soon, wanted = selector.view.now() + _LONGEST_BACK_OFF, set(names)
    limited = [row for row in selector.view.health() if row.reason == "rate limited" and row.agent in wanted]
    return [
        row.agent for row in sorted(limited, key=lambda row: row.next_try or 0) if (row.next_try or 0) <= soon
    ]


def check_budget(selector: Selector) -> None:
    """Raise BudgetExhausted if the day has no room for a task of the mean cost. For work with no pick."""
    if (budget := selector.config.daily_budget) is not None:
        today, _, mean, reserved, left = selector.spending()
        if not left or left < (mean or 0):
            raise reasons.budget_exhausted(budget, today, reserved, mean or 0, -selector.view.now() % _DAY)
