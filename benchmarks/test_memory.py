"""Memory as tracemalloc counts it: all that the engine has allocated, with the room it keeps to grow."""

import random
import tracemalloc

import pytest

from benchmarks.ratios import Target
from draftpick import Config, Selector

TARGETS = [
    Target("Memory for each active pair, 100,000 agents, 1 type", "1 type", at_most=300, unit="bytes"),
    Target("Memory for each active pair, 12,500 agents, 8 types", "8 types", at_most=300, unit="bytes"),
    Target("Memory for a pair with 89 days of history", "89 days", at_most=2_000, unit="bytes"),
    Target("The same with durations, qualities and costs", "89 days, measured", at_most=2_000, unit="bytes"),
    Target("Memory for a task type of one try among 1,000,000 agents", "never tried", unit="bytes"),
    Target("Memory for a full history, with default settings", "full history", unit="MB"),
    Target("Memory gained over 10 million more cycles", "growth", at_most=0, unit="bytes"),
]


def warmed(agents, history_limit=0):
    config = Config(history_limit=history_limit)
    selector = Selector(
        [f"agent-{i}" for i in range(agents)], strategy="uct", config=config, clock=lambda: 1.7e9
    )
    cycle(selector, ["warm-up"], 1000)
    return selector


def cycle(selector, task_types, count):
    for task_type in task_types:
        for i in range(count):
            pick = selector.select(task_type=task_type)
            selector.record(pick, i % 3 < 2, duration=1.0, quality=0.5, cost=0.1)


def kept_by(work, *arguments):
    tracemalloc.start()
    try:
        work(*arguments)
        return tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("name", "task_types"), [("1 type", "a"), ("8 types", "abcdefgh")])
def test_active_pairs(figures, name, task_types):
    agents = 100_000 // len(task_types)
    figures[name] = kept_by(cycle, warmed(agents), task_types, 4 * agents) / 100_000


@pytest.mark.parametrize(
    ("name", "measures"), [("89 days", ()), ("89 days, measured", ("duration", "quality", "cost"))]
)
def test_long_histories(figures, name, measures):
    now, names, chance = [1.7e9], [f"agent-{i}" for i in range(1_000)], random.Random(0)
    selector = Selector(names, config=Config(history_limit=0), clock=lambda: now[0])

    def live():
        for _ in range(89):
            now[0] += 86_400
            for agent in names * 2:
                selector.observe(agent, "x", chance.random() < 0.6, **{m: chance.random() for m in measures})
        cycle(selector, "x", 1)

    figures[name] = kept_by(live) / len(names)


def test_pairs_never_tried(figures):
    figures["never tried"] = kept_by(cycle, warmed(1_000_000), list(map(str, range(1000))), 1) / 1000


def test_growth(figures):
    selector = warmed(100, history_limit=None)
    figures["full history"] = kept_by(cycle, selector, ["warm-up"], 100_000) / 1e6
    figures["growth"] = kept_by(cycle, selector, ["warm-up"], 10_000_000)
