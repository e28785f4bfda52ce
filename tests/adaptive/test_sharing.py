"""Changes as events: between processes, through restarts and through snapshots."""

import itertools

import pytest

from draftpick import Config, Selector
from draftpick._core.engine import compact_log
from tests.adaptive.world import expected, feed
from tests.clock import Clock
from tests.store.helpers import replica_port, sealed_journal


def replica(blobs=(), clock=None, strategy="adaptive"):
    """A selector whose log the test carries by hand."""
    selector = Selector(strategy=strategy, clock=clock or Clock())
    replica_port(selector).attach(
        1, lambda events: replica_port(selector).apply(replica_port(selector).seal(events)), defer=True
    )
    replica_port(selector).reload(blobs)
    return selector


def history():
    source = Selector(clock=Clock())
    replica_port(source).attach(1, None, defer=True)
    for task_type in "xy":
        feed(source, "a", task_type, 900, 100)
        feed(source, "b", task_type, 70, 30)
    return sealed_journal(source)


def fail(selector, times, task_type="x"):
    for _ in range(times):
        selector.observe("a", task_type, False)


def view(selector):
    return selector.changes, selector.stats().sort_by("agent_name").to_pylist(), expected(selector, "x")


def test_two_processes_that_notice_one_change_agree_whatever_the_order():
    past, blobs = history(), []
    for lag in (0, 5):
        detector = replica([past], Clock(Clock().now - lag))
        fail(detector, 15)
        assert len(detector.changes) == 1
        blobs.append(sealed_journal(detector))
    views = [view(replica(order)) for order in itertools.permutations([past, *blobs, blobs[0]])]
    changes, rows, worth = views[0]
    assert len(changes) == 1
    assert sorted(row["discounted_attempts"] for row in rows) == [0, 0, 0, 1_000]
    assert worth["a"] < worth["b"]
    assert all(other[0] == changes and other[2] == pytest.approx(worth) for other in views)


@pytest.mark.parametrize("task_types", ["x", "xy"])
def test_the_test_and_its_marks_survive_a_snapshot_after_every_outcome(task_types):
    blobs = [history()]
    steady = replica(blobs)
    for task_type in task_types * 15:
        brief = replica(blobs)
        fail(brief, 1, task_type)
        fail(steady, 1, task_type)
        blobs = [compact_log([*blobs, sealed_journal(brief)], Config()).snapshot]
    assert [change.task_types for change in steady.changes] == [tuple(task_types)]
    assert view(replica(blobs)) == view(steady)


def test_a_store_carries_a_change_to_those_that_detect_drift_and_no_others(tmp_path):
    def opened(strategy, **options):
        return Selector.open(tmp_path, strategy=strategy, clock=Clock(), **options)

    heard = []
    with opened("uct") as plain:
        feed(plain, "a", "x", 900, 100)
        feed(plain, "b", "x", 70, 30)
        fail(plain, 20)
    with opened("adaptive", on_drift=heard.append) as first:
        assert first.select(task_type="x").agent == "b"
    with opened("adaptive", on_drift=heard.append) as second, opened("uct") as plain:
        assert second.select(task_type="x").agent == "b"
        assert list(second.changes) == list(plain.changes) == heard
        assert len(heard) == 1
        assert expected(plain, "x")["a"] == 900 / 1_020
