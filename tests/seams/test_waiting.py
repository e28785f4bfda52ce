"""The calls that don't wait for a store, and those that wait off the event loop."""

import asyncio
import threading

import pytest

from draftpick import InvalidPick, InvalidValue, Selector, StoreError
from draftpick.store import sync_thread
from tests.store.helpers import total


@pytest.fixture
def selector(tmp_path, monkeypatch):
    """On a store, which only the test's own calls reach."""
    monkeypatch.setattr(sync_thread, "TICK", 3600)
    with Selector.open(tmp_path, ["a", "b"]) as selector:
        yield selector


def stored(folder):
    copy = Selector.open(folder, read_only=True)
    return total(copy), total(copy, "in_flight"), list(copy.paused)


def test_without_waiting_a_change_counts_here_at_once_and_in_the_store_after_a_flush(selector, tmp_path):
    first, second = selector.select_many(["x", "x"])
    assert [selector.record(first, True, wait=False) for _ in range(2)] == [True, False]
    assert selector.cancel(second, wait=False)
    selector.observe("a", "x", True, wait=False)
    selector.pause("b", wait=False)
    assert (total(selector), total(selector, "in_flight"), list(selector.paused)) == (2, 0, ["b"])
    assert stored(tmp_path) == (0, 0, [])
    assert selector.flush()
    assert stored(tmp_path) == (2, 0, ["b"])


def test_without_waiting_the_logs_order_still_decides_a_race(selector, tmp_path):
    pick = selector.select(task_type="x")
    selector.sync()
    with Selector.open(tmp_path) as other:
        assert other.record(pick.id, False)
    assert selector.record(pick, True, wait=False)
    selector.sync()
    assert (total(selector), total(selector, "successes")) == (1, 0)


def test_without_waiting_a_failing_store_loses_nothing(selector, tmp_path, monkeypatch):
    def fail(blob, after):
        raise StoreError("down")

    with monkeypatch.context() as patch:
        patch.setattr(selector._connection.replica.store, "append", fail)
        assert selector.record(selector.select(task_type="x"), True, wait=False)
        assert not selector.flush()
    selector.sync()
    assert stored(tmp_path) == (1, 0, [])


def test_a_closed_selector_refuses_what_it_could_not_save(selector):
    pick = selector.select(task_type="x")
    selector.close()
    with pytest.raises(StoreError, match="closed"):
        selector.record(pick, True, wait=False)


def test_a_read_only_selector_never_says_that_it_flushed(selector, tmp_path):
    reader = Selector.open(tmp_path, read_only=True)
    reader.observe("a", "x", True, wait=False)
    assert (reader.flush(), asyncio.run(reader.aflush())) == (False, False)
    assert (total(reader), stored(tmp_path)) == (1, (0, 0, []))
    assert (Selector().flush(), asyncio.run(Selector().aflush())) == (True, True)


def test_arecord_commits_off_the_loop(selector, tmp_path):
    selector.subscribe(lambda record: threads.append(threading.current_thread().name[:9]))
    threads = []

    async def cycle():
        pick = await selector.aselect("Write tests", exclude="a")
        assert (pick.agent, pick.task_type) == ("b", "testing")
        return [await selector.arecord(pick, True, cost=2) for _ in range(2)]

    assert asyncio.run(cycle()) == [True, False]
    assert (threads, stored(tmp_path)) == (["MainThrea", "draftpick"], (1, 0, []))


def test_the_async_calls_raise_what_the_plain_ones_do():
    selector = Selector(["a"])
    with pytest.raises(InvalidValue, match="must be text"):
        asyncio.run(selector.aselect(3))
    with pytest.raises(InvalidPick):
        asyncio.run(selector.arecord("nonsense", True))


def test_a_slow_aselect_leaves_the_loop_free_and_no_pick_open_if_cancelled():
    begun, may_end = threading.Event(), threading.Event()

    class Slow:
        def classify(self, text):
            begun.set()
            assert may_end.wait(30)
            return "x"

    async def give_up():
        selecting = asyncio.create_task(selector.aselect("text"))
        assert await asyncio.to_thread(begun.wait, 30)
        selecting.cancel()
        await asyncio.wait([selecting])
        may_end.set()
        while len(records) < 2:
            await asyncio.sleep(0.001)

    selector = Selector(["a"], classifier=Slow())
    selector.subscribe((records := []).append)
    asyncio.run(asyncio.wait_for(give_up(), 30))
    assert (selector.open_picks(), total(selector)) == ([], 0)
