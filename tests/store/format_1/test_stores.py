"""Stores that release 0.1.0 wrote, on SQLite and on Redis. make_stores.py says what happened in them."""

import json
import math
import pickle
import shutil
import uuid
from base64 import b64decode

import pytest

from draftpick import Selector, report
from draftpick.explanation import explain
from draftpick.files import import_outcomes
from draftpick.plugins import Pipeline
from tests.clock import NOON, Clock
from tests.store.format_1.make_stores import HERE, PARTS, TASK, imported_rows, ingested_rows, trial
from tests.store.helpers import rows, whole_log

WRITTEN_AT = {"snapshot": NOON - 60, "log": NOON}


@pytest.fixture(params=["sqlite", "redis"])
def backend(request):
    return request.param


@pytest.fixture(params=PARTS)
def part(request):
    return request.param


@pytest.fixture
def location(request, backend, folder):
    if backend == "sqlite":
        folder.mkdir()
        shutil.copyfile(HERE / "store.sqlite", folder / "store.sqlite")
        return folder
    server, prefix = request.getfixturevalue("server"), uuid.uuid4().hex
    keys = json.loads((HERE / "redis.json").read_text())
    with server.client() as client:
        client.hset(f"{{{prefix}}}:header", mapping=with_bytes(keys["header"]))
        for position, fields in keys["log"].items():
            client.xadd(f"{{{prefix}}}:log", with_bytes(fields), id=position)
    return f"{server.url}?prefix={prefix}"


def with_bytes(fields):
    return {
        name: bytes.fromhex(text) if name in ("snapshot", "blob") else text for name, text in fields.items()
    }


@pytest.fixture
def kept(backend, part):
    """The ids and the pickle that the old build gave out."""
    return json.loads((HERE / "handles.json").read_text())[backend][part]


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def selector(location, clock):
    with Selector.open(location, clock=clock) as selector:
        yield selector


def counts(selector, part):
    columns = ("task_type", "attempts", "successes", "in_flight")
    return {
        row["agent_name"].removeprefix(f"{part}-"): tuple(row[name] for name in columns)
        for row in rows(selector)
        if row["agent_name"].startswith(part)
    }


def variants(selector, part):
    [found] = (each for each in report.build(selector).experiments if each.name == f"{part} trial")
    return {each.name: (each.picks, each.successes, each.in_flight) for each in found.variants}


def test_one_part_is_in_the_snapshot_and_one_in_the_log(location):
    whole = whole_log(location)
    for held, stored in (("snapshot", whole.snapshot), ("log", b"".join(whole.blobs))):
        assert [part for part in PARTS if f"{part}-star".encode() in stored] == [held]


def test_the_pool_and_the_retention(selector):
    names = ["zoë", "resting", "retired", "resumed", "imported", "fading", "star", "flop"]
    assert selector.agents == tuple(f"{part}-{name}" for part in PARTS for name in names)
    assert selector.config.retention_days == 120


def test_the_statistics(selector, part):
    assert counts(selector, part) == {
        "fading": ("review", 112, 100, 0),
        "flop": ("design", 3, 0, 1),
        "gone": ("testing", 1, 0, 0),
        "imported": ("testing", 3, 2, 0),
        "resumed": ("docs", 8, {"snapshot": 3, "log": 4}[part], 1),
        "star": ("design", 3, 3, 1),
        "zoë": ("security", 1, 1, 2),
    }
    by_agent = {row["agent_name"]: row for row in rows(selector)}
    means = ("average_completion_time", "average_quality_score", "average_cost")
    assert [by_agent[f"{part}-zoë"][name] for name in means] == [2.0, 0.5, 0.25]
    assert by_agent[f"{part}-gone"]["decayed_attempts"] == pytest.approx(0.95**3)


def test_timed_and_endless_pauses(selector, clock):
    endless = {f"{part}-retired": math.inf for part in PARTS}
    assert selector.paused == endless | {f"{part}-resting": WRITTEN_AT[part] + 3600 for part in PARTS}
    clock.advance(3601)
    assert selector.paused == endless


def test_changes(selector):
    assert selector.changes == tuple(
        (f"{part}-fading", WRITTEN_AT[part], ("review",), 1, 0) for part in PARTS
    )


def test_the_marks_of_changes_set_the_old_outcomes_aside(location, clock):
    with Selector.open(location, strategy="adaptive", clock=clock) as selector:
        assert [row["discounted_attempts"] for row in rows(selector) if row["task_type"] == "review"] == [
            100
        ] * 2


