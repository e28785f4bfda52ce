"""Recording, batches and bad input. Each test runs on both selectors."""

import json
import math
import random
import sys
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from draftpick import (
    AgentProfile,
    Config,
    InvalidPick,
    InvalidValue,
    NoAgentAvailable,
    Selector,
    UnknownAgent,
)
from tests.clock import DAY, NOON
from tests.selector.steps import stats


def test_a_pick_counts_once(make):
    selector = make(["a"])
    pick, cancelled = selector.select(task_type="x"), selector.select(task_type="x")
    assert selector.record(pick.id, True, duration=41, quality=0.9, cost=0.03) is True
    assert selector.record(pick, False) is False
    assert selector.cancel(cancelled) is True
    assert selector.record(cancelled, True) is False
    row = stats(selector)["a"]
    assert (row["attempts"], row["successes"], row["in_flight"]) == (1, 1, 0)
    assert (row["average_completion_time"], row["average_quality_score"], row["average_cost"]) == (
        41,
        0.9,
        0.03,
    )
    assert row["last_updated"] == datetime.fromtimestamp(NOON, UTC)


def test_a_pick_is_the_schemas_selection_result(make):
    pick = make(["a", "b"]).select("Write tests", explain=True)
    result = json.loads(json.dumps(pick.to_dict(), allow_nan=False))
    assert result["task"] == {"description": "Write tests", "classified_type": "testing"}
    assert (result["id"], result["selected_agent"], result["forced"]) == (pick.id, "a", True)
    assert result["uct_score"] == result["all_scores"][1]["score"] == sys.float_info.max
    assert result["available_agents"] == ["a", "b"]
    assert result["timestamp"] == "2024-10-04T12:00:00+00:00"


def test_an_explanation_keeps_the_best_fifty(make):
    selector = make([f"agent-{i}" for i in range(200)])
    selector.select(task_type="x")
    assert [row.agent for row in selector.select(task_type="x", explain=True).ranking] == [
        f"agent-{i}" for i in range(1, 51)
    ]


@pytest.mark.parametrize("strategy", ["uct", "round-robin", "random"])
def test_a_batch_gives_what_the_loop_does(make, strategy):
    batched, looped = (make(list("abcde"), strategy=strategy) for _ in range(2))
    task_types = ["x"] * 30 + ["y", "x"] * 10
    for step in (2, 3, 5):
        outcomes = [i % step == 0 for i in range(len(task_types))]
        picks, singles = batched.select_many(task_types), [looped.select(task_type=t) for t in task_types]
        assert [(p.agent, p.score) for p in picks] == [(p.agent, p.score) for p in singles]
        assert batched.record_many(picks, outcomes) == list(map(looped.record, singles, outcomes))
    assert batched.stats() == looped.stats()


@pytest.mark.slow
@pytest.mark.native
@pytest.mark.parametrize("size", [1, 2, 7, 300])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"exploration_constant": 0},
        {"minimum_attempts": 0},
        {"max_in_flight": {"0": 3, "1": 40}},
        {"cost_weight": 1},
    ],
    ids=str,
)
def test_a_long_run_of_one_type_gives_what_the_loop_does(clock, size, settings):
    names, chance = [str(number) for number in range(size + 2)], random.Random(size)
    batched, looped = (
        Selector(names, strategy="uct", config=Config(**settings), clock=clock) for _ in range(2)
    )
    for count in (5000, 3, 900, 50):
        picks, singles = (
            batched.select_many(["x"] * count),
            [looped.select(task_type="x") for _ in range(count)],
        )
        assert [pick.to_dict() | {"id": 0} for pick in picks] == [p.to_dict() | {"id": 0} for p in singles]
        answered = count - 2
        outcomes = [
            {"success": chance.random() < 0.6, "cost": chance.choice([None, 0.1, 0.5])} for _ in picks
        ]
        assert all(batched.record_many(picks[:answered], outcomes[:answered]))
        for pick, outcome in zip(singles[:answered], outcomes, strict=False):
            looped.record(pick, **outcome)
        clock.advance(days=1)
    assert batched.stats() == looped.stats()


COLUMNS = {"success": [True, False], "cost": [2.0, None], "other": [1, 2]}


@pytest.mark.parametrize(
    ("outcomes", "cost"),
    [
        (np.array([True, False]), None),
        ((1, 0), None),
        (pa.array([True, False]), None),
        (pl.Series([True, False]), None),
        ([{"success": True, "cost": 2}, np.False_], 2),
        *((kind(COLUMNS), 2) for kind in (dict, pa.table, pl.DataFrame, pd.DataFrame)),
    ],
)
def test_a_batch_takes_outcomes_as_people_hold_them(make, outcomes, cost):
    selector = make(["a"])
    assert selector.record_many(selector.select_many(np.array(["x", "x"])), outcomes) == [True, True]
    row = stats(selector)["a"]
    assert (row["attempts"], row["successes"], row["average_cost"]) == (2, 1, cost)


def test_a_batch_that_runs_out_of_agents_leaves_nothing_in_flight(make):
    selector = make(["a", "b"], max_in_flight=1)
    with pytest.raises(NoAgentAvailable):
        selector.select_many(["x"] * 3)
    assert stats(selector) == {}


def test_rows_past_retention_are_counted_and_warned_of(make):
    selector = make()
    rows = [
        {"agent": "a", "task_type": "x", "success": True, "timestamp": NOON - age * DAY} for age in (0, 91)
    ]
    with pytest.warns(UserWarning, match="1 outcome was left out"):
        assert selector.ingest(rows) == (1, 1)
    assert selector.agents == ("a",)


