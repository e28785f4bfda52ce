"""A store's history: its chunks, and the outcomes that are still in its log."""

import threading
from collections.abc import Iterator
from contextlib import suppress

from draftpick._core.engine import Core, ReplicaPort, View, batches_with, interrupt_safe_lock
from draftpick.errors import StoreError
from draftpick.store.connection import Connection
from draftpick.store.interface import Header, Store, gone, naming


class StoredArchive:
    """The history of a selector that writes to a store. It is read anew for each call, in the log's order."""

    def __init__(self, connection: Connection, header: Header) -> None:
        self._connection, self._store, self._header = connection, connection.replica.store, header

    def limit(self) -> int:
        with suppress(StoreError):  # The write that follows will report it.
            self._header = (not self._connection.is_failing and self._store.header()) or self._header
        return self._header.history_limit

    def view(self, key: bytes = b"") -> View:
        if is_open := not self._connection.is_closed:
            self._connection.sync()
        try:
            return self._read(key)
        finally:
            if not is_open:
                self._store.disconnect()

    def _read(self, key: bytes) -> View:
        if (header := self._store.header()) is None:
            raise gone(self._store.name)
        live, (tail, chunks) = self._connection.replica.port.view, self._store.history()
        config = live.config.replace(
            history_limit=shown_rows(header, live.config.history_limit), drift_detection=False
        )
        copy = ReplicaPort(Core(config, "uct", live.now, 0))
        copy.attach(header.store_id, None, defer=False)
        earlier = [] if key else list(chunks)
        with naming(self._store):
            copy.reload([*reversed(earlier), tail.snapshot or b"", *tail.blobs])
        # A row comes before its corrections, so the search from the newest chunk back can end at it.
        while key and not copy.view.has_row(key) and (chunk := next(chunks, None)) is not None:
            with naming(self._store):
                if batches := batches_with(chunk, key):
                    copy.prepend_history([batches])
        return copy.view


class LoadedArchive:
    """The history of a read-only selector. Its core has the latest rows, and gets the rest on first use."""

    def __init__(self, store: Store, port: ReplicaPort, chunks: Iterator[bytes]) -> None:
        self._store, self._port, self._chunks = store, port, chunks
        self._read: list[bytes] | None = []  # None once they have joined
        self._failure: StoreError | None = None
        self._lock = threading.RLock()

    def limit(self) -> int:
        return self._port.view.config.history_limit or 0

    def view(self, key: bytes = b"") -> View:
        with interrupt_safe_lock(self._lock):
            if self._failure is not None:  # The chunks can't be read twice, and a part must not pass for all.
                raise self._failure
            if self._read is not None:
                try:
                    self._read.extend(self._chunks)
                    with naming(self._store):
                        self._port.prepend_history(reversed(self._read))
                except StoreError as error:
                    self._failure = error
                    raise
                finally:
                    self._store.disconnect()
                self._read = None
        return self._port.view


def shown_rows(header: Header, own_limit: int | None) -> int:
    """Return how many rows a process sees: the store's limit, unless its own is lower."""
    return header.history_limit if own_limit is None else min(own_limit, header.history_limit)
