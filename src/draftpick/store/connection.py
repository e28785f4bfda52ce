"""An open selector's life on its store: syncing, forking, and the ways in which it can end."""

import logging
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from draftpick._base import checks
from draftpick._base.records import StoreStatus
from draftpick._core.engine import Events, Listeners
from draftpick.errors import StoreError
from draftpick.store import process_hooks, turns
from draftpick.store.interface import Spooled, Unanswered, gone
from draftpick.store.local.decision_log import DecisionLog
from draftpick.store.local.statistics_file import StatisticsFile
from draftpick.store.replica import Replica
from draftpick.store.sync_thread import SyncThread, refusal

Result = TypeVar("Result")

PATIENCE_WHEN_DROPPED = 2.0  # seconds
PATIENCE_OF_A_FORK = 0.5  # seconds, for a store that is failing

logger = logging.getLogger("draftpick.store")


class Connection:
    """A selector's tie to its store. It holds only the core, so it can save a selector that was dropped."""

    def __init__(
        self,
        replica: Replica,
        statistics_file: StatisticsFile,
        log: DecisionLog,
        listeners: Listeners,
        *,
        flush_interval: float | None,
        is_seeded: bool,
    ) -> None:
        self.replica, self.background = replica, SyncThread(replica, log, listeners, flush_interval or 0.0)
        self._statistics_file, self._log, self._is_seeded = statistics_file, log, is_seeded
        self._is_closed = self._is_dropped = self._is_held_for_fork = False
        self._refuse_as_closed = refusal(f"this selector on {replica.store.name} is closed")
        replica.port.connect(self, is_remote=replica.store.shares_commits)

    @property
    def is_closed(self) -> bool:
        return self._is_closed

    @property
    def is_failing(self) -> bool:
        """Whether the store is known to be down."""
        return self.background.is_failing or self.replica.turns.failure is not None

    def status(self) -> StoreStatus:
        lag = time.monotonic() - self.background.read_at
        return StoreStatus(not self.is_failing, lag, self.replica.unsent_size)

    def start(self) -> None:
        self.background.start()
        if self.replica.store.shares_commits:
            self.replica.queue.start(self.replica.send_together)
        process_hooks.register(self)

    def retention_days(self) -> int:
        """Return the store's retention, which may be longer than the selector's own."""
        header = self._in_turn(self.replica.store.header)
        if header is None:
            raise gone(self.replica.store.name)
        return header.retention_days

    def sync(self) -> None:
        if self.replica.is_interrupted:
            raise StoreError("can't sync from a signal handler or finaliser that interrupted a store's call")
        self._in_turn(self._exchange)
        self.replica.store.persist()
        self.background.tell_listeners()
        self._log.write_all()

    def flush(self) -> bool:
        """Send the journal, or spool it if the store is failing. Return whether it was sent."""
        if self.is_failing or self._is_closed or self.replica.is_interrupted:
            self.spool()
            return False
        try:
            self.replica.commit(None)
        except StoreError as error:
            self.background.note_failure(error)
            return False
        return True

    def spool(self) -> None:
        """Copy what a server has yet to get to this machine's disk, without waiting for the server."""
        if not (self._is_closed or self.replica.is_interrupted):
            self.replica.spool_unsent()

    def commit_or_hold(
        self, events: Events, commit: Callable[[Events], list[bool]] | None = None
    ) -> list[bool]:
        """Commit events that would count twice if their caller tried again. If it raises, they never count.

        So those that get no answer are held, and sent until they do; but for any too large to send again.
        """
        commit = commit or self.replica.commit
        if self.is_failing:
            commit(Events())  # This waits for the store, and raises with nothing in doubt.
        try:
            self.replica.to_resend.add(events)
            return commit(events)
        except Unanswered as error:
            self.background.note_failure(error)
            if events not in self.replica.to_resend:
                raise
            return []
        finally:
            self.replica.to_resend.discard(events)

    def close(self, finish_commits: Callable[[], None] | None = None) -> None:
        """Save and stop. `finish_commits` waits for those that are on their way from other threads."""
        since = time.monotonic()
        if self.replica.is_interrupted:  # Its last writes must not join a transaction that never commits.
            self.replica.store.disconnect()
        elif finish_commits is not None:
            finish_commits()
        try:
            self._end(since, closing=True)
        finally:
            process_hooks.unregister(self)

    def close_dropped(self) -> None:
        """Close on our own thread, since a finaliser may run in one that holds any lock."""
        if self._is_closed:
            self.replica.port.detach()
        elif not self.background.is_stopped:
            self._is_dropped = True
            self.background.stop(self._close_and_detach)
            if threading.current_thread() is not self.background.thread:
                self.background.thread.join(PATIENCE_WHEN_DROPPED)

    def at_exit(self) -> None:
        """Save without closing, as another exit handler may still record."""
        try:
            self._end(time.monotonic(), closing=False)
        except StoreError as error:
            logger.error("%s", error)

    def before_fork(self) -> None:
        """Disconnect, as no file or socket may be shared. Don't wait for a call to a failing store."""
        try:
            self.replica.turns.take(time.monotonic() + PATIENCE_OF_A_FORK - turns.PATIENCE)
            self._is_held_for_fork = True
        except StoreError:
            self._is_held_for_fork = False
        self._log.lock.acquire()
        if self._is_held_for_fork:
            self.replica.seal()
            self.replica.store.disconnect()

    def after_fork(self, *, in_child: bool) -> None:
        self._log.lock.release()
        if self._is_held_for_fork:
            self.replica.lock.release()
        if not in_child:
            return
        self.replica.renew_lock()
        if not self._is_held_for_fork:
            self.replica.store.disconnect()
            self.replica.port.needs_reload = True
        if self._is_closed or self._is_dropped:
            process_hooks.unregister(self)
            return
        port = self.replica.port
        latest: list[bytes] = []
        port.seal_journal(latest)
        if latest:  # Another thread's changes, which the parent will send.
            port.needs_reload = True
        port.become_new_writer(None if self._is_seeded else checks.seed(None))
        self._log.entries.clear()
        self.start()

    def _exchange(self) -> None:
        self.background.exchange(flush=True)
        if self.replica.port.journal_weights():  # Only now, since others may have settled our picks.
            self.background.exchange(flush=True)

    def _close_and_detach(self) -> None:
        try:
            self.close()
        except StoreError as error:
            logger.error("%s", error)
        self.replica.port.detach()  # The core and the replica hold each other, and may be large.

    def _in_turn(self, call: Callable[[], Result]) -> Result:
        def if_open() -> Result:
            if self._is_closed:
                self._refuse_as_closed()
            return call()

        return self.replica.turns.run(if_open)

    def _end(self, since: float, *, closing: bool) -> None:
        is_stopped = False

        def stop() -> bool:
            nonlocal is_stopped
            is_stopped = True
            if self._is_closed:
                return False
            if closing:
                self._is_closed = True
                self.replica.port.add_guard(self._refuse_as_closed)
            self.background.stop()
            self.replica.queue.stop()
            return True

        try:
            self.replica.turns.run(lambda: self._save() if stop() else None, since)
        except StoreError as error:
            if is_stopped:
                raise
            if stop():  # Our turn never came.
                self._log.write_all()
                if self.replica.unsent_size:
                    raise self._unsaved(error) from error

    def _save(self) -> None:
        try:
            try:
                self.replica.port.journal_weights()
                self.replica.flush()
            except StoreError as error:
                raise self._unsaved(error) from error
            self._statistics_file.replace(self.replica.port.view, self.replica.follow)
            if self.replica.turns.failure is None:  # Otherwise it would only be another wait.
                self.replica.compactor.tidy()
        finally:
            self.replica.store.disconnect()
            self._log.write_all()
        self.replica.store.persist()  # The last process to disconnect has nothing left to do here.

    def _unsaved(self, error: StoreError) -> StoreError:
        message = f"{error}; the selector's latest changes were not saved"
        if (spool := self.replica.spool) is not None and self.replica.spool_unsent():
            spool.persist()
            folder = spool.path.parent
            return Spooled(f"{message} there, but wait in {folder} for the next selector that writes to it")
        return StoreError(message)
