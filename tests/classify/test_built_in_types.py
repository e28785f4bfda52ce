"""Task types that extend the built-in ones."""

import pickle

import pytest

from draftpick import Config, Selector, TaskType, reference

SECURITY, *OTHERS = Config().task_types
BILLING = TaskType("billing", capable_agents=["accountant", "product-manager"])
AGENTS = ["accountant", "architect", "helper"]


def security(keywords=SECURITY.keywords, capable_agents=SECURITY.capable_agents):
    return TaskType("security", keywords, SECURITY.preferred_agents, capable_agents)


@pytest.fixture(params=[Selector, reference.Selector])
def picked(request):
    def picked(task_types, task_type):
        config = pickle.loads(pickle.dumps(Config(task_types=task_types)))
        selector = request.param(AGENTS, config=config, strategy="round-robin")
        return sorted({selector.select(task_type=task_type).agent for _ in range(6)})

    return picked


def test_the_built_in_lists_shut_nobody_out_beside_a_type_of_your_own(picked):
    assert picked([SECURITY, *OTHERS, BILLING], "security") == AGENTS
    assert picked([SECURITY, *OTHERS, BILLING], "billing") == ["accountant"]
    assert picked([security(keywords=[*SECURITY.keywords, "hsm"])], "security") == AGENTS


def test_lists_that_you_write_bind(picked):
    assert picked([security(capable_agents=["helper"])], "security") == ["architect", "helper"]
    assert picked([security(keywords=["audit"])], "security") == ["architect"]


def test_the_built_in_names_make_way_unless_your_own_type_lists_them():
    selector = Selector(config=Config(task_types=[SECURITY, *OTHERS, BILLING]))
    selector.select(task_type="security")
    selector.add_agent("helper")
    assert sorted(selector.agents) == ["accountant", "helper", "product-manager"]
