"""What ten times the input costs, in CPU time and peak memory. Linear growth is 10x, and quadratic 100x.

Each figure comes from a new process. Linux only.
"""

import json
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from benchmarks.ratios import Target
from draftpick import Config, Selector
from tests.store.helpers import replica_port, sealed_journal

NOON = 1_800_014_400.0


def names(count):
    return [f"name-{number}" for number in range(count)]


def add_agents(count):
    selector = Selector(strategy="uct")
    yield
    for name in names(count):
        selector.add_agent(name)
        selector.cancel(selector.select(task_type="work"))


def remove_agents(count, *, shuffled=False):
    leaving = names(count)
    selector = Selector([*leaving, "last"], strategy="uct")
    if shuffled:
        random.Random(0).shuffle(leaving)
    yield
    for name in leaving:
        selector.remove_agent(name)
        selector.cancel(selector.select(task_type="work"))


def use_task_types(count):
    selector = Selector(names(10), strategy="uct")
    yield
    for task_type in names(count):
        selector.record(selector.select(task_type=task_type), True)


def settle_open_picks(count):
    selector = Selector(names(10), strategy="uct")
    yield
    for pick in selector.select_many(["work"] * count):
        selector.record(pick, True)


def follow_lost_picks(count):
    """Each writer makes one pick and ends, as `draftpick select` does. The picks time out one by one."""
    now, waited, blobs = NOON, 0.0, []
    writer, follower = (
        Selector(names(10), strategy="uct", clock=lambda: now),
        Selector(names(10), strategy="uct", clock=lambda: NOON + waited),
    )
    replica_port(writer).attach(0, None, defer=True)
    for number in range(count):
        now = NOON + number / count
        replica_port(writer).become_new_writer()
        writer.select(task_type="work")
        blobs.append(sealed_journal(writer))
    yield
    for blob in blobs:
        replica_port(follower).apply(blob)
    for number in range(count):
        waited = follower.config.pick_timeout + number / count
        follower.cancel(follower.select(task_type="work"))


def load_configuration(count):
    types = [{"type": name, "keywords": [f"{name}x"], "preferred_agents": [name]} for name in names(count)]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "config.yaml")
        path.write_text(json.dumps({"task_classification": {"task_types": types}}))
        yield
        Selector(config=Config.load(path)).select("a task")


# The smaller size, and a generator that sets up, yields, and then does the work.
CASES = {
    "agents added one by one": (30_000, add_agents),
    "agents removed oldest first": (30_000, remove_agents),
    "agents removed in random order": (30_000, lambda count: remove_agents(count, shuffled=True)),
    "task types": (10_000, use_task_types),
    "open picks": (300_000, settle_open_picks),
    "lost picks, each from another writer": (10_000, follow_lost_picks),
    "configuration entries": (3_000, load_configuration),
}

# Over 10, since the larger input also falls out of the processor's caches.
TARGETS = [
    Target(f"Ten times the {name}: {cost}", f"{name}: {cost}", at_most=15, unit="times")
    for name in CASES
    for cost in ("time", "memory")
]


@pytest.mark.parametrize("name", CASES)
def test_scaling(figures, name):
    def costs(count):
        command = [sys.executable, "-m", "benchmarks.test_scaling", name, str(count)]
        return json.loads(subprocess.check_output(command, cwd=Path(__file__).parents[1]))

    small, large = costs(CASES[name][0]), costs(10 * CASES[name][0])
    for cost in small:
        figures[f"{name}: {cost}"] = large[cost] / small[cost]


def peak_memory():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


if __name__ == "__main__":
    memory_before = peak_memory()
    steps = CASES[sys.argv[1]][1](int(sys.argv[2]))
    next(steps)
    started = time.process_time()
    next(steps, None)
    print(json.dumps({"time": time.process_time() - started, "memory": peak_memory() - memory_before}))
