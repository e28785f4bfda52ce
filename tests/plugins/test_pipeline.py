"""Selecting: who can be on a team, and what happens when a plugin or a request is wrong."""

import gc
import json
import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest

from draftpick import Config, InvalidValue, NoAgentAvailable, PluginError, Selector
from draftpick.limits import MAX_SELECTION_HISTORY
from draftpick.plugins import AgentProfile, DiverseTeamSelector, Pipeline, SelectionContext, register_scorer
from tests.clock import Clock
from tests.plugins.helpers import OneByOne, ladder, names, pipeline_of, task


def plugin(**methods):
    """One whose methods take only their first argument."""
    adapted = {name: lambda self, first, *_, method=method: method(first) for name, method in methods.items()}
    return type("Odd", (), adapted)


def test_a_team_describes_itself_and_holds_a_pick_for_each_member():
    pipeline = pipeline_of()
    team = pipeline.select(task(max_agents=3), variant="trial")
    assert team.roles == {"a0": "proposer", "a1": "critic", "a2": "synthesizer"}
    assert (team.task_id, team.expected_cost, team.diversity_score) == ("task", 3, 1 / 3)
    assert team.expected_quality == pytest.approx(sum(pick.score for pick in team.picks) / 3)
    assert (
        team.rationale
        == "a0, a1, a2: from 6 available for security, scored by elo-weighted, seated by diverse"
    )
    assert pipeline.selector.open_picks() == team.picks
    assert {(pick.task_type, pick.variant) for pick in team.picks} == {("security", "trial")}
    assert json.loads(json.dumps(team.to_dict()))["agents"] == names(team)


def test_the_default_pool_takes_its_expertise_from_the_task_types():
    team = Pipeline(Selector()).select(task())
    security = next(entry for entry in Config().task_types if entry.type == "security")
    assert team.roles[security.preferred_agents[0]] == "proposer"


@pytest.mark.parametrize("scorer", ["elo-weighted", "uct", OneByOne])
@pytest.mark.parametrize(
    "team_selector",
    ["diverse", "greedy", "random", plugin(select_team=lambda scored: [agent for agent, _ in scored])],
)
def test_benched_paused_excluded_full_and_unavailable_agents_are_never_seated(scorer, team_selector):
    agents = ladder(8)
    agents[0].availability = 0
    pipeline = pipeline_of(agents, scorer, team_selector, config=Config(max_in_flight=1))
    pipeline.context.bench.append("a1")
    pipeline.selector.pause("a2")
    pipeline.selector.select("busy", agents=["a3"])
    pipeline.selector.remove_agent("a4")
    assert sorted(names(pipeline.select(task(max_agents=8), exclude=["a5", "a stranger"]))) == ["a6", "a7"]


def test_too_small_a_pool_says_why_and_when_to_retry():
    pipeline = pipeline_of(ladder(5), clock=Clock())
    pipeline.context.bench = ["a0"]
    pipeline.selector.pause("a1", 30)
    pipeline.selector.pause("a2", 60)
    with pytest.raises(
        NoAgentAvailable, match="needs 3 agents, but the pool has 5, 1 excluded, 1 benched, 2 paused"
    ) as caught:
        pipeline.select(task(3), exclude="a3")
    assert caught.value.retry_after == 60
    with pytest.raises(NoAgentAvailable, match="the pool has 0") as caught:
        pipeline_of([]).select(task())
    assert caught.value.retry_after is None


def test_a_member_that_is_paused_while_the_plugins_run_is_replaced():
    def pausing(team):
        pipeline.selector.pause("a0")
        return {agent.name: "peer" for agent in team}

    pipeline = pipeline_of(None, None, None, plugin(assign_roles=pausing))
    assert names(pipeline.select(task())) == ["a1", "a2"]
    assert len(pipeline.selector.open_picks()) == 2


