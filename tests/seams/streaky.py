"""A whole strategy in one file."""

from collections import Counter

from draftpick.strategies import Choice


class Streaky:
    """Prefers the agent with the longest current run of successes in the task's type."""

    def __init__(self):
        self.streaks = Counter()

    def choose(self, request, candidates):
        choices = [Choice(agent, self.streaks[agent, request.task_type]) for agent in candidates]
        return sorted(choices, key=lambda choice: -choice.score)

    def learn(self, settled):
        pair = settled.agent, settled.task_type
        self.streaks[pair] = self.streaks[pair] + 1 if settled.outcome.success else 0
