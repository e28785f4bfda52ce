"""Decisions and refusals in words. The native selector and the reference share them."""

import math
import re
import sys
import warnings
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any, NamedTuple

from draftpick.errors import InvalidPick, NoAgentAvailable, UnknownAgent, did_you_mean
from draftpick.limits import SETTLE_DAYS

PAUSED, FULL = "paused", "full (max_in_flight)"  # the reasons of the built-in gates
UNSCORED = {
    "round-robin": "next in turn",
    "fixed": "the first choice for this task type",
    "random": "drawn at random",
}
# What a pick in an experiment carries: the variant, the digest of the split and the group of its key.
LABEL = re.compile(r"(.+)@([0-9a-f]{10})\.([12]?[0-9]|3[01])", re.DOTALL)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Ranked(NamedTuple):
    """One line of a ranking. The score is the sum of the two terms after it."""

    agent: str
    score: float
    exploitation: float
    exploration: float
    attempts: int
    in_flight: int
    reason: str


def ranked(
    strategy: str,
    agent: str,
    exploitation: float,
    exploration: float,
    attempts: int,
    in_flight: int,
    tries: int,
) -> Ranked:
    reason = _for_score(strategy, exploitation, exploration, tries)
    return Ranked(agent, exploitation + exploration, exploitation, exploration, attempts, in_flight, reason)


def for_pick(
    strategy: str | None, task_type: str, exploitation: float, exploration: float, tries: int, fell_back: bool
) -> str:
    if strategy is None:
        return "known only from its id"
    if strategy in UNSCORED:
        reason = f"{strategy}: {UNSCORED[strategy]}"
    else:
        lead = "" if exploration == math.inf else f"highest {strategy} score: "
        reason = lead + _for_score(strategy, exploitation, exploration, tries)
    if fell_back:
        reason += f"; no agent listed for {task_type!r} is in the pool, so those for 'general' serve"
    return reason


def _for_score(strategy: str, exploitation: float, exploration: float, tries: int) -> str:
    after = "1 try" if tries == 1 else f"{tries:,} tries"
    if exploration == math.inf and strategy == "adaptive":
        return f"forced exploration: {after} so far; it is new, or may have recovered from a fall"
    if exploration == math.inf:
        return f"forced exploration: {after} so far, under minimum_attempts"
    value = "expected" if strategy == "adaptive" else "earned"
    return f"{exploitation:.3f} {value} + {exploration:.3f} exploration bonus, after {after}"


def variant_of(label: str) -> str:
    found = LABEL.fullmatch(label)
    return found[1] if found else label


def selection_result(pick: Any) -> dict[str, Any]:
    """Return a pick as the schema's `selection_result`."""
    score, exploitation, exploration = pick.score, pick.exploitation, pick.exploration
    if not math.isfinite(score):
        score, exploitation, exploration = map(_finite, (score, exploitation, exploration))
    result = {
        "id": pick.id,
        "task": {"description": pick.description or "", "classified_type": pick.task_type},
        "selected_agent": pick.agent,
        "uct_score": score,
        "exploitation_term": exploitation,
        "exploration_term": exploration,
        "forced": pick.forced,
        "strategy": pick.strategy,
        "selection_reason": pick.reason,
        "timestamp": iso_time(pick.timestamp),
    }
    if pick.variant is not None:
        result["variant"] = pick.variant
    if pick.ranking is not None:
        result["available_agents"] = [row.agent for row in pick.ranking]
        result["all_scores"] = [
            {"agent": row.agent, "score": _finite(row.score), "reason": row.reason} for row in pick.ranking
        ]
    return result


def iso_time(epoch_seconds: float) -> str:
    second, microsecond = divmod(round(epoch_seconds * 1e6), 1_000_000)
    return f"{_iso_second(second)}.{microsecond:06}+00:00" if microsecond else f"{_iso_second(second)}+00:00"


@lru_cache(maxsize=16)  # A busy selector logs thousands of lines in the same second.
def _iso_second(second: int) -> str:
    return (_EPOCH + timedelta(seconds=second)).isoformat().removesuffix("+00:00")


def _finite(score: float) -> float:
    """Return a score that JSON can hold: no infinity, and no NaN for a pick known only from its id."""
    if math.isfinite(score):
        return score
    return 0.0 if math.isnan(score) else math.copysign(sys.float_info.max, score)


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
