"""Callers that find the store busy share one append, and each still gets its own answer."""

import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from draftpick import InvalidPick, InvalidValue, Picked, Selector, Settled, StoreError
from draftpick.store import commit_queue, replica, sync_thread
from tests.store.helpers import AGENTS, eventually, total

MANY = 32

# In a folder, threads take turns.
on_a_server = pytest.mark.parametrize("location", ["url"], indirect=True)


@pytest.fixture
def selector(location, monkeypatch):
    """On a store, which only the test's own calls reach."""
    monkeypatch.setattr(sync_thread, "TICK", 3600)
    with Selector.open(location, AGENTS) as selector:
        yield selector


@pytest.fixture
def appends(selector, monkeypatch):
    store, blobs = selector._connection.replica.store, []
    append = store.append
    monkeypatch.setattr(store, "append", lambda blob, after: blobs.append(blob) or append(blob, after))
    return blobs


@contextmanager
def busy_until_waiting(selector, count):
    """Keeps the store busy until so many changes wait for it."""
    with selector._connection.replica.lock:
        yield
        eventually(lambda: len(selector._connection.replica.queue.waiting) == count)


def together(selector, calls):
    with ThreadPoolExecutor(len(calls)) as threads, busy_until_waiting(selector, len(calls)):
        futures = [threads.submit(*call) for call in calls]
    return [future.exception() or future.result() for future in futures]


def stored(location):
    return total(Selector.open(location, read_only=True))


