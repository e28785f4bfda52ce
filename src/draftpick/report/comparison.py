"""The routing against random and round-robin, and against the four targets."""

import math
from typing import Literal

import numpy as np
from msgspec.structs import replace

from draftpick.report.counts import Counts, distinct
from draftpick.report.intervals import Array, Z, times
from draftpick.report.mix import Mix
from draftpick.report.rows import Aims, Baseline, Estimate, ExperimentResult, Lift, Target

LEAST_OUTCOMES = 100


def obstacle(counts: Counts, aims: Aims) -> str | None:
    """Say why no baseline can be estimated; None if one can."""
    if aims.reads_tasks:
        return "contextual gives agents different tasks of one type, so only an experiment can compare them"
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


def estimate_baseline(even: Mix, time_spread: Array) -> Baseline:
    pairs, (rate,), time = even.part, even.rates(own_luck=True), even.measure("duration", time_spread)
    achieved, change = float(pairs["successes"].sum() / even.tasks), None
    if (timed := pairs["duration_count"].sum()) >= LEAST_OUTCOMES and (known := np.nansum(time.mean)):
        # Agents that were never timed count as usual, but may be the slow ones.
        usual, luck = known + time.shared.sum(), math.sqrt(2 * time_spread @ pairs["duration_count"]) / timed
        margin = Z * math.hypot(math.sqrt(time.variance.sum()) / usual, luck) + time.shared.sum() / usual
        change = Estimate(*(each - 1 for each in times(pairs["duration"].sum() / timed / usual, margin)))
    return Baseline(achieved, rate, gain_over(rate, achieved), change)


def gain_over(rate: Estimate, achieved: float) -> Estimate:
    return Estimate(achieved - rate.value, achieved - rate.high, achieved - rate.low)


def targets(baseline: Baseline | None, experiments: list[ExperimentResult], aims: Aims) -> list[Target]:
    """Judge the routing against the four targets. A measurement takes the place of the estimate."""
    gain, time = (baseline.gain, baseline.time_change) if baseline else (None, None)
    random, in_turn = (measured_against(experiments, strategy) for strategy in ("random", "round-robin"))
    either = in_turn or random

    def fewer(gain: Estimate | None) -> Estimate | None:
        return gain and gain_over(gain, 0)

    judged = [
        _target("Success against random", 0.08, random.success if random else None, gain),
        _target("Success against round-robin", 0.05, in_turn.success if in_turn else None, gain),
        _target("Time for a task", -0.18, either.time_change if either else None, time, "relative"),
        _target("Rework", -0.10, fewer(either.success if either else None), fewer(gain)),
    ]
    return [replace(each, status="not applicable") for each in judged] if aims.weighs_cost else judged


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
