"""A change in an agent's success rate, and how it is made known."""

from collections.abc import Callable
from typing import NamedTuple

from draftpick.errors import logger


class Change(NamedTuple):
    """An agent's success rate moved from `before` to `after`, as noticed at `time` (epoch seconds).

    `after` is the rate in the few outcomes that gave the change away, so it tends to overstate it.
    """

    agent: str
    time: float
    task_types: tuple[str, ...]
    before: float
    after: float

    @property
    def fell(self) -> bool:
        return self.after < self.before

    def __str__(self) -> str:
        verb, task_types = "fell" if self.fell else "rose", ", ".join(map(repr, self.task_types))
        rates = f"from {self.before:.0%} to {self.after:.0%}"
        return f"the success rate of {self.agent!r} {verb} {rates} in {task_types}"


def announce(change: Change, hook: Callable[[Change], object] | None) -> None:
    """Log a change and call the hook. Its error is only logged, since the outcome is recorded anyway."""
    log = logger(__name__)
    log.warning("%s", change)
    if hook is not None:
        try:
            hook(change)
        except Exception:
            log.exception("on_drift failed")
