import logging
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

from draftpick import Config, ConfigError, InvalidValue, PluginError
from draftpick.replay import frontier, replay
from draftpick.replay.scenario import priced_outcomes

QUICK = {"tasks": 1_000, "runs": 2}


def solving(**agents):
    """100 tasks. Each agent is given as the range of those that it solves, and its cost."""
    return pa.Table.from_pylist(
        [
            {"agent": agent, "task_type": "t", "task_id": task, "success": task in solved, "cost": cost}
            for agent, (solved, cost) in agents.items()
            for task in range(100)
        ]
    )


def only(outcomes, strategy, **options):
    return replay(outcomes, strategies=[strategy], **QUICK | options).strategies[0]


@pytest.mark.parametrize("in_flight", [1, 7, 5_000])
def test_a_retry_is_of_the_same_task_and_all_its_attempts_count(in_flight):
    outcomes = solving(a=(range(50), 1.0), b=(range(50, 100), 1.0))
    outcomes = outcomes.append_column("quality", outcomes["success"].cast("double"))
    outcomes = outcomes.append_column("duration", pa.array([2.0] * 200))
    result = only(outcomes, "random", escalate=True, in_flight=in_flight)
    assert (result.success_rate, result.mean_quality, result.assumed_rate) == (1, 1, 0)
    assert result.rework_rate == pytest.approx(0.5, abs=0.04)
    assert result.mean_cost == result.mean_attempts == pytest.approx(1 + result.rework_rate)
    assert result.mean_duration == pytest.approx(2 * result.mean_attempts)


def test_escalation_gains_nothing_where_agents_fail_on_the_same_tasks():
    outcomes = solving(a=(range(50), 1.0), b=(range(50), 1.0))
    assert only(outcomes, "random", escalate=True).success_rate == only(outcomes, "random").success_rate


def test_a_failure_that_is_not_reported_is_not_escalated():
    outcomes = solving(a=((), 1.0), b=((), 1.0))
    result = only(outcomes, "round-robin", escalate=True, unanswered=0.3)
    assert result.mean_attempts == pytest.approx(1.7, abs=0.04)


def test_without_task_ids_the_retries_are_assumed():
    outcomes = solving(a=(range(50), 1.0), b=(range(50), 1.0)).drop_columns("task_id")
    assert only(outcomes, "random", escalate=True).assumed_rate == 1


def test_a_player_that_cannot_escalate_is_refused():
    with pytest.raises(PluginError, match="no method `escalate`"):
        replay(strategies={"mine": lambda *_, **__: SimpleNamespace()}, escalate=True)


@pytest.mark.parametrize("escalate", [False, True])
def test_a_budget_is_kept(escalate):
    result = only(
        priced_outcomes(), "adaptive", config=Config(budget_per_task=0.004), escalate=escalate, tasks=5_000
    )
    assert 0.0036 < result.mean_cost <= 0.004 * 1.02


def test_a_run_is_one_day_of_a_daily_budget():
    outcomes = solving(cheap=(range(50), 1.0), dear=(range(95), 10.0))
    result = only(outcomes, "adaptive", config=Config(daily_budget=5_500))
    assert 5 < result.mean_cost <= 5.5
    assert result.success_rate > 0.68
    assert result.refused_rate < 0.02


@pytest.mark.parametrize("in_flight", [1, 64])
def test_tasks_that_the_daily_budget_refuses_are_failures(in_flight):
    result = only(solving(a=(range(100), 1.0)), "uct", config=Config(daily_budget=250), in_flight=in_flight)
    assert (result.success_rate, result.refused_rate, result.mean_cost) == (0.25, 0.75, 0.25)
    assert result.rework_rate == 0


def test_a_budget_that_is_too_low_is_said_once(caplog):
    only(solving(a=(range(100), 1.0)), "adaptive", config=Config(budget_per_task=0.01), runs=3)
    assert [record.name for record in caplog.records] == ["draftpick.budget"]
    assert not logging.getLogger("draftpick.budget").filters


def test_the_frontier_of_two_agents_is_the_line_between_them():
    outcomes = solving(dear=(range(90), 9.0), cheap=(range(50), 1.0))
    result = frontier(outcomes, budgets=[3, 5], tasks=5_000, runs=2, config=Config(cost_weight=9))
    assert [(each.name, each.mean_cost) for each in result.agents] == [("cheap", 1), ("dear", 9)]
    assert result.best_agent.name == "dear"
    for each, rate in zip(result.budgets, (0.6, 0.7), strict=True):
        assert each.one_attempt.success_rate == pytest.approx(rate, abs=0.02)
        assert each.escalated.success_rate > each.one_attempt.success_rate
        assert max(each.one_attempt.mean_cost, each.escalated.mean_cost) <= 1.02 * each.budget


@pytest.mark.parametrize(("cheap", "dear"), [(1.0, 90.0), (0.0, 9.0), (9.0, 1.0), (9.0, 0.0), (1e-9, 1e-7)])
def test_the_default_budgets_rise_from_the_cheapest_agent_to_the_best(cheap, dear):
    result = frontier(solving(a=(range(50), cheap), b=(range(90), dear)), tasks=10, runs=1)
    budgets = [each.budget for each in result.budgets]
    assert len(budgets) == 8
    assert min(cheap, dear) < budgets[0] < budgets[-1] >= dear
    assert np.all(np.diff(budgets) > 0)


def test_an_unknown_cost_is_not_free():
    outcomes = pa.concat_tables(
        [solving(a=(range(50), 4.0)), solving(a=(range(50), None), b=(range(100), None))],
        promote_options="default",
    )
    with pytest.warns(UserWarning, match="no cost is known for b: left out"):
        result = frontier(outcomes, budgets=[5], **QUICK)
    assert (result.estimated_costs, result.best_agent.name) == (100, "a")
    assert (result.budgets[0].one_attempt.mean_cost, result.budgets[0].escalated) == (4, None)


@pytest.mark.parametrize("outcomes", [solving(a=((), None)), solving(a=((), 1.0)).drop_columns("cost")])
def test_money_needs_costs(outcomes):
    with pytest.raises(InvalidValue, match="the frontier needs costs"):
        frontier(outcomes)
    with pytest.raises(InvalidValue, match="needs costs"):
        replay(outcomes, config=Config(daily_budget=1))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strategy": "random"}, "follows no budget"),
        ({"config": Config(enabled=False)}, "follows no budget"),
        ({"budgets": []}, "at least one budget"),
        ({"budgets": [0]}, "budget_per_task must be"),
        ({"outcomes": solving(a=((), 0.0))}, "every cost is 0"),
    ],
)
def test_a_frontier_that_cannot_be_drawn_is_refused(options, message):
    with pytest.raises((InvalidValue, ConfigError), match=message):
        frontier(**options)


def test_the_frontier_leaves_out_an_escalation_that_no_outcome_shows():
    outcomes = solving(a=(range(50), 1.0), b=(range(50), 2.0))
    [paired] = frontier(outcomes, budgets=[9], **QUICK).budgets
    assert paired.escalated.success_rate == paired.one_attempt.success_rate  # They fail the same tasks.
    assert frontier(outcomes.drop_columns("task_id"), budgets=[9], **QUICK).budgets[0].escalated is None