def test_old_ids_are_recorded_once(selector, location, clock, part, kept):
    assert {kept["open"], kept["explained"]} <= {pick.id for pick in selector.open_picks()}
    assert explain(selector, kept["open"], location)["status"] == "in flight"
    settled = [selector.record(kept[name], False) for name in ("open", "open", "recorded", "cancelled")]
    assert settled == [True, False, False, False]
    with Selector.open(location, clock=clock) as other:
        assert counts(other, part)["zoë"] == ("security", 2, 1, 1)


def test_an_explained_pick_that_was_pickled(selector, part, kept):
    pick, agent = pickle.loads(b64decode(kept["pickled"])), f"{part}-zoë"
    assert (pick.id, pick.agent, pick.task_type) == (kept["explained"], agent, "security")
    assert (pick.description, pick.strategy, pick.timestamp) == ("Audit it", "uct", WRITTEN_AT[part])
    assert pick.score == pytest.approx({"snapshot": 1.3556792653624887, "log": 1.59276967926102}[part])
    [line] = pick.ranking
    assert (line.agent, line.score, line.exploitation, line.in_flight) == (agent, pick.score, 0.5, 3)
    assert pick.reason == f"highest uct score: {line.reason}"
    assert selector.record(pick, True)


def test_an_experiment_goes_on(location, clock, part, kept):
    uct = {"snapshot": 3, "log": 4}[part]
    with Selector.open(location, strategy=trial(part), clock=clock) as selector:
        assert variants(selector, part) == {"uct": (uct, uct, 0), "round-robin": (8 - uct, 0, 1)}
        assert selector.record(kept["open in the experiment"], True)
        for key in range(9):  # Each key has the variant that it had.
            selector.record(selector.select(task_type="docs", agents=[f"{part}-resumed"], key=key), False)
        assert variants(selector, part) == {"uct": (2 * uct, uct, 0), "round-robin": (18 - 2 * uct, 1, 0)}
        assert [each.splits for each in report.build(selector).experiments] == [1, 1]


def test_profiles_and_ratings(selector, part):
    pool = Pipeline(selector).context.agent_pool
    star, flop = pool[f"{part}-star"], pool[f"{part}-flop"]
    assert (star.agent_type, star.expertise) == ("claude", {"design": 0.9})
    assert (star.elo_rating, star.domain_ratings) == (1633.1309747695923, {"design": 1545.8278198242188})
    assert (flop.elo_rating, flop.domain_ratings) == (1466.8690252304077, {"design": 1454.1721801757812})


def test_calibration_and_probes(selector, part):
    context, members = Pipeline(selector).context, (f"{part}-star", f"{part}-flop")
    assert [
        (each.total_predictions, each.brier_score, each.ece, each.is_overconfident)
        for each in map(context.calibration_tracker.get_calibration_summary, members)
    ] == [(3, 0.25, 0.5, False), (3, 0.5625, 0.75, True)]
    assert [
        (each.total_probes, each.probe_score, each.has_critical_issues())
        for each in map(context.probe_filter.get_agent_profile, members)
    ] == [(1, 1.0, False), (2, 0.5, True)]


def test_the_bench_empties_in_time(selector, clock):
    pipeline = Pipeline(selector)
    assert pipeline.context.bench == ["snapshot-flop", "log-flop"]
    clock.advance(870)
    assert pipeline.context.bench == ["log-flop"]
    clock.advance(60)
    assert pipeline.context.bench == []


def test_an_old_team_id_is_recorded_once(selector, clock, part, kept):
    pipeline, results = Pipeline(selector), {f"{part}-star": 1.0, f"{part}-flop": 0.0}
    settled = [pipeline.record(kept[name], results) for name in ("open team", "open team", "recorded team")]
    assert settled == [True, False, False]
    assert counts(selector, part)["star"] == (TASK.primary_domain, 4, 4, 0)
    clock.advance(1000)  # The failures in a row were kept, so this spell is twice as long.
    assert pipeline.context.bench == [f"{part}-flop"]


def test_a_key_of_ingest_is_not_taken_again(selector, part):
    assert selector.imports == set(PARTS)
    assert selector.ingest(ingested_rows(part), key=part).repeated
    assert counts(selector, part)["fading"] == ("review", 112, 100, 0)


def test_imported_rows_are_not_taken_again(selector, part):
    assert import_outcomes(selector, imported_rows(part)) == (0, 0, 3)
    assert import_outcomes(selector, imported_rows(part).take([1])) == (0, 0, 1)
    assert import_outcomes(selector, imported_rows(part, days_ago=(5, 4, 4, 1))) == (1, 0, 3)
    assert counts(selector, part)["imported"] == ("testing", 4, 2, 0)
