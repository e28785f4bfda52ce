"""The built-in scorers, team selectors and role assigners."""

from collections import Counter
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from draftpick import PluginError, Selector
from draftpick.plugin_host.arrow import table_of
from draftpick.plugins import (
    AgentProfile,
    DiverseTeamSelector,
    DomainBasedRoleAssigner,
    ELOWeightedScorer,
    GreedyTeamSelector,
    Pipeline,
    RandomTeamSelector,
    SelectionContext,
    SimpleRoleAssigner,
    TaskRequirements,
    UCTScorer,
)
from tests.plugins.helpers import (
    OneByOne,
    ladder,
    names,
    pipeline_of,
    profile_fields,
    profiles_from,
    scores,
    task,
    task_fields,
)


@pytest.mark.parametrize(
    ("fields", "priority", "expected"),
    [
        ({}, 0.5, 0.6 * 0.4 + 0.2 * 0.8 + 0.2 * 2 / 3),
        ({}, 0.6, 0.7 * 0.4 + 0.3 * 0.8),
        ({"probe_score": 0.5, "has_critical_probes": True}, 1, 0.52 * 0.75 * 0.8),
        ({"calibration_score": 0, "is_overconfident": True}, 1, 0.52 * 0.7 * 0.9),
        ({"elo_rating": 9000}, 1, 1),
        ({"elo_rating": -9000}, 1, 0),
    ],
)
def test_elo_weighted_by_hand(fields, priority, expected):
    agent = AgentProfile("a", "model", **fields)
    score = ELOWeightedScorer().score_agent(agent, task(quality_priority=priority), SelectionContext())
    assert score == pytest.approx(expected)


@pytest.mark.slow
@pytest.mark.native
@settings(max_examples=60, deadline=None)
@given(st.lists(profile_fields, min_size=2, max_size=8), st.lists(task_fields, min_size=1, max_size=3))
def test_the_columns_agree_with_score_agent_as_results_come_in(pool, tasks):
    pipeline = pipeline_of(profiles_from(pool))
    for fields in tasks * 2:
        requirements = TaskRequirements("t", "", max_agents=8, **fields)
        team = pipeline.select(requirements)
        agents, context = team.agents, pipeline.context
        expected = [pipeline.scorer.score_agent(agent, requirements, context) for agent in agents]
        assert list(scores(team).values()) == pytest.approx(expected, abs=1e-15)
        assert pipeline.scorer.score_table(table_of(agents), requirements, context).to_pylist() == expected
        results = {agent.name: seat % 3 / 2 for seat, agent in enumerate(agents)}
        pipeline.record(team, results, confidence=dict.fromkeys(results, 0.9))
        pipeline.record_probe(agents[0], False, critical=True)


def test_more_domains_than_are_kept_as_columns():
    experts = [AgentProfile(f"a{n}", "model", expertise={f"d{n}": 1}) for n in range(100)]
    pipeline = pipeline_of(experts)
    assert [names(pipeline.select(task(1, f"d{n}"))) for n in [*range(100), 0]] == [
        [f"a{n}"] for n in [*range(100), 0]
    ]


@pytest.mark.parametrize("base", [ELOWeightedScorer, UCTScorer])
def test_a_subclass_has_its_override_used(base):
    class Favours(base):
        def score_agent(self, agent, requirements, context):
            return super().score_agent(agent, requirements, context) / (1 if agent.name == "a4" else 10)

    class Halves(base):
        def score_table(self, agents, requirements, context):
            return super().score_table(agents, requirements, context).to_numpy() / 2

    favouring = pipeline_of(None, Favours)
    assert names(favouring.select(task(1))) == ["a4"]
    by_table = favouring.scorer.score_table(table_of(ladder()), task(), favouring.context).to_numpy()
    assert by_table.argmax() == 4
    whole = scores(pipeline_of(None, base).select(task()))
    assert scores(pipeline_of(None, Halves).select(task())) == {
        name: score / 2 for name, score in whole.items()
    }


def test_a_subclass_of_a_team_selector_has_its_override_used():
    class Reversed(GreedyTeamSelector):
        def select_team(self, scored_agents, requirements, context):
            return super().select_team(scored_agents, requirements, context)[::-1]

    assert names(pipeline_of(None, None, Reversed).select(task())) == ["a1", "a0"]


def test_uct_keeps_the_selectors_order_within_0_to_1():
    selector = Selector(["bad", "fair", "good", "untried"], strategy="uct")
    for name, successes in (("bad", 0), ("fair", 5), ("good", 9)):
        for attempt in range(10):
            selector.observe(name, "security", attempt < successes)
    ranking = selector.rank(task_type="security").to_pylist()
    expected = {row["agent"]: (1 + row["score"] / (1 + row["score"])) / 2 for row in ranking[1:]}
    team = Pipeline(selector, "uct", "greedy").select(task(4))
    assert names(team) == ["untried", "good", "fair", "bad"]
    assert scores(team) == pytest.approx({"untried": 1, **expected})


