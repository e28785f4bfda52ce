"""Runs scripts on a server, tries again through an outage, and keeps passwords out of its errors."""

import hashlib
import re
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any, TypeVar

from draftpick.errors import StoreError
from draftpick.store.interface import Unanswered
from draftpick.store.urls import Address

try:
    import redis
    from redis.exceptions import (
        AskError,
        ClusterError,
        MasterDownError,
        NoScriptError,
        RedisClusterException,
        TryAgainError,
    )

    from draftpick.store.backends.valkey_servers import server_at
except ImportError as error:
    raise StoreError("a redis:// store needs redis-py: pip install 'draftpick[redis]'") from error

Result = TypeVar("Result")

_ERRORS = (redis.RedisError, RedisClusterException, OSError)
_PASSING = (
    *(redis.ConnectionError, redis.TimeoutError, redis.ReadOnlyError, MasterDownError),
    *(ClusterError, RedisClusterException, TryAgainError),
)
_PASSING_REPLY = re.compile(r"(^|-)(BUSY|NOREPLICAS|READONLY) ")  # Redis 6 wraps a script's error in its own.
_CLIENT_REPR = re.compile(r"<redis\.client\.Redis.*?> - ")  # in Sentinel's errors, with all of its options


class Refusal(StoreError):
    """The server answered with an error."""

    reply = ""
    was_retry = False  # so an earlier try may have landed


class Link:
    """The way to the server that has a store's keys. It connects when it is first used."""

    def __init__(self, address: Address) -> None:
        keys = address.keys
        self._address, self._keys = address, (len(keys), *(key.encode() for key in keys))
        self._is_down = False
        try:
            self._server = server_at(address, keys[0])
        except (ValueError, TypeError, *_ERRORS) as error:
            raise self._failure("use", error) from None

    def run(self, action: str, script: str, arguments: Sequence[Any], patience: float) -> Any:
        """Return a script's reply. Through an outage, try again for `patience` seconds."""
        return self._attempt(action, lambda: self._evaluate(script, arguments), patience)

    def setting(self, name: str, name_in_info: str) -> str:
        """Return a setting from CONFIG, which a managed server may hide, or else from INFO; or else ""."""

        def ask() -> str:
            client = self._server.primary()
            for source, key in ((partial(client.config_get, name), name), (client.info, name_in_info)):
                try:
                    with suppress(KeyError):
                        return str(source()[key])
                except redis.ResponseError as error:
                    if self._may_pass(error):
                        raise
            return ""

        return self._attempt("open", ask, 0)

    def disconnect(self) -> None:
        self._server.disconnect()

    def _evaluate(self, script: str, arguments: Sequence[Any]) -> Any:
        execute: Callable[..., Any] = self._server.primary().execute_command
        try:
            return execute("EVALSHA", _digest(script), *self._keys, *arguments)
        except NoScriptError:
            return execute("EVAL", script, *self._keys, *arguments)

    def _attempt(self, action: str, call: Callable[[], Result], patience: float) -> Result:
        deadline, pause = time.monotonic() + patience, 0.0
        while True:
            try:
                result = call()
                self._is_down = False
                return result
            except _ERRORS as error:
                if not self._may_pass(error):
                    raise self._failure(action, error, was_retry=pause > 0) from None
                self._server.disconnect(has_failed=True)
                # A first timeout uses up the patience, and may be only that of a stale connection.
                was_down, self._is_down = self._is_down or pause > 0, True
                if not patience or (was_down and time.monotonic() + pause >= deadline):
                    raise Unanswered(*self._failure(action, error).args) from None
            except BaseException:  # After Ctrl-C, the next command could be handed this one's reply.
                self.disconnect()
                raise
            time.sleep(pause)
            pause = min(2 * pause + 0.01, 0.25)

    def _may_pass(self, error: Exception) -> bool:
        """Return whether it comes of a restart, a failover, the network or another client's slow script."""
        if isinstance(error, redis.AuthenticationError):  # which is a kind of ConnectionError
            return False
        if isinstance(error, AskError):  # or its subclass for MOVED
            return self._address.topology == "cluster"
        return isinstance(error, _PASSING) or _PASSING_REPLY.search(str(error)) is not None

    def _failure(self, action: str, error: Exception, *, was_retry: bool = False) -> StoreError:
        cause = str(error)
        for password in self._address.passwords:
            cause = cause.replace(password, "***")
        cause = _CLIENT_REPR.sub("", cause)
        if isinstance(error, AskError) and not self._address.topology:
            cause = "it is a node of a cluster; start the URL with redis+cluster://"
        elif "unknown command" in cause and "EVAL" in cause.upper():
            cause = "it runs no Lua scripts; if it is a Sentinel, start the URL with redis+sentinel://"
        message = f"can't {action} {self._address.name}: {cause}"
        if not isinstance(error, redis.ResponseError):
            return Unanswered(message) if was_retry else StoreError(message)
        refusal = Refusal(message)
        refusal.reply, refusal.was_retry = str(error), was_retry
        return refusal


@cache
def _digest(script: str) -> bytes:
    return hashlib.sha1(script.encode(), usedforsecurity=False).hexdigest().encode()
