"""Gates keep an agent from taking tasks, each for a reason and a time of its own."""

import pytest

from draftpick import Config, InvalidValue, NoAgentAvailable, Selector, Settled, UnknownAgent
from draftpick._core.engine import STRATEGIES
from draftpick.plugins import Pipeline, TaskRequirements
from tests.store.helpers import DAY, Clock, replica_port


def picked(selector):
    picks = selector.select_many(["x"] * 8)
    selector.record_many(picks, [True] * 8)
    return {pick.agent for pick in picks}


@pytest.mark.parametrize("strategy", [*STRATEGIES, "elo-weighted"])
def test_a_block_holds_under_every_strategy_until_its_time(strategy):
    clock = Clock()
    selector = Selector(["a", "b"], strategy=strategy, clock=clock, seed=0)
    picked(selector)
    selector.port.block("a", "over budget", 60)
    assert (picked(selector), selector.paused) == ({"b"}, {})
    clock.now += 60
    selector.port.block("b", "over budget")
    assert picked(selector) == {"a"}


def test_gates_lift_apart_and_a_refusal_names_them():
    clock = Clock()
    selector = Selector(["a", "b", "c"], clock=clock, config=Config(max_in_flight=1))
    selector.select(task_type="x", agents=["c"])
    selector.pause("a", 10)
    selector.port.block("a", "down", 50)
    selector.port.block("b", "down", 500)
    with pytest.raises(NoAgentAvailable, match=r"1 paused, 1 full \(max_in_flight\), 1 down; retry in 50 s"):
        selector.select(task_type="x")
    selector.resume("a")
    with pytest.raises(NoAgentAvailable, match=r"2 down, 1 full.*; retry in 50 s"):
        Pipeline(selector).select(TaskRequirements("", "", "x", min_agents=1))
    selector.port.block("b", "down", 0)
    assert selector.select(task_type="x").agent == "b"


def test_a_new_block_replaces_the_last():
    clock = Clock()
    selector = Selector(["a", "b"], clock=clock)
    selector.port.block("a", "down", 10)
    selector.port.block("a", "down", 100)
    clock.now += 50
    assert picked(selector) == {"b"}


def test_a_block_outlasts_a_reload_and_a_return_to_the_pool_and_stays_in_its_process(tmp_path):
    clock = Clock()
    with Selector.open(tmp_path, ["a", "b"], strategy="uct", clock=clock) as selector:
        selector.port.block("a", "down", 2 * DAY)
        selector.remove_agent("a")
        selector.add_agent("a")
        replica_port(selector).needs_reload = True
        selector.sync()
        assert picked(selector) == {"b"}
        assert "a" in picked(Selector.open(tmp_path, strategy="uct", read_only=True, clock=clock))
        clock.now += 2 * DAY
        assert "a" in picked(selector)


def test_a_listener_and_a_block_make_a_breaker():
    def trip(record):
        if isinstance(record, Settled) and record.outcome.success is False:
            selector.port.block(record.agent, "failing", 30)

    selector = Selector(["a", "b"], strategy="fixed", clock=Clock())
    selector.subscribe(trip)
    selector.record(selector.select(task_type="x"), False)
    assert picked(selector) == {"b"}


def test_a_bad_block_is_refused():
    selector = Selector(["a"])
    with pytest.raises(UnknownAgent):
        selector.port.block("b", "down")
    with pytest.raises(InvalidValue, match="built in"):
        selector.port.block("a", "paused")
    for number in range(13):
        selector.port.block("a", str(number), 0)
    with pytest.raises(InvalidValue, match="17 gates"):
        selector.port.block("a", "one too many")
    assert picked(selector) == {"a"}


def test_guards_stack():
    selector, calls = Selector(["a"]), []
    first, second = (lambda: calls.append(1)), (lambda: calls.append(2))
    port = replica_port(selector)
    port.add_guard(first)
    port.add_guard(second)
    port.remove_guard(first)
    selector.select(task_type="x")
    assert set(calls) == {2}
