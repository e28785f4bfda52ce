import json
import random

import pytest

from draftpick import Config, InvalidValue, Selector, TaskType
from draftpick.report import build
from tests.clock import Clock
from tests.report.worlds import TEAM, crowd, observe, team

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture
def selector(clock):
    # It has no drift detection, which would react to `observe` giving all the successes first.
    return Selector(strategy="uct", clock=clock)


def advice(selector, kind):
    return [(each.agent, each.task_type) for each in build(selector).recommendations if each.kind == kind]


def test_the_figures_are_those_of_the_statistics():
    selector = crowd(7, 3, each=9)
    selector.remove_agent("agent-0")
    selector.add_agent("agent-0")
    selector.remove_agent("agent-1")
    before, report = selector.stats(), build(selector)
    assert selector.stats() == before
    pairs = {(row.agent, row.task_type): row for row in report.pairs}
    assert len(pairs) == before.num_rows
    for expected in before.to_pylist():
        row = pairs[expected["agent_name"], expected["task_type"]]
        columns = [
            "attempts",
            "success_rate",
            "average_completion_time",
            "average_quality_score",
            "average_cost",
        ]
        found = [row.attempts, row.success_rate.value, row.mean_duration, row.mean_quality, row.mean_cost]
        assert found == pytest.approx([expected[column] for column in columns])
    for rows in (report.agents, report.task_types, report.traffic):
        assert (
            sum(row.successes for row in rows)
            == report.overall.successes
            == sum(before["successes"].to_pylist())
        )
    assert report.removed_agents == ["agent-1"]
    assert json.loads(report.to_json()) == report.to_dict()


def test_a_simulated_team_is_read_rightly():
    report = build(team())
    leaders = {route.task_type: route.leader.agent for route in report.routing}
    assert leaders.pop("docs") in {"atlas-large", "atlas-small"}  # 0.90 and 0.93 are too close to call.
    assert leaders == {
        "coding": "atlas-large",
        "testing": "birch",
        "review": "atlas-large",
        "security": "dune",
    }
    found = {(each.kind, each.agent) for each in report.recommendations if each.agent}
    assert found - {("cheaper", "atlas-small")} == {("worse", "cedar"), ("retire", "ember-legacy")}
    assert [(target.goal, target.basis, target.status) for target in report.targets[:2]] == [
        (0.08, "estimate", "met"),
        (0.05, "measured", "met"),
    ]
    assert len(report.agents) == len(TEAM)


def test_equal_agents_draw_no_conclusions():
    conclusions = 0
    for seed in range(15):
        rng, clock = random.Random(seed), Clock()
        selector = Selector([*"abcdefgh"], clock=clock, config=Config(exploration_constant=0.5))
        for task in range(2_000):
            clock.advance(600)
            selector.record(
                selector.select(task_type="xy"[task % 2]), rng.random() < 0.7, cost=rng.expovariate(1)
            )
        report = build(selector)
        conclusions += len(report.recommendations) + (report.baseline.gain.low > 0)
        conclusions += sum(route.verdict == "clear" for route in report.routing)
    assert conclusions <= 2


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [
        ((90, 100), (60, 100), "clear"),
        ((82, 100), (80, 100), "too close to call"),
        ((90, 100), (2, 2), "too close to call"),
        ((5, 5), (0, 5), "too little data"),
        ((90, 100), (0, 0), "no rival"),
    ],
)
def test_routing_verdicts(selector, first, second, verdict):
    observe(selector, "first", "t", *first)
    observe(selector, "second", "t", *second)
    (route,) = build(selector).routing
    assert (route.verdict, route.leader.agent, route.untried) == (verdict, "first", not second[1])
    assert bool(advice(selector, "short of data")) == (verdict == "too little data")


