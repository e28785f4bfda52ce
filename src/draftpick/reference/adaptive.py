"""The adaptive score: an estimate that borrows from the agent's other task types, plus a bonus for doubt.

docs/adaptive.md gives the formulas and the reason for each constant.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

from draftpick.config import Config
from draftpick.reference.fit import MEASURES, Fit, Records, levelled, measured, possible, shrunk
from draftpick.reference.uct import Evidence, ScoreParts

OPTIMISM = 2.6
HEAD_START = 1
USUAL_WEIGHT = 0.5
REFIT_GROWTH = 0.25
RETRIAL_PERIOD = 79


class Situation(NamedTuple):
    """All that the scores for one task depend on."""

    task_type: str
    records: Records
    candidates: list[str]
    preferred: list[str]
    fallen: list[str]  # the candidates that are free, and used to do better at this task type
    pool_size: int
    epoch: tuple[int, int]  # the day, and the number of marks so far


class Adaptive:
    """The adaptive score. It keeps a fit from pick to pick, and makes a new one when enough has happened."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self._kept: tuple[Fit, tuple[int, int]] | None = None
        self._weights = dict(zip(MEASURES, (config.time_weight, config.cost_weight), strict=True))

    def score_agents(self, now: Situation, agents: list[str], is_pick: bool) -> dict[str, ScoreParts]:
        """Score these agents for a task. Only a pick keeps a new fit, so that looking changes nothing."""
        task_type, records = now.task_type, now.records
        here = {agent: record[task_type] for agent, record in records.items() if task_type in record}
        if self._kept is None or self._is_due(*self._kept, now, list(here.values())):
            fit = Fit(records, now.pool_size, self.config)
            if is_pick:
                self._kept = fit, now.epoch
        else:
            fit = self._kept[0]

        total = sum(own.visits + own.discounted_attempts for own in here.values())
        total = max(total - sum(own.discounted_attempts for own in fit.by_type[task_type]), 0)
        scale = OPTIMISM * (1 + total / max(len(now.candidates), 1)) ** 0.25
        retried = None
        if sum(own.tries for own in here.values()) % RETRIAL_PERIOD == 0:
            retried = min(now.fallen, key=lambda agent: here[agent].visits, default=None)

        def score(agent: str) -> ScoreParts:
            record = records.get(agent, {})
            expected, doubt = self._estimate(fit, task_type, record, agent in now.preferred)
            is_on_trial = agent == retried or sum(own.tries for own in record.values()) < fit.trial
            return ScoreParts(expected, math.inf if is_on_trial else scale * doubt)

        return {agent: score(agent) for agent in agents}

    def _estimate(
        self, fit: Fit, task_type: str, record: Mapping[str, Evidence], is_preferred: bool
    ) -> tuple[float, float]:
        """Return an agent's expected reward on this task type, and the doubt about it."""
        own = record.get(task_type, Evidence())
        others = {name: evidence for name, evidence in record.items() if name != task_type}

        def strength(counts: list[float]) -> float:
            """Return the prior's weight in outcomes, given so many in each of the other task types."""
            precision = 1 / fit.agent_variance + sum(n / (1 + fit.pair_variance * n) for n in counts)
            return 1 / (fit.pair_variance + 1 / precision)

        effect = shrunk((fit.effect(*item) for item in others.items()), 0, 1 / fit.agent_variance)
        prior = possible(fit.mean(task_type) + fit.noise(task_type) * effect)
        head_start = HEAD_START * is_preferred
        results = (own.reward(self.config) + head_start, own.judged + head_start)
        expected = shrunk([results], prior, strength([other.judged for other in others.values()]))
        # Picks in flight will soon lessen the doubt, so they count as if they had.
        visits = own.visits + strength([other.visits for other in others.values()])
        doubts = [fit.spread(task_type) / visits]

        for measure, weight in self._weights.items():
            if weight and fit.usual(task_type, measure):
                ratios = [
                    levelled(total / fit.usual(name, measure), count, 1)
                    for name, other in others.items()
                    for total, count in [measured(other, measure)]
                ]
                prior = fit.usual(task_type, measure) * shrunk(ratios, 1, USUAL_WEIGHT)
                penalty = weight * shrunk([measured(own, measure)], prior, 1)
                expected -= penalty
                doubts.append(penalty / (1 + own.tries + sum(say for _, say in ratios)))
        return expected, math.hypot(*doubts)

    def _is_due(self, fit: Fit, epoch: tuple[int, int], now: Situation, here: list[Evidence]) -> bool:
        if epoch[0] != now.epoch[0]:
            return True
        for measure, weight in self._weights.items():
            is_known = any(getattr(own, measure) for own in here)
            if weight and is_known and not fit.usual(now.task_type, measure):
                return True
        then = fit.by_type[now.task_type]
        everywhere = [own for record in now.records.values() for own in record.values()]
        pair_count = sum(own.judged > 0 for own in fit.pairs)
        is_affordable = _answers(everywhere) - _answers(fit.pairs) >= REFIT_GROWTH * pair_count
        has_grown = _answers(here) - _answers(then) > REFIT_GROWTH * sum(own.judged for own in then)
        return is_affordable and (has_grown or epoch != now.epoch)


def _answers(pairs: list[Evidence]) -> int:
    return sum(own.attempts + own.unanswered for own in pairs)
