"""What only the native selector promises: threads, pick ids, previews and bounded memory."""

import enum
import gc
import itertools
import pickle
import random
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from draftpick import Config, InvalidPick, InvalidValue, Pick, Selector
from tests.clock import Clock
from tests.selector.steps import feed, picked, ranking, stats


@pytest.fixture
def eager_switching():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(interval)


@pytest.fixture
def traced():
    """The bytes that are allocated now."""
    tracemalloc.start()
    yield lambda: (gc.collect(), tracemalloc.get_traced_memory()[0])[1]
    tracemalloc.stop()


def cycle(selector, count):
    for i in range(count):
        assert selector.record(selector.select(task_type="x"), i % 3 > 0)


@pytest.mark.usefixtures("eager_switching")
def test_eight_threads_lose_nothing(clock):
    selector = Selector([f"agent-{i}" for i in range(20)], clock=clock)
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(cycle, [selector] * 8, [10_000] * 8))
    assert sum(row["attempts"] for row in stats(selector).values()) == 80_000
    assert selector.open_picks() == []


@pytest.mark.usefixtures("eager_switching")
def test_threads_may_change_the_pool_and_the_day_while_others_pick(clock):
    selector = Selector(["steady"], clock=clock, config=Config(retention_days=1000))

    def churn():
        for day in range(12):
            passing = [f"agent-{day}-{i}" for i in range(1000)]
            selector.add_agents(passing)
            selector.select(task_type="y", explain=True)
            for name in passing:
                selector.remove_agent(name)
            clock.advance(days=1)

    with ThreadPoolExecutor(4) as threads:
        for job in [threads.submit(churn), *(threads.submit(cycle, selector, 10_000) for _ in range(3))]:
            job.result()
    assert sum(selector.stats()["attempts"].to_pylist()) == 30_000


def picks_during_a_sweep(moment):
    """Pick at the start of one Python call within a sweep, since threads can switch wherever there is one."""
    clock, passing, calls, picks = Clock(), [f"agent-{i}" for i in range(5000)], itertools.count(), []
    selector = Selector(["steady", *passing], clock=clock)
    selector.select(task_type="x")
    for name in passing:
        selector.remove_agent(name)
    clock.advance(days=1)

    def interject(frame, event, _):
        if event == "call" and next(calls) == moment:
            picks.append(selector.select(task_type="x"))

    sys.setprofile(interject)
    try:
        selector.select(task_type="x")
    finally:
        sys.setprofile(None)
    return selector, picks


def test_a_sweep_loses_no_pick_that_another_thread_makes_meanwhile():
    for moment in itertools.count():
        selector, picks = picks_during_a_sweep(moment)
        if not picks:
            break
        assert selector.record(picks[0], True)
    assert moment > 0


@pytest.mark.parametrize("threshold", [1, 2, 3])
def test_a_finaliser_that_selects_does_not_disturb_a_pick(threshold):
    selector, names, usual = Selector(["a", "b"]), [f"type-{i}" for i in range(50)], gc.get_threshold()
    for name in names:
        selector.observe("a", name, True)
    gc.callbacks.append(lambda phase, info: selector.select(task_type="other"))
    gc.set_threshold(threshold)
    try:
        task_types = [selector.select(task_type=name).task_type for name in names]
    finally:
        gc.callbacks.pop()
        gc.set_threshold(*usual)
    assert task_types == names


def test_a_batch_cannot_pass_the_limit_on_task_types():
    selector = Selector(["a"])
    with pytest.raises(InvalidValue, match="100,001 task types"):
        selector.select_many([f"type-{i}" for i in range(100_001)])
    assert selector.open_picks() == []


def test_a_pickled_pick_settles_like_the_original():
    selector = Selector(["ünï/cödé"])
    pick = selector.select("Write tests", explain=True)
    copy = pickle.loads(pickle.dumps(pick))
    assert (copy, hash(copy), copy.to_dict()) == (pick, hash(pick), pick.to_dict())
    assert [selector.record(copy, True), selector.record(pick, True)] == [True, False]


def test_a_mistyped_id_never_settles_another_pick():
    selector = Selector(["a"])
    pick_id = selector.select_many(["x"] * 70)[0].id
    for at in range(len(pick_id) - 1):
        for wrong in (pick_id[:at], pick_id[:at] + ("A" if pick_id[at] != "A" else "B") + pick_id[at + 1 :]):
            with pytest.raises(InvalidPick, match="not a pick's id"):
                selector.record(wrong, True)
    assert selector.record(f" {pick_id}\n", True)


@given(st.text() | st.text("AZaz09-_").map("p{}".format) | st.integers() | st.none())
def test_anything_else_is_not_a_pick(thing):
    with pytest.raises(InvalidPick):
        Selector(["a"]).cancel(thing)


def test_half_made_objects_raise_rather_than_crash():
    selector, pick = Selector.__new__(Selector), Pick.__new__(Pick)
    calls = [
        lambda: selector.select(task_type="x"),
        lambda: selector.select_many(["x"]),
        lambda: selector.observe("a", "x", True),
        lambda: selector.cancel(pick),
        lambda: pick.id,
        Pick,
    ]
    for call in calls:
        with pytest.raises((AttributeError, TypeError, InvalidPick)):
            call()
    with pytest.raises(InvalidPick):
        Selector(["a"]).record(pick, True)


def test_names_may_be_enums():
    names = enum.StrEnum("Names", ["coder", "testing"])
    selector = Selector([names.coder])
    pick = selector.select(task_type=names.testing, agents=[names.coder])
    assert (type(pick.agent), pick.agent, pick.task_type) == (str, "coder", "testing")