def test_team_selectors_get_agents_ranked_on_raw_scores_and_then_clamped():
    offered = []
    raw = {"a0": -1, "a1": 2, "a2": math.inf, "a3": np.float32(0.5), "a4": -math.inf}
    spy = plugin(select_team=lambda scored: offered.extend(scored) or [scored[0][0]])
    pipeline_of(ladder(5), plugin(score_agent=lambda agent: raw[agent.name]), spy).select(task(1))
    assert [(agent.name, score) for agent, score in offered] == [
        ("a2", 1),
        ("a1", 1),
        ("a3", 0.5),
        ("a0", 0),
        ("a4", 0),
    ]


@pytest.mark.parametrize(
    "convert", [lambda column: column, pa.ChunkedArray.to_numpy, pa.ChunkedArray.to_pylist]
)
def test_score_table_is_preferred_and_sees_every_change(convert):
    scorer = plugin(score_agent=lambda _: 1 / 0, score_table=lambda agents: convert(agents["elo_rating"]))
    pipeline = pipeline_of([AgentProfile(f"a{n}", "model") for n in range(100)], scorer)
    pipeline.record(pipeline.select(task()), {"a0": 0, "a1": 1})
    pipeline.context.agent_pool["a70"].elo_rating = 1510
    assert names(pipeline.select(task(3))) == ["a1", "a70", "a2"]
    pipeline.selector.remove_agent("a1")
    pipeline.selector.add_agent(AgentProfile("new", "model", 1505))
    assert names(pipeline.select(task(3))) == ["a70", "new", "a2"]


def table_scorer(answer):
    return {"scorer": plugin(score_agent=lambda _: 1, score_table=answer)}


@pytest.mark.parametrize(
    ("plugins", "message"),
    [
        ({"scorer": plugin(score_agent=lambda _: 1 / 0)}, "failed: ZeroDivisionError"),
        ({"scorer": plugin(score_agent=lambda _: math.nan)}, "gave NaN for 'a0'"),
        ({"scorer": plugin(score_agent=lambda _: None)}, "failed: TypeError.*NoneType"),
        ({"scorer": plugin(score_agent=lambda _: "0.5")}, "failed: TypeError.*str"),
        (table_scorer(lambda _: [1.0]), "1 scores for 6 agents"),
        (table_scorer(lambda _: pa.array([1, None, 1, 1, 1, 1])), "gave NaN for 'a1'"),
        (table_scorer(lambda _: ["1"] * 6), "flat array of numbers"),
        (table_scorer(lambda _: np.ones((6, 2))), "flat array of numbers"),
        ({"team_selector": plugin(select_team=lambda _: 1 / 0)}, "failed: ZeroDivisionError"),
        ({"team_selector": plugin(select_team=lambda _: None)}, "must give a list of profiles"),
        ({"team_selector": plugin(select_team=lambda scored: scored[:2])}, "must give profiles"),
        ({"team_selector": plugin(select_team=lambda _: ladder(1))}, "a team of 1, but the task needs 2"),
        ({"team_selector": plugin(select_team=lambda _: ladder(3))}, "a team of 3, but the task needs 2"),
        ({"team_selector": plugin(select_team=lambda _: ladder(1) * 2)}, "gave 'a0' twice"),
        ({"team_selector": plugin(select_team=lambda _: ladder(6)[-2:])}, "'a5', which was not among"),
        ({"team_selector": plugin(select_team=lambda _: ladder(8)[-2:])}, "'a6', which was not among"),
        ({"role_assigner": plugin(assign_roles=lambda _: 1 / 0)}, "failed: ZeroDivisionError"),
        ({"role_assigner": plugin(assign_roles=lambda _: ["x", "y"])}, "must give a dict"),
        ({"role_assigner": plugin(assign_roles=lambda _: {"a0": "x", "b": "y"})}, "'b', which is not on the"),
        ({"role_assigner": plugin(assign_roles=lambda _: {"a0": "x", "a1": 2})}, "2, which is not text"),
        (
            {"role_assigner": plugin(assign_roles=lambda _: dict.fromkeys(["a0", "a1", "z"], "x"))},
            "'z', which is not on",
        ),
    ],
)
def test_a_bad_plugin_is_named_and_leaves_nothing_in_flight(plugins, message):
    pipeline = pipeline_of(**plugins)
    (kind,) = plugins
    with pytest.raises(PluginError, match=f"{kind.replace('_', ' ')} 'Odd' .*{message}"):
        pipeline.select(task(), exclude=["a5"])
    assert pipeline.selector.open_picks() == pipeline.context.selection_history == []


