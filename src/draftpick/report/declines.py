"""Agents that got worse."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from draftpick.report.counts import Counts, tasks_of
from draftpick.report.intervals import Array, ratio, z_for

WINDOWS = (1, 2, 3, 5, 7, 10, 14, 21, 28, 42)  # days, up to the latest with any outcome
LEAST_TASKS = 15  # on each side
LEAST_DROP = 0.10


class Decline(NamedTuple):
    agent: int
    task_type: int | None  # None for all of its types
    day: int  # the first of the worse days
    before: float
    after: float
    tasks_before: int
    tasks_after: int


def find_declines(counts: Counts) -> list[Decline]:
    """Compares like with like: an agent that was handed harder task types has not declined."""
    if not len(counts.days):
        return []
    first, last = int(counts.days["day"].min()), int(counts.days["day"].max())
    splits = [(day, counts.since(day)) for window in WINDOWS if (day := last + 1 - window) > first]
    whole = {agent: Decline(agent, None, *rest) for agent, rest in _drops(counts, splits, counts.agent)}
    partial = [
        Decline(int(counts.agent[pair]), int(counts.task_type[pair]), *rest)
        for pair, rest in _drops(counts, splits, np.arange(len(counts.pairs)))
        if counts.agent[pair] not in whole
    ]
    return sorted([*whole.values(), *partial], key=lambda each: (each.after - each.before) * each.tasks_after)


def current_sums(counts: Counts, declines: list[Decline]) -> Array:
    """Each pair's sums, without the days before a decline."""
    of_agent, of_pair = np.zeros(len(counts.agents), np.int64), np.zeros(len(counts.pairs), np.int64)
    keys = counts.task_type * len(counts.agents) + counts.agent
    for agent, task_type, day, *_ in declines:
        if task_type is None:
            of_agent[agent] = day
        else:
            of_pair[np.searchsorted(keys, task_type * len(counts.agents) + agent)] = day
    return counts.since(np.maximum(of_pair, of_agent[counts.agent]))


def _drops(
    counts: Counts, splits: list[tuple[int, Array]], groups: Array
) -> Iterator[tuple[int, tuple[int, float, float, int, int]]]:
    """The Cochran-Mantel-Haenszel test of each group of pairs, at the day that divides it most sharply."""
    tasks, successes = tasks_of(counts.pairs), counts.pairs["successes"]
    rate, tests = successes / tasks, 0
    sharpest = np.zeros((6, groups.max() + 1))
    for day, recent in splits:
        after, won = tasks_of(recent), recent["successes"]
        before = tasks - after
        weight = before * after / tasks
        total, old, new, variance, tasks_before, tasks_after = (
            np.bincount(groups, values)
            for values in (
                weight,
                weight * ratio(successes - won, before, 0.0),
                weight * ratio(won, after, 0.0),
                weight * rate * (1 - rate) * ratio(tasks, tasks - 1, 0.0),
                before * (weight > 0),
                after * (weight > 0),
            )
        )
        can_tell = np.minimum(tasks_before, tasks_after) >= LEAST_TASKS
        tests += int(can_tell.sum())
        z = ratio(old - new - 0.5, np.sqrt(variance), 0.0) * can_tell * (old - new >= LEAST_DROP * total)
        found = [z, np.full(len(z), day), ratio(old, total), ratio(new, total), tasks_before, tasks_after]
        sharpest = np.where(z > sharpest[0], found, sharpest)
    for group in np.flatnonzero(sharpest[0] > z_for(2 * tests)).tolist():
        _, since, was, now, earlier, later = sharpest[:, group].tolist()
        yield group, (int(since), was, now, int(earlier), int(later))
