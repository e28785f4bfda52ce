"""`adaptive` against `uct`: a cycle with task types drawn at random, first picks, batches and memory."""

import random
import tracemalloc

import numpy as np
import pyarrow as pa
import pytest

from benchmarks.ratios import Target
from benchmarks.timing import Work
from draftpick import Selector

CYCLES = 20_000
STRATEGIES = ("adaptive", "uct")

# name: agents, task types, tries for each pair beforehand, whether the agents are alike, the target
CASES = {
    "5 agents, 1 type": (5, 1, 3, False, 1.3),  # Three tries take uct past its forced picks.
    "100 agents, 12 types": (100, 12, 3, False, 1.3),
    "10,000 agents, 8 types": (10_000, 8, 3, False, 1.3),
    "100,000 agents, 8 types": (100_000, 8, 3, False, 1.3),
    # The worst case: with no leader, nearly every pick goes to an agent that is not in the cache.
    "100,000 agents alike, 8 types": (100_000, 8, 3, True, 5),
    "1,000,000 untried agents, 8 types": (1_000_000, 8, 0, True, 1.3),
    "100 agents, 500 types": (100, 500, 3, False, 3),
    "1,000 untried agents, 500 types": (1_000, 500, 0, False, 3),
}
MANY_TYPES = "10,000 types among 500 agents"

TARGETS = [
    *(
        Target(f"Adaptive cycle, {case}", f"adaptive, {case}", (f"uct, {case}",), at_most=CASES[case][-1])
        for case in CASES
    ),
    Target(f"Adaptive, first picks of {MANY_TYPES}", "adaptive, first", ("uct, first",), at_most=5),
    Target(
        f"Adaptive memory over uct's, 100,000 tasks of {MANY_TYPES}",
        "adaptive memory",
        at_most=5,
        unit="times",
    ),
    Target("Adaptive `select_many`, 100 agents, 12 types", "adaptive, batch", ("a loop",), at_most=1),
]


def names_of(kind, count):
    return [f"{kind}-{i}" for i in range(count)]


def warmed(strategy, size, types, tries, are_alike):
    """A selector with history for every pair, and the true rates by agent and task type."""
    chance, names = np.random.default_rng(0), names_of("agent", size)
    rates = chance.uniform(0.3, 0.7, size) + chance.uniform(-0.2, 0.2, (types, size))
    if are_alike:
        rates[:] = 0.6
    selector = Selector(names, strategy=strategy)
    for task_type, row in zip(names_of("type", types), rates, strict=True) if tries else ():
        success = (chance.random((tries, size)) < row).ravel()
        columns = {"agent": names * tries, "task_type": [task_type] * len(success), "success": success}
        selector.ingest(pa.table(columns))
    if are_alike:
        return selector, dict.fromkeys(names, rates[:, 0].tolist())
    return selector, dict(zip(names, rates.T.tolist(), strict=True))


def cycles(name, strategy, size, types, tries, are_alike):
    selector, rates = warmed(strategy, size, types, tries, are_alike)
    chance, task_types = random.Random(0), names_of("type", types)

    def new_tasks():
        return [(kind, task_types[kind], chance.random()) for kind in chance.choices(range(types), k=CYCLES)]

    def loop(tasks):
        select, record = selector.select, selector.record
        for kind, task_type, luck in tasks:
            pick = select(task_type=task_type)
            record(pick, luck < rates[pick.agent][kind])

    return Work(name, loop, CYCLES, new_tasks)


@pytest.mark.parametrize("case", CASES)
def test_cycle(measure, case):
    measure(*(cycles(f"{strategy}, {case}", strategy, *CASES[case][:-1]) for strategy in STRATEGIES))


def play(selector, task_types):
    for i, task_type in enumerate(task_types):
        selector.record(selector.select(task_type=task_type), i % 3 > 0)


def test_first_picks(measure):
    agents, task_types = names_of("agent", 500), names_of("type", 10_000)

    def work(strategy):
        return Work(
            f"{strategy}, first",
            lambda selector: play(selector, task_types),
            len(task_types),
            lambda: Selector(agents, strategy=strategy),
        )

    measure(*map(work, STRATEGIES))


def test_memory(figures):
    tasks = random.Random(0).choices(names_of("type", 10_000), k=100_000)

    def kept(strategy):
        selector = Selector(names_of("agent", 500), strategy=strategy)
        tracemalloc.start()
        try:
            play(selector, tasks)
            return tracemalloc.get_traced_memory()[0]
        finally:
            tracemalloc.stop()

    figures["adaptive memory"] = kept("adaptive") / kept("uct")


def test_select_many(measure):
    tasks = random.Random(0).choices(names_of("type", 12), k=CYCLES)

    def fresh():
        return warmed("adaptive", 100, 12, 3, are_alike=False)[0]

    def loop(selector):
        return [selector.select(task_type=task_type) for task_type in tasks]

    batch = Work("adaptive, batch", lambda selector: selector.select_many(tasks), CYCLES, fresh)
    measure(batch, Work("a loop", loop, CYCLES, fresh))
