import random
from functools import partial
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

from draftpick import Config, InvalidValue, NoAgentAvailable, PluginError, Selector, TaskType
from draftpick.files import write_table
from draftpick.replay import DEFAULT_STRATEGIES, replay


def table(*rows, columns=("agent", "task_type", "success", "task_id", "duration", "cost")):
    return pa.Table.from_pylist([dict(zip(columns, row, strict=False)) for row in rows])


def with_rates(**rates):
    """Ten rows for each agent, with no task ids."""
    return table(*((agent, "t", n < 10 * rate) for agent, rate in rates.items() for n in range(10)))


class Spy:
    """A strategy that picks as told, and keeps what it is shown."""

    def __init__(self, choose=lambda candidates: candidates[0]):
        self.choose, self.asked, self.told, self.open = choose, [], [], []

    def start(self, agents, *, seed, clock):
        self.agents, self.clock = agents, clock
        return self

    def select(self, *, task_type, agents):
        self.asked.append((task_type, agents, self.clock()))
        self.open.append(len(self.asked) - len(self.told))
        return SimpleNamespace(agent=self.choose(agents or self.agents), task_type=task_type)

    def record(self, pick, success, **measures):
        self.told.append((pick.task_type, success, measures))


def test_uct_learns_and_the_others_do_not():
    result = replay(with_rates(poor=0.2, good=0.9, fair=0.4), tasks=1_500, runs=4)
    assert [strategy.name for strategy in result.strategies] == list(DEFAULT_STRATEGIES)
    assert result.random_agent.success_rate == pytest.approx(0.5)
    assert (result.best_agent.name, result.best_agent.gain) == ("good", pytest.approx(40))
    assert 34 < result["uct"].gain < 41
    assert result["uct"].rework_rate == pytest.approx(1 - result["uct"].success_rate)
    assert np.mean(result["uct"].success_curve[:3]) < np.mean(result["uct"].success_curve[-20:])
    assert result["uct"].gain_curve[-1] == pytest.approx(np.mean(result["uct"].run_gains))
    for name, gain in {"round-robin": 0, "random": 0, "fixed": -30}.items():
        assert result[name].gain == pytest.approx(gain, abs=2.5)


def test_a_seed_fixes_the_result_whatever_else_is_compared():
    run = partial(replay, with_rates(a=0.3, b=0.6), tasks=200, runs=2)
    assert run(strategies=["random"])["random"] == run(strategies=["uct", "random"])["random"]
    assert run(strategies="random", seed=1)["random"] != run(strategies="random")["random"]


def test_strategies_meet_the_same_tasks_a_second_apart():
    first, last = Spy(), Spy(lambda candidates: candidates[-1])
    replay(strategies={"first": first.start, "last": last.start}, tasks=50, runs=1)
    assert first.asked == last.asked
    assert len({task_type for task_type, _, _ in first.asked}) > 1
    assert set(np.diff([now for _, _, now in first.asked])) == {1}


def test_only_the_chosen_agents_row_for_the_task_is_shown():
    outcomes = table(
        *((agent, "t", n == 0, n, 10.0 * n + k) for k, agent in enumerate("ab") for n in range(3))
    )
    a, b = Spy(), Spy(lambda candidates: "b")
    replay(outcomes, strategies={"a": a.start, "b": b.start}, tasks=60, runs=1)
    assert [told[2]["duration"] + 1 for told in a.told] == [told[2]["duration"] for told in b.told]
    assert {(success, *measures.values()) for _, success, measures in a.told} == {
        (True, 0, None, None),
        (False, 10, None, None),
        (False, 20, None, None),
    }


def test_a_sparse_table_has_the_figures_worked_out_by_hand():
    outcomes = table(
        ("a", "t", True, 1, 2.0),
        ("a", "t", True, 2, 4.0),
        ("a", "t", False, 2, None),
        ("b", "t", False, 3, 8.0),
        ("b", "u", True, 1, 1.0),
    )
    spy = Spy()
    result = replay(outcomes, strategies={"spy": spy.start}, tasks=8_000, runs=1)
    # On the three tasks of t, a scores 1, 1/2 and its usual 2/3, and b scores 0. Only b can take u's one.
    alone = (1 + 1 / 2 + 2 / 3 + 1) / 4
    assert (result.best_agent.name, result.best_agent.success_rate) == ("a", pytest.approx(alone))
    assert result.random_agent.success_rate == pytest.approx(((1 + 1 / 2 + 2 / 3) / 2 + 1) / 4)
    assert result.best_agent.mean_duration == pytest.approx((2 + 4 / 2 + 6 / 3 + 1) / (1 + 1 / 2 + 2 / 3 + 1))
    assert result.best_agent_task_types == 1
    assert result["spy"].success_rate == pytest.approx(alone, abs=0.015)
    assert result["spy"].mean_duration == pytest.approx(result.best_agent.mean_duration, abs=0.05)
    assert result["spy"].mean_cost is result.random_agent.mean_cost is None
    assert {(task_type, str(agents)) for task_type, agents, _ in spy.asked} == {
        ("t", "None"),
        ("u", "('b',)"),
    }


