"""From the rows that runs ended with to a strategy's figures, and the baselines that they are set against."""

from collections.abc import Iterator
from itertools import chain
from statistics import NormalDist

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from draftpick._base.records import OUTAGES
from draftpick.files.cells import ERROR
from draftpick.replay.play import Run
from draftpick.replay.results import Baseline, StrategyResult
from draftpick.replay.world import Floats, Ints, World

_MOST_CHECKPOINTS = 100
_STRETCHES_OF_A_LONE_RUN = 5
_DRAWN_RATES = 2_000
_Z = NormalDist().inv_cdf(0.975)
_SMALL_T = {1: 12.706, 2: 4.303, 3: 3.182, 4: 2.776}


def checkpoints(tasks: int) -> Ints:
    """Return evenly spaced counts of tasks done, up to all of them."""
    count = min(tasks, _MOST_CHECKPOINTS)
    return np.arange(1, count + 1, dtype=np.int64) * tasks // count


def figures(name: str, world: World, runs: Iterator[Run]) -> StrategyResult:
    """Return a strategy's figures over its runs."""
    first = next(runs)
    tally = Tally(world, len(first.tasks))
    for run in chain([first], runs):
        tally.add(run)
    return tally.result(name)


class Tally:
    """Sums over one strategy's runs. A task's edge is its success less a random agent's chance on it."""

    def __init__(self, world: World, tasks: int) -> None:
        self._world = world
        self._ends = checkpoints(tasks)
        self._lengths = np.diff(self._ends, prepend=0)
        self._successes = np.zeros(len(self._ends))
        self._edges: list[Floats] = []  # for each run, summed between checkpoints
        self._squared_edges = 0.0
        self._totals = dict.fromkeys(world.measures, 0.0)
        self._known = dict.fromkeys(world.measures, 0)
        self._attempts = self._served = self._reworked = self._assumed = 0

    def add(self, run: Run) -> None:
        columns, count = self._world.columns, len(run.tasks)
        success = np.bincount(run.places, columns["success"][run.rows], count)
        attempts = np.bincount(run.places, minlength=count)
        self._attempts += len(run.rows)
        self._served += int(np.count_nonzero(attempts))
        self._reworked += int(np.count_nonzero(attempts > success))
        self._assumed += run.assumed
        edges = success - self._world.chance[run.tasks]
        starts = self._ends - self._lengths
        self._successes += np.add.reduceat(success, starts)
        self._edges.append(np.add.reduceat(edges, starts))
        self._squared_edges += float(np.square(edges).sum())
        last = np.full(count, -1)
        np.maximum.at(last, run.places, np.arange(len(run.rows)))
        for name in self._totals:
            # A task has the quality of its last attempt, and the time and cost of all.
            values = columns[name][run.rows[last[last >= 0]] if name == "quality" else run.rows]
            self._totals[name] += float(np.nansum(values))
            self._known[name] += int(np.count_nonzero(~np.isnan(values)))

    def result(self, name: str) -> StrategyResult:
        edges, runs, tasks = np.array(self._edges), len(self._edges), int(self._ends[-1])
        success_rate = float(self._successes.sum()) / (runs * tasks)
        gain = float(edges.sum()) / (runs * tasks)
        margin = max(self._margin_between_tasks(gain, runs * tasks), self._margin_between_runs(edges))
        served, later = max(self._served, 1), self._attempts - self._served
        # An unknown value counts as the mean of the known ones, so that it is not free.
        times = {"duration": self._attempts / served, "quality": 1, "cost": self._attempts / (runs * tasks)}
        return StrategyResult(
            name=name,
            success_rate=success_rate,
            rework_rate=self._reworked / served,
            mean_attempts=self._attempts / served,
            assumed_rate=self._assumed / max(later, 1),
            refused_rate=1 - self._served / (runs * tasks),
            gain=100 * gain,
            gain_interval=(100 * max(gain - margin, -1.0), 100 * min(gain + margin, 1.0)),
            run_gains=tuple((100 * edges.sum(axis=1) / tasks).tolist()),
            success_curve=tuple((self._successes / (runs * self._lengths)).tolist()),
            gain_curve=tuple((100 * edges.mean(axis=0).cumsum() / self._ends).tolist()),
            **{
                f"mean_{kind}": _mean(total * times[kind], self._known[kind])
                for kind, total in self._totals.items()
            },
        )

    def _margin_between_tasks(self, gain: float, count: int) -> float:
        """Return the margin for the draws' luck. One full edge is added, so a few tasks can't look sure."""
        variance = (self._squared_edges - count * gain**2 + 1) / count
        return _Z * float(np.sqrt(variance / count))

    def _margin_between_runs(self, edges: Floats) -> float:
        """Return the margin for the luck of learning too. A lone run compares its own stretches."""
        if len(edges) > 1:
            return _student_margin(edges.sum(axis=1) / self._ends[-1])
        parts = np.array_split(np.arange(len(self._ends)), min(_STRETCHES_OF_A_LONE_RUN, len(self._ends)))
        return _student_margin(np.array([edges[0, part].sum() / self._lengths[part].sum() for part in parts]))


