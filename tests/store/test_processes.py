"""Real processes that race, fork, and are killed."""

import json
import random
import signal
import subprocess
import sys
import threading
import time
from collections import Counter

import pytest

from draftpick import Selector
from draftpick.store import compaction, local_folder
from tests.store.helpers import AGENTS, Child, cycle, eventually, needs_fork, rows, total
from tests.store.server import Server


def attempts_by_type(location):
    counts = Counter()
    for row in rows(Selector.open(location, read_only=True)):
        counts[row["task_type"]] += row["attempts"]
    return counts


def record_until_stopped(location, name, acknowledged, stop=None, flush_interval=None):
    compaction.LEAST_WORTH_COMPACTING = 5000  # so that kills also come during compactions
    with Selector.open(location, AGENTS, flush_interval=flush_interval) as selector:
        while not (stop and stop.value):
            selector.record(selector.select(task_type=name), True)
            acknowledged.value += 1
            if flush_interval:
                time.sleep(0.001)


@pytest.mark.slow
def test_killed_writers_lose_nothing_that_was_acknowledged(location):
    dice, counters = random.Random(1), {}

    def start():
        name = f"writer-{len(counters)}"
        counters[name] = counter = Child.context.RawValue("q")
        return Child(record_until_stopped, location, name, counter), counter

    writers = [start() for _ in range(4)]
    for turn in range(20):
        child, counter = writers.pop(dice.randrange(len(writers)))
        goal = counter.value + dice.randrange(1, 40)
        eventually(lambda: counter.value >= goal or not child.process.is_alive())  # noqa: B023
        child.kill()
        if turn < 16:
            writers.append(start())

    stored = attempts_by_type(location)
    for name, counter in counters.items():
        # One more is an outcome that was committed just before its `record` could return.
        assert stored[name] - counter.value in (0, 1)
    with Selector.open(location) as selector:
        cycle(selector)
    for line in (local_folder(location) / "selection-log.jsonl").read_bytes().splitlines():
        assert json.loads(line)["selected_agent"] in AGENTS


def record_each(location, ids, success, barrier):
    with Selector.open(location) as selector:
        barrier.wait()
        return [selector.record(pick_id, success) for pick_id in ids]


def test_two_workers_with_the_same_picks_record_each_once(location):
    with Selector.open(location, AGENTS) as selector:
        ids = [pick.id for pick in selector.select_many(["work"] * 100)]
        barrier = Child.context.Barrier(2)
        workers = [Child(record_each, location, ids, success, barrier) for success in (True, False)]
        winning, losing = (worker.result() for worker in workers)
        selector.sync()
        assert [first + second for first, second in zip(winning, losing, strict=True)] == [1] * 100
        assert (total(selector), total(selector, "in_flight")) == (100, 0)
        assert total(selector, "successes") == sum(winning)


def create_and_record(location, barrier):
    barrier.wait()
    with Selector.open(location, AGENTS) as selector:
        cycle(selector, 3)


@pytest.mark.slow
@pytest.mark.parametrize("imported", [0, 1000])
def test_eight_processes_create_the_store_at_once(location, imported):
    statistics = local_folder(location) / "performance-stats.json"
    if imported:
        statistics.parent.mkdir(parents=True)
        statistics.write_text(json.dumps([{"agent_name": "ann", "task_type": "work", "attempts": imported}]))
    barrier = Child.context.Barrier(8)
    for child in [Child(create_and_record, location, barrier) for _ in range(8)]:
        child.result()
    assert attempts_by_type(location) == {"work": imported + 24}
    assert sum(row["attempts"] for row in json.loads(statistics.read_text())["agent_stats"]) == imported + 24
    assert len((statistics.parent / "selection-log.jsonl").read_bytes().splitlines()) == 24


@pytest.mark.slow
@needs_fork
@pytest.mark.parametrize("flush_interval", [None, 3600])
def test_a_selector_opened_before_a_fork_works_in_every_process(location, flush_interval):
    def work():  # It never closes the selector.
        picks = selector.select_many(["work"] * 50)
        assert all(selector.record(pick, True) for pick in picks)
        return [pick.id for pick in picks]

    with Selector.open(location, AGENTS, flush_interval=flush_interval) as selector:
        selector.observe("ann", "work", True)
        before = selector.select(task_type="work")
        children = [Child(work) for _ in range(3)]
        ids = work() + [pick_id for child in children for pick_id in child.result()]
        assert selector.record(before, True)
        eventually(lambda: total(selector) == 202)
    assert len(set(ids)) == 200
    assert attempts_by_type(location) == {"work": 202}
    assert len((local_folder(location) / "selection-log.jsonl").read_bytes().splitlines()) == 201


