"""An agent that is down gets few tasks, and has its standing back when it answers again."""

import random
from datetime import UTC, datetime

import pytest

from draftpick import Config, Experiment, Selector
from draftpick.plugins import Pipeline, TaskRequirements
from draftpick.strategies import Choice, register_strategy
from tests.clock import DAY, Clock
from tests.outages.world import CANCELLED, FIVE, HUNG, World, figure, health

HOUR = 3600


def settled(strategy, **options):
    world = World(strategy, **options)
    world.play(8_000)
    return world


@pytest.mark.parametrize("task_types", ["x", "stuvwxyz"])
@pytest.mark.parametrize("fate", [0, "unavailable", "timeout", CANCELLED])
def test_a_dead_leader_is_only_probed_and_then_leads_again(strategy, fate, task_types):
    world = settled(strategy, task_types=task_types)
    world.rates["best"] = fate
    assert 15 < world.play(HOUR)["best"] <= 32
    world.rates["best"] = 0.9
    world.play(400)
    assert world.play(100)["best"] > 60
    assert world.selector.changes == ()


def test_health_says_why_and_until_when(strategy):
    world = settled(strategy)
    assert set(world.selector.health()["state"].to_pylist()) == {"healthy"}
    world.rates["best"] = "unavailable"
    while health(world.selector, "best")["state"] != "down":
        # No other agent may fail in between, or it would look like an outage of the whole pool.
        world.selector.record(world.selector.select(task_type="x", agents=["best"]), error="unavailable")
    now, row = datetime.fromtimestamp(world.clock.now, UTC), health(world.selector, "best")
    assert (row["reason"], row["since"], row["tasks_until_next_try"]) == ("errors in a row", now, 12)
    assert (row["next_try"] - now).total_seconds() == 12
    assert "best" not in world.selector.rank(task_type="x")["agent"].to_pylist()
    assert world.play(11)["best"] == 0
    world.clock.advance(1)
    assert health(world.selector, "best")["state"] == "probing"


def test_the_failures_of_an_outage_are_in_the_statistics_but_not_in_the_score(strategy):
    world = settled(strategy, decay_factor=1)
    world.selector.record(world.selector.select(task_type="x", agents=["best"]), True)
    before = figure(world.selector, "best", "failures")
    world.rates["best"] = 0
    wasted = world.play(1_000)["best"]
    assert figure(world.selector, "best", "failures") - before == wasted
    assert figure(world.selector, "best", "discounted_attempts") == wasted


def test_a_silent_leader_is_only_probed_and_its_lost_picks_cost_it_nothing(strategy):
    world = settled(strategy, decay_factor=1)
    world.rates["best"] = HUNG
    assert world.play(HOUR)["best"] < 100
    assert health(world.selector, "best")["reason"] == "its picks are overdue"
    assert world.play(HOUR)["best"] < 25
    lost = figure(world.selector, "best", "unanswered")
    assert figure(world.selector, "best", "discounted_attempts") == lost > 50
    assert world.selector.record(world.selector.open_picks("best")[0], True)
    assert figure(world.selector, "best", "discounted_attempts") == lost - 1
    assert health(world.selector, "best")["state"] == "healthy"


def test_slow_work_is_not_silence(strategy):
    world, running = World(strategy), []
    for second in range(3_000):
        world.clock.advance(1)
        running.append(world.selector.select(task_type="x"))
        if second >= 600:
            world.settle(running.pop(0))
        assert second % 50 or "its picks are overdue" not in world.selector.health()["reason"].to_pylist()


@pytest.mark.parametrize("head_start", [0, 300])
@pytest.mark.parametrize("size", [5, 200])
@pytest.mark.parametrize("fate", [0, "unavailable"])
def test_when_everyone_fails_nobody_is_to_blame(strategy, fate, size, head_start):
    rates = FIVE | {f"other-{number}": 0.5 for number in range(size - 5)}
    world = World(strategy, rates, decay_factor=1)
    world.play(head_start)
    world.rates = dict.fromkeys(rates, fate)
    world.play(HOUR)
    assert sum(world.selector.stats()["discounted_attempts"].to_pylist()) > HOUR - 100
    world.rates = rates
    world.play(5_000)
    assert size > 5 or world.play(1_000)["best"] > 800


