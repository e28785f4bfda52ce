"""A selector on a store, against the plainest durable loop that each backend allows."""

import itertools
import multiprocessing
import os
import sqlite3
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing

import numpy as np
import pyarrow as pa
import pytest

from benchmarks.ratios import Target
from benchmarks.timing import Work
from draftpick import Selector
from tests.store.server import Server

COMMIT, XADD = "a sqlite3 commit", "an XADD"
TARGETS = [
    Target("Durable cycle, default settings", "durable cycle", (COMMIT,)),
    Target("Durable cycle, in all threads' CPU time", "durable cycle, CPU", (f"{COMMIT}, CPU",), at_least=3),
    Target("Two processes on one folder, for each cycle", "two processes", ("one process",), at_least=1.3),
    Target("Cycle with `flush_interval`, through `close()`", "grouped cycle", (COMMIT,), at_least=15),
    Target("`ingest` of a million outcomes, for each", "ingest to a store", (COMMIT,), at_least=100),
    Target("Cycle on Valkey with `flush_interval`", "grouped cycle on Valkey", (XADD,), at_least=20),
    Target("Cycle on Valkey, default settings", "durable cycle on Valkey", (XADD,)),
    Target("Open after 10 million outcomes", "after 10,000,000", ("after 100,000",), at_most=2),
]

AGENTS = [f"agent-{number}" for number in range(100)]
TASK_TYPES = [f"type-{number}" for number in range(8)]
GROUPED = {"flush_interval": 0.05, "selection_log": False}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path) as server:
        yield server


def run_cycles(location, count, **options):
    """Opening and closing are timed too, so no work is left behind in a thread."""
    with Selector.open(location, AGENTS, **options) as selector:
        for number in range(count):
            selector.record(selector.select(task_type=TASK_TYPES[number % 8]), number % 3 > 0, duration=41.0)


def cycles(name, location, count, **options):
    return Work(name, lambda: run_cycles(location, count, **options), count)


def sqlite_commits():
    count, ids = 10_000, itertools.count()

    def commit_each():
        with closing(sqlite3.connect("baseline.sqlite", isolation_level=None)) as connection:
            connection.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; CREATE TABLE IF NOT EXISTS outcomes"
                "(id TEXT UNIQUE, agent TEXT, task_type TEXT, success INTEGER, duration REAL, time REAL)"
            )
            for number in range(count):
                # Ids in order, which are the kindest to the index.
                row = (
                    f"{next(ids):016x}",
                    AGENTS[number % 100],
                    TASK_TYPES[number % 8],
                    1,
                    41.0,
                    time.time(),
                )
                connection.execute("INSERT INTO outcomes VALUES (?, ?, ?, ?, ?, ?)", row)

    return Work(COMMIT, commit_each, count)


def ingesting():
    count, dice = 1_000_000, np.random.default_rng(0)
    outcomes = pa.table(
        {
            "agent": pa.array(AGENTS).take(dice.integers(len(AGENTS), size=count)),
            "task_type": pa.array(TASK_TYPES).take(dice.integers(len(TASK_TYPES), size=count)),
            "success": dice.random(count) < 0.7,
            "duration": dice.exponential(40, count),
            "timestamp": time.time() - dice.uniform(0, 30 * 86400, count),
        }
    )

    def ingest():
        with Selector.open(os.urandom(8).hex()) as selector:
            selector.ingest(outcomes)

    return Work("ingest to a store", ingest, count)


def test_folder(measure):
    measure(
        cycles("durable cycle", "durable", 100_000),
        sqlite_commits(),
        cycles("grouped cycle", "grouped", 500_000, **GROUPED),
        ingesting(),
        rounds=9,
    )


def test_cpu_time(figures):
    works = cycles("durable cycle", "durable", 100_000), sqlite_commits()
    rounds = [[work.seconds(time.process_time) for work in works] for _ in range(7)]
    for work, seconds in zip(works, zip(*rounds, strict=True), strict=True):
        figures[f"{work.name}, CPU"] = statistics.median(seconds) / work.operations


def test_two_processes(measure, tmp_path):
    each = 100_000

    def together(name, count):
        folders = [tmp_path / name] * count
        return Work(name, lambda: list(workers.map(run_cycles, folders, [each] * count)), each * count)

    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as workers:
        measure(together("two processes", 2), together("one process", 1), rounds=5)


def test_valkey(measure, server):
    def add_each():
        for number in range(3000):
            outcome = {"agent": AGENTS[number % 100], "task_type": TASK_TYPES[number % 8], "success": 1}
            client.xadd("baseline", outcome | {"duration": 41.0})

    with server.client() as client:
        measure(
            cycles("grouped cycle on Valkey", f"{server.url}?prefix=grouped", 300_000, **GROUPED),
            Work(XADD, add_each, 3000),
            cycles("durable cycle on Valkey", f"{server.url}?prefix=durable", 2000),
            rounds=5,
        )


def test_open(measure):
    opened = []

    def close():
        while opened:
            opened.pop().close()

    def opening(count):
        run_cycles(str(count), count, **GROUPED)
        return Work(f"after {count:,}", lambda: opened.append(Selector.open(str(count))), setup=close)

    measure(opening(10_000_000), opening(100_000), rounds=31)
    close()