def baselines(world: World) -> list[Baseline]:
    """Return the exact figures of each agent alone, and last of a random agent."""
    rates = world.expected(world.success).tolist()
    sums = {
        f"mean_{name}": (world.expected(np.nan_to_num(column)), world.expected(1.0 - np.isnan(column)))
        for name, column in world.measures.items()
    }

    def baseline(name: str, place: int) -> Baseline:
        rate, gain = rates[place], 100 * (rates[place] - rates[-1])
        means = {key: _mean(totals[place], known[place]) for key, (totals, known) in sums.items()}
        return Baseline(name=name, success_rate=rate, rework_rate=1 - rate, gain=gain, **means)

    return [baseline(name, place) for place, name in enumerate([*world.agents, "a random agent"])]


def luck(world: World) -> float:
    """Return the points that the best agent of each type gains in a table of this shape, by luck alone."""
    pairs, cells = world.by_type, world.by_task
    kind, task = pairs.owner[pairs.of_row], cells.owner[cells.of_row]  # of each row
    rows, shared = np.bincount(kind), np.bincount(task)[task]
    rates = np.bincount(kind, world.success) / rows
    # Where agents had the same task, its difficulty is no luck of theirs.
    usual = np.where(shared > 1, np.bincount(task, world.success)[task] / shared, rates[kind])
    variances = np.bincount(kind, (world.success - usual) ** 2 * shared / np.maximum(shared - 1, 1)) / rows
    shape = (1 + _DRAWN_RATES // len(pairs.sizes), len(pairs.sizes))
    edges = np.random.default_rng(0).normal(0, np.sqrt(variances[pairs.owner] / pairs.sizes), shape)
    best = np.maximum.reduceat(edges, pairs.first_group[:-1], axis=1).mean(axis=0)
    return 100 * float(best.clip(0, 1 - rates)[world.type_of_task].mean())


def actual(world: World, errors: pa.Table) -> Baseline | None:
    """Return the figures of the table itself, if it is a log: one that has a single answer for each task.

    They count the `errors` as `stats()` does, but for the gain. That is over the answers, as a strategy's is.
    """
    if len(world.type_of_task) < len(world.success):
        return None
    measures, attempts = dict(world.measures), len(world.success)
    if errors.num_rows:
        outages = errors.filter(pc.is_in(errors[ERROR], pa.array(OUTAGES)))
        attempts += outages.num_rows
        if "cost" in outages.column_names:
            measures["cost"] = np.append(measures["cost"], outages["cost"].to_numpy())
    rate = float(world.success.sum()) / attempts
    means = {
        f"mean_{name}": _mean(np.nansum(column), float(np.count_nonzero(~np.isnan(column))))
        for name, column in measures.items()
    }
    gain = 100 * float(world.success.mean() - world.chance.mean())
    return Baseline(name="what really happened", success_rate=rate, rework_rate=1 - rate, gain=gain, **means)


def _mean(total: float, known: float) -> float | None:
    return float(total / known) if known > 1e-12 else None  # shares that should cancel leave rounding behind


def _student_margin(samples: Floats) -> float:
    """Return half of the 95% interval for the samples' mean."""
    freedom = len(samples) - 1
    if not freedom:
        return np.inf
    # Fisher's expansion of Student's quantile, within 0.6% from five degrees of freedom on.
    t = _Z + (_Z**3 + _Z) / (4 * freedom) + (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / (96 * freedom**2)
    return _SMALL_T.get(freedom, t) * float(samples.std(ddof=1) / np.sqrt(len(samples)))
