"""redis-py's client for each kind of server."""

from collections.abc import Callable
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from draftpick.store.urls import Address


class Single:
    """A server with one address."""

    def __init__(self, client: redis.Redis) -> None:
        self._client = client
        self.execute: Callable[..., Any] = client.execute_command
        pool = client.connection_pool
        pool.connection_class(**pool.connection_kwargs)  # finds an unknown option, and opens no socket

    def primary(self, key: Any) -> Any:
        return self._client

    def disconnect(self, *, in_use: bool) -> None:
        self._client.connection_pool.disconnect(inuse_connections=in_use)


def server_at(address: Address) -> Single:
    # Options in the URL win over these. Retries are ours, since only writes are worth the wait.
    return Single(
        redis.Redis.from_url(
            address.url, socket_timeout=5, socket_connect_timeout=2, retry=Retry(NoBackoff(), 0), protocol=2
        )
    )
