"""Commits for the tasks of event loops: one thread takes all that wait to the store together."""

import asyncio
import os
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, Protocol

from draftpick._core.engine import Pick
from draftpick.errors import InvalidValue

Answer = bool | BaseException
Recording = tuple[Pick | str, bool, dict[str, Any]]  # the arguments of `record`


class Committer(Protocol):
    """What the thread needs of a Selector."""

    @property
    def record(self) -> Callable[..., bool]: ...
    @property
    def record_many(self) -> Callable[..., list[bool]]: ...
    def flush(self) -> bool: ...


class Job(NamedTuple):
    recording: Recording | None  # None asks for a flush.
    future: asyncio.Future[bool]
    since: float


class LoopCommits:
    """It holds a selector only while jobs wait. `backdated` is that of the store's `Turns`."""

    def __init__(self, backdated: Callable[[Callable[[], Any], float], Any]) -> None:
        self._backdated = backdated
        self._begin()

    def _begin(self) -> None:
        self._jobs: deque[Job] = deque()
        self._executor = ThreadPoolExecutor(1, "draftpick-loop")
        self._thread: threading.Thread | None = None
        self._latest: Future[None] | None = None
        self._is_called, self._process = False, os.getpid()

    def add(self, selector: Committer, recording: Recording | None) -> asyncio.Future[bool]:
        """Return the future answer of `record`, or of `flush`. Cancelling it doesn't stop the commit."""
        if self._process != os.getpid():
            self._begin()
        future: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self._jobs.append(Job(recording, future, time.monotonic()))
        if not self._is_called:
            self._is_called = True
            try:
                self._latest = self._executor.submit(self._serve, selector)
            except BaseException as error:
                self._is_called = False
                if not isinstance(error, RuntimeError):
                    raise
                self._serve(selector)  # The interpreter is ending, and starts no more threads.
        return future

    def finish(self) -> None:
        """Wait for the jobs that were added, even if their loop has ended."""
        is_listener = threading.current_thread() is self._thread
        if self._latest is not None and self._process == os.getpid() and not is_listener:
            self._latest.result()

    def _serve(self, selector: Committer) -> None:
        self._is_called, self._thread = False, threading.current_thread()
        jobs = [self._jobs.popleft() for _ in range(len(self._jobs))]
        if not jobs:
            return
        since = jobs[0].since
        if records := [job for job in jobs if job.recording]:
            try:
                answers = self._backdated(partial(_record, selector, [job[0] for job in records]), since)
            except BaseException as error:
                answers = [error] * len(records)
            _deliver(records, answers)
        if flushes := [job for job in jobs if not job.recording]:
            is_sent = False
            with suppress(BaseException):
                is_sent = self._backdated(selector.flush, since)
            _deliver(flushes, [is_sent] * len(flushes))


def _record(selector: Committer, recordings: list[Any]) -> list[Answer] | list[bool]:
    rows = [
        success if type(success) is bool and not measures else {**measures, "success": success}
        for _, success, measures in recordings
    ]
    with suppress(InvalidValue):
        return selector.record_many([pick for pick, _, _ in recordings], rows)
    if len(recordings) == 1:
        return [_record_one(selector, recordings[0])]
    # One that is wrong spoils the call, so each half goes by itself.
    half = len(recordings) // 2
    return [*_record(selector, recordings[:half]), *_record(selector, recordings[half:])]


def _record_one(selector: Committer, recording: Recording) -> Answer:
    pick, success, measures = recording
    try:
        return selector.record(pick, success, **measures)
    except Exception as error:
        return error


def _deliver(jobs: list[Job], answers: list[Any]) -> None:
    """Wake each loop once."""
    by_loop: dict[asyncio.AbstractEventLoop, list[tuple[asyncio.Future[bool], Answer]]] = {}
    for job, answer in zip(jobs, answers, strict=True):
        by_loop.setdefault(job.future.get_loop(), []).append((job.future, answer))
    for loop, answered in by_loop.items():
        with suppress(RuntimeError):  # The loop is closed.
            loop.call_soon_threadsafe(_resolve, answered)


def _resolve(answered: list[tuple[asyncio.Future[bool], Answer]]) -> None:
    for future, answer in answered:
        if future.cancelled():
            continue
        if isinstance(answer, BaseException):
            future.set_exception(answer)
        else:
            future.set_result(answer)