@on_a_server
def test_threads_share_an_append_and_each_hears_whether_it_was_first(selector, location, appends):
    picks = selector.select_many(["work"] * MANY)
    selector.sync()
    with Selector.open(location) as other:
        other.record_many(picks[::2], [False] * (MANY // 2))
    appends.clear()
    calls = [(selector.record, pick, True) for pick in [*picks, picks[1]]]
    *answers, repeat, flushed = together(selector, [*calls, (selector.flush,)])
    assert sorted([answers.pop(1), repeat]) == [False, True]
    assert (answers, flushed) == ([False, *[False, True] * (MANY // 2 - 1)], True)
    assert (len(appends), stored(location), total(selector, "successes")) == (1, MANY, MANY // 2)


@on_a_server
def test_what_does_not_fit_goes_in_the_next_append(selector, location, appends, monkeypatch):
    monkeypatch.setattr(replica, "LARGEST_SEND", 300)
    calls = [(selector.record, pick, True) for pick in selector.select_many(["work"] * MANY)]
    assert together(selector, calls) == [True] * MANY
    assert 1 < len(appends) < MANY == stored(location)


@on_a_server
def test_a_failed_append_fails_all_who_shared_it_and_changes_nothing(selector, location, monkeypatch):
    def fail(blob, after):
        raise StoreError("down")

    calls = [(selector.record, pick, True) for pick in selector.select_many(["work"] * MANY)]
    with monkeypatch.context() as patch:
        patch.setattr(selector._connection.replica.store, "append", fail)
        errors = together(selector, calls)
    assert [repr(error) for error in set(errors)] == ["StoreError('down')"] * MANY
    assert total(selector) == 0
    assert together(selector, calls) == [True] * MANY
    assert stored(location) == MANY


@on_a_server
def test_a_caller_that_leaves_the_relay_strands_nobody(selector, location, monkeypatch):
    monkeypatch.setattr("draftpick.store.turns.PATIENCE", 3600)
    queue = selector._connection.replica.queue
    calls = [(selector.record, pick, True) for pick in selector.select_many(["work"] * 4)]
    queue.waiting.append(commit_queue.Ticket(None))  # as Ctrl-C leaves one that was already on its way
    with ThreadPoolExecutor(4) as threads, busy_until_waiting(selector, 5):
        futures = [threads.submit(*call) for call in calls]
    assert [future.result() for future in futures] == [True] * 4
    assert stored(location) == 4


def test_tasks_share_appends_and_a_wrong_call_spoils_no_other(selector, location, appends):
    picks = selector.select_many(["work"] * MANY)

    async def record_all():
        with selector._connection.replica.lock:
            calls = [selector.arecord(pick, True, cost=1) for pick in [*picks, picks[0]]]
            calls[3:3] = [
                selector.arecord("nonsense", True),
                selector.arecord(picks[5], None),
                selector.arecord(picks[6], True, quality=7),
                selector.arecord(picks[7], True, colour="red"),
            ]
            gathered = asyncio.gather(*calls, return_exceptions=True)
            await asyncio.sleep(0)
        return await gathered

    answers = asyncio.run(record_all())
    assert [type(error) for error in answers[3:7]] == [InvalidPick, InvalidValue, InvalidValue, TypeError]
    assert answers[:3] + answers[7:] == [*[True] * MANY, False]
    assert len(appends) < MANY // 2
    assert stored(location) == MANY


def test_task_blocks_share_appends_and_end_with_their_outcomes_stored(selector, location, appends):
    async def work():
        async with selector.task(task_type="work"):
            pass

    async def work_all():
        with selector._connection.replica.lock:
            gathered = asyncio.gather(*(work() for _ in range(MANY)))
            await asyncio.sleep(0)
        await gathered

    asyncio.run(work_all())
    assert (len(appends), stored(location)) == (1, MANY)


def test_close_waits_for_the_commit_of_a_cancelled_arecord(selector, location):
    async def give_up():
        with selector._connection.replica.lock:
            recording = asyncio.create_task(selector.arecord(selector.select(task_type="work"), True))
            await asyncio.sleep(0)
            recording.cancel()

    asyncio.run(give_up())
    selector.close()
    assert stored(location) == 1


def test_threads_and_loops_of_two_selectors_settle_each_pick_once(location):
    def by_thread(selector):
        return sum(selector.record(pick, True) for pick in ids)

    def by_loop(selector):
        async def record_all():
            return sum(await asyncio.gather(*(selector.arecord(pick, True) for pick in ids)))

        return asyncio.run(record_all())

    with Selector.open(location, AGENTS) as one, Selector.open(location) as two:
        ids = [pick.id for pick in one.select_many(["work"] * 200)]
        with ThreadPoolExecutor(12) as threads:
            runs = [threads.submit(way, each) for way in (by_thread, by_loop) * 3 for each in (one, two)]
        assert sum(run.result() for run in runs) == 200
    assert stored(location) == 200


def test_a_listener_that_exits_does_not_end_the_stores_thread(folder, caplog):
    def leave(record):
        heard.append(record)
        raise SystemExit

    heard = []
    with Selector.open(folder, AGENTS) as selector, Selector.open(folder) as other:
        selector.subscribe(leave)
        for count in (3, 6):
            for _ in range(3):
                other.observe("ann", "work", True)
            eventually(lambda: len(heard) == count)  # noqa: B023
        assert total(selector) == 6
    assert "a listener failed" in caplog.text


@pytest.mark.parametrize("cause", ["select", "arecord", "another selector"])
def test_a_listener_that_records_and_closes_loses_no_line_of_the_log(folder, cause):
    def record_and_close(record):
        if isinstance(record, Picked if cause == "select" else Settled) and not closed.is_set():
            selector.record(last, True)
            selector.close()
            closed.set()

    selector, closed = Selector.open(folder, AGENTS), threading.Event()
    first, last = selector.select_many(["work"] * 2)
    selector.subscribe(record_and_close)
    if cause == "select":
        selector.select(task_type="work")
    elif cause == "arecord":
        asyncio.run(selector.arecord(first, True))
    else:
        with Selector.open(folder, selection_log=False) as other:
            other.observe("ann", "work", True)
    assert closed.wait(30)
    lines = [json.loads(line) for line in (folder / "outcome-log.jsonl").read_text().splitlines()]
    assert [line["id"] for line in lines] == [first.id] * (cause == "arecord") + [last.id]
