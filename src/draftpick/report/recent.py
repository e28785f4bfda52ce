"""What only the history can tell: the strategy at work, what its picks cost, and how much outcomes vary."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from draftpick.reasons import PRICE_CAUSES, UNSCORED
from draftpick.report.counts import DAY, Counts, iso_day
from draftpick.report.intervals import Array, ratio
from draftpick.report.rows import Aims, DaySpent
from draftpick.selector import Selector
from draftpick.strategies.registry import watches_drift

RECENT_DAYS = 7
LATEST_PICKS = 100
DOUBTFUL = 10  # A small sample lacks the rare long task, so so many widely spread outcomes are added.


class Recent:
    """The outcomes of the last week that has any."""

    def __init__(self, selector: Selector, last_day: int, history: pa.Table) -> None:
        self._selector, self.first_day = selector, last_day + 1 - RECENT_DAYS
        is_recent = pc.greater_equal(history["timestamp"].cast(pa.int64()), self.first_day * DAY * 10**6)
        self._rows = history.drop_columns("pick_id").filter(is_recent)
        self._picks = self._rows.filter(self._rows["strategy"].is_valid())

    def aims(self) -> Aims:
        """Go by the picks for the strategy, since the process that reports may not be the one that picks."""
        config = self._selector.config
        latest = Counter(self._picks["strategy"][-LATEST_PICKS:].to_pylist())
        strategy = max(
            latest, key=lambda name: (name not in UNSCORED, latest[name]), default=self._selector.strategy
        )
        names = ("daily_budget",) if strategy in UNSCORED else (*PRICE_CAUSES, "time_weight")
        settings = {name: value for name in names if (value := getattr(config, name))}
        watches = watches_drift(strategy) if config.drift_detection is None else config.drift_detection
        reads_tasks = "contextual" in self._picks["strategy"].unique().to_pylist()
        return Aims(strategy, settings, watches, reads_tasks, has_picks=bool(latest))

    def days_spent(self) -> list[DaySpent]:
        """Return what each day's picks cost. An answer with no cost counts at the mean of the others."""
        picks = self._picks
        if picks["cost"].null_count == len(picks):
            return []
        guess = pc.if_else(picks["error"].is_null(), pc.mean(picks["cost"]), 0.0)
        day = picks["timestamp"].cast(pa.int64()).to_numpy() // (DAY * 10**6) - self.first_day
        costs = np.bincount(day, pc.coalesce(picks["cost"], guess).to_numpy())
        tasks = np.bincount(day, picks["starts_task"].to_numpy())
        return [
            DaySpent(iso_day(self.first_day + i), int(n), float(costs[i])) for i, n in enumerate(tasks) if n
        ]

    def spread(self, counts: Counts, measure: str) -> Array:
        """Return each pair's variance of a duration or cost over the squared mean; its type's, if more."""
        sums = [(measure, "count"), (measure, "mean"), (measure, "variance")]
        groups = self._rows.group_by(["agent", "task_type"], use_threads=False).aggregate(sums)
        names = zip(groups["agent"].to_pylist(), groups["task_type"].to_pylist(), strict=True)
        found = np.zeros((3, len(counts.pairs) + 1))  # The last place is for pairs that are not counted.
        found[:, [counts.places.get(each, -1) for each in names]] = [groups["_".join(each)] for each in sums]
        count, mean, variance = found[:, :-1]
        own = count * ratio(variance, mean**2, 0.0)
        freedom = np.maximum(count - 1, 0)
        usual = (own.sum() + DOUBTFUL) / (freedom.sum() + DOUBTFUL)
        of_type = (counts.by_type(own) + DOUBTFUL * usual) / (counts.by_type(freedom) + DOUBTFUL)
        spreads: Array = np.maximum(ratio(own, freedom, 0.0), of_type[counts.task_type])
        return spreads
