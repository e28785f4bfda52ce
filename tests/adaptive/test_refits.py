"""A large pool is refitted a step after each pick."""

import numpy as np
import pyarrow as pa
import pytest

from draftpick import Config, Selector

NAMES = [f"agent-{i}" for i in range(17_000)]
TYPES = list("abcd")
STEPS = 120  # more than all the passes over these pairs take


def filled(clock, **settings):
    selector = Selector(NAMES, config=Config(history_limit=0, circuit_breaker=False, **settings), clock=clock)
    chance = np.random.default_rng(0)
    agents = pa.DictionaryArray.from_arrays(np.repeat(np.arange(len(NAMES), dtype="i4"), 3), NAMES)
    rates = np.repeat(chance.uniform(0.2, 0.9, len(NAMES)), 3)
    for task_type in TYPES:
        kinds = pa.DictionaryArray.from_arrays(np.zeros(len(agents), "i4"), [task_type])
        drawn = {"success": chance.random(len(agents)) < rates, "cost": chance.random(len(agents))}
        selector.ingest(pa.table({"agent": agents, "task_type": kinds, **drawn}))
    return selector


def idle(selector, picks):
    for _ in range(picks):
        selector.cancel(selector.select(task_type="a"))


def scores(selector):
    return selector.rank(task_type="b").sort_by("agent")["score"].to_numpy()


@pytest.mark.parametrize("settings", [{}, {"decay_factor": 0.8, "cost_weight": 0.1}], ids=str)
def test_a_refit_in_steps_ends_where_one_at_once_does(clock, settings):
    settings = {"decay_factor": 0.9} | settings
    running, fresh = filled(clock, **settings), filled(clock, **settings)
    idle(running, 1)
    yesterday = scores(running)
    clock.advance(days=1)
    idle(running, 1)
    assert np.mean(scores(running) == yesterday) > 0.99
    idle(running, STEPS)
    np.testing.assert_allclose(scores(running), scores(fresh), rtol=1e-9)
    assert not np.allclose(scores(running), yesterday, rtol=1e-4)


def test_a_fit_from_before_yesterday_is_not_used(clock):
    running, fresh = filled(clock, decay_factor=0.9), filled(clock, decay_factor=0.9)
    idle(running, 1)
    clock.advance(days=1)
    idle(running, 3)
    clock.advance(days=1)
    np.testing.assert_allclose(scores(running), scores(fresh), rtol=1e-9)


def test_meanwhile_each_pick_is_the_best_and_previews_leave_no_trace(clock):
    watched, plain = filled(clock), filled(clock)
    idle(watched, 1)
    idle(plain, 1)
    clock.advance(days=1)
    for number in range(STEPS):
        task_type = f"new-{number}" if number % 10 == 0 else TYPES[number % 4]
        if number % 7 == 0:
            for selector in (watched, plain):
                selector.add_agents([f"late-{number}"])
        expected = watched.preview(task_type=task_type).agent
        if number % 5 == 1:
            assert watched.rank(task_type=task_type, limit=1000)["agent"][0].as_py() == expected
        for selector in (watched, plain):
            pick = selector.select(task_type=task_type)
            assert pick.agent == expected
            selector.record(pick, number % 3 > 0)