def test_picks_in_flight_and_unanswered():
    late, lossy = Spy(), Spy()
    replay(with_rates(a=1), strategies={"late": late.start}, tasks=20, runs=1, in_flight=4)
    assert late.open == [1, 2, 3] + [4] * 17
    result = replay(with_rates(a=1), strategies={"lossy": lossy.start}, tasks=2_000, runs=1, unanswered=0.25)
    assert len(lossy.told) == pytest.approx(1_500, abs=60)
    assert result["lossy"].success_rate == 1


@pytest.mark.parametrize("pick_timeout", [3_600, 1e9])
@pytest.mark.parametrize("unanswered", [0.3, 1])
def test_a_task_waits_for_unanswered_picks_to_free_an_agent(unanswered, pick_timeout):
    config = Config(max_in_flight=1, pick_timeout=pick_timeout)
    result = replay(with_rates(a=1, b=1), tasks=60, runs=1, in_flight=3, unanswered=unanswered, config=config)
    assert {strategy.success_rate for strategy in result.strategies} == {1}


def test_a_task_does_not_wait_for_ever():
    def empty(agents, *, seed, clock):
        return Selector([], clock=clock)

    with pytest.raises(NoAgentAvailable, match="the pool is empty"):
        replay(with_rates(a=1), strategies={"empty": empty})


def test_the_configuration_sets_objectives_and_candidates():
    outcomes = table(("dear", "t", True, 1, 1.0, 1.0), ("cheap", "t", True, 1, 1.0, 0.0))
    run = partial(replay, outcomes, strategies="uct", tasks=400, runs=1)
    assert run()["uct"].mean_cost == pytest.approx(0.5, abs=0.01)
    assert run(config=Config(cost_weight=1))["uct"].mean_cost < 0.1
    only_dear = run(config=Config(task_types=[TaskType("t", capable_agents=["dear"])]))
    assert only_dear["uct"].mean_cost == only_dear.random_agent.mean_cost == 1


@pytest.mark.slow
@pytest.mark.parametrize(("runs", "tasks"), [(1, 3), (1, 100), (3, 40), (8, 15)])
def test_the_interval_covers_the_true_gain(runs, tasks):
    def coin(agents, *, seed, clock):
        return Spy(random.Random(seed).choice).start(agents, seed=seed, clock=clock)

    outcomes = with_rates(a=0.2, b=0.9)
    results = (
        replay(outcomes, strategies={"coin": coin}, tasks=tasks, runs=runs, seed=n) for n in range(100)
    )
    intervals = np.array([result["coin"].gain_interval for result in results])
    assert np.mean((intervals[:, 0] <= 0) & (intervals[:, 1] >= 0)) >= 0.93
    assert np.median(np.diff(intervals)) < 2.5 * 2 * 196 * 0.5 / np.sqrt(runs * tasks)


def test_a_path_a_factory_and_progress(tmp_path):
    write_table(with_rates(a=0.3, b=0.6), tmp_path / "o.csv")
    steps = []
    strategies = {"named": "uct", "made": partial(Selector, strategy="uct")}
    result = replay(
        tmp_path / "o.csv", strategies=strategies, tasks=1_200, runs=1, progress=lambda *s: steps.append(s)
    )
    assert not result.simulated
    assert result["named"].gain_curve == result["made"].gain_curve
    assert result.checkpoints == tuple(range(12, 1_201, 12))
    assert steps == [(done, 2_400) for done in (1_000, 2_000, 2_400)]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"tasks": 0}, "tasks must be"),
        ({"tasks": 10**12}, "tasks must be"),
        ({"runs": 1.5}, "runs must be"),
        ({"in_flight": 0}, "in_flight must be"),
        ({"in_flight": 2_000_000}, "in_flight must be from 1 to 1,000,000"),
        ({"strategies": None}, "strategies must be a list"),
        ({"strategies": {"mine": 3}}, "a name or a factory"),
        ({"strategies": {"mine": Selector}, "config": {}}, "must be a Config"),
        ({"seed": -1}, "seed must be"),
        ({"unanswered": float("nan")}, "unanswered must be"),
        ({"strategies": []}, "at least one"),
        ({"strategies": ["utc"]}, "utc"),
        ({"strategies": [Spy]}, "label"),
        ({"outcomes": [1]}, "expected a table"),
        ({"outcomes": with_rates(a=1)[:0]}, "no outcomes"),
    ],
)
def test_bad_input(options, cause):
    with pytest.raises(InvalidValue, match=cause):
        replay(**options)


