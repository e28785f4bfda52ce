"""A strategy that is written in Python gets all that the native ones have."""

import pyarrow as pa
import pytest

from draftpick import Config, Experiment, InvalidValue, NoAgentAvailable, PluginError, Selector
from draftpick.replay import replay
from draftpick.strategies import Choice, Handoff, register_strategy
from tests.seams.streaky import Streaky


def selector_with(choose, agents="abc", **options):
    register_strategy("mine", type("Mine", (), {"choose": staticmethod(choose)}))
    return Selector(agents and list(agents), strategy="mine", **options)


@pytest.fixture
def streaky():
    register_strategy("streaky", Streaky)
    selector = Selector(["a", "b", "c"], strategy="streaky")
    for agent, success in [("a", True), ("b", True), ("b", True), ("c", True), ("a", False)]:
        selector.observe(agent, "x", success)
    return selector


def test_it_chooses_and_learns(streaky):
    pick = streaky.select(task_type="x")
    assert (pick.agent, pick.score, pick.strategy) == ("b", 2, "streaky")
    assert pick.reason == "highest streaky score: 2.000"
    streaky.cancel(pick)
    assert streaky.record(streaky.select(task_type="x"), False)
    assert [pick.agent for pick in streaky.select_many(["x", "y"])] == ["c", "a"]


def test_it_ranks_explains_and_previews(streaky):
    assert streaky.rank(task_type="x", limit=2).select(["agent", "score", "attempts"]).to_pydict() == {
        "agent": ["b", "c"],
        "score": [2, 1],
        "attempts": [2, 1],
    }
    assert [row.agent for row in streaky.preview(task_type="x").ranking] == ["b", "c", "a"]
    assert streaky.open_picks() == []
    assert streaky.select(task_type="x", explain=True).ranking[0].score == 2


def test_it_sees_only_those_who_can_take_the_task(streaky):
    streaky.pause("b", 60)
    assert streaky.select(task_type="x").agent == "c"
    assert streaky.select(task_type="x", exclude="c").agent == "a"
    with pytest.raises(NoAgentAvailable, match="1 paused") as refusal:
        streaky.select(task_type="x", agents=["b"])
    assert refusal.value.retry_after == pytest.approx(60, abs=10)
    streaky.pause("a")
    streaky.pause("c")
    assert len(streaky.rank(task_type="x")) == 0


def test_it_learns_from_other_processes(tmp_path):
    register_strategy("streaky", Streaky)
    with Selector.open(tmp_path, ["a", "b"], strategy="streaky") as ours, Selector.open(tmp_path) as theirs:
        theirs.record(theirs.select(task_type="x", agents=["b"]), True)
        ours.sync()
        assert ours.select(task_type="x").agent == "b"


def test_it_takes_part_in_an_experiment_and_a_replay():
    register_strategy("streaky", Streaky)
    selector = Selector(["a", "b"], strategy=Experiment({"streaky": 1, "round-robin": 1}), seed=0)
    selector.observe("b", "x", True)
    picks = selector.select_many(["x"] * 20)
    assert {(pick.variant, pick.agent) for pick in picks if pick.strategy == "streaky"} == {("streaky", "b")}
    rows = [{"agent": agent, "task_type": "x", "success": agent == "b"} for agent in "ab"]
    config = Config(circuit_breaker=False)
    result = replay(pa.Table.from_pylist(rows), strategies=["streaky"], config=config, tasks=50, runs=1)
    assert result["streaky"].success_rate == 0  # It never explores, so it stays with the first agent.


@pytest.mark.parametrize("agents", ["abc", None])
def test_a_preview_draws_what_the_pick_will(agents):
    def choose(request, candidates):
        names = list(candidates)
        return Handoff("random") if candidates.draw() % 2 else [Choice(names[candidates.draw() % len(names)])]

    selector, strategies = selector_with(choose, agents, seed=1), set()
    for _ in range(20):
        preview, pick = selector.preview(task_type="x"), selector.select(task_type="x")
        assert (preview.agent, preview.strategy) == (pick.agent, pick.strategy)
        strategies.add(pick.strategy)
    assert strategies == {"random", "mine"}