def test_an_agent_that_fails_at_first_is_judged_as_a_newcomer(strategy):
    world = settled(strategy, decay_factor=1)
    world.selector.add_agent("new")
    world.rates["new"] = 0
    assert world.play(300)["new"] < 12
    world.rates["new"] = 1
    world.play(800)
    assert world.play(100)["new"] > 80
    assert figure(world.selector, "new", "discounted_attempts") == figure(world.selector, "new", "failures")


def test_one_that_never_works_is_probed_ever_less(strategy):
    world = World(strategy, FIVE | {"useless": 0})
    world.play(10_000)
    assert world.play(10_000)["useless"] <= 1


def test_in_a_quiet_pool_probes_go_by_the_clock_but_stay_few(strategy):
    world = settled(strategy, decay_factor=1)
    world.rates["best"] = 0
    world.play(100, seconds=600)
    assert 10 < world.play(200, seconds=600)["best"] < 20


def test_with_a_clock_that_stands_still_they_go_by_tasks(strategy):
    world = settled(strategy)
    world.rates["best"] = 0
    assert world.play(1_000, seconds=0)["best"] < 20
    world.rates["best"] = 1
    assert world.play(1_000, seconds=0)["best"] > 700


@pytest.mark.parametrize("seconds", [0, 1])
def test_failures_that_only_come_first_in_a_batch_all_count(strategy, seconds):
    world = settled(strategy)
    for _ in range(5):
        picks = world.selector.select_many(["x"] * 500)
        world.clock.advance(seconds)
        world.selector.record_many(picks, [False] * 60 + [True] * 440)
        world.play(300)
    assert sum(world.selector.stats()["discounted_attempts"].to_pylist()) < 20 or world.selector.changes


def test_a_whole_batch_that_fails_is_an_outage(strategy):
    world = settled(strategy)
    world.selector.record_many(world.selector.select_many(["x"] * 500), [False] * 500)
    assert world.play(200)["best"] > 150
    assert sum(world.selector.stats()["discounted_attempts"].to_pylist()) > 480
    assert world.selector.changes == ()


def test_cancelling_many_picks_at_once_opens_nothing(strategy):
    world = settled(strategy)
    for pick in world.selector.select_many(["x"] * 100):
        world.selector.cancel(pick)
    world.clock.advance(HOUR)
    assert world.play(20)["best"] > 15


def test_observed_failures_are_no_outage_since_their_order_means_nothing():
    selector = Selector(["a", "b"], strategy="uct", clock=Clock())
    for success in [True] * 100 + [False] * 50:
        selector.observe("a", "x", success)
    assert (health(selector, "a")["state"], figure(selector, "a", "discounted_attempts")) == ("healthy", 0)


class First:
    def choose(self, request, candidates):
        return [Choice(agent) for agent in candidates]


def with_a_down(strategy="uct", agents="ab", **settings):
    register_strategy("first", First)
    selector = Selector(list(agents), strategy=strategy, clock=Clock(), config=Config(**settings), seed=0)
    for _ in range(5):
        selector.observe("a", "x", error="unavailable")
    return selector


def picked(selector, **options):
    return {selector.select(task_type="x", **options).agent for _ in range(8)}


@pytest.mark.parametrize("strategy", ["uct", "adaptive", "first", "elo-weighted"])
def test_it_holds_for_every_strategy_that_learns_but_never_leaves_nobody(strategy):
    assert picked(with_a_down(strategy)) == {"b"}
    assert picked(with_a_down(strategy), exclude="b") == picked(with_a_down(strategy), agents="a") == {"a"}
    selector = with_a_down(strategy)
    selector.pause("b")
    assert picked(selector) == {"a"} == set(selector.rank(task_type="x")["agent"].to_pylist())


@pytest.mark.parametrize("strategy", ["fixed", "round-robin", "random", Experiment({"uct": 0, "fixed": 1})])
def test_the_others_ignore_it(strategy):
    assert "a" in picked(with_a_down(strategy))


def test_it_can_be_turned_off():
    world = settled("uct", circuit_breaker=False)
    world.rates["best"] = 0
    assert world.play(200)["best"] > 150
    assert figure(world.selector, "best", "discounted_attempts") == 0