@pytest.mark.parametrize(
    ("requirements", "message"),
    [
        (task(min_agents=3), r"min_agents \(3\) is over max_agents \(2\)"),
        (task(0), "min_agents"),
        (task(diversity_preference=math.nan), "diversity_preference"),
        (task(secondary_domains="api"), "secondary_domains"),
        (task(domain=""), "primary_domain"),
        (task(domain=" "), "task type's name is empty"),
        ("Review it", "requirements are wrong"),
        (vars(task()), "not a dict"),
    ],
)
def test_bad_requirements_are_refused(requirements, message):
    pipeline = pipeline_of()
    with pytest.raises(InvalidValue, match=message):
        pipeline.select(requirements)
    assert pipeline.selector.open_picks() == []


def test_the_history_is_bounded_and_gets_the_results():
    pipeline = pipeline_of()
    teams = [pipeline.select(task()) for _ in range(MAX_SELECTION_HISTORY + 1)]
    pipeline.record(teams[-2], {"a0": 1, "a1": 0})
    history = pipeline.context.selection_history
    assert [entry["team_id"] for entry in history] == [team.team_id for team in teams[1:]]
    assert [entry["results"] for entry in history[-2:]] == [{"a0": 1, "a1": 0}, None]


def test_threads_share_a_pipeline_while_the_pool_changes():
    pipeline = pipeline_of(ladder(10), OneByOne)

    def work(turn):
        pipeline.selector.add_agent(f"new{turn % 50}")
        team = pipeline.select(task(3))
        return pipeline.record(team, dict(zip(names(team), (1, 0.7, 0.5), strict=True)))

    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(work, range(200)))
    assert sum(pipeline.selector.stats()["attempts"].to_pylist()) == 600
    for name in pipeline.selector.agents * 30:  # A thin record shows no losses.
        pipeline.selector.observe(name, "other", True)
    ratings = [agent.elo_rating for agent in pipeline.context.agent_pool.values()]
    assert sum(ratings) == sum(agent.elo_rating for agent in ladder(10)) + 50 * 1500