@pytest.mark.parametrize("strategy", ["uct", "round-robin", "random"])
@pytest.mark.parametrize("agents", [None, list("abcde")])
def test_a_preview_is_the_next_pick_and_changes_nothing(strategy, agents):
    selector = Selector(agents, strategy=strategy)
    for _ in range(8):
        before = (selector.stats(), selector.agents)
        preview = selector.preview(task_type="x")
        assert (selector.stats(), selector.agents) == before
        pick = selector.select(task_type="x", explain=True)
        assert (preview.agent, preview.ranking) == (pick.agent, pick.ranking)
    with pytest.raises(InvalidPick):
        selector.record(preview, True)


def test_open_picks_are_listed_oldest_first(clock):
    selector = Selector(["a", "b"], clock=clock)
    picks = selector.select_many(["x"] * 5000)
    selector.record_many(picks[1:-3], [True] * 4996)
    assert selector.open_picks() == [picks[0], *picks[-3:]]
    assert selector.open_picks("a") == [picks[0], picks[-2]]
    assert selector.record_many(picks, [True] * 5000).count(True) == 4


def test_an_import_with_a_key_is_taken_once():
    selector, rows = Selector(), [{"agent": "a", "task_type": "x", "success": True}]
    first, second = selector.ingest(rows, key="monday"), selector.ingest(rows, key="monday")
    assert (first, first.repeated, second, second.repeated) == ((1, 0), False, (0, 0), True)
    assert (selector.imports, stats(selector)["a"]["attempts"]) == ({"monday"}, 1)


def test_a_users_classifier_is_used():
    class ByLength:
        def classify(self, text):
            return "long" if len(text) > 5 else "short"

    assert Selector(["a"], classifier=ByLength()).select("Write tests").task_type == "long"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"strategy": "roundrobin"}, "did you mean 'round-robin'"),
        ({"config": {}}, "must be a Config"),
        ({"seed": "7"}, "seed must be a whole number"),
        ({"clock": 5.0}, "clock must be a callable"),
        ({"classifier": len}, "classify"),
    ],
)
def test_a_bad_option_is_named(options, cause):
    with pytest.raises(InvalidValue, match=cause):
        Selector(["a"], **options)


def test_an_unknown_cost_follows_the_mean_in_a_large_pool():
    names = [f"agent-{i}" for i in range(1000)]
    selector = Selector(names, config=Config(cost_weight=1, minimum_attempts=0, exploration_constant=0))
    feed(selector, "agent-1", 1)
    assert picked(selector, 1) == ["agent-1"]
    feed(selector, "agent-2", 1, cost=4.0)
    feed(selector, "agent-3", 1, cost=0.5)
    assert picked(selector, 1) == ["agent-3"]


@pytest.mark.slow
@pytest.mark.native
def test_memory_does_not_grow_with_cycles(traced, clock):
    selector = Selector(
        [f"agent-{i}" for i in range(100)], strategy="uct", clock=clock, config=Config(history_limit=1000)
    )
    cycle(selector, 1000)
    before = traced()
    cycle(selector, 100_000)
    assert traced() - before < 2000


@pytest.mark.slow
@pytest.mark.native
def test_pairs_never_tried_cost_nothing(traced):
    selector = Selector([f"agent-{i}" for i in range(20_000)], strategy="uct")
    before = traced()
    selector.select_many([f"type-{i}" for i in range(50)])
    assert traced() - before < 50 * 2000


@pytest.mark.slow
@pytest.mark.native
@pytest.mark.parametrize("strategy", ["uct", "adaptive"])
def test_agents_that_came_and_went_are_forgotten(traced, clock, strategy):
    selector = Selector(["steady"], strategy=strategy, clock=clock, config=Config(retention_days=2))
    sizes = []
    for day in range(40):
        passing = [f"agent-{day}-{i}" for i in range(400)]
        selector.add_agents(passing)
        picks = selector.select_many(["x"] * 400)
        selector.record_many(picks[5:], [True] * 395)
        for name in passing:
            selector.remove_agent(name)
        selector.observe("steady", "y", True)
        clock.advance(days=1)
        sizes.append(traced())
    assert max(sizes[20:]) < 1.5 * max(sizes[:20])
    assert ranking(selector, "y")["steady"]["attempts"] == 2
    assert len(selector.open_picks()) == 14 * 5


@pytest.mark.parametrize("strategy", ["uct", "adaptive"])
def test_what_has_expired_is_freed_though_nothing_new_arrives(traced, clock, strategy):
    selector = Selector(["steady"], strategy=strategy, clock=clock)
    names = [f"type-{i}" for i in range(5000)]
    before = traced()
    selector.record_many(selector.select_many(names), [True] * 5000)
    clock.advance(days=1)
    feed(selector, "steady", 1)
    held = traced() - before
    clock.advance(days=90)
    assert stats(selector)["steady"]["attempts"] == 1
    clock.advance(days=1)  # A purge goes by the day before, in case the clock is wrong.
    selector.stats()
    assert traced() - before < held / 10


@pytest.mark.parametrize("count", [1, 32, 33, 99])
def test_many_may_leave_between_two_looks_at_the_pool(count):
    pool = [str(number) for number in range(100)]
    selector, leavers = Selector(pool), random.Random(count).sample(pool, count)
    for name in leavers:
        selector.remove_agent(name)
    selector.add_agent(leavers[0])
    assert selector.agents == (*(name for name in pool if name not in leavers), leavers[0])


def test_the_pool_keeps_its_order_as_agents_leave_from_either_end_or_the_middle():
    dice, pool = random.Random(0), [str(number) for number in range(20)]
    selector = Selector(pool)
    for number in range(20, 500):
        selector.remove_agent(pool.pop(dice.choice([0, -1, dice.randrange(len(pool))])))
        pool.append(str(number))
        selector.add_agent(pool[-1])
        assert selector.agents == tuple(pool)
