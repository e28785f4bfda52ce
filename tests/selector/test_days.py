"""A new day is drawn from cached sums, which must give what the days themselves would."""

import random

import pyarrow as pa
import pytest

from draftpick import Config, Selector, reference
from tests.clock import DAY
from tests.selector.steps import feed, ranking, stats

NAMES = [f"agent-{i}" for i in range(250)]  # enough for an index to keep decay caches


def history(chance, now, days):
    return [
        {
            "agent": name,
            "task_type": "x",
            "success": chance.random() < 0.6,
            "quality": chance.choice([0.5, 1.0]),
            "timestamp": now - age * DAY,
        }
        for name in NAMES
        for age in range(days)
        if chance.random() < 0.7
    ]


def every_line(selector, count):
    """What the tournament holds, best first. A line is read before its own pick redraws it."""
    scores = {}
    for _ in range(count):
        pick = selector.select(task_type="x", exclude=list(scores))
        selector.cancel(pick)
        scores[pick.agent] = pick.score
    return scores


@pytest.mark.slow
@pytest.mark.native
@pytest.mark.parametrize("retention_days", [0, 1, 3, 14])
@pytest.mark.parametrize(
    "settings", [{}, {"quality_weight": 0.5, "decay_factor": 0.5}, {"drift_detection": True}], ids=str
)
def test_a_large_pool_is_picked_as_a_scan_would_from_day_to_day(clock, retention_days, settings):
    chance = random.Random(retention_days)
    settings = settings | {"circuit_breaker": False}  # The reference has none.
    config = Config(retention_days=retention_days, minimum_attempts=1, pick_timeout=1.5 * DAY, **settings)
    native, twin = (
        kind(NAMES, strategy="uct", config=config, clock=clock) for kind in (Selector, reference.Selector)
    )
    rows = history(chance, clock.now, retention_days + 1)
    for selector in (native, twin):
        selector.ingest(rows)
        feed(selector, "agent-1", 200, 40)
    for day in range(21):
        busy, lost, resting = chance.sample(NAMES, 3)
        native.cancel(native.select(task_type="x"))
        for selector in (native, twin):
            feed(selector, busy, 1)
            selector.select(task_type="x", agents=[lost] if lost not in selector.paused else [busy, resting])
            selector.pause(resting, 1.5 * DAY)
        clock.advance(days=2 if day % 7 == 6 else 1)
        if day % 4 == 0:
            expected = {name: row["score"] for name, row in ranking(twin).items()}
            lines = every_line(native, len(expected))
            assert list(lines.items()) == [(name, row["score"]) for name, row in ranking(native).items()]
            assert lines == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("days_later", range(12))
def test_equal_histories_tie_however_they_came_about(clock, days_later):
    config = Config(retention_days=20, minimum_attempts=0, decay_factor=0.93)
    selector = Selector(["plain", "older", "late"], strategy="uct", config=config, clock=clock)
    feed(selector, "older", 3, 4)
    for day in range(21):
        clock.advance(days=1)
        if day in (14, 20):  # On a day with no outcome, a pick times out, and is cancelled after all.
            lost = selector.select(task_type="x", agents=["late"])
            clock.advance(7200)
            selector.cancel(lost)
        else:
            for agent in selector.agents:
                feed(selector, agent, day % 4, 1 + day % 3)
        ranking(selector)
    clock.advance(days=days_later)
    rows = ranking(selector)
    assert list(rows) == ["plain", "older", "late"]
    assert len({row["score"] for row in rows.values()}) == 1


@pytest.mark.parametrize("seed", range(3))
def test_older_days_keep_every_sum_whatever_its_size_and_order(clock, seed):
    chance = random.Random(seed)
    native, twin = (kind(["a"], strategy="uct", clock=clock) for kind in (Selector, reference.Selector))
    for count in [1, 1, 1, 2, 254, 255, 256] * 4:
        outcome = {name: chance.choice([None, 0.0, 5e-324, 0.25]) for name in ("duration", "quality", "cost")}
        outcome |= {"success": chance.random() < 0.6, "at": clock.now - chance.randrange(12) * DAY}
        for selector in (native, twin):
            for _ in range(count):
                selector.observe("a", "x", **outcome)
        assert stats(native)["a"] == approximately(stats(twin)["a"])


def test_an_older_day_keeps_counts_past_16_bits(clock):
    selector = Selector(["a"], config=Config(decay_factor=1, history_limit=0), clock=clock)
    for count in (65_535, 65_536, 3):
        selector.ingest(
            pa.table({"agent": ["a"] * count, "task_type": ["x"] * count, "success": [True] * count})
        )
        clock.advance(days=1)
    assert ranking(selector)["a"]["attempts"] == 131_074


def approximately(row):
    return {name: pytest.approx(value) if isinstance(value, float) else value for name, value in row.items()}
