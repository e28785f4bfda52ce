"""Commits for the tasks of event loops: one thread takes all that wait to the store together."""

import asyncio
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, Protocol

from draftpick._core.engine import Pick
from draftpick.errors import InvalidValue, StoreError
from draftpick.store.turns import Turns, backdated

Answer = bool | BaseException
Recording = tuple[Pick | str, bool | None, dict[str, Any]]  # the arguments of `record`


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
    """The queue and its thread. It holds a selector only while jobs wait, so that one can be dropped."""

    def __init__(self, turns: Turns) -> None:
        self._turns = turns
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
        records, flushes = [], []
        for _ in range(len(self._jobs)):
            job = self._jobs.popleft()
            if job.recording is None:
                flushes.append(job)
            elif self._turns.failure and (failure := self._turns.reason_to_give_up(job.since)):
                _deliver([job], [StoreError(failure)])
            else:
                records.append(job)
        if records:
            recordings = [job.recording for job in records if job.recording]
            _deliver(records, backdated(partial(_record, selector, recordings), records[0].since))
        if flushes:
            _deliver(flushes, _answer_all(len(flushes), lambda: [selector.flush()] * len(flushes)))


def _answer_all(count: int, call: Callable[[], Sequence[Answer]]) -> Sequence[Answer]:
    """Return the answers of a call that serves `count` jobs. If it raises, that is the answer to each."""
    try:
        return call()
    except StoreError as error:  # Tasks that raised one object would pile their tracebacks onto it.
        return [StoreError(*error.args) for _ in range(count)]
    except BaseException as error:
        return [error] * count


def _record(selector: Committer, recordings: list[Recording]) -> Sequence[Answer]:
    if len(recordings) == 1:
        [(pick, success, measures)] = recordings
        return _answer_all(1, lambda: [selector.record(pick, success, **measures)])
    picks = [pick for pick, _, _ in recordings]
    rows = [{**measures, "success": success} for _, success, measures in recordings]
    answers = _answer_all(len(rows), partial(selector.record_many, picks, rows))
    if not isinstance(answers[0], InvalidValue):
        return answers
    half = len(recordings) // 2  # One that is wrong spoils the call, so each half goes by itself.
    return [*_record(selector, recordings[:half]), *_record(selector, recordings[half:])]


def _deliver(jobs: list[Job], answers: Sequence[Answer]) -> None:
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
