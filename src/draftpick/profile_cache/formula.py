"""The `elo-weighted` score of one agent."""

from collections.abc import Callable
from typing import TypeVar

from draftpick.plugin_api.types import SelectionContext, TaskRequirements
from draftpick.profiles import AgentProfile, efficiency

ENOUGH_PREDICTIONS = 5

Answer = TypeVar("Answer")


def ask(question: Callable[[str], Answer], name: str) -> Answer | None:
    """Return what a system knows of an agent, or None."""
    try:
        return question(name)
    except LookupError:
        return None


def elo_weighted(agent: AgentProfile, requirements: TaskRequirements, context: SelectionContext) -> float:
    """Score an agent from 0 to 1. `Columns.score_by_elo` is the native twin."""
    expertise, traits = agent.expertise, agent.traits
    if context.persona_manager is not None:
        persona = ask(context.persona_manager.get_persona, agent.name)
        if persona is not None:
            expertise, traits = {**expertise, **persona.expertise}, [*traits, *persona.traits]

    domain = requirements.primary_domain
    base = (
        0.3 * ((agent.elo_rating - 1000) / 1000)
        + 0.3 * expertise.get(domain, 0.5)
        + 0.2 * ((agent.domain_ratings.get(domain, 1500) - 1000) / 1000)
    )
    if others := requirements.secondary_domains:
        base += 0.1 * (sum([expertise.get(other, 0.3) for other in others]) / len(others))
    if required := requirements.required_traits:
        base += 0.1 * (sum([trait in traits for trait in required]) / len(required))

    if requirements.quality_priority > 0.5:
        score = 0.7 * base + 0.3 * agent.success_rate
    else:
        score = 0.6 * base + 0.2 * efficiency(agent)
    return min(max(score * trust_in(agent, context), 0.0), 1.0)


def trust_in(agent: AgentProfile, context: SelectionContext) -> float:
    """Return the share of a score that is left after the discounts for probes, calibration and the record."""
    probe_score, is_critical = agent.probe_score, agent.has_critical_probes
    if context.probe_filter is not None:
        probes = ask(context.probe_filter.get_agent_profile, agent.name)
        if probes is not None and probes.total_probes > 0:
            probe_score, is_critical = probes.probe_score, probes.has_critical_issues()
    trust = (0.5 + 0.5 * probe_score) * (0.8 if is_critical else 1)

    calibration, is_overconfident = agent.calibration_score, agent.is_overconfident
    if context.calibration_tracker is not None:
        summary = ask(context.calibration_tracker.get_calibration_summary, agent.name)
        if summary is not None and summary.total_predictions >= ENOUGH_PREDICTIONS:
            calibration, is_overconfident = 1 - summary.ece, summary.is_overconfident
    trust *= (0.7 + 0.3 * calibration) * (0.9 if is_overconfident else 1)

    insights = context.performance_insights
    if insights and (record := insights.get("agent_stats", {}).get(agent.name)):
        successes, timeouts = record.get("success_rate", 100), record.get("timeout_rate", 0)
        trust *= 0.8 if successes < 70 else 0.9 if successes < 85 else 1
        trust *= 0.7 if timeouts > 20 else 0.85 if timeouts > 10 else 1
        trust *= 0.75 if record.get("failure_rate", 0) > 30 else 1
    return trust
