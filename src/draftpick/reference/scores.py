"""From scores to an order."""

import heapq

from draftpick import reasons
from draftpick.reference import uct


class Scores:
    """The agents' scores for one task, and the order that they give."""

    def __init__(
        self,
        evidence: dict[str, uct.Evidence],
        standings: dict[str, uct.Standing],
        preferred: list[str],
        strategy: str,
    ) -> None:
        self.evidence, self.preferred, self.strategy = evidence, preferred, strategy
        self.standings = standings

    def order(self, agent: str) -> tuple[float, int, bool]:
        """Best first. Ties go to fewer tries, then to a preferred agent, then to the earlier in the pool."""
        exploitation, exploration = self.standings[agent]
        return -(exploitation + exploration), self.evidence[agent].tries, agent not in self.preferred

    def ranking(self, agents: list[str], limit: int) -> tuple[reasons.Ranked, ...]:
        return tuple(self._ranked(agent) for agent in heapq.nsmallest(limit, agents, key=self.order))

    def _ranked(self, agent: str) -> reasons.Ranked:
        own = self.evidence[agent]
        return reasons.ranked(
            self.strategy, agent, *self.standings[agent], own.attempts, own.in_flight, own.tries
        )
