"""All processes on a store see one breaker, however short their lives."""

import random

import pytest

from draftpick import Config, Selector
from draftpick._core.engine import compact_log
from draftpick.store import compaction
from tests.outages.world import CANCELLED, FIVE, HUNG, World, figure, health
from tests.store.helpers import replica_port, rows, sealed_journal


@pytest.mark.parametrize("place", ["folder", "url"])
def test_another_process_keeps_away_too_and_a_later_one(place, request, monkeypatch):
    location, world = request.getfixturevalue(place), World("uct", {"best": 1, "next": 0.3})
    monkeypatch.setattr(compaction, "LEAST_WORTH_COMPACTING", 0)
    with (
        Selector.open(location, list(world.rates), **world.options) as world.selector,
        Selector.open(location, **world.options) as other,
    ):
        world.play(100)
        world.rates["best"] = 0
        world.play(30)
        world.selector.observe("next", "x", error="rate_limit", retry_after=60)
        world.selector.sync()
        other.sync()
        assert other.health() == world.selector.health()
    later = Selector.open(location, read_only=True, **world.options)
    assert later.health()["state"].to_pylist() == ["down", "paused"]
    assert (later.health(), rows(later)) == (other.health(), rows(other))

    exact = Selector.open(
        location, read_only=True, **world.options | {"config": Config(circuit_breaker=False)}
    )
    assert (health(exact, "best")["state"], figure(exact, "best", "discounted_attempts")) == ("healthy", 0)


@pytest.mark.parametrize("seed", range(3))
def test_a_snapshot_after_every_few_tasks_loses_nothing(seed):
    dice, world = random.Random(seed), World("uct", {}, task_types="xy", seed=seed, pick_timeout=1e6)
    replica_port(world.selector).attach(1, None, defer=True)
    world.selector.add_agents(list(FIVE))
    world.rates, blobs, states = dict(FIVE), [], set()
    for _ in range(150):
        if dice.random() < 0.4:
            fate = dice.choice([0, 0.9, 0.9, 1, HUNG, CANCELLED, "unavailable", "bad_request"])
            world.rates |= dict.fromkeys(FIVE if dice.random() < 0.2 else [dice.choice(list(FIVE))], fate)
        world.play(dice.randrange(1, 15), seconds=5)
        blobs = [compact_log([*blobs, sealed_journal(world.selector)], world.selector.config).snapshot]
        replica_port(copy := Selector(**world.options)).reload(blobs)
        assert (copy.view.health(), rows(copy)) == (world.selector.view.health(), rows(world.selector))
        states.update(copy.health()["state"].to_pylist())
    assert states == {"healthy", "degraded", "down", "probing"}
