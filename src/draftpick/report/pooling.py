"""Each pair's rate in the light of all the others, and from those what an even split would have achieved.

A bandit drops an agent after a bad start and keeps one after a good start, so the plain mean of the
agents' rates is too low. A posterior mean has no such bias, whatever decided when to stop, as long as
its prior is right. So the prior is fitted: a pair's rate is Beta around
sigmoid(task type's level + agent's skill), and is worth `strength` tasks.
"""

import math
from typing import NamedTuple

import numpy as np

from draftpick.report.counts import Counts, tasks_of
from draftpick.report.intervals import Array, Z, ratio
from draftpick.report.rows import Estimate

ALIKE = 10_000.0  # the strength that stands for agents that don't differ at all, in skill either
STRENGTHS = (1.5, 4.0, 10.0, 25.0, 80.0, 400.0, ALIKE)
PLAUSIBLE = 2.0  # log-likelihood below the best, within which a strength can't be ruled out
ROUNDS = 20
LEVEL_VARIANCE = 4.0  # of a task type's level around the overall one, in logits
USUAL_SKILL_VARIANCE = 0.7  # counts as one agent beside the real ones
# A few tries of each agent make the skills look more alike than they are, so the interval also covers this.
WIDE_SKILL_VARIANCE = 1.5
SKILL_BINS = 16


class Fit(NamedTuple):
    strength: float
    evidence: float  # the log-likelihood of the outcomes
    rate: float  # of an even split
    error: float
    pair_rates: Array
    pair_errors: Array


def fit_each_strength(counts: Counts) -> list[Fit]:
    return [fit_prior(counts, counts.pairs, strength) for strength in STRENGTHS]


def even_split_rate(counts: Counts, fits: list[Fit]) -> Estimate:
    """Estimate an even split's success, over every plausible strength and the two beside the likeliest."""
    evidence = np.array([fit.evidence for fit in fits])
    best = int(evidence.argmax())
    allowed = [
        fit
        for place, fit in enumerate(fits)
        if abs(place - best) <= 1 or fit.evidence > evidence[best] - PLAUSIBLE
    ]
    lowest = min(fit.rate - Z * fit.error for fit in allowed)
    wide = fit_prior(counts, counts.pairs, min(fits[best].strength, STRENGTHS[-2]), WIDE_SKILL_VARIANCE)
    return Estimate(
        float(np.average([fit.rate for fit in fits], weights=np.exp(evidence - evidence[best]))),
        max(0.0, min(lowest, wide.rate - wide.error)),
        min(1.0, max(fit.rate + Z * fit.error for fit in allowed)),
    )