def test_only_a_candidate_can_lead(clock):
    config = Config(
        task_types=[TaskType(type="t", capable_agents=["listed", "gone"]), TaskType(type="general")]
    )
    selector = Selector(strategy="uct", config=config, clock=clock)
    for agent, successes in (("listed", 50), ("unlisted", 99), ("gone", 99)):
        observe(selector, agent, "t", successes, 100)
    selector.remove_agent("gone")
    selector.pause("listed")
    assert build(selector).routing[0].leader.agent == "listed"
    assert advice(selector, "retire") == []


def test_a_baseline_is_an_even_split_of_the_same_tasks(selector):
    observe(selector, "good", "t", 1_620, 1_800, duration=10)
    observe(selector, "poor", "t", 100, 200, duration=30)
    report = build(selector)
    assert report.baseline.success_rate.value == pytest.approx(0.7, abs=0.01)
    assert [target.result.value for target in report.targets] == pytest.approx(
        [0.16, 0.16, -0.4, -0.16], abs=0.01
    )
    assert {(target.basis, target.status) for target in report.targets} == {("estimate", "met")}
    assert "| estimate " in report.to_markdown()


@pytest.mark.parametrize(
    ("attempts", "idle", "why"),
    [((40, 40), 0, "needs 100"), ((90, 90), 5, "only 2 of 7"), ((200, 0), 0, "two agents")],
)
def test_too_little_data_is_said(selector, attempts, idle, why):
    selector.add_agents([f"idle-{number}" for number in range(idle)])
    for agent, count in zip("ab", attempts, strict=True):
        observe(selector, agent, "t", count // 2, count)
    report = build(selector)
    assert report.baseline is None
    assert {target.status for target in report.targets} == {"no data"}
    assert why in report.to_markdown().lower()


def test_a_specialist_is_not_retired(selector):
    for agent, common, rare in (("strong", 180, 10), ("weak", 60, 5), ("specialist", 60, 29)):
        observe(selector, agent, "common", common, 200)
        observe(selector, agent, "rare", rare, 30)
    assert advice(selector, "retire") == [("weak", None)]


@pytest.mark.parametrize(
    ("successes", "attempts", "measures", "is_advised"),
    [
        (900, 1_000, {"cost": 0.2}, True),
        (800, 1_000, {"cost": 0.2}, False),
        (27, 30, {"cost": 0.2}, False),
        (900, 1_000, {"cost": 0.9}, False),
        (900, 1_000, {"cost": 0.2, "quality": 0.5}, False),
        (900, 1_000, {}, False),
    ],
)
def test_a_cheaper_agent_must_be_shown_equal(clock, successes, attempts, measures, is_advised):
    selector = Selector(config=Config(drift_detection=False), clock=clock)
    observe(selector, "dear", "t", 905, 1_000, cost=1, quality=0.9)
    observe(selector, "cheap", "t", successes, attempts, **{"quality": 0.9} | measures)
    assert advice(selector, "cheaper") == [("cheap", "t")] * is_advised


@pytest.mark.parametrize("watches", [True, False])
def test_the_report_sees_a_fall_when_the_selector_does(clock, watches):
    selector = Selector(["faded", "steady"], config=Config(drift_detection=watches), clock=clock)
    for agent, tasks, one_in in (("steady", 200, 5), ("faded", 1_000, 20), ("faded", 60, 2)):
        for task in range(tasks):
            selector.observe(agent, "t", task % one_in > 0)
    report = build(selector)
    assert advice(selector, "worse") == [("faded", "t")] * watches
    assert [each.agent for each in report.changes] == [each.agent for each in selector.changes]
    assert report.routing[0].leader.agent == ("steady" if watches else "faded")
    assert ("isn't watching" in report.to_markdown()) != watches
    assert json.loads(report.to_json()) == report.to_dict()


@pytest.mark.parametrize("strategy", ["adaptive", "uct"])
@pytest.mark.parametrize(
    "settings", [{}, {"cost_weight": 2}, {"time_weight": 0.01}, {"budget_per_task": 0.05}]
)
def test_the_leader_is_the_selectors(strategy, settings):
    selector = crowd(9, 4, each=15, strategy=strategy, config=Config(**settings))
    for route in build(selector).routing:
        ranking = selector.rank(task_type=route.task_type).to_pylist()
        merits = {row["agent"]: row["exploitation"] for row in ranking}
        assert merits[route.leader.agent] == max(merits.values())


def test_a_report_changes_no_pick():
    def picks(reports):
        selector = crowd(5, 2, strategy="uct", config=Config(budget_per_task=0.02))
        for task in range(60):
            if reports and task % 20 == 0:
                build(selector)
            selector.record(pick := selector.select(task_type="type-0"), task % 3 > 0, cost=0.03)
            yield pick.agent

    assert [*picks(True)] == [*picks(False)]


def test_a_cheap_match_for_a_poor_agent_is_no_bargain(selector):
    observe(selector, "dear", "t", 400, 1_000, cost=1)
    observe(selector, "cheap", "t", 450, 1_000, cost=0.01)
    observe(selector, "good", "t", 900, 1_000, cost=0.5)
    assert advice(selector, "cheaper") == []
    assert advice(selector, "retire") == [("dear", None)]


@pytest.mark.parametrize("spares", [["spare"], []])
def test_an_agent_that_fell_today_does_not_lead_on_its_good_hours(clock, spares):
    selector = Selector(strategy="adaptive", clock=clock)
    for spare in spares:
        selector.add_agent(spare)
        for success in [True, True, False] * 60:
            selector.observe(spare, "t", success)
    observe(selector, "fallen", "t", 1_000, 1_016)
    assert advice(selector, "worse") == [("fallen", "t")]
    assert advice(selector, "retire") == []
    assert build(selector).routing[0].leader.agent == (spares or ["fallen"])[0]


def test_an_agent_that_recovered_is_left_alone(clock):
    selector = Selector(["a"], clock=clock)
    for success in [True] * 300 + [False, False, True] * 20 + [True] * 300:
        clock.advance(1)
        selector.observe("a", "t", success)
    assert [each.fell for each in selector.changes] == [True, False]
    assert advice(selector, "worse") == []


def test_a_fall_within_a_day_comes_from_the_selector(clock):
    selector = Selector(["a"], strategy="adaptive", clock=clock)
    for task in range(400):
        selector.record(selector.select(task_type="t"), task % 10 > 0 if task < 340 else task % 4 == 0)
    assert advice(selector, "worse") == [("a", "t")]


def test_an_old_experiment_no_longer_speaks_for_the_routing(clock):
    selector = team(days=10, clock=clock)
    assert build(selector).targets[1].basis == "measured"
    clock.advance(days=8)
    selector.observe("birch", "coding", True)
    assert build(selector).targets[1].basis == "estimate"
    assert advice(selector, "experiment") == []


@pytest.mark.parametrize(
    ("is_lost", "blamed"), [(lambda task: task % 3 == 0, "a"), (lambda task: task % 4 == 0, None)]
)
def test_unanswered_picks_are_traced(clock, is_lost, blamed):
    selector = Selector([*"abc"], strategy="round-robin", clock=clock)
    for task, pick in enumerate(selector.select_many(["t"] * 120)):
        if not is_lost(task):
            selector.record(pick, True)
    assert advice(selector, "unanswered") == []
    clock.advance(7_200)
    assert advice(selector, "unanswered") == [(blamed, None)]


@pytest.mark.parametrize(("days_ago", "is_costly"), [(1, True), (20, False)])
def test_only_recent_exploration_is_costly(selector, days_ago, is_costly):
    observe(selector, "best", "t", 450, 500)
    observe(selector, "worse", "t", 250, 500, days_ago)
    assert bool(advice(selector, "exploration")) == is_costly


def test_a_report_needs_a_selector():
    with pytest.raises(InvalidValue, match="needs a Selector"):
        build(".aiwg")
