"""What the pool as a whole says: how hard each task type is, and how much agents differ.

    rate = the task type's mean + noise * (the agent's effect + the pair's effect)

The variances of the two effects decide how far an agent's other task types speak for it. They are
fitted by empirical Bayes, with MacKay's (1992) updates. `noise` is the standard deviation of one
outcome, so a variance of 0.1 makes a prior worth 10 outcomes.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping

from draftpick.config import Config
from draftpick.reference import uct
from draftpick.reference.uct import Evidence

AGENT_VARIANCE, PAIR_VARIANCE = 0.1, 0.05  # first guesses
GUESS_WEIGHT = 5
POOL_MEAN_WEIGHT = 10
LEAST_RATE = 0.03
ROUNDS = 4
TRIAL_TRIES, TRIAL_SHARE = 20, 32
MEASURES = ("duration", "cost")

Records = Mapping[str, Mapping[str, Evidence]]  # by agent, then task type
Weighted = tuple[float, float]  # a sum of weight * value, and the sum of the weights


def shrunk(parts: Iterable[Weighted], prior: float, prior_weight: float) -> float:
    """Return a weighted mean in which `prior` is one more value; with no weight at all, `prior`."""
    totals, weights = zip((prior * prior_weight, prior_weight), *parts, strict=True)
    return math.fsum(totals) / math.fsum(weights) if any(weights) else prior


def levelled(total: float, count: float, variance: float) -> Weighted:
    """Weigh one pair for a mean. The weight levels off at 1 / variance, so no leader drowns the rest."""
    return total / (1 + variance * count), count / (1 + variance * count)


def measured(own: Evidence, measure: str) -> Weighted:
    return uct.measured([own], measure)


def possible(rate: float) -> float:
    return min(max(rate, LEAST_RATE), 1 - LEAST_RATE)


class Fit:
    def __init__(self, records: Records, pool_size: int, config: Config) -> None:
        self.config = config
        self.by_type: dict[str, list[Evidence]] = defaultdict(list)
        for record in records.values():
            for task_type, own in record.items():
                self.by_type[task_type].append(own)
        self.pairs = [own for pairs in self.by_type.values() for own in pairs]
        evidence = sum(own.judged for own in self.pairs)
        self.trial = int(min(evidence / (TRIAL_SHARE * max(pool_size, 1)), TRIAL_TRIES))

        self._pool_mean = shrunk(self._rates(self.pairs), config.neutral_prior, 2)
        self._means = {
            task_type: shrunk(self._rates(pairs), self._pool_mean, POOL_MEAN_WEIGHT)
            for task_type, pairs in self.by_type.items()
        }
        self.agent_variance, self.pair_variance = AGENT_VARIANCE, PAIR_VARIANCE
        for _ in range(ROUNDS):
            self.agent_variance, self.pair_variance = self._better_variances(records)

    def mean(self, task_type: str) -> float:
        return possible(self._means.get(task_type, self._pool_mean))

    def spread(self, task_type: str) -> float:
        """Return the standard deviation of one outcome, over all agents."""
        return math.sqrt(self.mean(task_type) * (1 - self.mean(task_type)))

    def noise(self, task_type: str) -> float:
        """Return the part of `spread` that is left for one agent."""
        return self.spread(task_type) / math.sqrt(1 + self.agent_variance + self.pair_variance)

    def usual(self, task_type: str, measure: str) -> float:
        """Return an ordinary agent's duration or cost."""
        overall = shrunk((levelled(*measured(own, measure), 1) for own in self.pairs), 0, 0)
        return shrunk((levelled(*measured(own, measure), 1) for own in self.by_type[task_type]), overall, 1)

    def effect(self, task_type: str, own: Evidence) -> Weighted:
        """Return what one pair says of its agent's effect."""
        surplus = own.reward(self.config) - own.judged * self.mean(task_type)
        return levelled(surplus / self.noise(task_type), own.judged, self.pair_variance)

    def _rates(self, pairs: list[Evidence]) -> list[Weighted]:
        return [
            levelled(own.reward(self.config), own.judged, AGENT_VARIANCE + PAIR_VARIANCE) for own in pairs
        ]

    def _better_variances(self, records: Records) -> tuple[float, float]:
        """Update each variance: its squared effects, over the number of them that the data have settled."""
        agents, pairs = [], []
        for record in records.values():
            said = [self.effect(task_type, own) for task_type, own in record.items()]
            effect = shrunk(said, 0, 1 / self.agent_variance)
            doubt = 1 / (1 / self.agent_variance + sum(weight for _, weight in said))
            agents.append((effect**2, 1 - doubt / self.agent_variance))
            for total, weight in said:
                pair_effect = self.pair_variance * (total - weight * effect)
                pairs.append((pair_effect**2, self.pair_variance * weight * (1 - weight * doubt)))
        return shrunk(agents, AGENT_VARIANCE, GUESS_WEIGHT), shrunk(pairs, PAIR_VARIANCE, GUESS_WEIGHT)
