"""Recording: outcomes, ratings, calibration, probes and the bench."""

import math
import pickle
from dataclasses import replace

import pytest

from draftpick import Config, InvalidPick, InvalidValue, Selector, UnknownAgent
from draftpick.plugins import AgentProfile, Pipeline
from tests.clock import Clock
from tests.plugins.helpers import OneByOne, ladder, names, pipeline_of, play, ratings, scores, task


def test_a_result_is_the_quality_and_a_success_from_a_half_up():
    pipeline = pipeline_of()
    team = pipeline.select(task(3))
    assert pipeline.record(team, {"a0": 0.5, "a1": 0.49, "a2": None}, duration={"a0": 7}, cost={"a1": 2})
    columns = [
        "agent_name",
        "task_type",
        "successes",
        "average_quality_score",
        "average_completion_time",
        "average_cost",
    ]
    assert [tuple(row.values()) for row in pipeline.selector.stats().select(columns).to_pylist()] == [
        ("a0", "security", 1, 0.5, 7, None),
        ("a1", "security", 0, 0.49, None, 2),
    ]
    assert pipeline.selector.open_picks() == []


def test_a_member_that_errs_keeps_its_ratings_and_goes_out_by_the_breaker():
    pipeline = pipeline_of([AgentProfile(name, "model") for name in "abc"])
    for _ in range(3):
        team = pipeline.select(task(3))
        with pytest.raises(InvalidValue, match=r"result of 'c'.*did you mean 'timeout'"):
            pipeline.record(team, {"a": 0.9, "b": 0.2, "c": "time out"})
        assert pipeline.record(team, {"a": 0.9, "b": 0.6, "c": "timeout"}, confidence={"c": 0.99})
    erring = pipeline.context.agent_pool["c"]
    assert (erring.elo_rating, erring.domain_ratings, pipeline.context.bench) == (1500, {}, [])
    assert ratings(pipeline)["a"] > 1500 > ratings(pipeline)["b"]
    assert pipeline.selector.health()["state"].to_pylist() == ["healthy", "healthy", "down"]
    assert sorted(names(pipeline.select(task(2)))) == ["a", "b"]


def test_a_member_that_refuses_what_the_others_serve_is_benched():
    pipeline = pipeline_of(
        [AgentProfile("c", "model", 2000), *(AgentProfile(name, "model") for name in "ab")]
    )
    seats = 0
    for _ in range(60):
        team = pipeline.select(task(2))
        seats += "c" in names(team)
        pipeline.record(team, {name: "bad_request" if name == "c" else 0.9 for name in names(team)})
    assert 3 <= seats <= 6


def test_ratings_move_by_relative_results_overall_and_in_the_domain():
    pipeline = pipeline_of([AgentProfile("high", "model", 1900), AgentProfile("low", "model")])
    team = pipeline.select(task())
    pipeline.record(team, {"high": 0.8, "low": 0.9})
    assert ratings(pipeline) == pytest.approx({"high": 1900 - 32 * 10 / 11, "low": 1500 + 32 * 10 / 11})
    assert [agent.domain_ratings for agent in team.agents] == [{"security": 1484}, {"security": 1516}]
    assert pipeline.context.elo_system.get_rating("low").domain_elos == {"security": 1516}


def test_equal_results_of_equals_move_nothing():
    pipeline = pipeline_of(["a", "b", "c"])
    pipeline.record(pipeline.select(task(3)), {"a": 1, "b": 0.2, "c": 0.2})
    assert ratings(pipeline) == {"a": 1516, "b": 1492, "c": 1492}


def test_a_team_counts_once_however_it_is_given():
    pipeline = pipeline_of(["a", "b"])
    team = pipeline.select(task())
    forms = [team.team_id, team, pickle.loads(pickle.dumps(team))]
    assert [pipeline.record(form, {"a": 1, "b": 0}) for form in forms] == [True, False, False]
    assert not pipeline.cancel(team)
    assert ratings(pipeline) == {"a": 1516, "b": 1484}
    assert pipeline.selector.stats()["attempts"].to_pylist() == [1, 1]


def test_a_cancelled_team_teaches_nothing():
    pipeline = pipeline_of(["a", "b"])
    team = pipeline.select(task())
    assert pipeline.cancel(team)
    assert not pipeline.record(team, {"a": 1, "b": 0})
    assert (ratings(pipeline), pipeline.selector.stats().num_rows) == ({"a": 1500, "b": 1500}, 0)


