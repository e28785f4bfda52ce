"""Teams and scorers under `budget_per_task`."""

import pytest

from draftpick import Config, Selector
from draftpick.plugins import Pipeline
from draftpick.report import build
from tests.clock import Clock
from tests.plugins.helpers import ladder, names, pipeline_of, play, task

PRICES = {"a0": 8, "a1": 4, "a2": 1, "a3": 1, "a4": 1, "a5": 1}


def work(pipeline, requirements, prices=PRICES, rounds=300):
    teams = []
    for _ in range(rounds):
        team = pipeline.select(requirements)
        teams.append(members := names(team))
        pipeline.record(team, dict.fromkeys(members, 1), cost={name: prices[name] for name in members})
    return teams


def under(budget, *plugins):
    return pipeline_of(None, *plugins, config=Config(budget_per_task=budget), clock=Clock())


@pytest.mark.parametrize("withdrawn", [(), ("a0",), ("a0", "a1"), ("a2",)])
@pytest.mark.parametrize("by_id", [False, True])
def test_a_team_is_one_task_in_every_process(tmp_path, withdrawn, by_id):
    options = {"config": Config(budget_per_task=10), "clock": Clock()}
    with Selector.open(tmp_path, ladder(), **options) as one, Selector.open(tmp_path, **options) as other:
        team = Pipeline(one).select(task(3))
        results = {name: None if name in withdrawn else 1 for name in team.roles}
        Pipeline(other if by_id else one).record(team.team_id, results, cost=dict.fromkeys(results, 2))
        spent = 2 * (3 - len(withdrawn))
        for selector in (one, other, one):
            selector.sync()
        assert one.spending() == other.spending() == (spent, 1, spent, 0, 10 - spent)
        assert set(one.history()["attempt"].to_pylist()) == {1}
    with Selector.open(tmp_path, **options) as reopened:
        assert reopened.spending().tasks == 1


def test_a_cancelled_team_is_no_task():
    pipeline = under(10)
    pipeline.cancel(pipeline.select(task(3)))
    assert pipeline.selector.spending().tasks == 0


def test_a_member_is_a_first_attempt_that_can_be_escalated():
    pipeline = under(10)
    pick = pipeline.select(task(3)).picks[1]
    pipeline.selector.record(pick.id, False)
    later = pipeline.selector.escalate(pick.id, exclude=["a5"], force=True)
    assert (pick.attempt, later.attempt) == (1, 2)
    assert pipeline.selector.record(later.id, True)


@pytest.mark.parametrize("team_selector", ["diverse", "greedy", "random"])
@pytest.mark.parametrize("budget", [2.5, 6, 12])
def test_teams_use_the_budget_and_keep_to_it(team_selector, budget):
    pipeline = under(budget, None, team_selector)
    teams = work(pipeline, task(max_agents=5))
    assert pipeline.selector.spending().per_task == pytest.approx(budget, rel=0.05)
    assert pipeline.selector.spending().left > -sum(PRICES.values())
    assert min(map(len, teams)) >= 2


def test_a_wide_budget_changes_nothing_and_one_too_low_gives_the_cheapest():
    assert work(under(100), task(max_agents=5), rounds=20) == work(under(None), task(max_agents=5), rounds=20)
    assert work(under(0.1), task(max_agents=5), rounds=20)[-1] == ["a2", "a3"]


@pytest.mark.filterwarnings("ignore:.*cost")
def test_teams_from_before_any_cost_was_known_leave_no_debt():
    pipeline = under(100)
    play(pipeline, task(max_agents=5), (), 10)
    assert {len(team) for team in work(pipeline, task(max_agents=5), rounds=5)} == {5}


@pytest.mark.parametrize("withdrawn", [(), ("a0",), ("a2",)])
def test_a_report_counts_a_team_as_one_task(tmp_path, withdrawn):
    clock = Clock()
    with Selector.open(tmp_path, ladder(3), config=Config(budget_per_task=6), clock=clock) as selector:
        pipeline = Pipeline(selector)
        for _ in range(40):
            clock.now += 1
            results = {name: None if name in withdrawn else 1 for name in ("a0", "a1", "a2")}
            pipeline.record(pipeline.select(task(3)), results, cost=dict.fromkeys(results, 2))
        selector.record(selector.select(task_type="x"), True, cost=1)
        report, spending = build(selector), selector.spending()
    assert [(day.tasks, day.cost) for day in report.spending] == [(41, spending.today)]
    assert spending.tasks == 41


def test_a_scorer_as_a_strategy_keeps_to_it():
    selector = Selector(ladder(), strategy="elo-weighted", config=Config(budget_per_task=2), clock=Clock())
    for _ in range(300):
        pick = selector.select(task_type="x")
        selector.record(pick, True, cost=PRICES[pick.agent])
    assert selector.spending().per_task == pytest.approx(2, rel=0.05)
