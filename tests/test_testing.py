import pytest

from draftpick.testing import check_role_assigner, check_scorer, check_team_selector


@pytest.mark.parametrize(
    ("check", "name"),
    [
        *((check_scorer, name) for name in ("elo-weighted", "uct")),
        *((check_team_selector, name) for name in ("diverse", "greedy", "random")),
        *((check_role_assigner, name) for name in ("domain-based", "simple")),
    ],
)
def test_the_built_in_plugins_conform(check, name):
    check(name)


class AssumesExpertise:
    def score_agent(self, agent, requirements, context):
        return agent.expertise[requirements.primary_domain]


class Disagrees:
    def score_agent(self, agent, requirements, context):
        return agent.success_rate

    def score_table(self, agents, requirements, context):
        return agents["probe_score"]


class Meddles:
    def score_agent(self, agent, requirements, context):
        requirements.required_traits.append("mine")
        return 1


class DropsZeros:
    def select_team(self, scored_agents, requirements, context):
        return [agent for agent, score in scored_agents if score > 0][: requirements.max_agents]


class NeedsTwo:
    def assign_roles(self, team, requirements, context, phase=None):
        return {agent.name: "critic" for agent in team} | {team[1].name: "second"}


@pytest.mark.parametrize(
    ("check", "plugin", "message"),
    [
        (check_scorer, AssumesExpertise, "'AssumesExpertise' failed: KeyError.*sample task 'plain'"),
        (check_scorer, Disagrees(), "score_table gives 'blank' 1.0, but score_agent gives 0.8"),
        (check_scorer, Meddles, "changed the task's requirements"),
        (check_scorer, DropsZeros, "lacks the method score_agent"),
        (check_team_selector, DropsZeros, "gave a team of 0"),
        (check_role_assigner, NeedsTwo, "IndexError"),
    ],
)
def test_common_faults_are_caught(check, plugin, message):
    with pytest.raises(AssertionError, match=message):
        check(plugin)
