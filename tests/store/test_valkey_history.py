"""Processes that record, amend and forget on one server while its log is being compacted."""

import pytest

from draftpick import Selector
from draftpick.store import compaction, sync_thread
from draftpick.store.backends import valkey
from tests.store.helpers import AGENTS, Child, needs_fork, total

pytestmark = [needs_fork, pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")]


@pytest.fixture(autouse=True)
def compacting_often(monkeypatch):
    monkeypatch.setattr(compaction, "LEAST_WORTH_COMPACTING", 2000)
    monkeypatch.setattr(valkey, "KEPT_BYTES", 500)
    monkeypatch.setattr(sync_thread, "TICK", 0.005)


def in_processes(url, *jobs):
    def run(job):
        with Selector.open(url, AGENTS) as selector:
            return job(selector)

    return [child.result() for child in [Child(run, job) for job in jobs]]


def record_some(selector, count=150):
    ids = []
    for _ in range(count):
        pick = selector.select(task_type="work")
        assert selector.record(pick, True, cost=1)
        ids.append(pick.id)
    return ids


def test_the_history_has_each_outcome_once_and_in_each_writers_order(url, server):
    recorded = in_processes(url, *[record_some] * 3)
    for read_only in (True, False):
        with Selector.open(url, read_only=read_only) as selector:
            listed = selector.history()["pick_id"].to_pylist()
        assert len(listed) == 450
        assert [[each for each in listed if each in ids] for ids in recorded] == recorded
    with server.client() as client:
        assert client.hget(f"{{{url.partition('prefix=')[2]}}}:history", "index").count(b";") > 1


def test_amendments_of_the_same_outcomes_all_count(url):
    def amending(**fields):
        return lambda selector: [selector.amend(each, **fields) for each in ids] and None

    [ids] = in_processes(url, lambda selector: record_some(selector, 30))
    in_processes(url, amending(success=False), amending(success=False, cost=3), amending(quality=0.25))
    with Selector.open(url) as selector:
        rows = selector.history().select(["success", "cost", "quality"]).to_pylist()
        assert rows == [{"success": False, "cost": 3, "quality": 0.25}] * 30
        assert (total(selector), total(selector, "successes")) == (30, 0)
        assert {row["average_cost"] for row in selector.stats().to_pylist()} == {3}


def test_each_outcome_is_forgotten_once_or_not_at_all(url):
    def forget_often(selector):
        return sum(selector.forget(task_type="work") for _ in range(15))

    in_processes(url, record_some)
    _, *forgotten = in_processes(url, record_some, forget_often, forget_often)
    with Selector.open(url) as selector:
        assert 150 <= sum(forgotten) <= 300
        assert selector.history().num_rows == total(selector) == 300 - sum(forgotten)
