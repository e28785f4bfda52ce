"""Comparisons on the same mix, savings, budgets and escalation."""

import random

import pyarrow as pa
import pytest

from draftpick import Config, Experiment, Selector, TaskType
from draftpick.files import import_outcomes
from draftpick.report import build
from draftpick.report.building import on_the_same_mix
from draftpick.report.document import headline
from draftpick.store import clear_budgets
from tests.clock import Clock
from tests.report.worlds import observe, thrifty

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

RATES, PRICES = {"cheap": 0.75, "strong": 0.9}, {"cheap": 0.001, "strong": 0.04}


def played(tasks=3_000, strategy="adaptive", **settings):
    selector = Selector([*RATES], strategy=strategy, config=Config(**settings), clock=Clock(), seed=0)
    return play(selector, tasks)


def play(selector, tasks):
    rng = random.Random(0)
    for _ in range(tasks):
        pick = selector.select(task_type="t")
        selector.record(pick, rng.random() < RATES[pick.agent], cost=PRICES[pick.agent])
    return selector


def actions(selector):
    return [each.action for each in build(selector).recommendations]


def covers(estimate, truth):
    return estimate.low <= truth <= estimate.high


@pytest.mark.parametrize("picks", [300, 500, 800])
def test_imports_that_have_left_the_history_are_not_the_routings_work(picks):
    selector = Selector([*RATES], config=Config(history_limit=500), clock=Clock(), seed=0)
    rows = [
        {"agent": agent, "task_type": "t", "success": n < 500, "cost": 9.0}
        for agent in RATES
        for n in range(999)
    ]
    import_outcomes(selector, pa.Table.from_pylist(rows))
    own = [row for row in play(selector, picks).history().to_pylist() if row["strategy"]]
    report = build(selector)
    assert report.is_routed
    assert report.spent == pytest.approx(sum(row["cost"] for row in own))
    assert report.solved == pytest.approx(sum(row["success"] for row in own) / len(own))


@pytest.mark.parametrize("settings", [{"budget_per_task": 0.002}, {"cost_weight": 20}])
def test_the_targets_do_not_judge_a_routing_that_weighs_cost(settings):
    report = build(played(**settings))
    assert report.targets[0].result.high < report.targets[0].goal
    assert {target.status for target in report.targets} == {"not applicable"}
    assert "missed" not in report.to_markdown()


@pytest.fixture
def selector():
    return Selector(config=Config(drift_detection=False), clock=Clock())


