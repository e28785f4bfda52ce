"""Pools, tasks and Hypothesis strategies for the tests of plugins."""

from hypothesis import strategies as st

from draftpick import Selector
from draftpick.plugins import AgentProfile, ELOWeightedScorer, Pipeline, TaskRequirements


class OneByOne(ELOWeightedScorer):
    """The built-in scores, without the columns."""

    def score_agent(self, agent, requirements, context):
        return super().score_agent(agent, requirements, context)


def ladder(count=6):
    """a0 is the best, and each later one is a little worse."""
    return [AgentProfile(f"a{rung}", "model", elo_rating=1800 - 50 * rung) for rung in range(count)]


def task(size=2, domain="security", **fields):
    return TaskRequirements("task", "Review it", domain, **{"min_agents": size, "max_agents": size, **fields})


def pipeline_of(agents=None, *plugins, seed=1, clock=None, config=None, **options):
    selector = Selector(ladder() if agents is None else agents, seed=seed, clock=clock, config=config)
    return Pipeline(selector, *plugins, **options)


def names(team):
    return [agent.name for agent in getattr(team, "agents", team)]


def scores(team):
    return {pick.agent: pick.score for pick in team.picks}


def ratings(pipeline):
    return {name: agent.elo_rating for name, agent in pipeline.context.agent_pool.items()}


def play(pipeline, requirements, failing, rounds):
    """The teams' names, when the agents in `failing` always fail and the others succeed."""
    teams = []
    for _ in range(rounds):
        team = pipeline.select(requirements)
        pipeline.record(team, {name: name not in failing for name in names(team)})
        teams.append(names(team))
    return teams


shares = st.floats(0, 1)
domains = st.sampled_from(["security", "api", "testing"])
traits = st.lists(st.sampled_from(["thorough", "security", "pragmatic", "performance", "bold"]), max_size=3)
elos = st.floats(0, 3000)
profile_fields = st.fixed_dictionaries(
    {
        "agent_type": st.sampled_from(["claude", "codex", "gemini", "other"]),
        "elo_rating": elos,
        "domain_ratings": st.dictionaries(domains, elos),
        "expertise": st.dictionaries(domains, shares),
        "traits": traits,
        "cost_factor": st.floats(0, 5),
        "latency_ms": st.floats(0, 8000),
        "success_rate": shares,
        "probe_score": shares,
        "has_critical_probes": st.booleans(),
        "calibration_score": shares,
        "is_overconfident": st.booleans(),
    }
)
task_fields = st.fixed_dictionaries(
    {
        "primary_domain": domains,
        "secondary_domains": st.lists(domains, max_size=3),
        "required_traits": traits,
        "quality_priority": shares | st.just(0.5),
    }
)


def profiles_from(fields, cls=AgentProfile):
    return [cls(name=f"a{index}", **each) for index, each in enumerate(fields)]
