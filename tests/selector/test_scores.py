"""The UCT score, with decay, open picks and objectives. Each test runs on both selectors."""

import math
import random

import pytest

import draftpick
from draftpick import TaskType
from tests.clock import DAY
from tests.selector.steps import feed, picked, ranking, stats


def test_two_successes_in_four_out_of_a_hundred(make):
    selector = make(["a", "b"])
    feed(selector, "a", 2, 2)
    feed(selector, "b", 48, 48)
    pick = selector.select(task_type="x")
    assert (pick.agent, pick.exploitation, pick.forced) == ("a", 0.5, False)
    assert pick.score == pytest.approx(2.01720, abs=5e-6)
    assert pick.reason == "highest uct score: 0.500 earned + 1.517 exploration bonus, after 4 tries"


def test_an_idle_agents_bonus_grows_as_others_work(make):
    selector = make(["idle", "busy"])
    feed(selector, "idle", 2, 2)
    feed(selector, "busy", 4)
    before = ranking(selector)["idle"]["exploration"]
    feed(selector, "busy", 100)
    assert ranking(selector)["idle"]["exploration"] == pytest.approx(1.414 * math.sqrt(math.log(108) / 4))
    assert ranking(selector)["idle"]["exploration"] > before


def test_a_burst_is_spread_over_new_agents(make):
    assert picked(make(["a", "b", "c"]), 3) == ["a", "b", "c"]


def test_ties_go_to_fewer_tries_then_preference_then_pool_order(make):
    selector = make(
        ["a", "b", "c"], task_types=[TaskType("x", preferred_agents=["c"], capable_agents=["all"])]
    )
    feed(selector, "a", 1)
    assert picked(selector, 5) == ["c", "b", "c", "a", "b"]


def test_an_agent_that_never_answers_is_not_fed(make, clock):
    selector, chance, fed = make(["silent", "b", "c"]), random.Random(1), 0
    for _ in range(1000):
        clock.advance(600)
        pick = selector.select(task_type="x")
        if pick.agent == "silent":
            fed += 1
        else:
            selector.record(pick, chance.random() < 0.7)
    assert 0 < fed < 150
    assert stats(selector)["silent"]["failures"] == 0


def test_a_late_outcome_replaces_an_unanswered_pick(make, clock):
    selector = make(["a"])
    pick = selector.select(task_type="x")
    clock.advance(3600)
    assert (stats(selector)["a"]["in_flight"], stats(selector)["a"]["unanswered"]) == (1, 0)
    clock.advance(days=7)
    assert (stats(selector)["a"]["in_flight"], stats(selector)["a"]["unanswered"]) == (0, 1)
    assert ranking(selector)["a"]["exploitation"] == 0
    assert selector.record(pick, True)
    assert (stats(selector)["a"]["attempts"], stats(selector)["a"]["unanswered"]) == (1, 0)


def test_an_idle_agents_history_decays_and_then_expires(make, clock):
    selector = make(["a"])
    feed(selector, "a", 8, 2)
    clock.advance(days=90)
    assert stats(selector)["a"]["decayed_attempts"] == pytest.approx(10 * 0.95**90)
    assert stats(selector)["a"]["attempts"] == 10
    clock.advance(days=1)
    assert stats(selector) == {}
    assert selector.select(task_type="x").forced


def test_the_order_of_dated_outcomes_does_not_matter(make, clock):
    chance = random.Random(2)
    outcomes = [(chance.choice("ab"), chance.random() < 0.6, chance.uniform(0, 80) * DAY) for _ in range(300)]
    tables = []
    for _ in range(3):
        chance.shuffle(outcomes)
        selector = make(["a", "b"])
        for agent, success, age in outcomes:
            selector.observe(agent, "x", success, at=clock.now - age)
        tables.append((selector.stats(), selector.rank(task_type="x")))
    assert tables[0] == tables[1] == tables[2]


def test_time_never_runs_backward(make, clock):
    selector = make(["a"])
    first = selector.select(task_type="x")
    clock.advance(days=-3)
    assert selector.select(task_type="x").timestamp == first.timestamp


@pytest.mark.parametrize("settings", [{}, {"quality_weight": 0.4, "time_weight": 0.01, "cost_weight": 0.3}])
def test_score_of_stats_agrees_with_rank(make, clock, settings):
    selector, chance = make(list("abcde"), **settings), random.Random(3)
    for _ in range(300):
        clock.advance(1500)
        pick = selector.select(task_type=chance.choice("xy"))
        measures = {"duration": chance.random(), "quality": chance.random(), "cost": chance.random()}
        if chance.random() < 0.9:
            selector.record(pick, chance.random() < 0.6, **({} if pick.agent == "a" else measures))
    table = selector.stats()
    for row, score in zip(table.to_pylist(), draftpick.score(table, config=selector.config), strict=True):
        ranked = ranking(selector, row["task_type"])[row["agent_name"]]
        assert ranked["score"] == pytest.approx(score.as_py(), abs=1e-12)


def test_a_success_is_worth_its_quality(make):
    selector = make(["a"], quality_weight=0.5)
    feed(selector, "a", 2, 1, quality=0.6)
    feed(selector, "a", 1)
    assert ranking(selector)["a"]["exploitation"] == pytest.approx((0.8 + 0.8 + 1) / 4)


@pytest.mark.parametrize(("measure", "weight"), [("cost", "cost_weight"), ("duration", "time_weight")])
def test_zero_beats_one_and_unknown_is_not_zero(make, measure, weight):
    selector = make(["dear", "unknown", "free"], **{weight: 0.2})
    feed(selector, "unknown", 5)
    assert selector.cancel(selector.select(task_type="x"))
    feed(selector, "dear", 5, **{measure: 1.0})
    feed(selector, "free", 5, **{measure: 0.0})
    assert [row["exploitation"] for row in ranking(selector).values()] == pytest.approx([1, 0.9, 0.8])
    assert picked(selector, 1) + picked(selector, 1, exclude="free") == ["free", "unknown"]
