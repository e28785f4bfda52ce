"""A pool that has outages, and ways to look at it."""

import heapq
import random
from collections import Counter

from draftpick import Config, Selector
from tests.clock import Clock

FIVE = {"c": 0.6, "b": 0.7, "best": 0.9, "d": 0.5, "e": 0.4}
HUNG, CANCELLED = "hung", "cancelled"


class World:
    """`rates` maps an agent to its success rate, a kind of error, HUNG, CANCELLED, or a function."""

    def __init__(self, strategy="adaptive", rates=FIVE, *, task_types="x", seed=0, **settings):
        self.rates, self.task_types = dict(rates), task_types
        self.chance, self.clock = random.Random(seed), Clock()
        self.options = {"strategy": strategy, "config": Config(**settings), "clock": self.clock, "seed": seed}
        self.selector, self.running = Selector(list(rates), **self.options), []

    def play(self, tasks, seconds=1):
        """Counts the tasks that each agent got."""
        picked = Counter()
        for _ in range(tasks):
            self.clock.advance(seconds)
            pick = self.selector.select(task_type=self.chance.choice(self.task_types))
            self.settle(pick)
            picked[pick.agent] += 1
        return picked

    def play_overlapping(self, tasks):
        """The same, with tasks of 15 to 45 seconds. Each ends as its agent was when it was picked."""
        picked = Counter()
        for _ in range(tasks):
            self.clock.advance(1)
            while self.running and self.running[0][0] <= self.clock():
                self.settle(*heapq.heappop(self.running)[1:])
            pick = self.selector.select(task_type=self.chance.choice(self.task_types))
            heapq.heappush(
                self.running, (self.clock() + self.chance.uniform(15, 45), pick, self.rates[pick.agent])
            )
            picked[pick.agent] += 1
        return picked

    def settle(self, pick, fate=None):
        fate = self.rates[pick.agent] if fate is None else fate
        fate = fate(pick) if callable(fate) else fate
        if fate == CANCELLED:
            self.selector.cancel(pick)
        elif not isinstance(fate, str):
            self.selector.record(pick, self.chance.random() < fate)
        elif fate != HUNG:
            self.selector.record(pick, error=fate)


def health(selector, agent):
    return next(row for row in selector.health().to_pylist() if row["agent"] == agent)


def figure(selector, agent, column):
    return sum(row[column] for row in selector.stats().to_pylist() if row["agent_name"] == agent)
