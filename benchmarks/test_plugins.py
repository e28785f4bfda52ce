"""A team of 5 against aragora's scorer, a sort and its team selector; and the cost of a plain plugin.

Our side is the whole of `Pipeline.select`, which also assigns roles and opens a pick for each member.
"""

import gc
from functools import cache
from operator import itemgetter
from random import Random

import pytest

from benchmarks.ratios import Target
from benchmarks.timing import Work, repeated
from draftpick import Selector
from draftpick.plugins import AgentProfile, Pipeline, TaskRequirements, register_scorer

theirs = pytest.importorskip("aragora.plugins.selection")
their_types = pytest.importorskip("aragora.routing.selection")

LARGE, MEDIUM, SMALL = 100_000, 100, 10
DOMAINS = ["security", "api", "testing", "performance", "docs", "data"]
TRAITS = ["thorough", "pragmatic", "creative", "security", "performance", "concise"]
# The defaults, which are aragora's fastest case: no secondary domain and no required trait.
TASK = ("task", "Review the payment API for auth flaws", "security")
# Where the profiles lie in memory matters, so the baseline is the faster of two copies.
BARE_LOOPS = ("a bare loop", "a bare loop over the pipeline's profiles")
SHORT_LOOPS = tuple(f"{name}, 100 agents" for name in BARE_LOOPS)
TEN, ALL = ("aragora, 10 agents",), ("aragora, 100,000 agents",)

TARGETS = [
    Target("A team of 5 from 100,000 agents", "team 100000", ALL, at_least=100),
    Target("The same, and recording its results", "team and record", ALL, at_least=100),
    Target("A team of 5 from 10 agents", "team 10", TEN, at_least=1),
    Target(
        "A team from 100,000 by a plugin with only `score_agent`", "plugin 100000", BARE_LOOPS, at_most=1.3
    ),
    Target("The same from 100", "plugin 100", SHORT_LOOPS, at_most=1.3),
    Target("A pick and its outcome by a `score_agent` plugin, 10 agents", "by rating", TEN, at_most=0.17),
    Target("The same by `score_table`", "by column", TEN, at_most=1.55),
    Target("A team of 5 from 10 agents, and recording its results", "small record", TEN, at_most=1.25),
    Target("A new pipeline's first team from 100,000", "first", ALL, at_least=2),
    Target("The same by a plugin with only `score_agent`, as a multiple", "first by plugin", ALL),
    Target("From a list of 100,000 profiles to the first team, as a multiple", "from a list", ALL),
]


@pytest.fixture(autouse=True)
def without_collections():
    """Collections over all these pools would be charged mostly to aragora, which allocates more."""
    gc.disable()
    yield
    gc.enable()


@cache
def pool(count, cls):
    random = Random(0)
    return [
        cls(
            f"agent-{index}",
            f"model-{random.randrange(8)}",
            elo_rating=random.gauss(1500, 150),
            domain_ratings={domain: random.gauss(1500, 150) for domain in random.sample(DOMAINS, 2)},
            expertise={domain: random.random() for domain in random.sample(DOMAINS, 3)},
            traits=random.sample(TRAITS, 2),
            cost_factor=random.uniform(0.2, 3),
            latency_ms=random.uniform(200, 5000),
        )
        for index in range(count)
    ]


@cache
def pipeline_for(count, scorer=None):
    return Pipeline(Selector(pool(count, AgentProfile), seed=0), scorer)


def aragora(count, times):
    agents, requirements = pool(count, their_types.AgentProfile), their_types.TaskRequirements(*TASK)
    score, seat = theirs.ELOWeightedScorer().score_agent, theirs.DiverseTeamSelector().select_team
    context = theirs.SelectionContext()

    def select():
        scored = [(agent, score(agent, requirements, context)) for agent in agents]
        scored.sort(key=itemgetter(1), reverse=True)
        return seat(scored, requirements, context)

    return repeated(f"aragora, {count:,} agents", select, times)


@pytest.mark.parametrize(("count", "ours", "others", "rounds"), [(SMALL, 500, 500, 41), (LARGE, 20, 1, 7)])
def test_team(measure, count, ours, others, rounds):
    pipeline, requirements = pipeline_for(count), TaskRequirements(*TASK)
    team = repeated(f"team {count}", lambda: pipeline.select(requirements), ours)
    measure(team, aragora(count, others), rounds=rounds)


@pytest.mark.parametrize(
    ("name", "count", "times"), [("team and record", LARGE, 5), ("small record", SMALL, 200)]
)
def test_team_and_record(measure, name, count, times):
    pipeline = Pipeline(Selector(pool(count, AgentProfile), seed=0))
    requirements, random = TaskRequirements(*TASK), Random(0)

    def cycle():
        team = pipeline.select(requirements)
        pipeline.record(team, {member: random.random() for member in team.roles})

    measure(repeated(name, cycle, times), rounds=21)


class ByRating:
    """About the cheapest scorer there can be, and so the one beside which overhead shows most."""

    def score_agent(self, agent, requirements, context):
        return agent.elo_rating / 2000


class ByColumn(ByRating):
    def score_table(self, agents, requirements, context):
        return agents["elo_rating"].to_numpy() / 2000


@pytest.mark.parametrize(("name", "scorer"), [("by rating", ByRating), ("by column", ByColumn)])
def test_plugin_as_a_strategy(measure, name, scorer):
    register_scorer(name)(scorer)
    selector, random = Selector(pool(SMALL, AgentProfile), strategy=name, seed=0), Random(0)

    def cycle():
        selector.record(selector.select(task_type="security"), random.random() < 0.7)

    measure(repeated(name, cycle, 200), rounds=21)


@pytest.mark.parametrize(("count", "times", "names"), [(MEDIUM, 200, SHORT_LOOPS), (LARGE, 1, BARE_LOOPS)])
def test_plugin(measure, count, times, names):
    pipeline, requirements, score = (
        pipeline_for(count, ByRating),
        TaskRequirements(*TASK),
        ByRating().score_agent,
    )
    pipeline.select(requirements)

    def bare_loop(name, agents):
        return repeated(name, lambda: [score(agent, requirements, None) for agent in agents], times)

    measure(
        repeated(f"plugin {count}", lambda: pipeline.select(requirements), times),
        *map(bare_loop, names, (pool(count, AgentProfile), list(pipeline.context.agent_pool.values()))),
        rounds=31,
    )


@pytest.mark.parametrize(
    ("name", "scorer", "has_selector"),
    [("first", None, True), ("first by plugin", ByRating, True), ("from a list", None, False)],
)
def test_first_team(measure, name, scorer, has_selector):
    """With collections on, since they are part of the cost of loading every profile."""
    profiles, requirements, kept = pool(LARGE, AgentProfile), TaskRequirements(*TASK), []
    selector = pipeline_for(LARGE, ByRating).selector if has_selector else None

    def first_team():
        kept.append(Pipeline(selector or Selector(profiles), scorer))
        kept[0].select(requirements)

    def clear_the_last():
        kept.clear()
        gc.collect()

    gc.enable()
    measure(Work(name, first_team, 1, clear_the_last), rounds=2)