def test_record_many_reads_a_column_of_durations(make):
    selector = make(["a"])
    outcomes = pa.table({"success": [True], "duration": pa.array([1_500], pa.duration("ms"))})
    selector.record_many(selector.select_many(["x"]), outcomes)
    assert selector.stats()["average_completion_time"].to_pylist() == [1.5]


def test_one_profile_is_a_list_of_one(make):
    first = AgentProfile("a", "claude")
    assert make(first).agents == ("a",)
    assert make(pd.Series(["a", "b"], name="agent")).select(task_type="x", exclude=first).agent == "b"


ROW = {"agent": "new", "task_type": "x", "success": True}
REFUSALS = [
    (lambda s, p: s.record(p, "false"), "success must be True or False, not 'false'"),
    (lambda s, p: s.record(p, None), "success"),
    (lambda s, p: s.record(p, 0.7), "success"),
    (lambda s, p: s.record(p, True, duration=math.nan), "duration must be a number from 0"),
    (lambda s, p: s.record(p, True, duration=-1), "duration"),
    (lambda s, p: s.record(p, True, duration="3"), "duration must be a number"),
    (lambda s, p: s.record(p, True, duration=np.timedelta64(5, "ns")), "duration must be a number"),
    (lambda s, p: s.record(p, True, quality=np.True_), "quality must be a number"),
    (lambda s, p: s.observe("coder", "x", True, at=pd.NaT), "at must be a number"),
    (lambda s, p: s.ingest([ROW, ROW | {"agent": " "}]), "row 1: the name is empty"),
    (lambda s, p: s.record(p, True, cost=math.inf), "cost"),
    (lambda s, p: s.record(p, True, cost=10**400), "cost"),
    (lambda s, p: s.record(p, True, quality=1.01), "quality must be a number from 0 to 1"),
    (lambda s, p: s.record_many([p, p], [True, "yes"]), "outcome 1: success"),
    (lambda s, p: s.record_many([p], [{"success": True, "costs": 1}]), "did you mean 'cost'"),
    (lambda s, p: s.record_many([p], []), "1 picks but 0 outcomes"),
    (lambda s, p: s.record_many([p, "nonsense"], [True, True]), "pick"),
    (lambda s, p: s.observe("coder", "x", True, at=NOON + 301), "in the future"),
    (lambda s, p: s.observe("coder", "x", True, at=NOON * 1000), "epoch seconds"),
    (lambda s, p: s.observe("coder", "", True), "task type's name is empty"),
    (lambda s, p: s.ingest([ROW, ROW | {"success": None}]), "'success', row 1"),
    (lambda s, p: s.select(b"text"), "description must be text"),
    (lambda s, p: s.select("x" * 1_000_001, task_type="x"), "the limit is 1,000,000"),
    (lambda s, p: s.select(task_type=3), "must be text"),
    (lambda s, p: s.select(task_type="\ud800"), "not valid Unicode"),
    (lambda s, p: s.select(task_type="x", exclude=[None]), "must be text"),
    (lambda s, p: s.select_many("xy"), "must be a list"),
    (lambda s, p: s.select_many(["x", None]), "must be text"),
    (lambda s, p: s.rank(task_type="x", limit=-1), "limit"),
    (lambda s, p: s.add_agents(["fine", "n" * 513]), "the limit is 512"),
    (lambda s, p: s.pause("coder", math.nan), "seconds"),
]


@pytest.mark.parametrize(("call", "cause"), REFUSALS, ids=[cause for _, cause in REFUSALS])
def test_bad_input_names_its_cause_and_changes_nothing(make, call, cause):
    selector = make(["coder"])
    pick = selector.select(task_type="x")
    before = selector.stats()
    with pytest.raises(InvalidValue, match=cause):
        call(selector, pick)
    assert (selector.stats(), selector.agents, selector.paused) == (before, ("coder",), {})


@pytest.mark.parametrize("agents", [None, ["architect", "coder"]])
@pytest.mark.parametrize(
    "call",
    [
        lambda s: s.observe("architekt", "x", True),
        lambda s: s.select(task_type="x", agents=["architekt"]),
        lambda s: s.pause("architekt"),
        lambda s: s.remove_agent("architekt"),
    ],
)
def test_an_unknown_agent_gets_the_nearest_name(make, agents, call):
    selector = make(agents)
    with pytest.raises(UnknownAgent, match="did you mean 'architect'"):
        call(selector)
    assert selector.agents == tuple(agents or ())


def test_a_pick_from_another_selector_is_refused_even_with_the_same_seed(make):
    ours, theirs = make(["a"]), make(["a"])
    ours.select(task_type="x")
    pick = theirs.select(task_type="x")
    for pick_or_id in (pick, pick.id):
        with pytest.raises(InvalidPick, match="another selector or store"):
            ours.record(pick_or_id, True)


def test_a_pick_too_old_to_settle_stays_unanswered(make, clock):
    selector = make(["a"])
    pick = selector.select(task_type="x")
    clock.advance(days=30)
    with pytest.raises(InvalidPick, match="too old"):
        selector.record(pick, True)
    assert stats(selector)["a"]["unanswered"] == 1


@pytest.mark.parametrize("time", [math.nan, "noon", NOON * 1000])
def test_a_broken_clock_is_named(make, clock, time):
    selector = make(["a"])
    clock.now = time
    with pytest.raises(InvalidValue, match="the clock's time"):
        selector.select(task_type="x")
