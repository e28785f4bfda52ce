"""Each pair's rate in the light of all the others.

A bandit drops an agent after a bad start and keeps one after a good start, so the plain mean of the
agents' rates is too low. A posterior mean has no such bias, whatever decided when to stop, as long as
its prior is right. So the prior is fitted: a pair's rate is Beta around
sigmoid(task type's level + agent's skill), and is worth `strength` tasks.
"""

import math
from typing import NamedTuple

import numpy as np

from draftpick.report.counts import Counts, tasks_of
from draftpick.report.intervals import Array, ratio

ALIKE = 10_000.0  # the strength that stands for agents that don't differ at all, in skill either
STRENGTHS = (1.5, 4.0, 10.0, 25.0, 80.0, 400.0, ALIKE)
PLAUSIBLE = 2.0  # log-likelihood below the best, within which a strength can't be ruled out
ROUNDS = 20
LEVEL_VARIANCE = 4.0  # of a task type's level around the overall one, in logits
USUAL_SKILL_VARIANCE = 0.7  # counts as one agent beside the real ones
WIDE_SKILL_VARIANCE = (
    1.5  # is also allowed for, since a few tries each make agents look more alike than they are
)


class Fit(NamedTuple):
    strength: float
    evidence: float  # the log-likelihood of the outcomes
    level: Array  # of each task type, in logits
    skill: Array  # of each agent
    doubt: Array  # its variance
    shared: Array  # its standard error by way of the mean skill
    rates: Array  # of each pair
    variances: Array  # if the skills were known
    leaning: Array  # how far a pair's rate moves with its agent's skill


def plausible_fits(counts: Counts) -> list[Fit]:
    """Fit each strength, and keep those that can't be ruled out, with the two beside the likeliest."""
    fits = [fit_prior(counts, strength) for strength in STRENGTHS]
    best = int(np.argmax([fit.evidence for fit in fits]))
    least = fits[best].evidence - PLAUSIBLE
    wide = fit_prior(counts, min(STRENGTHS[best], STRENGTHS[-2]), WIDE_SKILL_VARIANCE)
    # The true strength may lie between two that were tried. ALIKE claims more, and must be plausible itself.
    near = [strength for strength in STRENGTHS[max(best - 1, 0) : best + 2] if strength != ALIKE]
    return [wide, *(fit for fit in fits if fit.strength in near or fit.evidence > least)]


def fit_prior(counts: Counts, strength: float, fixed_variance: float | None = None) -> Fit:
    tasks, successes = tasks_of(counts.pairs), counts.pairs["successes"]
    overall = math.log((successes.sum() + 1) / ((tasks - successes).sum() + 1))
    level, skill = np.full(len(counts.task_types), overall), np.zeros(len(counts.agents))
    is_tried = counts.by_agent(tasks) > 0
    skill_variance = 1e-9 if strength == ALIKE else fixed_variance or USUAL_SKILL_VARIANCE
    # What a pair's outcomes are worth as evidence of its prior mean: never more than strength + 1 tasks.
    worth = tasks * (strength + 1) / (tasks + strength)
    observed = ratio(successes, tasks, 0.0)

    def slopes() -> tuple[Array, Array, Array]:
        prior = sigmoid(level[counts.task_type] + skill[counts.agent])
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

    prior = sigmoid(level[counts.task_type] + skill[counts.agent], doubt[counts.agent])
    rates = (strength * prior + successes) / (strength + tasks)
    variances = rates * (1 - rates) / (strength + tasks + 1)
    leaning = prior * (1 - prior) * strength / (strength + tasks)
    # Agents that are little known all lean on the mean skill, which only the well-known ones reveal.
    unknown = doubt / skill_variance
    shared = unknown * math.sqrt(skill_variance / max((1 - unknown).sum(), 1))
    variances += leaning**2 / level_precision[counts.task_type]
    return Fit(strength, float(evidence), level, skill, doubt, shared, rates, variances, leaning)


def sigmoid(logits: Array, variance: Array | float = 0.0) -> Array:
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
