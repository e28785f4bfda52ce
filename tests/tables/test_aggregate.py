"""What `aggregate` computes, and the daily sums that `ingest` takes."""

import struct
import time
from collections import namedtuple
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pyarrow as pa
import pytest

import draftpick
from draftpick import Config
from draftpick._base.records import Outcome
from draftpick.reference.tables import Observation, read_outcomes
from draftpick.tables import grouping, statistics_table
from draftpick.tables.records import SUMMARY
from draftpick.tables.statistics import STATISTICS_SCHEMA
from tests.tables.twins import DAY, NOW, agree, assert_same, outcome, random_outcomes, replaced

TODAY = int(NOW // DAY)
DailySums = namedtuple("DailySums", "agents task_types rows taken expired")
DAY_ROW = struct.Struct("IIdii5q4dddIIII")


def test_every_column_of_a_known_history(api):
    outcomes = [
        outcome(duration=10, quality=0.75, cost=2, timestamp=NOW - DAY),
        outcome(duration=20, timestamp=NOW - 2 * DAY),
        outcome(success=False, quality=0.25, timestamp=NOW - 60),
    ]
    stats = api.aggregate(outcomes, config=Config(decay_factor=0.5), now=NOW)
    assert list(stats.to_pylist()[0].items()) == [
        ("agent_name", "coder"),
        ("task_type", "testing"),
        ("attempts", 3),
        ("successes", 2),
        ("failures", 1),
        ("success_rate", 2 / 3),
        ("average_completion_time", 15.0),
        ("average_quality_score", 0.5),
        ("last_updated", datetime.fromtimestamp(NOW - 60, UTC)),
        ("average_cost", 2.0),
        ("decayed_attempts", 1.75),
        ("decayed_successes", 0.75),
        ("in_flight", 0),
        ("unanswered", 0),
        ("decayed_unanswered", 0.0),
        ("decayed_shortfall", 0.125),
        ("discounted_attempts", 0.0),
        ("discounted_successes", 0.0),
        ("duration_count", 2),
        ("quality_count", 2),
        ("cost_count", 1),
        ("errors", 0),
    ]


def test_an_unknown_measure_is_not_zero(api):
    (row,) = api.aggregate([outcome(duration=None)]).to_pylist()
    assert row["average_completion_time"] is row["average_quality_score"] is row["average_cost"] is None


@pytest.mark.parametrize(
    ("timestamp", "weights"),
    [
        ((TODAY + 1) * DAY + 10, [1.0]),
        (TODAY * DAY, [1.0]),
        (TODAY * DAY - 0.001, [0.5]),
        ((TODAY - 3) * DAY, [0.125]),
        ((TODAY - 3) * DAY - 0.001, []),
        (None, [1.0]),
    ],
)
def test_weight_goes_by_utc_days(api, timestamp, weights):
    config, just_before_midnight = Config(decay_factor=0.5, retention_days=3), (TODAY + 1) * DAY - 1
    stats = api.aggregate([outcome(timestamp=timestamp)], config=config, now=just_before_midnight)
    assert stats["decayed_attempts"].to_pylist() == weights


def test_now_may_be_a_datetime_and_defaults_to_the_clock(api):
    aware = datetime.fromtimestamp(NOW, timezone(timedelta(hours=-9)))
    for now in (aware, aware.astimezone(UTC).replace(tzinfo=None), np.int64(NOW)):
        assert api.aggregate([outcome()], now=now)["last_updated"].to_pylist() == [aware]
    before = time.time()
    assert before - 1 <= api.aggregate([outcome()])["last_updated"][0].as_py().timestamp() <= time.time() + 1


def test_rows_are_sorted_by_task_type_and_agent(api):
    pairs = [("b", "é"), ("a", "z"), ("b", "Z"), ("b", "a")]
    stats = api.aggregate([outcome(task_type=task_type, agent=agent) for task_type, agent in pairs])
    assert [(row["task_type"], row["agent_name"]) for row in stats.to_pylist()] == sorted(pairs)


def test_the_order_of_arrival_does_not_show():
    outcomes = random_outcomes(5000)
    shuffled = outcomes.take(np.random.default_rng(1).permutation(len(outcomes)))
    assert_same(draftpick.aggregate(shuffled, now=NOW), draftpick.aggregate(outcomes, now=NOW))


def test_memory_does_not_follow_agents_times_types_times_days():
    # A cell for each would take terabytes.
    names = [str(index) for index in range(36_000)]
    timestamps = 40_000 * DAY - DAY * np.arange(len(names))
    outcomes = {"agent": names, "task_type": names, "success": [True] * len(names), "timestamp": timestamps}
    stats = draftpick.aggregate(outcomes, config=Config(retention_days=36_500), now=40_000 * DAY)
    assert stats["agent_name"].to_pylist() == stats["task_type"].to_pylist() == sorted(names)


@pytest.mark.slow
@pytest.mark.native
def test_pairs_keep_their_sums_as_names_outgrow_the_grid():
    outcomes = random_outcomes(6000, agents=3000)
    task_types = [str(index % (1 + index // 8)) for index in range(len(outcomes))]
    table = replaced(outcomes, task_type=task_types)
    assert min(agree("aggregate", pa.concat_tables([table, table]), now=NOW)["attempts"].to_pylist()) == 2


def group_by_day(outcomes, *, now, retention_days):
    grouper = grouping.group(outcomes, now, retention_days, decay=None, threads=1)
    return DailySums(*grouping.names(grouper), grouper.day_rows(), grouper.taken, grouper.expired)


def test_group_by_day():
    outcomes = [
        outcome(agent="retired", timestamp=NOW - 4 * DAY),
        outcome(duration=1, quality=0.75, timestamp=NOW - DAY),
        outcome(agent="writer", task_type="docs", success=False),
        outcome(duration=2, cost=5, timestamp=NOW - DAY - 1),
        outcome(timestamp=NOW - 7),
    ]
    sums = group_by_day(outcomes, now=NOW, retention_days=3)
    assert (sums.agents, sums.task_types) == (["retired", "coder", "writer"], ["testing", "docs"])
    assert (sums.taken, sums.expired) == (4, 1)
    assert list(DAY_ROW.iter_unpack(sums.rows)) == [
        (1, 0, NOW - DAY, TODAY - 1, 0, 2, 2, 2, 1, 1, 3.0, 0.75, 5.0, 0.25, 2.0, 5.0, 0, 0, 0, 0),
        (2, 1, NOW, TODAY, 0, 1, 0, 0, 0, 0, *[0] * 10),
        (1, 0, NOW - 7, TODAY, 0, 1, 1, 0, 0, 0, *[0] * 10),
    ]
    assert group_by_day([], now=NOW, retention_days=3) == ([], [], b"", 0, 0)


def test_group_by_day_counts_what_the_reference_reads():
    outcomes, expected = random_outcomes(5000, days=20), {}
    for row in read_outcomes(outcomes, NOW):
        attempts, successes = expected.get(key := (row.agent, row.task_type, row.timestamp // DAY), (0, 0))
        expected[key] = (attempts + 1, successes + row.outcome.success)
    sums = group_by_day(outcomes, now=NOW, retention_days=90)
    assert expected == {
        (sums.agents[agent], sums.task_types[task_type], day): (attempts, successes)
        for agent, task_type, _, day, _, attempts, successes, *_ in DAY_ROW.iter_unpack(sums.rows)
    }


def test_read_outcomes():
    expected = Observation("coder", "testing", Outcome(True, None, None, 2.0), NOW)
    assert read_outcomes([outcome(cost=2)], NOW) == [expected]


def test_a_pair_with_only_open_picks_has_no_rate_and_no_time():
    summaries = np.zeros(1, SUMMARY)
    summaries[["agent", "in_flight", "unanswered", "last_updated"]] = (1, 2, 3, np.nan)
    stats = statistics_table(["idle", "busy"], ["testing"], summaries.tobytes())
    (row,) = stats.to_pylist()
    assert stats.schema == STATISTICS_SCHEMA
    assert (row["agent_name"], row["in_flight"], row["unanswered"]) == ("busy", 2, 3)
    assert row["success_rate"] is row["last_updated"] is None
