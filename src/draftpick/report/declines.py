"""Agents that got worse."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from draftpick.changes import Change
from draftpick.report.counts import DAY, Counts, places_of, tasks_of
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
    tasks: tuple[int, int] | None  # before and after; unknown for a fall that the selector detected


def find_declines(counts: Counts, changes: Iterable[Change]) -> list[Decline]:
    """Find the agents that got worse, type by type: one that was handed harder task types has not."""
    if not len(counts.pairs):
        return []
    first, last = int(counts.days["day"].min()), int(counts.days["day"].max())
    splits = [(day, *counts.tallies_since(day)) for window in WINDOWS if (day := last + 1 - window) > first]
    found = {agent: [Decline(agent, None, *rest)] for agent, rest in _drops(counts, splits, counts.agent)}
    whole = set(found)
    for pair, rest in _drops(counts, splits, np.arange(len(counts.pairs))):
        if (agent := int(counts.agent[pair])) not in whole:
            found.setdefault(agent, []).append(Decline(agent, int(counts.task_type[pair]), *rest))
    detected = [each for each in _detected(counts, changes) if each.agent not in found and each.day >= first]
    return sorted(chain(*found.values(), detected), key=lambda each: each.after - each.before)


def _detected(counts: Counts, changes: Iterable[Change]) -> Iterator[Decline]:
    """Yield the detected falls that no other change has followed. Daily sums can't show one within a day."""
    latest = {(change.agent, task_type): change for change in changes for task_type in change.task_types}
    if not latest:
        return
    agents, task_types = places_of(counts.agents), places_of(counts.task_types)
    pairs = set(zip(counts.agent.tolist(), counts.task_type.tolist(), strict=True))
    for (agent, task_type), change in latest.items():
        if change.fell and (agents.get(agent), task_types.get(task_type)) in pairs:
            day = int(change.time // DAY)
            yield Decline(agents[agent], task_types[task_type], day, change.before, change.after, None)


def current_sums(counts: Counts, declines: list[Decline], changes: Iterable[Change]) -> Array:
    """Return each pair's sums, without the days before a decline.

    The day of a detected fall goes too: its sums may be mostly of the good hours before it.
    """
    if not declines:
        return counts.pairs
    of_agent, of_pair = np.zeros(len(counts.agents), np.int64), np.zeros(len(counts.pairs), np.int64)
    keys = counts.task_type * len(counts.agents) + counts.agent
    after_falls = (fall._replace(day=fall.day + 1) for fall in _detected(counts, changes))
    for agent, task_type, day, *_ in sorted(chain(declines, after_falls), key=lambda each: each.day):
        if task_type is None:
            of_agent[agent] = day
        else:
            of_pair[np.searchsorted(keys, task_type * len(counts.agents) + agent)] = day
    return counts.since(np.maximum(of_pair, of_agent[counts.agent]))


def _drops(
    counts: Counts, splits: list[tuple[int, Array, Array]], groups: Array
) -> Iterator[tuple[int, tuple[int, float, float, tuple[int, int]]]]:
    """Run the Cochran-Mantel-Haenszel test on each group of pairs, at the day that divides it most."""
    tasks, successes = tasks_of(counts.pairs), counts.pairs["successes"]
    rate, tests = successes / tasks, 0
    sharpest = np.zeros((6, groups.max() + 1))
    lately = np.full(sharpest.shape[1], np.nan)  # the rate in the shortest window that can show a recovery
    for day, after, won in splits:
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
        lately = np.where(np.isnan(lately) & (tasks_after >= 3 * LEAST_TASKS), ratio(new, total), lately)
        tests += int(can_tell.sum())
        z = ratio(old - new - 0.5, np.sqrt(variance), 0.0) * can_tell * (old - new >= LEAST_DROP * total)
        found = [z, np.full(len(z), day), ratio(old, total), ratio(new, total), tasks_before, tasks_after]
        sharpest = np.where(z > sharpest[0], found, sharpest)
    has_recovered = lately > sharpest[2] - LEAST_DROP / 2
    for group in np.flatnonzero((sharpest[0] > z_for(2 * tests)) & ~has_recovered).tolist():
        _, since, was, now, earlier, later = sharpest[:, group].tolist()
        yield group, (int(since), was, now, (int(earlier), int(later)))
