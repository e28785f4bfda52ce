"""Subscriptions: who hears what, in which order, and that a listener can break nothing."""

import gc
import os
import threading
import weakref
from functools import partial

import pytest

from draftpick import Change, Experiment, InvalidValue, Outcome, Picked, Selector, Settled
from draftpick.plugins import Pipeline, TaskRequirements
from draftpick.strategies import register_strategy
from tests.seams.streaky import Streaky
from tests.store.helpers import START, Clock, cycle, eventually, replica_port, sealed_journal, total


def told(record):
    if isinstance(record, Picked):
        return "picked", record.pick.id, record.is_local
    return record.outcome, record.pick and record.pick.id, record.is_local


@pytest.fixture(params=["in memory", "written through", "deferred"])
def selector(request, tmp_path):
    if request.param == "in memory":
        yield Selector(["a", "b"], clock=Clock())
        return
    interval = 3600 if request.param == "deferred" else None
    with Selector.open(tmp_path, ["a", "b"], flush_interval=interval, clock=Clock()) as selector:
        yield selector


@pytest.fixture
def heard(selector):
    selector.subscribe((records := []).append)
    return records


def test_each_pick_and_outcome_is_told_once_before_its_call_returns(selector, heard):
    first = selector.select("Write tests", explain=True)
    assert (heard[0].pick.description, len(heard[0].pick.ranking)) == ("Write tests", 2)
    second = selector.select(task_type="x")
    selector.record(first.id, True, duration=2, quality=0.5, cost=0.25)
    selector.record(first, False)
    selector.cancel(second, wait=False)
    selector.observe("b", "y", False, at=START - 5)
    selector.preview(task_type="x")
    assert (heard[-1].agent, heard[-1].task_type, heard[-1].timestamp) == ("b", "y", START - 5)
    selector.sync()
    assert list(map(told, heard)) == [
        ("picked", first.id, True),
        ("picked", second.id, True),
        (Outcome(True, 2, 0.5, 0.25), first.id, True),
        (Outcome(), second.id, True),
        (Outcome(False), None, True),
    ]


def test_batches_and_teams_are_told_pick_by_pick(selector, heard):
    picks = selector.select_many(["x"] * 50)
    selector.record_many(picks, [True] * 50)
    pipeline = Pipeline(selector)
    team = pipeline.select(TaskRequirements("", "", "x"))
    pipeline.record(team, {"a": 1, "b": 1})
    assert [(type(record), record.pick) for record in heard] == [
        (kind, pick) for some in (picks, team.picks) for kind in (Picked, Settled) for pick in some
    ]


def test_subscriptions_stack_and_each_has_its_own_undo(selector):
    records = []
    undo, undo_too = selector.subscribe(records.append), selector.subscribe(records.append)
    selector.select(task_type="x")
    undo()
    undo()
    selector.select(task_type="x")
    undo_too()
    selector.select(task_type="x")
    assert len(records) == 3


def test_a_listener_that_raises_stops_neither_the_call_nor_the_others(selector, caplog):
    selector.subscribe(lambda record: 1 / 0)
    selector.subscribe((records := []).append)
    cycle(selector)
    assert (len(records), total(selector)) == (2, 1)
    assert [(each.name, each.exc_info[0]) for each in caplog.records] == [
        ("draftpick.listeners", ZeroDivisionError)
    ] * 2


def test_a_listener_may_call_the_selector(selector, heard):
    selector.subscribe(lambda record: isinstance(record, Picked) and selector.record(record.pick, True))
    selector.select_many(["x"] * 2000)
    assert (total(selector), len(heard)) == (2000, 4000)


def test_a_change_is_told_after_the_outcome_that_showed_it():
    selector = Selector(["a"], strategy="adaptive", on_drift=(drifts := []).append)
    selector.subscribe((records := []).append)
    for success in [True] * 100 + [False] * 30:
        selector.observe("a", "x", success)
    [at] = [at for at, record in enumerate(records) if isinstance(record, Change)]
    assert records[at - 1].outcome.success is False
    assert [records[at]] == drifts == list(selector.changes)


