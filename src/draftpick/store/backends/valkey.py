"""The store for several machines: a stream and two hashes on a Valkey or Redis server."""

from collections.abc import Iterator
from itertools import accumulate, takewhile
from typing import Any

from draftpick.errors import StoreError
from draftpick.store.backends import valkey_scripts as scripts
from draftpick.store.backends.valkey_link import Link, Refusal
from draftpick.store.compaction import BLOB_COST
from draftpick.store.interface import (
    Chunk,
    Header,
    Position,
    Tail,
    Unanswered,
    check_format,
    checked_header,
    damaged,
    gone,
    lossy,
    new_store_id,
)
from draftpick.store.urls import parse_url

PATIENCE = 5.0  # seconds for which a write is retried: enough for a server to restart
LARGEST_BLOB = 512 * 1024 * 1024  # Past its default proto-max-bulk-len, a server just hangs up.
KEPT_BYTES = 256 * 1024  # of the log that a snapshot covers


class ValkeyStore:
    default_history_limit = 100_000
    shares_commits = True
    blob_cost = BLOB_COST

    def __init__(self, url: str, *, accept_data_loss: bool = False) -> None:
        address = parse_url(url)
        self.name = address.name
        self._accept_data_loss = accept_data_loss
        self._keys, self._link = address.keys, Link(address)
        self._store_id = b""

    def header(self) -> Header | None:
        reply = self._run("open", scripts.HEADER)
        if reply is None and self._store_id:
            raise gone(self.name)
        return None if reply is None else self._header_from(reply)

    def create(self, retention_days: int, history_limit: int, store_id: int | None = None) -> Header:
        if not self._accept_data_loss:
            self._refuse_lossy_server()
        self.header()  # The upgrade must not put a checksum on a damaged one.
        store_id = new_store_id() if store_id is None else store_id
        reply = self._run("create", scripts.CREATE, b"", store_id, retention_days, history_limit)
        return self._header_from(reply)

    def configure(self, *, retention_days: int | None = None, history_limit: int | None = None) -> None:
        settings = (b"" if value is None else value for value in (retention_days, history_limit))
        self._run("write to", scripts.CONFIGURE, *settings)

    def read(self, after: Position) -> Tail:
        return Tail(*self._run("read", scripts.READ, after or b""))

    def append(self, blob: bytes, after: Position) -> Tail:
        self._check_size(blob)
        snapshot, blobs, end, start = self._run(
            "write to", scripts.APPEND, after or b"", blob, patience=PATIENCE
        )
        return Tail(snapshot, [*blobs, blob], end, start)

    def seal(self) -> Tail:
        return self.read(None)

    def compact(self, sealed: Tail, snapshot: bytes, chunk: Chunk, first_day: int) -> None:
        self._check_size(snapshot)
        self._check_size(chunk.blob)
        kept = sum(size <= KEPT_BYTES for size in accumulate(map(len, reversed(sealed.blobs))))
        self._run("compact", scripts.COMPACT, sealed.start, sealed.end, kept, snapshot, *chunk, first_day)

    def history(self) -> tuple[Tail, Iterator[bytes]]:
        tail, index = self._run("read", scripts.HISTORY, b"")
        chunks = (self._run("read", scripts.CHUNK, line.split(b",")[0]) for line in index.split(b";")[:-1])
        return Tail(*tail), takewhile(bool, chunks)  # The oldest may expire while we read.

    def persist(self) -> None:
        """Do nothing: the server's `appendfsync` decides."""

    def disconnect(self) -> None:
        self._link.disconnect()

    def _check_size(self, blob: bytes) -> None:
        if len(blob) > LARGEST_BLOB:
            raise StoreError(f"{self.name} takes at most {LARGEST_BLOB:,} bytes as one change or snapshot")

    def _header_from(self, reply: list[bytes | None]) -> Header:
        version, store_id, days, limit = (int(field) if field and field.isdigit() else -1 for field in reply)
        limit = self.default_history_limit if version == 1 else limit
        header = checked_header(self.name, Header(store_id, days, limit))
        if self._store_id not in (b"", reply[1]):
            raise gone(self.name)
        self._store_id = b"%d" % store_id
        return header

    def _refuse_lossy_server(self) -> None:
        faults = []
        appends = self._link.setting("appendonly", "aof_enabled")
        policy = self._link.setting("maxmemory-policy", "maxmemory_policy")
        if not (appends and policy):
            faults.append("it shows its settings neither by CONFIG nor by INFO (allow this user `+info`)")
        if appends in ("no", "0"):
            faults.append("it keeps no append-only file (set `appendonly yes`)")
        # The volatile-* policies evict only keys that have an expiry, and ours have none.
        if policy.startswith("allkeys"):
            faults.append(f"it evicts keys by {policy} (set `maxmemory-policy noeviction`)")
        if faults:
            raise lossy(self.name, " and ".join(faults))

    def _run(self, action: str, script: str, *arguments: Any, patience: float = 0) -> Any:
        try:
            return self._link.run(action, script, (self._store_id, *arguments), patience)
        except Refusal as refusal:
            code, _, detail = refusal.reply.partition(" ")
            if code == scripts.GONE:
                raise gone(self.name) from None
            if code == scripts.NEWER and detail.isdecimal():
                check_format(self.name, int(detail))
            if code in (scripts.NEWER, scripts.DAMAGED, "WRONGTYPE"):
                raise damaged(self.name, f"see the keys {', '.join(self._keys)}") from None
            if refusal.was_retry:
                raise Unanswered(*refusal.args) from None
            raise
