"""Writes store.sqlite, redis.json and handles.json, which every later version must be able to use.

It must be run with release 0.1.0, since the point is that an old build wrote them:

    PYTHONPATH=RELEASE/src python -m tests.store.format_1.make_stores

The same things happen twice, to two sets of agents. The store's snapshot holds what happened to those
named "snapshot-...", and its log what happened to those named "log-...".
"""

import json
import pickle
import shutil
import tempfile
from base64 import b64encode
from contextlib import chdir
from pathlib import Path

import pyarrow as pa

import draftpick
from draftpick import Config, Experiment, Selector
from draftpick.files import import_outcomes
from draftpick.plugins import AgentProfile, Pipeline, TaskRequirements
from tests.clock import DAY, NOON, Clock
from tests.store.server import Server

HERE = Path(__file__).parent
PARTS = ("snapshot", "log")
CONFIG = Config(retention_days=120, drift_detection=True)
TASK = TaskRequirements("task", "Plan it", "design", min_agents=2, max_agents=2)


def imported_rows(part, days_ago=(5, 4, 4)):
    return pa.table(
        {
            "agent": [f"{part}-imported"] * len(days_ago),
            "task_type": ["testing"] * len(days_ago),
            "success": [row % 2 == 0 for row in range(len(days_ago))],
            "timestamp": [NOON - days * DAY + row for row, days in enumerate(days_ago)],
            "task_id": [f"{part}-{row}" for row in range(len(days_ago))],
        }
    )


def ingested_rows(part):
    return pa.table(
        {"agent": [f"{part}-fading"] * 100, "task_type": ["review"] * 100, "success": [True] * 100}
    )


def trial(part):
    return Experiment({"uct": 1, "round-robin": 1}, name=f"{part} trial")


def change_the_pool(selector, part):
    selector.add_agents([f"{part}-{name}" for name in ("zoë", "resting", "retired", "resumed", "gone")])
    selector.pause(f"{part}-resting", 3600)
    selector.pause(f"{part}-retired")
    selector.pause(f"{part}-resumed")
    selector.resume(f"{part}-resumed")
    selector.observe(f"{part}-gone", "testing", False, duration=8.0, at=NOON - 3 * DAY)
    selector.remove_agent(f"{part}-gone")


def make_picks(selector, part):
    recorded, cancelled, still_open, explained = (
        selector.select("Audit it", task_type="security", agents=[f"{part}-zoë"], explain=True)
        for _ in range(4)
    )
    selector.record(recorded, True, duration=2.0, quality=0.5, cost=0.25)
    selector.cancel(cancelled)
    return {
        "recorded": recorded.id,
        "cancelled": cancelled.id,
        "open": still_open.id,
        "explained": explained.id,
        "pickled": b64encode(pickle.dumps(explained)).decode(),
    }


def take_in_outcomes(selector, part):
    import_outcomes(selector, imported_rows(part))
    selector.ingest(ingested_rows(part), key=part)
    for _ in range(12):
        selector.observe(f"{part}-fading", "review", False)


def work_in_teams(selector, part):
    star, flop = f"{part}-star", f"{part}-flop"
    selector.add_agents([AgentProfile(star, "claude", elo_rating=1600, expertise={"design": 0.9}), flop])
    pipeline = Pipeline(selector, team_selector="greedy")
    others = [name for name in selector.agents if name not in (star, flop)]
    still_open, *teams = (pipeline.select(TASK, exclude=others) for _ in range(4))
    for team in teams:
        pipeline.record(team, {star: 0.75, flop: 0.25}, confidence={star: 0.5, flop: 0.75})
    pipeline.record_probe(star, False, critical=True)
    pipeline.record_probe(star, True, start_over=True)
    pipeline.record_probe(flop, True)
    pipeline.record_probe(flop, False, critical=True)
    return {"open team": still_open.team_id, "recorded team": teams[0].team_id}


def run_an_experiment(location, clock, part):
    with Selector.open(location, strategy=trial(part), config=CONFIG, clock=clock) as selector:
        still_open, *picks = (
            selector.select(task_type="docs", agents=[f"{part}-resumed"], key=key) for key in range(9)
        )
        for pick in picks:
            selector.record(pick, pick.variant == "uct")
    return {"open in the experiment": still_open.id}


def write_store(location):
    """Return the ids and the pickle that a user could have kept, for each part of the store."""
    handles = {}
    for part, now in zip(PARTS, (NOON - 60, NOON), strict=True):
        clock = Clock(now)
        with Selector.open(location, config=CONFIG, clock=clock) as selector:
            change_the_pool(selector, part)
            take_in_outcomes(selector, part)
            handles[part] = make_picks(selector, part) | work_in_teams(selector, part)
            handles[part] |= run_an_experiment(location, clock, part)
            if part == "snapshot":
                for _ in range(120):  # Closing folds a log of this length.
                    selector.resume("snapshot-resumed")
                    selector.pause("snapshot-resumed")
                selector.resume("snapshot-resumed")
    return handles


def plain_contents(client):
    """Return the two keys' fields and entries, which load into any server's version, unlike a DUMP."""

    def plain(fields):
        return {
            name.decode(): value.hex() if name in (b"snapshot", b"blob") else value.decode()
            for name, value in fields.items()
        }

    assert sorted(client.keys()) == [b"{old}:header", b"{old}:log"]
    return {
        "header": plain(client.hgetall("{old}:header")),
        "log": {position.decode(): plain(fields) for position, fields in client.xrange("{old}:log")},
    }


def save(name, value):
    (HERE / name).write_text(json.dumps(value, indent=1) + "\n")


if __name__ == "__main__":
    assert draftpick.__version__ == "0.1.0", "run this with release 0.1.0"
    with tempfile.TemporaryDirectory() as folder, chdir(folder), Server(Path(folder)) as server:
        save(
            "handles.json", {"sqlite": write_store("state"), "redis": write_store(f"{server.url}?prefix=old")}
        )
        save("redis.json", plain_contents(server.client()))
        shutil.copyfile("state/store.sqlite", HERE / "store.sqlite")
