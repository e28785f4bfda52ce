"""The first store that was kept of format 1. It has an event of every kind, so it seeds the fuzzer too."""

import math
import shutil
from pathlib import Path

import pytest

from draftpick import Selector
from draftpick.plugins import Pipeline, TaskRequirements
from draftpick.report.lift import experiment_results
from tests.store.helpers import DAY, START, Clock, rows


@pytest.fixture
def selector(folder):
    """On a store of format 1, with ann's day in its snapshot and bob's in its log."""
    folder.mkdir()
    shutil.copyfile(Path(__file__).with_name("first.sqlite"), folder / "store.sqlite")
    with Selector.open(folder, clock=Clock()) as selector:
        yield selector


def test_it_opens_and_goes_on(selector):
    assert selector.config.retention_days == 120
    assert selector.agents == ("ann", "zoë", "bob")
    assert selector.paused == {"ann": math.inf, "bob": math.inf}
    assert selector.imports == {"ann", "bob"}
    columns = "agent_name task_type attempts successes in_flight unanswered average_completion_time"
    assert [tuple(row[name] for name in columns.split()) for row in rows(selector)] == [
        ("ann", "design", 1, 1, 0, 0, None),
        ("ann", "docs", 1, 1, 0, 0, None),
        ("ann", "review", 130, 100, 0, 0, None),
        ("ann", "security", 1, 1, 0, 1, 2.0),
        ("ann", "testing", 1, 1, 0, 0, None),
        ("bob", "design", 1, 1, 0, 0, None),
        ("bob", "docs", 1, 1, 0, 0, None),
        ("bob", "review", 130, 100, 0, 0, None),
        ("bob", "testing", 1, 1, 0, 0, None),
        ("gone", "testing", 2, 0, 0, 0, None),
        ("zoë", "design", 2, 0, 0, 0, None),
        ("zoë", "security", 3, 3, 1, 0, 6.0),
    ]
    assert [selector.record(pick.id, True) for pick in selector.open_picks()] == [True, True]


def test_it_keeps_profiles_and_ratings(selector):
    selector.resume("ann")
    selector.resume("bob")
    team = Pipeline(selector).select(TaskRequirements("task", "Plan it", "design"), exclude="zoë")
    ratings = {agent.name: (agent.agent_type, round(agent.domain_ratings["design"])) for agent in team.agents}
    assert ratings == {"ann": ("claude", 1516), "bob": ("claude", 1515)}


def test_it_keeps_changes(selector):
    assert selector.changes == (("ann", START - DAY, ("review",), 1, 0), ("bob", START, ("review",), 1, 0))


def test_it_keeps_an_experiment(selector):
    [trial] = experiment_results(selector)
    assert (trial.name, sum(variant.successes for variant in trial.variants)) == ("trial", 2)
