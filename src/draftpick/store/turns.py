"""The lock by which a selector's threads take turns at its store, and the limit on waiting for it."""

import threading
import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

from draftpick.errors import StoreError

Result = TypeVar("Result")

PATIENCE = 5.0  # seconds for which a call waits behind others, if the store is failing
POLL = 0.05  # seconds between two looks at that

_backdate = ContextVar[float | None]("backdate", default=None)


class Turns:
    """A wait has no limit while the store works, since a large reload or compaction may take long."""

    def __init__(self) -> None:
        self.lock = threading.RLock()  # Reentrant, as a signal handler may close the selector.
        self.failure: str | None = None  # of the latest call to the store

    def run(self, call: Callable[[], Result], since: float | None = None) -> Result:
        """Make a call under the lock. Raise StoreError if the wait that began at `since` is overdue."""
        if self.is_ours():
            return call()
        try:
            self.take(now() if since is None else since)
            return call()
        finally:
            try:  # noqa: SIM105  Ctrl-C could come between any other call and this one.
                self.lock.release()
            except RuntimeError:
                pass

    def take(self, since: float) -> None:
        """Acquire the lock, or raise StoreError without it."""
        while not self.lock.acquire(timeout=POLL):
            if failure := self.reason_to_give_up(since):
                raise StoreError(failure)
        if failure := self.reason_to_give_up(since):
            self.lock.release()
            raise StoreError(failure)

    def is_ours(self) -> bool:
        # An RLock has no public way to ask, and a flag of ours could be left wrong by Ctrl-C.
        return self.lock._is_owned()  # type: ignore[attr-defined, no-any-return]  # noqa: SLF001

    def reason_to_give_up(self, since: float, *, is_patient: bool = True) -> str | None:
        """Return the store's failure, if a wait that began at `since` should end with it."""
        return None if is_patient and time.monotonic() - since < PATIENCE else self.failure


def backdated(call: Callable[[], Result], since: float) -> Result:
    """Make a call that has been in another queue `since` then, and count that as part of its wait."""
    token = _backdate.set(since)
    try:
        return call()
    finally:
        _backdate.reset(token)


def now() -> float:
    """Return the time from which a wait that begins now is counted."""
    return _backdate.get() or time.monotonic()