def test_uct_needs_a_selector():
    with pytest.raises(PluginError, match=r"UCTScorer\(selector\)"):
        UCTScorer().score_agent(AgentProfile("a", "model"), task(), SelectionContext())


@given(st.lists(st.integers(-3, 3), max_size=40), st.integers(1, 50))
def test_greedy_is_a_stable_sort(points, size):
    scored = list(zip(ladder(len(points)), points, strict=True))
    team = GreedyTeamSelector().select_team(scored, task(size), SelectionContext())
    assert team == [agent for agent, _ in sorted(scored, key=lambda pair: -pair[1])[:size]]


def test_diverse_gives_later_seats_to_new_types_and_traits():
    agents = [
        *ladder(4),
        AgentProfile("bold", "model", 1000, traits=["bold"]),
        AgentProfile("rare", "other", 900),
    ]
    team = pipeline_of(agents).select(task(max_agents=5, diversity_preference=1))
    assert {pick.agent: pick.reason for pick in team.picks[1:]} == {
        "a1": "the best score left",
        "rare": "adds an agent type that the team lacked",
        "bold": "adds a trait that the team lacked",
        "a2": "the best score left",
    }
    assert team.diversity_score == 2 / 5


def test_diverse_seeks_variety_as_often_as_the_task_asks():
    scored = [*((agent, 0.9) for agent in ladder(2)), (AgentProfile("rare", "other"), 0.1)]
    context, requirements = (
        SelectionContext(random=Random(0)),
        task(1, max_agents=2, diversity_preference=0.3),
    )
    seconds = Counter(
        DiverseTeamSelector().select_team(scored, requirements, context)[1].name for _ in range(2000)
    )
    assert seconds["rare"] / 2000 == pytest.approx(0.3, abs=0.04)


def test_random_draws_in_proportion_to_score_without_replacement():
    weights, draws = {"a0": 0.6, "a1": 0.3, "a2": 0.1}, 5000
    scored, context = (
        list(zip(ladder(4), [*weights.values(), 0], strict=True)),
        SelectionContext(random=Random(0)),
    )
    pairs = Counter(
        tuple(names(RandomTeamSelector().select_team(scored, task(), context))) for _ in range(draws)
    )
    expected = {
        (a, b): weights[a] * weights[b] / (1 - weights[a]) for a in weights for b in weights if a != b
    }
    assert {pair: count / draws for pair, count in pairs.items()} == pytest.approx(expected, abs=0.025)


def test_all_zero_scores_still_give_a_full_random_team():
    pipeline = pipeline_of(
        [AgentProfile(f"a{n}", "model", elo_rating=-9000) for n in range(6)], None, "random"
    )
    teams = [names(pipeline.select(task(3))) for _ in range(40)]
    assert {len(set(team)) for team in teams} == {3}
    assert len({team[0] for team in teams}) == 6


@pytest.mark.parametrize("team_selector", ["diverse", "random"])
def test_random_choices_follow_the_selectors_seed(team_selector):
    def teams(seed, scorer=None):
        agents = [AgentProfile(f"a{n}", f"type{n // 4}", 1800 - 10 * n) for n in range(12)]
        pipeline = pipeline_of(agents, scorer, team_selector, seed=seed)
        return [names(pipeline.select(task(max_agents=4))) for _ in range(12)]

    assert teams(1) == teams(1) == teams(1, OneByOne) != teams(2)


@pytest.mark.parametrize(
    "roles", [[], ["proposer"], ["proposer", "synthesizer"], ["proposer", "critic", "critic", "synthesizer"]]
)
def test_simple_roles(roles):
    assigned = SimpleRoleAssigner().assign_roles(ladder(len(roles)), task(), SelectionContext())
    assert list(assigned.values()) == roles


def test_roles_by_expertise_and_traits():
    team = [
        AgentProfile("careful", "model", traits=["pragmatic", "thorough"]),
        AgentProfile("middling", "model", success_rate=0, probe_score=0.3),
        AgentProfile("expert", "model", expertise={"security": 0.1}),
        AgentProfile("quick", "model", traits=["performance"]),
        AgentProfile("plain", "model"),
    ]
    roles = DomainBasedRoleAssigner().assign_roles(team, task(), SelectionContext())
    assert list(roles.values()) == [
        "security_critic",
        "synthesizer",
        "proposer",
        "performance_critic",
        "critic",
    ]


def test_roles_by_phase_come_from_a_table_that_can_be_replaced():
    agents = [AgentProfile("one", "claude"), AgentProfile("Codex-2", "model"), AgentProfile("three", "model")]

    def roles(phase, *plugins, **options):
        return list(pipeline_of(agents, *plugins, **options).select(task(3), phase=phase).roles.values())

    table = {"design": {"THREE": "lead", "*": "helper"}}
    assert roles("design") == ["architecture_critic", "implementation_critic", "critic"]
    assert roles("lunch") == ["participant"] * 3
    assert roles("design", None, None, DomainBasedRoleAssigner(table)) == ["helper", "helper", "lead"]
    assert roles("design", context=SelectionContext(config={"phase_roles": table})) == [
        "helper",
        "helper",
        "lead",
    ]