def test_a_member_that_was_settled_alone_or_has_left_does_not_hold_up_the_rest():
    pipeline = pipeline_of(["a", "b", "c"])
    team = pipeline.select(task(3))
    pipeline.selector.record(team.picks[0], True)
    pipeline.selector.remove_agent("c")
    assert pipeline.record(team, {"a": 1, "b": 0.5, "c": 0})
    assert pipeline.selector.stats()["attempts"].to_pylist() == [1, 1, 1]
    pipeline.selector.add_agent("c")
    assert ratings(pipeline) == {"a": 1516, "b": 1500, "c": 1484}


@pytest.mark.parametrize(
    ("results", "options", "message"),
    [
        ({"a0": 1, "a1": 1.5}, {}, "the result of 'a1' must be a number from 0 to 1"),
        ({"a0": 1, "a1": math.nan}, {}, "the result of 'a1'"),
        ({"a0": 1, "a1": "good"}, {}, "the result of 'a1'"),
        ({"a0": 1}, {}, "no result for 'a1'"),
        ({"a0": 1, "a1": 1, "a5": 1}, {}, "'a5', which is not on the team"),
        ([1, 1], {}, "in a dict by name"),
        ({"a0": 1, "a1": 0}, {"confidence": {"a1": 80}}, "the confidence of 'a1'"),
        ({"a0": 1, "a1": 0}, {"duration": {"a1": -1}}, "the duration of 'a1'"),
    ],
)
def test_a_bad_result_changes_nothing(results, options, message):
    pipeline = pipeline_of()
    team = pipeline.select(task())
    with pytest.raises(InvalidValue, match=message):
        pipeline.record(team, results, **options)
    assert pipeline.selector.open_picks() == team.picks
    assert list(pipeline.context.agent_pool.values()) == ladder()


def test_a_foreign_or_damaged_team_is_refused():
    pipeline, results = pipeline_of(), {"a0": 1, "a1": 1}
    team = pipeline.select(task())
    with pytest.raises(InvalidPick, match="another selector"):
        pipeline_of().record(team, results)
    for wrong in (team.team_id[:-3], team.picks[0].id, "", "té"):
        with pytest.raises(InvalidPick, match="not a team's id"):
            pipeline.record(wrong, results)


def test_stated_confidence_feeds_calibration():
    pipeline = pipeline_of(["boaster", "honest"])
    for turn in range(10):
        results = {"boaster": turn % 2, "honest": turn % 2}
        pipeline.record(pipeline.select(task()), results, confidence={"boaster": 1, "honest": 0.5})
    boaster, honest = pipeline.context.agent_pool.values()
    assert (boaster.brier_score, boaster.calibration_score, boaster.is_overconfident) == (0.5, 0.5, True)
    assert (honest.brier_score, honest.calibration_score, honest.is_overconfident) == (0.25, 1, False)
    assert pipeline.context.calibration_tracker.get_calibration_summary("boaster").total_predictions == 10
    assert names(pipeline.select(task(1))) == ["honest"]


def test_probes_count_until_they_start_over():
    pipeline = pipeline_of()
    agent = pipeline.context.agent_pool["a0"]
    pipeline.record_probe("a0", True, critical=True)
    assert not agent.has_critical_probes
    pipeline.record_probe("a0", False, critical=True)
    assert (agent.probe_score, agent.has_critical_probes) == (0.5, True)
    assert names(pipeline.select(task(1))) == ["a1"]
    pipeline.record_probe("a0", True, start_over=True)
    assert names(pipeline.select(task(1))) == ["a0"]
    with pytest.raises(UnknownAgent):
        pipeline.record_probe("nobody", True)


def test_giving_a_profile_again_keeps_what_was_learned_unless_it_sets_the_rating():
    given = AgentProfile("a", "model", 1500)
    pipeline = pipeline_of([given, "b"])
    pipeline.record(pipeline.select(task()), {"a": 1, "b": 0})
    pipeline.selector.add_agents([replace(given, traits=["bold"]), "a"])
    live = pipeline.context.agent_pool["a"]
    assert (live.elo_rating, live.traits) == (1516, ["bold"])
    pipeline.selector.add_agent(live)
    assert pipeline.context.elo_system.get_rating("a") == (1516, {"security": 1516})
    pipeline.selector.add_agent(replace(given, elo_rating=1000))
    assert ratings(pipeline)["a"] == 1000


