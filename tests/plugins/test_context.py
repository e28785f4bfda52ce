"""What plugins are told, and what happens when users or plugins change it."""

import copy
import dataclasses
import json
import pickle
from types import SimpleNamespace

import pytest

from draftpick import InvalidValue, PluginError, Selector
from draftpick.plugins import AgentProfile, SelectionContext
from tests.clock import Clock
from tests.plugins.helpers import OneByOne, ladder, names, pipeline_of, scores, task

both_paths = pytest.mark.parametrize("scorer", ["elo-weighted", OneByOne])


def test_insights_follow_the_selectors_statistics():
    clock = Clock()
    pipeline = pipeline_of(clock=clock)
    selector = pipeline.selector
    assert pipeline.context.performance_insights == {"agent_stats": {}}
    for task_type, success in (("api", True), ("api", False), ("testing", True)):
        selector.observe("a0", task_type, success)
    selector.select("never answered", agents=["a0"])
    clock.now += 4000
    assert json.loads(json.dumps(pipeline.context.performance_insights))["agent_stats"] == {
        "a0": {"total_calls": 4, "success_rate": 50, "failure_rate": 25, "timeout_rate": 25}
    }
    assert pipeline.context.agent_pool["a0"].success_rate == pytest.approx((2 + 5 * 0.8) / (4 + 5))
    clock.now += 100 * 86400
    assert pipeline.context.performance_insights == {"agent_stats": {}}
    assert pipeline.context.agent_pool["a0"].success_rate == 0.8


@both_paths
@pytest.mark.parametrize(
    "edit",
    [
        lambda agent: setattr(agent, "elo_rating", 2500),
        lambda agent: setattr(agent, "expertise", {"security": 1}),
        lambda agent: agent.expertise.update(security=1),
        lambda agent: agent.domain_ratings.__setitem__("security", 2500),
        lambda agent: agent.traits.append("bold"),
    ],
)
def test_a_profile_changed_in_place_counts(scorer, edit):
    pipeline, requirements = pipeline_of(None, scorer), task(1, required_traits=["bold"])
    assert names(pipeline.select(requirements)) == ["a0"]
    edit(pipeline.context.agent_pool["a3"])
    assert names(pipeline.select(requirements)) == ["a3"]


def test_a_scorer_can_take_an_agent_out_while_it_scores():
    class Strict:
        def score_agent(self, agent, requirements, context):
            context.agent_pool["a0"].availability = 0
            return agent.elo_rating

    assert names(pipeline_of(None, Strict).select(task())) == ["a1", "a2"]


def test_learning_goes_on_from_a_change_in_place():
    pipeline = pipeline_of(["a", "b"])
    team = pipeline.select(task())
    for agent in team.agents:
        agent.elo_rating, agent.success_rate = 2000, 0.4
    pipeline.selector.add_agent("c")
    pipeline.record(team, {"a": 1, "b": 0})
    assert [agent.elo_rating for agent in team.agents] == [2016, 1984]
    assert team.agents[0].success_rate == pytest.approx(0.5)


def test_a_bad_change_in_place_is_refused_until_it_is_put_right():
    pipeline = pipeline_of()
    pipeline.context.agent_pool["a0"].expertise["security"] = "high"
    with pytest.raises(InvalidValue, match=r"the profile of 'a0' is wrong.*expertise"):
        pipeline.select(task())
    pipeline.context.agent_pool["a0"].expertise.clear()
    assert names(pipeline.select(task())) == ["a0", "a1"]
    with pytest.raises(InvalidValue, match="can't be renamed"):
        pipeline.context.agent_pool["a0"].name = "z"


def test_a_change_to_the_profile_of_an_agent_that_left_does_not_come_back_with_it():
    pipeline = pipeline_of()
    pool = pipeline.context.agent_pool
    former = pool.pop("a0")
    assert len(pool) == 5
    former.availability = 0
    pipeline.selector.add_agent("a0")
    assert names(pipeline.select(task())) == ["a0", "a1"]


def test_a_handed_out_profile_acts_like_any_other():
    given = AgentProfile("a", "model", expertise={"api": 1.0}, traits=["bold"], capabilities={"web"})
    live = pipeline_of([given]).context.agent_pool["a"]
    assert (live, repr(live)) == (given, repr(given))
    assert dataclasses.asdict(live) == dataclasses.asdict(given)
    for twin in (copy.deepcopy(live), pickle.loads(pickle.dumps(live)), dataclasses.replace(live)):
        assert (type(twin), twin) == (AgentProfile, given)


