"""Candidates, strategies, pauses and capacity. Each test runs on both selectors."""

import pickle
from collections import Counter

import pytest

from draftpick import NoAgentAvailable, TaskType
from tests.selector.steps import feed, picked, ranking, stats


def test_without_agents_the_task_types_name_the_pool(make):
    selector = make()
    assert list(ranking(selector, "testing")) == ["test-engineer", "security-auditor", "software-implementer"]
    assert selector.agents == ()
    assert selector.select("Audit the auth flow").agent == "security-auditor"
    assert len(selector.agents) == 10


def test_an_empty_list_is_an_empty_pool(make):
    with pytest.raises(NoAgentAvailable, match="the pool is empty"):
        make([]).select("anything")


def test_the_built_in_lists_never_shut_out_a_users_agent(make):
    selector = make(["mine", "technical-writer", "architect"])
    assert list(ranking(selector, "security")) == ["architect", "mine", "technical-writer"]


def test_a_users_own_lists_are_strict_and_fall_back_to_general(make):
    types = [TaskType("x", capable_agents=["a"]), TaskType("general", capable_agents=["b"])]
    selector = make(["a", "b", "c"], task_types=types)
    assert set(picked(selector, 5)) == {"a"}
    assert set(picked(selector, 5, "unlisted")) == {"a", "b", "c"}
    assert set(picked(selector, 5, agents=["b", "c"])) == {"b", "c"}
    selector.remove_agent("a")
    pick = selector.select(task_type="x")
    assert pick.agent == "b"
    assert "those for 'general' serve" in pick.reason


def test_one_name_is_not_taken_for_its_letters(make):
    selector = make(["ab", "a", "b"])
    assert picked(selector, 2, exclude="ab") == ["a", "b"]
    assert picked(selector, 2, agents="ab") == ["ab", "ab"]


def test_round_robin_turns_for_each_task_type(make):
    selector = make(["a", "b", "c"], strategy="round-robin")
    assert picked(selector, 2) + picked(selector, 1, "y") == ["a", "b", "a"]
    selector.pause("c")
    selector.add_agent("d")
    assert picked(selector, 3) == ["d", "a", "b"]


def test_fixed_takes_the_first_preferred_and_is_what_disabled_means(make):
    selector = make(["mine", "architect", "security-auditor"], enabled=False)
    assert picked(selector, 2, "security") == ["security-auditor"] * 2
    assert picked(selector, 2) == ["mine"] * 2


def test_random_is_even_and_follows_the_seed(make):
    agents = list("abcd")
    counts = Counter(picked(make(agents, strategy="random"), 600, exclude=["d"]))
    assert set(counts) == set("abc")
    assert all(160 < count < 240 for count in counts.values())
    assert "".join(picked(make(agents, strategy="random", seed=7), 12)) == "dacdcbccbbda"


def test_with_everyone_paused_retry_after_is_the_first_return(make, clock):
    selector = make(["a", "b", "c"])
    feed(selector, "a", 3)
    selector.pause("a", 10)
    selector.pause("b", 30)
    selector.pause("c")
    with pytest.raises(NoAgentAvailable, match="3 paused") as refusal:
        selector.select(task_type="x")
    assert refusal.value.retry_after == pickle.loads(pickle.dumps(refusal.value)).retry_after == 10
    clock.advance(10)
    assert picked(selector, 1) == ["a"]
    assert stats(selector)["a"]["success_rate"] == 1
    selector.resume("c")
    assert list(selector.paused) == ["b"]


def test_a_removed_agent_keeps_its_history_and_its_late_outcome(make):
    selector = make(["a", "b"])
    pick = selector.select(task_type="x")
    selector.remove_agent("a")
    assert selector.record(pick, True)
    selector.ingest([{"agent": agent, "task_type": "x", "success": True} for agent in "ac"])
    assert selector.agents == ("b", "c")
    selector.add_agent("a")
    assert selector.agents == ("b", "c", "a")
    assert ranking(selector)["a"]["attempts"] == 2


def test_a_full_agent_is_passed_over_in_every_task_type(make, clock):
    selector = make(["a", "b"], max_in_flight={"a": 1, "*": 2})
    first = selector.select(task_type="x")
    assert picked(selector, 2, "y") == ["b", "b"]
    with pytest.raises(NoAgentAvailable, match=r"2 full \(max_in_flight\)") as refusal:
        selector.select(task_type="x")
    assert refusal.value.retry_after is None
    selector.record(first, True)
    assert picked(selector, 1, "y") == ["a"]
    clock.advance(3601)
    assert len(picked(selector, 3)) == 3
