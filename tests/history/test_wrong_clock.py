"""One wrong reading of a clock, here or in another process, leaves nothing behind."""

import pytest

from draftpick import Config, Selector
from draftpick.store import compaction
from tests.clock import DAY, NOON, Clock
from tests.store.helpers import rows, total

YEAR = 365 * DAY


def live_a_month(selector, clock):
    for _ in range(30):
        clock.advance(days=1)
        selector.ingest([{"agent": agent, "task_type": "x", "success": True} for agent in ("ann", "bob")] * 2)
    selector.pause("bob", 600)
    return selector.select(task_type="x")


@pytest.mark.parametrize("strategy", ["uct", "adaptive"])
@pytest.mark.parametrize("error", [YEAR, 2 * DAY, 7200, -3 * DAY, -YEAR, -NOON])
def test_a_look_at_the_wrong_time_changes_nothing(make, clock, strategy, error):
    selector = make(strategy=strategy, retention_days=20, max_in_flight=2)
    pick = live_a_month(selector, clock)
    before = rows(selector), selector.paused, selector.rank(task_type="x"), selector.history()
    clock.now += error
    selector.preview(task_type="x")
    selector.stats()
    clock.now -= error
    assert (rows(selector), selector.paused, selector.rank(task_type="x"), selector.history()) == before
    assert selector.record(pick, True)
    selector.pause("ann", 5)
    assert selector.paused["ann"] == clock.now + 5


def do_everything(selector):
    selector.record(selector.select(task_type="x"), True)
    selector.select(task_type="x")
    selector.pause("ann", 5)


def assert_healed(selector, clock):
    assert max(row["last_updated"].timestamp() for row in rows(selector)) <= clock.now
    assert (total(selector), "ann" in selector.paused) == (121, False)
    for _ in range(40):
        selector.observe("ann", "x", False)
    assert [change.time for change in selector.changes] == [clock.now]
    clock.advance(days=1)
    assert total(selector, "in_flight") == 0
    clock.advance(days=91)
    assert total(selector) == 0


def test_what_is_done_at_the_wrong_time_counts_as_done_now(make, clock):
    selector = make(strategy="adaptive")
    live_a_month(selector, clock)
    clock.now += YEAR
    do_everything(selector)
    clock.now -= YEAR
    make.settled(selector)
    assert_healed(selector, clock)


@pytest.mark.parametrize("reader", ["running", "new", "new, after a compaction"])
def test_so_does_what_another_process_did(folder, clock, monkeypatch, reader):
    with Selector.open(folder, ["ann", "bob"], strategy="adaptive", clock=clock) as selector:
        live_a_month(selector, clock)
        with Selector.open(folder, clock=Clock(clock.now + YEAR)) as wrong:
            do_everything(wrong)
        selector.sync()
        if reader == "running":
            return assert_healed(selector, clock)
    if reader.endswith("compaction"):
        monkeypatch.setattr(compaction, "LEAST_WORTH_COMPACTING", 0)
        Selector.open(folder, clock=clock).close()
        assert total(Selector.open(folder, read_only=True, clock=Clock(clock.now + YEAR))) == 0
    with Selector.open(folder, strategy="adaptive", clock=clock) as selector:
        return assert_healed(selector, clock)


def test_round_robin_goes_on_between_processes_after_one_was_ahead(folder):
    def turn(now):
        with Selector.open(folder, ["a", "b", "c"], strategy="round-robin", clock=Clock(now)) as selector:
            return selector.select(task_type="x").agent

    assert [turn(NOON), turn(NOON + YEAR), turn(NOON + 1), turn(NOON + 2), turn(NOON + 3)] == list("abcab")


@pytest.mark.parametrize("error", [YEAR, 20 * DAY, NOON])
def test_a_process_that_is_behind_moves_nothing_and_loses_no_outcome(folder, clock, monkeypatch, error):
    with Selector.open(folder, ["ann", "bob"], clock=clock) as selector:
        pick = live_a_month(selector, clock)
        twin = Selector.open(folder, read_only=True, clock=clock)
    twin.record(pick, True)
    monkeypatch.setattr(compaction, "LEAST_WORTH_COMPACTING", 0)
    with Selector.open(folder, clock=Clock(clock.now - error)) as wrong:
        assert wrong.record(pick.id, True)
    selector = Selector.open(folder, read_only=True, clock=clock)
    assert (rows(selector), selector.paused) == (rows(twin), twin.paused)


def test_a_first_reading_is_set_against_the_stores_last(folder, clock):
    with Selector.open(folder, ["ann"], clock=clock) as selector:
        selector.observe("ann", "x", True)
    clock.now += YEAR
    with Selector.open(folder, clock=clock) as selector:
        clock.now -= YEAR
        assert (total(selector), selector.select(task_type="x").timestamp) == (1, NOON)


def test_a_jump_that_the_clock_has_run_on_from_stands(clock):
    selector = Selector(["ann"], clock=clock, config=Config(retention_days=5))
    selector.observe("ann", "x", True)
    clock.advance(days=10)
    for _ in range(20):
        clock.advance(240)
        assert total(selector) == 0
    clock.now = NOON
    assert total(selector) == 0
