# The roles that `domain-based` gives when there is no phase.

def roles_by_expertise(team, domain):
    """Give the top expert, the most middling member and the critics their roles. Ties go to the earlier."""
    cdef dict roles = {}
    cdef double most_expertise = -INFINITY, least_distance = INFINITY, figure
    proposer = synthesizer = None
    for agent in team:
        traits = agent.traits
        if "thorough" in traits or "security" in traits:
            roles[agent.name] = "security_critic"
        elif "pragmatic" in traits or "performance" in traits:
            roles[agent.name] = "performance_critic"
        else:
            roles[agent.name] = "critic"
        figure = agent.expertise.get(domain, 0)
        if figure > most_expertise:
            proposer, most_expertise = agent, figure

    for agent in team:
        figure = INFINITY if agent is proposer else abs(<double>agent.overall_score - 0.5)
        if figure < least_distance:
            synthesizer, least_distance = agent, figure

    if proposer is not None:
        roles[proposer.name] = "proposer"
    if synthesizer is not None:
        roles[synthesizer.name] = "synthesizer"
    return roles
