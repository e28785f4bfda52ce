"""Looks after an open selector: its background thread, its local files, and its end."""

import logging
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial

from draftpick import checks, limits
from draftpick._core.engine import Engine, holding
from draftpick.config import Config
from draftpick.errors import StoreError
from draftpick.store import lifetime
from draftpick.store.interface import Store, gone
from draftpick.store.replica import LARGEST_SEND, Replica
from draftpick.store.statistics_file import StatisticsFile
from draftpick.store.trail import Trail

TICK = 0.1  # seconds between two looks at the store
PERSIST_INTERVAL = 1.0  # seconds of commits that a power cut may take
PATIENCE_WHEN_DROPPED = 2.0  # seconds

logger = logging.getLogger("draftpick.store")


class Keeper:
    """Holds its selector weakly, so that one which is dropped can be noticed, saved and freed."""

    def __init__(
        self,
        engine: Engine,
        config: Config,
        store: Store,
        statistics_file: StatisticsFile,
        trail: Trail,
        *,
        flush_interval: float | None,
        is_seeded: bool,
    ) -> None:
        self._reference: Callable[[], Engine | None] = weakref.ref(engine)
        self.replica = Replica(store, config, self._engine)
        self._statistics_file, self._trail = statistics_file, trail
        self._flush_interval, self._is_seeded = flush_interval or 0.0, is_seeded
        self._is_closed = self._is_dropped = self._is_failing = False
        self._stop = threading.Event()

    @property
    def retention_days(self) -> int:
        """The store's, which may be longer than the selector's own."""
        with holding(self.replica.lock):
            if self._is_closed:
                self._refuse_as_closed()
            header = self.replica.store.header()
        if header is None:
            raise gone(self.replica.store.name)
        return header.retention_days

    def start(self) -> None:
        now, self._tick = time.monotonic(), min(TICK, max(self._flush_interval or TICK, 0.001))
        self._round_at, self._flush_at = now + self._tick, now + self._flush_interval
        self._persist_at = now + PERSIST_INTERVAL
        self._thread = threading.Thread(target=self._run, name="draftpick", daemon=True)
        self._thread.start()
        lifetime.register(self)

    def sync(self) -> None:
        if self.replica.is_interrupted:
            raise StoreError("can't sync from a signal handler or finaliser that interrupted a store's call")
        with holding(self.replica.lock):
            if self._is_closed:
                self._refuse_as_closed()
            self._exchange(flush=True)
        self.replica.store.persist()
        self._trail.write_all()

    def flush_unless_failing(self) -> None:
        """Never raises a store's error: the changes are kept, and the background thread tries on."""
        # Before the lock too, which that thread holds while it waits for the store.
        if self._is_failing or self.replica.is_interrupted:
            return
        with holding(self.replica.lock):
            try:
                if not (self._is_failing or self._is_closed):
                    self.replica.flush()
            except StoreError as error:
                self._note_failure(error)

    def close(self) -> None:
        if self.replica.is_interrupted:  # Its last writes must not join a transaction that never commits.
            self.replica.store.disconnect()
        try:
            with holding(self.replica.lock):
                if not self._is_closed:
                    self._is_closed = True
                    self._engine()._guard = self._refuse_as_closed
                    self._save_and_stop()
        finally:
            lifetime.unregister(self)

    def close_dropped(self, engine: Engine) -> None:
        """A finaliser may run in a thread that holds any lock, so our own thread does the closing."""
        if self._stop.is_set():
            return
        self._reference, self._is_dropped = (lambda: engine), True
        self._stop.set()
        if threading.current_thread() is not self._thread:
            self._thread.join(PATIENCE_WHEN_DROPPED)

    def at_exit(self) -> None:
        """Saves without closing, as another exit handler may still record."""
        try:
            with holding(self.replica.lock):
                if not self._is_closed and self._reference() is not None:
                    self._save_and_stop()
        except StoreError as error:
            logger.error("%s", error)

    def before_fork(self) -> None:
        """A SQLite connection that crosses a fork loses commits, even if the child never uses it."""
        self.replica.lock.acquire()
        self._trail.lock.acquire()
        self._across_fork = self._reference()
        if self._across_fork is not None:
            self.replica.seal(self._across_fork)
        self.replica.store.disconnect()

    def after_fork(self, *, in_child: bool) -> None:
        engine, self._across_fork = self._across_fork, None
        self._trail.lock.release()
        self.replica.lock.release()
        if not in_child:
            return
        if engine is None or self._is_closed or self._is_dropped:
            lifetime.unregister(self)
            return
        latest: list[bytes] = []
        engine._seal_journal(latest)
        if latest:  # Another thread's changes, which the parent will send.
            engine._out_of_order = True
        engine._become_new_writer()
        if not self._is_seeded:
            engine._reseed(checks.seed(None))
        self._trail.entries.clear()
        self._stop = threading.Event()
        self.start()

    def _engine(self) -> Engine:
        engine = self._reference()
        if engine is None:
            raise StoreError("the selector is gone")
        return engine

    def _run(self) -> None:
        pause = self._tick
        while not self._stop.wait(pause):
            self._do_round()
            self._compact()
            pause = 0 if self._trail.is_behind else TICK if self._is_failing else self._tick
        if self._is_dropped:
            try:
                self.close()
            except StoreError as error:
                logger.error("%s", error)
            self._reference = lambda: None

    def _do_round(self) -> None:
        began = time.monotonic()
        if is_due := began + self._tick / 2 >= self._flush_at:
            self._flush_at = began + self._flush_interval
        self._look_at_store(flush=is_due)
        if time.monotonic() >= self._persist_at:
            self._persist_at = time.monotonic() + PERSIST_INTERVAL
            self._persist()
            self._expire_logs()
        self._trail.write_some()
        ended = time.monotonic()
        self._round_at = ended + max(self._tick, ended - began)  # A fold gets at least half the time.

    def _do_round_if_due(self) -> None:
        """A large store takes seconds to fold, and changes must not wait that long to be saved."""
        if time.monotonic() >= self._round_at:
            self._do_round()

    def _look_at_store(self, *, flush: bool) -> None:
        engine = self._reference()  # Keeps it alive until the lock is free again.
        with holding(self.replica.lock):
            if engine is None or self._stop.is_set():
                return
            try:
                self._exchange(flush=flush or self.replica.unsent_size > LARGEST_SEND)
            except Exception as error:
                self._note_failure(error)

    def _persist(self) -> None:
        try:
            self.replica.store.persist()
        except StoreError as error:
            logger.warning("%s", error)

    def _expire_logs(self) -> None:
        # A user's clock may raise. Their next call will report that, and it must not end this thread.
        with suppress(Exception):
            now = self._engine()._now()
            self._trail.expire_if_due(now)

    def _compact(self) -> None:
        try:
            with self._holding_back_changes() if self.replica.compactor.is_outrun else nullcontext():
                if not self._is_failing:
                    self.replica.compactor.compact_if_due(self._stop.is_set, self._do_round_if_due)
        except Exception:  # such as a MemoryError, which must not end this thread
            logger.exception("the log was not compacted")
            self.replica.compactor.backlog = 0

    @contextmanager
    def _holding_back_changes(self) -> Iterator[None]:
        """Busy threads could otherwise write faster than this one folds, and so without bound."""
        engine = self._reference()
        with holding(self.replica.lock):
            if engine is None or engine._guard is not None:
                yield
                return
            engine._guard = self._wait_for_lock
            try:
                yield
            finally:
                if not self._is_closed:  # A finaliser may have closed it.
                    engine._guard = None

    def _wait_for_lock(self) -> None:
        with holding(self.replica.lock):
            pass

    def _note_failure(self, error: Exception) -> None:
        if not self._is_failing:
            logger.warning("%s; trying on", error, exc_info=not isinstance(error, StoreError))
        self._is_failing = True
        if self.replica.unsent_size > limits.MAX_UNSENT_BYTES:
            self._engine()._guard = partial(_refuse_as_full, str(error))

    def _exchange(self, *, flush: bool) -> None:
        if flush or self._is_failing:
            self.replica.flush()
        self.replica.follow()
        if self._is_failing:
            logger.info("%s works again", self.replica.store.name)
            self._is_failing, self._engine()._guard = False, None

    def _save_and_stop(self) -> None:
        self._stop.set()
        try:
            try:
                self.replica.flush()
            except StoreError as error:
                raise StoreError(f"{error}; the selector's latest changes were not saved") from error
            self._statistics_file.replace(self._latest_engine)
            self.replica.compactor.tidy()
        finally:
            self.replica.store.disconnect()
            self._trail.write_all()
        self.replica.store.persist()  # The last process to disconnect has nothing left to do here.

    def _latest_engine(self) -> Engine:
        self.replica.follow()
        return self._engine()

    def _refuse_as_closed(self) -> None:
        raise StoreError(f"this selector on {self.replica.store.name} is closed")


def _refuse_as_full(cause: str) -> None:
    raise StoreError(f"over {limits.MAX_UNSENT_BYTES:,} bytes of changes are waiting for the store: {cause}")
