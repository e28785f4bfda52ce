"""Finds the primary that has a store's keys, with redis-py's client for each kind of deployment."""

from typing import Any, Protocol

import redis
from redis.backoff import NoBackoff
from redis.cluster import ClusterNode, RedisCluster
from redis.connection import parse_url
from redis.retry import Retry
from redis.sentinel import Sentinel

from draftpick.store.urls import Address, Host

SPARE_NODES = 3  # of a cluster, kept in case those in the URL fail. Each may cost a timeout in an outage.


class Server(Protocol):
    """Making one opens no socket."""

    def primary(self) -> redis.Redis:
        """Return a client of the primary."""

    def disconnect(self, *, has_failed: bool = False) -> None:
        """Close the idle sockets. After a failure, look for the primary anew."""


class Single:
    """A server with one address."""

    def __init__(self, options: dict[str, Any]) -> None:
        self._client = _client(options)

    def primary(self) -> redis.Redis:
        return self._client

    def disconnect(self, *, has_failed: bool = False) -> None:
        _close_idle(self._client)


class BehindSentinels:
    """A primary that Sentinels watch. The client asks them for its address whenever it connects."""

    def __init__(self, address: Address, options: dict[str, Any]) -> None:
        options = _with_tls_as_flag(_without(options, "host", "port"))
        asking = _for_asking(_without(options, "db", "username", "password")) | address.sentinel_login
        self._sentinel = Sentinel(address.hosts, sentinel_kwargs=asking)
        self._client: redis.Redis = self._sentinel.master_for(address.service, **options)

    def primary(self) -> redis.Redis:
        return self._client

    def disconnect(self, *, has_failed: bool = False) -> None:
        for client in (self._client, *self._sentinel.sentinels):
            _close_idle(client)


class InCluster:
    """The node of a cluster that has a key.

    The cluster's client only finds it. Given a command, that client would meet a timeout by asking every
    node in turn, each for as long again, and so a wait would have no useful bound.
    """

    def __init__(self, address: Address, options: dict[str, Any], key: str) -> None:
        if options.pop("db", 0):
            raise ValueError("a cluster has only database 0; name a store with ?prefix=NAME")
        self._hosts, self._options, self._key = address.hosts, _without(options, "host", "port"), key
        self._spares: list[Host] = []
        self._client: redis.Redis | None = None

    def primary(self) -> redis.Redis:
        if (client := self._client) is None:
            host, port = self._find()
            client = self._client = _client(self._options | {"host": host, "port": port})
        return client

    def disconnect(self, *, has_failed: bool = False) -> None:
        if (client := self._client) is not None:
            _close_idle(client)
        if has_failed:
            self._client = None

    def _find(self) -> Host:
        nodes = [ClusterNode(*host) for host in {*self._spares, *self._hosts}]  # type: ignore[no-untyped-call]
        options = _for_asking(_with_tls_as_flag(self._options))
        with RedisCluster(startup_nodes=nodes, require_full_coverage=False, **options) as cluster:
            ours = cluster.get_node_from_key(self._key)
            self._spares = [(node.host, node.port) for node in cluster.get_nodes() if node != ours]
            del self._spares[SPARE_NODES:]
            return ours.host, ours.port


def server_at(address: Address, key: str) -> Server:
    # Options in the URL win over these. Retries are ours, since only writes are worth the wait.
    options: dict[str, Any] = {"socket_timeout": 5, "socket_connect_timeout": 2, "protocol": 2}
    options["max_connections"] = 2**31  # An interrupt inside redis-py can leave one counted as in use.
    options |= parse_url(address.url)  # type: ignore[no-untyped-call]
    options["retry"] = Retry(NoBackoff(), 0)
    pool = redis.ConnectionPool(**options)
    pool.connection_class(**pool.connection_kwargs)  # finds an unknown option, and opens no socket
    if address.topology == "sentinel":
        return BehindSentinels(address, options)
    return InCluster(address, options, key) if address.topology == "cluster" else Single(options)


def _client(options: dict[str, Any]) -> redis.Redis:
    return redis.Redis.from_pool(redis.ConnectionPool(**options))


def _close_idle(client: redis.Redis) -> None:
    # One that is in use is another thread's. redis-py never uses it in the child of a fork.
    client.connection_pool.disconnect(inuse_connections=False)


def _for_asking(options: dict[str, Any]) -> dict[str, Any]:
    """Return the options for asking where the primary is. A node that is slow at that is passed over."""
    return options | {"socket_timeout": options["socket_connect_timeout"]}


def _with_tls_as_flag(options: dict[str, Any]) -> dict[str, Any]:
    """Return the options for a client that chooses the class of its connections itself."""
    uses_tls = options.get("connection_class") is redis.SSLConnection
    return _without(options, "connection_class") | {"ssl": uses_tls}


def _without(options: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name not in names}
