"""Four processes on one store for 200 days, while agents come and go and picks are lost."""

import gc
import random
import tracemalloc
from collections import Counter
from statistics import median

import pytest

from draftpick import Config, Selector
from draftpick.store import compaction
from draftpick.store.backends.folder import store
from tests.store.helpers import DAY, START, Child, Clock, counts, stored_bytes

DAYS, RETENTION_DAYS, WORKERS = 200, 14, 4
TASKS_A_DAY, AGENTS_A_DAY, LOST = 15, 10, 0.05
TASK_TYPES = ["testing", "security", "general"]
# Memory and disk rise and fall with each sweep and rotation, so we compare two long stretches.
EARLY, LATE = range(40, 120), range(120, DAYS)


def live_a_day(selector, worker, day, dice):
    selector.add_agents([f"agent-{worker}-{day}-{number}" for number in range(AGENTS_A_DAY)])
    for number in range(AGENTS_A_DAY if day else 0):
        selector.remove_agent(f"agent-{worker}-{day - 1}-{number}")
    for _ in range(TASKS_A_DAY):
        pick, success = selector.select(task_type=dice.choice(TASK_TYPES)), dice.random() < 0.7
        if dice.random() < LOST:
            yield pick.agent, pick.task_type, "unanswered"
            continue
        assert selector.record(pick, success)
        yield pick.agent, pick.task_type, "attempts"
        if success:
            yield pick.agent, pick.task_type, "successes"


def live(folder, worker, barrier):
    compaction.LEAST_WORTH_COMPACTING = 20_000
    store.COVERED_SECONDS = 0  # Here, three seconds are many weeks.
    dice, clock, config = random.Random(worker), Clock(), Config(retention_days=RETENTION_DAYS)
    expected, memory, disk = Counter(), [0] * DAYS, [0] * DAYS
    with Selector.open(folder, config=config, clock=clock, flush_interval=worker % 2 or None) as selector:
        gc.freeze()
        if worker == 1:  # One is enough, as each holds the whole state. It sees the engine's memory too.
            tracemalloc.start()
        for day in range(DAYS):
            clock.now = START + day * DAY
            happened = list(live_a_day(selector, worker, day, dice))
            selector.sync()
            barrier.wait()
            memory[day] = tracemalloc.get_traced_memory()[0]
            if day >= DAYS - 1 - RETENTION_DAYS:
                expected.update(happened)
            if day % 5 == 0:
                disk[day] = stored_bytes(folder) if worker == 0 else 0
                barrier.wait()
        clock.now += 2 * config.pick_timeout
        selector.sync()
        return expected, counts(selector), memory, disk


@pytest.mark.slow
def test_memory_and_disk_level_off_and_the_counts_are_exact(folder):
    barrier = Child.context.Barrier(WORKERS, timeout=30)
    children = [Child(live, folder, worker, barrier) for worker in range(WORKERS)]
    expected, found, memory, disk = zip(*(child.result() for child in children), strict=True)

    reopened = Selector.open(folder, read_only=True, clock=Clock(START + (DAYS - 1) * DAY + 7200))
    assert [*found, counts(reopened)] == [sum(expected, Counter())] * (WORKERS + 1)
    for sizes in (memory[1], disk[0]):
        early, late = (median(sizes[day] for day in days if sizes[day]) for days in (EARLY, LATE))
        assert late < 1.3 * early  # Steady growth would give 160 / 80.
