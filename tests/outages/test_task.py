"""Errors through `task` and `arecord`."""

import asyncio
import math
import random
import time
from collections import Counter
from contextlib import suppress

import pytest

from draftpick import InvalidValue, Selector, Settled
from tests.clock import NOON, Clock
from tests.outages.world import figure, health
from tests.store.server import Server


@pytest.fixture
def selector():
    return Selector(["a"], clock=Clock())


@pytest.fixture
def endings(selector):
    """The (success, error, retry_after) of each outcome."""
    heard = []

    def listen(record):
        if isinstance(record, Settled):
            heard.append((record.outcome.success, record.outcome.error, record.outcome.retry_after))

    selector.subscribe(listen)
    return heard


class Touchy(Exception):
    @property
    def response(self):
        raise RuntimeError("there is none")


def linked(exception, **links):
    for name, other in links.items():
        setattr(exception, f"__{name}__", other or exception)
    return exception


@pytest.mark.parametrize(
    ("raised", "error"),
    [
        (TimeoutError(), "timeout"),
        (ConnectionResetError(), "unavailable"),
        (linked(ValueError(), cause=linked(OSError(), cause=TimeoutError())), "timeout"),
        (linked(TimeoutError(), cause=ConnectionError()), "timeout"),
        (ExceptionGroup("", [ExceptionGroup("", [ConnectionError()])]), "unavailable"),
        (ExceptionGroup("", [TimeoutError(), TimeoutError()]), "timeout"),
        (ExceptionGroup("", [TimeoutError(), KeyError()]), None),
        (linked(KeyError(), context=TimeoutError()), None),
        (linked(KeyError(), cause=None), None),  # its own cause
        (FileNotFoundError(), None),
        (Touchy(), None),
    ],
)
def test_an_exception_gives_the_kind_of_error(selector, endings, raised, error):
    async def work():
        async with selector.task(task_type="x"):
            raise raised

    with pytest.raises(type(raised)), selector.task(task_type="x"):
        raise raised
    with pytest.raises(type(raised)):
        asyncio.run(work())
    assert endings == [(False, error, None)] * 2


@pytest.mark.parametrize("raised", [None, TimeoutError, asyncio.CancelledError])
def test_the_error_that_a_block_sets_wins(selector, endings, raised):
    with suppress(TimeoutError, asyncio.CancelledError), selector.task(task_type="x") as pick:
        pick.retry_after, pick.error = 30, "rate_limit"
        was_success = pick.success
        if raised:
            raise raised
    assert (was_success, endings) == (False, [(False, "rate_limit", 30)])
    assert selector.paused == {"a": NOON + 30}


def test_retry_after_goes_with_an_exceptions_error_and_is_ignored_aloud_without_one(
    selector, endings, caplog
):
    with selector.task(task_type="x") as pick:
        pick.retry_after = 9
    assert "needs a pick.error" in caplog.text
    with suppress(ConnectionError), selector.task(task_type="x") as pick:
        pick.retry_after = 9
        raise ConnectionError
    assert endings == [(True, None, None), (False, "unavailable", 9)]


def test_a_success_takes_back_an_earlier_error(selector, endings):
    with selector.task(task_type="x") as pick:
        pick.error, pick.retry_after = "rate_limit", 9
        pick.success = True
    assert endings == [(True, None, None)]


def test_a_bad_error_is_refused_where_it_is_set(selector, endings):
    with selector.task(task_type="x") as pick:
        with pytest.raises(InvalidValue, match="did you mean 'rate_limit'"):
            pick.error = "ratelimit"
        with pytest.raises(InvalidValue, match="retry_after"):
            pick.retry_after = -1
    assert endings == [(True, None, None)]


def test_an_agent_whose_blocks_keep_being_cancelled_goes_out(strategy):
    selector, picked = Selector(["hung", "good"], strategy=strategy, clock=Clock()), []

    async def work():
        async with selector.task(task_type="x") as pick:
            picked.append(pick.agent)
            if pick.agent == "hung":
                await asyncio.Event().wait()

    async def main():
        for _ in range(300):
            working = asyncio.create_task(work())
            await asyncio.sleep(0)
            working.cancel()
            await asyncio.wait([working])

    asyncio.run(main())
    assert picked.count("hung") <= 30
    assert health(selector, "hung")["reason"] == "cancellations in a row"


