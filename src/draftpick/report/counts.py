"""A selector's sums as arrays: for each pair and day, and for each pair."""

import math
from collections.abc import Iterable
from datetime import date, timedelta
from functools import cached_property
from itertools import repeat

import numpy as np

from draftpick.reasons import STAGE_ENDINGS
from draftpick.report.intervals import Array, ratio, wilson
from draftpick.report.rows import Estimate, Figures
from draftpick.selector import Selector
from draftpick.tables.records import DAY_ROW, Columns, columns_of

DAY = 86_400
MEASURES = ("duration", "quality", "cost")
_COUNTS = ("attempts", "successes", *(f"{measure}_count" for measure in MEASURES))
_OUTAGES = ("outages", "excused", "lost")
SUMS = np.dtype([(name, "f8") for name in ("unanswered", *_COUNTS, *MEASURES, "errors", *_OUTAGES)])


class Counts:
    """A selector's sums. Agents and task types are known by their places in the two lists."""

    def __init__(
        self, selector: Selector, agent_names: list[str], type_names: list[str], days: Columns
    ) -> None:
        self.days = days  # the columns of DAY_ROW
        self.today = int(selector.view.now() // DAY)
        pool, with_history = selector.agents, [agent_names[i] for i in distinct(days["agent"]).tolist()]
        self.agents = list(dict.fromkeys([*pool, *with_history]))  # the pool, then those that have left it
        self.pool_size = len(pool)
        self.task_types = sorted({type_names[i] for i in distinct(days["task_type"]).tolist()})
        places = {name: place for place, name in enumerate(self.agents)}
        days["agent"] = _renumber(days["agent"], agent_names, self.agents)
        days["task_type"] = _renumber(days["task_type"], type_names, self.task_types)

        # Pairs are in order of task type, then agent. Each type has at least one.
        width = max(len(self.agents), 1)
        key_of_day = days["task_type"].astype(np.int64) * width + days["agent"]
        keys, self.pair_of_day = np.unique(key_of_day, return_inverse=True)
        self.pairs = summed(days, self.pair_of_day, len(keys))
        self.task_type, self.agent = np.divmod(keys, width)  # of each pair, like `is_candidate`
        self.type_starts = np.searchsorted(self.task_type, np.arange(len(self.task_types)))

        self.rosters, self.roster_of_type = _rosters(selector, self.task_types, places, self.pool_size)
        listed = np.concatenate([number * width + roster for number, roster in enumerate(self.rosters)])
        self.is_candidate = np.isin(self.roster_of_type[self.task_type] * width + self.agent, listed)
        latest = {(change.agent, name): change for change in selector.changes for name in change.task_types}
        self.changes = {self.places[pair]: change for pair, change in latest.items() if pair in self.places}

    def by_agent(self, values: Array) -> Array:
        return np.bincount(self.agent, values, len(self.agents)).astype(float, copy=False)

    def by_type(self, values: Array) -> Array:
        return np.add.reduceat(values, self.type_starts, dtype=float)

    def names(self) -> tuple[list[str], list[str]]:
        """Return each pair's agent, and each pair's task type."""
        agents = [self.agents[i] for i in self.agent.tolist()]
        return agents, [self.task_types[i] for i in self.task_type.tolist()]

    @cached_property
    def places(self) -> dict[tuple[str, str], int]:
        return {names: pair for pair, names in enumerate(zip(*self.names(), strict=True))}

    def untried(self) -> Array:
        """Count, for each task type, the candidates that have no history in it."""
        sizes = np.array([len(roster) for roster in self.rosters])
        untried: Array = sizes[self.roster_of_type] - self.by_type(self.is_candidate).astype(np.int64)
        return untried

    def where_listed(self, of_types: Array) -> Array:
        """Sum each row of values, for each agent, over the task types of which it is a candidate."""
        sums = np.zeros((len(of_types), len(self.agents)))
        for number, roster in enumerate(self.rosters):
            sums[:, roster] += of_types[:, self.roster_of_type == number].sum(1, keepdims=True)
        return sums

    def first_of_each_type(self, merit: Array) -> Array:
        """Return each task type's pair with the most merit, or -1 where none has a finite one."""
        order = np.lexsort((-merit, self.task_type))
        best = order[self.type_starts]
        return np.where(np.isfinite(merit[best]), best, -1)


def read_counts(selector: Selector) -> tuple[Counts, Counts, Counts]:
    """Return the first attempts as recorded, the part of them that speaks of skill, and the later ones."""
    agents, task_types, packed = selector.view.days()
    rows = np.frombuffer(packed, DAY_ROW)
    # A type whose whole name is such an ending is no stage.
    is_stage = np.array([name[1:].endswith(STAGE_ENDINGS[1:]) for name in task_types], bool)
    is_later, is_active = is_stage[rows["task_type"]], tasks_of(rows) + rows["errors"] > 0
    recorded, later = (
        Counts(selector, agents, task_types, columns_of(rows, np.flatnonzero(is_active & wanted)))
        for wanted in (~is_later, is_later)
    )
    if not (recorded.pairs["errors"].any() or in_outages(recorded.pairs).any()):
        return recorded, recorded, later
    days = columns_of(rows, np.flatnonzero(~is_later & (tasks_of(rows) > in_outages(rows))))
    days["attempts"] -= days["outages"] + days["excused"]
    days["unanswered"] -= days["lost"]
    return recorded, Counts(selector, agents, task_types, days), later


def distinct(places: Array) -> Array:
    """Return what `np.unique` would, in linear time."""
    return np.flatnonzero(np.bincount(places))


def tasks_of(sums: Array | Columns) -> Array:
    """Count outcomes and unanswered picks: such a pick is a task that was not done."""
    tasks: Array = sums["attempts"] + sums["unanswered"]
    return tasks


def in_outages(sums: Array | Columns) -> Array:
    """Count the tasks that failed or went unanswered because their agent was down."""
    tasks: Array = sums["outages"] + sums["excused"] + sums["lost"]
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


def figures(sums: Array, agents: Iterable[str | None], task_types: Iterable[str | None]) -> list[Figures]:
    columns = [*(sums[name] for name in ("attempts", "successes", "unanswered", "errors")), in_outages(sums)]
    counts = (column.astype(np.int64).tolist() for column in columns)
    success_rates = rates(sums["successes"], sums["attempts"])
    means = (known(mean_of(sums, measure)) for measure in MEASURES)
    return list(map(Figures, agents, task_types, *counts, success_rates, *means))


def agent_figures(counts: Counts) -> list[Figures]:
    rows = figures(summed(counts.pairs, counts.agent, len(counts.agents)), counts.agents, repeat(None))
    return sorted(rows, key=lambda row: (-row.attempts, -row.successes))


def iso_day(day: int) -> str:
    return (date(1970, 1, 1) + timedelta(int(day))).isoformat()


def _renumber(numbers: Array, names: list[str], kept: list[str]) -> Array:
    places = {name: place for place, name in enumerate(kept)}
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
