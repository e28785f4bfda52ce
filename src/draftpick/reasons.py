"""Decisions and refusals in words. The native selector and the reference share them."""

import math
import re
import time
import warnings
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from draftpick.errors import (
    BudgetExhausted,
    InvalidPick,
    InvalidValue,
    NoAgentAvailable,
    UnknownAgent,
    did_you_mean,
    logger,
)
from draftpick.limits import MAX_ESCALATIONS, SETTLE_DAYS

# The reasons of the built-in gates.
PAUSED, FULL, DOWN = "paused", "full (max_in_flight)", "down (circuit breaker)"
FOLLOWS = "follows"  # stands for the strategy of a pick that keeps an earlier one's agent
UNSCORED = {
    FOLLOWS: "a later turn of the same work stays with its agent",
    "round-robin": "next in turn",
    "fixed": "the first choice for this task type",
    "random": "drawn at random",
}
ADAPTIVE = ("adaptive", "contextual")  # the strategies whose scores are chances
PRICE_CAUSES = ("cost_weight", "budget_per_task", "daily_budget", "relative_success")
# What a pick in an experiment carries: the variant, the digest of the split and the group of its key.
LABEL = re.compile(r"(.+)@([0-9a-f]{10})\.([12]?[0-9]|3[01])", re.DOTALL)


class Ranked(NamedTuple):
    """One line of a ranking. The score is the sum of the two terms after it."""

    agent: str
    score: float
    exploitation: float
    exploration: float
    attempts: int
    in_flight: int
    reason: str


def variant_of(label: str) -> str:
    found = LABEL.fullmatch(label)
    return found[1] if found else label


def nobody_available(
    task_type: str, pool_size: int, excluded: int, blocked: Mapping[str, int], wait: float
) -> NoAgentAvailable:
    """Word a refusal. `blocked` counts candidates by gate, and the first is back in `wait` seconds."""
    counts = {"excluded": excluded, **blocked}
    if any(counts.values()):
        cause = "of its candidates, " + ", ".join(f"{n:,} {state}" for state, n in counts.items() if n)
    else:
        cause = "none of its candidates is in the pool" if pool_size else "the pool is empty"
    if wait == math.inf:
        return NoAgentAvailable(f"no agent can take a {task_type!r} task: {cause}")
    return NoAgentAvailable(f"no agent can take a {task_type!r} task: {cause}; retry in {wait:.6g} s", wait)


def stage_name(task_type: str, failures: int) -> str:
    """Return the task type that tasks count under once they have been failed so often."""
    return f"{task_type} (after {failures} failure{'s' * (failures > 1)})" if failures else task_type


STAGE_ENDINGS = tuple(stage_name("", failures) for failures in range(MAX_ESCALATIONS + 1))


def earlier_attempts(agents: list[str]) -> str:
    return f"attempt {len(agents) + 1}, after {' and '.join(map(repr, agents))}; " if agents else ""


def money(cause: int, price: float, charged: float, cost: float) -> str:
    """Return the end of a pick's reason. `charged` is the price, raised for what escalation rescues."""
    setting = PRICE_CAUSES[cause]
    if math.isnan(cost):
        return f"; no cost is known yet, so {setting} played no part"
    if not price:
        why = "success is not safely above" if setting == "relative_success" else "spending is within"
        return f"; cost played no part, as {why} {setting}"
    words = f"; to keep to {setting}, a success is worth {1 / price:.3g}, and this should cost {cost:.3g}"
    return words + f" (counted {charged / price:.2g} times, as failures get escalated)" * (charged > price)


def budget_exhausted(
    budget: float, spent: float, reserved: float, cost: float, wait: float
) -> BudgetExhausted:
    state = f"{spent:.6g} is spent" + f", {reserved:.6g} is reserved by picks in flight" * (reserved > 0)
    state += f", and the task would cost {cost:.6g}" * (cost > 0)
    return BudgetExhausted(f"daily_budget ({budget:g}) is used up: {state}; retry in {wait:.6g} s", wait)


def warn_of_no_costs() -> None:
    message = "no outcome has had a cost, so no budget can be kept; record each one's cost"
    logger("draftpick.budget").warning(message)


def warn_of_low_budget(budget: float, least: float) -> None:
    logger("draftpick.budget").warning(
        "budget_per_task (%g) can't be kept: the cheapest agents cost %.3g for a task, and get the work",
        budget,
        least,
    )


def clues(names: Iterable[str]) -> str:
    return f"; what in the task spoke most for it: {', '.join(names)}"


def wrong_vector_length(length: int, usual: int) -> InvalidValue:
    return InvalidValue(f"features has {length:,} numbers, but those that were learned from have {usual:,}")


def warn_of_unrecorded(refusal: Exception) -> None:
    logger("draftpick.integrations").warning("a change was not recorded: %s", refusal)


def warn_of_lone_retry_after() -> None:
    message = 'pick.retry_after was ignored: it needs a pick.error, such as "rate_limit"'
    logger("draftpick.integrations").warning(message)


def not_ended() -> InvalidPick:
    return InvalidPick("this pick has no outcome yet; record it, and then escalate")


def escalated_before() -> InvalidPick:
    return InvalidPick("this pick has been escalated already; go on from its task's latest attempt")


def restrictions_unknown() -> InvalidValue:
    return InvalidValue("this task was given agents or exclude, which its id doesn't hold; give them again")


def unknown_agent(name: str, known: Iterable[str]) -> UnknownAgent:
    return UnknownAgent(f"there is no agent {name[:100]!r}{did_you_mean(name, known)}")


def foreign_pick() -> InvalidPick:
    return InvalidPick("this pick comes from another selector or store")


def preview_pick() -> InvalidPick:
    return InvalidPick("this pick is only a preview, so there is nothing to settle")


def stale_pick(age: float) -> InvalidPick:
    return InvalidPick(f"this pick is too old to settle: {age / 86400:.1f} days; the limit is {SETTLE_DAYS}")


def warn_of_expired(count: int, retention_days: int, stacklevel: int = 2) -> None:
    subject = "1 outcome was" if count == 1 else f"{count:,} outcomes were"
    warnings.warn(f"{subject} left out, being past retention ({retention_days} days)", stacklevel=stacklevel)


def nothing_to_amend(*, is_open: bool) -> InvalidPick:
    if is_open:
        return InvalidPick("this pick has no outcome to amend yet; record it")
    return InvalidPick(
        "the history has no outcome for this pick: it was cancelled or forgotten, "
        "or is past history_limit or retention"
    )


def history_lacks(agent: str, task_type: str, day: float) -> InvalidValue:
    date = time.strftime("%Y-%m-%d", time.gmtime(day))
    return InvalidValue(
        f"the history no longer has each outcome of {agent!r} on {task_type!r} on {date}, so a "
        "part of that day can't be forgotten; give times that take in the whole UTC day, or none of it"
    )