@pytest.mark.parametrize(("tries", "is_thin"), [(5, True), (100, False)])
def test_easy_tasks_flatter_no_agent(selector, tries, is_thin):
    observe(selector, "mini", "chat", 950, 1_000, cost=0.001)
    observe(selector, "mini", "legal", tries * 2 // 5, tries, cost=0.01)
    observe(selector, "big", "chat", tries, tries, cost=0.1)
    observe(selector, "big", "legal", 880, 1_000, cost=1)
    report = build(selector)
    mini = report.same_mix["mini"]
    assert covers(mini.success_rate, 0.675)
    assert mini.success_rate.value < 0.8
    assert (mini.mean_cost, mini.is_thin) == (pytest.approx(0.0055), is_thin)
    assert report.single_agents[0].agent == "big"
    assert ("thin evidence" in report.to_markdown()) == is_thin


def test_an_untried_task_type_is_priced_by_the_other_agents(selector):
    observe(selector, "mini", "chat", 90, 100, cost=1)
    observe(selector, "big", "chat", 90, 100, cost=10)
    observe(selector, "big", "legal", 100, 200, cost=50)
    mini = build(selector).same_mix["mini"]
    assert mini.mean_cost == pytest.approx(3)
    assert covers(mini.success_rate, 0.7)


def test_the_headline_is_what_was_saved_and_given_up():
    selector = played(budget_per_task=0.01)
    report, history = build(selector), selector.history()
    best = report.single_agents[0]
    assert report.spent == pytest.approx(sum(history["cost"].to_pylist()))
    assert (best.agent, best.saved.value) == ("strong", pytest.approx(3_000 * 0.04 - report.spent))
    assert best.saved_share.high - best.saved_share.low < 0.02
    assert covers(best.gain, report.solved - 0.9)
    assert best.gain.high < 0
    assert (
        "**Against always using strong, the routing saved 75% of the cost and gave up" in report.to_markdown()
    )


def test_without_costs_only_success_is_compared(selector):
    observe(selector, "a", "t", 90, 100)
    observe(selector, "b", "t", 88, 100)
    report = build(selector)
    assert [(each.agent, each.saved) for each in report.single_agents] == [("a", None), ("b", None)]
    assert (report.spent, report.spending) == (None, [])
    routing, rng = Selector([*RATES], clock=Clock(), seed=0), random.Random(0)
    for _ in range(3_000):
        pick = routing.select(task_type="t")
        routing.record(pick, rng.random() < RATES[pick.agent])
    assert "beats round-robin by an estimated" in headline(build(routing))[0]


def test_a_missing_cost_is_not_a_saving(selector):
    observe(selector, "a", "t", 90, 100, cost=1)
    observe(selector, "a", "t", 45, 50)
    observe(selector, "b", "t", 50, 100, cost=1)
    report = build(selector)
    assert (report.spent, report.single_agents[0].saved.value) == pytest.approx((250, 0))
    assert "all imported or observed" in report.to_markdown()


def test_the_single_agent_must_be_open_to_the_tasks():
    types = [
        TaskType(type="a", capable_agents=["narrow", "broad"]),
        TaskType(type="b", capable_agents=["broad"]),
    ]
    selector = Selector(strategy="uct", config=Config(task_types=types), clock=Clock())
    for agent, task_type, successes in (("narrow", "a", 99), ("broad", "a", 60), ("broad", "b", 60)):
        observe(selector, agent, task_type, successes, 100)
    report = build(selector)
    assert [each.agent for each in report.single_agents] == ["broad"]
    assert report.baseline.success_rate.value == pytest.approx((2 * 0.795 + 0.6) / 3, abs=0.02)


def test_an_agent_that_fell_is_not_credited_with_the_days_after():
    rng, clock = random.Random(0), Clock()
    selector = Selector(["fallen", "steady"], clock=clock)
    for task in range(4_000):
        clock.advance(400)
        pick = selector.select(task_type="t")
        rate = 0.75 if pick.agent == "steady" else 0.95 if task < 2_000 else 0.35
        selector.record(pick, rng.random() < rate)
    report = build(selector)
    assert next(row for row in report.agents if row.agent == "fallen").success_rate.value > 0.9
    assert covers(report.same_mix["fallen"].success_rate, 0.65)
    assert report.single_agents[0].agent == "steady"


@pytest.mark.parametrize("strategy", ["adaptive", "uct"])
@pytest.mark.parametrize(
    "settings", [{"cost_weight": 5}, {"budget_per_task": 0.01}, {"relative_success": 0.9}]
)
def test_advice_leaves_a_deliberate_trade_alone(strategy, settings):
    assert [
        each
        for each in actions(played(strategy=strategy, **settings))
        if "Try" not in each or strategy == "adaptive"
    ] == []


def test_a_report_that_was_not_told_of_the_budget_keeps_the_cheap_agent(tmp_path):
    with Selector.open(
        tmp_path, [*RATES], config=Config(budget_per_task=0.01), flush_interval=60
    ) as selector:
        play(selector, 3_000)
    assert "budget_per_task 0.01" in build(Selector.open(tmp_path, read_only=True)).to_markdown()
    clear_budgets(tmp_path)
    with Selector.open(tmp_path, read_only=True) as selector:
        assert actions(selector) == []
        assert "no budget" in build(selector).to_markdown()


def test_a_strategy_that_spreads_its_tasks_is_told_of_adaptive():
    assert actions(played(strategy="round-robin")) == ["Try the adaptive strategy"]


def test_an_experiments_dearer_winner_is_not_simply_preferred():
    (action,) = actions(played(6_000, Experiment({"adaptive": 1, "round-robin": 1}), cost_weight=5))
    assert action == "Prefer round-robin to adaptive only if its success is worth the price"


def test_agents_that_get_the_hard_tasks_of_a_type_are_not_compared():
    rng = random.Random(0)
    selector = Selector([*RATES], strategy="contextual", config=Config(budget_per_task=0.02), clock=Clock())
    for task in range(2_000):
        is_hard = rng.random() < 0.4
        pick = selector.select("prove the theorem" if is_hard else "say hello", task_type="xy"[task % 2])
        rate = {"cheap": 0.2, "strong": 0.8}[pick.agent] if is_hard else 0.96
        selector.record(pick, rng.random() < rate, cost=PRICES[pick.agent])
    report = build(selector)
    assert report.agents[0].agent == "cheap"
    assert report.agents[0].success_rate.value > report.agents[1].success_rate.value
    assert (report.single_agents, report.same_mix, on_the_same_mix(selector)) == ([], {}, {})
    assert (report.baseline, actions(selector)) == (None, [])
    assert {route.verdict for route in report.routing} == {"too close to call"}
    assert "contextual gives agents different tasks" in report.to_markdown().lower()


def test_a_budget_that_splits_the_tasks_has_no_clear_leader():
    assert build(played(budget_per_task=0.02)).routing[0].verdict == "too close to call"


def test_spending_is_the_selectors_and_leaves_out_imports():
    selector = played(300, budget_per_task=0.0005)
    selector.ingest([{"agent": "strong", "task_type": "t", "success": True, "cost": 9}])
    report = build(selector)
    (today,) = report.spending
    assert (today.cost, today.tasks) == pytest.approx(selector.spending()[:2])
    assert [each.kind for each in report.recommendations] == ["budget"]


def test_later_attempts_are_no_tasks_and_no_task_types():
    selector = thrifty(days=3)
    report, rows = build(selector), selector.history().to_pylist()
    later = [row for row in rows if row["attempt"] > 1]
    assert report.overall.attempts == sum(day.tasks for day in report.spending) == 1_200
    assert len(report.task_types) == len(report.routing) == 5
    assert "failure)" not in report.to_json()
    assert report.solved == pytest.approx(sum(row["success"] for row in rows) / 1_200)
    assert report.spent == pytest.approx(sum(row["cost"] for row in rows))
    found = report.escalation
    assert (found.failed, found.rescued) == (
        1_200 - report.overall.successes,
        sum(row["success"] for row in later),
    )
    assert found.cost == pytest.approx(sum(row["cost"] for row in later))
    assert f"rescued {found.rescued} of {found.failed} failed tasks" in report.to_markdown()


def test_an_agent_that_rescues_tasks_is_not_retired(selector):
    observe(selector, "good", "t", 900, 1_000)
    observe(selector, "odd", "t", 50, 100)
    assert actions(selector) == ["Retire odd"]
    selector.record(pick := selector.select(task_type="t"), False)
    selector.record(selector.escalate(pick), True)
    assert actions(selector) == []


def evaluated(**settings):
    selector = Selector([*RATES], config=Config(**settings), clock=Clock(), seed=0)
    for agent, rate in RATES.items():
        observe(selector, agent, "t", int(1_000 * rate), 1_000, cost=PRICES[agent])
        observe(selector, agent, "never routed", 100, 200, cost=1)
    return selector


@pytest.mark.parametrize("picks", [0, 99])
def test_an_evaluation_saves_nothing(picks):
    title, _ = headline(build(play(evaluated(), picks)))
    assert title == "The best single agent so far is strong"


def test_imported_outcomes_are_evidence_but_not_the_routings_work():
    selector = evaluated(budget_per_task=0.01)
    late = {"agent": "strong", "task_type": "t", "cost": 5.0}
    rows = [late | {"success": False, "error": error, "attempt": 1} for error in ("timeout", "rate_limit")]
    selector.ingest(pa.Table.from_pylist([*rows, late | {"success": True, "attempt": 2}]))
    report = build(play(selector, 500))
    picks = [row for row in selector.history().to_pylist() if row["strategy"]]
    spent, solved = sum(row["cost"] for row in picks), sum(row["success"] for row in picks) / 500
    assert (report.spent, report.solved, report.baseline.achieved) == pytest.approx((spent, solved, solved))
    best = report.single_agents[0]
    assert covers(best.saved, 500 * PRICES["strong"] - spent)
    assert covers(best.success_rate, RATES["strong"])
    assert (best.is_thin, report.escalation) == (False, None)


def test_agents_that_plainly_differ_are_not_allowed_to_be_alike(selector):
    for task_type in "xy":
        for agent, successes in {"a": 80, "b": 120, "c": 140}.items():
            selector.add_agents([agent])
            for attempt in range(150):
                selector.observe(agent, task_type, attempt * successes % 150 < successes)
    rate = on_the_same_mix(selector)["c"].success_rate
    assert 0.89 < rate.low < rate.value < rate.high < 0.97


def test_the_headline_says_whose_cost_is_a_guess():
    selector = Selector(["local", "mid", "big"], strategy="round-robin", clock=Clock())
    for turn in range(300):
        pick = selector.select(task_type="t")
        selector.record(pick, pick.agent == "big" or turn % 2 == 0, cost={"mid": 1, "big": 2}.get(pick.agent))
    assert "No cost is known for local" in headline(build(selector))[1]


def test_against_a_free_agent_the_headline_gives_the_amount():
    selector = Selector(["local", "paid"], strategy="round-robin", clock=Clock())
    for turn in range(200):
        pick = selector.select(task_type="t")
        selector.record(pick, pick.agent == "local" or turn % 4 < 2, cost=0.5 * (pick.agent == "paid"))
    assert "always using local, the routing cost 50 more and gave up" in headline(build(selector))[0]


def test_the_headline_gives_the_saving_against_a_rival_for_the_best():
    selector = Selector(["dear", "cheap"], strategy="round-robin", clock=Clock())
    for turn in range(200):
        pick = selector.select(task_type="t")
        is_dear = pick.agent == "dear"
        selector.record(pick, turn % 100 < 80 + 2 * is_dear, cost=3 if is_dear else 1)
    title, detail = headline(build(selector))
    assert "always using dear, the routing saved 33%" in title
    assert "may also be cheap, against which the routing cost 100% more" in detail
