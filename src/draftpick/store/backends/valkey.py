"""The store for several machines: a stream and a hash on a Valkey or Redis server."""

import time
from collections.abc import Callable
from typing import Any

from draftpick.errors import StoreError
from draftpick.store.backends import valkey_scripts as scripts
from draftpick.store.interface import (
    FORMAT,
    Header,
    Position,
    Tail,
    check_format,
    checked_header,
    damaged,
    gone,
    lossy,
    new_store_id,
)
from draftpick.store.urls import parse_url

try:
    import redis
    from redis.backoff import NoBackoff
    from redis.exceptions import MasterDownError
    from redis.retry import Retry
except ImportError as error:
    raise StoreError("a redis:// store needs redis-py: pip install 'draftpick[redis]'") from error

PATIENCE = 5.0  # seconds for which a write is retried: enough for a server to restart
LARGEST_BLOB = 512 * 1024 * 1024  # Past its default proto-max-bulk-len, a server just hangs up.


class ValkeyStore:
    def __init__(self, url: str, *, accept_data_loss: bool = False) -> None:
        self._address = address = parse_url(url)
        self.name = address.name
        self._accept_data_loss = accept_data_loss
        # The braces keep both keys in one slot, as a script needs behind a cluster's proxy.
        self._keys = [f"{{{address.prefix}}}:header", f"{{{address.prefix}}}:log"]
        self._store_id = b""
        try:
            # Options in the URL win over these. Retries are ours, since only writes are worth the wait.
            self._client = redis.Redis.from_url(
                address.url,
                socket_timeout=5,
                socket_connect_timeout=2,
                retry=Retry(NoBackoff(), 0),
                protocol=2,
            )
            pool = self._client.connection_pool
            pool.connection_class(**pool.connection_kwargs)  # finds an unknown option, and opens no socket
        except (ValueError, TypeError, redis.RedisError) as error:
            raise self._failure("use", error) from None
        self._scripts = {source: self._client.register_script(source) for source in scripts.ALL}

    def header(self) -> Header | None:
        reply = self._run("open", scripts.HEADER)
        if reply is None and self._store_id:
            raise gone(self.name)
        return None if reply is None else self._header_from(reply)

    def create(self, retention_days: int) -> Header:
        if not self._accept_data_loss:
            self._refuse_lossy_server()
        return self._header_from(self._run("create", scripts.CREATE, FORMAT, new_store_id(), retention_days))

    def set_retention(self, days: int) -> None:
        self._run("write to", scripts.SET_RETENTION, days)

    def read(self, after: Position) -> Tail:
        snapshot, end, positions, blobs = self._run("read", scripts.READ, after or b"")
        return Tail(snapshot, positions, blobs, end)

    def append(self, blob: bytes, after: Position) -> Tail:
        self._check_size(blob)
        reply = self._run("write to", scripts.APPEND, after or b"", blob, patience=PATIENCE)
        snapshot, end, positions, blobs = reply
        return Tail(snapshot, [*positions, end], [*blobs, blob], end)

    def compact(self, snapshot: bytes, covers: Position, trim: Position) -> None:
        self._check_size(snapshot)
        self._run("compact", scripts.COMPACT, snapshot, covers, trim)

    def persist(self) -> None:
        """Do nothing: the server's `appendfsync` decides."""

    def disconnect(self) -> None:
        self._client.connection_pool.disconnect()

    def _check_size(self, blob: bytes) -> None:
        if len(blob) > LARGEST_BLOB:
            raise StoreError(f"{self.name} takes at most {LARGEST_BLOB:,} bytes as one change or snapshot")

    def _header_from(self, reply: list[bytes | None]) -> Header:
        version, store_id, days = (int(field) if field and field.isdigit() else -1 for field in reply)
        check_format(self.name, version)
        header = checked_header(self.name, str(store_id), days)
        if self._store_id not in (b"", reply[1]):
            raise gone(self.name)
        self._store_id = b"%d" % store_id
        return header

    def _refuse_lossy_server(self) -> None:
        def setting(name: str) -> str:
            try:
                return str(self._client.config_get(name).get(name))
            except redis.ResponseError as error:
                if _may_pass(error):
                    raise
                return ""  # A managed server may hide its settings.

        faults = []
        if self._attempt("open", lambda: setting("appendonly")) == "no":
            faults.append("it keeps no append-only file (set `appendonly yes`)")
        # The volatile-* policies evict only keys that have an expiry, and ours have none.
        if (policy := self._attempt("open", lambda: setting("maxmemory-policy"))).startswith("allkeys"):
            faults.append(f"it evicts keys by {policy} (set `maxmemory-policy noeviction`)")
        if faults:
            raise lossy(self.name, " and ".join(faults))

    def _run(self, action: str, source: str, *arguments: Any, patience: float = 0) -> Any:
        script = self._scripts[source]
        return self._attempt(action, lambda: script(self._keys, (self._store_id, *arguments)), patience)

    def _attempt(self, action: str, call: Callable[[], Any], patience: float = 0) -> Any:
        deadline, pause = time.monotonic() + patience, 0.0
        while True:
            try:
                return call()
            except (redis.RedisError, OSError) as error:
                if not _may_pass(error):
                    raise self._failure(action, error) from None
                self.disconnect()  # After a failover, the same name leads to the new primary.
                # A first try that timed out has used up the patience, and still deserves a second.
                if not patience or (pause and time.monotonic() + pause >= deadline):
                    raise self._failure(action, error) from None
            except BaseException:  # After Ctrl-C, the next command could be handed this one's reply.
                self.disconnect()
                raise
            time.sleep(pause)
            pause = min(2 * pause + 0.01, 0.25)

    def _failure(self, action: str, error: Exception) -> StoreError:
        cause = str(error)
        if cause.startswith(scripts.GONE):
            return gone(self.name)
        if cause.startswith((scripts.DAMAGED, "WRONGTYPE")):
            return damaged(self.name, f"see the keys {' and '.join(self._keys)}")
        for password in self._address.passwords:
            cause = cause.replace(password, "***")
        return StoreError(f"can't {action} {self.name}: {cause}")


def _may_pass(error: Exception) -> bool:
    """Return whether it comes of a restart, a failover, the network or another client's slow script."""
    if isinstance(error, redis.AuthenticationError):  # which is a kind of ConnectionError
        return False
    kinds = (redis.ConnectionError, redis.TimeoutError, redis.ReadOnlyError, MasterDownError)
    return isinstance(error, kinds) or str(error).startswith("BUSY ")
