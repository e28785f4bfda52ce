"""What has been spent, what the picks in flight will cost, and what it all bought."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

from draftpick._base.records import Outcome
from draftpick.config import Config
from draftpick.reference.history import Job, Observation, day_of
from draftpick.reference.uct import Evidence, mean, reported

MOST_SAVED, MOST_OWED, FIRST_LOAN, REPAYMENT = 100, 150, 1000, 0.2  # in tasks' budgets
RECENT_TASKS = 20_000
SILENCE = Outcome(False)  # how a pick counts once it has timed out


class Account:
    """A cost of NaN was guessed before any was known. It counts as the mean of all."""

    def __init__(self, config: Config) -> None:
        self.budget = config.budget_per_task
        self.costs: list[float] = []  # all that were reported or imported
        self.reserved: dict[str, float] = {}  # for each pick in flight
        self.spent: dict[int, list[float]] = defaultdict(list)  # by day
        self.guessed: dict[int, list[float]] = defaultdict(list)  # likewise, for outcomes with no cost
        self.tasks: Counter[int] = Counter()
        self.balance = 0.0  # what `budget_per_task` has allowed, less what was spent
        self.judged = self.solved = 0.0  # of the recent tasks

    def mean_cost(self) -> float:
        return mean(sum(self.costs), len(self.costs))

    def usual_task(self) -> float:
        return self.budget or self.mean_cost() or 1

    def expected_cost(self, record: Mapping[str, Evidence], stage: str) -> float:
        """Return an agent's mean cost on this task type; or else on all; or else everyone's."""
        known = {name: reported(own, "cost") for name, own in record.items() if own.cost_count}
        parts = [known[stage]] if stage in known else known.values()
        total, count = sum(total for total, _ in parts), sum(count for _, count in parts)
        return mean(total, count, self.mean_cost()) if self.costs else math.nan

    def total(self, costs: Collection[float]) -> float:
        return sum(self.mean_cost() if math.isnan(cost) else cost for cost in costs)

    def spent_on(self, day: int) -> float:
        return self.total(self.spent[day] + self.guessed[day])

    def most_owed(self) -> float:
        return max(FIRST_LOAN - REPAYMENT * self.judged, MOST_OWED)

    def count(self, job: Job, seen: Observation, guess: float, sign: int = 1) -> bool:
        """Count an attempt, or with a `sign` of -1 take a silence back. Return False if it is too old."""
        day, cost, guesses = day_of(seen.timestamp), seen.outcome.cost, self.guessed[day_of(seen.timestamp)]
        if sum(other > day for other in self.tasks) >= 2:
            return False
        self.tasks[day] += sign * (not job.tried)
        if cost is not None:
            self.spent[day].append(cost)
        elif sign > 0:
            guesses.append(cost := guess)
        elif math.isnan(cost := sum(guesses) / len(guesses)):
            guesses.remove(math.nan)
        else:  # Which guess it was is not kept, so it is their mean.
            guesses[:] = [cost] * (len(guesses) - 1)
        if self.budget and not math.isnan(cost):
            self.balance += sign * (self.budget * (not job.tried) - cost)
            if sign > 0:
                self.balance = max(
                    min(self.balance, MOST_SAVED * self.budget), -self.most_owed() * self.budget
                )
        if not job.failures:
            self.judged += sign * (1 - self.judged / RECENT_TASKS)
            self.solved -= sign * self.solved / RECENT_TASKS
        self.solved += bool(seen.outcome.success)
        return True
