"""The hooks that carry open selectors through a fork, and save them when the process ends."""

import atexit
import logging  # noqa: F401  Its fork hooks must be registered before ours, as we log under our locks.
import os
import sys
import threading
from typing import Any, Protocol


class ForkAware(Protocol):
    def before_fork(self) -> None: ...

    def after_fork(self, *, in_child: bool) -> None: ...

    def at_exit(self) -> None: ...


# Held while a store is connected that no member has yet.
no_forking = threading.RLock()

_registered: set[ForkAware] = set()
_held: list[ForkAware] = []
_finaliser: Any = None


def register(member: ForkAware) -> None:
    _registered.add(member)
    _hook_into_multiprocessing()


def unregister(member: ForkAware) -> None:
    _registered.discard(member)


def _at_exit() -> None:
    for member in list(_registered):
        member.at_exit()


def _hook_into_multiprocessing(_: object = None) -> None:
    """Save when a forked worker ends. It leaves by `os._exit`, which skips `atexit` but not finalisers."""
    global _finaliser
    util = sys.modules.get("multiprocessing.util")
    if util and not (_finaliser and _finaliser.still_active()):
        _finaliser = util.Finalize(None, _at_exit, exitpriority=0)


def _before_fork() -> None:
    no_forking.acquire()
    for member in list(_registered):
        _held.append(member)
        member.before_fork()


def _after_fork(*, in_child: bool) -> None:
    while _held:
        _held.pop().after_fork(in_child=in_child)
    no_forking.release()
    if in_child and _registered and (util := sys.modules.get("multiprocessing.util")):
        # A worker clears its finalisers as it starts, and then runs these.
        util.register_after_fork(_at_exit, _hook_into_multiprocessing)


atexit.register(_at_exit)
if sys.platform != "win32":
    os.register_at_fork(
        before=_before_fork,
        after_in_parent=lambda: _after_fork(in_child=False),
        after_in_child=lambda: _after_fork(in_child=True),
    )
