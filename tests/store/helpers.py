"""Clocks, counts and child processes for the tests of stores."""

import multiprocessing
import os
import sys
import time
import traceback
from collections import Counter
from contextlib import contextmanager, suppress

import pytest

from draftpick._core.engine import ReplicaPort, unpack_summaries
from draftpick.store.opening import store_at

DAY = 86400.0
START = 1_800_000_000.0
AGENTS = ["ann", "bob", "cy"]

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="platform: needs fork")


class Clock:
    def __init__(self, now=START):
        self.now = now

    def __call__(self):
        return self.now


def counts(selector, columns=("attempts", "successes", "unanswered", "in_flight")):
    """Those of `stats()`, by (agent, task type, column), without PyArrow, which is unsafe in a fork."""
    agents, task_types, packed = selector.view.summaries()
    return +Counter(
        {
            (agents[row["agent"]], task_types[row["task_type"]], column): (row | row["total"])[column]
            for row in unpack_summaries(packed)
            for column in columns
        }
    )


def total(selector, column="attempts"):
    return counts(selector, [column]).total()


def whole_log(location):
    store = store_at(location)
    store.header()
    tail = store.read(None)
    store.disconnect()
    return tail


def log_size(location):
    """In bytes, since a store may join its blobs."""
    return sum(map(len, whole_log(location).blobs))


def stored_bytes(folder):
    size = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):  # A compaction may be at work.
            size += path.stat().st_size
    return size


def files_in(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def replica_port(selector):
    return ReplicaPort(selector.port.core)


def sealed_journal(selector):
    replica_port(selector).seal_journal(blobs := [])
    return b"".join(blobs)


def rows(selector):
    return sorted(selector.stats().to_pylist(), key=lambda row: (row["agent_name"], row["task_type"]))


def cycle(selector, count=1, task_type="work"):
    for number in range(count):
        assert selector.record(selector.select(task_type=task_type), number % 3 > 0, duration=2.0)


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.005)


class Child:
    """Runs a function in another process, which is forked where that is possible."""

    context = multiprocessing.get_context("fork" if hasattr(os, "fork") else "spawn")

    def __init__(self, function, *arguments):
        self._results, sender = self.context.Pipe(duplex=False)
        self.process = self.context.Process(target=_report, args=(sender, function, arguments), daemon=True)
        self.process.start()
        sender.close()

    def result(self):
        assert self._results.poll(120), "the child hangs"
        failure, value = self._results.recv()
        self.process.join()
        assert failure is None, failure
        return value

    def kill(self):
        assert self.process.is_alive(), self.result()
        self.process.kill()
        self.process.join()


def _report(sender, function, arguments):
    try:
        sender.send((None, function(*arguments)))
    except BaseException:
        sender.send((traceback.format_exc(), None))


@contextmanager
def files_limited_to(size):
    """As on a full disk, no write past `size` succeeds. For a child process, since it spares no file."""
    resource = pytest.importorskip("resource", reason="platform: needs POSIX limits")
    sys.dont_write_bytecode = True  # An import would leave half a file for every later process.
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