@needs_fork
def test_a_child_follows_and_outlives_its_parents_close(location):
    def work():
        eventually(lambda: total(selector) == 1)
        parent_closed.wait()
        cycle(selector, 100)

    parent_closed = Child.context.Event()
    with Selector.open(location, AGENTS) as selector:
        child = Child(work)
        cycle(selector)
    parent_closed.set()
    child.result()
    assert attempts_by_type(location) == {"work": 101}


@pytest.mark.slow
@needs_fork
def test_forking_while_a_thread_records_doubles_nothing(folder):
    def observe():
        while not stop.is_set():
            selector.observe("ann", "work", True)
            observed.append(1)

    stop, observed = threading.Event(), []
    with Selector.open(folder, AGENTS, flush_interval=0.01) as selector:
        thread = threading.Thread(target=observe)
        thread.start()
        try:
            for _ in range(3):
                Child(selector.close).result()
        finally:
            stop.set()
            thread.join()
    assert attempts_by_type(folder) == {"work": len(observed)}


@needs_fork
@pytest.mark.parametrize(("seed", "distinct"), [(None, 2), (1, 1)])
def test_children_draw_differently_unless_there_is_a_seed(folder, seed, distinct):
    def draw():
        return tuple(pick.agent for pick in selector.select_many(["work"] * 40))

    with Selector.open(folder, AGENTS, strategy="random", seed=seed) as selector:
        assert len({Child(draw).result() for _ in range(2)}) == distinct


def test_the_end_of_the_interpreter_saves_and_nothing_heavy_was_imported(folder):
    program = f"""
import sys, draftpick
selector = draftpick.Selector.open({str(folder)!r}, ["ann"], flush_interval=3600)
selector.record(selector.select(task_type="work"), True)
draftpick.Selector.open({str(folder)!r}).close()
print(sorted({{"numpy", "pyarrow", "asyncio", "redis"}} & set(sys.modules)))
"""
    done = subprocess.run([sys.executable, "-X", "dev", "-c", program], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("[]\n", "")
    assert attempts_by_type(folder) == {"work": 1}


def record_through_interruptions(location):
    def interrupt(*_):
        if is_armed:
            raise KeyboardInterrupt

    compaction.LEAST_WORTH_COMPACTING = 5000
    signal.signal(signal.SIGALRM, interrupt)
    dice, is_armed = random.Random(1), False
    with Selector.open(location, AGENTS) as selector:
        for _ in range(300):
            pick = selector.select(task_type="work")
            try:
                is_armed = True
                signal.setitimer(signal.ITIMER_REAL, dice.uniform(1e-6, 2e-4))
                selector.record(pick, True)
                is_armed = False
            except KeyboardInterrupt:
                is_armed = False
                selector.record(pick, True)
        signal.setitimer(signal.ITIMER_REAL, 0)
        selector.sync()
        return total(selector), total(selector, "in_flight")


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="platform: needs setitimer")
def test_ctrl_c_at_any_moment_leaves_memory_and_store_whole(location):
    assert Child(record_through_interruptions, location).result() == (300, 0)
    assert attempts_by_type(location) == {"work": 300}


@pytest.mark.slow
def test_a_server_that_restarts_under_load_loses_and_doubles_nothing(tmp_path):
    stop = Child.context.RawValue("b")
    intervals = {"a": None, "b": None, "c": 0.01, "d": 0.01}
    counters = {name: Child.context.RawValue("q") for name in intervals}

    def wait_for_progress():
        goals = [(counter, counter.value + 30) for counter in counters.values()]
        eventually(lambda: all(counter.value >= goal for counter, goal in goals))

    with Server(tmp_path, "--appendfsync", "always") as server:
        children = [
            Child(record_until_stopped, server.url, name, counters[name], stop, interval)
            for name, interval in intervals.items()
        ]
        for _ in range(3):
            wait_for_progress()
            server.kill()
            server.start()
        wait_for_progress()
        stop.value = True
        for child in children:
            child.result()
        assert attempts_by_type(server.url) == {name: counter.value for name, counter in counters.items()}