def test_a_strategy_that_picks_a_stranger_is_refused():
    with pytest.raises(PluginError, match="'stranger'"):
        replay(strategies={"spy": Spy(lambda candidates: "stranger").start})


def test_a_store_is_replayed_beside_what_really_happened(tmp_path):
    with Selector.open(tmp_path, ["good", "bad"]) as selector:
        for number in range(10):
            selector.observe("good" if number < 8 else "bad", "t", number < 8, cost=number)
    result = replay(tmp_path, strategies=["uct"], tasks=50, runs=2)
    assert result == replay(selector.history(), strategies=["uct"], tasks=50, runs=2)
    assert (result.actual.success_rate, result.actual.mean_cost) == (0.8, 4.5)
    assert result.actual.gain == pytest.approx(30)  # A random agent succeeds half of the time.


def test_nothing_really_happened_where_a_task_has_several_rows():
    assert replay(table(("a", "t", True, "1"), ("b", "t", False, "1")), tasks=5, runs=1).actual is None


def test_errors_are_not_replayed_but_really_happened():
    columns = ("agent", "task_type", "success", "duration", "cost", "error")
    answers = [
        (agent, "t", n < wins, 2.0, 1.0, None) for agent, wins in (("a", 9), ("b", 5)) for n in range(10)
    ]
    errors = [("a", "t", False, 60.0, 4.0, kind) for kind in ("timeout", "rate_limit") * 10]
    log = table(*answers, *errors, columns=columns)
    result, clean = (replay(each, strategies="uct", tasks=200, runs=2) for each in (log, log[:20]))
    assert (result.errors, clean.errors) == (20, 0)
    assert (result.strategies, result.best_agent) == (clean.strategies, clean.best_agent)
    assert (result.actual.success_rate, result.actual.gain) == (14 / 30, clean.actual.gain)
    assert (result.actual.mean_duration, result.actual.mean_cost) == (2.0, 2.0)


def test_agents_and_tables_with_only_errors():
    log = table(
        ("a", "t", True, None),
        ("b", "t", False, "timeout"),
        columns=("agent", "task_type", "success", "error"),
    )
    with pytest.warns(UserWarning, match="only errors for b"):
        assert replay(log, tasks=5, runs=1).agents == 1
    with pytest.raises(InvalidValue, match="every outcome is an error"):
        replay(log[1:])


def test_many_picks_in_flight_are_not_taken_for_hung_agents():
    config, made = Config(pick_timeout=100), []

    def make(agents, **options):
        made.append(Selector(agents, config=config, **options))
        return made[-1]

    replay(with_rates(a=1, b=1), strategies={"own": make}, tasks=1000, runs=1, in_flight=400, config=config)
    assert made[0].stats()["unanswered"].to_pylist() == [0, 0]
    assert made[0].health()["state"].to_pylist() == ["healthy", "healthy"]


def test_a_history_that_lacks_outcomes_says_so(tmp_path):
    with Selector.open(tmp_path, ["a", "b"], config=Config(history_limit=10)) as selector:
        selector.record_many(selector.select_many(["x"] * 30), [True] * 30)
    with pytest.warns(UserWarning, match="only the last 10 of 30 outcomes"):
        replay(tmp_path, tasks=10, runs=1)


def test_a_change_within_a_run_is_not_logged(caplog):
    def falling(agents, **options):
        selector = Selector(agents, **options)
        for success in [True] * 200 + [False] * 20:
            selector.observe(agents[0], "testing", success)
        assert selector.changes
        return selector

    class Late:
        def __init__(self, agents, **options):
            self.agents, self.options = agents, options

        def select(self, **task):
            return falling(self.agents, **self.options).select(**task)

        def record(self, pick, success, **measures):
            pass

    replay(strategies={"falling": Late}, tasks=1, runs=1)
    assert not caplog.records


def test_the_difficulty_of_a_shared_task_is_no_luck():
    outcomes = table(*((agent, "t", task % 2 == 0, task, None) for agent in "abc" for task in range(10)))
    assert replay(outcomes, tasks=10, runs=1).luck == 0
    assert replay(outcomes.drop_columns("task_id"), tasks=10, runs=1).luck > 10