class TestThinRecord:
    def test_one_early_failure_does_not_cost_the_seat_for_good(self):
        pipeline = pipeline_of(ladder(4))
        play(pipeline, task(), {"a0"}, 1)
        teams = play(pipeline, task(), (), 400)
        assert "a0" not in teams[0]
        assert "a0" in teams[9]  # The pool has 20 outcomes by now.
        assert all("a0" in team for team in teams[40:])
        assert pipeline.context.performance_insights["agent_stats"]["a0"]["failure_rate"] > 0

    def test_the_same_holds_for_a_selectors_strategy(self):
        selector, picked = Selector(ladder(3), strategy="elo-weighted"), []
        for turn in range(200):
            pick = selector.select(task_type="security")
            selector.record(pick, turn > 0)
            picked.append(pick.agent)
        assert picked[:21] == ["a0", *["a1"] * 19, "a0"]
        assert set(picked[80:]) == {"a0"}

    def test_an_agent_that_always_fails_is_retried_ever_more_rarely(self):
        teams = play(pipeline_of(ladder(4)), task(), {"a0"}, 700)
        assert [turn for turn, team in enumerate(teams) if "a0" in team] == [0, 10, 40, 160, 640]

    @pytest.mark.parametrize("quality_priority", [0, 1])
    def test_it_scores_as_if_untried_in_any_pipeline_on_the_selector(self, quality_priority):
        pipeline, everyone = pipeline_of(ladder(3)), task(3, quality_priority=quality_priority)
        untried = scores(pipeline_of(ladder(3)).select(everyone))["a0"]
        play(pipeline, task(), {"a0"}, 1)
        assert scores(pipeline.select(everyone))["a0"] < untried
        play(pipeline, task(), (), 9)
        for each in (pipeline, Pipeline(pipeline.selector), Pipeline(pipeline.selector, OneByOne)):
            assert scores(each.select(everyone))["a0"] == pytest.approx(untried)


class TestBench:
    @pytest.fixture
    def clock(self):
        return Clock()

    @pytest.fixture
    def pipeline(self, clock):
        return pipeline_of([*ladder(5), AgentProfile("dud", "rare")], clock=clock)

    variety = task(max_agents=3, diversity_preference=1)

    def test_an_agent_that_always_fails_sits_out_ever_longer(self, pipeline):
        teams = play(pipeline, self.variety, {"dud"}, 150)
        assert [turn for turn, team in enumerate(teams) if "dud" in team] == [0, 1, 2, 23, 64, 145]
        assert pipeline.context.bench == ["dud"]

    def test_time_ends_a_spell_too_and_one_success_clears_the_record(self, pipeline, clock):
        pipeline.context.bench.append("a4")
        play(pipeline, self.variety, {"dud"}, 3)
        assert pipeline.context.bench == ["a4", "dud"]
        clock.now += 900
        assert "dud" in play(pipeline, self.variety, (), 1)[0]
        assert all("dud" in team for team in play(pipeline, self.variety, {"dud"}, 2))
        assert pipeline.context.bench == ["a4"]

    def test_an_agent_that_mostly_succeeds_is_allowed_a_longer_bad_run(self, pipeline):
        play(pipeline, self.variety, (), 20)
        assert sum("dud" in team for team in play(pipeline, self.variety, {"dud"}, 10)) == 6

    def test_nobody_is_benched_without_better_agents_to_spare(self, pipeline):
        assert all(len(team) == 6 for team in play(pipeline, task(max_agents=6), {"dud"}, 10))
        assert all(len(team) == 3 for team in play(pipeline, self.variety, pipeline.selector.agents, 30))

    def test_a_spell_ends_when_no_team_can_be_had_without_the_agent(self, pipeline):
        play(pipeline, self.variety, {"dud"}, 3)
        assert names(pipeline.select(task(), exclude=["a0", "a1", "a2", "a3"])) == ["a4", "dud"]
        assert pipeline.context.bench == []

    @pytest.mark.parametrize("own", ["a4", ("a4",), [AgentProfile("a4", "model")]])
    def test_a_spell_keeps_the_users_own_names_in_any_form(self, pipeline, own):
        pipeline.context.bench = own
        play(pipeline, self.variety, {"dud"}, 4)
        assert pipeline.context.bench == ["a4", "dud"]

    def test_a_user_can_end_a_spell(self, pipeline):
        play(pipeline, self.variety, {"dud"}, 3)
        pipeline.context.bench.remove("dud")
        assert "dud" in play(pipeline, self.variety, {"dud"}, 1)[0]
        assert pipeline.context.bench == ["dud"]


def test_a_change_that_team_results_show_is_announced():
    changes = []
    selector = Selector(
        ladder(2), config=Config(drift_detection=True, circuit_breaker=False), on_drift=changes.append
    )
    pipeline = Pipeline(selector)
    play(pipeline, task(), set(), 100)
    play(pipeline, task(), {"a0"}, 30)
    assert {(change.agent, change.fell) for change in changes} == {("a0", True)}
