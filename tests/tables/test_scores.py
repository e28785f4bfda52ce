"""What `score` and `top_k` compute."""

import math

import pyarrow as pa
import pytest

import draftpick
from draftpick import Config, TaskType
from draftpick._core.tables import BLOCK
from tests.tables.twins import NOW, agree, random_outcomes, random_statistics, replaced


def uct(rate, visits, total):
    return pytest.approx(rate + 1.414 * math.sqrt(math.log(total) / visits), abs=1e-12)


def test_the_known_answer(api, instruction_set):
    scores = api.score({"attempts": [4, 96], "successes": [2, 50]})
    assert scores.type == pa.float64()
    assert round(scores[0].as_py(), 5) == 2.01720


def test_an_idle_agents_bonus_grows_as_others_work(api):
    idle = [api.score({"attempts": [4, others], "successes": [2, 0]})[0].as_py() for others in (10, 1000)]
    assert idle == [uct(0.5, 4, 14), uct(0.5, 4, 1004)]


def test_each_task_type_has_its_own_total(api):
    stats = {"task_type": ["a", "b", "a"], "attempts": [4, 10, 6], "successes": [2, 1, 6]}
    assert api.score(stats).to_pylist() == [uct(0.5, 4, 10), uct(0.1, 10, 10), uct(1, 6, 10)]


def test_open_picks_count_as_tries_and_visits(api):
    stats = {"attempts": [2, 2, 2, 0], "successes": [2, 2, 2, 0], "in_flight": [0, 1, 0, 3]}
    scores = api.score(stats | {"unanswered": [0, 0, 2, 0]}).to_pylist()
    assert scores == [math.inf, uct(1, 3, 12), uct(0.5, 4, 12), uct(0.5, 3, 12)]


def test_a_discount_leaves_the_total_alone(api):
    stats = {"attempts": [20], "successes": [10], "decayed_attempts": [16.0], "decayed_successes": [9.0]}
    stats |= {"discounted_attempts": [12.0], "discounted_successes": [8.0]}
    assert api.score(stats).to_pylist() == [uct(0.25, 4, 16)]


def test_quality_comes_from_the_shortfall_or_else_the_mean(api):
    stats = {"attempts": [4] * 3, "successes": [4] * 3, "decayed_shortfall": [1.0, None, None]}
    scores = api.score(stats | {"average_quality_score": [0.5, 0.5, None]}, config=Config(quality_weight=0.5))
    assert scores.to_pylist() == [uct(0.875, 4, 12), uct(0.75, 4, 12), uct(1, 4, 12)]


@pytest.mark.parametrize(("counts", "usual"), [({}, 3.0), ({"duration_count": [3, 1, 0]}, 2.0)])
def test_an_unknown_mean_is_the_task_types(api, counts, usual):
    stats = {"attempts": [4] * 3, "successes": [4] * 3, "average_completion_time": [1.0, 5.0, None]}
    scores = api.score(stats | counts, config=Config(time_weight=0.1, cost_weight=7.0))
    assert scores.to_pylist() == [uct(1 - 0.1 * seconds, 4, 12) for seconds in (1, 5, usual)]


def test_plain_counts_give_the_same_bits_as_any_other_layout(instruction_set):
    stats = random_statistics(2000).select(["attempts", "successes"])
    as_floats = replaced(stats, attempts=stats["attempts"].cast(pa.float64()))
    assert draftpick.score(stats) == draftpick.score(as_floats)


def test_scores_of_aggregated_outcomes():
    stats = draftpick.aggregate(random_outcomes(3000, agents=200), now=NOW)
    config = Config(quality_weight=0.3, time_weight=0.001, cost_weight=0.1)
    assert len(agree("score", stats, config=config)) == len(stats)


def test_top_k_orders_task_types_and_then_scores(api):
    stats = {
        "score": ["old"] * 5,
        "task_type": ["b", "a", "b", "b", "a"],
        "attempts": [5] * 5,
        "successes": [1, 2, 5, 3, 4],
    }
    best = api.top_k(stats, 2)
    assert best.column_names == ["task_type", "attempts", "successes", "score"]
    assert best["successes"].to_pylist() == [4, 2, 5, 3]
    assert best["score"].to_pylist() == api.score(stats).take([4, 1, 2, 3]).to_pylist()
    assert len(api.top_k(stats, 10**30)) == 5
    assert api.top_k(stats, 0).schema == best.schema


def test_ties_go_to_fewer_tries_then_a_preferred_agent_then_the_earlier_row(api):
    config = Config(task_types=[TaskType("ops", preferred_agents=["favourite", "tried"])])
    agents = ["tried", "first", "second", "favourite"]
    stats = {
        "agent_name": agents * 2,
        "task_type": ["ops"] * 4 + ["other"] * 4,
        "attempts": [1, 0, 0, 0] * 2,
        "successes": [1, 0, 0, 0] * 2,
    }
    order = api.top_k(stats, 4, config=config)["agent_name"].to_pylist()
    assert order == ["favourite", "first", "second", "tried", "first", "second", "favourite", "tried"]


@pytest.mark.parametrize("held", [pa.string(), pa.large_string(), pa.string_view()])
@pytest.mark.parametrize(
    "names",
    [
        ["ab", "ab", "ab"],
        ["ab", "a", "bab"],
        ["a", "aa", "a"],
        ["ab", "ab", "ac"],
        ["x" * 20] * 2 + ["x" * 21],
    ],
    ids=" ".join,
)
def test_task_types_whose_bytes_repeat_are_told_apart(held, names):
    stats = pa.table({"task_type": pa.array(["skipped", *names], held), "attempts": [1, 5, 7, 9]})
    assert len(agree("score", replaced(stats, successes=[1] * 4)[1:])) == 3


@pytest.mark.slow
@pytest.mark.native
@pytest.mark.parametrize("minimum_attempts", [0, 3])
def test_a_table_sorted_by_task_type(minimum_attempts):
    stats = random_statistics(4 * BLOCK).sort_by("task_type")
    config = Config(minimum_attempts=minimum_attempts)
    for table in (stats, stats.select(["task_type", "attempts", "successes"])):
        assert len(agree("score", table, config=config)) == len(stats)
