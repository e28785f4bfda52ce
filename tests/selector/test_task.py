"""The `task` block."""

import asyncio
import copy
import pickle
import queue
import threading
import time

import pytest

from draftpick import InvalidValue, Pick, Picked, Selector, Settled
from draftpick.plugins import register_scorer, reset_selection_registry
from tests.clock import Clock
from tests.selector.steps import stats


@pytest.fixture
def selector():
    return Selector(["a"])


def counts(selector):
    return [(row["successes"], row["failures"], row["in_flight"]) for row in stats(selector).values()]


def test_a_block_that_ends_well_is_a_timed_success(selector):
    with selector.task("Write tests") as pick:
        assert isinstance(pick, Pick)
        assert (pick.agent, pick.task_type, counts(selector)) == ("a", "testing", [(0, 0, 1)])
        time.sleep(0.01)
        pick.quality, pick.cost = 0.5, 2
    row = stats(selector)["a"]
    assert counts(selector) == [(1, 0, 0)]
    assert row["average_completion_time"] >= 0.009
    assert (row["average_quality_score"], row["average_cost"]) == (0.5, 2)


def test_a_block_can_mark_a_failure(selector):
    with selector.task(task_type="x") as pick:
        pick.fail()
    with selector.task(task_type="x") as pick:
        pick.success = False
    assert counts(selector) == [(0, 2, 0)]


@pytest.mark.parametrize(("error", "expected"), [(KeyError, [(0, 1, 0)]), (KeyboardInterrupt, [])])
def test_an_exception_is_a_failure_and_ctrl_c_is_not(selector, error, expected):
    with pytest.raises(error), selector.task(task_type="x"):
        raise error
    assert counts(selector) == expected


def test_a_block_that_records_for_itself_counts_once(selector):
    with selector.task(task_type="x") as pick:
        selector.record(pick, False)
    assert counts(selector) == [(0, 1, 0)]


def test_a_bad_or_misspelt_measure_is_refused_where_it_is_set(selector):
    with selector.task(task_type="x") as pick:
        with pytest.raises(InvalidValue, match="quality"):
            pick.quality = 7
        with pytest.raises(AttributeError, match="sucess"):
            pick.sucess = False
    assert counts(selector) == [(1, 0, 0)]


def test_an_async_block_records_and_a_cancelled_one_withdraws():
    selector = Selector(["a"], clock=Clock())

    async def work(seconds):
        async with selector.task(task_type="x"):
            await asyncio.sleep(seconds)

    async def main():
        await work(0)
        slow = asyncio.create_task(work(60))
        await asyncio.sleep(0)
        assert counts(selector) == [(1, 0, 1)]
        slow.cancel()
        with pytest.raises(asyncio.CancelledError):
            await slow

    asyncio.run(main())
    assert counts(selector) == [(1, 0, 0)]


class Slow:
    """A classifier and a scorer that end only when the event loop lets them."""

    started, released = threading.Event(), threading.Event()

    def classify(self, text):
        self.started.set()
        assert self.released.wait(10)
        return "x"

    def score_agent(self, agent, requirements, context):
        return len(self.classify(""))


@pytest.fixture(params=["classifier", "scorer"])
def slow_selector(request):
    Slow.started.clear()
    Slow.released.clear()
    register_scorer("slow")(Slow)
    yield Selector(["a"], **({"strategy": "slow"} if request.param == "scorer" else {"classifier": Slow()}))
    reset_selection_registry()


@pytest.mark.parametrize(("is_cancelled", "expected"), [(False, [(1, 0, 0)]), (True, [])])
def test_a_slow_selection_neither_holds_the_loop_nor_outlives_its_task(slow_selector, is_cancelled, expected):
    async def work():
        async with slow_selector.task("Write tests"):
            pass

    async def main():
        working = asyncio.create_task(work())
        await asyncio.to_thread(Slow.started.wait, 10)
        if is_cancelled:
            working.cancel()
        else:
            Slow.released.set()
        await asyncio.wait([working])

    picks = queue.SimpleQueue()
    slow_selector.subscribe(picks.put)
    asyncio.run(main())
    Slow.released.set()  # A cancelled one ends only now that its loop has closed.
    assert [type(picks.get(timeout=10)) for _ in range(2)] == [Picked, Settled]
    assert counts(slow_selector) == expected


@pytest.mark.parametrize("duplicate", [copy.copy, lambda pick: pickle.loads(pickle.dumps(pick))])
def test_a_blocks_pick_is_copied_as_a_plain_one(selector, duplicate):
    with selector.task("Fix the parser") as pick:
        other = duplicate(pick)
    assert type(other) is Pick
    assert (other, other.description, other.reason) == (pick, pick.description, pick.reason)


def test_a_pick_shows_that_its_block_raised():
    with pytest.raises(TimeoutError), Selector(["ann"]).task(task_type="x") as pick:
        raise TimeoutError
    assert (pick.success, pick.error) == (False, "timeout")
