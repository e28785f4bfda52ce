"""Calls that come in the middle of another: from a finaliser, a signal handler or another thread."""

import gc
import threading
from datetime import UTC, datetime

import pytest

from draftpick import Selector, StoreError
from draftpick._core.engine import compact_log, interrupt_safe_lock
from draftpick.plugins import Pipeline
from draftpick.store import compaction, sync_thread
from tests.plugins.helpers import task
from tests.store.helpers import AGENTS, DAY, START, Clock, cycle, replica_port, total


@pytest.fixture(autouse=True)
def no_background(monkeypatch):
    monkeypatch.setattr(sync_thread, "TICK", 3600)


def interject(monkeypatch, owner, name, action, *, after=False):
    """Around the next call of that function."""
    function = getattr(owner, name)

    def once(*arguments, **options):
        monkeypatch.setattr(owner, name, function)
        if not after:
            action()
        result = function(*arguments, **options)
        if after:
            action()
        return result

    monkeypatch.setattr(owner, name, once)


def stored(location, column="attempts", **options):
    return total(Selector.open(location, read_only=True, **options), column)


@pytest.mark.slow
@pytest.mark.native
@pytest.mark.parametrize("after", [False, True])
def test_a_task_that_is_collected_during_a_commit_costs_no_outcome(location, monkeypatch, after):
    def work():
        with selector.task(task_type="work"):
            yield

    with Selector.open(location, AGENTS) as selector:
        pick, abandoned = selector.select(task_type="work"), [work()]
        next(abandoned[0])
        store = selector._connection.replica.store
        interject(monkeypatch, store, "append", lambda: abandoned.clear() or gc.collect(), after=after)
        assert selector.record(pick, True)
        assert (total(selector), total(selector, "in_flight")) == (1, 0)
    assert (stored(location), stored(location, "in_flight")) == (1, 0)


def test_an_outcome_that_is_recorded_during_a_reload_counts_at_once(location, monkeypatch):
    with Selector.open(location, AGENTS) as selector:
        first, second = selector.select_many(["work"] * 2)
        replica_port(selector).needs_reload = True

        def handler():
            assert selector.record(first, True)

        interject(monkeypatch, selector._connection.replica.store, "read", handler, after=True)
        selector.sync()
        assert total(selector) == 1
        assert (selector.record(first, True), selector.record(second, True)) == (False, True)
    assert stored(location) == 2


def test_a_sync_within_a_commit_is_refused(location, monkeypatch):
    def handler():
        with pytest.raises(StoreError, match="interrupted"):
            selector.sync()

    with Selector.open(location, AGENTS) as selector:
        interject(monkeypatch, selector._connection.replica.store, "append", handler)
        cycle(selector)
    assert stored(location) == 1


@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize("call", ["read", "append"])
def test_a_close_within_a_call_to_the_store_saves(location, monkeypatch, call, after):
    def handler():
        selector.observe("ann", "work", True)
        selector.close()
        raise SystemExit

    selector = Selector.open(location, AGENTS, flush_interval=3600)
    selector.observe("bob", "work", True)
    replica_port(selector).needs_reload = True
    interject(monkeypatch, selector._connection.replica.store, call, handler, after=after)
    with pytest.raises(SystemExit):
        selector.sync()
    assert stored(location) == 2


@pytest.mark.parametrize("after", [False, True])
def test_a_commit_that_goes_on_after_a_close_counts_once(location, monkeypatch, after):
    selector = Selector.open(location, AGENTS)
    pick = selector.select(task_type="work")
    interject(monkeypatch, selector._connection.replica.store, "append", selector.close, after=after)
    selector.record(pick, True)
    assert (total(selector), stored(location), stored(location, "in_flight")) == (1, 1, 0)


def test_a_close_within_the_fold_of_an_overgrown_log_holds(folder, monkeypatch):
    monkeypatch.setattr(compaction, "LEAST_OVERGROWN", 0)
    monkeypatch.setattr(compaction, "LEAST_WORTH_COMPACTING", 0)
    selector = Selector.open(folder, AGENTS, flush_interval=3600)
    interject(monkeypatch, compaction, "compact_log", selector.close)
    selector._connection.background.compact()
    with pytest.raises(StoreError, match="closed"):
        selector.observe("ann", "work", True)


@pytest.mark.parametrize("call", ["record", "record_many", "observe"])
def test_an_outcome_is_refused_if_the_selector_closes_while_it_reads_the_clock(folder, monkeypatch, call):
    clock = Clock()
    selector = Selector.open(folder, AGENTS, flush_interval=3600, clock=clock)
    pick = selector.select(task_type="work")
    arguments = {"record": (pick, True), "record_many": ([pick], [True]), "observe": ("ann", "work", True)}
    interject(monkeypatch, Clock, "__call__", selector.close)
    with pytest.raises(StoreError, match="closed"):
        getattr(selector, call)(*arguments[call])
    assert total(selector) == stored(folder, clock=clock) == 0


def test_an_outcome_is_refused_if_the_selector_closes_while_it_is_checked(folder):
    class Moment(datetime):
        def timestamp(self):
            selector.close()
            return START

    selector = Selector.open(folder, AGENTS, flush_interval=3600, clock=Clock())
    with pytest.raises(StoreError, match="closed"):
        selector.observe("ann", "work", True, at=Moment.fromtimestamp(START, UTC))
    assert total(selector) == 0


def test_a_journal_that_waited_for_weeks_counts_once(location, monkeypatch):
    def fail():
        raise StoreError("down")

    clock = Clock()
    with Selector.open(location, AGENTS, flush_interval=3600, clock=clock) as selector:
        selector.observe("ann", "work", True)
        interject(monkeypatch, selector._connection.replica.store, "append", fail)
        with pytest.raises(StoreError, match="down"):
            selector.sync()
        clock.now += 20 * DAY
        assert total(selector) == 1
        selector.sync()
        assert total(selector) == 1


def test_a_team_whose_first_copy_was_folded_before_the_retry_counts_once(location, monkeypatch):
    with Selector.open(location, AGENTS) as selector:
        pipeline, store = Pipeline(selector), selector._connection.replica.store
        team, append = pipeline.select(task(max_agents=3)), store.append

        def retried(blob, after):
            append(blob, after)
            sealed, config = store.seal(), selector.config.replace(history_limit=100)
            store.compact(sealed, *compact_log(sealed.blobs, config, lambda: None, selector.view.now()))
            return append(blob, after)

        with monkeypatch.context() as patch:
            patch.setattr(store, "append", retried)
            pipeline.record(team, dict.fromkeys(AGENTS, 1))
        assert (total(selector), total(selector, "in_flight")) == (3, 0)


def test_a_lock_is_let_go_when_its_with_statement_is_abandoned():
    lock = threading.RLock()
    statement = interrupt_safe_lock(lock)
    statement.__enter__()
    assert lock._is_owned()
    del statement
    assert not lock._is_owned()
