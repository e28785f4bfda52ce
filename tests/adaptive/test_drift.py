"""Noticing a change, and what follows from it."""

import statistics

import pytest

import draftpick
from draftpick import Config, InvalidValue, Selector
from tests.adaptive.world import FIVE, World, expected, feed
from tests.clock import DAY, Clock


def reliable(**options):
    """A selector whose agent `a` has succeeded 900 times in 1,000."""
    selector = Selector(["a", "b"], **{"strategy": "adaptive", "clock": Clock()} | options)
    feed(selector, "a", "x", 900, 100)
    feed(selector, "b", "x", 70, 30)
    return selector


def fail(selector, times, **options):
    for _ in range(times):
        selector.observe("a", "x", False, **options)


@pytest.mark.slow
@pytest.mark.native
@pytest.mark.parametrize("task_types", ["x", "stuvwxyz"])
@pytest.mark.parametrize("unanswered", [0, 0.05])
@pytest.mark.parametrize("has_breaker", [False, True])
def test_a_fallen_leader_is_dropped_and_leads_again_once_it_recovers(task_types, unanswered, has_breaker):
    wasted = []
    for seed in range(5):
        world = World(FIVE, task_types, seed=seed, circuit_breaker=has_breaker)
        world.unanswered = unanswered
        world.play(20_000)
        world.rates["best"] = 0.2
        wasted.append(world.play(1_000)["best"])
        world.play(4_000)
        world.rates["best"] = 0.9
        world.play(4_000 if has_breaker else 2_800)  # The breaker leaves less evidence of the fall.
        assert world.play(200)["best"] > 150
        if world.selector.changes or not has_breaker:  # The breaker may take it all for an outage.
            first, *_, last = world.selector.changes
            assert (first.agent, first.fell, last.agent, last.fell) == ("best", True, "best", False)
    assert statistics.mean(wasted) <= 50


def test_a_fall_in_one_task_type_leaves_the_others_alone():
    world = World(FIVE, "xxxxxxyz")
    world.play(10_000)
    world.rates["best"] = {"x": 0.2, "y": 0.9, "z": 0.9}
    world.play(500)
    assert [change.task_types for change in world.selector.changes] == [("x",)]
    assert world.play(200, "yz")["best"] > 180
    assert world.play(200, "x")["best"] < 20


@pytest.mark.slow
@pytest.mark.native
@pytest.mark.parametrize("rate", [0.02, 0.1, 0.5, 0.9, 0.99])
@pytest.mark.parametrize("type_count", [1, 30])
def test_a_steady_pool_raises_no_alarm(rate, type_count):
    world = World(dict.fromkeys("abc", rate), [f"type-{i}" for i in range(type_count)])
    world.play(20_000)
    assert world.selector.changes == ()


def test_a_change_calls_the_hook_once_and_is_logged_and_leaves_the_statistics_alone(caplog):
    heard = []
    selector = reliable(on_drift=heard.append)
    fail(selector, 12)
    assert heard == []
    fail(selector, 3)
    assert heard == list(selector.changes) == [("a", Clock().now, ("x",), 0.9, 0.0)]
    assert caplog.messages == ["the success rate of 'a' fell from 90% to 0% in 'x'"]
    row = selector.stats().to_pylist()[0]
    assert (row["attempts"], row["decayed_attempts"], row["successes"]) == (1_015, 1_015, 900)
    assert (row["discounted_attempts"], row["discounted_successes"]) == (1_000, 900)
    assert selector.select(task_type="x").agent == "b"


def test_a_hook_may_use_the_selector_and_its_error_loses_no_outcome(caplog):
    def hook(change):
        selector.pause(change.agent)
        raise RuntimeError("no pager")

    selector = reliable(on_drift=hook, config=Config(circuit_breaker=False))
    picks = [selector.select(task_type="x", agents=["a"]) for _ in range(20)]
    assert all(selector.record_many(picks, [False] * 20))
    assert list(selector.paused) == ["a"]
    assert "no pager" in caplog.text


def test_the_hook_must_be_callable():
    with pytest.raises(InvalidValue, match="on_drift must be a function"):
        Selector(on_drift="page me")


@pytest.mark.parametrize(
    ("strategy", "detection", "is_on"),
    [("adaptive", None, True), ("adaptive", False, False), ("uct", None, False), ("uct", True, True)],
)
def test_detection_is_on_for_adaptive_and_on_request(strategy, detection, is_on):
    selector = reliable(strategy=strategy, config=Config(drift_detection=detection))
    fail(selector, 20)
    assert len(selector.changes) == is_on
    assert (expected(selector, "x")["a"] < 0.5) == is_on


def test_backdated_and_ingested_outcomes_raise_no_alarm():
    selector = reliable()
    fail(selector, 50, at=Clock().now - DAY)
    feed(selector, "a", "x", failures=50)
    assert selector.changes == ()


@pytest.mark.parametrize("breaker", [False, True])
def test_under_uct_the_statistics_still_give_the_ranking(breaker):
    settings = {"drift_detection": True, "quality_weight": 0.5, "pick_timeout": 60}
    world = World(FIVE, strategy="uct", circuit_breaker=breaker, **settings)
    world.unanswered, world.measures = 0.1, {"best": {"quality": 0.9}}
    for rate in (0.9, 0.9, 0.1):
        world.rates["best"] = rate
        world.play(1_000)
        world.clock.advance(days=1)
    stats, ranking = world.selector.stats(), world.selector.rank(task_type="x")
    beyond = max(row["discounted_attempts"] - row["decayed_attempts"] for row in stats.to_pylist())
    assert max(stats["discounted_attempts"].to_pylist()) > 0 if breaker else beyond > 0
    scores = draftpick.score(stats, config=world.selector.config).to_pylist()
    ranked = dict(zip(ranking["agent"].to_pylist(), ranking["score"].to_pylist(), strict=True))
    slack = 1e-3 if breaker else 1e-12  # The table's N_total counts the failures of an outage too.
    assert scores == pytest.approx([ranked[agent] for agent in stats["agent_name"].to_pylist()], abs=slack)


def test_a_change_expires_with_retention():
    clock = Clock()
    selector = reliable(clock=clock, config=Config(retention_days=3))
    fail(selector, 20)
    clock.advance(days=4)
    feed(selector, "a", "x", 5)
    assert selector.changes == ()
    assert selector.stats()["discounted_attempts"].to_pylist() == [0]