def test_the_pool_can_be_changed_through_the_context():
    pipeline = pipeline_of(ladder(2))
    pool = pipeline.context.agent_pool
    pool["star"] = AgentProfile("star", "model", 2400)
    del pool["a0"]
    assert tuple(pool) == pipeline.selector.agents == ("a1", "star")
    assert names(pipeline.select(task())) == ["star", "a1"]


@both_paths
def test_a_reassigned_pool_is_the_one_drawn_from(scorer):
    pipeline = pipeline_of(None, scorer)
    whole, guest = pipeline.context.agent_pool, AgentProfile("guest", "model", 1550)
    pipeline.context.agent_pool = {"a5": whole["a5"], "guest": guest}
    team = pipeline.select(task(max_agents=5))
    assert names(team) == ["a5", "guest"]
    pipeline.record(team, {"a5": 0, "guest": 1})
    assert [agent.elo_rating for agent in pipeline.select(task()).agents] == [1566, 1534]
    guest.availability = 0
    assert names(pipeline.select(task(1))) == ["a5"]
    pipeline.context.agent_pool = whole
    assert names(pipeline.select(task())) == ["a0", "a1"]


POOR_RECORD = {"agent_stats": {"a0": {"success_rate": 10}}}


@both_paths
@pytest.mark.parametrize(
    ("field", "method", "answer"),
    [
        ("elo_system", "get_rating", SimpleNamespace(elo=1800, domain_elos={"security": 900})),
        ("persona_manager", "get_persona", SimpleNamespace(expertise={"security": 0}, traits=[])),
        (
            "probe_filter",
            "get_agent_profile",
            SimpleNamespace(total_probes=1, probe_score=1, has_critical_issues=lambda: True),
        ),
        (
            "calibration_tracker",
            "get_calibration_summary",
            SimpleNamespace(total_predictions=5, ece=1, is_overconfident=False),
        ),
    ],
)
def test_a_users_own_system_is_asked_at_every_selection(scorer, field, method, answer):
    pipeline, known = pipeline_of(None, scorer), {}
    before = scores(pipeline.select(task(6)))
    setattr(pipeline.context, field, SimpleNamespace(**{method: known.__getitem__}))
    assert scores(pipeline.select(task(6))) == before
    known["a0"] = answer
    assert names(pipeline.select(task())) == ["a1", "a2"]
    setattr(pipeline.context, field, None)
    assert scores(pipeline.select(task(6))) == before


@both_paths
@pytest.mark.parametrize(
    "change",
    [
        lambda context: setattr(context, "performance_insights", POOR_RECORD),
        lambda context: context.performance_insights.update(POOR_RECORD),
        lambda context: context.performance_insights["agent_stats"].update(POOR_RECORD["agent_stats"]),
        lambda context: context.performance_insights["agent_stats"]["a0"].update(success_rate=10),
        lambda context: setattr(
            context, "performance_monitor", SimpleNamespace(get_performance_insights=lambda: POOR_RECORD)
        ),
    ],
)
def test_a_users_own_insights_count(scorer, change):
    pipeline = pipeline_of(None, scorer)
    pipeline.selector.observe("a0", "api", True)
    change(pipeline.context)
    assert names(pipeline.select(task())) == ["a1", "a2"]


def test_a_users_elo_system_hears_of_each_team_once():
    matches = []
    system = SimpleNamespace(get_rating=lambda name: None, record_match=lambda *match: matches.append(match))
    pipeline = pipeline_of(context=SelectionContext(elo_system=system))
    team = pipeline.select(task())
    for _ in range(2):
        pipeline.record(team, {"a0": 1, "a1": 0})
    assert matches == [(team.team_id, ["a0", "a1"], {"a0": 1, "a1": 0}, "security")]


def test_a_system_that_fails_is_named():
    pipeline = pipeline_of(
        context=SelectionContext(elo_system=SimpleNamespace(get_rating=lambda name: 1 / 0))
    )
    with pytest.raises(PluginError, match="elo_system failed on 'a0'"):
        pipeline.select(task())


def test_a_new_context_is_filled_in():
    pipeline = pipeline_of()
    pipeline.context = SelectionContext(bench=["a0"])
    assert list(pipeline.context.agent_pool) == names(ladder())
    assert names(pipeline.select(task())) == ["a1", "a2"]


def test_a_bad_profile_adds_nobody():
    selector = Selector([])
    with pytest.raises(InvalidValue, match=r"the profile of 'b' is wrong.*availability"):
        selector.add_agents([AgentProfile("a", "model"), AgentProfile("b", "model", availability=2)])
    assert selector.agents == ()
