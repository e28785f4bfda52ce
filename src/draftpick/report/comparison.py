"""The routing against random and round-robin, and against the four targets."""

import math
from typing import Literal

import numpy as np

from draftpick.report.counts import Counts, distinct, mean_of, tasks_of
from draftpick.report.intervals import Z, ratio
from draftpick.report.pooling import Fit, even_split_rate
from draftpick.report.rows import Baseline, Estimate, ExperimentResult, Lift, Target

LEAST_OUTCOMES = 100


def obstacle(counts: Counts) -> str | None:
    """Say why no baseline can be estimated; None if one can."""
    outcomes = int(counts.pairs["attempts"].sum())
    if outcomes < LEAST_OUTCOMES:
        return f"a comparison needs {LEAST_OUTCOMES} outcomes, and the count so far is {outcomes:,}"
    rosters = [counts.rosters[number] for number in distinct(counts.roster_of_type)]
    tried, everyone = len(distinct(counts.agent)), len(distinct(np.concatenate([counts.agent, *rosters])))
    if 2 * tried < everyone:
        return f"only {tried:,} of {everyone:,} candidates were tried, and a comparison needs half of them"
    if (np.bincount(counts.task_type) < 2).all():
        return "no task type has outcomes from two agents"
    return None


def estimate_baseline(counts: Counts, fits: list[Fit]) -> Baseline:
    achieved = float(counts.pairs["successes"].sum() / tasks_of(counts.pairs).sum())
    even = even_split_rate(counts, fits)
    gain = Estimate(achieved - even.value, achieved - even.high, achieved - even.low)
    return Baseline(achieved, even, gain, _time_change(counts))


def targets(baseline: Baseline | None, experiments: list[ExperimentResult]) -> list[Target]:
    """Judge the routing against the four targets. A measurement takes the place of the estimate."""
    gain, time = (baseline.gain, baseline.time_change) if baseline else (None, None)
    random, in_turn = (measured_against(experiments, strategy) for strategy in ("random", "round-robin"))
    either = in_turn or random
    return [
        _target("Success against random", 0.08, random.success if random else None, gain),
        _target("Success against round-robin", 0.05, in_turn.success if in_turn else None, gain),
        _target("Time for a task", -0.18, either.time_change if either else None, time, "relative"),
        _target("Rework", -0.10, _negated(either.success if either else None), _negated(gain)),
    ]


def measured_against(experiments: list[ExperimentResult], strategy: str) -> Lift | None:
    """Return the busiest variant's lift, in the latest current experiment with this control strategy."""
    for experiment in experiments:
        variants = {variant.name: variant for variant in experiment.variants}
        lifts = [
            lift
            for lift in experiment.lifts
            if lift.success and lift.verdict != "uneven split" and variants[lift.variant].strategy != strategy
        ]
        if lifts and experiment.is_current and variants[experiment.control].strategy == strategy:
            return max(lifts, key=lambda lift: variants[lift.variant].picks)
    return None


def _target(
    name: str,
    goal: float,
    measured: Estimate | None,
    estimated: Estimate | None,
    unit: Literal["absolute", "relative"] = "absolute",
) -> Target:
    result = measured or estimated
    if result is None:
        return Target(name, unit, goal, None, None, "no data")
    worst, best = sorted((result.low / goal, result.high / goal))
    status: Literal["met", "missed", "unclear"] = "met" if worst >= 1 else "missed" if best < 1 else "unclear"
    return Target(name, unit, goal, result, "measured" if measured else "estimate", status)


def _negated(estimate: Estimate | None) -> Estimate | None:
    return estimate and Estimate(-estimate.value, -estimate.high, -estimate.low)


def _time_change(counts: Counts) -> Estimate | None:
    """Estimate the mean duration against an even split's. Agents with no duration count as average."""
    timed = counts.pairs["duration_count"]
    if timed.sum() < LEAST_OUTCOMES or not counts.pairs["duration"].any():
        return None
    means, seen = np.nan_to_num(mean_of(counts.pairs, "duration")), counts.by_type(timed > 0)
    share = counts.by_type(timed) / timed.sum()
    typical = ratio(counts.by_type(means), seen, 0.0)
    even, achieved = share @ typical, counts.pairs["duration"].sum() / timed.sum()

    weight = ratio(share, seen, 0.0)[counts.task_type]
    noise = Z * math.sqrt(_relative_variance(counts) * ratio((weight * means) ** 2, timed, 0.0).sum())
    # Those never timed may be the slow ones, so they get a whole standard deviation between agents.
    between = np.sqrt(np.maximum(ratio(counts.by_type(means**2), seen, 0.0) - typical**2, 0))
    unseen = 1 - seen / (np.bincount(counts.task_type) + counts.untried())
    spread = math.exp((noise + share @ (unseen * np.where(seen > 1, between, typical))) / even)
    change = float(achieved / even)
    return Estimate(change - 1, change / spread - 1, change * spread - 1)


def _relative_variance(counts: Counts) -> float:
    """Estimate a duration's variance over its squared mean: 1, or more if a pair's days differ by more.

    Only sums are kept, so the days are all there is to tell it from.
    """
    is_timed = counts.days["duration"] > 0
    timed, pairs = counts.days["duration_count"][is_timed], counts.pair_of_day[is_timed]
    deviations = counts.days["duration"][is_timed] / timed / mean_of(counts.pairs, "duration")[pairs] - 1
    freedom = len(pairs) - len(distinct(pairs))
    return max(1.0, float(timed @ deviations**2) / max(freedom, 1))
