# The `elo-weighted` score: its steps, and the score of one agent. ProfileTable takes them for whole columns.

cdef enum:
    ENOUGH_PREDICTIONS = 5

cdef double STARTING_RATING = 1500
cdef double USUAL_EXPERTISE = 0.5, USUAL_SECONDARY_EXPERTISE = 0.3


cdef inline double scaled(double rating) noexcept:
    return (rating - 1000) / 1000


cdef inline double clamped(double score) noexcept:
    return min(max(score, 0.0), 1.0)


cdef inline double base_score(double rating, double expertise, double domain_rating) noexcept:
    return 0.3 * rating + 0.3 * expertise + 0.2 * domain_rating


cdef inline double final_score(double base, bint wants_quality, double merit, double trust) noexcept:
    """Weigh in the `merit`, which is the success rate for a task that wants quality, or else efficiency."""
    return clamped(((0.7 if wants_quality else 0.6) * base + (0.3 if wants_quality else 0.2) * merit) * trust)


cdef double efficiency(agent) except? -1:
    """Return up to 1 for being fast, plus up to 1 for being cheap."""
    cdef double latency = agent.latency_ms, cost = agent.cost_factor
    return (1 - min(latency, 5000.0) / 5000) + (1 - min(cost, 3.0) / 3)


# Trust is the share of a score that is left after a discount.

cdef inline double trust_after_probes(double score, bint is_critical) noexcept:
    return (0.5 + 0.5 * score) * (0.8 if is_critical else 1)


cdef inline double trust_after_calibration(double score, bint is_overconfident) noexcept:
    return (0.7 + 0.3 * score) * (0.9 if is_overconfident else 1)


cdef inline double trust_after_record(double successes, double failures, double timeouts) noexcept:
    """Return it for these rates, in percent."""
    return (
        (0.8 if successes < 70 else 0.9 if successes < 85 else 1)
        * (0.7 if timeouts > 20 else 0.85 if timeouts > 10 else 1)
        * (0.75 if failures > 30 else 1)
    )


cdef double trust_in(agent, probes, calibration) except? -1:
    """Return it after probes and calibration. Where a system has too little to go on, the profile counts."""
    cdef double trust
    if probes is not None and probes.total_probes > 0:
        trust = trust_after_probes(probes.probe_score, probes.has_critical_issues())
    else:
        trust = trust_after_probes(agent.probe_score, agent.has_critical_probes)
    if calibration is not None and calibration.total_predictions >= ENOUGH_PREDICTIONS:
        trust *= trust_after_calibration(1 - calibration.ece, calibration.is_overconfident)
    else:
        trust *= trust_after_calibration(agent.calibration_score, agent.is_overconfident)
    return trust


cpdef object ask(system, str question, name):
    """Return what one of a context's systems knows of an agent, or None."""
    try:
        return None if system is None else getattr(system, question)(name)
    except LookupError:
        return None


def elo_weighted(agent, requirements, context):
    """Score an agent from 0 to 1."""
    name, expertise, traits, domain = agent.name, agent.expertise, agent.traits, requirements.primary_domain
    if (persona := ask(context.persona_manager, "get_persona", name)) is not None:
        expertise, traits = {**expertise, **persona.expertise}, [*traits, *persona.traits]

    cdef double base = base_score(
        scaled(agent.elo_rating),
        expertise.get(domain, USUAL_EXPERTISE),
        scaled(agent.domain_ratings.get(domain, STARTING_RATING)),
    )
    if others := requirements.secondary_domains:
        base += 0.1 * (sum([expertise.get(each, USUAL_SECONDARY_EXPERTISE) for each in others]) / len(others))
    if required := requirements.required_traits:
        base += 0.1 * (sum([trait in traits for trait in required]) / len(required))

    cdef double trust = trust_in(
        agent,
        ask(context.probe_filter, "get_agent_profile", name),
        ask(context.calibration_tracker, "get_calibration_summary", name),
    )
    if record := (context.performance_insights or {}).get("agent_stats", {}).get(name):
        trust *= trust_after_record(
            record.get("success_rate", 100), record.get("failure_rate", 0), record.get("timeout_rate", 0)
        )
    cdef bint wants_quality = requirements.quality_priority > 0.5
    return final_score(base, wants_quality, agent.success_rate if wants_quality else efficiency(agent), trust)
