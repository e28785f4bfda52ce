"""The slowest calls with 100,000 agents, counted in full NumPy scans of the same pool."""

import gc
import itertools
import random
import statistics
import subprocess
import sys
import time

import numpy as np
import pytest

from benchmarks.baselines import Pool, numpy_loop
from benchmarks.ratios import Target
from benchmarks.timing import Work
from draftpick import Config, Selector
from tests.clock import Clock

SIZE = 100_000
SCAN = ("a NumPy scan",)
OPTIONS = {
    "uct": {"strategy": "uct"},
    "timed": {"strategy": "uct", "config": Config(time_weight=0.01)},
    "adaptive": {"strategy": "adaptive"},
}

TARGETS = [
    Target("Pool changes among cycles, p99.9", "pool changes, p99.9", SCAN, at_most=10),
    Target("Pool changes among cycles, worst call", "pool changes, worst", SCAN),
    Target("Following a busy store, p99.9", "following, p99.9", SCAN, at_most=10),
    Target("Following a busy store, worst call", "following, worst", SCAN),
    Target("Durable cycles during compactions, worst call", "compacting, worst", at_most=10, unit="ms"),
    Target("Change of day, one day's history", "day, uct, 1", SCAN, at_most=50),
    Target("Change of day, 10 days for every agent", "day, uct, 10", SCAN, at_most=50),
    Target("Change of day, 91 days for every agent, and one expires", "day, busy", SCAN, at_most=50),
    Target("The same once all traffic has stopped, worst of 9 days", "day, idle", SCAN, at_most=50),
    Target("Change of day with a `time_weight`, 10 days for every agent", "day, timed, 10", SCAN, at_most=50),
    Target("Change of day under `adaptive`, 10 days for every agent", "day, adaptive, 10", SCAN, at_most=50),
]

WRITER = """
import sys
from draftpick import Selector

with Selector.open(sys.argv[1], strategy="uct", flush_interval=0.05, selection_log=False) as selector:
    print(flush=True)
    for i in range(100_000_000):
        selector.record(selector.select(task_type="task"), i % 3 > 0)
"""


@pytest.fixture(scope="module")
def pool():
    return Pool.of(SIZE)


def timed(call, *arguments, **keywords):
    start = time.perf_counter()
    result = call(*arguments, **keywords)
    return time.perf_counter() - start, result


def timed_cycle(selector, success):
    selecting, pick = timed(selector.select, task_type="task")
    return selecting, timed(selector.record, pick, success)[0]


def keep_tail(figures, name, times):
    figures[f"{name}, p99.9"], figures[f"{name}, worst"] = np.quantile(times, 0.999), max(times)


@pytest.fixture(autouse=True)
def _without_collections():
    """A collection's pause would measure the test's own heap."""
    gc.disable()
    yield
    gc.enable()


def test_scan(measure, pool):
    loop = numpy_loop(pool)
    measure(Work(SCAN[0], lambda: loop([True, False] * 250), 500))


def test_pool_changes(figures, pool):
    selector, chance, times = Selector(pool.names, strategy="uct"), random.Random(0), []
    selector.ingest(pool.outcomes())
    timed_cycle(selector, True)
    for i, leaver in enumerate(chance.sample(pool.names, 20_000)):
        for call, agent in (
            (selector.pause, leaver),
            (selector.resume, leaver),
            (selector.remove_agent, leaver),
            (selector.add_agent, f"newcomer-{i}" if i % 2 else leaver),
        ):
            times += [timed(call, agent)[0], *timed_cycle(selector, chance.random() < 0.6)]
    keep_tail(figures, "pool changes", times)


def test_following(figures, pool, tmp_path):
    with Selector.open(tmp_path, strategy="uct", flush_interval=0.05, selection_log=False) as selector:
        selector.ingest(pool.outcomes())
        timed_cycle(selector, True)
        times = []
        with subprocess.Popen([sys.executable, "-c", WRITER, tmp_path], stdout=subprocess.PIPE) as writer:
            writer.stdout.readline()
            end = time.monotonic() + 4
            for success in itertools.takewhile(
                lambda _: time.monotonic() < end, itertools.cycle([True, False])
            ):
                times += timed_cycle(selector, success)
            writer.kill()
    keep_tail(figures, "following", times)


def test_compacting(figures, pool, tmp_path):
    """The worst call through five compactions."""

    def newest_snapshot():
        return max(int(path.stem) for path in tmp_path.glob("store.data/*.snapshot"))

    def worst_until_compacted():
        before, worst = newest_snapshot(), 0.0
        while newest_snapshot() == before:
            worst = max(worst, *(max(timed_cycle(selector, i % 3 > 0)) for i in range(5_000)))
        return worst

    with Selector.open(tmp_path, strategy="uct") as selector:
        selector.ingest(pool.outcomes())
    with Selector.open(tmp_path, strategy="uct") as selector:
        timed_cycle(selector, True)
        figures["compacting, worst"] = 1000 * max(worst_until_compacted() for _ in range(5))


def with_history(pool, days, kind="uct"):
    clock, outcomes = Clock(), pool.outcomes()
    if kind == "timed":
        outcomes = outcomes.append_column("duration", [np.random.default_rng(0).random(len(outcomes))])
    selector = Selector(pool.names, clock=clock, **OPTIONS[kind])
    for _ in range(days):
        clock.advance(days=1)
        selector.ingest(outcomes)
    timed_cycle(selector, True)
    return selector, clock


def timed_next_day(selector, clock):
    clock.advance(days=1)
    return sum(timed_cycle(selector, True))


@pytest.mark.parametrize(("kind", "days"), [("uct", 1), ("uct", 10), ("timed", 10), ("adaptive", 10)])
def test_change_of_day(figures, pool, kind, days):
    selector, clock = with_history(pool, days, kind)
    figures[f"day, {kind}, {days}"] = statistics.median(timed_next_day(selector, clock) for _ in range(9))


def test_change_of_day_as_history_expires(figures, pool):
    (selector, clock), times = with_history(pool, 91), []
    for _ in range(9):
        times.append(timed_next_day(selector, clock))
        selector.ingest(pool.outcomes())
        timed_cycle(selector, True)
    figures["day, busy"] = statistics.median(times)
    figures["day, idle"] = max(timed_next_day(selector, clock) for _ in range(9))
