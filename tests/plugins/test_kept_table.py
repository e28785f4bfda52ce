"""The table that `score_table` gets follows the profiles, whichever way it is brought up to date."""

from random import Random

import pytest

from draftpick.plugin_host.arrow import table_of
from tests.plugins.helpers import ladder, pipeline_of, task


class Watcher:
    def score_agent(self, agent, requirements, context):
        raise AssertionError

    def score_table(self, agents, requirements, context):
        self.table = agents
        self.expected = table_of(list(context.agent_pool.values()))
        return agents["overall_score"]


@pytest.mark.parametrize(("count", "edits"), [(6, 1), (150, 1), (30, 9)])
def test_the_table_is_as_if_made_afresh(count, edits):
    pipeline, random = pipeline_of(ladder(count), watcher := Watcher()), Random(0)
    changes = [
        lambda agent: agent.traits.append("bold"),
        lambda agent: agent.traits.clear(),
        lambda agent: agent.capabilities.add(random.choice("abc")),
        lambda agent: agent.expertise.update(api=random.random()),
        lambda agent: setattr(agent, "is_overconfident", not agent.is_overconfident),
    ]
    for _ in range(40):
        team = pipeline.select(task())
        assert watcher.table.equals(watcher.expected)
        pipeline.record(team, {name: random.random() for name in team.roles})
        for _ in range(random.randint(0, 2 * edits)):
            random.choice(changes)(pipeline.context.agent_pool[f"a{random.randrange(min(count, 20))}"])
