"""A long change gives way to Ctrl-C and to other threads, and no call sees a part of another call's."""

import sys
from contextlib import contextmanager, suppress
from itertools import count

import pyarrow as pa
import pytest

from draftpick import Selector
from draftpick._core.engine import Events
from tests.store.helpers import DAY, Clock, cycle, replica_port, sealed_journal, total

NAMES = [str(number) for number in range(10_000)]
TABLE = pa.table({"agent": NAMES, "task_type": ["x"] * len(NAMES), "success": [True] * len(NAMES)})


@contextmanager
def whenever_it_gives_way(interject):
    def watch(frame, event, _):
        if event == "call" and frame.f_code.co_name == "<lambda>" and frame.f_code.co_filename == "<string>":
            interject()

    sys.setprofile(watch)
    try:
        yield
    finally:
        sys.setprofile(None)


def interrupt():
    raise KeyboardInterrupt


def size(selector):
    return len(selector.agents), total(selector)


@pytest.fixture(params=["in memory", "written through", "deferred"])
def make(request, tmp_path):
    def make(name):
        if request.param == "in memory":
            return Selector(["first"])
        interval = 3600 if request.param == "deferred" else None
        return Selector.open(tmp_path / name, ["first"], flush_interval=interval, selection_log=False)

    return make


@pytest.mark.slow
@pytest.mark.native
@pytest.mark.parametrize("action", ["interrupt", "look"])
def test_at_each_step_there_is_all_or_nothing(make, action):
    seen = []
    for step in count():
        steps = count()
        with make(str(step)) as selector:

            def interject(step=step, steps=steps, selector=selector):
                if next(steps) == step:
                    if action == "interrupt":
                        raise KeyboardInterrupt
                    seen.append(size(selector))

            with suppress(KeyboardInterrupt), whenever_it_gives_way(interject):
                selector.ingest(TABLE)
            if next(steps) <= step:
                break
            if action == "interrupt":
                seen.append(size(selector))
            before = size(selector)
            selector.sync()
            assert size(selector) == before
    assert set(seen) == {(1, 0), (10_001, 10_000)}
    assert seen.count((10_001, 10_000)) >= 5


def replica(clock=None):
    """A selector whose journal and log the test carries by hand."""
    selector = Selector(["first"], clock=clock)
    replica_port(selector).attach(1, None, defer=True)
    return selector


def journal_of(cycles, clock=None):
    writer = replica(clock)
    cycle(writer, cycles)
    return sealed_journal(writer)


def test_a_call_applies_a_little_of_another_writers_journal_and_waits_for_no_more():
    follower, blob = replica(), journal_of(10_000)
    with pytest.raises(KeyboardInterrupt), whenever_it_gives_way(interrupt):
        replica_port(follower).apply(blob)
    first, second = total(follower), total(follower)
    assert 0 < first < second < first + 100
    replica_port(follower).apply(blob)
    assert (total(follower), total(follower, "in_flight")) == (10_000, 0)


def test_a_journal_goes_on_after_a_sweep():
    clock = Clock()
    follower = replica(clock)
    for name in NAMES:
        follower.observe("first", name, True)
    clock.now += 100 * DAY
    follower.stats()  # A purge goes by the day before, in case the clock is wrong.
    clock.now += DAY
    blob = journal_of(10_000, clock)
    with pytest.raises(KeyboardInterrupt), whenever_it_gives_way(interrupt):
        replica_port(follower).apply(blob)
    assert len(follower.view.summaries()[1]) == 1  # The expired task types are gone.
    replica_port(follower).apply(blob)
    assert (total(follower), total(follower, "in_flight")) == (10_000, 0)


def test_a_reload_keeps_what_other_threads_record_meanwhile():
    selector, bursts, pool = replica(), [], Events()
    pool.join(["first"])
    blobs = [replica_port(selector).seal(pool), journal_of(10_000)]

    def record_a_burst():
        if len(bursts) < 30:
            bursts.append(cycle(selector, 3_000))

    with whenever_it_gives_way(record_a_burst):
        replica_port(selector).reload(blobs)
    assert len(bursts) > 10
    assert total(selector) == 10_000 + 3_000 * len(bursts)
