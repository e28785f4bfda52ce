"""Simulated agents for a selector to learn about."""

import random
from collections import Counter

from draftpick import Config, Selector
from tests.clock import Clock

FIVE = {"c": 0.6, "b": 0.7, "best": 0.9, "d": 0.5, "e": 0.4}


class World:
    """`rates` maps each agent to its success rate, or to one for each task type."""

    def __init__(self, rates, task_types="x", *, seed=0, strategy="adaptive", on_drift=None, **settings):
        self.rates, self.task_types = dict(rates), list(task_types)
        self.chance, self.clock = random.Random(seed), Clock()
        options = {"config": Config(**settings), "clock": self.clock, "on_drift": on_drift}
        self.selector = Selector(list(rates), strategy=strategy, **options)
        self.measures = {}
        self.unanswered = 0.0

    def play(self, tasks, task_types=None):
        """Counts the tasks that each agent got."""
        picked = Counter()
        for task_type in self.chance.choices(task_types or self.task_types, k=tasks):
            self.clock.advance(1)
            pick = self.selector.select(task_type=task_type)
            rate = self.rates[pick.agent]
            success = self.chance.random() < (rate[task_type] if isinstance(rate, dict) else rate)
            if self.chance.random() >= self.unanswered:
                self.selector.record(pick, success, **self.measures.get(pick.agent, {}))
            picked[pick.agent] += 1
        return picked


def feed(selector, agent, task_type, successes=0, failures=0, **measures):
    """Adds history in bulk, which the test for drift does not see."""
    row = {"agent": agent, "task_type": task_type, **measures}
    selector.ingest([row | {"success": True}] * successes + [row | {"success": False}] * failures)


def expected(selector, task_type):
    return {row["agent"]: row["exploitation"] for row in selector.rank(task_type=task_type).to_pylist()}