def fit_prior(counts: Counts, sums: Array, strength: float, fixed_variance: float | None = None) -> Fit:
    tasks, successes = tasks_of(sums), sums["successes"]
    if not tasks.any():
        return Fit(strength, 0.0, 0.5, 0.5, tasks, tasks)
    overall = math.log((successes.sum() + 1) / ((tasks - successes).sum() + 1))
    level, skill = np.full(len(counts.task_types), overall), np.zeros(len(counts.agents))
    is_tried = counts.by_agent(tasks) > 0
    skill_variance = 1e-9 if strength == ALIKE else fixed_variance or USUAL_SKILL_VARIANCE
    # What a pair's outcomes are worth as evidence of its prior mean: never more than strength + 1 tasks.
    worth = tasks * (strength + 1) / (tasks + strength)
    observed = ratio(successes, tasks, 0.0)

    def slopes() -> tuple[Array, Array, Array]:
        prior = _sigmoid(level[counts.task_type] + skill[counts.agent])
        return prior, worth * (observed - prior), worth * prior * (1 - prior)

    for _ in range(ROUNDS):
        _, slope, curve = slopes()
        level_precision = counts.by_type(curve) + 1 / LEVEL_VARIANCE
        level += np.clip(
            (counts.by_type(slope) - (level - overall) / LEVEL_VARIANCE) / level_precision, -1, 1
        )
        _, slope, curve = slopes()
        skill_precision = counts.by_agent(curve) + 1 / skill_variance
        skill += np.clip((counts.by_agent(slope) - skill / skill_variance) / skill_precision, -1, 1)
        # Skills and levels trade off exactly, and left alone they would take long to settle it.
        shift = skill[is_tried].mean()
        skill[is_tried] -= shift
        level += shift
        if strength != ALIKE and fixed_variance is None:
            # MacKay's update: the skills' spread, over the number of them that the outcomes determine.
            determined = (1 - 1 / (skill_precision * skill_variance)).sum()
            skill_variance = float((skill @ skill + USUAL_SKILL_VARIANCE) / (determined + 1))

    prior, _, _ = slopes()
    doubt = 1 / skill_precision
    wins, losses = strength * prior, strength * (1 - prior)
    likelihood = _log_beta(wins + successes, losses + tasks - successes) - _log_beta(wins, losses)
    evidence = likelihood.sum() - 0.5 * (
        (skill**2 / skill_variance + np.log(skill_precision * skill_variance))[is_tried].sum()
        + ((level - overall) ** 2 / LEVEL_VARIANCE + np.log(level_precision)).sum()
    )

    prior = _sigmoid(level[counts.task_type] + skill[counts.agent], doubt[counts.agent])
    posterior, untried = (strength * prior + successes) / (strength + tasks), counts.untried()
    guess = _untried_rate(counts, level, skill, float(doubt.mean()))
    weight = counts.by_type(tasks) / tasks.sum() / (np.bincount(counts.task_type) + untried)
    rate = weight @ (counts.by_type(posterior) + untried * guess)

    # Three sources of doubt: each pair's own rate, each task type's level and each agent's skill.
    unseen = untried * guess * (1 - guess)
    of_pair = posterior * (1 - posterior) / (strength + tasks + 1)
    own = counts.by_type(of_pair) + unseen / (strength + 1)
    leaning = prior * (1 - prior) * strength / (strength + tasks)
    on_level = weight * (counts.by_type(leaning) + unseen)
    on_skill = counts.by_agent(weight[counts.task_type] * leaning) + weight @ unseen / len(skill)
    variance = weight**2 @ own + on_level**2 @ (1 / level_precision) + on_skill**2 @ doubt
    # Agents that are little known all lean on the mean skill, which only the well-known ones reveal.
    unknown = doubt / skill_variance
    variance += (on_skill @ unknown) ** 2 * skill_variance / max((1 - unknown).sum(), 1)
    of_prior = 1 / level_precision[counts.task_type] + doubt[counts.agent]
    pair_errors = np.sqrt(of_pair + leaning**2 * of_prior)
    return Fit(strength, float(evidence), float(rate), math.sqrt(variance), posterior, pair_errors)


def _untried_rate(counts: Counts, level: Array, skill: Array, doubt: float) -> Array:
    """Return, for each task type, the mean prior of the candidates that it never tried.

    Skills are put in bins, so that the work doesn't grow as agents times task types.
    """
    edges = np.linspace(skill.min(), skill.max(), SKILL_BINS + 1)[1:-1]
    bins = np.searchsorted(edges, skill)
    centres = np.bincount(bins, skill, SKILL_BINS) / np.maximum(np.bincount(bins, minlength=SKILL_BINS), 1)
    listed = np.array([np.bincount(bins[roster], minlength=SKILL_BINS) for roster in counts.rosters])
    cells = counts.task_type * SKILL_BINS + bins[counts.agent]
    tried = np.bincount(cells, counts.is_candidate, len(level) * SKILL_BINS).reshape(-1, SKILL_BINS)
    untried = listed[counts.roster_of_type] - tried
    mean: Array = (untried * _sigmoid(level[:, None] + centres, doubt)).sum(1) / np.maximum(untried.sum(1), 1)
    return mean


def _sigmoid(logits: Array, variance: Array | float = 0.0) -> Array:
    """Return the mean rate for logits that are known only up to a variance (MacKay's approximation)."""
    rates: Array = 1 / (1 + np.exp(-np.clip(logits / np.sqrt(1 + math.pi / 8 * variance), -20, 20)))
    return rates


def _log_beta(first: Array, second: Array) -> Array:
    logs: Array = _log_gamma(first) + _log_gamma(second) - _log_gamma(first + second)
    return logs


def _log_gamma(x: Array) -> Array:
    """Return ln gamma(x), which NumPy lacks. Stirling's series, two steps up, is good to 3e-5."""
    y = x + 2
    logs: Array = (y - 0.5) * np.log(y) - y + 1 / (12 * y) - 1 / (360 * y**3) - np.log(x * (x + 1))
    return logs + math.log(2 * math.pi) / 2