def test_a_team_leaves_it_out_if_it_can():
    def team(size):
        requirements = TaskRequirements("", "", "x", min_agents=size, max_agents=3)
        return {pick.agent for pick in Pipeline(with_a_down(agents="abc")).select(requirements).picks}

    assert (team(2), team(3)) == ({"b", "c"}, {"a", "b", "c"})


@pytest.mark.parametrize("undo", ["resume", "forget"])
def test_a_user_can_end_it(undo):
    selector = with_a_down()
    getattr(selector, undo)("a")
    assert health(selector, "a")["state"] == {"resume": "probing", "forget": "healthy"}[undo]


def test_a_wrong_clock_during_an_outage_leaves_nothing(strategy):
    world = settled(strategy)
    world.rates["best"] = 0
    world.play(100)
    world.rates["best"] = 1
    world.clock.advance(days=365)
    world.play(100, seconds=0)
    world.clock.advance(-365 * DAY)
    before = figure(world.selector, "best", "discounted_attempts")
    world.rates["best"] = 0.9
    assert world.play(500)["best"] > 400
    assert figure(world.selector, "best", "discounted_attempts") < before + 10


@pytest.mark.parametrize("seed", range(4))
def test_the_index_gives_the_pick_of_a_scan_through_any_trouble(strategy, seed):
    dice = random.Random(seed)
    world = World(
        strategy, task_types="xyz", seed=seed, pick_timeout=300, retention_days=2, time_weight=seed % 2
    )
    fates = [0, 0.1, 0.9, 1, HUNG, CANCELLED, "unavailable", "bad_request"]
    for _ in range(60):
        world.rates[dice.choice(list(FIVE))] = dice.choice(fates)
        world.clock.advance(dice.choice([0, 100, 20_000]))
        for task_type in dice.choices("xyz", k=30):
            best = world.selector.preview(task_type=task_type)
            pick, *_ = picks = world.selector.select_many([task_type] * dice.choice([1, 1, 5]))
            assert pick.score == pytest.approx(best.score, abs=1e-9)
            for pick in picks:
                world.settle(pick)
    for row in world.selector.stats().to_pylist():
        blamed = row["decayed_attempts"] + row["decayed_unanswered"] - row["discounted_attempts"]
        assert blamed >= row["decayed_successes"] - row["discounted_successes"] - 1e-9


@pytest.mark.parametrize("task_types", ["x", "stuvwxyz"])
@pytest.mark.parametrize("seed", range(5))
def test_late_successes_do_not_turn_an_outage_into_drift(task_types, seed):
    world = World(task_types=task_types, seed=seed)
    world.play_overlapping(2_000)
    world.rates["best"] = 0
    world.play_overlapping(1_000)
    world.rates["best"] = 0.9
    world.play_overlapping(400)
    assert world.play_overlapping(100)["best"] > 50
    assert not world.selector.changes


@pytest.mark.parametrize("seed", range(10))
def test_failures_among_late_successes_are_excused_too(seed):
    world = World(seed=seed)
    world.play_overlapping(30)
    rates, world.rates = world.rates, dict.fromkeys(world.rates, 0)
    world.play_overlapping(1_000)
    world.rates = rates
    assert world.play_overlapping(3_000)["best"] > 2_400


def test_two_batches_of_cancellations_open_it(strategy):
    world = settled(strategy)
    for _ in range(2):
        for pick in world.selector.select_many(["x"] * 20):
            world.selector.cancel(pick)
    assert (health(world.selector, "best")["state"], health(world.selector, "best")["availability"]) == (
        "down",
        0,
    )


def test_an_agent_that_began_with_a_bad_key_is_soon_back(strategy):
    world = World(strategy, FIVE | {"best": "unavailable"})
    world.play(3_600)
    world.rates["best"] = 0.9
    world.play(400)
    assert world.play(100)["best"] > 50


def test_a_hard_pools_unlucky_start_keeps_nobody_out(strategy):
    world = World(strategy, dict.fromkeys(FIVE, 0))
    world.play(60)
    world.rates = dict.fromkeys(FIVE, 1)
    world.play(1)
    assert set(world.selector.health()["state"].to_pylist()) == {"healthy"}
