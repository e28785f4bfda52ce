"""What a pipeline learns, on a store."""

import pytest

from draftpick import Selector
from draftpick.plugins import AgentProfile, Pipeline
from tests.plugins.helpers import ladder, play, ratings, task


def test_all_that_was_learned_is_there_after_a_restart(tmp_path):
    agents = [*ladder(5), AgentProfile("dud", "rare", traits=["bold"])]
    with Selector.open(tmp_path, agents) as selector:
        pipeline = Pipeline(selector)
        play(pipeline, task(max_agents=3, diversity_preference=1), {"dud"}, 3)
        for _ in range(5):
            pipeline.record(pipeline.select(task(1)), {"a0": 1}, confidence={"a0": 0.6})
        pipeline.record_probe("a1", False)
        learned = dict(pipeline.context.agent_pool)
    with Selector.open(tmp_path) as selector:
        context = Pipeline(selector).context
        assert (dict(context.agent_pool), context.bench) == (learned, ["dud"])
    assert (learned["a0"].calibration_score, learned["a1"].probe_score) == pytest.approx((0.6, 0))


@pytest.mark.parametrize("flush_interval", [None, 1000])
def test_two_selectors_add_up_their_teams_and_count_a_shared_one_once(tmp_path, flush_interval):
    with (
        Selector.open(tmp_path, ["a", "b"], flush_interval=flush_interval) as one,
        Selector.open(tmp_path, flush_interval=flush_interval) as other,
    ):
        pipelines = Pipeline(one), Pipeline(other)
        shared = pipelines[0].select(task()).team_id
        for pipeline in reversed(pipelines):
            pipeline.record(shared, {"a": 1, "b": 0})
        for selector in (one, other, one):
            selector.sync()
        assert ratings(pipelines[0]) == ratings(pipelines[1]) == {"a": 1516, "b": 1484}
        for pipeline in pipelines:
            pipeline.record(pipeline.select(task()), {"a": 1, "b": 0})
        for selector in (one, other, one):
            selector.sync()
        assert ratings(pipelines[0]) == ratings(pipelines[1])
        assert ratings(pipelines[0])["a"] > 1516 + 27
        assert one.stats()["attempts"].to_pylist() == [3, 3]
