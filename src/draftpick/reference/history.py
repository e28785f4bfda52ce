"""What the reference selector remembers: outcomes by day, and picks."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from draftpick import reasons
from draftpick.config import Config
from draftpick.limits import SETTLE_DAYS
from draftpick.reference.tables import Outcome, day_of, summarise
from draftpick.reference.uct import Evidence


@dataclass(frozen=True)
class Pick:
    id: str
    agent: str
    task_type: str
    description: str | None
    strategy: str
    exploitation: float
    exploration: float
    reason: str
    timestamp: float
    ranking: tuple[reasons.Ranked, ...] | None = None
    variant: str | None = None

    @property
    def score(self) -> float:
        return self.exploitation + self.exploration

    @property
    def forced(self) -> bool:
        return self.exploration == math.inf and self.strategy not in reasons.UNSCORED

    def to_dict(self) -> dict[str, Any]:
        return reasons.selection_result(self)


@dataclass(slots=True)
class DaySums:
    """Whole counts for each day, so that the order in which outcomes arrive never changes them."""

    attempts: int = 0
    successes: int = 0
    shortfall: float = 0.0
    duration: float = 0.0
    duration_count: int = 0
    cost: float = 0.0
    cost_count: int = 0

    def add(self, outcome: Outcome) -> None:
        self.attempts += 1
        self.successes += outcome.success
        if outcome.success and outcome.quality is not None:
            self.shortfall += 1 - outcome.quality
        if outcome.duration is not None:
            self.duration += outcome.duration
            self.duration_count += 1
        if outcome.cost is not None:
            self.cost += outcome.cost
            self.cost_count += 1


class History:
    """One agent's record in one task type."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.outcomes: list[Outcome] = []
        self.days: dict[int, DaySums] = defaultdict(DaySums)
        self.open_picks: dict[str, Pick] = {}

    def add(self, outcome: Outcome) -> None:
        self.outcomes.append(outcome)
        self.days[day_of(outcome.timestamp)].add(outcome)

    def evidence(self, now: float) -> Evidence:
        evidence = Evidence()
        for day, weight in self._weights(self.days, now):
            sums = self.days[day]
            evidence.attempts += sums.attempts
            evidence.decayed_attempts += weight * sums.attempts
            evidence.decayed_successes += weight * sums.successes
            evidence.decayed_shortfall += weight * sums.shortfall
            evidence.duration += sums.duration
            evidence.duration_count += sums.duration_count
            evidence.cost += sums.cost
            evidence.cost_count += sums.cost_count
        if self.open_picks:
            self._count_open_picks(evidence, now)
        return evidence

    def _count_open_picks(self, evidence: Evidence, now: float) -> None:
        timeout = min(self.config.pick_timeout, SETTLE_DAYS * 86_400)
        late = [day_of(pick.timestamp) for pick in self.open_picks.values() if now > pick.timestamp + timeout]
        evidence.in_flight = len(self.open_picks) - len(late)
        for day, weight in self._weights(set(late), now):
            evidence.unanswered += late.count(day)
            evidence.decayed_unanswered += weight * late.count(day)

    def _weights(self, days: Iterable[int], now: float) -> list[tuple[int, float]]:
        """The days that retention keeps, oldest first, each with its weight."""
        today = day_of(now)
        return [
            (day, self.config.decay_factor ** max(today - day, 0))
            for day in sorted(days)
            if today - day <= self.config.retention_days
        ]

    def statistics(self, agent: str, task_type: str, now: float) -> dict[str, Any]:
        """A row of the statistics table."""
        days = dict(self._weights(self.days, now))
        kept = [outcome for outcome in self.outcomes if day_of(outcome.timestamp) in days]
        evidence = self.evidence(now)
        return summarise(agent, task_type, kept, self.config.decay_factor, now) | {
            "in_flight": evidence.in_flight,
            "unanswered": evidence.unanswered,
            "decayed_unanswered": evidence.decayed_unanswered,
        }