def test_it_is_asked_again_if_its_choice_is_blocked_meanwhile():
    def choose(request, candidates):
        first = next(iter(candidates))
        selector.pause("a")
        return [Choice(first, reason="it came first")]

    selector = selector_with(choose)
    pick = selector.select(task_type="x")
    assert (pick.agent, pick.reason) == ("b", "it came first")


@pytest.mark.parametrize("explain", [False, True])
@pytest.mark.parametrize("agent", ["a", "b", "stranger"])
def test_it_cannot_get_past_a_pause_or_an_exclusion(agent, explain):
    selector = selector_with(lambda request, candidates: [Choice(agent)], config=Config(max_in_flight=1))
    selector.pause("a")
    with pytest.raises(PluginError, match=f"'mine' chose '{agent}', which is not among the candidates"):
        selector.select(task_type="x", exclude="b", explain=explain)
    assert selector.open_picks() == []


def test_it_may_choose_nobody():
    with pytest.raises(NoAgentAvailable, match="mine chose none"):
        selector_with(lambda request, candidates: []).select(task_type="x")


WRONG_SHAPES = ["a", ["a"], None, [("a", "high", "")], Choice("a"), Handoff("mine")]
WRONG_FIELDS = [[Choice(1)], [Choice("a", "high")], [Choice("a", float("nan"))], [Choice("a", reason=5)]]


@pytest.mark.parametrize("answer", WRONG_SHAPES + WRONG_FIELDS)
def test_a_malformed_answer_names_the_strategy(answer):
    with pytest.raises(PluginError, match="strategy 'mine'"):
        selector_with(lambda request, candidates: answer).select(task_type="x")


@pytest.mark.parametrize(
    ("name", "factory"), [("uct", Streaky), ("experiment", Streaky), ("", Streaky), ("s", 3)]
)
def test_a_bad_registration_is_refused(name, factory):
    with pytest.raises(InvalidValue, match="strategy"):
        register_strategy(name, factory)


def test_a_ranking_has_each_free_agent_once():
    selector = selector_with(lambda request, candidates: [Choice(name, len(candidates)) for name in "abcb"])
    selector.pause("a")
    assert selector.rank(task_type="x").select(["agent", "score"]).to_pydict() == {
        "agent": ["b", "c"],
        "score": [2, 2],
    }


class Forgetful(Streaky):
    async def learn(self, settled):
        pass


@pytest.mark.parametrize(("factory", "cause"), [(object, "no method choose"), (Forgetful, "plain learn")])
def test_one_that_could_never_work_is_refused_at_once(factory, cause):
    register_strategy("mine", factory)
    with pytest.raises(PluginError, match=cause):
        Selector(["a"], strategy="mine")


@pytest.mark.parametrize("keyword", ["agents", "exclude"])
def test_a_strategy_cannot_change_a_filter_that_comes_again(keyword):
    class Meddles:
        def choose(self, request, candidates):
            getattr(request, keyword).pop(0)
            return [Choice(agent) for agent in candidates]

    register_strategy("meddles", Meddles)
    pool = [f"a{number}" for number in range(40)]
    selector, half = Selector(pool, strategy="meddles"), tuple(pool[:20])
    picked = {selector.select(task_type="x", **{keyword: half}).agent for _ in range(4)}
    assert picked == {"a0" if keyword == "agents" else "a20"}


@pytest.mark.parametrize(("detection", "fallen"), [(None, ["a"]), (False, [])])
def test_a_handoff_to_adaptive_has_its_drift_detection(detection, fallen):
    config = Config(drift_detection=detection, circuit_breaker=False)
    selector = selector_with(lambda *_: Handoff("adaptive"), "a", config=config)
    for turn in range(130):
        selector.record(selector.select(task_type="x"), turn < 100)
    assert [change.agent for change in selector.changes] == fallen
