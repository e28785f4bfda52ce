"""The background thread of an open selector: sends, follows, writes the logs and compacts."""

import logging
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import suppress

from draftpick import limits
from draftpick._core.engine import Listeners, interrupt_safe_lock
from draftpick.errors import StoreError
from draftpick.store.local.decision_log import DecisionLog
from draftpick.store.replica import LARGEST_SEND, Replica

TICK = 0.1  # seconds between two looks at the store
PERSIST_INTERVAL = 1.0  # seconds of commits that a power cut may take
SLOW_PACE = 1024 * 1024  # bytes of changes in a second, while a log that has outrun compaction is folded

logger = logging.getLogger("draftpick.store")


class SyncThread:
    """The thread. It holds the listeners weakly: they may hold the selector, which must be free to go."""

    def __init__(
        self, replica: Replica, log: DecisionLog, listeners: Listeners, flush_interval: float
    ) -> None:
        self._replica, self._log, self._listeners = replica, log, weakref.ref(listeners)
        self._flush_interval = flush_interval
        self._tick = min(TICK, max(flush_interval or TICK, 0.001))
        self._stop = threading.Event()
        self._last_job: Callable[[], object] | None = None
        self._guards: dict[str, Callable[[], None] | None] = {}  # those that are up, by role
        self.is_failing = False
        self.read_at = time.monotonic()  # when the store last answered

    def start(self) -> None:
        """Start the thread; or another, in the child of a fork."""
        now, self._stop = time.monotonic(), threading.Event()
        self._round_at, self._flush_at = now + self._tick, now + self._flush_interval
        self._persist_at = now + PERSIST_INTERVAL
        self._set_guard("pace", None)  # The parent may have been compacting.
        self.thread = threading.Thread(target=self._run, name="draftpick", daemon=True)
        self.thread.start()

    @property
    def is_stopped(self) -> bool:
        return self._stop.is_set()

    def stop(self, last_job: Callable[[], object] | None = None) -> None:
        """Have the thread leave the store alone, but for one last job. This doesn't wait."""
        self._last_job = last_job
        self._stop.set()

    def exchange(self, *, flush: bool) -> None:
        """Send our changes if asked to, and read the others'. The caller holds the replica's lock."""
        if flush or self.is_failing:
            self._replica.flush()
        self._replica.follow()
        self.read_at = time.monotonic()
        if self.is_failing:
            logger.info("%s works again", self._replica.store.name)
            self.is_failing = False
            self._replica.port.share_the_day(False)
            self._set_guard("refusal", None)

    def note_failure(self, error: Exception) -> None:
        """Log the first error of an outage, spool the changes, and refuse more once too many wait."""
        was_failing, self.is_failing = self.is_failing, True  # first, as other threads may have failed too
        if not was_failing:
            self._replica.port.share_the_day(True)
            logger.warning("%s; trying on", error, exc_info=not isinstance(error, StoreError))
        self._replica.spool_unsent()
        if self._replica.unsent_size > limits.MAX_UNSENT_BYTES:
            cause = f"over {limits.MAX_UNSENT_BYTES:,} bytes of changes are waiting for the store: {error}"
            self._set_guard("refusal", refusal(cause))

    def tell_listeners(self) -> None:
        """Deliver what other processes did. The caller must not hold the replica's lock."""
        if (listeners := self._listeners()) is not None:
            listeners.deliver()

    def compact(self) -> None:
        """Compact the log if that is due. It never raises."""
        compactor = self._replica.compactor
        try:
            if not self.is_failing:
                self._set_guard("pace", self._back_pressure() if compactor.is_outrun else None)
                compactor.compact_if_due(self._stop.is_set, self._do_round_if_due)
        except Exception:  # such as a MemoryError, which must not end this thread
            logger.exception("the log was not compacted")
            compactor.backlog = 0
        finally:
            self._set_guard("pace", None)

    def _run(self) -> None:
        pause = self._tick
        while not self._stop.wait(pause):
            self._do_round()
            self._tell_listeners_safely()
            self.compact()
            pause = 0 if self._log.is_behind else TICK if self.is_failing else self._tick
        last_job, self._last_job = self._last_job, None
        if last_job is not None:
            last_job()

    def _tell_listeners_safely(self) -> None:
        while True:  # Each failure uses up a record.
            try:
                return self.tell_listeners()
            except BaseException:  # such as a SystemExit, which here has no caller to go to
                logging.getLogger("draftpick.listeners").exception("a listener failed")

    def _do_round(self) -> None:
        began = time.monotonic()
        if is_due := began + self._tick / 2 >= self._flush_at:
            self._flush_at = began + self._flush_interval
        self._look_at_store(flush=is_due)
        if time.monotonic() >= self._persist_at:
            self._persist_at = time.monotonic() + PERSIST_INTERVAL
            self._persist()
            # A user's clock may raise. Their next call will report that, and it must not end this thread.
            with suppress(Exception):
                self._log.expire_if_due(self._replica.port.view.now())
        self._log.write_some()
        ended = time.monotonic()
        self._round_at = ended + max(self._tick, ended - began)  # Compaction gets at least half the time.

    def _do_round_if_due(self) -> None:
        """Do a round during a compaction, which takes seconds in a large store."""
        if time.monotonic() >= self._round_at and not self.is_failing:
            self._do_round()

    def _look_at_store(self, *, flush: bool) -> None:
        with interrupt_safe_lock(self._replica.lock):
            try:
                if not self.is_stopped:
                    self.exchange(flush=flush or self._replica.unsent_size > LARGEST_SEND)
                    if time.monotonic() >= self._persist_at:
                        self._replica.send_spooled()
                        self._replica.send_edited_budgets()
            except Exception as error:
                self.note_failure(error)

    def _persist(self) -> None:
        try:
            self._replica.persist()
        except StoreError as error:
            logger.warning("%s", error)

    def _set_guard(self, role: str, guard: Callable[[], None] | None) -> None:
        earlier, self._guards[role] = self._guards.get(role), guard
        if guard is not None:
            self._replica.port.add_guard(guard)
        if earlier is not None:
            self._replica.port.remove_guard(earlier)

    def _back_pressure(self) -> Callable[[], None]:
        """Return a guard that keeps changes to a slow pace, or busy threads could outrun every compaction.

        To stop them altogether would make one call wait for all of it, which takes seconds.
        """
        replica, compactor = self._replica, self._replica.compactor
        began, compacting = time.monotonic(), threading.current_thread()
        compactor.measured, unsent = compactor.backlog, replica.unsent_size

        def keep_pace() -> None:
            while self._guards["pace"] is keep_pace and threading.current_thread() is not compacting:
                written = compactor.backlog - compactor.measured + replica.unsent_size - unsent
                if written <= SLOW_PACE * (time.monotonic() - began):
                    return
                time.sleep(0.001)

        return keep_pace


def refusal(cause: str) -> Callable[[], None]:
    """Return a guard that refuses every change with a StoreError."""

    def refuse() -> None:
        raise StoreError(cause)

    return refuse
