"""One `select` and one `record`, on a warmed pool in memory with default settings."""

import functools
import random

import pytest

from benchmarks.baselines import LIBRARIES, Pool, numpy_loop
from benchmarks.ratios import Target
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


def outcomes_of(count):
    """A `setup` that gives each round new outcomes."""
    chance = random.Random(0)
    return lambda: (([chance.random() < 0.6 for _ in range(count)],), {})


def warmed(pool, kind=Selector):
    selector = kind(pool.names)
    selector.ingest(pool.outcomes())
    return selector


def selector_loop(selector):
    def loop(outcomes):
        select, record = selector.select, selector.record
        for success in outcomes:
            pick = select(task_type="task")
            record(pick, success)

    return loop


@pytest.mark.parametrize("size", [100, 10_000, 100_000, 1_000_000])
def test_cycle(measure, size):
    loop = selector_loop(warmed(pool_of(size)))
    measure(f"cycle, {size:,}", loop, operations=100_000, setup=outcomes_of(100_000))


@pytest.mark.parametrize(("size", "cycles"), [(100, 50_000), (10_000, 5_000), (1_000_000, 100)])
def test_numpy(measure, size, cycles):
    measure(f"NumPy, {size:,}", numpy_loop(pool_of(size)), operations=cycles, setup=outcomes_of(cycles))


@pytest.mark.parametrize(("size", "cycles"), [(100, 300), (10_000, 3)])
@pytest.mark.parametrize("library", LIBRARIES)
def test_library(measure, library, size, cycles):
    measure(
        f"{library}, {size:,}",
        LIBRARIES[library](pool_of(size)),
        operations=cycles,
        setup=outcomes_of(cycles),
    )


def test_reference(measure):
    loop = selector_loop(warmed(pool_of(10_000), reference.Selector))
    measure("reference, 10,000", loop, operations=3, setup=outcomes_of(3))


def test_paused(measure):
    pool = pool_of(100_000)
    selector = warmed(pool)
    for name in pool.names[::100]:
        selector.pause(name, 3600)
    measure("paused", selector_loop(selector), operations=100_000, setup=outcomes_of(100_000))


def test_excluded(measure):
    """The worst case: the excluded agents are the ones that would have won."""
    pool = pool_of(100_000)
    selector = warmed(pool)
    best = selector.rank(task_type="task", limit=3)["agent"].to_pylist()

    def loop(outcomes):
        select, record = selector.select, selector.record
        for success in outcomes:
            pick = select(task_type="task", exclude=best)
            record(pick, success)

    measure("excluded", loop, operations=100_000, setup=outcomes_of(100_000))


@pytest.mark.parametrize("name", ["batch", "the loop"])
def test_batches(measure, name):
    selector, chance = warmed(pool_of(100)), random.Random(0)
    task_types = ["task"] * BATCH
    batches = [[chance.random() < 0.6 for _ in range(BATCH)] for _ in range(100)]

    def in_batches():
        for outcomes in batches:
            selector.record_many(selector.select_many(task_types), outcomes)

    def in_loops():
        select, record = selector.select, selector.record
        for outcomes in batches:
            picks = [select(task_type=task_type) for task_type in task_types]
            for pick, success in zip(picks, outcomes, strict=True):
                record(pick, success)

    measure(name, in_batches if name == "batch" else in_loops, operations=BATCH * len(batches))