@pytest.mark.parametrize(
    ("answered_in", "raised", "ending"),
    [
        (2, asyncio.CancelledError, (False, "timeout", None)),
        (4, asyncio.CancelledError, (None, None, None)),
        (2.99, asyncio.CancelledError, (None, None, None)),  # It lost a race.
        (None, asyncio.CancelledError, (None, None, None)),
        (2, KeyboardInterrupt, (None, None, None)),
    ],
)
def test_a_cancellation_that_comes_after_every_answer_would_have_is_a_timeout(answered_in, raised, ending):
    clock, heard = Clock(), []
    selector = Selector(["a"], clock=clock)
    if answered_in:
        with selector.task(task_type="x"):
            clock.advance(answered_in)
    selector.subscribe(heard.append)
    with suppress(raised), selector.task(task_type="x"):
        clock.advance(3)
        raise raised
    outcome = heard[-1].outcome
    assert (outcome.success, outcome.error, outcome.retry_after) == ending


@pytest.mark.parametrize(("hangs", "quits", "is_kept"), [(0.3, 0, False), (0, 0.3, True)])
def test_an_agent_that_hangs_on_some_calls_loses_its_share_and_not_for_callers_who_quit(
    strategy, hangs, quits, is_kept
):
    clock, chance, picked = Clock(), random.Random(0), []
    selector = Selector(["best", "steady"], strategy=strategy, clock=clock, seed=0)
    for _ in range(2_000):
        with suppress(asyncio.CancelledError), selector.task(task_type="x") as pick:
            picked.append(pick.agent)
            is_hung = pick.agent == "best" and chance.random() < hangs
            needs = math.inf if is_hung else chance.lognormvariate(0, 0.5)
            waits = chance.random() * min(needs, 10) if chance.random() < quits else 10
            clock.advance(min(needs, waits))
            if waits < needs:
                raise asyncio.CancelledError
            pick.success = chance.random() < (0.9 if pick.agent == "best" else 0.8)
    share = picked.count("best") / len(picked)
    assert share > 0.6 if is_kept else share < 0.4


@pytest.mark.parametrize("wait", [True, False])
def test_arecord_takes_errors_alone_and_in_a_batch(location, wait):
    async def main(selector):
        alone, *picks = (selector.select(task_type="x", agents=[name]) for name in "aabcc")
        assert await selector.arecord(alone, error="timeout", wait=wait)
        endings = [{"success": True}, {"error": "rate_limit", "retry_after": 60}, {"error": "late"}, {}]
        calls = (selector.arecord(pick, wait=wait, **each) for pick, each in zip(picks, endings, strict=True))
        return await asyncio.gather(*calls, return_exceptions=True)

    clock = Clock(time.time())
    with Selector.open(location, list("abc"), clock=clock) as selector:
        answers = asyncio.run(main(selector))
    assert answers[:2] == [True, True]
    assert all(isinstance(answer, InvalidValue) for answer in answers[2:])
    with Selector.open(location, read_only=True, clock=clock) as other:
        assert Counter(other.history()["error"].to_pylist()) == {"timeout": 1, None: 1, "rate_limit": 1}
        assert other.paused == {"b": pytest.approx(clock.now + 60, abs=0.01)}


def test_an_outcome_that_is_held_for_the_store_keeps_its_error(tmp_path, monkeypatch):
    monkeypatch.setattr("draftpick.store.backends.valkey.PATIENCE", 0.1)
    with Server(tmp_path, "--appendfsync", "always") as server:
        with Selector.open(server.url, ["a"]) as selector:
            server.kill()
            with selector.task(task_type="x") as pick:
                pick.error, pick.retry_after = "unavailable", 600
            assert figure(selector, "a", "errors") == 1
            server.start()
        with Selector.open(server.url, read_only=True) as other:
            assert other.history()["error"].to_pylist() == ["unavailable"]
            assert other.paused == selector.paused != {}
