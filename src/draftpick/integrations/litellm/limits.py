"""Keeps to the limits of deployments, which the Router alone keeps by spreading its requests."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from contextlib import suppress

from draftpick._core.engine import Picked
from draftpick.integrations.litellm.group import Group
from draftpick.selector import Selector

_MINUTE = 60.0
_SMOOTHING = 0.2  # the latest reply's part in a deployment's mean size


class Usage:
    """What deployments have been given in the last minute, by all processes on the selector's store."""

    def __init__(self, selector: Selector) -> None:
        self._selector = selector
        self._times: dict[str, deque[float]] = defaultdict(deque)  # of the picks of those with limits
        self._tokens: dict[str, float] = defaultdict(float)  # the mean for a request
        self._unsubscribe: Callable[[], None] | None = None

    def full(self, group: Group, in_flight: list[str], default_slots: int | None) -> set[str]:
        """Return those that one more request would take past their rpm, tpm or max_parallel_requests."""
        full = {
            name
            for name, count in Counter(in_flight).items()
            if name in group.by_name and count >= (group.slots(name, default_slots) or math.inf)
        }
        if group.limits:
            self._unsubscribe = self._unsubscribe or self._selector.subscribe(self._hear)
        for name, (rpm, tpm) in group.limits.items():
            times, tokens = self._times[name], self._tokens[name]
            room = (tpm / tokens if rpm * tokens > tpm else rpm) - 1
            if len(times) > room and len(_trimmed(times, self._selector.view.now())) > room:
                full.add(name)
        return full

    def note_reply(self, name: str, reply: object) -> None:
        if name in self._times and (tokens := getattr(getattr(reply, "usage", None), "total_tokens", None)):
            self._tokens[name] += (tokens - self._tokens[name]) * (_SMOOTHING if self._tokens[name] else 1)

    def close(self) -> None:
        if self._unsubscribe is not None:
            self._unsubscribe()

    def _hear(self, record: object) -> None:
        if isinstance(record, Picked) and (times := self._times.get(record.pick.agent)) is not None:
            _trimmed(times, record.pick.timestamp).append(record.pick.timestamp)


def _trimmed(times: deque[float], now: float) -> deque[float]:
    with suppress(IndexError):  # The store's thread trims it too.
        while times[0] <= now - _MINUTE:
            times.popleft()
    return times
