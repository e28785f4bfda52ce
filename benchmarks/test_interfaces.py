"""The other ways to pick and record, under the default strategy, against its plain cycle."""

import asyncio
import random
import time

import pyarrow as pa
import pytest

from benchmarks.baselines import numpy_loop
from benchmarks.ratios import Target
from benchmarks.test_cycle import cycles, pool_of, selector_loop
from benchmarks.timing import Work, repeated
from draftpick import Config, Experiment, NoAgentAvailable, Selector
from draftpick.replay import frontier, replay

LARGE = 100_000

TARGETS = [
    *(
        Target(f"Default cycle, {size} agents", f"default, {size}", (f"tuned NumPy, {size}",), at_least=least)
        for size, least in (("100", 8), ("10,000", 20), ("1,000,000", 1_000))
    ),
    Target("`with selector.task()`", "task", ("the plain cycle",), at_most=3),
    Target("`async with selector.task()`", "async task", ("the plain cycle",), at_most=6),
    Target("`attempts()`, for each attempt", "attempts", ("the plain cycle",)),
    Target("An experiment", "experiment", ("the plain cycle",), at_most=1.5),
    Target("`replay` with its default runs, for each pick", "replay", ("the plain cycle",), at_most=1.5),
    Target("The same on the scenario, with 8 types and 3 measures", "scenario", ("the plain cycle",)),
    Target("`frontier`, for each task", "frontier", ("the plain cycle",)),
    Target("`record_many` with dicts", "dicts", ("a loop over `record`",), at_most=1),
    Target("`agents=` with the same half of 10,000", "given", ("all 10,000",), at_most=3),
    Target("`exclude=` with the same half of 10,000", "barred", ("all 10,000",), at_most=3),
    Target("A refusal when all of 100,000 are busy", "refusal", at_most=10, unit="µs"),
    *(
        Target(f"{call} at 100,000 agents", call, at_most=200, unit="µs")
        for call in ("`preview`", "`explain=True`", "`rank(limit=10)`")
    ),
    Target("A full `rank` at 100,000 agents", "full rank", at_most=30, unit="ms"),
    Target("The longest of a new day's first 5,000 calls, 100,000 by 12", "new day", at_most=20, unit="ms"),
    Target("The same with a sweep, once half of the pairs have expired", "sweep", at_most=20, unit="ms"),
]


def warmed(size, **options):
    selector = Selector(pool_of(size).names, **options)
    selector.ingest(pool_of(size).outcomes())
    return selector


def loop_with(selector, **options):
    def loop(outcomes):
        select, record, agents, exclude = (
            selector.select,
            selector.record,
            *map(options.get, ("agents", "exclude")),
        )
        for success in outcomes:
            record(select(task_type="task", agents=agents, exclude=exclude), success)

    return loop


@pytest.mark.parametrize(("size", "scans"), [(100, 20_000), (10_000, 2_000), (1_000_000, 40)])
def test_default_cycle(measure, size, scans):
    measure(
        cycles(f"default, {size:,}", selector_loop(warmed(size)), 50_000),
        cycles(f"tuned NumPy, {size:,}", numpy_loop(pool_of(size)), scans),
    )


def test_blocks_experiments_and_replays(measure):
    blocks, coroutines, retries = warmed(100), warmed(100), warmed(100)
    table, count = pool_of(100).outcomes(), 20_000

    def in_blocks(outcomes):
        for success in outcomes:
            with blocks.task(task_type="task") as pick:
                pick.success = success

    async def in_coroutines(outcomes):
        for success in outcomes:
            async with coroutines.task(task_type="task") as pick:
                pick.success = success

    def in_attempts(outcomes):
        while outcomes:
            for attempt in retries.attempts(task_type="task"):
                with attempt as pick:
                    pick.success = outcomes.pop() if outcomes else True

    experiment = warmed(100, strategy=Experiment({"adaptive": 90, "round-robin": 10}))
    measure(
        cycles("the plain cycle", selector_loop(warmed(100)), count),
        cycles("task", in_blocks, count),
        cycles("async task", lambda outcomes: asyncio.run(in_coroutines(outcomes)), count),
        cycles("attempts", in_attempts, count),
        cycles("experiment", selector_loop(experiment), count),
        Work("replay", lambda: replay(table, strategies=["adaptive"]), 20 * 5_000),
        Work("scenario", lambda: replay(strategies=["adaptive"]), 20 * 5_000),
        Work("frontier", lambda: frontier(budgets=[0.004], runs=2), 2 * 2 * 5_000),
    )


def test_dicts(measure):
    chance, selector, count = random.Random(0), warmed(100), 10_000
    rows = [
        {"success": chance.random() < 0.6, "duration": 1.5, "cost": chance.random()} for _ in range(count)
    ]

    def picks():
        return selector.select_many(["task"] * count)

    def in_a_loop(picks):
        for pick, row in zip(picks, rows, strict=True):
            selector.record(pick, **row)

    measure(
        Work("dicts", lambda picks: selector.record_many(picks, rows), count, picks),
        Work("a loop over `record`", in_a_loop, count, picks),
    )


def test_filters(measure):
    half = pool_of(10_000).names[::2]
    measure(
        cycles("all 10,000", loop_with(warmed(10_000)), 20_000),
        cycles("given", loop_with(warmed(10_000), agents=tuple(half)), 20_000),
        cycles("barred", loop_with(warmed(10_000), exclude=frozenset(half)), 20_000),
    )


def test_refusals_and_rankings(measure, figures):
    selector, busy = warmed(LARGE), warmed(LARGE, config=Config(max_in_flight=1))
    busy.select_many(["task"] * LARGE)

    def refuse():
        try:
            busy.select(task_type="task")
        except NoAgentAvailable:
            return
        raise AssertionError("an agent was free")

    works = (
        repeated("refusal", refuse, 1_000),
        repeated("`preview`", lambda: selector.preview(task_type="task"), 20),
        repeated(
            "`explain=True`",
            lambda: selector.record(selector.select(task_type="task", explain=True), True),
            20,
        ),
        repeated("`rank(limit=10)`", lambda: selector.rank(task_type="task", limit=10), 20),
    )
    measure(*works, Work("full rank", lambda: selector.rank(task_type="task")), rounds=7)
    for work in works:
        figures[work.name] *= 1e6
    figures["full rank"] *= 1e3


@pytest.mark.parametrize(("name", "age"), [("new day", 0), ("sweep", 91)])
def test_a_new_day(figures, name, age):
    """`age` is that of half the task types' outcomes, in days."""
    now, names, kinds = [1_767_225_600.0], pool_of(LARGE).names, [f"type-{kind}" for kind in range(12)]
    selector, chance = Selector(names, clock=lambda: now[0]), random.Random(0)
    for number, kind in enumerate(kinds):
        now[0] += age * 86_400 * (number == 6)
        successes = [chance.random() < 0.6 for _ in names]
        selector.ingest(pa.table({"agent": names, "task_type": [kind] * LARGE, "success": successes}))
    selector.record_many(selector.select_many(kinds), [True] * len(kinds))
    now[0] += 86_400
    figures[name] = 0
    for number in range(5_000):  # which see its refit to the end
        start = time.perf_counter()
        selector.record(selector.select(task_type=kinds[number % len(kinds)]), True)
        figures[name] = max(figures[name], 1e3 * (time.perf_counter() - start))
