"""A selector's sums as arrays: for each pair and day, and for each pair."""

import math
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from typing import Self

import numpy as np

from draftpick.report.intervals import Array, ratio, wilson
from draftpick.report.rows import Estimate, Figures
from draftpick.selector import Selector
from draftpick.tables.records import DAY_ROW, Columns, columns_of

DAY = 86_400
MEASURES = ("duration", "quality", "cost")
_COUNTS = ("attempts", "successes", *(f"{measure}_count" for measure in MEASURES))
SUMS = np.dtype([(name, "f8") for name in ("unanswered", *_COUNTS, *MEASURES)])


@dataclass(frozen=True)
class Counts:
    """A selector's sums. Agents and task types are known by their places in the two lists."""

    agents: list[str]  # the pool, then those that have left it
    task_types: list[str]  # those with any history, sorted
    pool_size: int
    today: int
    days: Columns  # those of DAY_ROW
    pair_of_day: Array
    pairs: Array  # SUMS, in order of task type, then agent
    agent: Array  # of each pair, like the two below
    task_type: Array
    is_candidate: Array
    rosters: list[Array]  # each distinct set of candidates
    roster_of_type: Array

    @classmethod
    def of(cls, selector: Selector) -> Self:
        agent_names, type_names, packed = selector.view.days()
        days = day_rows(packed)
        pool = selector.agents
        agents = list(dict.fromkeys([*pool, *(agent_names[i] for i in distinct(days["agent"]).tolist())]))
        task_types = sorted({type_names[i] for i in distinct(days["task_type"]).tolist()})
        places = {name: place for place, name in enumerate(agents)}
        days["agent"] = _renumber(days["agent"], agent_names, places)
        days["task_type"] = _renumber(
            days["task_type"], type_names, {name: place for place, name in enumerate(task_types)}
        )
        width = max(len(agents), 1)
        keys, pair_of_day = np.unique(
            days["task_type"].astype(np.int64) * width + days["agent"], return_inverse=True
        )
        task_type, agent = np.divmod(keys, width)

        rosters, roster_of_type = _rosters(selector, task_types, places, len(pool))
        listed = np.concatenate([number * width + roster for number, roster in enumerate(rosters)])
        is_candidate = np.isin(roster_of_type[task_type] * width + agent, listed)
        pairs = summed(days, pair_of_day, len(keys))
        today = int(selector.view.now() // DAY)
        return cls(
            agents, task_types, len(pool), today, days, pair_of_day, pairs,
            agent, task_type, is_candidate, rosters, roster_of_type,
        )  # fmt: skip

    def by_agent(self, values: Array) -> Array:
        return np.bincount(self.agent, values, len(self.agents))

    def by_type(self, values: Array) -> Array:
        return np.add.reduceat(values, self._type_starts, dtype=float)

    @cached_property
    def _type_starts(self) -> Array:
        """The first pair of each task type. Each has at least one, and its pairs are together."""
        return np.searchsorted(self.task_type, np.arange(len(self.task_types)))

    def since(self, first_days: Array) -> Array:
        """Return each pair's sums from its own first day on."""
        kept = self.days["day"] >= first_days[self.pair_of_day]
        count = len(self.pairs)
        return summed(self.days, np.where(kept, self.pair_of_day, count), count + 1)[:count]

    def tallies_since(self, day: int) -> tuple[Array, Array]:
        """Return each pair's tasks and successes from a day on."""
        kept = np.flatnonzero(self.days["day"] >= day)
        days = {name: self.days[name][kept] for name in ("attempts", "unanswered", "successes")}
        pairs, count = self.pair_of_day[kept], len(self.pairs)
        return np.bincount(pairs, tasks_of(days), count), np.bincount(pairs, days["successes"], count)

    def untried(self) -> Array:
        """Count, for each task type, the candidates that have no history in it."""
        sizes = np.array([len(roster) for roster in self.rosters])
        untried: Array = sizes[self.roster_of_type] - self.by_type(self.is_candidate).astype(np.int64)
        return untried

    def first_of_each_type(self, merit: Array) -> Array:
        """Return each task type's pair with the most merit, or -1 where none has a finite one."""
        order = np.lexsort((-merit, self.task_type))
        best = order[self._type_starts]
        return np.where(np.isfinite(merit[best]), best, -1)


def day_rows(packed: bytes) -> Columns:
    rows = np.frombuffer(packed, DAY_ROW)
    return columns_of(rows, np.flatnonzero(tasks_of(rows)))


def distinct(places: Array) -> Array:
    """Return what `np.unique` would, in linear time."""
    return np.flatnonzero(np.bincount(places))


def tasks_of(sums: Array | Columns) -> Array:
    """Count outcomes and unanswered picks: such a pick is a task that was not done."""
    tasks: Array = sums["attempts"] + sums["unanswered"]
    return tasks


def mean_of(sums: Array, measure: str) -> Array:
    return ratio(sums[measure], sums[f"{measure}_count"])


def summed(rows: Array | Columns, groups: Array, size: int) -> Array:
    sums = np.zeros(size, SUMS)
    for name in SUMS.names or ():
        sums[name] = np.bincount(groups, rows[name], size)
    return sums


def rates(successes: Array, trials: Array) -> list[Estimate | None]:
    columns = (column.tolist() for column in (ratio(successes, trials), *wilson(successes, trials)))
    return [None if math.isnan(each.value) else each for each in map(Estimate, *columns)]


def known(values: Array) -> list[float | None]:
    return [None if value != value else value for value in values.tolist()]


def figures(sums: Array, agents: list[str] | None, task_types: list[str] | None) -> list[Figures]:
    everyone = [None] * len(sums)
    return list(
        map(
            Figures,
            agents or everyone,
            task_types or everyone,
            *(sums[name].astype(np.int64).tolist() for name in ("attempts", "successes", "unanswered")),
            rates(sums["successes"], sums["attempts"]),
            *(known(mean_of(sums, measure)) for measure in MEASURES),
        )
    )


def iso_day(day: int) -> str:
    return (date(1970, 1, 1) + timedelta(int(day))).isoformat()


def _renumber(numbers: Array, names: list[str], places: dict[str, int]) -> Array:
    return np.array([places.get(name, 0) for name in names], np.uint32)[numbers]


def _rosters(
    selector: Selector, task_types: list[str], places: dict[str, int], pool_size: int
) -> tuple[list[Array], Array]:
    """Return the distinct sets of candidates, and each type's. The first, the pool, serves unlisted types."""
    rosters, roster_of_type = [np.arange(pool_size)], np.zeros(len(task_types), np.int64)
    configured = {entry.type for entry in selector.config.task_types}
    for number, task_type in enumerate(task_types):
        if task_type in configured and (names := selector.view.candidates(task_type)) is not None:
            roster_of_type[number] = len(rosters)
            rosters.append(np.array([places[name] for name in names if name in places], np.int64))
    return rosters, roster_of_type