def test_the_built_in_plugins_import_no_table_library():
    script = (
        "import sys, draftpick.plugins as p, draftpick\n"
        "for name in ('uct', None):\n"
        "    p.Pipeline(draftpick.Selector(), name).select(p.TaskRequirements('', '', 'x'))\n"
        "print({'numpy', 'pyarrow'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


class TestAsASelectorsStrategy:
    def test_a_scorer_picks_previews_and_ranks(self):
        selector = Selector(ladder(3), strategy="elo-weighted")
        preview = selector.preview("Fix the crash")
        assert selector.open_picks() == []
        pick = selector.select("Fix the crash", explain=True)
        assert (pick.agent, pick.score, pick.strategy) == ("a0", preview.score, "elo-weighted")
        assert pick.to_dict()["available_agents"] == ["a0", "a1", "a2"]
        assert selector.rank("Fix the crash")["in_flight"].to_pylist() == [1, 0, 0]
        selector.record(pick, False)
        assert selector.rank("Fix the crash", limit=2)["agent"].to_pylist() == ["a1", "a2"]
        assert [pick.agent for pick in selector.select_many(["testing"] * 2)] == ["a1", "a1"]

    def test_it_keeps_to_the_candidates(self):
        selector = Selector(ladder(4), strategy="elo-weighted")
        selector.pause("a1")
        assert selector.select("x", agents=["a1", "a2", "a3"], exclude=["a2"]).agent == "a3"
        with pytest.raises(NoAgentAvailable, match="1 paused"):
            selector.select("x", agents=["a1"])
        with pytest.raises(NoAgentAvailable, match="availability is 0"):
            Selector([AgentProfile("off", "model", availability=0)], strategy="elo-weighted").select("x")

    def test_it_is_built_once_and_is_told_the_task(self):
        built, tasks = [], set()

        @register_scorer("spy")
        class Spy:
            def __init__(self):
                built.append(self)

            def score_agent(self, agent, requirements, context):
                tasks.add((requirements.description, requirements.primary_domain))
                return len(agent.name)

        selector = Selector(strategy="spy")
        expected = selector.preview("Add tests").agent
        assert selector.agents == ()
        assert selector.select("Add tests").agent == expected
        assert (len(built), tasks) == (1, {("Add tests", "testing")})

    def test_an_unknown_name_suggests_a_scorer_too(self):
        with pytest.raises(InvalidValue, match="no strategy 'elo-weigted'; did you mean 'elo-weighted'"):
            Selector(strategy="elo-weigted")


@pytest.mark.parametrize("was_on", [True, False])
def test_loading_a_large_pool_leaves_the_collector_as_it_was(was_on):
    pipeline = pipeline_of([f"a{n}" for n in range(2000)], plugin(score_agent=lambda _: gc.isenabled()))
    (gc.enable if was_on else gc.disable)()
    try:
        assert (pipeline.select(task()).expected_quality, gc.isenabled()) == (was_on, was_on)
    finally:
        gc.enable()


def test_no_python_code_finds_the_collector_off_while_a_large_pool_loads():
    """Another thread that turned it off then would have it turned on again."""
    pipeline, seen = pipeline_of([f"a{n}" for n in range(3000)], OneByOne), set()
    other = Pipeline(pipeline.selector)
    other.record(other.select(task()), {"a0": 1, "a1": 0}, confidence={"a0": 0.5})
    other.record_probe("a0", True)
    sys.setprofile(lambda *_: seen.add(gc.isenabled()))
    try:
        pipeline.select(task())
    finally:
        sys.setprofile(None)
    assert seen == {True}


def test_a_plugins_threads_can_read_the_pool_after_a_selection_of_its_own():
    def nesting(team):
        if len(team) > 1:
            pipeline.select(task(1))
            return {"a0": helpers.submit(lambda: pipeline.context.agent_pool["a0"].agent_type).result(5)}
        return {}

    pipeline = pipeline_of(None, None, None, plugin(assign_roles=nesting))
    with ThreadPoolExecutor(1) as helpers:
        assert pipeline.select(task()).roles["a0"] == "model"


def test_a_new_profile_replaces_one_that_was_given_a_bad_value():
    pipeline = pipeline_of()
    pipeline.context.agent_pool["a0"].cost_factor = -1
    pipeline.selector.add_agent(AgentProfile("a0", "model", elo_rating=2000, cost_factor=0.5))
    assert pipeline.select(task(1)).expected_cost == 0.5


def test_a_built_in_team_selector_refuses_nan_and_so_seats_nobody_twice():
    scored = list(zip(ladder(3), [1, math.nan, math.nan], strict=True))
    with pytest.raises(InvalidValue, match="the score of 'a1' is NaN"):
        DiverseTeamSelector().select_team(scored, task(3), SelectionContext())


def test_a_scorer_may_record_a_team_after_the_pool_has_grown():
    def growing(agent):
        pipeline.selector.add_agents([f"new{number}" for number in range(500)])
        pipeline.record(earlier, {"a0": 1, "a1": 0})
        return agent.elo_rating

    pipeline = pipeline_of(None, plugin(score_agent=growing))
    earlier = Pipeline(pipeline.selector).select(task())
    assert names(pipeline.select(task(1))) == ["a0"]
    assert len(pipeline.context.agent_pool) == 506