@pytest.mark.parametrize("flush_interval", [None, 0.01])
def test_other_processes_are_heard_with_no_call_of_ours(tmp_path, flush_interval):
    with (
        Selector.open(tmp_path, ["a"]) as ours,
        Selector.open(tmp_path, flush_interval=flush_interval) as theirs,
    ):
        ours.subscribe((everything := []).append)
        ours.subscribe((local := []).append, local_only=True)
        pick, left_open = theirs.select_many(["x", "x"])
        theirs.record(pick, True, cost=3)
        theirs.observe("a", "x", False)
        eventually(lambda: len(everything) == 4)
        assert list(map(told, everything)) == [
            ("picked", pick.id, False),
            ("picked", left_open.id, False),
            (Outcome(True, cost=3), pick.id, False),
            (Outcome(False), None, False),
        ]
        assert local == []
        assert ours.record(everything[1].pick, True)
        assert list(map(told, local)) == [(Outcome(True), left_open.id, True)]


def test_a_listener_that_holds_its_selector_does_not_keep_it_open(tmp_path):
    selector = Selector.open(tmp_path, ["a"], flush_interval=3600)
    selector.subscribe(lambda record, selector=selector: None)
    cycle(selector, 3)
    reference = weakref.ref(selector)
    del selector
    eventually(lambda: gc.collect() >= 0 and total(Selector.open(tmp_path, read_only=True)) == 3)
    assert reference() is None


def test_a_listener_that_could_never_run_is_refused():
    async def never_awaited(record):
        pass

    for listener in (None, never_awaited):
        with pytest.raises(InvalidValue, match="plain function"):
            Selector().subscribe(listener)


def test_a_clock_that_holds_its_selector_does_not_keep_it_open(tmp_path):
    class Application:
        def __init__(self):
            self.selector = Selector.open(tmp_path, ["a"], flush_interval=3600, clock=self.now)

        def now(self):
            return START

    cycle(Application().selector, 3)
    reader = partial(Selector.open, tmp_path, read_only=True, clock=Clock())
    eventually(lambda: gc.collect() >= 0 and total(reader()) == 3)


def test_a_call_does_not_wait_for_the_listeners_to_hear_of_other_processes():
    ours, theirs = Selector(["a"]), Selector(["a"])
    replica_port(theirs).attach(1, None, defer=True)
    ours.subscribe((records := []).append)
    cycle(theirs, 50)
    replica_port(ours).apply(sealed_journal(theirs))
    cycle(ours)
    assert [record.is_local for record in records] == [True] * 2
    ours.port.listeners.deliver()
    assert [record.is_local for record in records[2:]] == [False] * 100


@pytest.mark.parametrize("strategy", ["uct", "streaky", Experiment({"uct": 1, "fixed": 1}), "team"])
def test_ctrl_c_in_a_listener_leaves_no_pick_open(strategy):
    def interrupt(record):
        raise KeyboardInterrupt

    register_strategy("streaky", Streaky)
    selector = Selector(["a", "b"], strategy="uct" if strategy == "team" else strategy)
    team = partial(Pipeline(selector).select, TaskRequirements("", "", "x"))
    selector.subscribe(interrupt)
    with pytest.raises(KeyboardInterrupt):
        team() if strategy == "team" else selector.select(task_type="x")
    assert selector.open_picks() == []


@pytest.mark.skipif(not hasattr(os, "fork"), reason="platform: no fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_thread_that_was_in_a_listener_at_a_fork_silences_none_of_the_childs():
    selector, inside, forked = Selector(["a"]), threading.Event(), threading.Event()
    undo = selector.subscribe(lambda record: (inside.set(), forked.wait()))
    (thread := threading.Thread(target=cycle, args=(selector,))).start()
    inside.wait()
    if not (child := os.fork()):
        undo()
        selector.subscribe((records := []).append)
        (thread := threading.Thread(target=cycle, args=(selector,))).start()
        thread.join()
        os._exit(len(records))
    forked.set()
    thread.join()
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 2


def test_a_team_of_nobody_is_refused():
    with pytest.raises(InvalidValue, match="at least one agent"):
        Selector(["a"]).port.assign_team([], [], [], "x", "mine", "", None)
