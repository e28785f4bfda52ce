"""The best agent for each task type, where the outcomes can tell."""

import numpy as np

from draftpick.report.counts import Counts, rates, tasks_of
from draftpick.report.intervals import ALPHA, Array, smoothed, upper_tail
from draftpick.report.pooling import Fit
from draftpick.report.rows import Contender, Route, Verdict

LEAST_FOR_TYPE = 30
LEAST_FOR_LEADER = 10
EQUAL_WITHIN = 0.05


class Standings:
    """The leader of each task type, and each pair against it. A leader has the best assured rate.

    That rate is the pooled one less its standard error, so that a lucky 5 of 5 doesn't lead.
    Whether a leader is clear rests on the task type's own outcomes alone.
    """

    def __init__(self, counts: Counts, sums: Array, pooled: Fit) -> None:
        self.counts, self.sums = counts, sums
        self.tasks, self.successes = tasks_of(sums), sums["successes"]
        self.rate, self.variance = smoothed(self.successes, self.tasks)
        self.assured = pooled.pair_rates - pooled.pair_errors
        self.is_running = counts.is_candidate & (self.tasks > 0)
        self.leaders = counts.first_of_each_type(np.where(self.is_running, self.assured, -np.inf))
        self.leader = self.leaders[counts.task_type]  # of each pair; -1 where its type has none
        self.is_rival = self.is_running & (np.arange(len(sums)) != self.leader)
        self.is_near_top = self.assured > self.assured[self.leader] - EQUAL_WITHIN
        # The standard errors by which each pair trails its leader.
        error = np.sqrt(self.variance[self.leader] + self.variance)
        self.behind = (self.rate[self.leader] - self.rate) / error

    def routes(self) -> list[Route]:
        """Judge each type, the busiest first. A leader is clear if a better rival's chance is under 5%."""
        counts = self.counts
        doubts = counts.by_type(upper_tail(self.behind) * self.is_rival).tolist()
        seconds = counts.first_of_each_type(np.where(self.is_rival, self.assured, -np.inf))
        columns = zip(
            counts.task_types,
            counts.by_type(tasks_of(counts.pairs)).astype(np.int64).tolist(),
            doubts,
            self._contenders(self.leaders),
            self._contenders(seconds),
            counts.untried().tolist(),
            strict=True,
        )
        routes = [
            Route(name, tasks, _verdict(tasks, doubt, leader, second), leader, second, untried)
            for name, tasks, doubt, leader, second, untried in columns
        ]
        return sorted(routes, key=lambda route: -route.tasks)

    def _contenders(self, pairs: Array) -> list[Contender | None]:
        tasks = np.where(pairs >= 0, self.tasks[pairs], 0)
        found = rates(np.minimum(self.successes[pairs], tasks), tasks)
        agents = self.counts.agent[pairs].tolist()
        return [
            Contender(self.counts.agents[agent], int(count), rate) if rate else None
            for agent, count, rate in zip(agents, tasks.tolist(), found, strict=True)
        ]


def _verdict(tasks: int, doubt: float, leader: Contender | None, second: Contender | None) -> Verdict:
    if leader is None or tasks < LEAST_FOR_TYPE or leader.tasks < LEAST_FOR_LEADER:
        return "too little data"
    if second is None:
        return "no rival"
    return "clear" if doubt < ALPHA else "too close to call"
