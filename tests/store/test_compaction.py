"""The log is folded in the background, whatever else goes on."""

import os
import threading

import pytest

from draftpick import Selector
from draftpick.store import compaction, sync_thread
from tests.store.helpers import (
    AGENTS,
    Child,
    cycle,
    eventually,
    files_in,
    log_size,
    needs_fork,
    total,
    whole_log,
)


class HeldFold:
    """Stops the first fold until the test lets it go on."""

    def __init__(self):
        self.begun, self.go_on, self._fold = threading.Event(), threading.Event(), compaction.compact_log

    def __call__(self, *arguments):
        if not self.begun.is_set():
            self.thread = threading.current_thread()
            self.begun.set()
            assert self.go_on.wait(30)
        return self._fold(*arguments)

    def provoke(self, selector):
        """Returns the number of outcomes that it took."""
        selector.record_many(selector.select_many(["work"] * 200), [True] * 200)
        assert self.begun.wait(30)
        return 200


@pytest.fixture(autouse=True)
def eager(monkeypatch):
    monkeypatch.setattr(compaction, "LEAST_WORTH_COMPACTING", 2000)


@pytest.fixture
def held(monkeypatch):
    monkeypatch.setattr(compaction, "compact_log", held := HeldFold())
    yield held
    held.go_on.set()


def stored(location):
    return total(Selector.open(location, read_only=True))


def test_records_go_on_during_a_fold_and_are_folded_next(location, held):
    with Selector.open(location, AGENTS) as selector:
        count = held.provoke(selector)
        assert held.thread is not threading.current_thread()
        cycle(selector, 50)
        assert (whole_log(location).snapshot, stored(location)) == (b"", count + 50)
        held.go_on.set()
        eventually(lambda: not whole_log(location).blobs)
        assert stored(location) == total(selector) == count + 50


def test_changes_are_sent_and_read_during_a_fold(location, monkeypatch):
    begun, may_end, compact_log = threading.Event(), threading.Event(), compaction.compact_log

    def long_fold(blobs, config, meanwhile, now):
        def step():
            begun.set()
            while not may_end.wait(0.001):
                meanwhile()

        return compact_log(blobs, config, step, now)

    monkeypatch.setattr(compaction, "compact_log", long_fold)
    with Selector.open(location, AGENTS) as other, Selector.open(location, flush_interval=0.01) as selector:
        try:
            cycle(selector, 200)
            assert begun.wait(30)
            cycle(selector, 5)
            eventually(lambda: stored(location) == 205)
            cycle(other, 1)
            eventually(lambda: total(selector) == 206)
        finally:
            may_end.set()
    assert stored(location) == 206


def test_close_tidies_without_waiting_for_a_fold_which_then_leaves_the_store_alone(folder, held):
    with Selector.open(folder, AGENTS) as selector:
        count = held.provoke(selector)
    assert not whole_log(folder).blobs
    before = files_in(folder)
    held.go_on.set()
    held.thread.join()
    assert files_in(folder) == before
    assert stored(folder) == count


@needs_fork
def test_a_child_that_is_forked_during_a_fold_compacts_by_itself(location, held):
    def work():
        cycle(selector, 10)
        eventually(lambda: whole_log(location).snapshot)

    with Selector.open(location, AGENTS) as selector:
        count = held.provoke(selector)
        Child(work).result()
        held.go_on.set()
    assert stored(location) == count + 10


@pytest.mark.parametrize("flush_interval", [None, 0.01])
def test_changes_keep_a_slow_pace_while_an_overgrown_log_is_folded(folder, held, monkeypatch, flush_interval):
    monkeypatch.setattr(sync_thread, "SLOW_PACE", 0)
    monkeypatch.setattr(compaction, "LEAST_OVERGROWN", 2000)
    with Selector.open(folder, AGENTS, flush_interval=flush_interval) as selector:
        count = held.provoke(selector)
        writer = threading.Thread(target=cycle, args=(selector, 20))
        writer.start()
        writer.join(0.05)
        assert writer.is_alive()
        monkeypatch.setattr(sync_thread, "SLOW_PACE", 1e6)
        writer.join()  # though the fold has not ended
        held.go_on.set()
    assert stored(folder) == count + 20


@needs_fork
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_the_child_of_a_fork_during_such_a_fold_is_not_slowed(folder, held, monkeypatch):
    monkeypatch.setattr(sync_thread, "SLOW_PACE", 0)
    monkeypatch.setattr(compaction, "LEAST_OVERGROWN", 2000)
    with Selector.open(folder, AGENTS) as selector:
        count = held.provoke(selector)
        Child(cycle, selector, 5).result()
        held.go_on.set()
    assert stored(folder) == count + 5


def test_a_fold_that_fails_is_tried_again(folder, monkeypatch, caplog):
    def fail(*_):
        raise MemoryError

    with Selector.open(folder, AGENTS) as selector:
        with monkeypatch.context() as patch:
            patch.setattr(compaction, "compact_log", fail)
            cycle(selector, 20)
            eventually(lambda: "not compacted" in caplog.text)
        eventually(lambda: cycle(selector) or whole_log(folder).snapshot)


def write_and_die(folder, count):
    sync_thread.TICK = 3600
    cycle(selector := Selector.open(folder, AGENTS), count)
    os._exit(total(selector) == 0)


def live_briefly(folder, count):
    process = Child.context.Process(target=write_and_die, args=(folder, count))
    process.start()
    process.join()
    assert process.exitcode == 0


@pytest.mark.slow
@pytest.mark.native
@needs_fork
def test_processes_that_never_close_keep_the_log_short(folder):
    for _ in range(10):
        live_briefly(folder, 30)
    assert stored(folder) == 300
    assert whole_log(folder).snapshot
    assert log_size(folder) < 6 * compaction.LEAST_WORTH_COMPACTING


@needs_fork
def test_a_reader_compacts_what_its_writers_leave(folder):
    with Selector.open(folder, AGENTS):
        live_briefly(folder, 400)
        eventually(lambda: whole_log(folder).snapshot)
    assert stored(folder) == 400
