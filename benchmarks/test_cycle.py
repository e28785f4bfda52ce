"""One `select` and one `record`, on a warmed pool in memory with default settings."""

import functools
import random

import pytest

from benchmarks.baselines import LIBRARIES, Pool, numpy_loop
from benchmarks.ratios import Target
from benchmarks.timing import Work
from draftpick import Selector, reference

BATCH = 1_000


def libraries(size):
    return tuple(f"{name}, {size:,}" for name in LIBRARIES)


TARGETS = [
    Target("Cycle, 100 agents", "cycle, 100", ("NumPy, 100",), at_least=3),
    Target("Cycle, 100 agents", "cycle, 100", libraries(100), at_least=50),
    Target("Cycle, 10,000 agents", "cycle, 10,000", ("NumPy, 10,000",), at_least=8),
    Target("Cycle, 10,000 agents", "cycle, 10,000", ("reference, 10,000",), at_least=1_000),
    Target("Cycle, 10,000 agents", "cycle, 10,000", libraries(10_000), at_least=5_000),
    Target("Cycle, 1,000,000 agents", "cycle, 1,000,000", ("NumPy, 1,000,000",), at_least=300),
    Target("Cycle, 1,000,000 agents", "cycle, 1,000,000", ("cycle, 100",), at_most=8),
    Target("Cycle, 1% of 100,000 paused", "paused", ("cycle, 100,000",), at_most=3),
    Target("Cycle, the best 3 of 100,000 excluded", "excluded", ("cycle, 100,000",), at_most=3),
    Target("Batches of 1,000, 100 agents", "batch", ("the loop",), at_least=3),
]

pool_of = functools.cache(Pool.of)


def cycles(name, loop, count):
    """Each round gets new outcomes."""
    chance = random.Random(0)
    return Work(name, loop, count, lambda: [chance.random() < 0.6 for _ in range(count)])


def warmed(pool, kind=Selector):
    selector = kind(pool.names, strategy="uct")
    selector.ingest(pool.outcomes())
    return selector


def selector_loop(selector):
    def loop(outcomes):
        select, record = selector.select, selector.record
        for success in outcomes:
            pick = select(task_type="task")
            record(pick, success)

    return loop


@pytest.mark.parametrize(("size", "scans"), [(100, 50_000), (10_000, 5_000), (1_000_000, 100)])
def test_cycle(measure, size, scans):
    measure(
        cycles(f"cycle, {size:,}", selector_loop(warmed(pool_of(size))), 100_000),
        cycles(f"NumPy, {size:,}", numpy_loop(pool_of(size)), scans),
    )


@pytest.mark.parametrize(("size", "count"), [(100, 300), (10_000, 3)])
@pytest.mark.parametrize("library", LIBRARIES)
def test_library(measure, library, size, count):
    measure(cycles(f"{library}, {size:,}", LIBRARIES[library](pool_of(size)), count))


def test_reference(measure):
    measure(cycles("reference, 10,000", selector_loop(warmed(pool_of(10_000), reference.Selector)), 3))


def test_paused_and_excluded(measure):
    """The excluded agents are the worst case: those that would have won."""
    pool = pool_of(100_000)
    plain, pausing, excluding = warmed(pool), warmed(pool), warmed(pool)
    for name in pool.names[::100]:
        pausing.pause(name, 3600)
    best = excluding.rank(task_type="task", limit=3)["agent"].to_pylist()

    def without_the_best(outcomes):
        select, record = excluding.select, excluding.record
        for success in outcomes:
            pick = select(task_type="task", exclude=best)
            record(pick, success)

    measure(
        cycles("cycle, 100,000", selector_loop(plain), 100_000),
        cycles("paused", selector_loop(pausing), 100_000),
        cycles("excluded", without_the_best, 100_000),
    )


def test_batches(measure):
    batched, looped, chance = warmed(pool_of(100)), warmed(pool_of(100)), random.Random(0)
    task_types = ["task"] * BATCH
    batches = [[chance.random() < 0.6 for _ in range(BATCH)] for _ in range(100)]

    def in_batches():
        for outcomes in batches:
            batched.record_many(batched.select_many(task_types), outcomes)

    def in_loops():
        select, record = looped.select, looped.record
        for outcomes in batches:
            picks = [select(task_type=task_type) for task_type in task_types]
            for pick, success in zip(picks, outcomes, strict=True):
                record(pick, success)

    count = BATCH * len(batches)
    measure(Work("batch", in_batches, count), Work("the loop", in_loops, count), rounds=31)
